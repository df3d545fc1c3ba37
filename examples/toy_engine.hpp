// Stands in for a query engine in connector.cpp. It knows Arrow's structs, and nothing of tables.
#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "arrow_print.hpp"

namespace engine {

enum class Type { kInt64, kDouble, kText };

struct Column {
  std::string name;
  Type type;
  bool is_nullable;
};

enum class Op { kEqual, kGreater, kMultipleOf };

// Tests a column of type kInt64.
struct Condition {
  std::string column;
  Op op;
  int64_t value;
};

// SELECT columns WHERE all conditions hold.
struct Select {
  std::vector<std::string> columns;
  std::vector<Condition> conditions;
};

inline void Describe(const std::vector<Column>& columns) {
  constexpr const char* kNames[] = {"int64", "double", "text"};
  for (const Column& column : columns) {
    std::printf("%s %s%s\n", column.name.c_str(), kNames[static_cast<int>(column.type)],
                column.is_nullable ? "" : " not null");
  }
}

// Runs a Select on batches, which must have every column that it names. Threads may share it.
class Output {
 public:
  Output(std::vector<Column> input, Select select)
      : input_(std::move(input)), select_(std::move(select)) {}

  void Add(const ArrowArray& batch) {
    const std::lock_guard lock(mutex_);
    for (int64_t row = 0; row < batch.length; row++) {
      const auto holds = [&](const Condition& condition) { return Holds(condition, batch, row); };
      if (!std::all_of(select_.conditions.begin(), select_.conditions.end(), holds)) continue;
      std::string line;
      for (const std::string& name : select_.columns) line += " | " + Text(name, batch, row);
      lines_.insert(line.empty() ? line : line.substr(3));
    }
  }

  // In the order of their text, once all batches are in.
  void Print() const {
    for (const std::string& line : lines_) std::printf("%s\n", line.c_str());
  }

 private:
  size_t PlaceOf(const std::string& name) const {
    const auto has_name = [&](const Column& column) { return column.name == name; };
    return std::find_if(input_.begin(), input_.end(), has_name) - input_.begin();
  }

  static bool IsNull(const ArrowArray& values, int64_t row) {
    return values.buffers[0] && !example::Bit(values.buffers[0], row);
  }

  bool Holds(const Condition& condition, const ArrowArray& batch, int64_t row) const {
    const ArrowArray& values = *batch.children[PlaceOf(condition.column)];
    if (IsNull(values, row)) return false;
    const auto value = example::At<int64_t>(values, row);
    if (condition.op == Op::kEqual) return value == condition.value;
    if (condition.op == Op::kGreater) return value > condition.value;
    return value % condition.value == 0;
  }

  std::string Text(const std::string& name, const ArrowArray& batch, int64_t row) const {
    const size_t place = PlaceOf(name);
    const ArrowArray& values = *batch.children[place];
    const Type type = input_[place].type;
    if (IsNull(values, row)) return "NULL";
    if (type == Type::kInt64) return std::to_string(example::At<int64_t>(values, row));
    if (type == Type::kDouble) return example::Shortest(example::At<double>(values, row));
    return std::string(example::Bytes<int32_t>(values, row));
  }

  const std::vector<Column> input_;
  const Select select_;
  std::mutex mutex_;
  std::multiset<std::string> lines_;
};

}  // namespace engine
