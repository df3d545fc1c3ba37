//! Options of the CSV, JSON and text files of format tables. Delimiters are taken untrimmed.

use super::RawOptions;
use crate::error::Result;

/// Spark's spellings, which Java accepts too. `seq` is spelled as in Java.
pub(super) const SHORT_KEYS: [&str; 9] = [
    "field-delimiter",
    "seq",
    "delimiter",
    "lineSep",
    "quote",
    "escape",
    "header",
    "nullvalue",
    "mode",
];

#[derive(Clone, Debug)]
pub(crate) struct TextOptions {
    pub(crate) line_delimiter: String,
    pub(crate) syntax: TextSyntax,
}

#[derive(Clone, Debug)]
pub(crate) enum TextSyntax {
    Csv(CsvOptions),
    Json { ignore_errors: bool },
    Lines,
}

#[derive(Clone, Debug)]
pub(crate) struct CsvOptions {
    pub(crate) delimiter: String,
    pub(crate) quote: Option<u8>,
    /// Never the quote, which can always be doubled.
    pub(crate) escape: Option<u8>,
    pub(crate) has_header: bool,
    pub(crate) null_literal: String,
    pub(crate) on_malformed: OnMalformed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnMalformed {
    Fail,
    Null,
    DropRow,
}

impl TextOptions {
    /// `None` for a format that is not text.
    pub(super) fn parse(raw: &RawOptions, format: &str) -> Result<Option<Self>> {
        let (key, syntax) = match format {
            "csv" => (
                raw.first_set("csv.line-delimiter", &["lineSep"]),
                TextSyntax::Csv(CsvOptions::parse(raw)?),
            ),
            "json" => {
                let ignore_errors = raw.value_or("json.ignore-parse-errors", false)?;
                ("json.line-delimiter", TextSyntax::Json { ignore_errors })
            }
            "text" => (raw.first_set("text.line-delimiter", &["lineSep"]), TextSyntax::Lines),
            _ => return Ok(None),
        };
        let line_delimiter = raw.text(key).unwrap_or("\n").to_owned();
        if line_delimiter.is_empty() {
            return Err(raw.refuse(key, "at least one character"));
        }
        if matches!(&syntax, TextSyntax::Csv(csv) if csv.delimiter.contains(&line_delimiter)) {
            return Err(raw.refuse(key, "something that is not in the field delimiter"));
        }
        Ok(Some(Self { line_delimiter, syntax }))
    }
}

impl CsvOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        let character = |key: &str, default: &str| match raw.text(key).unwrap_or(default).as_bytes()
        {
            [] | [0] => Ok(None),
            [byte] if !byte.is_ascii_whitespace() => Ok(Some(*byte)),
            _ => Err(raw.refuse(key, "one ASCII character, or nothing")),
        };
        let quote = character(raw.first_set("csv.quote-character", &["quote"]), "\"")?;
        let escape = character(raw.first_set("csv.escape-character", &["escape"]), "\\")?;
        let key = raw.first_set("csv.field-delimiter", &["field-delimiter", "seq", "delimiter"]);
        let delimiter = raw.text(key).unwrap_or(",");
        let is_taken = |byte| b"\r\n".contains(&byte) || [quote, escape].contains(&Some(byte));
        if delimiter.is_empty() || delimiter.bytes().any(is_taken) {
            return Err(raw.refuse(key, "characters other than line breaks, quote and escape"));
        }
        let modes = [
            ("failfast", OnMalformed::Fail),
            ("permissive", OnMalformed::Null),
            ("dropmalformed", OnMalformed::DropRow),
        ];
        let null_literal = raw.text(raw.first_set("csv.null-literal", &["nullvalue"]));
        Ok(Self {
            delimiter: delimiter.to_owned(),
            quote,
            escape: escape.filter(|_| escape != quote),
            has_header: raw.value_or(raw.first_set("csv.include-header", &["header"]), false)?,
            null_literal: null_literal.unwrap_or_default().to_owned(),
            on_malformed: (raw.choice(raw.first_set("csv.mode", &["mode"]), &modes)?)
                .unwrap_or(OnMalformed::Fail),
        })
    }
}
