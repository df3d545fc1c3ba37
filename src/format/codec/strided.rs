//! Zstandard frames for numbers that mostly share their high bytes with the number before.
//!
//! Zstandard's own search gives each number a match of its own length and distance, which takes
//! about ten nanoseconds to decode. Here every number is the same sequence: its low bytes as
//! literals, then a match of the high bytes one number back. A number that shares fewer bytes ends
//! the block, as literals. Any decoder reads such a frame (RFC 8878), and [`expand`] does so in a
//! plain copying loop.

use super::zstd;
use crate::error::Result;

/// The magic number, and flags for one segment whose size follows in four bytes.
const START: [u8; 5] = [0x28, 0xb5, 0x2f, 0xfd, 0xa0];
const RAW_BLOCK: usize = 0;
const COMPRESSED_BLOCK: usize = 2;
const BLOCK_BYTES: usize = 128 << 10;
/// Of each kind in a block, which keeps it within its size.
const BLOCK_NUMBERS: usize = 8000;
/// What a block costs beside its literals.
const BLOCK_OVERHEAD: usize = 11;
const SHORTEST_MATCH: usize = 3;
/// One symbol each for literal length, distance and match length. Repeating the last block's would
/// be shorter, but Zstandard before 1.4.1 cannot read so short a section.
const SINGLE_SYMBOLS: u8 = 0x54;
/// The window that every decoder supports.
const MOST_BYTES: usize = 8 << 20;
/// So many numbers are compressed both ways to choose one. Fewer than `FEWEST` are not worth it.
const SAMPLE: usize = 2048;
const FEWEST: usize = 256;
/// How much larger than Zstandard's own a frame may always be.
const TOLERATED_GROWTH: f64 = 1.05;

/// The little-endian numbers at the end of some content.
#[derive(Clone, Copy)]
pub(in crate::format) struct Numbers {
    pub(in crate::format) count: usize,
    /// 4 or 8.
    pub(in crate::format) width: usize,
    /// How many more bytes each may take for the sake of quick reading.
    pub(in crate::format) spare_bytes: f64,
}

/// Appends a frame, unless Zstandard's own at this level would be clearly smaller.
pub(super) fn compress(
    content: &[u8],
    Numbers { count, width, spare_bytes }: Numbers,
    level: i32,
    output: &mut Vec<u8>,
) -> Result<bool> {
    let (start, first) = (output.len(), content.len() - count * width);
    if count < FEWEST || content.len() > MOST_BYTES || first + width > BLOCK_BYTES {
        return Ok(false);
    }
    let sampled = count.min(SAMPLE);
    let sample = &content[first + (count - sampled) / 2 * width..][..sampled * width];
    let Some((low, size)) = fewest_bytes(sample, width) else { return Ok(false) };
    zstd::compress(sample, level, false, output)?;
    let usual = (output.len() - start) as f64 / sampled as f64;
    output.truncate(start);
    let allowed = usual * TOLERATED_GROWTH + spare_bytes.min(usual);
    if size as f64 > allowed * sampled as f64 {
        return Ok(false);
    }
    put_frame(content, first, Stride { width, low }, output);
    let is_small = (output.len() - start) as f64 <= allowed * count as f64;
    if !is_small {
        output.truncate(start);
    }
    Ok(is_small)
}

/// The best number of low bytes and the size that it gives, if that saves anything.
fn fewest_bytes(numbers: &[u8], width: usize) -> Option<(usize, usize)> {
    let mut differing = [0; 9];
    let each = || numbers.chunks_exact(width);
    for (before, number) in each().zip(each().skip(1)) {
        differing[before.iter().zip(number).rposition(|(a, b)| a != b).map_or(0, |at| at + 1)] += 1;
    }
    let size = |low: usize| {
        let breaks: usize = differing[low + 1..].iter().sum();
        numbers.len() / width * low + breaks * (BLOCK_OVERHEAD + width - low)
    };
    let sizes = (1..=width - SHORTEST_MATCH).map(|low| (low, size(low)));
    sizes.min_by_key(|(_, size)| *size).filter(|(_, size)| *size < numbers.len())
}

/// Of numbers of `width` bytes, the first `low` are literals.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stride {
    width: usize,
    low: usize,
}

/// Calls a function that has the stride as constants. `None` for one that no frame of ours has.
macro_rules! with_constants {
    ($stride:expr, $function:ident $arguments:tt) => {
        match ($stride.width, $stride.low) {
            (4, 1) => Some($function::<4, 1> $arguments),
            (8, 1) => Some($function::<8, 1> $arguments),
            (8, 2) => Some($function::<8, 2> $arguments),
            (8, 3) => Some($function::<8, 3> $arguments),
            (8, 4) => Some($function::<8, 4> $arguments),
            (8, 5) => Some($function::<8, 5> $arguments),
            _ => None,
        }
    };
}

