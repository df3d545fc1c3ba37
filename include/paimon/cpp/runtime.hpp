// Threads, caches and hooks.
#pragma once

#include "file_system.hpp"
#include "lock.hpp"

namespace paimon {
inline namespace native_v1 {

class Runtime : public Handle<paimon_runtime, paimon_runtime_destroy> {
 public:
  using Handle::Handle;

  // With the default settings.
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

  // `log(int32_t level, const char* target, const char* message)` must not throw.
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

  // `submit(paimon_run_task run, void* task)` must arrange for one `run(task)`, and must not throw.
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

}  // namespace native_v1
}  // namespace paimon
