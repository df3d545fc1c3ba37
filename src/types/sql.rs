//! Types as SQL text, such as `DECIMAL(15, 2) NOT NULL`.

use std::fmt::{self, Display, Formatter};
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::{DataField, DataType, MAX_LENGTH, MAX_TYPE_DEPTH, MAX_VECTOR_LENGTH, TypeKind};
use crate::error::{Error, Result};

impl Display for TypeKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean => f.write_str("BOOLEAN"),
            Self::TinyInt => f.write_str("TINYINT"),
            Self::SmallInt => f.write_str("SMALLINT"),
            Self::Int => f.write_str("INT"),
            Self::BigInt => f.write_str("BIGINT"),
            Self::Float => f.write_str("FLOAT"),
            Self::Double => f.write_str("DOUBLE"),
            Self::Decimal { precision, scale } => write!(f, "DECIMAL({precision}, {scale})"),
            Self::Char(length) => write!(f, "CHAR({length})"),
            Self::VarChar(MAX_LENGTH) => f.write_str("STRING"),
            Self::VarChar(length) => write!(f, "VARCHAR({length})"),
            Self::Binary(length) => write!(f, "BINARY({length})"),
            Self::VarBinary(MAX_LENGTH) => f.write_str("BYTES"),
            Self::VarBinary(length) => write!(f, "VARBINARY({length})"),
            Self::Date => f.write_str("DATE"),
            Self::Time(precision) => write!(f, "TIME({precision})"),
            Self::Timestamp(precision) => write!(f, "TIMESTAMP({precision})"),
            Self::TimestampLtz(precision) => {
                write!(f, "TIMESTAMP({precision}) WITH LOCAL TIME ZONE")
            }
            Self::Variant => f.write_str("VARIANT"),
            Self::Blob => f.write_str("BLOB"),
            Self::Geospatial(text) => f.write_str(text),
            Self::Array(element) => write!(f, "ARRAY<{element}>"),
            Self::Vector(element, length) => write!(f, "VECTOR<{element}, {length}>"),
            Self::Multiset(element) => write!(f, "MULTISET<{element}>"),
            Self::Map(key, value) => write!(f, "MAP<{key}, {value}>"),
            Self::Row(fields) => {
                let fields: Vec<String> = fields.iter().map(DataField::to_string).collect();
                write!(f, "ROW<{}>", fields.join(", "))
            }
        }
    }
}

impl Display for DataType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind, if self.nullable { "" } else { " NOT NULL" })
    }
}

impl Display for DataField {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", self.name.replace('`', "``"), self.data_type)
    }
}

/// Besides what Java stores, this takes `ARRAY<..>`, `MULTISET<..>`, `MAP<..>` and `ROW<..>`.
/// The fields of such a row are numbered from 0, so a table's schema must assign their ids.
impl FromStr for DataType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text, next_field_id: 0 };
        let parsed = parser.data_type(0).and_then(|parsed| match parser.rest.trim() {
            "" => Ok(parsed),
            rest => Err(Error::invalid_argument(format_args!("unexpected '{rest:.40}'"))),
        });
        parsed.map_err(|error| error.context(format_args!("type '{text:.200}'")))
    }
}

pub(super) fn too_deep() -> Error {
    Error::unsupported(format_args!("types nest more than {MAX_TYPE_DEPTH} levels deep"))
}

struct Parser<'a> {
    rest: &'a str,
    next_field_id: i32,
}

impl<'a> Parser<'a> {
    fn data_type(&mut self, depth: usize) -> Result<DataType> {
        if depth > MAX_TYPE_DEPTH {
            return Err(too_deep());
        }
        let mut kind = self.kind(depth)?;
        loop {
            let nullable = !self.accept("NOT NULL");
            if nullable {
                self.accept("NULL");
            }
            let parsed = DataType { kind, nullable };
            kind = if self.accept("ARRAY") {
                TypeKind::Array(Box::new(parsed))
            } else if self.accept("MULTISET") {
                TypeKind::Multiset(Box::new(parsed))
            } else {
                return Ok(parsed);
            };
            if depth + kind.depth() > MAX_TYPE_DEPTH {
                return Err(too_deep());
            }
        }
    }

