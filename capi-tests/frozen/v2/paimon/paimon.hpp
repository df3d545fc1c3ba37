/* Release 1.1.0, less the comments. Written by `make freeze-abi`; do not edit. */
#pragma once
#include <optional>
#include <string_view>
#include <cstring>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include "paimon.h"
namespace paimon {
inline namespace native_v1 {
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(int32_t code, std::string message) : code_(code), message_(std::move(message)) {}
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
  const Status& status() const { return *this; }
 private:
  int32_t code_ = PAIMON_OK;
  std::string message_;
};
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
}
}
#define PAIMON_TRY(...)                                       \
  do {                                                        \
    ::paimon::Status paimon_status_ = (__VA_ARGS__).status(); \
    if (!paimon_status_.ok()) return paimon_status_;          \
  } while (false)
#define PAIMON_TRY_ASSIGN(target, ...) \
  PAIMON_TRY_ASSIGN_AS_(PAIMON_JOIN_(paimon_result_, __LINE__), target, __VA_ARGS__)
#define PAIMON_TRY_ASSIGN_AS_(result, target, ...) \
  auto result = (__VA_ARGS__);                     \
  if (!result.ok()) return result.status();        \
  target = std::move(result).value()
#define PAIMON_JOIN_(a, b) PAIMON_PASTE_(a, b)
#define PAIMON_PASTE_(a, b) a##b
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
template <class Owner, class Function, class... Arguments>
Result<Owner> Fill(Function function, Arguments... arguments) {
  Owner out;
  PAIMON_TRY(Status(function(arguments..., out.get())));
  return out;
}
}
}
}
#include <exception>
#include <map>
#include <string>
#include <utility>
#include <vector>
namespace paimon {
inline namespace native_v1 {
using Options = std::map<std::string, std::string>;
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
template <class T, class Function, class... Arguments>
Result<T> Get(Function function, Arguments... arguments) {
  T out{};
  PAIMON_TRY(Status(function(arguments..., &out)));
  return out;
}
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
template <class Function, class... Arguments>
Result<Options> GetOptions(Function function, Arguments... arguments) {
  PAIMON_TRY_ASSIGN(const auto items, GetStrings(function, arguments...));
  Options options;
  for (size_t i = 0; i + 1 < items.size(); i += 2) options[items[i]] = items[i + 1];
  return options;
}
template <class Self, class C, void (*Destroy)(C*)>
class Builder {
 public:
  const Status& status() const { return status_; }
  const C* get() const { return handle_.get(); }
 protected:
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
}
}
}
namespace paimon {
inline namespace native_v1 {
class Literals : public detail::Builder<Literals, paimon_literals, paimon_literals_destroy> {
 public:
  Literals() : Builder(paimon_literals_new) {}
  Literals& Null() { return Apply(paimon_literals_append_null); }
  Literals& Bool(bool value) { return Apply(paimon_literals_append_bool, value); }
  Literals& Int(int64_t value) { return Apply(paimon_literals_append_int64, value); }
  Literals& Double(double value) { return Apply(paimon_literals_append_double, value); }
  Literals& Date(int32_t days) { return Apply(paimon_literals_append_date, days); }
  Literals& Time(int64_t nanos) { return Apply(paimon_literals_append_time, nanos); }
  Literals& Timestamp(int64_t seconds, int64_t nanos = 0) {
    return Apply(paimon_literals_append_timestamp, seconds, nanos);
  }
  Literals& Decimal(int64_t unscaled, int32_t scale) {
    return Decimal(unscaled < 0 ? -1 : 0, static_cast<uint64_t>(unscaled), scale);
  }
  Literals& Decimal(int64_t high, uint64_t low, int32_t scale) {
    return Apply(paimon_literals_append_decimal, high, low, scale);
  }
  Literals& String(std::string_view text) {
    return Apply(paimon_literals_append_string, text.data(), text.size());
  }
  Literals& Binary(std::string_view bytes) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return Apply(paimon_literals_append_binary, data, bytes.size());
  }
  Literals& Arrow(const ArrowSchema& schema, UniqueArray array) {
    return Apply(paimon_literals_append_arrow, &schema, array.get());
  }
};
struct FieldPath {
  FieldPath(const char* name) : names{name} {}
  FieldPath(std::string name) : names{std::move(name)} {}
  FieldPath(std::initializer_list<std::string> path) : names(path) {}
  FieldPath(std::vector<std::string> path) : names(std::move(path)) {}
  std::vector<std::string> names;
};
struct ColumnPath {
  std::string column;
  std::string path;
  std::string data_type = "";
  int32_t conversion = PAIMON_VARIANT_TRY_CAST;
};
class Predicate : public Handle<paimon_predicate, paimon_predicate_destroy> {
 public:
  using Handle::Handle;
  static Result<Predicate> Leaf(int32_t op, const FieldPath& column,
                                const Literals& literals = Literals()) {
    PAIMON_TRY(literals);
    const auto path = detail::CTexts(column.names);
    return detail::Make<Predicate>(paimon_predicate_new_leaf, op, path.data(), path.size(),
                                   literals.get());
  }
  static Result<Predicate> PathLeaf(int32_t op, const ColumnPath& path,
                                    const Literals& literals = Literals()) {
    PAIMON_TRY(literals);
    return detail::Make<Predicate>(paimon_predicate_new_path_leaf, op, detail::CText(path.column),
                                   detail::CText(path.path), detail::CTextOrNull(path.data_type),
                                   path.conversion, literals.get());
  }
  static Result<Predicate> Compound(int32_t op, const std::vector<const Predicate*>& children) {
    std::vector<const paimon_predicate*> handles;
    for (const Predicate* child : children) handles.push_back(child ? child->get() : nullptr);
    return detail::Make<Predicate>(paimon_predicate_new_compound, op, handles.data(),
                                   handles.size());
  }
  Result<Predicate> And(const Predicate& other) const {
    return Compound(PAIMON_OP_AND, {this, &other});
  }
  Result<Predicate> Or(const Predicate& other) const {
    return Compound(PAIMON_OP_OR, {this, &other});
  }
  Result<Predicate> Not() const { return Compound(PAIMON_OP_NOT, {this}); }
};
}
}
namespace paimon {
inline namespace native_v1 {
struct Position {
  int32_t kind = PAIMON_POSITION_DEFAULT;
  std::string neighbour{};
  static Position First() { return {PAIMON_POSITION_FIRST}; }
  static Position Last() { return {PAIMON_POSITION_LAST}; }
  static Position Before(std::string name) { return {PAIMON_POSITION_BEFORE, std::move(name)}; }
  static Position After(std::string name) { return {PAIMON_POSITION_AFTER, std::move(name)}; }
};
class SchemaChanges
    : public detail::Builder<SchemaChanges, paimon_schema_changes, paimon_schema_changes_destroy> {
 public:
  using OptionalText = std::optional<std::string>;
  SchemaChanges() : Builder(paimon_schema_changes_new) {}
  SchemaChanges& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_schema_changes_set_option, detail::CText(key), detail::CText(value));
  }
  SchemaChanges& RemoveOption(const std::string& key) {
    return Apply(paimon_schema_changes_remove_option, detail::CText(key));
  }
  SchemaChanges& SetComment(const OptionalText& comment) {
    return Apply(paimon_schema_changes_set_comment, OrNull(comment));
  }
  SchemaChanges& DropPrimaryKey() { return Apply(paimon_schema_changes_drop_primary_key); }
  SchemaChanges& AddColumn(const FieldPath& path, const std::string& type,
                           const Position& position = {}, const OptionalText& comment = {}) {
    return ApplyAt(path, paimon_schema_changes_add_column, detail::CText(type), OrNull(comment),
                   position.kind, detail::CTextOrNull(position.neighbour));
  }
  SchemaChanges& MoveColumn(const std::string& name, const Position& position) {
    return Apply(paimon_schema_changes_move_column, detail::CText(name), position.kind,
                 detail::CTextOrNull(position.neighbour));
  }
  SchemaChanges& DropColumn(const FieldPath& path) {
    return ApplyAt(path, paimon_schema_changes_drop_column);
  }
  SchemaChanges& RenameColumn(const FieldPath& path, const std::string& new_name) {
    return ApplyAt(path, paimon_schema_changes_rename_column, detail::CText(new_name));
  }
  SchemaChanges& SetColumnType(const FieldPath& path, const std::string& type,
                               bool keep_nullability = false) {
    return ApplyAt(path, paimon_schema_changes_set_column_type, detail::CText(type),
                   keep_nullability);
  }
  SchemaChanges& SetColumnNullable(const FieldPath& path, bool nullable) {
    return ApplyAt(path, paimon_schema_changes_set_column_nullable, nullable);
  }
  SchemaChanges& SetColumnComment(const FieldPath& path, const OptionalText& comment) {
    return ApplyAt(path, paimon_schema_changes_set_column_comment, OrNull(comment));
  }
  SchemaChanges& SetColumnDefault(const FieldPath& path, const OptionalText& value) {
    return ApplyAt(path, paimon_schema_changes_set_column_default, OrNull(value));
  }
 private:
  static const char* OrNull(const OptionalText& text) {
    return text ? detail::CText(*text) : nullptr;
  }
  template <class Function, class... Arguments>
  SchemaChanges& ApplyAt(const FieldPath& path, Function function, Arguments... arguments) {
    const auto names = detail::CTexts(path.names);
    return Apply(function, names.data(), names.size(), arguments...);
  }
};
}
}
#include <string_view>
#include <exception>
#include <functional>
#include <memory>
#include <chrono>
namespace paimon {
inline namespace native_v1 {
class ScopeView {
 public:
  explicit ScopeView(const paimon_scope* scope) : scope_(scope) {}
  const paimon_scope* get() const { return scope_; }
  uint64_t id() const { return paimon_scope_id(scope_); }
  Status Check() const { return Status(paimon_scope_check(scope_)); }
 private:
  const paimon_scope* scope_;
};
class Scope : public Handle<paimon_scope, paimon_scope_destroy> {
 public:
  using Handle::Handle;
  static Result<Scope> Create() { return detail::Make<Scope>(paimon_scope_new, nullptr); }
  static Result<Scope> Clone(ScopeView scope) {
    return detail::Make<Scope>(paimon_scope_clone, scope.get());
  }
  operator ScopeView() const { return ScopeView(get()); }
  uint64_t id() const { return paimon_scope_id(get()); }
  void Cancel() const { paimon_scope_cancel(get()); }
  Result<int64_t> GetMetric(const std::string& name) const {
    return detail::Get<int64_t>(paimon_scope_get_metric, get(), detail::CText(name));
  }
  Result<std::map<std::string, int64_t>> GetMetrics() const {
    std::map<std::string, int64_t> metrics;
    while (const char* name = paimon_metric_name(metrics.size())) {
      PAIMON_TRY_ASSIGN(metrics[name], GetMetric(name));
    }
    return metrics;
  }
};
class ScopeBuilder
    : public detail::Builder<ScopeBuilder, paimon_scope_context, paimon_scope_context_destroy> {
 public:
  ScopeBuilder() : Builder(paimon_scope_context_new) {}
  ScopeBuilder& SetTimeout(std::chrono::milliseconds timeout) {
    const auto count = static_cast<uint64_t>(timeout.count() < 0 ? 0 : timeout.count());
    return Apply(paimon_scope_context_set_timeout, count);
  }
  ScopeBuilder& SetMemoryLimit(uint64_t bytes) {
    return Apply(paimon_scope_context_set_memory_limit, bytes);
  }
  template <class Pointer>
  ScopeBuilder& SetMemoryAccount(Pointer account) {
    if (!status().ok()) return *this;
    const paimon_memory_account callbacks{
        sizeof(paimon_memory_account), new Pointer(std::move(account)),
        [](void* self) { delete static_cast<Pointer*>(self); },
        [](void* self, size_t bytes) noexcept -> bool {
          return (*static_cast<Pointer*>(self))->Reserve(bytes);
        },
        [](void* self, size_t bytes) noexcept { (*static_cast<Pointer*>(self))->Release(bytes); }};
    return Apply(paimon_scope_context_set_memory_account, &callbacks);
  }
  Result<Scope> Finish() const { return Build<Scope>(paimon_scope_new); }
};
}
}
namespace paimon {
inline namespace native_v1 {
struct FileStatus {
  std::string name;
  uint64_t size = 0;
  bool is_directory = false;
  int64_t modified_millis = 0;
};
class HostFileSystem {
 public:
  class Reader {
   public:
    virtual ~Reader() = default;
    virtual uint64_t size() const = 0;
    virtual Result<size_t> Read(ScopeView scope, uint64_t offset, uint8_t* buffer,
                                size_t length) = 0;
  };
  class Writer {
   public:
    virtual ~Writer() = default;
    virtual Status Write(ScopeView scope, const uint8_t* bytes, size_t length) = 0;
    virtual Status Finish(ScopeView scope) = 0;
  };
  virtual ~HostFileSystem() = default;
  virtual bool IsRemote(const std::string& path) noexcept { return path.rfind('/', 0) != 0; }
  virtual Result<std::unique_ptr<Reader>> Open(ScopeView, const std::string& ,
                                               std::optional<uint64_t> ) {
    return Lacks("Open");
  }
  virtual Result<std::unique_ptr<Writer>> Create(ScopeView, const std::string& ) {
    return Lacks("Create");
  }
  virtual Status Put(ScopeView, const std::string& , const uint8_t* ,
                     size_t , bool ) {
    return Lacks("Put");
  }
  virtual Result<FileStatus> Stat(ScopeView, const std::string& ) { return Lacks("Stat"); }
  virtual Result<std::vector<FileStatus>> List(ScopeView, const std::string& ) {
    return Lacks("List");
  }
  virtual Status MakeDirectory(ScopeView, const std::string& ) {
    return Lacks("MakeDirectory");
  }
  virtual Status Remove(ScopeView, const std::string& , bool ) {
    return Lacks("Remove");
  }
  virtual Status Rename(ScopeView, const std::string& , const std::string& ) {
    return Lacks("Rename");
  }
 private:
  static Status Lacks(const std::string& method) {
    return Status(PAIMON_UNSUPPORTED, "the host's file system has no " + method);
  }
};
struct Credentials {
  Options options;
  int64_t expiry_millis = INT64_MAX;
};
using CredentialsProvider = std::function<Result<Credentials>(ScopeView)>;
namespace detail {
struct ProviderCallbacks {
  CredentialsProvider provider;
  Credentials last;
  std::vector<paimon_option> pairs;
  static paimon_error* Fetch(void* data, const paimon_scope* scope, const paimon_option** options,
                             size_t* count, int64_t* expiry_millis) {
    return Callback(PAIMON_IO, [&]() -> Status {
      auto& self = *static_cast<ProviderCallbacks*>(data);
      PAIMON_TRY_ASSIGN(self.last, self.provider(ScopeView(scope)));
      self.pairs = COptions(self.last.options);
      *options = self.pairs.data();
      *count = self.pairs.size();
      *expiry_millis = self.last.expiry_millis;
      return {};
    });
  }
};
struct HostCallbacks {
  struct Shared {
    std::shared_ptr<HostFileSystem> host;
    std::string principal;
  };
  using Reader = HostFileSystem::Reader;
  using Writer = HostFileSystem::Writer;
  static HostFileSystem& Host(void* self) { return *static_cast<Shared*>(self)->host; }
  template <class Work>
  static paimon_error* Run(Work work) noexcept {
    return Callback(PAIMON_IO, std::move(work));
  }
  static paimon_error* Open(void* self, const paimon_scope* scope, const char* path, int64_t* size,
                            void** file) {
    return Run([&]() -> Status {
      std::optional<uint64_t> recorded;
      if (*size >= 0) recorded = static_cast<uint64_t>(*size);
      PAIMON_TRY_ASSIGN(auto reader, Host(self).Open(ScopeView(scope), path, recorded));
      *size = static_cast<int64_t>(reader->size());
      *file = reader.release();
      return {};
    });
  }
  static paimon_error* Read(void*, const paimon_scope* scope, void* file, uint64_t offset,
                            uint8_t* buffer, size_t length, size_t* count) {
    return Run([&]() -> Status {
      Reader& reader = *static_cast<Reader*>(file);
      PAIMON_TRY_ASSIGN(*count, reader.Read(ScopeView(scope), offset, buffer, length));
      return {};
    });
  }
  static paimon_error* Create(void* self, const paimon_scope* scope, const char* path,
                              void** file) {
    return Run([&]() -> Status {
      PAIMON_TRY_ASSIGN(auto writer, Host(self).Create(ScopeView(scope), path));
      *file = writer.release();
      return {};
    });
  }
  static paimon_error* Write(void*, const paimon_scope* scope, void* file, const uint8_t* bytes,
                             size_t length) {
    return Run([&] { return static_cast<Writer*>(file)->Write(ScopeView(scope), bytes, length); });
  }
  static paimon_error* Finish(void*, const paimon_scope* scope, void* file) {
    paimon_error* error = Run([&] { return static_cast<Writer*>(file)->Finish(ScopeView(scope)); });
    if (!error) delete static_cast<Writer*>(file);
    return error;
  }
  static paimon_error* Put(void* self, const paimon_scope* scope, const char* path,
                           const uint8_t* bytes, size_t length, bool only_if_absent) {
    return Run(
        [&] { return Host(self).Put(ScopeView(scope), path, bytes, length, only_if_absent); });
  }
  static paimon_error* Stat(void* self, const paimon_scope* scope, const char* path, uint64_t* size,
                            bool* is_directory, int64_t* modified) {
    return Run([&]() -> Status {
      PAIMON_TRY_ASSIGN(const FileStatus found, Host(self).Stat(ScopeView(scope), path));
      *size = found.size;
      *is_directory = found.is_directory;
      *modified = found.modified_millis;
      return {};
    });
  }
  static paimon_error* List(void* self, const paimon_scope* scope, const char* path,
                            paimon_listing* listing) {
    return Run([&]() -> Status {
      PAIMON_TRY_ASSIGN(const auto children, Host(self).List(ScopeView(scope), path));
      for (const FileStatus& child : children) {
        PAIMON_TRY(Status(paimon_listing_add(listing, CText(child.name), child.size,
                                             child.is_directory, child.modified_millis)));
      }
      return {};
    });
  }
  static paimon_error* MakeDirectory(void* self, const paimon_scope* scope, const char* path) {
    return Run([&] { return Host(self).MakeDirectory(ScopeView(scope), path); });
  }
  static paimon_error* Remove(void* self, const paimon_scope* scope, const char* path,
                              bool recursive) {
    return Run([&] { return Host(self).Remove(ScopeView(scope), path, recursive); });
  }
  static paimon_error* Rename(void* self, const paimon_scope* scope, const char* from,
                              const char* to) {
    return Run([&] { return Host(self).Rename(ScopeView(scope), from, to); });
  }
  static paimon_file_system_callbacks Of(Shared shared) {
    return {sizeof(paimon_file_system_callbacks),
            new Shared(std::move(shared)),
            [](void* self) { delete static_cast<Shared*>(self); },
            [](void* self, const char* path) noexcept { return Host(self).IsRemote(path); },
            Open,
            Read,
            [](void*, void* file) { delete static_cast<Reader*>(file); },
            Create,
            Write,
            Finish,
            [](void*, void* file) { delete static_cast<Writer*>(file); },
            Put,
            Stat,
            List,
            MakeDirectory,
            Remove,
            Rename,
            [](void* self) { return CText(static_cast<Shared*>(self)->principal); }};
  }
};
}
class FileSystem : public Handle<paimon_file_system, paimon_file_system_destroy> {
 public:
  using Handle::Handle;
  static Result<FileSystem> FromHost(std::shared_ptr<HostFileSystem> host) {
    return FromHost(std::move(host), "");
  }
  static Result<FileSystem> FromHost(std::shared_ptr<HostFileSystem> host, std::string principal) {
    if (!host) return Status(PAIMON_INVALID_ARGUMENT, "'host' is null");
    const auto callbacks = detail::HostCallbacks::Of({std::move(host), std::move(principal)});
    return detail::Make<FileSystem>(paimon_file_system_new, &callbacks);
  }
  static Result<FileSystem> BuiltIn(const Options& options) {
    const auto pairs = detail::COptions(options);
    return detail::Make<FileSystem>(paimon_file_system_new_built_in, pairs.data(), pairs.size());
  }
  static Result<FileSystem> WithCredentials(const Options& options, CredentialsProvider provider) {
    if (!provider) return Status(PAIMON_INVALID_ARGUMENT, "'provider' is empty");
    using detail::ProviderCallbacks;
    const auto pairs = detail::COptions(options);
    const paimon_credentials_provider callbacks = {
        sizeof callbacks, new ProviderCallbacks{std::move(provider), {}, {}},
        [](void* self) { delete static_cast<ProviderCallbacks*>(self); }, ProviderCallbacks::Fetch};
    return detail::Make<FileSystem>(paimon_file_system_new_with_credentials, pairs.data(),
                                    pairs.size(), &callbacks);
  }
  Status RenewCredentials(const Options& options) const {
    const auto pairs = detail::COptions(options);
    return Status(paimon_file_system_renew_credentials(get(), pairs.data(), pairs.size()));
  }
};
}
}
#include <memory>
namespace paimon {
inline namespace native_v1 {
class HostLock {
 public:
  class Lease {
   public:
    virtual ~Lease() = default;
    virtual Status Confirm(ScopeView) { return {}; }
  };
  virtual ~HostLock() = default;
  virtual Result<std::unique_ptr<Lease>> Acquire(ScopeView scope, const std::string& database,
                                                 const std::string& table) = 0;
};
namespace detail {
inline paimon_lock LockCallbacks(std::shared_ptr<HostLock> host) {
  using Shared = std::shared_ptr<HostLock>;
  using Lease = HostLock::Lease;
  return {sizeof(paimon_lock),
          new Shared(std::move(host)),
          [](void* self) { delete static_cast<Shared*>(self); },
          [](void* self, const paimon_scope* scope, const char* database, const char* table,
             void** out) noexcept {
            return Callback(PAIMON_UNAVAILABLE, [&]() -> Status {
              HostLock& lock = **static_cast<Shared*>(self);
              PAIMON_TRY_ASSIGN(auto lease, lock.Acquire(ScopeView(scope), database, table));
              if (!lease) return Status(PAIMON_INVALID_ARGUMENT, "Acquire gave no lease");
              *out = lease.release();
              return {};
            });
          },
          [](void*, void* lease) { delete static_cast<Lease*>(lease); },
          [](void*, const paimon_scope* scope, void* lease) noexcept {
            return Callback(PAIMON_UNAVAILABLE,
                            [&] { return static_cast<Lease*>(lease)->Confirm(ScopeView(scope)); });
          }};
}
}
}
}
namespace paimon {
inline namespace native_v1 {
class Runtime : public Handle<paimon_runtime, paimon_runtime_destroy> {
 public:
  using Handle::Handle;
  static Result<Runtime> Create() { return detail::Make<Runtime>(paimon_runtime_new, nullptr); }
  Result<Runtime> WithScope(ScopeView scope) const {
    return detail::Make<Runtime>(paimon_runtime_with_scope, get(), scope.get());
  }
  Result<Runtime> WithFileSystem(const FileSystem& file_system) const {
    return detail::Make<Runtime>(paimon_runtime_with_file_system, get(), file_system.get());
  }
  Result<Runtime> WithLock(std::shared_ptr<HostLock> lock) const {
    if (!lock) return Status(PAIMON_INVALID_ARGUMENT, "'lock' is null");
    const paimon_lock callbacks = detail::LockCallbacks(std::move(lock));
    return detail::Make<Runtime>(paimon_runtime_with_lock, get(), &callbacks);
  }
  Status RemoveLogger() const { return Status(paimon_runtime_remove_logger(get())); }
};
class RuntimeBuilder : public detail::Builder<RuntimeBuilder, paimon_runtime_context,
                                              paimon_runtime_context_destroy> {
 public:
  RuntimeBuilder() : Builder(paimon_runtime_context_new) {}
  RuntimeBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_runtime_context_set_option, detail::CText(key), detail::CText(value));
  }
  RuntimeBuilder& SetFileSystem(const std::string& scheme, const FileSystem& file_system) {
    return Apply(paimon_runtime_context_set_file_system, detail::CText(scheme), file_system.get());
  }
  template <class Log>
  RuntimeBuilder& SetLogger(int32_t least_level, Log log) {
    if (!status().ok()) return *this;
    const paimon_logger logger{
        sizeof(paimon_logger), new Log(std::move(log)),
        [](void* self) { delete static_cast<Log*>(self); },
        [](void* self, int32_t level, const char* target, const char* message) noexcept {
          (*static_cast<Log*>(self))(level, target, message);
        }};
    return Apply(paimon_runtime_context_set_logger, &logger, least_level);
  }
  template <class Submit>
  RuntimeBuilder& SetExecutor(Submit submit) {
    if (!status().ok()) return *this;
    const paimon_executor executor{sizeof(paimon_executor), new Submit(std::move(submit)),
                                   [](void* self) { delete static_cast<Submit*>(self); },
                                   [](void* self, paimon_run_task run, void* task) noexcept {
                                     (*static_cast<Submit*>(self))(run, task);
                                   }};
    return Apply(paimon_runtime_context_set_executor, &executor);
  }
  Result<Runtime> Finish() const { return Build<Runtime>(paimon_runtime_new); }
};
}
}
namespace paimon {
inline namespace native_v1 {
class Table : public Handle<paimon_table, paimon_table_destroy> {
 public:
  using Handle::Handle;
  static Result<Table> Open(const Runtime& runtime, const std::string& path,
                            const Options& options = {}, const std::string& schema_json = "") {
    const auto pairs = detail::COptions(options);
    return detail::Make<Table>(paimon_table_open, runtime.get(), detail::CText(path),
                               detail::CTextOrNull(schema_json), pairs.data(), pairs.size());
  }
  Result<Table> Copy(const Options& options) const {
    const auto pairs = detail::COptions(options);
    return detail::Make<Table>(paimon_table_copy, get(), pairs.data(), pairs.size());
  }
  Result<Table> SwitchToBranch(const std::string& branch) const {
    return detail::Make<Table>(paimon_table_switch_to_branch, get(), detail::CText(branch));
  }
  int32_t kind() const { return paimon_table_kind(get()); }
  std::string name() const { return detail::Text(paimon_table_name(get())); }
  std::string full_name() const { return detail::Text(paimon_table_full_name(get())); }
  std::string location() const { return detail::Text(paimon_table_location(get())); }
  std::string branch() const { return detail::Text(paimon_table_branch(get())); }
  Result<UniqueSchema> GetSchema() const {
    return detail::Fill<UniqueSchema>(paimon_table_export_schema, get());
  }
  Result<std::string> GetSchemaJson() const {
    return detail::GetBytes(paimon_table_export_schema_json, get());
  }
  Result<UniqueSchema> GetSchema(int64_t schema_id) const {
    return detail::Fill<UniqueSchema>(paimon_table_export_schema_by_id, get(), schema_id);
  }
  Result<std::string> GetSchemaJson(int64_t schema_id) const {
    return detail::GetBytes(paimon_table_export_schema_json_by_id, get(), schema_id);
  }
  Result<std::vector<std::string>> GetPrimaryKeys() const {
    return detail::GetStrings(paimon_table_list_primary_keys, get());
  }
  Result<std::vector<std::string>> GetPartitionKeys() const {
    return detail::GetStrings(paimon_table_list_partition_keys, get());
  }
  Result<Options> GetOptions() const {
    return detail::GetOptions(paimon_table_list_options, get());
  }
  Result<Table> WithScope(ScopeView scope) const {
    return detail::Make<Table>(paimon_table_with_scope, get(), scope.get());
  }
  Result<Table> WithFileSystem(const FileSystem& file_system) const {
    return detail::Make<Table>(paimon_table_with_file_system, get(), file_system.get());
  }
};
}
}
namespace paimon {
inline namespace native_v1 {
struct BlobDescriptor {
  std::string uri;
  int64_t offset = 0;
  int64_t length = -1;
  Result<std::string> Encode() const {
    return detail::GetBytes(paimon_blob_descriptor_encode, detail::CText(uri), offset, length);
  }
  static Result<BlobDescriptor> Decode(std::string_view value) {
    BlobDescriptor parts;
    const auto* bytes = reinterpret_cast<const uint8_t*>(value.data());
    PAIMON_TRY_ASSIGN(parts.uri, detail::GetBytes(paimon_blob_descriptor_decode, bytes,
                                                  value.size(), &parts.offset, &parts.length));
    return parts;
  }
};
class Blob : public Handle<paimon_blob, paimon_blob_destroy> {
 public:
  using Handle::Handle;
  static Result<Blob> Open(const Table& table, std::string_view descriptor) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(descriptor.data());
    return detail::Make<Blob>(paimon_blob_open, table.get(), bytes, descriptor.size());
  }
  uint64_t size() const { return paimon_blob_size(get()); }
  Result<size_t> ReadAt(uint64_t offset, void* buffer, size_t capacity) const {
    return detail::Get<size_t>(paimon_blob_read_at, get(), offset, static_cast<uint8_t*>(buffer),
                               capacity);
  }
};
struct CollectedPacks {
  std::vector<std::string> paths;
  uint64_t bytes = 0;
};
inline Result<CollectedPacks> CollectBlobPacks(const Table& table, int64_t older_than_millis = 0,
                                               bool dry_run = false) {
  CollectedPacks packs;
  PAIMON_TRY_ASSIGN(packs.paths, detail::GetStrings(paimon_table_collect_blob_packs, table.get(),
                                                    older_than_millis, dry_run, &packs.bytes));
  return packs;
}
}
}
namespace paimon {
inline namespace native_v1 {
inline Result<std::vector<std::string>> ListBranches(const Table& table) {
  return detail::GetStrings(paimon_table_list_branches, table.get());
}
inline Status CreateBranch(const Table& table, const std::string& name,
                           const std::string& from_tag = "") {
  return Status(
      paimon_table_create_branch(table.get(), detail::CText(name), detail::CTextOrNull(from_tag)));
}
inline Status RenameBranch(const Table& table, const std::string& name,
                           const std::string& new_name) {
  return Status(
      paimon_table_rename_branch(table.get(), detail::CText(name), detail::CText(new_name)));
}
inline Status DeleteBranch(const Table& table, const std::string& name) {
  return Status(paimon_table_delete_branch(table.get(), detail::CText(name)));
}
inline Status FastForward(const Table& table, const std::string& source) {
  return Status(paimon_table_fast_forward(table.get(), detail::CText(source)));
}
}
}
namespace paimon {
inline namespace native_v1 {
struct Identifier {
  std::string database;
  std::string table;
  std::string branch{};
  paimon_identifier ToC() const {
    return {detail::CText(database), detail::CText(table), detail::CTextOrNull(branch)};
  }
};
class TableDefinition : public detail::Builder<TableDefinition, paimon_table_definition,
                                               paimon_table_definition_destroy> {
 public:
  static TableDefinition FromArrow(const ArrowSchema& schema) {
    return TableDefinition(paimon_table_definition_new, &schema);
  }
  static TableDefinition FromJson(const std::string& json) {
    return TableDefinition(paimon_table_definition_new_from_json, detail::CText(json));
  }
  TableDefinition& SetPrimaryKeys(const std::vector<std::string>& keys) {
    const auto names = detail::CTexts(keys);
    return Apply(paimon_table_definition_set_primary_keys, names.data(), names.size());
  }
  TableDefinition& SetPartitionKeys(const std::vector<std::string>& keys) {
    const auto names = detail::CTexts(keys);
    return Apply(paimon_table_definition_set_partition_keys, names.data(), names.size());
  }
  TableDefinition& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_table_definition_set_option, detail::CText(key), detail::CText(value));
  }
  TableDefinition& SetComment(const std::string& comment) {
    return Apply(paimon_table_definition_set_comment, detail::CText(comment));
  }
 private:
  template <class Function, class Source>
  TableDefinition(Function create, Source source) : Builder(create, source) {}
};
class Catalog : public Handle<paimon_catalog, paimon_catalog_destroy> {
 public:
  using Handle::Handle;
  static Result<Catalog> Open(const Runtime& runtime, const Options& options) {
    const auto pairs = detail::COptions(options);
    return detail::Make<Catalog>(paimon_catalog_open, runtime.get(), pairs.data(), pairs.size());
  }
  Result<std::vector<std::string>> ListDatabases() const {
    return detail::GetStrings(paimon_catalog_list_database_names, get());
  }
  Status CreateDatabase(const std::string& name, bool ignore_if_exists = false,
                        const Options& properties = {}) const {
    const auto pairs = detail::COptions(properties);
    return Status(paimon_catalog_add_database(get(), detail::CText(name), pairs.data(),
                                              pairs.size(), ignore_if_exists));
  }
  Result<Options> GetDatabaseProperties(const std::string& name) const {
    return detail::GetOptions(paimon_catalog_list_database_properties, get(), detail::CText(name));
  }
  Status AlterDatabase(const std::string& name, const Options& updates,
                       const std::vector<std::string>& removals = {}) const {
    const auto pairs = detail::COptions(updates);
    const auto keys = detail::CTexts(removals);
    return Status(paimon_catalog_alter_database(get(), detail::CText(name), pairs.data(),
                                                pairs.size(), keys.data(), keys.size()));
  }
  Status DropDatabase(const std::string& name, bool ignore_if_missing = false,
                      bool cascade = false) const {
    return Status(
        paimon_catalog_remove_database(get(), detail::CText(name), ignore_if_missing, cascade));
  }
  Result<std::vector<std::string>> ListTables(const std::string& database) const {
    return detail::GetStrings(paimon_catalog_list_table_names, get(), detail::CText(database));
  }
  Status CreateTable(const Identifier& identifier, const TableDefinition& definition,
                     bool ignore_if_exists = false) const {
    PAIMON_TRY(definition);
    const paimon_identifier name = identifier.ToC();
    return Status(paimon_catalog_add_table(get(), &name, definition.get(), ignore_if_exists));
  }
  Result<Table> LoadTable(const Identifier& identifier, const Options& options = {}) const {
    const paimon_identifier name = identifier.ToC();
    const auto pairs = detail::COptions(options);
    return detail::Make<Table>(paimon_catalog_load_table, get(), &name, pairs.data(), pairs.size());
  }
  Status AlterTable(const Identifier& identifier, const SchemaChanges& changes) const {
    PAIMON_TRY(changes);
    const paimon_identifier name = identifier.ToC();
    return Status(paimon_catalog_alter_table(get(), &name, changes.get()));
  }
  Result<BatchStream> ListPartitions(const Identifier& identifier) const {
    const paimon_identifier name = identifier.ToC();
    return detail::Fill<BatchStream>(paimon_catalog_list_partitions, get(), &name);
  }
  Status RenameTable(const Identifier& from, const Identifier& to) const {
    const paimon_identifier old_name = from.ToC(), new_name = to.ToC();
    return Status(paimon_catalog_rename_table(get(), &old_name, &new_name));
  }
  Status DropTable(const Identifier& identifier, bool ignore_if_missing = false) const {
    const paimon_identifier name = identifier.ToC();
    return Status(paimon_catalog_remove_table(get(), &name, ignore_if_missing));
  }
  Result<Catalog> WithScope(ScopeView scope) const {
    return detail::Make<Catalog>(paimon_catalog_with_scope, get(), scope.get());
  }
  Result<Catalog> WithFileSystem(const FileSystem& file_system) const {
    return detail::Make<Catalog>(paimon_catalog_with_file_system, get(), file_system.get());
  }
};
}
}
#include <string_view>
namespace paimon {
inline namespace native_v1 {
class CommitMessages : public Handle<paimon_commit_messages, paimon_commit_messages_destroy> {
 public:
  using Handle::Handle;
  static Result<CommitMessages> Create() {
    return detail::Make<CommitMessages>(paimon_commit_messages_new);
  }
  static Result<CommitMessages> Deserialize(std::string_view bytes, int32_t version = 0) {
    return Parse(paimon_commit_messages_deserialize_list, bytes, version);
  }
  static Result<CommitMessages> DeserializeOne(std::string_view bytes, int32_t version = 0) {
    return Parse(paimon_commit_messages_deserialize_one, bytes, version);
  }
  static Result<CommitMessages> DeserializeCommittable(std::string_view bytes, int64_t* identifier,
                                                       int32_t version = 0) {
    return Parse(paimon_commit_messages_deserialize_committable, bytes, version, identifier);
  }
  size_t size() const { return paimon_commit_messages_message_count(get()); }
  Status Append(const CommitMessages& other) {
    return Status(paimon_commit_messages_append(get(), other.get()));
  }
  Status SetWatermark(int64_t watermark) {
    return Status(paimon_commit_messages_set_watermark(get(), watermark));
  }
  Status SetProperty(const std::string& key, const std::string& value) {
    return Status(
        paimon_commit_messages_set_property(get(), detail::CText(key), detail::CText(value)));
  }
  Result<std::string> Serialize(int32_t version = 0) const {
    return detail::GetBytes(paimon_commit_messages_serialize_list, get(), version);
  }
  Result<std::string> SerializeOne(size_t index, int32_t version = 0) const {
    return detail::GetBytes(paimon_commit_messages_serialize_one, get(), index, version);
  }
  Result<std::string> SerializeCommittable(int64_t identifier, int32_t message_version = 0) const {
    return detail::GetBytes(paimon_commit_messages_serialize_committable, get(), identifier,
                            message_version);
  }
 private:
  template <class Function, class... Arguments>
  static Result<CommitMessages> Parse(Function function, std::string_view bytes,
                                      Arguments... arguments) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return detail::Make<CommitMessages>(function, data, bytes.size(), arguments...);
  }
};
}
}
namespace paimon {
inline namespace native_v1 {
class Commit : public Handle<paimon_commit, paimon_commit_destroy> {
 public:
  using Handle::Handle;
  Result<int64_t> Apply(const CommitMessages& messages, int64_t identifier = PAIMON_BATCH_COMMIT) {
    return detail::Get<int64_t>(paimon_commit_apply, get(), messages.get(), identifier);
  }
  Result<int64_t> FilterAndApply(const CommitMessages& messages,
                                 int64_t identifier = PAIMON_BATCH_COMMIT) {
    return detail::Get<int64_t>(paimon_commit_filter_and_apply, get(), messages.get(), identifier);
  }
  Status Abort(const CommitMessages& messages) {
    return Status(paimon_commit_abort(get(), messages.get()));
  }
  Result<int64_t> Truncate() { return detail::Get<int64_t>(paimon_commit_truncate, get()); }
  Result<int64_t> DropPartitions(const std::vector<Options>& specs) {
    std::vector<paimon_option> pairs;
    std::vector<size_t> counts;
    for (const Options& spec : specs) {
      for (const paimon_option& pair : detail::COptions(spec)) pairs.push_back(pair);
      counts.push_back(spec.size());
    }
    return detail::Get<int64_t>(paimon_commit_drop_partitions, get(), pairs.data(), counts.data(),
                                counts.size());
  }
};
class CommitContextBuilder : public detail::Builder<CommitContextBuilder, paimon_commit_context,
                                                    paimon_commit_context_destroy> {
 public:
  explicit CommitContextBuilder(const Table& table, const std::string& commit_user = "")
      : Builder(paimon_commit_context_new, table.get(), detail::CTextOrNull(commit_user)) {}
  CommitContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_commit_context_set_option, detail::CText(key), detail::CText(value));
  }
  CommitContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_commit_context_set_branch, detail::CText(branch));
  }
  CommitContextBuilder& SetOverwrite(const Options& partition = {}) {
    const auto pairs = detail::COptions(partition);
    return Apply(paimon_commit_context_set_overwrite, pairs.data(), pairs.size());
  }
  CommitContextBuilder& SetReadSnapshot(int64_t snapshot_id,
                                        const Predicate& filter = Predicate()) {
    return Apply(paimon_commit_context_set_read_snapshot, snapshot_id, filter.get());
  }
  Result<Commit> Finish() const { return Build<Commit>(paimon_commit_new); }
};
}
}
#include <functional>
#include <string_view>
namespace paimon {
inline namespace native_v1 {
struct CompactProgress {
  uint64_t tasks_done;
  uint64_t tasks_total;
  uint64_t bytes_done;
  uint64_t bytes_total;
};
using CompactListener = std::function<Status(const CompactProgress&)>;
class CompactTask : public Handle<paimon_compact_task, paimon_compact_task_destroy> {
 public:
  using Handle::Handle;
  static Result<CompactTask> Deserialize(std::string_view bytes) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return detail::Make<CompactTask>(paimon_compact_task_deserialize, data, bytes.size());
  }
  Result<std::string> Serialize(int32_t version = 0) const {
    return detail::GetBytes(paimon_compact_task_serialize, get(), version);
  }
  uint64_t byte_size() const { return paimon_compact_task_byte_size(get()); }
  Result<CommitMessages> Run(const Table& table) const {
    return detail::Make<CommitMessages>(paimon_compact_task_run, get(), table.get());
  }
};
class CompactContextBuilder : public detail::Builder<CompactContextBuilder, paimon_compact_context,
                                                     paimon_compact_context_destroy> {
 public:
  explicit CompactContextBuilder(const Table& table, const std::string& commit_user = "")
      : Builder(paimon_compact_context_new, table.get(), detail::CTextOrNull(commit_user)) {}
  CompactContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_compact_context_set_option, detail::CText(key), detail::CText(value));
  }
  CompactContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_compact_context_set_branch, detail::CText(branch));
  }
  CompactContextBuilder& SetFull(bool full) { return Apply(paimon_compact_context_set_full, full); }
  CompactContextBuilder& SetPartitionFilter(const Predicate& filter) {
    return Apply(paimon_compact_context_set_partition_filter, filter.get());
  }
  CompactContextBuilder& SetGoal(int32_t goal) {
    return Apply(paimon_compact_context_set_goal, goal);
  }
  CompactContextBuilder& SetClustering(const std::vector<std::string>& columns = {},
                                       const std::string& strategy = "") {
    const auto names = detail::CTexts(columns);
    return Apply(paimon_compact_context_set_clustering, names.data(), names.size(),
                 detail::CTextOrNull(strategy));
  }
  CompactContextBuilder& SetRescaling(int32_t buckets = 0) {
    return Apply(paimon_compact_context_set_rescaling, buckets);
  }
  CompactContextBuilder& SetAdoption(const std::vector<std::string>& paths,
                                     const Options& partition = {}) {
    const auto texts = detail::CTexts(paths);
    const auto pairs = detail::COptions(partition);
    return Apply(paimon_compact_context_set_adoption, texts.data(), texts.size(), pairs.data(),
                 pairs.size());
  }
  CompactContextBuilder& SetGlobalIndex(const std::string& column, const std::string& type) {
    return Apply(paimon_compact_context_set_global_index, detail::CText(column),
                 detail::CText(type));
  }
  Result<int64_t> Compact(CompactListener listener = nullptr) const {
    PAIMON_TRY(status());
    const paimon_compact_progress callback = listener ? Report : nullptr;
    return detail::Get<int64_t>(paimon_compact_apply, get(), callback, &listener);
  }
  Result<std::vector<CompactTask>> PlanTasks() const {
    using Tasks = Handle<paimon_compact_plan, paimon_compact_plan_destroy>;
    PAIMON_TRY_ASSIGN(const Tasks plan, Build<Tasks>(paimon_compact_plan_new));
    std::vector<CompactTask> tasks;
    for (size_t i = 0; i < paimon_compact_plan_task_count(plan.get()); i++) {
      const paimon_compact_task* lent = paimon_compact_plan_task(plan.get(), i);
      PAIMON_TRY_ASSIGN(auto task, detail::Make<CompactTask>(paimon_compact_task_clone, lent));
      tasks.push_back(std::move(task));
    }
    return tasks;
  }
 private:
  static paimon_error* Report(void* listener, uint64_t tasks_done, uint64_t tasks_total,
                              uint64_t bytes_done, uint64_t bytes_total) noexcept {
    const CompactProgress progress{tasks_done, tasks_total, bytes_done, bytes_total};
    const Status status = (*static_cast<CompactListener*>(listener))(progress);
    return status.ok() ? nullptr : paimon_error_new(status.code(), status.message().c_str());
  }
};
}
}
namespace paimon {
inline namespace native_v1 {
inline Result<std::vector<std::string>> ListAddressColumns(const Table& table) {
  return detail::GetStrings(paimon_table_list_address_columns, table.get());
}
class Edit : public Handle<paimon_edit, paimon_edit_destroy> {
 public:
  using Handle::Handle;
  Result<uint64_t> Delete(const ArrowSchema& schema, ArrowArray* addresses) const {
    return detail::Get<uint64_t>(paimon_edit_delete, get(), &schema, addresses);
  }
  Result<uint64_t> Delete(const ArrowSchema& schema, UniqueArray addresses) const {
    return Delete(schema, addresses.get());
  }
  Result<uint64_t> Update(const ArrowSchema& address_schema, ArrowArray* addresses,
                          const ArrowSchema& value_schema, ArrowArray* values) const {
    return detail::Get<uint64_t>(paimon_edit_update, get(), &address_schema, addresses,
                                 &value_schema, values);
  }
  Result<uint64_t> Update(const ArrowSchema& address_schema, UniqueArray addresses,
                          const ArrowSchema& value_schema, UniqueArray values) const {
    return Update(address_schema, addresses.get(), value_schema, values.get());
  }
  Status Insert(const ArrowSchema& schema, ArrowArray* rows) const {
    return Status(paimon_edit_insert(get(), &schema, rows));
  }
  Status Insert(const ArrowSchema& schema, UniqueArray rows) const {
    return Insert(schema, rows.get());
  }
  Result<CommitMessages> PrepareCommit() {
    return detail::Make<CommitMessages>(paimon_edit_prepare_commit, get());
  }
};
}
}
namespace paimon {
inline namespace native_v1 {
struct GlobalIndex {
  std::string column;
  std::string type = "btree";
  Result<int64_t> Build(const Table& table, const Predicate& partitions = Predicate()) const {
    return detail::Get<int64_t>(paimon_table_build_global_index, table.get(), detail::CText(column),
                                detail::CText(type), partitions.get());
  }
  Result<int64_t> Drop(const Table& table, const Predicate& partitions = Predicate()) const {
    return detail::Get<int64_t>(paimon_table_drop_global_index, table.get(), detail::CText(column),
                                detail::CText(type), partitions.get());
  }
};
}
}
namespace paimon {
inline namespace native_v1 {
class SnapshotReadView
    : public Handle<paimon_snapshot_read_view, paimon_snapshot_read_view_destroy> {
 public:
  using Handle::Handle;
  std::string location() const { return detail::Text(paimon_snapshot_read_view_location(get())); }
  std::string branch() const { return detail::Text(paimon_snapshot_read_view_branch(get())); }
  int64_t snapshot_id() const { return paimon_snapshot_read_view_snapshot_id(get()); }
  Result<UniqueSchema> GetSchema() const {
    return detail::Fill<UniqueSchema>(paimon_snapshot_read_view_export_schema, get());
  }
  Result<std::string> GetSchemaJson() const {
    return detail::GetBytes(paimon_snapshot_read_view_export_schema_json, get());
  }
};
}
}
namespace paimon {
inline namespace native_v1 {
class Lookup : public Handle<paimon_lookup, paimon_lookup_destroy> {
 public:
  using Handle::Handle;
  static Result<Lookup> Create(const Table& table,
                               const SnapshotReadView& view = SnapshotReadView()) {
    return detail::Make<Lookup>(paimon_lookup_new, table.get(), view.get(), nullptr, size_t{0});
  }
  static Result<Lookup> Create(const Table& table, const SnapshotReadView& view,
                               const std::vector<std::string>& columns) {
    auto names = detail::CTexts(columns);
    names.push_back(nullptr);
    return detail::Make<Lookup>(paimon_lookup_new, table.get(), view.get(), names.data(),
                                columns.size());
  }
  Result<UniqueSchema> GetSchema() const {
    return detail::Fill<UniqueSchema>(paimon_lookup_export_schema, get());
  }
  Result<UniqueArray> Get(const ArrowSchema& schema, ArrowArray* keys,
                          ScopeView scope = ScopeView(nullptr)) const {
    return detail::Fill<UniqueArray>(paimon_lookup_get, get(), scope.get(), &schema, keys);
  }
  Result<UniqueArray> Get(const ArrowSchema& schema, UniqueArray keys,
                          ScopeView scope = ScopeView(nullptr)) const {
    return Get(schema, keys.get(), scope);
  }
};
}
}
namespace paimon {
inline namespace native_v1 {
inline Result<uint64_t> ExpireSnapshots(const Table& table) {
  return detail::Get<uint64_t>(paimon_table_expire_snapshots, table.get());
}
inline Result<uint64_t> ExpireChangelog(const Table& table) {
  return detail::Get<uint64_t>(paimon_table_expire_changelog, table.get());
}
inline Result<std::vector<std::string>> ExpirePartitions(const Table& table) {
  return detail::GetStrings(paimon_table_expire_partitions, table.get());
}
inline Result<std::vector<std::string>> ExpireTags(const Table& table) {
  return detail::GetStrings(paimon_table_expire_tags, table.get());
}
inline Result<std::vector<std::string>> ExpireConsumers(const Table& table) {
  return detail::GetStrings(paimon_table_expire_consumers, table.get());
}
inline Result<int64_t> Analyze(const Table& table, const std::vector<std::string>& columns = {}) {
  const auto names = detail::CTexts(columns);
  return detail::Get<int64_t>(paimon_table_analyze, table.get(),
                              names.empty() ? nullptr : names.data(), names.size());
}
inline Status CreateTag(const Table& table, const std::string& name, int64_t snapshot_id = 0,
                        uint64_t lifetime_millis = 0) {
  return Status(
      paimon_table_create_tag(table.get(), detail::CText(name), snapshot_id, lifetime_millis));
}
inline Status ReplaceTag(const Table& table, const std::string& name, int64_t snapshot_id = 0,
                         uint64_t lifetime_millis = 0) {
  return Status(
      paimon_table_replace_tag(table.get(), detail::CText(name), snapshot_id, lifetime_millis));
}
inline Status RenameTag(const Table& table, const std::string& name, const std::string& new_name) {
  return Status(paimon_table_rename_tag(table.get(), detail::CText(name), detail::CText(new_name)));
}
inline Status DeleteTag(const Table& table, const std::string& name) {
  return Status(paimon_table_delete_tag(table.get(), detail::CText(name)));
}
inline Result<std::vector<std::string>> ListTags(const Table& table) {
  return detail::GetStrings(paimon_table_list_tags, table.get());
}
inline Result<int64_t> GetTag(const Table& table, const std::string& name) {
  return detail::Get<int64_t>(paimon_table_get_tag, table.get(), detail::CText(name));
}
inline Status RollbackToSnapshot(const Table& table, int64_t snapshot_id) {
  return Status(paimon_table_rollback_to_snapshot(table.get(), snapshot_id));
}
inline Status RollbackToTag(const Table& table, const std::string& name) {
  return Status(paimon_table_rollback_to_tag(table.get(), detail::CText(name)));
}
inline Result<std::vector<std::string>> ListConsumers(const Table& table) {
  return detail::GetStrings(paimon_table_list_consumers, table.get());
}
inline Result<int64_t> GetConsumer(const Table& table, const std::string& id) {
  return detail::Get<int64_t>(paimon_table_get_consumer, table.get(), detail::CText(id));
}
inline Status ResetConsumer(const Table& table, const std::string& id, int64_t next_snapshot_id) {
  return Status(paimon_table_reset_consumer(table.get(), detail::CText(id), next_snapshot_id));
}
inline Status DeleteConsumer(const Table& table, const std::string& id) {
  return Status(paimon_table_delete_consumer(table.get(), detail::CText(id)));
}
inline Result<std::vector<std::string>> RemoveOrphanFiles(const Table& table,
                                                          int64_t older_than_millis = 0,
                                                          bool dry_run = false) {
  return detail::GetStrings(paimon_table_remove_orphan_files, table.get(), older_than_millis,
                            dry_run);
}
}
}
#include <optional>
#include <string_view>
namespace paimon {
inline namespace native_v1 {
class RealtimeContext : public Handle<paimon_realtime_context, paimon_realtime_context_destroy> {
 public:
  using Handle::Handle;
  static Result<RealtimeContext> Create(const Table& table) {
    return detail::Make<RealtimeContext>(paimon_realtime_context_new, table.get());
  }
  Status Refresh(int64_t snapshot_id = 0) const {
    return Status(paimon_realtime_context_refresh(get(), snapshot_id));
  }
};
inline Result<int64_t> GetRealtimeOffset(const Table& table, const Options& partition,
                                         int32_t bucket) {
  const auto pairs = detail::COptions(partition);
  return detail::Get<int64_t>(paimon_table_get_realtime_offset, table.get(), pairs.data(),
                              pairs.size(), bucket);
}
inline Result<std::string> GetRealtimeOffsetsJson(const Table& table) {
  return detail::GetBytes(paimon_table_export_realtime_offsets, table.get());
}
inline Result<std::string> GetOffsetRangesJson(const CommitMessages& messages) {
  return detail::GetBytes(paimon_commit_messages_export_offset_ranges, messages.get());
}
}
}
namespace paimon {
inline namespace native_v1 {
namespace detail {
template <class T, class C>
std::optional<T> IfKnown(bool (*function)(const C*, T*), const C* handle) {
  T out{};
  return function(handle, &out) ? std::optional<T>(out) : std::nullopt;
}
}
class SplitView {
 public:
  explicit SplitView(const paimon_split* split) : split_(split) {}
  const paimon_split* get() const { return split_; }
  uint64_t row_count() const { return paimon_split_row_count(split_); }
  uint64_t byte_size() const { return paimon_split_byte_size(split_); }
  int32_t bucket() const { return paimon_split_bucket(split_); }
  int64_t snapshot_id() const { return paimon_split_snapshot_id(split_); }
  std::optional<int32_t> bucket_count() const {
    return detail::IfKnown(paimon_split_bucket_count, split_);
  }
  bool is_raw() const { return paimon_split_is_raw(split_); }
  std::optional<uint64_t> exact_row_count() const {
    return detail::IfKnown(paimon_split_exact_row_count, split_);
  }
  Result<BatchStream> GetPartitionValues(const Table& table) const {
    return detail::Fill<BatchStream>(paimon_split_partition_values, split_, table.get());
  }
  Result<Options> GetPartitionSpec(const Table& table) const {
    return detail::GetOptions(paimon_split_partition_spec, split_, table.get());
  }
  Result<std::string> GetBranch(const Table& table) const {
    return detail::GetBytes(paimon_split_branch, split_, table.get());
  }
  Result<BatchStream> GetRawFiles() const {
    return detail::Fill<BatchStream>(paimon_split_raw_files, split_);
  }
  Result<UniqueArray> GetDeletedPositions(const Table& table, size_t file) const {
    return detail::Fill<UniqueArray>(paimon_split_deleted_positions, split_, table.get(), file);
  }
  Result<std::string> Serialize(int32_t version = 0, bool framed = false) const {
    return detail::GetBytes(paimon_split_serialize, split_, version, framed);
  }
 private:
  const paimon_split* split_;
};
class Split : public Handle<paimon_split, paimon_split_destroy> {
 public:
  using Handle::Handle;
  static Result<Split> Clone(SplitView split) {
    return detail::Make<Split>(paimon_split_clone, split.get());
  }
  static Result<Split> Deserialize(std::string_view bytes) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return detail::Make<Split>(paimon_split_deserialize, data, bytes.size());
  }
  SplitView view() const { return SplitView(get()); }
  operator SplitView() const { return view(); }
};
class Plan : public Handle<paimon_plan, paimon_plan_destroy> {
 public:
  using Handle::Handle;
  int64_t snapshot_id() const { return paimon_plan_snapshot_id(get()); }
  uint64_t row_count() const { return paimon_plan_row_count(get()); }
  std::optional<uint64_t> exact_row_count() const {
    return detail::IfKnown(paimon_plan_exact_row_count, get());
  }
  std::optional<int64_t> schema_id() const { return detail::IfKnown(paimon_plan_schema_id, get()); }
  std::optional<int64_t> watermark() const { return detail::IfKnown(paimon_plan_watermark, get()); }
  Result<SnapshotReadView> GetReadView() const {
    const paimon_snapshot_read_view* view = paimon_plan_read_view(get());
    if (!view) return SnapshotReadView();
    return detail::Make<SnapshotReadView>(paimon_snapshot_read_view_clone, view);
  }
  std::vector<SplitView> splits() const&& = delete;
  std::vector<SplitView> splits() const& {
    std::vector<SplitView> views;
    for (size_t i = 0; i < paimon_plan_split_count(get()); i++) {
      views.emplace_back(paimon_plan_split(get(), i));
    }
    return views;
  }
};
class Scan : public Handle<paimon_scan, paimon_scan_destroy> {
 public:
  using Handle::Handle;
  Result<Plan> NextPlan() { return detail::Make<Plan>(paimon_scan_next_plan, get()); }
  Result<int64_t> Checkpoint() { return detail::Get<int64_t>(paimon_scan_checkpoint, get()); }
  Status Restore(int64_t checkpoint) { return Status(paimon_scan_restore(get(), checkpoint)); }
  Result<std::string> SerializeCheckpoint() {
    return detail::GetBytes(paimon_scan_serialize_checkpoint, get());
  }
  Status RestoreSerialized(std::string_view bytes) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return Status(paimon_scan_restore_serialized(get(), data, bytes.size()));
  }
  Status NotifyCheckpointComplete(int64_t checkpoint) {
    return Status(paimon_scan_notify_checkpoint_complete(get(), checkpoint));
  }
};
struct RowRange {
  int64_t first;
  int64_t last;
};
class ScanContextBuilder
    : public detail::Builder<ScanContextBuilder, paimon_scan_context, paimon_scan_context_destroy> {
 public:
  explicit ScanContextBuilder(const Table& table) : Builder(paimon_scan_context_new, table.get()) {}
  ScanContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_scan_context_set_option, detail::CText(key), detail::CText(value));
  }
  ScanContextBuilder& SetFileSystem(const FileSystem& file_system) {
    return Apply(paimon_scan_context_set_file_system, file_system.get());
  }
  ScanContextBuilder& SetRealtime(const RealtimeContext& realtime) {
    return Apply(paimon_scan_context_set_realtime, realtime.get());
  }
  ScanContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_scan_context_set_branch, detail::CText(branch));
  }
  ScanContextBuilder& SetFilter(const Predicate& filter) {
    return Apply(paimon_scan_context_set_filter, filter.get());
  }
  ScanContextBuilder& SetCaseSensitive(bool case_sensitive) {
    return Apply(paimon_scan_context_set_case_sensitive, case_sensitive);
  }
  ScanContextBuilder& SetReadView(const SnapshotReadView& view) {
    return Apply(paimon_scan_context_set_read_view, view.get());
  }
  ScanContextBuilder& SetRowRanges(const std::vector<RowRange>& ranges) {
    std::vector<int64_t> bounds;
    for (const RowRange& range : ranges) bounds.insert(bounds.end(), {range.first, range.last});
    return Apply(paimon_scan_context_set_row_ranges, bounds.data(), ranges.size());
  }
  ScanContextBuilder& SetTopN(const std::string& column, bool descending, bool nulls_first,
                              uint64_t rows) {
    return Apply(paimon_scan_context_set_top_n, detail::CText(column), descending, nulls_first,
                 rows);
  }
  ScanContextBuilder& SetVectorSearch(const std::string& column, const std::vector<float>& values,
                                      size_t dimension, uint64_t rows) {
    const auto set = [&](paimon_scan_context* context, const char* name) {
      if (dimension == 0 || values.size() % dimension != 0) {
        return paimon_error_new(PAIMON_INVALID_ARGUMENT, "the values are not whole vectors");
      }
      return paimon_scan_context_set_vector_search(context, name, values.data(),
                                                   values.size() / dimension, dimension, rows);
    };
    return Apply(set, detail::CText(column));
  }
  ScanContextBuilder& SetTextSearch(const std::string& column, const std::string& query,
                                    uint64_t rows) {
    return Apply(paimon_scan_context_set_text_search, detail::CText(column), detail::CText(query),
                 rows);
  }
  ScanContextBuilder& SetDeferredSearch(bool deferred) {
    return Apply(paimon_scan_context_set_deferred_search, deferred);
  }
  ScanContextBuilder& SetLimit(uint64_t rows) { return Apply(paimon_scan_context_set_limit, rows); }
  ScanContextBuilder& SetSplitsPerPlan(size_t splits) {
    return Apply(paimon_scan_context_set_splits_per_plan, splits);
  }
  ScanContextBuilder& SetStreaming(bool streaming) {
    return Apply(paimon_scan_context_set_streaming, streaming);
  }
  Result<Scan> Finish() const { return Build<Scan>(paimon_scan_new); }
};
}
}
namespace paimon {
inline namespace native_v1 {
namespace detail {
inline std::vector<const paimon_split*> CSplits(const std::vector<SplitView>& splits) {
  std::vector<const paimon_split*> handles;
  for (SplitView split : splits) handles.push_back(split.get());
  return handles;
}
}
class Prefetch : public Handle<paimon_prefetch, paimon_prefetch_destroy> {
 public:
  using Handle::Handle;
  Result<std::optional<UniqueArray>> Poll() {
    bool is_ready = false;
    UniqueArray batch;
    PAIMON_TRY(Status(paimon_prefetch_poll(get(), &is_ready, batch.get())));
    return is_ready ? std::optional<UniqueArray>(std::move(batch)) : std::nullopt;
  }
};
class Read : public Handle<paimon_read, paimon_read_destroy> {
 public:
  using Handle::Handle;
  Result<UniqueSchema> GetSchema() const {
    return detail::Fill<UniqueSchema>(paimon_read_export_schema, get());
  }
  Result<BatchStream> ReadSplit(SplitView split) const {
    return detail::Fill<BatchStream>(paimon_read_split, get(), split.get());
  }
  Result<BatchStream> ReadSplits(const std::vector<SplitView>& splits) const {
    const auto handles = detail::CSplits(splits);
    return detail::Fill<BatchStream>(paimon_read_splits, get(), handles.data(), handles.size());
  }
  Result<BatchStream> ReadPlan(const Plan& plan) const {
    return detail::Fill<BatchStream>(paimon_read_plan, get(), plan.get());
  }
  template <class Wake>
  Result<Prefetch> PrefetchSplit(SplitView split, Wake wake) const {
    const paimon_waker waker{sizeof(paimon_waker), new Wake(std::move(wake)),
                             [](void* self) { delete static_cast<Wake*>(self); },
                             [](void* self) noexcept { (*static_cast<Wake*>(self))(); }};
    return detail::Make<Prefetch>(paimon_prefetch_new, get(), split.get(), &waker);
  }
  Result<BatchStream> GetStatistics(const std::vector<SplitView>& splits) const {
    const auto handles = detail::CSplits(splits);
    return detail::Fill<BatchStream>(paimon_read_get_statistics, get(), handles.data(),
                                     handles.size());
  }
  Result<std::vector<std::string>> ListSortColumns(SplitView split) const {
    return detail::GetStrings(paimon_read_list_sort_columns, get(), split.get());
  }
  Result<Plan> Divide(SplitView split, uint64_t rows) const {
    return detail::Make<Plan>(paimon_read_divide, get(), split.get(), rows);
  }
  Result<BatchStream> Fetch(const std::vector<SplitView>& splits, const ArrowSchema& schema,
                            ArrowArray* addresses) const {
    const auto handles = detail::CSplits(splits);
    return detail::Fill<BatchStream>(paimon_read_fetch, get(), handles.data(), handles.size(),
                                     &schema, addresses);
  }
  Result<BatchStream> Fetch(const std::vector<SplitView>& splits, const ArrowSchema& schema,
                            UniqueArray addresses) const {
    return Fetch(splits, schema, addresses.get());
  }
  Status SetLateFilter(const Predicate& filter) const {
    return Status(paimon_read_set_late_filter(get(), filter.get()));
  }
  template <class Test>
  Status AddLateTest(const std::string& column, Test test, uint32_t encodings = 0) const {
    const paimon_column_test callbacks{
        sizeof(paimon_column_test), new Test(std::move(test)),
        [](void* self) { delete static_cast<Test*>(self); },
        [](void* self, const ArrowSchema* schema, const ArrowArray* values, uint8_t* passing) {
          return detail::Callback(PAIMON_INTERNAL, [&] {
            return (*static_cast<const Test*>(self))(*schema, *values, passing);
          });
        }};
    return Status(paimon_read_add_late_test(get(), detail::CText(column), encodings, &callbacks));
  }
  Result<Read> WithScope(ScopeView scope) const {
    return detail::Make<Read>(paimon_read_with_scope, get(), scope.get());
  }
};
class ReadContextBuilder
    : public detail::Builder<ReadContextBuilder, paimon_read_context, paimon_read_context_destroy> {
 public:
  explicit ReadContextBuilder(const Table& table) : Builder(paimon_read_context_new, table.get()) {}
  ReadContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_read_context_set_option, detail::CText(key), detail::CText(value));
  }
  ReadContextBuilder& SetFileSystem(const FileSystem& file_system) {
    return Apply(paimon_read_context_set_file_system, file_system.get());
  }
  ReadContextBuilder& SetRealtime(const RealtimeContext& realtime) {
    return Apply(paimon_read_context_set_realtime, realtime.get());
  }
  ReadContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_read_context_set_branch, detail::CText(branch));
  }
  ReadContextBuilder& SetFilter(const Predicate& filter) {
    return Apply(paimon_read_context_set_filter, filter.get());
  }
  ReadContextBuilder& SetCaseSensitive(bool case_sensitive) {
    return Apply(paimon_read_context_set_case_sensitive, case_sensitive);
  }
  ReadContextBuilder& SetLimit(uint64_t rows) { return Apply(paimon_read_context_set_limit, rows); }
  ReadContextBuilder& SetReadView(const SnapshotReadView& view) {
    return Apply(paimon_read_context_set_read_view, view.get());
  }
  ReadContextBuilder& SetExactFilter(bool exact) {
    return Apply(paimon_read_context_set_exact_filter, exact);
  }
  ReadContextBuilder& SetRowKinds(bool row_kinds) {
    return Apply(paimon_read_context_set_row_kinds, row_kinds);
  }
  ReadContextBuilder& SetOrdered(bool ordered) {
    return Apply(paimon_read_context_set_ordered, ordered);
  }
  ReadContextBuilder& SetEncodings(uint32_t flags) {
    return Apply(paimon_read_context_set_encodings, flags);
  }
  ReadContextBuilder& SetBatchSize(size_t rows) {
    return Apply(paimon_read_context_set_batch_size, rows);
  }
  ReadContextBuilder& SetProjection(std::initializer_list<std::string> columns) {
    return SetProjection(std::vector<std::string>(columns));
  }
  ReadContextBuilder& SetProjection(const std::vector<std::string>& columns) {
    const auto names = detail::CTexts(columns);
    return Apply(paimon_read_context_set_projection, names.data(), names.size());
  }
  ReadContextBuilder& AddProjectedField(const FieldPath& field) {
    const auto path = detail::CTexts(field.names);
    return Apply(paimon_read_context_add_projected_field, path.data(), path.size());
  }
  ReadContextBuilder& AddProjectedPath(const std::string& name, const ColumnPath& path) {
    return Apply(paimon_read_context_add_projected_path, detail::CText(name),
                 detail::CText(path.column), detail::CText(path.path),
                 detail::CTextOrNull(path.data_type), path.conversion);
  }
  Result<Read> Finish() const { return Build<Read>(paimon_read_new); }
};
}
}
namespace paimon {
inline namespace native_v1 {
class Update : public Handle<paimon_update, paimon_update_destroy> {
 public:
  using Handle::Handle;
  Status UpdateBatch(const ArrowSchema& schema, ArrowArray* array) {
    return Status(paimon_update_batch(get(), &schema, array));
  }
  Status UpdateBatch(const ArrowSchema& schema, UniqueArray array) {
    return UpdateBatch(schema, array.get());
  }
  Status DeleteRows(const std::vector<int64_t>& row_ids) {
    return Status(paimon_update_delete_rows(get(), row_ids.data(), row_ids.size()));
  }
  Result<CommitMessages> PrepareCommit() {
    return detail::Make<CommitMessages>(paimon_update_prepare_commit, get());
  }
};
}
}
namespace paimon {
inline namespace native_v1 {
class Write : public Handle<paimon_write, paimon_write_destroy> {
 public:
  using Handle::Handle;
  Status WriteBatch(const ArrowSchema& schema, ArrowArray* array) {
    return Status(paimon_write_batch(get(), &schema, array));
  }
  Status WriteBatch(const ArrowSchema& schema, UniqueArray array) {
    return WriteBatch(schema, array.get());
  }
  Status Seal() { return Status(paimon_write_seal(get())); }
  Result<CommitMessages> PrepareCommit(int64_t identifier = PAIMON_BATCH_COMMIT) {
    return detail::Make<CommitMessages>(paimon_write_prepare_commit, get(), identifier);
  }
};
class WriteContextBuilder : public detail::Builder<WriteContextBuilder, paimon_write_context,
                                                   paimon_write_context_destroy> {
 public:
  explicit WriteContextBuilder(const Table& table, const std::string& commit_user = "")
      : Builder(paimon_write_context_new, table.get(), detail::CTextOrNull(commit_user)) {}
  WriteContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_write_context_set_option, detail::CText(key), detail::CText(value));
  }
  WriteContextBuilder& SetRealtime(const RealtimeContext& realtime) {
    return Apply(paimon_write_context_set_realtime, realtime.get());
  }
  WriteContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_write_context_set_branch, detail::CText(branch));
  }
  WriteContextBuilder& SetValidateInput(bool validate) {
    return Apply(paimon_write_context_set_validate_input, validate);
  }
  WriteContextBuilder& SetOverwrite(bool overwrite = true) {
    return Apply(paimon_write_context_set_overwrite, overwrite);
  }
  WriteContextBuilder& SetSlot(int32_t index, int32_t count) {
    return Apply(paimon_write_context_set_slot, index, count);
  }
  WriteContextBuilder& SetColumns(std::initializer_list<std::string> columns) {
    return SetColumns(std::vector<std::string>(columns));
  }
  WriteContextBuilder& SetColumns(const std::vector<std::string>& columns) {
    const auto names = detail::CTexts(columns);
    return Apply(paimon_write_context_set_columns, names.data(), names.size());
  }
  WriteContextBuilder& SetFirstRowId(int64_t first_row_id) {
    return Apply(paimon_write_context_set_first_row_id, first_row_id);
  }
  WriteContextBuilder& SetReadSnapshot(int64_t snapshot_id) {
    return Apply(paimon_write_context_set_read_snapshot, snapshot_id);
  }
  Result<Write> Finish() const { return Build<Write>(paimon_write_new); }
  Result<Update> FinishUpdate() const { return Build<Update>(paimon_update_new); }
  Result<Edit> FinishEdit(int64_t snapshot_id) const {
    PAIMON_TRY(status());
    return detail::Make<Edit>(paimon_edit_new, get(), snapshot_id);
  }
  Result<CommitMessages> PrepareDelete(int64_t snapshot_id, const Predicate& filter,
                                       uint64_t* row_count = nullptr) const {
    PAIMON_TRY(status());
    if (!filter) return Status(PAIMON_INVALID_ARGUMENT, "'filter' holds no predicate");
    return detail::Make<CommitMessages>(paimon_write_context_prepare_delete, get(), snapshot_id,
                                        filter.get(), row_count);
  }
  Result<CommitMessages> PrepareDeleteAll(int64_t snapshot_id,
                                          uint64_t* row_count = nullptr) const {
    PAIMON_TRY(status());
    return detail::Make<CommitMessages>(paimon_write_context_prepare_delete, get(), snapshot_id,
                                        nullptr, row_count);
  }
};
struct Routes {
  UniqueSchema schema;
  UniqueArray array;
};
inline Result<Routes> Route(const Table& table, const ArrowSchema& schema, ArrowArray* array,
                            int32_t writer_count = 1) {
  Routes routes;
  PAIMON_TRY(Status(paimon_table_route(table.get(), &schema, array, writer_count,
                                       routes.schema.get(), routes.array.get())));
  return routes;
}
inline Result<Routes> Route(const Table& table, const ArrowSchema& schema, UniqueArray array,
                            int32_t writer_count = 1) {
  return Route(table, schema, array.get(), writer_count);
}
}
}
