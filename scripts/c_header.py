"""Reads the declarations of paimon.h, in the form that `make header` gives them."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    parameters: tuple[Parameter, ...]

    def signature(self) -> str:
        """The function's type, of which the parameters' names are no part."""
        return f"{self.result}({', '.join(parameter.type for parameter in self.parameters)})"


def without_comments(source: str) -> str:
    def keep_strings(match: re.Match[str]) -> str:
        return match[0] if match[0][0] in "\"'" else ""

    tokens = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|/\*.*?\*/|//[^\n]*"""
    bare = re.sub(tokens, keep_strings, source, flags=re.DOTALL)
    return "".join(f"{line.rstrip()}\n" for line in bare.splitlines() if line.strip())


def _function(result: str, name: str, parameters: str) -> Function:
    pairs = re.findall(r"\s*([^,]*[ *])(\w+)(?:,|$)", parameters)
    return Function(result.strip(), name, tuple(Parameter(t.strip(), n) for t, n in pairs))


def functions(header: str) -> list[Function]:
    prototype = r"^(?!typedef)(\w[\w *]*?)\b(paimon_\w+)\(([^;]*)\);"
    found = re.findall(prototype, without_comments(header), re.MULTILINE)
    return [_function(*parts) for parts in found]


def constants(header: str) -> dict[str, str]:
    return dict(re.findall(r"^#define (\w+) (.+)$", without_comments(header), re.MULTILINE))


def _declared(declaration: str) -> tuple[str, str]:
    """The name and the type of a field or typedef."""
    declaration = " ".join(declaration.split())
    if pointer := re.fullmatch(r"(.*?)\(\*(\w+)\)\((.*)\)", declaration):
        result, name, parameters = pointer.groups()
        types = re.sub(r"(?<=[ *])\w+(?=,|$)", "", parameters)
        return name, f"{result}(*)({re.sub(r' (?=,|$)', '', types.strip())})"
    name = re.findall(r"\w+", declaration)[-1]
    return name, declaration.removesuffix(name).strip()


def structs(header: str) -> dict[str, list[tuple[str, str]]]:
    """The names and types of each struct's fields, in order."""
    found = re.findall(r"struct (\w+) \{([^}]*)\}", without_comments(header))
    return {name: [_declared(field) for field in body.split(";")[:-1]] for name, body in found}


def typedefs(header: str) -> dict[str, str]:
    bare = re.sub(r" \{[^{}]*\}", "", without_comments(header))
    return dict(map(_declared, re.findall(r"^typedef ([^;]*);", bare, re.MULTILINE)))
