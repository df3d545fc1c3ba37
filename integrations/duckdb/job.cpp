#include "job.hpp"

#include <duckdb/main/settings.hpp>
#include <duckdb/storage/buffer_manager.hpp>

namespace duckdb::lake {

// Charges libpaimon's buffers to DuckDB, which spills its own to make room.
class MemoryAccount {
 public:
  explicit MemoryAccount(BufferManager& manager) : manager_(&manager) {}

  bool Reserve(size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (!manager_) return false;
    try {
      manager_->ReserveMemory(bytes);
    } catch (const std::exception&) {
      return false;
    }
    held_ += bytes;
    return true;
  }

  void Release(size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (manager_) manager_->FreeReservedMemory(bytes);
    held_ -= bytes;
  }

  // A request to storage may outlive its query, and even the database.
  void Close() {
    const std::lock_guard lock(mutex_);
    if (manager_) std::exchange(manager_, nullptr)->FreeReservedMemory(held_);
  }

 private:
  std::mutex mutex_;
  BufferManager* manager_;
  size_t held_ = 0;
};

Database::Database() : runtime(MakeRuntime(0)) {}

paimon::Runtime MakeRuntime(idx_t threads) {
  paimon::RuntimeBuilder runtime;
  runtime.SetOption("threads", std::to_string(threads)).SetOption("io-threads", "32");
  return Take(runtime.Finish());
}

void RequireExternalAccess(ClientContext& context) {
  if (!Settings::Get<EnableExternalAccessSetting>(context)) {
    throw PermissionException("Paimon tables need enable_external_access");
  }
}

Job::Job(ClientContext& context, shared_ptr<Database> database, double memory_share)
    : database_(std::move(database)),
      memory_(std::make_shared<MemoryAccount>(BufferManager::GetBufferManager(context))),
      scope_([&] {
        const long double all = BufferManager::GetBufferManager(context).GetMaxMemory();
        paimon::ScopeBuilder scope;
        return Take(scope.SetMemoryLimit(all * memory_share).SetMemoryAccount(memory_).Finish());
      }()) {
  Resume(context);
}

void Job::End() {
  Pause();
  memory_->Close();
}

}  // namespace duckdb::lake
