// Scans, lookups, writes, compaction, expiry and cancellation, all at once on one runtime. With
// PAIMON_SOAK_SECONDS it runs that long and must not grow. Without, it does a little of each.
#include <ctime>

#include "soak_work.hpp"
#include "usage.hpp"

using Seconds = std::chrono::duration<double>;

static double Elapsed() {
  static const auto start = std::chrono::steady_clock::now();
  return Seconds(std::chrono::steady_clock::now() - start).count();
}

// Repeats each of its steps on a thread of its own.
class Crew {
 public:
  explicit Crew(bool is_paced) : is_paced_(is_paced) {}

  ~Crew() {
    stops_ = true;
    for (std::thread& thread : threads_) thread.join();
  }

  template <class Step>
  void Repeat(Step step) {
    threads_.emplace_back([this, step = std::move(step)]() mutable {
      for (; !stops_; Rest()) step();
    });
  }

 private:
  // Keeps the process at half a core. All threads wait for the same moment, so they run together.
  void Rest() const {
    const double busy = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    std::this_thread::sleep_for(Seconds(std::max(0.001, is_paced_ ? 2 * busy - Elapsed() : 0)));
  }

  const bool is_paced_;
  std::atomic<bool> stops_{false};
  std::vector<std::thread> threads_;
};

static Table Create(const Warehouse& warehouse, const char* name, Options options) {
  options.insert({{"snapshot.num-retained.min", "4"},
                  {"snapshot.num-retained.max", "12"},
                  {"manifest.merge-min-count", "6"},
                  {"commit.max-retries", "1000"},
                  {"commit.max-retry-wait", "50 ms"}});
  return warehouse.Create(
      name, {{"stripe", "INT"}, {"k", "INT"}, {"version", "BIGINT"}, {"payload", "STRING"}},
      options);
}

static long Least(const Tally& tally) {
  return std::min({tally.commits / 12, tally.scans / 4, tally.lookups / 4, tally.compactions.load(),
                   tally.expired.load(), tally.cancelled.load()});
}

// Prints a line for each period, and gives the usage in each.
static std::vector<Usage> Watch(const Tally& tally, double seconds) {
  std::printf("%7s", "seconds");
  for (const Gauge& gauge : kGauges) std::printf(" %12s", gauge.name);
  std::printf("  commits    scans  lookups compactions  expired cancelled\n");
  std::vector<Usage> periods;
  while (periods.size() < kPeriods) {
    const long commits_before = tally.commits;
    std::vector<Usage> samples;
    do {
      std::this_thread::sleep_for(Seconds(0.1));
      samples.push_back(Usage::Now());
    } while (Elapsed() < seconds * static_cast<double>(periods.size() + 1) / kPeriods);
    periods.push_back(LowerQuartile(std::move(samples)));
    std::printf("%7.0f", Elapsed());
    for (const Gauge& gauge : kGauges) std::printf(" %12ld", periods.back().*gauge.value);
    std::printf(" %8ld %8ld %8ld %11ld %8ld %9ld\n", tally.commits.load(), tally.scans.load(),
                tally.lookups.load(), tally.compactions.load(), tally.expired.load(),
                tally.cancelled.load());
    std::fflush(stdout);
    // A stalled process would be flat too.
    CHECK(tally.commits > commits_before);
  }
  return periods;
}

static void Soak(const std::string& path, double seconds) {
  // Small caches are full, and evicting, within the first periods.
  const Warehouse warehouse{path, Must(RuntimeBuilder()
                                           .SetOption("threads", "3")
                                           .SetOption("metadata-cache.size", "256 kb")
                                           .SetOption("lookup-cache.size", "2 mb")
                                           .Finish())};
  const int32_t key_count = seconds > 0 ? 16000 : 800;
  const Options buckets = {{"primary-key", "k"}, {"bucket", "2"}, {"write-only", "true"}};
  const Options vectors = {{"primary-key", "k"},
                           {"deletion-vectors.enabled", "true"},
                           {"dynamic-bucket.target-row-num", std::to_string(key_count / 2)},
                           {"file.format", "orc"}};
  const Options append = {{"partition", "stripe"},
                          {"target-file-row-num", std::to_string(key_count / kStripes / 3)},
                          {"file.format", "avro"}};
  Tally tally;
  Subject subjects[] = {
      {Layout::kBuckets, Create(warehouse, "buckets", buckets), key_count, tally},
      {Layout::kDeletionVectors, Create(warehouse, "vectors", vectors), key_count, tally},
      {Layout::kAppend, Create(warehouse, "append", append), key_count, tally}};
  {
    Crew crew(seconds > 0);
    for (Subject& subject : subjects) {
      crew.Repeat(Writer(subject));
      crew.Repeat([&] { ScanOnce(subject); });
      if (subject.layout != Layout::kAppend) crew.Repeat(Seeker(subject));
      if (subject.layout != Layout::kDeletionVectors) {
        crew.Repeat([&] { CompactAndExpire(subject); });
      }
    }
    if (seconds > 0) {
      const Lines growing = Growing(Watch(tally, seconds));
      if (!growing.empty()) Fail("not flat: " + growing.front(), __FILE__, __LINE__);
      CHECK(Least(tally) > 0);
    }
    while (Least(tally) < 3) std::this_thread::sleep_for(Seconds(0.01));
  }
  // With cold caches, nothing can stand in for a file that was deleted by mistake.
  for (const Subject& subject : subjects) {
    const Table table = Must(Table::Open(Must(Runtime::Create()), subject.table.location()));
    BatchStream rows = Must(Must(ReadContextBuilder(table).Finish()).ReadPlan(PlanOf(table)));
    Must(Model{key_count, subject.committed}.CheckScan(std::move(rows), key_count));
  }
}

TEST(slow_growth_is_noticed_but_not_warming_up_or_a_spike) {
  std::vector<Usage> leaking, steady(kPeriods, {40000, 9000, 6, 14});
  for (long period = 0; period < long{kPeriods}; period++) {
    leaking.push_back({40000 + 1500 * period, 9000 + 250 * period, 6 + period, 14 + period});
  }
  Same(Growing(leaking), {"resident KiB", "heap KiB", "descriptors", "threads"});
  steady[0] = steady[1] = {10000, 1000, 4, 4};
  steady.back() = leaking.back();
  Same(Growing(steady), {});
}

TEST(answers_are_right_and_nothing_stays_behind) {
  const char* seconds = std::getenv("PAIMON_SOAK_SECONDS");
  CHECK(!seconds || std::atof(seconds) >= 10);
  const Usage before = Usage::Now();
  Soak(warehouse.path, seconds ? std::atof(seconds) : 0);
  CHECK(DescriptorCount() == before.descriptors);
  // A joined thread takes a moment to leave the list.
  for (int tries = 0; ThreadCount() > before.threads; tries++) {
    CHECK(tries < 1000);
    std::this_thread::sleep_for(Seconds(0.01));
  }
}
