//! Gives the shared library the name that programs record when they link to it.

use std::env;

fn main() {
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    // Cargo passes these arguments on to a shared library that is built on this one, which then needs a name of its own.
    let name = env::var("AMBIT_LIBRARY_NAME").unwrap_or_else(|_| "ambit".into());
    let install_name = format!("@rpath/lib{name}.dylib");
    let soname = format!("-Wl,-soname,lib{name}.so");
    // `cargo xtask package` links for macOS with lld itself, not through a C compiler.
    let is_lld = env::var("RUSTC_LINKER").is_ok_and(|linker| linker.ends_with("rust-lld"));
    let arguments: &[&str] = match (target("VENDOR").as_str(), target("OS").as_str()) {
        ("apple", _) if is_lld => &["-install_name", &install_name],
        ("apple", _) => &[&format!("-Wl,-install_name,{install_name}")],
        // Newer Android devices load only libraries that are aligned for 16 KiB pages.
        (_, "android") => &[&soname, "-Wl,-z,max-page-size=16384"],
        (_, "linux" | "freebsd") => &[&soname],
        _ => &[],
    };
    for argument in arguments {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }
    println!("cargo::rerun-if-env-changed=AMBIT_LIBRARY_NAME");
}
