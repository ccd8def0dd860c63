//! Commit, in two steps. `prepare` does everything that can fail, and changes nothing that the host
//! can see. `apply` cannot fail.

use super::events::EventKind;
use super::net_effect::set_id;
use super::stage::Stage;
use super::{Scratch, State, World, timed};
use crate::base::bits;
use crate::base::error::{Fallible, Result, Warning};
use crate::storage::{Changes, ChunkId, ChunkState, Location};

/// The first commit that moves this many entities is assumed to be a level load, and frees its
/// scratch memory afterwards.
const LARGE: usize = 4096;

fn slots(id: ChunkId, mask: u64) -> impl Iterator<Item = Location> {
    bits::ones(mask).map(move |slot| id.slot(slot))
}

impl World {
    pub fn commit(&mut self, tick: Option<u64>) -> Result<Option<Warning>> {
        tick.map_or(Ok(()), |tick| self.state.histories.check_next(tick))?;
        self.runtime.commits += 1;
        if self.runtime.trim_waits && self.state.storage.are_journals_read() {
            self.trim_state();
        }
        self.reclaim_if_due();
        // A world that was just loaded must rebuild its cells before anything moves, to stay in
        // step with the world that was saved. If memory is short, a later call does it.
        let State { storage, index, realms, tiers, schedules, .. } = &mut self.state;
        let _ = tiers.catch_up(storage, index, realms, schedules);
        let (outcome, time) = timed(1, || match self.prepare(tick.is_some()) {
            Ok(()) => Ok(self.apply(tick)),
            Err(error) => {
                self.state.storage.abandon(&mut self.scratch.move_batch);
                self.state.update_event_headroom();
                Err(error)
            }
        });
        self.runtime.times.commit += time;
        Ok(outcome?)
    }

    fn prepare(&mut self, is_tick: bool) -> Fallible {
        let stages = self.runtime.stages.all();
        let (root, others) = stages.split_first_mut().expect("the world pointer has a stage");
        for other in others.iter_mut().filter(|other| !other.written.is_empty()) {
            root.written.cover(self.state.storage.chunks.len())?;
            other.written.drain(|id, slots| root.written.add(id, slots));
        }
        if !root.written.is_empty() {
            self.state.storage.flags.invalid.cover(self.state.storage.chunks.len())?;
        }
        self.state.events.begin();
        self.scratch.indexing.clear();
        self.scratch.effect.read(
            &mut self.schema,
            &mut self.state.storage,
            &self.state.realms,
            stages,
        )?;
        self.stamp_changes()?;
        self.stamp_motion()?;

        if self.scratch.effect.has_requests() || !self.state.storage.pending_chunks.is_empty() {
            self.prepare_changes()?;
        } else {
            // The commit has only despawns, which the budget must not refuse.
            self.runtime.memory.use_headroom(|| self.prepare_changes())?;
        }
        if self.state.histories.is_empty() { Ok(()) } else { self.prepare_history(is_tick) }
    }

    fn prepare_history(&mut self, is_tick: bool) -> Fallible {
        let Self {
            schema,
            state: State { storage, index, histories, .. },
            scratch: Scratch { effect, .. },
            runtime,
        } = self;
        let stages = &*runtime.stages.all();
        let changes = Changes {
            written: &stages[0].written,
            is_written: &|id| stages.iter().any(|stage| stage.written_components.contains(id)),
            moved: &effect.versioned_moves,
            converted: &effect.converted,
            regrouped: &effect.versioned_regroups,
            loses: &|at, id| {
                effect
                    .moves
                    .get(at)
                    .is_some_and(|to| schema.component(id).column(to.archetype).is_none())
            },
        };
        histories.prepare(storage, index, &changes, runtime.level, is_tick)
    }

    fn prepare_changes(&mut self) -> Fallible {
        self.mark_unplaced()?;
        self.prepare_deaths()?;
        self.prepare_births()?;
        self.prepare_moves()?;
        self.prepare_sets()?;
        self.prepare_index()?;
        self.state.storage.place(&mut self.scratch.move_batch)
    }

    /// Flags the entities that lose their position. The flag has no effect while an entity still
    /// has a position, so it need not be undone if the commit fails.
    fn mark_unplaced(&mut self) -> Fallible {
        let storage = &mut self.state.storage;
        for &(at, destination) in self.scratch.effect.moves.iter() {
            let stays_positioned = self.schema.archetype(destination.archetype).spatial.is_some();
            if !stays_positioned && storage[at.chunk()].is_positioned() {
                storage.flags.lost_position.cover(storage.chunks.len())?;
                storage.flags.lost_position.insert(at);
            }
        }
        Ok(())
    }

