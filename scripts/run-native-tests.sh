#!/usr/bin/env bash
# run-native-tests.sh PROGRAM...
# Runs each C or C++ test with an empty directory as its argument: once by itself, where its
# threads really race, and once under valgrind, which runs one thread at a time.
set -uo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Stopping at the first error also catches one in a forked child that ends with `exec`.
valgrind="valgrind --quiet --fair-sched=yes --error-exitcode=9 --exit-on-first-error=yes
  --leak-check=full --errors-for-leak-kinds=definite,indirect,possible
  --suppressions=capi-tests/valgrind.supp"
if ! command -v valgrind >/dev/null; then
  echo "MEMORY CHECKS SKIPPED: valgrind is not installed" >&2
  [ -z "${PAIMON_REQUIRE_TOOLS:-}" ] || exit 1
  valgrind=
fi

run() {
  for runner in "" ${valgrind:+"$valgrind"}; do
    if ! timeout 600 $runner "$1" "$(mktemp -d -p "$scratch")"; then
      echo "FAILED  ${1#*capi-tests/}${runner:+ under valgrind}"
      return 1
    fi
  done
  echo "ok      ${1#*capi-tests/} ($SECONDS s)"
}

export -f run
export scratch valgrind
printf '%s\0' "$@" | xargs -0 -r -n 1 -P "$(nproc)" bash -c 'run "$1"' run
