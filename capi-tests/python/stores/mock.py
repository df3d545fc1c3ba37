"""One bucket in memory, in as much of each store's protocol as a table needs.

It checks no signature. Each dialect obeys only its own store's way of creating if absent.
"""

import re
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape, unescape

from .server import Reply, Request

PAGE_KEYS = 3
HTTP_TIME, XML_TIME = "Mon, 01 Jan 2024 00:00:00 GMT", "2024-01-01T00:00:00Z"
STAMP = {"etag": '"1"', "last-modified": HTTP_TIME}

# The header that forbids overwriting, its value, and the status and code of the refusal.
CREATE_IF_ABSENT = {
    "s3": ("if-none-match", "*", 412, "PreconditionFailed"),
    "oss": ("x-oss-forbid-overwrite", "true", 409, "FileAlreadyExists"),
    "gcs": ("x-goog-if-generation-match", "0", 412, "PreconditionFailed"),
    "azure": ("if-none-match", "*", 409, "BlobAlreadyExists"),
}


def refusal(status: int, code: str, more: str = "") -> Reply:
    return Reply(status, f"<Error><Code>{code}</Code>{more}</Error>".encode())


def _key(target: str) -> str:
    return unquote(urlsplit(target).path).removeprefix("/lake").removeprefix("/")


class MockStore:
    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.objects: dict[str, bytes] = {}
        self.parts: dict[tuple[str, str], bytes] = {}
        self.honours_conditions = True

    def __call__(self, request: Request) -> Reply:
        key, method = _key(request.target), request.method
        query = dict(parse_qsl(urlsplit(request.target).query, keep_blank_values=True))
        if self.dialect == "oss" and ("if-none-match" in request.headers or "delete" in query):
            return refusal(501, "NotImplemented")
        if "list-type" in query or query.get("comp") == "list":
            return self._list(query)
        if query.get("comp") == "batch":
            return self._delete_batch(request.body.decode())
        if "delete" in query:
            for name in re.findall(r"<Key>([^<]+)", request.body.decode()):
                self.delete(unescape(name))
            done = request.body.decode().replace("Object>", "Deleted>")
            return Reply(200, done.encode())
        if query.keys() & {"uploads", "uploadId", "comp"}:
            return self._upload(key, query, request)
        if method == "PUT":
            header, value, status, code = CREATE_IF_ABSENT[self.dialect]
            is_conditional = self.honours_conditions and request.headers.get(header) == value
            if is_conditional and key in self.objects:
                return refusal(status, code)
            self.objects[key] = self._content(request)
            return Reply(200, headers=STAMP)
        if key not in self.objects:
            return refusal(404, "NoSuchKey")
        if method == "DELETE":
            del self.objects[key]
            return Reply(204)
        content = self.objects[key]
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", "")):
            span = {"content-range": f"bytes {wanted[1]}-{wanted[2]}/{len(content)}"}
            return Reply(206, content[int(wanted[1]) : int(wanted[2]) + 1], STAMP | span)
        return Reply(200, content, STAMP)

    def delete(self, key: str) -> str:
        """The status, as in a batch."""
        return "404 Missing" if self.objects.pop(key, None) is None else "202 Done"

    def _content(self, put: Request) -> bytes:
        for name, source in put.headers.items():
            if name.endswith("-copy-source"):
                return self.objects[unquote(source).split("lake/", 1)[1]]
        return put.body

    def _upload(self, key: str, query: dict[str, str], request: Request) -> Reply:
        if "uploads" in query:
            return Reply(200, b"<Result><UploadId>7</UploadId></Result>")
        if part := query.get("partNumber") or query.get("blockid"):
            self.parts[key, part] = request.body
            return Reply(200, headers=STAMP)
        listed = re.findall(r"<(?:PartNumber|Uncommitted)>([^<]+)", request.body.decode())
        self.objects[key] = b"".join(self.parts.pop((key, part)) for part in listed)
        return Reply(200, b"<Result><ETag>1</ETag></Result>", STAMP)

    def _delete_batch(self, body: str) -> Reply:
        answer = ""
        for number, target in enumerate(re.findall(r"DELETE (\S+) HTTP", body)):
            status = self.delete(_key(target))
            answer += f"--b\r\nContent-ID: {number}\r\n\r\nHTTP/1.1 {status}\r\nA: b\r\n\r\n"
        return Reply(
            202, f"{answer}--b--".encode(), {"content-type": "multipart/mixed; boundary=b"}
        )

    def _list(self, query: dict[str, str]) -> Reply:
        prefix, after = (
            query.get("prefix", ""),
            query.get("continuation-token", query.get("marker")),
        )
        # A common prefix has no size.
        sizes: dict[str, int | None] = {}
        for key, content in list(self.objects.items()):
            if key.startswith(prefix):
                slash = key.find("/", len(prefix)) if "delimiter" in query else -1
                sizes |= {key: len(content)} if slash < 0 else {key[: slash + 1]: None}
        names = sorted(name for name in sizes if name > (after or ""))
        page = [(escape(name), sizes[name]) for name in names[:PAGE_KEYS]]
        token = page[-1][0] if len(names) > PAGE_KEYS else ""
        entries = "".join(self._entry(name, size) for name, size in page)
        if self.dialect == "azure":
            listing = f"<Blobs>{entries}</Blobs><NextMarker>{token}</NextMarker>"
        else:
            listing = f"{entries}<NextContinuationToken>{token}</NextContinuationToken>"
        return Reply(200, f"<Result>{listing}</Result>".encode())

    def _entry(self, name: str, size: int | None) -> str:
        if self.dialect != "azure":
            facts = f"<Size>{size}</Size><LastModified>{XML_TIME}</LastModified>"
            file = f"<Contents><Key>{name}</Key>{facts}</Contents>"
            return (
                f"<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"
                if size is None
                else file
            )
        facts = f"<Last-Modified>{HTTP_TIME}</Last-Modified><Content-Length>{size}</Content-Length>"
        facts += "<Content-Type>x</Content-Type>"
        file = f"<Blob><Name>{name}</Name><Properties>{facts}</Properties></Blob>"
        return f"<BlobPrefix><Name>{name}</Name></BlobPrefix>" if size is None else file


class HierarchicalStore(MockStore):
    """Data Lake Storage Gen2. Directories outlive their files, and go only when empty."""

    def __init__(self) -> None:
        super().__init__("azure")
        self.directories: set[str] = set()

    def __call__(self, request: Request) -> Reply:
        key = _key(request.target)
        if request.method == "HEAD" and key in self.directories:
            return Reply(200, headers=STAMP | {"x-ms-meta-hdi_isfolder": "true"})
        if request.method == "PUT":
            parents = {key[:at] for at, letter in enumerate(key) if letter == "/"}
            self.directories |= parents
            self.objects |= dict.fromkeys(parents, b"")
        return super().__call__(request)

    def delete(self, key: str) -> str:
        if any(name.startswith(f"{key}/") for name in list(self.objects)):
            return "409 Not empty"
        self.directories.discard(key)
        return super().delete(key)

    def _entry(self, name: str, size: int | None) -> str:
        kind = "<ResourceType>directory</ResourceType>" if name in self.directories else ""
        return super()._entry(name, size).replace("</Properties>", f"{kind}</Properties>")
