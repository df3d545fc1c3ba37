//! Strided frames, Hadoop's blocks and LZO.

use super::Seeds;
use crate::format::Codec;
use crate::format::fuzzed::{FRAMED, numbers};

pub(super) fn add_all(seeds: &mut Seeds) {
    let mut random = fastrand::Rng::with_seed(1);
    for (wide, low_bytes) in [(0, 1), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5)] {
        let mut input = vec![wide, 3, 7, 7, 7];
        for row in 0..300 {
            let number = random.u64(..1 << (8 * low_bytes)) | (row / 140) << (8 * low_bytes);
            input.extend(&number.to_le_bytes()[..4 << wide]);
        }
        let frame = numbers(&input).unwrap();
        assert_eq!((frame[4], frame[9] & 7), (0xa0, 0), "it is not strided");
        seeds.add("codecs", &[0], frame);
        seeds.add("codecs", &[1], input);
    }
    let plain = "lake house lake house lake".repeat(3);
    let compressed = |codec: Codec| {
        let mut block = Vec::new();
        codec.compress(plain.as_bytes(), &mut block).map(|()| block).unwrap()
    };
    for (number, codec) in FRAMED.into_iter().enumerate() {
        let block = compressed(codec);
        let [both, stored] = [2 * plain.len(), block.len()].map(|it| (it as u32).to_be_bytes());
        seeds.add("codecs", &[2, number], [&both[..], &stored, &block, &stored, &block].concat());
    }
    #[cfg(feature = "orc")]
    seeds.add("codecs", &[3], compressed(Codec::Lzo));
}
