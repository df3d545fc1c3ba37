"""The kinds of work that contenders race on, how each is checked, and its floor."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .contenders.filters import Filter
from .contenders.floors import Floor, read_bytes
from .contenders.implementation import Implementation
from .data import lineitems
from .data.dataset import Dataset, table_in
from .data.digest import count, digest
from .data.rows import KEY
from .measure import expect
from .threads import on_all_cores, shares

# A peer's lookups stop after this time and this many keys; the rest are extrapolated.
_LOOKUP_SECONDS, _LOOKUP_SAMPLE = 2, 20


class Task(ABC):
    """Only `run` and `run_floor` are timed."""

    has_floor = True
    writes = False

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.expected = data.expected()
        # What the last run would have needed beyond its time, had it not stopped early.
        self.seconds_left = 0.0

    def prepare(self, paimon: Implementation, warehouse: Path) -> Path:
        """Gives the table for one run."""
        return self.data.clone_table(warehouse)

    @abstractmethod
    def run(self, paimon: Implementation, table: Path) -> None: ...

    def verify(self, paimon: Implementation, table: Path) -> None:
        """Checks the last run. If the task writes, a peer does so in another process."""
        expect("rows", digest(paimon.read(table)), self.expected["all"])

    def run_floor(self, floor: Floor, folder: Path) -> None:
        raise NotImplementedError


class Scan(Task):
    """Streams every batch and drops it."""

    columns: Sequence[str] | None = None
    filter: Filter = ()
    result = "all"

    def run(self, paimon: Implementation, table: Path) -> None:
        rows = count(paimon.read(table, self.columns, self.filter))
        expect("row count", rows, self.expected[self.result].rows)

    def verify(self, paimon: Implementation, table: Path) -> None:
        rows = digest(paimon.read(table, self.columns, self.filter))
        expect("rows", rows, self.expected[self.result])

    def run_floor(self, floor: Floor, folder: Path) -> None:
        on_all_cores(floor.scan, self.data.files("*.parquet"))
        on_all_cores(read_bytes, self.data.files("*.blob"))


class FilteredScan(Scan):
    columns = lineitems.FILTER_COLUMNS
    filter = lineitems.FILTER
    result = "filtered"

    def run_floor(self, floor: Floor, folder: Path) -> None:
        rows = floor.count(self.data.files("*.parquet"), lineitems.FILTER_COLUMNS, self.filter)
        expect("row count", rows, self.expected[self.result].rows)


class Plan(Task):
    has_floor = False

    def run(self, paimon: Implementation, table: Path) -> None:
        filters = lineitems.PLAN_FILTERS
        self._planned = {name: paimon.plan(table, filter) for name, filter in filters.items()}

    def verify(self, paimon: Implementation, table: Path) -> None:
        expect("rows planned", self._planned, {name: it.rows for name, it in self.expected.items()})


class PointLookup(Task):
    """Opens the table, and then looks up one key at a time."""

    has_floor = False

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self._keys = lineitems.lookup_keys(data)

    def run(self, paimon: Implementation, table: Path) -> None:
        patience = np.inf if paimon.has_lookups else _LOOKUP_SECONDS * self.data.scale
        lookup = paimon.open_lookup(table, KEY)
        self._found: list[list[pa.RecordBatch]] = []
        self.seconds_left = 0
        times = [time.perf_counter()]
        for done, key in enumerate(self._keys.tolist(), 1):
            self._found.append(lookup(key))
            times.append(time.perf_counter())
            if done >= _LOOKUP_SAMPLE and times[-1] - times[0] > patience:
                # The median, since a few lookups may have paid for building caches.
                pace = float(np.median(np.diff(times[-_LOOKUP_SAMPLE:])))
                if (left := pace * (len(self._keys) - done)) > patience:
                    self.seconds_left = left
                    return

    def verify(self, paimon: Implementation, table: Path) -> None:
        keys = self._keys[: len(self._found)]
        rows = pa.Table.from_batches([it for found in self._found for it in found if len(it)])
        expected = lineitems.pk_table_rows(self.data, keys)
        expect("rows", digest([rows.combine_chunks()]), digest([expected]))
        for key, found in zip(keys.tolist(), self._found, strict=True):
            if count(found):
                expect("key", [it for batch in found for it in batch[KEY].to_pylist()], [key])


class AppendWrite(Task):
    """Writes and commits batches that are already in memory."""

    writes = True

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.batches = lineitems.load_batches(data)

    def prepare(self, paimon: Implementation, warehouse: Path) -> Path:
        paimon.create(table_in(warehouse), self.batches[0].schema)
        return table_in(warehouse)

    def run(self, paimon: Implementation, table: Path) -> None:
        paimon.write(table, self.batches)

    def run_floor(self, floor: Floor, folder: Path) -> None:
        numbered = list(enumerate(shares(self.batches)))
        on_all_cores(lambda share: floor.write(share[1], folder / f"{share[0]}.parquet"), numbered)


class KeyedWrite(AppendWrite):
    def prepare(self, paimon: Implementation, warehouse: Path) -> Path:
        paimon.create(table_in(warehouse), self.batches[0].schema, [KEY], [], lineitems.PK_OPTIONS)
        return table_in(warehouse)

    def verify(self, paimon: Implementation, table: Path) -> None:
        super().verify(paimon, table)
        _expect_sorted_files(table)
        # Keys are only found again when they are in the right bucket.
        lookup = paimon.open_lookup(table, KEY)
        for batch in self.batches[:: max(1, len(self.batches) // 8)]:
            key = batch[KEY][0].as_py()
            expect(f"rows with the key {key}", count(lookup(key)), 1)


class SmallCommits(KeyedWrite):
    has_floor = False

    def run(self, paimon: Implementation, table: Path) -> None:
        for batch in self.batches:
            paimon.write(table, [batch])

    def verify(self, paimon: Implementation, table: Path) -> None:
        super().verify(paimon, table)
        expect("snapshots", len(list(table.glob("snapshot/snapshot-*"))), len(self.batches))


class Compaction(Task):
    writes = True

    def run(self, paimon: Implementation, table: Path) -> None:
        paimon.compact(table)

    def verify(self, paimon: Implementation, table: Path) -> None:
        super().verify(paimon, table)
        _expect_sorted_files(table)
        expect("rows stored", paimon.plan(table), self.expected["all"].rows)

    def run_floor(self, floor: Floor, folder: Path) -> None:
        files = self.data.files("*.parquet")
        share = self.expected["all"].rows / sum(pq.read_metadata(it).num_rows for it in files)
        on_all_cores(lambda file: floor.rewrite(file, share, folder / file.name), files)


def _expect_sorted_files(table: Path) -> None:
    """A reader would not notice as long as it has nothing to merge."""
    for file in table.rglob("*.parquet"):
        keys = pq.ParquetFile(file).read([KEY])[0].to_numpy()
        expect(f"keys out of order in {file.name}", int((np.diff(keys) <= 0).sum()), 0)
