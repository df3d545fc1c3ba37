#include "work.hpp"

namespace duckdb::lake {

Work::Work(const paimon::Read& read, const paimon::Plan& plan)
    : read_(read), splits_(plan.splits()), rows_(plan.row_count()) {}

paimon::UniqueArray Work::NextBatch(Task& task) {
  while (true) {
    if (task.stream) {
      auto batch = Take(task.stream.Next());
      Advance(task, batch ? batch->length : task.rows_left);
      if (batch) return batch;
      task.stream.reset();
    }
    const size_t index = next_split_++;
    if (index >= splits_.size()) return {};
    task = {Take(read_.ReadSplit(splits_[index])), splits_[index].row_count()};
  }
}

void Work::Advance(Task& task, uint64_t rows) {
  rows = std::min(rows, task.rows_left);
  task.rows_left -= rows;
  rows_done_ += rows;
}

double Work::percent_done() const {
  if (rows_ == UINT64_MAX)
    return 100.0 * std::min(next_split_.load(), splits_.size()) / splits_.size();
  return rows_ == 0 ? 100 : 100.0 * rows_done_ / rows_;
}

}  // namespace duckdb::lake
