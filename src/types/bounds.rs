//! Short values that enclose long ones.

/// Of at most `length` characters each. `None` if the bytes are no text, or nothing so short is high enough.
pub(crate) fn text_bounds(min: &[u8], max: &[u8], length: usize) -> Option<[Vec<u8>; 2]> {
    let (min, max) = (str::from_utf8(min).ok()?, str::from_utf8(max).ok()?);
    let next = |last: char| (last..=char::MAX).nth(1);
    let bounds = [min.chars().take(length).collect(), upper_bound(max.chars(), length, next)?];
    Some(bounds.map(|bound| String::from_iter(bound).into_bytes()))
}

/// At most `length` units that sort at or above the value, if there are such.
pub(crate) fn upper_bound<T>(
    mut value: impl Iterator<Item = T>,
    length: usize,
    next: impl Fn(T) -> Option<T>,
) -> Option<Vec<T>> {
    let mut bound: Vec<T> = value.by_ref().take(length).collect();
    if value.next().is_some() {
        let raised = std::iter::from_fn(|| bound.pop()).find_map(next)?;
        bound.push(raised);
    }
    Some(bound)
}
