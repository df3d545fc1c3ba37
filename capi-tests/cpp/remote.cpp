// What only a server can show: a database's properties, and renewed credentials.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "support.hpp"

static bool Holds(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// An HTTP server on loopback that gives one reply to all requests, and keeps the last of them.
class Server {
 public:
  Server(const std::string& status, const std::string& body)
      : reply_("HTTP/1.1 " + status + "\r\nconnection: close\r\ncontent-length: " +
               std::to_string(body.size()) + "\r\n\r\n" + body) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    CHECK(bind(listener_, generic, size) == 0 && listen(listener_, 8) == 0);
    CHECK(getsockname(listener_, generic, &size) == 0);
    url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    thread_ = std::thread([this] {
      for (int client; (client = accept(listener_, nullptr, nullptr)) >= 0; close(client)) {
        Answer(client);
      }
    });
  }

  ~Server() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  const std::string& url() const { return url_; }

  std::string LastRequest() {
    const std::lock_guard lock(mutex_);
    return last_request_;
  }

 private:
  static bool IsWhole(const std::string& request) {
    const std::string header = "content-length: ";
    const size_t end = request.find("\r\n\r\n"), length = request.find(header);
    if (end == std::string::npos) return false;
    return length > end ||
           request.size() >= end + 4 + std::stoul(request.substr(length + header.size()));
  }

  void Answer(int client) {
    std::string request;
    while (!IsWhole(request)) {
      char buffer[4096];
      const ssize_t count = read(client, buffer, sizeof buffer);
      if (count <= 0) return;
      request.append(buffer, count);
    }
    const std::lock_guard lock(mutex_);
    last_request_ = request;
    send(client, reply_.data(), reply_.size(), MSG_NOSIGNAL);
  }

  const int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string reply_, url_, last_request_;
  std::mutex mutex_;
  std::thread thread_;
};

TEST(a_rest_catalog_keeps_the_properties_of_a_database) {
  Server server("200 OK", R"({"name": "shop", "options": {"owner": "ann"}})");
  const Catalog catalog = Must(Catalog::Open(warehouse.runtime, {{"metastore", "rest"},
                                                                 {"uri", server.url()},
                                                                 {"token.provider", "bear"},
                                                                 {"token", "made-up"}}));
  Must(catalog.AlterDatabase("shop", {{"owner", "ann"}}, {"note"}));
  const std::string request = server.LastRequest();
  CHECK(Holds(request, "POST /v1/databases/shop "));
  CHECK(Holds(request, R"("updates":{"owner":"ann"})") && Holds(request, R"("removals":["note"])"));
  CHECK(Must(catalog.GetDatabaseProperties("shop")).at("owner") == "ann");
}

TEST(requests_are_signed_with_the_renewed_key) {
  Server store("403 Forbidden", "");
  const FileSystem s3 = Must(FileSystem::BuiltIn({{"s3.endpoint", store.url()},
                                                  {"s3.region", "us-east-1"},
                                                  {"s3.access-key", "first"},
                                                  {"s3.secret-key", "made-up"}}));
  const Runtime runtime = Must(warehouse.runtime.WithFileSystem(s3));
  const auto request = [&] {
    Refused(Table::Open(runtime, "s3://bucket/t"), PAIMON_PERMISSION_DENIED, "403");
    return store.LastRequest();
  };
  CHECK(Holds(request(), "Credential=first/"));
  Must(s3.RenewCredentials({{"s3.access-key", "second"}, {"s3.secret-key", "made-up-too"}}));
  CHECK(Holds(request(), "Credential=second/"));
}

TEST(a_provider_is_asked_again_when_the_store_refuses_its_key) {
  Server store("403 Forbidden", "");
  const auto calls = std::make_shared<int>(0);
  const auto open = [&](CredentialsProvider provider) {
    const Options options = {{"s3.endpoint", store.url()}, {"s3.secret-key", "made-up"}};
    const FileSystem s3 = Must(FileSystem::WithCredentials(options, std::move(provider)));
    Refused(s3.RenewCredentials({}), PAIMON_INVALID_ARGUMENT, "callbacks");
    return Table::Open(Must(warehouse.runtime.WithFileSystem(s3)), "s3://bucket/t");
  };
  const auto giving = [](Result<Credentials> (*answer)()) {
    return [answer](ScopeView) { return answer(); };
  };
  Refused(open([calls](ScopeView) -> Result<Credentials> {
            return Credentials{{{"s3.access-key", "key" + std::to_string(++*calls)}}};
          }),
          PAIMON_PERMISSION_DENIED, "403");
  CHECK(*calls == 2 && Holds(store.LastRequest(), "Credential=key2/"));
  CHECK(calls.use_count() == 1);

  Refused(open(giving([]() -> Result<Credentials> { return Status(PAIMON_NOT_FOUND, "no vault"); })),
          PAIMON_PERMISSION_DENIED, "no vault");
  Refused(open(giving([]() -> Result<Credentials> {
            return Credentials{{{"s3.access-key", "key"}}, 1700000000};
          })),
          PAIMON_PERMISSION_DENIED, "milliseconds");
  Refused(open(giving([]() -> Result<Credentials> {
            return Credentials{{{"s3.endpoint", "elsewhere.invalid"}}};
          })),
          PAIMON_INVALID_ARGUMENT, "no credential");
}
