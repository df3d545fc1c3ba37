#!/usr/bin/env bash
# check-conformance.sh PYTHON CORPUS
# Reads every table of the corpus. A check may be UNSUPPORTED, but never wrong or failing.
set -euo pipefail

# Raise this whenever more checks pass. It never goes down.
least_passed=1199

report=$("$1" "$2/run.py" --adapter "$(dirname "$0")/../capi-tests/python/adapter.py" || true)
grep -v '^unsupported' <<<"$report"
read -r _ passed wrong errors crashes _ < <(grep '^(all)' <<<"$report" | tr . 0)
if ((wrong + errors + crashes > 0 || passed < least_passed)); then
  echo "Expected at least $least_passed passes, and no outcome but pass or unsupported." >&2
  exit 1
fi
