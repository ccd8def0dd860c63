//! Builds the library for one target: shared and static where there is a linker for it, and static
//! alone elsewhere. Every build unwinds, so that a panic is caught at the C boundary.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::targets::{System, Target};
use super::toolchains::{self, ADDON_RUST, LIBRARY_RUST, Rust, Zig};
use super::{bytes, inspect};
use crate::install;
use crate::shell::{self, Run};

/// The oldest glibc that the Linux builds run on.
pub const GLIBC: [u32; 2] = [2, 17];

/// The libraries of one target.
pub struct Built {
    pub target: &'static Target,
    pub shared: Option<Vec<u8>>,
    pub import: Option<Vec<u8>>,
    pub archive: Vec<u8>,
    /// What a program must pass to its linker beside the static library.
    pub system_libraries: Vec<String>,
    pub notices: Vec<Notice>,
}

/// The licence of a runtime that the toolchain links in, after the name to ship it under.
pub type Notice = (&'static str, PathBuf);

/// How the shared library gets linked.
enum Linker {
    /// It does not.
    None,
    /// As Rust does on this machine.
    Usual,
    Program(PathBuf),
    Zig(Zig),
    /// With rustc's own lld against zig's stubs. Zig's linker would export every Rust symbol.
    MachO(Zig),
}

impl Linker {
    fn find(system: System) -> Result<Self> {
        Ok(match system {
            System::Linux => Self::Zig(Zig::find()?),
            System::MinGw => Self::Program(toolchains::mingw()?),
            System::Msvc if cfg!(target_env = "msvc") => Self::Usual,
            System::MacOs if cfg!(target_os = "macos") => Self::Usual,
            System::MacOs => Self::MachO(Zig::find()?),
            System::Android => toolchains::android_clang().map_or(Self::None, Self::Program),
            System::Msvc | System::Ios | System::Web => Self::None,
        })
    }

    /// Godot takes a shared library on iOS too.
    fn find_for_extension(system: System) -> Result<Self> {
        Self::find(if system == System::Ios { System::MacOs } else { system })
    }

    /// For Apple's systems the linker strips, since rustc's `objcopy` can leave the string table misaligned.
    fn stripping(&self, system: System) -> &'static [&'static str] {
        match (self, system) {
            (Self::MachO(_), _) => &["-Clink-arg=-x", "-Clink-arg=-S"],
            (_, System::MacOs | System::Ios) => &["-Clink-arg=-Wl,-x,-S"],
            _ => &[],
        }
    }

    /// A `cargo rustc` that links this way.
    fn cargo(&self, rust: &Rust, target: &Target) -> Result<Command> {
        let mut cargo = shell::command(match self {
            Self::Zig(zig) => zig.cargo_zigbuild.clone(),
            _ => rust.program("cargo"),
        });
        let mut triple = target.triple.to_owned();
        let linker = format!("CARGO_TARGET_{}_LINKER", triple.to_uppercase().replace('-', "_"));
        match self {
            Self::None | Self::Usual => {}
            Self::Program(program) => drop(cargo.env(linker, program)),
            Self::Zig(zig) => {
                triple += &format!(".{}.{}", GLIBC[0], GLIBC[1]);
                cargo.env("CARGO_ZIGBUILD_ZIG_PATH", zig.folder.join("zig"));
                cargo.env("CARGO_ZIGBUILD_CACHE_DIR", install::home("zig-cache"));
                cargo.env("ZIG_GLOBAL_CACHE_DIR", install::home("zig-cache"));
            }
            Self::MachO(zig) => {
                // On macOS these are all libSystem, but for iconv, of which Ambit uses nothing.
                let mut sdk = install::home("macos-stubs");
                let mut stub = shell::read(zig.folder.join("lib/libc/darwin/libSystem.tbd"))?;
                if target.system == System::Ios {
                    sdk = install::home("ios-stubs");
                    stub = stub.replace("arm64-macos", "arm64-ios");
                }
                for name in ["System", "c", "m", "iconv"] {
                    shell::write(sdk.join(format!("usr/lib/lib{name}.tbd")), &stub)?;
                }
                cargo.env(linker, "rust-lld").env("SDKROOT", sdk);
            }
        }
        cargo.args(["rustc", "--target", &triple]);
        Ok(cargo)
    }
}

/// These replace the caller's flags, which may tie the code to the caller's processor.
fn rust_flags(rust: &Rust, system: System) -> OsString {
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home =
        cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo"))).unwrap_or_default();
    let folders = [(shell::root(), "ambit"), (&cargo_home, "cargo"), (&rust.sysroot, "rust")];
    let mut flags: Vec<_> =
        folders.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).into();
    flags.push("--cfg=disable_dispatch_sse4_2".into());
    if system == System::Web {
        flags.push("-Ctarget-feature=+simd128".into());
    }
    flags.join("\x1f").into()
}

