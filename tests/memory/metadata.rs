//! Planning and committing in tables whose list of files is larger than the limit.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::allocator::alone;
use super::limits::faults_of;
use super::shapes::{Shape, Values};
use super::{limited_to, open};
use crate::error::ErrorCode;
use crate::meta::{CommitMessage, DataFileMeta};
use crate::runtime::{Metric, ScopeConfig};
use crate::scan::Split;
use crate::table::{CommitContext, Scan, ScanContext, Table, WriteContext};
use crate::tests::support::table::TestTable;

const BUCKETS: i32 = 50;
const COMMITS: u64 = 6;

/// Its files all lie at one path. Each has its number as its size.
struct Listing {
    table: TestTable,
    /// With one real file.
    model: CommitMessage,
    files: u64,
}

impl Listing {
    /// Every tenth file is deleted again.
    fn new(values: Values, files: u64, options: &[(&str, &str)]) -> Self {
        let shape = Shape { values, keys: 1, commits: 1 };
        let table =
            TestTable::new(&shape.columns(), &[options, &[("write-only", "true")]].concat());
        let mut writer = WriteContext::new(table.table.clone()).new_write().unwrap();
        writer.write(&shape.batch(&table.table.schema().fields, &[(0, 0)])).unwrap();
        let listing =
            Self { model: writer.prepare_commit(i64::MAX).unwrap().remove(0), table, files };
        for commit in 0..COMMITS {
            let numbers =
                (files * commit / COMMITS..files * (commit + 1) / COMMITS).map(|number| number + 1);
            listing.table.commit(&listing.messages(numbers, |it| &mut it.data.new_files)).unwrap();
        }
        listing
            .table
            .commit(&listing.messages((10..=files).step_by(10), |it| &mut it.compact.deleted_files))
            .unwrap();
        listing
    }

    fn messages(
        &self,
        numbers: impl Iterator<Item = u64>,
        list: fn(&mut CommitMessage) -> &mut Vec<Arc<DataFileMeta>>,
    ) -> Vec<CommitMessage> {
        let count = if self.table.store().has_primary_key() { BUCKETS } else { 1 };
        let empty = |bucket| {
            CommitMessage::new(self.model.partition.clone(), bucket, self.model.total_buckets)
        };
        let model = &self.model.data.new_files[0];
        let path = model.path(
            &self
                .table
                .store()
                .paths()
                .bucket_path(&self.model.partition, self.model.bucket)
                .unwrap(),
        );
        let mut messages: Vec<_> = (0..count).map(empty).collect();
        for number in numbers {
            list(&mut messages[number as usize % count as usize]).push(Arc::new(DataFileMeta {
                file_name: format!("data-{number}.parquet"),
                file_size: number,
                external_path: Some(path.clone()),
                min_sequence_number: number as i64,
                max_sequence_number: number as i64,
                ..DataFileMeta::clone(model)
            }));
        }
        messages.retain(|message| !message.is_empty());
        messages
    }

    /// The sum of the live files' numbers.
    fn total(&self) -> u64 {
        (1..=self.files).filter(|number| number % 10 != 0).sum()
    }
}

fn in_portions(table: &Arc<dyn Table>, limit: Option<u64>) -> Box<dyn Scan> {
    let mut context = ScanContext::new(table.clone());
    (context.settings.max_splits, context.settings.limit) = (NonZeroUsize::new(7), limit);
    context.new_scan().unwrap()
}

/// The number of splits, and the sum of something over them.
fn sum_over(mut scan: Box<dyn Scan>, of: fn(&Split) -> u64) -> (usize, u64) {
    let (mut splits, mut sum) = (0, 0);
    while let Some(plan) = scan.next_plan().unwrap() {
        assert!((1..=7).contains(&plan.splits.len()));
        splits += plan.splits.len();
        sum += plan.splits.iter().map(of).sum::<u64>();
    }
    (splits, sum)
}

fn check(values: Values, files: u64, limits: &[usize]) {
    alone(|| {
        let mut faults = Vec::new();
        for options in [&[][..], &[("primary-key", "k"), ("bucket", "50")]] {
            let listing = Listing::new(values, files, options);
            let (path, mut total) = (listing.table.table.location(), listing.total());
            for (number, &limit) in (1..).zip(limits) {
                faults.extend(faults_of("planning", path, limit, |table| {
                    let (splits, sum) = sum_over(in_portions(table, None), Split::byte_size);
                    assert_eq!(sum, total);
                    // The files of a bucket all have one key, so they must stay together.
                    assert!(options.is_empty() || splits == BUCKETS as usize / 10 * 9);
                }));
                let removal =
                    listing.messages([number].into_iter(), |it| &mut it.compact.deleted_files);
                faults.extend(faults_of("commit", path, limit, |table| {
                    let merging =
                        crate::tests::support::table::options(&[("manifest.merge-min-count", "2")]);
                    let mut commit =
                        CommitContext::new(table.copy(&merging).unwrap()).new_commit().unwrap();
                    commit.apply(i64::MAX, &removal.clone().into()).unwrap();
                }));
                total -= number;
            }
            assert_eq!(
                sum_over(in_portions(&listing.table.table, None), Split::byte_size).1,
                total
            );
            let whole = ScanContext::new(open(path, limited_to(1 << 20), &[]).0).new_scan();
            assert_eq!(whole.unwrap().next_plan().unwrap_err().code(), ErrorCode::MemoryLimit);
        }
        assert!(faults.is_empty(), "{faults:#?}");
    });
}

#[test]
fn many_narrow_files() {
    check(Values::Narrow, 24_000, &[4 << 20, 64 << 20]);
}

#[test]
fn files_with_the_statistics_of_many_columns() {
    check(Values::Wide(1000), 6000, &[64 << 20, 256 << 20]);
}

#[test]
fn the_first_splits_come_before_the_last_manifest_is_read() {
    let listing = Listing::new(Values::Narrow, 6000, &[]);
    let (table, scope) = open(listing.table.table.location(), ScopeConfig::default(), &[]);
    assert_eq!(in_portions(&table, None).next_plan().unwrap().unwrap().splits.len(), 7);
    // The first that adds files, and the one that deletes some.
    assert_eq!(scope.metric(Metric::ManifestsRead), 2);
    assert_eq!(sum_over(in_portions(&table, Some(1500)), Split::row_count).1, 1500);
}
