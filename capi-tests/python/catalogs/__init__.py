"""REST catalogs on loopback: Apache's test server, and a mock for faults and all else."""
