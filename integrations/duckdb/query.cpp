#include "query.hpp"

#include <duckdb/main/client_context_state.hpp>

#include "secrets.hpp"

namespace duckdb::lake {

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

}  // namespace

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
    : database_(std::move(database)), job_(context, database_) {}

Source& Query::Open(ClientContext& context, const std::string& path,
                    const paimon::Options& options) {
  RequireExternalAccess(context);
  const auto key = std::make_pair(path, options);
  if (const auto found = sources_.find(key); found != sources_.end()) return found->second;
  const auto runtime = Take(database_->runtime.WithScope(job_.scope()));
  auto table = Take(paimon::Table::Open(runtime, path, WithSecret(context, path, options)));
  return sources_.try_emplace(key, context, std::move(table)).first->second;
}

Source& Query::Open(ClientContext& context, const paimon::Table& table, Attachment attachment) {
  const TableCatalogEntry* key = attachment.entry.get();
  if (const auto found = attached_.find(key); found != attached_.end()) return found->second;
  auto scoped = Take(table.WithScope(job_.scope()));
  return attached_.try_emplace(key, context, std::move(scoped), std::move(attachment))
      .first->second;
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
