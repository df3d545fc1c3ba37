#include "filter_delete.hpp"

#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "../binding.hpp"
#include "../predicates.hpp"
#include "row_change.hpp"

namespace duckdb::lake {
namespace {

class FilterDelete : public PhysicalOperator {
 public:
  FilterDelete(PhysicalPlan& plan, TableEntry& table, Translation filter)
      : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, {LogicalType::BIGINT}, 1),
        table_(table),
        filter_(std::move(filter)) {}

  bool IsSource() const override { return true; }
  string GetName() const override { return "PAIMON_DELETE_BY_FILTER"; }

  SourceResultType GetDataInternal(ExecutionContext& context, DataChunk& chunk,
                                   OperatorSourceInput&) const override {
    RowChange& change = RowChange::Of(context.client, table_);
    const uint64_t rows = change.DeleteWhere(context.client, table_, filter_ ? &*filter_ : nullptr);
    chunk.data[0].Append(Value::BIGINT(rows));
    return SourceResultType::FINISHED;
  }

 private:
  TableEntry& table_;
  const Translation filter_;
};

// An optional filter follows from the others.
bool AddTableFilter(const Translator& translator, const Expression& test, Predicates& tests) {
  if (ExpressionFilter::IsRootOptionalExpression(test)) return true;
  if (test.GetExpressionType() != ExpressionType::CONJUNCTION_AND) {
    return tests.Add(translator.Exactly(test));
  }
  const auto& parts = test.Cast<BoundConjunctionExpression>().GetChildren();
  return std::all_of(parts.begin(), parts.end(),
                     [&](const auto& part) { return AddTableFilter(translator, *part, tests); });
}

// The test refers to the scan's output by position.
Translation TranslateAboveScan(const Source& source, LogicalGet& get, const Expression& test) {
  const auto outputs = get.GetColumnBindings();
  auto copy = test.Copy();
  bool possible = true;
  ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
      copy, [&](BoundReferenceExpression& reference, unique_ptr<Expression>& place) {
        possible = possible && reference.Index() < outputs.size();
        if (!possible) return;
        const ColumnIndex& column = get.GetColumnIndex(outputs[reference.Index()]);
        possible = !column.IsVirtualColumn();
        place = make_uniq<BoundReferenceExpression>(reference.GetReturnType(),
                                                    column.GetPrimaryIndex());
      });
  return possible ? Translator(source).Exactly(*copy) : std::nullopt;
}

}  // namespace

optional_ptr<PhysicalOperator> PlanFilterDelete(PhysicalPlanGenerator& planner,
                                                LogicalDelete& step) {
  LogicalOperator& input = *step.children[0];
  const bool filtered = input.type == LogicalOperatorType::LOGICAL_FILTER;
  LogicalOperator& scan = filtered ? *input.children[0] : input;
  if (scan.type != LogicalOperatorType::LOGICAL_GET) return nullptr;
  auto& get = scan.Cast<LogicalGet>();
  if (get.GetTable().get() != &step.table || get.dynamic_filters) return nullptr;
  const auto& binding = get.bind_data->Cast<Binding>();
  const Source& source = binding.source();

  Predicates tests;
  // DuckDB has dropped those that hold for all the splits which they chose.
  for (const auto& test : binding.selection->request.filters) {
    if (!tests.Add(Translator(source).Exactly(*test))) return nullptr;
  }
  for (const auto& entry : get.table_filters) {
    const Column& column = source.column(get.GetColumnIds()[entry.GetIndex()].GetPrimaryIndex());
    const Expression& test = *entry.Filter().Cast<ExpressionFilter>().expr;
    if (!AddTableFilter(Translator(source, &column), test, tests)) return nullptr;
  }
  for (idx_t i = 0; filtered && i < input.expressions.size(); i++) {
    if (!tests.Add(TranslateAboveScan(source, get, *input.expressions[i]))) return nullptr;
  }
  return planner.Make<FilterDelete>(step.table.Cast<TableEntry>(), tests.All());
}

}  // namespace duckdb::lake
