#!/usr/bin/env bash
# generate-header.sh CBINDGEN DIRECTORY
# Writes paimon/paimon.h and exports.txt into DIRECTORY, from the sources in src/capi.
set -euo pipefail
cbindgen=$1 out=$2
root=$(dirname "$0")/..
mkdir -p "$out/paimon"

"$cbindgen" --quiet --config "$root/cbindgen.toml" "$root/src/capi/mod.rs" |
  python3 "$root/scripts/polish_header.py" >"$out/paimon/paimon.h"
grep -v '^ \*' "$out/paimon/paimon.h" | grep -oE '\bpaimon_[a-z0-9_]+\(' | tr -d '(' |
  LC_ALL=C sort -u >"$out/exports.txt"
