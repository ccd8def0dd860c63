//! `cargo xtask test`: the Rust, C, C++ and C# tests, and every example in both languages.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::c::Compiler;
use crate::dotnet::Dotnet;
use crate::library::Library;
use crate::shell::{self, Run};
use crate::{cpp, examples, nats};

/// The checksum of each example, by its name.
pub type Checksums = BTreeMap<String, String>;

pub fn run(args: &[String]) -> Result<()> {
    shell::flags(args, [])?;
    shell::step("Rust tests");
    shell::cargo("test --package ambit").run()?;

    let library = Library::build()?;
    let compiler = Compiler::new(&library, "test", "-Werror")?;
    c_tests(&compiler, &library, &[])?;
    cpp::test(&library)?;
    let checksums = c_examples(shell::root(), &compiler, |program| program)?;
    crowd_on_any_threads(&compiler, &checksums)?;
    if let Some(checksum) = checksums.get("zones") {
        nats::check_zones(&compiler, checksum)?;
    }

    if let Some(dotnet) = Dotnet::find_or_skip("the C# tests and examples")? {
        csharp_tests(&dotnet, &library)?;
        unity_tests(&library)?;
        csharp_examples(shell::root(), &dotnet, &library, &checksums)?;
    }
    Ok(())
}

pub fn csharp_tests(dotnet: &Dotnet, library: &Library) -> Result<()> {
    shell::step("C# tests");
    let project = shell::root().join("bindings/Ambit.Tests/Ambit.Tests.csproj");
    test_program(&mut dotnet.program(&project, library)?)
}

/// Runs the Unity package's sources and samples against stand-ins for Unity, and compiles them for
/// a project that has no other package.
fn unity_tests(library: &Library) -> Result<()> {
    let Some(dotnet) = Dotnet::find_for_packing()? else {
        return shell::skip("the Unity tests", "only .NET SDK 8 carries Unity's profile");
    };
    shell::step("Unity tests, against stand-ins");
    let projects = ["tests/tests.csproj", "Bare/Bare.csproj"]
        .map(|project| shell::root().join("packaging/proofs/unity").join(project));
    dotnet.build_all(&projects)?;
    test_program(&mut dotnet.built_program(&projects[0], library))
}

/// Runs each `tests/c/*.c`, with the path of the shared library as its argument.
pub fn c_tests(compiler: &Compiler, library: &Library, except: &[&str]) -> Result<()> {
    let sources = shell::files("tests/c", "c")?.into_iter();
    for source in sources.filter(|source| !except.contains(&&*shell::stem(source))) {
        if let Some(mut program) = compiler.program_or_skip(&source)? {
            test_program(program.arg(library.shared()))?;
        }
    }
    Ok(())
}

/// Runs each C example under `root` at its small size, inside whatever `wrap` puts around it.
pub fn c_examples(
    root: &Path,
    compiler: &Compiler,
    wrap: impl Fn(Command) -> Command,
) -> Result<Checksums> {
    let mut checksums = Checksums::new();
    for source in examples::in_c(root)? {
        if let Some(program) = compiler.program_or_skip(&source)? {
            checksums.insert(shell::stem(&source), checksum(wrap(program))?);
        }
    }
    Ok(checksums)
}

fn crowd_on_any_threads(compiler: &Compiler, checksums: &Checksums) -> Result<()> {
    let Some(expected) = checksums.get("crowd") else { return Ok(()) };
    for threads in ["1", "7"] {
        shell::step(format_args!("examples-c/crowd.c --threads {threads}"));
        let mut crowd = compiler.program("examples-c/crowd.c".as_ref())?;
        crowd.args(["--threads", threads]);
        ensure!(checksum(crowd)? == *expected, "the checksum of `crowd` depends on its threads");
    }
    Ok(())
}

/// Runs each C# example under `root` at its small size. It must agree with its twin in C.
pub fn csharp_examples(
    root: &Path,
    dotnet: &Dotnet,
    library: &Library,
    in_c: &Checksums,
) -> Result<()> {
    let projects = examples::in_csharp(root)?;
    dotnet.build_all(&projects)?;
    for project in projects {
        let name = shell::stem(&project);
        shell::step(format_args!("examples-csharp/{name}"));
        let found = checksum(dotnet.built_program(&project, library))?;
        if let Some(expected) = in_c.get(&name) {
            ensure!(found == *expected, "`{name}` gives {expected} in C, but {found} in C#");
        }
    }
    Ok(())
}

fn checksum(mut example: Command) -> Result<String> {
    let output = example.arg("--small").read()?;
    let found = output.lines().find_map(|line| line.strip_prefix("checksum: "));
    let found = found.with_context(|| format!("the example printed no checksum:\n{output}"))?;
    println!("checksum: {found}");
    Ok(found.to_owned())
}

/// Runs a program that counts its own tests.
pub fn test_program(program: &mut Command) -> Result<()> {
    counted(&program.read()?)
}

/// Prints the output of such a program.
pub fn counted(output: &str) -> Result<()> {
    print!("{output}");
    ensure!(all_passed(output), "the program did not end with `N passed, 0 failed`");
    Ok(())
}

fn all_passed(output: &str) -> bool {
    let passed = output.lines().last().and_then(|line| line.strip_suffix(" passed, 0 failed"));
    passed.and_then(|count| count.parse::<u64>().ok()).is_some_and(|count| count > 0)
}

#[cfg(test)]
mod tests {
    use super::all_passed;

    #[test]
    fn a_program_must_end_by_counting_some_passes_and_no_failure() {
        assert!(all_passed("ok spawn\n3 passed, 0 failed\n"));
        for output in ["", "0 passed, 0 failed", "3 passed, 10 failed", "3 passed, 0 failed\nmore"]
        {
            assert!(!all_passed(output), "{output}");
        }
    }
}
