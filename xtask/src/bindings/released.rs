//! `cargo xtask released`: the API may only gain on what `tests/released/` records, in a folder for each version.
//!
//! A baseline is a list of facts, worded so that an addition leaves every one of them true.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::api::{Api, Kind, grows, text};
use super::{Facts, HEADER, contained, probes};
use crate::c::Compiler;
use crate::dotnet::Dotnet;
use crate::library::Library;
use crate::shell::{self, Run};
use crate::test;

const BASELINES: [&str; 2] = ["c-abi.txt", "csharp-api.txt"];

pub fn run(args: &[String]) -> Result<()> {
    let [recording] = shell::flags(args, ["--record"])?;
    let library = Library::build()?;
    let dotnet = Dotnet::require()?;
    let present = [c_facts(&Api::read()?), probes::csharp(&dotnet, &library, "surface")?];
    let releases = shell::root().join("tests/released");
    if recording {
        record(&releases.join(version()?), &present)?;
    }

    let compiler = Compiler::new(&library, "released", "-Werror")?;
    let function = |fact: &String| Some(fact.strip_prefix("function ")?.split('(').next()?.into());
    let (mut functions, mut called) = (Facts::new(), Facts::new());
    for release in shell::entries(releases)? {
        shell::step(format_args!("Release {}", release.file_name().unwrap_or_default().display()));
        for (name, facts) in BASELINES.iter().zip(&present) {
            let released = baseline(&release.join(name))?;
            contained(&format!("these lines of {name} no longer hold"), &released, facts)?;
            functions.extend(released.iter().filter_map(function));
            println!("{name}: {} kept, {} added", released.len(), facts.len() - released.len());
        }
        for source in shell::files(&release, "c")? {
            let mut program = compiler.program(&source)?;
            called.extend(probes::imports(Path::new(program.get_program()))?);
            test::test_program(program.arg(&release))?;
        }
        csharp_program(&release.join("csharp"), &dotnet, &library)?;
    }
    contained("no released program calls", &functions, &called)
}

fn version() -> Result<String> {
    let id = shell::cargo("pkgid --package ambit").read()?;
    Ok(id.trim().rsplit(['#', '@']).next().unwrap_or_default().into())
}

fn record(release: &Path, present: &[Facts; 2]) -> Result<()> {
    shell::write(release.join("ambit.h"), shell::read(HEADER)?)?;
    let declarations = shell::root().join("bindings/Ambit/obj/Release/net8.0/ref/Ambit.dll");
    let declarations = fs::read(declarations).context("record a release with the .NET SDK 8")?;
    shell::write(release.join("csharp/Ambit.dll"), declarations)?;
    BASELINES.iter().zip(present).try_for_each(|(name, facts)| {
        shell::write(release.join(name), String::from_iter(facts.iter().flat_map(|it| [it, "\n"])))
    })
}

/// Compiles a program against the released assembly, and then swaps that for today's.
fn csharp_program(folder: &Path, dotnet: &Dotnet, library: &Library) -> Result<()> {
    let mut program = dotnet.program(&folder.join("Released.csproj"), library)?;
    let todays = fs::read(shell::root().join("xtask/probe/bin/Release/Ambit.dll"))?;
    shell::write(folder.join("bin/Release/Ambit.dll"), todays)?;
    test::test_program(program.arg(library.shared()))
}

fn baseline(path: &Path) -> Result<Facts> {
    Ok(shell::read(path)?.lines().map(String::from).collect())
}

fn c_facts(api: &Api) -> Facts {
    let mut facts = Vec::new();
    for item in api.items() {
        let name = &item.name;
        match &item.kind {
            // It rises with each release that adds something.
            Kind::Constant { .. } if name == "AMBIT_ABI_VERSION" => {
                facts.push(format!("constant {name}"));
            }
            Kind::Constant { value, .. } => facts.push(format!("constant {name} = {value}")),
            Kind::Alias(target) => facts.push(format!("type {name} = {}", spelling(target))),
            Kind::Struct(fields) => {
                facts.extend(fields.iter().enumerate().map(|(place, (field, kind))| {
                    format!("struct {name} field {place:02} {field}: {}", spelling(kind))
                }));
                if !grows(fields) {
                    facts.push(format!("struct {name} has {} fields", fields.len()));
                }
            }
            Kind::Function { parameters, returns } => {
                let parameters = Vec::from_iter(parameters.iter().map(spelling)).join(", ");
                let returns = returns.as_ref().map_or("()".into(), spelling);
                facts.push(format!("function {name}({parameters}) -> {returns}"));
            }
        }
    }
    facts.into_iter().collect()
}

/// A type with the spaces that a person would give it.
fn spelling(kind: &syn::Type) -> String {
    let tidied = [("* ", "*"), (" :", ":"), (" ,", ","), (" ;", ";"), (" < ", "<"), (" >", ">")];
    tidied.iter().fold(text(kind), |text, (from, to)| text.replace(from, to)).replace(",>", ">")
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASED: &str = "
        /** A */ pub const AMBIT_A: u32 = 1;
        /** B */ pub struct ambit_b { struct_size: u32, x: u32, y: u32 }
        /** C */ pub struct ambit_c { z: u64 }
        /** D */ pub fn ambit_d(b: *const ambit_b, count: u32) -> i32 {}";

    fn allowed(from: &str, to: &str) -> bool {
        let changed = c_facts(&Api::of(&RELEASED.replace(from, to)));
        c_facts(&Api::of(RELEASED)).is_subset(&changed)
    }

    #[test]
    fn additions_are_allowed() {
        assert!(allowed("y: u32", "y: u32, w: u32"));
        assert!(allowed("/** D */", "/** E */ pub fn ambit_e() {} /** D */"));
    }

    #[test]
    fn every_other_change_is_refused() {
        assert!(!allowed("= 1", "= 2"));
        assert!(!allowed("x: u32, y: u32", "y: u32, x: u32"));
        assert!(!allowed("x: u32", "x: f32"));
        assert!(!allowed("z: u64", "z: u64, w: u64"));
        assert!(!allowed("count: u32", "count: u64"));
        assert!(!allowed("ambit_d", "ambit_e"));
    }
}
