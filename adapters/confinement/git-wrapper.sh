# Stands in for git inside a confinement. It grants nothing: the mounts and the agent decide what is allowed.
# The lines above it set $real (git itself), $desk (where the agent takes requests), $closed (the settings files that
# are read-only here, between newlines) and `with_hidden`, which calls a function with every hidden path.

newline='
'
say() { printf 'intentic-host: %s\n' "$*" >&2; }
is_closed() { case $closed in *"$newline$1$newline"*) return 0 ;; esac; return 1; }

# Programs such as git-upload-pack are links to git.
case ${0##*/} in git-*) exec "$real" "${0##*/git-}" "$@" ;; esac

# Options that choose the repository are applied here, so that they hold for this script's own calls too.
verb='' words=' ' left=$#
while [ "$left" -gt 0 ]; do
  word=$1 && shift && left=$((left - 1))
  if [ -n "$verb" ]; then
    words="$words$word "
  else
    case $left:$word in
      0:-*) ;;
      *:-C) [ -z "$1" ] || CDPATH='' cd -P -- "$1" 2>/dev/null || exec "$real" -C "$1" status
        shift && left=$((left - 1)) && continue ;;
      *:--git-dir) export GIT_DIR="$1" && shift && left=$((left - 1)) && continue ;;
      *:--work-tree) export GIT_WORK_TREE="$1" && shift && left=$((left - 1)) && continue ;;
      *:--git-dir=*) export GIT_DIR="${word#*=}" && continue ;;
      *:--work-tree=*) export GIT_WORK_TREE="${word#*=}" && continue ;;
      *:-c | *:--namespace | *:--config-env) set -- "$@" "$word" && word=$1 && shift && left=$((left - 1)) ;;
      *:-*) ;;
      *) verb=$word ;;
    esac
  fi
  set -- "$@" "$word"
done

# A hook, or a test under `rebase --exec`, may turn to another repository. The copies made below are not for that one.
if [ -n "$INTENTIC_GIT_DIR" ] && { [ "$verb" = init ] || [ "$verb" = clone ] ||
  [ "$(unset GIT_COMMON_DIR && "$real" rev-parse --absolute-git-dir 2>/dev/null)" != "$INTENTIC_GIT_DIR" ]; }; then
  case $GIT_INDEX_FILE in "${desk%/*}"/*) unset GIT_INDEX_FILE ;; esac
  case $GIT_COMMON_DIR in "${desk%/*}"/*) unset GIT_COMMON_DIR ;; esac
  unset INTENTIC_GIT_DIR
fi

case $verb in
  '' | init | clone | version | help | rev-parse | rev-list | log | show | cat-file | for-each-ref | ls-remote | \
    ls-tree | credential* | check-ignore | remote-* | *-pack | *-objects | *--daemon | \
    gc | maintenance | repack | pack-refs | reflog | update-ref | symbolic-ref | hash-object) exec "$real" "$@" ;;
  add | commit | status | diff | stash | config | remote | push | branch | checkout | switch | submodule | worktree) ;;
  *) alias=$("$real" config --get "alias.$verb" 2>/dev/null) && verb=${alias%% *} words=" ${alias#"$verb"}$words" ;;
esac

writes_settings='' reads_files=yes
case $verb:$words in
  config:*' --get'* | config:*' -l '* | config:*' --list '* | config:' get '* | config:' list '*) exec "$real" "$@" ;;
  remote:' ' | remote:' -v ' | branch:' ' | branch:' --show-current ') exec "$real" "$@" ;;
  config:* | remote:* | branch:* | push:* | worktree:*' add '*) writes_settings=yes reads_files='' ;;
  worktree:*) reads_files='' ;;
  checkout:* | switch:* | submodule:* | !*) writes_settings=yes ;;
  fetch:*' --set-upstream '* | pull:*' --set-upstream '*) writes_settings=yes ;;
esac

# Hidden files

collect_hidden() {
  for path; do
    case $path in "$top"/*) printf '%s\0' "${path#"$top"/}" ;; esac
  done
}
on_index() { (file=$1 && shift && GIT_INDEX_FILE=$file exec "$real" -C "$top" -c core.hooksPath=/dev/null "$@"); }
list_hidden() (
  file=$1 && shift
  GIT_INDEX_FILE=$file xargs -0 "$real" -C "$top" --literal-pathspecs ls-files "$@" -- <"$work/hidden"
)

# Git would take a hidden file for changed or deleted. So it works on a copy of the index that tells it not to look,
# and the owner's index never holds that flag.
borrow_index() {
  ignore=$("$real" config --path core.excludesFile) || ignore=${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore
  { cat "$ignore" 2>/dev/null; echo; } >"$work/ignore"
  sed -z 's/[][*?\\ ]/\\&/g; s/\n/?/g; s,^,/,' "$work/hidden" | tr '\0' '\n' >>"$work/ignore"
  set_option core.excludesFile "$work/ignore"
  index=$("$real" rev-parse --git-path index) || return
  case $index in /*) ;; *) index=$PWD/$index ;; esac
  [ -f "$index" ] || return 0
  cp -p "$index" "$work/index.before" && cp -p "$work/index.before" "$work/index" || return
  list_hidden "$work/index" -z -t | sed -zn 's/^H //p' >"$work/flagged"
  [ -s "$work/flagged" ] || return 0
  on_index "$work/index" update-index -z --skip-worktree --stdin <"$work/flagged" || return
  cp -p "$work/index" "$work/index.lent" && borrowed=yes
  set_option advice.updateSparsePath false
  set_option sparse.expectFilesOutsideOfPatterns true
}

return_index() {
  cmp -s "$work/index" "$work/index.lent" && return
  list_hidden "$work/index" -z -t | sed -zn 's/^S //p' | grep -zxFf "$work/flagged.lines" >"$work/unflag"
  on_index "$work/index" update-index -z --no-skip-worktree --stdin <"$work/unflag" || return
  [ "$(list_hidden "$work/index" -s)" = "$(list_hidden "$work/index.before" -s)" ] ||
    say "Git now has another version of a hidden file, but the file itself can't be changed from here." \
      "The owner will see it as modified, and can update it with \`git restore\`."
  [ -w "${index%/*}" ] || return 0
  tries=0
  until (set -C && : >"$index.lock") 2>/dev/null; do
    [ $((tries += 1)) -lt 100 ] || { [ "$verb" = status ] || [ "$verb" = diff ]; return; }
    sleep 0.02
  done
  if cmp -s "$index" "$work/index.before"; then
    cp -p "$work/index" "$index.lock" && mv -f "$index.lock" "$index" && return
    rm -f "$index.lock"
    return 1
  fi
  # Another git wrote the index meanwhile, so only the entries that changed here are carried over.
  rm -f "$index.lock"
  on_index "$work/index.before" ls-files -s >"$work/old" && on_index "$work/index" ls-files -s >"$work/new" || return
  { grep -vxFf "$work/new" "$work/old" | sed 's/^[0-7]*/0/'; grep -vxFf "$work/old" "$work/new"; } >"$work/changed"
  [ ! -s "$work/changed" ] || on_index "$index" update-index --index-info <"$work/changed"
}

