// Errors as values.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "../paimon.h"

// The inline namespace keeps these symbols apart from those of paimon-cpp, and from those of a
// later header whose classes have other layouts. Never spell it out.
namespace paimon {
inline namespace native_v1 {

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(int32_t code, std::string message) : code_(code), message_(std::move(message)) {}

  // Takes over what a C function returned.
  explicit Status(paimon_error* error) : code_(paimon_error_code(error)) {
    if (error) message_ = paimon_error_message(error);
    paimon_error_destroy(error);
  }

  bool ok() const { return code_ == PAIMON_OK; }
  int32_t code() const { return code_; }
  const std::string& message() const { return message_; }

  std::string ToString() const {
    const char* name = paimon_error_code_name(code_);
    return ok() ? "OK" : std::string(name ? name : "UNKNOWN") + ": " + message_;
  }

  // Lets generic code treat a Status and a Result alike.
  const Status& status() const { return *this; }

 private:
  int32_t code_ = PAIMON_OK;
  std::string message_;
};

// A value, or why there is none. Taking the value of a failure aborts.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status failure) : status_(std::move(failure)) {
    if (status_.ok()) status_ = Status(PAIMON_INTERNAL, "a Result has neither value nor error");
  }

  bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }

  T& value() & { return Check(), *value_; }
  const T& value() const& { return Check(), *value_; }
  T value() && { return Check(), std::move(*value_); }

  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(*this).value(); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  void Check() const {
    if (!value_) std::abort();
  }

  Status status_;
  std::optional<T> value_;
};

}  // namespace native_v1
}  // namespace paimon

// Returns the status of a failed Status, Result or builder.
#define PAIMON_TRY(...)                                       \
  do {                                                        \
    ::paimon::Status paimon_status_ = (__VA_ARGS__).status(); \
    if (!paimon_status_.ok()) return paimon_status_;          \
  } while (false)

// `PAIMON_TRY_ASSIGN(auto table, catalog.LoadTable(id));` returns the status of a failure.
#define PAIMON_TRY_ASSIGN(target, ...) \
  PAIMON_TRY_ASSIGN_AS_(PAIMON_JOIN_(paimon_result_, __LINE__), target, __VA_ARGS__)

// Macros that end in an underscore are internal.
#define PAIMON_TRY_ASSIGN_AS_(result, target, ...) \
  auto result = (__VA_ARGS__);                     \
  if (!result.ok()) return result.status();        \
  target = std::move(result).value()
#define PAIMON_JOIN_(a, b) PAIMON_PASTE_(a, b)
#define PAIMON_PASTE_(a, b) a##b
