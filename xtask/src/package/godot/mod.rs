//! `cargo xtask godot`: the packages inside a real Godot, in new projects.

mod csharp;
mod export;
mod project;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::project::Project;
use super::archive::Tree;
use super::targets::Target;
use super::{addon, toolchains};
use crate::shell::{self, Run};
use crate::{install, snippets};

const SOURCES: &[&str] = &["gd", "godot", "tscn", "cs", "csproj"];

pub fn run(args: &[String]) -> Result<()> {
    let [csharp, export, bench, demo, screenshot] =
        shell::flags(args, ["--csharp", "--export", "--bench", "--demo", "--screenshot"])?;
    if csharp {
        return csharp::run();
    }
    let (godot, zip) = (find()?, addon::write([Target::host()?].into_iter())?);
    print!("Godot {}", shell::command(&godot).args(["--headless", "--version"]).read()?);
    let folder = tempfile::tempdir()?;
    let project = Project { godot, folder: folder.path().join("project") };
    if export {
        return export::run(&project, &zip);
    }
    let mut tree = Tree::default();
    // The last `project.godot` stands.
    let mut parts = ["examples-godot/flock", "benches/godot", "bindings/godot/tests"];
    if demo || screenshot {
        parts.reverse();
    }
    parts.iter().try_for_each(|part| tree.add_sources("", part.as_ref(), SOURCES))?;
    tree.add("manual.gd", snippets::gdscript()?);
    project.create(&tree, &zip)?;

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
