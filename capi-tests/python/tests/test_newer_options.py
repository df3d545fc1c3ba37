"""Options that other implementations have gained are honoured, refused or said to do nothing."""

import importlib
import re
from pathlib import Path

import pytest

from consumer import ROOT
from libpaimon import Maintenance, PaimonError
from peers import Java, Ours


def keys_of_pypaimon() -> set[str]:
    import pypaimon
    from pypaimon.common.options.config_option import ConfigOption

    package, keys = Path(pypaimon.__file__).parent, set()
    for source in package.rglob("*.py"):
        if "ConfigOptions.key(" in source.read_text():
            name = ".".join(source.relative_to(package.parent).with_suffix("").parts)
            module = importlib.import_module(name)
            holders = [module, *(it for it in vars(module).values() if isinstance(it, type))]
            options = [value for holder in holders for value in vars(holder).values()]
            keys |= {option.key() for option in options if isinstance(option, ConfigOption)}
    return keys


def not_in_manual(keys: set[str], page: str) -> list[str]:
    """Another test holds the first column of that page's tables to what the code does."""
    cells = [line.split("|")[1] for line in page.splitlines() if line.startswith("| `")]
    listed = [key for cell in cells for key in cell.split("`")[1::2]]
    known = re.compile("|".join(re.sub("<.*?>", ".+", re.escape(key)) for key in listed))
    return sorted(
        key
        for key in keys
        if not known.fullmatch(re.sub(r"^fs\.(s3|oss)\.", "", key)) and not known.fullmatch(key)
    )


def test_the_manual_has_every_option_of_pypaimon() -> None:
    keys, page = keys_of_pypaimon(), (ROOT / "docs/reference/options.md").read_text()
    assert {"bucket", "video-frame-field", "fs.s3.endpoint"} < keys
    assert not_in_manual(keys, page) == [], "honour or refuse these, or list them as without effect"
    assert not_in_manual({"bucket", "bucket.of-the-future"}, page) == ["bucket.of-the-future"]


@pytest.mark.parametrize("producer", ["lookup", "full-compaction"])
@pytest.mark.parametrize(
    ("ignored", "expected"),
    [
        ("update-before", [("+U", 1, 11), ("-D", 2, 20)]),
        ("delete", [("-U", 1, 10), ("+U", 1, 11)]),
    ],
)
def test_a_changelog_without_some_retractions(
    ours: Ours, java: Java, path: Path, producer: str, ignored: str, expected: list[object]
) -> None:
    options = {"changelog-producer": producer, f"changelog-producer.ignore-{ignored}": "true"}
    ours.create(path, {"k": "INT", "v": "INT"}, ["k"], options={"bucket": "1", **options})
    ours.write(path, [(1, 10), (2, 20)])
    ours.write(path, [(1, 11), (2, 20)], ["+U", "-D"])
    changes = java.stream(path, {"scan.snapshot-id": "1"})
    assert changes == [("+I", 1, 10), ("+I", 2, 20), *expected]
    assert ours.read(path) == [(1, 11)]


def test_expiry_retains_the_partitions_of_the_latest_time(ours: Ours, path: Path) -> None:
    options = {"partition.expiration-time": "1 d", "write-only": "true"}
    ours.create(path, {"day": "STRING", "zone": "INT", "v": "INT"}, [], ["day", "zone"], options)
    latest = [("2020-01-02", 1, 0), ("2020-01-02", 2, 0)]
    ours.write(path, [("2020-01-01", 1, 0), *latest])
    upkeep = Maintenance(ours.table(path, {"partition.expiration-retain-latest": "true"}))
    assert upkeep.expire_partitions() == ["day=2020-01-01/zone=1"]
    assert upkeep.expire_partitions() == []
    ours.write(path, [("9999-01-01", 1, 0)])
    assert len(upkeep.expire_partitions()) == len(latest)


def test_no_bucket_is_pruned_under_a_foreign_bucket_function(ours: Ours, path: Path) -> None:
    options = {"bucket": "4", "bucket-key": "k", "metadata.stats-mode": "none"}
    ours.create(path, {"k": "INT"}, options=options | {"bucket-function.type": "mod"})
    ours.write(path, [(k,) for k in range(20)])
    # The rows now lie where a function that we lack has put them.
    schema = path / "schema" / "schema-0"
    schema.write_text(schema.read_text().replace("function.type", "function.provider"))
    assert [Ours().read(path, ["=", "k", k]) for k in range(20)] == [[(k,)] for k in range(20)]


@pytest.mark.parametrize(
    "key", ["commit.last-safe-snapshot", "commit.strict-mode.last-safe-snapshot"]
)
def test_strict_mode_in_both_spellings(ours: Ours, path: Path, key: str) -> None:
    ours.create(path, {"k": "INT"}, ["k"], options={"bucket": "1", "write-only": "true"})
    ours.write(path, [(1,)])
    ours.compact(path)
    with pytest.raises(PaimonError, match="CONFLICT"):
        ours.write(path, [(2,)], options={key: "1"})
    ours.write(path, [(3,)], options={key: "1", "commit.strict-mode.enabled": "false"})
    assert ours.read(path) == [(1,), (3,)]
