//! A module imports only from the layers below its own.

use std::fs;
use std::path::{Path, PathBuf};

/// From the top down. Within a layer, a module may use those after it.
const LAYERS: &[&[&str]] = &[
    &["capi"],
    &["catalog"],
    &["table"],
    &["maintain", "compact"],
    &["commit"],
    &["write"],
    &["read"],
    &["scan"],
    &["store"],
    &["merge", "index", "blob"],
    &["meta"],
    &["format"],
    &["predicate", "options"],
    &["io", "types"],
    &["runtime", "error"],
];

fn depth_of(module: &str) -> Option<usize> {
    LAYERS.iter().copied().flatten().position(|name| *name == module)
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The modules that code names, apart from its comments and its test module.
fn imports(source: &str) -> Vec<&str> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = lines.flat_map(|line| line.split("crate::").skip(1));
    paths.filter_map(|path| path.split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect()
}

#[test]
fn imports_point_downwards() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in sources(root.clone()) {
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap();
        if name == "lib.rs" || name.ends_with("tests.rs") || !name.ends_with(".rs") {
            continue;
        }
        let module = name.split(['/', '.']).next().unwrap();
        let own = depth_of(module).unwrap_or_else(|| panic!("{module} has no layer"));
        let source = fs::read_to_string(&file).unwrap();
        let upwards = imports(&source).into_iter().filter(|used| depth_of(used) < Some(own));
        faults.extend(upwards.map(|used| format!("{name} uses crate::{used}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
