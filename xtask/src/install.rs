//! Installing tools under `target/`, once each.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::shell::{self, Run};

pub const NO_PIP: &str = "it is installed with pip; on Debian, `apt-get install python3-pip`";

/// Where a toolchain of our own is kept.
pub fn home(name: &str) -> PathBuf {
    shell::target().join("toolchains").join(name)
}

/// Runs `install` unless a note in `prefix` says that it has installed these packages already. That says whether it could.
pub fn once(
    prefix: &Path,
    packages: &[&str],
    install: impl FnOnce() -> Result<bool>,
) -> Result<Option<PathBuf>> {
    let note = prefix.join("installed.txt");
    let installed = shell::read(&note).unwrap_or_default();
    if !packages.iter().all(|package| installed.lines().any(|line| line == *package)) {
        shell::step(format_args!("Installing {} in {}", packages.join(" "), prefix.display()));
        if !install()? {
            return Ok(None);
        }
        shell::write(note, installed + &packages.join("\n") + "\n")?;
    }
    Ok(Some(prefix.into()))
}

/// Installs conda-forge's packages, among which may be options, unless there is neither micromamba nor conda.
pub fn conda(prefix: &Path, packages: &[&str]) -> Result<Option<PathBuf>> {
    once(prefix, packages, || {
        let Some(installer) = shell::which("micromamba").or_else(|| shell::which("conda")) else {
            return Ok(false);
        };
        shell::command(installer)
            .arg(if prefix.join("conda-meta").exists() { "install" } else { "create" })
            .args([
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ])
            .arg(prefix)
            .args(packages)
            .read()?;
        Ok(true)
    })
}

/// Installs Python packages, unless there is no pip.
pub fn pip(name: &str, packages: &[&str]) -> Result<Option<PathBuf>> {
    let pip = || {
        let mut pip = shell::command(if cfg!(windows) { "python" } else { "python3" });
        pip.args(["-m", "pip", "--disable-pip-version-check"]);
        pip
    };
    once(&home(name), packages, || {
        let has_pip = pip().arg("--version").succeeds();
        if has_pip {
            pip()
                .args(["install", "--quiet", "--upgrade", "--target"])
                .arg(home(name))
                .args(packages)
                .run()?;
        }
        Ok(has_pip)
    })
}
