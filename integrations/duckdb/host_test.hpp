// Lets libpaimon run a filter of DuckDB's on a column, before it decodes the others.
#pragma once

#include "source.hpp"

namespace duckdb::lake {

// The read must project the column, and the filter must drop nulls. Rows that it fails on are kept,
// with those near them: they may be old versions, which no query sees.
void AddHostTest(ClientContext& context, const paimon::Read& read, const Column& column,
                 const Expression& filter);

// False only if the filter is sure to drop nulls.
bool MayKeepNull(ClientContext& context, const Column& column, const Expression& filter);

}  // namespace duckdb::lake
