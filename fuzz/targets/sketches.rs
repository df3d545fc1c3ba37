//! Two serialized bitmaps or sketches, united in both orders.

use super::manifests::SEPARATOR;
use super::{choose, each};
use crate::error::Result;
use crate::merge::sketch::{hll_union, roaring32_union, roaring64_union, theta_union};

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let unions = [hll_union, theta_union, roaring32_union, roaring64_union];
    let union = choose(&mut input, &unions);
    let (first, second) = match memchr::memmem::find(input, SEPARATOR) {
        Some(end) => (&input[..end], &input[end + SEPARATOR.len()..]),
        None => (input, input),
    };
    each([(first, second), (second, first)].map(|(a, b)| union(&union(a, b)?, b).map(drop)))
}
