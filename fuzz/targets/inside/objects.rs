//! Replies of object stores, and of the services that issue their keys.

use std::hint::black_box;

use super::issuers::{aws, parse_google_token};
use super::replies::{inner_failure, sift_listing, without_alarming_words};
use crate::error::Result;

pub(crate) fn store_reply(body: &str) -> Result<()> {
    let (kept, unlisted) = sift_listing(body);
    assert!(kept == body || !unlisted.odd_keys.is_empty());
    black_box((inner_failure(body), without_alarming_words(body)));
    Ok(())
}

pub(crate) fn credential_reply(body: &str) -> Result<()> {
    let of_amazon = aws::from_metadata(body).or(aws::from_sts(body));
    of_amazon.map(drop).or(parse_google_token(body).map(drop))
}
