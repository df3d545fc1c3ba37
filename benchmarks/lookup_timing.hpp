// How lookups are timed, in libpaimon and in the key-value store beside it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

namespace timing {

using Clock = std::chrono::steady_clock;
using Keys = std::vector<int64_t>;

// The table that fits the cache, and the one that is ten times as large as its cache.
constexpr int64_t kFewKeys = 1'000'000, kManyKeys = 10'000'000;
constexpr size_t kBatchKeys = 10'000, kCalls = 200'000, kBatches = 200;

inline double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// `prepare` turns random keys into a call. Only that call is timed, with the release of its result.
template <class Prepare>
std::vector<double> Micros(int64_t key_count, size_t keys_per_call, size_t calls, uint64_t seed,
                           const Prepare& prepare) {
  std::mt19937_64 random(seed);
  std::vector<double> micros(calls);
  Keys keys(keys_per_call);
  for (double& time : micros) {
    for (int64_t& key : keys) key = static_cast<int64_t>(random() % key_count);
    auto call = prepare(keys);
    const auto start = Clock::now();
    call();
    time = SecondsSince(start) * 1e6;
  }
  return micros;
}

template <class Prepare>
void Report(const char* name, int64_t key_count, size_t keys_per_call, size_t thread_count,
            const Prepare& prepare) {
  const size_t calls = keys_per_call == 1 ? kCalls : kBatches;
  std::vector<std::vector<double>> of_threads(thread_count);
  std::vector<std::thread> threads;
  for (size_t thread = 0; thread < thread_count; thread++) {
    threads.emplace_back([&, thread] {
      const uint64_t seed = 100 * keys_per_call + 10 * thread_count + thread;
      of_threads[thread] = Micros(key_count, keys_per_call, calls, seed, prepare);
    });
  }
  std::vector<double> all;
  for (size_t thread = 0; thread < thread_count; thread++) {
    threads[thread].join();
    all.insert(all.end(), of_threads[thread].begin(), of_threads[thread].end());
  }
  std::sort(all.begin(), all.end());
  const double mean = std::accumulate(all.begin(), all.end(), 0.0) / all.size();
  std::printf("  %-28s %9.0f keys/s, p50 %8.1f us, p99 %8.1f us\n", name,
              1e6 * keys_per_call * thread_count / mean, all[all.size() / 2],
              all[all.size() * 99 / 100]);
}

template <class Prepare>
void ReportWarm(const Prepare& prepare) {
  Micros(kFewKeys, kBatchKeys, kBatches, 0, prepare);
  Report("one key", kFewKeys, 1, 1, prepare);
  Report("one key, two threads", kFewKeys, 1, 2, prepare);
  Report("batches of 10,000", kFewKeys, kBatchKeys, 1, prepare);
}

template <class Prepare>
void ReportBeyondCache(const Prepare& prepare) {
  Micros(kManyKeys, 1, kCalls, 0, prepare);
  Report("one key, 10 times the cache", kManyKeys, 1, 1, prepare);
}

}  // namespace timing
