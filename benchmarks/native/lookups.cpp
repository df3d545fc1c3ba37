// Times point lookups, and planning with and without a snapshot read view.
// Usage: lookups KEYS SMALL LARGE, for two tables whose primary key is a BIGINT `id` from 0 on.
#include "arrow_build.hpp"
#include "lookup_timing.hpp"
#include "must.hpp"

using namespace paimon;

constexpr int kPlans = 5'000;
// A tenth of what ten million keys take once they are decoded.
constexpr int64_t kCacheBytesForTenMillion = 80 << 20;

static auto CallsOf(const Lookup& lookup) {
  return [&lookup](const timing::Keys& keys) {
    return [&lookup, batch = example::MakeBatch({example::Int64s("id", keys)})](
               ) mutable { Must(lookup.Get(*batch.schema, std::move(batch.array))); };
  };
}

static void TimePlans(const Table& table, const SnapshotReadView& view) {
  ScanContextBuilder builder(table);
  builder.SetReadView(view);
  const auto start = timing::Clock::now();
  for (int i = 0; i < kPlans; i++) Must(Must(builder.Finish()).NextPlan());
  timing::Print(view ? "With a view" : "Without a view", {kPlans / timing::SecondsSince(start)});
}

int main(int argc, char** argv) {
  if (argc != 4) return std::fprintf(stderr, "usage: %s KEYS SMALL LARGE\n", argv[0]), 2;
  const timing::Sizes sizes{std::stoll(argv[1])};
  const Table small = Must(Table::Open(Must(Runtime::Create()), argv[2]));
  const Plan plan = Must(Must(ScanContextBuilder(small).Finish()).NextPlan());
  const SnapshotReadView view = Must(plan.GetReadView());
  timing::ReportWarm(sizes, CallsOf(Must(Lookup::Create(small, view))));

  const auto cache = std::to_string(kCacheBytesForTenMillion * sizes.many_keys() / 10'000'000);
  const Runtime runtime = Must(RuntimeBuilder().SetOption("lookup-cache.size", cache).Finish());
  const Table large = Must(Table::Open(runtime, argv[3]));
  timing::ReportBeyondCache(sizes, CallsOf(Must(Lookup::Create(large, SnapshotReadView()))));

  TimePlans(small, SnapshotReadView());
  TimePlans(small, view);
}
