// Runs libpaimon under DuckDB's rules for threads, memory and interrupts.
#pragma once

#include <duckdb/function/table_function.hpp>

#include "interrupts.hpp"

namespace duckdb::lake {

// What all connections of a database share.
struct Database : TableFunctionInfo {
  Database();

  // For scans, which run on DuckDB's threads.
  const paimon::Runtime runtime;
  Interrupts interrupts;
};

// With `threads` of its own to compute on.
paimon::Runtime MakeRuntime(idx_t threads);

// libpaimon works past DuckDB's file system, so its restriction has to be kept here.
void RequireExternalAccess(ClientContext& context);

class MemoryAccount;

// A scope whose memory counts as DuckDB's, and which the connection's interrupts cancel.
class Job {
 public:
  // It may take this share of `memory_limit`.
  Job(ClientContext& context, shared_ptr<Database> database, double memory_share = 1);
  ~Job() { End(); }

  const paimon::Scope& scope() const { return scope_; }

  // For a job that outlives a statement: an interrupt between two is not meant for it.
  void Pause() { database_->interrupts.Forget(scope_); }
  void Resume(ClientContext& context) { database_->interrupts.Watch(scope_, context); }

  // After this the job no longer refers to its connection or to DuckDB's memory.
  void End();

 private:
  const shared_ptr<Database> database_;
  const std::shared_ptr<MemoryAccount> memory_;
  const paimon::Scope scope_;
};

}  // namespace duckdb::lake
