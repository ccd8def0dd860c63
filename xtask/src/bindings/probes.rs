//! Asks each compiler, and the built library, what it takes the API to be.
//!
//! Every language answers in the same lines: `size STRUCT N`, `field STRUCT.FIELD OFFSET SIZE`,
//! `constant NAME N` and `function NAME`.

use std::path::Path;

use anyhow::{Context, Result};
use object::Object;

use super::api::{Api, Kind};
use super::{Facts, HEADER};
use crate::c::Compiler;
use crate::dotnet::Dotnet;
use crate::library::Library;
use crate::shell::{self, Run};

/// How a language spells a probe. `@` stands for an item and `#` for a field.
struct Language {
    frame: &'static str,
    constant: &'static str,
    size: &'static str,
    field: &'static str,
    function: &'static str,
}

const RUST: Language = Language {
    frame: "use ambit::*;
        fn width<S, F>(_: fn(&S) -> &F) -> usize { size_of::<F>() }
        fn main() { @ }",
    constant: r#"println!("constant @ {}", @);"#,
    size: r#"println!("size @ {}", size_of::<@>());"#,
    field: r#"println!("field @.# {} {}", std::mem::offset_of!(@, #), width(|s: &@| &s.#));"#,
    function: r#"let _ = @; println!("function @");"#,
};

const C: Language = Language {
    frame: "#include <ambit.h>\n#include <stddef.h>\n#include <stdio.h>
        int main(void) { void (*volatile linked)(void); @ return linked == NULL; }\n",
    constant: r#"printf("constant @ %lld\n", (long long)@);"#,
    size: r#"printf("size @ %d\n", (int)sizeof(@));"#,
    field: r#"printf("field @.# %d %d\n", (int)offsetof(@, #), (int)sizeof(((@ *)0)->#));"#,
    function: r#"linked = (void (*)(void))@; puts("function @");"#,
};

fn program(api: &Api, language: &Language) -> String {
    let mut lines = Vec::new();
    for item in api.items() {
        let mut say = |template: &str| lines.push(template.replace('@', &item.name));
        match &item.kind {
            Kind::Constant { .. } => say(language.constant),
            Kind::Function => say(language.function),
            Kind::Struct(fields) => {
                say(language.size);
                fields.iter().for_each(|(field, _)| say(&language.field.replace('#', field)));
            }
            Kind::Alias(_) => {}
        }
    }
    language.frame.replace('@', &lines.join("\n"))
}

fn facts(output: &str) -> Facts {
    output.lines().map(String::from).collect()
}

pub fn rust(api: &Api, library: &Library) -> Result<Facts> {
    let folder = shell::scratch("bindings")?;
    let source = folder.join("in_rust.rs");
    shell::write(&source, program(api, &RUST))?;
    let built = library.folder.display();
    shell::rustc()
        .args(["--edition=2024", &format!("--extern=ambit={built}/libambit.rlib")])
        .args([&format!("-Ldependency={built}/deps"), "--out-dir"])
        .args([&folder, &source])
        .run()?;
    Ok(facts(&shell::command(folder.join("in_rust")).read()?))
}

/// Also shows that the header is strict C99, and C++11 wherever there is a `c++`.
pub fn c(api: &Api, library: &Library) -> Result<Facts> {
    if cfg!(unix) {
        let options = "-std=c++11 -pedantic -Wall -Wextra -Werror -fsyntax-only -xc++";
        match shell::which("c++") {
            Some(compiler) => {
                shell::command(compiler).args(options.split(' ')).arg(HEADER).run()?
            }
            None => shell::skip("the header as C++", "c++ is not on the path")?,
        }
    }
    let source = shell::scratch("bindings")?.join("in_c.c");
    shell::write(&source, program(api, &C))?;
    Ok(facts(&Compiler::new(library, "bindings", "-Werror")?.program(&source)?.read()?))
}

pub fn csharp(dotnet: &Dotnet, library: &Library) -> Result<Facts> {
    let project = shell::root().join("xtask/probe/Probe.csproj");
    Ok(facts(&dotnet.program(&project, library)?.read()?))
}

pub fn exports(binary: &Path) -> Result<Facts> {
    let read = || -> Result<Facts> {
        let bytes = std::fs::read(binary)?;
        let exports = object::File::parse(&*bytes)?.exports()?;
        Ok(exports.iter().map(|symbol| name(symbol.name())).collect())
    };
    read().with_context(|| format!("cannot read the symbols of {}", binary.display()))
}

fn name(symbol: &[u8]) -> String {
    let prefix = if cfg!(target_os = "macos") { "_" } else { "" };
    String::from_utf8_lossy(symbol.strip_prefix(prefix.as_bytes()).unwrap_or(symbol)).into_owned()
}
