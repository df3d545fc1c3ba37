"""Checks requests against `rest-catalog-open-api.yaml` from Apache Paimon's source tree.

It is stricter than the document: a member that the document does not name is a fault.
"""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from stores.server import Request

from .mock import query

TYPES = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}


class Protocol:
    def __init__(self, document: Path) -> None:
        self.document = yaml.safe_load(document.read_text())
        # The document lags behind the class `Snapshot`, which is what servers parse.
        snapshot = self.document["components"]["schemas"]["Snapshot"]
        snapshot["properties"]["commitIdentifier"] = {"type": "integer"}
        snapshot["additionalProperties"] = {}

    def check(self, request: Request) -> None:
        path = urlsplit(request.target).path
        operations = [
            methods[request.method.lower()]
            for pattern, methods in self.document["paths"].items()
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path)
            and request.method.lower() in methods
        ]
        assert len(operations) == 1, request
        (operation,) = operations
        known = {parameter["name"] for parameter in operation.get("parameters", [])}
        assert query(request).keys() <= known, request
        assert bool(request.body) == ("requestBody" in operation), request
        if request.body:
            schema = operation["requestBody"]["content"][request.headers["content-type"]]["schema"]
            assert self._fits(json.loads(request.body), schema), (request, request.body)

    def _fits(self, value: Any, schema: Any) -> bool:
        if "$ref" in schema:
            schema = self.document["components"]["schemas"][schema["$ref"].rsplit("/")[-1]]
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return any(self._fits(value, choice) for choice in choices)
        kinds = schema.get("type", "object" if "properties" in schema else list(TYPES))
        if type(value) not in map(TYPES.get, [kinds] if isinstance(kinds, str) else kinds):
            return False
        if isinstance(value, list):
            return all(self._fits(item, schema.get("items", {})) for item in value)
        if isinstance(value, dict):
            named = schema.get("properties", {})
            other = schema.get("additionalProperties", None if named else {})
            members = [(member, named.get(key, other)) for key, member in value.items()]
            return value.keys() >= set(schema.get("required", [])) and all(
                rule is not None and self._fits(member, rule) for member, rule in members
            )
        allowed = schema.get("enum", [schema.get("const", value)])
        return value in allowed and bool(re.match(schema.get("pattern", ""), str(value)))
