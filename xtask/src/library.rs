//! The release build of the library, which every C and C# program here runs against.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::env::{join_paths, split_paths, var_os};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::shell::{self, Run};

/// The shared library's name for C# on Windows, where `ambit.dll` is the assembly's.
pub const WINDOWS_PLUGIN: &str = "ambit_native.dll";

/// A library that has been built.
pub struct Library {
    /// Holds the shared, the static and the Rust library.
    pub folder: PathBuf,
}

impl Library {
    /// Builds the library for this machine.
    pub fn build() -> Result<Self> {
        shell::cargo("build --release --package ambit").run()?;
        let library = Self { folder: shell::target().join("release") };
        if cfg!(windows) {
            shell::write(library.folder.join(WINDOWS_PLUGIN), std::fs::read(library.shared())?)?;
        }
        Ok(library)
    }

    /// The shared library.
    pub fn shared(&self) -> PathBuf {
        self.folder.join(format!("{DLL_PREFIX}ambit{DLL_SUFFIX}"))
    }

    /// A command whose loader finds the shared library.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = shell::command(program);
        self.expose(&mut command);
        command
    }

    /// Puts the library first on a command's library path. Cargo has put the debug folder there.
    pub fn expose(&self, command: &mut Command) {
        let variable = match std::env::consts::OS {
            "windows" => "PATH",
            "macos" => "DYLD_LIBRARY_PATH",
            _ => "LD_LIBRARY_PATH",
        };
        let mut folders = vec![self.folder.clone()];
        folders.extend(var_os(variable).iter().flat_map(split_paths));
        command.env(variable, join_paths(folders).expect("cargo accepts no such build folder"));
    }
}
