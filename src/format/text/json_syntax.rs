//! Parses one line of JSON. Numbers stay text, since a DECIMAL has more digits than a float.

use std::borrow::Cow;

use crate::error::{Error, Result};

const MAX_DEPTH: usize = 100;

pub(super) type Members<'a> = Vec<(Cow<'a, str>, Node<'a>)>;

/// Arrays and objects come with their own text.
pub(super) enum Node<'a> {
    Null,
    Scalar(Cow<'a, str>),
    Array(&'a str, Vec<Node<'a>>),
    Object(&'a str, Members<'a>),
}

pub(super) fn parse_object(line: &str) -> Result<Members<'_>> {
    let mut parser = Parser { text: line, at: 0 };
    if parser.peek() != Some(b'{') {
        return Err(parser.expected("'{', as each line holds one object"));
    }
    let members = parser.members(0)?;
    if parser.peek().is_some() { Err(parser.expected("the end of the line")) } else { Ok(members) }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        Error::corrupt(match self.rest() {
            [] => format!("the line ends inside its JSON object; expected {what}"),
            _ => format!("malformed JSON at byte {}; expected {what}", self.at + 1),
        })
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.at = self.text.len() - self.rest().trim_ascii_start().len();
        self.rest().first().copied()
    }

    fn takes(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn value(&mut self, depth: usize) -> Result<Node<'a>> {
        if depth > MAX_DEPTH {
            return Err(Error::unsupported("JSON nested more than 100 levels deep"));
        }
        let (first, start) = (self.peek(), self.at);
        Ok(match first {
            Some(b'"') => Node::Scalar(self.string()?),
            Some(b'{') => {
                let members = self.members(depth)?;
                Node::Object(&self.text[start..self.at], members)
            }
            Some(b'[') => {
                let items = self.list(b']', |parser| parser.value(depth + 1))?;
                Node::Array(&self.text[start..self.at], items)
            }
            _ => self.word()?,
        })
    }

    fn members(&mut self, depth: usize) -> Result<Members<'a>> {
        self.list(b'}', |parser| {
            let name = parser.string()?;
            if !parser.takes(b':') {
                return Err(parser.expected("':'"));
            }
            Ok((name, parser.value(depth + 1)?))
        })
    }

    /// From an opening bracket to the closing one.
    fn list<T>(&mut self, close: u8, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.takes(close) {
            if !items.is_empty() && !self.takes(b',') {
                return Err(self.expected(&format!("',' or '{}'", char::from(close))));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Python writes `NaN` and `Infinity` without quotes.
    fn word(&mut self) -> Result<Node<'a>> {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let word = &self.text[self.at..][..self.rest().iter().take_while(is_part).count()];
        let digits = word.strip_prefix('-').unwrap_or(word);
        let is_number = digits.starts_with(|first: char| first.is_ascii_digit())
            && (digits.bytes().all(|byte| byte.is_ascii_digit()) || word.parse::<f64>().is_ok());
        let node = match word {
            "null" => Node::Null,
            "true" | "false" | "NaN" | "Infinity" | "-Infinity" => Node::Scalar(word.into()),
            _ if is_number => Node::Scalar(word.into()),
            _ => return Err(self.expected("a value")),
        };
        self.at += word.len();
        Ok(node)
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        if !self.takes(b'"') {
            return Err(self.expected("a name in double quotes"));
        }
        let (start, mut has_escapes) = (self.at, false);
        loop {
            let found = memchr::memchr2(b'"', b'\\', self.rest());
            self.at += found.unwrap_or(self.rest().len());
            match self.rest() {
                [b'"', ..] => break,
                [_, _, ..] => (self.at, has_escapes) = (self.at + 2, true),
                _ => return Err(self.expected("a closing quote")),
            }
        }
        self.at += 1;
        if !has_escapes {
            return Ok(self.text[start..self.at - 1].into());
        }
        serde_json::from_str::<String>(&self.text[start - 1..self.at]).map(Cow::Owned).map_err(
            |_| {
                self.at = start - 1;
                self.expected("a string with valid escapes")
            },
        )
    }
}
