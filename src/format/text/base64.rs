//! Standard base64, which builds without any Cargo feature have no crate for.

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub(super) fn encode(out: &mut String, bytes: &[u8]) {
    for group in bytes.chunks(3) {
        let bits =
            group.iter().zip([16, 8, 0]).fold(0, |bits, (b, at)| bits | usize::from(*b) << at);
        let digits = [18, 12, 6, 0].map(|at| char::from(ALPHABET[bits >> at & 63]));
        out.extend(digits.into_iter().take(group.len() + 1).chain(['='; 2]).take(4));
    }
}

/// The padding is optional, as in Java.
pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text).as_bytes();
    let mut bytes = Vec::with_capacity(digits.len() / 4 * 3 + 2);
    for group in digits.chunks(4) {
        let mut bits = 0_u32;
        for (digit, at) in group.iter().zip([18, 12, 6, 0]) {
            bits |= (memchr::memchr(*digit, ALPHABET)? as u32) << at;
        }
        bytes.extend_from_slice(&bits.to_be_bytes()[1..group.len()]);
    }
    (digits.len() % 4 != 1).then_some(bytes)
}
