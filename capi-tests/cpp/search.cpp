// Vector and full-text search: in pieces, without threads, and in a forked child.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support.hpp"
#include "usage.hpp"

static std::atomic<int> threads_started{0};

// A thread that ends within the call that started it would escape a count in /proc.
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*run)(void*), void* argument) noexcept {
  threads_started++;
  const auto next = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return next(thread, attributes, run, argument);
}

constexpr const char* kVectorTypes[] = {"ivf-flat", "ivf-pq", "ivf-sq", "ivf-rq", "diskann"};

// Row k lies at (k, 0).
static Table Line(const Warehouse& warehouse, int32_t rows, const char* rows_per_file) {
  const Table table =
      warehouse.Create("t", {{"k", "INT"}, {"v", "VECTOR<FLOAT, 2>"}, {"s", "STRING"}},
                       {{"row-tracking.enabled", "true"},
                        {"data-evolution.enabled", "true"},
                        {"fields.v.distance.metric", "l2"},
                        {"global-index.row-count-per-shard", rows_per_file}});
  std::vector<int32_t> keys;
  std::vector<float> points;
  std::vector<const char*> texts;
  for (int32_t k = 0; k < rows; k++) {
    keys.push_back(k);
    points.insert(points.end(), {static_cast<float>(k), 0});
    texts.push_back(k == 3 ? "Lake house" : "sea");
  }
  Insert(table, {Int32s("k", keys), Vectors("v", 2, points), Strings("s", texts)});
  return Must(table.Copy({}));
}

static Lines Found(const Table& table, const ScanContextBuilder& search,
                   const std::vector<std::string>& columns = {"k"}) {
  const Plan plan = Must(Must(search.Finish()).NextPlan());
  return Sorted(Must(ReadContextBuilder(table).SetProjection(columns).Finish()).ReadPlan(plan));
}

static void BuildAndSearchEachType(const Table& table) {
  for (const char* type : kVectorTypes) {
    CHECK(Must(GlobalIndex{"v", type}.Build(table)) > 0);
    Same(Found(table, ScanContextBuilder(table).SetVectorSearch("v", {5.25, 0}, 2, 2)), {"5", "6"});
    CHECK(Must(GlobalIndex{"v", type}.Drop(table)) > 0);
  }
  const auto built = GlobalIndex{"s", "full-text"}.Build(table);
  ScanContextBuilder words(table);
  words.SetTextSearch("s", "lakes", 5);
  if (built.ok()) {
    Same(Found(table, words), {"3"});
    Must(GlobalIndex{"s", "full-text"}.Drop(table));
    Same(Found(table, words), {"3"});
  } else {
    Refused(built, PAIMON_UNSUPPORTED, "without the feature 'full-text'");
    Refused(Must(words.Finish()).NextPlan(), PAIMON_UNSUPPORTED, "without the feature 'full-text'");
  }
}

static Table Opened(const Table& table, const char* threads) {
  const Runtime runtime = Must(RuntimeBuilder().SetOption("threads", threads).Finish());
  return Must(Table::Open(runtime, table.location()));
}

TEST(only_the_runtimes_threads_work_and_a_child_has_its_own) {
  const Table written = Line(warehouse, 80, "80");
  const int before = threads_started;
  BuildAndSearchEachType(Opened(written, "0"));
  CHECK(threads_started == before);
  const Table table = Opened(written, "2");
  BuildAndSearchEachType(table);
  CHECK(before < threads_started && threads_started <= before + 2);
  if (fork() == 0) {
    alarm(120);
    Refused(GlobalIndex{"v", "ivf-pq"}.Build(table), PAIMON_INVALID_STATE, "fork");
    BuildAndSearchEachType(Opened(table, "2"));
    // A child cannot free what the parent's threads held, so it ends without a check for leaks.
    execlp("true", "true", nullptr);
    _exit(1);
  }
  int status = -1;
  CHECK(wait(&status) > 0 && status == 0);
}

TEST(builds_and_searches_run_in_pieces_that_travel) {
  const Table table = Line(warehouse, 10, "5");
  const auto tasks = Must(CompactContextBuilder(table).SetGlobalIndex("v", "ivf-flat").PlanTasks());
  CHECK(tasks.size() == 2 && tasks[0].byte_size() > 0);
  for (const CompactTask& task : tasks) {
    const auto messages = Must(Must(CompactTask::Deserialize(Must(task.Serialize()))).Run(table));
    Must(Must(CommitContextBuilder(table).Finish()).Apply(messages));
  }
  CHECK(Must(GlobalIndex{"v", "ivf-flat"}.Build(table)) == 0);

  const std::vector<std::string> columns{"__paimon_search_query", "k", "__paimon_search_score"};
  ScanContextBuilder search(table);
  search.SetVectorSearch("v", {4, 0, 5, 1}, 2, 1);
  Same(Found(table, search, columns), {"0 | 4 | 1", "1 | 5 | 0.5"});

  const Plan plan = Must(Must(search.SetDeferredSearch(true).Finish()).NextPlan());
  const Table worker = Opened(table, "0");
  const Read read = Must(ReadContextBuilder(worker).SetProjection({columns[0], "k"}).Finish());
  std::vector<Lines> pieces;
  for (SplitView split : plan.splits()) {
    pieces.push_back(Sorted(read.ReadSplit(Must(Split::Deserialize(Must(split.Serialize()))))));
  }
  CHECK(pieces == std::vector<Lines>{{"0 | 4", "1 | 4"}, {"0 | 5", "1 | 5"}});
}

TEST(what_is_no_search_is_refused) {
  const Table table = Line(warehouse, 4, "5");
  const auto searching = [&](const std::vector<float>& values, uint64_t rows) {
    ScanContextBuilder search(table);
    search.SetVectorSearch("v", values, 2, rows);
    return search;
  };
  Refused(searching({1, 2, 3}, 1).Finish(), PAIMON_INVALID_ARGUMENT, "whole vectors");
  Refused(searching({1, 2}, 0).Finish(), PAIMON_INVALID_ARGUMENT, "'rows'");
  Refused(searching({1, 2}, 1).SetStreaming(true).Finish(), PAIMON_INVALID_ARGUMENT, "streaming");
  Refused(searching({1, 2}, 1).SetLimit(1).Finish(), PAIMON_INVALID_ARGUMENT, "limit");
}

// Rayon keeps a record of over 2 KiB for each thread that has worked for it.
TEST(searching_threads_that_end_leave_a_bounded_remainder) {
  const Table table = Line(warehouse, 80, "80");
  CHECK(Must(GlobalIndex{"v", "ivf-sq"}.Build(table)) > 0);
  const auto search_on_new_threads = [&](int waves) {
    for (int wave = 0; wave < waves; wave++) {
      pthread_barrier_t all_searched;
      CHECK(pthread_barrier_init(&all_searched, nullptr, 4) == 0);
      std::thread threads[4];
      for (std::thread& thread : threads) {
        thread = std::thread([&] {
          Same(Found(table, ScanContextBuilder(table).SetVectorSearch("v", {5, 0}, 2, 1)), {"5"});
          pthread_barrier_wait(&all_searched);
        });
      }
      for (std::thread& thread : threads) thread.join();
      pthread_barrier_destroy(&all_searched);
    }
    return Usage::Now().heap_kib;
  };
  const long settled = search_on_new_threads(10);
  CHECK(search_on_new_threads(40) < settled + 200);
}
