//! Records of delimited fields.

use std::ops::Range;

use super::column::ColumnBuilder;
use super::decoder::{Decoded, Decoder};
use super::records::{BYTE_ORDER_MARK, LineEnd, Records, as_utf8};
use crate::error::{Error, Result};
use crate::options::{CsvOptions, OnMalformed};
use crate::types::DataField;

/// One record, with its quotes and escapes removed.
#[derive(Default)]
struct Fields {
    text: Vec<u8>,
    ranges: Vec<Range<usize>>,
    /// The places of the fields that had quotes.
    quoted: Vec<usize>,
    is_blank: bool,
    has_text_after_quote: bool,
}

#[derive(PartialEq)]
enum Quoting {
    None,
    Open,
    Closed,
}

impl Fields {
    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.ranges.iter().map(|range| &self.text[range.clone()])
    }

    /// A measure for [`Records::next`].
    fn split(
        &mut self,
        csv: &CsvOptions,
        line_end: &LineEnd,
        bytes: &[u8],
        is_all: bool,
    ) -> Result<Option<usize>> {
        let Some((content, length)) = line_end.first_line(bytes, is_all) else { return Ok(None) };
        self.text.clear();
        self.ranges.clear();
        self.quoted.clear();
        (self.is_blank, self.has_text_after_quote) = (false, false);
        let line = &bytes[..content];
        let holds = |byte: Option<u8>| byte.is_some_and(|b| memchr::memchr(b, line).is_some());
        match csv.delimiter.as_bytes() {
            [delimiter] if !holds(csv.quote) && !holds(csv.escape) => {
                self.text.extend_from_slice(line);
                let mut start = 0;
                for end in memchr::memchr_iter(*delimiter, line).chain([content]) {
                    self.ranges.push(std::mem::replace(&mut start, end + 1)..end);
                }
            }
            _ if line.trim_ascii().is_empty() && !holds(csv.delimiter.bytes().next()) => {
                self.text.extend_from_slice(line);
                self.ranges.push(0..content);
            }
            _ => return self.split_with_care(csv, line_end, bytes, is_all),
        }
        self.is_blank = self.ranges.len() == 1 && line.trim_ascii().is_empty();
        Ok(Some(length))
    }

    fn split_with_care(
        &mut self,
        csv: &CsvOptions,
        line_end: &LineEnd,
        bytes: &[u8],
        is_all: bool,
    ) -> Result<Option<usize>> {
        let (delimiter, text) = (csv.delimiter.as_bytes(), &mut self.text);
        let lookahead = delimiter.len().max(line_end.max_length()).max(2);
        let (mut at, mut start, mut quoting) = (0, 0, Quoting::None);
        let length = loop {
            let rest = &bytes[at..];
            let byte = match rest.first() {
                _ if rest.len() < lookahead && !is_all => return Ok(None),
                Some(byte) => *byte,
                None if quoting == Quoting::Open => {
                    return Err(Error::corrupt("a quote is opened and never closed"));
                }
                None => break at,
            };
            let (is_quote, is_escape) = (Some(byte) == csv.quote, Some(byte) == csv.escape);
            let can_protect = match quoting {
                Quoting::Open => is_quote || is_escape,
                _ => is_escape && text.len() > start,
            };
            let is_protected =
                |next: &&u8| Some(**next) == csv.quote || (is_escape && **next == byte);
            at += 1;
            if can_protect && let Some(next) = rest.get(1).filter(is_protected) {
                text.push(*next);
                at += 1;
            } else if quoting == Quoting::Open {
                if is_quote { quoting = Quoting::Closed } else { text.push(byte) }
            } else if let Some(length) = line_end.leading(rest) {
                break at - 1 + length;
            } else if byte == delimiter[0] && rest.starts_with(delimiter) {
                self.ranges.push(std::mem::replace(&mut start, text.len())..text.len());
                (at, quoting) = (at - 1 + delimiter.len(), Quoting::None);
            } else if quoting == Quoting::Closed {
                if !byte.is_ascii_whitespace() || self.has_text_after_quote {
                    self.has_text_after_quote = true;
                    text.push(byte);
                }
            } else if is_quote && text[start..].iter().rev().all(u8::is_ascii_whitespace) {
                text.truncate(start);
                self.quoted.push(self.ranges.len());
                quoting = Quoting::Open;
            } else {
                text.push(byte);
            }
        };
        self.ranges.push(start..text.len());
        Ok(Some(length))
    }
}

pub(super) struct CsvDecoder {
    options: CsvOptions,
    fields: Fields,
    /// The names of all columns.
    stored: Vec<String>,
    /// Each with its place in a record, if it has one.
    wanted: Vec<(String, Option<usize>)>,
    /// How many fields a record may have.
    width: usize,
    awaits_header: bool,
    /// Whether the null literal cannot be written without quotes, so that they prove no value.
    is_null_quoted: bool,
}

impl CsvDecoder {
    pub(super) fn new(
        options: &CsvOptions,
        line_delimiter: &str,
        stored: &[DataField],
        wanted: &[DataField],
    ) -> Self {
        let place = |field: &DataField| stored.iter().position(|other| other.id == field.id);
        Self {
            options: options.clone(),
            fields: Fields::default(),
            stored: stored.iter().map(|field| field.name.clone()).collect(),
            wanted: wanted.iter().map(|field| (field.name.clone(), place(field))).collect(),
            width: stored.len(),
            awaits_header: options.has_header,
            is_null_quoted: needs_quotes(&options.null_literal, options, line_delimiter),
        }
    }

