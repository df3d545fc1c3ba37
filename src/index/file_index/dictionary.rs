//! A column as its distinct keys and a code for each row, from which row-level indexes are built.

use ahash::AHashMap;
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;

use super::key::{KeyType, column_bits};
use crate::error::{Error, Result};
use crate::types::Datum;

const NULL: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct DictionaryBuilder {
    numbers: AHashMap<i64, u32>,
    strings: AHashMap<Vec<u8>, u32>,
    string_bytes: usize,
    codes: Vec<u32>,
}

pub(super) struct Dictionary {
    pub(super) key: KeyType,
    /// Sorted. A key's code is its position.
    pub(super) keys: Vec<Datum<'static>>,
    codes: Vec<u32>,
}

impl DictionaryBuilder {
    pub(super) fn add(&mut self, column: &ArrayRef) -> Result<()> {
        if self.codes.len() + column.len() > i32::MAX as usize {
            return Err(Error::unsupported("a file index over more than 2^31 rows"));
        }
        let Self { numbers, strings, string_bytes, codes } = self;
        if let Some(texts) = column.as_string_opt::<i32>() {
            let mut code = |text: &str| {
                let next = strings.len() as u32;
                let known = strings.get(text.as_bytes()).copied();
                known.unwrap_or_else(|| {
                    *string_bytes += text.len();
                    *strings.entry(text.into()).or_insert(next)
                })
            };
            codes.extend(texts.iter().map(|text| text.map_or(NULL, &mut code)));
        } else {
            let mut code = |bits| {
                let next = numbers.len() as u32;
                *numbers.entry(bits).or_insert(next)
            };
            codes.extend(column_bits(column)?.iter().map(|bits| bits.map_or(NULL, &mut code)));
        }
        Ok(())
    }

    pub(super) fn memory_bytes(&self) -> usize {
        let slots = self.numbers.capacity() + self.strings.capacity();
        slots * size_of::<(Vec<u8>, u32)>() + self.string_bytes + size_of_val(&self.codes[..])
    }

    pub(super) fn finish(self, key: KeyType) -> Dictionary {
        let Self { numbers, strings, mut codes, .. } = self;
        let numbers = numbers.into_iter().map(|(bits, code)| (key.key_with_bits(bits), code));
        let strings = strings.into_iter().map(|(text, code)| (Datum::Bytes(text.into()), code));
        let mut entries: Vec<_> = numbers.chain(strings).collect();
        entries.sort_unstable();
        let mut ranks = vec![0; entries.len()];
        entries.iter().zip(0..).for_each(|((_, code), rank)| ranks[*code as usize] = rank);
        codes
            .iter_mut()
            .for_each(|code| *code = ranks.get(*code as usize).copied().unwrap_or(NULL));
        Dictionary { key, keys: entries.into_iter().map(|(key, _)| key).collect(), codes }
    }
}

impl Dictionary {
    pub(super) fn row_count(&self) -> usize {
        self.codes.len()
    }

    /// The position and code of each row that is not null.
    pub(super) fn rows(&self) -> impl Iterator<Item = (u32, usize)> + Clone {
        let present = (0..).zip(&self.codes).filter(|(_, code)| **code != NULL);
        present.map(|(row, code)| (row, *code as usize))
    }

    pub(super) fn null_rows(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.codes).filter(|(_, code)| **code == NULL).map(|(row, _)| row)
    }
}
