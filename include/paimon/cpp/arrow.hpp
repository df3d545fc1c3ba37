// Owners of the Arrow C structs. Hand `get()` to an importer, such as Arrow C++'s
// ImportRecordBatchReader, which moves the contents out.
#pragma once

#include <cstring>

#include "result.hpp"

namespace paimon {
inline namespace native_v1 {

template <class C>
class ArrowOwner {
 public:
  ArrowOwner() = default;
  ArrowOwner(ArrowOwner&& other) noexcept : value_(std::exchange(other.value_, C{})) {}
  ArrowOwner& operator=(ArrowOwner&& other) noexcept {
    C taken = std::exchange(other.value_, C{});
    reset();
    value_ = taken;
    return *this;
  }
  ~ArrowOwner() { reset(); }

  void reset() {
    if (value_.release) value_.release(&value_);
  }

  C* get() { return &value_; }
  const C* get() const { return &value_; }
  const C* operator->() const { return &value_; }
  const C& operator*() const { return value_; }
  explicit operator bool() const { return value_.release != nullptr; }

 private:
  C value_{};
};

using UniqueSchema = ArrowOwner<ArrowSchema>;
using UniqueArray = ArrowOwner<ArrowArray>;

class BatchStream : public ArrowOwner<ArrowArrayStream> {
 public:
  Result<UniqueSchema> GetSchema() { return Pull(get()->get_schema); }

  // At the end of the stream the array is empty, and converts to false.
  Result<UniqueArray> Next() { return Pull(get()->get_next); }

 private:
  template <class C>
  Result<ArrowOwner<C>> Pull(int (*callback)(ArrowArrayStream*, C*)) {
    if (!*this) return Status(PAIMON_INVALID_STATE, "the stream has been moved or released");
    ArrowOwner<C> out;
    if (callback(get(), out.get()) == 0) return out;
    const char* text = get()->get_last_error(get());
    if (!text) return Status(PAIMON_INTERNAL, "the stream failed without a message");
    const char* after_code = std::strstr(text, ": ");
    return Status(paimon_error_code_from_text(text), after_code ? after_code + 2 : text);
  }
};

namespace detail {

// Calls a C function whose last parameter is an Arrow struct to fill.
template <class Owner, class Function, class... Arguments>
Result<Owner> Fill(Function function, Arguments... arguments) {
  Owner out;
  PAIMON_TRY(Status(function(arguments..., out.get())));
  return out;
}

}  // namespace detail
}  // namespace native_v1
}  // namespace paimon