    /// Java goes by position. So do we, unless the header puts some column elsewhere.
    fn take_header(&mut self) {
        let titles: Vec<_> = self.fields.iter().map(String::from_utf8_lossy).collect();
        let place = |name: &str| {
            let loosely = |title: &str| title.trim().to_lowercase() == name.to_lowercase();
            let exactly = titles.iter().position(|title| title == name);
            exactly.or_else(|| titles.iter().position(|title| loosely(title)))
        };
        if self.stored.iter().enumerate().any(|(own, name)| place(name).is_some_and(|at| at != own))
        {
            self.wanted.iter_mut().for_each(|(name, at)| *at = place(name));
        }
        (self.width, self.awaits_header) = (titles.len(), false);
    }

    fn check_shape(&self) -> Result<()> {
        if self.fields.has_text_after_quote {
            return Err(Error::corrupt("text follows a closing quote"));
        }
        if self.fields.iter().skip(self.width).any(|extra| !extra.is_empty()) {
            let (found, width) = (self.fields.ranges.len(), self.width);
            return Err(Error::corrupt(format_args!("{found} fields where {width} are expected")));
        }
        Ok(())
    }

    fn push(&self, place: Option<usize>, column: &mut ColumnBuilder) -> Result<()> {
        let Some(place) = place.filter(|place| *place < self.fields.ranges.len()) else {
            column.push_null();
            return Ok(());
        };
        let field = &self.fields.text[self.fields.ranges[place].clone()];
        let is_literal = field == self.options.null_literal.as_bytes();
        let is_quoted = || !self.is_null_quoted && self.fields.quoted.binary_search(&place).is_ok();
        let can_be_empty = || column.kind.is_text() || super::scalar::is_binary(column.kind);
        let is_null = (is_literal && !is_quoted()) || (field.is_empty() && !can_be_empty());
        match (!is_null).then(|| column.push_scalar(as_utf8(field)?)) {
            Some(Ok(())) => {}
            // Some writers quote every field, nulls too.
            Some(Err(error)) if !is_literal => return Err(error),
            _ => column.push_null(),
        }
        Ok(())
    }
}

fn with_advice(error: Error) -> Error {
    Error::corrupt(format_args!("{error} ('csv.mode' can tolerate this)"))
}

impl Decoder for CsvDecoder {
    fn decode(&mut self, records: &mut Records, columns: &mut [ColumnBuilder]) -> Result<Decoded> {
        let (fields, csv) = (&mut self.fields, &self.options);
        if records.next(|end, bytes, is_all| fields.split(csv, end, bytes, is_all))?.is_none() {
            return Ok(Decoded::EndOfFile);
        }
        // With a single column, a blank line is how a null is written.
        if self.fields.is_blank && (self.width > 1 || self.awaits_header) {
            return Ok(Decoded::Skipped);
        } else if self.awaits_header {
            self.take_header();
            return Ok(Decoded::Skipped);
        } else if self.options.on_malformed == OnMalformed::Fail {
            self.check_shape().map_err(with_advice)?;
        }
        for (index, (name, place)) in self.wanted.iter().enumerate() {
            let Err(error) = self.push(*place, &mut columns[index]) else { continue };
            match self.options.on_malformed {
                OnMalformed::Fail => {
                    return Err(with_advice(error.context(format_args!("column '{name}'"))));
                }
                OnMalformed::Null => columns[index].push_null(),
                OnMalformed::DropRow => {
                    columns[..index].iter_mut().for_each(ColumnBuilder::pop);
                    return Ok(Decoded::Skipped);
                }
            }
        }
        Ok(Decoded::Row)
    }
}

fn needs_quotes(text: &str, csv: &CsvOptions, line_delimiter: &str) -> bool {
    let ends = [csv.delimiter.as_bytes()[0], line_delimiter.as_bytes()[0], b'\r', b'\n'];
    let is_special = |byte| is_marker(byte, csv) || ends.contains(&byte);
    text.bytes().any(is_special) || text.starts_with(BYTE_ORDER_MARK)
}

fn is_marker(byte: u8, csv: &CsvOptions) -> bool {
    Some(byte) == csv.quote || Some(byte) == csv.escape
}

/// Quotes only where needed, and escapes as Java does. `is_alone` says that it is the whole line.
pub(super) fn write_field(
    out: &mut Vec<u8>,
    value: Option<&str>,
    is_alone: bool,
    csv: &CsvOptions,
    line_delimiter: &str,
) -> Result<()> {
    let text = value.unwrap_or(&csv.null_literal);
    let is_special = needs_quotes(text, csv, line_delimiter);
    let spells_null = value == Some(&csv.null_literal);
    if spells_null && (is_special || csv.quote.is_none()) {
        return Err(Error::invalid_argument(format_args!(
            "the value '{text}' would be read as null; set another 'csv.null-literal'"
        )));
    }
    // Java takes a blank line for a null.
    let is_blank_line =
        is_alone && value.is_some() && csv.quote.is_some() && text.trim().is_empty();
    if !(is_special || spells_null || is_blank_line) {
        out.extend_from_slice(text.as_bytes());
        return Ok(());
    }
    let quote = csv.quote.ok_or_else(|| {
        Error::invalid_argument("a value needs quotes, but 'csv.quote-character' is empty")
    })?;
    out.push(quote);
    for byte in text.bytes() {
        out.extend(is_marker(byte, csv).then_some(csv.escape.unwrap_or(quote)));
        out.push(byte);
    }
    out.push(quote);
    Ok(())
}
