//! The NuGet package in a Godot that has C#.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::project::Project;
use super::{SOURCES, installed};
use crate::package::archive::Tree;
use crate::package::targets::Target;
use crate::package::{Release, compile, dist, nuget, template, toolchains};
use crate::shell::{self, Run};
use crate::snippets;

/// Runs the C# sample and the manual's multiplayer code, from the NuGet package.
pub fn run() -> Result<()> {
    let (dotnet, release) =
        (toolchains::dotnet()?, Release::of(vec![compile::build(Target::host()?)?])?);
    nuget::write(&release)?;
    let with_dotnet = |mut command: Command| -> Result<Command> {
        command.envs(dotnet.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        toolchains::prepend_path(command.env("DOTNET_ROOT", dotnet.root()?), &[dotnet.root()?])?;
        Ok(command)
    };
    let build = |folder: &Path| {
        with_dotnet(shell::command("bash"))?.arg("xtask/godot/build-dotnet.sh").arg(folder).run()
    };
    let (kit, folder) = (installed("godot-dotnet", build)?.join("kit"), tempfile::tempdir()?);
    let project = Project { godot: kit.join("godot"), folder: folder.path().join("project") };
    let version = shell::stem(
        shell::files(kit.join("feed"), "nupkg")?.first().context("Godot has no packages")?,
    );
    let version = version.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    println!("Godot {version} with C#");

    let mut tree = Tree::default();
    ["examples-csharp/godot", "packaging/proofs/godot"]
        .iter()
        .try_for_each(|part| tree.add_sources("", part.as_ref(), SOURCES))?;
    tree.add("Manual.cs", snippets::godot_csharp()?);
    tree.add(
        "proof.csproj",
        template(
            "proofs/godot/proof.csproj",
            &[("GODOT", version), ("VERSION", &release.version)],
        )?,
    );
    let feeds = [dist(), kit.join("feed")].map(|feed| feed.display().to_string());
    tree.add(
        "nuget.config",
        template("proofs/godot/nuget.config", &[("AMBIT", &feeds[0]), ("GODOT", &feeds[1])])?,
    );
    tree.write(&project.folder)?;
    dotnet
        .command()
        .arg("build")
        .current_dir(&project.folder)
        .env("NUGET_PACKAGES", folder.path().join("restored"))
        .read()?;
    project.test(&mut with_dotnet(project.command("--headless --quit-after 20000"))?)
}
