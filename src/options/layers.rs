//! Storage options come in layers, and a schema is trusted less than the host.

use super::RawOptions;

/// Who wrote a layer of options. The host vouches for its catalog's server.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub(crate) enum Author {
    Host,
    Schema,
}

pub(crate) type Layer<'a> = (Author, &'a RawOptions);

/// These choose files and identities of this machine.
pub(super) fn is_hadoop_key(key: &str) -> bool {
    key.starts_with("hadoop.")
        || key.starts_with("security.")
        || matches!(key, "hadoop-conf-dir" | "hadoop-conf-loader")
}

/// The process's variables whose names start in one of these ways, as they are now. They can choose
/// who a client is, so its cached files must not outlast them.
#[cfg(any(feature = "object-stores", feature = "hdfs"))]
pub(super) fn variables_starting(starts: &[&str]) -> std::collections::BTreeMap<String, String> {
    let texts = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    texts.filter(|(name, _)| starts.iter().any(|start| name.starts_with(start))).collect()
}
