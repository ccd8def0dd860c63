//! Commit. `prepare` does all that can fail, and changes nothing that a host can see. `apply` cannot
//! fail.

use arrayvec::ArrayVec;

use super::events::EventKind;
use super::plan::mark_of;
use super::stage::Stage;
use super::{Scratch, State, World, timed};
use crate::base::bits;
use crate::error::{Fallible, Result, Warning};
use crate::limits;
use crate::storage::{ClusterId, ClusterState, Location, MaskSet, Storage};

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
                self.state.index.abandon(&mut self.state.storage, &mut self.scratch.migration);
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
        if !self.state.histories.is_empty() {
            note_unrecorded(&mut self.state.storage, &root.written)?;
        }
        if is_tick {
            self.state.histories.reserve(&self.schema, &mut self.state.storage)?;
        }
        self.state.events.begin();
        self.scratch.plan.read(&self.schema, &mut self.state.storage, &self.state.index, stages)?;

        if self.scratch.plan.has_requests() || !self.state.storage.nursery.is_empty() {
            self.prepare_changes()
        } else {
            self.runtime.memory.redeem(|| self.prepare_changes())
        }
    }

    fn prepare_changes(&mut self) -> Fallible {
        self.prepare_deaths()?;
        self.prepare_births()?;
        self.prepare_moves()?;
        self.prepare_sets()?;
        self.state.index.place(&mut self.state.storage, &mut self.scratch.migration)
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
                (storage[id].archetype().public(), 0),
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
        let (State { storage, index, events, .. }, Scratch { plan, migration, .. }) =
            (&mut self.state, &mut self.scratch);
        migration.reserve(storage.nursery.iter().map(|&id| storage[id].len()).sum())?;
        for position in 0..storage.nursery.len() {
            let id = storage.nursery[position];
            if let Some(&later) = storage.nursery.get(position + 2) {
                storage[later].prefetch_capture(&storage.tables[storage[later].table()], u64::MAX);
            }
            let cluster = &storage[id];
            let born = cluster.mask() & !storage.dying.get(id);
            events.note(
                storage,
                EventKind::Spawned,
                slots(id, born),
                (0, cluster.archetype().public()),
            )?;
            index.send_newborns(
                storage,
                migration,
                (id, born & !plan.moving.get(id)),
                self.runtime.level,
            )?;
        }
        Ok(())
    }

    fn prepare_moves(&mut self) -> Fallible {
        let Self {
            schema,
            state: State { storage, index, events, .. },
            scratch: Scratch { plan, migration, .. },
            ..
        } = self;
        for &(at, _) in plan.moves.iter().filter(|(at, _)| storage[at.cluster()].is_positioned()) {
            storage[at.cluster()].prefetch_slot(&[], at.slot());
        }
        let mut last = None;
        for &(at, destination) in plan.moves.iter().filter(|&&(at, _)| !storage.dying.contains(at))
        {
            let key = (storage[at.cluster()].archetype(), destination.partitions);
            let table = match last {
                Some((last_key, table)) if last_key == key => table,
                _ => storage.tables.find_or_add(schema, key.0, key.1)?,
            };
            last = Some((key, table));
            let cluster = &storage[at.cluster()];
            // This goes by the last committed shape. If another was written, `tidy` moves it on.
            let home = index.home(storage, at, table, destination.realm);
            if cluster.state() == ClusterState::Nursery {
                migration.send(storage, at, home)?;
            } else if (table, destination.realm) != (cluster.table(), cluster.realm) {
                migration.send(storage, at, home)?;
                let partitions = storage.tables[cluster.table()]
                    .partitions
                    .into_iter()
                    .zip(destination.partitions);
                for change in partitions.filter(|(from, to)| from != to) {
                    events.note(storage, EventKind::PartitionMoved, [at], change)?;
                }
                if cluster.realm != destination.realm {
                    events.note(
                        storage,
                        EventKind::RealmMoved,
                        [at],
                        (cluster.realm, destination.realm),
                    )?;
                }
            }
        }
        Ok(())
    }

    fn prepare_sets(&mut self) -> Fallible {
        let Self {
            schema,
            state: State { storage, events, set_members, .. },
            scratch: Scratch { plan, .. },
            ..
        } = self;
        let mut joining = 0;
        for ((set, id), members) in plan.members.iter_mut() {
            let mark = mark_of(schema, set);
            *members &= !storage.dying.get(id);
            let before = storage.marks[mark].get(id) & !storage.dying.get(id);
            joining += bits::count(*members & !before);
            if *members & !before != 0 {
                storage.admit_mark(mark, id, *members)?;
            }
            events.note(storage, EventKind::SetEntered, slots(id, *members & !before), (0, set))?;
            events.note(storage, EventKind::SetLeft, slots(id, before & !*members), (set, 0))?;
        }
        events.pledge_for(storage.records.in_use(), *set_members + joining)
    }

    fn apply(&mut self, tick: Option<u64>) -> Option<Warning> {
        let Self { schema, state, scratch: Scratch { plan, migration, .. }, runtime } = self;
        let State { storage, histories, index, interests, events, .. } = state;
        let (stages, level) = (runtime.stages.all(), runtime.level);
        if !storage.dying.is_empty() {
            interests.iter_mut().for_each(|(_, interest)| {
                interest.observers.stop_following(storage, &storage.dying)
            });
        }
        index.refresh(storage, &stages[0].written, migration, (level, &runtime.workers));
        if let Some(tick) = tick {
            histories.record(schema, storage, tick);
        }
        for &((set, id), members) in plan.members.iter() {
            storage.set_mark(mark_of(schema, set), id, members);
            storage.changes.touch(id.index());
        }
        let changes_sets = !plan.members.is_empty() || !storage.dying.is_empty();
        storage.discard_dying(|entity| histories.forget(entity));
        let moved = migration.len()
            + stages.iter().map(|stage| stage.requests.entities.len()).sum::<usize>();
        index.earn(4 * migration.len());
        index.carry_out(storage, migration, level);
        plan.members.iter().for_each(|&((_, id), _)| storage.sweep_marks(id));
        storage.close_nursery_from(0);
        index.tidy(storage, migration, level, stages[0].written.clusters());
        storage.sort_tables();
        index.destroy_doomed(&storage.tables);
        events.publish();
        stages.iter_mut().for_each(Stage::clear);
        if std::mem::take(&mut runtime.must_pack) {
            storage.clusters.pack(&storage.tables);
        }
        if changes_sets {
            state.count_set_members(schema);
        }
        state.settle_event_pledge();
        if moved >= LARGE && !std::mem::replace(&mut runtime.is_loaded, true) {
            self.trim_commits();
            // Room for ordinary commits is optional, but spares them a run of small allocations.
            let _ = self.scratch.migration.reserve_all(LARGE);
        }

        let (storage, invalid) = (&self.state.storage, &self.state.storage.invalid);
        invalid.locations().next().map(|first| Warning::InvalidShape {
            handle: storage.entity_at(first).0,
            user_id: storage.user_id_at(first),
            count: invalid.iter().map(|(_, mask)| bits::count(mask)).sum(),
        })
    }
}

fn note_unrecorded(storage: &mut Storage, written: &MaskSet) -> Fallible {
    storage.unrecorded.cover(storage.clusters.len())?;
    let newborn = storage.nursery.iter().map(|&id| (id, storage.clusters[id.index()].mask()));
    for (id, slots) in written.iter().chain(newborn) {
        if storage.tables[storage.clusters[id.index()].table()].versioned {
            storage.unrecorded.add(id, slots);
        }
    }
    Ok(())
}
