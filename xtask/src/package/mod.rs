//! `cargo xtask package`: builds the library for shipping, and wraps it as a C and C++ SDK for each
//! target, one NuGet package, one Unity package and one add-on for Godot.

mod addon;
mod archive;
mod compile;
pub mod godot;
mod inspect;
mod licences;
mod names;
mod nuget;
mod sdk;
mod targets;
mod toolchains;
mod unity;
mod universal;
mod verify;

use std::path::PathBuf;

use anyhow::{Context, Result};

use self::archive::Tree;
use self::compile::{Built, Notice};
use self::targets::{LINUX_ARM64, TARGETS, Target, WINDOWS_GNU};
use self::toolchains::unless_missing;
use crate::shell;

/// What the packages are made from.
struct Release {
    version: String,
    /// The build for this machine comes first.
    builds: Vec<Built>,
    /// The notices of the crates that the library is made from.
    crate_notices: String,
}

pub fn run(args: &[String]) -> Result<()> {
    let [all, verify] = shell::flags(args, ["--all", "--verify"])?;
    let host = Target::host()?;
    let mut builds = vec![compile::build(host)?];
    let proven =
        |target| cfg!(target_os = "linux") && [&LINUX_ARM64, &WINDOWS_GNU].contains(&target);
    let wanted = |target| all || verify && proven(target);
    for target in TARGETS.iter().filter(|target| *target != host && wanted(target)) {
        builds.extend(unless_missing(target.triple, compile::build(target))?);
    }

    let release = Release::of(builds)?;
    for built in &release.builds {
        sdk::write(&release, built)?;
    }
    unity::write(&release)?;
    unless_missing("the NuGet package", nuget::write(&release))?;
    addon::write(TARGETS.iter().filter(|target| all || *target == host))?;
    if verify { verify::run(&release) } else { Ok(()) }
}

fn dist() -> PathBuf {
    shell::root().join("dist")
}

/// A file of `packaging/`, with each `@KEY@` replaced.
fn template(path: &str, values: &[(&str, &str)]) -> Result<Vec<u8>> {
    let text = shell::read(format!("packaging/{path}"))?;
    let fill = |text: String, (key, value): &(&str, &str)| text.replace(&format!("@{key}@"), value);
    Ok(values.iter().fold(text, fill).into())
}

/// The bytes of a file. A relative path starts at the root.
fn bytes(path: impl AsRef<std::path::Path>) -> Result<Vec<u8>> {
    let path = shell::root().join(path);
    std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// Ambit's own licences, and those of the crates and runtimes that are linked into some builds.
fn licences<'a>(crates: &str, runtimes: impl Iterator<Item = &'a Notice>) -> Result<Tree> {
    let mut tree = Tree::default();
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        tree.add(name, shell::read(name)?);
    }
    tree.add("third-party/crates.txt", crates);
    for (name, path) in runtimes {
        tree.add(format!("third-party/{name}"), bytes(path)?);
    }
    Ok(tree)
}

impl Release {
    fn of(builds: Vec<Built>) -> Result<Self> {
        let metadata =
            licences::Metadata::read("Cargo.toml", builds.iter().map(|built| built.target))?;
        Ok(Self { version: metadata.version()?, crate_notices: metadata.notices()?, builds })
    }

    fn licences<'a>(&self, builds: impl IntoIterator<Item = &'a Built>) -> Result<Tree> {
        licences(&self.crate_notices, builds.into_iter().flat_map(|built| &built.notices))
    }
}
