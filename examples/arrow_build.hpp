// Builds small Arrow batches without an Arrow library. An engine exports its own batches instead.
#pragma once

#include <paimon/paimon.hpp>
#include <string>
#include <vector>

namespace example {

// A column with its Arrow format string and buffers.
struct Column {
  std::string name;
  std::string format;
  int64_t length = 0;
  std::vector<std::string> buffers;
  std::vector<Column> children = {};
};

template <class T>
std::string BytesOf(const std::vector<T>& values) {
  return std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

template <class T>
Column Fixed(std::string name, const char* format, const std::vector<T>& values) {
  return {std::move(name), format, static_cast<int64_t>(values.size()), {"", BytesOf(values)}};
}

inline Column Int32s(std::string name, const std::vector<int32_t>& values) {
  return Fixed(std::move(name), "i", values);
}
inline Column Int64s(std::string name, const std::vector<int64_t>& values) {
  return Fixed(std::move(name), "l", values);
}
inline Column Doubles(std::string name, const std::vector<double>& values) {
  return Fixed(std::move(name), "g", values);
}

// `values` are those of all rows, one after another.
inline Column Vectors(std::string name, size_t dimension, const std::vector<float>& values) {
  const auto rows = static_cast<int64_t>(values.size() / dimension);
  const std::string format = "+w:" + std::to_string(dimension);
  return {std::move(name), format, rows, {""}, {Fixed("element", "f", values)}};
}

enum RowKind : int8_t { kInsert, kUpdateBefore, kUpdateAfter, kDelete };

inline Column RowKinds(const std::vector<RowKind>& kinds) {
  return Fixed("_VALUE_KIND", "c", kinds);
}

// A null pointer is a NULL.
inline Column Strings(std::string name, const std::vector<const char*>& values) {
  std::vector<uint8_t> valid(values.size() / 8 + 1);
  std::vector<int32_t> offsets{0};
  std::string text;
  for (size_t row = 0; row < values.size(); row++) {
    if (values[row]) {
      valid[row / 8] |= 1 << row % 8;
      text += values[row];
    }
    offsets.push_back(static_cast<int32_t>(text.size()));
  }
  const auto length = static_cast<int64_t>(values.size());
  return {std::move(name), "u", length, {BytesOf(valid), BytesOf(offsets), text}};
}

// What one Arrow struct points to. Releasing the struct deletes it.
template <class C>
struct Storage {
  Column column;
  std::vector<const void*> buffers;
  std::vector<paimon::ArrowOwner<C>> children;
  std::vector<C*> child_pointers;

  void Describe(ArrowSchema& schema) {
    schema.format = column.format.c_str();
    schema.name = column.name.c_str();
    schema.flags = ARROW_FLAG_NULLABLE;
  }

  void Describe(ArrowArray& array) {
    for (const auto& bytes : column.buffers) buffers.push_back(bytes.data());
    if (column.buffers[0].empty()) buffers[0] = nullptr;
    array.length = column.length;
    array.null_count = buffers[0] ? -1 : 0;
    array.n_buffers = static_cast<int64_t>(buffers.size());
    array.buffers = buffers.data();
  }
};

template <class C>
paimon::ArrowOwner<C> Export(const Column& column, const std::vector<Column>& children = {}) {
  auto* storage = new Storage<C>{column, {}, {}, {}};
  for (const Column& child : children) {
    storage->children.push_back(Export<C>(child, child.children));
  }
  for (auto& child : storage->children) storage->child_pointers.push_back(child.get());
  paimon::ArrowOwner<C> owner;
  C& out = *owner.get();
  storage->Describe(out);
  out.n_children = static_cast<int64_t>(children.size());
  out.children = storage->child_pointers.data();
  out.private_data = storage;
  out.release = [](C* self) {
    delete static_cast<Storage<C>*>(self->private_data);
    self->release = nullptr;
  };
  return owner;
}

struct Batch {
  paimon::UniqueSchema schema;
  paimon::UniqueArray array;
};

inline Batch MakeBatch(const std::vector<Column>& columns) {
  const Column rows{"", "+s", columns.empty() ? 0 : columns[0].length, {""}};
  return {Export<ArrowSchema>(rows, columns), Export<ArrowArray>(rows, columns)};
}

}  // namespace example
