//! `cargo xtask sanitize` and `cargo xtask fuzz`. Both are for Linux.
//!
//! Sanitizers are unstable options of rustc. `RUSTC_BOOTSTRAP` unlocks them in the stable compiler,
//! so that the code under test is compiled by the version that ships it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::c::Compiler;
use crate::library::Library;
use crate::shell::{self, Run};
use crate::{checks, install, test};

/// Without `-no-pie`, the ASan of GCC 12 crashes at random on kernels that randomise many bits.
const SANITIZERS: &str = "-Werror -fsanitize=address,undefined -fno-sanitize-recover=all -no-pie";
const VALGRIND: &str = "--quiet --error-exitcode=1 --leak-check=full --show-leak-kinds=definite,indirect \
    --errors-for-leak-kinds=definite,indirect";
const CARGO_FUZZ: &str = "cargo-fuzz@0.13.2";
const SOURCES: &str = "lib/rustlib/src/rust/library";

pub fn run(args: &[String]) -> Result<()> {
    shell::flags(args, [])?;
    ensure!(cfg!(target_os = "linux"), "the sanitizers are set up for Linux only");
    let library = Library::build()?;

    shell::step("AddressSanitizer and UndefinedBehaviorSanitizer");
    let compiler = Compiler::new(&library, "asan", SANITIZERS)?;
    // ASan's allocator stays locked in a child that is forked while another thread is in it.
    test::c_tests(&compiler, &library, &["fork"])?;
    test::c_examples(shell::root(), &compiler, |program| program)?;

    shell::step("AddressSanitizer on the library, with a short run of the model");
    sanitized("address", "--test model", |cargo| cargo.env("AMBIT_SEEDS", "8"))?;

    shell::step("valgrind");
    if shell::which("valgrind").is_some() {
        test::c_examples(
            shell::root(),
            &Compiler::new(&library, "valgrind", "-Werror")?,
            |program| {
                let mut valgrind = shell::like(&program, "valgrind");
                valgrind.args(VALGRIND.split(' ')).arg(program.get_program());
                valgrind
            },
        )?;
    } else {
        shell::skip("valgrind", "it is not on the path")?;
    }

    shell::step("ThreadSanitizer");
    match std_sources()? {
        Some(sources) => thread_tests(&sources),
        None => shell::skip("ThreadSanitizer", "it needs `rustup component add rust-src`"),
    }
}

/// Flags that leave the baseline and the widest instructions of this machine. Instrumented kernels are
/// slow to compile, and those in between read no further than the widest.
fn two_instruction_sets() -> String {
    #[cfg(target_arch = "x86_64")]
    let has_avx512 = is_x86_feature_detected!("avx512vbmi2");
    #[cfg(not(target_arch = "x86_64"))]
    let has_avx512 = false;
    let unused = if has_avx512 { "avx2" } else { "avx512" };
    format!("--cfg disable_dispatch_sse4_2 --cfg disable_dispatch_{unused}")
}

/// Runs Rust tests with the library built under a sanitizer.
fn sanitized(
    sanitizer: &str,
    tests: &str,
    set_up: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<()> {
    let mut cargo = shell::cargo(&format!("test --package ambit {tests}"));
    let output = set_up(&mut cargo)
        .args(["--target", &about_rustc("host")?, "--target-dir"])
        .arg(shell::scratch(sanitizer)?)
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", format!("-Zsanitizer={sanitizer} {}", two_instruction_sets()))
        .read()?;
    print!("{output}");
    ensure!(!output.contains(" 0 passed"), "`{tests}` names no test");
    Ok(())
}

/// The standard library is rebuilt too, or ThreadSanitizer would not see its locks.
fn thread_tests(std_sources: &Path) -> Result<()> {
    sanitized("thread", "-Zbuild-std --test robust threads", |cargo| {
        // Cargo has no other way to be told of sources that are outside the toolchain.
        cargo.env("__CARGO_TESTS_ONLY_SRC_ROOT", std_sources).env("TSAN_OPTIONS", "halt_on_error=1")
    })
}

/// The toolchain's own sources, or else those of the same release from conda-forge.
fn std_sources() -> Result<Option<PathBuf>> {
    let sysroot = shell::rustc().args(["--print", "sysroot"]).read()?;
    let release = about_rustc("release")?;
    let prefix = shell::target().join(format!("rust-src-{release}"));
    let places = [Path::new(sysroot.trim()).join(SOURCES), prefix.join(SOURCES)];
    if !places.iter().any(|place| place.is_dir()) {
        install::conda(&prefix, &[&format!("rust-src={release}"), "--no-deps"])?;
    }
    Ok(places.into_iter().find(|place| place.is_dir()))
}

fn about_rustc(key: &str) -> Result<String> {
    let facts = shell::rustc().arg("-vV").read()?;
    let value = facts.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "));
    Ok(value.with_context(|| format!("`rustc -vV` names no {key}"))?.to_owned())
}

pub fn fuzz(args: &[String]) -> Result<()> {
    let (target, args) = match args {
        [flag, rest @ ..] if flag == "--saves" => (["saves", "--", "-max_len=16384"], rest),
        _ => (["calls", "--", "-max_len=4096"], args),
    };
    let seconds = checks::count(args, "seconds", 1800)?;
    // Left to itself, libFuzzer spends half an hour on inputs that are a few calls long.
    let time = format!("-max_total_time={seconds}");
    cargo_fuzz()?.arg("run").args(target).args(["-len_control=0", &time]).run()
}

fn cargo_fuzz() -> Result<Command> {
    let tools = shell::target().join("cargo-fuzz");
    let program = shell::which("cargo-fuzz").unwrap_or_else(|| tools.join("bin/cargo-fuzz"));
    if !program.is_file() {
        shell::step(format_args!("Installing {CARGO_FUZZ} in {}", tools.display()));
        shell::cargo("install --quiet --locked --debug --root").arg(tools).arg(CARGO_FUZZ).run()?;
    }
    let mut command = shell::command(program);
    command.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", two_instruction_sets());
    Ok(command)
}
