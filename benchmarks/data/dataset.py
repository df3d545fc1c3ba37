"""An input that is built once and then kept."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from ..contenders.implementation import Implementation, Options
from .digest import Digest
from .rows import BATCH_ROWS

# What reads of an input must give, by name. The whole table is `all`.
Expected = dict[str, Digest]
Builder = Callable[["Dataset"], Expected]

# Another version of polars has other checksums.
_EXPECTED_FILE = f"expected-polars-{version('polars')}.json"


def scaled(at_full_scale: int, scale: float, least: int) -> int:
    return max(least, round(at_full_scale * scale))


def table_in(warehouse: Path) -> Path:
    return warehouse / "bench.db" / "t"


@dataclass(frozen=True)
class Dataset:
    """The folder is a warehouse. Nothing in it changes once the expected results are there."""

    folder: Path
    scale: float

    @property
    def table(self) -> Path:
        return table_in(self.folder)

    def count(self, at_full_scale: int, least: int = 1000) -> int:
        return scaled(at_full_scale, self.scale, least)

    def is_built(self) -> bool:
        return (self.folder / _EXPECTED_FILE).exists()

    def build(self, builder: Builder) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        expected = builder(self)
        # Write-back would disturb the timings.
        for path in filter(Path.is_file, self.folder.rglob("*")):
            with path.open("rb") as file:
                os.fsync(file)
        (self.folder / _EXPECTED_FILE).write_text(json.dumps(expected))

    def fill(
        self,
        writer: Implementation,
        commits: Iterable[pa.Table],
        keys: Sequence[str] = (),
        partitions: Sequence[str] = (),
        options: Options | None = None,
    ) -> None:
        """Creates the table with the columns of the first commit, and makes each commit."""
        for number, rows in enumerate(commits):
            if number == 0:
                writer.create(self.table, rows.schema, keys, partitions, options)
            writer.write(self.table, rows.to_batches(BATCH_ROWS))

    def expected(self) -> Expected:
        stored = json.loads((self.folder / _EXPECTED_FILE).read_text())
        return {name: Digest(*pair) for name, pair in stored.items()}

    def files(self, pattern: str) -> list[Path]:
        return sorted(self.table.rglob(pattern))

    def clone_table(self, warehouse: Path) -> Path:
        """The clone may be changed, and no cache knows its path."""
        return shutil.copytree(self.table, table_in(warehouse), copy_function=_link_or_copy)


def _link_or_copy(source: str, target: str) -> None:
    """Hints such as LATEST may be overwritten in place; every other file is immutable."""
    if Path(source).parent.name == "snapshot":
        shutil.copy(source, target)
    else:
        os.link(source, target)
