//! One file of a sample table, or the local cache's, and then a call that reads it.

use std::path::Path;
use std::sync::Arc;

use super::memory::{Files, io_of};
use super::samples::ROOT;
use super::scratch::Scratch;
use super::stored::{self, CONSUMER, FOREIGN_FILE, Sample, store_of};
use super::{choose, each, flag};
use crate::compact::Purpose;
use crate::error::{Error, Result};
use crate::io::{CacheConfig, FileClass, LocalCache, PutMode};
use crate::maintain::tags;
use crate::meta::{DeletionJournal, Offsets};
use crate::options::RawOptions;
use crate::table::{
    CompactContext, ReadContext, ScanSettings, Table, TableLookup, statistics, system,
};

/// A call, and the files of a table that it is for.
pub(crate) struct Use {
    pub(crate) sample: Sample,
    /// Their paths have it.
    path_part: &'static str,
    call: fn(&Arc<dyn Table>) -> Result<()>,
}

const fn of(
    sample: Sample,
    path_part: &'static str,
    call: fn(&Arc<dyn Table>) -> Result<()>,
) -> Use {
    Use { sample, path_part, call }
}

/// None is for a schema, whose options can name directories on the disk.
pub(crate) const USES: [Use; 11] = [
    of(Sample::Append, "/statistics/", describe),
    of(Sample::Append, "/metadata/tags.summary", expire_tags),
    of(Sample::Append, "/metadata/deleting/", read_journal),
    of(Sample::Append, "/metadata/offsets.hint", read_offsets),
    of(Sample::Append, "/consumer/", stream),
    of(Sample::Append, FOREIGN_FILE, adopt),
    of(Sample::Merged, ".parquet", look_up),
    of(Sample::Merged, ".parquet", scan),
    of(Sample::Indexed, "/index-manifest-", select),
    of(Sample::Indexed, "/index/", select),
    of(Sample::Searched, "/snapshot/snapshot-", scan),
];

impl Use {
    pub(crate) fn paths(&self, files: &Files) -> Vec<String> {
        files.keys().filter(|path| path.contains(self.path_part)).cloned().collect()
    }
}

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    if flag(&mut input) {
        return read_through_cache(|file| std::fs::write(file, input));
    }
    let chosen = choose(&mut input, &USES);
    let mut files = chosen.sample.files()?;
    let path = choose(&mut input, &chosen.paths(&files)).clone();
    files.insert(path, input.to_vec().into());
    (chosen.call)(&stored::open(files)?)
}

fn describe(table: &Arc<dyn Table>) -> Result<()> {
    let splits = stored::plan(table, ScanSettings::default())?;
    let facts = statistics(&*ReadContext::new(table.clone()).new_read()?, &splits);
    each([facts.map(drop), scan(&system::open("statistics", table.clone())?)])
}

fn expire_tags(table: &Arc<dyn Table>) -> Result<()> {
    tags::expire(store_of(table)?).map(drop)
}

fn read_journal(table: &Arc<dyn Table>) -> Result<()> {
    DeletionJournal::new(store_of(table)?.io().clone(), ROOT).serials().map(drop)
}

fn read_offsets(table: &Arc<dyn Table>) -> Result<()> {
    let store = store_of(table)?;
    Offsets::read_hint(store.io(), store.paths(), i64::MAX).map(drop)
}

/// A serialized checkpoint has the bytes of a consumer's file.
fn stream(table: &Arc<dyn Table>) -> Result<()> {
    let consumer = [("consumer-id", CONSUMER), ("consumer.expiration-time", "1 d")];
    let table = table.copy(&RawOptions::from_iter(consumer))?;
    stored::plan(&table, ScanSettings { streaming: true, ..ScanSettings::default() }).map(drop)
}

pub(crate) fn adoption() -> Purpose {
    Purpose::Adoption { paths: vec![FOREIGN_FILE.into()], partition: Default::default() }
}

fn adopt(table: &Arc<dyn Table>) -> Result<()> {
    let mut job = CompactContext::new(table.clone());
    job.settings.purpose = adoption();
    job.plan()?.iter().try_for_each(|task| task.run(store_of(table)?).map(drop))
}

fn look_up(table: &Arc<dyn Table>) -> Result<()> {
    let found = TableLookup::new(&**table, None, None)?.get(&stored::rows(25..55)?, None);
    stored::validate(Box::new(std::iter::once(found)))
}

fn scan(table: &Arc<dyn Table>) -> Result<()> {
    stored::read(table, None, stored::plan(table, ScanSettings::default())?)
}

fn select(table: &Arc<dyn Table>) -> Result<()> {
    let filter = Some(stored::filter()?);
    let splits = stored::plan(table, ScanSettings { filter: filter.clone(), ..Default::default() });
    stored::read(table, filter, splits?)
}

/// `visit` gets the cache's file before and after the reads. What they give proves nothing, since
/// the fuzzer learns checksums from their comparison.
pub(crate) fn read_through_cache<T>(
    mut visit: impl FnMut(&Path) -> std::io::Result<T>,
) -> Result<T> {
    const CACHED: &str = "/manifest-0b0e7d1c-5f4e-4a57-9d59-6b1f0c2a3e44-0";
    let (scratch, io) = (Scratch::new()?, io_of(&[]));
    io.put(CACHED, vec![7; 300], PutMode::Fresh)?;
    let config = CacheConfig {
        directory: scratch.0.clone(),
        most_bytes: 2048,
        block_bytes: 128,
        classes: vec![FileClass::Meta],
    };
    let cache = LocalCache::open(io.env(), config)?.also_for_local_paths();
    let file = std::fs::read_dir(&scratch.0)?.next();
    let file = file.ok_or_else(|| Error::internal("the cache has no file"))??.path();
    visit(&file)?;
    let io = io.with_local_cache(Some(cache));
    let part = io.open(CACHED, None).and_then(|cached| cached.read(100..290));
    each([part.map(drop), io.read(CACHED, None).map(drop)])?;
    Ok(visit(&file)?)
}
