//! A streaming writer's compactions between its calls.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};

use super::histories::replay_changelog;
use super::*;
use crate::commit::BATCH_IDENTIFIER;
use crate::meta::CommitKind;
use crate::runtime::{Env, Metric, Runtime, RuntimeConfig, Scope, ScopeConfig};
use crate::table::{CommitContext, ReadContext, ScanContext, Storage, WriteContext, open_by_path};
use crate::tests::support::executor::ManualExecutor;
use crate::types::native_values;
use crate::write::TableWrite;

const KEYED: [(&str, &str); 3] =
    [("primary-key", "k"), ("bucket", "1"), ("num-sorted-run.compaction-trigger", "3")];
const VECTORS: (&str, &str) = ("deletion-vectors.enabled", "true");
const NO_WAITING: (&str, &str) = ("lookup-wait", "false");

fn keyed(more: Options<'_>) -> TestTable {
    TestTable::new("k INT, v INT", &[&KEYED[..], more].concat())
}

/// A writer in a runtime, a scope and a file system of its own.
struct Stream {
    table: TestTable,
    writer: TableWrite,
    executor: Arc<ManualExecutor>,
    storage: FaultyFileSystem,
    scope: Arc<Scope>,
    identifier: i64,
}

impl Stream {
    /// Its jobs run when the test says so.
    fn new(table: &TestTable) -> Self {
        Self::with(table, None, ScopeConfig::default())
    }

    fn with(table: &TestTable, own_threads: Option<usize>, limits: ScopeConfig) -> Self {
        let executor = Arc::new(ManualExecutor::default());
        let runtime = Runtime::new(RuntimeConfig {
            threads: own_threads.unwrap_or(2),
            executor: own_threads.is_none().then(|| executor.clone() as _),
            ..RuntimeConfig::default()
        });
        let scope = Arc::new(Scope::new(limits));
        let storage = FaultyFileSystem::default();
        let process = Storage::from(&Env::new(runtime).with_scope(scope.clone()))
            .with_file_system(Arc::new(storage.clone()));
        let opened = open_by_path(process, table.table.location(), None, Default::default());
        let mut writer = WriteContext::new(opened.unwrap()).new_write().unwrap();
        assert_eq!(writer.prepare_commit(0).unwrap(), []);
        Self { table: table.clone(), writer, executor, storage, scope, identifier: 0 }
    }

    fn prepare(&mut self, rows: Value) -> Result<(i64, Vec<CommitMessage>)> {
        if rows != json!([]) {
            self.writer.write(&self.table.batch(&rows))?;
        }
        self.identifier += 1;
        Ok((self.identifier, self.writer.prepare_commit(self.identifier)?))
    }

    /// Returns whether a compaction was among the messages. It must not be left out.
    #[track_caller]
    fn commit(&self, (identifier, messages): (i64, Vec<CommitMessage>)) -> bool {
        let compacts = messages.iter().any(|message| !message.compact.is_empty());
        let mut commit = CommitContext::new(self.table.table.clone()).new_commit().unwrap();
        commit.apply(identifier, &messages.into()).unwrap();
        let latest = self.table.store().snapshots().latest().unwrap();
        assert!(!compacts || latest.unwrap().commit_kind == CommitKind::Compact);
        compacts
    }

    #[track_caller]
    fn checkpoint(&mut self, rows: Value) -> bool {
        let prepared = self.prepare(rows).unwrap();
        self.commit(prepared)
    }

    /// Brings the bucket to the trigger. Returns whether the last checkpoint compacted.
    fn fill(&mut self) -> bool {
        (0..3).map(|value| self.checkpoint(json!([[1, value], [2, value]]))).fold(false, |_, it| it)
    }

    /// Makes the checkpoint that begins a job. That stops at its first file until the result is dropped.
    fn begin_held_job(&mut self, rows: Value) -> Sender<()> {
        self.writer.write(&self.table.batch(&rows)).unwrap();
        let (begin, has_begun) = channel();
        let (release, is_released) = channel::<()>();
        let gate = Mutex::new(Some((begin, is_released)));
        let has_read = AtomicBool::new(false);
        // The writer reads no data file, so this is the job's output.
        self.storage.set_rule(move |call| {
            has_read.fetch_or(call.only_reads() && call.path.contains("/data-"), Ordering::SeqCst);
            let is_output = call.verb == "finish" && has_read.load(Ordering::SeqCst);
            let gate = gate.lock().unwrap().take_if(|_| is_output);
            if let Some((begin, is_released)) = gate {
                begin.send(()).unwrap();
                is_released.recv().unwrap_err();
            }
            None
        });
        assert!(!self.checkpoint(json!([])));
        has_begun.recv().unwrap();
        release
    }

