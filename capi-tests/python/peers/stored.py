"""What a table's directory holds, read without any Paimon implementation."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import fastavro


def snapshot_ids(table: Path, kind: str = "snapshot") -> list[int]:
    return sorted(int(file.name.split("-")[1]) for file in table.glob(f"{kind}/{kind}-*"))


def snapshot(table: Path, id: int | None = None) -> Any:
    return json.loads((table / f"snapshot/snapshot-{id or snapshot_ids(table)[-1]}").read_text())


def schema(table: Path) -> Any:
    """The latest."""
    ids = [int(file.name.removeprefix("schema-")) for file in table.glob("schema/schema-*")]
    return json.loads((table / "schema" / f"schema-{max(ids)}").read_text())


def records(table: Path, name: str | None) -> list[Any]:
    """Of a manifest, a manifest list or an index manifest."""
    if name is None:
        return []
    with (table / "manifest" / name).open("rb") as file:
        return list(fastavro.reader(file))


def entries(table: Path, manifest_list: str | None) -> list[Any]:
    manifests = records(table, manifest_list)
    return [entry for manifest in manifests for entry in records(table, manifest["_FILE_NAME"])]


def present_files(table: Path) -> set[str]:
    """The names of all files but schemas, snapshots, tags, consumers and hints."""
    roots = ("schema", "snapshot", "tag", "consumer", "changelog")
    files = (file for file in table.rglob("*") if file.is_file() and file.name != "tags.summary")
    return {file.name for file in files if file.parent.name not in roots or file.name[0] == "."}


def reachable_files(table: Path) -> set[str]:
    """The names that the snapshots and tags of all branches need."""
    names: set[str] = set()
    for root in (*table.rglob("snapshot/snapshot-*"), *table.rglob("tag/tag-*")):
        state = json.loads(root.read_text())
        lists = [state["baseManifestList"], state["deltaManifestList"]]
        if root.parent.name == "snapshot" and state.get("changelogManifestList"):
            lists.append(state["changelogManifestList"])
        balance: Counter[str] = Counter()
        for manifest_list in lists:
            names |= {manifest_list, *(row["_FILE_NAME"] for row in records(table, manifest_list))}
            for entry in entries(table, manifest_list):
                for name in (entry["_FILE"]["_FILE_NAME"], *entry["_FILE"]["_EXTRA_FILES"]):
                    balance[name] += 1 if entry["_KIND"] == 0 else -1
        names |= set(+balance)
        if index := state.get("indexManifest"):
            names |= {index, *(row["_FILE_NAME"] for row in records(table, index))}
    return names
