"""The README, the tutorial and the guides quote programs that run."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from consumer import ROOT, cmake_build, run
from listings import listings_in
from peers import Java


def test_the_tutorial_quotes_its_program() -> None:
    program = (ROOT / "examples" / "connector.cpp").read_text()
    listings = listings_in("docs/tutorial.md", "cpp")
    assert listings and [code for code in listings if code not in program] == []


def test_the_tutorials_project_prints_what_the_page_shows(prefix: Path, tmp_path: Path) -> None:
    (project,) = listings_in("docs/tutorial.md", "cmake")
    (shown,) = listings_in("docs/tutorial.md", "text")
    (tmp_path / "CMakeLists.txt").write_text(project)
    for source in [ROOT / "examples" / "connector.cpp", *(ROOT / "examples").glob("*.hpp")]:
        shutil.copy(source, tmp_path)
    build = cmake_build(tmp_path, f"CMAKE_PREFIX_PATH={prefix}")
    assert run(build / "connector", tmp_path / "lake") == shown


def test_the_readmes_session_gives_what_it_shows(
    examples: Path, extension: Path, tmp_path: Path
) -> None:
    (session,) = listings_in("README.md", "console")
    typed = re.compile(r"^paimon> (.*)\n", re.M)
    script = " ".join(typed.findall(session))
    run(examples / "quickstart", tmp_path)
    prompt = ROOT / "integrations" / "duckdb" / "sql.py"
    printed = run(sys.executable, prompt, extension, tmp_path / "shop.db" / "orders", script)
    assert printed.partition(script)[2].split() == typed.sub("", session).split()


@pytest.mark.parametrize(
    "page",
    ["engine/engine-guide.md", "engine/fast-scans.md", "reading/search.md", "writing/editing.md"],
)
def test_each_listing_is_part_of_the_example_that_it_names(page: str) -> None:
    guide = (ROOT / "docs" / page).read_text()
    listings = re.findall(r"\]\((?:\.\./)+(\S+)\):\n\n```\w+\n(.*?)```", guide, re.DOTALL)
    assert len(listings) == guide.count("```") // 2 > 0
    for example, code in listings:
        assert " ".join(code.split()) in " ".join((ROOT / example).read_text().split()), code


def test_workers_read_what_java_planned(
    examples: Path, java: Java, path: Path, tmp_path: Path
) -> None:
    java.create(path, {"k": "INT", "v": "STRING"}, ["k"], options={"bucket": "2"})
    java.write(path, [(k, "old") for k in range(8)])
    java.write(path, [(1, "new"), (2, None)], kinds=["+U", "-D"])
    planned = [f"{k} | {v}" for k, v in java.read(path)]
    planner, plan = ROOT / "examples" / "java_planner" / "Planner.java", tmp_path / "plan"
    run("java", "-XX:TieredStopAtLevel=1", "-cp", java.class_path, planner, path, plan)
    java.write(path, [(3, "after the plan")])

    worker = [examples / "worker", path, plan / "schema.json"]
    printed = [run(*worker, split).splitlines()[1:-1] for split in plan.glob("*.split")]
    assert len(printed) == 2
    assert sorted(line for lines in printed for line in lines) == planned
