//! Arrow schemas and streams for the host. Arrow's own exported stream lets panics through and
//! has too few error numbers, so the callbacks are ours.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{Schema, SchemaRef};

use super::arrow_columns::{export_array, export_columns};
use super::boundary::{Status, access, c_string, guard, required};
use crate::error::{Error, ErrorCode, Result, catch_panic};
use crate::types::{Batch, BatchStream};

/// The struct of the Arrow C Stream Interface.
#[repr(C)]
pub struct ArrowArrayStream {
    get_schema: Option<extern "C" fn(Option<&mut Self>, Option<&mut FFI_ArrowSchema>) -> c_int>,
    get_next: Option<extern "C" fn(Option<&mut Self>, Option<&mut FFI_ArrowArray>) -> c_int>,
    get_last_error: Option<extern "C" fn(Option<&mut Self>) -> *const c_char>,
    release: Option<extern "C" fn(Option<&mut Self>)>,
    private_data: *mut c_void,
}

const RELEASED: ArrowArrayStream = ArrowArrayStream {
    get_schema: None,
    get_next: None,
    get_last_error: None,
    release: None,
    private_data: null_mut(),
};

/// Overwrites a struct of the host's, whose old contents must not be released.
pub(super) fn fill<T>(out: &mut T, value: T) {
    // SAFETY: a reference is valid for writing.
    unsafe { std::ptr::write(out, value) };
}

/// Runs the body of an export whose result is a schema.
pub(super) fn produce_schema(
    out: Option<&mut FFI_ArrowSchema>,
    work: impl FnOnce() -> Result<SchemaRef>,
) -> Status {
    guard(|| {
        let out = required(out, "out")?;
        fill(out, FFI_ArrowSchema::empty());
        fill(out, export_schema(&*work()?)?);
        Ok(())
    })
}

/// Runs the body of an export whose result is an array of a documented type.
pub(super) fn produce_array(
    out: Option<&mut FFI_ArrowArray>,
    work: impl FnOnce() -> Result<ArrayRef>,
) -> Status {
    produce_exported(out, || Ok(export_array(work()?.to_data())))
}

pub(super) fn produce_exported(
    out: Option<&mut FFI_ArrowArray>,
    work: impl FnOnce() -> Result<FFI_ArrowArray>,
) -> Status {
    guard(|| {
        let out = required(out, "out")?;
        fill(out, FFI_ArrowArray::empty());
        fill(out, work()?);
        Ok(())
    })
}

/// Runs the body of an export whose result is one batch.
pub(super) fn produce_batch(
    mut schema: Option<&mut FFI_ArrowSchema>,
    mut array: Option<&mut FFI_ArrowArray>,
    work: impl FnOnce() -> Result<RecordBatch>,
) -> Status {
    guard(|| {
        schema.iter_mut().for_each(|out| fill(*out, FFI_ArrowSchema::empty()));
        array.iter_mut().for_each(|out| fill(*out, FFI_ArrowArray::empty()));
        let (schema, array) = (required(schema, "out_schema")?, required(array, "out_array")?);
        let batch = work()?;
        fill(schema, export_schema(batch.schema_ref())?);
        let (_, columns, rows) = batch.into_parts();
        fill(array, export_columns(columns, rows));
        Ok(())
    })
}

/// Runs the body of an export whose result is a stream of batches with the given schema.
pub(super) fn produce_stream(
    out: Option<&mut ArrowArrayStream>,
    work: impl FnOnce() -> Result<(SchemaRef, BatchStream)>,
) -> Status {
    guard(|| {
        let out = required(out, "out")?;
        *out = RELEASED;
        let (schema, batches) = work()?;
        let producer = Box::new(Producer { schema, batches: Some(batches), failure: None });
        *out = ArrowArrayStream {
            get_schema: Some(get_schema),
            get_next: Some(get_next),
            get_last_error: Some(get_last_error),
            release: Some(release),
            private_data: Box::into_raw(producer).cast(),
        };
        Ok(())
    })
}

fn export_schema(schema: &Schema) -> Result<FFI_ArrowSchema> {
    Ok(FFI_ArrowSchema::try_from(schema)?)
}

struct Producer {
    schema: SchemaRef,
    /// Dropped at the end or at a failure, which closes its files.
    batches: Option<BatchStream>,
    failure: Option<(c_int, CString)>,
}

impl Producer {
    fn of(stream: Option<&mut ArrowArrayStream>) -> Option<&mut Self> {
        // SAFETY: only `produce_stream` hands out these callbacks, with a producer as private
        // data until `release` clears it. One thread at a time uses a stream.
        unsafe { stream?.private_data.cast::<Self>().as_mut() }
    }