    #[track_caller]
    fn assert_ends_without_a_trace(self) {
        drop(self.writer);
        self.executor.run_waiting();
        assert_eq!(self.scope.metric(Metric::MemoryReserved), 0);
        self.table.assert_no_file_is_lost_or_left();
    }
}

#[test]
fn a_checkpoint_waits_only_where_the_table_or_the_runtime_asks_for_it() {
    let cases: [(Options<'_>, bool); 8] = [
        (&[], false),
        (&[("commit.force-compact", "TRUE")], true),
        (&[VECTORS], true),
        (&[VECTORS, NO_WAITING], false),
        (&[VECTORS, ("changelog-producer.lookup-wait", "false")], false),
        (&[VECTORS, NO_WAITING, ("commit.force-compact", "true")], true),
        (&[("full-compaction.delta-commits", "3")], true),
        (&[("full-compaction.delta-commits", "9")], false),
    ];
    for (options, waits) in cases {
        let mut stream = Stream::new(&keyed(options));
        assert_eq!(stream.fill(), waits, "{options:?}");
        stream.executor.run_waiting();
        assert_eq!(stream.checkpoint(json!([[3, 3]])), !waits || options.contains(&VECTORS));
        let last = stream.writer.prepare_commit(BATCH_IDENTIFIER).unwrap();
        stream.commit((BATCH_IDENTIFIER, last));
        assert_eq!(stream.table.rows(), json!([[1, 2], [2, 2], [3, 3]]));
        stream.assert_ends_without_a_trace();
    }
    assert!(Stream::with(&keyed(&[]), Some(0), ScopeConfig::default()).fill());
    let small = ScopeConfig { memory_limit: Some(32 << 20), ..ScopeConfig::default() };
    assert!(Stream::with(&keyed(&[]), None, small).fill());
}

#[test]
fn a_writer_that_is_made_for_one_checkpoint_compacts_in_it() {
    let table = keyed(&[]);
    for identifier in 1..=3 {
        let mut writer = WriteContext::new(table.table.clone()).new_write().unwrap();
        writer.write(&table.batch(&json!([[1, identifier]]))).unwrap();
        table.commit(&writer.prepare_commit(identifier).unwrap()).unwrap();
    }
    assert_eq!(table.stored_rows(), 1);
}

#[test]
fn a_bucket_of_an_append_table_keeps_the_order_of_its_rows() {
    let layout = [("bucket", "1"), ("bucket-key", "k"), ("compaction.min.file-num", "3")];
    let mut stream = Stream::new(&TestTable::new("k INT, v INT", &layout));
    for value in 0..12 {
        assert_eq!(stream.checkpoint(json!([[1, value]])), value > 0 && value % 4 == 0);
        if value % 4 == 3 {
            stream.executor.run_waiting();
        }
    }
    let table = &stream.table.table;
    let plan = ScanContext::new(table.clone()).new_scan().unwrap().next_plan().unwrap().unwrap();
    let read = ReadContext::new(table.clone()).new_read().unwrap();
    let batches = plan.splits.iter().flat_map(|split| read.read_split(split).unwrap());
    let values =
        batches.flat_map(|batch| native_values::<i32>(&batch.unwrap().columns[1]).to_vec());
    assert_eq!(Vec::from_iter(values), Vec::from_iter(0..12));
    stream.assert_ends_without_a_trace();
}

#[test]
fn a_writer_whose_job_never_runs_compacts_past_the_stop_trigger() {
    let mut stream = Stream::new(&keyed(&[("num-sorted-run.stop-trigger", "5")]));
    let compacted: Vec<_> =
        (1..=13).filter(|value| stream.checkpoint(json!([[1, value]]))).collect();
    assert_eq!(compacted, [7, 13]);
    assert_eq!(stream.table.rows(), json!([[1, 13]]));
    stream.assert_ends_without_a_trace();
}

#[test]
fn checkpoints_pass_a_job_that_holds_a_pool_thread_and_a_writer_can_end_at_any_time() {
    for (threads, ending) in [(1, "drop"), (2, "drop"), (1, "wait"), (2, "cancel")] {
        let mut stream = Stream::with(&keyed(&[]), Some(threads), ScopeConfig::default());
        (0..2).for_each(|value| assert!(!stream.checkpoint(json!([[1, value]]))));
        let release = stream.begin_held_job(json!([[1, 2]]));
        (3..6).for_each(|value| assert!(!stream.checkpoint(json!([[1, value]]))));
        if ending == "cancel" {
            stream.scope.cancel();
        }
        drop(release);
        let last = (ending != "drop").then(|| stream.writer.prepare_commit(BATCH_IDENTIFIER));
        match last {
            Some(Ok(last)) => assert!(ending == "wait" && stream.commit((BATCH_IDENTIFIER, last))),
            Some(Err(error)) => {
                assert_eq!((ending, error.code()), ("cancel", ErrorCode::Cancelled))
            }
            None => {}
        }
        assert_eq!(stream.table.rows(), json!([[1, 5]]));
        stream.assert_ends_without_a_trace();
    }
}

/// A twin that never compacts gives the rows.
#[test]
fn new_files_are_merged_beside_a_long_job_so_that_no_checkpoint_waits_for_it() {
    let engines: [Options<'_>; 5] = [
        &[],
        &[("sequence.field", "v")],
        &[("changelog-producer", "input")],
        &[("merge-engine", "aggregation"), ("fields.v.aggregate-function", "sum")],
        &[("merge-engine", "partial-update"), ("ignore-delete", "true")],
    ];
    let endings = ["wait", "drop", "rival"];
    for (seed, engine) in (0..15).zip(engines.iter().cycle()) {
        let (mut random, ending) = (Rng::with_seed(seed), endings[seed as usize % 3]);
        let table = keyed(&[engine, &[("num-sorted-run.stop-trigger", "6")][..]].concat());
        let twin = keyed(&[engine, &[("write-only", "true")][..]].concat());
        let mut stream = Stream::with(&table, Some(1 + seed as usize % 2), ScopeConfig::default());
        let mut rows = |keys: std::ops::Range<i32>, deletes: bool| {
            let row = |key| match random.i32(0..100_000_000) {
                value if deletes && value % 3 == 0 => json!(["-D", key, value]),
                value => json!([key, value]),
            };
            let rows: Value = keys.map(row).collect();
            twin.write(rows.clone());
            rows
        };
        (0..2).for_each(|_| assert!(!stream.checkpoint(rows(0..4000, false))));
        let release = stream.begin_held_job(rows(0..4000, false));
        let mut merges = 0;
        for step in 0..12 {
            merges += usize::from(stream.checkpoint(rows(step..step + 5, true)));
            assert!(table.live_entries().len() <= 7, "seed {seed}");
        }
        assert!(merges >= 2, "seed {seed}");
        let expected = twin.rows();
        assert_eq!(table.rows(), expected, "seed {seed}");
        if ending == "rival" {
            table.compact_here(true).unwrap();
        }
        drop(release);
        if ending != "drop" {
            let last = stream.writer.prepare_commit(BATCH_IDENTIFIER).unwrap();
            assert_eq!(stream.commit((BATCH_IDENTIFIER, last)), ending == "wait");
        }
        assert_eq!(table.rows(), expected, "seed {seed}");
        stream.assert_ends_without_a_trace();
    }
}

#[test]
fn a_failure_in_the_background_fails_one_checkpoint_and_loses_no_row() {
    let busy =
        [VECTORS, NO_WAITING, ("changelog-producer", "lookup"), ("pk-btree.index.columns", "v")];
    for call in 0.. {
        let table = keyed(&busy);
        table.write((0..500).map(|key| json!([key, key * 7919 % 1000])).collect());
        let mut stream = Stream::new(&table);
        stream.checkpoint(json!([[1, -1]]));
        stream.storage.fail_nth(call, Fault::Refuse, false);
        stream.executor.run_waiting();
        if !stream.storage.heal() {
            assert!(call > 10);
            break;
        }
        assert_refused(stream.prepare(json!([[2, -2]])), ErrorCode::Io, "in the background");
        stream.checkpoint(json!([]));
        stream.executor.run_waiting();
        assert!(stream.checkpoint(json!([])));
        let rows = table.rows();
        assert_eq!((&rows[1], &rows[2]), (&json!([1, -1]), &json!([2, -2])));
        assert_eq!(json!(replay_changelog(&table, false)), rows);
        stream.assert_ends_without_a_trace();
    }
}

#[test]
fn a_job_whose_files_another_commit_has_taken_is_dropped_without_an_error() {
    for runs_first in [true, false] {
        let table =
            keyed(&[("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")]);
        let mut stream = Stream::new(&table);
        stream.fill();
        if runs_first {
            stream.executor.run_waiting();
        }
        table.compact_here(true).unwrap();
        stream.executor.run_waiting();
        assert!(!stream.checkpoint(json!([[3, 3]])));
        assert_eq!(table.rows(), json!([[1, 2], [2, 2], [3, 3]]));
        drop(stream);
        let stored = file_names(&Path::new(table.store().paths().root()).join("bucket-0"));
        assert_eq!(stored.len(), 2);
    }
}

#[test]
fn a_job_that_the_scope_has_no_room_for_runs_in_the_next_checkpoint() {
    let limits = ScopeConfig { memory_limit: Some(64 << 20), ..ScopeConfig::default() };
    let mut stream = Stream::with(&keyed(&[]), None, limits);
    assert!(!stream.fill());
    let others = stream.scope.reserve(40 << 20).unwrap();
    stream.executor.run_waiting();
    drop(others);
    assert!(stream.checkpoint(json!([[3, 3]])));
    assert_eq!(stream.table.stored_rows(), 3);
    stream.assert_ends_without_a_trace();
}

#[test]
fn a_job_may_outlast_the_snapshot_that_it_began_on() {
    let brief = [("snapshot.num-retained.min", "2"), ("snapshot.num-retained.max", "2")];
    let mut stream = Stream::new(&keyed(&[&brief[..], &[VECTORS, NO_WAITING]].concat()));
    stream.checkpoint(json!([[1, 0]]));
    stream.executor.run_waiting();
    assert!(stream.checkpoint(json!([[1, 1]])));
    (2..5).for_each(|value| assert!(!stream.checkpoint(json!([[1, value]]))));
    stream.executor.run_waiting();
    assert!(stream.checkpoint(json!([[1, 5]])));
    assert_eq!(stream.table.rows(), json!([[1, 1]]));
}

#[test]
fn rows_become_visible_even_if_every_job_is_dropped() {
    let brief = [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];
    let options = [&brief[..], &[VECTORS, NO_WAITING, ("partition", "v"), ("primary-key", "k,v")]];
    let table = keyed(&options.concat());
    let mut stream = Stream::new(&table);
    assert!(!stream.checkpoint(json!([[1, 0]])));
    // The writer cannot follow snapshots that have expired.
    table.write(json!([[1, 1]]));
    assert!(stream.checkpoint(json!([])));
    assert_eq!(table.rows(), json!([[1, 0], [1, 1]]));
}

#[test]
fn a_late_version_from_the_same_writer_does_not_conflict_with_its_job() {
    for stays in [json!([2, 0]), json!(["-D", 2, 0])] {
        for last in [json!([[3, 3]]), json!([])] {
            let mut stream = Stream::new(&keyed(&[("sequence.field", "v")]));
            for rows in [json!([[1, 1]]), json!([["-D", 1, 9]]), json!([stays]), json!([[1, 5]])] {
                assert!(!stream.checkpoint(rows));
            }
            stream.executor.run_waiting();
            assert!(stream.checkpoint(last));
            stream.assert_ends_without_a_trace();
        }
    }
}

/// Jobs end at random checkpoints, some of which have no rows, and commits lag behind.
#[test]
fn rows_vectors_and_changelog_agree_however_jobs_and_commits_interleave() {
    let lookup = ("changelog-producer", "lookup");
    let modes: [Options<'_>; 6] = [
        &[("bucket", "2")],
        &[("bucket", "-1"), ("dynamic-bucket.target-row-num", "30"), VECTORS, NO_WAITING],
        &[lookup, NO_WAITING],
        &[VECTORS, NO_WAITING],
        &[VECTORS, lookup, NO_WAITING, ("pk-btree.index.columns", "v")],
        &[("force-lookup", "true"), NO_WAITING, ("lookup-compact", "gentle")],
    ];
    for (seed, mode) in (0..12).zip(modes.iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let table = keyed(mode);
        let mut stream = Stream::new(&table);
        let mut expected = BTreeMap::new();
        let mut waiting = VecDeque::new();
        for step in 0..30 {
            let mut rows = Vec::new();
            for _ in 0..[0, 1, 20][random.usize(..3)] {
                let key = random.i64(0..60);
                if random.u8(..4) == 0 {
                    expected.remove(&key);
                    rows.push(json!(["-D", key, step]));
                } else {
                    expected.insert(key, json!([key, step]));
                    rows.push(json!([key, step]));
                }
            }
            waiting.push_back(stream.prepare(rows.into()).unwrap());
            while waiting.len() > random.usize(..3) {
                stream.commit(waiting.pop_front().unwrap());
            }
            if random.bool() {
                stream.executor.run_waiting();
            }
        }
        waiting.into_iter().for_each(|prepared| _ = stream.commit(prepared));
        let last = stream.writer.prepare_commit(BATCH_IDENTIFIER).unwrap();
        stream.commit((BATCH_IDENTIFIER, last));
        let expected = Vec::from_iter(expected.into_values());
        assert_eq!(table.rows(), json!(expected), "seed {seed}");
        if mode.contains(&lookup) {
            assert_eq!(replay_changelog(&table, false), expected, "seed {seed}");
        }
        stream.assert_ends_without_a_trace();
    }
}
