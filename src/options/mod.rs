//! A table's options, parsed once, so that a bad value fails when the table is loaded.

mod layout;
mod raw;
mod read;
mod redact;
mod units;

pub(crate) use layout::{BucketMode, ChangelogProducer, LayoutOptions, MergeEngineKind};
pub(crate) use raw::{OptionValue, RawOptions};
pub(crate) use read::ReadOptions;
pub(crate) use redact::redacted;
pub(crate) use units::ByteSize;

use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct TableOptions {
    /// As given, unknown keys included.
    pub(crate) raw: RawOptions,
    pub(crate) layout: LayoutOptions,
    pub(crate) read: ReadOptions,
}

impl TableOptions {
    pub(crate) fn parse(raw: RawOptions) -> Result<Self> {
        Ok(Self { layout: LayoutOptions::parse(&raw)?, read: ReadOptions::parse(&raw)?, raw })
    }
}
