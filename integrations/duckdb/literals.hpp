// DuckDB's values as libpaimon's literals.
#pragma once

#include <duckdb/common/types/value.hpp>
#include <paimon/paimon.hpp>

namespace duckdb::lake {

// False if the value is none that both sides compare alike.
bool AppendLiteral(const Value& value, paimon::Literals& literals);

}  // namespace duckdb::lake
