//! Checks the invariants of storage, and reports the first that is broken.

use super::{ChunkId, ChunkState, Storage};
use crate::base::bits;
use crate::base::error::{Result, ensure};
use crate::base::limits::SLOTS;

impl Storage {
    pub fn check(&self) -> Result<()> {
        self.check_rows()?;
        self.check_lists()?;
        let mut memberships = 0;
        for set in self.sets.ids() {
            for at in self.sets[set].locations() {
                let is_summed_up =
                    at.slot() < self[at.chunk()].len() && self.tags(at).sets & set.bit() != 0;
                ensure(is_summed_up, "a set would not follow its member")?;
                memberships += 1;
            }
        }
        ensure(memberships == self.sets.memberships(), "the sets are miscounted")?;
        for (id, mask) in self.flags.all().into_iter().flat_map(|flag| flag.iter()) {
            ensure(mask & !bits::first(self[id].len()) == 0, "a flag is on an empty slot")?;
        }
        ensure(self.vacated.is_empty(), "a batch of moves was left unfinished")
    }

    fn check_rows(&self) -> Result<()> {
        let mut positioned = 0;
        let mut unpositioned = 0;
        let mut waiting = 0;
        for (id, chunk) in (0..).map(ChunkId).zip(self.chunks.iter()) {
            for (slot, &entity) in chunk.entities().iter().enumerate() {
                let reserved =
                    chunk.state() == ChunkState::Pending && self.records.is_reserved(entity);
                let found = self.records.find(entity) == Some(id.slot(slot));
                ensure(found || reserved, "a handle does not lead to its slot")?;
            }
            ensure(
                (chunk.state() == ChunkState::Free) == (chunk.len() == 0),
                "a chunk in use is empty",
            )?;
            *match chunk.state() {
                ChunkState::Live if chunk.is_positioned() => &mut positioned,
                ChunkState::Live => &mut unpositioned,
                _ => &mut waiting,
            } += chunk.len();
        }
        let counted = (positioned, unpositioned) == (self.positioned, self.unpositioned);
        ensure(
            counted && positioned + unpositioned + waiting == self.records.in_use(),
            "entities are miscounted",
        )?;
        ensure(
            self.pending_chunks.iter().map(|&id| self[id].len()).sum::<usize>() == waiting,
            "a spawn is lost",
        )
    }

    fn check_lists(&self) -> Result<()> {
        let mut listed = 0;
        let mut chained = 0;
        for table in self.tables.occupied() {
            for (position, &id) in (0..).zip(self.tables[table].chunks()) {
                let chunk = &self[id];
                let is_own = (chunk.table(), chunk.position) == (table, position)
                    && chunk.state() == ChunkState::Live;
                ensure(is_own, "a table holds a strange chunk")?;
                listed += 1;
                let is_last = self.last_chunks.get(chunk.group()) == Some(id);
                ensure(is_last || chunk.len() == SLOTS, "a group has a gap")?;
                for member in self.chain(id).take(if is_last { self.chunks.len() + 1 } else { 0 }) {
                    ensure(self[member].group() == chunk.group(), "a group holds a strange chunk")?;
                    chained += 1;
                }
            }
        }
        let live = self.chunks.in_use() - self.pending_chunks.len();
        ensure(listed == live && chained == live, "a chunk is in no table, or in no group")
    }

    /// The chunks of a group, from `last` back to the first.
    pub(super) fn chain(&self, last: ChunkId) -> impl Iterator<Item = ChunkId> {
        std::iter::successors(Some(last), |&id| self[id].previous.some())
    }
}
