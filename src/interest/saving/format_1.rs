//! Reads views from saves of format 1. That format stores a view as masks of the slots that the
//! entities had at the last resolve, with a journal of the entities that have left their slots
//! since.

use super::views::IMPOSSIBLE;
use crate::base::bits;
use crate::base::error::{Error, Result};
use crate::base::limits::DEPTH;
use crate::base::memory::Map;
use crate::base::wire::{Reader, sound};
use crate::interest::Interest;
use crate::interest::clients::{RememberedEntity, Viewer};
use crate::interest::view::Visibility;
use crate::storage::{ChunkId, Entity, Location, SavedGroups, Storage};

pub struct Views {
    /// The clock at the last change, keyed by entity and by position among the updates' components.
    stamps: Map<(Entity, usize), u64>,
    /// Keyed by location, the entities that have left their slots, with their user ids.
    departures: Map<u32, (Entity, u64)>,
}

impl Views {
    /// Reads what lies between the options of the updates and the observers.
    pub fn read(
        input: &mut Reader,
        interest: &Interest,
        storage: &Storage,
        groups: &SavedGroups,
    ) -> Result<Self> {
        let memory = interest.memory.scratch();
        let mut views = Self { stamps: Map::new(memory), departures: Map::new(memory) };
        for component in 0..interest.updates.components.len() {
            groups.each_member(input, |id, slots, input| {
                for slot in bits::ones(slots) {
                    views
                        .stamps
                        .insert((storage.entity_at(id.slot(slot)), component), input.get()?)?;
                }
                Ok(())
            })?;
        }
        let _watched = input.list::<(ChunkId, u64)>()?;
        for (from, entity, user_id) in input.list::<(Location, Entity, u64)>()? {
            sound(storage.records.has_lived(entity), IMPOSSIBLE)?;
            views.departures.insert(from.0, (entity, user_id))?;
        }
        Ok(views)
    }

    /// The entity that was in a slot at the last resolve, with its user id.
    fn occupant(&self, storage: &Storage, id: ChunkId, slot: usize) -> Result<(Entity, u64)> {
        let chunk = storage.chunks.get(id.index()).ok_or(Error::Damaged(IMPOSSIBLE))?;
        let present =
            || (slot < chunk.len()).then(|| (chunk.entities()[slot], chunk.user_id(slot)));
        self.departures.get(id.slot(slot).0).or_else(present).ok_or(Error::Damaged(IMPOSSIBLE))
    }

    /// Reads what follows the settings of an observer or a trigger.
    pub fn load(
        &self,
        input: &mut Reader,
        interest: &mut Interest,
        id: u64,
        storage: &Storage,
    ) -> Result<()> {
        let mut seen = interest.memory.scratch().buffer();
        for (group, slots) in input.list::<(ChunkId, u64)>()? {
            for slot in bits::ones(slots) {
                seen.push(self.occupant(storage, group, slot)?)?;
            }
        }
        let mut pairs = input.list::<(f32, u32)>()?;
        let is_trigger =
            interest.observers.all.get(id).is_some_and(|observer| observer.trigger.is_some());
        let expected = if interest.updates.is_on() && !is_trigger { seen.len() } else { 0 };
        sound(pairs.len() == expected, "an observer miscounts its priorities")?;
        if !input.get::<bool>()? {
            let _due = input.list::<(ChunkId, u64)>()?;
        }
        if is_trigger {
            interest.load_trigger(input, id, seen.iter().copied(), storage)?;
            let _updated_at: u64 = input.get()?;
            return sound(input.list::<(Entity, u64)>()?.len() == 0, IMPOSSIBLE);
        }

        let clients = &mut interest.clients;
        let mut viewer = Viewer::new(interest.memory);
        viewer.view.reserve(seen.len())?;
        for &(entity, user_id) in seen.iter() {
            let is_gone = storage.records.find(entity).is_none();
            clients
                .load_entity(RememberedEntity { entity, user_id, depth: 0, is_gone }, storage)?;
            clients.load_pair(&mut viewer, entity.number(), Visibility::Full, pairs.next())?;
        }
        clients.load_viewer(input, id, viewer)?;
        let updated_at: u64 = input.get()?;
        let viewer = clients.viewers.get_mut(id).expect("it was just added");
        for (pair, &(entity, _)) in viewer.pairs.iter_mut().zip(seen.iter()) {
            for component in 0..interest.updates.components.len() {
                pair.unsent |=
                    u32::from(self.stamps.get((entity, component)) > Some(updated_at)) << component;
            }
        }
        let remembered_view = input.list()?.map(|(entity, user_id)| RememberedEntity {
            entity,
            user_id,
            depth: 0,
            is_gone: false,
        });
        clients.load_remembered_view(id, remembered_view)
    }
}

/// Reads the last part of an interest, and derives each known entity's depth at the last resolve.
/// That part lists the old parents of the entities whose links have changed since.
pub fn load_depths(input: &mut Reader, interest: &mut Interest) -> Result<()> {
    let _classes_of_ranges = input.list::<(f64, f64)>()?;
    let mut parents = Map::new(interest.memory.scratch());
    for (child, parent, _) in input.list::<(Entity, Entity, bool)>()? {
        let Some(known) = interest.clients.known.get(child.number()) else { continue };
        if known.entity == child {
            parents.insert(child.number(), (parent != Entity::NONE).then(|| parent.number()))?;
        }
    }
    for (number, known) in interest.clients.known.iter_mut() {
        let parent =
            |&child: &u32| parents.get(child).unwrap_or_else(|| interest.family.parent(child));
        known.depth = std::iter::successors(Some(number), parent).skip(1).take(DEPTH).count() as u8;
    }
    Ok(())
}
