"""What libpaimon writes in each format and codec, in the hands of every other reader."""

import random
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest

from peers import Java, Ours, PaimonRust, PyPaimon, Row, rows_of
from peers.samples import TYPES

CODECS = {
    "parquet": ["zstd", "snappy", "gzip", "lz4", "none"],
    "orc": ["zstd", "snappy", "zlib", "lz4", "lzo", "none"],
    "avro": ["zstd", "snappy", "deflate", "bzip2", "xz", "null"],
}
CASES = [(format, codec) for format, codecs in CODECS.items() for codec in codecs]
PEER_CASES = [(peer, *case) for peer in ("java", "pypaimon", "paimon_rust") for case in CASES]
# These readers are built without the codec, whoever wrote the file.
LACKING = {("java", "avro", "xz"), ("paimon_rust", "avro", "xz"), ("paimon_rust", "avro", "bzip2")}


def write(ours: Ours, path: Path, format: str, codec: str) -> list[Row]:
    """Random types and settings, and text that fills several blocks of any codec."""
    chance = random.Random(f"{format} {codec}")
    usable = [sql for sql in TYPES if "MULTISET" not in sql and "TIMESTAMP(9)" not in sql]
    kinds = chance.sample(usable, 8)
    options = {
        "file.format": format,
        "file.compression": codec,
        "file.block-size": chance.choice(["20 kb", "128 mb"]),
        "parquet.writer.version": chance.choice(["v1", "v2"]),
        "parquet.enable.dictionary": chance.choice(["true", "false"]),
        "parquet.page.row.count.limit": chance.choice(["40", "20000"]),
    }
    columns = {"id": "INT NOT NULL", "text": "STRING", "noise": "BYTES"}
    ours.create(path, columns | {f"c{n}": sql for n, sql in enumerate(kinds)}, options=options)
    words = [chance.randbytes(chance.randrange(1, 9)).hex() for _ in range(50)] + ["z" * 700]

    def row(id: int) -> Row:
        values = (None if chance.random() < 0.2 else TYPES[sql](id) for sql in kinds)
        return (id, " ".join(chance.choices(words, k=id % 80)), chance.randbytes(900), *values)

    rows = [row(id) for id in range(400)]
    ours.write(path, rows)
    return rows


@pytest.mark.parametrize(
    ("reader", "format", "codec"), [it for it in PEER_CASES if it not in LACKING]
)
def test_other_paimons_read_each_codec(
    request: pytest.FixtureRequest, format: str, codec: str, reader: str, ours: Ours, path: Path
) -> None:
    peer: Java | PyPaimon | PaimonRust = request.getfixturevalue(reader)
    rows = write(ours, path, format, codec)
    assert peer.read(path) == rows
    assert rows[321] in peer.read(path, ["=", "id", 321])


@pytest.mark.parametrize(("format", "codec"), CASES)
def test_plain_readers_read_each_codec(format: str, codec: str, ours: Ours, path: Path) -> None:
    rows = write(ours, path, format, codec)
    (file,) = path.glob("bucket-0/*")
    if format == "avro":
        with file.open("rb") as content:
            found = [tuple(record.values())[:3] for record in fastavro.reader(content)]
        assert found == [row[:3] for row in rows]
    elif format == "parquet":
        assert rows_of(pq.read_table(file, page_checksum_verification=True)) == rows
    else:
        stored = orc.read_table(file)
        assert rows_of(stored.cast(ours.table(path).schema())) == rows


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("reader", ["java", "pypaimon", "paimon_rust"])
def test_other_paimons_read_the_frames_that_we_build_for_integers(
    request: pytest.FixtureRequest, reader: str, version: str, ours: Ours, path: Path
) -> None:
    chance, widths = random.Random(3), (2, 3, 4, 5)
    columns = {"k": "BIGINT NOT NULL", "day": "INT"} | {f"c{n}": "BIGINT" for n in widths}
    options = {"bucket": "1", "parquet.writer.version": version}
    ours.create(path, columns, ["k"], options=options)
    rows = [
        (k, k if k % 9 else None, *(chance.getrandbits(8 * n) - (k > 2500) * 2**50 for n in widths))
        for k in range(-300, 5000)
    ]
    ours.write(path, rows)
    assert request.getfixturevalue(reader).read(path) == rows
    # The symbols that end a block of ours, for one to five low bytes of eight.
    (file,) = path.glob("bucket-0/*")
    assert all(bytes([0x54, low, 0, 5 - low, 1]) in file.read_bytes() for low in (1, 3, 4, 5))


@pytest.mark.parametrize("format", CODECS)
def test_no_flipped_bit_among_the_values_goes_unnoticed(
    format: str, ours: Ours, path: Path
) -> None:
    chance = random.Random(2)
    ours.create(path, {"k": "BIGINT", "list": "ARRAY<BIGINT>"}, options={"file.format": format})
    rows = sorted((chance.getrandbits(63), [chance.getrandbits(63)]) for _ in range(1000))
    ours.write(path, rows)
    (file,) = path.glob("bucket-0/*")
    intact, errors = file.read_bytes(), 0
    for _ in range(60):
        damaged = bytearray(intact)
        damaged[chance.randrange(500, len(intact) - 1000)] ^= 1 << chance.randrange(8)
        file.write_bytes(damaged)
        try:
            assert Ours().read(path) == rows
        except (OSError, pa.ArrowException) as error:
            assert "CORRUPT" in str(error)
            errors += 1
    assert errors > 50
