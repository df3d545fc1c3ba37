#include "optimizer.hpp"

#include <duckdb/main/config.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/storage/table/row_group_order_options.hpp>

#include "binding.hpp"
#include "predicates.hpp"

namespace duckdb::lake {
namespace {

// A copy that refers to the source's columns by position, or null if it needs anything else.
unique_ptr<Expression> OverSource(const Expression& filter, const LogicalGet& get) {
  auto copy = filter.Copy();
  bool possible = !filter.IsVolatile() && !filter.HasParameter();
  // These are a lambda's parameters.
  ExpressionIterator::VisitExpression<BoundReferenceExpression>(
      filter, [&](const BoundReferenceExpression&) { possible = false; });
  ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
      copy, [&](BoundColumnRefExpression& reference, unique_ptr<Expression>& place) {
        if (reference.Binding().table_index != get.table_index) {
          possible = false;
          return;
        }
        const ColumnIndex& column = get.GetColumnIndex(reference.Binding());
        possible =
            possible && (!column.IsVirtualColumn() || IsPathColumn(column.GetPrimaryIndex()));
        place = make_uniq<BoundReferenceExpression>(reference.GetReturnType(),
                                                    column.GetPrimaryIndex());
      });
  return possible ? std::move(copy) : nullptr;
}

// The filters choose the splits. All stay with DuckDB, which hands most back as table filters.
void PruneSplits(ClientContext&, LogicalGet& get, FunctionData* data,
                 vector<unique_ptr<Expression>>& filters) {
  auto& binding = data->Cast<Binding>();
  auto request = binding.selection->request;
  for (const auto& filter : filters) {
    auto test = OverSource(*filter, get);
    if (!test || !Translator(binding.source()).Loosely(*test)) continue;
    const auto same = [&](const auto& known) { return known->Equals(*test); };
    if (std::none_of(request.filters.begin(), request.filters.end(), same)) {
      request.filters.emplace_back(test.release());
    }
  }
  binding.Narrow(std::move(request));
}

// DuckDB hands a scan no test of several columns, and few that can fail. They end up right above
// it.
void NoteWithheldFilters(OptimizerExtensionInput& input, unique_ptr<LogicalOperator>& plan) {
  for (auto& child : plan->children) NoteWithheldFilters(input, child);
  if (plan->type != LogicalOperatorType::LOGICAL_FILTER) return;
  if (plan->children[0]->type != LogicalOperatorType::LOGICAL_GET) return;
  auto& get = plan->children[0]->Cast<LogicalGet>();
  if (get.function.pushdown_complex_filter != PruneSplits) return;
  for (const auto& filter : plan->expressions) {
    auto test = OverSource(*filter, get);
    if (test) get.bind_data->Cast<Binding>().withheld.emplace_back(test.release());
  }
}

bool TakeAnyExpression(ClientContext&, const LogicalGet&, Expression&) { return true; }

void OrderSplits(unique_ptr<RowGroupOrderOptions> order, optional_ptr<FunctionData> data) {
  auto& binding = data->Cast<Binding>();
  const column_t column = order->column_idx.GetPrimaryIndex();
  if (IsPathColumn(column) || binding.source().column(column).type.IsNested()) return;
  auto request = binding.selection->request;
  request.order = {column, order->order_type == OrderType::DESCENDING,
                   order->null_order == OrderByNullType::NULLS_FIRST};
  binding.Narrow(std::move(request));
}

shared_ptr<Statistics> StatisticsOf(ClientContext& context, const FunctionData* data) {
  return data->Cast<Binding>().selection->statistics(context);
}

unique_ptr<NodeStatistics> Cardinality(ClientContext& context, const FunctionData* data) {
  const optional_idx rows = StatisticsOf(context, data)->rows;
  if (!rows.IsValid()) return make_uniq<NodeStatistics>();
  return make_uniq<NodeStatistics>(rows.GetIndex(), rows.GetIndex());
}

unique_ptr<BaseStatistics> ColumnStatistics(ClientContext& context, const FunctionData* data,
                                            column_t column) {
  return StatisticsOf(context, data)->Of(column);
}

// DuckDB answers count, min and max from these where they are exact.
vector<PartitionStatistics> Partitions(ClientContext& context, GetPartitionStatsInput& input) {
  const auto statistics = StatisticsOf(context, input.bind_data.get());
  if (!statistics->rows.IsValid()) return {};
  PartitionStatistics all;
  all.count = statistics->rows.GetIndex();
  all.count_type = statistics->rows_exact ? CountType::COUNT_EXACT : CountType::COUNT_APPROXIMATE;
  all.partition_row_group = statistics;
  return {all};
}

}  // namespace

void AddOptimizerCallbacks(DatabaseInstance& database, TableFunction& function) {
  OptimizerExtension step;
  step.optimize_function = NoteWithheldFilters;
  OptimizerExtension::Register(DBConfig::GetConfig(database), step);

  function.projection_pushdown = true;
  function.filter_pushdown = true;
  function.filter_prune = true;
  function.pushdown_complex_filter = PruneSplits;
  function.pushdown_expression = TakeAnyExpression;
  function.set_scan_order = OrderSplits;
  function.cardinality = Cardinality;
  function.statistics = ColumnStatistics;
  function.get_partition_stats = Partitions;
}

}  // namespace duckdb::lake
