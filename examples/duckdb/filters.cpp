#include "filters.hpp"

#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/table_filter_set.hpp>

namespace duckdb::lake {

Filters::Filters(const Source& source, const TableFunctionInitInput& input) : source_(source) {
  if (!input.filters) return;
  for (const auto& entry : *input.filters) {
    Add(input.column_ids[entry.GetIndex()], *entry.Filter().Cast<ExpressionFilter>().expr);
  }
}

void Filters::Add(column_t column, const Expression& test) {
  if (test.GetExpressionType() == ExpressionType::CONJUNCTION_AND) {
    for (const auto& part : test.Cast<BoundConjunctionExpression>().GetChildren()) {
      Add(column, *part);
    }
    return;
  }
  const Translator translator(source_, &source_.columns[column]);
  if (predicates_.Add(translator.Exactly(test))) return;
  predicates_.Add(translator.Loosely(test));
  if (!ExpressionFilter::IsRootNonSelectivityOptionalFilter(ExpressionFilter(test.Copy()))) {
    leftovers.push_back({column, test.Copy()});
  }
}

void Filters::ApplyTo(paimon::ReadContextBuilder& read) const {
  if (const auto filter = predicates_.All()) read.SetFilter(*filter);
}

}  // namespace duckdb::lake
