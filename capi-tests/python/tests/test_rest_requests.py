"""What the REST catalog sends, and what it makes of each reply."""

import base64
import datetime
import hashlib
import json
import threading
from collections.abc import Callable
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from catalogs.mock import MockCatalog, query, reply, route
from catalogs.rest import SCHEMA, Rest, column, insert
from libpaimon import (
    Code,
    Maintenance,
    PaimonError,
    Position,
    SchemaChanges,
    Scope,
    TableDefinition,
)
from stores.mock import MockStore, refusal
from stores.server import Fault, Reply, Request, Server

DLF = {"token.provider": "dlf", "dlf.region": "cn-nowhere"}


def test_options_lie_between_the_servers_defaults_and_overrides(rest: Rest) -> None:
    rest.mock.config["defaults"] |= {f"header.{name}": "default" for name in "abc"}
    rest.mock.config["overrides"] = {"header.c": "override", "table-default.bucket-key": "k"}
    options = {"header.b": "own", "header.c": "own", "table-default.bucket": "2"}
    uri = rest.url.removeprefix("http://") + "/"
    catalog = rest.open({"uri": uri, "warehouse": "a b&c", "token": "made-up", **options})
    catalog.create_database("db")
    catalog.create_table("db", "t", TableDefinition(SCHEMA))
    config, first, second = rest.take()
    assert (config.target, first.target) == (
        "/v1/config?warehouse=a+b%26c",
        "/v1/pre%20fix/databases",
    )
    assert [first.headers[name] for name in "abc"] == ["default", "own", "override"]
    assert config.headers["authorization"] == first.headers["authorization"] == "Bearer made-up"
    assert json.loads(second.body)["schema"]["options"] == {"bucket": "2", "bucket-key": "k"}


def test_bad_options_are_refused_before_any_request(rest: Rest) -> None:
    for options, cause in (
        ({"uri": rest.url.replace("//", "//me:hidden@")}, "'uri'"),
        ({"uri": rest.url + "?a=b"}, "'uri'"),
        ({"uri": ""}, "'uri'"),
        ({"token.provider": "bearer", "token": "hidden"}, "'bear'"),
        ({"token.provider": "bear"}, "'token'"),
        ({"token": "hidden\r\nx: y"}, "authorization"),
        ({"header.a": "hidden\r\nx: y"}, '"a"'),
        ({"header.a: b": "c"}, '"a: b"'),
        ({"header.Content-Length": "0"}, "Content-Length"),
        ({**DLF, "dlf.token-ecs-metadata-url": rest.url}, "dlf.access-key-id"),
        ({"token.provider": "dlf"}, "dlf.region"),
    ):
        with pytest.raises(PaimonError, match=f"INVALID_ARGUMENT.*{cause}") as refused:
            rest.open(options)
        assert "hidden" not in refused.value.message
    assert rest.take() == []


def test_lists_follow_their_pages(rest: Rest) -> None:
    names = list("abcde")
    for name in names:
        rest.create(name)
    catalog = rest.open()
    rest.take()
    assert catalog.list_tables("db") == names
    tokens = [query(request).get("pageToken") for request in rest.take()]
    assert tokens == [None, "a&b=/+ é2", "a&b=/+ é4"]

    page = reply(200, tables=["x"], nextPageToken="more")
    for last in (reply(200, tables=[], nextPageToken="yet more"), reply(200, nextPageToken="")):
        rest.fail("tables", page, last)
        assert catalog.list_tables("db") == ["x"]
    rest.rule = lambda _: page
    with pytest.raises(PaimonError, match="circle"):
        catalog.list_tables("db")


def test_each_reply_has_its_code(rest: Rest) -> None:
    catalog = rest.open({"token": "made-up"})
    codes = {
        400: Code.INVALID_ARGUMENT,
        401: Code.PERMISSION_DENIED,
        403: Code.PERMISSION_DENIED,
        404: Code.NOT_FOUND,
        409: Code.ALREADY_EXISTS,
        408: Code.UNAVAILABLE,
        500: Code.UNAVAILABLE,
        501: Code.UNSUPPORTED,
        503: Code.UNAVAILABLE,
    }
    rest.take()
    for status, code in codes.items():
        rest.fail("databases", reply(status, message="no made-up here"))
        with pytest.raises(PaimonError, match=rf"{code.name}.* {status} no \*{{6}} here"):
            catalog.create_database("db")
        assert len(rest.take()) == 1
    moved = Reply(307, headers={"location": f"{rest.url}/elsewhere"})
    for odd in (moved, Reply(200, b"<html>"), Reply(200, b"[" * 999), reply(200, databases=[1])):
        rest.fail("databases", odd)
        with pytest.raises(PaimonError, match="IO"):
            catalog.list_databases()
        assert len(rest.take()) == 1


