"""OSS, GCS and Azure against mocks, and what needs no store at all."""

import json
import os
import ssl
import subprocess
import sys
from ctypes import CFUNCTYPE, Structure, c_char_p, c_int32, c_size_t, c_void_p, pointer, sizeof
from pathlib import Path
from typing import Any

import pytest

from libpaimon import Code, PaimonError, Runtime, Scan, Table
from libpaimon.native import Context, call
from stores.lake import Lake, batch, keys, s3_options
from stores.mock import CREATE_IF_ABSENT, MockStore, refusal
from stores.server import Fault, Reply, Request, Server

# The bucket, the prefix of the options, the credentials, and how those show in a request.
STORES = {
    "oss": (
        "oss://lake",
        "fs.oss.",
        {"accessKeyId": "id", "accessKeySecret": "s"},
        "Credential=id/",
    ),
    "gcs": ("gs://lake", "fs.gs.", {"auth.access-token": "t"}, "Bearer t"),
    "azure": (
        "abfs://lake@acme.dfs.core.windows.net",
        "fs.azure.",
        {"account.key.acme.dfs.core.windows.net": "a2V5"},
        "SharedKey acme:",
    ),
}


@pytest.fixture(autouse=True)
def no_credentials_in_the_environment(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "AZURE_"))]:
        monkeypatch.delenv(name)


def lake_on(server: Server, dialect: str, more: dict[str, str] | None = None) -> Lake:
    bucket, prefix, credentials, _ = STORES[dialect]
    options = {"endpoint": server.url, "multipart.size": "5mb", **credentials, **(more or {})}
    return Lake({prefix + key: value for key, value in options.items()}, bucket)


@pytest.mark.parametrize("dialect", STORES)
def test_a_table_lives_and_loses_a_race(dialect: str) -> None:
    store = MockStore(dialect)
    with Server(store) as server:
        lake = lake_on(server, dialect)
        table = lake.create({"partition": "p"})
        table.write([batch(range(6), "a/b", value_size=1 << 20)])

        def let_a_rival_in(request: Request) -> None:
            if request.method == "PUT" and "snapshot%2D" in request.target.replace("-", "%2D"):
                server.rule = lambda _: None
                assert lake.cold().write([batch([6])]) == 2

        server.rule = let_a_rival_in
        assert table.write([batch([7])]) == 3
        assert keys(lake.cold()) == list(range(8))
        assert any("/p=a%2Fb/bucket-0/" in key for key in store.objects)
        for name in "edcba":
            lake.catalog.create_database(name)
        assert lake.catalog.list_databases() == ["a", "b", "c", "d", "db", "e"]
        for name in lake.catalog.list_databases():
            call("catalog_remove_database", lake.catalog, name, False, True)
        # Only the marker of the warehouse is left.
        assert (list(store.objects.values()), store.parts) == ([b""], {})

        requests = server.take()
        assert all(STORES[dialect][3] in request.headers["authorization"] for request in requests)
        assert any("partNumber" in r.target or "blockid" in r.target for r in requests)
        conditional = [r for r in requests if CREATE_IF_ABSENT[dialect][0] in r.headers]
        assert sum("probe" not in r.target for r in conditional) == 1 + 4


def test_oss_signs_its_own_headers_and_encrypts_only_writes() -> None:
    with Server(MockStore("oss")) as server:
        lake_on(server, "oss", {"server-side-encryption-key-id": "key"}).create_fragmented(1)
        for request in server.take():
            is_put = request.method == "PUT"
            assert request.headers.get("x-oss-server-side-encryption") == (
                "KMS" if is_put else None
            )
            own = [name for name in request.headers if name.startswith("x-oss-")]
            assert all(name in request.headers["authorization"] for name in own)


@pytest.mark.parametrize("dialect", [*STORES, "s3"])
def test_without_keys_no_request_is_made(dialect: str) -> None:
    bucket, prefix = STORES[dialect][:2] if dialect in STORES else ("s3://lake", "s3.")
    with Server(lambda _: refusal(403, "AccessDenied")) as server:
        # Through the proxy, a request for any host would come here.
        options = {prefix + "endpoint": server.url, prefix + "proxy.host": server.url}
        with pytest.raises(PaimonError, match="no credentials") as raised:
            Table.open(Runtime(), f"{bucket}/t", options)
        assert (raised.value.code, server.take()) == (Code.PERMISSION_DENIED, [])


def test_a_proxy_carries_virtual_hosted_requests() -> None:
    with Server(lambda _: refusal(403, "AccessDenied")) as proxy:
        options = s3_options("http://store.invalid") | {"s3.proxy.host": proxy.url}
        with pytest.raises(PaimonError, match="AccessDenied"):
            Table.open(Runtime(), "s3a://lake/t", options)
        assert proxy.take()[0].target.startswith("http://lake.store.invalid/?")


Log = CFUNCTYPE(None, c_void_p, c_int32, c_char_p, c_char_p)


class Logger(Structure):
    _fields_ = (("size", c_size_t), ("user_data", c_void_p), ("destroy", c_void_p), ("log", Log))


