//! The members of the host's sets, and the per-entity flags that storage keeps for itself.
//!
//! Both are stored as masks of slots, and `moves` carries the bits along when an entity changes
//! slot.

use std::ops::Index;

use super::{ChunkId, Entity, Location, MaskSet, Storage};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::revisions::Tracked;
use crate::index::{BITS, bit};
use crate::schema::SetId;

impl SetId {
    /// The set's bit in a 32-bit summary. With more than 32 sets, several share each bit.
    #[inline(always)]
    pub fn bit(self) -> u32 {
        bit(self.0)
    }
}

/// All sets. Each takes one bit per slot of the world, from when it gets its first member until a
/// trim finds it empty.
pub struct Sets {
    all: Buffer<MaskSet>,
    /// For each entity index, the union of `SetId::bit` over the sets that the entity is in.
    summaries: Tracked<u32>,
    memberships: usize,
}

mirror!(Sets { all, summaries, memberships });

/// The sets whose bits are in a summary.
#[inline(always)]
fn candidates(summary: u32, sets: usize) -> impl Iterator<Item = SetId> + Clone {
    let firsts = (0..if summary == 0 { 0 } else { sets }).step_by(BITS);
    let all = firsts.flat_map(move |first| bits::ones(summary.into()).map(move |bit| first + bit));
    all.filter(move |&set| set < sets).map(SetId::at)
}

impl Sets {
    pub(super) fn new(memory: Memory) -> Self {
        Self { all: memory.buffer(), summaries: Tracked::new(memory), memberships: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = SetId> + use<> {
        (0..self.len()).map(SetId::at)
    }

    /// The total number of members, over all sets.
    pub fn memberships(&self) -> usize {
        self.memberships
    }

    /// Drops the sets after the first `count`, which must be empty.
    pub fn truncate(&mut self, count: usize) {
        self.all.truncate(count);
    }

    pub fn cover(&mut self, count: usize) -> Fallible {
        let memory = self.all.memory();
        self.all.cover(count, || MaskSet::new(memory))
    }

    pub(super) fn masks_mut(&mut self) -> &mut [MaskSet] {
        &mut self.all
    }

    #[inline(always)]
    pub fn summary(&self, entity: Entity) -> u32 {
        self.summaries.get(entity.index()).copied().unwrap_or(0)
    }

    /// Moves an entity's memberships to another slot, or removes them if `to` is `None`.
    #[inline(always)]
    pub(super) fn carry(&mut self, entity: Entity, from: Location, to: Option<Location>) {
        let summary = self.summary(entity);
        for set in candidates(summary, self.len()) {
            let members = &mut self.all[set.0 as usize];
            self.memberships -= usize::from(to.is_none() && members.contains(from));
            members.carry(from, to, 1);
        }
        if summary != 0 && to.is_none() {
            self.summaries[entity.index()] = 0;
        }
    }
}

impl Index<SetId> for Sets {
    type Output = MaskSet;

    #[inline(always)]
    fn index(&self, set: SetId) -> &MaskSet {
        &self.all[set.0 as usize]
    }
}

impl Storage {
    /// Each set that has members among `slots`, by rising id, with the mask of those members.
    pub fn sets_of(&self, id: ChunkId, slots: u64) -> impl Iterator<Item = (SetId, u64)> + Clone {
        let slots = if self.sets.memberships == 0 { 0 } else { slots };
        let summary = bits::ones(slots)
            .fold(0, |all, slot| all | self.sets.summary(self[id].entities()[slot]));
        let all = candidates(summary, self.sets.len())
            .map(move |set| (set, self.sets[set].get(id) & slots));
        all.filter(|&(_, members)| members != 0)
    }

    /// Makes room for any entity to join a set.
    pub fn prepare_set(&mut self, set: SetId) -> Fallible {
        self.sets.summaries.cover(self.records.span(), || 0)?;
        self.sets.all[set.0 as usize].cover(self.chunks.len())
    }

    /// Replaces the members of a set in one chunk. If any is new, `prepare_set` must have been
    /// called.
    pub fn set_members(&mut self, set: SetId, id: ChunkId, members: u64) {
        let sets = &mut self.sets;
        let entities = self.chunks[id].entities();
        let before = sets[set].get(id);
        if before == members {
            return;
        }
        sets.all[set.0 as usize].set(id, members);
        sets.memberships = sets.memberships + bits::count(members) - bits::count(before);
        for slot in bits::ones(before ^ members) {
            let is_in_any =
                candidates(set.bit(), sets.len()).any(|set| sets[set].contains(id.slot(slot)));
            let summary = &mut sets.summaries[entities[slot].index()];
            *summary = if is_in_any { *summary | set.bit() } else { *summary & !set.bit() };
        }
        self.changes.touch(id.index());
    }
}

/// Per-entity flags. A flag takes no memory until its first user calls `cover` on it. From then on,
/// `Storage::cover` keeps it as long as the array of chunks.
pub struct Flags {
    /// The entity's spatial field held an invalid shape when a commit last read it.
    pub invalid: MaskSet,
    /// The entity may have gained a versioned component since the last tick.
    pub unrecorded: MaskSet,
    /// The entity has lost its spatial field at some time.
    pub lost_position: MaskSet,
    /// Indexed by `Stamped`: `Motion` has a stamp of the entity's spawn, or of its last move.
    pub stamped: [MaskSet; 2],
    /// The entity belongs in another bucket, and waits for dispatch to move it.
    pub misplaced: MaskSet,
}

mirror!(Flags { invalid, unrecorded, lost_position, stamped as each, misplaced });

impl Flags {
    pub(super) fn new(memory: Memory) -> Self {
        let [invalid, unrecorded, lost_position, born, moved, misplaced] =
            [(); 6].map(|()| MaskSet::new(memory));
        Self { invalid, unrecorded, lost_position, stamped: [born, moved], misplaced }
    }

    pub(super) fn all(&self) -> [&MaskSet; 6] {
        let Self { invalid, unrecorded, lost_position, stamped: [born, moved], misplaced } = self;
        [invalid, unrecorded, lost_position, born, moved, misplaced]
    }

    #[inline(always)]
    pub(super) fn all_mut(&mut self) -> [&mut MaskSet; 6] {
        let Self { invalid, unrecorded, lost_position, stamped: [born, moved], misplaced } = self;
        [invalid, unrecorded, lost_position, born, moved, misplaced]
    }

    #[inline(always)]
    pub(super) fn carry(&mut self, from: Location, to: Option<Location>, count: usize) {
        for flag in self.all_mut().into_iter().filter(|flag| !flag.is_empty()) {
            flag.carry(from, to, count);
        }
    }
}
