//! Two serialized bitmaps or sketches, united in both orders.

use super::SEPARATOR;
use super::{choose, each};
use crate::error::Result;
use crate::merge::sketch::{Hll, Roaring32, Roaring64, Theta, united};

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let unions = [united::<Hll>, united::<Theta>, united::<Roaring32>, united::<Roaring64>];
    let union = choose(&mut input, &unions);
    let (first, second) = match memchr::memmem::find(input, SEPARATOR) {
        Some(end) => (&input[..end], &input[end + SEPARATOR.len()..]),
        None => (input, input),
    };
    each([(first, second), (second, first)].map(|(a, b)| union(&union(a, b)?, b).map(drop)))
}
