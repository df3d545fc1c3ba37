"""Running part of a test in the child of a `fork`."""

import os
import traceback
import warnings
from collections.abc import Callable


def passes_in_child(work: Callable[[], object]) -> bool:
    """Whether `work` returns in a forked child, which then ends without any cleaning up."""
    with warnings.catch_warnings():
        # Python warns of a fork beside other threads, and that is the case to test.
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        child = os.fork()
    if child == 0:
        status = 1
        try:
            work()
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0
