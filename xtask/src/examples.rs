//! `cargo xtask demo` and `cargo xtask example`, and the list of examples.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::c::Compiler;
use crate::dotnet::Dotnet;
use crate::library::Library;
use crate::shell::{self, Run};

/// Every `examples-c/NAME.c` under a root: the checkout's, or that of a release.
pub fn in_c(root: &Path) -> Result<Vec<PathBuf>> {
    shell::files(root.join("examples-c"), "c")
}

/// Every `examples-cpp/NAME.cpp`.
pub fn in_cpp(root: &Path) -> Result<Vec<PathBuf>> {
    shell::files(root.join("examples-cpp"), "cpp")
}

/// Every `examples-csharp/NAME/NAME.csproj`. The samples for engines have no such project.
pub fn in_csharp(root: &Path) -> Result<Vec<PathBuf>> {
    let mut projects = Vec::new();
    for entry in root.join("examples-csharp").read_dir()? {
        let folder = entry?.path();
        projects.push(folder.join(shell::stem(&folder) + ".csproj"));
    }
    projects.retain(|project| project.is_file());
    projects.sort();
    Ok(projects)
}

pub fn demo(args: &[String]) -> Result<()> {
    shell::flags(args, [])?;
    run(&["server", "--", "--entities", "100000"].map(String::from))
}

pub fn run(args: &[String]) -> Result<()> {
    let split = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    let (own, passed) = (&args[..split], args.get(split + 1..).unwrap_or_default());
    let (switch, names): (Vec<_>, Vec<_>) = own.iter().partition(|arg| *arg == "--csharp");
    let csharp = !switch.is_empty();
    let root = shell::root();
    let (language, known) = if csharp { ("C#", in_csharp(root)?) } else { ("C", in_c(root)?) };
    let list = known.iter().map(|path| shell::stem(path)).collect::<Vec<_>>().join(", ");
    let [name] = names[..] else {
        bail!("name one example, and put its own arguments after `--`. In {language}: {list}");
    };
    let source = known.iter().find(|path| shell::stem(path) == *name);
    let source = source.with_context(|| format!("no {language} example `{name}`; try: {list}"))?;

    let library = Library::build()?;
    let mut program = match csharp {
        true => Dotnet::require()?.program(source, &library)?,
        // No -Werror: a newer compiler's warning must not keep a newcomer from running an example.
        false => Compiler::new(&library, "examples", "")?.program(source)?,
    };
    program.current_dir(std::env::current_dir()?).args(passed).run()
}