    fn prepare_deaths(&mut self) -> Fallible {
        let State { storage, events, .. } = &mut self.state;
        let Scratch { move_batch, .. } = &mut self.scratch;
        let storage = &*storage;
        let dying =
            || storage.dying.iter().filter(|&(id, _)| storage[id].state() == ChunkState::Live);
        let count = dying().map(|(_, mask)| bits::count(mask)).sum();
        move_batch.expect_deaths(count);
        events.reserve(EventKind::Despawned, || count)?;
        for (id, mask) in dying() {
            events.note(
                storage,
                EventKind::Despawned,
                slots(id, mask),
                self.schema.archetype(storage[id].archetype()).public,
                0,
            )?;
        }
        if !events.wants(EventKind::SetLeft) {
            return Ok(());
        }
        let leaving = || {
            dying().flat_map(|(id, dying)| {
                storage.sets_of(id, dying).map(move |(set, members)| (set, id, members))
            })
        };
        events.reserve(EventKind::SetLeft, || {
            leaving().map(|(.., members)| bits::count(members)).sum()
        })?;
        leaving().try_for_each(|(set, id, members)| {
            events.note(storage, EventKind::SetLeft, slots(id, members), set.public(), 0)
        })
    }

    fn prepare_births(&mut self) -> Fallible {
        let State { storage, realms, events, interests, tiers, schedules, .. } = &mut self.state;
        let Scratch { effect, move_batch, indexing, .. } = &mut self.scratch;
        tiers.classify(storage, schedules);
        for &id in storage.pending_chunks.iter() {
            let chunk = &storage[id];
            let born = chunk.mask() & !storage.dying.get(id);
            for at in slots(id, if events.wants(EventKind::Spawned) { born } else { 0 }) {
                let converted =
                    effect.converted.contains(at).then(|| effect.moves.get(at)).flatten();
                let archetype = converted.map_or(chunk.archetype(), |to| to.archetype);
                events.note(
                    storage,
                    EventKind::Spawned,
                    [at],
                    0,
                    self.schema.archetype(archetype).public,
                )?;
            }
            for (_, interest) in interests.iter_mut() {
                slots(id, born).for_each(|at| interest.note_change(storage.entity_at(at).number()));
            }
            let table = storage.table_of(id);
            let staying = born & !effect.moving.get(id);
            if let Some(tree) = table.tree_in(chunk.realm) {
                indexing.file(storage, id, staying, tree)?;
            }
            if !table.grouping.is_by_place() {
                move_batch.send(id, staying, chunk.group())?;
                continue;
            }
            for at in slots(id, staying) {
                let group = tiers.group_for(storage, realms, chunk.table(), chunk.realm, || {
                    storage.written_shape(at)
                });
                move_batch.send(id, at.bit(), group)?;
            }
        }
        Ok(())
    }

    fn prepare_moves(&mut self) -> Fallible {
        let Self {
            schema,
            state: State { storage, histories, realms, events, interests, tiers, schedules, .. },
            scratch: Scratch { effect, move_batch, indexing, .. },
            runtime,
        } = self;
        let mut last = None;
        let mut field_switches = 0;
        for position in 0..effect.moves.len() {
            let entry @ (at, destination) = effect.moves[position];
            if storage.dying.contains(at) {
                effect.converted.remove(at);
                continue;
            }
            let key = (destination.archetype, destination.partitions);
            let table = match last {
                Some((last_key, table)) if last_key == key => table,
                _ => storage.tables.find_or_add(schema, key.0, key.1)?,
            };
            last = Some((key, table));
            tiers.classify(storage, schedules);
            let chunk = &storage[at.chunk()];
            let is_converted = effect.converted.contains(at);
            let own = &storage.tables[chunk.table()];
            let is_live = chunk.state() == ChunkState::Live;
            if is_live
                && !is_converted
                && (table, destination.realm) == (chunk.table(), chunk.realm)
            {
                continue;
            }
            let tree = storage.tables[table].tree_in(destination.realm);
            let new_shape = is_converted
                .then(|| effect.new_shape(schema, runtime.stages.all(), storage, &entry))
                .flatten();
            let is_elsewhere = !is_live
                || destination.realm != chunk.realm
                || tree != own.tree_in(chunk.realm)
                || new_shape.is_some();
            match tree.filter(|_| is_elsewhere) {
                Some(tree) => indexing.file(storage, at.chunk(), at.bit(), tree)?,
                None => indexing.retag(storage, at.chunk(), at.bit())?,
            }
            for (_, interest) in interests.iter_mut() {
                let number = storage.entity_at(at).number();
                match is_elsewhere {
                    true => interest.note_change(number),
                    false => interest.note_new_table(&storage.tables, number, chunk.table(), table),
                }
            }
            let shape = || new_shape.and_then(Result::ok).or_else(|| storage.written_shape(at));
            let group = match is_elsewhere || table != chunk.table() {
                true => tiers.group_for(storage, realms, table, destination.realm, shape),
                false => chunk.group(),
            };
            move_batch.send(at.chunk(), at.bit(), group)?;
            if is_live {
                events.note_move(schema, storage, at, &destination)?;
                field_switches +=
                    usize::from(own.versioned_spatial != storage.tables[table].versioned_spatial);
            }
            if own.versioned_spatial.is_some() {
                effect.versioned_moves.cover(storage.chunks.len())?;
                effect.versioned_moves.insert(at);
                effect.versioned_regroups.cover(storage.chunks.len())?;
                effect.versioned_regroups.add(
                    at.chunk(),
                    if own.versioned_spatial == storage.tables[table].versioned_spatial {
                        0
                    } else {
                        at.bit()
                    },
                );
            }
            if own.is_positioned() && !storage.tables[table].is_positioned() {
                effect.unplaced.cover(storage.chunks.len())?;
                effect.unplaced.insert(at);
            }
        }
        histories.reserve_field_switches(field_switches)
    }

