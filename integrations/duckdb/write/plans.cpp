// The operators of the statements that change rows.
#include <duckdb/execution/operator/persistent/physical_merge_into.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/operator/logical_create_table.hpp>
#include <duckdb/planner/operator/logical_insert.hpp>
#include <duckdb/planner/operator/logical_merge_into.hpp>
#include <duckdb/planner/operator/logical_update.hpp>

#include "filter_delete.hpp"
#include "sink.hpp"

namespace duckdb::lake {
namespace {

RowSink& MakeSink(PhysicalPlanGenerator& planner, PhysicalOperator& input, TableCatalogEntry& table,
                  bool returning) {
  if (returning) throw NotImplementedException("RETURNING is not supported on Paimon tables");
  auto& sink = planner.Make<RowSink>(input).Cast<RowSink>();
  sink.table = table.Cast<TableEntry>();
  return sink;
}

vector<string> NamesOf(const vector<Column>& columns) {
  vector<string> names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

NamedExpressions LastColumnsAs(vector<string> names, const PhysicalOperator& input) {
  NamedExpressions columns{std::move(names), {}};
  for (idx_t i = input.types.size() - columns.names.size(); i < input.types.size(); i++) {
    columns.expressions.push_back(make_uniq<BoundReferenceExpression>(input.types[i], i));
  }
  return columns;
}

}  // namespace

PhysicalOperator& Warehouse::PlanCreateTableAs(ClientContext&, PhysicalPlanGenerator& planner,
                                               LogicalCreateTable& step, PhysicalOperator& input) {
  auto& sink = planner.Make<RowSink>(input).Cast<RowSink>();
  sink.values = LastColumnsAs(step.info->Base().columns.GetColumnNames(), input);
  sink.new_table = std::move(step.info);
  return sink;
}

PhysicalOperator& Warehouse::PlanInsert(ClientContext&, PhysicalPlanGenerator& planner,
                                        LogicalInsert& step, optional_ptr<PhysicalOperator> input) {
  RowSink& sink = MakeSink(planner, *input, step.table, step.return_chunk);
  sink.values = LastColumnsAs(NamesOf(sink.table->stored_columns()), *input);
  return sink;
}

PhysicalOperator& Warehouse::PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner,
                                        LogicalDelete& step) {
  // No INSERT can join a delete by filter, and after BEGIN one may follow.
  if (context.transaction.IsAutoCommit() && !step.return_chunk) {
    if (auto whole = PlanFilterDelete(planner, step)) return *whole;
  }
  return Catalog::PlanDelete(context, planner, step);
}

PhysicalOperator& Warehouse::PlanDelete(ClientContext&, PhysicalPlanGenerator& planner,
                                        LogicalDelete& step, PhysicalOperator& input) {
  RowSink& sink = MakeSink(planner, input, step.table, step.return_chunk);
  sink.statement->edits = true;
  sink.addresses = {NamesOf(sink.table->address_columns()), std::move(step.expressions)};
  return sink;
}

PhysicalOperator& Warehouse::PlanUpdate(ClientContext&, PhysicalPlanGenerator& planner,
                                        LogicalUpdate& step, PhysicalOperator& input) {
  RowSink& sink = MakeSink(planner, input, step.table, step.return_chunk);
  sink.statement->edits = true;
  sink.addresses = LastColumnsAs(NamesOf(sink.table->address_columns()), input);
  for (const PhysicalIndex column : step.columns) {
    sink.values.names.push_back(sink.table->stored_columns()[column.index].name);
  }
  sink.values.expressions = std::move(step.expressions);
  return sink;
}

PhysicalOperator& Warehouse::PlanMergeInto(ClientContext& context, PhysicalPlanGenerator& planner,
                                           LogicalMergeInto& step, PhysicalOperator& input) {
  if (step.table.Cast<TableEntry>().has_nullable_address()) {
    throw NotImplementedException("MERGE is not supported where the key may be NULL");
  }
  auto& merge = Catalog::PlanMergeInto(context, planner, step, input).Cast<PhysicalMergeInto>();
  const auto statement = std::make_shared<Statement>();
  statement->merges = true;
  statement->unfinished_operators = 0;
  for (auto& action : merge.actions) {
    if (!action->op) continue;
    auto& sink = action->op->Cast<RowSink>();
    statement->edits |= sink.statement->edits;
    statement->unfinished_operators++;
    sink.statement = statement;
  }
  return merge;
}

}  // namespace duckdb::lake
