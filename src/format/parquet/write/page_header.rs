//! The header before each page. The parquet crate would write it without a checksum.

use parquet::column::page::Page;

use crate::types::{put_varint, zigzag};

/// The wire types of Thrift's compact protocol.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const I32: u8 = 5;
const STRUCT: u8 = 12;
const END: u8 = 0;

#[derive(Clone)]
pub(super) struct StoredPage {
    pub(super) header: Vec<u8>,
    pub(super) page: Page,
    /// Of the body.
    pub(super) uncompressed_bytes: usize,
}

impl StoredPage {
    pub(super) fn new(page: Page, uncompressed_bytes: usize) -> Self {
        let (body, mut header) = (page.buffer(), Vec::new());
        let (kind, checksum) = (page.page_type() as i32, crc32fast::hash(body) as i32);
        put_numbers(&mut header, &[kind, uncompressed_bytes as i32, body.len() as i32, checksum]);
        let (values, encoding) = (page.num_values() as i32, page.encoding() as i32);
        // The details are field 5, 7 or 8, and the checksum was field 4.
        match page {
            Page::DataPage { def_level_encoding, rep_level_encoding, .. } => {
                header.push(field(1, STRUCT));
                put_numbers(
                    &mut header,
                    &[values, encoding, def_level_encoding as i32, rep_level_encoding as i32],
                );
            }
            Page::DictionaryPage { .. } => {
                header.push(field(3, STRUCT));
                put_numbers(&mut header, &[values, encoding]);
            }
            Page::DataPageV2 {
                num_nulls,
                num_rows,
                def_levels_byte_len,
                rep_levels_byte_len,
                is_compressed,
                ..
            } => {
                header.push(field(4, STRUCT));
                put_numbers(&mut header, &[values, num_nulls as i32, num_rows as i32, encoding]);
                put_numbers(&mut header, &[def_levels_byte_len as i32, rep_levels_byte_len as i32]);
                header.push(field(1, if is_compressed { TRUE } else { FALSE }));
            }
        }
        header.extend([END, END]);
        Self { header, page, uncompressed_bytes }
    }

    pub(super) fn len(&self) -> usize {
        self.header.len() + self.page.buffer().len()
    }
}

/// `step` is how far the field's number lies above the one before.
fn field(step: u8, wire: u8) -> u8 {
    step << 4 | wire
}

/// As consecutive fields.
fn put_numbers(header: &mut Vec<u8>, numbers: &[i32]) {
    for number in numbers {
        header.push(field(1, I32));
        put_varint(header, zigzag((*number).into()));
    }
}
