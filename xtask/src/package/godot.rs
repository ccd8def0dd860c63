//! `cargo xtask godot`: the packages inside a real Godot, in new projects.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::archive::{self, Tree};
use super::targets::Target;
use super::{Release, addon, compile, dist, nuget, template, toolchains};
use crate::shell::{self, Run};
use crate::{install, snippets, test};

const SOURCES: &[&str] = &["gd", "godot", "tscn", "cs", "csproj"];

pub fn run(args: &[String]) -> Result<()> {
    let [csharp, bench, demo, screenshot] =
        shell::flags(args, ["--csharp", "--bench", "--demo", "--screenshot"])?;
    if csharp {
        return with_csharp();
    }
    let (godot, zip) = (find()?, addon::write([Target::host()?].into_iter())?);
    print!("Godot {}", shell::command(&godot).args(["--headless", "--version"]).read()?);
    let (mut tree, folder) = (Tree::default(), tempfile::tempdir()?);
    // The last `project.godot` stands.
    let mut parts = ["examples-godot/flock", "benches/godot", "bindings/godot/tests"];
    if demo || screenshot {
        parts.reverse();
    }
    parts.iter().try_for_each(|part| tree.add_sources("", part.as_ref(), SOURCES))?;
    tree.add("manual.gd", snippets::gdscript()?);
    let project = Project { godot, folder: folder.path().join("project") };
    tree.write(&project.folder)?;
    archive::unpack(&zip, &project.folder)?;
    project.import()?;

    if demo {
        project.command("").run()
    } else if screenshot {
        let mut godot =
            project.command("--fixed-fps 60 --audio-driver Dummy --script screenshot.gd --");
        let mut under_x = shell::like(
            godot.arg(shell::root().join("docs/images/flock.png")),
            toolchains::system("xvfb-run", "xvfb xauth")?,
        );
        under_x
            .args(["--auto-servernum", "--server-args=-screen 0 1280x640x24"])
            .arg(&project.godot)
            .args(godot.get_args())
            .run()
    } else if bench {
        project.test(&mut project.command("--headless --fixed-fps 60 --script frame.gd"))
    } else {
        project.has_help()?;
        let manual = project.output(&mut project.command("--headless --script manual.gd"))?;
        ensure!(
            manual.contains("The manual ran.") && !manual.contains("ERROR"),
            "the manual's GDScript failed:\n{manual}"
        );
        project.test(&mut project.command("--headless --quit-after 20000 --script run.gd"))
    }
}

/// The one that `GODOT` names, or the one on the path, or else Debian's.
fn find() -> Result<PathBuf> {
    if let Some(found) = env::var_os("GODOT").map(PathBuf::from).or_else(|| shell::which("godot")) {
        return Ok(found);
    }
    let get = |folder: &Path| {
        shell::command("bash")
            .arg("xtask/godot/get.sh")
            .arg(folder)
            .args(["libgl1", "libglx-mesa0"])
            .run()
    };
    Ok(installed("godot", get)
        .context("there is no Godot; name one of 4.5 or later in GODOT")?
        .join("godot"))
}

fn installed(name: &str, get: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = install::home(name);
    install::once(&folder, &[name], || get(&folder).map(|()| true)).map(|_| folder)
}

struct Project {
    godot: PathBuf,
    folder: PathBuf,
}

impl Project {
    /// Godot gets a home of its own, so that it starts as for a new user and leaves nothing behind.
    fn command(&self, arguments: &str) -> Command {
        let mut command = shell::command(&self.godot);
        command
            .arg("--path")
            .arg(&self.folder)
            .args(arguments.split_whitespace())
            .env("GODOT", &self.godot);
        command.envs(
            ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"]
                .map(|name| (name, self.folder.with_file_name("home"))),
        );
        command.env("GODOT_SILENCE_ROOT_WARNING", "1");
        command
    }

    /// Godot ends with 0 after most errors, so its log counts too. Ambit's own entries are what some tests provoke.
    fn output(&self, command: &mut Command) -> Result<String> {
        let output = command.env_remove("LD_LIBRARY_PATH").output()?;
        let [log, text] =
            [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
        let is_fault = |line: &str| line.contains("ERROR: ") && !line.contains("ERROR: Ambit: ");
        ensure!(
            output.status.success() && !log.lines().any(is_fault),
            "Godot failed ({}):\n{log}{text}",
            output.status
        );
        Ok(format!("{}{text}", if text.contains(" passed, ") { "" } else { &log }))
    }

    fn test(&self, command: &mut Command) -> Result<()> {
        test::counted(&self.output(command)?)
    }

    /// A first import, with no cache of the editor's help and then with one.
    fn import(&self) -> Result<()> {
        self.output(&mut self.command("--headless --import"))?;
        std::fs::remove_dir_all(self.folder.join(".godot"))?;
        self.output(&mut self.command("--headless --import")).map(drop)
    }

    /// Every class of the extension, and each of its methods, has a description in the editor.
    fn has_help(&self) -> Result<()> {
        // An editor that a script quits reports leaks of its own.
        let text = String::from_utf8(
            self.command("--headless --editor --script help.gd").output()?.stdout,
        )?;
        ensure!(text.contains("6 passed, 0 failed"), "the editor's help has gaps:\n{text}");
        Ok(())
    }
}

/// Runs the C# sample and the manual's multiplayer code, from the NuGet package.
fn with_csharp() -> Result<()> {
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
