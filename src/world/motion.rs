//! Stamps the entities that a commit spawns, moves to another realm or reshapes by a change, so
//! that queries of the past know which shapes have changed without a history. `indexing` stamps the
//! shapes that are only written.

use super::{State, World};
use crate::base::error::Fallible;
use crate::storage::{Stamped, Stamping};

impl World {
    /// If the commit then fails, the stamps need no undoing. The requests stay recorded, so the
    /// stamps are merely early.
    pub(super) fn stamp_motion(&mut self) -> Fallible {
        let Some(stamp) = self.state.histories.stamp() else { return Ok(()) };
        let stamping = self.state.histories.stamping();
        let State { storage, histories, .. } = &mut self.state;
        if self.runtime.stages.all()[0]
            .written
            .iter()
            .any(|(id, _)| stamping.stamp_for(storage.table_of(id)).is_some())
        {
            histories.motion.reserve(storage, Stamped::Move)?;
        }
        self.stamp_spawns(&stamping)?;
        self.stamp_requests(&stamping, stamp)
    }

    fn stamp_spawns(&mut self, stamping: &Stamping) -> Fallible {
        let State { storage, histories, .. } = &mut self.state;
        for position in 0..storage.pending_chunks.len() {
            let id = storage.pending_chunks[position];
            let table = storage.table_of(id);
            if let Some(stamp) =
                stamping.stamp_for(table).filter(|_| table.versioned_spatial.is_some())
            {
                let converted = self.scratch.effect.converted.get(id);
                let slots = storage[id].mask() & !storage.dying.get(id) & !converted;
                histories.motion.stamp(storage, Stamped::Birth, id, slots, stamp)?;
            }
        }
        Ok(())
    }

    fn stamp_requests(&mut self, stamping: &Stamping, stamp: u64) -> Fallible {
        let Self { schema, state: State { storage, index, histories, .. }, scratch, runtime } =
            self;
        let effect = &scratch.effect;
        for entry @ &(at, destination) in effect.moves.iter() {
            let id = at.chunk();
            let table = storage.table_of(id);
            let spatial = schema.archetype(destination.archetype).spatial;
            let versioned_spatial =
                spatial.map(|it| it.component).filter(|&it| schema.component(it).history > 0);
            let is_field_switch = versioned_spatial != table.versioned_spatial;
            if !(is_field_switch || stamping.stamp_for(table).is_some())
                || storage.dying.contains(at)
            {
                continue;
            }
            let motion = &mut histories.motion;
            let committed = index.shape(storage.entity_at(at).index());
            let written = storage.written_shape(at);
            if !storage.is_committed(at) {
                if versioned_spatial.is_some() {
                    motion.stamp(storage, Stamped::Birth, id, at.bit(), stamp)?;
                }
            } else if storage[id].is_positioned() && spatial.is_none() {
                motion.stamp_departures(storage, id, at.bit(), stamp)?;
                // Stamp a move too, in case the entity gets a position again.
                motion.stamp(storage, Stamped::Move, id, at.bit(), stamp)?;
            } else if storage[id].is_positioned() {
                let changes_realm = destination.realm != storage[id].realm;
                let given = effect.new_shape(schema, runtime.stages.all(), storage, entry);
                let shape = given.and_then(Result::ok).or(written);
                if changes_realm || shape.is_some_and(|shape| Some(shape) != committed) {
                    motion.stamp(storage, Stamped::Move, id, at.bit(), stamp)?;
                }
                if changes_realm {
                    motion.stamp_departures(storage, id, at.bit(), stamp)?;
                }
            }
        }
        Ok(())
    }
}
