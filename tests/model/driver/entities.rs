//! Steps that spawn, move, write and read entities, by handle and in place.

use ambit::*;

use super::values::Placing;
use super::{Driver, assert_same};
use crate::host::Chunk;
use crate::reference::Verdict;
use crate::reference::world::Entity;
use crate::terms::*;

impl Driver {
    fn spawn_of(&self, id: u32, count: usize) -> Spawn {
        let dice = &self.dice;
        let user_ids = dice.column(count, || {
            dice.pick(&[self.terrain.least_user_id, 1, dice.word(), dice.word()])
        });
        let mut spawn = Spawn { archetype: id, realm: self.realm(), user_ids, ..Spawn::default() };
        let Some(archetype) = self.world.archetypes.get(&id) else { return spawn };
        for dimension in dice.some(2, 0..4) {
            let choices = archetype.partitions.iter().filter(|(_, own)| *own == dimension);
            spawn.partitions.extend(dice.any(choices).map(|(tag, _)| tag));
        }
        spawn.partitions.extend(dice.one_in(40).then(|| dice.pick(&self.world.tags)));
        let placing = self.placing();
        for &component in archetype.components.iter().filter(|_| !dice.one_in(8)) {
            let value = |_| self.value(component, archetype.field, placing, None);
            let mut values: Vec<Vec<u8>> = (0..count).map(value).collect();
            if count > 0 && dice.one_in(30) {
                self.spoil(archetype.field, component, &mut values[dice.below(count)]);
            }
            spawn.columns.push((component, values));
        }
        spawn
    }

    pub(super) fn spawn(&mut self) {
        let room = self.terrain.population.saturating_sub(self.world.entities.len()).max(1);
        let count = if self.dice.one_in(3) { room / 2 } else { self.dice.count(room) };
        let spawn = self.spawn_of(self.id(self.world.archetypes.keys()), count);
        if let Some(handles) = self.agree(self.host.spawn(&spawn), &self.world.judge_spawn(&spawn))
        {
            self.world.spawn(&spawn, &handles);
        }
    }

    /// Reserves handles, spawns into reserved ones, or both.
    pub(super) fn reserve(&mut self) {
        if self.world.reserved.is_empty() || self.dice.one_in(3) {
            let archetype = *self.dice.any(self.world.archetypes.keys()).unwrap();
            let count = self.dice.count(self.terrain.population / 8);
            self.world.reserve(archetype, &self.host.reserve(archetype, count).unwrap());
        }
        let Some(&archetype) = self.dice.any(self.world.reserved.values()) else { return };
        let fitting = self.world.reserved.iter().filter(|(_, own)| **own == archetype);
        let mut handles = self.dice.some(2, fitting.map(|(&handle, _)| handle));
        if self.dice.one_in(8) {
            handles.extend(self.handles(1, |_| true));
            handles.extend(self.dice.any(self.world.reserved.keys()));
        }
        let spawn = self.spawn_of(archetype, handles.len());
        let verdict = self.world.spawn_reserved(&spawn, &handles);
        self.agree(self.host.spawn_reserved(&spawn, &handles), &verdict);
    }

    pub(super) fn request(&mut self) {
        let set = self.id(&self.world.sets);
        let request = match self.dice.below(16) {
            0..4 => Request::Despawn,
            4..8 => Request::Partition(self.id(&self.world.tags)),
            8..10 => Request::Realm(self.realm_or_none()),
            10..13 => Request::Join(set),
            13..15 => Request::Leave(set),
            _ => {
                let verdict = self.world.clear_set(set);
                self.agree(self.host.clear_set(set), &verdict);
                return;
            }
        };
        // Requests must often meet on one entity for their order to matter.
        let is_narrow = self.dice.one_in(3);
        let handles = self.handles(self.terrain.population, |entity| {
            let archetype = &self.world.archetypes[&entity.archetype];
            let suits = match request {
                Request::Partition(tag) => archetype.partitions.iter().any(|(own, _)| *own == tag),
                Request::Realm(AMBIT_REALM_NONE) => self.world.field_of(entity).is_none(),
                _ => true,
            };
            suits && (!is_narrow || !entity.is_committed || entity.user_id == 1)
        });
        let verdict = self.world.request(request, &handles);
        self.agree(self.host.request(request, &handles), &verdict);
    }

    /// A component, most often one that holds a field.
    fn component(&self) -> u32 {
        let spatial = self.dice.any(self.world.archetypes.values().filter_map(|a| a.field));
        let any = *self.dice.any(self.world.components.keys()).unwrap();
        spatial.filter(|_| !self.dice.one_in(4)).map_or(any, |field| field.component)
    }

    /// A new value for an entity, with one chance in `spoiled` of being spoiled.
    fn next_value(&self, component: u32, handle: u64, placing: Placing, spoiled: usize) -> Vec<u8> {
        let entity = self.world.entities.get(&handle);
        let field = entity.and_then(|_| self.world.archetype_of(handle).field);
        let mut value =
            self.value(component, field, placing, entity.and_then(|entity| entity.shape));
        if self.dice.one_in(spoiled) {
            self.spoil(field, component, &mut value);
        }
        value
    }

    pub(super) fn write(&mut self) {
        let (component, placing) = (self.component(), self.placing());
        let has_it = |entity: &Entity| entity.values.contains_key(&component);
        let mut handles = self.handles(self.terrain.population, has_it);
        if self.dice.one_in(3) {
            handles =
                self.world.entities.iter().filter(|(_, e)| has_it(e)).map(|(&h, _)| h).collect();
        }
        let spoiled = 20 * handles.len();
        let value = |&handle: &u64| self.next_value(component, handle, placing, spoiled);
        let values: Vec<Vec<u8>> = handles.iter().map(value).collect();
        let verdict = self.world.write(component, &handles, &values);
        self.agree(self.host.write(component, &handles, &values), &verdict);
    }

