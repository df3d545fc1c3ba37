// One query's cancellation, deadline, memory account and metrics.
#pragma once

#include <chrono>

#include "handle.hpp"

namespace paimon {
inline namespace native_v1 {

// A borrowed scope, as callbacks are given one.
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

  // Without a deadline or memory limit.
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

  // `account` points to something with `bool Reserve(size_t)` and `void Release(size_t)`, which
  // must not throw. A raw pointer's target must outlive all work in the scope.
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

}  // namespace native_v1
}  // namespace paimon
