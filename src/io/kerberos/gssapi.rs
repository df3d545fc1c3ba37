//! The system's GSSAPI library. It is loaded when first needed, so that others need not have it.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use crate::error::{Error, Result};

const LIBRARY: &str = "libgssapi_krb5.so.2";
const ERROR_BITS: u32 = 0xffff_0000;
const GENERAL_CODE: c_int = 1;
const MECHANISM_CODE: c_int = 2;

pub(super) type Raw = *mut c_void;

#[repr(C)]
pub(super) struct Buffer {
    length: usize,
    value: *const u8,
}

impl Buffer {
    /// The caller keeps `bytes` alive while the library reads it.
    pub(super) fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), value: bytes.as_ptr() }
    }
}

#[repr(C)]
pub(super) struct Oid {
    length: u32,
    elements: &'static u8,
}

/// 1.2.840.113554.1.2.2, and then 1 for a principal's name.
static ARCS: [u8; 10] = [0x2a, 0x86, 0x48, 0x86, 0xf7, 0x12, 1, 2, 2, 1];
pub(super) static KERBEROS: Oid = Oid { length: 9, elements: &ARCS[0] };
pub(super) static PRINCIPAL_NAME: Oid = Oid { length: 10, elements: &ARCS[0] };

/// Where credentials are, as pairs of a key and a value.
#[repr(C)]
pub(super) struct Store {
    pub(super) count: u32,
    pub(super) pairs: *const [*const c_char; 2],
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// Each function first takes a place for its minor status, and returns the major one.
        pub(super) struct Api {
            $(pub(super) $name: unsafe extern "C" fn(*mut u32, $($parameter),*) -> u32,)*
            _library: libloading::Library,
        }

        fn load() -> Result<Api, libloading::Error> {
            // SAFETY: the signatures are those of RFC 2744 and of MIT's gssapi_ext.h, and the
            // functions live as long as the library beside them.
            unsafe {
                let library = libloading::Library::new(LIBRARY)?;
                Ok(Api { $($name: *library.get(stringify!($name))?,)* _library: library })
            }
        }
    };
}

functions! {
    gss_import_name(*const Buffer, *const Oid, *mut Raw);
    gss_display_name(Raw, *mut Buffer, *mut Raw);
    gss_acquire_cred_from(Raw, u32, Raw, c_int, *const Store, *mut Raw, *mut Raw, *mut u32);
    gss_inquire_cred(Raw, *mut Raw, *mut u32, *mut c_int, *mut Raw);
    gss_init_sec_context(
        Raw, *mut Raw, Raw, *const Oid, u32, u32, Raw, *const Buffer, *mut Raw, *mut Buffer,
        *mut u32, *mut u32
    );
    gss_wrap(Raw, c_int, u32, *const Buffer, *mut c_int, *mut Buffer);
    gss_unwrap(Raw, *const Buffer, *mut Buffer, *mut c_int, *mut u32);
    gss_display_status(u32, c_int, *const Oid, *mut u32, *mut Buffer);
    gss_release_buffer(*mut Buffer);
    gss_release_name(*mut Raw);
    gss_release_cred(*mut Raw);
    gss_delete_sec_context(*mut Raw, *mut Buffer);
}

impl Api {
    pub(super) fn get() -> Result<&'static Self> {
        static API: OnceLock<Option<Api>> = OnceLock::new();
        API.get_or_init(|| load().ok()).as_ref().ok_or_else(|| {
            Error::unsupported(format_args!("Kerberos on a machine without MIT's {LIBRARY}"))
        })
    }

    /// Gives the major status of a call that succeeded.
    pub(super) fn call(&self, function: impl FnOnce(*mut u32) -> u32) -> Result<u32> {
        let mut minor = 0;
        let major = function(&mut minor);
        if major & ERROR_BITS == 0 {
            return Ok(major);
        }
        let (code, kind) = if minor == 0 { (major, GENERAL_CODE) } else { (minor, MECHANISM_CODE) };
        // SAFETY: every pointer is to a live local, or may be null.
        let (_, text) = self.output(|text| unsafe {
            (self.gss_display_status)(&mut 0, code, kind, null(), &mut 0, text)
        });
        let message = format!("Kerberos: {}", String::from_utf8_lossy(&text));
        /// KRB5_KDC_UNREACH.
        const NO_KDC_ANSWERS: u32 = -1_765_328_228_i32 as u32;
        if minor == NO_KDC_ANSWERS {
            return Err(Error::unavailable(message));
        }
        Err(Error::permission_denied(message))
    }

    /// Copies and frees the bytes that `fill` has the library allocate.
    pub(super) fn output<T>(&self, fill: impl FnOnce(*mut Buffer) -> T) -> (T, Vec<u8>) {
        let mut buffer = Buffer { length: 0, value: null() };
        let outcome = fill(&mut buffer);
        if buffer.value.is_null() {
            return (outcome, Vec::new());
        }
        // SAFETY: the library has filled the buffer, which is released once, after the copy.
        unsafe {
            let bytes = std::slice::from_raw_parts(buffer.value, buffer.length).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut buffer);
            (outcome, bytes)
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Name,
    Credential,
    Context,
}

/// Null, or an object of this kind that the library made and nobody else owns.
pub(super) struct Owned {
    api: &'static Api,
    kind: Kind,
    pub(super) raw: Raw,
}

// SAFETY: GSSAPI objects belong to no thread.
unsafe impl Send for Owned {}

impl Owned {
    pub(super) fn null(api: &'static Api, kind: Kind) -> Self {
        Self { api, kind, raw: null_mut() }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if self.raw.is_null() {
            return;
        }
        // SAFETY: by the type's invariant.
        unsafe {
            match self.kind {
                Kind::Name => (self.api.gss_release_name)(&mut 0, &mut self.raw),
                Kind::Credential => (self.api.gss_release_cred)(&mut 0, &mut self.raw),
                Kind::Context => {
                    (self.api.gss_delete_sec_context)(&mut 0, &mut self.raw, null_mut())
                }
            };
        }
    }
}
