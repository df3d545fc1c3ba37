//! LZO1X. ORC C++ misreads the matches of two and three bytes that other encoders use, so this one
//! writes only literals and longer matches within 16 KiB.

use super::damage::damaged;
use crate::error::Result;
use crate::format::guard::foreign;

const SHORTEST_MATCH: usize = 4;
const FARTHEST_MATCH: usize = 1 << 14;
const HASH_BITS: u32 = 13;
const END: [u8; 3] = [0x11, 0, 0];

pub(super) fn decompress(input: &[u8]) -> Result<Vec<u8>> {
    foreign(|| lzokay_native::decompress_all(input, None).map_err(damaged))
}

pub(super) fn compress(input: &[u8], output: &mut Vec<u8>) {
    let mut last_seen = vec![0_usize; 1 << HASH_BITS];
    // The bytes before `done` are written.
    let (mut done, mut at) = (0, 0);
    while let Some(word) = input[at..].first_chunk::<SHORTEST_MATCH>() {
        let hash = u32::from_le_bytes(*word).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS);
        let earlier = std::mem::replace(&mut last_seen[hash as usize], at);
        if !(1..=FARTHEST_MATCH).contains(&(at - earlier)) || !input[earlier..].starts_with(word) {
            at += 1;
            continue;
        }
        let length = input[at..].iter().zip(&input[earlier..]).take_while(|(a, b)| a == b).count();
        put_literals(output, &input[done..at], done == 0);
        put_count(output, 0x20, 0x1f, length - 2);
        output.extend((((at - earlier - 1) << 2) as u16).to_le_bytes());
        at += length;
        done = at;
    }
    put_literals(output, &input[done..], done == 0);
    output.extend(END);
}

fn put_literals(output: &mut Vec<u8>, literals: &[u8], is_first: bool) {
    match literals.len() {
        0 => {}
        count @ ..4 if is_first => output.push(17 + count as u8),
        // So few are counted in the low bits of the distance before them.
        count @ ..4 => {
            let distance = output.len() - 2;
            output[distance] |= count as u8;
        }
        count => put_count(output, 0, 0x0f, count - 3),
    }
    output.extend_from_slice(literals);
}

/// A count above `most` does not fit the command, and follows it with a zero for each 255.
fn put_count(output: &mut Vec<u8>, command: u8, most: usize, count: usize) {
    if count <= most {
        return output.push(command | count as u8);
    }
    let zeros = (count - most - 1) / 255;
    output.push(command);
    output.extend(std::iter::repeat_n(0, zeros));
    output.push((count - most - zeros * 255) as u8);
}
