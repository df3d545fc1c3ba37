#include "late_materialization.hpp"

#include <duckdb/main/config.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>

#include "binding.hpp"

namespace duckdb::lake {
namespace {

vector<column_t> RowIdColumns(ClientContext&, optional_ptr<FunctionData>) { return {kRowIdColumn}; }

LogicalOperator& InputOf(LogicalOperator& step) {
  LogicalOperator& input = *step.children[0];
  const bool row_by_row = input.type == LogicalOperatorType::LOGICAL_PROJECTION ||
                          input.type == LogicalOperatorType::LOGICAL_FILTER;
  return row_by_row ? InputOf(input) : input;
}

// The scan of ours, if any, of which this step takes the first few rows in some order.
LogicalGet* ScanUnderTopN(ClientContext& context, LogicalOperator& step) {
  if (step.type != LogicalOperatorType::LOGICAL_LIMIT) return nullptr;
  const BoundLimitNode& limit = step.Cast<LogicalLimit>().limit_val;
  if (limit.Type() != LimitNodeType::CONSTANT_VALUE) return nullptr;
  if (limit.GetConstantValue() > MostFetchedRows(context)) return nullptr;
  LogicalOperator& order = InputOf(step);
  if (order.type != LogicalOperatorType::LOGICAL_ORDER_BY) return nullptr;
  if (InputOf(order).type != LogicalOperatorType::LOGICAL_GET) return nullptr;
  auto& get = InputOf(order).Cast<LogicalGet>();
  return get.function.get_row_id_columns == RowIdColumns ? &get : nullptr;
}

// DuckDB would do it for large limits and windows too, where the second scan gets no list of ids
// and so reads everything.
void OfferRowIds(OptimizerExtensionInput& input, unique_ptr<LogicalOperator>& plan) {
  for (auto& child : plan->children) OfferRowIds(input, child);
  LogicalGet* get = ScanUnderTopN(input.context, *plan);
  if (!get) return;
  auto& binding = get->bind_data->Cast<Binding>();
  binding.has_row_ids = binding.source().HasAddresses();
  get->function.late_materialization = binding.has_row_ids;
  get->virtual_columns = get->function.get_virtual_columns(input.context, binding);
}

}  // namespace

void AddLateMaterialization(DatabaseInstance& database, TableFunction& function) {
  function.get_row_id_columns = RowIdColumns;
  OptimizerExtension step;
  step.pre_optimize_function = OfferRowIds;
  OptimizerExtension::Register(DBConfig::GetConfig(database), step);
}

}  // namespace duckdb::lake
