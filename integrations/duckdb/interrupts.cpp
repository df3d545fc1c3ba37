#include "interrupts.hpp"

namespace duckdb::lake {

Interrupts::~Interrupts() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Interrupts::Watch(const paimon::Scope& scope, const ClientContext& context) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = std::thread([this] { Poll(); });
  watched_[&scope] = &context;
  if (idle_) wake_.notify_one();
}

void Interrupts::Forget(const paimon::Scope& scope) {
  const std::lock_guard lock(mutex_);
  watched_.erase(&scope);
}

void Interrupts::Poll() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    for (const auto& [scope, context] : watched_) {
      try {
        context->BlockingInterruptCheck();  // It also knows of max_execution_time.
      } catch (const InterruptException&) {
        scope->Cancel();
      }
    }
    idle_ = watched_.empty();
    if (idle_) {
      wake_.wait(lock);
    } else {
      wake_.wait_for(lock, std::chrono::milliseconds(20));
    }
  }
}

}  // namespace duckdb::lake
