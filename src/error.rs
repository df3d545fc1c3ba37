//! Errors, classed by what the caller should do next.

use std::any::Any;
use std::fmt::Display;
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_schema::ArrowError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub(crate) struct Error(Box<Failure>);

/// Boxed, so that a small `Result` is returned in registers.
#[derive(Clone, Debug)]
struct Failure {
    code: ErrorCode,
    message: Box<str>,
}

macro_rules! error_codes {
    ($($variant:ident = $number:literal, $name:literal, $constructor:ident;)*) => {
        /// The numbers are part of the C ABI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum ErrorCode {
            $($variant = $number,)*
        }

        impl ErrorCode {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The name with a zero byte after it.
            pub(crate) fn c_name(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!($name, "\0"),)*
                }
            }
        }

        #[allow(dead_code, reason = "every code gets a constructor, whichever features are on")]
        impl Error {
            $(
                #[cold]
                pub(crate) fn $constructor(message: impl Display) -> Self {
                    Self::new(ErrorCode::$variant, message)
                }
            )*
        }
    };
}

error_codes! {
    InvalidArgument = 1, "INVALID_ARGUMENT", invalid_argument;
    InvalidState = 2, "INVALID_STATE", invalid_state;
    NotFound = 3, "NOT_FOUND", not_found;
    AlreadyExists = 4, "ALREADY_EXISTS", already_exists;
    Unsupported = 5, "UNSUPPORTED", unsupported;
    Corrupt = 6, "CORRUPT", corrupt;
    Io = 7, "IO", io;
    Unavailable = 8, "UNAVAILABLE", unavailable;
    PermissionDenied = 9, "PERMISSION_DENIED", permission_denied;
    Conflict = 10, "CONFLICT", conflict;
    CommitUnknown = 11, "COMMIT_UNKNOWN", commit_unknown;
    SnapshotExpired = 12, "SNAPSHOT_EXPIRED", snapshot_expired;
    MemoryLimit = 13, "MEMORY_LIMIT", memory_limit;
    Cancelled = 14, "CANCELLED", cancelled;
    DeadlineExceeded = 15, "DEADLINE_EXCEEDED", deadline_exceeded;
    Internal = 16, "INTERNAL", internal;
}

impl Error {
    #[cold]
    pub(crate) fn new(code: ErrorCode, message: impl Display) -> Self {
        Self(Box::new(Failure { code, message: message.to_string().into() }))
    }

    pub(crate) fn code(&self) -> ErrorCode {
        self.0.code
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.0.code == ErrorCode::NotFound
    }

    /// Puts the file, option or column that the error is about before its message.
    #[cold]
    pub(crate) fn context(self, subject: impl Display) -> Self {
        Self::new(self.0.code, format_args!("{subject}: {}", self.0.message))
    }

    pub(crate) fn with_code(self, code: ErrorCode) -> Self {
        Self(Box::new(Failure { code, ..*self.0 }))
    }

    #[cold]
    pub(crate) fn column_too_large() -> Self {
        Self::unsupported("one column of a batch is over 2 GiB; lower 'read.batch-size'")
    }

    fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::internal(format_args!("panic: {}", text.unwrap_or("no message")))
    }
}

/// Kernels fail on our own mistakes. Code that feeds them stored bytes or a caller's arrays maps
/// the error to CORRUPT or INVALID_ARGUMENT itself.
impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::OffsetOverflowError(_) => Self::column_too_large(),
            _ => Self::internal(error),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(other) => other,
        };
        let code = match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => ErrorCode::NotFound,
            ErrorKind::AlreadyExists => ErrorCode::AlreadyExists,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                ErrorCode::PermissionDenied
            }
            ErrorKind::UnexpectedEof | ErrorKind::InvalidData => ErrorCode::Corrupt,
            ErrorKind::InvalidFilename => ErrorCode::InvalidArgument,
            _ => ErrorCode::Io,
        };
        Self::new(code, error)
    }
}

/// Lets an error keep its code on the way through `std::io` adapters.
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

pub(crate) trait ResultExt<T> {
    fn context<S: Display>(self, subject: impl FnOnce() -> S) -> Result<T>;

    /// Turns NOT_FOUND into `None`.
    fn optional(self) -> Result<Option<T>>;
}

impl<T, E: Into<Error>> ResultExt<T> for Result<T, E> {
    fn context<S: Display>(self, subject: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| error.into().context(subject()))
    }

    fn optional(self) -> Result<Option<T>> {
        match self.map_err(Into::into) {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Turns a panic into INTERNAL.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    silence_panics();
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(Error::from_panic(&*payload)))
}

/// Standard error is the host's. The hook belongs to this library's own copy of the Rust runtime.
fn silence_panics() {
    static SILENCED: std::sync::Once = std::sync::Once::new();
    if !cfg!(any(test, fuzzing)) && !std::thread::panicking() {
        SILENCED.call_once(|| std::panic::set_hook(Box::new(|_| {})));
    }
}
