//! Compiling C programs against the shared library, with GCC, Clang or MSVC.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::library::Library;
use crate::nats;
use crate::shell::{self, Run};

/// Without contraction, C does the same arithmetic as C# and prints the same checksums.
pub const GNU_OPTIONS: &str = "-std=c99 -pedantic -Wall -Wextra -O2 -g -ffp-contract=off";
const MSVC_OPTIONS: &str = "/nologo /std:c11 /utf-8 /W3 /O2 /fp:precise /D_CRT_SECURE_NO_WARNINGS";
const MSVC: bool = cfg!(target_env = "msvc");

/// A library of the system's that an example needs.
struct Dependency {
    header: &'static str,
    /// Its name is `lib` and this.
    name: &'static str,
    advice: &'static str,
}

const ENET: Dependency = Dependency {
    header: "<enet/enet.h>",
    name: "enet",
    advice: "it needs ENet: `apt install libenet-dev`, or `brew install enet pkgconf`",
};

const NATS: Dependency = Dependency {
    header: "<nats/nats.h>",
    name: "nats",
    advice: "it needs the NATS client: `apt install libnats-dev`, or `brew install cnats pkgconf`",
};

/// Builds programs into one folder, all with the same options.
pub struct Compiler<'a> {
    library: &'a Library,
    folder: PathBuf,
    /// For GCC and Clang only.
    options: &'static str,
}

/// Why a program cannot be built here.
enum Obstacle {
    Platform(&'static str),
    NotInstalled(&'static str),
}

impl<'a> Compiler<'a> {
    pub fn new(library: &'a Library, folder: &str, options: &'static str) -> Result<Self> {
        Ok(Self { library, folder: shell::scratch(folder)?, options })
    }

    /// Builds a program, and returns the command that runs it.
    pub fn program(&self, source: &Path) -> Result<Command> {
        let text = with_headers(source)?;
        if let Some(Obstacle::Platform(why) | Obstacle::NotInstalled(why)) = self.obstacle(&text)? {
            bail!("cannot build {}: {why}", source.display());
        }
        let program = self.folder.join(shell::stem(source) + env::consts::EXE_SUFFIX);
        let mut compiler = self.compiler()?;
        compiler.arg("-I").arg(shell::root().join("include")).arg(shell::root().join(source));
        // A program that unloads the library must not also be linked to it.
        let linked = !text.contains("dlopen(");
        if MSVC {
            compiler.arg(format!("/Fe{}", program.display()));
            compiler.args(linked.then(|| self.library.folder.join("ambit.dll.lib")));
        } else {
            compiler.arg("-o").arg(&program).arg("-L").arg(&self.library.folder);
            compiler.args(linked.then_some("-lambit"));
            compiler.args(dependencies(&text).flat_map(Dependency::options));
            compiler.args(["-lm", "-pthread"]).args(cfg!(target_os = "linux").then_some("-ldl"));
        }
        compiler.read()?;
        let mut command = self.library.command(program);
        if text.contains(NATS.header) {
            nats::expose(&mut command)?;
        }
        Ok(command)
    }

    /// As `program`, but one that cannot be built here is left out, with a note.
    pub fn program_or_skip(&self, source: &Path) -> Result<Option<Command>> {
        let name = source.strip_prefix(shell::root()).unwrap_or(source).display().to_string();
        shell::step(&name);
        match self.obstacle(&with_headers(source)?)? {
            None => return self.program(source).map(Some),
            Some(Obstacle::Platform(why)) => eprintln!("{name} is not for this platform: {why}"),
            Some(Obstacle::NotInstalled(why)) => shell::skip(&name, why)?,
        }
        Ok(None)
    }

    fn compiler(&self) -> Result<Command> {
        let mut compiler;
        if MSVC {
            compiler = find_msvc_tools::find(env::consts::ARCH, "cl.exe")
                .context("cannot find cl.exe; install Visual Studio's C++ build tools")?;
            compiler.args(MSVC_OPTIONS.split(' '));
        } else {
            let usual = if cfg!(windows) { "gcc" } else { "cc" };
            compiler = Command::new(env::var_os("CC").unwrap_or_else(|| usual.into()));
            compiler.args(GNU_OPTIONS.split(' ')).args(self.options.split_whitespace());
        }
        compiler.current_dir(&self.folder);
        Ok(compiler)
    }

    fn obstacle(&self, text: &str) -> Result<Option<Obstacle>> {
        if let Some(why) = foreign(text, env::consts::OS) {
            return Ok(Some(Obstacle::Platform(why)));
        }
        for dependency in dependencies(text) {
            let probe = format!("#include {}\nint main(void) {{ return 0; }}\n", dependency.header);
            shell::write(self.folder.join("probe.c"), probe)?;
            if !self
                .compiler()?
                .args(["probe.c", "-o", "probe"])
                .args(dependency.options())
                .succeeds()
            {
                return Ok(Some(Obstacle::NotInstalled(dependency.advice)));
            }
        }
        Ok(None)
    }
}

/// A source file followed by the headers beside it that it includes, to see what it needs.
pub fn with_headers(source: &Path) -> Result<String> {
    let (mut text, mut files, mut next) = (String::new(), vec![shell::root().join(source)], 0);
    while let Some(file) = files.get(next).cloned() {
        let own = shell::read(&file)?;
        let names =
            own.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
        for header in names.map(|name| file.with_file_name(name)) {
            if header.is_file() && !files.contains(&header) {
                files.push(header);
            }
        }
        text += &own;
        next += 1;
    }
    Ok(text)
}

/// Why a program is not for an operating system.
pub fn foreign(text: &str, system: &str) -> Option<&'static str> {
    let posix = ["<pthread.h>", "<dlfcn.h>", "<unistd.h>"].iter().any(|name| text.contains(name));
    if system != "linux" && text.contains("#define _GNU_SOURCE") {
        Some("it is written for Linux")
    } else {
        (system == "windows" && (posix || dependencies(text).next().is_some()))
            .then_some("it is written for Linux and macOS")
    }
}

fn dependencies(text: &str) -> impl Iterator<Item = &Dependency> {
    [&ENET, &NATS].into_iter().filter(|dependency| text.contains(dependency.header))
}

impl Dependency {
    fn options(&self) -> Vec<String> {
        let package = format!("lib{}", self.name);
        let found = Command::new("pkg-config").args(["--cflags", "--libs", &package]).output();
        let options = match &found {
            Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout),
            _ => format!("-l{}", self.name).into(),
        };
        // Its headers are not ours to keep free of warnings.
        let as_system = |option: &str| match option.strip_prefix("-I") {
            Some(folder) => format!("-isystem{folder}"),
            None => option.to_owned(),
        };
        options.split_whitespace().map(as_system).collect()
    }
}

#[test]
fn a_program_is_given_only_to_the_systems_that_can_build_it() {
    let systems = |source: &str| {
        let text = with_headers(source.as_ref()).unwrap();
        ["linux", "macos", "windows"].map(|system| foreign(&text, system).is_none())
    };
    assert_eq!(systems("examples-c/server.c"), [true, true, true]);
    assert_eq!(systems("examples-c/crowd.c"), [true, true, false]);
    assert_eq!(systems("tests/c/unload.c"), [true, false, false]);
}
