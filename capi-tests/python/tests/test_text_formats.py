"""CSV, JSON and text files, against those of Python's own modules and of Hadoop's codecs."""

import bz2
import csv
import datetime
import gzip
import json
import random
import struct
import zlib
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from libpaimon import PaimonError
from peers import Ours
from peers.ours import Options
from peers.values import Row, ordered

PAIR = {"k": "INT", "v": "STRING"}
HEADER = {"csv.include-header": "true"}


def create(
    ours: Ours, path: Path, format: str, columns: dict[str, str], options: Options = None
) -> None:
    stored = {"type": "format-table", "file.format": format, **(options or {})}
    ours.create(path, columns, options=stored)


def read(ours: Ours, path: Path, format: str, content: str | bytes, options: Options) -> list[Row]:
    create(ours, path, format, PAIR, options)
    (path / "f").write_bytes(content.encode() if isinstance(content, str) else content)
    return ours.read(path)


def written(path: Path) -> Path:
    (file,) = path.glob("data-*")
    return file


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("\ufeff1,a\r\n\r\n  \r\n2,é", {}, ["a", "é"]),
        ("1,a\r2,b\r", {}, ["a", "b"]),
        ('"1","a\r\n\r\nb"\n 2 , "x,""y""" \n', {}, ["a\r\n\r\nb", 'x,"y"']),
        ('1,"a\\"b\\\\"\n2,C:\\dir\n3,5" nail', {}, ['a"b\\', "C:\\dir", '5" nail']),
        ('1,"C:\\"\n', {"csv.escape-character": ""}, ["C:\\"]),
        ('1,\n2\n3,""\n4,a,,\n', {}, [None, None, "", "a"]),
        ('1,NULL\n2,"NULL"\n', {"csv.null-literal": "NULL"}, [None, "NULL"]),
        ("1,\\N\n2,\n", {"csv.null-literal": "\\N"}, [None, ""]),
        ("1\ta,b\n", {"delimiter": "\t"}, ["a,b"]),
        ("1||a|b;;2||c\nd;;", {"csv.field-delimiter": "||", "lineSep": ";;"}, ["a|b", "c\nd"]),
        ("\ufeff\nid,name\n1,a\n", HEADER, ["a"]),
        ('V,other,"k"\na,x,1\n', HEADER, ["a"]),
        ("k,v", HEADER, []),
        ("1,a\nx,b\n2,c,d", {"csv.mode": "DropMalformed"}, ["a", "c"]),
        (b"1,\xff\n", {"mode": "permissive"}, [None]),
    ],
)
def test_csv_as_people_save_it(
    ours: Ours, path: Path, content: str | bytes, options: Options, values: list[str | None]
) -> None:
    assert read(ours, path, "csv", content, options) == list(enumerate(values, 1))


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ('\ufeff{"k":1,"v":"a"}\r\n\r\n \n{ "v" : "\\u00e9\\n", "k" : "2" }', {}, ["a", "é\n"]),
        ('{"k":1,"x":[{},NaN]}\n{"k":2,"v":null}\n', {}, [None, None]),
        ('{"k":1,"v":{"a": [1]}}\n{"k":2,"v":"a","v":1.50}', {}, ['{"a": [1]}', "1.50"]),
        ('{"k":1,"v":"\\ud83d\\ude00"}|', {"json.line-delimiter": "|"}, ["😀"]),
        ('{"k":1}\n{"k":\n[]\n', {"json.ignore-parse-errors": "true"}, [None]),
    ],
)
def test_json_as_people_save_it(
    ours: Ours, path: Path, content: str, options: Options, values: list[str | None]
) -> None:
    assert read(ours, path, "json", content, options) == list(enumerate(values, 1))


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("csv", '1,"a\nb"\r\n\nx,c', "line 4: column 'k': 'x' is not a value of type INT"),
        ("csv", "2147483648,a", "line 1: column 'k'"),
        ("csv", '1,a\n2,"b\n3,c\n', "line 2: a quote is opened and never closed"),
        ("csv", '1,"a"b', "line 1: text follows a closing quote"),
        ("csv", "1,a\n2,b,c", "line 2: 3 fields where 2 are expected"),
        ("csv", b"1,caf\xe9", "line 1: column 'v': the text is not valid UTF-8"),
        ("csv", "1,a".encode("utf-16"), "line 1: text in UTF-16"),
        ("json", '{"k":1}\n\n{"k":1.5}', "line 3: field 'k': '1.5' is not a value of type INT"),
        ("json", '[{"k":1}]', "line 1: .*each line holds one object"),
        ("json", '{\n"k":1}', "line 1: the line ends inside its JSON object"),
        ("json", '{"k":1}{"k":2}', "line 1: malformed JSON at byte 8"),
        ("json", '{"k":1,}', "line 1: malformed JSON at byte 8"),
        ("json", '{"v":"\\é"}', "line 1: .*valid escapes"),
        ("json", '{"v":' + "[" * 200, "line 1: JSON nested more than 100"),
    ],
)
def test_errors_name_the_file_line_and_cause(
    ours: Ours, path: Path, format: str, content: str | bytes, message: str
) -> None:
    with pytest.raises((OSError, NotImplementedError), match=f"/t/f, {message}"):
        read(ours, path, format, content, None)