@pytest.mark.parametrize("status", [403, 503])
def test_a_store_that_echoes_secrets_leaks_none_and_logs_can_be_stopped(
    status: int, capfd: pytest.CaptureFixture[str]
) -> None:
    lines: list[bytes] = []
    logger = Logger(sizeof(Logger), None, None, Log(lambda *call: lines.append(call[-1])))
    context = Context("runtime")
    context.set("logger", pointer(logger), c_int32(1))
    runtime = Runtime.made_by("runtime_new", context)
    with Server(lambda request: refusal(status, "Echo", repr(request))) as server:
        s3 = s3_options(server.url) | {"s3.session.token": "hush"}
        sas = {"azure.endpoint": server.url, "azure.sas.fixed.token": "sig=hush"}

        def fail(bucket: str, options: dict[str, str]) -> None:
            with pytest.raises(PaimonError, match=f"{status} Echo") as raised:
                Table.open(runtime, f"{bucket}/t", options | {"azure.retry.interval": "0"})
            assert "hush" in repr(server.take()) and "hush" not in f"{raised.value}{lines}"

        fail("s3://lake", s3)
        fail(STORES["azure"][0], sas)
        call("runtime_remove_logger", runtime)
        fail("s3://lake", s3)
    assert len(lines) == (12 if status == 503 else 0)
    assert capfd.readouterr() == ("", "")


def test_the_latest_hint_is_fetched_whole_each_time_and_may_fail() -> None:
    with Server(MockStore("oss")) as server:
        table = lake_on(server, "oss").create_fragmented(2)
        answers: list[Fault | Reply] = [Reply(200, text) for text in (b"1", b"0000000001", b"")]
        answers += [Fault.CUT_BODY, refusal(404, "NoSuchKey"), refusal(412, "Changed")]
        for answer in answers:

            def replace_hint(request: Request, answer: Fault | Reply = answer) -> Any:
                return answer if "LATEST" in request.target else None

            server.rule = replace_hint
            server.take()
            assert Scan(table).next_plan().snapshot_id() == 2
            asked = [request for request in server.take() if "LATEST" in request.target]
            assert asked and not any("range" in request.headers for request in asked)


def openssl(directory: Path, arguments: str) -> str:
    command = ["openssl", *arguments.split()]
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout


def test_a_service_account_signs_its_own_tokens(tmp_path: Path) -> None:
    account = {"type": "service_account", "private_key_id": "1", "client_email": "me@lake.invalid"}
    key_file = tmp_path / "account.json"
    key_file.write_text(json.dumps(account | {"private_key": openssl(tmp_path, "genrsa 2048")}))
    with Server(MockStore("gcs")) as server:
        options = {"gs.endpoint": server.url, "gs.proxy.host": server.url}
        options["gs.auth.service.account.json.keyfile"] = str(key_file)
        assert keys(Lake(options, "gs://lake").create_fragmented(1)) == [0]
        assert all(r.headers["authorization"].startswith("Bearer eyJ") for r in server.take())


def test_a_client_secret_buys_one_token_and_a_failed_purchase_is_denied() -> None:
    with Server(MockStore("azure")) as server:
        oauth = {
            "id": "app",
            "secret": "hush",
            "endpoint": "http://login.invalid/firm/oauth2/token",
        }
        options = {f"azure.account.oauth2.client.{key}": value for key, value in oauth.items()}
        options |= {"azure.endpoint": server.url, "azure.proxy.host": server.url}
        lake = Lake(options | {"azure.account.auth.type": "OAuth"}, STORES["azure"][0])
        # The mock answers 404, which must not read as a missing table.
        with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*credential service"):
            lake.cold()
        token = Reply(200, b'{"access_token": "bought", "expires_in": 3600}')
        server.rule = lambda request: token if "login.invalid/firm/" in request.target else None
        server.take()
        assert keys(lake.create_fragmented(1)) == [0]
        purchase, *rest = server.take()
        assert b"client_secret=hush" in purchase.body
        assert {request.headers["authorization"] for request in rest} == {"Bearer bought"}


@pytest.mark.parametrize("is_authority", ["TRUE", "FALSE"])
def test_https_checks_the_certificate(tmp_path: Path, is_authority: str) -> None:
    for name in ("stranger", "cert"):
        openssl(
            tmp_path,
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
            f"-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:{is_authority} "
            f"-keyout key.pem -out {name}.pem",
        )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server = Server(MockStore("oss"))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.url = server.url.removeprefix("http://")
    with server:
        other_name = server.url.replace("127.0.0.1", "localhost")
        for distrusting in (
            {},
            {"ssl.ca-file": str(tmp_path / "stranger.pem")},
            {"ssl.ca-file": str(tmp_path / "cert.pem"), "endpoint": other_name},
        ):
            with pytest.raises(PaimonError, match=r"^IO.*certificate"):
                lake_on(server, "oss", distrusting).create()
        trusting = lake_on(server, "oss", {"ssl.ca-file": str(tmp_path / "cert.pem")})
        assert keys(trusting.create_fragmented(1)) == [0]


GUEST = """
import json, os, signal, sys
from libpaimon import Code, PaimonError, Runtime, Scan, Table
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
location, options = sys.argv[1], json.loads(sys.argv[2])
rows = lambda table: Scan(table).next_plan().row_count()
threads = lambda: len(os.listdir("/proc/self/task"))

before = threads()
alone = Table.open(Runtime({"threads": "0"}), location, options)
assert (rows(alone), threads()) == (3, before)
pooled = Table.open(Runtime({"threads": "2"}), location, options)
assert rows(pooled) == 3 and threads() > before

if os.fork() == 0:
    signal.alarm(60)
    for inherited in (alone, pooled):
        try:
            rows(inherited)
            os._exit(2)
        except PaimonError as error:
            assert error.code == Code.INVALID_STATE
        inherited.close()
    os._exit(rows(Table.open(Runtime(), location, options)) - 3)
assert (os.wait()[1], rows(alone), rows(pooled)) == (0, 3, 3)
"""


def test_a_built_in_client_needs_no_thread_and_survives_fork() -> None:
    with Server(MockStore("oss")) as server:
        lake = lake_on(server, "oss")
        lake.create_fragmented(3)
        command = [sys.executable, "-c", GUEST, lake.location, json.dumps(lake.options)]
        subprocess.run(command, cwd=Path(__file__).parents[1], check=True, timeout=120)
