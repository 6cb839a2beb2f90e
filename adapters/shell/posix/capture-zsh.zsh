# Run by `zsh -l -i -c`, after the profile. It writes what capture-bash.sh does; the files come from SOURCE_TRACE.
\builtin emulate -R zsh
\builtin unsetopt aliases
\builtin zmodload zsh/parameter
\builtin eval '{
  __ih_variables=(${${(k)parameters[(R)(scalar|integer|array|association)]}:#(__ih_*|_comp*|_p9k*|ZSH_*|signals|TTY)})
  __ih_functions=(${${(k)functions}:#(_[^_]*|command_not_found_handler|chpwd|TRAP*)})
  builtin printf "\0%s\0" "${(F)__ih_variables}"$'\''\n'\''"${(F)__ih_functions}"
  builtin functions -- $__ih_functions ${(k)functions[(I)_[^_]*]}
  builtin typeset -p fpath ${__ih_variables:#*_functions}
  builtin printf "\0umask %s\nulimit -S -n %s\0" "$(builtin umask)" "$(builtin ulimit -S -n)"
  for __ih_name in ${(k)parameters[(R)*export*]}; builtin printf "%s=%s\0" $__ih_name "${(P)__ih_name}"
  builtin printf "\0"
} >&7'
\builtin kill -9 $$