def test_a_get_is_repeated_until_the_limit(rest: Rest) -> None:
    rest.create()
    catalog = rest.open({"rest.client.max-retries": "3"})
    rest.fail("tables", reply(429), Fault.CUT_BODY, reply(503))
    assert catalog.list_tables("db") == ["t"]
    rest.fail("tables", *[reply(503)] * 4)
    with pytest.raises(PaimonError, match="UNAVAILABLE"):
        catalog.list_tables("db")


def test_any_request_that_was_throttled_is_repeated(rest: Rest) -> None:
    catalog = rest.open({"rest.client.max-retries": "2"})
    rest.take()
    rest.fail("databases", reply(429), reply(429))
    catalog.create_database("db")
    assert len(rest.take()) == 3
    rest.fail("databases", *[reply(429)] * 3)
    with pytest.raises(PaimonError, match="UNAVAILABLE"):
        catalog.create_database("other")


def test_a_refusal_does_not_quote_the_requests_secrets(rest: Rest) -> None:
    rest.create()
    catalog = rest.open({"header.X-Api-Key": "Key hush-1", "header.X-Team": "sales"})
    rest.fail("databases", reply(400, message="no hush-1, hush-2, sales or 4"))
    with pytest.raises(PaimonError, match=r"no \*{6}, \*{6}, sales or 4"):
        catalog.create_database("x", properties={"s3.secret-key": "hush-2", "bucket": "4"})
    rest.fail("t", reply(400, message="no hush-3 for s3.secret-key"))
    with pytest.raises(PaimonError, match=r"no \*{6} for s3.secret-key"):
        catalog.alter_table("db", "t", SchemaChanges().set_option("s3.secret-key", "hush-3"))


def test_a_stalled_request_is_cancelled(rest: Rest) -> None:
    scope = Scope()
    catalog = scope.over(rest.open())
    rest.fail("databases", Fault.STALL)

    def cancel() -> None:
        rest.stalled.wait(60)
        scope.cancel()

    threading.Thread(target=cancel).start()
    with pytest.raises(PaimonError, match="CANCELLED"):
        catalog.list_databases()


def test_definitions_and_changes_have_the_protocols_bodies(rest: Rest) -> None:
    catalog = rest.open()
    catalog.create_database("db", properties={"a": "1"})
    catalog.alter_database("db", {"b": "2"}, ["a"])
    assert catalog.database_properties("db") == {"a": "1", "createdAt": "7", "location": "/x"}
    fields = [{"name": "k", "type": "INT"}, {"name": "m", "type": "MAP<STRING, ROW<x INT>>"}]
    definition = TableDefinition.from_json({"fields": fields, "options": {"primary-key": "k"}})
    catalog.create_table("db", "t", definition)
    changes = SchemaChanges().add_column(["m", "value", "y"], "INT", Position.BEFORE, "x", "c")
    changes.set_option("a", "b").remove_option("c").set_comment("d").drop_primary_key()
    changes.rename_column("k", "j").drop_column("m").set_type("j", "BIGINT", True)
    changes.set_nullable("j", True).set_column_comment("j", "e").set_default("j", "1")
    catalog.alter_table("db", "t$branch_dev", changes.move_column("j", Position.LAST))
    catalog.rename_table(("db", "t"), ("db", "u"))
    catalog.drop_table("db", "u")

    row = {"type": "ROW", "fields": [{"id": 2, "name": "x", "type": "INT"}]}
    columns = [
        {"id": 0, "name": "k", "type": "INT NOT NULL"},
        {"id": 1, "name": "m", "type": {"type": "MAP", "key": "STRING", "value": row}},
    ]
    schema = {"fields": columns, "partitionKeys": [], "primaryKeys": ["k"], "options": {}}
    move = {"fieldName": "y", "type": "BEFORE", "referenceFieldName": "x"}
    added = {"fieldNames": ["m", "value", "y"], "dataType": "INT", "comment": "c", "move": move}
    j = {"fieldNames": ["j"]}
    actions = [
        {"action": "addColumn", **added},
        {"action": "setOption", "key": "a", "value": "b"},
        {"action": "removeOption", "key": "c"},
        {"action": "updateComment", "comment": "d"},
        {"action": "dropPrimaryKey"},
        {"action": "renameColumn", "fieldNames": ["k"], "newName": "j"},
        {"action": "dropColumn", "fieldNames": ["m"]},
        {"action": "updateColumnType", **j, "newDataType": "BIGINT", "keepNullability": True},
        {"action": "updateColumnNullability", **j, "newNullability": True},
        {"action": "updateColumnComment", **j, "newComment": "e"},
        {"action": "updateColumnDefaultValue", **j, "newDefaultValue": "1"},
        {"action": "updateColumnPosition", "move": {"fieldName": "j", "type": "LAST"}},
    ]
    t, u = ({"database": "db", "object": name} for name in "tu")
    assert rest.changes() == [
        ("databases", {"name": "db", "options": {"a": "1"}}),
        ("databases/db", {"removals": ["a"], "updates": {"b": "2"}}),
        ("databases/db/tables", {"identifier": t, "schema": schema}),
        ("databases/db/tables/t$branch_dev", {"changes": actions}),
        ("tables/rename", {"source": t, "destination": u}),
        ("databases/db/tables/u", None),
    ]


