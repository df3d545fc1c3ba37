//! The versions that a lookup has found, and the order in which their blocks are visited.

use std::borrow::Cow;
use std::sync::Arc;

use super::file::LookupFile;
use super::layout::{Bucket, Layout};

/// A version of a key.
#[derive(Clone, Copy)]
pub(super) struct Hit<'a> {
    pub(super) file: &'a LookupFile,
    pub(super) bucket: &'a Bucket,
    pub(super) layout: &'a Arc<Layout>,
    pub(super) row: u64,
}

pub(super) struct Found<'a> {
    pub(super) hits: Vec<Hit<'a>>,
    /// Where the hits of each key that has any end.
    pub(super) ends: Vec<u32>,
    /// For each given key, its place among those.
    pub(super) places: Vec<Option<u32>>,
}

/// Hits in the order of their files and rows, in which each block is visited once.
pub(super) struct Visits<'a, 'b> {
    pub(super) hits: Cow<'b, [Hit<'a>]>,
    /// For each of the given hits, its place among these. `None` if they were in order.
    places: Option<Vec<u32>>,
}

impl<'a, 'b> Visits<'a, 'b> {
    pub(super) fn new(hits: &'b [Hit<'a>]) -> Self {
        let position = |hit: &Hit<'_>| (std::ptr::from_ref(hit.file).addr(), hit.row as u32);
        if hits.is_sorted_by_key(position) {
            return Self { hits: hits.into(), places: None };
        }
        let word = |(at, hit): (usize, &Hit<'_>)| {
            let (file, row) = position(hit);
            (file as u128) << 64 | u128::from(row) << 32 | at as u128
        };
        let mut order: Vec<u128> = hits.iter().enumerate().map(word).collect();
        order.sort_unstable();
        let mut places = vec![0; hits.len()];
        (0..).zip(&order).for_each(|(place, word)| places[*word as u32 as usize] = place);
        let hits = order.iter().map(|word| hits[*word as u32 as usize]).collect();
        Self { hits, places: Some(places) }
    }

    /// Of one of the given hits.
    pub(super) fn place(&self, hit: u32) -> u32 {
        self.places.as_ref().map_or(hit, |places| places[hit as usize])
    }
}
