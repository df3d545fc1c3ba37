//! Arrays of string pairs: options and partition specs.

use super::boundary::{Text, items};
use crate::error::{Result, ResultExt};
use crate::options::RawOptions;

/// An option with Java Paimon's key, or a partition column with its value. Of two pairs with one
/// key, the later counts. This struct never grows.
#[repr(C)]
pub struct paimon_option<'a> {
    pub key: Text<'a>,
    pub value: Text<'a>,
}

/// # Safety
/// Unless NULL, `first` points to `count` pairs.
pub(super) unsafe fn options(
    first: *const paimon_option,
    count: usize,
    name: &str,
) -> Result<RawOptions> {
    // SAFETY: the caller's promise.
    let pairs = unsafe { items(first, count, name) }?;
    pairs.iter().map(|pair| option(pair.key, pair.value)).collect()
}

pub(super) fn option(key: Text, value: Text) -> Result<(String, String)> {
    let key = key.get("key").context(|| "an option")?;
    let value = value.get("value").context(|| format!("option '{key}'"))?;
    Ok((key.to_owned(), value.to_owned()))
}
