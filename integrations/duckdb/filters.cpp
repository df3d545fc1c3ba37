#include "filters.hpp"

#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/table_filter_set.hpp>
#include <set>

#include "binding.hpp"
#include "host_test.hpp"
#include "ranges.hpp"

namespace duckdb::lake {
namespace {

std::set<idx_t> ColumnsOf(const Expression& test) {
  std::set<idx_t> columns;
  ExpressionIterator::VisitExpression<BoundReferenceExpression>(
      test, [&](const BoundReferenceExpression& column) { columns.insert(column.Index()); });
  return columns;
}

shared_ptr<DynamicFilterData> FindBound(const Expression& test) {
  auto found = BoundOf(test);
  ExpressionIterator::EnumerateChildren(test, [&](const Expression& child) {
    if (!found) found = FindBound(child);
  });
  return found;
}

}  // namespace

Filters::Filters(ClientContext& context, Selection& selection, const TableFunctionInitInput& input,
                 bool push)
    : context_(context), selection_(selection), push_(push) {
  if (input.filters) {
    for (const auto& entry : *input.filters) {
      Add(input.column_ids[entry.GetIndex()], *entry.Filter().Cast<ExpressionFilter>().expr);
    }
  }
  if (!push) return;
  for (const auto& test : input.bind_data->Cast<Binding>().withheld) AddWithheld(*test);
}

paimon::Read Filters::Finish(paimon::ReadContextBuilder& builder,
                             const vector<std::string>& projection) const {
  if (const auto filter = required_.All()) builder.SetFilter(*filter);
  auto read = Take(builder.Finish());
  if (const auto filter = optional_.All()) Check(read.SetLateFilter(*filter));
  for (const auto& [column, test] : host_tests_) {
    const bool projected = std::count(projection.begin(), projection.end(), column->name);
    // DuckDB looks at the rows again, so a test saves nothing unless there are other columns.
    if (projected && projection.size() > 1) AddHostTest(context_, read, *column, *test);
  }
  return read;
}

void Filters::Add(column_t column, const Expression& test) {
  const bool pushed = push_ && selection_.source.column(column).testable;
  if (test.GetExpressionType() == ExpressionType::CONJUNCTION_AND) {
    for (const auto& part : test.Cast<BoundConjunctionExpression>().GetChildren()) {
      Add(column, *part);
    }
  } else if (ExpressionFilter::IsRootOptionalExpression(test)) {
    if (pushed) AddOptional(column, test);
  } else if (pushed) {
    AddRequired(column, test);
  } else {
    leftovers.push_back({column, test.Copy()});
  }
}

void Filters::AddRequired(column_t column, const Expression& test) {
  const Column& subject = selection_.source.column(column);
  if (required_.Add(Translator(selection_.source, &subject).Exactly(test))) return;
  Approximate(column, test, /*test_rows=*/true);
  leftovers.push_back({column, test.Copy()});
}

void Filters::AddOptional(column_t column, const Expression& wrapper) {
  const Column& subject = selection_.source.column(column);
  const auto test = ExpressionFilter::GetOptionalFilterChild(wrapper);
  if (!test) return;
  if (auto shared = FindBound(*test)) {
    bounds_.push_back({subject, *test, std::move(shared), Value()});
  } else if (auto exact = Translator(selection_.source, &subject).Exactly(*test)) {
    // A list is nearly always worth testing, and a join's range often keeps everything.
    const bool list = test->GetExpressionType() == ExpressionType::COMPARE_IN;
    (list ? required_ : optional_).Add(std::move(exact));
  } else {
    // The wrapper of a join's Bloom filter or bitmap pauses it while it keeps most rows.
    const bool for_rows = wrapper.Cast<BoundFunctionExpression>().Function().GetName() ==
                          SelectivityOptionalFilterScalarFun::NAME;
    Approximate(column, for_rows ? wrapper : *test, for_rows);
  }
}

void Filters::AddWithheld(const Expression& test) {
  const std::set<idx_t> columns = ColumnsOf(test);
  if (columns.size() != 1) {
    optional_.Add(Translator(selection_.source).Loosely(test));
    return;
  }
  const column_t column = *columns.begin();
  const Column& subject = selection_.source.column(column);
  // What a predicate can say, such as a list, DuckDB also hands over as an optional filter.
  if (!subject.testable || Translator(selection_.source).Exactly(test)) return;
  const auto alone =
      ExpressionFilter(test.Copy()).ToExpression(BoundReferenceExpression(subject.type, 0));
  Approximate(column, *alone, /*test_rows=*/true);
}

// Skips what it can by a test that has no exact translation.
void Filters::Approximate(column_t column, const Expression& test, bool test_rows) {
  const Column& subject = selection_.source.column(column);
  const Translator translator(selection_.source, &subject);
  optional_.Add(translator.Loosely(test));
  if (subject.type.IsNested() || MayKeepNull(context_, subject, test)) return;

  const Range range = RangeOf(context_, test, *selection_.statistics(context_)->Of(column));
  optional_.Add(translator.Compare(PAIMON_OP_GREATER_OR_EQUAL, range.lowest));
  optional_.Add(translator.Compare(PAIMON_OP_LESS_OR_EQUAL, range.highest));
  if (test_rows) host_tests_.emplace_back(&subject, test.Copy());
}

void Filters::Tighten(const paimon::Read& read) {
  if (bounds_.empty()) return;
  const std::unique_lock lock(tightening_, std::try_to_lock);
  if (!lock) return;
  bool moved = false;
  for (Bound& bound : bounds_) {
    const annotated_shared_lock<annotated_shared_mutex> reading(bound.shared->lock);
    if (!bound.shared->initialized) continue;
    moved = moved || !Value::NotDistinctFrom(bound.known, bound.shared->constant);
    bound.known = bound.shared->constant;
  }
  if (!moved) return;

  Predicates tighter;
  for (const Bound& bound : bounds_) {
    tighter.Add(Translator(selection_.source, &bound.column).Loosely(bound.test));
  }
  tighter.Add(optional_.All());
  if (const auto filter = tighter.All()) Check(read.SetLateFilter(*filter));
}

}  // namespace duckdb::lake
