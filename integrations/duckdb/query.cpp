#include "query.hpp"

#include <duckdb/main/client_context_state.hpp>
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

namespace {

// Clients also bind outside queries, to learn a result's columns, so the bindings own the query.
struct Connection : ClientContextState {
  ~Connection() override { EndQuery(); }
  void QueryBegin(ClientContext&) override { EndQuery(); }
  void StatementEnd(ClientContext&, optional_ptr<ErrorData>) override { EndQuery(); }
  void QueryEnd(ClientContext&, optional_ptr<ErrorData>) override { EndQuery(); }
  void TransactionCommit(MetaTransaction&, ClientContext&) override { EndQuery(); }
  void TransactionRollback(MetaTransaction&, ClientContext&, optional_ptr<ErrorData>) override {
    EndQuery();
  }

  void EndQuery() {
    if (const auto running = query.lock()) running->End();
    query.reset();
  }

  weak_ptr<Query> query;
};

paimon::Runtime MakeRuntime() {
  // DuckDB's threads do all the computing. Ours only wait for object stores.
  return Take(
      paimon::RuntimeBuilder().SetOption("threads", "0").SetOption("io-threads", "32").Finish());
}

paimon::Scope MakeScope(const BufferManager& manager, std::shared_ptr<MemoryAccount> account) {
  paimon::ScopeBuilder scope;
  return Take(scope.SetMemoryLimit(manager.GetMaxMemory()).SetMemoryAccount(account).Finish());
}

}  // namespace

Database::Database() : runtime(MakeRuntime()) {}

shared_ptr<Query> Query::Of(ClientContext& context, shared_ptr<TableFunctionInfo> database) {
  const auto connection = context.registered_state->GetOrCreate<Connection>("paimon");
  auto query = connection->query.lock();
  if (!query) {
    query = make_shared_ptr<Query>(context, shared_ptr_cast<TableFunctionInfo, Database>(database));
    connection->query = query;
  }
  return query;
}

Query::Query(ClientContext& context, shared_ptr<Database> database)
    : database_(std::move(database)),
      memory_(std::make_shared<MemoryAccount>(BufferManager::GetBufferManager(context))),
      scope_(MakeScope(BufferManager::GetBufferManager(context), memory_)) {
  database_->interrupts.Watch(scope_, context);
}

Query::~Query() { End(); }

void Query::End() {
  database_->interrupts.Forget(scope_);
  memory_->Close();
}

Source& Query::Open(ClientContext& context, const std::string& path,
                    const paimon::Options& options) {
  // We read files past DuckDB's file system, so its restriction has to be kept here.
  if (!Settings::Get<EnableExternalAccessSetting>(context)) {
    throw PermissionException("paimon_scan needs enable_external_access");
  }
  const auto key = std::make_pair(path, options);
  if (const auto found = sources_.find(key); found != sources_.end()) return found->second;
  auto table = Take(paimon::Table::Open(Take(database_->runtime.WithScope(scope_)), path, options));
  return sources_.try_emplace(key, context, std::move(table)).first->second;
}

Selection& Query::Select(Source& source, Selection::Request request) {
  for (auto& [id, selection] : selections_) {
    if (&selection.source == &source && selection.request == request) return selection;
  }
  static std::atomic<idx_t> last_id{0};
  const idx_t id = ++last_id;
  return selections_.try_emplace(id, id, source, std::move(request)).first->second;
}

Selection& Query::FindSelection(idx_t id) {
  const auto found = selections_.find(id);
  if (found != selections_.end()) return found->second;
  throw SerializationException("a plan with paimon_scan can run only in the query that made it");
}

}  // namespace duckdb::lake
