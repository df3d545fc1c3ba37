//! What successful replies say beyond what object_store makes of them.

use object_store::path::Path;

/// From the headers of an object.
#[derive(Clone, Default)]
pub(super) struct ObjectFacts {
    /// Azure shows a directory as an empty object.
    pub(super) is_directory: bool,
    /// On Azure, of the copy that made the object.
    pub(super) copy_status: Option<String>,
}

/// The entries of a listing that are no files of any table, but go when their tree is removed.
#[derive(Clone, Default)]
pub(super) struct Unlisted {
    /// Those of a hierarchical namespace.
    pub(super) directories: Vec<Path>,
    /// Keys with control characters, or with components that are empty, `.` or `..`.
    pub(super) odd_keys: Vec<String>,
}

/// The text in the first element of this name, still escaped.
pub(super) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

fn unescaped(text: &str) -> String {
    let mut parts = text.split('&');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (entity, rest) = part.split_once(';').unwrap_or(("amp", part));
        let code = match entity.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => entity.strip_prefix('#').and_then(|digits| digits.parse().ok()),
        };
        let named = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];
        let named = named.iter().find(|(name, _)| *name == entity).map(|(_, letter)| *letter);
        plain.extend(named.or(code.and_then(char::from_u32)));
        plain.push_str(rest);
    }
    plain
}

/// Takes the odd keys out of a listing, since object_store would refuse the whole page for one.
pub(super) fn sift_listing(xml: &str) -> (String, Unlisted) {
    let kinds = [
        ("Contents", "Key"),
        ("CommonPrefixes", "Prefix"),
        ("Blob", "Name"),
        ("BlobPrefix", "Name"),
    ];
    let mut unlisted = Unlisted::default();
    let mut xml = xml.to_owned();
    for (entry_tag, key_tag) in kinds {
        let (opening, closing) = (format!("<{entry_tag}>"), format!("</{entry_tag}>"));
        let mut kept = String::with_capacity(xml.len());
        for piece in xml.split_inclusive(&closing) {
            let (before, entry) = piece.split_at(piece.find(&opening).unwrap_or(piece.len()));
            kept.push_str(before);
            let key = unescaped(element(entry, key_tag).unwrap_or_default());
            match Path::parse(&key) {
                Ok(path) if !key.starts_with('/') => {
                    if element(entry, "ResourceType") == Some("directory") {
                        unlisted.directories.push(path);
                    }
                    kept.push_str(entry);
                }
                _ => unlisted.odd_keys.push(key),
            }
        }
        xml = kept;
    }
    (xml, unlisted)
}

/// The status and code of a failure inside a successful reply: of a copy, of the end of an upload,
/// or of one key in a batch of deletes. A key that is missing is none.
pub(super) fn inner_failure(body: &str) -> Option<(u16, &str)> {
    let of_xml = body.split("<Error>").skip(1).filter_map(|error| {
        let code = element(error, "Code").unwrap_or_default();
        let status = match code {
            "NoSuchKey" => return None,
            "AccessDenied" => 403,
            "InternalError" => 500,
            "SlowDown" | "ServiceUnavailable" => 503,
            _ => 200,
        };
        Some((status, code))
    });
    let of_batch = body.split("\r\nHTTP/1.1 ").skip(1).filter_map(|part| {
        let status = part.get(..3)?.parse().ok()?;
        let code = part.lines().find_map(|line| line.strip_prefix("x-ms-error-code: "));
        (!matches!(status, 200..300 | 404)).then_some((status, code.unwrap_or("DeleteFailed")))
    });
    of_xml.chain(of_batch).next()
}

/// The same XML. object_store takes these words for a failure even in a key.
pub(super) fn without_alarming_words(xml: &str) -> String {
    xml.replace("InternalError", "Internal&#69;rror").replace("SlowDown", "Slow&#68;own")
}
