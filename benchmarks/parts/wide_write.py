"""The memory and the open files of writing 4 GiB into 1,000 partitions of a primary-key table.

Every batch has rows of every partition, and is made just before it is written.
"""

import os
import resource
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from libpaimon import Runtime, Table

from ..bench import Bench
from ..contenders.ours import Ours
from ..data.dataset import table_in
from ..data.rows import uniform
from ..measure import PeakMemory, expect, expect_at_most, timer
from ..processes import isolated
from ..report import Figures

_BATCH_ROWS = 50_000
# So many take 4 GiB.
_BATCHES = 693
_MOST_MEBIBYTES = 640
_MOST_OPEN_FILES = 256
_OPTIONS = {"bucket": "1", "write-buffer-size": "256mb"}


def run(bench: Bench) -> Iterator[Figures]:
    batches, partitions = bench.count(_BATCHES, least=1), bench.count(1000, least=10)
    with bench.scratch() as warehouse:
        path = table_in(warehouse)
        Ours().create(path, _batch(0, partitions).schema, ["part", "id"], ["part"], _OPTIONS)
        seconds, grown, open_files = isolated(_write, path, batches, partitions)
        expect("rows stored", Ours().plan(path), batches * _BATCH_ROWS)
        expect_at_most("MiB that the process grew", grown, _MOST_MEBIBYTES)
        row = [partitions, seconds, grown, open_files, len(list(path.rglob("*.parquet")))]
    header = ["Partitions", "Seconds", "Peak MiB", "Open files", "Data files"]
    yield Figures("Memory of a wide write", header, [row])


class _OpenFiles(threading.Thread):
    """Samples their number. The hard limit catches what falls between two samples."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        resource.setrlimit(resource.RLIMIT_NOFILE, (_MOST_OPEN_FILES, _MOST_OPEN_FILES))
        self.peak = 0

    def run(self) -> None:
        while True:
            self.peak = max(self.peak, len(os.listdir("/proc/self/fd")))
            time.sleep(0.01)


def _write(path: Path, batches: int, partitions: int) -> tuple[float, int, int]:
    table, open_files, memory = Table.open(Runtime(), path), _OpenFiles(), PeakMemory()
    open_files.start()
    seconds = timer(table.write, (_batch(it, partitions) for it in range(batches)))()
    return seconds, memory.mebibytes(), open_files.peak


def _batch(number: int, partitions: int) -> pa.RecordBatch:
    rows = np.arange(_BATCH_ROWS)
    ids = (rows * 7919 % _BATCH_ROWS << 20) + number
    scores = pa.array(uniform(ids, 1))
    columns = {
        "id": ids,
        "part": (rows % partitions).astype(np.int32),
        "score": scores,
        "note": pc.utf8_lpad(scores.cast(pa.string()), 100, "x"),
    }
    return pa.record_batch(columns)
