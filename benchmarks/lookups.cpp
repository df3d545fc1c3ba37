// Times warm point lookups, and planning with and without a snapshot read view.
// Usage: lookups TABLE, for a table whose primary key is a BIGINT `id` from 0 to 999,999.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <paimon/paimon.hpp>
#include <random>
#include <thread>

#include "arrow_build.hpp"

using namespace paimon;
using Clock = std::chrono::steady_clock;

constexpr int64_t kKeys = 1'000'000;
constexpr size_t kLookupsPerThread = 200'000;
constexpr int kPlans = 5'000;

template <class T>
static T Must(Result<T> result) {
  if (!result.status().ok()) {
    std::fprintf(stderr, "%s\n", result.status().ToString().c_str());
    std::exit(1);
  }
  return std::move(result).value();
}

static double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

static void TimeLookups(const Lookup& lookup, size_t thread_count) {
  std::vector<double> micros(thread_count * kLookupsPerThread);
  std::vector<std::thread> threads;
  const auto start = Clock::now();
  for (size_t thread = 0; thread < thread_count; thread++) {
    threads.emplace_back([&, thread] {
      std::mt19937_64 random(thread);
      for (size_t i = 0; i < kLookupsPerThread; i++) {
        auto keys = example::MakeBatch({example::Int64s("id", {int64_t(random() % kKeys)})});
        const auto asked = Clock::now();
        Must(lookup.Get(*keys.schema, std::move(keys.array)));
        micros[thread * kLookupsPerThread + i] = SecondsSince(asked) * 1e6;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  const double rate = micros.size() / SecondsSince(start);
  std::sort(micros.begin(), micros.end());
  std::printf("lookups on %zu thread(s): %.0f/s, p50 %.1f us, p99 %.1f us\n", thread_count, rate,
              micros[micros.size() / 2], micros[micros.size() * 99 / 100]);
}

static void TimePlans(const Table& table, const SnapshotReadView& view) {
  ScanContextBuilder builder(table);
  builder.SetReadView(view);
  const auto start = Clock::now();
  for (int i = 0; i < kPlans; i++) Must(Must(builder.Finish()).NextPlan());
  std::printf("plans %s a view: %.0f/s\n", view ? "with" : "without", kPlans / SecondsSince(start));
}

int main(int argc, char** argv) {
  if (argc != 2) return std::fprintf(stderr, "usage: %s TABLE\n", argv[0]), 2;
  const Table table = Must(Table::Open(Must(Runtime::Create()), argv[1]));
  const Plan plan = Must(Must(ScanContextBuilder(table).Finish()).NextPlan());
  const SnapshotReadView view = Must(plan.GetReadView());
  const Lookup lookup = Must(Lookup::Create(table, view));

  std::vector<int64_t> every_tenth(kKeys / 10);
  std::generate(every_tenth.begin(), every_tenth.end(),
                [next = int64_t{0}]() mutable { return 10 * next++; });
  auto warm_up = example::MakeBatch({example::Int64s("id", every_tenth)});
  Must(lookup.Get(*warm_up.schema, std::move(warm_up.array)));

  TimeLookups(lookup, 1);
  TimeLookups(lookup, 2);
  TimePlans(table, SnapshotReadView());
  TimePlans(table, view);
}
