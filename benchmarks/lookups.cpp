// Times point lookups, and planning with and without a snapshot read view.
// Usage: lookups SMALL LARGE, for two tables whose primary key is a BIGINT `id` from 0 on.
#include <cstdlib>
#include <paimon/paimon.hpp>

#include "arrow_build.hpp"
#include "lookup_timing.hpp"

using namespace paimon;

constexpr int kPlans = 5'000;
// A tenth of what the large table takes once it is decoded.
constexpr const char* kSmallCache = "80 mb";

template <class T>
static T Must(Result<T> result) {
  if (!result.status().ok()) {
    std::fprintf(stderr, "%s\n", result.status().ToString().c_str());
    std::exit(1);
  }
  return std::move(result).value();
}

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
  std::printf("  plans %s a view: %.0f/s\n", view ? "with" : "without",
              kPlans / timing::SecondsSince(start));
}

int main(int argc, char** argv) {
  if (argc != 3) return std::fprintf(stderr, "usage: %s SMALL LARGE\n", argv[0]), 2;
  std::puts("libpaimon");
  const Table small = Must(Table::Open(Must(Runtime::Create()), argv[1]));
  const Plan plan = Must(Must(ScanContextBuilder(small).Finish()).NextPlan());
  const SnapshotReadView view = Must(plan.GetReadView());
  timing::ReportWarm(CallsOf(Must(Lookup::Create(small, view))));

  const Runtime runtime = Must(RuntimeBuilder().SetOption("lookup-cache.size", kSmallCache).Finish());
  const Scope scope = Must(Scope::Create());
  const Table large = Must(Table::Open(Must(runtime.WithScope(scope)), argv[2]));
  timing::ReportBeyondCache(CallsOf(Must(Lookup::Create(large, SnapshotReadView()))));
  std::printf("  %.0f MiB went to the local disk, beside a cache of %s\n",
              Must(scope.GetMetric("spill.written.bytes")) / 1048576.0, kSmallCache);

  TimePlans(small, SnapshotReadView());
  TimePlans(small, view);
}