def test_random_csv_agrees_with_python_across_buffers(ours: Ours, path: Path) -> None:
    rng = random.Random(6)
    rows = [(k, "".join(rng.choices('ab,"\r\n\\é ', k=rng.randrange(1, 60)))) for k in range(9000)]
    rows.append((9000, 'x"\n' * 200_000))
    create(ours, path, "csv", PAIR, {"csv.escape-character": '"'})
    with (path / "f").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    assert ours.read(path) == rows
    (path / "f").unlink()
    rows = [(k, v.replace("\r", "").replace("\n", "")) for k, v in rows]
    ours.write(path, rows[:-1])
    with written(path).open(newline="", encoding="utf-8") as file:
        assert [(int(k), v) for k, v in csv.reader(file)] == rows[:-1]


SCALARS: dict[str, tuple[Any, str]] = {
    "BOOLEAN": (True, "true"),
    "TINYINT": (-128, "-128"),
    "BIGINT": (2**63 - 1, "9223372036854775807"),
    "FLOAT": (float("-inf"), "-Infinity"),
    "DOUBLE": (1e-7, "1.0E-7"),
    "DECIMAL(38, 2)": (Decimal("9" * 36 + ".50"), "9" * 36 + ".50"),
    "BYTES": (b"\xff\x00", "/wA="),
    "DATE": (datetime.date(2024, 2, 29), "2024-02-29"),
    "TIME(3)": (datetime.time(1, 2, 3, 450_000), "01:02:03.45"),
    "TIMESTAMP(6)": (datetime.datetime(1969, 1, 2, 3, 4, 5, 6), "1969-01-02 03:04:05.000006"),
}


@pytest.mark.parametrize("format", ["csv", "json"])
def test_scalars_are_spelled_as_in_java(ours: Ours, path: Path, format: str) -> None:
    create(ours, path, format, {f"c{index}": kind for index, kind in enumerate(SCALARS)})
    row, texts = zip(*SCALARS.values(), strict=True)
    rows = [(None,) * len(row), row]
    ours.write(path, rows)
    line = written(path).read_text().splitlines()[1]
    if format == "json":
        members = json.loads(line, parse_int=str, parse_float=str).values()
        line = ",".join("true" if value is True else value for value in members)
    assert (line, ours.read(path)) == (",".join(texts), rows)
    with pytest.raises(PaimonError, match="years 0 to 9999"):
        ours.write(path, [(*row[:7], 3_000_000, *row[8:])])


def test_csv_is_escaped_as_in_java(ours: Ours, path: Path) -> None:
    create(ours, path, "csv", PAIR, HEADER)
    rows = [(1, 'a"b\\'), (2, "x,y"), (3, None)]
    ours.write(path, rows)
    assert written(path).read_text() == 'k,v\n1,"a\\"b\\\\"\n2,"x,y"\n3,\n'
    assert ours.read(path) == rows


@pytest.mark.parametrize("literal", ["", "NULL", "0", "\\N"])
def test_csv_tells_values_from_nulls(ours: Ours, path: Path, literal: str) -> None:
    columns = {"k": "INT", "s": "STRING", "b": "BYTES"}
    create(ours, path, "csv", columns, {"csv.null-literal": literal})
    rows: list[Row] = [(None, None, None), (0, "", b""), (1, "NULL", b"5B\xcb"), (2, "0", None)]
    ours.write(path, rows)
    assert ours.read(path) == rows