impl Stride {
    /// The end of a block. The first has one sequence, whose extra bit picks 4 or 8 from the
    /// distances that a frame starts with. All later ones repeat that distance, which takes no bits.
    fn symbols(self, is_first: bool) -> [u8; 5] {
        let (distance, bits) =
            if is_first { (1, 0b10 | u8::from(self.width == 8)) } else { (0, 1) };
        let matched = (self.width - self.low - SHORTEST_MATCH) as u8;
        [SINGLE_SYMBOLS, self.low as u8, distance, matched, bits]
    }
}

/// The numbers start at `first`.
fn put_frame(content: &[u8], first: usize, stride: Stride, output: &mut Vec<u8>) {
    output.extend(START);
    output.extend((content.len() as u32).to_le_bytes());
    let head = &content[..first + stride.width];
    put_block_header(output, RAW_BLOCK, head.len(), head.len() == content.len());
    output.extend_from_slice(head);
    with_constants!(stride, put_blocks(&content[first..], output));
}

fn put_block_header(output: &mut Vec<u8>, kind: usize, size: usize, is_last: bool) {
    output.extend_from_slice(&(size << 3 | kind << 1 | usize::from(is_last)).to_le_bytes()[..3]);
}

/// For all numbers but the first.
fn put_blocks<const WIDTH: usize, const LOW: usize>(numbers: &[u8], output: &mut Vec<u8>) {
    let numbers = numbers.as_chunks::<WIDTH>().0;
    let run = |from: usize, most: usize, shares: bool| {
        let pairs = numbers[from - 1..].iter().zip(&numbers[from..]).take(most);
        pairs.take_while(|(before, number)| (before[LOW..] == number[LOW..]) == shares).count()
    };
    let (mut at, mut is_first) = (1, true);
    while at < numbers.len() {
        let sharing = &numbers[at..][..run(at, if is_first { 1 } else { BLOCK_NUMBERS }, true)];
        at += sharing.len();
        let whole = numbers[at..][..run(at, BLOCK_NUMBERS, false)].as_flattened();
        at += whole.len() / WIDTH;
        if sharing.is_empty() {
            put_block_header(output, RAW_BLOCK, whole.len(), at == numbers.len());
            output.extend_from_slice(whole);
            continue;
        }
        let literals = sharing.len() * LOW + whole.len();
        let (format, length) = if literals < 1 << 12 { (0b0100, 2) } else { (0b1100, 3) };
        let sequences = (sharing.len() as u16 | 0x8000).to_be_bytes();
        let sequences = &sequences[usize::from(sharing.len() < 0x80)..];
        let symbols = Stride { width: WIDTH, low: LOW }.symbols(std::mem::take(&mut is_first));
        let size = length + literals + sequences.len() + symbols.len();
        put_block_header(output, COMPRESSED_BLOCK, size, at == numbers.len());
        output.extend_from_slice(&(literals << 4 | format).to_le_bytes()[..length]);
        let start = output.len();
        output.resize(start + sharing.len() * LOW, 0);
        for (low, number) in output[start..].as_chunks_mut::<LOW>().0.iter_mut().zip(sharing) {
            low.copy_from_slice(&number[..LOW]);
        }
        [whole, sequences, &symbols].iter().for_each(|part| output.extend_from_slice(part));
    }
}

/// Whether [`expand`] is worth trying.
pub(in crate::format) fn may_be(frame: &[u8]) -> bool {
    frame.starts_with(&START) && frame.get(START.len() + 4).is_some_and(|header| header & 7 == 0)
}

/// Fills `output` exactly. `None` for any frame of another form, damaged or not.
pub(super) fn expand(frame: &[u8], output: &mut [u8]) -> Option<()> {
    let mut rest = frame.strip_prefix(&START)?;
    (take_number(&mut rest, 4)? == output.len()).then_some(())?;
    let (mut filled, mut known) = (0, None);
    loop {
        let header = take_number(&mut rest, 3)?;
        let mut literals = rest.split_off(..header >> 3)?;
        match header >> 1 & 3 {
            RAW_BLOCK => {}
            COMPRESSED_BLOCK => {
                let (stride, count);
                (literals, stride, count) = parse_block(literals, known.is_none())?;
                (*known.get_or_insert(stride) == stride).then_some(())?;
                let lows = literals.split_off(..count * stride.low)?;
                let end = filled + count * stride.width;
                let numbers = output.get_mut(filled.checked_sub(stride.width)?..end)?;
                with_constants!(stride, widen(lows, numbers))?;
                filled = end;
            }
            _ => return None,
        }
        output.get_mut(filled..filled + literals.len())?.copy_from_slice(literals);
        filled += literals.len();
        if header & 1 == 1 {
            return (rest.is_empty() && filled == output.len()).then_some(());
        }
    }
}

