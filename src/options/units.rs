//! Sizes and durations, with Java's units.

use std::fmt::{self, Display};
use std::time::Duration;

use super::OptionValue;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ByteSize(pub(crate) u64);

impl ByteSize {
    pub(crate) const fn kib(count: u64) -> Self {
        Self(count << 10)
    }

    pub(crate) const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    pub(crate) const fn gib(count: u64) -> Self {
        Self(count << 30)
    }
}

impl Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0)
    }
}

fn number_and_unit(text: &str) -> Option<(u64, String)> {
    let digits = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
    Some((text[..digits].parse().ok()?, text[digits..].trim().to_lowercase()))
}

impl OptionValue for ByteSize {
    const EXPECTED: &'static str = "a size such as 128 mb";

    fn parse(text: &str) -> Option<Self> {
        let (count, unit) = number_and_unit(text)?;
        let shift = match unit.as_str() {
            "" | "b" | "bytes" => 0,
            "k" | "kb" | "kibibytes" => 10,
            "m" | "mb" | "mebibytes" => 20,
            "g" | "gb" | "gibibytes" => 30,
            "t" | "tb" | "tebibytes" => 40,
            _ => return None,
        };
        count.checked_mul(1 << shift).filter(|bytes| *bytes <= i64::MAX as u64).map(Self)
    }
}

impl OptionValue for Duration {
    const EXPECTED: &'static str = "a duration such as 30 s or 1 h";

    fn parse(text: &str) -> Option<Self> {
        let (count, unit) = number_and_unit(text)?;
        let seconds = |each: u64| count.checked_mul(each).map(Self::from_secs);
        match unit.as_str() {
            "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => Some(Self::from_nanos(count)),
            "µs" | "micro" | "micros" | "microsecond" | "microseconds" => {
                Some(Self::from_micros(count))
            }
            "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => {
                Some(Self::from_millis(count))
            }
            "s" | "sec" | "secs" | "second" | "seconds" => seconds(1),
            "m" | "min" | "minute" | "minutes" => seconds(60),
            "h" | "hour" | "hours" => seconds(3600),
            "d" | "day" | "days" => seconds(86_400),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_durations_are_read_as_people_type_them() {
        for text in ["128 MB", "128mb", "128M", "131072 kb", "134217728"] {
            assert_eq!(ByteSize::parse(text), Some(ByteSize::mib(128)), "{text}");
        }
        for text in ["big", "-1", "1.5 gb", "99999999999 tb", ""] {
            assert_eq!(ByteSize::parse(text), None, "{text}");
        }
        for text in ["1 h", "60MIN", "3600 seconds", "3600000"] {
            assert_eq!(Duration::parse(text), Some(Duration::from_secs(3600)), "{text}");
        }
    }
}
