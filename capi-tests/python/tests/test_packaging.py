"""The package works after it has been moved, and keeps to itself."""

import platform
import re
import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest

from consumer import CMAKE, ROOT, STRICT, attempt, check_demo, make, run
from installed_package import install_and_check
from peers import PyPaimon

EXPORTS = set((ROOT / "include" / "exports.txt").read_text().split())


def symbols(library: Path, *flags: str) -> set[str]:
    listing = run("nm", "--defined-only", "--extern-only", *flags, library)
    return {line.split()[2] for line in listing.splitlines() if len(line.split()) == 3}


def test_the_package_has_every_part_and_names_no_path_of_the_build(prefix: Path) -> None:
    assert (prefix / "lib" / "libpaimon.so").readlink() == Path("libpaimon.so.1")
    assert (prefix / "share/doc/paimon/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    for name in ("pkgconfig/paimon.pc", "cmake/Paimon/PaimonConfig.cmake"):
        assert str(ROOT) not in (prefix / "lib" / name).read_text()


def crates(*flags: str) -> set[str]:
    """Those that are linked into the library."""
    command = ["cargo", "tree", "--locked", "--edges=normal", "--prefix=none", *flags]
    listing = run(*command, "--manifest-path", ROOT / "Cargo.toml")
    return {line.split()[0] for line in listing.splitlines()}


def test_the_package_has_the_licence_of_each_crate(prefix: Path) -> None:
    notices = (prefix / "share/doc/paimon/THIRD-PARTY-NOTICES").read_text()
    listed = re.findall(r"^(\S+) \d\S*: (.+)\n(    \S+: text \d+)?", notices, re.MULTILINE)
    assert crates() - {name for name, _, _ in listed} == {"libpaimon"}
    assert [name for name, licence, text in listed if not text and licence != "Apache-2.0"] == []
    for words in ("Apache Arrow", "For Zstandard software", "Permission is hereby granted"):
        assert words in notices
    assert "GNU GENERAL PUBLIC LICENSE" not in notices and str(Path.home()) + "/" not in notices


def test_cmake_has_no_warnings(tmp_path: Path) -> None:
    assert attempt(CMAKE, "-S", ROOT, "-B", tmp_path).stderr == ""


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


def test_a_build_without_features_has_no_tls_or_network_code() -> None:
    optional = {"hyper", "mio", "object_store", "prost", "ring", "rustls", "socket2", "tokio"}
    assert optional <= crates()
    assert optional & crates("--no-default-features") == set()


def test_the_examples_run_on_the_moved_library(
    examples: Path, prefix: Path, tmp_path: Path
) -> None:
    assert f"{prefix}/lib/libpaimon.so.1" in run("ldd", examples / "quickstart")
    check_demo(examples / "quickstart", tmp_path)
    shown = run(examples / "show_table", tmp_path / "shop.db" / "orders")
    assert "BIGINT NOT NULL" in shown
    assert "4 | spoon | 2.25\n(3 rows)" in shown
    audited = run(examples / "write_audit_publish", tmp_path / "warehouse")
    assert "monday: published\ntuesday: rejected" in audited
    assert "lamp | 24\nmug | 9\n(2 rows)" in audited


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
def test_pkg_config_builds_a_c_program_with_sanitizers(prefix: Path, tmp_path: Path) -> None:
    where = str(prefix / "lib" / "pkgconfig")
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "paimon", PKG_CONFIG_PATH=where))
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


def test_the_wheel_writes_and_reads_a_table(pypaimon: PyPaimon, tmp_path: Path) -> None:
    wheel = ROOT / make("wheel").splitlines()[-1]
    assert wheel.name.endswith(f"-py3-none-linux_{platform.machine()}.whl")
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"libpaimon"}
    table = install_and_check(wheel, tmp_path)
    assert pypaimon.read(table) == [(1, "kettle", 39.5), (2, "mug", 8.0), (3, "lamp", 24.0)]