/// The literals, the stride and the number of sequences.
fn parse_block(mut block: &[u8], is_first: bool) -> Option<(&[u8], Stride, usize)> {
    let length = match block.first()? & 0b1111 {
        0b0100 => 2,
        0b1100 => 3,
        _ => return None,
    };
    let size = take_number(&mut block, length)? >> 4;
    let literals = block.split_off(..size)?;
    let count = match take_number(&mut block, 1)? {
        short @ ..0x80 => short,
        high @ ..0xff => (high - 0x80) << 8 | take_number(&mut block, 1)?,
        _ => return None,
    };
    let (low, matched) = (usize::from(*block.get(1)?), usize::from(*block.get(3)?));
    let stride = Stride { width: low + matched + SHORTEST_MATCH, low };
    let is_ours = block == stride.symbols(is_first) && count > 0 && (count == 1 || !is_first);
    is_ours.then_some((literals, stride, count))
}

fn take_number(input: &mut &[u8], bytes: usize) -> Option<usize> {
    Some(input.split_off(..bytes)?.iter().rfold(0, |number, byte| number << 8 | usize::from(*byte)))
}

/// Fills all numbers after the first from its high bytes and their low ones.
fn widen<const WIDTH: usize, const LOW: usize>(lows: &[u8], numbers: &mut [u8]) {
    let word = |bytes: &[u8]| {
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        u64::from_le_bytes(word)
    };
    let (first, numbers) = numbers.split_at_mut(WIDTH);
    let high = word(first) >> (8 * LOW) << (8 * LOW);
    for (number, low) in
        numbers.as_chunks_mut::<WIDTH>().0.iter_mut().zip(lows.as_chunks::<LOW>().0)
    {
        number.copy_from_slice(&(high | word(low)).to_le_bytes()[..WIDTH]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_libzstd(frame: &[u8], size: usize) -> Option<Vec<u8>> {
        ::zstd::bulk::decompress(frame, size).ok()
    }

    fn expanded(frame: &[u8], size: usize) -> Option<Vec<u8>> {
        let mut output = vec![0; size];
        expand(frame, &mut output).map(|()| output)
    }

    #[test]
    fn libzstd_reads_each_frame_and_agrees_on_every_changed_one_that_is_expanded() {
        let mut random = fastrand::Rng::with_seed(1);
        for (width, low) in [(4, 1), (8, 1), (8, 2), (8, 3), (8, 4), (8, 5)].repeat(10) {
            let (first, count) =
                (random.usize(..300), 1 + random.usize(..2 << random.clone().u8(..15)));
            let mut content: Vec<u8> =
                std::iter::repeat_with(|| random.u8(..)).take(first).collect();
            let (mut number, breaks_every) = (0, 1 << random.u8(..16));
            for _ in 0..count {
                let changed = if random.u32(..breaks_every) == 0 { 64 } else { 8 * low };
                number ^= random.u64(..) >> (64 - changed);
                content.extend_from_slice(&number.to_le_bytes()[..width]);
            }
            let mut frame = Vec::new();
            put_frame(&content, first, Stride { width, low }, &mut frame);
            assert_eq!(by_libzstd(&frame, content.len()).as_ref(), Some(&content));
            assert_eq!(expanded(&frame, content.len()).as_ref(), Some(&content));
            for _ in 0..(100_000 / content.len()).min(300) {
                let mut changed = frame.clone();
                changed[random.usize(..frame.len())] ^= 1 << random.u8(..8);
                if let Some(ours) = expanded(&changed, content.len()) {
                    assert_eq!(by_libzstd(&changed, content.len()), Some(ours));
                }
            }
        }
    }

    #[test]
    fn numbers_that_zstandard_shrinks_further_are_left_to_it() {
        let is_taken = |number: &mut dyn FnMut(u64) -> u64| {
            let content: Vec<u8> = (0..20_000).map(number).flat_map(u64::to_le_bytes).collect();
            let numbers = Numbers { count: 20_000, width: 8, spare_bytes: 0.0 };
            compress(&content, numbers, 1, &mut Vec::new()).unwrap()
        };
        let mut random = fastrand::Rng::with_seed(2);
        assert!(is_taken(&mut |_| random.u64(..10_000_000)));
        assert!(!is_taken(&mut |_| random.u64(..)));
        assert!(!is_taken(&mut |row| if row % 20 == 0 { random.u64(..10_000_000) } else { 0 }));
        let only_the_middle = 8000..12_000;
        assert!(!is_taken(
            &mut |row| random.u64(..) >> if only_the_middle.contains(&row) { 40 } else { 0 }
        ));
    }
}
