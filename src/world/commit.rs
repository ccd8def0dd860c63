//! Commit. `prepare` does all that can fail, and changes nothing that a host can see. `apply` cannot
//! fail.

use super::events::EventKind;
use super::plan::mark_of;
use super::stage::Stage;
use super::surge::LARGE;
use super::{World, timed};
use crate::base::bits;
use crate::base::id::Kind;
use crate::error::{Fallible, Result, Warning};
use crate::storage::{ClusterId, Location, MaskSet, State};

fn slots(id: ClusterId, mask: u64) -> impl Iterator<Item = Location> {
    bits::ones(mask).map(move |slot| id.slot(slot))
}

impl World {
    pub fn commit(&mut self, stages: &mut [Stage], tick: Option<u64>) -> Result<Option<Warning>> {
        tick.map_or(Ok(()), |tick| self.histories.check_next(tick))?;
        self.commits += 1;
        let (outcome, time) = timed(1, || match self.prepare(stages, tick.is_some()) {
            Ok(()) => Ok(self.apply(stages, tick)),
            Err(error) => {
                self.index.abandon(&mut self.storage, &mut self.migration);
                self.settle_pledge();
                Err(error)
            }
        });
        self.times.commit += time;
        Ok(outcome?)
    }

    fn prepare(&mut self, stages: &mut [Stage], is_tick: bool) -> Fallible {
        let (root, others) = stages.split_first_mut().expect("the world pointer has a stage");
        for other in others.iter_mut().filter(|other| !other.written.is_empty()) {
            root.written.cover(self.storage.clusters.len())?;
            other.written.drain(|id, slots| root.written.add(id, slots));
        }
        if !root.written.is_empty() {
            self.storage.invalid.cover(self.storage.clusters.len())?;
        }
        if !self.histories.is_empty() {
            self.note_unrecorded(&root.written)?;
        }
        if is_tick {
            self.histories.reserve(&self.schema, &mut self.storage)?;
        }
        self.events.begin();
        self.plan.read(&self.schema, &mut self.storage, &self.index, stages)?;

        if self.plan.has_requests() || !self.storage.nursery.is_empty() {
            self.prepare_changes()
        } else {
            self.memory.redeem(|| self.prepare_changes())
        }
    }

    fn prepare_changes(&mut self) -> Fallible {
        self.prepare_deaths()?;
        self.prepare_births()?;
        self.prepare_moves()?;
        self.prepare_sets()?;
        self.index.place(&mut self.storage, &mut self.migration)
    }

    fn note_unrecorded(&mut self, written: &MaskSet) -> Fallible {
        let storage = &mut self.storage;
        storage.unrecorded.cover(storage.clusters.len())?;
        let newborn = storage.nursery.iter().map(|&id| (id, storage.clusters[id.index()].mask()));
        for (id, slots) in written.iter().chain(newborn) {
            if storage.tables[storage.clusters[id.index()].table].versioned {
                storage.unrecorded.add(id, slots);
            }
        }
        Ok(())
    }

    fn prepare_deaths(&mut self) -> Fallible {
        let Self { schema, storage, events, migration, .. } = self;
        let storage = &*storage;
        let dying = || storage.dying.iter().filter(|&(id, _)| storage[id].state == State::Live);
        let count = dying().map(|(_, mask)| bits::count(mask)).sum();
        migration.expect_departures(count);
        events.reserve(EventKind::Despawned, || count)?;
        for (id, mask) in dying() {
            events.note(
                storage,
                EventKind::Despawned,
                slots(id, mask),
                (storage[id].archetype.public(), 0),
            )?;
        }
        if !events.wants(EventKind::SetLeft) {
            return Ok(());
        }
        let leaving = || {
            dying()
                .flat_map(|(id, dying)| {
                    storage
                        .marks_of(id)
                        .filter(move |(_, members)| members & dying != 0)
                        .map(move |(mark, members)| (id, mark, members & dying))
                })
                .filter_map(|(id, mark, members)| {
                    Some((id, schema.sets.iter().position(|&set| set == mark)?, members))
                })
        };
        events.reserve(EventKind::SetLeft, || {
            leaving().map(|(.., members)| bits::count(members)).sum()
        })?;
        leaving().try_for_each(|(id, set, members)| {
            events.note(storage, EventKind::SetLeft, slots(id, members), (Kind::Set.id(set), 0))
        })
    }

