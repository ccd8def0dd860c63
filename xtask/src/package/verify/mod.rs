//! Proves the packages in `dist/` by using them as a stranger would, in a temporary folder.
//!
//! Every proof runs the `server` example, which checks itself against brute force, and all must
//! print the same checksum.

mod c;
mod csharp;
mod macos;

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Release;
use super::archive::Tree;
use super::toolchains::{self, unless_missing};
use crate::shell::{self, Run};

/// The place outside the checkout.
struct Site<'a> {
    release: &'a Release,
    folder: &'a Path,
    /// What the first `server` printed.
    checksum: OnceCell<String>,
}

pub fn run(release: &Release) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("ambit-").tempdir()?;
    let site = Site { release, folder: folder.path(), checksum: OnceCell::new() };
    let mut sources = Tree::default();
    sources.add_sources("c/", "packaging/proofs".as_ref(), &["c", "txt", "def"])?;
    sources.add_sources("c/examples/", "examples-c".as_ref(), &["c", "h"])?;
    sources.add_sources("cpp/", "examples-cpp".as_ref(), &["cpp", "txt"])?;
    sources.write(site.folder)?;

    let mut skipped = 0;
    let mut prove = |what: &str, proof: &dyn Fn(&Site) -> Result<()>| {
        shell::step(format_args!("Proving {what}"));
        let done = unless_missing(what, proof(&site)).with_context(|| format!("proving {what}"))?;
        skipped += usize::from(done.is_none());
        anyhow::Ok(())
    };
    prove("the SDK with CMake", &c::native)?;
    prove("the C++ example", &c::cpp_example)?;
    if cfg!(unix) {
        prove("the SDK with pkg-config", &c::pkg_config)?;
    }
    prove("the NuGet package", &csharp::nuget)?;
    if release.builds.iter().any(|built| built.target.system.is_windows()) {
        prove("publishing for Windows", &csharp::publish_for_windows)?;
    }
    if cfg!(target_os = "linux") {
        prove("the checkout with a newer .NET SDK", &csharp::newer_sdk)?;
        if cfg!(target_arch = "x86_64") {
            prove("the Unity package on Mono", &csharp::unity)?;
            prove("older processors under QEMU", &c::older_processors)?;
        }
        for target in release.builds[1..].iter().map(|built| built.target) {
            if let Some((name, emulator)) = c::emulator(target) {
                let what = format!("{} under {name}", target.triple);
                prove(&what, &|site| c::emulated(site, target, &emulator()?))?;
            }
        }
        prove("that the C and C++ programs compile for macOS", &macos::compiles)?;
        prove("the workflow with actionlint", &|_| {
            let actionlint = toolchains::folder_of("actionlint", "actionlint=1.7.12")?;
            let workflows = shell::files(".github/workflows", "yml")?;
            shell::command(actionlint.join("actionlint")).args(workflows).run()
        })?;
    }
    prove("the Rust target of a source build", &c::rust_target)?;
    prove("FetchContent", &c::fetch_content)?;
    println!("No proof failed, and {skipped} were skipped.");
    Ok(())
}

/// Runs a program that must fail with a message that has all of `words`, however its lines break.
fn refuses(program: &mut Command, words: &[&str]) -> Result<()> {
    let output = program.output()?;
    let message =
        Vec::from_iter(String::from_utf8_lossy(&output.stderr).split_whitespace()).join(" ");
    let explains = words.iter().all(|word| message.contains(word));
    ensure!(!output.status.success() && explains, "expected an error with {words:?}:\n{message}");
    Ok(())
}

impl Site<'_> {
    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// A command that runs here.
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.isolate(Command::new(program))
    }

    /// Cargo has put its own builds on the library path, where they would hide a broken package.
    fn isolate(&self, mut command: Command) -> Command {
        command.current_dir(self.folder);
        for variable in ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"] {
            command.env_remove(variable);
        }
        if cfg!(windows) {
            let path = std::env::var_os("PATH").unwrap_or_default();
            let kept = std::env::split_paths(&path).filter(|dir| !dir.join("ambit.dll").exists());
            command.env("PATH", std::env::join_paths(kept).unwrap_or(path.clone()));
        }
        command
    }

    /// Runs a build of the `server` example.
    fn serve(&self, server: &mut Command) -> Result<()> {
        let output = server.arg("--small").read()?;
        let line = output.lines().find(|line| line.starts_with("checksum: "));
        let found = line.with_context(|| format!("`server` printed no checksum:\n{output}"))?;
        let first = self.checksum.get_or_init(|| found.into());
        ensure!(found == first, "`server` printed `{found}` here, and `{first}` at first");
        println!("server {found}");
        Ok(())
    }
}
