//! Parsing times with the numeric part of Java's `DateTimeFormatter` patterns.

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use crate::error::{Error, Result};

/// What Java takes for a partition's time when no formatter is set.
const DEFAULT_PATTERN: &str = "y-M-d[ H:m:s[.n]]";

pub(super) struct TimeFormat {
    tokens: Vec<Token>,
    /// Java's default takes up to two digits after the year, and carries what is too large over.
    is_default: bool,
}

enum Token {
    Literal(char),
    /// A pattern letter and how often it is repeated.
    Number(char, usize),
    /// The text may end here.
    Optional,
}

impl TimeFormat {
    pub(super) fn new(pattern: Option<&str>) -> Result<Self> {
        let mut tokens = Vec::new();
        let mut is_quoted = false;
        let mut letters = pattern.unwrap_or(DEFAULT_PATTERN).chars().peekable();
        while let Some(letter) = letters.next() {
            match letter {
                '\'' if letters.next_if_eq(&'\'').is_some() => tokens.push(Token::Literal('\'')),
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted => tokens.push(Token::Literal(letter)),
                '[' => tokens.push(Token::Optional),
                ']' if letters.peek().is_none_or(|next| *next == ']') => {}
                _ if letter.is_ascii_alphabetic() || letter == ']' => {
                    let width = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
                    if !"yuMdDHmsSn".contains(letter) || (letter == 'M' && width > 2) {
                        return Err(Error::unsupported(format_args!(
                            "option 'partition.timestamp-formatter' uses '{}'",
                            letter.to_string().repeat(width)
                        )));
                    }
                    tokens.push(Token::Number(letter, width));
                }
                _ => tokens.push(Token::Literal(letter)),
            }
        }
        Ok(Self { tokens, is_default: pattern.is_none() })
    }

    /// `None` unless the whole text matches and names a day.
    pub(super) fn parse(&self, mut text: &str) -> Option<NaiveDateTime> {
        let (mut year, mut month, mut day, mut day_of_year) = (None, None, None, None);
        let (mut hour, mut minute, mut second) = (0, 0, 0);
        for (index, token) in self.tokens.iter().enumerate() {
            let (letter, width) = match *token {
                Token::Optional if text.is_empty() => break,
                Token::Optional => continue,
                Token::Literal(letter) => {
                    text = text.strip_prefix(letter)?;
                    continue;
                }
                Token::Number(letter, width) => (letter, width),
            };
            let available = text.bytes().take_while(u8::is_ascii_digit).count();
            let length =
                if width == 1 { available.checked_sub(self.digits_after(index))? } else { width };
            if length > available || self.is_default && length > 2 && !"yn".contains(letter) {
                return None;
            }
            let value: u32 = text[..length].parse().ok()?;
            text = &text[length..];
            match letter {
                'y' | 'u' => year = Some(if width == 2 { 2000 + value } else { value }),
                'M' => month = Some(value),
                'd' => day = Some(value),
                'D' => day_of_year = Some(value),
                'H' => hour = value,
                'm' => minute = value,
                's' => second = value,
                _ => {}
            }
        }
        let year = i32::try_from(year?).ok().filter(|_| text.is_empty())?;
        if self.is_default {
            let december_before = NaiveDate::from_ymd_opt(year - 1, 12, 1)?;
            let first = december_before.checked_add_months(Months::new(month?))?;
            let seconds = ((day? * 24 + hour) * 60 + minute) * 60 + second;
            let later = TimeDelta::seconds(seconds.into()) - TimeDelta::days(1);
            return first.and_time(NaiveTime::MIN).checked_add_signed(later);
        }
        let date = match day_of_year {
            Some(ordinal) => NaiveDate::from_yo_opt(year, ordinal)?,
            None => clamped_date(year, month?, day?)?,
        };
        match (hour, minute, second) {
            (24, 0, 0) => date.and_time(NaiveTime::MIN).checked_add_signed(TimeDelta::days(1)),
            _ => date.and_hms_opt(hour, minute, second),
        }
    }

    /// The digits that belong to numbers which directly follow this one.
    fn digits_after(&self, index: usize) -> usize {
        let width = |token: &Token| match token {
            Token::Number(_, width) => Some(*width),
            _ => None,
        };
        self.tokens[index + 1..].iter().map_while(width).sum()
    }
}

/// With a formatter, Java reads 31 April as the month's last day.
fn clamped_date(year: i32, month: u32, day: u32) -> Option<NaiveDate> {
    let first = NaiveDate::from_ymd_opt(year, month, 1).filter(|_| day <= 31)?;
    first.with_day(day.min(first.num_days_in_month().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_as_java_does() {
        let cases = [
            (None, "2024-2-9", Some("2024-02-09 00:00:00")),
            (None, "2024-02-29 7:08:09.25", Some("2024-02-29 07:08:09")),
            (None, "2023-02-31", Some("2023-03-03 00:00:00")),
            (None, "2023-13-0 25:61:00", Some("2024-01-01 02:01:00")),
            (None, "2024-02-011", None),
            (None, "20240229", None),
            (None, "2024-02-29T07:08", None),
            (Some("yyyyMMdd"), "20240229", Some("2024-02-29 00:00:00")),
            (Some("yyyyMMdd"), "20230230", Some("2023-02-28 00:00:00")),
            (Some("yyyyMMdd"), "20241301", None),
            (Some("yyyyMMdd"), "2024022é", None),
            (Some("yyyyMMdd"), "202402290", None),
            (Some("yMMdd"), "20240229", Some("2024-02-29 00:00:00")),
            (Some("yyyyMM"), "202402", None),
            (Some("yy-DDD'T'HH"), "24-060T13", Some("2024-02-29 13:00:00")),
        ];
        for (pattern, text, expected) in cases {
            let parsed = TimeFormat::new(pattern).unwrap().parse(text);
            assert_eq!(parsed.map(|time| time.to_string()).as_deref(), expected, "{text}");
        }
        let refusal = TimeFormat::new(Some("dd MMM yyyy")).err().unwrap();
        assert!(refusal.to_string().contains("'MMM'"));
    }
}