    fn kind(&mut self, depth: usize) -> Result<TypeKind> {
        let name = self.token().to_ascii_uppercase();
        if !matches!(name.as_str(), "ARRAY" | "MULTISET" | "VECTOR" | "MAP" | "ROW") {
            return self.scalar(&name);
        }
        self.expect("<")?;
        let kind = if name == "ROW" {
            TypeKind::Row(self.row_fields(depth + 1)?)
        } else {
            let first = Box::new(self.data_type(depth + 1)?);
            match name.as_str() {
                "ARRAY" => TypeKind::Array(first),
                "MULTISET" => TypeKind::Multiset(first),
                "VECTOR" => {
                    self.expect(",")?;
                    TypeKind::Vector(first, self.number(1..=MAX_VECTOR_LENGTH)?)
                }
                _ => {
                    self.expect(",")?;
                    TypeKind::Map(first, Box::new(self.data_type(depth + 1)?))
                }
            }
        };
        self.expect(">")?;
        Ok(kind)
    }

    fn scalar(&mut self, name: &str) -> Result<TypeKind> {
        Ok(match name {
            "BOOLEAN" => TypeKind::Boolean,
            "TINYINT" => TypeKind::TinyInt,
            "SMALLINT" => TypeKind::SmallInt,
            "INT" | "INTEGER" => TypeKind::Int,
            "BIGINT" => TypeKind::BigInt,
            "FLOAT" => TypeKind::Float,
            "DOUBLE" => {
                self.accept("PRECISION");
                TypeKind::Double
            }
            "DECIMAL" | "DEC" | "NUMERIC" => self.decimal()?,
            "CHAR" => TypeKind::Char(self.parameter(1..=MAX_LENGTH, 1)?),
            "VARCHAR" => TypeKind::VarChar(self.parameter(1..=MAX_LENGTH, 1)?),
            "STRING" => TypeKind::STRING,
            "BINARY" => TypeKind::Binary(self.parameter(1..=MAX_LENGTH, 1)?),
            "VARBINARY" => TypeKind::VarBinary(self.parameter(1..=MAX_LENGTH, 1)?),
            "BYTES" => TypeKind::BYTES,
            "DATE" => TypeKind::Date,
            "TIME" => {
                let precision = self.parameter(0..=9, 0)? as u8;
                self.accept("WITHOUT TIME ZONE");
                TypeKind::Time(precision)
            }
            "TIMESTAMP" | "TIMESTAMP_LTZ" => {
                let precision = self.parameter(0..=9, 6)? as u8;
                if name == "TIMESTAMP_LTZ" || self.accept("WITH LOCAL TIME ZONE") {
                    TypeKind::TimestampLtz(precision)
                } else {
                    self.accept("WITHOUT TIME ZONE");
                    TypeKind::Timestamp(precision)
                }
            }
            "VARIANT" => TypeKind::Variant,
            "BLOB" => TypeKind::Blob,
            "GEOMETRY" | "GEOGRAPHY" => {
                TypeKind::Geospatial([name, self.parameters_as_text()?].concat().into())
            }
            _ => return Err(Error::unsupported(format_args!("'{name:.40}' is no known type"))),
        })
    }

    fn decimal(&mut self) -> Result<TypeKind> {
        let (mut precision, mut scale) = (10, 0);
        if self.accept("(") {
            precision = self.number(1..=38)?;
            if self.accept(",") {
                scale = self.number(0..=precision)?;
            }
            self.expect(")")?;
        }
        Ok(TypeKind::Decimal { precision: precision as u8, scale: scale as u8 })
    }