    fn prepare_sets(&mut self) -> Fallible {
        let Self {
            schema,
            state: State { storage, events, interests, .. },
            scratch: Scratch { effect, indexing, .. },
            ..
        } = self;
        let mut joining = 0;
        for ((set, id), members) in effect.members.iter_mut() {
            let own = set_id(schema, set);
            *members &= !storage.dying.get(id);
            let before = storage.sets[own].get(id) & !storage.dying.get(id);
            joining += bits::count(*members & !before);
            indexing.retag(storage, id, *members ^ before)?;
            for (_, interest) in interests.iter_mut() {
                slots(id, *members ^ before)
                    .for_each(|at| interest.note_new_sets(storage.entity_at(at).number()));
            }
            if storage.tables[storage[id].table()].versioned_spatial.is_some() {
                for changing in [&mut effect.versioned_moves, &mut effect.versioned_regroups] {
                    changing.cover(storage.chunks.len())?;
                    changing.add(id, *members ^ before);
                }
            }
            if *members & !before != 0 {
                storage.prepare_set(own)?;
            }
            events.note(storage, EventKind::SetEntered, slots(id, *members & !before), 0, set)?;
            events.note(storage, EventKind::SetLeft, slots(id, before & !*members), set, 0)?;
        }
        events.raise_headroom(storage.records.in_use(), storage.sets.memberships() + joining)
    }

    /// Applies deaths and written shapes to the interests, history and index, while the dying
    /// entities are still in their rows.
    fn apply_writes(&mut self) {
        let Self { state, scratch: Scratch { effect, .. }, runtime, .. } = self;
        let level = runtime.level;
        let (interests, space) = state.interests_and_space(level);
        let dying = &space.storage.dying;
        for (_, interest) in interests.iter_mut() {
            for gone in [dying, &effect.unplaced].into_iter().filter(|gone| !gone.is_empty()) {
                interest.observers.stop_following(space, gone);
            }
            dying
                .locations()
                .for_each(|at| interest.note_death(space, space.storage.entity_at(at)));
        }
        let State { storage, index, histories, .. } = state;
        histories.note_deaths(storage);
        histories.add_tombstones(storage, index, level);
        self.update_index();
    }

    /// Moves rows and updates sets as requested. Returns roughly how many entities were affected.
    fn apply_requests(&mut self) -> usize {
        let Self {
            schema,
            state: State { storage, histories, .. },
            scratch: Scratch { effect, move_batch, .. },
            runtime,
        } = self;
        let stages = runtime.stages.all();
        let count = move_batch.len()
            + stages.iter().map(|stage| stage.requests.entities.len()).sum::<usize>();
        for &((set, id), members) in effect.members.iter() {
            storage.set_members(set_id(schema, set), id, members);
        }
        storage.discard_dying();
        storage.transfer(move_batch);
        effect.convert(schema, stages, storage, histories);
        storage.compact();
        storage.close_pending_from(0);
        count
    }

    fn apply(&mut self, tick: Option<u64>) -> Option<Warning> {
        self.stamp_writes_without_history();
        self.apply_writes();
        let moved = self.apply_requests();
        self.stamp_conversions_without_history();
        self.finish_index();
        let Self { state, scratch, runtime, .. } = self;
        let State { storage, index, histories, realms, tiers, schedules, events, .. } = state;
        let level = runtime.level;
        tiers.regroup(storage, index, realms, schedules, &mut scratch.move_batch);
        storage.sort_tables();
        histories.finish(storage, tick);
        histories.update_past_index(storage, index, level, tick.is_some());
        index.settle(level, &runtime.workers, &mut |realm, upkeep| {
            realms.count_upkeep(realm, upkeep)
        });
        realms.finish_destroys();
        events.publish();

        let dropped = scratch.effect.warning;
        runtime.stages.all().iter_mut().for_each(Stage::clear);
        runtime.pending_values = Default::default();
        if std::mem::take(&mut runtime.must_pack) {
            storage.chunks.pack(&storage.tables);
        }
        state.update_event_headroom();
        if moved >= LARGE && !std::mem::replace(&mut self.runtime.is_loaded, true) {
            self.trim_commits();
        }

        let storage = &self.state.storage;
        let invalid = &self.state.storage.flags.invalid;
        dropped.or(invalid.locations().next().map(|first| Warning::InvalidShape {
            handle: storage.entity_at(first).0,
            user_id: storage.user_id_at(first),
            count: invalid.iter().map(|(_, mask)| bits::count(mask)).sum(),
        }))
    }
}
