//! Stamping the shapes that a commit changes, where no history keeps what they were.

use super::{State, World};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::Bytes;
use crate::geometry::Solid;
use crate::schema::Schema;
use crate::storage::{ClusterState, Location, Stamped, Storage};

/// The valid shape that an entity's component holds now.
fn written_shape(schema: &Schema, storage: &Storage, at: Location) -> Option<Solid> {
    let (component, field) = schema.archetype(storage[at.cluster()].archetype()).shape_source()?;
    let value = storage.value_bytes(schema.component(component), at)?;
    field.read(Bytes::repeat(value, 1), 0).ok()
}

impl World {
    /// If the commit then fails, the stamps are only early: what it was to do stays recorded.
    pub(super) fn stamp_motion(&mut self) -> Fallible {
        let Some(stamp) = self.state.histories.stamp() else { return Ok(()) };
        self.stamp_spawns(stamp)?;
        self.stamp_writes(stamp)?;
        self.stamp_requests(stamp)
    }

    fn stamp_spawns(&mut self, stamp: u64) -> Fallible {
        let State { storage, histories, .. } = &mut self.state;
        for position in 0..storage.nursery.len() {
            let id = storage.nursery[position];
            let table = storage[id].table();
            if storage.tables[table].tracing.is_some() && histories.needs_stamps(storage, table) {
                let converted = self.scratch.effect.converted.get(id);
                let slots = storage[id].mask() & !storage.dying.get(id) & !converted;
                histories.motion.stamp(storage, Stamped::Birth, id, slots, stamp)?;
            }
        }
        Ok(())
    }

    fn stamp_writes(&mut self, stamp: u64) -> Fallible {
        let State { storage, histories, .. } = &mut self.state;
        let converted = &self.scratch.effect.converted;
        for (id, slots) in self.runtime.stages.all()[0].written.iter() {
            let cluster = &storage[id];
            if cluster.state() != ClusterState::Live
                || !histories.needs_stamps(storage, cluster.table())
            {
                continue;
            }
            let moved = bits::filter(slots & !storage.dying.get(id), |slot| {
                let shape = written_shape(&self.schema, storage, id.slot(slot));
                !converted.contains(id.slot(slot))
                    && shape.is_some_and(|shape| shape != cluster.solid(slot))
            });
            if moved != 0 {
                histories.motion.stamp(storage, Stamped::Move, id, moved, stamp)?;
            }
        }
        Ok(())
    }

    fn stamp_requests(&mut self, stamp: u64) -> Fallible {
        let Self { schema, state: State { storage, histories, .. }, scratch, runtime } = self;
        let effect = &scratch.effect;
        for entry @ &(at, destination) in effect.moves.iter() {
            let id = at.cluster();
            let (table, spatial) =
                (storage[id].table(), schema.archetype(destination.archetype).spatial);
            let tracing =
                spatial.map(|it| it.component).filter(|&it| schema.component(it).history > 0);
            let is_recast = tracing != storage.tables[table].tracing;
            if !(is_recast || histories.needs_stamps(storage, table)) || storage.dying.contains(at)
            {
                continue;
            }
            let motion = &mut histories.motion;
            if !storage.is_committed(at) {
                if tracing.is_some() {
                    motion.stamp(storage, Stamped::Birth, id, at.bit(), stamp)?;
                }
            } else if storage[id].is_positioned() && spatial.is_none() {
                motion.stamp_departures(storage, id, at.bit(), stamp)?;
                // In case it gets a position again.
                motion.stamp(storage, Stamped::Move, id, at.bit(), stamp)?;
            } else if storage[id].is_positioned() {
                let changes_realm = destination.realm != storage[id].realm;
                let given = effect.new_shape(schema, runtime.stages.all(), storage, entry);
                let shape =
                    given.and_then(Result::ok).or_else(|| written_shape(schema, storage, at));
                if changes_realm || shape.is_some_and(|shape| shape != storage[id].solid(at.slot()))
                {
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
