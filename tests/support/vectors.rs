//! Reading the byte vectors that Java produced.

use serde_json::Value;

use super::conformance_dir;

pub(crate) fn cases(name: &str) -> Vec<Value> {
    let Some(directory) = conformance_dir() else { return Vec::new() };
    serde_json::from_slice(&std::fs::read(directory.join("vectors").join(name)).unwrap()).unwrap()
}

pub(crate) fn unhex(text: &Value) -> Vec<u8> {
    let byte = |pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap();
    text.as_str().unwrap().as_bytes().chunks(2).map(byte).collect()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}
