"""Assumed roles and web identity against moto, which checks signatures and the roles' policies."""

import json
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import boto3
import pytest
from moto import settings
from moto.server import ThreadedMotoServer

from libpaimon import PaimonError, Read, Runtime, Scan, Table
from stores.lake import Lake
from stores.machine import isolate
from stores.mock import refusal
from stores.server import Reply, Request, Server, proxy_to

FILES = 4
LIFE_SECONDS = 2


def allowing(action: str, **more: Any) -> str:
    statement = {"Effect": "Allow", "Action": action, **more}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


class Cloud:
    """A user who may only assume a role, which may use S3.

    No session of STS is shorter than 15 minutes, so a proxy shortens them and refuses expired keys.
    """

    def __init__(self, proxy: Server) -> None:
        self.url, self.forward = proxy.url, proxy.answer
        proxy.answer = self.answer
        self.expiries: dict[str, float] = {}
        keys = {"aws_access_key_id": "made", "aws_secret_access_key": "up"}
        iam, s3 = (
            boto3.client(service, "us-east-1", endpoint_url=self.url, **keys)
            for service in ("iam", "s3")
        )
        s3.create_bucket(Bucket="lake")
        iam.create_user(UserName="job")
        may_assume = allowing("sts:AssumeRole", Resource="*")
        iam.put_user_policy(UserName="job", PolicyName="assume", PolicyDocument=may_assume)
        self.user = iam.create_access_key(UserName="job")["AccessKey"]
        trust = allowing("sts:AssumeRole", Principal={"AWS": "*"})
        self.role = iam.create_role(RoleName="lake", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
        may_store = allowing("s3:*", Resource="*")
        iam.put_role_policy(RoleName="lake", PolicyName="store", PolicyDocument=may_store)

    def answer(self, request: Request) -> Reply:
        signer = re.search("Credential=([^/]+)", request.headers.get("authorization", ""))
        if signer and self.expiries.get(signer[1], float("inf")) < time.time():
            return refusal(400, "ExpiredToken")
        reply = self.forward(request)
        if not request.body.startswith(b"Action=AssumeRole") or reply.status != 200:
            return reply
        xml, expiry = reply.body.decode(), time.time() + LIFE_SECONDS
        self.expiries[re.findall("<AccessKeyId>([^<]+)", xml)[0]] = expiry
        stamp = datetime.fromtimestamp(expiry, UTC).isoformat()
        return Reply(200, re.sub("(?<=<Expiration>)[^<]+", stamp, xml).encode())


@pytest.fixture
def cloud(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[Cloud]:
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    with proxy_to("{}:{}".format(*moto.get_host_and_port())) as proxy:
        isolate(monkeypatch, tmp_path, proxy.url)
        proxy.answer(Request("POST", "/moto-api/reset", {}, b""))
        yield Cloud(proxy)
    moto.stop()


def options_for(cloud: Cloud, provider: str) -> dict[str, str]:
    return {
        "s3.endpoint": cloud.url,
        "s3.aws.credentials.provider": provider,
        "s3.access-key": cloud.user["AccessKeyId"],
        "s3.secret-key": cloud.user["SecretAccessKey"],
        "s3.assumed.role.arn": cloud.role,
        "s3.assumed.role.sts.endpoint": cloud.url,
    }


@pytest.mark.parametrize("provider", ["AssumedRole", "WebIdentityToken"])
def test_a_scan_outlives_its_keys(
    cloud: Cloud, provider: str, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    (tmp_path / "token").write_text("made-up")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("AWS_ROLE_ARN", cloud.role)
    lake = Lake(options_for(cloud, provider))
    lake.create_fragmented(FILES)
    # Without threads nothing is read ahead.
    table = Table.open(Runtime({"threads": "0"}), lake.location, lake.options)
    stream = Read(table).plan(Scan(table).next_plan())
    keys = stream.read_next_batch()["k"].to_pylist()
    sessions = len(cloud.expiries)
    time.sleep(max(0, max(cloud.expiries.values()) - time.time()))
    keys += stream.read_all()["k"].to_pylist()
    assert sorted(keys) == list(range(FILES))
    assert len(cloud.expiries) > sessions


def test_moto_accepts_only_the_signatures_of_the_user_and_then_the_role(
    cloud: Cloud, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)

    def create_database(options: dict[str, str]) -> None:
        Lake(options).catalog.create_database("db")

    create_database(options_for(cloud, "AssumedRole"))
    with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*store answered 403"):
        create_database(options_for(cloud, "Simple"))
    with pytest.raises(PaimonError, match=r"assuming the role.*SignatureDoesNotMatch"):
        create_database(options_for(cloud, "AssumedRole") | {"s3.secret-key": "wrong"})
