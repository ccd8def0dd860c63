//! Running Godot on a project.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::package::archive::{self, Tree};
use crate::{shell, test};

pub struct Project {
    pub godot: PathBuf,
    pub folder: PathBuf,
}

fn is_fault(line: &str) -> bool {
    // Some tests provoke Ambit's own errors.
    let is_ambits = line.contains("ERROR: Ambit: ");
    // A release template logs these when any game replaces its multiplayer peer after an RPC, with or without Ambit.
    let is_godots =
        line.contains("'tree_exited'") && line.contains("callable") && line.contains("''");
    line.contains("ERROR: ") && !is_ambits && !is_godots
}

impl Project {
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.at_home(&self.godot);
        command.arg("--path").arg(&self.folder).args(arguments.split_whitespace());
        command.env("GODOT", &self.godot);
        command
    }

    /// Godot and its games get a home of their own, so that they start as for a new user and leave nothing behind.
    pub fn at_home(&self, program: &Path) -> Command {
        let mut command = shell::command(program);
        command.envs(
            ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"]
                .map(|name| (name, self.folder.with_file_name("home"))),
        );
        command.env("GODOT_SILENCE_ROOT_WARNING", "1");
        command
    }

    /// Godot ends with 0 after most errors, so its log counts too.
    pub fn output(&self, command: &mut Command) -> Result<String> {
        let output = command.env_remove("LD_LIBRARY_PATH").output()?;
        let [log, text] =
            [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(
            output.status.success() && !log.lines().any(is_fault),
            "Godot failed ({}):\n{log}{text}",
            output.status
        );
        Ok(format!("{}{text}", if text.contains(" passed, ") { "" } else { &log }))
    }

    pub fn test(&self, command: &mut Command) -> Result<()> {
        test::counted(&self.output(command)?)
    }

    /// Writes some files and the add-on, and imports them: with no cache of the editor's help, and then with one.
    pub fn create(&self, files: &Tree, addon: &Path) -> Result<()> {
        files.write(&self.folder)?;
        archive::unpack(addon, &self.folder)?;
        self.output(&mut self.command("--headless --import"))?;
        std::fs::remove_dir_all(self.folder.join(".godot"))?;
        self.output(&mut self.command("--headless --import")).map(drop)
    }

    /// Every class of the extension, and each of its methods, has a description in the editor.
    pub fn has_help(&self) -> Result<()> {
        // An editor that a script quits reports leaks of its own.
        let text = String::from_utf8(
            self.command("--headless --editor --script help.gd").output()?.stdout,
        )?;
        ensure!(text.contains("6 passed, 0 failed"), "the editor's help has gaps:\n{text}");
        Ok(())
    }
}
