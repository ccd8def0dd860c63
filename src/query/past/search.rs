//! One query of the past at work.

use fearless_simd::Simd;

use super::Past;
use super::quests::Quest;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Blend, Lanes, RoughProbe, surely_beyond};
use crate::grid::{Forks, Search, Work};
use crate::query::answers::Answers;
use crate::query::job::Job;
use crate::query::shortlist::Shortlist;
use crate::storage::{ClusterId, Descent, Entity, Moment};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    /// The bits of a number that is not negative are in its order.
    distance: u64,
    entity: Entity,
    user_id: u64,
}

/// A worker's scratch memory.
pub struct Recall {
    hits: Buffer<Hit>,
    blend: Blend,
}

impl Recall {
    pub fn new(memory: Memory) -> Self {
        Self { hits: memory.buffer(), blend: Blend::new() }
    }

    pub(super) fn close(&self, job: &Job, query: usize, answers: &mut Answers) -> Fallible {
        answers.named.extend(self.hits.iter().map(|hit| [hit.entity.0, hit.user_id]))?;
        if job.wants_distances {
            answers.distances.extend(self.hits.iter().map(|hit| f64::from_bits(hit.distance)))?;
        }
        answers.close(query, self.hits.len())
    }
}

pub(super) struct Recalling<'a> {
    pub past: &'a Past<'a>,
    pub job: &'a Job<'a>,
    pub query: usize,
    pub recall: &'a mut Recall,
    pub shortlist: &'a mut Shortlist,
    pub forks: &'a mut Forks,
    pub work: &'a mut Work,
}

/// Keeps one copy of a quest's kernels for both parts of a search.
#[inline(never)]
fn test<S: Simd>(simd: S, quest: &mut impl Quest, lanes: Lanes, slots: u64) -> u64 {
    simd.vectorize(
        #[inline(always)]
        || quest.test(simd, lanes, slots),
    )
}

/// Adds hits. If only the `most` nearest are wanted, it narrows the quest from time to time.
#[inline]
fn add<Q: Quest>(
    hits: &mut Buffer<Hit>,
    job: &Job,
    query: usize,
    quest: &mut Q,
    most: Option<usize>,
    found: impl FnOnce(&Q, &mut dyn FnMut(Hit) -> Fallible) -> Fallible,
) -> Fallible {
    let (ignored, before) = (job.ignore.map(|ignore| ignore.get(query)), hits.len());
    found(quest, &mut |hit| hits.push_if(Some(hit.entity) != ignored, hit))?;
    if let Some(most) =
        most.filter(|&most| hits.len() >= if before < most { most } else { most + 1 + most / 8 })
    {
        let last = hits.select_nth_unstable(most - 1).1.distance;
        hits.truncate(most);
        quest.end_at(&job.scope.realm.grid.frame, f64::from_bits(last));
    }
    Ok(())
}

