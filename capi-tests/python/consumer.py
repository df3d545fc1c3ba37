"""Builds and runs programs as a user of the package would: outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / (os.environ.get("PAIMON_TOOLS") or ".tools")
CMAKE = Path(sys.executable).with_name("cmake")
PROFILE = os.environ.get("PAIMON_PROFILE", "release")
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
WITHOUT_EXCEPTIONS = " ".join([*STRICT, "-fno-exceptions", "-fno-rtti"])


def attempt(
    *command: str | Path, source: str | None = None, **environment: str
) -> subprocess.CompletedProcess[str]:
    variables = os.environ | {"MAKEFLAGS": ""} | environment
    return subprocess.run(command, input=source, env=variables, capture_output=True, text=True)


def run(*command: str | Path, source: str | None = None, **environment: str) -> str:
    done = attempt(*command, source=source, **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make(*arguments: str) -> str:
    return run("make", "-C", ROOT, "--no-print-directory", f"PROFILE={PROFILE}", *arguments)


def unpack_and_move(directory: Path) -> Path:
    """Gives the prefix that the tarball of `make package` ends up as."""
    with tarfile.open(ROOT / make("package").splitlines()[-1]) as tarball:
        tarball.extractall(directory / "unpacked", filter="data")
    (top,) = (directory / "unpacked").iterdir()
    return top.rename(directory / "moved here")


def copy_examples(directory: Path) -> Path:
    return Path(shutil.copytree(ROOT / "examples", directory / "examples"))


def cmake_build(source: Path, *settings: str, target: str = "all", **environment: str) -> Path:
    """Gives the build directory."""
    build = source / "build"
    run(CMAKE, "-S", source, "-B", build, *(f"-D{one}" for one in settings), **environment)
    run(CMAKE, "--build", build, "--target", target, "--parallel", "2")
    return build


def check_demo(program: Path, warehouse: Path) -> None:
    printed = run(program, warehouse)
    assert "1 | kettle | 39.5\n2 | two mugs | 16\n(2 rows)" in printed
    assert "1 | kettle | 39.5\n3 | lamp | 24\n(2 rows)" in printed
