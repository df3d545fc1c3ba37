#include "run.hpp"

#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/table_filter_set.hpp>

#include "vectors.hpp"

namespace duckdb::lake {
namespace {

template <class T>
idx_t FindOrAppend(vector<T>& items, const T& item) {
  const idx_t place = std::find(items.begin(), items.end(), item) - items.begin();
  if (place == items.size()) items.push_back(item);
  return place;
}

// There are some if this scan is the second half of a late materialization.
std::optional<vector<int64_t>> WantedIds(ClientContext& context, Source& source,
                                         const TableFunctionInitInput& input) {
  if (!input.filters) return std::nullopt;
  for (const auto& entry : *input.filters) {
    if (input.column_ids[entry.GetIndex()] != kRowIdColumn) continue;
    return source.row_ids.WantedBy(context, *entry.Filter().Cast<ExpressionFilter>().expr);
  }
  return std::nullopt;
}

}  // namespace

Run::Run(ClientContext& context, const TableFunctionInitInput& input)
    : binding(input.bind_data->Cast<Binding>()) {
  for (const idx_t place : input.projection_ids) columns.push_back(input.column_ids[place]);
  if (columns.empty()) columns = input.column_ids;

  const auto ids = WantedIds(context, binding.source(), input);
  filters.emplace(context, *binding.selection, input, /*push=*/!ids);
  CombineLeftovers();
  OpenRead();

  const idx_t threads = TaskScheduler::GetScheduler(context).NumberOfThreads();
  if (ids) {
    work.emplace(Fetches(context, *ids, threads));
  } else {
    work.emplace(read, binding.selection->plan(), threads);
  }
}

idx_t Run::PlaceOf(const Column& column) const {
  return std::find(projection_.begin(), projection_.end(), column.name) - projection_.begin();
}

void Run::CombineLeftovers() {
  vector<unique_ptr<Expression>> tests;
  for (Leftover& one : filters->leftovers) {
    const BoundReferenceExpression column(binding.source().column(one.column).type,
                                          FindOrAppend(columns, one.column));
    tests.push_back(ExpressionFilter(std::move(one.test)).ToExpression(column));
  }
  if (tests.empty()) return;
  leftover = BoundConjunctionExpression::Create(ExpressionType::CONJUNCTION_AND, std::move(tests));
}

void Run::OpenRead() {
  vector<column_t> paths;
  for (const column_t column : columns) {
    if (IsPathColumn(column)) {
      FindOrAppend(paths, column);
    } else if (column == kRowIdColumn) {
      FindOrAppend(projection_, kFilePath.name);
      FindOrAppend(projection_, kRowIndex.name);
    } else if (column != COLUMN_IDENTIFIER_EMPTY) {
      FindOrAppend(projection_, binding.source().column(column).name);
    }
  }
  paimon::ReadContextBuilder builder(binding.source().table);
  builder.SetProjection(projection_).SetEncodings(kEncodings).SetOrdered(false);
  for (const column_t id : paths) {
    const Column& column = binding.source().column(id);
    builder.AddProjectedPath(column.name, *column.path);
    projection_.push_back(column.name);
  }
  read = filters->Finish(builder, projection_);
  schema = Take(read.GetSchema());
}

// Neighbours stay together, since they may share pages and dictionaries.
std::deque<Task> Run::Fetches(ClientContext& context, const vector<int64_t>& ids, idx_t threads) {
  std::deque<Task> tasks;
  const idx_t parts = std::min<idx_t>(threads, ids.size());
  for (idx_t i = 0; i < parts; i++) {
    const vector<int64_t> part(ids.begin() + ids.size() * i / parts,
                               ids.begin() + ids.size() * (i + 1) / parts);
    const auto open = [this, &context, part] {
      return binding.source().row_ids.Fetch(context, read, binding.selection->plan(), part);
    };
    tasks.push_back({open, part.size()});
  }
  return tasks;
}

}  // namespace duckdb::lake