# Settings

set_option() {
  count=${GIT_CONFIG_COUNT:-0}
  export "GIT_CONFIG_KEY_$count=$1" "GIT_CONFIG_VALUE_$count=$2" GIT_CONFIG_COUNT=$((count + 1))
}

# The real settings are read-only. Git gets a folder of links to the repository, with a copy of them to change.
borrow_settings() {
  standin=$work/repository
  [ "$verb" != worktree ] || mkdir -p "$common/worktrees" || return
  mkdir "$standin" && ln -s "$common"/* "$standin" && rm -f "$standin/config" "$standin"/*.lock || return
  cp "$common/config" "$work/config.before" && cp "$work/config.before" "$standin/config"
}

return_settings() {
  # Renaming a branch replaces the link to HEAD, and a new worktree is told where the repository is.
  if [ ! -L "$standin/HEAD" ] && read -r _ branch <"$standin/HEAD"; then
    "$real" --git-dir="$common" symbolic-ref -m "Branch: renamed to $branch" HEAD "$branch"
  fi
  [ "$verb" != worktree ] || for back in "$common"/worktrees/*/gitdir; do
    { IFS= read -r file <"$back" && IFS= read -r pointer <"$file"; } 2>/dev/null || continue
    case $pointer in *"$standin"/*) ;; *) continue ;; esac
    printf 'gitdir: %s\n' "${back%/gitdir}" >"$file"
    is_allowed "$file" || say "${file%/.git} is outside the allowed folders, so the owner will not see its files," \
      "and they may not last. Put a worktree inside an allowed folder."
  done
  cmp -s "$standin/config" "$work/config.before" && return
  request=$(mktemp "$desk/XXXXXXXXXX") || return
  cp "$work/config.before" "$request.before" && cp "$standin/config" "$request.after" &&
    printf %s "$common/config" >"$request" && mv "$request" "$request.ask"
  tries=0
  until [ -e "$request.answer" ] || [ $((tries += 1)) -gt 1000 ]; do sleep 0.01; done
  answer=$(cat "$request.answer" 2>/dev/null) ||
    answer="Git's settings were not saved, because the agent did not answer. Run this again in a new command."
  rm -f "$request" "$request".*
  [ -z "$answer" ] || { say "$answer"; return 1; }
}

# Git rewrites a submodule's own settings whenever it updates it, so those that are already there are checked out here.
update_submodules() {
  quiet='' init='' recursive=''
  while [ "$1" != update ]; do case $1 in -q | --quiet) quiet=-q ;; esac; shift; done
  shift
  for word; do
    shift
    case $word in
      -q | --quiet) quiet=-q ;; --init) init=--init ;; --recursive) recursive=--recursive ;; --checkout | --) ;;
      -*) return 100 ;;
      *) set -- "$@" "$word" ;;
    esac
  done
  [ -z "$init" ] || "$0" submodule $quiet init -- "$@" || return
  "$real" -c core.quotePath=false ls-files -s -- "$@" | sed -n 's/^160000 \([0-9a-f]*\) 0./\1 /p' |
  while read -r commit path; do
    if [ ! -e "$path/.git" ]; then
      INTENTIC_GIT_PLAIN=yes "$0" submodule $quiet update $init $recursive -- "$path" </dev/null || exit
      continue
    fi
    if [ "$("$real" -C "$path" rev-parse HEAD)" != "$commit" ]; then
      "$real" -C "$path" cat-file -e "$commit" 2>/dev/null || "$real" -C "$path" fetch $quiet </dev/null || exit
      "$0" -C "$path" checkout -q --detach "$commit" </dev/null || exit
      [ -n "$quiet" ] || echo "Submodule path '$path': checked out '$commit'"
    fi
    [ -z "$recursive" ] || "$0" -C "$path" submodule $quiet update $init --recursive </dev/null || exit
  done
}

[ -n "$has_hidden" ] || reads_files=''
[ -n "$writes_settings$reads_files" ] || [ "$verb" = worktree ] || exec "$real" "$@"
common=$("$real" rev-parse --git-common-dir 2>/dev/null) && common=$(CDPATH='' cd -P -- "$common" && pwd) ||
  exec "$real" "$@"
is_closed "$common/config" && [ -z "$GIT_COMMON_DIR" ] || writes_settings=''

case $verb:$words in
  submodule:*' update '*)
    if [ -z "$INTENTIC_GIT_PLAIN" ] && [ "$1" = submodule ] && [ -d "$("$real" rev-parse --git-path modules)" ] &&
      ! "$real" config --get-regexp '^submodule\..*\.update$' >/dev/null; then
      update_submodules "$@"
      status=$?
      [ $status = 100 ] || exit $status
    fi ;;
  worktree:' remove '* | worktree:' move '*)
    # Git would delete the files, and then fail on the pointers that are held in place.
    for word; do
      if [ -f "$word/.git" ] && [ ! -w "$word/.git" ]; then
        say "A confined command can't remove or move a worktree that was there when it started." \
          "The owner can run: git worktree${words% }"
        exit 1
      fi
    done ;;
esac
[ -n "$writes_settings$reads_files" ] || exec "$real" "$@"

work=$(mktemp -d "${desk%/*}/work.XXXXXX") || exit 128
trap 'rm -rf "$work"' EXIT
# Git hears the signal too. What it did until then is still handed back.
trap : HUP INT TERM
borrowed='' standin=''
if [ -n "$reads_files" ] && top=$("$real" rev-parse --show-toplevel 2>/dev/null); then
  with_hidden collect_hidden >"$work/hidden"
  if [ -s "$work/hidden" ]; then
    borrow_index || { say "Git was not run, because it could not be told to leave the hidden files alone."; exit 128; }
    [ -z "$borrowed" ] || tr '\0' '\n' <"$work/flagged" >"$work/flagged.lines"
  fi
fi
[ -z "$writes_settings" ] || borrow_settings || exit 128

(
  INTENTIC_GIT_DIR=$("$real" rev-parse --absolute-git-dir) && export INTENTIC_GIT_DIR
  [ -z "$borrowed" ] || export GIT_INDEX_FILE="$work/index"
  [ -z "$standin" ] || export GIT_COMMON_DIR="$standin"
  # Housekeeping in the background would outlive the copies.
  case $verb in config) ;; *) set_option gc.autoDetach false && set_option maintenance.autoDetach false ;; esac
  exec "$real" "$@"
)
status=$?

[ -z "$standin" ] || return_settings || [ $status != 0 ] || status=1
if [ -n "$borrowed" ] && ! return_index; then
  say "Git's index could not be saved, so what is staged may be out of date. \`git reset\` brings it in line."
  [ $status != 0 ] || status=1
fi
case $status:$verb:$words in
  1:add:* | 1:rm:* | 1:mv:*)
    [ -z "$borrowed" ] || say "If a path is one that the owner hides, only the owner can stage or remove it." ;;
  [34]:config:*' --global '* | [34]:config:*' --worktree '* | 255:config:*' --global '*)
    say "A confined command can change only the repository's own settings. Leave out --global or --worktree." ;;
esac
exit $status
