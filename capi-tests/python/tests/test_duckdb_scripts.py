"""Random SQL leaves a Paimon table equal to DuckDB's own, and racing SQL loses nothing."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier, Event

import duckdb
import pytest

from duck import Database, another, attach, rows, value
from peers import Java, PaimonRust
from sql import connect
from sql_scripts import COLUMNS, Kind, Script, Step

TRACKED = {"row-tracking.enabled": "true"}
KINDS = {
    "append": Kind(),
    "partitioned": Kind(partitioned=True, options={"file.format": "orc"}),
    "bucketed": Kind(options={"bucket": "2", "bucket-key": "k"}),
    "row-tracking": Kind(options=TRACKED),
    "data-evolution": Kind(
        partitioned=True,
        options={**TRACKED, "data-evolution.enabled": "true"},
        refusals=("deletion-vectors.enabled",),
    ),
    "dynamic-buckets": Kind(("k",), options={"dynamic-bucket.target-row-num": "60"}),
    "fixed-buckets": Kind(("k", "p"), True, {"bucket": "2", "file.format": "avro"}),
    "cross-partition": Kind(("k",), True),
    "changelog": Kind(("k",), options={"bucket": "1", "changelog-producer": "lookup"}),
    "partial-update": Kind(
        ("k",),
        options={
            "bucket": "2",
            "merge-engine": "partial-update",
            "partial-update.remove-record-on-delete": "true",
        },
        merged="coalesce(n.{0}, t.{0})",
        refusals=("merge engine",),
    ),
    "aggregation": Kind(
        ("k",),
        options={
            "bucket": "1",
            "merge-engine": "aggregation",
            "fields.default-aggregate-function": "last_value",
            "aggregation.remove-record-on-delete": "true",
        },
    ),
    "first-row": Kind(
        ("k",), False, {"bucket": "1", "merge-engine": "first-row"}, "t.{0}", ("first-row",)
    ),
}
CASES = [
    (name, vectors)
    for name in KINDS
    for vectors in (False, True)
    if not (vectors and name == "first-row")
]
NEWER_THAN_JAVA_0_9 = ("row-tracking", "data-evolution", "aggregation")
SEEDS = range(int(os.environ.get("PAIMON_SQL_SEEDS", "1")))


def apply(kind: Kind, step: Step, lake: Database, model: Database) -> str:
    """Runs the step on both, and tells what came of it."""
    model.execute("BEGIN")
    expected = model.execute(step.duckdb).fetchall() if step.duckdb else None
    key = ", ".join(kind.key)
    collides = key and rows(model, f"SELECT {key} FROM t GROUP BY {key} HAVING count(*) > 1")
    try:
        result = lake.execute(step.paimon).fetchall()
    except duckdb.Error as error:
        if "UNSUPPORTED" in str(error):
            assert any(word in str(error) for word in kind.refusals), error
        else:
            assert collides and isinstance(error, duckdb.ConstraintException), error
        model.execute("ROLLBACK")
        if step.paimon.startswith("BEGIN") and "Failed to commit" not in str(error):
            lake.execute("ROLLBACK")
        return "refused"
    assert not step.counted or result == expected
    model.execute("COMMIT")
    return "changed" if step.counted and result != [(0,)] else "other"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("name", "deletion_vectors"), CASES)
def test_a_script_leaves_the_rows_of_duckdbs_own_table(
    attached: Database,
    java: Java,
    paimon_rust: PaimonRust,
    path: Path,
    name: str,
    deletion_vectors: bool,
    seed: int,
) -> None:
    kind, model = KINDS[name], attached.cursor()
    attached.execute(f"CREATE TABLE t {kind.definition(deletion_vectors)}")
    model.execute(f"CREATE TABLE t ({COLUMNS})")
    script = Script(kind, f"{name} {deletion_vectors} {seed}")
    outcomes: Counter[str] = Counter()
    for number in range(40):
        step = script.step() if number > 1 else script.insert()
        print(f"{step.paimon};")
        outcomes[apply(kind, step, attached, model)] += 1
        expected = rows(model, "FROM t")
        assert rows(attached, "FROM t") == expected
        assert value(attached, "SELECT count(*) FROM t") == len(expected)
        if number % 20 == 19:
            if not (java.is_0_9 and name in NEWER_THAN_JAVA_0_9):
                assert java.read(path) == expected
            # paimon-rust refuses the files that store their row ids, as rewritten ones do.
            if name != "row-tracking":
                assert paimon_rust.read(path) == expected
    assert outcomes["changed"] >= 4, outcomes


INCREMENTS = [
    "UPDATE t SET n = n + 1 WHERE k = 0",
    "MERGE INTO t USING (SELECT 0 AS k) s USING (k) WHEN MATCHED THEN UPDATE SET n = n + 1",
    """BEGIN; SET VARIABLE n = (SELECT n FROM t WHERE k = 0);
       DELETE FROM t WHERE k = 0; INSERT INTO t VALUES (0, getvariable('n') + 1); COMMIT""",
]
UPSERT = "INSERT INTO t SELECT k, n + 1 FROM t WHERE k = 0"


def until_committed(connection: Database, statement: str) -> None:
    for _ in range(1000):
        try:
            connection.execute(statement)
            return
        except duckdb.TransactionException as error:
            assert "CONFLICT" in str(error)
    pytest.fail(f"it never commits: {statement}")


@pytest.mark.parametrize("deletion_vectors", ["false", "true"])
@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
def test_racing_increments_are_all_counted(
    attached: Database, extension: Path, tmp_path: Path, key: str, deletion_vectors: str
) -> None:
    attached.execute(f"""
        CREATE TABLE t (k INTEGER {key}, n INTEGER)
        WITH ('deletion-vectors.enabled' = {deletion_vectors}, 'snapshot.time-retained' = '1 d');
        INSERT INTO t VALUES (0, 0), (-1, -1)""")
    increments, rounds = INCREMENTS + [UPSERT] * bool(key), 6
    appends = [f"INSERT INTO t VALUES ({k}, 7)" for k in range(1, 2 * rounds + 1)]
    scripts = [[one] * rounds for one in increments] + [appends]
    start, done = Barrier(len(scripts) + 1), Event()

    def work(statements: list[str] | None) -> None:
        with connect(extension) as connection:
            attach(connection, tmp_path)
            start.wait()
            for statement in statements or []:
                until_committed(connection, statement)
            while statements is None and not done.wait(0.02):
                until_committed(connection, "CALL paimon_compact('t', fully := true)")

    with ThreadPoolExecutor(len(scripts) + 1) as pool:
        compactor = pool.submit(work, None)
        try:
            list(pool.map(work, scripts))
        finally:
            done.set()
        compactor.result()
    appended = [(k, 7) for k in range(1, 2 * rounds + 1)]
    assert rows(attached, "FROM t") == [(-1, -1), (0, len(increments) * rounds), *appended]


@pytest.mark.parametrize("deletion_vectors", ["false", "true"])
@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
def test_only_a_change_of_the_same_row_is_a_conflict(
    attached: Database, key: str, deletion_vectors: str
) -> None:
    buckets = ", bucket = 1" if key else ""
    attached.execute(f"""
        CREATE TABLE t (k INTEGER {key}, n INTEGER)
        WITH ('deletion-vectors.enabled' = {deletion_vectors} {buckets});
        INSERT INTO t VALUES (0, 0); INSERT INTO t VALUES (1, 0)""")
    rival = another(attached)
    for increment in INCREMENTS[:2] + [UPSERT] * bool(key):
        before = value(rival, "SELECT n FROM t WHERE k = 0")
        attached.execute(f"BEGIN; {increment}")
        rival.execute("UPDATE t SET n = n + 10 WHERE k = 0")
        with pytest.raises(duckdb.TransactionException, match="CONFLICT"):
            attached.execute("COMMIT")
        assert value(attached, "SELECT n FROM t WHERE k = 0") == before + 10

    attached.execute("BEGIN; UPDATE t SET n = -1 WHERE k = 0")
    rival.execute("INSERT INTO t VALUES (2, 2); CALL paimon_compact('t', fully := true)")
    attached.execute("COMMIT")
    assert rows(rival, "FROM t") == [(0, -1), (1, 0), (2, 2)]
    assert rows(rival, "CALL paimon_remove_orphan_files('t', older_than := now())") == []
