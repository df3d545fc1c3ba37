//! Vector and full-text search.
#![cfg_attr(not(feature = "vector"), allow(dead_code))]

#[cfg(feature = "full-text")]
mod text;
#[cfg(feature = "vector")]
mod vectors;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type};

use super::*;
use crate::compact::Purpose;
use crate::index::global::Query;
use crate::runtime::{Runtime, RuntimeConfig, Scope, ScopeConfig};
use crate::table::{SearchSettings, Storage, TableIndex};

const IGNORING: (&str, &str) = ("global-index.column-update-action", "IGNORE");

/// For each query, the column `k` and the score of its rows, the best first.
type Found = Vec<Vec<(i32, f32)>>;

struct Asked {
    column: &'static str,
    query: Query,
    limit: usize,
    filter: Option<Filter>,
}

impl TestTable {
    /// Searches in the scan and in the reads, which must agree. Splits travel as bytes.
    fn search(&self, asked: &Asked) -> Result<Found> {
        let (at_once, mut deferred) = (self.ranked(asked, false)?, self.ranked(asked, true)?);
        deferred.iter_mut().for_each(|rows| rows.truncate(asked.limit));
        let scores = |found: &Found| Vec::from_iter(found.iter().flatten().map(|row| row.1));
        assert_eq!(scores(&at_once), scores(&deferred));
        Ok(at_once)
    }

    fn ranked(&self, asked: &Asked, is_deferred: bool) -> Result<Found> {
        let Asked { column, query, limit, filter } = asked;
        let mut scan = ScanContext::new(self.table.clone());
        let search =
            SearchSettings { column: (*column).into(), query: query.clone(), limit: *limit };
        scan.settings.search = Some(search);
        (scan.settings.filter, scan.settings.defers_search) = (filter.clone(), is_deferred);
        let plan = scan.new_scan()?.next_plan()?.unwrap();
        let sent = |split: &Split| Split::deserialize(&split.serialize(0, false).unwrap()).unwrap();
        let mut read = ReadContext::new(self.table.clone());
        let columns = names("k __paimon_search_score __paimon_search_query");
        read.settings.projection = Some(columns.into_iter().map(|name| vec![name]).collect());
        read.settings.filter = filter.clone().filter(|_| is_deferred);
        let mut found = vec![Vec::new(); query.count()];
        for batch in read.new_read()?.read_splits(plan.splits.iter().map(sent).collect())? {
            let batch = batch?;
            let int =
                |column: usize, row| batch.columns[column].as_primitive::<Int32Type>().value(row);
            for row in 0..batch.rows {
                let score = batch.columns[1].as_primitive::<Float32Type>().value(row);
                found[int(2, row) as usize].push((int(0, row), score));
            }
        }
        for rows in &mut found {
            rows.sort_by(|a: &(i32, f32), b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        }
        let rows = found.iter().flatten().count() as u64;
        assert!(plan.exact_row_count().is_none_or(|exact| exact == rows));
        Ok(found)
    }

    fn index(&self, column: &str, index_type: &str) -> Result<Option<i64>> {
        TableIndex::new(self.table.clone(), column, index_type, None)?.build()
    }

    /// By tasks that travel as bytes. `as_pypaimon` leaves out what tells when it was built.
    fn index_by_tasks(&self, column: &str, index_type: &str, as_pypaimon: bool) {
        let mut job = CompactContext::new(self.table.clone());
        job.settings.purpose =
            Purpose::Index { column: column.into(), index_type: index_type.into() };
        for task in job.plan().unwrap() {
            let sent = CompactTask::deserialize(&task.serialize(0).unwrap()).unwrap();
            let mut messages = sent.run(self.store()).unwrap();
            let files = messages.iter_mut().flat_map(|it| &mut it.data.new_index_files);
            for meta in files.filter_map(|file| file.global_index.as_mut()).filter(|_| as_pypaimon)
            {
                meta.source_meta = None;
            }
            self.commit(&messages).unwrap();
        }
    }

    fn index_paths(&self) -> Vec<String> {
        let (store, snapshot) = (self.store(), self.store().latest_snapshot().unwrap().unwrap());
        let entries = store.manifests().index_entries(&snapshot).unwrap();
        let global = entries.iter().filter(|entry| entry.file.global_index.is_some());
        global.map(|it| store.paths().index_file(&it.partition, 0, &it.file).unwrap()).collect()
    }

    /// With empty caches and no threads.
    fn under(&self, scope: Arc<Scope>) -> Self {
        let runtime = Runtime::new(RuntimeConfig { threads: 0, ..RuntimeConfig::default() });
        let mut copy = self.clone();
        let env = crate::runtime::Env::new(runtime).with_scope(scope);
        copy.table = self.table.with_storage(Storage::from(&env));
        copy
    }

    fn within(&self, bytes: u64) -> Self {
        self.under(
            Scope::new(ScopeConfig { memory_limit: Some(bytes), ..ScopeConfig::default() }).into(),
        )
    }

    /// No changed byte of the index goes unnoticed, unless it has no bearing on the result.
    fn check_notices_damage(&self, asked: &Asked) {
        let (path, expected) = (&self.index_paths()[0], self.search(asked).unwrap());
        let whole = std::fs::read(path).unwrap();
        let mut refusals = 0;
        let flipped = (0..16).map(|step| {
            let mut damaged = whole.clone();
            damaged[step * whole.len() / 16] ^= 0x41;
            damaged
        });
        for damaged in flipped.chain([whole[..whole.len() / 2].to_vec()]) {
            std::fs::write(path, damaged).unwrap();
            match self.under(Arc::default()).ranked(asked, false) {
                Ok(found) => assert_eq!(found, expected),
                Err(error) => {
                    assert!(
                        error.code() == ErrorCode::Corrupt && error.to_string().contains(path),
                        "{error}"
                    );
                    refusals += 1;
                }
            }
        }
        assert!(refusals > 12, "{refusals}");
        std::fs::write(path, whole).unwrap();
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, code: ErrorCode, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.code() == code && error.to_string().contains(words), "{error:?}");
}

#[track_caller]
fn assert_close(found: &[(i32, f32)], expected: &[(i32, f32)], context: &str) {
    let is_close = |(a, b): (&(i32, f32), &(i32, f32))| {
        a.0 == b.0 && (a.1 - b.1).abs() <= 1e-4 * b.1.abs().max(1.0)
    };
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
    assert!(agree, "{context}\n{found:?}\n{expected:?}");
}

fn k_below(bound: i64) -> Filter {
    use crate::predicate::{Literal, Operator};
    Filter::leaf(Operator::Less, vec!["k".into()], vec![Literal::Int(bound)]).unwrap()
}
