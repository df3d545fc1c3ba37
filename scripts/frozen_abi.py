"""frozen_abi.py freeze LIBRARY DIRECTORY, or check LIBRARY DIRECTORY...

`freeze` copies today's interface into a directory, unless that holds another release's. `check`
fails unless all that such directories hold is still offered, by today's headers, CMake files, page
of options and library.
"""

import ctypes
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import c_header
import cpp_header

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = ROOT / "include" / "paimon"
VERSION = "PAIMON_ABI_VERSION"
BANNER = "/* Release {}, less the comments. Written by `make freeze-abi`; do not edit. */\n"

# paimon-rust's C binding has our prefix. A process with both would call one in place of the other.
OF_PAIMON_RUST = re.compile(
    r"paimon_(\w+_free|(abi|library)_version|(identifier|file_io|stream|resource|vector)_\w+"
    r"|(blob_(reader|stream)|bucket_router|prepared_commit|postpone|(read|write)_builder)_\w+"
    r"|catalog_(create\w*|get_(table|tag)|delete_tag|drop_table|list_(databases|tables))"
    r"|commit_messages_(count|merge|prepare|(de)?serialize|serializer_version)"
    r"|plan_(num_splits|from_\w+)|predicate_(?!new_|destroy)\w+"
    r"|table_((commit|read|scan|write|new|from)_\w+|export_\w*arrow_schema))"
)

# By the section of docs/reference/options.md. The other sections are about tables.
OPTION_OWNERS = {
    "Runtime": "runtime",
    "Local cache": "runtime",
    "Catalogs": "catalog",
    "Hadoop": "storage",
    "Storage": "storage",
}


def option_names(page: str) -> Iterator[str]:
    """The keys that have an effect, which are those in tables with defaults, and their prefixes."""
    owner = ""
    for block in page.split("\n\n"):
        if block.startswith("## "):
            owner = OPTION_OWNERS.get(block.removeprefix("## "), "table")
        head, *rows = (line.split("|") for line in block.split("\n"))
        if head[1:3] == [" Key ", " Default "]:
            kind, column = "option", 1
        elif head[1:3] == [" Store ", " Prefixes "]:
            kind, column = "prefix", 2
        else:
            continue
        for row in filter(any, rows):
            for key in re.findall(r"`(.+?)`", row[column]):
                # What a placeholder is called is only wording.
                yield f"{owner} {kind} {re.sub(r'<.+?>', '*', key)}"


def other_names(library: Path) -> set[str]:
    """What users spell out that is in no header."""
    build = (ROOT / "CMakeLists.txt").read_text()
    package = (ROOT / "cmake" / "PaimonConfig.cmake.in").read_text()
    dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    metric_name = ctypes.CDLL(str(library)).paimon_metric_name
    metric_name.argtypes, metric_name.restype = [ctypes.c_size_t], ctypes.c_char_p
    metrics = itertools.takewhile(bool, map(metric_name, itertools.count()))
    kinds = {
        "CMake package": re.findall(r"^project\((\w+)", build, re.MULTILINE),
        "CMake setting": re.findall(r"^(?:option\(|set\((?=.* CACHE ))(\w+)", build, re.MULTILINE),
        "CMake target of the build": re.findall(r"add_library\((\S+)", build),
        "CMake target of the package": re.findall(r"add_library\((\S+)", package),
        "pkg-config file": re.findall(r"/(\w+\.pc)\"", build),
        "soname": re.findall(r"\(SONAME\).*\[(.*)\]", dynamic),
        "metric": [name.decode() for name in metrics],
    }
    options = option_names((ROOT / "docs/reference/options.md").read_text(encoding="utf-8"))
    return {f"{kind} {name}" for kind, names in kinds.items() for name in names}.union(options)


def c_interface(header: str) -> dict[str, object]:
    interface: dict[str, object] = {}
    interface |= {f"function {f.name}": f.signature() for f in c_header.functions(header)}
    interface |= {f"constant {name}": value for name, value in c_header.constants(header).items()}
    interface |= {f"type {name}": meaning for name, meaning in c_header.typedefs(header).items()}
    for name, fields in c_header.structs(header).items():
        if fields[0][0] == "struct_size":
            interface |= {f"slot {place} of {name}": slot for place, slot in enumerate(fields)}
        else:
            interface[f"struct {name}"] = fields
    return interface


def breaks(library: Path, frozen: Path) -> Iterator[str]:
    old_header, header = ((it / "paimon.h").read_text() for it in (frozen / "paimon", INCLUDE))
    old, new = c_interface(old_header), c_interface(header)
    old_version, version = (int(str(it.pop(f"constant {VERSION}"))) for it in (old, new))
    for name, was in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif new[name] != was:
            yield f"{name} was {was}, and is {new[name]}"
    added = sorted(new.keys() - old.keys())
    if version < old_version + bool(added):
        yield f"{VERSION} is {version}, and was {old_version} without these: {added}"

    loaded = ctypes.CDLL(str(library))
    for function in c_header.functions(header):
        if not hasattr(loaded, function.name):
            yield f"the library does not export {function.name}"
        if OF_PAIMON_RUST.fullmatch(function.name):
            yield f"{function.name} is a name of paimon-rust's C binding"

    old_cpp = cpp_header.declarations((frozen / "paimon" / "paimon.hpp").read_text())
    cpp = cpp_header.declarations(cpp_header.in_one_file(INCLUDE / "paimon.hpp"))
    yield from (f"C++ has lost `{declaration}`" for declaration in sorted(old_cpp - cpp))
    old_names = set((frozen / "names.txt").read_text().splitlines())
    yield from (f"{name} is gone" for name in sorted(old_names - other_names(library)))


def freeze(library: Path, frozen: Path) -> None:
    release = ctypes.CDLL(str(library)).paimon_release_version
    release.restype = ctypes.c_char_p
    banner = BANNER.format(release().decode())
    header = frozen / "paimon" / "paimon.h"
    if header.exists() and not header.read_text().startswith(banner):
        sys.exit(f"{frozen} is another release's. If this one adds anything, raise {VERSION}.")
    (frozen / "paimon").mkdir(parents=True, exist_ok=True)
    files = {
        "paimon/paimon.h": banner + c_header.without_comments((INCLUDE / "paimon.h").read_text()),
        "paimon/paimon.hpp": f"{banner}#pragma once\n"
        + cpp_header.in_one_file(INCLUDE / "paimon.hpp"),
        "names.txt": "".join(f"{name}\n" for name in sorted(other_names(library))),
    }
    for name, content in files.items():
        (frozen / name).write_text(content)


def main() -> None:
    match sys.argv[1:]:
        case ["freeze", library, frozen]:
            freeze(Path(library), Path(frozen))
        case ["check", library, *releases] if releases:
            for frozen in releases:
                if found := list(breaks(Path(library), Path(frozen))):
                    sys.exit("\n  ".join([f"FAILED  the interface breaks with {frozen}:", *found]))
                print(f"ok      all of {frozen} is still offered")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
