"""A small ctypes binding of paimon.h, for the tests and the adapter. One module per feature."""

from .branches import Branches as Branches
from .catalog import Catalog as Catalog
from .catalog import TableDefinition as TableDefinition
from .catalog import split_table_path as split_table_path
from .commit import BATCH_COMMIT as BATCH_COMMIT
from .commit import Commit as Commit
from .commit import CommitMessages as CommitMessages
from .compact import Compaction as Compaction
from .compact import CompactTask as CompactTask
from .lookup import Lookup as Lookup
from .maintenance import Maintenance as Maintenance
from .native import Code as Code
from .native import PaimonError as PaimonError
from .predicate import Predicate as Predicate
from .read import Read as Read
from .runtime import Runtime as Runtime
from .scan import Plan as Plan
from .scan import Scan as Scan
from .scan import Split as Split
from .storage import FileSystem as FileSystem
from .storage import Scope as Scope
from .stream import StreamScan as StreamScan
from .table import Table as Table
from .write import Write as Write
from .write import route as route
from .write import write_and_commit as write_and_commit
