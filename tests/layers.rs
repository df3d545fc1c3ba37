//! A module imports only from the layers below its own.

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
