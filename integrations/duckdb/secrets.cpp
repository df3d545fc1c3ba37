#include "secrets.hpp"

#include <duckdb/main/secret/secret_manager.hpp>

#include "values.hpp"

namespace duckdb::lake {
namespace {

// The fields that httpfs gives its secrets, and what follows `s3.` in their options.
constexpr std::pair<const char*, const char*> kStorageFields[] = {
    {"key_id", "access-key"}, {"secret", "secret-key"}, {"session_token", "session.token"},
    {"region", "region"},     {"endpoint", "endpoint"}, {"use_ssl", "connection.ssl.enabled"}};

unique_ptr<BaseSecret> MakeSecret(ClientContext&, CreateSecretInput& input) {
  // Without a scope it is for object stores. A REST server gets only what is meant for it.
  const vector<string> stores{"s3://",   "s3a://",   "s3n://",  "oss://",  "gs://",
                              "abfs://", "abfss://", "wasb://", "wasbs://"};
  auto secret = make_uniq<KeyValueSecret>(input.scope.empty() ? stores : input.scope, input.type,
                                          input.provider, input.name);
  for (const auto& [field, value] : input.options) secret->secret_map[Identifier(field)] = value;
  secret->redact_keys = {"secret", "session_token", "token", "options"};
  return std::move(secret);
}

bool BringsCredentials(const paimon::Options& options) {
  return std::any_of(options.begin(), options.end(), [](const auto& option) {
    const std::string key = StringUtil::Lower(option.first);
    const auto has = [&](const char* part) { return StringUtil::Contains(key, part); };
    return key == "token" || has("access-key") || has("access.key") || has("accesskey") ||
           has("credentials.provider");
  });
}

unique_ptr<SecretEntry> FindSecret(ClientContext& context, const std::string& address,
                                   const std::string& name) {
  SecretManager& secrets = SecretManager::Get(context);
  const auto transaction = CatalogTransaction::GetSystemCatalogTransaction(context);
  if (!name.empty()) {
    auto named = secrets.GetSecretByName(transaction, name);
    if (named && (named->secret->GetType() == "paimon" || named->secret->GetType() == "s3")) {
      return named;
    }
    throw InvalidInputException("there is no secret of type paimon or s3 named " + name);
  }
  SecretMatch own = secrets.LookupSecret(transaction, address, "paimon");
  SecretMatch s3 = secrets.LookupSecret(transaction, address, "s3");
  return std::move(s3.score > own.score ? s3 : own).secret_entry;
}

}  // namespace

void RegisterSecretType(ExtensionLoader& loader) {
  loader.RegisterSecretType({"paimon", KeyValueSecret::Deserialize<KeyValueSecret>, "config", ""});
  CreateSecretFunction create{"paimon", "config", MakeSecret, {}};
  for (const auto& [field, _] : kStorageFields)
    create.named_parameters[field] = LogicalType::VARCHAR;
  create.named_parameters["url_style"] = LogicalType::VARCHAR;
  create.named_parameters["token"] = LogicalType::VARCHAR;
  create.named_parameters["options"] = LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR);
  loader.RegisterFunction(create);
}

paimon::Options WithSecret(ClientContext& context, const std::string& address,
                           paimon::Options options, const std::string& name) {
  const bool local = !StringUtil::Contains(address, "://");
  if (name.empty() && (local || BringsCredentials(options))) return options;
  const auto entry = FindSecret(context, address, name);
  if (!entry) return options;
  const auto& secret = entry->secret->Cast<KeyValueSecret>();
  options.merge(OptionsOf(secret.TryGetValue("options")));

  const auto text = [&](const char* field) {
    const Value value = secret.TryGetValue(field);
    return value.IsNull() ? std::string() : value.ToString();
  };
  const std::string prefix = StringUtil::CIStartsWith(address, "oss:") ? "fs.oss." : "s3.";
  for (const auto& [field, key] : kStorageFields) {
    if (!text(field).empty()) options.emplace(prefix + key, text(field));
  }
  if (StringUtil::CIEquals(text("url_style"), "path")) {
    options.emplace(prefix + "path.style.access", "true");
  }
  if (!text("token").empty())
    options.insert({{"token", text("token")}, {"token.provider", "bear"}});
  return options;
}

paimon::Options WithCatalogSecrets(ClientContext& context, const std::string& warehouse,
                                   paimon::Options options, const std::string& name) {
  if (options.count("uri")) {
    const std::string uri = options.at("uri");
    const std::string kind = options.count("metastore") ? options.at("metastore") : "";
    // Its warehouse is only a name.
    if (StringUtil::Contains(StringUtil::Lower(kind), "rest")) {
      return WithSecret(context, uri, std::move(options), name);
    }
    if (name.empty()) options = WithSecret(context, uri, std::move(options));
  }
  return WithSecret(context, warehouse, std::move(options), name);
}

}  // namespace duckdb::lake
