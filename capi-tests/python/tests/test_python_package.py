"""The Python package, as its manual shows it."""

import gc
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import libpaimon
from catalogs.mock import reply, route
from catalogs.rest import Rest, batch, column
from consumer import ROOT, attempt, run
from libpaimon import Code, PaimonError, Rows, Runtime, Scope, Table, create_table, open_table
from listings import listings_in, python_listings, run_listings
from peers import PyPaimon, stored
from stores.server import Fault, Reply, Request

DATA = pa.table({"k": [1, 2, 3], "p": ["a", "b", "ab"]})
ROWS = [(1, "a"), (2, "b"), (3, "ab")]


def through_duckdb(rows: Rows) -> pa.Table:
    with duckdb.connect() as database:
        return database.sql("FROM rows").to_arrow_table()


CONSUMERS: dict[str, Callable[[Rows], pa.Table]] = {
    "ours": Rows.to_arrow,
    "pyarrow": pa.table,
    "polars": lambda rows: pl.DataFrame(rows).to_arrow(),
    "duckdb": through_duckdb,
}


def keys(table: pa.Table) -> list[int]:
    return sorted(table["k"].to_pylist())


@pytest.fixture
def table(path: Path) -> Table:
    """A file for each row. Without threads, a stream opens none before it gets there."""
    table = create_table(path, DATA.schema, partition_keys=["p"], runtime=Runtime({"threads": 0}))
    table.write(DATA)
    return table


def test_the_manuals_listings_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    (readme,) = listings_in("README.md", "python")
    check = "assert costly.num_rows == 3"
    run_listings([*python_listings(), readme.replace('"/lake', '"lake') + check])


@pytest.mark.parametrize("consumer", CONSUMERS)
def test_rows_outlive_their_table_and_stay_the_same(table: Table, consumer: str) -> None:
    rows, none = table.read(["k"], (">", "k", 1)), table.read(filter=(">", "k", 3))
    table.write(DATA)
    table.close()
    gc.collect()
    for _ in range(2):
        assert keys(CONSUMERS[consumer](rows)) == [2, 3]
    empty = CONSUMERS[consumer](none)
    assert (empty.num_rows, empty.column_names) == (0, ["k", "p"])
    with pytest.raises(PaimonError, match="INVALID_STATE: this Table is closed"):
        table.read()


def test_one_query_can_read_the_rows_twice(table: Table) -> None:
    rows = table.read()
    query = "SELECT count(*) FROM rows a, rows b WHERE a.k <= b.k"
    assert duckdb.connect().sql(query).fetchall() == [(6,)]
    assert list(zip(rows, rows, strict=True)) == [(one, one) for one in rows]


def test_a_consumer_can_ask_for_other_types(table: Table) -> None:
    wanted = pa.schema({"k": pa.float64(), "p": pa.large_string()})
    reader = pa.RecordBatchReader.from_stream(table.read(), wanted)
    assert reader.read_all().sort_by("k") == DATA.cast(wanted)
    with pytest.raises(ValueError, match="field names"):
        pa.RecordBatchReader.from_stream(table.read(), pa.schema({"other": pa.int64()}))


def test_a_limit_and_an_empty_projection_count_rows(table: Table) -> None:
    assert [table.read(limit=n).to_arrow().num_rows for n in (0, 2, 9)] == [0, 2, 3]
    assert keys(table.read(filter=("ends_with", "p", "ab"), limit=1).to_arrow()) == [3]
    assert table.read([]).to_arrow().num_rows == 3


@pytest.mark.parametrize("consumer", CONSUMERS)
def test_a_damaged_file_fails_each_consumer(table: Table, path: Path, consumer: str) -> None:
    rows = table.read()
    *_, last = rows
    (file,) = path.glob(f"p={last['p'][0]}/*/*.parquet")
    file.write_bytes(bytes(file.stat().st_size))
    assert next(iter(rows)).num_rows == 1
    with pytest.raises(Exception, match=f"CORRUPT.*{file.name}"):
        CONSUMERS[consumer](rows)


