//! The host's log.

/// The numbers are part of the C ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LogLevel {
    Debug = 1,
    Info = 2,
    Warn = 3,
}

pub(crate) trait Logger: Send + Sync {
    fn wants(&self, level: LogLevel) -> bool;
    fn log(&self, level: LogLevel, target: &str, message: &str);
}
