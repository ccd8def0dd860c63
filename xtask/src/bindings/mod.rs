//! `cargo xtask bindings`: writes the C header and the generated parts of the C# layer, or checks them.

mod api;
mod csharp;
mod header;
mod padding;
mod probes;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use self::api::Api;
use crate::dotnet::Dotnet;
use crate::library::Library;
use crate::shell;

const HEADER: &str = "include/ambit.h";

/// Statements about an API, one a line, to be compared with those from another source.
type Facts = BTreeSet<String>;

pub fn run(args: &[String]) -> Result<()> {
    let [checking] = shell::flags(args, ["--check"])?;
    let api = Api::read()?;
    let files = [
        (HEADER, header::generate(&api)?),
        ("bindings/Ambit.Native/NativeMethods.cs", csharp::methods(&api)?),
        ("bindings/Ambit.Native/Constants.cs", csharp::constants(&api)),
    ];
    if !checking {
        return files.iter().try_for_each(|(path, text)| shell::write(path, text));
    }
    for (path, text) in files {
        ensure!(shell::read(path)? == text, "{path} is stale; run `cargo xtask bindings`");
    }
    check(&api)
}

fn check(api: &Api) -> Result<()> {
    padding::check(api)?;
    let library = Library::build()?;
    let functions = api.functions();
    same(("src/ffi", &functions), ("the library's exports", &probes::exports(&library.shared())?))?;
    let rust = probes::rust(api, &library)?;
    same(("Rust", &rust), ("C", &probes::c(api, &library)?))?;
    if let Some(dotnet) = Dotnet::find_or_skip("the layouts in C#")? {
        same(("Rust", &rust), ("C#", &probes::csharp(&dotnet, &library)?))?;
    }
    for layer in ["bindings/Ambit", "include/ambit"] {
        contained(
            &format!("{layer} never calls"),
            &functions,
            &identifiers_under(&shell::root().join(layer))?,
        )?;
    }
    println!("{} sizes, offsets, constants and functions agree", rust.len());
    Ok(())
}

fn same((one, these): (&str, &Facts), (other, those): (&str, &Facts)) -> Result<()> {
    let rows = these.symmetric_difference(those).map(|fact| {
        format!("\n  only in {}: {fact}", if these.contains(fact) { one } else { other })
    });
    ensure!(these == those, "{one} and {other} differ:{}", rows.collect::<String>());
    Ok(())
}

fn contained(complaint: &str, wanted: &Facts, found: &Facts) -> Result<()> {
    let missing: String = wanted.difference(found).map(|fact| format!("\n  {fact}")).collect();
    ensure!(missing.is_empty(), "{complaint}:{missing}");
    Ok(())
}

/// The words of the C# and C++ sources in a folder, outside their comments and strings.
fn identifiers_under(folder: &Path) -> Result<Facts> {
    let mut found = Facts::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with("obj") {
            found.append(&mut identifiers_under(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "cs" || extension == "hpp")
        {
            found.extend(identifiers(&shell::read(&path)?).map(String::from));
        }
    }
    Ok(found)
}

fn identifiers(source: &str) -> impl Iterator<Item = &str> {
    let code = source.lines().filter_map(|line| line.split("//").next());
    let unquoted = code.flat_map(|line| line.split('"').step_by(2));
    unquoted.flat_map(|code| code.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn naming_a_function_in_a_comment_or_a_string_is_not_calling_it() {
        let words = super::identifiers("/// ambit_a\nCheck(\"ambit_b\", ambit_c(w)); // ambit_d");
        assert_eq!(Vec::from_iter(words.filter(|word| word.starts_with("ambit_"))), ["ambit_c"]);
    }
}
