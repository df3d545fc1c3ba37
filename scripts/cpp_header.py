"""Reads the public declarations of paimon.hpp, which clang-format has laid out."""

import re
from dataclasses import dataclass
from pathlib import Path

from c_header import without_comments


def in_one_file(header: Path, seen: set[Path] | None = None) -> str:
    """The header with its parts in place of their includes. paimon.h stays an include."""
    seen = set() if seen is None else seen

    def part(include: re.Match[str]) -> str:
        path = (header.parent / include[1]).resolve()
        if path in seen:
            return ""
        seen.add(path)
        return f'#include "{path.name}"\n' if path.suffix == ".h" else in_one_file(path, seen)

    source = without_comments(header.read_text()).replace("#pragma once\n", "")
    return re.sub(r'#include "(.*)"\n', part, source)


@dataclass
class _Scope:
    name: str
    is_public: bool


def _heads(source: str) -> list[tuple[str, str]]:
    """The text before each brace or semicolon outside of parentheses, and that character."""
    source = re.sub(r"^#(.*\\\n)*.*$", "", source, flags=re.MULTILINE)
    heads, start, depth = [], 0, 0
    for token in re.finditer(r'"(?:\\.|[^"\\])*"|[(){};]', source):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0 and token[0] in ("{", "}", ";"):
            heads.append((" ".join(source[start : token.start()].split()), token[0]))
            start = token.end()
    return heads


def declarations(source: str) -> set[str]:
    """Each public macro, class, function, field and alias, led by the names of its classes."""
    source = without_comments(source)
    found = set(re.findall(r"^#define (\w*[A-Z]\(.*?\))", source, re.MULTILINE))
    scopes = [_Scope("", True)]
    for head, end in _heads(source):
        while access := re.match(r"(public|protected|private): ?", head):
            scopes[-1].is_public = access[1] == "public"
            head = head[access.end() :]
        is_visible = all(scope.is_public for scope in scopes)
        # Base classes and the initializers of members are how it is made, not what it offers.
        head = head.split(" : ")[0]
        namespace = re.fullmatch(r"(?:inline )?namespace (\w+)", head)
        if head and is_visible and not namespace:
            found.add("".join(scope.name for scope in scopes) + head)
        if end == "}":
            scopes.pop()
        elif end == "{" and namespace:
            scopes.append(_Scope("", namespace[1] != "detail"))
        elif end == "{" and (record := re.search(r"\b(class|struct) (?:\S+ )?(\w+)$", head)):
            scopes.append(_Scope(f"{record[2]}: ", record[1] == "struct"))
        elif end == "{":
            scopes.append(_Scope("", False))
    return found
