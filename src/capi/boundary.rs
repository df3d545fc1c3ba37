//! The panic guard and the pointer conversions of every export.
//!
//! Signatures carry the contract, so that most exports are safe code: `Option<&T>` is a borrowed
//! `const T *`, `Option<&mut T>` a `T *`, and `Option<Box<T>>` a handle that changes hands.

use std::ffi::{CStr, CString, c_char};
use std::marker::PhantomData;

use crate::error::{Error, ErrorCode, Result, catch_panic};

/// `paimon_error *`, which is NULL on success.
pub type Status = Option<Box<paimon_error>>;

/// Runs the body of a fallible export.
pub(super) fn guard(work: impl FnOnce() -> Result<()>) -> Status {
    catch_panic(work).err().map(paimon_error::boxed)
}

/// Like [`guard`], for a result by value. `out` is only written, and is zero after a failure.
pub(super) fn produce<T: Default>(out: Option<&mut T>, work: impl FnOnce() -> Result<T>) -> Status {
    guard(|| {
        let out = required(out, "out")?;
        *out = T::default();
        *out = work()?;
        Ok(())
    })
}

/// Like [`guard`], for a result that becomes the caller's handle.
pub(super) fn produce_handle<T>(
    out: Option<&mut *mut T>,
    work: impl FnOnce() -> Result<T>,
) -> Status {
    produce(out, || Ok(Box::into_raw(Box::new(work()?))))
}

/// Zeroes an output other than the last, so that it is zero after any failure.
pub(super) fn cleared<T: Default>(out: Option<&mut T>) -> Option<&mut T> {
    let out = out?;
    *out = T::default();
    Some(out)
}

/// Runs the body of an accessor, which answers zero or NULL for a NULL handle.
pub(super) fn access<H, T: Default>(handle: Option<H>, get: impl FnOnce(H) -> T) -> T {
    catch_panic(|| Ok(handle.map(get))).ok().flatten().unwrap_or_default()
}

pub(super) fn destroy<T>(handle: Option<Box<T>>) {
    access(handle, drop);
}

pub(super) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::invalid_argument(format_args!("'{name}' is NULL")))
}

/// A `const char *` argument: NULL, or NUL-terminated for as long as the call lasts.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    pub(super) fn optional(self, name: &str) -> Result<Option<&'a str>> {
        if self.0.is_null() {
            return Ok(None);
        }
        // SAFETY: only C callers make a `Text`, and they promise a terminated string.
        let text = unsafe { CStr::from_ptr(self.0) }.to_str();
        text.map(Some).map_err(|_| Error::invalid_argument(format_args!("'{name}' is not UTF-8")))
    }

    pub(super) fn get(self, name: &str) -> Result<&'a str> {
        required(self.optional(name)?, name)
    }
}

/// A zero byte would cut the text short, so it is spelled out.
pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// An array argument. An empty one may be NULL.
///
/// # Safety
/// Unless NULL, `first` points to `count` values that outlive `'a`.
pub(super) unsafe fn items<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    required((!first.is_null()).then_some(()), name)?;
    if count > isize::MAX as usize / size_of::<T>().max(1) {
        return Err(Error::invalid_argument(format_args!("'{name}' cannot have {count} items")));
    }
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { std::slice::from_raw_parts(first, count) })
}

/// Copies an array of strings.
///
/// # Safety
/// As for [`items`].
pub(super) unsafe fn texts(first: *const Text, count: usize, name: &str) -> Result<Vec<String>> {
    // SAFETY: the caller's promise.
    let texts = unsafe { items(first, count, name) }?;
    texts.iter().map(|text| text.get(name).map(str::to_owned)).collect()
}

/// Why a call failed. Shared between threads.
pub struct paimon_error {
    pub(super) code: ErrorCode,
    pub(super) message: CString,
}

impl paimon_error {
    pub(super) fn boxed(error: Error) -> Box<Self> {
        Box::new(Self { code: error.code(), message: c_string(&error.to_string()) })
    }

    /// Takes over what a callback has returned.
    ///
    /// # Safety
    /// `returned` is NULL, or an error of ours that nobody else will destroy.
    pub(super) unsafe fn adopt(returned: *mut Self) -> Result<(), Error> {
        if returned.is_null() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let error = unsafe { Box::from_raw(returned) };
        Err(Error::new(error.code, error.message.to_string_lossy()))
    }

    /// For an error that a callback returned.
    pub(super) fn into_error(self) -> Error {
        Error::new(self.code, self.message.to_string_lossy())
    }
}

pub(super) fn code_of(number: i32) -> Option<ErrorCode> {
    ErrorCode::ALL.iter().copied().find(|code| *code as i32 == number)
}

/// The body of an accessor whose value may be unknown. `out` is then zero.
pub(super) fn if_known<H, T: Default>(
    handle: Option<H>,
    out: Option<&mut T>,
    get: impl FnOnce(H) -> Option<T>,
) -> bool {
    access(handle.zip(cleared(out)), |(handle, out)| {
        get(handle).map(|value| *out = value).is_some()
    })
}
