"""The Hive client without a metastore: its options, and servers that misbehave."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pytest

from libpaimon import Catalog, PaimonError, Runtime, Scope

NAME = b"\0\0\0\x11get_all_databases\0\0\0\0"
REPLY = b"\x80\x01\0\x02" + NAME
WHOLE = REPLY + b"\x0f\0\0\x0b\0\0\0\x02\0\0\0\x01b\0\0\0\x01a\0"


@contextmanager
def answering(reply: bytes | None, **more: str) -> Iterator[Catalog]:
    """A catalog whose server sends `reply` and hangs up, or with `None` says nothing."""

    def serve() -> None:
        with suppress(OSError), listener.accept()[0] as client:
            client.recv(1000)
            client.sendall(reply or b"")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        if reply is not None:
            threading.Thread(target=serve, daemon=True).start()
        options = {"metastore": "hive", "uri": f"thrift://127.0.0.1:{listener.getsockname()[1]}"}
        options |= {"hive.metastore.execute.setugi": "false", "hive.metastore.failure.retries": "0"}
        yield Catalog(Runtime({"threads": "0"}), options | more)


def test_a_reply_counts_only_if_it_is_whole() -> None:
    with answering(WHOLE) as catalog:
        assert catalog.list_databases() == ["a", "b"]
    for length in range(len(WHOLE)):
        with answering(WHOLE[:length]) as catalog, pytest.raises(PaimonError, match="UNAVAILABLE"):
            catalog.list_databases()


@pytest.mark.parametrize(
    "reply, error",
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "CORRUPT.*Thrift"),
        (REPLY + b"\x0b\0\0\xff\xff\xff\xff", "CORRUPT.*length of -1"),
        (REPLY + b"\x0f\0\0\x0b\x7f\xff\xff\xff", "CORRUPT.*length"),
        (REPLY + b"\x0f\0\0\0\0\0\0\x01", "CORRUPT.*type 0"),
        (REPLY + b"\x0c\0\0" * 100, "CORRUPT.*nested"),
        (REPLY + b"\x0c\0\x01\x0b\0\x01\0\0\0\x04oops\0\0", "IO.*get_all_databases: oops"),
    ],
    ids=["http", "negative", "huge", "untyped", "deep", "exception"],
)
def test_bad_replies(reply: bytes, error: str) -> None:
    with answering(reply) as catalog, pytest.raises(PaimonError, match=error):
        catalog.list_databases()


def test_a_reply_is_charged_to_the_scope() -> None:
    reply = REPLY + b"\x0f\0\0\x02\0\x10\0\0" + bytes(1 << 20) + b"\0"
    with answering(reply) as catalog, pytest.raises(PaimonError, match="MEMORY_LIMIT"):
        Scope(memory_limit=1 << 20).over(catalog).list_databases()


def test_a_silent_server() -> None:
    with answering(None) as catalog, pytest.raises(PaimonError, match="DEADLINE_EXCEEDED"):
        Scope(timeout_millis=50).over(catalog).list_databases()
    timeout = {"hive.metastore.client.socket.timeout": "50ms"}
    with answering(None, **timeout) as catalog, pytest.raises(PaimonError, match="no answer"):
        catalog.list_databases()


@pytest.mark.parametrize(
    "key, value, error",
    [
        ("metastore", "glue", "UNSUPPORTED.*glue"),
        ("hive.metastore.sasl.enabled", "TRUE", "INVALID_ARGUMENT.*kerberos.principal"),
        ("hive.metastore.use.SSL", "true", "UNSUPPORTED.*TLS"),
        ("warehouse", "cosn://lake/w", "UNSUPPORTED.*cosn"),
        ("uri", "", "INVALID_ARGUMENT.*thrift://host:port"),
        ("uri", "http://127.0.0.1:1", "INVALID_ARGUMENT.*thrift://host:port"),
        ("hive-conf-dir", "/no/such/directory", "INVALID_ARGUMENT.*hive-site.xml"),
    ],
)
def test_refused_options(key: str, value: str, error: str) -> None:
    absent = b"\x80\x01\0\x02\0\0\0\x0cget_database\0\0\0\0\x0c\0\x01\0\0"
    options = {"location-in-properties": "true", key: value}
    with pytest.raises(PaimonError, match=error), answering(absent, **options) as catalog:
        catalog.create_database("db")
