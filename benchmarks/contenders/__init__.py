"""Who is timed: implementations of Paimon, and plain Parquet engines."""
