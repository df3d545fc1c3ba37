"""Reads and writes beside the faster peer, and beside the floor of plain Parquet."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from .. import chart, tasks
from ..bench import Bench
from ..data import java, lineitems
from ..data.dataset import Builder, Dataset
from ..race import FLOORS, OURS, PEERS, race
from ..report import Cell, Figures, figure, progress


class Workload(NamedTuple):
    task: type[tasks.Task]
    input: Builder


WORKLOADS = {
    "append-scan": Workload(tasks.Scan, lineitems.append_table),
    "append-filter": Workload(tasks.FilteredScan, lineitems.append_table),
    "pk-merge-scan": Workload(tasks.Scan, lineitems.pk_table),
    "pk-merge-string-key": Workload(tasks.Scan, lineitems.string_key_table),
    "partial-update-scan": Workload(tasks.Scan, lineitems.partial_update_table),
    "data-evolution-scan": Workload(tasks.Scan, lineitems.data_evolution_table),
    "blob-scan": Workload(tasks.Scan, lineitems.blob_table),
    "plan": Workload(tasks.Plan, lineitems.plan_table),
    "point-lookup": Workload(tasks.PointLookup, lineitems.pk_table),
    "append-write": Workload(tasks.AppendWrite, lineitems.append_batches),
    "pk-write": Workload(tasks.KeyedWrite, lineitems.shuffled_batches),
    "small-commits": Workload(tasks.SmallCommits, lineitems.one_row_batches),
    "full-compaction": Workload(tasks.Compaction, lineitems.pk_table),
}


def run(bench: Bench, names: Sequence[str]) -> Iterator[Figures]:
    speed_ups = {}
    beside_peers: list[list[Cell]] = []
    beside_floor: list[list[Cell]] = []
    for name in names:
        task, builder = WORKLOADS[name]
        data = bench.input(builder.__name__, builder)
        # No floor plans or looks up, and pypaimon cannot compact.
        groups = [[OURS], PEERS[:1] if task is tasks.Compaction else PEERS]
        results = race(bench, task, data, [*groups, FLOORS] if task.has_floor else groups)
        times = (f"{it.name} {figure(it.timings.seconds)} s" for it in results)
        progress(f"{name}: {', '.join(times)}")

        ours, peer = results[:2]
        speed_ups[name] = peer.timings.over(ours.timings)
        ratios = peer.timings.ratios(ours.timings)
        beside_peers.append(
            [
                f"`{name}`",
                f"**{figure(speed_ups[name])}** ({figure(min(ratios))} to {figure(max(ratios))})",
                f"{figure(ours.timings.seconds)} / {figure(peer.timings.seconds)}",
                f"{figure(ours.peak_mebibytes)} / {figure(peer.peak_mebibytes)}",
            ]
        )
        if task.has_floor:
            over_floor = ours.timings.over(results[2].timings)
            on_javas_files = _on_javas_files(bench, task, data)
            beside_floor.append([f"`{name}`", over_floor, on_javas_files, ours.peak_mebibytes])

    header = ["Workload", "Speed-up", "Seconds, libpaimon / peer", "Peak MiB, libpaimon / peer"]
    yield Figures("Beside other implementations", header, beside_peers)
    if beside_floor:
        header = ["Workload", "paimon-rust's files", "Java's files", "Peak MiB"]
        yield Figures("Beside plain Parquet", header, beside_floor)
    file = bench.directory / "performance.svg"
    file.write_text(chart.svg(speed_ups))
    progress(f"The chart is {file}")


def _on_javas_files(bench: Bench, task: type[tasks.Task], data: Dataset) -> Cell:
    """A scan's time over the floor's, if there is a Java Paimon to write them."""
    class_path = java.class_path()
    if class_path is None or not issubclass(task, tasks.Scan):
        return ""
    copy = bench.input(f"{data.folder.name}-by-java", partial(java.copy, class_path, data))
    ours, floor = race(bench, task, copy, [[OURS], FLOORS])
    return ours.timings.over(floor.timings)
