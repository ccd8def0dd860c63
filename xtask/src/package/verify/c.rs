//! The proofs in C and C++, which build `packaging/proofs` against an SDK or from source.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::Site;
use crate::package::targets::{LINUX_ARM64, System, Target};
use crate::package::{archive, sdk, toolchains};
use crate::shell::{self, Run};

/// How to build for a target and run the result on this machine. The default is this machine's own.
#[derive(Default)]
pub struct Emulator {
    cmake_options: Vec<String>,
    /// What comes before a program on its command line.
    runner: Vec<OsString>,
    suffix: &'static str,
    path: Vec<PathBuf>,
    variables: Vec<(&'static str, OsString)>,
}

type Find = fn() -> Result<Emulator>;

/// The name of what runs a target's programs on Linux, and the way to find it.
pub fn emulator(target: &Target) -> Option<(&'static str, Find)> {
    match target.system {
        System::Linux if target == &LINUX_ARM64 => Some(("QEMU", qemu_arm64)),
        System::MinGw => Some(("Wine", wine)),
        System::Web => Some(("Node", node)),
        _ => None,
    }
}

fn define(name: &str, value: impl AsRef<Path>) -> String {
    format!("-D{name}={}", value.as_ref().display())
}

fn cmake() -> Result<PathBuf> {
    toolchains::system("cmake", "cmake make g++")
}

fn qemu_arm64() -> Result<Emulator> {
    let packages = "gcc-aarch64-linux-gnu libc6-dev-arm64-cross";
    let compiler = toolchains::system("aarch64-linux-gnu-gcc", packages)?;
    Ok(Emulator {
        cmake_options: vec![
            define("CMAKE_SYSTEM_NAME", "Linux"),
            define("CMAKE_C_COMPILER", compiler),
        ],
        runner: vec![toolchains::system("qemu-aarch64", "qemu-user")?.into()],
        variables: vec![("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu".into())],
        ..Default::default()
    })
}

fn wine() -> Result<Emulator> {
    let compiler = define("CMAKE_C_COMPILER", toolchains::mingw()?);
    Ok(Emulator {
        cmake_options: vec![define("CMAKE_SYSTEM_NAME", "Windows"), compiler],
        runner: vec![toolchains::system("wine", "wine wine64")?.into()],
        suffix: ".exe",
        variables: vec![
            ("WINEPREFIX", shell::scratch("wine")?.into()),
            ("WINEDEBUG", "-all".into()),
            // Else a new prefix offers to download .NET and a browser, and adds desktop menus.
            ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=".into()),
        ],
        ..Default::default()
    })
}

fn node() -> Result<Emulator> {
    let folder = toolchains::folder_of("emcc", "emscripten=4.0.9")?;
    let mut config = shell::command(folder.join("em-config"));
    let path = vec![folder];
    toolchains::prepend_path(&mut config, &path)?;
    let root = PathBuf::from(config.arg("EMSCRIPTEN_ROOT").read()?.trim());
    let toolchain =
        define("CMAKE_TOOLCHAIN_FILE", root.join("cmake/Modules/Platform/Emscripten.cmake"));
    // A higher level runs Binaryen's optimiser, and conda-forge pairs Emscripten with too old a one.
    let linking = define("CMAKE_EXE_LINKER_FLAGS_RELEASE", "-O1");
    Ok(Emulator {
        cmake_options: vec![
            toolchain,
            linking,
            define("CMAKE_FIND_ROOT_PATH_MODE_PACKAGE", "BOTH"),
        ],
        runner: vec!["node".into()],
        suffix: ".js",
        path,
        ..Default::default()
    })
}

impl Emulator {
    fn command(&self, site: &Site, words: impl IntoIterator<Item = OsString>) -> Result<Command> {
        let mut words = words.into_iter();
        let mut command = site.command(words.next().unwrap_or_default());
        command.args(words).envs(self.variables.iter().cloned());
        if !self.path.is_empty() {
            toolchains::prepend_path(&mut command, &self.path)?;
        }
        Ok(command)
    }

    /// Configures and builds the CMake project `source` into the folder `build`.
    fn build(&self, site: &Site, source: &str, build: &str, option: String) -> Result<()> {
        let cmake = cmake()?;
        let cmake = || self.command(site, [cmake.clone().into()]);
        let programs = define("CMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE", site.path(build));
        cmake()?
            .args(["-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release", &programs, &option])
            .args(&self.cmake_options)
            .read()?;
        cmake()?.args(["--build", build, "--config", "Release", "--parallel", "2"]).read().map(drop)
    }

    fn program(&self, site: &Site, build: &str, name: &str) -> Result<Command> {
        let program = site.path(build).join(format!("{name}{}", self.suffix));
        self.command(site, self.runner.iter().cloned().chain([program.into()]))
    }

