"""Installs the Python package with pip, and uses it outside the checkout."""

import sys
import tomllib
from pathlib import Path

from consumer import ROOT, run
from listings import python_listings, shown_output

REPORT = """
import importlib.metadata, libpaimon.native
print(importlib.metadata.version("libpaimon"), libpaimon.native.text("release_version"))
files = {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps")}
print(*(file for file in files if "libpaimon.so" in file))
"""


def install_and_check(source: Path | str, directory: Path, **environment: str) -> Path:
    """Gives the table that the manual's first listing has written with it."""
    site = directory / "site"
    # The tools hold pyarrow and the build backend, so pip needs no index.
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, source, **environment)
    assert (site / "libpaimon" / "py.typed").exists()
    (licences,) = site.glob("libpaimon-*.dist-info/licenses")
    assert (licences / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert "Apache Arrow" in (licences / "THIRD-PARTY-NOTICES").read_text()

    listing = python_listings()[0]
    python = ["env", "-C", str(directory), "-u", "PAIMON_LIBRARY", sys.executable, "-"]
    printed = run(*python, source=listing + REPORT, PYTHONPATH=str(site)).splitlines()
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    loaded = site / "libpaimon" / "libpaimon.so"
    assert printed == [*shown_output(listing), f"{version} {version}", str(loaded)]
    return directory / "lake/shop.db/orders"
