"""A REST catalog in front of a file-system catalog."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from libpaimon import Branches, Catalog, Code, Maintenance, PaimonError, Runtime, TableDefinition
from peers import stored
from stores.server import Reply, Request

PREFIX = "pre fix"
PAGE_ITEMS = 2
STATUS = {Code.NOT_FOUND: 404, Code.ALREADY_EXISTS: 409, Code.UNSUPPORTED: 501}


def reply(status: int, **members: Any) -> Reply:
    return Reply(status, json.dumps(members).encode())


def route(request: Request) -> list[str]:
    """The decoded segments after `/v1/<prefix>`."""
    segments = [unquote(segment) for segment in urlsplit(request.target).path.split("/")[2:]]
    return segments[1:] if segments[0] == PREFIX else segments


def query(request: Request) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(request.target).query))


def _page(request: Request, key: str, items: list[Any]) -> Reply:
    """The token needs escaping."""
    start = int(query(request).get("pageToken", "0").removeprefix("a&b=/+ é"))
    end = start + PAGE_ITEMS
    token = f"a&b=/+ é{end}" if end < len(items) else None
    return reply(200, **{key: items[start:end]}, nextPageToken=token)


class MockCatalog:
    def __init__(self, warehouse: str, storage: Mapping[str, str] | None = None) -> None:
        self.warehouse = warehouse
        self.files = Catalog(Runtime({"threads": "0"}), {"warehouse": warehouse, **(storage or {})})
        self.config: dict[str, Any] = {"defaults": {"prefix": PREFIX}}
        # Unless set, snapshots are files, as with Java's server. By table name, with any branch.
        self.snapshots: dict[str, dict[int, Any]] | None = None
        self.external: set[str] = set()
        # A table's data token, and the seconds for which it is valid.
        self.token_of: Callable[[str], tuple[dict[str, str], int]] = lambda _: ({}, 0)
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Reply:
        try:
            with self._lock:
                return self._answer(request, json.loads(request.body or "{}")) or Reply(200)
        except PaimonError as error:
            return reply(STATUS.get(error.code, 400), message=error.message, resourceType="TABLE")

    def _answer(self, request: Request, body: Any) -> Reply | None:
        match request.method, route(request):
            case "GET", ["config"]:
                return reply(200, **self.config)
            case "GET", ["databases"]:
                names = [name for name in self.files.list_databases() if name != "sys"]
                return _page(request, "databases", names)
            case "POST", ["databases"]:
                self.files.create_database(body["name"])
            case "GET", ["databases", name]:
                return reply(200, name=name, location="/x", options={"a": "1"}, createdAt=7)
            case "POST", ["databases", _] | ["databases", _, "tables", _]:
                pass
            case "DELETE", ["databases", name]:
                self.files.drop_database(name, cascade=True)
            case "GET", ["databases", name, "tables"]:
                return _page(request, "tables", self.files.list_tables(name))
            case "POST", ["databases", name, "tables"]:
                definition = TableDefinition.from_json(body["schema"])
                self.files.create_table(name, body["identifier"]["object"], definition)
            case "POST", ["tables", "rename"]:
                ends = (body["source"], body["destination"])
                self.files.rename_table(*((end["database"], end["object"]) for end in ends))
            case _, ["databases", database, "tables", name, *rest]:
                return self._about_table(request, database, name, rest, body)
            case _:
                return reply(404)
        return None

    def _about_table(
        self, request: Request, database: str, name: str, rest: list[str], body: Any
    ) -> Reply | None:
        table = self.files.load_table(database, name)
        upkeep, branches = Maintenance(table), Branches(table)
        base, _, branch = name.partition("$branch_")
        location = f"{self.warehouse}/{database}.db/{base}"
        root = Path(location, f"branch/branch-{branch}" if branch else "")
        match request.method, rest:
            case "GET", []:
                schema = table.schema_json()
                facts = {"id": f"id of {base}", "isExternal": base in self.external, "owner": "me"}
                return reply(200, path=location, schemaId=schema["id"], schema=schema, **facts)
            case "DELETE", []:
                self.files.drop_table(database, name)
            case "GET", ["token"]:
                token, seconds = self.token_of(base)
                return reply(200, token=token, expiresAtMillis=int(time.time() + seconds) * 1000)
            case "GET", ["snapshot"] | ["snapshots", _]:
                return self._snapshot(self._history(name, root), *rest[1:])
            case "POST", ["commit"]:
                return reply(200, success=self._commit(name, root, body))
            case "GET", ["partitions"]:
                return reply(501)
            case "POST", ["rollback"] if "tagName" in body["instant"]:
                upkeep.rollback_to_tag(body["instant"]["tagName"])
            case "POST", ["rollback"]:
                upkeep.rollback_to_snapshot(body["instant"]["snapshotId"])
            case "GET", ["tags"]:
                return _page(request, "tags", list(upkeep.tags()))
            case "POST", ["tags"]:
                upkeep.create_tag(body["tagName"], body.get("snapshotId", 0))
            case "GET", ["tags", tag]:
                return reply(200, snapshot=json.loads((root / f"tag/tag-{tag}").read_text()))
            case "DELETE", ["tags", tag]:
                upkeep.delete_tag(tag)
            case "GET", ["branches"]:
                return reply(200, branches=branches.names())
            case "POST", ["branches"]:
                branches.create(body["branch"], body.get("fromTag"))
            case "POST", ["branches", other, "rename"]:
                branches.rename(other, body["toBranch"])
            case "POST", ["branches", other, "forward"]:
                Branches(table.copy({"fast-forward.discard-commits": "true"})).fast_forward(other)
            case "DELETE", ["branches", other]:
                branches.delete(other)
            case _:
                return reply(404)
        return None

    def _history(self, name: str, root: Path) -> dict[int, Any]:
        if self.snapshots is not None:
            return self.snapshots.setdefault(name, {})
        return {id: stored.snapshot(root, id) for id in stored.snapshot_ids(root)}

    def _snapshot(self, history: dict[int, Any], version: str | None = None) -> Reply:
        ends = {None: max(history, default=0), "EARLIEST": min(history, default=0)}
        found = history.get(ends[version] if version in ends else int(str(version)))
        if found is None:
            return reply(404, resourceType="SNAPSHOT")
        return reply(200, snapshot=found if version else {"snapshot": found})

    def _commit(self, name: str, root: Path, body: Any) -> bool:
        history, snapshot = self._history(name, root), body["snapshot"]
        latest = history.get(max(history, default=0), {"id": 0})
        if (snapshot["id"] - 1, body.get("baseSnapshotUuid")) != (latest["id"], latest.get("uuid")):
            return False
        history[snapshot["id"]] = snapshot
        if self.snapshots is None:
            (root / "snapshot").mkdir(exist_ok=True)
            (root / "staged").write_text(json.dumps(snapshot))
            (root / "staged").rename(root / f"snapshot/snapshot-{snapshot['id']}")
        return True
