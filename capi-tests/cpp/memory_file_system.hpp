// A host's file system for tests, and a table on it.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "support.hpp"

// Files in memory, and a record of who has asked for them.
struct Memory : HostFileSystem {
  std::mutex mutex;
  std::map<std::string, std::string> files;
  std::set<std::thread::id> threads;
  std::set<uint64_t> scopes;
  std::atomic<bool> stalls{false}, has_stalled{false}, throws{false};
  // What opening a file answers, once it has succeeded `good_opens` more times.
  std::atomic<int32_t> failure{PAIMON_OK}, good_opens{0};

  struct Input : Reader {
    std::string content;
    explicit Input(std::string content) : content(std::move(content)) {}
    uint64_t size() const override { return content.size(); }
    // Short reads are allowed.
    Result<size_t> Read(ScopeView, uint64_t offset, uint8_t* buffer, size_t length) override {
      return content.copy(reinterpret_cast<char*>(buffer), std::min<size_t>(length, 100), offset);
    }
  };

  struct Output : Writer {
    Memory& memory;
    std::string path;
    std::vector<uint8_t> content;
    Output(Memory& memory, std::string path) : memory(memory), path(std::move(path)) {}
    Status Write(ScopeView, const uint8_t* bytes, size_t length) override {
      content.insert(content.end(), bytes, bytes + length);
      return {};
    }
    Status Finish(ScopeView scope) override {
      return memory.Put(scope, path, content.data(), content.size(), true);
    }
  };

  std::unique_lock<std::mutex> Enter(ScopeView scope) {
    std::unique_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
    scopes.insert(scope.id());
    return lock;
  }

  Result<std::unique_ptr<Reader>> Open(ScopeView scope, const std::string& path,
                                       std::optional<uint64_t>) override {
    if (throws) throw std::runtime_error("out of tape");
    if (failure != PAIMON_OK && good_opens-- <= 0) return Status(failure, "as arranged");
    for (; stalls; has_stalled = true) PAIMON_TRY(scope.Check());
    const auto lock = Enter(scope);
    if (!files.count(path)) return Status(PAIMON_NOT_FOUND, "not in memory");
    return std::unique_ptr<Reader>(new Input(files[path]));
  }

  Result<std::unique_ptr<Writer>> Create(ScopeView, const std::string& path) override {
    return std::unique_ptr<Writer>(new Output(*this, path));
  }

  Status Put(ScopeView scope, const std::string& path, const uint8_t* bytes, size_t length,
             bool only_if_absent) override {
    const auto lock = Enter(scope);
    if (only_if_absent && files.count(path)) return Status(PAIMON_ALREADY_EXISTS, "taken");
    files[path].assign(bytes, bytes + length);
    return {};
  }

  Result<FileStatus> Stat(ScopeView scope, const std::string& path) override {
    if (!Must(List(scope, path)).empty()) return FileStatus{"", 0, true};
    const auto lock = Enter(scope);
    if (!files.count(path)) return Status(PAIMON_NOT_FOUND, "not in memory");
    return FileStatus{"", files[path].size()};
  }

  Result<std::vector<FileStatus>> List(ScopeView scope, const std::string& path) override {
    const auto lock = Enter(scope);
    std::vector<FileStatus> children;
    for (const auto& [file, content] : files) {
      if (file.rfind(path + "/", 0) != 0) continue;
      const size_t start = path.size() + 1, slash = file.find('/', start);
      const std::string name = file.substr(start, slash - start);
      if (children.empty() || children.back().name != name) {
        children.push_back({name, content.size(), slash != std::string::npos});
      }
    }
    return children;
  }

  Status MakeDirectory(ScopeView scope, const std::string& path) override {
    return Put(scope, path + "/.keep", nullptr, 0, false);
  }
};

inline Runtime Mapping(std::shared_ptr<Memory> memory, const char* threads) {
  const FileSystem file_system = Must(FileSystem::FromHost(std::move(memory)));
  return Must(
      RuntimeBuilder().SetOption("threads", threads).SetFileSystem("MEM", file_system).Finish());
}

// With the rows "1 | b" and "2 | a".
inline Table CreateIn(const Runtime& runtime, const std::string& path) {
  const Warehouse warehouse{path, Must(runtime.WithScope(Must(Scope::Create())))};
  Must(warehouse.catalog.CreateDatabase("db"));
  Table table = warehouse.CreateKeyValue({{"primary-key", "k"}, {"bucket", "2"}});
  Insert(table, {Int32s("k", {1, 2}), Strings("v", {"a", "a"})});
  Insert(table, {Int32s("k", {1}), Strings("v", {"b"})});
  return table;
}

inline const Lines kRows = {"1 | b", "2 | a"};
