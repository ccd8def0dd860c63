//! `include/ambit.h`: cbindgen's declarations, put back in the order of the source.

use anyhow::{Context, Result, anyhow};

use super::api::{Api, Item, Kind};
use crate::shell;

pub fn generate(api: &Api) -> Result<String> {
    let declarations = cbindgen(api)?;
    let rule = format!("// {}", "=".repeat(97));
    let mut blocks = Vec::new();
    for topic in api.topics.iter().filter(|topic| !topic.items.is_empty()) {
        blocks.push(format!("{rule}\n// {}\n{rule}", topic.title.trim_end_matches('.')));
        for item in &topic.items {
            blocks.push(declaration(item, &declarations)?);
        }
    }
    let frame = include_str!("frame.h").replace("\r\n", "\n");
    Ok(frame.replace("@TOPICS@", &blocks.join("\n\n")))
}

fn cbindgen(api: &Api) -> Result<String> {
    let config = cbindgen::Config::from_file(shell::root().join("cbindgen.toml"));
    let mut builder = cbindgen::Builder::new().with_config(config.map_err(|why| anyhow!(why))?);
    for topic in &api.topics {
        builder = builder.with_src(&topic.path);
    }
    for item in api.items() {
        builder = builder.include_item(&item.name);
    }
    let mut bytes = Vec::new();
    builder.generate()?.write(&mut bytes);
    // Structs keep their tags, so that hosts can declare them ahead, but are used by their typedefs.
    let text = String::from_utf8(bytes)?.replace("struct ambit_", "ambit_");
    Ok(text.lines().map(|line| restore_tag(line) + "\n").collect())
}

fn restore_tag(line: &str) -> String {
    match line.strip_prefix("typedef ") {
        Some(rest) if rest.ends_with('{') => format!("typedef struct {rest}"),
        _ => line.to_owned(),
    }
}

fn declaration(item: &Item, declarations: &str) -> Result<String> {
    let name = &item.name;
    let marks = match item.kind {
        Kind::Constant { value, .. } => return Ok(define(item, value)),
        Kind::Function => [format!(" {name}("), format!("*{name}(")],
        Kind::Alias(_) | Kind::Struct(_) => [format!(" {name};"), format!("(*{name})")],
    };
    // Indented lines are fields and parameters, which may only use the name.
    let declares = |line: &str| {
        !line.starts_with([' ', '/']) && marks.iter().any(|mark| line.contains(mark.as_str()))
    };
    let block = declarations.split("\n\n").find(|block| block.lines().any(declares));
    Ok(block.with_context(|| format!("cbindgen dropped {name}"))?.trim().to_owned())
}

/// cbindgen leaves negative values without brackets, and makes a `long` of the largest ones.
fn define(item: &Item, value: i64) -> String {
    let value = match i32::try_from(value) {
        Ok(..0) => format!("({value})"),
        Ok(_) => value.to_string(),
        Err(_) => format!("{value:#X}u"),
    };
    let docs: String = item.docs.iter().map(|line| format!("// {line}\n")).collect();
    format!("{docs}#define {} {value}", item.name)
}
