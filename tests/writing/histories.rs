//! Random lives of a table against a plain model, for every merge engine and bucket mode.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::maintain::remove_orphans;
use crate::predicate::{Filter, Literal, Operator};
use crate::table::{CommitContext, CompactContext};
use crate::tests::support::merge_model::{MergeModel, Version};
use crate::tests::support::table::sorted;
use crate::types::RowKind;

const STEPS: usize = 14;
const USER: &str = "job";
const REMOVES_ON_DELETE: (&str, &str) = ("partial-update.remove-record-on-delete", "true");
const MODES: [(&str, Options<'static>); 4] = [
    ("fixed", &[("bucket", "2"), ("primary-key", "k,p")]),
    ("dynamic", &[("bucket", "-1"), ("primary-key", "k,p")]),
    ("postpone", &[("bucket", "-2"), ("primary-key", "k,p"), ("postpone.default-bucket-num", "2")]),
    ("cross-partition", &[("bucket", "-1"), ("primary-key", "k")]),
];
const COMMON: Options<'static> = &[
    ("partition", "p"),
    ("dynamic-bucket.target-row-num", "12"),
    ("num-sorted-run.compaction-trigger", "3"),
    ("snapshot.num-retained.min", "2"),
    ("snapshot.num-retained.max", "2"),
];

/// Rows are `k, a, b, p`. Rows are made up so that the result does not depend on when versions are
/// merged, which in Paimon it otherwise may.
struct Model {
    merge: MergeModel,
    /// Whether a key is the same in every partition, and then whether it stays in its first.
    is_global: bool,
    stays: bool,
    /// Of the rows of keys that exist.
    kinds: &'static [i8],
    /// By partition and key.
    versions: BTreeMap<(i64, i64), Vec<Version>>,
}

impl Model {
    fn row_of(&self, versions: &[Version]) -> Option<Value> {
        let mut row = self.merge.table(versions).pop()?;
        if !self.is_global || self.stays {
            row[3] = versions[0].row[3].clone();
        }
        Some(row)
    }

    fn rows(&self) -> Vec<Value> {
        self.versions.values().filter_map(|versions| self.row_of(versions)).collect()
    }

    /// Makes up a row, applies it, and returns it after its kind.
    fn change(&mut self, random: &mut Rng) -> Value {
        let (k, p) = (random.i64(0..30), random.i64(0..2));
        let key = (if self.is_global { 0 } else { p }, k);
        let versions = self.versions.get(&key).map_or(&[][..], Vec::as_slice);
        let exists = self.row_of(versions).is_some();
        let kind =
            if exists { self.kinds[random.usize(..self.kinds.len())] } else { random.i8(0..2) * 2 };
        let mut value = || (!exists || random.u8(..4) > 0).then(|| random.i64(0..50));
        let row = json!([k, value(), value(), p]);
        let version = Version { kind, sequence: versions.len() as i64, row: row.clone() };
        self.versions.entry(key).or_default().push(version);
        json!([RowKind::NAMES[kind as usize], row[0], row[1], row[2], row[3]])
    }
}

struct History {
    table: TestTable,
    model: Model,
    random: Rng,
    stream: Option<TableWrite>,
}

impl History {
    fn writer(&mut self, overwrite: bool) -> TableWrite {
        let tunings: [Options<'_>; 4] = [
            &[],
            &[("write-buffer-size", "1 b")],
            &[("write-buffer-size", "1 b"), ("write-buffer-spillable", "false")],
            &[("target-file-row-num", "5")],
        ];
        let table = self.table.with(tunings[self.random.usize(..4)]);
        let mut context = WriteContext::new(table.table);
        (context.settings.commit_user, context.settings.overwrite) = (Some(USER.into()), overwrite);
        context.new_write().unwrap()
    }

    fn write(&mut self, writer: &mut TableWrite, identifier: i64, overwrite: bool) {
        for _ in 0..self.random.usize(1..4) {
            let rows = (0..self.random.usize(1..25)).map(|_| self.model.change(&mut self.random));
            writer.write(&self.table.batch(&rows.collect())).unwrap();
        }
        let whole_table = self.table.with(&[("dynamic-partition-overwrite", "false")]);
        let mut context = CommitContext::new(whole_table.table);
        context.settings.commit_user = Some(USER.into());
        context.settings.overwrite = overwrite.then(Default::default);
        let messages = writer.prepare_commit(identifier).unwrap();
        context.new_commit().unwrap().apply(identifier, &messages.into()).unwrap();
    }

    fn compact(&mut self, full: bool) {
        // A writer that compacts too would conflict with this.
        self.stream = None;
        let mut context = CompactContext::new(self.table.table.clone());
        context.settings.full = full;
        context.apply(&|_| Ok(())).unwrap();
    }

    fn step(&mut self, identifier: i64) {
        match self.random.u8(..10) {
            0 => {
                let full = self.random.bool();
                self.compact(full);
            }
            1 => {
                (self.stream, self.model.versions) = (None, BTreeMap::new());
                let mut writer = self.writer(true);
                self.write(&mut writer, identifier, true);
            }
            restart => {
                if let Some(mut lost) = self.stream.take_if(|_| restart < 5) {
                    let rows = rows_of(3, |k| json!([k, -1, -1, 0]));
                    (0..2).for_each(|_| lost.write(&self.table.batch(&rows)).unwrap());
                }
                let mut writer = self.stream.take().unwrap_or_else(|| self.writer(false));
                self.write(&mut writer, identifier, false);
                self.stream = Some(writer);
            }
        }
    }

