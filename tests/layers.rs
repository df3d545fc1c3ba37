//! A module imports only from the layers below its own, and files do not import in a circle.

use std::collections::{BTreeMap, BTreeSet};

use crate::tests::support::imports::file_imports;
use crate::tests::support::sources::library_code;

/// From the top down. Within a layer, a module may use those after it.
const LAYERS: &[&[&str]] = &[
    &["capi"],
    &["catalog"],
    &["table"],
    &["edit"],
    &["maintain", "compact"],
    &["commit"],
    &["write"],
    &["read"],
    &["scan"],
    &["version"],
    &["store"],
    &["index", "merge", "blob"],
    &["meta"],
    &["format"],
    &["predicate", "options"],
    &["io", "types"],
    &["runtime", "error"],
];

/// The imports that close a circle because what they name is itself recursive.
const RECURSIVE: &[(&str, &str)] = &[
    // A `FileIo` may hold these, and each does its work through the plainer one that it came from.
    ("io/staging.rs", "io/file_io.rs"),
    ("io/upcoming.rs", "io/file_io.rs"),
    // An `Env` holds the runtime, and these parts of the runtime work under the caller's `Env`.
    ("runtime/lookup_cache.rs", "runtime/env.rs"),
    ("runtime/network.rs", "runtime/env.rs"),
    // A `Table` gives its `FileStoreTable`, which is a `Table` and loads others to write BLOBs.
    ("table/mod.rs", "table/file_store.rs"),
    ("table/mod.rs", "table/write.rs"),
    // A table keeps its source, which opens it again on another branch.
    ("table/source.rs", "table/file_store.rs"),
    ("table/source.rs", "table/format/mod.rs"),
    // The cast of a nested value casts its parts.
    ("types/cast/nested.rs", "types/cast/mod.rs"),
    // A field may be a part of another field.
    ("types/data_type.rs", "types/part.rs"),
    // A writer of data files holds a second one for the vector columns.
    ("write/data_file/vectors.rs", "write/data_file/mod.rs"),
];

fn depth_of(module: &str) -> Option<usize> {
    LAYERS.iter().copied().flatten().position(|name| *name == module)
}

/// The modules that code names.
fn imports(code: &str) -> Vec<&str> {
    let paths = code.split("crate::").skip(1);
    paths.filter_map(|path| path.split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect()
}

#[test]
fn imports_point_downwards() {
    let mut faults = Vec::new();
    for (name, code) in library_code().iter().filter(|(name, _)| name != "lib.rs") {
        let module = name.split(['/', '.']).next().unwrap();
        let own = depth_of(module).unwrap_or_else(|| panic!("{module} has no layer"));
        let upwards = imports(code).into_iter().filter(|used| depth_of(used) < Some(own));
        faults.extend(upwards.map(|used| format!("{name} uses crate::{used}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The first circle that the imports of `trail`'s last file lead into.
fn circle_from<'a>(
    imports: &'a BTreeMap<String, BTreeSet<String>>,
    trail: &mut Vec<&'a str>,
    cleared: &mut BTreeSet<&'a str>,
) -> Option<String> {
    let file = *trail.last()?;
    for next in &imports[file] {
        if let Some(start) = trail.iter().position(|earlier| earlier == next) {
            return Some(format!("{} -> {next}", trail[start..].join(" -> ")));
        }
        if !cleared.contains(next.as_str()) {
            trail.push(next);
            if let Some(circle) = circle_from(imports, trail, cleared) {
                return Some(circle);
            }
            trail.pop();
        }
    }
    cleared.insert(file);
    None
}

fn any_circle(imports: &BTreeMap<String, BTreeSet<String>>) -> Option<String> {
    let mut cleared = BTreeSet::new();
    imports.keys().find_map(|file| circle_from(imports, &mut vec![file], &mut cleared))
}

#[test]
fn files_import_in_no_circle_but_the_recursive_ones() {
    let mut imports = file_imports();
    for (file, imported) in RECURSIVE {
        assert!(imports.get_mut(*file).unwrap().remove(*imported), "{file} needs no {imported}");
    }
    assert_eq!(any_circle(&imports), None, "move what they share to a file of its own");
    for (file, imported) in RECURSIVE {
        let mut with_one = imports.clone();
        with_one.get_mut(*file).unwrap().insert((*imported).to_owned());
        assert!(any_circle(&with_one).is_some(), "{file} closes no circle with {imported}");
    }
}

#[test]
fn table_logic_takes_time_and_chance_from_the_runtime() {
    let ambient = ["new_v4", "SystemTime::now", "Instant::now", "Local::now", "Utc::now"];
    let plumbing = ["runtime/", "io/", "capi/", "catalog/rest/", "options/storage/", "format/"];
    let mut faults = Vec::new();
    for (name, code) in library_code().iter() {
        if !plumbing.iter().any(|directory| name.starts_with(directory)) {
            let used = ambient.iter().filter(|call| code.contains(**call));
            faults.extend(used.map(|call| format!("{name} calls {call}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
