"""Committing."""

from ctypes import c_int64

from .native import Context, Handle, Options, produce
from .table import Table

BATCH_COMMIT = 2**63 - 1


class CommitMessages(Handle):
    KIND = "commit_messages"


class Commit(Handle):
    KIND = "commit"

    def __init__(
        self,
        table: Table,
        user: str | None = None,
        options: Options = None,
        branch: str | None = None,
    ) -> None:
        self.open_with("commit_new", Context("commit", table, user).configure(options, branch))

    def apply(self, messages: CommitMessages, identifier: int = BATCH_COMMIT) -> int:
        """The id of the new snapshot, or 0 if there was nothing to commit."""
        return int(produce(c_int64, "commit_apply", self, messages, c_int64(identifier)))
