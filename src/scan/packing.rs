//! Packs neighbouring files into splits of about the target size.

use crate::store::FileStore;
use crate::version::File;

pub(super) struct Group<F = File> {
    pub(super) files: Vec<F>,
    pub(super) raw_convertible: bool,
}

/// Fills bins in order.
pub(super) fn pack<T>(store: &FileStore, items: Vec<T>, size: impl Fn(&T) -> u64) -> Vec<Vec<T>> {
    let options = &store.options().scan;
    let (mut counts, mut weight) = (Vec::<usize>::new(), 0_u64);
    for item in &items {
        let added = size(item).max(options.open_file_cost);
        weight = weight.saturating_add(added);
        match counts.last_mut() {
            Some(count) if weight <= options.split_target_size => *count += 1,
            _ => {
                counts.push(1);
                weight = added;
            }
        }
    }
    let mut items = items.into_iter();
    counts.into_iter().map(|count| items.by_ref().take(count).collect()).collect()
}
