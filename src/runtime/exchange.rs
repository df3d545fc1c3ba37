//! One blocking HTTP exchange.

use std::time::Duration;

use reqwest::Method;
use reqwest::header::HeaderMap;

use super::{Env, HttpSettings, retry_after, without_reply};
use crate::error::{Error, Result};

const MAX_REPLY_BYTES: usize = 64 << 20;

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) body: Vec<u8>,
}

pub(crate) struct Unanswered {
    pub(crate) error: Error,
    pub(crate) was_sent: bool,
}

/// The outer error is the library's own, such as a cancellation.
pub(crate) fn exchange(
    env: &Env,
    settings: &HttpSettings,
    method: Method,
    url: &str,
    headers: HeaderMap,
    body: Option<String>,
) -> Result<Result<Reply, Unanswered>> {
    let network = env.network()?;
    let mut request = network.http_client(settings)?.request(method, url).headers(headers);
    if let Some(body) = body {
        request = request.body(body);
    }
    network.wait(env, async {
        let mut response = request.send().await.map_err(unanswered)?;
        let retry_after = retry_after(response.headers());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unanswered)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                let error = Error::io("the reply is larger than 64 MiB");
                return Err(Unanswered { error, was_sent: true });
            }
        }
        Ok(Reply { status: response.status().as_u16(), retry_after, body })
    })
}

fn unanswered(error: reqwest::Error) -> Unanswered {
    Unanswered { error: without_reply(&error), was_sent: !error.is_connect() }
}
