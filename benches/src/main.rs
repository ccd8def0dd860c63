//! `cargo xtask bench`: builds the harness, runs the races that the named rows need, and reports.

mod build;
mod chart;
mod figure;
mod floor;
mod game;
mod keeping;
mod race;
mod report;
mod rows;
mod settings;
mod winners;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use lexopt::prelude::*;

use crate::build::Harness;
use crate::race::Bench;
use crate::report::Format;
use crate::rows::Row;
use crate::winners::Winners;

const USAGE: &str = "\
Usage: cargo xtask bench [NAME...] [OPTION...]

Measures the named rows. With no name and neither --floor nor --sweep-only, all of them.

  --json             Print one object per row
  --markdown         Print the tables as Markdown
  --svg FILE         Also draw the races against peers as a chart
  --seed N           Use other data
  --floor            Compare each phase of field and server with memcpy
  --sweep            First find every contender's best settings, and record them
  --sweep-only TEXT  The same for the lines of winners.txt that contain TEXT, such as flat
  --library FOLDER   Measure the libambit.so in FOLDER, and do not build one
  --cpu-time         Count the thread's CPU time, for a busy machine
  --build            Only compile everything";

#[derive(Default)]
struct Options {
    rows: Vec<&'static Row>,
    format: Format,
    svg: Option<PathBuf>,
    seed: Option<u64>,
    floor: bool,
    /// Text that the swept lanes contain.
    sweep: Option<String>,
    library: Option<PathBuf>,
    cpu_time: bool,
    build_only: bool,
}

fn row_names() -> String {
    rows::ALL.iter().map(|row| format!("\n  {:22}{}", row.name, row.about)).collect()
}

/// Returns nothing if help was asked for.
fn parse() -> Result<Option<Options>> {
    let mut options = Options::default();
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("json") => options.format = Format::Json,
            Long("markdown") => options.format = Format::Markdown,
            Long("svg") => options.svg = Some(std::path::absolute(parser.value()?)?),
            Long("seed") => options.seed = Some(parser.value()?.parse().context("--seed")?),
            Long("floor") => options.floor = true,
            Long("sweep") => options.sweep = Some(String::new()),
            Long("sweep-only") => options.sweep = Some(parser.value()?.string()?),
            Long("library") => options.library = Some(std::path::absolute(parser.value()?)?),
            Long("cpu-time") => options.cpu_time = true,
            Long("build") => options.build_only = true,
            Long("help") | Short('h') => return Ok(None),
            Value(name) => match rows::ALL.iter().find(|row| name == row.name) {
                Some(row) => options.rows.push(row),
                None => bail!("there is no row {name:?}; choose from:{}", row_names()),
            },
            _ => bail!("{}\n\n{USAGE}", argument.unexpected()),
        }
    }
    let sweeps_a_part = options.sweep.as_ref().is_some_and(|text| !text.is_empty());
    if options.rows.is_empty() && !options.floor && !sweeps_a_part {
        options.rows.extend(rows::ALL);
    }
    Ok(Some(options))
}

fn run(options: Options) -> Result<()> {
    let harness = Harness::build(options.library)?;
    if options.build_only {
        return harness.build_the_rest();
    }
    let mut bench =
        Bench::new(harness, Winners::read()?, options.seed.unwrap_or(1), options.cpu_time);
    if let Some(text) = &options.sweep {
        settings::sweep(&mut bench, text)?;
    }

    let mut figures = Vec::new();
    for row in options.rows {
        xtask::shell::step(row.name);
        figures.push((row, (row.measure)(&bench).context(row.name)?));
    }
    let floors = if options.floor { floor::measure(&bench)? } else { Vec::new() };
    report::print(options.format, &figures, &floors, &bench.lanes_run());
    match options.svg {
        Some(path) => xtask::shell::write(path, chart::draw(&figures)?),
        None => Ok(()),
    }
}

fn main() -> ExitCode {
    let outcome = parse().and_then(|options| match options {
        Some(options) => run(options),
        None => {
            println!("{USAGE}\n\nRows:{}", row_names());
            Ok(())
        }
    });
    outcome
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
