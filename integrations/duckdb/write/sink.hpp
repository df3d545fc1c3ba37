// The operator that hands a statement's rows to libpaimon, and gives their number.
#pragma once

#include <duckdb/execution/physical_operator.hpp>
#include <duckdb/planner/parsed_data/bound_create_table_info.hpp>

#include "row_change.hpp"

namespace duckdb::lake {

// Columns of a table, computed from an operator's input.
struct NamedExpressions {
  vector<string> names;
  vector<unique_ptr<Expression>> expressions;
};

// It inserts if it has only values, deletes if it has only addresses, and otherwise updates.
class RowSink : public PhysicalOperator {
 public:
  static constexpr PhysicalOperatorType TYPE = PhysicalOperatorType::EXTENSION;

  RowSink(PhysicalPlan& plan, PhysicalOperator& input);

  // One of the two is set.
  optional_ptr<TableEntry> table;
  unique_ptr<BoundCreateTableInfo> new_table;
  NamedExpressions addresses;
  NamedExpressions values;
  std::shared_ptr<Statement> statement = std::make_shared<Statement>();

  bool IsSink() const override { return true; }
  bool ParallelSink() const override { return !ordered_; }
  bool SinkOrderDependent() const override { return ordered_; }
  unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext& context) const override;
  unique_ptr<LocalSinkState> GetLocalSinkState(ExecutionContext& context) const override;
  SinkResultType Sink(ExecutionContext&, DataChunk& chunk, OperatorSinkInput& input) const override;
  SinkCombineResultType Combine(ExecutionContext&, OperatorSinkCombineInput& input) const override;
  SinkFinalizeType Finalize(Pipeline&, Event&, ClientContext& context,
                            OperatorSinkFinalizeInput& input) const override;

  bool IsSource() const override { return true; }
  SourceResultType GetDataInternal(ExecutionContext&, DataChunk& chunk,
                                   OperatorSourceInput&) const override;

  string GetName() const override;

 private:
  // Only an ORDER BY gives the rows an order to keep.
  const bool ordered_;
};

}  // namespace duckdb::lake