    fn prepare_births(&mut self) -> Fallible {
        let Self { storage, index, plan, events, migration, .. } = self;
        migration.reserve(storage.nursery.iter().map(|&id| storage[id].len()).sum())?;
        for position in 0..storage.nursery.len() {
            let id = storage.nursery[position];
            if let Some(&later) = storage.nursery.get(position + 2) {
                storage[later].prefetch_capture(&storage.tables[storage[later].table], u64::MAX);
            }
            let cluster = &storage[id];
            let born = cluster.mask() & !storage.dying.get(id);
            events.note(
                storage,
                EventKind::Spawned,
                slots(id, born),
                (0, cluster.archetype.public()),
            )?;
            index.send_newborns(
                storage,
                migration,
                (id, born & !plan.moving.get(id)),
                self.level,
            )?;
        }
        Ok(())
    }

    fn prepare_moves(&mut self) -> Fallible {
        let Self { schema, storage, index, plan, events, migration, .. } = self;
        for &(at, _) in plan.moves.iter().filter(|(at, _)| storage[at.cluster()].is_positioned()) {
            storage[at.cluster()].prefetch_slot(&[], at.slot());
        }
        let mut last = None;
        for &(at, destination) in plan.moves.iter().filter(|&&(at, _)| !storage.dying.contains(at))
        {
            let key = (storage[at.cluster()].archetype, destination.partitions);
            let table = match last {
                Some((last_key, table)) if last_key == key => table,
                _ => storage.tables.find_or_add(schema, key.0, key.1)?,
            };
            last = Some((key, table));
            let cluster = &storage[at.cluster()];
            // This goes by the last committed shape. If another was written, `tidy` moves it on.
            let home = index.home(storage, at, table, destination.realm);
            if cluster.state == State::Nursery {
                migration.send(storage, at, home)?;
            } else if (table, destination.realm) != (cluster.table, cluster.realm) {
                migration.send(storage, at, home)?;
                let partitions = storage.tables[cluster.table]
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
        let Self { schema, storage, plan, events, .. } = self;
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
        events.pledge_for(storage.records.in_use(), self.set_members + joining)
    }

    fn apply(&mut self, stages: &mut [Stage], tick: Option<u64>) -> Option<Warning> {
        let Self { schema, storage, histories, index, plan, migration, .. } = self;
        if !storage.dying.is_empty() {
            self.interests.iter_mut().for_each(|(_, interest)| {
                interest.observers.stop_following(storage, &storage.dying)
            });
        }
        index.refresh(storage, &stages[0].written, migration, (self.level, &self.workers));
        if let Some(tick) = tick {
            histories.record(schema, storage, tick);
        }
        for &((set, id), members) in plan.members.iter() {
            storage.set_mark(mark_of(schema, set), id, members);
            storage.changes.touch(id.index());
        }
        let changes_sets = !plan.members.is_empty() || !storage.dying.is_empty();
        storage.discard_dying(|entity| histories.forget(entity));
        if changes_sets {
            self.set_members = schema.sets.iter().map(|&set| storage.marks[set].members()).sum();
        }
        self.events.settle_pledge(storage.records.in_use(), self.set_members);
        let moved = migration.len()
            + stages.iter().map(|stage| stage.requests.entities.len()).sum::<usize>();
        index.earn(4 * migration.len());
        index.carry_out(storage, migration, self.level);
        plan.members.iter().for_each(|&((_, id), _)| storage.sweep_marks(id));
        storage.close_nursery_from(0);
        index.tidy(storage, migration, self.level, stages[0].written.clusters());
        storage.sort_tables();
        index.destroy_doomed(&storage.tables);
        self.events.publish();
        stages[0].written.clear();
        stages.iter_mut().for_each(|stage| stage.requests.clear());
        if self.surge.has_passed(moved) {
            self.trim_commits(stages);
            // Room for ordinary commits is optional, but spares them a run of small allocations.
            let _ = self.migration.reserve_all(LARGE);
        }

        let (storage, invalid) = (&self.storage, &self.storage.invalid);
        invalid.locations().next().map(|first| Warning::InvalidShape {
            handle: storage.entity_at(first).0,
            user_id: storage.user_id_at(first),
            count: invalid.iter().map(|(_, mask)| bits::count(mask)).sum(),
        })
    }
}
