// A table of many splits, and one thread that reads them all without waiting for storage.
#pragma once

#include <condition_variable>
#include <mutex>
#include <numeric>

#include "support.hpp"

inline Table OfManySplits(Warehouse& warehouse, int32_t count) {
  Table table = warehouse.CreateKeyValue({{"partition", "k"}});
  std::vector<int32_t> keys(count);
  std::iota(keys.begin(), keys.end(), 0);
  Insert(table, {Int32s("k", keys), Strings("v", std::vector<const char*>(keys.size(), "a"))});
  return table;
}

inline int64_t CountWithoutBlocking(const Read& read, const Plan& plan) {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<size_t> woken;
  std::vector<Prefetch> running;
  for (const SplitView split : plan.splits()) {
    running.push_back(Must(read.PrefetchSplit(split, [&, index = running.size()] {
      const std::lock_guard lock(mutex);
      woken.push_back(index);
      changed.notify_one();
    })));
  }
  int64_t rows = 0;
  for (size_t left = running.size(); left > 0;) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return !woken.empty(); });
    Prefetch& next = running[woken.back()];
    woken.pop_back();
    lock.unlock();
    while (next) {
      const std::optional<UniqueArray> batch = Must(next.Poll());
      if (!batch) break;
      if (*batch) {
        rows += (*batch)->length;
      } else {
        next = Prefetch();
        left--;
      }
    }
  }
  return rows;
}
