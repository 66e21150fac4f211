# Usage: checks.sh fields FILE NAME...   Each NAME has a line "NAME: value".
#        checks.sh ticked FILE           The file has a checklist, and every box is ticked.
mode=$1
file=$2
shift 2
if [ ! -s "$file" ]; then
  echo "$file is missing or empty."
  exit 1
fi
status=0
if [ "$mode" = fields ]; then
  for name in "$@"; do
    if ! grep -iE "^[^a-z]*$name[*]*:[* ]*[^*[:space:]]" "$file" | grep -qviE ':[* ]*(tbd|todo|[?]+)[.[:space:]]*$'; then
      echo "Fill in \"$name:\"."
      status=1
    fi
  done
else
  if grep -E '\[ ?\]' "$file"; then
    status=1
  elif ! grep -qE '\[[xX]\]' "$file"; then
    echo "There is no checklist."
    status=1
  fi
fi
exit $status
