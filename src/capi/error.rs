//! Errors as handles, and their codes.

use std::ffi::c_char;

use super::boundary::{Text, access, code_of, destroy, paimon_error};
use crate::error::{Error, ErrorCode};

/// What `paimon_error_code` gives for NULL.
pub const PAIMON_OK: i32 = 0;
/// An argument, option or batch is wrong. Nothing was changed.
pub const PAIMON_INVALID_ARGUMENT: i32 = 1;
/// The handle, or what it names, is in no state for this: it failed earlier, was inherited through
/// `fork`, or is a database that still has tables, for instance.
pub const PAIMON_INVALID_STATE: i32 = 2;
/// A database, table, branch, snapshot or file does not exist.
pub const PAIMON_NOT_FOUND: i32 = 3;
/// The name is taken.
pub const PAIMON_ALREADY_EXISTS: i32 = 4;
/// The request is valid, but needs a feature that this library lacks.
pub const PAIMON_UNSUPPORTED: i32 = 5;
/// Stored bytes are damaged.
pub const PAIMON_CORRUPT: i32 = 6;
/// Storage failed.
pub const PAIMON_IO: i32 = 7;
/// A passing failure, worth retrying.
pub const PAIMON_UNAVAILABLE: i32 = 8;
/// Storage or the catalog refused access.
pub const PAIMON_PERMISSION_DENIED: i32 = 9;
/// Another commit got in the way. Nothing was published.
pub const PAIMON_CONFLICT: i32 = 10;
/// The commit may have been published. Keep its files and call `paimon_commit_filter_and_apply`.
pub const PAIMON_COMMIT_UNKNOWN: i32 = 11;
/// The snapshot, or a file of it, has expired.
pub const PAIMON_SNAPSHOT_EXPIRED: i32 = 12;
/// The memory limit would be passed.
pub const PAIMON_MEMORY_LIMIT: i32 = 13;
/// The work was cancelled.
pub const PAIMON_CANCELLED: i32 = 14;
/// The deadline has passed.
pub const PAIMON_DEADLINE_EXCEEDED: i32 = 15;
/// A fault in this library.
pub const PAIMON_INTERNAL: i32 = 16;

// cbindgen needs the numbers written out, so the compiler compares them with the core's.
const _: () = {
    assert!(PAIMON_INVALID_ARGUMENT == ErrorCode::InvalidArgument as i32);
    assert!(PAIMON_INVALID_STATE == ErrorCode::InvalidState as i32);
    assert!(PAIMON_NOT_FOUND == ErrorCode::NotFound as i32);
    assert!(PAIMON_ALREADY_EXISTS == ErrorCode::AlreadyExists as i32);
    assert!(PAIMON_UNSUPPORTED == ErrorCode::Unsupported as i32);
    assert!(PAIMON_CORRUPT == ErrorCode::Corrupt as i32);
    assert!(PAIMON_IO == ErrorCode::Io as i32);
    assert!(PAIMON_UNAVAILABLE == ErrorCode::Unavailable as i32);
    assert!(PAIMON_PERMISSION_DENIED == ErrorCode::PermissionDenied as i32);
    assert!(PAIMON_CONFLICT == ErrorCode::Conflict as i32);
    assert!(PAIMON_COMMIT_UNKNOWN == ErrorCode::CommitUnknown as i32);
    assert!(PAIMON_SNAPSHOT_EXPIRED == ErrorCode::SnapshotExpired as i32);
    assert!(PAIMON_MEMORY_LIMIT == ErrorCode::MemoryLimit as i32);
    assert!(PAIMON_CANCELLED == ErrorCode::Cancelled as i32);
    assert!(PAIMON_DEADLINE_EXCEEDED == ErrorCode::DeadlineExceeded as i32);
    assert!(PAIMON_INTERNAL == ErrorCode::Internal as i32);
};

/// Makes an error for a callback to return, or for you to destroy. An unknown code becomes
/// INTERNAL, and a NULL message an empty one. Never returns NULL.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_error_new(code: i32, message: Text) -> Box<paimon_error> {
    let message = match message.optional("message") {
        Ok(message) => message.unwrap_or_default(),
        Err(_) => "a message that is not UTF-8",
    };
    paimon_error::boxed(Error::new(code_of(code).unwrap_or(ErrorCode::Internal), message))
}

/// The code, such as `PAIMON_NOT_FOUND`; `PAIMON_OK` for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_error_code(error: Option<&paimon_error>) -> i32 {
    access(error, |error| error.code as i32)
}

/// Names the file or option at fault, without secrets. Lives as long as the error. The wording
/// may change between versions.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_error_message(error: Option<&paimon_error>) -> *const c_char {
    access(error, |error| error.message.as_ptr())
}

/// A code's name, such as "NOT_FOUND", or NULL if there is no such code. Never freed.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_error_code_name(code: i32) -> *const c_char {
    if code == PAIMON_OK {
        return c"OK".as_ptr();
    }
    access(code_of(code), |code| code.c_name().as_ptr().cast())
}

/// The code in the text of an Arrow stream's `get_last_error`, also after Arrow C++ has put its
/// own prefix before it. `PAIMON_OK` for NULL; INTERNAL if the text names no code.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_error_code_from_text(text: Text) -> i32 {
    let named = |word: &str| ErrorCode::ALL.iter().find(|code| word == code.name());
    match text.optional("text") {
        Ok(None) => PAIMON_OK,
        Ok(Some(text)) => (text.split_whitespace())
            .find_map(|word| named(word.strip_suffix(':')?))
            .map_or(PAIMON_INTERNAL, |code| *code as i32),
        Err(_) => PAIMON_INTERNAL,
    }
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_error_destroy(error: Option<Box<paimon_error>>) {
    destroy(error);
}
