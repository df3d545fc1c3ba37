//! The counters of a scope. Each name ends in its unit and is part of the ABI.

macro_rules! metrics {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Metric {
            $($variant,)*
        }

        impl Metric {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn name(self) -> &'static std::ffi::CStr {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

metrics! {
    ReadRequests = c"io.read.requests",
    BytesRead = c"io.read.bytes",
    WriteRequests = c"io.write.requests",
    BytesWritten = c"io.write.bytes",
    OtherRequests = c"io.other.requests",
    HttpRequests = c"io.http.requests",
    RetriedRequests = c"io.retried.requests",
    MemoryReserved = c"memory.reserved.bytes",
    MemoryPeak = c"memory.peak.bytes",
    BytesSpilled = c"spill.written.bytes",
    ManifestsRead = c"scan.read.manifests",
    FilesPlanned = c"scan.planned.files",
    FilesRead = c"read.opened.files",
    RowsRead = c"read.returned.rows",
    RowsWritten = c"write.accepted.rows",
    FilesWritten = c"write.created.files",
    CommitAttempts = c"commit.attempts",
    CacheBytesRead = c"local-cache.read.bytes",
    CacheBytesWritten = c"local-cache.written.bytes",
    CacheFailures = c"local-cache.failed.attempts",
}