    pub(super) fn read(&mut self) {
        let versioned = self.dice.any(self.world.components.iter().filter(|(_, c)| c.history > 0));
        let versioned = versioned.map(|(&id, _)| id).filter(|_| !self.dice.one_in(3));
        let component = versioned.unwrap_or_else(|| self.component());
        let Component { default, history, .. } = &self.world.components[&component];
        let back = self.dice.below(2 * *history as usize + 2) as u64;
        let tick = (self.world.tick.unwrap_or(0) + 1).saturating_sub(back);
        let tick = (versioned.is_some() || self.dice.one_in(20)).then_some(tick);

        let mut handles =
            self.handles(self.terrain.population, |e| e.values.contains_key(&component));
        if tick.is_some() && self.world.skips {
            handles.extend(self.dice.some(2, self.dead.iter().chain(self.world.entities.keys())));
        }
        let (verdict, expected) = self.world.read(component, tick, &handles);
        let outcome = self.host.read((component, default.len()), tick, &handles);
        if let Some(found) = self.agree(outcome, &verdict) {
            assert_same(&found, &expected, |_| format!("as of {tick:?}"));
        }
        if let Some(tick) = tick {
            let (verdict, expected) = self.world.list_changed(component, tick);
            if let Some(found) = self.agree(self.host.list_changed(component, tick), &verdict) {
                self.assert_same_hits(found, &expected);
            }
        }
    }

    pub(super) fn inspect(&mut self) {
        let (handles, dimension) = (self.handles(200, |_| true), self.dice.below(4) as u32);
        let verdict = self.world.screen(&handles);
        let kept: Vec<u64> = verdict.kept(&handles).into_iter().map(|(_, handle)| handle).collect();
        if let Some(found) = self.agree(self.host.describe(&handles, dimension), &verdict) {
            let expected: Vec<_> =
                kept.iter().map(|&e| self.world.describe(e, dimension)).collect();
            assert_same(&found, &expected, |_| format!("in dimension {dimension}"));
        }

        let filter = self.filter();
        let faults = [verdict.faults, self.world.judge_filter(&filter).faults].concat();
        if let Some(found) =
            self.agree(self.host.test(&filter, &handles), &Verdict { faults, ..verdict })
        {
            let passes =
                |handle: &u64| (*handle, self.world.passes(&filter, &self.world.entities[handle]));
            let found: Vec<_> = kept.iter().copied().zip(found).collect();
            let expected: Vec<_> = kept.iter().map(passes).collect();
            assert_same(&found, &expected, |&(handle, _)| {
                format!("{filter:?} {}", self.about(handle))
            });
        }
    }

    pub(super) fn iterate(&mut self) {
        let selection = self.selection();
        let verdict = self.world.judge_selection(&selection);
        let listed = self.agree(self.host.select(&selection), &verdict);
        let Some(chunks) = self.agree(self.host.chunks(&selection), &verdict) else { return };
        let expected = self.world.select(&selection);
        self.assert_same_hits(listed.unwrap(), &expected);
        let slots = chunks.iter().flat_map(|chunk| &chunk.slots);
        self.assert_same_hits(slots.map(|slot| self.world.hit(slot.entity)).collect(), &expected);

        let mut ids = selection
            .filter
            .all_of
            .iter()
            .chain(&selection.filter.none_of)
            .chain(&selection.filter.any_of);
        let is_narrowed = ids.any(|id| self.world.sets.contains(id));
        assert!(is_narrowed || chunks.iter().all(|chunk| chunk.slots.len() == chunk.count));
        self.work_on(&selection, chunks.iter());
    }

    /// Checks what chunks hold, and writes some of the slots of the columns that allow it.
    pub(super) fn work_on<'a>(
        &mut self,
        selection: &Selection,
        chunks: impl Iterator<Item = &'a Chunk>,
    ) {
        let (placing, written) = (self.placing(), self.dice.pick(&[1, 1, 3, 50]));
        let spoiled = self.dice.pick(&[4, 100, 1 << 30, 1 << 30]);
        for chunk in chunks {
            let partitions = self.world.entities[&chunk.slots[0].entity].place.partitions;
            for slot in &chunk.slots {
                let entity = &self.world.entities[&slot.entity];
                assert_eq!((slot.user_id, chunk.archetype), (entity.user_id, entity.archetype));
                assert_eq!(partitions, entity.place.partitions, "a chunk mixes partitions");
            }
            for (column, &(id, access)) in selection.columns.iter().enumerate() {
                let Component { default, alignment, .. } = &self.world.components[&id];
                let size = default.len();
                let natural = 1 << size.trailing_zeros().min(4);
                let alignment = if *alignment == 0 { natural } else { *alignment as usize };
                assert!(chunk.columns[column].addr().is_multiple_of(alignment));
                for &slot in &chunk.slots {
                    let expected = &self.world.entities[&slot.entity].values[&id];
                    assert_eq!(&chunk.read(column, slot, size), expected);
                    if access == AMBIT_ACCESS_WRITE && self.dice.one_in(written) {
                        let value = self.next_value(id, slot.entity, placing, spoiled);
                        chunk.write(column, slot, &value);
                        self.world.write_in_place(id, slot.entity, value);
                    }
                }
            }
        }
    }
}
