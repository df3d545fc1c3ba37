#!/bin/sh
# install-duckdb-headers.sh DIRECTORY
# DuckDB's wheel has no headers. The crate libduckdb-sys has those of the same release: its version
# must follow that of duckdb in requirements.txt, and so must integrations/duckdb/CMakeLists.txt.
set -eu
version=1.20001.0
mkdir -p "$1"
cargo info --quiet "libduckdb-sys@$version" >/dev/null
for crate in "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"libduckdb-sys-$version.crate"; do
  tar -xzOf "$crate" "libduckdb-sys-$version/duckdb.tar.gz" |
    tar -xzmC "$1" --no-same-owner --strip-components=3 duckdb/src/include
done
