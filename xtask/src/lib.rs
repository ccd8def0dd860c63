//! Everything that a contributor or CI does, as `cargo xtask COMMAND`.
//!
//! Commands that need large crates are behind the feature `full`. The plain build hands them to a
//! second build that has it, so that a first `cargo xtask demo` does not wait for those crates.

#[cfg(feature = "full")]
mod bindings;
mod c;
mod checks;
mod cpp;
pub mod dotnet;
mod examples;
mod install;
pub mod library;
mod nats;
#[cfg(feature = "full")]
mod package;
mod released;
mod sanitize;
pub mod shell;
mod snippets;
mod test;

use std::process::ExitCode;

use anyhow::{Context, Result};

struct Task {
    usage: &'static str,
    about: &'static str,
    run: fn(&[String]) -> Result<()>,
}

#[cfg(feature = "full")]
macro_rules! full {
    ($run:path) => {
        $run
    };
}

#[cfg(not(feature = "full"))]
macro_rules! full {
    ($run:path) => {
        hand_over
    };
}

/// Ends with the status of the full build, which reports its own errors.
#[cfg(not(feature = "full"))]
fn hand_over(_: &[String]) -> Result<()> {
    let status = shell::cargo("run --quiet --package xtask --features full --bin xtask-full --")
        .args(std::env::args_os().skip(1))
        .status()?;
    std::process::exit(status.code().unwrap_or(1))
}

const TASKS: &[Task] = &[
    Task {
        usage: "demo",
        about: "Run the C server example at 100,000 entities",
        run: examples::demo,
    },
    Task {
        usage: "example NAME [--csharp] [-- ARGS]",
        about: "Build and run an example",
        run: examples::run,
    },
    Task {
        usage: "test",
        about: "Run the Rust, C, C++ and C# tests, and every example",
        run: test::run,
    },
    Task {
        usage: "snippets [PAGE...]",
        about: "Compile and run the code in the manual",
        run: snippets::run,
    },
    Task { usage: "bench [ARGS]", about: "Measure Ambit against its peers", run: checks::bench },
    Task {
        usage: "criterion [ARGS]",
        about: "Run the criterion benchmarks",
        run: checks::criterion,
    },
    Task { usage: "lint", about: "Run rustfmt, clippy, shellcheck and gdlint", run: checks::lint },
    Task {
        usage: "sanitize",
        about: "Run under ASan, UBSan, valgrind and ThreadSanitizer",
        run: sanitize::run,
    },
    Task {
        usage: "fuzz [--saves] [SECONDS]",
        about: "Fuzz the C ABI against the reference model",
        run: sanitize::fuzz,
    },
    Task {
        usage: "soak [TICKS]",
        about: "Churn one world, for a million ticks by default",
        run: checks::soak,
    },
    Task {
        usage: "bindings [--check]",
        about: "Write include/ambit.h and Ambit.Native, or check them",
        run: full!(bindings::run),
    },
    Task {
        usage: "released",
        about: "Open the stored saves, and run the last release's programs",
        run: released::run,
    },
    Task {
        usage: "package [--all] [--verify]",
        about: "Write the SDK and the NuGet, Unity and Godot packages",
        run: full!(package::run),
    },
    Task {
        usage: "godot [--export | --demo | ...]",
        about: "Test the add-on in Godot; also --csharp, --bench and --screenshot",
        run: full!(package::godot::run),
    },
];

fn help() -> String {
    let rows = TASKS.iter().map(|task| format!("\n  {:35}{}", task.usage, task.about));
    format!("Usage: cargo xtask COMMAND\n{}", rows.collect::<String>())
}

fn dispatch(args: &[String]) -> Result<()> {
    let name = args.first().map_or("help", String::as_str);
    if matches!(name, "help" | "--help" | "-h") {
        println!("{}", help());
        return Ok(());
    }
    let task = TASKS.iter().find(|task| task.usage.split(' ').next() == Some(name));
    (task.with_context(|| format!("there is no command `{name}`\n\n{}", help()))?.run)(&args[1..])
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match dispatch(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
