"""Filters cbindgen's output: spells out Rust's aliases and lays out the prototypes."""

import re
import sys

WIDTH = 100
PROTOTYPE = re.compile(r"^(\w[\w *]*?\bpaimon_\w+)\((.*?)\);$", re.MULTILINE | re.DOTALL)
CALLBACK = re.compile(r"^( *\w[\w *]*\(\*\w+\))\((.*?)\);$", re.MULTILINE | re.DOTALL)
SPELLINGS = {
    r"\bStatus ": "paimon_error *",
    r"\bStatus\b": "paimon_error *",
    r"\bconst Text \*": "const char *const *",
    r"\bText ": "const char *",
    r"(?<!typedef )\bstruct (?=paimon_)": "",
    r"(?<!struct )\b(?=Arrow(Array|Schema|ArrayStream) \*)": "struct ",
}


def spell_out(line: str) -> str:
    if not line.startswith((" *", "   *")):
        for pattern, spelling in SPELLINGS.items():
            line = re.sub(pattern, spelling, line)
    return line


def lay_out(prototype: re.Match[str]) -> str:
    head = prototype[1]
    parameters = [parameter.strip() for parameter in prototype[2].split(",")]
    whole = f"{head}({', '.join(parameters)});"
    line_break = "\n" + " " * (len(head) - len(head.lstrip()) + 4)
    broken = f"{head}({line_break}" + f",{line_break}".join(parameters) + ");"
    return whole if len(whole) <= WIDTH else broken


def main() -> None:
    header = "".join(map(spell_out, sys.stdin))
    undocumented = re.findall(r"(?<!\*/)\n\w[\w *]*?\b(paimon_\w+)\(", header)
    if undocumented:
        sys.exit(f"exports without a doc comment: {', '.join(undocumented)}")
    sys.stdout.write(CALLBACK.sub(lay_out, PROTOTYPE.sub(lay_out, header)))


if __name__ == "__main__":
    main()
