# Run by `bash --noprofile --norc -l -i -c`. It reads the profile itself, to learn which files that takes in.
# It writes to descriptor 7, each ended by a NUL: files, names, definitions, what every command needs, variables.
__ih_dump() {
  \builtin trap - DEBUG
  \builtin set +eux
  \builtin local IFS=$'\n' __ih_name __ih_variables= __ih_functions
  for __ih_name in $(\builtin compgen -v); do
    case $__ih_name in
      __ih_* | BASH* | COMP_* | HIST* | PS[0-4] | PROMPT_COMMAND | FUNCNAME | PIPESTATUS) continue ;;
    esac
    case $__ih_before in *$'\n'$__ih_name$'\n'*) continue ;; esac
    __ih_variables+=$__ih_name$'\n'
  done
  __ih_functions=$(\builtin compgen -A function -X '__ih_*')
  \builtin printf '%s\0%s\0' "$__ih_files" "$__ih_variables$__ih_functions"
  [ -z "$__ih_variables" ] || \builtin declare -p $__ih_variables
  [ -z "$__ih_functions" ] || \builtin declare -f $__ih_functions
  \builtin printf '\0'
  \builtin umask -p
  \builtin printf 'ulimit -S -n %s\n' "$(\builtin ulimit -S -n)"
  \builtin declare -fx
  \builtin printf '\0'
  for __ih_name in $(\builtin compgen -e); do \builtin printf '%s=%s\0' "$__ih_name" "${!__ih_name}"; done
  \builtin printf '\0'
  # An exit would run .bash_logout, which may end the agents that the profile has just started.
  \builtin kill -9 $$
} >&7
__ih_before=$'\n'$(compgen -v)$'\n' __ih_files=$'\n' __ih_last=
set -T
trap '[[ ${BASH_SOURCE-} == "$__ih_last" ]] || { __ih_last=${BASH_SOURCE-}; __ih_files+=$__ih_last$'\''\n'\''; }' DEBUG
[ -r /etc/profile ] && . /etc/profile
for __ih_file in ~/.bash_profile ~/.bash_login ~/.profile; do
  [ -r "$__ih_file" ] && break
done
[ -r "$__ih_file" ] && . "$__ih_file"
# A Linux terminal reads .bashrc even where a login would not.
[[ -r ~/.bashrc && $__ih_files != *"/.bashrc"$'\n'* ]] && . ~/.bashrc
__ih_dump
