#!/usr/bin/env bash
# A RUSTC_WRAPPER that leaves most dependencies without coverage counters. libFuzzer visits every
# counter after each input, and Arrow's would take most of its time.
case ${CARGO_PKG_NAME:-} in
  libpaimon | paimon-fuzz | roaring) exec "$@" ;;
  *) exec "${@/#-Cpasses=sancov-module/-Cpasses=}" ;;
esac
