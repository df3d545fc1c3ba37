// The steps that the soak's threads repeat. Each checks its answer, and accepts a failure only if
// it can tell the cause.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <random>
#include <thread>

#include "soak_model.hpp"

inline int32_t Below(int32_t end) {
  static std::atomic<unsigned> seeds{1};
  thread_local std::mt19937 random(seeds++);
  return static_cast<int32_t>(random() % static_cast<uint32_t>(end));
}

struct Tally {
  std::atomic<long> commits{0}, scans{0}, lookups{0}, compactions{0}, expired{0}, cancelled{0};
};

enum class Layout { kBuckets, kDeletionVectors, kAppend };

// A table, with how far its one writer has come.
struct Subject {
  Layout layout;
  Table table;
  int32_t key_count;
  Tally& tally;
  std::atomic<int64_t> begun{0}, committed{0}, snapshot{0};

  // With deletion vectors a commit makes two snapshots, and only the second shows its rows.
  Model ModelOf(const Plan& plan) const {
    const bool counts = layout == Layout::kDeletionVectors;
    return {key_count, counts ? plan.snapshot_id() / 2 : plan.watermark().value_or(0)};
  }

  bool HasExpired(int64_t id) const {
    return !std::filesystem::exists(table.location() + "/snapshot/snapshot-" + std::to_string(id));
  }

  // A plan of the latest snapshot, which must show every commit that has returned.
  Result<Plan> Latest(ScanContextBuilder& builder) const {
    const int64_t least = committed;
    PAIMON_TRY_ASSIGN(Scan scan, builder.Finish());
    PAIMON_TRY_ASSIGN(Plan plan, scan.NextPlan());
    CHECK(least <= ModelOf(plan).version && ModelOf(plan).version <= begun);
    return plan;
  }
};

// A scope that another thread may cancel. It must outlive all that works under it.
class Query {
 public:
  explicit Query(Subject& subject) : subject_(subject) {}

  ~Query() {
    if (killer_.joinable()) killer_.join();
    CHECK(Must(scope.GetMetric("memory.reserved.bytes")) == 0);
  }

  bool is_doomed() const { return killer_.joinable(); }

  // Cancels at a random moment in the next few milliseconds.
  void DoomOneIn(int32_t odds) {
    if (Below(odds) != 0) return;
    killer_ = std::thread([this, delay = std::chrono::microseconds(Below(2 << Below(15)))] {
      std::this_thread::sleep_for(delay);
      scope.Cancel();
    });
  }

  // Whether the work succeeded. It has read `snapshot` or a later one.
  bool Settle(const Status& status, int64_t snapshot, CALLER) const {
    if (status.code() == PAIMON_CANCELLED && is_doomed()) {
      subject_.tally.cancelled++;
    } else if (status.code() != PAIMON_SNAPSHOT_EXPIRED || !subject_.HasExpired(snapshot)) {
      Must(status, file, line);
    }
    return status.ok();
  }

  const Scope scope = Must(ScopeBuilder().SetMemoryLimit(64 << 20).Finish());

 private:
  Subject& subject_;
  std::thread killer_;
};

// Commits the next version. Its streaming job lasts until it is cancelled, which some never are.
class Writer {
 public:
  explicit Writer(Subject& subject) : subject_(subject) {}

  void operator()() {
    if (!job_) job_ = std::make_unique<Job>(subject_);
    const int64_t version = subject_.begun = subject_.committed + 1, before = subject_.snapshot;
    if (subject_.layout != Layout::kBuckets) job_->query.DoomOneIn(8);
    if (job_->query.Settle(Publish(version), before)) {
      subject_.committed = version;
      subject_.tally.commits++;
    }
    if (job_->query.is_doomed() || subject_.committed < version) job_.reset();
  }

 private:
  struct Job {
    Query query;
    Write write;
    Commit commit;

    explicit Job(Subject& subject) : query(subject) {
      const Table table = Must(subject.table.WithScope(query.scope));
      const bool overwrites = subject.layout == Layout::kAppend;
      write = Must(WriteContextBuilder(table, "soak").SetOverwrite(overwrites).Finish());
      CommitContextBuilder builder(table, "soak");
      if (overwrites) builder.SetOverwrite();
      commit = Must(builder.Finish());
    }
  };

