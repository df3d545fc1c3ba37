"""The manual's listings. In those of Python, a comment line shows what was printed."""

import contextlib
import io
import re

from consumer import ROOT


def listings_in(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def python_listings(with_spark: bool = False) -> list[str]:
    listings = listings_in("docs/integrations/python.md", "python")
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
