//! The rule that a struct which can grow has no tail padding, on any platform. A field added there
//! would not change `struct_size`, so a host that was not rebuilt would go unnoticed.

use anyhow::{Context, Result, bail, ensure};
use syn::Type;

use super::api::{Api, Kind, grows, integer, text};

/// The bytes in a pointer, and the alignment of a 64-bit number.
#[derive(Clone, Copy)]
struct Platform {
    name: &'static str,
    pointer: i64,
    wide: i64,
}

const PLATFORMS: [Platform; 3] = [
    Platform { name: "64-bit platforms", pointer: 8, wide: 8 },
    Platform { name: "WebAssembly and 32-bit Arm", pointer: 4, wide: 8 },
    Platform { name: "32-bit x86", pointer: 4, wide: 4 },
];

pub fn check(api: &Api) -> Result<()> {
    for item in api.items() {
        let Kind::Struct(fields) = &item.kind else { continue };
        for platform in PLATFORMS.into_iter().filter(|_| grows(fields)) {
            let (mut end, mut alignment) = (0, 1);
            for (name, kind) in fields {
                let (size, align) =
                    layout(api, kind, platform).with_context(|| format!("{}.{name}", item.name))?;
                end = (end + align - 1) / align * align + size;
                alignment = alignment.max(align);
            }
            ensure!(end % alignment == 0, "{} has tail padding on {}", item.name, platform.name);
        }
    }
    Ok(())
}

/// The size and alignment of a field.
fn layout(api: &Api, kind: &Type, platform: Platform) -> Result<(i64, i64)> {
    if let Type::Array(array) = kind {
        let (size, alignment) = layout(api, &array.elem, platform)?;
        return Ok((size * integer(&array.len)?, alignment));
    }
    let name = text(kind);
    Ok(match name.as_str() {
        "u8" | "i8" => (1, 1),
        "u16" | "i16" => (2, 2),
        "u32" | "i32" | "f32" => (4, 4),
        "u64" | "i64" | "f64" => (8, platform.wide),
        _ if name.starts_with('*') || name.contains("extern \"C\" fn") => {
            (platform.pointer, platform.pointer)
        }
        _ => match api.items().find(|item| item.name == name).map(|item| &item.kind) {
            Some(Kind::Alias(target)) => layout(api, target, platform)?,
            _ => bail!("`{name}` is not a fixed-width number or a pointer"),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(fields: &str) -> Result<()> {
        check(&Api::of(&format!("/// A struct.\npub struct ambit_a {{ {fields} }}")))
    }

    #[test]
    fn padding_that_only_four_byte_pointers_leave_is_found() {
        let error = verdict("struct_size: u32, a: u32, b: u64, c: *const u8").unwrap_err();
        assert!(error.to_string().contains("WebAssembly"));
        assert!(verdict("struct_size: u32, a: u32, c: *const u8, b: u64").is_ok());
    }

    #[test]
    fn only_a_struct_that_grows_is_held_to_the_rule() {
        assert!(verdict("struct_size: u32, a: [f64; 3], b: u32").is_err());
        assert!(verdict("count: u32, a: [f64; 3], b: u32").is_ok());
    }
}
