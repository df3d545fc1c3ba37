#include "values.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression_binder/constant_binder.hpp>

namespace duckdb::lake {
namespace {

// A name may be that of a function too, as current_date is.
bool HasOnlyLiterals(const ParsedExpression& expression) {
  const ExpressionClass kind = expression.GetExpressionClass();
  bool only = kind == ExpressionClass::FUNCTION ? expression.Cast<FunctionExpression>().IsOperator()
                                                : kind != ExpressionClass::COLUMN_REF;
  ParsedExpressionIterator::EnumerateChildren(
      expression, [&](const ParsedExpression& part) { only = only && HasOnlyLiterals(part); });
  return only;
}

}  // namespace

std::string TextOf(const Value& value, const std::string& what) {
  if (value.IsNull()) throw InvalidInputException(what + " is NULL");
  return value.ToString();
}

std::vector<std::string> TextsOf(const Value& list, const std::string& what) {
  std::vector<std::string> texts;
  if (list.IsNull()) return texts;
  for (const Value& item : ListValue::GetChildren(list)) texts.push_back(TextOf(item, what));
  return texts;
}

std::map<std::string, Value> EntriesOf(const Value& map) {
  std::map<std::string, Value> entries;
  if (map.IsNull()) return entries;
  const LogicalType text = LogicalType::VARCHAR;
  const Value texts = map.DefaultCastAs(LogicalType::MAP(text, text));
  for (const Value& entry : MapValue::GetChildren(texts)) {
    const auto& pair = StructValue::GetChildren(entry);
    entries[StringValue::Get(pair[0])] = pair[1];
  }
  return entries;
}

paimon::Options OptionsOf(const Value& map) {
  paimon::Options options;
  for (const auto& [key, value] : EntriesOf(map)) options[key] = TextOf(value, key);
  return options;
}

paimon::Options OptionsOf(ClientContext& context,
                          const case_insensitive_map_t<unique_ptr<ParsedExpression>>& clause) {
  paimon::Options options;
  for (const auto& [key, expression] : clause) {
    const std::string what = "the option " + key;
    options[key] = TextOf(ConstantValue(context, *expression, what), what);
  }
  return options;
}

Value ConstantValue(ClientContext& context, const ParsedExpression& expression,
                    const std::string& what) {
  if (!HasOnlyLiterals(expression)) {
    throw NotImplementedException(what + " must be a constant, such as 'text' or 5, and not " +
                                  expression.ToString());
  }
  const auto binder = Binder::CreateBinder(context);
  auto copy = expression.Copy();
  const auto bound = ConstantBinder(*binder, context, what).Bind(copy);
  return ExpressionExecutor::EvaluateScalar(context, *bound);
}

}  // namespace duckdb::lake
