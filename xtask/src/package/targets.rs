//! The platforms that Ambit is packaged for, and what their files are called.

use anyhow::{Context, Result};

use crate::library::WINDOWS_PLUGIN;
use crate::shell::{self, Run};

#[derive(Clone, Copy, PartialEq)]
pub enum System {
    Linux,
    MinGw,
    Msvc,
    MacOs,
    Ios,
    Android,
    Web,
}

#[derive(PartialEq)]
pub struct Target {
    /// Rust's name for it, which the SDK's name ends with.
    pub triple: &'static str,
    /// .NET's name for it.
    pub runtime: &'static str,
    pub system: System,
}

const fn target(triple: &'static str, runtime: &'static str, system: System) -> Target {
    Target { triple, runtime, system }
}

pub const LINUX_X64: Target = target("x86_64-unknown-linux-gnu", "linux-x64", System::Linux);
pub const LINUX_ARM64: Target = target("aarch64-unknown-linux-gnu", "linux-arm64", System::Linux);
pub const WINDOWS_GNU: Target = target("x86_64-pc-windows-gnu", "win-x64", System::MinGw);

pub static TARGETS: [Target; 9] = [
    LINUX_X64,
    LINUX_ARM64,
    WINDOWS_GNU,
    target("x86_64-pc-windows-msvc", "win-x64", System::Msvc),
    target("x86_64-apple-darwin", "osx-x64", System::MacOs),
    target("aarch64-apple-darwin", "osx-arm64", System::MacOs),
    target("aarch64-apple-ios", "ios-arm64", System::Ios),
    target("aarch64-linux-android", "android-arm64", System::Android),
    target("wasm32-unknown-emscripten", "browser-wasm", System::Web),
];

impl Target {
    /// The target that this machine's Rust compiles for.
    pub fn host() -> Result<&'static Self> {
        let triple = shell::command("rustc").args(["--print", "host-tuple"]).read()?;
        let triple = triple.trim();
        TARGETS.iter().find(|target| target.triple == triple).with_context(|| {
            format!("Ambit has no package for {triple}; build it with CMake or `cargo build`")
        })
    }
}

impl System {
    pub fn is_windows(self) -> bool {
        matches!(self, Self::MinGw | Self::Msvc)
    }

    pub fn static_name(self) -> &'static str {
        if self == Self::Msvc { "ambit.lib" } else { "libambit.a" }
    }

    pub fn shared_name(self) -> &'static str {
        match self {
            Self::MinGw | Self::Msvc => "ambit.dll",
            Self::MacOs | Self::Ios => "libambit.dylib",
            Self::Linux | Self::Android | Self::Web => "libambit.so",
        }
    }

    /// The shared library's name in the NuGet and Unity packages.
    pub fn plugin_name(self) -> &'static str {
        if self.is_windows() { WINDOWS_PLUGIN } else { self.shared_name() }
    }

    /// The name that a program records when it links to the shared library, as `build.rs` sets it.
    pub fn loader_name(self) -> &'static str {
        if self == Self::MacOs { "@rpath/libambit.dylib" } else { self.shared_name() }
    }

    /// The library that a program links to in place of the DLL.
    pub fn import_name(self) -> Option<&'static str> {
        match self {
            Self::MinGw => Some("libambit.dll.a"),
            Self::Msvc => Some("ambit.dll.lib"),
            _ => None,
        }
    }
}