@pytest.mark.parametrize(
    ("format", "value", "options", "message"),
    [
        ("csv", "a\nb", {}, "two rows"),
        ("csv", "a\rb", {}, "two rows"),
        ("csv", "a;;b", {"lineSep": ";;"}, "two rows"),
        ("csv", "", {"csv.quote-character": ""}, "read as null"),
        ("csv", "\\N", {"csv.null-literal": "\\N"}, "read as null"),
        ("text", "\ufeffa", {}, "byte-order mark"),
        pytest.param("text", "x" * (64 << 20), {}, "64 MiB", id="long"),
    ],
)
def test_what_would_not_be_read_back_is_refused(
    ours: Ours, path: Path, format: str, value: str, options: Options, message: str
) -> None:
    create(ours, path, format, {"v": "STRING"}, options)
    with pytest.raises(PaimonError, match=f"INVALID_ARGUMENT.*{message}"):
        ours.write(path, [(value,)])
    assert ours.read(path) == []


def test_nested_json(ours: Ours, path: Path) -> None:
    columns = {
        "m": "MAP<INT, ARRAY<ROW<x DOUBLE, s STRING>>>",
        "e": "VECTOR<FLOAT, 2>",
        "t": "TIMESTAMP(3) WITH LOCAL TIME ZONE",
    }
    create(ours, path, "json", columns)
    instant = datetime.datetime(2024, 1, 31, 8, tzinfo=datetime.UTC)
    rows: list[Row] = [([(1, [{"x": 0.5, "s": None}, None]), (2, [])], [1.0, 2.0], instant)]
    rows.append((None, None, None))
    ours.write(path, rows)
    first = json.loads(written(path).read_text().splitlines()[0])
    assert (first["m"], first["e"]) == ({"1": [{"x": 0.5, "s": None}, None], "2": []}, [1, 2])
    (path / "f").write_text(
        '{"m":{"x":[],"3":[{"x":"?"},7]},"e":[1],"t":"2024-01-31T09:00:00+01:00"}'
    )
    rows.append(([(3, [{"x": None, "s": None}, None])], None, instant))
    assert ours.read(path, options={"json.ignore-parse-errors": "true"}) == ordered(rows)


def test_lines_of_text(ours: Ours, path: Path) -> None:
    create(ours, path, "text", {"line": "STRING"})
    (path / "f").write_bytes(b'\xef\xbb\xbfa,"b\r\n\nlast')
    assert ours.read(path) == [("",), ('a,"b',), ("last",)]
    with pytest.raises(PaimonError, match="two rows"):
        ours.write(path, [("a\nb",)])
    assert sorted(file.name for file in path.iterdir()) == ["f", "schema"]


Codec = Callable[[bytes], bytes]


def hadoop_blocks(name: str) -> tuple[Codec, Codec]:
    def compress(plain: bytes) -> bytes:
        chunks = [pa.compress(part, name, asbytes=True) for part in (plain[:5], plain[5:])]
        framed = b"".join(struct.pack(">I", len(chunk)) + chunk for chunk in chunks)
        return struct.pack(">I", len(plain)) + framed

    def decompress(stored: bytes) -> bytes:
        if not stored:
            return b""
        plain, length = struct.unpack_from(">II", stored)
        block: bytes = pa.decompress(stored[8 : 8 + length], plain, name, asbytes=True)
        return block + decompress(stored[8 + length :])

    return compress, decompress


def unzstd(stored: bytes) -> bytes:
    return bytes(pa.input_stream(pa.py_buffer(stored), compression="zstd").read())


CODECS: dict[str, tuple[str, Codec, Codec]] = {
    "GZIP": (
        "gz",
        lambda plain: gzip.compress(plain[:5]) + gzip.compress(plain[5:]),
        gzip.decompress,
    ),
    "bzip2": ("bz2", bz2.compress, bz2.decompress),
    "deflate": ("deflate", zlib.compress, zlib.decompress),
    "zstd": ("zst", lambda plain: pa.compress(plain, "zstd", asbytes=True), unzstd),
    "snappy": ("snappy", *hadoop_blocks("snappy")),
    "lz4": ("lz4", *hadoop_blocks("lz4_raw")),
}


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_files(ours: Ours, path: Path, codec: str) -> None:
    suffix, compress, decompress = CODECS[codec]
    create(ours, path, "csv", PAIR, {"file.compression": codec})
    rows = [(k, f"{k:0>300}") for k in range(1000 if codec != "bzip2" else 20)]
    text = "".join(f"{k},{v}\n" for k, v in rows).encode()
    ours.write(path, rows)
    file = written(path)
    assert file.name.endswith(f".csv.{suffix}") and decompress(file.read_bytes()) == text
    file.write_bytes(compress(text))
    assert ours.read(path) == rows
    file.write_bytes(compress(text)[:-20])
    with pytest.raises(OSError, match=f"CORRUPT.*{file.name}"):
        ours.read(path)
