"""An installed library works after it has been moved, and keeps to itself."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

ROOT = Path(__file__).parents[3]
CMAKE = Path(sys.executable).with_name("cmake")
EXPORTS = set((ROOT / "include" / "exports.txt").read_text().split())
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command: str | Path, source: str | None = None, **environment: str) -> str:
    done = subprocess.run(
        command, input=source, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def symbols(library: Path, *flags: str) -> set[str]:
    listing = run("nm", "--defined-only", "--extern-only", *flags, library)
    return {line.split()[2] for line in listing.splitlines() if len(line.split()) == 3}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    first = tmp_path_factory.mktemp("install") / "first place"
    profile = os.environ.get("PAIMON_PROFILE", "release")
    run("make", "-C", ROOT, "install", f"PROFILE={profile}", f"PREFIX={first}", MAKEFLAGS="")
    return first.rename(first.with_name("moved"))


def test_only_our_own_symbols_are_visible(prefix: Path) -> None:
    assert all(name.startswith("paimon_") for name in EXPORTS)
    assert symbols(prefix / "lib" / "libpaimon.so", "--dynamic") == EXPORTS
    assert symbols(prefix / "lib" / "libpaimon.a") == EXPORTS


def test_the_shared_library_needs_only_the_system(prefix: Path) -> None:
    dynamic = run("readelf", "--dynamic", prefix / "lib" / "libpaimon.so")
    assert "[libpaimon.so.1]" in dynamic
    assert "NODELETE" in dynamic
    needed = [line.split("[")[1] for line in dynamic.splitlines() if "(NEEDED)" in line]
    system = ("libc.", "libm.", "libgcc_s.", "libdl.", "libpthread.", "librt.", "ld-linux")
    assert [name for name in needed if not name.startswith(system)] == []


@pytest.mark.parametrize("target", ["Paimon::paimon", "Paimon::paimon_static"])
def test_cmake_builds_the_examples(prefix: Path, tmp_path: Path, target: str) -> None:
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DPAIMON_TARGET={target}"]
    flags = " ".join([*STRICT, "-fno-exceptions", "-fno-rtti"])
    run(CMAKE, "-S", ROOT / "examples", "-B", tmp_path, *settings, CXXFLAGS=flags)
    run(CMAKE, "--build", tmp_path, MAKEFLAGS="")
    assert ("libpaimon.so" in run("ldd", tmp_path / "quickstart")) == ("static" not in target)

    printed = run(tmp_path / "quickstart", tmp_path / "warehouse")
    assert "1 | kettle | 39.5\n2 | two mugs | 16\n(2 rows)" in printed
    assert "1 | kettle | 39.5\n3 | lamp | 24\n(2 rows)" in printed
    shown = run(tmp_path / "show_table", tmp_path / "warehouse" / "shop.db" / "orders")
    assert "BIGINT NOT NULL" in shown
    assert "4 | spoon | 2.25\n(3 rows)" in shown
    audited = run(tmp_path / "write_audit_publish", tmp_path / "warehouse")
    assert "monday: published\ntuesday: rejected" in audited
    assert "lamp | 24\nmug | 9\n(2 rows)" in audited


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
def test_pkg_config_builds_a_c_program_with_sanitizers(prefix: Path, tmp_path: Path) -> None:
    where = str(prefix / "lib" / "pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "paimon", PKG_CONFIG_PATH=where).split()
    program = ROOT / "capi-tests" / "c" / "flow.c"
    sanitize = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    run("cc", "-std=c11", *STRICT, *sanitize, program, *flags, "-o", tmp_path / "flow")
    run(tmp_path / "flow", tmp_path, LD_LIBRARY_PATH=str(prefix / "lib"))


@pytest.mark.parametrize("ours_first", [True, False])
def test_the_headers_coexist_with_arrows(prefix: Path, ours_first: bool) -> None:
    headers = ["#include <paimon/paimon.hpp>", "#include <arrow/c/abi.h>"]
    source = "\n".join(headers if ours_first else reversed(headers))
    paths = [f"-I{prefix}/include", f"-I{pa.get_include()}"]
    run("c++", "-std=c++20", *STRICT, *paths, "-fsyntax-only", "-xc++", "-", source=source)


def test_loading_starts_no_thread_and_needs_no_other_file(prefix: Path, tmp_path: Path) -> None:
    alone = tmp_path / "alone.so"
    alone.write_bytes((prefix / "lib" / "libpaimon.so").read_bytes())
    script = """import ctypes, os, sys
runtime = ctypes.c_void_p()
assert not ctypes.CDLL(sys.argv[1]).paimon_runtime_new(None, ctypes.byref(runtime))
print(len(os.listdir("/proc/self/task")))"""
    assert run(sys.executable, "-c", script, alone) == "1\n"
