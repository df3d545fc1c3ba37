#!/usr/bin/env bash
# fuzz.sh PROGRAM DIRECTORY SECONDS TARGET...
# Fuzzes each target from DIRECTORY/corpus. A target stops at its first fault, whose input is saved
# in DIRECTORY/faults.
set -euo pipefail
program=$1 directory=$2 seconds=$3
shift 3
root=$(dirname "$0")/..

# Keys, keywords and option names, which random changes would take long to spell.
numbers=$root/fuzz/extremes.dict words=$directory/words.dict
grep -rohE '"[A-Za-z_][A-Za-z0-9_. -]{2,60}"' "$root"/src/{options,types,meta,catalog} |
  sort -u | cat "$numbers" - >"$words"

# Instrumented code has larger frames than the 256 KiB of a release build allow for.
ulimit -s 1024
status=0
for target in "$@"; do
  faults=$directory/faults/$target
  mkdir -p "$faults"
  flags=(-max_total_time="$seconds" -max_len=16000 -timeout=5 -rss_limit_mb=1024
    -artifact_prefix="$faults/")
  case $target in
    schemas | services | sidecars) flags+=(-dict="$words") ;;
    *) flags+=(-dict="$numbers") ;;
  esac
  log=$directory/$target.log
  if PAIMON_FUZZ_TARGET=$target "$program" "${flags[@]}" "$directory/corpus/$target" >"$log" 2>&1
  then
    echo "$target: $(grep -a DONE "$log")"
  else
    echo "$target: FAULT, see $log"
    status=1
  fi
done
exit $status
