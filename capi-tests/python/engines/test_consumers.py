"""Every way to take the library into a build, with both compilers."""

import shlex
import shutil
from pathlib import Path

import pytest

from consumer import (
    PROFILE,
    ROOT,
    WITHOUT_EXCEPTIONS,
    check_demo,
    cmake_build,
    copy_examples,
    make,
    run,
)
from installed_package import install_and_check
from libpaimon.native import library_path
from peers import Ours

SHARED, STATIC = "Paimon::paimon", "Paimon::paimon_static"
COMPILERS = {"gcc": {"CC": "gcc", "CXX": "g++"}, "clang": {"CC": "clang", "CXX": "clang++"}}


def build_and_run_demo(directory: Path, compiler: str, target: str, *settings: str) -> None:
    build = cmake_build(
        copy_examples(directory),
        f"PAIMON_TARGET={target}",
        *settings,
        target="quickstart",
        CXXFLAGS=WITHOUT_EXCEPTIONS,
        **COMPILERS[compiler],
    )
    assert ("libpaimon.so" in run("ldd", build / "quickstart")) == (target == SHARED)
    check_demo(build / "quickstart", directory / "warehouse")


@pytest.mark.parametrize(
    ("compiler", "target"), [("gcc", STATIC), ("clang", SHARED), ("clang", STATIC)]
)
def test_the_moved_tarball(prefix: Path, tmp_path: Path, compiler: str, target: str) -> None:
    build_and_run_demo(tmp_path, compiler, target, f"CMAKE_PREFIX_PATH={prefix}")


def test_cpp_builds_and_runs_with_sanitizers(prefix: Path, tmp_path: Path) -> None:
    flags = f"{WITHOUT_EXCEPTIONS} -fsanitize=address,undefined -fno-sanitize-recover=all"
    source, setting = copy_examples(tmp_path), f"CMAKE_PREFIX_PATH={prefix}"
    build = cmake_build(source, setting, target="quickstart", CXXFLAGS=flags)
    check_demo(build / "quickstart", tmp_path / "warehouse")


def test_the_sources_compile_offline_without_any_feature() -> None:
    flags = ["--locked", "--offline", "--no-default-features"]
    run("cargo", "check", *flags, "--manifest-path", ROOT / "Cargo.toml")


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The working tree as a git repository of one commit."""
    copy = tmp_path_factory.mktemp("repository") / "libpaimon"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "target"))
    git = ["git", "-C", str(copy), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=Everything")
    return copy


@pytest.fixture
def built_already(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """Settings that spare a copy of the sources the minutes that Rust takes to compile. Cargo gets
    CMake's arguments, but runs in the checkout, once that is known to have the same sources."""
    cargo, root = tmp_path / "cargo", shlex.quote(str(ROOT))
    cargo.write_text(f"""#!/bin/sh -e
for part in Cargo.toml Cargo.lock build.rs src; do diff -r $part {root}/$part; done
cd {root}
exec cargo "$@"
""")
    cargo.chmod(0o755)
    monkeypatch.setenv("CARGO_TARGET_DIR", str(library_path().parents[1]))
    features = [f"PAIMON_{feature}=ON" for feature in ("HDFS", "JDBC", "FULL_TEXT")]
    return [f"CARGO={cargo}", f"PAIMON_CARGO_PROFILE={PROFILE}", *features]


@pytest.mark.parametrize(("compiler", "target"), [("gcc", STATIC), ("clang", SHARED)])
def test_fetch_content(
    repository: Path, built_already: list[str], tmp_path: Path, compiler: str, target: str
) -> None:
    setting = f"PAIMON_REPOSITORY={repository.as_uri()}"
    build_and_run_demo(tmp_path, compiler, target, setting, *built_already)


def test_pip_installs_a_git_url(repository: Path, built_already: list[str], tmp_path: Path) -> None:
    settings = shlex.join(f"-D{setting}" for setting in built_already)
    install_and_check(f"git+{repository.as_uri()}", tmp_path, CMAKE_ARGS=settings)


def test_add_subdirectory_in_a_c_project(built_already: list[str], tmp_path: Path) -> None:
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.20)
project(Host C)
add_subdirectory("{ROOT}" paimon EXCLUDE_FROM_ALL)
add_executable(flow "{ROOT}/capi-tests/c/flow.c")
target_link_libraries(flow PRIVATE Paimon::paimon)
""")
    run(cmake_build(tmp_path, *built_already) / "flow", tmp_path)
    assert list(tmp_path.glob("**/snapshot/snapshot-1"))


OTHER_RUST = """#[unsafe(no_mangle)]
pub extern "C" fn catches_its_panic() -> bool {
    std::thread::spawn(|| panic!("expected")).join().is_err()
}"""
HOST = """#include <zstd.h>
#include <cstdlib>
extern "C" bool catches_its_panic();
static const bool checked = [] {
  if (!catches_its_panic() || ZSTD_versionNumber() != ZSTD_VERSION_NUMBER) std::abort();
  return true;
}();"""


def test_the_archive_links_beside_zstd_and_another_rust_library(
    prefix: Path, tmp_path: Path
) -> None:
    other, demo = tmp_path / "libother.a", tmp_path / "demo.o"
    run("rustc", "--edition=2024", "--crate-type=staticlib", "-o", other, "-", source=OTHER_RUST)
    run(
        "c++",
        "-std=c++17",
        f"-I{prefix}/include",
        "-c",
        ROOT / "examples/quickstart.cpp",
        "-o",
        demo,
    )
    run("c++", "-c", "-xc++", "-", "-o", tmp_path / "host.o", source=HOST)
    ours = [prefix / "lib" / "libpaimon.a"]
    theirs = [other, "-Wl,--whole-archive", "-l:libzstd.a", "-Wl,--no-whole-archive"]
    for name, libraries in (("first", [*ours, *theirs]), ("last", [*theirs, *ours])):
        inputs = [demo, tmp_path / "host.o", *libraries, "-lpthread", "-ldl", "-lm", "-lrt"]
        run("c++", *map(str, inputs), "-o", tmp_path / name)
        check_demo(tmp_path / name, tmp_path / f"{name}-warehouse")


def test_make_sql(ours: Ours, tmp_path: Path) -> None:
    assert "two mugs" in make("sql")
    path = tmp_path / "Ada's 湖" / "db.db" / "t"
    ours.create(path, {"name": "STRING"})
    ours.write(path, [("Ada",)])
    query = """SELECT "name" || ' has $5' FROM t"""
    assert "Ada has $5" in make("sql", f"TABLE={path}", f"QUERY={query}")
