"""Apache Paimon tables as Arrow data: a thin layer over the C interface of libpaimon.

    table = libpaimon.open_table("lake/shop.db/orders")
    cheap = table.read(["id", "item"], filter=("<", "price", 20)).to_arrow()

docs/integrations/python.md is the manual, and later releases keep what it shows.
"""

from .alter import Position, SchemaChanges
from .blob import Blob, BlobDescriptor
from .branches import Branches
from .catalog import Catalog, TableDefinition
from .commit import Commit, CommitMessages
from .compact import Compaction, CompactTask, Goal
from .edit import Edit
from .lookup import Lookup
from .maintenance import Maintenance
from .native import Code, PaimonError
from .opening import create_table, open_catalog, open_table
from .predicate import ColumnPath, Predicate
from .read import Read
from .rows import Rows
from .runtime import Runtime
from .scan import Plan, Scan, Split
from .scope import Scope
from .search import Search
from .stream import StreamScan
from .table import Table
from .update import Update
from .write import Write

# What the manual shows.
__all__ = [
    "Catalog",
    "Code",
    "PaimonError",
    "Rows",
    "Runtime",
    "Scope",
    "Table",
    "TableDefinition",
    "create_table",
    "open_catalog",
    "open_table",
]

# The rest of the C interface, step by step. These may still change.
__all__ += [
    "Blob",
    "BlobDescriptor",
    "Branches",
    "ColumnPath",
    "Commit",
    "CommitMessages",
    "CompactTask",
    "Compaction",
    "Edit",
    "Goal",
    "Lookup",
    "Maintenance",
    "Plan",
    "Position",
    "Predicate",
    "Read",
    "Scan",
    "SchemaChanges",
    "Search",
    "Split",
    "StreamScan",
    "Update",
    "Write",
]
