// Times one thread that reads 100 splits from storage whose every request takes 30 ms: one after the
// other, and all begun ahead. Usage: slow_storage SCRATCH_DIRECTORY
#include "../../capi-tests/cpp/many_splits.hpp"
#include "../../capi-tests/cpp/memory_file_system.hpp"
#include "timing.hpp"

constexpr int32_t kSplits = 100;
constexpr std::chrono::milliseconds kDelay{30};

struct SlowMemory : Memory {
  struct SlowInput : Input {
    using Input::Input;
    Result<size_t> Read(ScopeView, uint64_t offset, uint8_t* buffer, size_t length) override {
      std::this_thread::sleep_for(kDelay);
      return content.copy(reinterpret_cast<char*>(buffer), length, offset);
    }
  };

  Result<std::unique_ptr<Reader>> Open(ScopeView scope, const std::string& path,
                                       std::optional<uint64_t> size) override {
    PAIMON_TRY_ASSIGN(auto input, Memory::Open(scope, path, size));
    if (!is_slow) return input;
    std::this_thread::sleep_for(kDelay);
    return std::unique_ptr<Reader>(new SlowInput(static_cast<Input&>(*input).content));
  }

  bool is_slow = false;
};

// Each run has a runtime of its own, so that it finds nothing cached.
template <class Count>
static double SecondsOf(const FileSystem& storage, const std::string& table, Count count) {
  const Runtime runtime = Must(RuntimeBuilder().SetFileSystem("mem", storage).Finish());
  const Table opened = Must(Table::Open(runtime, table));
  const Plan plan = PlanOf(opened);
  const Read read = Must(ReadContextBuilder(opened).Finish());
  const auto start = timing::Clock::now();
  CHECK(plan.splits().size() == kSplits && count(read, plan) == kSplits);
  return timing::SecondsSince(start);
}

TEST(prefetch) {
  const auto memory = std::make_shared<SlowMemory>();
  const FileSystem storage = Must(FileSystem::FromHost(memory));
  Warehouse lake{"mem://lake", Must(RuntimeBuilder().SetFileSystem("mem", storage).Finish())};
  Must(lake.catalog.CreateDatabase("db"));
  const std::string table(OfManySplits(lake, kSplits).location());
  memory->is_slow = true;

  const double serial = SecondsOf(storage, table, [](const Read& read, const Plan& plan) {
    int64_t rows = 0;
    for (const SplitView split : plan.splits()) rows += Sorted(read.ReadSplit(split)).size();
    return rows;
  });
  timing::Print("One after the other", {serial});
  timing::Print("Begun ahead", {SecondsOf(storage, table, CountWithoutBlocking)});
}
