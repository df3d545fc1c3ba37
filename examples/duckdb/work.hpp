// Shares a scan's work among DuckDB's threads, and knows how much is done.
#pragma once

#include <atomic>

#include "errors.hpp"

namespace duckdb::lake {

// What one thread reads in one go.
struct Task {
  paimon::BatchStream stream;
  // Its stored rows that do not yet count as done.
  uint64_t rows_left = 0;
};

class Work {
 public:
  // Both must outlive the work.
  Work(const paimon::Read& read, const paimon::Plan& plan);

  size_t useful_threads() const { return std::max<size_t>(splits_.size(), 1); }

  // The next batch of the thread's task, or of one that nobody has taken. Empty at the end.
  paimon::UniqueArray NextBatch(Task& task);

  double percent_done() const;

 private:
  void Advance(Task& task, uint64_t rows);

  const paimon::Read& read_;
  const std::vector<paimon::SplitView> splits_;
  const uint64_t rows_;
  std::atomic<size_t> next_split_{0};
  std::atomic<uint64_t> rows_done_{0};
};

}  // namespace duckdb::lake
