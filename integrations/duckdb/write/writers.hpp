// The writers that the threads of an INSERT share.
#pragma once

#include <deque>
#include <mutex>

#include "../errors.hpp"

namespace duckdb::lake {

// Where any writer may take any row, a thread that finds all busy opens another. Otherwise there is
// one, which spreads its buckets over the runtime's threads.
class Writers {
 public:
  // The table must outlive them.
  explicit Writers(const paimon::Table& table);

  // Any thread may call it.
  void Write(const ArrowSchema& schema, paimon::UniqueArray rows);

  void PrepareCommit(paimon::CommitMessages& messages);

 private:
  struct Writer {
    explicit Writer(const paimon::Table& table)
        : write(Take(paimon::WriteContextBuilder(table).Finish())) {}

    std::mutex mutex;
    paimon::Write write;
  };

  bool AnyWriterMayTake(const ArrowSchema& schema, const ArrowArray& rows) const;

  const paimon::Table& table_;
  std::mutex mutex_;
  std::deque<Writer> writers_;
};

}  // namespace duckdb::lake
