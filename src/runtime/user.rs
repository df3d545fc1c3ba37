//! Whose process this is.

/// The name of the effective user, or its number if it has none.
pub(crate) fn process_user() -> String {
    let mut strings = vec![0; 16 << 10];
    let mut found = std::ptr::null_mut();
    // SAFETY: a zeroed entry is valid, and the buffer has the stated length. An entry that was
    // found has its name as a terminated string in that buffer.
    unsafe {
        let mut entry: libc::passwd = std::mem::zeroed();
        let id = libc::geteuid();
        libc::getpwuid_r(id, &mut entry, strings.as_mut_ptr(), strings.len(), &mut found);
        if found.is_null() {
            return id.to_string();
        }
        std::ffi::CStr::from_ptr(entry.pw_name).to_string_lossy().into_owned()
    }
}
