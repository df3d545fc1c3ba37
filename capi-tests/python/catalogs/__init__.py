"""REST catalogs on loopback: Apache's test server, and a mock for faults and all else."""

import pytest

pytest.register_assert_rewrite("catalogs.suite", "catalogs.jdbc_suite", "catalogs.races")
