"""Expiry, tags, rollback, consumers and orphan cleaning."""

from ctypes import byref, c_int64, c_uint64
from dataclasses import dataclass

from .native import call, produce, produce_strings
from .table import Table


@dataclass
class Maintenance:
    table: Table

    def expire_snapshots(self) -> int:
        return int(produce(c_uint64, "table_expire_snapshots", self.table))

    def expire_changelog(self) -> int:
        return int(produce(c_uint64, "table_expire_changelog", self.table))

    def expire_partitions(self) -> list[str]:
        return produce_strings("table_expire_partitions", self.table)

    def expire_tags(self) -> list[str]:
        return produce_strings("table_expire_tags", self.table)

    def expire_consumers(self) -> list[str]:
        return produce_strings("table_expire_consumers", self.table)

    def rollback_to_snapshot(self, snapshot_id: int) -> None:
        call("table_rollback_to_snapshot", self.table, c_int64(snapshot_id))

    def rollback_to_tag(self, name: str) -> None:
        call("table_rollback_to_tag", self.table, name)

    def remove_orphan_files(self, older_than_millis: int = 0, dry_run: bool = False) -> list[str]:
        cutoff = c_int64(older_than_millis)
        return produce_strings("table_remove_orphan_files", self.table, cutoff, dry_run)

    def collect_blob_packs(
        self, older_than_millis: int = 0, dry_run: bool = False
    ) -> tuple[list[str], int]:
        """The packs' paths, and their size in all."""
        cutoff, size = c_int64(older_than_millis), c_uint64()
        paths = produce_strings(
            "table_collect_blob_packs", self.table, cutoff, dry_run, byref(size)
        )
        return paths, size.value

    def create_tag(self, name: str, snapshot_id: int = 0, lifetime_millis: int = 0) -> None:
        call("table_create_tag", self.table, name, c_int64(snapshot_id), c_uint64(lifetime_millis))

    def replace_tag(self, name: str, snapshot_id: int = 0, lifetime_millis: int = 0) -> None:
        call("table_replace_tag", self.table, name, c_int64(snapshot_id), c_uint64(lifetime_millis))

    def rename_tag(self, name: str, new_name: str) -> None:
        call("table_rename_tag", self.table, name, new_name)

    def delete_tag(self, name: str) -> None:
        call("table_delete_tag", self.table, name)

    def tags(self) -> dict[str, int]:
        """Each tag's snapshot."""
        names = produce_strings("table_list_tags", self.table)
        return {name: produce(c_int64, "table_get_tag", self.table, name) for name in names}

    def consumers(self) -> dict[str, int]:
        """Each consumer's next snapshot."""
        ids = produce_strings("table_list_consumers", self.table)
        return {id: produce(c_int64, "table_get_consumer", self.table, id) for id in ids}

    def reset_consumer(self, id: str, next_snapshot_id: int) -> None:
        call("table_reset_consumer", self.table, id, c_int64(next_snapshot_id))

    def delete_consumer(self, id: str) -> None:
        call("table_delete_consumer", self.table, id)