def test_a_name_is_one_segment_of_a_url(rest: Rest) -> None:
    catalog = rest.open()
    for name in ("a b+c", "50%2F", "größe", "a?b=c#d", "..a", "a;b:c@"):
        catalog.create_database(name)
        catalog.create_table(name, name, TableDefinition(SCHEMA, partition_keys=["p"]))
        table = catalog.load_table(name, name)
        insert(table, 1, partition=f"../{name}")
        Maintenance(table).create_tag(name)
        assert Maintenance(table).tags() == {name: 1}
        last = rest.take()[-1]
        assert route(last) == ["databases", name, "tables", name, "tags", name]
        assert last.target.isascii() and not query(last)
        assert column(table, "p") == [f"../{name}"]
    rest.take()
    uses: list[Callable[[str], object]] = [
        catalog.list_tables,
        lambda name: catalog.drop_database(name, cascade=True),
        lambda name: catalog.load_table("db", name),
        lambda name: catalog.drop_table(name, "t"),
        lambda name: catalog.rename_table(("db", "t"), ("db", name)),
        Maintenance(table).delete_tag,
        Maintenance(table).rollback_to_tag,
    ]
    for use, name in product(uses, ("", " ", ".", "..", "../x", "a/b", "a\\b", "a\r\nb: c")):
        with pytest.raises(PaimonError, match="INVALID_ARGUMENT"):
            use(name)
    with pytest.raises(PaimonError, match="INVALID_ARGUMENT"):
        catalog.create_table("db", "a$b", TableDefinition(SCHEMA))
    assert rest.take() == []


def test_a_table_that_needs_row_filters_is_refused(rest: Rest) -> None:
    schema = rest.create().schema_json() | {"options": {"query-auth.enabled": "true"}}
    guarded = reply(200, path=f"{rest.mock.warehouse}/db.db/t", schemaId=0, schema=schema)
    catalog = rest.open()
    rest.rule = lambda _: guarded
    for name in ("t", "t$audit_log", "t$branch_dev"):
        with pytest.raises(PaimonError, match=r"UNSUPPORTED.*query-auth"):
            catalog.load_table("db", name, options={"query-auth.enabled": "false"})


@pytest.mark.parametrize("algorithm", ["default", "openapi"])
@pytest.mark.parametrize("security_token", [None, "made-up session"])
def test_dlf_signatures_equal_pypaimons(
    rest: Rest, algorithm: str, security_token: str | None
) -> None:
    from pypaimon.api.auth.dlf_signer import DLFDefaultSigner, DLFOpenApiSigner
    from pypaimon.api.token_loader import DLFToken
    from pypaimon.api.typedef import RESTAuthParameter

    options = {**DLF, "dlf.access-key-id": "id", "dlf.access-key-secret": "made-up"}
    options |= {"dlf.security-token": security_token} if security_token else {}
    catalog = rest.open({**options, "dlf.signing-algorithm": algorithm, "warehouse": "é/&"})
    catalog.create_database("größe 1")
    catalog.create_table("größe 1", "t", TableDefinition(SCHEMA))
    catalog.drop_table("größe 1", "t")
    with pytest.raises(PaimonError, match="NOT_FOUND"):
        catalog.load_table("größe 1", "t$branch_a+b")

    signer = DLFDefaultSigner("cn-nowhere") if algorithm == "default" else DLFOpenApiSigner()
    token, host = DLFToken("id", "made-up", security_token, None), urlsplit(rest.url).netloc
    requests = rest.take()
    assert len(requests) == 5
    for request in requests:
        sent, body = request.headers, request.body.decode()
        if algorithm == "default":
            now = datetime.datetime.strptime(sent["x-dlf-date"], "%Y%m%dT%H%M%SZ")
        else:
            now = datetime.datetime.strptime(sent["date"], "%a, %d %b %Y %H:%M:%S GMT")
        headers = signer.sign_headers(body, now, security_token, host)
        headers |= {name: sent[name] for name in headers if name.endswith("nonce")}
        signed = RESTAuthParameter(
            request.method, urlsplit(request.target).path, body, query(request)
        )
        headers["authorization"] = signer.authorization(signed, token, host, headers)
        assert {name: sent.get(name.lower()) for name in headers} == headers
    digest = hashlib.md5(requests[1].body).digest()
    assert requests[1].headers["content-md5"] == base64.b64encode(digest).decode()


