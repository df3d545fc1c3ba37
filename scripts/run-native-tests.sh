#!/usr/bin/env bash
# run-native-tests.sh PROGRAM...
# Runs each C or C++ test with an empty directory as its argument. The C ones run under valgrind.
set -uo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

valgrind=(valgrind --quiet --error-exitcode=9 --leak-check=full
  --errors-for-leak-kinds=definite,indirect --show-possibly-lost=no)
if ! command -v valgrind >/dev/null; then
  echo "MEMORY CHECKS SKIPPED: valgrind is not installed" >&2
  [ -z "${PAIMON_REQUIRE_TOOLS:-}" ] || exit 1
  valgrind=()
fi

failed=0
for program in "$@"; do
  runner=()
  [[ $program != */capi-tests/c/* ]] || runner=("${valgrind[@]}")
  if timeout 600 "${runner[@]}" "$program" "$(mktemp -d -p "$scratch")"; then
    echo "ok      ${program#*capi-tests/}"
  else
    echo "FAILED  ${program#*capi-tests/}"
    failed=1
  fi
done
exit $failed
