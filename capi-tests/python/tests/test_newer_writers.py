"""Rewritten metadata keeps the fields that a later version of the format has added."""

import json
from pathlib import Path
from typing import Any

import fastavro
import pytest

from libpaimon import Branches, Maintenance, PaimonError
from peers import Java, Ours, stored

OPTIONAL = {"name": "_NEW", "type": ["null", "string"], "default": None}
REQUIRED = {"name": "_NEW", "type": "string"}
MERGES = [{"manifest.merge-min-count": "2"}, {"manifest.full-compaction-threshold-size": "1 b"}]


def load(path: Path, name: str) -> tuple[Any, list[Any]]:
    with (path / "manifest" / name).open("rb") as file:
        reader = fastavro.reader(file)
        return json.loads(reader.metadata["avro.schema"]), list(reader)


def store(path: Path, name: str, schema: Any, records: list[Any]) -> int:
    with (path / "manifest" / name).open("wb") as output:
        fastavro.writer(output, schema, records)
        return output.tell()


def add_field(path: Path, name: str, field: dict[str, Any], inside: str | None = None) -> None:
    """Sets it to the name of the file that each record is about. The manifest only grows."""
    schema, records = load(path, name)
    holder = next((own["type"] for own in schema["fields"] if own["name"] == inside), schema)
    holder["fields"].append(field)
    for record in records:
        part = record[inside] if inside else record
        part[field["name"]] = part["_FILE_NAME"]
    store(path, name, schema, records)


def restate_sizes(path: Path, snapshot: Any) -> None:
    """Java reads a manifest only as far as its list says that it goes."""
    name = snapshot["baseManifestList"]
    schema, records = load(path, name)
    for record in records:
        record["_FILE_SIZE"] = (path / "manifest" / record["_FILE_NAME"]).stat().st_size
    restated = {**snapshot, "baseManifestListSize": store(path, name, schema, records)}
    (path / f"snapshot/snapshot-{snapshot['id']}").write_text(json.dumps(restated))


def marked(records: list[Any], field: str = "_NEW") -> list[str]:
    assert all(record.get(field) in (None, record["_FILE_NAME"]) for record in records)
    return [record[field] for record in records if record.get(field)]


def start(path: Path) -> tuple[Any, list[Any]]:
    """The second snapshot and the manifests of both. Nothing of them stays cached."""
    ours = Ours()
    ours.create(path, {"p": "INT", "k": "INT"}, ["p", "k"], ["p"], {"bucket": "-1"})
    ours.write(path, [(1, 1)])
    ours.write(path, [(2, 2)])
    latest = stored.snapshot(path)
    lists = (latest["baseManifestList"], latest["deltaManifestList"])
    return latest, [stored.records(path, name)[0]["_FILE_NAME"] for name in lists]


def test_lists_index_manifests_and_snapshot_copies(ours: Ours, path: Path) -> None:
    latest, manifests = start(path)
    add_field(path, latest["baseManifestList"], OPTIONAL)
    add_field(path, latest["deltaManifestList"], {**OPTIONAL, "name": "_NEWER"})
    add_field(path, latest["indexManifest"], OPTIONAL)
    indexes = marked(stored.records(path, latest["indexManifest"]))
    (path / "snapshot/snapshot-2").write_text(json.dumps({**latest, "new": [1]}))
    Maintenance(ours.table(path)).create_tag("t")
    Branches(ours.table(path)).create("dev", "t")
    assert stored.snapshot(path / "branch/branch-dev")["new"] == [1]

    for key in (3, 4):
        ours.write(path, [(key, key)])
        listed = stored.records(path, stored.snapshot(path)["baseManifestList"])
        assert marked(listed) + marked(listed, "_NEWER") == manifests
        index = stored.records(path, stored.snapshot(path)["indexManifest"])
        assert (len(listed), len(index), marked(index)) == (key - 1, key, indexes)
    assert Ours().read(path) == [(key, key) for key in range(1, 5)]


@pytest.mark.parametrize("merging", MERGES, ids=["neighbours", "all"])
@pytest.mark.parametrize("field", [OPTIONAL, REQUIRED], ids=["optional", "required"])
def test_manifests(
    ours: Ours, java: Java, path: Path, field: dict[str, Any], merging: dict[str, str]
) -> None:
    latest, manifests = start(path)
    add_field(path, manifests[0], field, "_FILE")
    restate_sizes(path, latest)
    files = marked([entry["_FILE"] for entry in stored.records(path, manifests[0])])
    for key in (3, 4):
        ours.write(path, [(key, key)], options=merging)
        base = stored.snapshot(path)["baseManifestList"]
        assert len(stored.records(path, base)) == (1 if field is OPTIONAL else key - 1)
        assert marked([entry["_FILE"] for entry in stored.entries(path, base)]) == files
    assert stored.present_files(path) == stored.reachable_files(path)
    assert ours.read(path) == java.read(path) == [(key, key) for key in range(1, 5)]


def test_a_list_that_demands_a_value_stops_the_commit(ours: Ours, path: Path) -> None:
    latest, _ = start(path)
    add_field(path, latest["baseManifestList"], REQUIRED)
    with pytest.raises(PaimonError, match=r"UNSUPPORTED.*newer writer.*_NEW"):
        ours.write(path, [(3, 3)])
    assert ours.read(path) == [(1, 1), (2, 2)]
