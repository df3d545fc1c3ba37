"""Apache's own REST test server, from the pypaimon 1.4.1 wheel that `make tools` unpacks."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

WAREHOUSE = "lake"


@contextlib.contextmanager
def serving(package: Path, directory: Path) -> Iterator[dict[str, str]]:
    """Gives the options of a catalog. Tables are in `<directory>/lake/<database>/<table>`."""
    with subprocess.Popen(
        [sys.executable, "-P", __file__, str(directory)],
        env={**os.environ, "PYTHONPATH": str(package)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as server:
        assert server.stdout
        uri = f"http://127.0.0.1:{int(server.stdout.readline())}"
        token = {"token.provider": "bear", "token": "made-up"}
        yield {"metastore": "rest", "uri": uri, "warehouse": WAREHOUSE, **token}


def _serve_until_input_ends(directory: str) -> None:
    from pypaimon.api.api_response import ConfigResponse
    from pypaimon.tests.rest.rest_server import RESTCatalogServer

    server = RESTCatalogServer(directory, None, ConfigResponse({"prefix": "p"}), WAREHOUSE)
    server.start()
    print(server.port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _serve_until_input_ends(sys.argv[1])
