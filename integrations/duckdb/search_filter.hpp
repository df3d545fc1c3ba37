// The condition that rows must meet before they are searched. A WHERE would apply afterwards.
#pragma once

#include "source.hpp"

namespace duckdb::lake {

// Of SQL text. It refers to the source's columns by position.
unique_ptr<Expression> BindSearchFilter(ClientContext& context, const Source& source,
                                        const std::string& text);

// Gives it to libpaimon if that can test it, and otherwise finds the ids of the rows that pass.
void ApplySearchFilter(ClientContext& context, Source& source, const Expression& filter,
                       paimon::ScanContextBuilder& search);

}  // namespace duckdb::lake
