"""Shredded VARIANT and MAP columns beside Java and pypaimon."""

import datetime
import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from pypaimon.data.generic_variant import GenericVariant

from consumer import ROOT, run
from libpaimon import ColumnPath
from peers import Java, Ours, PyPaimon, Row

COLUMNS = {"k": "INT", "v": "VARIANT"}
KEYED = {"primary-key": "k", "bucket": "1"}
INFERRED = {"variant.inferShreddingSchema": "true", "variant.shredding.maxInferBufferRow": "30"}


def row_type(**fields: Any) -> dict[str, Any]:
    listed = [{"name": name, "type": type} for name, type in fields.items()]
    return {"type": "ROW", "fields": listed}


SHAPE = row_type(
    n="INT",
    price="DECIMAL(9, 2)",
    user=row_type(name="STRING", vip="BOOLEAN", rest="VARIANT"),
    tags={"type": "ARRAY", "element": "STRING"},
)
GIVEN = {"variant.shreddingSchema": json.dumps(row_type(v=SHAPE))}


def document(k: int) -> Any:
    usual = {
        "n": k if k % 9 else str(k),
        "price": Decimal(k) / 8,  # Java fails to cast a decimal that is a multiple of ten.
        "ratio": (k + 1) * 1e30,
        "a.b é": k % 2 == 0,
        "user": {"name": f"ü{k}", "vip": k % 3 == 0, "rest": [k]} if k % 5 else None,
        # Java would infer nothing about elements once it had seen an empty array.
        "tags": [f"t{at}" for at in range(k % 4 + (k < 40))],
        f"own{k}": {"deep": [1, "two"]},
    }
    return None if k % 13 == 12 else {key: usual[key] for key in list(usual)[k % 7 // 6 :]}


DOCUMENTS = [(k, document(k)) for k in range(60)]
PATHS = [
    ("$.n", "BIGINT"),
    ("$.n", "STRING"),
    ("$.price", "DOUBLE"),
    ("$.price", "INT"),
    ("$.price", "DECIMAL(5, 1)"),
    ("$['a.b é']", "STRING"),
    ("$.user.name", "STRING"),
    ("$.user.name", "INT"),
    ("$.user.vip", "INT"),
    ("$.user", "STRING"),
    ("$.tags[1]", "STRING"),
    ("$.own3.deep[1]", "STRING"),
]
OUR_PATHS = [ColumnPath("v", *path) for path in PATHS]


def encoded(rows: list[tuple[int, Any]]) -> list[Row]:
    def parts(value: Any) -> dict[str, bytes]:
        variant = GenericVariant.from_python(value)
        return {"metadata": variant.metadata(), "value": variant.value()}

    return [(k, None if value is None else parts(value)) for k, value in rows]


def decoded(rows: list[Row]) -> list[Row]:
    return [(k, parts and GenericVariant.from_arrow_struct(parts).to_python()) for k, parts in rows]


def stored_schema(path: Path) -> list[str]:
    """With field ids, and without the line that tells the object's address."""
    return str(pq.ParquetFile(next(path.glob("bucket-0/*.parquet"))).schema).splitlines()[1:]


def as_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, default=float)


def test_java_reads_our_shredded_files_and_we_read_its(
    newer_java: Java, ours: Ours, tmp_path: Path
) -> None:
    layouts = [{}, GIVEN, INFERRED, GIVEN | KEYED, INFERRED | KEYED]
    tables = [(tmp_path / "db.db" / f"ours{n}", tmp_path / "db.db" / f"java{n}") for n in range(5)]
    requests: list[dict[str, Any]] = []
    for (our, its), options in zip(tables, layouts, strict=True):
        for path in our, its:
            ours.create(path, COLUMNS, options=options)
        ours.write(our, encoded(DOCUMENTS))
        requests += [
            {"table": str(its), "rows": [(k, as_json(value)) for k, value in DOCUMENTS]},
            {"table": str(our)},
            {"table": str(our), "paths": PATHS},
            {"table": str(its), "paths": PATHS},
        ]
    (tmp_path / "requests").write_text("\n".join(map(json.dumps, requests)))
    program = ROOT / "capi-tests" / "python" / "peers" / "newer" / "Variants.java"
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", newer_java.class_path, str(program)]
    lines = run(*java, tmp_path / "requests").splitlines()
    answers = iter(json.loads(line) for line in lines if line.startswith("[["))

    for our, its in tables:
        whole, in_ours, in_its = next(answers), next(answers), next(answers)
        assert [(k, text and json.loads(text)) for k, text in whole] == DOCUMENTS
        assert decoded(ours.read(its)) == DOCUMENTS
        assert stored_schema(our) == stored_schema(its)
        assert in_ours == in_its
        for path in our, its:
            found = ours.read(path, columns=["k"], paths=OUR_PATHS)
            assert [
                [k, *(it if it is None else str(it) for it in rest)] for k, *rest in found
            ] == in_its
            large = ours.read(path, [">", ColumnPath("v", "$.price", "INT"), 6], ["k"])
            assert large == [(56,), (57,), (58,), (59,)]


@pytest.mark.parametrize(
    "options", [GIVEN, INFERRED, INFERRED | KEYED], ids=["given", "inferred", "pk"]
)
def test_pypaimon_reads_our_shredded_files(
    ours: Ours, pypaimon: PyPaimon, path: Path, options: dict[str, str]
) -> None:
    ours.create(path, COLUMNS, options=options)
    ours.write(path, encoded(DOCUMENTS))
    assert any("typed_value (String)" in line for line in stored_schema(path))
    assert decoded(pypaimon.read(path)) == decoded(ours.read(path)) == DOCUMENTS


def test_we_read_paths_in_the_shredded_files_of_pypaimon(
    ours: Ours, pypaimon: PyPaimon, tmp_path: Path
) -> None:
    plain, shredded = tmp_path / "db.db" / "plain", tmp_path / "db.db" / "shredded"
    # It cannot shred a field whose type varies.
    flat = row_type(v=row_type(ratio="DOUBLE", user=row_type(name="STRING")))
    for path, options in (plain, {}), (shredded, {"variant.shreddingSchema": json.dumps(flat)}):
        ours.create(path, COLUMNS, options=options)
        pypaimon.write(path, encoded(DOCUMENTS))
    assert any("typed_value (String)" in line for line in stored_schema(shredded))
    assert decoded(ours.read(shredded)) == DOCUMENTS
    found = ours.read(shredded, columns=["k"], paths=OUR_PATHS)
    assert found == ours.read(plain, columns=["k"], paths=OUR_PATHS)
    assert found[9][:3] == (9, 9, "9")
    assert ours.read(shredded, ["=", ColumnPath("v", "$.n", "INT"), 9], ["k"]) == [(9,)]


def test_times_and_bytes_are_shredded_without_loss(
    ours: Ours, pypaimon: PyPaimon, path: Path
) -> None:
    moment = datetime.datetime(2030, 1, 2, 3, 4, 5, 678901)
    value = {
        "d": moment.date(),
        "t": moment,
        "z": moment.replace(tzinfo=datetime.UTC),
        "b": b"\xff",
    }
    coarse = row_type(
        d="DATE", t="TIMESTAMP(0)", z="TIMESTAMP(9) WITH LOCAL TIME ZONE", b="BINARY(4)"
    )
    ours.create(path, COLUMNS, options={"variant.shreddingSchema": json.dumps(row_type(v=coarse))})
    ours.write(path, encoded([(1, value)]))
    assert (
        decoded(pypaimon.read(path)) == decoded(ours.read(path)) == decoded(encoded([(1, value)]))
    )
    paths = [
        ("$.t", "TIMESTAMP"),
        ("$.t", "DATE"),
        ("$.d", "STRING"),
        ("$.b", "BYTES"),
        ("$", "STRING"),
    ]
    json_text = (
        '{"b":"/w==","d":"2030-01-02","t":"2030-01-02 03:04:05.678901",'
        '"z":"2030-01-02 03:04:05.678901+00:00"}'
    )
    assert ours.read(path, columns=[], paths=[ColumnPath("v", *it) for it in paths]) == [
        (moment, moment.date(), "2030-01-02", b"\xff", json_text)
    ]


MAP_COLUMNS = {"k": "INT", "m": "MAP<STRING NOT NULL, ARRAY<INT>>"}
MAP_LAYOUTS = [
    {"file.compression": "zstd"},
    {"file.compression": "lz4", "fields.m.map.shared-shredding.max-columns": "2"} | KEYED,
    {"file.compression": "none", "fields.m.map.shared-shredding.column-placement-policy": "plain"},
    {"file.format": "orc", "fields.m.map.shared-shredding.max-columns": "3"},
]
MAPS = [
    (
        k,
        {f"é{(k + n) % 11}": [k, n] if (k + n) % 4 else None for n in range(k % 5)}
        if k % 7
        else None,
    )
    for k in range(60)
]


@pytest.mark.parametrize(
    ("peer", "options"),
    [("newer_java", layout) for layout in MAP_LAYOUTS]
    + [("pypaimon", layout) for layout in MAP_LAYOUTS if "file.format" not in layout],
)
def test_shredded_maps_go_both_ways(
    request: pytest.FixtureRequest, ours: Ours, path: Path, peer: str, options: dict[str, str]
) -> None:
    other = request.getfixturevalue(peer)
    ours.create(
        path, MAP_COLUMNS, options=options | {"fields.m.map.storage-layout": "shared-shredding"}
    )
    rows = [(k, None if entries is None else list(entries.items())) for k, entries in MAPS]
    ours.write(path, rows[::2])
    (file,) = path.glob("bucket-0/data-*")
    stored = orc.ORCFile(file).schema if file.suffix == ".orc" else pq.read_schema(file)
    assert stored.field("m").type.field(1).name == "__col_0"
    other.write(path, rows[1::2])
    for reader in ours, other:
        assert [
            (k, None if pairs is None else dict(pairs)) for k, pairs in reader.read(path)
        ] == MAPS
    assert ours.read(path, columns=["k"], paths=[ColumnPath("m", "$.é3")]) == [
        (k, (entries or {}).get("é3")) for k, entries in MAPS
    ]