    fn check(&mut self, context: &str) {
        let rows = self.model.rows();
        assert_eq!(self.table.rows(), sorted(rows.clone()), "{context}");
        let (column, value) = (self.random.usize(..2), self.random.i64(0..30));
        let name = vec![["k", "a"][column].to_owned()];
        let filter = Filter::leaf(Operator::Equal, name, vec![Literal::Int(value)]).unwrap();
        let matching = rows.into_iter().filter(|row| row[column] == value).collect();
        assert_eq!(self.table.select(Some(filter)).unwrap(), sorted(matching), "{context}");
    }
}

/// `PAIMON_HISTORIES` runs that many seeds for each kind of table.
fn live(engine: Options<'_>, is_possible: impl Fn(&str, bool) -> bool) {
    let seeds = std::env::var("PAIMON_HISTORIES").map_or(1, |count| count.parse().unwrap());
    let kinds = MODES.iter().flat_map(|mode| [(mode, false), (mode, true)]).cycle();
    for (seed, (&(mode, layout), vectors)) in (0..8 * seeds).zip(kinds) {
        if !is_possible(mode, vectors) {
            continue;
        }
        let vectors = [("deletion-vectors.enabled", if vectors { "true" } else { "false" })];
        let options = [engine, layout, COMMON, &vectors].concat();
        let table = TestTable::new("k INT, a BIGINT, b BIGINT, p INT", &options);
        let model = Model {
            merge: MergeModel::new(&["k", "a", "b", "p"], engine),
            is_global: mode == "cross-partition",
            stays: engine.iter().any(|(key, _)| *key == "merge-engine"),
            // Two -U rows that are merged on their own become a -D, in Java too.
            kinds: if engine.contains(&REMOVES_ON_DELETE) { &[0, 2, 3] } else { &[0, 1, 2, 3] },
            versions: BTreeMap::new(),
        };
        let mut history = History { table, model, random: Rng::with_seed(seed), stream: None };
        for step in 0..STEPS {
            history.step(step as i64 + 1);
            if mode == "postpone" {
                if history.random.bool() && step + 1 < STEPS {
                    continue;
                }
                history.compact(false);
            }
            history.check(&format!("seed {seed}, step {step}, {options:?}"));
        }
        history.stream = None;
        let store = history.table.store();
        assert!(store.snapshots().earliest_id().unwrap() > Some(1));
        std::thread::sleep(std::time::Duration::from_millis(2));
        let orphans =
            remove_orphans(store, Some(crate::tests::support::now_millis() - 1), true).unwrap();
        assert_eq!(orphans, [""; 0], "seed {seed}, {options:?}");
    }
}

#[test]
fn deduplicate() {
    live(&[], |_, _| true);
}

#[test]
fn deduplicate_by_sequence_field() {
    live(&[("sequence.field", "b"), ("ignore-delete", "true")], |mode, _| {
        mode != "cross-partition"
    });
}

#[test]
fn first_row() {
    live(&[("merge-engine", "first-row"), ("ignore-delete", "true")], |_, vectors| !vectors);
}

#[test]
fn partial_update() {
    live(&[("merge-engine", "partial-update"), ("ignore-delete", "true")], |_, _| true);
}

#[test]
fn partial_update_that_deletes() {
    let engine = [("merge-engine", "partial-update"), REMOVES_ON_DELETE];
    // Across partitions, a deleted key keeps its partition only as long as the writer lives.
    live(&engine, |mode, _| mode != "cross-partition");
}

#[test]
fn aggregation() {
    let sums = [("fields.a.aggregate-function", "sum"), ("fields.b.aggregate-function", "sum")];
    // Outside the primary key, a partition column is retracted like any other, in Java too.
    let engine = [("merge-engine", "aggregation"), ("fields.p.ignore-retract", "true")];
    live(&[engine, sums].concat(), |_, _| true);
}

#[test]
fn append_tables_keep_every_row() {
    let bucketed = [("bucket", "2"), ("bucket-key", "k")];
    for (seed, layout) in (0..).zip([&[][..], &bucketed]) {
        let small_files = [("compaction.min.file-num", "2"), ("ignore-delete", "true")];
        let table = TestTable::new("k INT, p INT", &[COMMON, layout, &small_files].concat());
        let (mut random, mut model) = (Rng::with_seed(seed), Vec::new());
        for _ in 0..STEPS {
            let rows: Vec<_> =
                (0..random.usize(1..9)).map(|_| json!([random.u8(..9), random.u8(..3)])).collect();
            let overwrite = random.u8(..5) == 0;
            let mut write = WriteContext::new(table.table.clone());
            let mut commit = CommitContext::new(table.table.clone());
            (write.settings.overwrite, commit.settings.overwrite) =
                (overwrite, overwrite.then(Default::default));
            let mut writer = write.new_write().unwrap();
            writer.write(&table.batch(&json!(rows))).unwrap();
            writer.write(&table.batch(&json!([["-D", 1, 1]]))).unwrap();
            commit.new_commit().unwrap().apply(BATCH_IDENTIFIER, &finish(writer).into()).unwrap();
            model.retain(|old: &Value| !overwrite || rows.iter().all(|new| new[1] != old[1]));
            model.extend(rows);
            if random.u8(..4) == 0 {
                CompactContext::new(table.table.clone()).apply(&|_| Ok(())).unwrap();
            }
            assert_eq!(table.rows(), sorted(model.clone()), "{layout:?}");
        }
    }
}