    /// Runs the programs of `packaging/proofs`, and returns what the simulation printed.
    fn run(&self, site: &Site, build: &str) -> Result<String> {
        site.serve(&mut self.program(site, build, "server_shared")?)?;
        site.serve(&mut self.program(site, build, "server_static")?)?;
        self.program(site, build, "panic")?.run()?;
        let report = self.program(site, build, "determinism")?.read()?;
        print!("{report}");
        Ok(report)
    }
}

/// Unpacks a target's SDK and moves it, once, and returns where it now is.
fn moved_sdk(site: &Site, target: &Target) -> Result<PathBuf> {
    let moved = site.path(format!("moved-{}", target.triple));
    if !moved.exists() {
        archive::unpack(&sdk::path(site.release, target), site.folder)?;
        std::fs::rename(site.path(sdk::name(site.release, target)), &moved)?;
    }
    Ok(moved)
}

fn host(site: &Site) -> &'static Target {
    site.release.builds[0].target
}

pub fn emulated(site: &Site, target: &Target, emulator: &Emulator) -> Result<()> {
    let sdk = define("CMAKE_PREFIX_PATH", moved_sdk(site, target)?);
    emulator.build(site, "c", target.triple, sdk)?;
    let report = emulator.run(site, target.triple)?;
    let shares_files = target.triple != host(site).triple && !target.triple.contains("wasm");
    ensure!(
        !(shares_files && report.contains("its own save")),
        "it did not load this machine's save"
    );
    Ok(())
}

pub fn native(site: &Site) -> Result<()> {
    emulated(site, host(site), &Emulator::default())
}

/// Runs what `native` built on processors that have only the lower instruction sets.
pub fn older_processors(site: &Site) -> Result<()> {
    cmake()?;
    let qemu = toolchains::system("qemu-x86_64", "qemu-user")?;
    for (processor, expected) in [("Haswell", "AVX2"), ("Nehalem", "SSE2"), ("qemu64", "SSE2")] {
        let runner =
            vec![qemu.clone().into(), "-cpu".into(), format!("{processor},check=off").into()];
        let report = Emulator { runner, ..Default::default() }.run(site, host(site).triple)?;
        ensure!(report.contains(expected), "on {processor}, the library did not use {expected}");
    }
    Ok(())
}

pub fn cpp_example(site: &Site) -> Result<()> {
    let native = Emulator::default();
    native.build(
        site,
        "cpp",
        "cpp-build",
        define("CMAKE_PREFIX_PATH", moved_sdk(site, host(site))?),
    )?;
    native.program(site, "cpp-build", "fleet")?.run()
}

pub fn pkg_config(site: &Site) -> Result<()> {
    let libraries = moved_sdk(site, host(site))?.join("lib");
    let flags = site
        .command(toolchains::system("pkg-config", "pkg-config")?)
        .args(["--cflags", "--libs", &format!("ambit = {}", site.release.version)])
        .env("PKG_CONFIG_PATH", libraries.join("pkgconfig"))
        .read()?;
    let server = site.path("server-pkg-config");
    site.command("cc")
        .args(["-std=c99", "-O2", "-ffp-contract=off", "c/examples/server.c", "-o"])
        .arg(&server)
        .args(flags.split_whitespace())
        .args(["-lm", &format!("-Wl,-rpath,{}", libraries.display())])
        .run()?;
    site.serve(&mut site.command(server))
}

/// Commits the checkout as it is now to a new repository, and builds from that repository's URL.
pub fn fetch_content(site: &Site) -> Result<()> {
    let (git, repository) = (toolchains::system("git", "git")?, site.path("ambit.git"));
    let settings = ["user.name=xtask", "user.email=", "commit.gpgsign=false"];
    for step in ["init --quiet --initial-branch=main", "add --all", "commit --quiet -m Snapshot"] {
        shell::command(&git)
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .args(step.split(' '))
            .env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", shell::root())
            .env("GIT_INDEX_FILE", repository.join("index"))
            .run()?;
    }
    // This proves the CMake file, which is the same at any level, so it saves the optimiser's time.
    let variables = vec![("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0".into())];
    let native = Emulator { variables, ..Default::default() };
    let url = format!("file://{}", repository.display()).replace('\\', "/");
    native.build(site, "c", "fetched", define("AMBIT_GIT_URL", url))?;
    site.serve(&mut native.program(site, "fetched", "server_shared")?)?;
    site.serve(&mut native.program(site, "fetched", "server_static")?)
}

/// A source build derives its Rust target, or stops with a message.
pub fn rust_target(site: &Site) -> Result<()> {
    shell::command(cmake()?).args(["-P", "packaging/proofs/rust-target.cmake"]).run()?;
    if cfg!(target_os = "linux") {
        // No Rust has a standard library for the first of these.
        for (processors, words) in [("ppc", "rustup target add ppc-"), ("arm64;x86_64", "lipo")] {
            let pretence = site.path("apple.cmake");
            shell::write(
                &pretence,
                format!("set(APPLE 1)\nset(CMAKE_OSX_ARCHITECTURES {processors})"),
            )?;
            let mut cmake = shell::command(cmake()?);
            cmake.args(["-S", ".", &define("CMAKE_PROJECT_INCLUDE", pretence), "-B"]);
            super::refuses(cmake.arg(site.path("refused")), &[words])?;
        }
    }
    Ok(())
}
