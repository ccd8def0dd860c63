//! Matches entities by user id, for an import that merges.
//!
//! If an existing entity has the same user id as an imported entity, it is that entity's merge
//! **target**. The import copies the imported entity's data to the target, and despawns the
//! imported entity before the host has seen it.

use super::{ChunkId, Entity, Filter, Location, Storage};
use crate::base::bits;
use crate::base::error::{Error, Fallible, Result};
use crate::base::memory::{Buffer, Map, Memory};

pub struct Merger {
    /// The user ids to look up, each with the entity that was found, or `Entity::NONE`.
    named: Map<u64, Entity>,
    /// The location of each imported entity that has a target, and the location of the target.
    pairs: Buffer<(Location, Location)>,
    targets: Map<Entity, Entity>,
}

impl Merger {
    pub fn new(memory: Memory) -> Self {
        Self { named: Map::new(memory), pairs: memory.buffer(), targets: Map::new(memory) }
    }

    /// Asks for a user id to be looked up.
    pub fn want(&mut self, user_id: u64) -> Fallible {
        self.named.insert(user_id, Entity::NONE)
    }

    /// Looks up the wanted user ids among the entities that pass `filter` and the imported
    /// entities, which are in the pending chunks from position `first` on. If several existing
    /// entities share a user id, the lowest handle wins. If `merges` is true, it also finds the
    /// targets.
    pub fn search(
        &mut self,
        storage: &Storage,
        filter: &Filter,
        first: usize,
        merges: bool,
    ) -> Result<()> {
        let (earlier, imported) = storage.pending_chunks.split_at(first);
        let imported = || imported.iter().flat_map(|&id| storage.locations(id));
        if merges {
            self.named.reserve(imported().count())?;
            imported().try_for_each(|at| self.want(storage.user_id_at(at)))?;
        }
        if self.named.len() == 0 {
            return Ok(());
        }
        let mut offer = |id: ChunkId, slots: u64| {
            for at in bits::ones(slots).map(|slot| id.slot(slot)) {
                if let Some(named) = self.named.get_mut(storage.user_id_at(at))
                    && let entity = storage.entity_at(at)
                    && !(storage.despawns.contains(at) || storage.records.is_reserved(entity))
                    && (*named == Entity::NONE || entity < *named)
                {
                    *named = entity;
                }
            }
            Fallible::Ok(())
        };
        filter.each_chunk(storage, |_| true, &mut offer)?;
        earlier.iter().try_for_each(|&id| offer(id, filter.mask(storage, id, &storage[id])))?;
        let mut taken = Map::new(self.pairs.memory());
        for at in imported() {
            let entity = storage.entity_at(at);
            let user_id = storage.user_id_at(at);
            let Some(named) = self.named.get_mut(user_id) else { continue };
            let is_first = taken.get(user_id).is_none();
            if merges && (user_id == 0 || !is_first) {
                let problem = match user_id {
                    0 => {
                        "has an entity whose user id is 0; to be merged, each needs one of its own"
                    }
                    _ => "has two entities with one user id, so they cannot be merged",
                };
                return Err(Error::argument("desc.bytes", problem));
            }
            taken.insert(user_id, ())?;
            match storage.records.find(*named).filter(|_| merges) {
                Some(target) => self
                    .pairs
                    .push((at, target))
                    .and_then(|()| self.targets.insert(entity, *named))?,
                None => *named = if is_first { entity } else { entity.min(*named) },
            }
        }
        Ok(())
    }

    /// Makes room for `copy_lost_position`.
    pub fn reserve_lost_position(&self, storage: &mut Storage) -> Fallible {
        let flag = &mut storage.flags.lost_position;
        flag.cover(if flag.is_empty() { 0 } else { storage.chunks.len() })
    }

    /// Copies the `lost_position` flag from each imported entity to its target.
    pub fn copy_lost_position(&self, storage: &mut Storage) {
        for &(imported, target) in self.pairs.iter() {
            if storage.flags.lost_position.contains(imported) {
                storage.flags.lost_position.insert(target);
            }
        }
    }

    /// The entity that has a user id once the import is done, or `NONE`.
    pub fn named(&self, user_id: u64) -> Entity {
        self.named.get(user_id).unwrap_or(Entity::NONE)
    }

    pub fn pairs(&self) -> &[(Location, Location)] {
        &self.pairs
    }

    pub fn target_of(&self, imported: Entity) -> Option<Entity> {
        self.targets.get(imported)
    }
}
