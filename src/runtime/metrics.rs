//! The counters of a scope. Each name ends in its unit and is part of the ABI.

macro_rules! metrics {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Metric {
            $($variant,)*
        }

        impl Metric {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

metrics! {
    ReadRequests = "io.read.requests",
    BytesRead = "io.read.bytes",
    WriteRequests = "io.write.requests",
    BytesWritten = "io.write.bytes",
    OtherRequests = "io.other.requests",
    MemoryReserved = "memory.reserved.bytes",
    MemoryPeak = "memory.peak.bytes",
    BytesSpilled = "spill.written.bytes",
    ManifestsRead = "scan.read.manifests",
    FilesPlanned = "scan.planned.files",
    FilesRead = "read.opened.files",
    RowsRead = "read.returned.rows",
    RowsWritten = "write.accepted.rows",
    FilesWritten = "write.created.files",
    CommitAttempts = "commit.attempts",
}
