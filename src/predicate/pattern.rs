//! LIKE, and the three operators that are special cases of it.

use memchr::memmem::Finder;

use crate::error::{Error, Result};

/// The stretches between the `%` signs. The first is tied to the start, and the last to the end.
#[derive(Debug)]
pub(crate) struct Pattern {
    first: Stretch,
    /// Each with a searcher for the text that it starts with.
    middle: Vec<(Finder<'static>, Stretch)>,
    /// `None` if there is no `%`.
    last: Option<Stretch>,
}

/// Pieces of text, at least one, with a `_` between neighbours.
#[derive(Debug, PartialEq)]
struct Stretch(Vec<Vec<u8>>);

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.middle.iter(), other.middle.iter());
        (&self.first, &self.last) == (&other.first, &other.last)
            && ours.map(|(_, stretch)| stretch).eq(theirs.map(|(_, stretch)| stretch))
    }
}

impl Pattern {
    pub(super) fn like(pattern: &[u8]) -> Result<Self> {
        let (mut stretches, mut pieces, mut piece) = (Vec::new(), Vec::new(), Vec::new());
        let mut bytes = pattern.iter().copied();
        while let Some(byte) = bytes.next() {
            match byte {
                b'%' | b'_' => pieces.push(std::mem::take(&mut piece)),
                b'\\' => {
                    piece.push(bytes.next().filter(|next| b"%_\\".contains(next)).ok_or_else(
                        || Error::invalid_argument(r"in a LIKE pattern, \ must precede %, _ or \"),
                    )?)
                }
                _ => piece.push(byte),
            }
            if byte == b'%' {
                stretches.push(Stretch(std::mem::take(&mut pieces)));
            }
        }
        pieces.push(piece);
        stretches.push(Stretch(pieces));
        Ok(Self::new(stretches))
    }

    /// Plain text, with anything allowed before it, after it, or both.
    pub(super) fn around(text: &[u8], before: bool, after: bool) -> Self {
        let stretch = |text: &[u8]| Stretch(vec![text.to_vec()]);
        let parts =
            [before.then(|| stretch(b"")), Some(stretch(text)), after.then(|| stretch(b""))];
        Self::new(parts.into_iter().flatten().collect())
    }

    fn new(mut stretches: Vec<Stretch>) -> Self {
        let first = stretches.remove(0);
        let last = stretches.pop();
        let searchable = |stretch: Stretch| (Finder::new(&stretch.0[0]).into_owned(), stretch);
        Self { first, middle: stretches.into_iter().map(searchable).collect(), last }
    }

    /// What every matching text starts with.
    pub(crate) fn prefix(&self) -> &[u8] {
        &self.first.0[0]
    }

    /// Whether starting with the prefix is enough to match.
    pub(crate) fn is_prefix_test(&self) -> bool {
        let open_end = self.last.as_ref().is_some_and(|last| last.0 == [b""]);
        self.first.0.len() == 1 && self.middle.is_empty() && open_end
    }

    pub(crate) fn matches(&self, text: &[u8]) -> bool {
        let Some(rest) = self.first.strip_start(text) else { return false };
        let Some(last) = &self.last else { return rest.is_empty() };
        // The leftmost match of each stretch leaves the most room for those after it.
        let search = |rest, (finder, stretch): &(Finder<'_>, Stretch)| stretch.search(finder, rest);
        last.strip_end(rest).and_then(|rest| self.middle.iter().try_fold(rest, search)).is_some()
    }
}

fn starts_character(byte: &u8) -> bool {
    byte & 0xc0 != 0x80
}

fn skip_character(text: &[u8]) -> Option<&[u8]> {
    let rest = text.get(1..)?;
    Some(&rest[rest.iter().position(starts_character).unwrap_or(rest.len())..])
}

/// Java makes `_` the `.` of a regular expression, which matches none of these.
fn starts_with_line_break(text: &[u8]) -> bool {
    matches!(text, [b'\n' | b'\r', ..] | [0xc2, 0x85, ..] | [0xe2, 0x80, 0xa8 | 0xa9, ..])
}

impl Stretch {
    fn strip_start<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        for (index, piece) in self.0.iter().enumerate() {
            if index > 0 {
                text = skip_character(text).filter(|_| !starts_with_line_break(text))?;
            }
            if !piece.is_empty() {
                text = text.strip_prefix(piece.as_slice())?;
            }
        }
        Some(text)
    }

    fn strip_end<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        for (index, piece) in self.0.iter().rev().enumerate() {
            if index > 0 {
                let (rest, last) = text.split_at(text.iter().rposition(starts_character)?);
                text = (!starts_with_line_break(last)).then_some(rest)?;
            }
            if !piece.is_empty() {
                text = text.strip_suffix(piece.as_slice())?;
            }
        }
        Some(text)
    }

    /// What follows the leftmost match.
    fn search<'a>(&self, finder: &Finder<'_>, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[finder.find(text)?..];
            if let Some(rest) = self.strip_start(text) {
                return Some(rest);
            }
            text = skip_character(text)?;
        }
    }
}
