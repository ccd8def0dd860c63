//! Compiling C++ programs against the header-only layer, with GCC or Clang.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::library::Library;
use crate::shell::{self, Run};
use crate::test;

pub const OPTIONS: &str = "-std=c++17 -pedantic -Wall -Wextra -Werror -ffp-contract=off -Iinclude";
pub const TESTS: &str = "tests/cpp/layer.cpp";

/// The tests are built both ways.
pub const TEST_OPTIONS: [&str; 2] =
    ["-O2", "-fno-exceptions -fno-rtti -fsanitize=address,undefined -fno-sanitize-recover=all"];

/// GCC's AddressSanitizer can fail to start a program that Linux loads at a random address.
const LINKING: &[&str] = if cfg!(target_os = "linux") { &["-no-pie"] } else { &[] };

fn compiler(source: &Path, options: &str) -> Command {
    let mut compiler = shell::command(env::var_os("CXX").unwrap_or_else(|| "c++".into()));
    compiler.args(OPTIONS.split(' ')).args(options.split_whitespace()).arg(source);
    compiler
}

/// Whether there is a compiler that has a header. If not, it says that `what` is skipped.
pub fn is_possible(what: &str, header: &str) -> Result<bool> {
    let probe = shell::scratch("cpp")?.join("probe.cpp");
    shell::write(&probe, format!("#include <{header}>\n"))?;
    let found = cfg!(unix) && compiler(&probe, "-fsyntax-only").succeeds();
    if !found && cfg!(unix) {
        shell::skip(what, "it needs a C++17 compiler and GLM: `apt install g++ libglm-dev`")?;
    }
    Ok(found)
}

/// Builds a program, and returns the command that runs it.
pub fn program(library: &Library, source: &Path, options: &str) -> Result<Command> {
    let program = shell::scratch("cpp")?.join(shell::stem(source));
    compiler(source, options)
        .arg("-o")
        .arg(&program)
        .arg("-L")
        .arg(&library.folder)
        .args(["-lambit", "-pthread"])
        .args(LINKING)
        .read()?;
    Ok(library.command(program))
}

pub fn test(library: &Library) -> Result<()> {
    if !is_possible("the C++ tests", "glm/glm.hpp")? {
        return Ok(());
    }
    for options in TEST_OPTIONS {
        shell::step(format_args!("{TESTS} {options}"));
        test::test_program(&mut program(library, TESTS.as_ref(), options)?)?;
    }
    for line in shell::read(TESTS)?.lines() {
        let Some((number, words)) =
            line.split_once("if SLIP == ").and_then(|(_, rest)| rest.split_once("  // "))
        else {
            continue;
        };
        let output =
            compiler(TESTS.as_ref(), &format!("-fsyntax-only -DSLIP={number}")).output()?;
        let is_refused =
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words);
        ensure!(is_refused, "slip {number} of {TESTS} does not fail to compile with `{words}`");
    }
    Ok(())
}
