//! The splits of tables that are not read from a snapshot's data files.

use crate::error::Result;
use crate::meta::{JavaReader, JavaWriter};
use crate::types::BinaryRow;

/// All rows of a system table that lists metadata.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ListingSplit {
    /// Such as `files`.
    pub(crate) table: String,
    /// `None` if the rows describe no snapshot.
    pub(crate) snapshot_id: Option<i64>,
    /// Of that snapshot's mark. The splits of 1.0.0 lack it.
    pub(crate) digest: Option<u32>,
}

/// Whole files of one partition of a format table.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FormatSplit {
    pub(crate) partition: BinaryRow,
    pub(crate) files: Vec<PlainFile>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PlainFile {
    pub(crate) path: String,
    pub(crate) size: u64,
}

impl ListingSplit {
    pub(super) fn write(&self, out: &mut JavaWriter) -> Result<()> {
        out.utf(&self.table)?;
        out.boolean(self.snapshot_id.is_some());
        self.snapshot_id.into_iter().for_each(|id| out.long(id));
        self.digest.into_iter().for_each(|digest| out.int(digest as i32));
        Ok(())
    }

    pub(super) fn read(input: &mut JavaReader<'_>, has_digest: bool) -> Result<Self> {
        let (table, snapshot_id) = (input.utf()?, input.optional(JavaReader::long)?);
        let digest = has_digest.then(|| input.int()).transpose()?;
        Ok(Self { table, snapshot_id, digest: digest.map(|digest| digest as u32) })
    }
}

impl FormatSplit {
    pub(super) fn write(&self, out: &mut JavaWriter) -> Result<()> {
        out.row(&self.partition);
        out.list(&self.files, |out, file| {
            out.long(file.size as i64);
            out.utf(&file.path)
        })
    }

    pub(super) fn read(input: &mut JavaReader<'_>) -> Result<Self> {
        let file = |input: &mut JavaReader<'_>| {
            Ok(PlainFile { size: input.unsigned_long()?, path: input.utf()? })
        };
        Ok(Self { partition: input.row()?, files: input.list(file)? })
    }
}
