// DuckDB's filter expressions as libpaimon's predicates.
#pragma once

#include <optional>
#include <vector>

#include "duckdb_api.hpp"

namespace duck {

// A predicate that keeps at least the rows that the expression keeps, if one can be found.
// `columns` are the names of the columns that the expression refers to by index.
std::optional<paimon::Predicate> Translate(duckdb_v2_expression_handle expression,
                                           const std::vector<std::string>& columns);

// `op` is PAIMON_OP_AND or PAIMON_OP_OR.
paimon::Result<paimon::Predicate> Combine(int32_t op, const std::vector<paimon::Predicate>& parts);

}  // namespace duck