  Status Publish(int64_t version) {
    Batch batch = Changes(subject_.key_count, version, subject_.layout != Layout::kAppend);
    PAIMON_TRY(job_->write.WriteBatch(*batch.schema, std::move(batch.array)));
    PAIMON_TRY_ASSIGN(CommitMessages messages, job_->write.PrepareCommit(version));
    Must(messages.SetWatermark(version));
    const Result<int64_t> made = job_->commit.Apply(messages, version);
    if (made.ok()) {
      subject_.snapshot = *made;
    } else {
      Must(Must(CommitContextBuilder(subject_.table, "soak").Finish()).Abort(messages));
    }
    return made.status();
  }

  Subject& subject_;
  std::unique_ptr<Job> job_;
};

// Reads all rows or a range of keys. Some streams are dropped after their first batch.
inline void ScanOnce(Subject& subject) {
  Query query(subject);
  const int64_t snapshot = subject.snapshot;
  const auto scan = [&]() -> Status {
    const Table table = Must(subject.table.WithScope(query.scope));
    ScanContextBuilder planner(table);
    ReadContextBuilder reader(table);
    const int32_t end = Below(2) ? subject.key_count : Below(subject.key_count);
    if (end < subject.key_count) {
      const auto filter = Must(Predicate::Leaf(PAIMON_OP_LESS, "k", Literals().Int(end)));
      planner.SetFilter(filter);
      reader.SetFilter(filter);
    }
    PAIMON_TRY_ASSIGN(const Plan plan, subject.Latest(planner));
    PAIMON_TRY_ASSIGN(const Read read, reader.SetBatchSize(64 << Below(8)).Finish());
    PAIMON_TRY_ASSIGN(BatchStream stream, read.ReadPlan(plan));
    if (Below(8) == 0) return stream.Next().status();
    PAIMON_TRY(subject.ModelOf(plan).CheckScan(std::move(stream), end));
    subject.tally.scans++;
    return {};
  };
  query.DoomOneIn(4);
  query.Settle(scan(), snapshot);
}

// Looks keys up in a view that it keeps for some steps, at times beyond the snapshot's expiry.
class Seeker {
 public:
  explicit Seeker(Subject& subject) : subject_(subject) {}

  void operator()() {
    Query query(subject_);
    query.DoomOneIn(4);
    if (Below(6) == 0) lookup_ = Lookup();
    const Status status = Seek(query.scope);
    if (!query.Settle(status, snapshot_) && status.code() != PAIMON_CANCELLED) lookup_ = Lookup();
  }

 private:
  Status Seek(const Scope& scope) {
    if (!lookup_) {
      snapshot_ = subject_.snapshot;
      ScanContextBuilder planner(subject_.table);
      PAIMON_TRY_ASSIGN(const Plan plan, subject_.Latest(planner));
      snapshot_ = plan.snapshot_id();
      model_ = subject_.ModelOf(plan);
      PAIMON_TRY_ASSIGN(lookup_, Lookup::Create(subject_.table, Must(plan.GetReadView())));
    }
    std::vector<int32_t> keys(1 << Below(8));
    for (int32_t& key : keys) key = Below(subject_.key_count + 100);
    Batch batch = MakeBatch({Int32s("k", keys)});
    PAIMON_TRY_ASSIGN(const auto rows, lookup_.Get(*batch.schema, std::move(batch.array), scope));
    model_.CheckLookup(keys, *rows);
    subject_.tally.lookups++;
    return {};
  }

  Subject& subject_;
  Lookup lookup_;
  Model model_{};
  int64_t snapshot_ = 0;
};

inline void CompactAndExpire(Subject& subject) {
  Query query(subject);
  const int64_t snapshot = subject.snapshot;
  const Table table = Must(subject.table.WithScope(query.scope));
  query.DoomOneIn(4);
  const Result<int64_t> made = CompactContextBuilder(table).SetFull(Below(3) == 0).Compact();
  const bool was_overwritten =
      subject.layout == Layout::kAppend && made.status().code() == PAIMON_CONFLICT;
  if (!was_overwritten && query.Settle(made.status(), snapshot) && *made) {
    subject.tally.compactions++;
  }
  subject.tally.expired += static_cast<long>(Must(ExpireSnapshots(subject.table)));
}
