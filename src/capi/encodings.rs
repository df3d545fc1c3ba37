//! Other Arrow forms for a read's columns.

use super::boundary::Status;
use super::context::set;
use super::read::paimon_read_context;
use crate::error::{Error, Result};
use crate::types::Encodings;

/// String and binary columns are dictionary arrays with int32 indices, which are in range under
/// nulls too. Batches that share a stored dictionary share its buffers. Where a file has none, the
/// dictionary has an entry for each row, in their order.
pub const PAIMON_ENCODING_DICTIONARY: u32 = 1;
/// Strings and binaries have Arrow's view types, also as the values of a dictionary.
pub const PAIMON_ENCODING_STRING_VIEW: u32 = 2;
/// Partition columns and `__paimon_file_path` are run-end encoded, with int32 ends.
pub const PAIMON_ENCODING_RUN_END: u32 = 4;
/// Decimals have 32 bits up to precision 9, and 64 bits up to precision 18.
pub const PAIMON_ENCODING_NARROW_DECIMAL: u32 = 8;

pub(super) fn encodings_of(flags: u32) -> Result<Encodings> {
    let all = [
        PAIMON_ENCODING_DICTIONARY,
        PAIMON_ENCODING_STRING_VIEW,
        PAIMON_ENCODING_RUN_END,
        PAIMON_ENCODING_NARROW_DECIMAL,
    ];
    if flags & !all.iter().sum::<u32>() != 0 {
        return Err(Error::invalid_argument(format_args!(
            "{flags} is no set of PAIMON_ENCODING flags"
        )));
    }
    let [dictionaries, views, run_ends, narrow_decimals] = all.map(|flag| flags & flag != 0);
    Ok(Encodings { dictionaries, views, run_ends, narrow_decimals })
}

/// Chooses other Arrow types for top-level columns, in the read's schema and in every batch.
/// `flags` is `PAIMON_ENCODING_*` constants joined with `|`. The default is 0, for the usual types.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_encodings(
    context: Option<&mut paimon_read_context>,
    flags: u32,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        settings.encodings = encodings_of(flags)?;
        Ok(())
    })
}
