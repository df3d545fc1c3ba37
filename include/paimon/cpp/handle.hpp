// Ownership of C handles, and the conversions that every wrapper is written with.
#pragma once

#include <exception>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "result.hpp"

namespace paimon {
inline namespace native_v1 {

using Options = std::map<std::string, std::string>;

// Owns a C handle. After a move it holds NULL, which every call refuses.
template <class C, void (*Destroy)(C*)>
class Handle {
 public:
  using CType = C;

  explicit Handle(C* handle = nullptr) : handle_(handle) {}
  Handle(Handle&& other) noexcept : handle_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    Destroy(std::exchange(handle_, other.release()));
    return *this;
  }
  ~Handle() { Destroy(handle_); }

  C* get() { return handle_; }
  const C* get() const { return handle_; }
  C* release() { return std::exchange(handle_, nullptr); }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  C* handle_;
};

namespace detail {

// Runs host code, which gives a Status, for the library. No exception may pass through that, so
// one becomes an error of `code`.
template <class Work>
paimon_error* Callback([[maybe_unused]] int32_t code, Work work) noexcept {
#if defined(__cpp_exceptions)
  try {
#endif
    const Status status = work();
    return status.ok() ? nullptr : paimon_error_new(status.code(), status.message().c_str());
#if defined(__cpp_exceptions)
  } catch (const std::exception& thrown) {
    return paimon_error_new(code, thrown.what());
  } catch (...) {
    return paimon_error_new(code, "the host's callback threw an exception");
  }
#endif
}

// C would stop at a zero byte and use another name. Text that is not UTF-8 is refused instead.
inline const char* CText(const std::string& text) {
  return text.find('\0') == std::string::npos ? text.c_str() : "\xff";
}

inline const char* CTextOrNull(const std::string& text) {
  return text.empty() ? nullptr : CText(text);
}

inline std::string Text(const char* text) { return text ? text : ""; }

inline std::vector<const char*> CTexts(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(CText(text));
  return pointers;
}

inline std::vector<paimon_option> COptions(const Options& options) {
  std::vector<paimon_option> pairs;
  for (const auto& [key, value] : options) pairs.push_back({CText(key), CText(value)});
  return pairs;
}

// Calls a C function whose last parameter receives a plain value.
template <class T, class Function, class... Arguments>
Result<T> Get(Function function, Arguments... arguments) {
  T out{};
  PAIMON_TRY(Status(function(arguments..., &out)));
  return out;
}

// Calls a C function whose last parameter receives a handle.
template <class Owner, class Function, class... Arguments>
Result<Owner> Make(Function function, Arguments... arguments) {
  typename Owner::CType* out = nullptr;
  PAIMON_TRY(Status(function(arguments..., &out)));
  return Owner(out);
}

template <class Function, class... Arguments>
Result<std::string> GetBytes(Function function, Arguments... arguments) {
  using Buffer = Handle<paimon_buffer, paimon_buffer_destroy>;
  PAIMON_TRY_ASSIGN(const Buffer buffer, Make<Buffer>(function, arguments...));
  const auto* data = reinterpret_cast<const char*>(paimon_buffer_data(buffer.get()));
  return std::string(data, paimon_buffer_size(buffer.get()));
}

template <class Function, class... Arguments>
Result<std::vector<std::string>> GetStrings(Function function, Arguments... arguments) {
  using Strings = Handle<paimon_strings, paimon_strings_destroy>;
  PAIMON_TRY_ASSIGN(const Strings strings, Make<Strings>(function, arguments...));
  std::vector<std::string> items;
  while (const char* item = paimon_strings_get(strings.get(), items.size())) items.push_back(item);
  return items;
}

// For a list that holds each key followed by its value.
template <class Function, class... Arguments>
Result<Options> GetOptions(Function function, Arguments... arguments) {
  PAIMON_TRY_ASSIGN(const auto items, GetStrings(function, arguments...));
  Options options;
  for (size_t i = 0; i + 1 < items.size(); i += 2) options[items[i]] = items[i + 1];
  return options;
}

// A handle with setters that chain. The first failure is kept for whoever uses the handle.
template <class Self, class C, void (*Destroy)(C*)>
class Builder {
 public:
  const Status& status() const { return status_; }
  const C* get() const { return handle_.get(); }

 protected:
  // Calls a C function with the handle as its first argument.
  template <class Function, class... Arguments>
  Self& Apply(Function function, Arguments... arguments) {
    if (status_.ok()) status_ = Status(function(handle_.get(), arguments...));
    return static_cast<Self&>(*this);
  }

  template <class Function, class... Arguments>
  explicit Builder(Function create, Arguments... arguments) {
    C* handle = nullptr;
    status_ = Status(create(arguments..., &handle));
    handle_ = Handle<C, Destroy>(handle);
  }

  template <class Product, class Function>
  Result<Product> Build(Function create) const {
    PAIMON_TRY(status_);
    return Make<Product>(create, get());
  }

 private:
  Handle<C, Destroy> handle_;
  Status status_;
};

}  // namespace detail
}  // namespace native_v1
}  // namespace paimon
