// Shares a scan's work among DuckDB's threads, and knows how much is done.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "errors.hpp"

namespace duckdb::lake {

// What one thread reads in one go.
struct Task {
  std::function<paimon::BatchStream()> open;
  // Its share of the stored rows that does not yet count as done.
  uint64_t rows_left = 0;
  paimon::BatchStream stream{};
};

class Work {
 public:
  // Divides the plan's splits into tasks as it goes. The read and the plan must outlive the work.
  Work(const paimon::Read& read, const paimon::Plan& plan, size_t threads);
  explicit Work(std::deque<Task> tasks);

  size_t useful_threads() const { return useful_threads_; }

  // The next batch of the thread's task, or of one that nobody has taken. Empty at the end.
  paimon::UniqueArray NextBatch(Task& task);

  double percent_done() const { return rows_ == 0 ? 100 : 100.0 * rows_done_ / rows_; }

 private:
  bool TakeTask(Task& task);
  void Queue(paimon::Plan pieces, uint64_t rows);

  const paimon::Read* read_ = nullptr;
  size_t threads_ = 1;
  uint64_t rows_ = 0;
  uint64_t piece_rows_ = 0;
  size_t useful_threads_;
  std::atomic<uint64_t> rows_done_{0};

  std::mutex mutex_;
  std::condition_variable divided_;
  std::deque<paimon::SplitView> splits_;
  uint64_t waiting_rows_ = 0;
  size_t dividing_ = 0;
  std::deque<Task> tasks_;
};

}  // namespace duckdb::lake
