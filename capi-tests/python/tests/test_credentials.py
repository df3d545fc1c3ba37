"""Providers of credentials, against mocks of the services that issue them."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from libpaimon import Code, PaimonError, Runtime, Table
from stores.lake import Lake, batch, code_of, keys
from stores.machine import isolate
from stores.mock import MockStore, refusal
from stores.server import Reply, Request, Server

CHAIN = {"s3.aws.credentials.provider": "com.amazonaws.auth.DefaultAWSCredentialsProviderChain"}
ROLES = "/latest/meta-data/iam/security-credentials/"
ARN = "arn:aws:iam::123456789012:role/"


def form_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.body.decode()))


def key_of(request: Request) -> str:
    return request.headers["authorization"].split("Credential=")[1].split("/")[0]


def issue(request: Request) -> Reply:
    """A key is named after its role or its service."""
    if request.target == "/latest/api/token":
        return Reply(200, b"session")
    if request.target.startswith(ROLES):
        if request.headers.get("x-aws-ec2-metadata-token") != "session":
            return Reply(401)
        if request.target == ROLES:
            return Reply(200, b"instance\n")
    if request.headers.get("metadata-flavor") == "Google":
        return Reply(200, b'{"access_token": "instance", "expires_in": 3600}')
    name = form_of(request).get("RoleArn", request.target).rsplit("/", 1)[1]
    keys = {"AccessKeyId": name, "SecretAccessKey": "s", "Expiration": "2999-01-01T00:00:00Z"}
    if request.method == "GET":
        return Reply(200, json.dumps(keys | {"Token": "t"}).encode())
    xml = "".join(f"<{tag}>{text}</{tag}>" for tag, text in (keys | {"SessionToken": "t"}).items())
    return Reply(200, xml.encode())


@pytest.fixture
def services(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[Server]:
    with Server(issue) as server:
        isolate(monkeypatch, tmp_path, server.url)
        (tmp_path / ".aws").mkdir()
        yield server


@pytest.fixture
def store(services: Server) -> Iterator[Server]:
    with Server(MockStore("s3")) as server:
        yield server


def lake_on(store: Server, options: dict[str, str]) -> Lake:
    return Lake({"s3.endpoint": store.url, "s3.retry.interval": "0", **options})


def key_used(store: Server, options: dict[str, str]) -> str:
    store.take()
    lake_on(store, options).catalog.create_database("db")
    (key,) = {key_of(request) for request in store.take()}
    return key


def test_the_default_chain_has_amazons_order(
    store: Server, services: Server, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    with pytest.raises(PaimonError, match="no credentials"):
        key_used(store, {})
    assert services.take() == []
    assert (key_used(store, CHAIN), len(services.take())) == ("instance", 3)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "True")
    with pytest.raises(PaimonError, match="no credentials"):
        key_used(store, CHAIN)

    (tmp_path / "token").write_text("a+b c\n")
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{services.url}/v1/pod")
    monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", str(tmp_path / "token"))
    assert key_used(store, CHAIN) == "pod"
    assert [request.headers["authorization"] for request in services.take()] == ["a+b c"]

    profile = "[default]\naws_access_key_id=profile\naws_secret_access_key=s"
    (tmp_path / ".aws/credentials").write_text(profile)
    assert key_used(store, CHAIN) == "profile"

    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("AWS_ROLE_ARN", f"{ARN}web")
    assert key_used(store, CHAIN) == "web"
    assert [form_of(request)["WebIdentityToken"] for request in services.take()] == ["a+b c"]

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "environment")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s")
    newer = "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"
    assert key_used(store, {"s3.aws.credentials.provider": newer}) == "environment"
    assert services.take() == []


def test_other_keys_in_the_environment_start_with_cold_caches(
    store: Server, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "first")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s")
    lake = lake_on(store, {})
    lake.create().write([batch([1])])
    for key, is_cold in (("second", True), ("second", False), ("third", True)):
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
        store.take()
        assert keys(lake.catalog.load_table("db", "t")) == [1]
        assert any("/manifest/" in request.target for request in store.take()) == is_cold


def test_metadata_goes_past_the_proxy(store: Server, services: Server) -> None:
    with Server(lambda _: refusal(403, "ByProxy")) as proxy:
        with pytest.raises(PaimonError, match="store answered 403"):
            key_used(store, CHAIN | {"s3.proxy.host": proxy.url})
        assert {key_of(request) for request in proxy.take()} == {"instance"}


CONFIG = """
[profile base] ; the keys are in the other file
s3 =
  role_arn = nested