    /// With their parentheses, or nothing. Quoted text may hold more of those.
    fn parameters_as_text(&mut self) -> Result<&'a str> {
        let (text, mut open_quote) = (self.rest.trim_start(), None);
        if !text.starts_with('(') {
            return Ok("");
        }
        for (at, character) in text.char_indices() {
            match (character, open_quote) {
                (')', None) => {
                    self.rest = &text[at + 1..];
                    return Ok(&text[..=at]);
                }
                ('\'' | '`', None) => open_quote = Some(character),
                _ => open_quote = open_quote.filter(|quote| *quote != character),
            }
        }
        Err(Error::invalid_argument(format_args!("expected ')' after '{text:.40}'")))
    }

    fn row_fields(&mut self, depth: usize) -> Result<Vec<DataField>> {
        let mut fields = Vec::new();
        while !self.rest.trim_start().starts_with('>') {
            if !fields.is_empty() {
                self.expect(",")?;
            }
            let (id, name) = (self.next_field_id, self.field_name()?);
            self.next_field_id += 1;
            fields.push(DataField::new(id, name, self.data_type(depth)?));
        }
        Ok(fields)
    }

    fn field_name(&mut self) -> Result<String> {
        if !self.accept("`") {
            return Ok(self.token().to_owned());
        }
        let mut name = String::new();
        loop {
            let (part, rest) = (self.rest.split_once('`'))
                .ok_or_else(|| Error::invalid_argument("a quoted name does not end"))?;
            name.push_str(part);
            self.rest = rest.strip_prefix('`').unwrap_or(rest);
            if self.rest.len() == rest.len() {
                return Ok(name);
            }
            name.push('`');
        }
    }

    fn parameter(&mut self, allowed: RangeInclusive<u32>, default: u32) -> Result<u32> {
        if !self.accept("(") {
            return Ok(default);
        }
        let value = self.number(allowed)?;
        self.expect(")")?;
        Ok(value)
    }

    fn number(&mut self, allowed: RangeInclusive<u32>) -> Result<u32> {
        let token = self.token();
        token.parse().ok().filter(|value| allowed.contains(value)).ok_or_else(|| {
            let (low, high) = allowed.into_inner();
            Error::invalid_argument(format_args!("'{token:.40}' is not from {low} to {high}"))
        })
    }

    /// A word, or one other character.
    fn token(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let word = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (token, rest) = text.split_at(word.max(text.chars().next().map_or(0, char::len_utf8)));
        self.rest = rest;
        token
    }

    fn accept(&mut self, phrase: &str) -> bool {
        let before = self.rest;
        let found = phrase.split(' ').all(|word| self.token().eq_ignore_ascii_case(word));
        if !found {
            self.rest = before;
        }
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.accept(symbol) {
            return Ok(());
        }
        Err(Error::invalid_argument(format_args!("expected '{symbol}' at '{:.40}'", self.rest)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorCode;

    #[test]
    fn spellings_become_javas() {
        for (typed, stored) in [
            ("integer not  null", "INT NOT NULL"),
            ("Numeric(15,2)", "DECIMAL(15, 2)"),
            ("varchar(2147483647)", "STRING"),
            ("TIME", "TIME(0)"),
            ("timestamp_ltz", "TIMESTAMP(6) WITH LOCAL TIME ZONE"),
            ("INT NOT NULL ARRAY", "ARRAY<INT NOT NULL>"),
            (
                "GEOGRAPHY(OGC:CRS84, spherical) NOT NULL",
                "GEOGRAPHY(OGC:CRS84, spherical) NOT NULL",
            ),
            ("map<geometry,char>", "MAP<GEOMETRY, CHAR(1)>"),
            ("row<a geometry ('x'')'),b dec(3)>", "ROW<`a` GEOMETRY('x'')'), `b` DECIMAL(3, 0)>"),
            ("map<string,row<a int,`b``c` bytes>>", "MAP<STRING, ROW<`a` INT, `b``c` BYTES>>"),
        ] {
            assert_eq!(typed.parse::<DataType>().unwrap().to_string(), stored);
        }
    }

    #[test]
    fn bad_types_are_refused() {
        let code = |text: &str| text.parse::<DataType>().unwrap_err().code();
        for text in ["DECIMAL(39)", "DECIMAL(3, 4)", "TIMESTAMP(10)", "INT INT", "ARRAY<INT"] {
            assert_eq!(code(text), ErrorCode::InvalidArgument, "{text}");
        }
        assert_eq!(code("GEOMETRY('x)"), ErrorCode::InvalidArgument);
        assert_eq!(code("VECTOR<FLOAT, 65537>"), ErrorCode::InvalidArgument);
        let suffixes = " ARRAY".repeat(20);
        assert_eq!(code(&format!("ARRAY<INT{suffixes}>{suffixes}")), ErrorCode::Unsupported);
        assert_eq!(code("INTERVAL"), ErrorCode::Unsupported);
        assert_eq!(code(&"ARRAY<".repeat(100_000)), ErrorCode::Unsupported);
        assert_eq!(code(&format!("INT{}", " ARRAY".repeat(100_000))), ErrorCode::Unsupported);
    }
}
