"""A machine without credentials, from which no chain can reach a real service."""

import os
from pathlib import Path

import pytest


def isolate(monkeypatch: pytest.MonkeyPatch, home: Path, services: str) -> None:
    """Every metadata service and STS is the server at `services`."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "GCE_", "CLOUDSDK_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", services)
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", services)
    monkeypatch.setenv("GCE_METADATA_HOST", services.removeprefix("http://"))
