#!/bin/sh
# seal-archive.sh INPUT.a EXPORTS OUTPUT.a
# Merges Cargo's archive into one object in which only the exports are global. It holds Rust's
# runtime and compression libraries, of which the host may link its own copies.
set -eu
input=$1 exports=$2 output=$3
object=${output%.a}.o

# Section groups are dissolved, or the final link would swap ours for those of another library.
# shellcheck disable=SC2046
"${LD:-ld}" -r --gc-sections --force-group-allocation $(sed 's/^/-u /' "$exports") \
  "$input" -o "$object"
"${OBJCOPY:-objcopy}" --keep-global-symbols="$exports" --strip-debug \
  --remove-section=.llvmbc --remove-section=.llvmcmd "$object"
rm -f "$output"
"${AR:-ar}" rcs "$output" "$object"
rm "$object"
