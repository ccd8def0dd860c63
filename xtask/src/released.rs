//! `cargo xtask released`: checks the promise of `docs/compatibility.md`.
//!
//! The saves of every release must open. The examples and the manual of the last release must build
//! and run against today's API, once its upgrade steps are applied to them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::c::Compiler;
use crate::dotnet::Dotnet;
use crate::library::Library;
use crate::shell::{self, Run};
use crate::{cpp, examples, snippets, test};

const LAST_VERSION: &str = "0.2.0";
const LAST_COMMIT: &str = "db856bdf697596a0fa336693c4d7e1346af4e4d5";

/// What is taken from the last release. The header and the layers are today's, so they are not.
const PROGRAMS: [&str; 7] = [
    "README.md",
    "docs",
    "examples-c",
    "examples-cpp",
    "examples-csharp",
    "Directory.Build.props",
    "nuget.config",
];

pub fn run(args: &[String]) -> Result<()> {
    shell::flags(args, [])?;
    let root = unpack_last_release()?;
    apply_upgrade_steps(&root)?;

    let library = Library::build()?;
    let compiler = Compiler::new(&library, "released/c", "-Werror")?;
    open_stored_saves(&compiler)?;
    run_examples(&root, &compiler, &library)?;
    shell::step(format_args!("The manual of {LAST_VERSION}"));
    snippets::check(&library, &snippets::manual(&root)?, "released/snippets")
}

/// Each release that stored saves has a `saves.c` beside them, which checks all that they hold.
fn open_stored_saves(compiler: &Compiler) -> Result<()> {
    for release in shell::entries("tests/released")? {
        for source in shell::files(&release, "c")? {
            if let Some(mut program) = compiler.program_or_skip(&source)? {
                test::test_program(program.arg(&release))?;
            }
        }
    }
    Ok(())
}

/// Puts the release's programs in an empty folder, and returns that.
fn unpack_last_release() -> Result<PathBuf> {
    let folder = shell::scratch("released")?;
    let archive = folder.join("programs.tar");
    shell::command("git")
        .args(["archive", "--output"])
        .arg(&archive)
        .arg(LAST_COMMIT)
        .args(PROGRAMS)
        .run()
        .context("this check needs the history; in a shallow clone, run `git fetch --unshallow`")?;

    let root = folder.join(LAST_VERSION);
    if root.exists() {
        fs::remove_dir_all(&root)?;
    }
    fs::create_dir(&root)?;
    shell::command("tar").current_dir(&root).arg("-xf").arg(&archive).run()?;

    // The examples name the C# layer by a relative path, which must lead to today's.
    let props = root.join("examples-csharp/common/Example.props");
    let todays = format!("{}/bindings/", shell::root().display());
    shell::write(&props, shell::read(&props)?.replace("../../bindings/", &todays))?;

    // In a repository of its own, `git apply` finds the patch's paths and `git diff` writes them.
    git(&root).args(["init", "--quiet"]).run()?;
    git(&root).args(["add", "--all"]).run()?;
    Ok(root)
}

fn apply_upgrade_steps(root: &Path) -> Result<()> {
    let patch = shell::root().join("tests/released").join(LAST_VERSION).join("upgrade.patch");
    if !patch.exists() || shell::read(&patch)?.trim().is_empty() {
        return Ok(());
    }
    git(root).arg("apply").arg(patch).run()
}

fn git(folder: &Path) -> Command {
    let mut git = shell::command("git");
    git.current_dir(folder);
    git
}

/// Each example checks its own results, and fails if one is wrong.
fn run_examples(root: &Path, compiler: &Compiler, library: &Library) -> Result<()> {
    let checksums = test::c_examples(root, compiler, |program| program)?;
    if cpp::is_possible("the C++ examples", "vector")? {
        for source in examples::in_cpp(root)? {
            shell::step(format_args!("examples-cpp/{}.cpp", shell::stem(&source)));
            cpp::program(library, &source, "-O2")?.arg("--small").run()?;
        }
    }
    if let Some(dotnet) = Dotnet::find_or_skip("the C# examples")? {
        test::csharp_examples(root, &dotnet, library, &checksums)?;
    }
    Ok(())
}
