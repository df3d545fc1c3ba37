// The cache on the local disk, in front of a host's file system.
#include <sys/wait.h>
#include <unistd.h>

#include "memory_file_system.hpp"

static Runtime Caching(const std::string& directory, std::shared_ptr<Memory> memory,
                       const std::string& principal, const char* threads) {
  return Must(RuntimeBuilder()
                  .SetOption("threads", threads)
                  .SetOption("local-cache.enabled", "true")
                  .SetOption("local-cache.dir", directory + "/cache")
                  .SetFileSystem("mem", Must(FileSystem::FromHost(std::move(memory), principal)))
                  .Finish());
}

// How many bytes a scan did not find in the cache, and so put there.
static int64_t Missed(const Runtime& runtime) {
  const Scope scope = Must(Scope::Create());
  Same(ReadAll(Must(Table::Open(Must(runtime.WithScope(scope)), "mem://lake/db.db/t"))), kRows);
  CHECK(Must(scope.GetMetric("local-cache.failed.attempts")) == 0);
  return Must(scope.GetMetric("local-cache.written.bytes"));
}

TEST(runtimes_share_files_only_under_one_principal) {
  const auto memory = std::make_shared<Memory>();
  CreateIn(Mapping(memory, "0"), "mem://lake");
  const Runtime unnamed = Caching(warehouse.path, memory, "", "2");
  CHECK(Missed(unnamed) > 0);
  CHECK(Missed(unnamed) == 0);
  CHECK(Missed(Caching(warehouse.path, memory, "", "2")) > 0);
  CHECK(Missed(Caching(warehouse.path, memory, "alice", "2")) > 0);
  CHECK(Missed(Caching(warehouse.path, memory, "alice", "0")) == 0);
  CHECK(Missed(Caching(warehouse.path, memory, "bob", "0")) > 0);
}

TEST(a_forked_child_fills_the_cache_with_a_runtime_of_its_own) {
  const auto memory = std::make_shared<Memory>();
  CreateIn(Mapping(memory, "0"), "mem://lake");
  const Runtime parent = Caching(warehouse.path, memory, "alice", "0");
  const pid_t child = fork();
  if (child == 0) {
    CHECK(Table::Open(parent, "mem://lake/db.db/t").status().code() == PAIMON_INVALID_STATE);
    CHECK(Missed(Caching(warehouse.path, memory, "alice", "0")) > 0);
    // A leak checker would count the parent's handles at an exit.
    _exit(execlp("true", "true", static_cast<char*>(nullptr)));
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(Missed(parent) == 0);
}

TEST(a_bad_option_is_refused) {
  for (const char* key : {"local-cache.max-size", "local-cache.whitelist", "local-cache.folder"}) {
    const Status status = RuntimeBuilder().SetOption(key, "much").Finish().status();
    CHECK(status.code() == PAIMON_INVALID_ARGUMENT);
    CHECK(status.message().find(key) != std::string::npos);
  }
}
