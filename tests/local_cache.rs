//! The cache on the local disk saves requests, and nothing that befalls it changes a result.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::support::blobs::{descriptor, files_ending};
use super::support::faults::{Fault, FaultyFileSystem};
use super::support::in_memory::MemoryFileSystem;
use super::support::table::{TestTable, options, select, sorted};
use crate::blob::{BlobRange, Descriptor};
use crate::catalog::open_catalog;
use crate::error::{ErrorCode, Result};
use crate::io::{FileIo, FileSystem, Principal, PutMode, SchemeRouter, path};
use crate::options::RawOptions;
use crate::runtime::{Env, Metric, Runtime, RuntimeConfig, Scope, ScopeConfig};
use crate::table::{Storage, open_by_path};

const UUID: &str = "0b0e7d1c-5f4e-4a57-9d59-6b1f0c2a3e44";

struct Cache {
    directory: TempDir,
    options: RawOptions,
}

impl Cache {
    fn new(max_size: &str) -> Self {
        let directory = TempDir::new().unwrap();
        let options = options(&[
            ("local-cache.enabled", "TRUE"),
            ("local-cache.dir", &format!("file://{}/é 100%/", directory.path().display())),
            ("local-cache.max-size", max_size),
            ("local-cache.block-size", "1 KB"),
        ]);
        Self { directory, options }
    }

    /// A new runtime.
    fn process(&self, file_system: impl FileSystem + 'static) -> Storage {
        let runtime = Runtime::new(RuntimeConfig { threads: 0, ..RuntimeConfig::default() });
        let storage = Storage::from(&Env::new(runtime)).with_file_system(Arc::new(file_system));
        storage.with_catalog_cache(&self.options).unwrap()
    }

    fn io(&self, files: &Files) -> FileIo {
        self.process(files.disk.clone()).io("/", &[])
    }

    /// The rows that a new process reads from the local disk, and its scope.
    fn scan(&self, table: &TestTable, principal: &str) -> (Result<Value>, Arc<Scope>) {
        let storage =
            self.process(SchemeRouter::default().with_principal(Principal::named(principal)));
        let scope = storage.env.scope().clone();
        let table = open_by_path(storage, table.table.location(), None, options(&[])).unwrap();
        (select(&table, None).map(sorted), scope)
    }

    fn path(&self) -> PathBuf {
        let files = fs::read_dir(self.directory.path().join("é 100%")).unwrap();
        let [file] = &files.map(|entry| entry.unwrap().path()).collect::<Vec<_>>()[..] else {
            panic!("the cache is one file")
        };
        file.clone()
    }

    fn file(&self) -> File {
        File::options().read(true).write(true).open(self.path()).unwrap()
    }

    fn bytes(&self) -> u64 {
        self.path().metadata().unwrap().len()
    }
}

/// Files of random bytes. Even ones are data files, and odd ones manifests.
struct Files {
    disk: MemoryFileSystem,
    contents: Vec<Vec<u8>>,
}

impl Files {
    fn new(sizes: &[usize]) -> Self {
        let (disk, mut random) = (MemoryFileSystem::new(0), Rng::with_seed(0));
        let mut contents = Vec::new();
        for (number, size) in sizes.iter().enumerate() {
            let mut content = vec![0; *size];
            random.fill(&mut content);
            let env = super::support::env();
            disk.put(&env, &Self::path(number), content.clone().into(), PutMode::Fresh).unwrap();
            contents.push(content);
        }
        Self { disk, contents }
    }

    fn path(number: usize) -> String {
        format!("/t/{}-{UUID}-{number}", ["data", "manifest"][number % 2])
    }

    /// Reads a whole file rightly, and tells how many requests that took.
    fn requests_for(&self, io: &FileIo, number: usize) -> u64 {
        let before = io.env().scope().metric(Metric::ReadRequests);
        let file = io.open(&Self::path(number), None).unwrap();
        assert!(file.read(0..file.size()).unwrap() == self.contents[number]);
        io.env().scope().metric(Metric::ReadRequests) - before
    }

    fn read_at_random(&self, io: &FileIo, random: &mut Rng) {
        let number = random.usize(..self.contents.len());
        let (path, content) = (Self::path(number), &self.contents[number]);
        let size = random.bool().then_some(content.len() as u64);
        if random.u8(..4) == 0 {
            return assert!(io.read(&path, size).unwrap() == content);
        }
        let start = random.usize(..=content.len());
        let end = random.usize(start..=content.len());
        let read = io.open(&path, size).unwrap().read(start as u64..end as u64).unwrap();
        assert!(read == content[start..end], "{path} {start}..{end}");
    }
}

const SIZES: [usize; 8] = [0, 1, 1023, 1024, 1025, 5000, 20_000, 30_001];

