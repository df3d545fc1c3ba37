"""The declarations in paimon.h, with what their types imply."""

import ctypes
import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import c_header

INCLUDE = Path(__file__).resolve().parents[3] / "include"
TEXT = (INCLUDE / "paimon" / "paimon.h").read_text()
_STRUCTS = c_header.structs(TEXT)
CONSTANTS = {name: int(value) for name, value in re.findall(r"#define PAIMON_(\w+) (\d+)", TEXT)}
SCALARS: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "double": ctypes.c_double,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
}


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str

    @property
    def target(self) -> str:
        """The type without qualifiers, stars and the library's prefix."""
        return re.sub(r"\b(const|struct)\b|paimon_|[ *]", "", self.type)

    @property
    def is_output(self) -> bool:
        is_number = self.target in SCALARS and self.type == f"{self.target} *"
        return is_number or self.name.startswith("out")


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: list[Parameter]
    comment: str = ""

    @property
    def is_fallible(self) -> bool:
        return self.result == "paimon_error *" and self.name != "error_new"

    @property
    def prototype(self) -> Any:
        result = None if self.result == "void" else SCALARS.get(self.result, ctypes.c_void_p)
        types = (SCALARS.get(parameter.type, ctypes.c_void_p) for parameter in self.parameters)
        return ctypes.CFUNCTYPE(result, *types)


def _slot(name: str, pointer: str) -> Function:
    result, types = pointer.removesuffix(")").split("(*)(")
    return Function(name, result.strip(), [Parameter(type, "") for type in types.split(", ")])


@functools.cache
def slots(struct: str) -> list[Function]:
    """The callbacks of a table, which follow `struct_size` and `user_data`."""
    return [_slot(*field) for field in _STRUCTS[f"paimon_{struct}"][2:]]


def _export(declared: c_header.Function) -> Function:
    before = TEXT[: TEXT.rindex(f"{declared.name}(")]
    parameters = [Parameter(one.type, one.name) for one in declared.parameters]
    name = declared.name.removeprefix("paimon_")
    return Function(name, declared.result, parameters, before[before.rindex("/**") :])


# By their names without the prefix.
EXPORTS = {export.name: export for export in map(_export, c_header.functions(TEXT))}
HANDLES = set(re.findall(r"typedef struct paimon_(\w+) paimon_\1;", TEXT))
TABLES_OF_CALLBACKS = set(re.findall(r"struct paimon_(\w+) \{\s+size_t struct_size;", TEXT))
