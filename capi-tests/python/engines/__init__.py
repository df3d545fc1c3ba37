"""The tests that only `make test-engines` runs, since they are slow or need large tools."""
