"""Committing."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import c_int32, c_int64, c_size_t
from typing import Self

from .native import Context, Handle, Options, call, get, pairs, produce, produce_bytes, texts
from .table import Table

BATCH_COMMIT = 2**63 - 1


class CommitMessages(Handle):
    KIND = "commit_messages"

    def __init__(self, *parts: "CommitMessages") -> None:
        self.open_with("commit_messages_new")
        for part in parts:
            call("commit_messages_append", self, part)

    def __len__(self) -> int:
        return int(get(c_size_t, "commit_messages_count", self))

    def set_watermark(self, watermark: int) -> None:
        call("commit_messages_set_watermark", self, c_int64(watermark))

    def set_property(self, key: str, value: str) -> None:
        call("commit_messages_set_property", self, key, value)

    def serialize(self, version: int = 0) -> bytes:
        return produce_bytes("commit_messages_serialize", self, c_int32(version))

    def serialize_one(self, index: int, version: int = 0) -> bytes:
        name = "commit_messages_serialize_one"
        return produce_bytes(name, self, c_size_t(index), c_int32(version))

    def serialize_committable(self, identifier: int, message_version: int = 0) -> bytes:
        name = "commit_messages_serialize_committable"
        return produce_bytes(name, self, c_int64(identifier), c_int32(message_version))

    @classmethod
    def deserialize(cls, data: bytes, version: int = 0) -> Self:
        name = "commit_messages_deserialize"
        return cls.made_by(name, data, c_size_t(len(data)), c_int32(version))

    @classmethod
    def deserialize_one(cls, data: bytes, version: int = 0) -> Self:
        name = "commit_messages_deserialize_one"
        return cls.made_by(name, data, c_size_t(len(data)), c_int32(version))

    @classmethod
    def deserialize_committable(cls, data: bytes, version: int = 0) -> tuple[int, Self]:
        name, identifier = "commit_messages_deserialize_committable", c_int64()
        size = c_size_t(len(data))
        messages = cls.made_by(name, data, size, c_int32(version), ctypes.byref(identifier))
        return identifier.value, messages


class Commit(Handle):
    """Its methods return the id of the new snapshot, or 0 if there was nothing to commit."""

    KIND = "commit"

    def __init__(
        self,
        table: Table,
        user: str | None = None,
        options: Options = None,
        branch: str | None = None,
        overwrite: Mapping[str, str] | None = None,
    ) -> None:
        context = Context("commit", table, user).configure(options, branch)
        if overwrite is not None:
            context.set("overwrite", *pairs(overwrite))
        self.open_with("commit_new", context)

    def apply(self, messages: CommitMessages, identifier: int = BATCH_COMMIT) -> int:
        return int(produce(c_int64, "commit_apply", self, messages, c_int64(identifier)))

    def filter_and_apply(self, messages: CommitMessages, identifier: int = BATCH_COMMIT) -> int:
        return int(produce(c_int64, "commit_filter_and_apply", self, messages, c_int64(identifier)))

    def abort(self, messages: CommitMessages) -> None:
        call("commit_abort", self, messages)

    def truncate(self) -> int:
        return int(produce(c_int64, "commit_truncate", self))

    def drop_partitions(self, specs: Sequence[Mapping[str, str]]) -> int:
        flat, _ = texts(item for spec in specs for pair in spec.items() for item in pair)
        counts = (c_size_t * len(specs))(*map(len, specs))
        name = "commit_drop_partitions"
        return int(produce(c_int64, name, self, flat, counts, c_size_t(len(specs))))
