//! Finding or installing the .NET SDK, and building and running C# programs with it.

use std::env;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::install;
use crate::library::Library;
use crate::shell::{self, Run};

const SDK_8: &str = "dotnet-sdk=8.0.408";
const SDK_10: &str = "dotnet-sdk=10.0.401";

/// A project that only builds others.
const BUILD_ALL: &str = r#"<Project DefaultTargets="Build">
  <Target Name="Restore">
    <MSBuild Projects="@PROJECTS@" Targets="Restore" />
  </Target>
  <Target Name="Build">
    <MSBuild Projects="@PROJECTS@" BuildInParallel="true" />
  </Target>
</Project>
"#;

/// What to tell someone who has no SDK.
pub const MISSING: &str = "there is no .NET SDK 8 or later; install one from \
    https://dotnet.microsoft.com/download, or put micromamba or conda on the path";

/// A .NET SDK of version 8 or later.
pub struct Dotnet {
    program: PathBuf,
}

impl Dotnet {
    /// Any SDK that will do for building and running the checkout.
    pub fn find() -> Result<Option<Self>> {
        Self::find_among(8..=u32::MAX, "dotnet", SDK_8)
    }

    /// SDK 8 itself, which alone carries what the package targets.
    pub fn find_for_packing() -> Result<Option<Self>> {
        Self::find_among(8..=8, "dotnet", SDK_8)
    }

    /// An SDK that carries neither of the package's targets.
    pub fn find_newer() -> Result<Option<Self>> {
        Self::find_among(10..=u32::MAX, "dotnet-10", SDK_10)
    }

    /// Looks on the path, in `DOTNET_ROOT` and in a folder of `target/`, and then installs a package
    /// there if micromamba or conda can.
    fn find_among(
        majors: RangeInclusive<u32>,
        folder: &str,
        package: &str,
    ) -> Result<Option<Self>> {
        let name = format!("dotnet{}", env::consts::EXE_SUFFIX);
        let prefix = shell::target().join(folder);
        let own = prefix.join(if cfg!(windows) { "dotnet" } else { "lib/dotnet" }).join(&name);
        let in_root = env::var_os("DOTNET_ROOT").map(|root| Path::new(&root).join(&name));
        let places = [shell::which("dotnet"), in_root, Some(own.clone())];
        let at = |program| Self::at(program, &majors);
        if let Some(found) = places.into_iter().flatten().find_map(at) {
            return Ok(Some(found));
        }
        if install::conda(&prefix, &[package])?.is_none() {
            return Ok(None);
        }
        at(own).context("the .NET SDK was installed, but does not run").map(Some)
    }

    /// As `find`, for a command that can do nothing without it.
    pub fn require() -> Result<Self> {
        Self::find()?.context(MISSING)
    }

    /// As `find`, for a command that can leave `what` out, and then says so.
    pub fn find_or_skip(what: &str) -> Result<Option<Self>> {
        let found = Self::find()?;
        if found.is_none() {
            shell::skip(what, MISSING)?;
        }
        Ok(found)
    }

    /// Of several SDKs, `global.json` picks the oldest from 8 on.
    fn at(program: PathBuf, majors: &RangeInclusive<u32>) -> Option<Self> {
        let dotnet = Self { program };
        let version = dotnet.command().arg("--version").output().ok()?.stdout;
        let major = str::from_utf8(&version).ok()?.split('.').next()?.parse().ok()?;
        majors.contains(&major).then_some(dotnet)
    }

    /// The folder that holds `dotnet` and its SDKs.
    pub fn root(&self) -> Result<PathBuf> {
        Ok(self.program.canonicalize()?.with_file_name(""))
    }

    /// `dotnet`, set to send no telemetry, need no ICU and leave no build server running.
    pub fn command(&self) -> Command {
        let mut command = shell::command(&self.program);
        command.envs([
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
            ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1"),
            ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
            ("DOTNET_NOLOGO", "1"),
            ("DOTNET_ROLL_FORWARD", "Major"),
            ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
            ("MSBUILDDISABLENODEREUSE", "1"),
            ("UseSharedCompilation", "false"),
        ]);
        command
    }

    /// Builds a project in its Release configuration.
    pub fn build(&self, project: &Path) -> Result<()> {
        let options = ["--configuration", "Release", "--verbosity", "quiet"];
        self.command().arg("build").arg(project).args(options).read().map(drop)
    }

    /// Builds projects in one run of `dotnet`, which is slow to start.
    pub fn build_all(&self, projects: &[PathBuf]) -> Result<()> {
        let paths: Vec<_> = projects.iter().map(|project| project.to_string_lossy()).collect();
        let folder = tempfile::tempdir_in(shell::scratch("dotnet")?)?;
        let all = folder.path().join("all.proj");
        shell::write(&all, BUILD_ALL.replace("@PROJECTS@", &paths.join(";")))?;
        self.build(&all)
    }

    /// Builds a console project, and returns the command that runs it against the library.
    pub fn program(&self, project: &Path, library: &Library) -> Result<Command> {
        self.build(project)?;
        Ok(self.built_program(project, library))
    }

    /// The command that runs a console project, once it is built, against the library.
    pub fn built_program(&self, project: &Path, library: &Library) -> Command {
        let assembly = format!("bin/Release/{}.dll", shell::stem(project));
        let mut command = self.command();
        command.arg(project.with_file_name(assembly));
        library.expose(&mut command);
        command
    }
}
