"""The benchmarks' Python parts, at a tiny scale. Each part checks its own results."""

import json
import multiprocessing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.__main__ import main, select
from benchmarks.contenders.ours import Ours
from benchmarks.data.dataset import Builder, Dataset
from benchmarks.measure import WrongResultError
from benchmarks.parts import PARTS
from benchmarks.parts.shapes import SHAPES
from benchmarks.parts.workloads import WORKLOADS
from benchmarks.processes import PRELOADED
from benchmarks.report import figure
from benchmarks.tasks import Task

SCALE = 0.0001
TASKS = {name: (it.task, it.input) for name, it in WORKLOADS.items()}
TASKS |= {name: (it.task, it.input) for name, it in SHAPES.items()}

# The rows of each table by their first cell, under the table's title.
Report = dict[str, dict[str, list[str]]]


@pytest.fixture(autouse=True)
def quick_children(monkeypatch: pytest.MonkeyPatch) -> None:
    """No time counts here, so the children may share these imports."""
    multiprocessing.set_forkserver_preload([*PRELOADED, "polars", "pypaimon"])
    monkeypatch.delenv("PAIMON_JAVA_CLASS_PATH", raising=False)


def run(directory: Path, *arguments: str) -> int:
    return main([f"--scale={SCALE}", "--runs=1", f"--directory={directory}", *arguments])


def parsed(markdown: str) -> Report:
    report: Report = {}
    for section in markdown.split("\n## ")[1:]:
        title, _, *lines = section.splitlines()
        header, _, *rows = ([cell.strip(" `") for cell in it.split("|")[1:-1]] for it in lines)
        assert {len(row) for row in rows} == {len(header)}
        report[title] = {row[0]: row[1:] for row in rows}
    return report


@pytest.mark.parametrize(("kind", "builder"), TASKS.values(), ids=TASKS)
def test_a_task_gives_the_generated_rows(
    kind: type[Task], builder: Builder, tmp_path: Path
) -> None:
    data = Dataset(tmp_path / "input", SCALE)
    data.build(builder)
    assert data.expected()["all"].rows > 0
    task = kind(data)
    table = task.prepare(Ours(), tmp_path / "run")
    task.run(Ours(), table)
    task.verify(Ours(), table)


def test_every_python_part_has_right_results_and_prints_its_tables(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    # A race takes many processes, so only a few cases have one.
    cases = ["append-filter", "pk-write", "full-compaction", "orc", "snapshots-*"]
    native = {"lookups", "streaming", "slow-storage"}
    parts = PARTS.keys() - native - {"workloads", "shapes", "duckdb", "tpch"}
    assert run(tmp_path, *cases, *parts) == 0
    report = parsed(capsys.readouterr().out)
    assert {title: len(rows) for title, rows in report.items()} == {
        "Beside other implementations": 3,
        "Beside plain Parquet": 3,
        "Other shapes": 1,
        "Other shapes: growth": 1,
        "A path of a VARIANT": 4,
        "Plans": 4,
        "Vector search": 1,
        "Large tables under a limit": 4,
        "Deleting": 3,
        "Clustering": 8,
        "Memory of a wide write": 1,
        "A large BLOB": 2,
    }
    assert float(report["Vector search"]["ivf-flat"][1]) > 0.95
    assert report["Memory of a wide write"]["10"][-1] == "10"
    labels = {element.text for element in ElementTree.parse(tmp_path / "performance.svg").iter()}
    assert labels > set(report["Beside other implementations"])


def test_the_queries_in_duckdb_have_equal_answers(
    extension: Path, tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    assert run(tmp_path, "duckdb", "--scale=0.002", f"--extension={extension}") == 0
    assert [len(rows) for rows in parsed(capsys.readouterr().out).values()] == [12, 2]


def test_a_wrong_answer_gets_no_figure_and_the_other_parts_go_on(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    assert run(tmp_path, "orc") == 0
    (file,) = tmp_path.rglob("expected-*.json")
    assert json.loads(file.read_text()) == {"all": [1000, 0]}
    file.write_text(json.dumps({"all": [1001, 0]}))
    capsys.readouterr()

    assert run(tmp_path, "orc", "variant-paths") == 1
    output = capsys.readouterr()
    assert list(parsed(output.out)) == ["A path of a VARIANT"]
    assert "row count: got 1000, expected 1001" in output.err


def test_a_changed_value_is_a_wrong_answer(tmp_path: Path) -> None:
    kind, builder = TASKS["pk-merge-scan"]
    data = Dataset(tmp_path, SCALE)
    data.build(builder)
    row = next(iter(Ours().read(data.table))).slice(0, 1)
    Ours().write(data.table, [row.set_column(1, "partkey", [-1])])
    kind(data).run(Ours(), data.table)
    with pytest.raises(WrongResultError):
        kind(data).verify(Ours(), data.table)


def test_names_choose_parts_and_cases() -> None:
    assert PARTS.keys() - select([]).keys() == {"tpch", "large-blob"}
    assert select(["search"]) == {"search": ["ivf-flat"]}
    assert select(["diskann", "tpch"]) == {"tpch": ["tpch"], "search": ["diskann"]}
    assert select(["pk-merge-*", "plan"]) == {
        "workloads": ["pk-merge-scan", "pk-merge-string-key", "plan"]
    }
    with pytest.raises(ValueError, match="no part or case matches 'pk'"):
        select(["pk"])


def test_measured_figures_have_three_digits() -> None:
    figures = [figure(value) for value in (0.05491, 9.996, 119_432.0, 0.0, 1541)]
    assert figures == ["0.0549", "10.0", "119,000", "0", "1,541"]
