#include "scan.hpp"

#include <deque>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>

#include "binding.hpp"
#include "filters.hpp"
#include "vectors.hpp"
#include "work.hpp"

namespace duckdb::lake {
namespace {

template <class T>
idx_t FindOrAppend(vector<T>& items, const T& item) {
  const idx_t place = std::find(items.begin(), items.end(), item) - items.begin();
  if (place == items.size()) items.push_back(item);
  return place;
}

// One run of a scan, shared by its threads.
struct Run : GlobalTableFunctionState {
  explicit Run(const TableFunctionInitInput& input)
      : binding(input.bind_data->Cast<Binding>()), filters(binding.source(), input) {
    const Source& source = binding.source();
    for (const idx_t place : input.projection_ids) columns.push_back(input.column_ids[place]);
    if (columns.empty()) columns = input.column_ids;
    AddLeftovers();
    for (const column_t column : columns) {
      if (column != COLUMN_IDENTIFIER_EMPTY) FindOrAppend(projection, source.columns[column].name);
    }

    paimon::ReadContextBuilder builder(source.table);
    builder.SetProjection(projection);
    filters.ApplyTo(builder);
    read = Take(builder.Finish());
    schema = Take(read.GetSchema());
    work.emplace(read, binding.selection->plan());
  }

  void AddLeftovers() {
    vector<unique_ptr<Expression>> tests;
    for (Leftover& one : filters.leftovers) {
      const BoundReferenceExpression column(binding.source().columns[one.column].type,
                                            FindOrAppend(columns, one.column));
      tests.push_back(ExpressionFilter(std::move(one.test)).ToExpression(column));
    }
    if (tests.empty()) return;
    leftover =
        BoundConjunctionExpression::Create(ExpressionType::CONJUNCTION_AND, std::move(tests));
  }

  idx_t MaxThreads() const override { return work->useful_threads(); }

  const Binding binding;
  Filters filters;
  // The output's columns, and then those that only the leftover test needs.
  vector<column_t> columns;
  unique_ptr<Expression> leftover;
  vector<std::string> projection;
  paimon::Read read;
  paimon::UniqueSchema schema;
  std::optional<Work> work;
};

// One of those threads.
class Worker : public LocalTableFunctionState {
 public:
  Worker(ClientContext& context, Run& run) : run_(run), leftover_(context) {
    vector<LogicalType> types;
    for (const column_t column : run.columns) {
      if (column == COLUMN_IDENTIFIER_EMPTY) {
        types.push_back(LogicalType::BOOLEAN);
        continue;
      }
      const Column& wanted = run.binding.source().columns[column];
      const idx_t child = FindOrAppend(run.projection, wanted.name);
      inputs_.push_back({child, types.size(), Converter(context, *run.schema->children[child])});
      types.push_back(wanted.type);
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
  struct Input {
    idx_t child;
    idx_t place;
    Converter converter;
  };

  idx_t rows_left() const { return batch_ ? batch_->arrow_array.length - next_row_ : 0; }

  // Leaves the chunk empty at the end.
  void Fill(DataChunk& chunk) {
    while (rows_left() == 0) {
      batch_.reset();
      auto array = run_.work->NextBatch(task_);
      if (!array) return;
      batch_ = make_shared_ptr<ArrowArrayWrapper>();
      std::swap(batch_->arrow_array, *array.get());
      next_row_ = 0;
    }
    const idx_t count = std::min<idx_t>(rows_left(), STANDARD_VECTOR_SIZE);
    for (Input& input : inputs_) {
      ArrowArray& array = *batch_->arrow_array.children[input.child];
      input.converter.Convert(batch_, array, next_row_, count, chunk.data[input.place]);
    }
    chunk.SetChildCardinality(count);
    next_row_ += count;
  }

  Run& run_;
  std::deque<Input> inputs_;
  ExpressionExecutor leftover_;
  DataChunk untested_;
  Task task_;
  Batch batch_;
  idx_t next_row_ = 0;
};

unique_ptr<GlobalTableFunctionState> StartRun(ClientContext&, TableFunctionInitInput& input) {
  return make_uniq<Run>(input);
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
