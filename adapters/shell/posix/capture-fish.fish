# Run by `fish -l -i -c`. Only variables are taken: fish reads its configuration, functions and all, at every start.
begin
  printf '\0\0\0\0'
  for name in (set --export --names)
    printf '%s=%s\0' $name "$$name"
  end
  printf '\0'
end >&7