fn rows(keys: std::ops::Range<i32>, text: &str) -> Value {
    keys.map(|key| json!([key, format!("{text} {key}")])).collect()
}

#[test]
fn a_second_process_scans_without_any_data_file_or_manifest() {
    let keyed = [("primary-key", "k"), ("bucket", "2")];
    for stored in [
        vec![("file.format", "orc")],
        vec![("file.format", "avro"), ("data-file.prefix", "rows_")],
        keyed.to_vec(),
        [&keyed[..], &[("deletion-vectors.enabled", "true")]].concat(),
    ] {
        let (cache, table) = (Cache::new("4 mb"), TestTable::new("k INT, v STRING", &stored));
        table.write(rows(0..300, "old"));
        table.write(rows(250..320, "new"));
        let expected = table.rows();
        let (found, first) = cache.scan(&table, "alice");
        assert_eq!(found.unwrap(), expected);
        assert!(first.metric(Metric::CacheBytesWritten) > 0);

        for file in files_ending(table.table.location(), "").keys() {
            if !["snapshot", "schema"].contains(&path::file_name(path::parent(file))) {
                fs::remove_file(file).unwrap();
            }
        }
        let (found, second) = cache.scan(&table, "alice");
        assert_eq!(found.unwrap(), expected, "{stored:?}");
        assert!(second.metric(Metric::ReadRequests) < first.metric(Metric::ReadRequests));
        assert!(second.metric(Metric::CacheBytesRead) > 0);
        assert_eq!(second.metric(Metric::CacheBytesWritten), 0);
        for other in ["bob", ""] {
            let (found, scope) = cache.scan(&table, other);
            assert!(found.is_err() && scope.metric(Metric::CacheBytesRead) == 0);
        }
    }
}

#[test]
fn a_runtime_without_a_named_principal_shares_with_no_other() {
    let (cache, table) = (Cache::new("4 mb"), TestTable::new("k INT, v STRING", &[]));
    table.write(rows(0..3, "a"));
    let written =
        [" ", " "].map(|name| cache.scan(&table, name).1.metric(Metric::CacheBytesWritten));
    assert!(written[0] > 0 && written[0] == written[1]);
}

#[test]
fn files_that_may_be_replaced_are_not_kept() {
    let (cache, files) = (Cache::new("1 mb"), Files::new(&[]));
    // With this prefix, every name looks like that of a data file.
    let lax = cache.process(files.disk.clone()).io("/", &[&options(&[("data-file.prefix", "")])]);
    let io = cache.io(&files);
    for content in ["old", "new"] {
        for name in ["snapshot-1", "schema-0", "LATEST", "tag-*-0", "consumer-*-0", "part-*-0.orc"]
        {
            let path = format!("/t/{}", name.replace('*', UUID));
            io.put(&path, content, PutMode::Replace).unwrap();
            assert_eq!(lax.read(&path, None).unwrap(), content);
            assert_eq!(io.open(&path, Some(3)).unwrap().read(0..3).unwrap(), content);
        }
        let picture = format!("/pictures/data-{UUID}-0.png");
        io.put(&picture, content, PutMode::Replace).unwrap();
        let (descriptor, mut read) = (descriptor(&picture, 0, 3), [0; 3]);
        let blob = BlobRange::open(&io, Descriptor::parse(&descriptor).unwrap()).unwrap();
        blob.read_at(0, &mut read).unwrap();
        assert_eq!(read, content.as_bytes());
    }

    let table = TestTable::new("k INT", &[("type", "format-table"), ("file.format", "csv")]);
    table.write(json!([[1]]));
    assert_eq!(cache.scan(&table, "alice").0.unwrap(), json!([[1]]));
    let (file, _) = files_ending(table.table.location(), ".csv").pop_first().unwrap();
    fs::write(file, "2\n").unwrap();
    assert_eq!(cache.scan(&table, "alice").0.unwrap(), json!([[2]]));
}

#[test]
fn a_file_that_is_cut_short_is_read_again_once_it_is_mended() {
    let (cache, files) = (Cache::new("1 mb"), Files::new(&[]));
    let (io, path) = (cache.io(&files), Files::path(1));
    for content in ["who", "whole"] {
        io.put(&path, content, PutMode::Replace).unwrap();
        assert_eq!(io.read(&path, Some(5)).unwrap(), content);
        assert_eq!(io.open(&path, Some(5)).unwrap().size(), content.len() as u64);
    }
}

