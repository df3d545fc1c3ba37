#include "search_filter.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_binder/check_binder.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "chunks.hpp"
#include "predicates.hpp"

namespace duckdb::lake {
namespace {

// The optimizer never sees the filter, and only constants can be translated.
void FoldConstants(ClientContext& context, unique_ptr<Expression>& expression) {
  Value value;
  if (expression->IsFoldable() &&
      ExpressionExecutor::TryEvaluateScalar(context, *expression, value)) {
    expression = make_uniq<BoundConstantExpression>(value);
    return;
  }
  ExpressionIterator::EnumerateChildren(
      *expression, [&](unique_ptr<Expression>& child) { FoldConstants(context, child); });
}

std::vector<paimon::RowRange> PassingRows(ClientContext& context, Source& source,
                                          const Expression& filter) {
  std::vector<std::string> projection{"_ROW_ID"};
  auto test = filter.Copy();
  ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
      test, [&](BoundReferenceExpression& reference, unique_ptr<Expression>& whole) {
        const Column& column = source.columns[reference.Index()];
        const idx_t place =
            std::find(projection.begin(), projection.end(), column.name) - projection.begin();
        if (place == projection.size()) projection.push_back(column.name);
        whole = make_uniq<BoundReferenceExpression>(column.type, place);
      });
  paimon::ScanContextBuilder scan(source.table);
  if (const auto looser = Translator(source).Loosely(filter)) scan.SetFilter(*looser);
  const auto read =
      Take(paimon::ReadContextBuilder(source.table).SetProjection(projection).Finish());

  ExpressionExecutor executor(context, *test);
  SelectionVector kept(STANDARD_VECTOR_SIZE);
  std::vector<paimon::RowRange> ranges;
  ForEachChunk(context, read, source.Plan(scan), [&](unique_ptr<DataChunk> chunk) {
    const idx_t count = executor.SelectExpression(*chunk, kept);
    for (idx_t i = 0; i < count; i++) {
      const int64_t id = BigIntValue::Get(chunk->GetValue(0, kept.get_index(i)));
      if (ranges.empty() || ranges.back().last + 1 != id) ranges.push_back({id, id});
      ranges.back().last = id;
    }
  });
  return ranges;
}

}  // namespace

unique_ptr<Expression> BindSearchFilter(ClientContext& context, const Source& source,
                                        const std::string& text) {
  vector<Identifier> names;
  for (const Column& column : source.columns) names.emplace_back(column.name);
  QueryResult::DeduplicateColumns(names);
  ColumnList columns;
  for (idx_t i = 0; i < names.size(); i++) columns.AddColumn({names[i], source.columns[i].type});

  // Like a CHECK, it is an expression of one row's columns.
  const auto binder = Binder::CreateBinder(context);
  physical_index_set_t used;
  CheckBinder of_row(*binder, context, Identifier(source.table.name()), columns, used);
  of_row.target_type = LogicalType::BOOLEAN;
  auto parsed = Parser(context).ParseSingleExpression(text);
  auto filter = of_row.Bind(parsed);
  FoldConstants(context, filter);
  return filter;
}

void ApplySearchFilter(ClientContext& context, Source& source, const Expression& filter,
                       paimon::ScanContextBuilder& search) {
  if (const auto exact = Translator(source).Exactly(filter)) {
    search.SetFilter(*exact);
  } else {
    search.SetRowRanges(PassingRows(context, source, filter));
  }
}

}  // namespace duckdb::lake
