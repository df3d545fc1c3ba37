"""Scopes."""

from ctypes import c_char_p, c_int64, c_size_t
from typing import TypeVar

from .native import Context, Handle, get, produce, unsigned

Bound = TypeVar("Bound", bound=Handle)


class Scope(Handle):
    """A deadline and a memory limit for some work, which any thread can also cancel."""

    KIND = "scope"

    def __init__(self, timeout_millis: int | None = None, memory_limit: int | None = None) -> None:
        context = Context("scope")
        for setting, value in (("timeout", timeout_millis), ("memory_limit", memory_limit)):
            if value is not None:
                context.set(setting, unsigned(value, setting))
        self.open_with("scope_new", context)

    def over(self, handle: Bound) -> Bound:
        """A copy of a runtime, catalog, table or read that works under this scope."""
        return handle.made_by(f"{handle.KIND}_with_scope", handle, self)

    def cancel(self) -> None:
        get(None, "scope_cancel", self)

    def metrics(self) -> dict[str, int]:
        metrics: dict[str, int] = {}
        while name := get(c_char_p, "metric_name", c_size_t(len(metrics))):
            metrics[name.decode()] = produce(c_int64, "scope_get_metric", self, name)
        return metrics
