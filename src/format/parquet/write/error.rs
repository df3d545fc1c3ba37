//! The parquet crate's errors as ours.

use parquet::errors::ParquetError;

use crate::error::Error;

/// Storage errors keep their code on the way through the parquet crate.
pub(super) fn parquet_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(io_error) => (*io_error).into(),
            Err(other) => Error::internal(other),
        },
        other => Error::internal(other),
    }
}