def test_a_cancelled_stream_fails_with_its_code(table: Table) -> None:
    scope = Scope()
    rows = scope.over(table).read()
    ours, theirs = iter(rows), pa.RecordBatchReader.from_stream(rows)
    assert next(ours) == next(theirs)
    scope.cancel()
    with pytest.raises(PaimonError) as raised:
        next(ours)
    assert raised.value.code == Code.CANCELLED and "CANCELLED" not in raised.value.message
    with pytest.raises(Exception, match="CANCELLED"):
        next(theirs)
    with pytest.raises(PaimonError, match="CANCELLED"):
        table.write(rows)


SOURCES: dict[str, Callable[[Table], Any]] = {
    "table": lambda _: DATA,
    "batch": lambda _: DATA.to_batches()[0],
    "reader": lambda _: DATA.to_reader(1),
    "generator": lambda _: (one for one in DATA.to_batches(2)),
    "polars": lambda _: pl.DataFrame(DATA),
    "pandas": lambda _: DATA.to_pandas(),
    "rows": lambda table: table.read(),
    "duckdb": lambda table: duckdb.from_arrow(table.read()).order("k"),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_kind_of_arrow_data_is_written(
    table: Table, pypaimon: PyPaimon, path: Path, source: str
) -> None:
    copy = path.with_name("copy")
    assert create_table(copy, pl.DataFrame(DATA).schema).write(SOURCES[source](table)) == 1
    assert pypaimon.read(copy) == ROWS


def test_an_overwrite_replaces_the_partitions_of_its_rows(
    table: Table, pypaimon: PyPaimon, path: Path
) -> None:
    assert table.write([]) == 0
    assert table.write(pa.table({"k": [9], "p": ["a"]}), overwrite=True) == 2
    assert pypaimon.read(path) == [*ROWS[1:], (9, "a")]


def test_a_source_that_fails_leaves_nothing(path: Path) -> None:
    def interrupted() -> Iterator[pa.RecordBatch]:
        yield from pa.table({"k": range(200_000), "p": ["a"] * 200_000}).to_batches(10_000)
        assert list(path.glob("*/*.parquet"))
        raise KeyboardInterrupt

    options, runtime = {"target-file-row-num": 20_000}, Runtime({"threads": 0})
    table = create_table(path, DATA.schema, table_options=options, runtime=runtime)
    with pytest.raises(KeyboardInterrupt):
        table.write(interrupted(), overwrite=True)
    assert not stored.snapshot_ids(path) and not list(path.glob("*/*.parquet"))


def test_a_refused_commit_leaves_no_file(rest: Rest, path: Path) -> None:
    table = rest.create()
    rest.rule = lambda sent: reply(403) if route(sent)[-1] == "commit" else None
    with pytest.raises(PaimonError, match="PERMISSION_DENIED"):
        table.write(batch([1]))
    assert not list(path.rglob("*.parquet"))


@pytest.mark.parametrize("has_landed", [True, False])
@pytest.mark.parametrize("recovers", [True, False])
def test_an_unknown_outcome_is_settled_or_keeps_its_files(
    rest: Rest, path: Path, monkeypatch: pytest.MonkeyPatch, has_landed: bool, recovers: bool
) -> None:
    table, settle = rest.create(), libpaimon.Commit.filter_and_apply

    def go_down(sent: Request) -> Fault | Reply | None:
        if route(sent)[-1] != "commit":
            return None
        rest.rule = lambda _: reply(500)
        return Fault.DROP_REPLY if has_landed else reply(500)

    def settle_later(commit: libpaimon.Commit, messages: libpaimon.CommitMessages) -> int:
        rest.rule = lambda _: None if recovers else reply(403)
        return settle(commit, messages)

    rest.rule = go_down
    monkeypatch.setattr(libpaimon.Commit, "filter_and_apply", settle_later)
    if recovers:
        assert table.write(batch([1])) == 1
    else:
        with pytest.raises(PaimonError, match="COMMIT_UNKNOWN"):
            table.write(batch([1]))
    rest.rule = lambda _: None
    assert column(table) == ([1] if recovers or has_landed else [])
    assert len(list(path.rglob("*.parquet"))) == 1


@pytest.mark.parametrize(
    "typed", ["湖 1.db/t", "./湖 1.db/t/", "~/湖 1.db/t", "file://{}/湖 1.db/t"]
)
def test_paths_and_options_as_people_type_them(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, typed: str
) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    path = typed.format(tmp_path)
    options, secrets = {"bucket": 2, "write-only": True}, {"s3.secret-key": "made up"}
    create_table(
        path, DATA.schema, primary_keys=["k"], table_options=options, storage_options=secrets
    )
    create_table(path, DATA.schema, ignore_if_exists=True).write(DATA)
    table = open_table(path, {"scan.snapshot-id": 1})
    assert table.location() == str(tmp_path / "湖 1.db" / "t")
    assert table.schema_json()["options"] == {"bucket": "2", "write-only": "true"}
    assert keys(table.read().to_arrow()) == [1, 2, 3]


def test_filters_take_any_collection_and_exact_numbers(table: Table) -> None:
    for values in ({1, 3}, range(1, 4, 2), pa.array([1, 3]), [Decimal(1), 3.0, 2**70]):
        assert keys(table.read(filter=("in", "k", values)).to_arrow()) == [1, 3]


MISTAKES = {
    "table.read('k')": "expected a list of names",
    "table.read([0])": "expected a string, not int",
    "table.read(['nope'])": "INVALID_ARGUMENT.*nope",
    "table.read(limit=-1)": "limit must be from 0",
    "table.read(filter='k > 1')": "a filter is an operator",
    "table.read(filter=('k', '>', 1))": "a filter is an operator",
    "table.read(filter=[('k', '>', 1)])": "a filter is an operator",
    "table.read(filter=[])": "a filter is an operator",
    "table.read(filter=('==', 'k', 1))": "The operators are = !=",
    "table.read(filter=('in', 'p', 'ab'))": "a list of values",
    "table.read(filter=('in', 'k', [1], [2]))": "a list of values",
    "table.read(filter=('=', 'k', 1, 2))": "INVALID_ARGUMENT",
    "table.write({'k': [1]})": "expected Arrow data",
    "table.write({}, overwrite=True)": "expected Arrow data",
    "table.write(None)": "expected Arrow data",
    "table.write(DATA.select(['k']))": "INVALID_ARGUMENT.*p",
    "open_table(path, {'branch': None})": "option branch must be",
    "open_table(path.with_name('nope'))": "NOT_FOUND.*nope",
    "create_table(path, DATA.schema)": "ALREADY_EXISTS",
    "create_table(path / 'u', DATA.schema)": "must end in <database>.db/<table>",
    "create_table(path, DATA)": "expected an Arrow schema",
    "create_table(path, DATA.schema, primary_keys='kp')": "expected a list of names",
    "libpaimon.open_catalog({'warehouse': path}).load_table('db', 't\\0')": "zero byte",
    "libpaimon.open_catalog({'warehouse': path}).create_table('a', 'b', table)": "TableDefinition",
    "libpaimon.open_catalog('lake')": "options must be a dict",
    "Scope(memory_limit=-1)": "memory_limit must be from 0",
    "pickle.dumps(table.read())": "cannot be pickled",
}


def test_a_mistake_is_named_and_changes_nothing(table: Table, path: Path) -> None:
    variables = {**globals(), "pickle": pickle, "table": table, "path": path}
    for mistake, message in MISTAKES.items():
        with pytest.raises((PaimonError, TypeError, ValueError)) as raised:
            eval(mistake, variables)
        assert re.search(message, str(raised.value)), mistake
    assert stored.snapshot_ids(path) == [1]


FORKING = """import libpaimon, os, sys
count = lambda: libpaimon.open_table(sys.argv[1]).read().to_arrow().num_rows
assert count() == 3
if not os.fork():
    os._exit(count())
print(os.waitstatus_to_exitcode(os.wait()[1]))"""


def test_a_forked_child_opens_the_table_again(table: Table) -> None:
    assert run(sys.executable, "-c", FORKING, table.location()) == "3\n"


def test_a_missing_library_is_named(tmp_path: Path) -> None:
    script, missing = "import libpaimon; libpaimon.Runtime()", str(tmp_path / "none.so")
    error = attempt(sys.executable, "-c", script, PAIMON_LIBRARY=missing).stderr
    assert missing in error and "Set PAIMON_LIBRARY" in error


def test_the_adapter_finds_the_package_by_itself(table: Table) -> None:
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['plan'](sys.argv[2], None))"
    adapter = ROOT / "capi-tests/python/adapter.py"
    assert run(sys.executable, "-I", "-c", script, adapter, table.location()) == "3\n"
