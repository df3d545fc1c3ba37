// The host's lock around commits and alters.
#pragma once

#include <memory>

#include "scope.hpp"

namespace paimon {
inline namespace native_v1 {

// Derive from this to bring your own lock. `paimon_lock` states the rules.
class HostLock {
 public:
  // Its destructor releases the lock.
  class Lease {
   public:
    virtual ~Lease() = default;
    // Override this if the lock can expire.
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

}  // namespace detail
}  // namespace native_v1
}  // namespace paimon
