//! What a host says of the components that its game has dropped, renamed or resized since a save was made.

use super::ComponentId;
use crate::base::error::{Error, Result};
use crate::base::host::{Bytes, Input};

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

    /// Whether it says what becomes of values of another size.
    pub(super) fn allows_resizing(&self) -> bool {
        self.drops || self.keeps_bytes || self.values.is_some()
    }
}

/// A component, as a save has its values.
#[derive(Clone, Copy)]
pub struct SavedColumn {
    /// One that is dropped is registered too, so that what names it goes on working. No entity gets its values.
    pub component: ComponentId,
    pub size: usize,
    pub is_dropped: bool,
    /// If its values are resized or replaced, a position among the conversions.
    pub conversion: Option<usize>,
}

impl SavedColumn {
    /// Whether the world gets its values as they were saved.
    pub fn is_unchanged(&self) -> bool {
        !self.is_dropped && self.conversion.is_none()
    }
}