#[test]
fn no_damage_changes_a_byte_or_breaks_the_bound() {
    let (files, mut random) = (Files::new(&SIZES), Rng::with_seed(1));
    for (max_size, bound) in [("16 kb", 16 << 10), ("512 kb", 512 << 10)] {
        let cache = Cache::new(max_size);
        let io = cache.io(&files);
        for _ in 0..300 {
            (0..4).for_each(|_| files.read_at_random(&io, &mut random));
            cache.io(&files).open(&Files::path(1), None).unwrap();
            let (file, bytes) = (cache.file(), cache.bytes());
            assert!(bytes <= bound);
            let mut junk = vec![0; 1 << random.u32(..12)];
            random.fill(&mut junk);
            junk.truncate(bytes as usize / 2);
            let mut somewhere = || random.u64(..=bytes - junk.len() as u64);
            let (from, to) = (somewhere(), somewhere());
            match random.u8(..12) {
                0 => file.set_len(to).unwrap(),
                1 => fs::remove_dir_all(cache.path().parent().unwrap()).unwrap(),
                2 => file.write_all_at(&junk[..junk.len().min(8)], random.u64(..40)).unwrap(),
                3 => file.write_all_at(&u64::MAX.to_le_bytes(), 32).unwrap(),
                4..8 => file.write_all_at(&junk, to).unwrap(),
                _ => {
                    file.read_exact_at(&mut junk, from).unwrap();
                    file.write_all_at(&junk, to).unwrap();
                }
            }
        }
        assert!(io.env().scope().metric(Metric::CacheBytesRead) > 0);
        (0..2).for_each(|_| _ = files.requests_for(&io, 5));
        assert_eq!(files.requests_for(&io, 5), 0, "it recovers");
    }
}

#[test]
fn a_damaged_block_alone_is_fetched_again() {
    let (cache, files) = (Cache::new("1 mb"), Files::new(&[10_240]));
    let io = cache.io(&files);
    assert_eq!([0, 0].map(|number| files.requests_for(&io, number)), [1, 0]);
    cache.file().write_all_at(b"damage", cache.bytes() - 2000).unwrap();
    assert_eq!([0, 0].map(|number| files.requests_for(&io, number)), [1, 0]);
    assert_eq!(io.env().scope().metric(Metric::BytesRead), 10_240 + 1024);
}

#[test]
fn what_is_in_use_outlives_what_is_not() {
    let (mut cache, files) = (Cache::new("1 mb"), Files::new(&[64_000; 50]));
    cache.options.insert("local-cache.block-size".into(), "64kb".into());
    let io = cache.io(&files);
    files.requests_for(&io, 0);
    for number in 1..50 {
        assert_eq!([number, 0].map(|number| files.requests_for(&io, number)), [1, 0]);
    }
    assert_eq!([49, 1].map(|number| files.requests_for(&io, number)), [0, 1]);
}

#[test]
fn racing_users_of_one_file_with_different_sizes_read_rightly() {
    let (cache, files) = (Cache::new("64 kb"), Files::new(&SIZES));
    std::thread::scope(|threads| {
        for seed in 0..4 {
            let (cache, files) = (&cache, &files);
            threads.spawn(move || {
                let mut random = Rng::with_seed(seed);
                for size in ["32 kb", "64 kb", "48 kb"] {
                    let sized =
                        cache.options.overlaid_with(&options(&[("local-cache.max-size", size)]));
                    let storage = files.disk.process(files.disk.clone());
                    let io = storage.with_catalog_cache(&sized).unwrap().io("/", &[]);
                    (0..100).for_each(|_| files.read_at_random(&io, &mut random));
                }
            });
        }
    });
    assert!(cache.bytes() <= 64 << 10);
}

#[test]
fn a_lock_that_is_never_released_stops_nobody() {
    let (cache, files) = (Cache::new("1 mb"), Files::new(&[20_000]));
    let (io, holder) = (cache.io(&files), cache.file());
    holder.lock().unwrap();
    assert_eq!([0, 0].map(|number| files.requests_for(&io, number)), [1, 0]);
}

#[test]
fn a_file_that_others_can_reach_is_left_alone() {
    let files = Files::new(&[5000]);
    for kind in ["readable", "symbolic link", "hard link"] {
        let cache = Cache::new("1 mb");
        drop(cache.io(&files));
        let (path, other) = (cache.path(), cache.directory.path().join("other"));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        fs::write(&path, "precious").unwrap();
        match kind {
            "readable" => fs::set_permissions(&path, Permissions::from_mode(0o644)),
            "hard link" => fs::hard_link(&path, &other),
            _ => fs::rename(&path, &other).and_then(|()| symlink(&other, &path)),
        }
        .unwrap();
        let io = cache.io(&files);
        assert_eq!([0, 0].map(|number| files.requests_for(&io, number)), [1, 1], "{kind}");
        assert!(io.env().scope().metric(Metric::CacheFailures) > 0);
        assert_eq!(fs::read(&path).unwrap(), b"precious");
    }
}

