"""The Python listings of the manual, in which a comment line shows what was printed."""

import contextlib
import io
import re

from consumer import ROOT


def python_listings(with_spark: bool = False) -> list[str]:
    page = (ROOT / "docs/integrations/python.md").read_text()
    listings = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    chosen = [code for code in listings if ("spark" in code) == with_spark]
    assert chosen
    return chosen


def shown_output(listing: str) -> list[str]:
    return re.findall(r"^# (.*)", listing, re.MULTILINE)


def run_listings(listings: list[str], **variables: object) -> None:
    """Each goes on from those before it."""
    for listing in listings:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(listing, variables)
        assert printed.getvalue().splitlines() == shown_output(listing), listing
