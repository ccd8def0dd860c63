//! Puts a batch in spatial order: by realm and filter, and then in compact parts.

use std::ops::Range;

use glam::{Vec3A, Vec4};

use crate::base::error::Fallible;
use crate::base::limits::{BATCH, NAMES};
use crate::base::memory::{Buffer, Memory};
use crate::geometry::RoughBox;
use crate::geometry::split::divisions;
use crate::grid::{Grids, Realm};

/// The most parts that one cut makes.
pub const CUT: usize = 128;

/// A thing's index and its box, as two vectors.
#[derive(Clone, Copy, Default)]
pub struct Item {
    /// The last lane holds the index, in a number that arithmetic is not slow on.
    lo: Vec4,
    /// The last lane holds the part, during a cut.
    hi: Vec4,
}

impl Item {
    const NORMAL: u32 = 1 << 30;

    #[inline(always)]
    pub fn new(index: usize, RoughBox { lo, hi }: RoughBox) -> Self {
        Self { lo: lo.extend(f32::from_bits(index as u32 | Self::NORMAL)), hi: hi.extend(0.0) }
    }

    #[inline(always)]
    pub fn index(&self) -> usize {
        (self.lo.w.to_bits() ^ Self::NORMAL) as usize
    }

    #[inline(always)]
    pub fn bounds(&self) -> RoughBox {
        RoughBox { lo: Vec3A::from_vec4(self.lo), hi: Vec3A::from_vec4(self.hi) }
    }
}

/// Copies items to `sorted` by the cell of a lattice that their least corners are in, and returns the
/// range of each cell that has any. The lattice has about `parts` cells, and covers what of `within` it
/// must. Items that it cannot tell apart are cut in halves.
pub fn cut(
    items: &mut [Item],
    sorted: &mut [Item],
    parts: usize,
    within: &RoughBox,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let held = |corner: Vec3A| {
        corner.max(within.lo).min(within.hi).clamp(Vec3A::splat(-1e30), Vec3A::splat(1e30))
    };
    let corners = items.iter().map(|item| RoughBox { lo: item.bounds().lo, hi: item.bounds().lo });
    let all = corners.fold(RoughBox::EMPTY, |all, corner| all.union(&corner));
    let (corner, size) = (held(all.lo), (held(all.hi) - held(all.lo)).max(Vec3A::splat(1e-30)));
    let [x, y, z] = divisions(size.as_dvec3(), parts.min(CUT / 2)).map(|count| count as f32);
    let (counts, strides) = (Vec3A::new(x, y, z), Vec3A::new(1.0, x, x * y));
    let (scale, mut ends) = (counts / size, [0u32; CUT]);
    // Adding 2^23 rounds a number, and leaves it in the low bits.
    let (shift, part) = (8_388_608.0, |item: &Item| item.hi.w.to_bits() as usize % CUT);
    for item in items.iter_mut() {
        let cell = ((item.bounds().lo - corner) * scale - 0.5).max(Vec3A::ZERO).min(counts - 1.0);
        let number = (cell + shift - shift) * strides;
        item.hi.w = number.x + number.y + number.z + shift;
        ends[part(item)] += 1;
    }
    let is_one = ends.contains(&(items.len() as u32));
    ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for item in items.iter() {
        let end = &mut ends[part(item)];
        (sorted[*end as usize], *end) = (*item, *end + 1);
    }
    if is_one {
        ends.fill(items.len() as u32);
        ends[0] /= 2;
    }
    let mut start = 0;
    let ranges =
        ends.into_iter().map(move |end| std::mem::replace(&mut start, end as usize)..end as usize);
    ranges.filter(|range| !range.is_empty())
}

/// What the things of one part have in common.
#[derive(Clone, Copy, PartialEq)]
pub struct Group {
    pub realm: u32,
    /// Below `NAMES`.
    pub filter: u32,
}

impl Group {
    pub fn of(realm: u32) -> Self {
        Self { realm, filter: 0 }
    }

    /// A number that orders a thing by its group, and that leaves its index when divided by `BATCH`.
    fn key(self, thing: usize) -> u64 {
        // An id has 28 bits. One more tells `NO_REALM` from them all.
        let realm = u64::from(self.realm) % (1 << 29);
        (realm * NAMES as u64 + u64::from(self.filter)) * BATCH as u64 + thing as u64
    }
}

pub struct Order {
    pub items: Buffer<Item>,
    pub parts: Buffer<(Group, Range<usize>)>,
    spare: Buffer<Item>,
    keys: Buffer<u64>,
}

impl Order {
    pub fn new(memory: Memory) -> Self {
        Self {
            items: memory.buffer(),
            parts: memory.buffer(),
            spare: memory.buffer(),
            keys: memory.buffer(),
        }
    }

    /// Orders `count` things into parts of about `size`. `bounds` is shown each thing once,
    /// with its realm, or with realm 0 if that is gone.
    #[inline(always)]
    pub fn sort<E: From<crate::base::error::OutOfMemory>>(
        &mut self,
        grids: &Grids,
        count: usize,
        size: usize,
        group_of: impl Fn(usize) -> Group,
        is_uniform: bool,
        bounds: impl Fn(usize, &Realm) -> Result<RoughBox, E>,
    ) -> Result<(), E> {
        self.parts.clear();
        self.keys.clear();
        self.items.truncate(count);
        self.items.cover(count, Item::default)?;
        self.spare.cover(count, Item::default)?;
        if !is_uniform && (1..count).any(|thing| group_of(thing) != group_of(0)) {
            self.keys.extend((0..count).map(|thing| group_of(thing).key(thing)))?;
            self.keys.sort_unstable();
        }
        let mut start = 0;
        while start < count {
            let keys = &*self.keys;
            let thing = |position: usize| {
                keys.get(position).map_or(position, |&key| (key % BATCH as u64) as usize)
            };
            let group = group_of(thing(start));
            let end = (start..keys.len())
                .find(|&at| keys[at] - thing(at) as u64 != group.key(0))
                .unwrap_or(count);
            let realm = grids.realms.find(group.realm).unwrap_or(grids.realm_of(0));
            for (item, thing) in self.spare[start..end].iter_mut().zip((start..end).map(thing)) {
                *item = Item::new(thing, bounds(thing, realm)?);
            }
            self.divide(start..end, size, group, &realm.extent)?;
            start = end;
        }
        Ok(())
    }

    /// Moves a range from `spare` to `items`, in parts.
    fn divide(
        &mut self,
        range: Range<usize>,
        size: usize,
        group: Group,
        extent: &RoughBox,
    ) -> Fallible {
        let (from, to) = (&mut self.spare[range.clone()], &mut self.items[range.clone()]);
        if range.len() <= size + size / 2 {
            to.copy_from_slice(from);
            return self.parts.push((group, range));
        }
        for part in cut(from, to, range.len().div_ceil(size), extent) {
            let part = range.start + part.start..range.start + part.end;
            if part.len() <= size + size / 2 {
                self.parts.push((group, part))?;
            } else {
                self.spare[part.clone()].copy_from_slice(&self.items[part.clone()]);
                self.divide(part, size, group, extent)?;
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// The index of the thing at a position.
    #[inline(always)]
    pub fn get(&self, position: usize) -> usize {
        self.items[position].index()
    }
}
