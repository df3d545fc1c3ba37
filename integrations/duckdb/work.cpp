#include "work.hpp"

namespace duckdb::lake {
namespace {

// More pieces let the threads finish closer together, and each costs the opening of its files.
constexpr uint64_t kPiecesPerThread = 8;
constexpr uint64_t kLeastPieceRows = 100'000;
constexpr uint64_t kMostPieceRows = 2'000'000;

// A format table's splits do not know their rows.
uint64_t WeightOf(paimon::SplitView split) {
  return split.row_count() == UINT64_MAX ? kLeastPieceRows : split.row_count();
}

}  // namespace

Work::Work(const paimon::Read& read, const paimon::Plan& plan, size_t threads)
    : read_(&read), threads_(threads) {
  for (const paimon::SplitView split : plan.splits()) {
    splits_.push_back(split);
    rows_ += WeightOf(split);
  }
  waiting_rows_ = rows_;
  piece_rows_ = std::clamp(rows_ / (threads * kPiecesPerThread), kLeastPieceRows, kMostPieceRows);
  useful_threads_ = std::max<size_t>({1, splits_.size(), rows_ / piece_rows_});
}

Work::Work(std::deque<Task> tasks) : useful_threads_(tasks.size()), tasks_(std::move(tasks)) {
  for (const Task& task : tasks_) rows_ += task.rows_left;
}

paimon::UniqueArray Work::NextBatch(Task& task) {
  while (task.stream || TakeTask(task)) {
    if (!task.stream) task.stream = task.open();
    auto batch = Take(task.stream.Next());
    const uint64_t rows =
        batch ? std::min<uint64_t>(batch->length, task.rows_left) : task.rows_left;
    task.rows_left -= rows;
    rows_done_ += rows;
    if (batch) return batch;
    task.stream.reset();
  }
  return {};
}

bool Work::TakeTask(Task& task) {
  std::unique_lock lock(mutex_);
  while (tasks_.empty()) {
    if (splits_.empty()) {
      if (dividing_ == 0) return false;
      divided_.wait(lock);
      continue;
    }
    const paimon::SplitView split = splits_.front();
    splits_.pop_front();
    dividing_++;
    waiting_rows_ -= WeightOf(split);
    // While other splits keep all threads busy, small pieces gain nothing.
    const uint64_t rows_each = std::clamp(waiting_rows_ / threads_, piece_rows_, kMostPieceRows);
    // Dividing may wait for storage.
    lock.unlock();
    auto pieces = read_->Divide(split, rows_each);
    lock.lock();
    dividing_--;
    divided_.notify_all();
    Queue(Take(std::move(pieces)), WeightOf(split));
  }
  task = std::move(tasks_.front());
  tasks_.pop_front();
  return true;
}

void Work::Queue(paimon::Plan pieces, uint64_t rows) {
  const auto owner = std::make_shared<const paimon::Plan>(std::move(pieces));
  const auto splits = owner->splits();
  for (const paimon::SplitView piece : splits) {
    const auto open = [this, owner, piece] { return Take(read_->ReadSplit(piece)); };
    tasks_.push_back({open, rows / splits.size()});
  }
  rows_done_ += splits.empty() ? rows : rows % splits.size();
}

}  // namespace duckdb::lake
