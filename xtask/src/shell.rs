//! Paths, files and child processes, with errors that name them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the checkout")
}

/// Cargo's build folder.
pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A folder for what one command builds, created if need be.
pub fn scratch(name: &str) -> Result<PathBuf> {
    let folder = target().join("xtask").join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// Reads text, with Unix line ends whatever git made of them. A relative path starts at the root.
pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = root().join(path);
    let text = fs::read_to_string(&path);
    Ok(text.with_context(|| format!("cannot read {}", path.display()))?.replace("\r\n", "\n"))
}

/// Writes a file and its folders. An equal file is left alone, so that nothing is rebuilt for it.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    let path = root().join(path);
    if fs::read(&path).is_ok_and(|present| present == content.as_ref()) {
        return Ok(());
    }
    fs::create_dir_all(path.parent().unwrap_or(root()))
        .and_then(|()| fs::write(&path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// All that a folder holds, in order.
pub fn entries(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let folder = root().join(folder);
    let mut found = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))? {
        found.push(entry?.path());
    }
    found.sort();
    Ok(found)
}

/// The files of a folder that have an extension, sorted.
pub fn files(folder: impl AsRef<Path>, extension: &str) -> Result<Vec<PathBuf>> {
    let mut found = entries(folder)?;
    found.retain(|path| path.is_file() && path.extension().is_some_and(|end| end == extension));
    Ok(found)
}

/// A file's name without its extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Finds a program on the path.
pub fn which(program: &str) -> Option<PathBuf> {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&name)).find(|path| path.is_file())
}

/// A command that runs at the root.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    command
}

/// A command with the environment of another.
pub fn like(model: &Command, program: impl AsRef<OsStr>) -> Command {
    let mut command = command(program);
    command.envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

/// Cargo, with arguments that are separated by spaces.
pub fn cargo(args: &str) -> Command {
    let mut cargo = command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(args.split_whitespace());
    cargo
}

/// The compiler that cargo uses.
pub fn rustc() -> Command {
    command(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()))
}

/// Announces a step.
pub fn step(title: impl std::fmt::Display) {
    eprintln!("==> {title}");
}

/// Says that something was left out and why. In CI that is a failure.
pub fn skip(what: &str, why: &str) -> Result<()> {
    let in_ci = env::var("CI").is_ok_and(|value| !matches!(&*value, "" | "0" | "false"));
    ensure!(!in_ci, "CI may not skip {what}: {why}");
    eprintln!("SKIPPED {what}: {why}");
    Ok(())
}

/// Says which of the `known` flags are among `args`, and refuses any other argument.
pub fn flags<const N: usize>(args: &[String], known: [&str; N]) -> Result<[bool; N]> {
    if let Some(unknown) = args.iter().find(|arg| !known.contains(&arg.as_str())) {
        bail!("unknown argument `{unknown}`; see `cargo xtask help`");
    }
    Ok(known.map(|flag| args.iter().any(|arg| arg == flag)))
}

/// Running a command to its end, where anything but success is an error.
pub trait Run {
    /// Lets the command print.
    fn run(&mut self) -> Result<()>;
    /// Returns its standard output, which is printed only if it fails.
    fn read(&mut self) -> Result<String>;
    /// Says whether it starts and succeeds, and prints nothing.
    fn succeeds(&mut self) -> bool;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| not_started(self))?;
        succeeded(self, status)
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stderr(Stdio::inherit()).output().with_context(|| not_started(self))?;
        let text = String::from_utf8_lossy(&output.stdout).replace("\r\n", "\n");
        succeeded(self, output.status).inspect_err(|_| print!("{text}"))?;
        Ok(text)
    }

    fn succeeds(&mut self) -> bool {
        self.output().is_ok_and(|output| output.status.success())
    }
}

fn not_started(command: &Command) -> String {
    format!("cannot start `{}`; is it installed?", command.get_program().display())
}

fn succeeded(command: &Command, status: ExitStatus) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.collect::<Vec<_>>().join(" ".as_ref());
    ensure!(status.success(), "`{}` failed ({status})", line.display());
    Ok(())
}
