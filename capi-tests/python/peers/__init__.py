"""Other Paimon implementations, and ours, behind the same few methods.

Tables are named by path, `<warehouse>/<db>.db/<table>`. A row is a tuple of the values that
pyarrow's `to_pylist` gives, and reads return their rows in the order of `ordered`.
"""

from .java import Java, JavaError
from .ours import Ours
from .python import PaimonRust, PyPaimon
from .values import Row, ordered, rows_of

__all__ = ["Java", "JavaError", "Ours", "PaimonRust", "PyPaimon", "Row", "ordered", "rows_of"]
