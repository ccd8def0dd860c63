//! Commit. `prepare` does all that can fail, and changes nothing that a host can see. `apply` cannot
//! fail.

use arrayvec::ArrayVec;

use super::events::EventKind;
use super::net_effect::mark_of;
use super::stage::Stage;
use super::{Scratch, State, World, timed};
use crate::base::bits;
use crate::base::error::{Fallible, Result, Warning};
use crate::base::limits;
use crate::storage::{Changes, ClusterId, ClusterState, Location};

/// The first commit that moves so many entities is taken for the load of a level, and keeps no scratch memory.
const LARGE: usize = 4096;

fn slots(id: ClusterId, mask: u64) -> impl Iterator<Item = Location> {
    bits::ones(mask).map(move |slot| id.slot(slot))
}

impl World {
    pub fn commit(&mut self, tick: Option<u64>) -> Result<Option<Warning>> {
        tick.map_or(Ok(()), |tick| self.state.histories.check_next(tick))?;
        self.runtime.commits += 1;
        if self.runtime.trim_waits && self.state.storage.are_journals_read() {
            self.trim_state();
        }
        let (outcome, time) = timed(1, || match self.prepare(tick.is_some()) {
            Ok(()) => Ok(self.apply(tick)),
            Err(error) => {
                self.state.grids.abandon(&mut self.state.storage, &mut self.scratch.migration);
                self.state.settle_event_pledge();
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
            root.written.cover(self.state.storage.clusters.len())?;
            other.written.drain(|id, slots| root.written.add(id, slots));
        }
        if !root.written.is_empty() {
            self.state.storage.invalid.cover(self.state.storage.clusters.len())?;
        }
        self.state.events.begin();
        self.scratch.indexing.clear();
        self.scratch.effect.read(
            &mut self.schema,
            &mut self.state.storage,
            &self.state.grids,
            stages,
        )?;
        self.stamp_changes();
        self.stamp_motion()?;

        if self.scratch.effect.has_requests() || !self.state.storage.nursery.is_empty() {
            self.prepare_changes()?;
        } else {
            self.runtime.memory.redeem(|| self.prepare_changes())?;
        }
        if self.state.histories.is_empty() { Ok(()) } else { self.prepare_history(is_tick) }
    }

    fn prepare_history(&mut self, is_tick: bool) -> Fallible {
        let Self {
            schema,
            state: State { storage, histories, .. },
            scratch: Scratch { effect, .. },
            runtime,
        } = self;
        let stages = &*runtime.stages.all();
        let changes = Changes {
            written: &stages[0].written,
            is_written: &|id| stages.iter().any(|stage| stage.written_components.contains(id)),
            moved: &effect.restless,
            converted: &effect.converted,
            loses: &|at, id| {
                effect
                    .moves
                    .get(at)
                    .is_some_and(|to| schema.component(id).column(to.archetype).is_none())
            },
        };
        histories.prepare(storage, &changes, runtime.level, is_tick)
    }

    fn prepare_changes(&mut self) -> Fallible {
        self.mark_unplaced()?;
        self.prepare_deaths()?;
        self.prepare_births()?;
        self.prepare_moves()?;
        self.prepare_sets()?;
        self.prepare_index()?;
        self.state.grids.place(&mut self.state.storage, &mut self.scratch.migration)
    }

    /// Marks those that lose their positions. The mark means nothing until they have, so the commit may still fail.
    fn mark_unplaced(&mut self) -> Fallible {
        let storage = &mut self.state.storage;
        for &(at, destination) in self.scratch.effect.moves.iter() {
            let stays_positioned = self.schema.archetype(destination.archetype).spatial.is_some();
            if !stays_positioned && storage[at.cluster()].is_positioned() {
                let mark = storage.unplaced_mark()?;
                storage.mark(mark, at, Some(0))?;
            }
        }
        Ok(())
    }

    fn prepare_deaths(&mut self) -> Fallible {
        let (State { storage, events, .. }, Scratch { migration, .. }) =
            (&mut self.state, &mut self.scratch);
        let storage = &*storage;
        let dying =
            || storage.dying.iter().filter(|&(id, _)| storage[id].state() == ClusterState::Live);
        let count = dying().map(|(_, mask)| bits::count(mask)).sum();
        migration.expect_departures(count);
        events.reserve(EventKind::Despawned, || count)?;
        for (id, mask) in dying() {
            events.note(
                storage,
                EventKind::Despawned,
                slots(id, mask),
                (self.schema.archetype(storage[id].archetype()).public, 0),
            )?;
        }
        if !events.wants(EventKind::SetLeft) {
            return Ok(());
        }
        let mut leaving = ArrayVec::<_, { limits::NAMES }>::new();
        let sets_of = |id, dying: u64| {
            let sets = storage
                .marks_of(id)
                .filter_map(move |(mark, members)| Some((mark.set()?, members & dying)));
            sets.filter(|&(_, members)| members != 0)
        };
        let all = dying().flat_map(|(id, dying)| sets_of(id, dying));
        events
            .reserve(EventKind::SetLeft, || all.map(|(_, members)| bits::count(members)).sum())?;
        for (id, dying) in dying() {
            // The order of a cluster's marks is not part of the state.
            leaving.extend(sets_of(id, dying));
            leaving.sort_unstable();
            leaving.drain(..).try_for_each(|(set, members)| {
                events.note(storage, EventKind::SetLeft, slots(id, members), (set, 0))
            })?;
        }
        Ok(())
    }

    fn prepare_births(&mut self) -> Fallible {
        let (
            State { storage, grids, events, interests, .. },
            Scratch { effect, migration, indexing, .. },
        ) = (&mut self.state, &mut self.scratch);
        migration.reserve(storage.nursery.iter().map(|&id| storage[id].len()).sum())?;
        for position in 0..storage.nursery.len() {
            let id = storage.nursery[position];
            if let Some(&later) = storage.nursery.get(position + 2) {
                storage[later].prefetch_capture(&storage.tables[storage[later].table()], u64::MAX);
            }
            let cluster = &storage[id];
            let born = cluster.mask() & !storage.dying.get(id);
            for at in slots(id, if events.wants(EventKind::Spawned) { born } else { 0 }) {
                let converted =
                    effect.converted.contains(at).then(|| effect.moves.get(at)).flatten();
                let archetype = converted.map_or(cluster.archetype(), |to| to.archetype);
                events.note(
                    storage,
                    EventKind::Spawned,
                    [at],
                    (0, self.schema.archetype(archetype).public),
                )?;
            }
            for (_, interest) in interests.iter_mut() {
                slots(id, born).for_each(|at| interest.note_change(storage.entity_at(at).number()));
            }
            let tree = storage.tables[cluster.table()].tree_in(cluster.realm);
            indexing.note(storage, id, born & !effect.moving.get(id), tree)?;
            grids.send_newborns(
                storage,
                migration,
                id,
                born & !effect.moving.get(id),
                self.runtime.level,
            )?;
        }
        Ok(())
    }

    fn prepare_moves(&mut self) -> Fallible {
        let Self {
            schema,
            state: State { storage, histories, grids, events, interests, .. },
            scratch: Scratch { effect, migration, indexing, .. },
            runtime,
        } = self;
        for &(at, _) in effect.moves.iter().filter(|(at, _)| storage[at.cluster()].is_positioned())
        {
            storage[at.cluster()].prefetch_slot(&[], at.slot());
        }
        let (mut last, mut recasts) = (None, 0);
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
            let (cluster, is_converted) = (&storage[at.cluster()], effect.converted.contains(at));
            let (own, is_live) =
                (&storage.tables[cluster.table()], cluster.state() == ClusterState::Live);
            if is_live
                && !is_converted
                && (table, destination.realm) == (cluster.table(), cluster.realm)
            {
                continue;
            }
            let tree = storage.tables[table].tree_in(destination.realm);
            indexing.note(storage, at.cluster(), at.bit(), tree)?;
            let is_elsewhere =
                destination.realm != cluster.realm || tree != own.tree_in(cluster.realm);
            for (_, interest) in interests.iter_mut() {
                let number = storage.entity_at(at).number();
                match is_elsewhere {
                    true => interest.note_change(number),
                    false => {
                        interest.note_new_table(&storage.tables, number, cluster.table(), table)
                    }
                }
            }
            // This goes by the last committed shape. If another was written, `tidy` moves it on.
            let shape = is_converted
                .then(|| effect.new_shape(schema, runtime.stages.all(), storage, &entry))
                .flatten();
            grids.send(
                storage,
                migration,
                at,
                table,
                destination.realm,
                shape.and_then(Result::ok),
            )?;
            if is_live {
                events.note_move(schema, storage, at, &destination)?;
                recasts += usize::from(own.tracing != storage.tables[table].tracing);
            }
            if own.tracing.is_some() {
                effect.restless.cover(storage.clusters.len())?;
                effect.restless.insert(at);
            }
            if own.is_positioned() && !storage.tables[table].is_positioned() {
                effect.unplaced.cover(storage.clusters.len())?;
                effect.unplaced.insert(at);
            }
        }
        histories.reserve_recasts(recasts)
    }

    fn prepare_sets(&mut self) -> Fallible {
        let Self {
            schema,
            state: State { storage, events, set_members, interests, .. },
            scratch: Scratch { effect, indexing, .. },
            ..
        } = self;
        let mut joining = 0;
        for ((set, id), members) in effect.members.iter_mut() {
            let mark = mark_of(schema, set);
            *members &= !storage.dying.get(id);
            let before = storage.marks[mark].get(id) & !storage.dying.get(id);
            joining += bits::count(*members & !before);
            indexing.note_sets(storage, id, *members ^ before)?;
            for (_, interest) in interests.iter_mut() {
                slots(id, *members ^ before)
                    .for_each(|at| interest.note_new_sets(storage.entity_at(at).number()));
            }
            if storage.tables[storage[id].table()].tracing.is_some() {
                effect.restless.cover(storage.clusters.len())?;
                effect.restless.add(id, *members ^ before);
            }
            if *members & !before != 0 {
                storage.admit_mark(mark, id, *members)?;
            }
            events.note(storage, EventKind::SetEntered, slots(id, *members & !before), (0, set))?;
            events.note(storage, EventKind::SetLeft, slots(id, before & !*members), (set, 0))?;
        }
        events.pledge_for(storage.records.in_use(), *set_members + joining)
    }

    /// Commits the shapes that were written, while the dying are still there.
    fn apply_writes(&mut self) {
        let Self { state, scratch: Scratch { effect, migration, .. }, runtime, .. } = self;
        let (stages, level) = (runtime.stages.all(), runtime.level);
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
        let State { storage, histories, grids, .. } = state;
        histories.note_deaths(storage);
        histories.bury_dying(storage, level);
        grids.refresh(storage, &stages[0].written, migration, level, &runtime.workers);
        self.update_index();
    }

    fn apply(&mut self, tick: Option<u64>) -> Option<Warning> {
        self.apply_writes();
        let Self { schema, state, scratch: Scratch { effect, migration, .. }, runtime } = self;
        let State { storage, histories, grids, events, .. } = state;
        let (stages, level) = (runtime.stages.all(), runtime.level);
        for &((set, id), members) in effect.members.iter() {
            storage.set_mark(mark_of(schema, set), id, members);
            storage.changes.touch(id.index());
        }
        let changes_sets = !effect.members.is_empty() || !storage.dying.is_empty();
        storage.discard_dying();
        let moved = migration.len()
            + stages.iter().map(|stage| stage.requests.entities.len()).sum::<usize>();
        grids.earn(4 * migration.len());
        grids.carry_out(storage, migration, level, |storage| {
            effect.convert(schema, stages, storage, histories)
        });
        effect.members.iter().for_each(|&((_, id), _)| storage.sweep_marks(id));
        storage.close_nursery_from(0);
        grids.tidy(storage, migration, level, stages[0].written.clusters());
        storage.sort_tables();
        grids.destroy_doomed(&storage.tables);
        histories.finish(storage, level, tick);
        let dropped = effect.warning;
        events.publish();
        stages.iter_mut().for_each(Stage::clear);
        runtime.pending_values = Default::default();
        if std::mem::take(&mut runtime.must_pack) {
            storage.clusters.pack(&storage.tables);
        }
        if changes_sets {
            state.count_set_members(schema);
        }
        state.settle_event_pledge();
        self.finish_index(tick.is_some());
        if moved >= LARGE && !std::mem::replace(&mut self.runtime.is_loaded, true) {
            self.trim_commits();
            // Room for ordinary commits is optional, but spares them a run of small allocations.
            let _ = self.scratch.migration.reserve_all(LARGE);
        }

        let (storage, invalid) = (&self.state.storage, &self.state.storage.invalid);
        dropped.or(invalid.locations().next().map(|first| Warning::InvalidShape {
            handle: storage.entity_at(first).0,
            user_id: storage.user_id_at(first),
            count: invalid.iter().map(|(_, mask)| bits::count(mask)).sum(),
        }))
    }
}
