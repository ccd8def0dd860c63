//! Access to the two extra columns of each versioned component.
//!
//! The **shadow** column has each value as history last saw it, so comparing the two detects a
//! change. The **link** column points to each entity's newest entry in the history log.

use super::Chunk;
use super::links::Link;
use crate::base::bits;
use crate::schema::{Column, ComponentId};
use crate::storage::{ChunkId, Storage, Table};

/// The values of a versioned component in one chunk, with their shadows and links.
pub(in crate::storage) struct Versions<'a, Shadows = &'a [u8], Links = &'a [Link]> {
    size: usize,
    pub values: &'a [u8],
    pub shadows: Shadows,
    pub links: Links,
}

pub(in crate::storage) type VersionsMut<'a> = Versions<'a, &'a mut [u8], &'a mut [Link]>;

impl Chunk {
    /// The three columns of a versioned component, if the table has the component.
    #[inline(always)]
    pub(in crate::storage) fn versions(
        &self,
        table: &Table,
        component: ComponentId,
    ) -> Option<Versions<'_>> {
        assert!(table.archetype == self.archetype);
        let columns = table.versioned(component)?;
        // SAFETY: the columns are this archetype's, and the contract of `Storage::write` keeps
        // writers away while they are borrowed.
        let bytes = |column: Column| unsafe {
            std::slice::from_raw_parts(self.value(column, 0), self.len() * column.size as usize)
        };
        Some(Versions {
            size: columns.values.size as usize,
            values: bytes(columns.values),
            shadows: bytes(columns.shadows),
            links: bytes(columns.links).as_chunks().0,
        })
    }

    /// The shadows and the links, if the table has the component. Unlike `versions`, this does not
    /// borrow the values, so it can be used while jobs write them.
    #[inline(always)]
    pub(in crate::storage) fn shadows(
        &self,
        table: &Table,
        component: ComponentId,
    ) -> Option<(&[u8], &[Link])> {
        assert!(table.archetype == self.archetype);
        let columns = table.versioned(component)?;
        // SAFETY: the columns are this archetype's, and change only through `&mut self`.
        let bytes = |column: Column| unsafe {
            std::slice::from_raw_parts(self.value(column, 0), self.len() * column.size as usize)
        };
        Some((bytes(columns.shadows), bytes(columns.links).as_chunks().0))
    }

    #[inline(always)]
    pub(in crate::storage) fn versions_mut(
        &mut self,
        table: &Table,
        component: ComponentId,
    ) -> Option<VersionsMut<'_>> {
        assert!(table.archetype == self.archetype);
        let columns = table.versioned(component)?;
        *self.changed.get_mut() |= Self::part(columns.shadows) | Self::part(columns.links);
        // SAFETY: the three columns are this archetype's, and do not overlap.
        let [values, shadows, links] =
            [columns.values, columns.shadows, columns.links].map(|column| unsafe {
                std::slice::from_raw_parts_mut(
                    self.value(column, 0),
                    self.len() * column.size as usize,
                )
            });
        Some(Versions {
            size: columns.values.size as usize,
            values,
            shadows,
            links: links.as_chunks_mut().0,
        })
    }

    /// Prefetches the values, shadows and links of `slots`.
    #[inline(always)]
    pub fn prefetch_versions(&self, table: &Table, component: ComponentId, slots: u64) {
        if let Some(columns) = table.versioned(component) {
            for column in [columns.values, columns.shadows, columns.links] {
                self.prefetch_values(column, slots);
            }
        }
    }
}

impl Storage {
    #[inline(always)]
    pub(in crate::storage) fn shadows(
        &self,
        id: ChunkId,
        component: ComponentId,
    ) -> Option<(&[u8], &[Link])> {
        self[id].shadows(&self.tables[self[id].table()], component)
    }

    #[inline(always)]
    pub(in crate::storage) fn versions(
        &self,
        id: ChunkId,
        component: ComponentId,
    ) -> Option<Versions<'_>> {
        self[id].versions(&self.tables[self[id].table()], component)
    }

    #[inline(always)]
    pub(in crate::storage) fn versions_mut(
        &mut self,
        id: ChunkId,
        component: ComponentId,
    ) -> Option<VersionsMut<'_>> {
        let chunk = &mut self.chunks[id];
        chunk.versions_mut(&self.tables[chunk.table()], component)
    }
}

impl VersionsMut<'_> {
    #[inline(always)]
    pub fn link(&self, slot: usize) -> u64 {
        u64::from_le_bytes(self.links[slot])
    }

    /// Makes the shadows of some slots equal to their values.
    #[inline(always)]
    pub fn catch_up(&mut self, slots: u64) {
        let size = self.size;
        if slots == bits::first(self.links.len()) {
            return self.shadows.copy_from_slice(self.values);
        }
        for value in bits::ones(slots).map(|slot| slot * size..(slot + 1) * size) {
            let from = &self.values[value.clone()];
            let to = &mut self.shadows[value];
            // SAFETY: both slices are `size` bytes long.
            unsafe { super::copy_value(from.as_ptr(), to.as_mut_ptr(), size) };
        }
    }
}

impl Versions<'_> {
    /// Estimates whether most of the chunk's values have changed, by sampling four slots. Only the
    /// written `slots` can count as changed.
    #[inline(always)]
    pub fn has_mostly_changed(&self, slots: u64) -> bool {
        let len = self.links.len();
        let mut differing = 0;
        for slot in [0, len / 3, 2 * len / 3, len - 1] {
            let range = slot * self.size..(slot + 1) * self.size;
            let value = &self.values[range.clone()];
            let shadow = &self.shadows[range];
            // The first bytes usually tell, and comparing them takes no call.
            differing += usize::from(
                (slots >> slot) & 1 != 0
                    && (value.first_chunk::<4>() != shadow.first_chunk() || value != shadow),
            );
        }
        len >= 4 && differing >= 3
    }

    /// The subset of `slots` whose values differ from their shadows.
    #[inline]
    pub fn changed(&self, slots: u64) -> u64 {
        fn differing<const N: usize>(values: &[u8], shadows: &[u8]) -> u64 {
            let pairs = values.as_chunks::<N>().0.iter().zip(shadows.as_chunks::<N>().0);
            pairs.rev().fold(0, |mask, (value, shadow)| 2 * mask + u64::from(value != shadow))
        }
        let values = self.values;
        let shadows = self.shadows;
        match (self.size, bits::count(slots) > 4) {
            (4, true) => slots & differing::<4>(values, shadows),
            (8, true) => slots & differing::<8>(values, shadows),
            (12, true) => slots & differing::<12>(values, shadows),
            (16, true) => slots & differing::<16>(values, shadows),
            (size, _) => bits::filter(slots, |slot| {
                values[slot * size..][..size] != shadows[slot * size..][..size]
            }),
        }
    }
}
