//! The project's own files, for the tests that read them.

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub(crate) fn files_below(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_below(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// Each Rust file of the library, named from `src/`, without its comment lines and tests.
pub(crate) fn library_code() -> Vec<(String, String)> {
    let src = root().join("src");
    let read = |file: PathBuf| {
        let name = file.strip_prefix(&src).unwrap().to_str().unwrap().to_owned();
        (name.ends_with(".rs") && !name.ends_with("tests.rs")).then(|| {
            let source = fs::read_to_string(&file).unwrap();
            let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
            let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
            (name, lines.collect::<Vec<_>>().join("\n"))
        })
    };
    files_below(src.clone()).into_iter().filter_map(read).collect()
}
