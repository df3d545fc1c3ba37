//! Dates, times and timestamps in Java's syntax, and the process's time zone.

use chrono::{DateTime, Datelike, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeZone, Timelike};

use super::pieces::{append, trim};
use crate::error::{Error, Result};

pub(in crate::types) const SECOND: i128 = 1_000_000_000;
pub(in crate::types) const MILLI: i128 = 1_000_000;
pub(in crate::types) const DAY: i128 = 86_400 * SECOND;

fn civil(nanos: i128) -> Result<NaiveDateTime> {
    let seconds = i64::try_from(nanos.div_euclid(SECOND)).ok();
    let time = seconds.and_then(|at| DateTime::from_timestamp(at, nanos.rem_euclid(SECOND) as u32));
    time.map(|time| time.naive_utc())
        .ok_or_else(|| Error::unsupported("a date more than 262,000 years away as text"))
}

fn zone_offset(instant: i128) -> i128 {
    let seconds = |at| Local.offset_from_utc_datetime(&at).local_minus_utc();
    i128::from(civil(instant).map_or(0, seconds)) * SECOND
}

/// The wall-clock time of an instant in the process's zone, which stands in for the JVM's.
pub(crate) fn to_local(instant: i128) -> i128 {
    instant + zone_offset(instant)
}

/// A time that the clocks skipped or repeated takes the offset from before the change.
pub(crate) fn from_local(local: i128) -> i128 {
    let candidates = [local - DAY, local + DAY].map(|near| local - zone_offset(near));
    candidates.into_iter().find(|instant| to_local(*instant) == local).unwrap_or(candidates[0])
}

/// Java keeps four digits of the year.
pub(super) fn write_date(out: &mut String, days: i64) -> Result<()> {
    let date = civil(i128::from(days) * DAY)?;
    let year = date.year().rem_euclid(10_000);
    append(out, format_args!("{year:04}-{:02}-{:02}", date.month(), date.day()));
    Ok(())
}

fn write_clock(out: &mut String, seconds: i64) {
    let (hour, minute) = (seconds / 3600 % 100, seconds / 60 % 60);
    append(out, format_args!("{hour:02}:{minute:02}:{:02}", seconds % 60));
}

/// The fraction ends after `precision` digits, or earlier where only zeros follow.
pub(super) fn write_time(out: &mut String, millis: i64, precision: u8) {
    let millis = if millis < 0 { millis.rem_euclid(86_400_000) } else { millis };
    write_clock(out, millis / 1000);
    if precision > 0 {
        let fraction = format!("{:03}", millis % 1000);
        let length = fraction.trim_end_matches('0').len().clamp(1, precision.into());
        append(out, format_args!(".{fraction:.length$}"));
    }
}

/// The fraction has `precision` digits, or more if the value has.
pub(super) fn write_timestamp(out: &mut String, nanos: i128, precision: u8) -> Result<()> {
    let time = civil(nanos)?;
    write_date(out, nanos.div_euclid(DAY) as i64)?;
    out.push(' ');
    write_clock(out, time.num_seconds_from_midnight().into());
    let (mut fraction, mut width) = (time.nanosecond(), 9);
    while width > usize::from(precision) && fraction % 10 == 0 {
        (fraction, width) = (fraction / 10, width - 1);
    }
    if width > 0 {
        append(out, format_args!(".{fraction:0width$}"));
    }
    Ok(())
}

/// `LocalDateTime.toString`: no zero seconds, and fractions in groups of three digits.
pub(super) fn iso_timestamp(nanos: i128) -> Result<String> {
    let text = format!("{:?}", civil(nanos)?);
    Ok(text.strip_suffix(":00").unwrap_or(&text).to_owned())
}

fn unsigned(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// Up to `N` numbers; those left out keep their defaults.
fn numbers<const N: usize>(text: &str, separator: char, mut parts: [u32; N]) -> Option<[u32; N]> {
    for (part, text) in parts.iter_mut().zip(text.splitn(N, separator)) {
        *part = unsigned(trim(text))?;
    }
    Some(parts)
}

fn days_since_1970(year: u32, month: u32, day: u32) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt(year.try_into().ok().filter(|y| *y <= 9999)?, month, day)?;
    Some(date.and_time(NaiveTime::MIN).and_utc().timestamp() / 86_400)
}

/// `year[-month[-day]]`, ignoring what follows a space.
pub(super) fn parse_date(text: &str) -> Option<i64> {
    let date = text.split(' ').next().filter(|date| !date.is_empty()).unwrap_or(text);
    let [year, month, day] = numbers(date, '-', [0, 1, 1])?;
    days_since_1970(year, month, day)
}

/// `hour[:minute[:second[.fraction]]][±hour[:minute]]` in milliseconds. Java adds the offset.
pub(super) fn parse_time(text: &str) -> Option<i64> {
    let (clock, sign, zone) = match (text.split_once('-'), text.split_once('+')) {
        (Some((clock, zone)), _) => (clock, -1, zone),
        (_, Some((clock, zone))) => (clock, 1, zone),
        _ => (text, 0, "0"),
    };
    let (clock, fraction) = match clock.split_once('.') {
        Some(parts) if parts.0.matches(':').count() == 2 => parts,
        _ => (clock, ""),
    };
    let [hour, minute, second] = numbers(clock, ':', [0; 3])?.map(i64::from);
    let [zone_hour, zone_minute] = numbers(zone, ':', [0; 2])?.map(i64::from);
    let minutes = hour * 60 + minute + sign * (zone_hour * 60 + zone_minute);
    let digits = trim(fraction).chars().map(|c| i64::from(c.to_digit(10).unwrap_or(0)));
    let tenths: i64 = digits.zip([1000, 100, 10, 1]).map(|(digit, weight)| digit * weight).sum();
    Some((((minutes * 60 + second) * 1000 + (tenths + 5) / 10) as i32).into())
}

/// `yyyy-m-d`, then nothing, ` h:m:s[.fraction]` or `Th:m[:s[.fraction]]`. Extra digits are cut.
pub(super) fn parse_timestamp(text: &str, precision: u8) -> Option<i128> {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "0:0:0"));
    let (clock, fraction) = time.split_once('.').unwrap_or((time, ""));
    let colons = clock.matches(':').count();
    let complete = colons == 2 || (colons == 1 && text.contains('T') && !time.contains('.'));
    let plain = date.find('-') == Some(4) && date.matches('-').count() == 2 && !time.contains(' ');
    if !complete || !plain || fraction.len() > 9 {
        return None;
    }
    let [year, month, day] = numbers(date, '-', [0; 3])?;
    let [hour, minute, second] = numbers(clock, ':', [0; 3])?.map(i128::from);
    let digits = if fraction.is_empty() { 0 } else { unsigned(fraction)? };
    let nanos = i128::from(digits) * 10i128.pow(9 - fraction.len() as u32);
    let of_day = (hour * 3600 + minute * 60 + second) * SECOND + nanos;
    if day > 31 || minute > 59 || second > 59 || of_day > DAY {
        return None;
    }
    // Java reads the 31st of a shorter month as its last day, and 24:00 as the next midnight.
    let days = (day.min(28)..=day).rev().find_map(|day| days_since_1970(year, month, day))?;
    Some(i128::from(days) * DAY + of_day - nanos % 10i128.pow(9 - u32::from(precision)))
}
