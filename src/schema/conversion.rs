//! Conversions: the host's instructions for the components that its game has dropped, renamed or
//! resized since a save was made.

use arrayvec::ArrayString;

use super::ComponentId;
use crate::base::error::{Error, Result};
use crate::base::host::{Bytes, Input};
use crate::base::limits::NAME_BYTES;

#[derive(Clone, Copy)]
pub struct Conversion<'a> {
    /// The component's name in the save, and in the world.
    pub name: &'a str,
    pub new_name: &'a str,
    pub drops: bool,
    /// Whether a value of another size keeps its leading bytes.
    pub keeps_bytes: bool,
    /// The handles that some entities have in the save, and a new value for each.
    pub values: Option<(Input<'a, u64>, Bytes<'a>)>,
}

impl Conversion<'_> {
    pub fn check_all(all: &[Self]) -> Result<()> {
        let is_repeat = |index: &usize| all[..*index].iter().any(|it| it.name == all[*index].name);
        match (0..all.len()).find(is_repeat) {
            Some(index) => {
                Err(Error::element("desc.conversions", index, "has the name of an earlier one"))
            }
            None => Ok(()),
        }
    }

    /// If this component is dropped and another is renamed to its name, the substitute name to
    /// register it under.
    pub(super) fn spare_name(&self, all: &[Self]) -> Option<ArrayString<NAME_BYTES>> {
        const SUFFIX: &str = " (dropped)";
        let is_taken = self.drops && all.iter().any(|it| !it.drops && it.new_name == self.new_name);
        is_taken.then(|| {
            let end = self.new_name.floor_char_boundary(NAME_BYTES - SUFFIX.len());
            let mut name = ArrayString::new();
            name.push_str(&self.new_name[..end]);
            name.push_str(SUFFIX);
            name
        })
    }
}

/// How one saved component maps to a component of the world.
#[derive(Clone, Copy)]
pub struct SavedColumn {
    /// A dropped component is registered too, so that saved filters and selections that name it
    /// still load. No entity gets its values.
    pub component: ComponentId,
    pub size: usize,
    pub is_dropped: bool,
    /// The index of the conversion that resizes or replaces its values, if any.
    pub conversion: Option<usize>,
}

impl SavedColumn {
    /// Whether the world gets its values as they were saved.
    pub fn is_unchanged(&self) -> bool {
        !self.is_dropped && self.conversion.is_none()
    }
}
