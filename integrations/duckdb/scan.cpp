#include "scan.hpp"

#include <duckdb/execution/expression_executor.hpp>

#include "run.hpp"
#include "vectors.hpp"

namespace duckdb::lake {
namespace {

// One thread of a run. It cuts batches into DuckDB's chunks.
class Worker : public LocalTableFunctionState {
 public:
  Worker(ClientContext& context, Run& run) : run_(run), leftover_(context) {
    for (int64_t i = 0; i < run.schema->n_children; i++) {
      converters_.push_back(Converter::For(context, *run.schema->children[i]));
    }
    vector<LogicalType> types;
    for (const column_t id : run.columns) {
      const Column& column = run.binding.source().column(id);
      types.push_back(column.type);
      places_.push_back(run.PlaceOf(column));
      if (id == kRowIdColumn) addresses_.Initialize(context, {kFilePath.type, kRowIndex.type});
    }
    if (!run.leftover) return;
    leftover_.AddExpression(*run.leftover);
    untested_.Initialize(context, types);
  }

  void Produce(DataChunk& output) {
    if (!run_.leftover) return Fill(output);
    SelectionVector kept(STANDARD_VECTOR_SIZE);
    idx_t count = 0;
    while (count == 0) {
      untested_.Reset();
      Fill(untested_);
      if (untested_.size() == 0) return;
      count = leftover_.SelectExpression(untested_, kept);
    }
    for (idx_t i = 0; i < output.ColumnCount(); i++) {
      output.data[i].Reference(untested_.data[i]);
      if (count < untested_.size()) output.data[i].Slice(kept, count);
    }
    output.SetChildCardinality(count);
  }

 private:
  idx_t rows_left() const { return batch_ ? batch_->arrow_array.length - next_row_ : 0; }

  // Leaves the chunk empty at the end.
  void Fill(DataChunk& chunk) {
    while (rows_left() == 0) {
      batch_.reset();
      run_.filters->Tighten(run_.read);
      auto array = run_.work->NextBatch(task_);
      if (!array) return;
      batch_ = Share(std::move(array));
      next_row_ = 0;
    }
    const idx_t count = std::min<idx_t>(rows_left(), STANDARD_VECTOR_SIZE);
    for (idx_t i = 0; i < run_.columns.size(); i++) {
      if (run_.columns[i] == kRowIdColumn) {
        ComputeIds(count, chunk.data[i]);
      } else if (run_.columns[i] != COLUMN_IDENTIFIER_EMPTY) {
        Convert(places_[i], count, chunk.data[i]);
        if (IsPathColumn(run_.columns[i]) && chunk.data[i].GetType() == LogicalType::VARIANT()) {
          NullVariantNulls(*batch_->arrow_array.children[places_[i]], next_row_, count,
                           chunk.data[i]);
        }
      }
    }
    chunk.SetChildCardinality(count);
    next_row_ += count;
  }

  void Convert(idx_t place, idx_t count, Vector& out) {
    converters_[place]->Convert(batch_, *batch_->arrow_array.children[place], next_row_, count,
                                out);
  }

  void ComputeIds(idx_t count, Vector& out) {
    addresses_.Reset();
    Convert(run_.PlaceOf(kFilePath), count, addresses_.data[0]);
    Convert(run_.PlaceOf(kRowIndex), count, addresses_.data[1]);
    run_.binding.source().row_ids.Compute(addresses_.data[0], addresses_.data[1], count, out);
  }

  Run& run_;
  vector<unique_ptr<Converter>> converters_;
  vector<idx_t> places_;
  ExpressionExecutor leftover_;
  DataChunk untested_;
  DataChunk addresses_;
  Task task_;
  Batch batch_;
  idx_t next_row_ = 0;
};

unique_ptr<GlobalTableFunctionState> StartRun(ClientContext& context,
                                              TableFunctionInitInput& input) {
  return make_uniq<Run>(context, input);
}

unique_ptr<LocalTableFunctionState> StartWorker(ExecutionContext& context, TableFunctionInitInput&,
                                                GlobalTableFunctionState* run) {
  return make_uniq<Worker>(context.client, run->Cast<Run>());
}

void Produce(ClientContext&, TableFunctionInput& input, DataChunk& output) {
  input.local_state->Cast<Worker>().Produce(output);
}

double Progress(ClientContext&, const FunctionData*, const GlobalTableFunctionState* run) {
  return run->Cast<Run>().work->percent_done();
}

}  // namespace

void AddScanCallbacks(TableFunction& function) {
  function.init_global = StartRun;
  function.init_local = StartWorker;
  function.function = Produce;
  function.table_scan_progress = Progress;
  function.order_preservation_type = OrderPreservationType::NO_ORDER;
}

}  // namespace duckdb::lake
