// What users write in SQL, as libpaimon's text and numbers.
#pragma once

#include <duckdb/common/types/value.hpp>
#include <duckdb/parser/parsed_expression.hpp>

#include "errors.hpp"

namespace duckdb::lake {

// `what` names the value in the error for a NULL.
std::string TextOf(const Value& value, const std::string& what);

// Of a list. NULL has none.
std::vector<std::string> TextsOf(const Value& list, const std::string& what);

// Of a map or a struct. NULL has none.
std::map<std::string, Value> EntriesOf(const Value& map);
paimon::Options OptionsOf(const Value& map);

// Of a WITH or SET clause.
paimon::Options OptionsOf(ClientContext& context,
                          const case_insensitive_map_t<unique_ptr<ParsedExpression>>& clause);

// Refuses an expression that calls a function, which may give another value next time.
Value ConstantValue(ClientContext& context, const ParsedExpression& expression,
                    const std::string& what);

// Of a TIMESTAMPTZ, since 1970.
inline int64_t MillisOf(const Value& time) { return time.GetValueUnsafe<int64_t>() / 1000; }

}  // namespace duckdb::lake
