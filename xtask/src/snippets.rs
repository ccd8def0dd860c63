//! `cargo xtask snippets`: compiles and runs the C, C++ and C# blocks of the README and the manual.
//!
//! The blocks of one language on one page form one program. `docs/contributing.md` has the rules.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::c::Compiler;
use crate::cpp;
use crate::dotnet::Dotnet;
use crate::library::Library;
use crate::shell::{self, Run};

/// A snippet may fetch a value only to show where it is.
const C_OPTIONS: &str = "-Werror -Wno-unused";

const C_PRELUDE: &str = r#"#include <ambit.h>
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CHECK(call) do { int32_t status_ = (call); if (status_ < 0) { \
    fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, ambit_status_text(status_)); exit(1); } } while (0)
"#;

const USINGS: [&str; 4] =
    ["using System;", "using System.Numerics;", "using System.Threading.Tasks;", "using Ambit;"];

const PROJECT: &str = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <LangVersion>12</LangVersion>
    <Nullable>enable</Nullable>
    <AllowUnsafeBlocks>true</AllowUnsafeBlocks>
    <UseAppHost>false</UseAppHost>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
    <NoWarn>$(NoWarn);CS0168;CS0219;CS0649;CS8321</NoWarn>
  </PropertyGroup>
  <ItemGroup>
    <ProjectReference Include="@ROOT@/bindings/Ambit/Ambit.csproj" />
  </ItemGroup>
</Project>
"#;

/// A fenced block, opened by a `#line` directive so that errors point into the page.
type Block = Vec<String>;

pub fn run(args: &[String]) -> Result<()> {
    let pages = match args {
        [] => manual(shell::root())?,
        _ => args.iter().map(PathBuf::from).collect(),
    };
    check(&Library::build()?, &pages, "snippets")
}

/// Runs the code of some pages. `scratch` names the folder that it is built in.
pub fn check(library: &Library, pages: &[PathBuf], scratch: &str) -> Result<()> {
    let compiler = Compiler::new(library, scratch, C_OPTIONS)?;
    let dotnet = Dotnet::find_or_skip("the C# snippets")?;
    let has_cpp = cpp::is_possible("the C++ snippets", "glm/glm.hpp")?;
    let (mut passed, mut failed) = (0, 0);
    let mut record = |page: &str, language: &str, outcome: Result<String>| match outcome {
        Ok(_) => {
            println!("ok {page} ({language})");
            passed += 1;
        }
        Err(error) => {
            println!("FAILED {page} ({language}): {error:#}");
            failed += 1;
        }
    };
    let mut csharp_pages = Vec::new();
    let mut projects = Vec::new();
    for path in pages {
        let text = shell::read(path)?;
        // The C# compiler opens the file that a `#line` names.
        let page = shell::root().join(path).display().to_string().replace('\\', "/");
        let folder = shell::scratch(&format!("{scratch}/{}-page", shell::stem(path)))?;
        for program in c_programs(blocks(&page, &text, "c")?) {
            record(&page, "C", run_c(&compiler, &folder, &program));
        }
        let cpp = blocks(&page, &text, "cpp")?.concat();
        if has_cpp && !cpp.is_empty() {
            record(&page, "C++", run_cpp(library, &folder, &cpp));
        }
        let csharp = blocks(&page, &text, "csharp")?;
        if !csharp.is_empty() {
            projects.push(write_project(&folder, &csharp_program(&csharp))?);
            csharp_pages.push((page, folder));
        }
    }
    if let Some(dotnet) = dotnet.filter(|_| !projects.is_empty()) {
        dotnet.build_all(&projects).context("the manual's C# does not compile")?;
        for ((page, folder), project) in csharp_pages.iter().zip(&projects) {
            record(page, "C#", dotnet.built_program(project, library).current_dir(folder).read());
        }
    }
    println!("{passed} passed, {failed} failed");
    ensure!(failed == 0, "the manual's code does not work");
    Ok(())
}

/// The pages under a root: the checkout's, or that of a release.
pub fn manual(root: &Path) -> Result<Vec<PathBuf>> {
    Ok([vec![root.join("README.md")], shell::files(root.join("docs"), "md")?].concat())
}

/// The lines of each page's blocks that have some words on their fence.
#[cfg(feature = "full")]
fn fenced(fence: &str) -> Result<Vec<Block>> {
    let of_page = |path: PathBuf| {
        Ok(blocks("", &shell::read(path)?, fence)?
            .iter()
            .flat_map(|block| block[1..].to_vec())
            .collect())
    };
    manual(shell::root())?.into_iter().map(of_page).collect()
}

/// A script that runs the `gdscript` blocks of each page as one function.
#[cfg(feature = "full")]
pub fn gdscript() -> Result<String> {
    let (mut calls, mut functions) = (String::new(), String::new());
    for (index, lines) in fenced("gdscript")?.iter().filter(|lines| !lines.is_empty()).enumerate() {
        calls += &format!("\tawait page_{index}()\n");
        functions += &format!("func page_{index}() -> void:\n\t{}\n", lines.join("\n\t"));
    }
    let frame = "extends Node\n".to_owned() + &functions + "func run() -> void:\n" + &calls;
    let start = "extends SceneTree\nfunc _initialize() -> void:\n\tawait process_frame\n\tvar page: Page = Page.new()\n\t\
        root.add_child(page)\n\tawait page.run()\n\tprint(\"The manual ran.\")\n\tquit()\nclass Page:\n\t";
    Ok(start.to_owned() + &frame.replace('\n', "\n\t"))
}

