//! The two columns that history has beside each versioned component.

use super::Cluster;
use crate::base::bits;
use crate::schema::{Column, ComponentId};
use crate::storage::Table;

/// The link of an entity that has had the component at no tick since it got it.
pub(in crate::storage) const UNBORN: u64 = u64::MAX;

pub(in crate::storage) struct Versions<'a> {
    pub values: &'a [u8],
    pub shadows: &'a mut [u8],
    pub links: &'a mut [[u8; 8]],
}

impl Cluster {
    /// The shadows and the links, if its table has the component.
    #[inline(always)]
    pub(in crate::storage) fn shadows(
        &self,
        table: &Table,
        component: ComponentId,
    ) -> Option<(&[u8], &[[u8; 8]])> {
        assert!(table.archetype == self.archetype);
        let columns = table.versioned(component)?;
        // SAFETY: the columns are this archetype's, and change only through `&mut self`.
        let bytes = |column: Column| unsafe {
            std::slice::from_raw_parts(self.value(column, 0), self.len() * column.size as usize)
        };
        Some((bytes(columns.shadows), bytes(columns.links).as_chunks().0))
    }

    #[inline(always)]
    pub(in crate::storage) fn versions(
        &mut self,
        table: &Table,
        component: ComponentId,
    ) -> Option<Versions<'_>> {
        assert!(table.archetype == self.archetype);
        let columns = table.versioned(component)?;
        self.edition.end();
        // SAFETY: the three columns are this archetype's, and do not overlap.
        let [values, shadows, links] =
            [columns.values, columns.shadows, columns.links].map(|column| unsafe {
                std::slice::from_raw_parts_mut(
                    self.value(column, 0),
                    self.len() * column.size as usize,
                )
            });
        Some(Versions { values, shadows, links: links.as_chunks_mut().0 })
    }
}

impl Versions<'_> {
    #[inline(always)]
    pub fn link(&self, slot: usize) -> u64 {
        u64::from_le_bytes(self.links[slot])
    }

    /// Gives some slots rising links, and returns the next.
    #[inline(always)]
    pub fn link_from(&mut self, slots: u64, first: u64) -> u64 {
        if slots == bits::first(self.links.len()) {
            self.links.iter_mut().zip(first..).for_each(|(own, link)| *own = link.to_le_bytes());
        } else {
            bits::ones(slots)
                .zip(first..)
                .for_each(|(slot, link)| self.links[slot] = link.to_le_bytes());
        }
        first + u64::from(slots.count_ones())
    }

    /// Makes the shadows of some slots equal to their values.
    #[inline]
    pub fn catch_up(&mut self, slots: u64) {
        let size = self.values.len() / self.links.len();
        if slots == bits::first(self.links.len()) {
            return self.shadows.copy_from_slice(self.values);
        }
        for value in bits::ones(slots).map(|slot| slot * size..(slot + 1) * size) {
            self.shadows[value.clone()].copy_from_slice(&self.values[value]);
        }
    }

    /// Whether a sample says so, of a cluster in which some slots were written.
    #[inline]
    pub fn has_mostly_changed(&self, slots: u64) -> bool {
        let (len, size) = (self.links.len(), self.values.len() / self.links.len());
        let differs = |slot: usize| {
            slots >> slot & 1 != 0
                && self.values[slot * size..][..size] != self.shadows[slot * size..][..size]
        };
        len >= 4
            && [0, len / 3, 2 * len / 3, len - 1]
                .into_iter()
                .filter(|&slot| differs(slot))
                .nth(2)
                .is_some()
    }

    /// Those of some slots whose values are not their shadows.
    #[inline]
    pub fn changed(&self, slots: u64) -> u64 {
        fn differing<const N: usize>(values: &[u8], shadows: &[u8]) -> u64 {
            let pairs = values.as_chunks::<N>().0.iter().zip(shadows.as_chunks::<N>().0);
            pairs.rev().fold(0, |mask, (value, shadow)| 2 * mask + u64::from(value != shadow))
        }
        let (values, shadows) = (self.values, &*self.shadows);
        match (values.len() / self.links.len(), bits::count(slots) > 4) {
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