impl Recalling<'_> {
    #[inline(always)]
    pub fn run<S: Simd, Q: Quest>(
        &mut self,
        simd: S,
        quest: &mut Q,
        most: Option<usize>,
    ) -> Fallible {
        self.recall.hits.clear();
        for is_index in [Q::STARTS_IN_INDEX, !Q::STARTS_IN_INDEX] {
            if is_index {
                self.search_index(simd, quest, most)?;
            }
            for moment in self.past.moments(self.query).flatten().take_while(|_| !is_index) {
                self.search_copies(simd, moment, quest, most)?;
            }
        }
        self.recall.hits.sort_unstable();
        self.recall.hits.truncate(most.unwrap_or(usize::MAX));
        Ok(())
    }

    #[inline(always)]
    fn search_copies<S: Simd, Q: Quest>(
        &mut self,
        simd: S,
        moment: Moment,
        quest: &mut Q,
        most: Option<usize>,
    ) -> Fallible {
        let (scope, then, Recall { hits, blend }) =
            (&self.job.scope, self.past.then, &mut *self.recall);
        let (storage, fraction) = (scope.space.storage, then.fractions.get(self.query).1);
        let jump = scope.realm.grid.frame.length(surely_beyond(then.jump));
        let mut descent = Descent::new(moment, scope.realm_id, fraction, jump);
        while let Some(copy) = descent.next(simd, quest.probe()) {
            if !scope.filter.passes_table(&storage.tables, copy.table()) {
                continue;
            }
            copy.prefetch(descent.is_between());
            let entries = moment.entries_in(&copy);
            let entries = scope.filter.narrow_by(
                || &storage.tables[copy.table()],
                |set| copy.members(set),
                entries,
            );
            let lanes = match descent.is_between() {
                _ if entries == 0 => continue,
                true => blend.between(
                    scope.space.level,
                    copy.shapes(),
                    fraction,
                    then.jump,
                    copy.travel(),
                ),
                false => copy.shapes()[0],
            };
            self.work.count_run(lanes.len());
            let found = test(simd, quest, lanes, entries);
            if found != 0 {
                add(hits, self.job, self.query, quest, most, |quest, add| {
                    bits::ones(found).try_for_each(|position| {
                        let (distance, entity) = (
                            quest.distance(lanes.kind(), position).to_bits(),
                            copy.entity(position),
                        );
                        let user_id = if self.job.wants_ids.user_ids {
                            moment.history().user_id(storage, entity)
                        } else {
                            0
                        };
                        add(Hit { distance, entity, user_id })
                    })
                })?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn search_index<S: Simd, Q: Quest>(
        &mut self,
        simd: S,
        quest: &mut Q,
        most: Option<usize>,
    ) -> Fallible {
        let (scope, bounds) = (&self.job.scope, quest.probe().bounds());
        let tick = self.past.then.ticks.get(self.query);
        let cells = || scope.realm.cells_near(&bounds);
        let shortlist = self.shortlist.instead_of_search(scope, most.unwrap_or(256), cells)?;
        let mut search = Search::new(scope.space.grids, scope.realm, shortlist, self.forks);
        while let Some((member, _)) = search.next(simd, quest.probe(), self.work) {
            let left = self.past.scratch.left.get(member.id.index()).copied().flatten();
            let Some(run) = self.job.run(member).filter(|_| left < Some(tick)) else { continue };
            self.work.count_run(run.lanes.len());
            let found = test(simd, quest, run.lanes, run.slots);
            if found != 0 {
                let (cluster, found) = (
                    &scope.space.storage[member.id],
                    self.past.still_there(self.job, self.query, member.id, found),
                );
                add(&mut self.recall.hits, self.job, self.query, quest, most, |quest, add| {
                    bits::ones(found).try_for_each(|slot| {
                        let distance = quest.distance(cluster.kind(), slot).to_bits();
                        add(Hit {
                            distance,
                            entity: cluster.entities()[slot],
                            user_id: cluster.user_id(slot),
                        })
                    })
                })?;
            }
        }
        Ok(())
    }
}

impl Past<'_> {
    /// Those of some slots whose entities a query finds where they are now.
    fn still_there(&self, job: &Job, query: usize, id: ClusterId, slots: u64) -> u64 {
        let storage = job.scope.space.storage;
        let Ok(tick) = self.tick(query) else { return 0 };
        let tracing = storage.tables[storage[id].table()].tracing;
        let history = tracing.and_then(|id| self.histories.of(id)).filter(|it| it.reaches(tick));
        let moment = history.and_then(|history| history.at(self.schema, tick).ok());
        let unchanged = moment.map_or(0, |moment| moment.unchanged(storage, id, slots));
        bits::filter(slots, |slot| {
            let at = id.slot(slot);
            match self.has_history(self.tracing_at(storage, at, tick), tick) {
                true => unchanged & at.bit() != 0,
                false => !self.histories.motion.was_born_since(storage, at, tick),
            }
        })
    }
}
