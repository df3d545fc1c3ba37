"""pypaimon searches our vector and full-text indexes, and we search its, with the same results."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pytest

import libpaimon
from consumer import run
from libpaimon import Read, Scan, Search
from libpaimon.search import SCORE
from peers import Java, Ours, PyPaimon

EVOLVING = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
WORDS = ["lake", "Lakes", "house", "café", "table", "the", "streaming", "数据湖", "format"]
Scores = dict[int, float]


def clustered(count: int, seed: int) -> list[list[float]]:
    centres = np.random.default_rng(0).normal(size=(20, 16))
    random = np.random.default_rng(seed)
    points = centres[random.integers(0, 20, count)] + random.normal(size=(count, 16)) / 2
    return list(points.astype(np.float32).tolist())


def found_by_us(ours: Ours, path: Path, search: Search, options: dict[str, str]) -> Scores:
    table = ours.table(path, options)
    plan = Scan(table, search=search).next_plan()
    rows = Read(table, ["k", SCORE]).plan(plan).read_all()
    return dict(zip(rows["k"].to_pylist(), rows[SCORE].to_pylist(), strict=True))


def scores_in(result: Any) -> Scores:
    """`k` is the row id in these tables."""
    return {int(k): result.score_getter()(k) for k in result.results()}


def nearest_by_pypaimon(table: Any, query: list[float], options: dict[str, str]) -> Scores:
    builder = table.new_vector_search_builder().with_vector_column("v").with_query_vector(query)
    for key, value in options.items():
        builder = builder.with_option(key, value)
    return scores_in(builder.with_limit(10).execute_local())


def build(
    builder: str, ours: Ours, pypaimon: PyPaimon, path: Path, column: str, index_type: str
) -> None:
    if builder == "ours":
        libpaimon.Maintenance(ours.table(path)).build_global_index(column, index_type)
    else:
        pypaimon.table(path).create_global_index(column, index_type)


@pytest.mark.parametrize("builder", ["ours", "pypaimon"])
@pytest.mark.parametrize(
    ("index_type", "metric"),
    [
        ("ivf-flat", "l2"),
        ("ivf-flat", "cosine"),
        ("ivf-flat", "inner_product"),
        ("ivf-pq", "l2"),
        ("ivf-sq", "cosine"),
        ("ivf-rq", "inner_product"),
        ("diskann", "l2"),
    ],
)
def test_vector_indexes_give_both_the_same_rows(
    ours: Ours, pypaimon: PyPaimon, path: Path, builder: str, index_type: str, metric: str
) -> None:
    options = {f"{index_type}.dimension": "16", f"{index_type}.distance.metric": metric}
    options |= {"vector-index.search-mode": "fast"}
    ours.create(path, {"k": "INT", "v": "ARRAY<FLOAT>"}, options=EVOLVING | options)
    # The index's row ids start above 0.
    ours.write(path, [(0, None)])
    libpaimon.Commit(ours.table(path)).truncate()
    ours.write(path, [(k, v if k % 50 else None) for k, v in enumerate(clustered(1200, 1), 1)])
    build(builder, ours, pypaimon, path, "v", index_type)
    queries = clustered(4, 2)
    # Only a search that uses the index leaves these out.
    ours.write(path, list(enumerate(queries, 1201)))

    effort = {"diskann.l_search": "60"} if index_type == "diskann" else {"ivf.nprobe": "1"}
    effort |= {} if index_type == "ivf-flat" else {"refine_factor": "2"}
    for query in queries:
        theirs = nearest_by_pypaimon(pypaimon.table(path), query, effort)
        assert len(theirs) == 10 and max(theirs) <= 1200
        found = found_by_us(ours, path, Search("v", [query], 10), effort)
        assert found == pytest.approx(theirs, rel=1e-4)


@pytest.mark.parametrize("builder", ["ours", "pypaimon"])
@pytest.mark.parametrize("tokenizer", ["default", "ngram", "jieba"])
def test_full_text_indexes_give_both_the_same_rows(
    ours: Ours, pypaimon: PyPaimon, path: Path, builder: str, tokenizer: str
) -> None:
    options = {"full-text.tokenizer": tokenizer, "full-text-index.search-mode": "fast"}
    ours.create(path, {"k": "INT", "s": "STRING"}, options=EVOLVING | options)
    random = np.random.default_rng(1)
    texts = [" ".join(random.choice(WORDS, random.integers(1, 9))) for _ in range(200)]
    ours.write(path, [(k, text if k % 9 else None) for k, text in enumerate(texts)])
    build(builder, ours, pypaimon, path, "s", "full-text")
    ours.write(path, [(200, "lake house")])
    for clause in [
        {"match": {"query": "LAKE cafe 数据湖"}},
        {"match": {"query": "table format", "operator": "And"}},
        {"match": {"query": "housse", "fuzziness": 1}},
        {"match_phrase": {"query": "house", "slop": 1}},
        {"match_phrase": {"query": "lake house"}},
    ]:
        query = json.dumps(clause)
        search = pypaimon.table(path).new_full_text_search_builder().with_query("s", query)
        theirs = scores_in(search.with_limit(500).execute_local())
        assert theirs and 200 not in theirs
        assert found_by_us(ours, path, Search("s", query, 500), {}) == pytest.approx(theirs, 1e-5)


@pytest.mark.parametrize("builder", ["ours", "pypaimon"])
def test_an_update_by_pypaimon_shows(
    ours: Ours, pypaimon: PyPaimon, path: Path, builder: str
) -> None:
    options = {"global-index.column-update-action": "IGNORE", "ivf-flat.dimension": "1"}
    columns = {"k": "INT", "v": "ARRAY<FLOAT>", "s": "STRING"}
    ours.create(path, columns, options=EVOLVING | options)
    ours.write(path, [(0, [1.0], "sea"), (1, [2.0], "lake")])
    for column, index_type in ("v", "ivf-flat"), ("s", "full-text"), ("s", "btree"):
        build(builder, ours, pypaimon, path, column, index_type)

    def best() -> list[Any]:
        searches = Search("v", [[1.0]], 1), Search("s", "lake", 9)
        filtered = ours.read(path, ["=", "s", "lake"], ["k"])
        return [*(list(found_by_us(ours, path, search, {})) for search in searches), filtered]

    assert best() == [[1], [1], [(1,)]]
    writing = pypaimon.table(path).new_batch_write_builder()
    vectors = pa.array([[3.0], [0.0]], pa.list_(pa.float32()))
    changes = pa.table({"_ROW_ID": [0, 1], "v": vectors, "s": ["lake", "sea"]})
    update = writing.new_update().with_update_type(["v", "s"])
    writing.new_commit().commit(update.update_by_arrow_with_row_id(changes))
    assert len(ours.read(Path(f"{path}$table_indexes"), columns=["index_type"])) == 3
    assert best() == [[0], [0], [(0,)]]


def compacted_vectors(ours: Ours, path: Path) -> list[Any]:
    options = EVOLVING | {"vector.file.format": "parquet"}
    ours.create(path, {"k": "INT", "v": "VECTOR<FLOAT, 2>"}, options=options)
    rows = [(k, [k / 2, 1.0]) for k in range(6)]
    for start in 0, 2, 4:
        ours.write(path, rows[start : start + 2])
    ours.compact(path)
    assert Scan(ours.table(path)).next_plan().row_count() == 2 * len(rows)
    assert len(list(path.rglob("*.vector.parquet"))) == 4
    return rows


def test_pypaimon_reads_compacted_vector_files(ours: Ours, pypaimon: PyPaimon, path: Path) -> None:
    assert compacted_vectors(ours, path) == pypaimon.read(path)


def test_java_reads_compacted_vector_files(ours: Ours, newer_java: Java, path: Path) -> None:
    assert compacted_vectors(ours, path) == newer_java.read(path)


def test_the_example_finds_its_recipes(examples: Path, tmp_path: Path) -> None:
    nearest, matching = run(examples / "search", tmp_path).split("\n\n")
    assert sorted(nearest.splitlines()[2:4]) == ["Baked apples | 0.5", "Fruit salad | 0.8"]
    titles = sorted(line.split(" | ")[0] for line in matching.splitlines()[2:-1])
    assert titles == ["Apple pie", "Baked apples"]
