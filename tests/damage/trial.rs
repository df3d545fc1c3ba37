//! Damages each file of a table in turn, and then uses the table.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use arrow_array::RecordBatch;
use serde_json::Value;

use super::harm::Harm;
use super::{load_afresh, run_case};
use crate::blob::has_packs;
use crate::error::{ErrorCode, Result, catch_panic};
use crate::maintain::{collect_packs, expire_snapshots, remove_orphans};
use crate::predicate::Filter;
use crate::table::{CompactContext, ReadContext, ScanContext, TableLookup};
use crate::tests::support::blobs::files_ending;
use crate::tests::support::now_millis;
use crate::tests::support::table::{TestTable, options};

const KEEP_ONE: [(&str, &str); 2] =
    [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];

pub(super) struct Trial {
    pub(super) table: TestTable,
    /// Uses the table's indexes.
    pub(super) filter: Filter,
    pub(super) more_rows: Value,
}

/// The table before any damage.
struct Original {
    files: BTreeMap<String, Vec<u8>>,
    /// What cleaning leaves of them.
    live: BTreeSet<String>,
    rows: Vec<RecordBatch>,
    latest_snapshot: String,
}

impl Trial {
    pub(super) fn run(&self, seed: u64) {
        let (original, mut random) = (self.original(), fastrand::Rng::with_seed(seed));
        let (mut cases, mut faults) = (0, Vec::new());
        for (file, content) in &original.files {
            let mut harms = |round| Harm::for_round(round, content.len(), &mut random);
            for harm in (0..super::rounds()).flat_map(&mut harms) {
                self.restore(&original.files);
                match harm.apply(content) {
                    Some(damaged) => fs::write(file, damaged).unwrap(),
                    None => fs::remove_file(file).unwrap(),
                }
                let name = format!("{} {harm:?}", &file[self.table.table.location().len()..]);
                let found = run_case(&name, || self.faults(&original, file, harm));
                faults.extend(found.into_iter().map(|fault| format!("{name}: {fault:.300}")));
                cases += 1;
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
        eprintln!("{cases} cases on {} files", original.files.len());
    }

    fn original(&self) -> Original {
        let table = &mut self.table.clone();
        table.table = load_afresh(table).unwrap();
        let snapshots = table.store().snapshots();
        let files = files_ending(table.table.location(), "");
        let latest_snapshot = snapshots.path(snapshots.latest_id().unwrap().unwrap());
        let rows = scan(table, None).unwrap();
        expire(table).and_then(|()| remove_unused(table)).unwrap();
        let live: BTreeSet<_> = files.keys().filter(|it| Path::new(it).exists()).cloned().collect();
        assert!(live.len() < files.len() && scan(table, None).unwrap() == rows);
        assert!(!scan(table, Some(self.filter.clone())).unwrap().is_empty());
        self.write(table).and_then(|()| compact(table)).unwrap();
        Original { files, live, rows, latest_snapshot }
    }

    fn restore(&self, files: &BTreeMap<String, Vec<u8>>) {
        fs::remove_dir_all(self.table.table.location()).unwrap();
        for (file, content) in files {
            fs::create_dir_all(Path::new(file).parent().unwrap()).unwrap();
            fs::write(file, content).unwrap();
        }
    }

    fn write(&self, table: &TestTable) -> Result<()> {
        table.write_batch(&self.table.batch(&self.more_rows))
    }

    fn faults(&self, original: &Original, file: &str, harm: Harm) -> Vec<String> {
        let mut report = Report::default();
        let mut table = self.table.clone();
        let Some(loaded) = report.attempt("load", || load_afresh(&table)) else {
            return report.faults;
        };
        table.table = loaded;
        // Nothing tells this table from one whose last commit never happened.
        let is_rolled_back = harm == Harm::Missing && file == original.latest_snapshot;

        let content = &original.files[file];
        let is_between_blocks = |at: usize| content[..at].ends_with(&content[content.len() - 16..]);
        if file.contains("index-manifest")
            && matches!(harm, Harm::CutAt(at) if is_between_blocks(at))
        {
            // Nor from one with fewer indexes.
            return report.faults;
        }

        match catch_panic(|| scan(&table, None)) {
            Ok(rows) if rows == original.rows || is_rolled_back || harm.changes_bytes() => {}
            Ok(_) => report.faults.push("wrong rows".into()),
            Err(error) => {
                let name = file.rsplit('/').next().unwrap();
                // Following a changed descriptor fails far from the file that held it.
                let may_point_astray = harm.changes_bytes() && has_packs(table.store().schema());
                if name.starts_with("data-")
                    && !may_point_astray
                    && !error.to_string().contains(name)
                {
                    report.faults.push(format!("the file is not named: {error}"));
                }
                report.attempt("scan", || Err::<(), _>(error));
            }
        }
        report.attempt("filter", || scan(&table, Some(self.filter.clone())));
        if table.store().has_primary_key() {
            let keys = self.table.batch(&self.more_rows);
            report.attempt("lookup", || {
                TableLookup::new(&*table.table, None, None)?.get(&keys, None)
            });
        }

        // Expiry must believe a manifest that decodes, so it needs their checksums.
        let has_checksums = self.table.store().options().metadata.manifest_compression != "none";
        let may_mislead = !has_checksums && harm.changes_bytes() && file.contains("/manifest/");
        if !may_mislead {
            report.attempt("expire", || expire(&table));
        }
        report.attempt("clean", || remove_unused(&table));
        report.attempt("write", || self.write(&table));
        report.attempt("compact", || compact(&table));
        report.attempt("clean again", || remove_unused(&table));
        let lost = original.live.iter().find(|live| *live != file && !Path::new(live).exists());
        if let Some(lost) = lost.filter(|_| !is_rolled_back) {
            report.faults.push(format!("deleted {lost}"));
        }
        if may_mislead {
            report.attempt("expire", || expire(&table));
        }
        report.faults
    }
}

#[derive(Default)]
struct Report {
    faults: Vec<String>,
}

impl Report {
    fn attempt<T>(&mut self, step: &str, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let outcome = catch_panic(work);
        let internal = outcome.as_ref().err().filter(|error| error.code() == ErrorCode::Internal);
        self.faults.extend(internal.map(|error| format!("{step}: {error}")));
        outcome.ok()
    }
}

pub(super) fn scan(table: &TestTable, filter: Option<Filter>) -> Result<Vec<RecordBatch>> {
    let mut scan = ScanContext::new(table.table.clone());
    let mut read = ReadContext::new(table.table.clone());
    (scan.settings.filter, read.settings.filter) = (filter.clone(), filter);
    let (read, mut batches) = (read.new_read()?, Vec::new());
    for split in scan.new_scan()?.next_plan()?.unwrap_or_default().splits {
        for batch in read.read_splits(vec![split])? {
            let columns = batch?.columns;
            columns.iter().try_for_each(|column| column.to_data().validate_full())?;
            batches.push(RecordBatch::try_from_iter(columns.into_iter().map(|it| ("", it)))?);
        }
    }
    Ok(batches)
}

pub(super) fn compact(table: &TestTable) -> Result<()> {
    let mut context = CompactContext::new(table.table.clone());
    context.settings.full = true;
    context.apply(&|_| Ok(())).map(drop)
}

fn expire(table: &TestTable) -> Result<()> {
    let keeping_one = table.table.copy(&options(&KEEP_ONE))?;
    expire_snapshots(keeping_one.as_file_store("expiry")?.store()).map(drop)
}

fn remove_unused(table: &TestTable) -> Result<()> {
    // Only files from before the cutoff's millisecond count.
    std::thread::sleep(std::time::Duration::from_millis(1));
    let packs = collect_packs(table.store(), Some(now_millis()), false);
    remove_orphans(table.store(), Some(now_millis()), false).and(packs).map(drop)
}
