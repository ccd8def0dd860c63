//! Exporting the multiplayer demo for Linux, and running the game that results.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use super::project::Project;
use super::{SOURCES, installed};
use crate::package::archive::Tree;
use crate::package::template;
use crate::shell::{self, Run};

pub fn run(project: &Project, addon: &Path) -> Result<()> {
    let engine = find_template()?.display().to_string();
    let mut tree = Tree::default();
    tree.add_sources("", "examples-godot/multiplayer".as_ref(), SOURCES)?;
    let presets = template("proofs/export_presets.cfg", &[("TEMPLATE", &engine)])?;
    tree.add("export_presets.cfg", presets);
    project.create(&tree, addon)?;

    shell::step("Exporting examples-godot/multiplayer");
    let folder = project.folder.with_file_name("exported");
    fs::create_dir(&folder)?;
    let game = folder.join("game.x86_64");
    project.output(project.command("--headless --export-release Linux").arg(&game))?;

    // The game must need nothing that was left in the project.
    fs::remove_dir_all(&project.folder)?;
    shell::step("Running the exported game");
    project.test(project.at_home(&game).current_dir(folder).args(["--headless", "--", "--check"]))
}

/// The export template that `GODOT_TEMPLATE` names, or else Debian's.
fn find_template() -> Result<PathBuf> {
    if let Some(named) = env::var_os("GODOT_TEMPLATE") {
        return Ok(named.into());
    }
    let get =
        |folder: &Path| shell::command("bash").arg("xtask/godot/template.sh").arg(folder).run();
    let folder = installed("godot-template", get)
        .context("there is no export template; name your Godot's for Linux in GODOT_TEMPLATE")?;
    Ok(folder.join("template"))
}