#[test]
fn memory_is_charged_and_a_refusal_only_costs_requests() {
    let (cache, files) = (Cache::new("1 mb"), Files::new(&[10_240]));
    let io = cache.io(&files);
    // Bytes from the file system, and the most that was charged.
    for (memory_limit, expected) in
        [(100, (9000, 0)), (100, (9000, 0)), (1 << 20, (10_240, 10_240))]
    {
        let config = ScopeConfig { memory_limit: Some(memory_limit), ..ScopeConfig::default() };
        let scope = Arc::new(Scope::new(config));
        let file = io.with_scope(scope.clone()).open(&Files::path(0), None).unwrap();
        assert!(file.read(500..9500).unwrap() == files.contents[0][500..9500]);
        assert_eq!((scope.metric(Metric::BytesRead), scope.metric(Metric::MemoryPeak)), expected);
        assert_eq!(scope.metric(Metric::MemoryReserved), 0);
    }
}

#[test]
fn a_long_range_is_not_copied() {
    let (mut cache, files) = (Cache::new("32 mb"), Files::new(&[17 << 20]));
    cache.options.insert("local-cache.block-size".into(), "256 kb".into());
    let io = cache.io(&files);
    let range = 1..(17 << 20) - 1;
    let read = io.open(&Files::path(0), None).unwrap().read(range.start as u64..range.end as u64);
    assert!(read.unwrap() == files.contents[0][range]);
    assert_eq!(io.env().scope().metric(Metric::MemoryPeak), 256 << 10);
    assert_eq!(files.requests_for(&io, 0), 0);
}

#[test]
fn failures_and_cancellation_reach_the_reader_and_are_not_kept() {
    let (cache, files) = (Cache::new("1 mb"), Files::new(&[5000]));
    let faults = FaultyFileSystem::over(Arc::new(files.disk.clone()));
    let io = cache.process(faults.clone()).io("/", &[]);
    let file = io.open(&Files::path(0), None).unwrap();
    faults.fail_nth(0, Fault::Refuse, true);
    assert!(file.read(0..5000).unwrap_err().to_string().contains(&Files::path(0)));
    faults.heal();
    assert_eq!([0, 0].map(|number| files.requests_for(&io, number)), [1, 0]);
    io.env().scope().cancel();
    assert_eq!(file.read(0..5000).unwrap_err().code(), ErrorCode::Cancelled);
}

#[test]
fn options_choose_what_is_kept() {
    let (mut cache, files) = (Cache::new("1 mb"), Files::new(&[10, 10]));
    let second_reads = |io: FileIo| [0, 0, 1, 1].map(|number| files.requests_for(&io, number));
    let of_runtime = files.disk.process(files.disk.clone()).with_runtime_cache(&cache.options);
    assert_eq!(second_reads(of_runtime.unwrap().io("/", &[])), [1; 4], "they are not remote");
    let off = options(&[("local-cache.enabled", "false")]);
    let off = cache.process(files.disk.clone()).with_catalog_cache(&off).unwrap();
    assert_eq!(second_reads(off.io("/", &[])), [1; 4]);
    cache.options.insert("local-cache.whitelist".into(), "META, global-index,".into());
    assert_eq!(second_reads(cache.io(&files)), [1, 1, 1, 0]);

    let in_a_file = format!("{}/below", cache.path().display());
    for (key, value, cause) in [
        ("local-cache.enabled", "yes", "true or false"),
        ("local-cache.dir", "s3://lake/cache", "a local path"),
        ("local-cache.dir", " ", "a local path"),
        ("local-cache.dir", &in_a_file, "cannot keep the local cache"),
        ("local-cache.max-size", "0", "at least"),
        ("local-cache.block-size", "big", "a size"),
        ("local-cache.whitelist", "meta,rows", "'rows'"),
    ] {
        let given = cache.options.overlaid_with(&options(&[(key, value), ("warehouse", "/w")]));
        let error = open_catalog(files.disk.process(files.disk.clone()), given).err().unwrap();
        assert_eq!(error.code(), ErrorCode::InvalidArgument);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_table_cannot_make_its_reader_keep_a_cache() {
    let cache = Cache::new("1 mb");
    let prefixed =
        cache.options.iter().map(|(key, value)| (format!("blob-descriptor.{key}"), value));
    let stored = cache.options.overlaid_with(&prefixed.collect());
    let stored: Vec<_> = stored.iter().map(|(key, value)| (&**key, &**value)).collect();
    let table = TestTable::new("k INT, v STRING", &stored).with(&stored);
    table.write(rows(0..3, "a"));
    assert_eq!(table.rows(), rows(0..3, "a"));
    assert_eq!(fs::read_dir(cache.directory.path()).unwrap().count(), 0);
}
