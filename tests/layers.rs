//! A module imports only from the layers below its own.

use crate::tests::support::sources::library_code;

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