/// The `csharp godot` blocks, as one file.
#[cfg(feature = "full")]
pub fn godot_csharp() -> Result<String> {
    Ok(fenced("csharp godot")?.concat().join("\n"))
}

fn run_cpp(library: &Library, folder: &Path, lines: &[String]) -> Result<String> {
    let (source, body) = (folder.join("snippet.cpp"), lines.join("\n"));
    let includes = ["ambit.hpp", "cassert", "cstdio", "glm/glm.hpp"]
        .map(|name| format!("#include <{name}>\n"));
    shell::write(&source, format!("{}int main() {{\n{body}\n}}\n", includes.concat()))?;
    cpp::program(library, &source, "-Wno-unused")?.current_dir(folder).read()
}

fn run_c(compiler: &Compiler, folder: &Path, program: &str) -> Result<String> {
    let source = folder.join("snippet.c");
    shell::write(&source, program)?;
    compiler.program(&source)?.current_dir(folder).read()
}

fn write_project(folder: &Path, program: &str) -> Result<PathBuf> {
    let project = folder.join("Snippet.csproj");
    shell::write(&project, PROJECT.replace("@ROOT@", &shell::root().to_string_lossy()))?;
    shell::write(folder.join("Program.cs"), program)?;
    Ok(project)
}

/// The blocks of a language that need no engine.
fn blocks(page: &str, text: &str, language: &str) -> Result<Vec<Block>> {
    let mut found = Vec::new();
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let Some(fence) = line.trim().strip_prefix("```") else { continue };
        let mut block = vec![format!("#line {} \"{page}\"", number + 1)];
        loop {
            match lines.next().with_context(|| format!("{page}:{number}: the fence never ends"))? {
                (line, _) if line.trim() == "```" => break,
                (line, _) => block.push(line.to_owned()),
            }
        }
        match fence.split_whitespace().collect::<Vec<_>>()[..] {
            _ if fence == language => found.push(block),
            ["c" | "cpp" | "csharp" | "gdscript"] | [_, "engine"] | ["csharp", "godot"] => {}
            ["c" | "cpp" | "csharp" | "gdscript" | "C" | "c++" | "cs" | "c#" | "C#" | "gd", ..] => {
                bail!(
                    "{page}:{number}: write `c`, `cpp`, `csharp` or `gdscript`, followed by `engine` or nothing"
                )
            }
            _ => {}
        }
    }
    Ok(found)
}

fn c_programs(blocks: Vec<Block>) -> Vec<String> {
    let texts = blocks.iter().map(|block| block.join("\n") + "\n");
    let (mut programs, parts): (Vec<_>, Vec<_>) = texts.partition(|text| text.contains("int main"));
    if !parts.is_empty() {
        programs.push(format!("{C_PRELUDE}int main(void) {{\n{}return 0;\n}}\n", parts.concat()));
    }
    programs
}

fn csharp_program(blocks: &[Block]) -> String {
    let mut usings = BTreeSet::from(USINGS);
    let (mut body, mut types) = (Vec::new(), Vec::new());
    for line in blocks.iter().flatten() {
        let code = line.split("//").next().unwrap_or_default().trim();
        // What moves leaves an empty line, which keeps the numbers of the rest.
        body.push(if is_using_directive(code) {
            usings.insert(code);
            ""
        } else if is_one_line_struct(code) {
            types.push(code);
            ""
        } else {
            line
        });
    }
    [Vec::from_iter(usings), body, types].concat().join("\n") + "\n"
}

/// `using A.B;`, `using static A.B;` or `using C = A.B;`, but not `using var a = b;`.
fn is_using_directive(code: &str) -> bool {
    let words: Vec<_> = code.split_whitespace().collect();
    let shaped = matches!(words[..], ["using", _] | ["using", "static", _] | ["using", _, "=", _]);
    shaped && code.ends_with(';') && !code.contains('(')
}

fn is_one_line_struct(code: &str) -> bool {
    let modifiers = ["public", "internal", "readonly", "unsafe", "record"];
    code.split_whitespace().find(|word| !modifiers.contains(word)) == Some("struct")
        && code.ends_with([';', '}'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c_blocks_join_in_order_except_whole_programs_and_those_for_engines() {
        let page =
            "```c\na();\n```\n```c engine\nb();\n```\n```c\nint main() {}\n```\n```c\nc();\n```";
        let programs = c_programs(blocks("p.md", page, "c").unwrap());
        assert_eq!(programs.len(), 2);
        assert_eq!(programs[0], "#line 8 \"p.md\"\nint main() {}\n");
        assert!(programs[1].contains("{\n#line 2 \"p.md\"\na();\n#line 11 \"p.md\"\nc();\nreturn"));
    }

    #[test]
    fn a_fence_that_would_go_unchecked_is_refused() {
        for page in ["```cs\n```", "```c ignore\n```", "```c\na();"] {
            assert!(blocks("p.md", page, "c").is_err(), "{page}");
        }
    }

    #[test]
    fn using_directives_move_up_and_one_line_structs_move_down() {
        let page = "```csharp\nrecord struct A(int B); // why\nusing var c = d;\nusing E.F;\n```";
        let program = csharp_program(&blocks("p.md", page, "csharp").unwrap());
        let (usings, rest) = program.split_once("#line 2 \"p.md\"\n").unwrap();
        assert!(usings.contains("using E.F;"));
        assert_eq!(rest, "\nusing var c = d;\n\nrecord struct A(int B);\n");
    }
}
