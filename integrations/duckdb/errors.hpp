// libpaimon's errors as DuckDB's exceptions.
#pragma once

#include <duckdb/common/exception.hpp>
#include <paimon/paimon.hpp>

namespace duckdb::lake {

// Never DuckDB's own INTERNAL, after which it would refuse to use the database.
inline void Check(const paimon::Status& status) {
  switch (status.code()) {
    case PAIMON_OK:
      return;
    case PAIMON_CANCELLED:
      throw InterruptException();
    case PAIMON_INVALID_ARGUMENT:
      throw InvalidInputException(status.ToString());
    case PAIMON_UNSUPPORTED:
      throw NotImplementedException(status.ToString());
    case PAIMON_PERMISSION_DENIED:
      throw PermissionException(status.ToString());
    case PAIMON_MEMORY_LIMIT:
      throw OutOfMemoryException(status.ToString());
    case PAIMON_CONFLICT:
      throw TransactionException(status.ToString());
    default:
      throw IOException(status.ToString());
  }
}

template <class T>
T Take(paimon::Result<T> result) {
  Check(result.status());
  return std::move(result).value();
}

}  // namespace duckdb::lake
