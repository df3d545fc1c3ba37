//! One suite for every back end: the local disk, a host file system in C, S3 and HDFS.

use std::ffi::{CString, c_void};
use std::process::Command;

use tempfile::TempDir;

use super::support::{env, local_io};
use crate::capi::error::paimon_error_new;
use crate::capi::file_system::{file_system_of, paimon_file_system_new, paimon_listing_add};
use crate::capi::host_file_system::paimon_file_system_callbacks;
use crate::error::{ErrorCode, Result};
use crate::io::{FileIo, PutMode};
use crate::tests::support::now_millis;

#[test]
fn the_local_disk_passes() {
    let directory = TempDir::new().unwrap();
    suite(local_io(), directory.path().to_str().unwrap());
}

#[test]
fn a_host_file_system_in_c_passes() {
    type Link = extern "C" fn(*const (), *const ()) -> *const paimon_file_system_callbacks;
    let directory = TempDir::new().unwrap();
    let object = format!("{}/host.so", directory.path().display());
    let compiled = Command::new("cc")
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args("-shared -fPIC -Wall -Wextra -Werror -Iinclude -Iexamples -Wl,-Bsymbolic".split(' '))
        .args(["tests/support/disk_file_system.c", "-o", &object])
        .status();
    assert!(compiled.unwrap().success());
    // SAFETY: the object was just built from a source with this signature, and stays loaded.
    let handle = unsafe {
        let library = libc::dlopen(CString::new(object).unwrap().as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        let link = libc::dlsym(library, c"link_callbacks".as_ptr());
        let link = std::mem::transmute::<*mut c_void, Link>(link);
        let callbacks = link(paimon_error_new as *const (), paimon_listing_add as *const ());
        let mut handle = std::ptr::null_mut();
        assert!(paimon_file_system_new(callbacks, Some(&mut handle)).is_none());
        Box::from_raw(handle)
    };
    let io = FileIo::new(file_system_of(Some(&handle)).unwrap(), env());
    suite(io, &format!("disk://{}/root", directory.path().display()));
}

#[test]
#[cfg(feature = "s3")]
#[ignore = "needs the S3 server that `make test-rust` starts"]
fn an_s3_server_passes() {
    let address = std::env::var("PAIMON_TEST_S3").unwrap();
    let options = super::support::table::options(&[
        ("s3.endpoint", &format!("http://{address}")),
        ("s3.access-key", "testkey"),
        ("s3.secret-key", "testsecret"),
        ("s3.multipart.size", "5 mb"),
    ]);
    let root = format!("s3://lake/{}", uuid::Uuid::new_v4());
    suite(crate::table::Storage::from(&env()).io(&root, &[&options]), &root);
}

#[test]
#[cfg(feature = "hdfs")]
#[ignore = "needs the NameNode that `make test-engines` starts"]
fn hdfs_passes() {
    let root = std::env::var("PAIMON_TEST_HDFS").unwrap();
    suite(crate::table::Storage::from(&env()).io(&root, &[]), &root);
}

fn suite(io: FileIo, root: &str) {
    let io = &io.rooted_at(root);
    let cases =
        [missing_paths, puts, racing_puts, streams, names, directories, renames, many_files];
    for (number, case) in cases.into_iter().enumerate() {
        case(io, &format!("{root}/{number}"));
    }
}

fn code<T>(outcome: Result<T>) -> Option<ErrorCode> {
    outcome.err().map(|error| error.code())
}

/// Directories end in a slash.
fn children(io: &FileIo, directory: &str) -> Vec<String> {
    let listed = io.list(directory).unwrap().into_iter();
    listed.map(|child| child.name + if child.is_dir { "/" } else { "" }).collect()
}

fn touch(io: &FileIo, path: &str) {
    io.put(path, path.to_owned(), PutMode::Fresh).unwrap();
}

fn missing_paths(io: &FileIo, root: &str) {
    let path = &format!("{root}/none");
    assert_eq!(code(io.read(path, None)), Some(ErrorCode::NotFound));
    assert_eq!(code(io.open(path, None)), Some(ErrorCode::NotFound));
    let read = io.open(path, Some(9)).and_then(|file| file.read(0..9));
    assert_eq!(code(read), Some(ErrorCode::NotFound));
    assert_eq!(code(io.rename(path, &format!("{root}/other"))), Some(ErrorCode::NotFound));
    assert_eq!((io.stat(path).unwrap(), io.is_file(path).unwrap()), (None, false));
    assert!(children(io, path).is_empty());
    io.remove(path)
        .and(io.remove_tree(path))
        .and(io.remove_all(std::slice::from_ref(path)))
        .unwrap();
}

fn puts(io: &FileIo, root: &str) {
    let path = &format!("{root}/deep/below/file");
    io.put(path, "first", PutMode::IfAbsent).unwrap();
    for content in ["second", "first"] {
        assert_eq!(code(io.put(path, content, PutMode::IfAbsent)), Some(ErrorCode::AlreadyExists));
    }
    assert_eq!(io.read(path, None).unwrap(), "first");
    for (content, mode) in [("", PutMode::Replace), ("hint", PutMode::Hint)] {
        io.put(path, content, mode).unwrap();
        assert_eq!(io.read(path, None).unwrap(), content);
        let status = io.stat(path).unwrap().unwrap();
        assert_eq!(
            (&*status.name, status.size, status.is_dir),
            ("file", content.len() as u64, false)
        );
        assert!(
            (status.modified_millis - now_millis()).abs() < 600_000 && io.is_file(path).unwrap()
        );
    }
    assert_eq!(children(io, &format!("{root}/deep/below")), ["file"]);

    let beyond_the_end = io.open(path, Some(9)).and_then(|file| file.read(5..9));
    assert_eq!(code(beyond_the_end), Some(ErrorCode::Corrupt));
}

fn racing_puts(io: &FileIo, root: &str) {
    let path = &format!("{root}/snapshot-1");
    let outcomes: Vec<_> = std::thread::scope(|threads| {
        let put =
            |racer: u8| threads.spawn(move || code(io.put(path, vec![racer], PutMode::IfAbsent)));
        [0, 1, 2, 3].map(put).into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let mut expected = vec![Some(ErrorCode::AlreadyExists); 4];
    expected[usize::from(io.read(path, None).unwrap()[0])] = None;
    assert_eq!(outcomes, expected);
}

fn streams(io: &FileIo, root: &str) {
    let mut content = vec![0; 11 << 20];
    fastrand::Rng::with_seed(1).fill(&mut content);
    for size in [0, 100, 10 << 20, content.len()] {
        let (path, content) = (&format!("{root}/{size}"), &content[..size]);
        for keep in [false, true] {
            let mut output = io.create(path).unwrap();
            content.chunks(3_000_001).for_each(|chunk| output.append(chunk).unwrap());
            if keep {
                assert_eq!(output.finish().unwrap(), size as u64);
            } else {
                drop(output);
            }
            assert_eq!(io.exists(path).unwrap(), keep);
        }
        assert!(io.read(path, Some(size as u64)).unwrap() == content);
        let input = io.open(path, None).unwrap();
        for part in [0..0, size / 3..size / 2, size / 100..size, size - size / 100..size] {
            assert!(input.read(part.start as u64..part.end as u64).unwrap() == content[part]);
        }
        assert_eq!(code(input.read(0..size as u64 + 1)), Some(ErrorCode::Corrupt));
    }
}

fn names(io: &FileIo, root: &str) {
    let mut names =
        ["a%2Fb", "a%252Fb", "t=07%3A08", "a b", "a+b", "é日本", "<&'\">", "a?b#c", "_x", ".x"];
    names.sort_unstable();
    for name in names {
        let (directory, path) = (&format!("{root}/{name}"), &format!("{root}/{name}/{name}"));
        touch(io, path);
        assert_eq!(io.read(path, None).unwrap(), path);
        assert_eq!(children(io, directory), [name]);
    }
    assert_eq!(children(io, root), names.map(|name| format!("{name}/")));
    io.remove_tree(root).unwrap();
    assert!(!io.exists(root).unwrap());
}

fn directories(io: &FileIo, root: &str) {
    let [empty, full, file] =
        &["empty", "full", "full/a/file"].map(|name| format!("{root}/{name}"));
    io.make_dir(empty).and(io.make_dir(empty)).unwrap();
    touch(io, file);
    touch(io, &format!("{root}/full-neighbour"));
    io.make_dir(&format!("{full}/b/c")).unwrap();
    assert_eq!(children(io, root), ["empty/", "full/", "full-neighbour"]);
    assert!(children(io, empty).is_empty());
    for directory in [empty, full] {
        assert!(io.stat(directory).unwrap().unwrap().is_dir && !io.is_file(directory).unwrap());
    }
    // It may fail or do nothing.
    drop(io.remove(full));
    assert!(io.is_file(file).unwrap());
    io.remove(empty).and(io.remove_tree(full)).unwrap();
    assert_eq!(children(io, root), ["full-neighbour"]);
}

fn renames(io: &FileIo, root: &str) {
    let [a, b, c] = &["old/a", "old/b", "old/p=%2F/c"].map(|name| format!("{root}/{name}"));
    touch(io, a);
    touch(io, b);
    assert_eq!(code(io.rename(a, b)), Some(ErrorCode::AlreadyExists));
    io.rename(a, c).unwrap();
    io.make_dir(&format!("{root}/taken")).unwrap();
    let moved = |to: &str| io.rename(&format!("{root}/old"), &format!("{root}/{to}"));
    assert_eq!(code(moved("taken")), Some(ErrorCode::AlreadyExists));
    moved("new").unwrap();
    assert_eq!(children(io, root), ["new/", "taken/"]);
    assert_eq!(children(io, &format!("{root}/new")), ["b", "p=%2F/"]);
    assert_eq!(io.read(&format!("{root}/new/p=%2F/c"), None).unwrap(), a);
}

/// More than a store lists in one page, or removes in one request.
fn many_files(io: &FileIo, root: &str) {
    let names: Vec<String> = (0..1010).map(|number| format!("{number:04}")).collect();
    let paths: Vec<String> = names.iter().map(|name| format!("{root}/{name}")).collect();
    io.env().map_io(&paths, |path| io.put(path, "", PutMode::Hint)).unwrap();
    assert_eq!(children(io, root), names);
    io.remove_all(&paths[1..]).unwrap();
    assert_eq!(children(io, root), ["0000"]);
}
