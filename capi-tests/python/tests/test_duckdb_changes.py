"""Statements, transactions and procedures that change an attached table."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from consumer import ROOT
from duck import Database, another, rows, value
from peers import Java, stored
from sql import quoted

TABLES = {
    "append": "(k BIGINT, v VARCHAR)",
    "bucketed": "(k BIGINT, v VARCHAR) WITH (bucket = 3, 'bucket-key' = 'k')",
    "keyed": "(k BIGINT PRIMARY KEY, v VARCHAR)",
}


def files_in(path: Path) -> set[Path]:
    return {file for file in path.rglob("*") if file.is_file()}


@pytest.mark.parametrize("kind", TABLES)
def test_many_threads_make_one_commit(attached: Database, path: Path, kind: str) -> None:
    attached.execute(f"""
        SET threads = 4; CREATE TABLE t {TABLES[kind]};
        CREATE TEMP TABLE source AS SELECT i AS k, 'row ' || i AS v FROM range(400000) r(i)""")
    assert value(attached, "INSERT INTO t FROM source") == 400_000
    change = "UPDATE {} SET v = upper(v) WHERE k % 3 = 0; DELETE FROM {} WHERE k % 4 = 0"
    for table in ("t", "source"):
        assert value(attached, change.format(table, table)) == 100_000
    digest = "SELECT count(*), bit_xor(hash(k, v)) FROM "
    assert rows(attached, digest + "t") == rows(attached, digest + "source")
    assert value(attached, "SELECT count(*) FROM t$snapshots WHERE commit_kind != 'COMPACT'") == 3

    before = files_in(path)
    with pytest.raises(duckdb.InvalidInputException, match="late"):
        attached.execute("INSERT INTO t SELECT k, if(k < 399999, v, error('late')) FROM source")
    assert files_in(path) == before


def test_order_by_decides_which_row_of_a_key_wins(attached: Database) -> None:
    attached.execute("""
        CREATE TABLE t (k BIGINT PRIMARY KEY, v BIGINT);
        INSERT INTO t SELECT i % 3, i FROM range(300000) r(i) ORDER BY i DESC;
        INSERT INTO t VALUES (5, 1), (5, 2)""")
    assert rows(attached, "FROM t") == [(0, 0), (1, 1), (2, 2), (5, 2)]


def test_a_write_keeps_within_the_memory_limit(attached: Database) -> None:
    attached.execute("SET memory_limit = '80MB'; CREATE TABLE t (k BIGINT PRIMARY KEY, v VARCHAR)")
    insert = "INSERT INTO t SELECT i, repeat(i::VARCHAR, 200) FROM range(150000) r(i)"
    assert value(attached, insert) == 150_000
    held = "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'EXTENSION'"
    assert value(attached, held) == 0


def test_a_time_limit_stops_a_write(attached: Database, path: Path) -> None:
    attached.execute("SET max_execution_time = 200")
    with pytest.raises(duckdb.InterruptException):
        attached.execute("CREATE TABLE t AS FROM range(1000000000000)")
    assert not path.exists()


def test_conflict_clauses_and_keys_are_as_in_duckdb(attached: Database) -> None:
    attached.execute(
        "CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t VALUES (1, 1)"
    )
    assert value(attached, "INSERT OR IGNORE INTO t VALUES (1, 5), (2, 2)") == 1
    upsert = "INSERT INTO t VALUES (2, 10), (3, 3) ON CONFLICT DO UPDATE SET n = n + excluded.n"
    assert value(attached, upsert) == 2
    with pytest.raises(duckdb.ConstraintException):
        attached.execute("UPDATE t SET k = 2 WHERE k = 1")
    twice = "(VALUES (1), (1)) s(k)"
    with pytest.raises(duckdb.ConstraintException, match="twice"):
        attached.execute(f"MERGE INTO t USING {twice} USING (k) WHEN MATCHED THEN UPDATE SET n = 0")
    assert value(attached, f"UPDATE t SET n = n + 1 FROM {twice} WHERE t.k = s.k") == 1
    assert attached.execute("UPDATE t SET n = ? WHERE k = ?", [None, 3]).fetchall() == [(1,)]
    assert rows(attached, "FROM t") == [(1, 2), (2, 12), (3, None)]


def test_whole_partitions_are_deleted_unread(attached: Database, path: Path) -> None:
    attached.execute("""
        CREATE TABLE t PARTITIONED BY (p) AS SELECT i AS k, i % 4 AS p FROM range(100) r(i)""")
    for file in path.glob("p=[012]/*/*.parquet"):
        file.write_bytes(b"")
    assert value(attached, "DELETE FROM t WHERE p = 0") == 25
    assert value(attached, "DELETE FROM t WHERE p IN (1, 2) OR k > 1000") == 50
    assert rows(attached, "SELECT k FROM t") == [(k,) for k in range(3, 100, 4)]
    assert value(attached, "TRUNCATE t") == 25
    assert rows(attached, "FROM t") == []


@pytest.mark.parametrize("kind", TABLES)
def test_a_transaction_is_one_commit_or_none(attached: Database, path: Path, kind: str) -> None:
    other = another(attached)
    attached.execute(
        f"BEGIN; CREATE TABLE t {TABLES[kind]}; INSERT INTO t VALUES (1, 'a'); ROLLBACK"
    )
    assert not path.exists()
    attached.execute(f"BEGIN; CREATE TABLE t {TABLES[kind]}")
    attached.executemany("INSERT INTO t VALUES (?, ?)", [(1, "a"), (2, "b")])
    assert rows(other, "FROM t") == []
    attached.execute("COMMIT")
    before = files_in(path)
    replace = "BEGIN; DELETE FROM t; INSERT INTO t VALUES (2, 'new')"
    attached.execute(f"{replace}; ROLLBACK")
    assert files_in(path) == before
    attached.execute(replace)
    assert (
        rows(other, "FROM t") == rows(attached, "FROM t AT (VERSION => 1)") == [(1, "a"), (2, "b")]
    )
    attached.execute("COMMIT")
    assert (rows(other, "FROM t"), stored.snapshot_ids(path)) == ([(2, "new")], [1, 2])


@pytest.mark.parametrize(
    ("options", "shown_through"),
    [
        (
            "'merge-engine' = 'partial-update', 'partial-update.remove-record-on-delete' = true",
            None,
        ),
        (
            """'merge-engine' = 'aggregation', 'aggregation.remove-record-on-delete' = true,
               'fields.n.aggregate-function' = 'max'""",
            3,
        ),
        ("'sequence.field' = 'n'", 3),
    ],
)
def test_a_deleted_row_never_shows_in_the_one_that_replaces_it(
    attached: Database, options: str, shown_through: int | None
) -> None:
    attached.execute(f"""
        CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER) WITH ({options});
        INSERT INTO t VALUES (1, 4)""")
    replace = "BEGIN; DELETE FROM t; INSERT INTO t VALUES (1, {}), (2, 0); COMMIT"
    with pytest.raises(duckdb.TransactionException, match="deleted and inserted in one commit"):
        attached.execute(replace.format(shown_through or "NULL"))
    assert rows(attached, "FROM t") == [(1, 4)]
    attached.execute(replace.format(5))
    assert rows(attached, "FROM t") == [(1, 5), (2, 0)]


def test_a_rollback_keeps_a_new_table_that_another_has_used(attached: Database) -> None:
    attached.execute("BEGIN; CREATE TABLE t AS SELECT 1 AS k")
    another(attached).execute("INSERT INTO t VALUES (2)")
    attached.execute("ROLLBACK")
    assert rows(attached, "FROM t") == [(2,)]


def test_a_rollback_never_deletes_the_files_that_were_there(attached: Database, path: Path) -> None:
    path.mkdir()
    (path / "mine.csv").write_text("k\n1\n")
    with pytest.raises(duckdb.IOException, match="is not empty"):
        attached.execute("BEGIN; CREATE TABLE t (k INTEGER)")
    attached.execute("""
        ROLLBACK; BEGIN;
        CREATE TABLE t (k VARCHAR) WITH (type = 'format-table', file.format = 'csv');
        ROLLBACK""")
    assert (path / "mine.csv").exists()


@pytest.mark.parametrize(
    "second",
    [
        "FROM t",
        "FROM t$files",
        "UPDATE t SET k = 5",
        "INSERT INTO u VALUES (1)",
        "CREATE TABLE v (k INTEGER)",
        "ALTER TABLE t ADD v INTEGER",
        "DROP TABLE u",
        "CALL paimon_compact('t')",
    ],
)
def test_what_one_commit_cannot_hold_is_refused(
    attached: Database, tmp_path: Path, second: str
) -> None:
    attached.execute("CREATE TABLE t AS SELECT 1 AS k; CREATE TABLE u AS FROM t")
    before = files_in(tmp_path)
    attached.execute("BEGIN; INSERT INTO t FROM u")
    with pytest.raises(duckdb.NotImplementedException, match=r"COMMIT first|in a transaction"):
        attached.execute(second).fetchall()
    attached.execute("ROLLBACK")
    assert files_in(tmp_path) == before


def test_tags_branches_and_rollback(attached: Database, java: Java, path: Path) -> None:
    attached.execute("""
        CREATE TABLE t AS SELECT 1 AS k; INSERT INTO t VALUES (2);
        CALL paimon_create_tag('lake.db.T', 'a', snapshot_id := 1, lifetime := INTERVAL 2 days);
        CALL paimon_create_tag('db.t', 'b', snapshot_id := 1); CALL paimon_replace_tag('t', 'b');
        CALL paimon_rename_tag('t', 'b', 'c');
        CALL paimon_create_branch('t', 'draft', tag := 'c');
        CALL paimon_rename_branch('t', 'draft', 'dev');
        UPDATE t$branch_dev SET k = k * 10; EXPLAIN CALL paimon_delete_branch('t', 'dev')""")
    tags = "SELECT tag_name, snapshot_id, time_retained FROM t$tags"
    assert rows(attached, tags) == [("a", 1, "PT48H"), ("c", 2, None)]
    assert rows(attached, "FROM t") == [(1,), (2,)]
    assert java.read(path, options={"branch": "dev"}) == [(10,), (20,)]
    attached.execute("CALL paimon_fast_forward('t', 'dev'); CALL paimon_delete_branch('t', 'dev')")
    assert rows(attached, "FROM t") == [(10,), (20,)]
    assert rows(attached, "FROM t$branches") == rows(attached, "CALL paimon_expire_tags('t')") == []
    attached.execute("CALL paimon_rollback('t', tag := 'c'); CALL paimon_delete_tag('t', 'c')")
    assert rows(attached, "FROM t") == [(1,), (2,)]
    for arguments in ("", ", snapshot_id := 0", ", snapshot_id := 1, tag := 'a'"):
        with pytest.raises(duckdb.InvalidInputException, match="snapshot_id"):
            attached.execute(f"CALL paimon_rollback('t'{arguments})")
    attached.execute("CALL paimon_rollback('t', snapshot_id := 1)")
    assert java.read(path) == [(1,)]


def test_upkeep(attached: Database, path: Path) -> None:
    attached.execute("CREATE TABLE t (k INTEGER, Day VARCHAR) PARTITIONED BY (day)")
    for k in range(3):
        attached.execute(f"INSERT INTO t VALUES ({k}, '2001-01-01'), ({k}, '2999-01-01')")
    files = "SELECT count(*) FROM t$files GROUP BY partition"
    compact = "CALL paimon_compact('t', fully := true, partition := {day: '2999-01-01'})"
    assert [value(attached, compact), value(attached, compact)] == [4, None]
    assert rows(attached, files) == [(1,), (3,)]
    assert value(attached, "CALL paimon_analyze('t', columns := ['K'])") == 5
    assert value(attached, "SELECT mergedRecordCount FROM t$statistics") == 6
    options = "options := {'partition.expiration-time': '1 d'}"
    assert "2001-01-01" in value(attached, f"CALL paimon_expire_partitions('t', {options})")
    assert value(attached, "CALL paimon_expire_snapshots('t', keep := 1)") == 5
    assert value(attached, "SELECT count(*) FROM t") == 3

    stray = path / "manifest" / "manifest-stray"
    stray.touch()
    os.utime(stray, (1, 1))
    assert value(attached, "CALL paimon_remove_orphan_files('t', dry_run := true)") == str(stray)
    assert stray.exists()
    assert value(attached, "CALL paimon_remove_orphan_files('t')") == str(stray)
    assert not stray.exists()
    with pytest.raises(duckdb.InvalidInputException, match="no table of an attached Paimon"):
        attached.execute("CREATE TEMP TABLE own (k INTEGER); CALL paimon_compact('own')")


def test_files_are_adopted_and_clustered(
    attached: Database, java: Java, path: Path, tmp_path: Path
) -> None:
    grid = "SELECT i % 100 AS x, i // 100 AS y, i % 2 AS p FROM range(10000) r(i)"
    hive = quoted(tmp_path / "hive")
    attached.execute(f"""
        COPY ({grid}) TO {hive} (FORMAT parquet, PARTITION_BY p);
        CREATE TABLE t PARTITIONED BY (p) WITH ('target-file-size' = '1 kb') AS {grid} LIMIT 0""")
    assert value(attached, f"CALL paimon_add_files('t', [{hive}])") == 1
    assert value(attached, "CALL paimon_cluster('t', columns := ['X', 'y'])") == 2
    assert java.read(path) == rows(attached, grid)
    for column in "xy":
        assert java.plan(path, ["=", column, 5]) < 5000


def test_rescaling_sets_the_option_and_moves_the_rows(attached: Database, path: Path) -> None:
    attached.execute("""
        CREATE TABLE t WITH ('primary-key' = 'k', bucket = 1) AS SELECT i AS k, 0 AS v
        FROM range(99) r(i);
        CALL paimon_rescale('t', 3); INSERT INTO t VALUES (5, 1)""")
    assert stored.schema(path)["options"]["bucket"] == "3"
    assert rows(attached, "SELECT DISTINCT bucket FROM t$files") == [(0,), (1,), (2,)]
    assert rows(attached, "SELECT count(*), sum(v) FROM t") == [(99, 1)]
    for file in path.glob("bucket-2/*"):
        file.write_bytes(b"")
    with pytest.raises(duckdb.IOException):
        attached.execute("CALL paimon_rescale('t', 5)")
    assert stored.schema(path)["options"]["bucket"] == "3"


def test_the_tour_gives_what_it_shows(database: Database, tmp_path: Path) -> None:
    """A comment after a statement is a row of its result."""
    page = (
        (ROOT / "docs/integrations/sql-tour.md").read_text().replace("'/tmp/tour", f"'{tmp_path}")
    )
    script = "".join(re.findall(r"```sql\n(.*?)```", page, re.DOTALL))
    steps = re.findall(r"(.*?;)\n((?:-- .*?\n)*)", script, re.DOTALL)
    assert len(steps) == script.count(";") > 30
    for statement, shown in steps:
        result = database.execute(statement).fetchall()
        if shown:
            printed = ["-- " + " | ".join(map(str, row)).replace("None", "NULL") for row in result]
            assert printed == shown.splitlines(), statement


def test_the_prompt_runs_statements_and_outlives_errors(extension: Path, tmp_path: Path) -> None:
    program = ROOT / "integrations" / "duckdb" / "sql.py"
    keyboard, terminal = pty.openpty()
    command: list[str | Path] = [sys.executable, program, extension, "--warehouse", tmp_path]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)

        def answer(line: str) -> str:
            os.write(keyboard, line.encode())
            shown = b""
            while not shown.endswith(b"> "):
                shown += os.read(keyboard, 4096)
            return shown.decode()

        try:
            assert f"lake is {tmp_path}" in answer("")
            answer("CREATE TABLE lake.t (v VARCHAR);\n")
            assert answer("INSERT INTO lake.t VALUES ('a;\n").endswith("...> ")
            assert "2 rows" in answer("'), ('b');\n")
            assert "does not exist" in answer("FROM lake.other;\n")
            assert " 42 " in answer("SELECT 21 * count(*) FROM lake.t;\n")
            os.write(keyboard, b"\x04")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(keyboard)
