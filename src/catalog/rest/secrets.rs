//! A server may quote the headers and options that it refuses.

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::auth::Auth;
use super::request::Request;
use crate::options::redacted;

/// The server's message, without the secrets that the request had in it.
pub(super) fn without_secrets(
    message: &str,
    auth: &Auth,
    headers: &HeaderMap,
    request: &Request<'_>,
) -> String {
    let mut secrets = Vec::from_iter(auth.secret());
    for (name, value) in headers {
        // A scheme such as `Bearer` may come first.
        let credential = value.to_str().ok().and_then(|text| text.split(' ').next_back());
        secrets.extend(credential.and_then(|text| if_secret(name.as_str(), text)));
    }
    if let Some(Ok(body)) = request.body.as_deref().map(serde_json::from_str) {
        gather(&body, &mut secrets);
    }
    // One may be part of another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    secrets.fold(message.to_owned(), |text, secret| text.replace(secret, "******"))
}

fn if_secret(key: &str, value: &str) -> Option<String> {
    (redacted(key, value) != value).then(|| value.to_owned())
}

/// An option is a member of an object, or the `key` and `value` of a schema change.
fn gather(json: &Value, secrets: &mut Vec<String>) {
    match json {
        Value::Object(members) => {
            for (name, member) in members {
                let key = json["key"].as_str().filter(|_| name == "value").unwrap_or(name);
                secrets.extend(member.as_str().and_then(|text| if_secret(key, text)));
                gather(member, secrets);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| gather(item, secrets)),
        _ => {}
    }
}
