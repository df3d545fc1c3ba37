// Passes DuckDB's interrupts on to libpaimon's scopes.
#pragma once

#include <condition_variable>
#include <duckdb/main/client_context.hpp>
#include <map>
#include <mutex>
#include <thread>

#include "errors.hpp"

namespace duckdb::lake {

// An interrupt only sets a flag, which a thread that waits for storage does not see. So one thread
// looks at the flags for as long as queries run.
class Interrupts {
 public:
  ~Interrupts();

  // Both must live until the scope is forgotten.
  void Watch(const paimon::Scope& scope, const ClientContext& context);
  void Forget(const paimon::Scope& scope);

 private:
  void Poll();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<const paimon::Scope*, const ClientContext*> watched_;
  bool idle_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace duckdb::lake
