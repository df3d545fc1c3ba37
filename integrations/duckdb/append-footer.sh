#!/bin/sh
# append-footer.sh FILE DUCKDB_VERSION PLATFORM EXTENSION_VERSION
# DuckDB loads only a file that ends in eight fields of 32 bytes and a signature of 256.
set -eu
{
  head -c 96 /dev/zero
  for field in CPP "$4" "$2" "$3" 4; do
    printf %s "$field"
    head -c $((32 - ${#field})) /dev/zero
  done
  head -c 256 /dev/zero
} >>"$1"