fn notices(rust: &Rust, system: System) -> Result<Vec<Notice>> {
    let std = rust.sysroot.join("share/doc/rust/COPYRIGHT-library.html");
    let mut notices = vec![("rust-standard-library.html", std)];
    let runtimes: &[_] = match system {
        System::Linux => &[("libunwind.txt", "lib/libunwind/LICENSE.TXT"), ("zig.txt", "LICENSE")],
        System::MinGw => &[("mingw-w64.txt", "lib/libc/mingw/COPYING")],
        _ => &[],
    };
    for (name, path) in runtimes {
        notices.push((name, Zig::find()?.folder.join(path)));
    }
    Ok(notices)
}

/// Builds a crate for shipping, and returns the folder of its libraries. Each crate needs a scratch folder of its own:
/// one that depends on Ambit writes another build of it under the same name, which Cargo does not notice.
fn compile(
    target: &Target,
    (rust, linker): (&Rust, &Linker),
    scratch: &str,
    name: &str,
    own: &[&str],
    for_rustc: &[&str],
) -> Result<PathBuf> {
    let (system, folder) = (target.system, shell::scratch(scratch)?);
    let mut cargo = linker.cargo(rust, target)?;
    if rust.builds_std {
        cargo.env("RUSTC_BOOTSTRAP", "1").arg("-Zbuild-std=std,panic_unwind");
    }
    cargo
        .args(["--quiet", "--release", "--locked"])
        .args(own)
        .arg("--target-dir")
        .arg(&folder)
        .arg("--")
        .args(for_rustc)
        .args(linker.stripping(system))
        .envs(rust.loader_paths())
        .env("AMBIT_LIBRARY_NAME", name)
        .env("CARGO", rust.program("cargo"))
        .env("RUSTC", rust.program("rustc"))
        .env("CARGO_ENCODED_RUSTFLAGS", rust_flags(rust, system))
        .env("CARGO_PROFILE_RELEASE_PANIC", "unwind")
        .env(
            "CARGO_PROFILE_RELEASE_STRIP",
            if matches!(system, System::MacOs | System::Ios) { "none" } else { "symbols" },
        )
        .env("MACOSX_DEPLOYMENT_TARGET", "11.0")
        .env("IPHONEOS_DEPLOYMENT_TARGET", "13.0")
        .run()?;
    Ok(folder.join(target.triple).join("release"))
}

pub struct Extension {
    pub name: String,
    pub library: Vec<u8>,
    pub notices: Vec<Notice>,
}

/// The GDExtension, unless this machine cannot link for the target.
pub fn extension(target: &Target, manifest: &str) -> Result<Option<Extension>> {
    let (system, linker) = (target.system, Linker::find_for_extension(target.system)?);
    if matches!(linker, Linker::None) {
        return Ok(None);
    }
    let rust = Rust::find(target, ADDON_RUST)?;
    shell::step(format_args!("Building the Godot extension for {}", target.triple));
    let output = compile(
        target,
        (&rust, &linker),
        "extension",
        "ambit_godot",
        &["--manifest-path", manifest],
        &[],
    )?;
    let name = system.shared_name().replace("ambit", "ambit_godot");
    let library = bytes(output.join(&name))?;
    inspect::loads(&library, system).with_context(|| format!("the {} extension", target.triple))?;
    Ok(Some(Extension { name, library, notices: notices(&rust, system)? }))
}

pub fn build(target: &'static Target) -> Result<Built> {
    let (system, linker) = (target.system, Linker::find(target.system)?);
    let rust = Rust::find(target, LIBRARY_RUST)?;
    let links = !matches!(linker, Linker::None);
    let kinds = if links { "cdylib,staticlib" } else { "staticlib" };
    shell::step(format_args!("Building {} ({kinds})", target.triple));

    let libraries = shell::scratch("package")?.join(format!("{}-libraries.txt", target.triple));
    let listing = format!("--print=native-static-libs={}", libraries.display());
    let output = compile(
        target,
        (&rust, &linker),
        "package",
        "ambit",
        &["--package", "ambit", "--crate-type", kinds],
        &[&listing],
    )?;

    let mut archive = output.join(system.static_name());
    if matches!(system, System::Linux | System::Android) {
        // The standard library's debug information and bitcode are four fifths of the archive.
        let slim = output.join("slim.a");
        let options = ["--strip-debug", "--remove-section=.llvmbc", "--remove-section=.llvmcmd"];
        rust.tool("rust-objcopy")?.args(options).args([&archive, &slim]).run()?;
        archive = slim;
    }
    let mut system_libraries: Vec<_> =
        shell::read(libraries)?.split_whitespace().map(String::from).collect();
    // The choice of C runtime is the program's.
    system_libraries.retain(|flag| !flag.starts_with("/defaultlib:"));
    if system == System::Web {
        system_libraries.push("-fwasm-exceptions".into());
    }
    let linked = |name: Option<&str>| name.filter(|_| links).map(|name| bytes(output.join(name)));
    let shared = linked(Some(system.shared_name())).transpose()?;
    if let Some(shared) = &shared {
        inspect::shared(shared, system)
            .with_context(|| format!("the {} library", target.triple))?;
    }
    Ok(Built {
        target,
        shared,
        import: linked(system.import_name()).transpose()?,
        archive: bytes(archive)?,
        system_libraries,
        notices: notices(&rust, system)?,
    })
}
