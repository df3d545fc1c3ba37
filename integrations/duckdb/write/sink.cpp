#include "sink.hpp"

#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/execution/physical_plan_generator.hpp>

#include "../vectors.hpp"

namespace duckdb::lake {
namespace {

// A batch goes to libpaimon when it reaches either.
constexpr idx_t kSinkBatchRows = 16 * STANDARD_VECTOR_SIZE;
constexpr idx_t kSinkBatchBytes = 2 << 20;

// Gathers the results of expressions into Arrow batches.
class BatchBuilder {
 public:
  BatchBuilder(ClientContext& context, const NamedExpressions& columns)
      : executor_(context, columns.expressions) {
    for (const auto& column : columns.expressions) types_.push_back(column->GetReturnType());
    // The connection's settings for Arrow are for its own results.
    format_.client_context = context;
    format_.arrow_offset_size = ArrowOffsetSize::LARGE;
    ArrowConverter::ToArrowSchema(schema.get(), types_, columns.names, format_);
    WidenVariantOffsets(*schema.get());
    if (!types_.empty()) chunk_.Initialize(context, types_);
  }

  void Append(DataChunk& input) {
    if (types_.empty()) return;
    chunk_.Reset();
    executor_.Execute(input, chunk_);
    if (!appender_) {
      appender_.emplace(types_, input.size(), format_,
                        unordered_map<idx_t, const shared_ptr<ArrowTypeExtensionData>>());
    }
    appender_->Append(chunk_, 0, input.size(), input.size());
  }

  idx_t bytes() const { return appender_ ? appender_->ByteSize() : 0; }

  // Empty if there are no columns.
  paimon::UniqueArray Finish() {
    paimon::UniqueArray batch;
    if (appender_) *batch.get() = appender_->Finalize();
    appender_.reset();
    return batch;
  }

  paimon::UniqueSchema schema;

 private:
  ExpressionExecutor executor_;
  vector<LogicalType> types_;
  ClientProperties format_;
  DataChunk chunk_;
  std::optional<ArrowAppender> appender_;
};

struct SinkProgress : GlobalSinkState {
  // Null if IF NOT EXISTS has found the table after all.
  RowChange* change = nullptr;
  std::atomic<uint64_t> rows{0};
};

struct SinkThread : LocalSinkState {
  SinkThread(ClientContext& context, const RowSink& sink)
      : addresses(context, sink.addresses), values(context, sink.values) {}

  void Flush(SinkProgress& progress, const Statement& statement) {
    if (rows == 0) return;
    auto old_rows = addresses.Finish();
    auto new_values = values.Finish();
    const paimon::Edit& edit = progress.change->edit();
    uint64_t changed = rows;
    if (!old_rows) {
      progress.change->Insert(*values.schema, std::move(new_values));
    } else if (!new_values) {
      changed = Take(edit.Delete(*addresses.schema, std::move(old_rows)));
    } else {
      changed = Take(edit.Update(*addresses.schema, std::move(old_rows), *values.schema,
                                 std::move(new_values)));
    }
    if (changed < std::exchange(rows, 0) && statement.merges) {
      throw ConstraintException("MERGE would change a row twice: several source rows match it");
    }
    progress.rows += changed;
  }

  BatchBuilder addresses;
  BatchBuilder values;
  idx_t rows = 0;
};

}  // namespace

RowSink::RowSink(PhysicalPlan& plan, PhysicalOperator& input)
    : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, {LogicalType::BIGINT}, 1),
      ordered_(PhysicalPlanGenerator::OrderPreservationRecursive(input) ==
               OrderPreservationType::FIXED_ORDER) {
  children.push_back(input);
}

unique_ptr<GlobalSinkState> RowSink::GetGlobalSinkState(ClientContext& context) const {
  auto progress = make_uniq<SinkProgress>();
  TableEntry* target = table.get_mutable();
  if (new_table) {
    SchemaCatalogEntry& schema = new_table->schema;
    auto created = schema.CreateTable(schema.GetCatalogTransaction(context), *new_table);
    if (!created) return std::move(progress);
    target = &created->Cast<TableEntry>();
  }
  progress->change = &RowChange::Of(context, *target);
  progress->change->Begin(context, *target, statement);
  return std::move(progress);
}

unique_ptr<LocalSinkState> RowSink::GetLocalSinkState(ExecutionContext& context) const {
  return make_uniq<SinkThread>(context.client, *this);
}

SinkResultType RowSink::Sink(ExecutionContext&, DataChunk& chunk, OperatorSinkInput& input) const {
  auto& progress = input.global_state.Cast<SinkProgress>();
  if (!progress.change) return SinkResultType::FINISHED;
  auto& thread = input.local_state.Cast<SinkThread>();
  thread.addresses.Append(chunk);
  thread.values.Append(chunk);
  thread.rows += chunk.size();
  const idx_t bytes = thread.addresses.bytes() + thread.values.bytes();
  if (thread.rows >= kSinkBatchRows || bytes >= kSinkBatchBytes) thread.Flush(progress, *statement);
  return SinkResultType::NEED_MORE_INPUT;
}

SinkCombineResultType RowSink::Combine(ExecutionContext&, OperatorSinkCombineInput& input) const {
  input.local_state.Cast<SinkThread>().Flush(input.global_state.Cast<SinkProgress>(), *statement);
  return SinkCombineResultType::FINISHED;
}

SinkFinalizeType RowSink::Finalize(Pipeline&, Event&, ClientContext& context,
                                   OperatorSinkFinalizeInput& input) const {
  auto& progress = input.global_state.Cast<SinkProgress>();
  if (progress.change) progress.change->Finish(context, progress.rows);
  return SinkFinalizeType::READY;
}

SourceResultType RowSink::GetDataInternal(ExecutionContext&, DataChunk& chunk,
                                          OperatorSourceInput&) const {
  chunk.data[0].Append(Value::BIGINT(sink_state->Cast<SinkProgress>().rows));
  return SourceResultType::FINISHED;
}

string RowSink::GetName() const {
  if (addresses.names.empty()) return "PAIMON_INSERT";
  return values.names.empty() ? "PAIMON_DELETE" : "PAIMON_UPDATE";
}

}  // namespace duckdb::lake
