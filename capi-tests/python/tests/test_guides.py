"""The guide for engines quotes programs that run."""

import re
from pathlib import Path

import pytest

from consumer import ROOT, run
from peers import Java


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
