"""Copies of inputs that Java Paimon wrote."""

import os
import subprocess
from pathlib import Path

from .dataset import Dataset, Expected


def class_path() -> str | None:
    return os.environ.get("PAIMON_JAVA_CLASS_PATH") or None


def copy(class_path: str, source: Dataset, target: Dataset) -> Expected:
    program = Path(__file__).with_name("JavaCopy.java")
    subprocess.run(["java", "-cp", class_path, program, source.table, target.table], check=True)
    return source.expected()