[profile  first]\r
Role_ARN = arn:/first  # and a comment\r
source_profile = base
external_id = a&b
[profile second]
role_arn=arn:/second
source_profile=first
[profile hosted]
role_arn=arn:/hosted
credential_source=Ec2InstanceMetadata
[profile circle]
role_arn=arn:/circle
source_profile=circle
[profile sso]
sso_session=firm
[unmarked]
role_arn=arn:/unmarked
source_profile=base
"""


def test_profiles_assume_roles_and_are_read_again(
    store: Server, services: Server, tmp_path: Path
) -> None:
    def profile(name: str) -> dict[str, str]:
        return CHAIN | {"s3.auth.profile.name": name}

    def write_keys(key: str) -> None:
        text = f"[base]\naws_access_key_id = {key}\naws_secret_access_key = s\n"
        (tmp_path / ".aws/credentials").write_text(text)

    (tmp_path / ".aws/config").write_text(CONFIG)
    write_keys("base")
    assert key_used(store, profile("second")) == "second"
    calls = [(key_of(request), form_of(request).get("ExternalId")) for request in services.take()]
    assert calls == [("base", "a&b"), ("first", None)]
    assert key_used(store, profile("hosted")) == "hosted"
    assert key_of(services.take()[-1]) == "instance"
    for name, cause in (
        ("circle", "INVALID_ARGUMENT.*in a circle"),
        ("sso", "UNSUPPORTED.*sso_session"),
        ("unmarked", "PERMISSION_DENIED.*'unmarked' is missing"),
    ):
        with pytest.raises(PaimonError, match=cause):
            key_used(store, profile(name))

    catalog = lake_on(store, profile("base")).catalog
    catalog.create_database("db")
    write_keys("rotated")
    store.rule = lambda r: None if key_of(r) == "rotated" else refusal(400, "ExpiredToken")
    assert catalog.list_databases() == ["db"]


def test_a_role_outlasts_throttling_and_a_refusal_shows_no_secret(
    store: Server, services: Server
) -> None:
    options = {
        "s3.aws.credentials.provider": "fs.s3a.auth.AssumedRoleCredentialProvider",
        "s3.access-key": "base",
        "s3.secret-key": "s",
        "s3.session.token": "hush",
        "fs.s3a.assumed.role.arn": f"{ARN}lake",
        "fs.s3a.assumed.role.session.duration": "1h",
    }
    answers = [refusal(400, "Throttling"), Reply(503)]
    services.rule = lambda _: answers.pop() if answers else None
    assert key_used(store, options) == "lake"
    assert [form_of(request)["DurationSeconds"] for request in services.take()] == ["3600"] * 3
    services.rule = lambda request: refusal(404, "Echo", repr(request))
    with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*role/lake.*404 Echo$"):
        key_used(store, options)


def test_googles_default_is_gclouds_file_and_then_the_instance(
    store: Server, tmp_path: Path
) -> None:
    def token_used(kind: str) -> str:
        options = {"gs.endpoint": store.url, "gs.auth.type": kind}
        assert Lake(options, "gs://lake").catalog.list_databases() == []
        return store.take()[0].headers["authorization"]

    assert token_used("APPLICATION_DEFAULT") == "Bearer instance"
    key = subprocess.check_output(["openssl", "genrsa", "2048"], text=True)
    account = {"type": "service_account", "private_key_id": "1", "client_email": "me@lake.invalid"}
    file = tmp_path / ".config/gcloud/application_default_credentials.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(account | {"private_key": key}))
    assert token_used("APPLICATION_DEFAULT").startswith("Bearer eyJ")
    assert token_used("COMPUTE_ENGINE") == "Bearer instance"


@pytest.mark.parametrize("source", ["environment", "profile", "role", "web identity"])
def test_the_disk_cache_notices_that_a_source_stands_for_somebody_else(
    store: Server, services: Server, monkeypatch: pytest.MonkeyPatch, tmp_path: Path, source: str
) -> None:
    def become(name: str) -> None:
        if source == "environment":
            monkeypatch.setenv("AWS_ACCESS_KEY_ID", name)
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s")
        text = f"[default]\naws_access_key_id = {name}\naws_secret_access_key = s\n"
        (tmp_path / ".aws/credentials").write_text(text)
        (tmp_path / "token").write_text(name)
        # The role's sessions differ in what they may do.
        services.rule = lambda _: issue(Request("POST", f"/{name}", {}, b""))

    options = dict(CHAIN)
    if source == "role":
        options = {"s3.aws.credentials.provider": "AssumedRole", "s3.assumed.role.arn": ARN + "r"}
        options |= {"s3.access-key": "job", "s3.secret-key": "s"}
        options["s3.assumed.role.sts.endpoint"] = services.url
    elif source == "web identity":
        monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
        monkeypatch.setenv("AWS_ROLE_ARN", ARN + "r")
    become("alice")
    lake = lake_on(store, options)
    lake.create().write([batch([1])])
    runtime = Runtime({"local-cache.enabled": "true", "local-cache.dir": str(tmp_path / "cache")})

    def scan() -> list[int]:
        store.take()
        return keys(Table.open(runtime, lake.location, lake.options))

    assert scan() == scan() == [1] and not any(".parquet" in r.target for r in store.take())
    become("bob")
    denied = refusal(403, "AccessDenied")
    store.rule = lambda r: denied if key_of(r) == "alice" or ".parquet" in r.target else None
    assert code_of(scan) == Code.PERMISSION_DENIED
    assert any(key_of(r) == "bob" and ".parquet" in r.target for r in store.take())
