"""Child processes, which keep one contender's memory and caches from another's."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

T = TypeVar("T")

# Children are forked from a server that has imported the suite, but has loaded no implementation.
PRELOADED = ["benchmarks.parts"]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(PRELOADED)


class ChildError(Exception):
    """The child raised an exception, whose traceback is the message, or it died."""


class Child:
    """Holds the object that `factory` makes in another process, until it is closed."""

    def __init__(self, factory: Callable[[], object]) -> None:
        self._pipe, theirs = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_serve, args=(theirs, factory), daemon=True)
        self._process.start()
        theirs.close()
        self._answer(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, method: str, timeout: float | None = None) -> Any:
        self._pipe.send(method)
        return self._answer(timeout)

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _answer(self, timeout: float | None) -> Any:
        if not self._pipe.poll(timeout):
            self.close()
            raise TimeoutError
        try:
            failure, result = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            failure = f"it ended with status {self._process.exitcode}"
        if failure:
            self.close()
            raise ChildError(failure)
        return result


def isolated(function: Callable[..., T], *arguments: object) -> T:
    """Calls the function in a new process."""
    with Child(partial(partial, function, *arguments)) as child:
        result: T = child.call("__call__")
    return result


def _serve(pipe: Connection, factory: Callable[[], object]) -> None:
    os.dup2(2, 1)  # Standard output belongs to the report.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        target = factory()
        pipe.send((None, None))
        while True:
            pipe.send((None, getattr(target, pipe.recv())()))
    except EOFError:
        return
    except BaseException:  # A peer's panic is not an Exception.
        pipe.send((traceback.format_exc(), None))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
