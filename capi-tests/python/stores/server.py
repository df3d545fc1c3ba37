"""An HTTP server that records its requests, and fails those that a rule chooses."""

import contextlib
import http.client
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes = field(repr=False)


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


class Fault(Enum):
    """But for the first, the request takes effect."""

    STALL = auto()
    LATE_500 = auto()
    DROP_REPLY = auto()
    CUT_BODY = auto()


# A reply is sent in place of the store's.
Rule = Callable[[Request], Fault | Reply | None]


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, answer: Callable[[Request], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.rule: Rule = lambda _: None
        self.requests: list[Request] = []
        self.stalled, self.closing = threading.Event(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def take(self) -> list[Request]:
        """The requests since the last call."""
        taken, self.requests = self.requests, []
        return taken


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, self.path, headers, body)
        self.server.requests.append(request)
        fault = self.server.rule(request)
        if fault is Fault.STALL:
            self.server.stalled.set()
            self.server.closing.wait()
            return self.hang_up()
        reply = fault if isinstance(fault, Reply) else self.server.answer(request)
        if fault is Fault.DROP_REPLY:
            return self.hang_up()
        if fault is Fault.LATE_500:
            reply = Reply(500)
        self.send_response_only(reply.status)
        for name, value in {"content-length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        body = b"" if request.method == "HEAD" else reply.body
        if fault is Fault.CUT_BODY and body:
            self.wfile.write(body[: len(body) // 2])
            return self.hang_up()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def hang_up(self) -> None:
        self.close_connection = True
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def proxy_to(address: str) -> Server:
    """The `Host` header passes unchanged, since it is signed."""

    def forward(request: Request) -> Reply:
        with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as upstream:
            upstream.request(request.method, request.target, request.body, request.headers)
            reply = upstream.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            for hop_by_hop in ("connection", "transfer-encoding"):
                headers.pop(hop_by_hop, None)
            return Reply(reply.status, reply.read(), headers)

    return Server(forward)