    /// After a failure every call repeats it, so that it never looks like the end of the data.
    fn step(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> c_int {
        if self.failure.is_none()
            && let Err(error) = catch_panic(|| work(self))
        {
            let text = c_string(&format!("{}: {error}", error.code().name()));
            self.failure = Some((errno(&error), text));
            access(self.batches.take(), drop);
        }
        self.failure.as_ref().map_or(0, |(errno, _)| *errno)
    }

    fn next_array(&mut self) -> Result<FFI_ArrowArray> {
        let Some(batch) = self.batches.as_mut().and_then(Iterator::next).transpose()? else {
            self.batches = None;
            return Ok(FFI_ArrowArray::empty());
        };
        export_batch(&self.schema, batch)
    }
}

pub(super) fn export_batch(schema: &Schema, batch: Batch) -> Result<FFI_ArrowArray> {
    let fields = schema.fields();
    let matches = fields.len() == batch.columns.len()
        && fields.iter().zip(&batch.columns).all(|(field, column)| {
            field.data_type() == column.data_type() && column.len() == batch.rows
        });
    if !matches {
        return Err(Error::internal("a batch does not have the stream's schema"));
    }
    Ok(export_columns(batch.columns, batch.rows))
}

fn errno(error: &Error) -> c_int {
    match error.code() {
        ErrorCode::InvalidArgument | ErrorCode::InvalidState => libc::EINVAL,
        ErrorCode::NotFound | ErrorCode::SnapshotExpired => libc::ENOENT,
        ErrorCode::AlreadyExists => libc::EEXIST,
        ErrorCode::Unsupported => libc::ENOSYS,
        ErrorCode::Corrupt => libc::EBADMSG,
        ErrorCode::Unavailable => libc::EAGAIN,
        ErrorCode::PermissionDenied => libc::EACCES,
        ErrorCode::MemoryLimit => libc::ENOMEM,
        ErrorCode::Cancelled => libc::ECANCELED,
        ErrorCode::DeadlineExceeded => libc::ETIMEDOUT,
        ErrorCode::Io | ErrorCode::Conflict | ErrorCode::CommitUnknown | ErrorCode::Internal => {
            libc::EIO
        }
    }
}

extern "C" fn get_schema(
    stream: Option<&mut ArrowArrayStream>,
    out: Option<&mut FFI_ArrowSchema>,
) -> c_int {
    let (Some(producer), Some(out)) = (Producer::of(stream), out) else { return libc::EINVAL };
    fill(out, FFI_ArrowSchema::empty());
    producer.step(|producer| export_schema(&producer.schema).map(|schema| fill(out, schema)))
}

extern "C" fn get_next(
    stream: Option<&mut ArrowArrayStream>,
    out: Option<&mut FFI_ArrowArray>,
) -> c_int {
    let (Some(producer), Some(out)) = (Producer::of(stream), out) else { return libc::EINVAL };
    fill(out, FFI_ArrowArray::empty());
    producer.step(|producer| producer.next_array().map(|array| fill(out, array)))
}

extern "C" fn get_last_error(stream: Option<&mut ArrowArrayStream>) -> *const c_char {
    let failure = Producer::of(stream).and_then(|producer| producer.failure.as_ref());
    failure.map_or(null(), |(_, text)| text.as_ptr())
}

extern "C" fn release(stream: Option<&mut ArrowArrayStream>) {
    let Some(stream) = stream else { return };
    let producer = std::mem::replace(stream, RELEASED).private_data.cast::<Producer>();
    // SAFETY: the pointer came from `Box::into_raw`, and the stream no longer holds it.
    access((!producer.is_null()).then(|| unsafe { Box::from_raw(producer) }), drop);
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;
    use std::sync::Arc;

    use super::*;
    use crate::types::Batch;

    /// Streams one batch, then `second`, then more. Gives the errno and text of the failure.
    fn failure_of(second: impl FnOnce() -> Result<Batch> + Send + 'static) -> (c_int, String) {
        let batch = || Ok(Batch { columns: Vec::new(), rows: 1 });
        let batches = [batch()].into_iter().chain(std::iter::once_with(second)).chain([batch()]);
        let (mut stream, mut array) = (RELEASED, FFI_ArrowArray::empty());
        let work = || Ok((Arc::new(Schema::empty()), Box::new(batches) as BatchStream));
        assert!(produce_stream(Some(&mut stream), work).is_none());
        assert_eq!(get_next(Some(&mut stream), Some(&mut FFI_ArrowArray::empty())), 0);

        let errno = get_next(Some(&mut stream), Some(&mut array));
        assert_eq!(get_next(Some(&mut stream), Some(&mut array)), errno);
        assert!(array.is_released());
        // SAFETY: the text lives until the stream is released.
        let text = unsafe { CStr::from_ptr(get_last_error(Some(&mut stream))) };
        let text = text.to_str().unwrap().to_owned();
        release(Some(&mut stream));
        (errno, text)
    }

    #[test]
    fn every_code_survives_and_sticks() {
        for &code in ErrorCode::ALL {
            let (errno, text) = failure_of(move || Err(Error::new(code, "why")));
            assert_ne!(errno, 0);
            assert_eq!(text, format!("{}: why", code.name()));
        }
    }

    #[test]
    fn a_panic_with_a_zero_byte_becomes_an_error() {
        let failure = failure_of(|| panic!("a\0b"));
        assert_eq!(failure, (libc::EIO, r"INTERNAL: panic: a\0b".into()));
    }
}
