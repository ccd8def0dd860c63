//! The compilers and runtimes that packaging needs. What can be installed without root goes under
//! `target/toolchains`; for the rest, the error says what to install.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt};

use anyhow::Result;

use super::targets::{System, Target};
use crate::dotnet::Dotnet;
use crate::install::{self, home};
use crate::shell::{self, Run};

/// The oldest Rust that the library supports, so every cross build also checks that promise.
pub const LIBRARY_RUST: &str = "1.93.1";
/// The `godot` crate needs a later one, for which only the sources of other targets are to be had.
pub const ADDON_RUST: &str = "1.95.0";
/// Pinned, because the macOS stubs of later zigs no longer list plain arm64.
const ZIG: [&str; 2] = ["ziglang==0.14.1", "cargo-zigbuild==0.24.1"];

/// A tool is not here and could not be installed. The text says how to get it.
#[derive(Debug)]
pub struct Missing(String);

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

/// Turns a missing tool into a skipped step, which is still a failure in CI.
pub fn unless_missing<T>(what: &str, result: Result<T>) -> Result<Option<T>> {
    match result.map_err(anyhow::Error::downcast::<Missing>) {
        Ok(value) => Ok(Some(value)),
        Err(Ok(Missing(why))) => shell::skip(what, &why).map(|()| None),
        Err(Err(error)) => Err(error),
    }
}

/// A program that must be on the path, and the Debian packages that provide it.
pub fn system(program: &str, packages: &str) -> Result<PathBuf> {
    let how = format!("`{program}` is not on the path; on Debian, `apt-get install {packages}`");
    Ok(shell::which(program).ok_or(Missing(how))?)
}

pub fn mingw() -> Result<PathBuf> {
    system("x86_64-w64-mingw32-gcc", "gcc-mingw-w64-x86-64-win32")
}

pub fn dotnet() -> Result<Dotnet> {
    let how = "it needs the .NET SDK 8; install that, or put micromamba or conda on the path";
    Ok(Dotnet::find_for_packing()?.ok_or(Missing(how.into()))?)
}

pub fn newer_dotnet() -> Result<Dotnet> {
    let how = "it needs the .NET SDK 10 alone; put micromamba or conda on the path";
    Ok(Dotnet::find_newer()?.ok_or(Missing(how.into()))?)
}

/// Puts folders first on a command's path.
pub fn prepend_path(command: &mut Command, folders: &[PathBuf]) -> Result<()> {
    let rest = env::var_os("PATH").unwrap_or_default();
    command.env("PATH", env::join_paths(folders.iter().cloned().chain(env::split_paths(&rest)))?);
    Ok(())
}

/// Installs conda-forge packages, or options such as `--no-deps`, and returns their prefix.
/// `otherwise` tells someone without conda what else to do.
fn conda(name: &str, packages: &[&str], otherwise: &str) -> Result<PathBuf> {
    let how = format!("{otherwise}, or put micromamba or conda on the path");
    Ok(install::conda(&home(name), packages)?.ok_or(Missing(how))?)
}

/// The folder of a program: wherever the path has it, or else in conda-forge's `package`.
pub fn folder_of(program: &str, package: &str) -> Result<PathBuf> {
    if let Some(folder) = shell::which(program).as_deref().and_then(Path::parent) {
        return Ok(folder.into());
    }
    Ok(conda(program, &[package], &format!("install `{program}`"))?.join("bin"))
}

/// Mono 6.12. One from the path may be too old to run spans, so this is always our own.
pub fn mono() -> Result<PathBuf> {
    Ok(conda("mono", &["mono=6.12.0.199"], "use another machine")?.join("bin/mono"))
}

/// Zig, which links against an old glibc and has the stubs of macOS's system library.
pub struct Zig {
    /// Holds the program and its `lib`.
    pub folder: PathBuf,
    pub cargo_zigbuild: PathBuf,
}

impl Zig {
    pub fn find() -> Result<Self> {
        let prefix = install::pip("zig", &ZIG)?.ok_or(Missing(install::NO_PIP.into()))?;
        Ok(Self {
            folder: prefix.join("ziglang"),
            cargo_zigbuild: prefix.join("bin/cargo-zigbuild"),
        })
    }
}

/// A Rust toolchain that can compile for one target.
pub struct Rust {
    pub sysroot: PathBuf,
    /// It has only the sources of the target's standard library.
    pub builds_std: bool,
}

impl Rust {
    /// The caller's own toolchain if it has the target, or else conda-forge's.
    pub fn find(target: &Target, version: &str) -> Result<Self> {
        let own = shell::command("rustc").args(["--print", "sysroot"]).read()?;
        let own = PathBuf::from(own.trim());
        if own.join("lib/rustlib").join(target.triple).join("lib").is_dir() {
            return Ok(Self { sysroot: own, builds_std: false });
        }
        let builds_std = target.system == System::MinGw || version != LIBRARY_RUST;
        let std = |target: &Target| format!("rust-std-{}", target.triple);
        let library = if builds_std { "rust-src".into() } else { std(target) };
        let [rust, host, library] =
            ["rust".into(), std(Target::host()?), library].map(|name| format!("{name}={version}"));
        let otherwise = format!("run `rustup target add {}`", target.triple);
        // Its dependencies are a second C toolchain, which nothing here uses.
        let packages = ["--no-deps", &rust, &host, &library];
        Ok(Self { sysroot: conda(&format!("rust-{version}"), &packages, &otherwise)?, builds_std })
    }

    /// `cargo` or `rustc`.
    pub fn program(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(name).with_extension(env::consts::EXE_EXTENSION)
    }

    /// One of the LLVM tools that come with rustc.
    pub fn tool(&self, name: &str) -> Result<Command> {
        let tools = self.sysroot.join("lib/rustlib").join(Target::host()?.triple).join("bin");
        let mut tool = shell::command(tools.join(name));
        tool.envs(self.loader_paths());
        Ok(tool)
    }

    /// Makes its programs load their own libraries. With those of the caller's toolchain, which
    /// `cargo xtask` passes on, a `rustc` of the same version would take that one's sysroot too.
    pub fn loader_paths(&self) -> [(&str, PathBuf); 2] {
        ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"].map(|name| (name, self.sysroot.join("lib")))
    }
}

/// The Android NDK's compiler for API level 21, if `ANDROID_NDK_HOME` names an NDK.
pub fn android_clang() -> Option<PathBuf> {
    let hosts = Path::new(&env::var_os("ANDROID_NDK_HOME")?).join("toolchains/llvm/prebuilt");
    let name = format!("aarch64-linux-android21-clang{}", if cfg!(windows) { ".cmd" } else { "" });
    let compilers =
        hosts.read_dir().ok()?.flatten().map(|host| host.path().join("bin").join(&name));
    compilers.into_iter().find(|compiler| compiler.is_file())
}