def dlf_keys(id: str, minutes: int) -> bytes:
    expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=minutes)
    keys = {"AccessKeyId": id, "AccessKeySecret": "made-up", "SecurityToken": f"of {id}"}
    return json.dumps({**keys, "Expiration": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}).encode()


def test_a_token_file_is_read_again_when_its_keys_expire(rest: Rest, tmp_path: Path) -> None:
    file = tmp_path / "keys.json"
    file.write_bytes(dlf_keys("first", 0))
    catalog = rest.open({**DLF, "dlf.token-path": str(file)})
    for content in (dlf_keys("second", 59), dlf_keys("third", 120)):
        file.write_bytes(content)
        catalog.list_databases()
    used = [request.headers["x-dlf-security-token"] for request in rest.take()]
    assert used == ["of first", "of second", "of second"]


def test_keys_come_from_the_given_metadata_service(rest: Rest) -> None:
    answers = {"/keys/": b"role\n", "/keys/role": dlf_keys("instance", 120)}
    with Server(lambda request: Reply(200, answers[request.target])) as service:
        source = {"dlf.token-loader": "ecs", "dlf.token-ecs-metadata-url": f"{service.url}/keys/"}
        rest.open({**DLF, **source}).list_databases()
        assert [request.target for request in service.take()] == list(answers)
    assert all("Credential=instance/" in sent.headers["authorization"] for sent in rest.take())


def test_storage_opens_only_to_each_tables_current_token() -> None:
    def keys(id: str) -> dict[str, str]:
        secret = {"fs.oss.accessKeySecret": "made-up"}
        return {"fs.oss.endpoint": store.url, "fs.oss.accessKeyId": id, **secret}

    def guard(request: Request) -> Reply | None:
        id = request.headers["authorization"].split("Credential=")[1].split("/")[0]
        target = request.target.replace("%2F", "/").replace("%2E", ".")
        table = target.partition("db.db/")[2][:1]
        return None if id in ("admin", f"{table}{generation}") else refusal(403, "AccessDenied")

    def tokens_asked() -> int:
        return sum(route(request)[-1] == "token" for request in rest.take())

    generation, seconds = 1, 3500
    with (
        Server(MockStore("oss")) as store,
        Rest(MockCatalog("oss://lake/w", keys("admin"))) as rest,
    ):
        store.rule, rest.mock.snapshots = guard, {}
        rest.mock.config["overrides"] = {"data-token.enabled": "true"}
        rest.mock.token_of = lambda table: (keys(f"{table}{generation}"), seconds)
        t, u = rest.create("t"), rest.create("u")
        catalog = rest.open(keys("own"))
        snapshots, files = (
            catalog.load_table("db", f"t${name}") for name in ("snapshots", "files")
        )
        assert (insert(t, 1), insert(u, 2)) == (1, 1)
        assert (column(t), column(u), column(snapshots, "snapshot_id")) == ([1], [2], [1])

        generation, seconds = 2, 7200
        insert(t, 3)
        assert (column(t), column(u), column(snapshots, "snapshot_id")) == ([1, 3], [2], [1, 2])
        assert column(files, "record_count") == [1, 1]
        assert tokens_asked() > 0
        assert column(t) == [1, 3]
        assert tokens_asked() == 0

        rest.mock.external.add("t")
        with pytest.raises(PaimonError, match="PERMISSION_DENIED"):
            column(catalog.load_table("db", "t"))
        assert tokens_asked() == 0
