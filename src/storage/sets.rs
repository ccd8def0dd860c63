//! The members of the host's sets, and the flags that storage keeps for rows. Both are masks of slots, which follow their
//! entities as those move.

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
    /// It shares that with other sets, once there are many.
    #[inline(always)]
    pub fn bit(self) -> u32 {
        bit(self.0)
    }
}

/// A set takes a bit for each slot of the world, from its first member until a trim finds it empty.
pub struct Sets {
    all: Buffer<MaskSet>,
    /// By the number of an entity, the `bit` of each set that it is in.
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

    /// The members of all sets together.
    pub fn memberships(&self) -> usize {
        self.memberships
    }

    /// Forgets the sets past some number, which are empty.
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

    /// Takes an entity's memberships from one slot to another, or ends them.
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
    /// The sets that some slots of a chunk are in, by rising id, each with its members among them.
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

    /// Replaces the members of a set in a chunk. If any is new, the set has been prepared.
    pub fn set_members(&mut self, set: SetId, id: ChunkId, members: u64) {
        let (sets, entities) = (&mut self.sets, self.chunks[id].entities());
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

/// Whoever first raises a flag makes it cover all chunks, and it does from then on.
pub struct Flags {
    /// Its spatial field held an invalid shape when a commit last looked.
    pub invalid: MaskSet,
    /// It may have got a versioned component since the last tick.
    pub unrecorded: MaskSet,
    /// It has once lost its position.
    pub lost_position: MaskSet,
    /// `Motion` has a stamp of its birth, and of its last move.
    pub stamped: [MaskSet; 2],
    /// It belongs in another bucket.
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
