"""The benchmarks whose figures docs/performance.md reports. `make bench` runs them."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The binding, the adapter with the peers, and DuckDB's prompt.
sys.path += [str(ROOT / path) for path in ("python", "capi-tests/python", "integrations/duckdb")]
