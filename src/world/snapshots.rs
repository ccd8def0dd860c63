//! Taking and restoring snapshots. A snapshot is a copy of the world's `State`.
#![allow(unsafe_code)]

use super::{State, World};
use crate::base::error::{Error, Result};
use crate::base::memory::Boxed;
use crate::base::mirror::Mirror;
use crate::schema::ComponentSet;

/// `None` until the snapshot is taken, and after a take that ran out of memory.
pub struct Snapshot(pub(super) Option<Boxed<State>>);

impl Snapshot {
    pub(super) fn trim(&mut self) {
        if let Some(state) = self.0.as_deref_mut() {
            state.storage.chunks.pack(&state.storage.tables);
            state.trim();
        }
    }
}

impl World {
    pub fn create_snapshot(&mut self) -> Result<u32> {
        self.runtime.snapshots.add(Snapshot(None))
    }

    pub fn destroy_snapshot(&mut self, id: u32) -> Result<()> {
        self.runtime.snapshots.check_issued(id)?;
        self.runtime.snapshots.remove(id);
        Ok(())
    }

    pub(super) fn check_committed(&mut self) -> Result<()> {
        let State { storage, realms, .. } = &self.state;
        let stages = self.runtime.stages.all();
        let waiting = [
            (storage.any_reserved, "reserved handles await"),
            (!storage.pending_chunks.is_empty(), "spawns await"),
            (!storage.despawns.is_empty(), "despawns await"),
            (
                stages.iter().any(|stage| !stage.requests.runs.is_empty()),
                "moves, changes to sets or changes of archetype await",
            ),
            (!realms.destroy_queue.is_empty(), "a realm that is to be destroyed awaits"),
            (
                stages.iter().any(|stage| stage.written_components != ComponentSet::default()),
                "writes, or chunks that were fetched for writing, await",
            ),
        ];
        waiting
            .into_iter()
            .find(|&(waits, _)| waits)
            .map_or(Ok(()), |(_, what)| Err(Error::Uncommitted(what)))
    }

    pub fn check(&mut self) -> Result<()> {
        let has_writes = self.runtime.stages.all().iter().any(|stage| !stage.written.is_empty());
        self.state.check(has_writes)
    }

    pub fn take_snapshot(&mut self, id: u32) -> Result<()> {
        self.runtime.snapshots.get(id)?;
        self.check_committed()?;
        let Snapshot(place) = self.runtime.snapshots.get_mut(id)?;
        let state = &self.state;
        let mut copy = place.take().map_or_else(|| self.runtime.memory.boxed(state.blank()), Ok)?;
        State::copy_from(&mut copy, state)?;
        // SAFETY: this call has the world to itself.
        unsafe { copy.storage.chunks.copy_from(&state.storage.chunks, &state.storage.tables) }?;
        *place = Some(copy);
        Ok(())
    }

    /// Everything but the chunks is first copied to a spare state, so that a failure leaves the
    /// world unchanged.
    pub fn restore(&mut self, id: u32) -> Result<()> {
        let Self { schema, state, scratch, runtime } = self;
        let problem = "is empty; it was never taken, or memory ran out when it last was";
        let source = runtime
            .snapshots
            .get(id)?
            .0
            .as_deref()
            .ok_or(Error::State { at: "snapshot".into(), problem })?;
        let mut spare =
            scratch.spare.take().map_or_else(|| runtime.memory.boxed(source.blank()), Ok)?;
        State::copy_from(&mut spare, source)?;
        spare.cover(schema)?;
        scratch.rollback.compare(schema, state, source)?;
        // SAFETY: this call has the world to itself.
        unsafe { state.storage.chunks.copy_from(&source.storage.chunks, &source.storage.tables) }?;
        std::mem::swap(&mut state.storage.chunks, &mut spare.storage.chunks);
        scratch.rollback.keep_clients(schema, state, &mut spare);
        self.swap_state(&mut spare);
        self.scratch.spare = Some(spare);
        Ok(())
    }

    /// Swaps the world's state with `other`, and discards all uncommitted work.
    pub(super) fn swap_state(&mut self, other: &mut State) {
        self.runtime.stages.all().iter_mut().for_each(|stage| stage.start_over(&self.state.realms));
        self.runtime.commits += 1;
        self.runtime.pending_values = Default::default();
        std::mem::swap(&mut self.state, other);
        for (id, interest) in self.state.interests.iter_mut() {
            interest.reset_tracking(other.interests.get_mut(id).ok());
        }
        self.watch_components();
        self.schema.set_plane(self.plane());
        self.state.realms.inherit_counts(&mut other.realms);
        other.update_all_headroom(false);
        self.state.update_all_headroom(true);
    }
}
