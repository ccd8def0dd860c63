//! The C ABI as `src/ffi` declares it. Both generators fail silently, so their output is ordered
//! by this reading of the source, and checked against it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use quote::ToTokens;
use syn::{Attribute, Expr, Lit, Meta, Type, UnOp, Visibility};

use crate::shell;

/// The modules of `src/ffi` that declare nothing for hosts but the opaque world.
const PLUMBING: [&str; 3] = ["arguments", "descriptors", "guard"];

pub struct Api {
    pub topics: Vec<Topic>,
}

/// One module of `src/ffi`.
pub struct Topic {
    pub path: PathBuf,
    pub title: String,
    pub items: Vec<Item>,
}

pub struct Item {
    pub name: String,
    pub docs: Vec<String>,
    pub kind: Kind,
}

pub enum Kind {
    Constant { signed: bool, value: i64 },
    Alias(Type),
    Struct(Vec<(String, Type)>),
    Function,
}

impl Api {
    pub fn read() -> Result<Self> {
        let mut topics = Vec::new();
        for item in syn::parse_file(&shell::read("src/ffi/mod.rs")?)?.items {
            if let syn::Item::Mod(module) = item
                && !PLUMBING.iter().any(|name| module.ident == name)
                && !module.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"))
            {
                let path = format!("src/ffi/{}.rs", module.ident);
                // The generators do not look inside `cfg_attr`, so they get a copy without it.
                let source = shell::read(&path)?
                    .replace("cfg_attr(not(test), unsafe(no_mangle))", "unsafe(no_mangle)");
                let copy = shell::scratch("bindings")?.join(&path);
                shell::write(&copy, &source)?;
                topics.push(Topic::parse(copy, &source).context(path)?);
            }
        }
        Ok(Self { topics })
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.topics.iter().flat_map(|topic| &topic.items)
    }

    pub fn functions(&self) -> BTreeSet<String> {
        let functions = self.items().filter(|item| matches!(item.kind, Kind::Function));
        functions.map(|item| item.name.clone()).collect()
    }

    #[cfg(test)]
    pub fn of(items: &str) -> Self {
        Self { topics: vec![Topic::parse(PathBuf::new(), &format!("//! Test.\n{items}")).unwrap()] }
    }
}

impl Topic {
    fn parse(path: PathBuf, source: &str) -> Result<Self> {
        let file = syn::parse_file(source)?;
        let title = docs(&file.attrs).into_iter().next().context("the module has no doc line")?;
        let items = file.items.into_iter().filter_map(|item| Item::read(item).transpose());
        Ok(Self { path, title, items: items.collect::<Result<_>>()? })
    }
}

impl Item {
    fn read(item: syn::Item) -> Result<Option<Self>> {
        let public = |visibility| matches!(visibility, &Visibility::Public(_));
        let (name, attributes, kind) = match &item {
            syn::Item::Const(item) if public(&item.vis) => {
                let signed = match text(&item.ty).as_str() {
                    "i32" => true,
                    "u32" => false,
                    other => bail!("{} is a {other}; constants are i32 or u32", item.ident),
                };
                (&item.ident, &item.attrs, Kind::Constant { signed, value: integer(&item.expr)? })
            }
            syn::Item::Type(item) if public(&item.vis) => {
                (&item.ident, &item.attrs, Kind::Alias((*item.ty).clone()))
            }
            syn::Item::Struct(item) if public(&item.vis) => {
                let fields = item.fields.iter().map(|field| (text(&field.ident), field.ty.clone()));
                (&item.ident, &item.attrs, Kind::Struct(fields.collect()))
            }
            syn::Item::Fn(item) if public(&item.vis) => {
                (&item.sig.ident, &item.attrs, Kind::Function)
            }
            _ => return Ok(None),
        };
        let docs = docs(attributes);
        ensure!(!docs.is_empty(), "{name} has no doc comment");
        let prefixed = name.to_string().to_lowercase().starts_with("ambit_");
        ensure!(prefixed, "{name} is public, so its name must start with `ambit_`");
        Ok(Some(Self { name: name.to_string(), docs, kind }))
    }
}

/// Whether a struct may gain fields.
pub fn grows(fields: &[(String, Type)]) -> bool {
    fields.first().is_some_and(|(name, _)| name == "struct_size")
}

fn docs(attributes: &[Attribute]) -> Vec<String> {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().into()),
            _ => None,
        },
        _ => None,
    };
    attributes.iter().filter_map(line).collect()
}

pub fn integer(expression: &Expr) -> Result<i64> {
    match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => Ok(number.base10_parse()?),
        Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => Ok(-integer(expr)?),
        other => bail!("write `{}` as a literal", text(other)),
    }
}

pub fn text(syntax: &impl ToTokens) -> String {
    syntax.to_token_stream().to_string()
}
