//! The commands that only call cargo or a linter: `lint`, `soak`, `bench` and `criterion`.

use anyhow::{Context, Result, bail};

use crate::install;
use crate::shell::{self, Run};

/// The others are workspaces of their own, so that the library never builds them.
const WORKSPACES: [&str; 4] =
    ["Cargo.toml", "benches/Cargo.toml", "fuzz/Cargo.toml", "bindings/godot/Cargo.toml"];
const GDTOOLKIT: &str = "gdtoolkit==4.5.0";

pub fn lint(args: &[String]) -> Result<()> {
    shell::flags(args, [])?;
    for manifest in WORKSPACES {
        shell::step(format_args!("rustfmt and clippy on {manifest}"));
        shell::cargo("fmt --all --check --manifest-path").arg(manifest).run()?;
        shell::cargo("clippy --locked --workspace --all-targets --all-features --manifest-path")
            .args([manifest, "--", "--deny", "warnings"])
            .run()?;
    }
    shell::step("clippy on xtask without its feature");
    shell::cargo("clippy --package xtask -- --deny warnings").run()?;

    shell::step("gdformat and gdlint");
    match install::pip("gdtoolkit", &[GDTOOLKIT])? {
        None => shell::skip("gdlint", install::NO_PIP)?,
        Some(folder) => {
            let scripts = shell::command("git").args(["ls-files", "*.gd"]).read()?;
            for tool in [&["gdformat", "--check"][..], &["gdlint"]] {
                shell::command(folder.join("bin").join(tool[0]))
                    .args(&tool[1..])
                    .args(scripts.lines())
                    .env("PYTHONPATH", &folder)
                    .run()?;
            }
        }
    }

    shell::step("shellcheck");
    let Some(shellcheck) = shell::which("shellcheck") else {
        return shell::skip("the shell scripts", "shellcheck is not on the path");
    };
    let scripts = shell::command("git").args(["ls-files", ".ci/run", "*.sh"]).read()?;
    shell::command(shellcheck)
        .args(["--external-sources", "--source-path=SCRIPTDIR"])
        .args(scripts.lines())
        .run()
}

pub fn soak(args: &[String]) -> Result<()> {
    let ticks = count(args, "ticks", 1_000_000)?;
    shell::cargo("test --release --package ambit --test robust soak -- --nocapture")
        .env("AMBIT_SOAK_TICKS", ticks.to_string())
        .run()
}

pub fn bench(args: &[String]) -> Result<()> {
    shell::cargo("run --release --manifest-path benches/Cargo.toml --").args(args).run()
}

pub fn criterion(args: &[String]) -> Result<()> {
    shell::cargo("bench --manifest-path benches/Cargo.toml --").args(args).run()
}

/// The one optional, positive number that a command takes.
pub fn count(args: &[String], unit: &str, default: u64) -> Result<u64> {
    match args {
        [] => Ok(default),
        [text] => text
            .parse()
            .ok()
            .filter(|&count| count > 0)
            .with_context(|| format!("`{text}` is not a positive number of {unit}")),
        _ => bail!("give one number of {unit}, or none"),
    }
}
