//! Gives the shared library its soname, hides what is not ours, and keeps it mapped after `dlclose`.

use std::env;
use std::path::PathBuf;

const SONAME: &str = "libpaimon.so.1";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{SONAME}");
    // Destructors of thread-local values may run after the host has unloaded us.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // Rust would also export the C functions of dependencies, such as crc-fast's.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL");

    // A program linked against Cargo's output looks for the soname beside it.
    #[cfg(unix)]
    if let Some(profile) = env::var_os("OUT_DIR").map(PathBuf::from) {
        let link = profile.ancestors().nth(3).map(|directory| directory.join(SONAME));
        drop(link.map(|link| std::os::unix::fs::symlink("libpaimon.so", link)));
    }
}
