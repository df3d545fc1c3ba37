// How lookups are timed, in libpaimon and in the key-value store beside it.
#pragma once

#include <cstdint>
#include <numeric>
#include <random>
#include <thread>

#include "timing.hpp"

namespace timing {

using Keys = std::vector<int64_t>;

constexpr size_t kBatchKeys = 10'000;

// All follows from the keys of the table that fits the cache, which are a million at full scale.
struct Sizes {
  int64_t few_keys;

  // Of the table that is ten times as large as its cache.
  int64_t many_keys() const { return 10 * few_keys; }
  size_t single_calls() const { return few_keys / 5; }
  size_t batch_calls() const { return 1 + (2 * few_keys - 1) / kBatchKeys; }
};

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
void Report(const char* name, int64_t key_count, size_t keys_per_call, size_t calls,
            size_t thread_count, const Prepare& prepare) {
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
  const double mean = std::accumulate(all.begin(), all.end(), 0.0) / all.size();
  Print(name, {1e6 * keys_per_call * thread_count / mean, Percentile(all, 50), Percentile(all, 99)});
}

template <class Prepare>
void ReportWarm(Sizes sizes, const Prepare& prepare) {
  Micros(sizes.few_keys, kBatchKeys, sizes.batch_calls(), 0, prepare);
  Report("One key", sizes.few_keys, 1, sizes.single_calls(), 1, prepare);
  Report("One key, on two threads", sizes.few_keys, 1, sizes.single_calls(), 2, prepare);
  Report("10,000 keys", sizes.few_keys, kBatchKeys, sizes.batch_calls(), 1, prepare);
}

template <class Prepare>
void ReportBeyondCache(Sizes sizes, const Prepare& prepare) {
  Micros(sizes.many_keys(), 1, sizes.single_calls(), 0, prepare);
  Report("One key, ten times the cache", sizes.many_keys(), 1, sizes.single_calls(), 1, prepare);
}

}  // namespace timing
