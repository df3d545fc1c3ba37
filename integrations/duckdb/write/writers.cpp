#include "writers.hpp"

namespace duckdb::lake {

Writers::Writers(const paimon::Table& table) : table_(table) { writers_.emplace_back(table); }

void Writers::Write(const ArrowSchema& schema, paimon::UniqueArray rows) {
  std::unique_lock choosing(mutex_);
  Writer* chosen = nullptr;
  for (Writer& writer : writers_) {
    if (!chosen && writer.mutex.try_lock()) chosen = &writer;
  }
  if (!chosen) {
    chosen = AnyWriterMayTake(schema, *rows) ? &writers_.emplace_back(table_) : &writers_.front();
    chosen->mutex.lock();
  }
  const std::lock_guard writing(chosen->mutex, std::adopt_lock);
  choosing.unlock();
  Check(chosen->write.WriteBatch(schema, std::move(rows)));
}

bool Writers::AnyWriterMayTake(const ArrowSchema& schema, const ArrowArray& rows) const {
  // The first row, borrowed.
  ArrowArray first = rows;
  first.length = 1;
  first.release = [](ArrowArray* array) { array->release = nullptr; };
  const auto routes = paimon::Route(table_, schema, &first);
  const int writer_column = 2;
  return routes.ok() && routes->array->children[writer_column]->null_count == 1;
}

void Writers::PrepareCommit(paimon::CommitMessages& messages) {
  for (Writer& writer : writers_) Check(messages.Append(Take(writer.write.PrepareCommit())));
}

}  // namespace duckdb::lake
