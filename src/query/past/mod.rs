//! Queries as of an earlier tick. Each searches the index for what has not changed, and the copies that
//! history has made since. Hits always come in an order, so that no result depends on how copies are filed.

mod quests;
mod search;

use fearless_simd::dispatch;

use self::quests::{Around, Cull, Inside, Shot};
pub use self::search::Recall;
use super::asker::{Asker, Manner, Scratch};
use super::batch::Call;
use super::job::Job;
use super::{Question, RayMode};
use crate::base::error::{Error, Fallible, Result};
use crate::base::host::Input;
use crate::base::memory::{Buffer, Map, Memory};
use crate::geometry::batch::{Batch, Scalars};
use crate::schema::{ComponentId, Schema};
use crate::storage::{Filter, Histories, Location, Moment, Storage, TableId};

/// When the queries of a batch are asked.
pub struct Then<'a> {
    pub ticks: Input<'a, u64>,
    pub fractions: Scalars<'a>,
    /// Shapes that travel further than this are not interpolated.
    pub jump: f64,
    /// Whether what has moved since, and has no history of the tick, is found where it is now.
    pub takes_present_shapes: bool,
}

/// What a batch works out once.
pub struct PastScratch {
    /// The position of each filter, with each versioned component that holds the field of a table that passes it.
    admitted: Buffer<(u32, ComponentId)>,
    /// `Histories::recasts` by where their entities are, each with its position there.
    recasts: Buffer<(Location, usize)>,
    /// By cluster: a tick since which all its entities have changed. Only a large batch works these out.
    left: Buffer<Option<u64>>,
    /// The filters, realms and ticks for which nothing without a history has moved.
    checked: Map<(u32, u32, u64), ()>,
}

impl PastScratch {
    pub fn new(memory: Memory) -> Self {
        Self {
            admitted: memory.buffer(),
            recasts: memory.buffer(),
            left: memory.buffer(),
            checked: Map::new(memory),
        }
    }

    fn fill(
        &mut self,
        storage: &Storage,
        histories: &Histories,
        filters: &[Filter],
        queries: usize,
    ) -> Fallible {
        self.admitted.clear();
        for (choice, filter) in (0..).zip(filters) {
            let (first, tables) = (self.admitted.len(), &storage.tables);
            for (id, component) in tables.ids().filter_map(|id| Some((id, tables[id].tracing?))) {
                let is_new = !self.admitted[first..].contains(&(choice, component));
                self.admitted
                    .push_if(is_new && filter.passes_table(tables, id), (choice, component))?;
            }
        }
        self.recasts.clear();
        let recasts = histories.recasts().iter().enumerate();
        self.recasts.extend(
            recasts.filter_map(|(position, it)| Some((storage.records.find(it.entity)?, position))),
        )?;
        self.recasts.sort_unstable();
        self.left.clear();
        if 32 * queries >= storage.clusters.len() {
            self.left.extend(
                storage
                    .clusters
                    .iter()
                    .map(|cluster| histories.all_changed_since(storage, cluster)),
            )?;
            self.recasts.iter().for_each(|(at, _)| self.left[at.cluster().index()] = None);
        }
        Ok(())
    }
}

pub struct Past<'a> {
    question: &'a Question<'a>,
    schema: &'a Schema,
    histories: &'a Histories,
    then: &'a Then<'a>,
    choices: Input<'a, u32>,
    scratch: &'a PastScratch,
}

impl<'a> Past<'a> {
    pub fn new(
        call: &Call<'a>,
        question: &'a Question<'a>,
        schema: &'a Schema,
        histories: &'a Histories,
        then: &'a Then<'a>,
        scratch: &'a mut PastScratch,
    ) -> Result<Self> {
        scratch.fill(call.space.storage, histories, call.filters, question.len())?;
        let fresh = Map::new(scratch.left.memory());
        let mut checked = std::mem::replace(&mut scratch.checked, fresh);
        checked.clear();
        let choices = call.choices;
        let past = Past { question, schema, histories, then, choices, scratch };
        let outcome = (0..question.len()).try_for_each(|query| {
            let tick = past.check(query)?;
            let key @ (choice, realm, _) = (choices.get(query), question.realms().get(query), tick);
            if !then.takes_present_shapes && checked.get(key).is_none() {
                past.check_unmoved(
                    call.space.storage,
                    &call.filters[choice as usize],
                    realm,
                    tick,
                )?;
                checked.insert(key, ())?;
            }
            Ok(())
        });
        scratch.checked = checked;
        outcome.map(|()| Self { question, schema, histories, then, choices, scratch })
    }

    /// Returns the tick that the query's number stands for.
    fn check(&self, query: usize) -> Result<u64> {
        let (at, fraction) = self.then.fractions.get(query);
        if !(0.0..=1.0).contains(&fraction) {
            return Err(Error::argument(at, "is not from 0 to 1"));
        } else if self.then.jump.is_nan()
            || self.then.jump < 0.0
            || self.then.jump == 0.0 && fraction > 0.0
        {
            let problem =
                "is not above 0; give the furthest that an entity moves in a tick, or INFINITY";
            return Err(Error::argument("options.jump", problem));
        }
        self.moments(query).try_for_each(|moment| moment.map(drop))?;
        self.tick(query)
    }

    /// The latest tick that is not after a query's number.
    fn tick(&self, query: usize) -> Result<u64> {
        let longest = self.histories.longest().ok_or(Error::NothingVersioned)?;
        Ok(longest.at(self.schema, self.then.ticks.get(query))?.tick())
    }

    /// Refuses a query that admits an entity whose shape at a tick is not known.
    fn check_unmoved(
        &self,
        storage: &Storage,
        filter: &Filter,
        realm: u32,
        tick: u64,
    ) -> Result<()> {
        let motion = &self.histories.motion;
        let admitted = |id| {
            let cluster = &storage[id];
            let is_there = cluster.realm == realm && cluster.is_positioned();
            if is_there { filter.mask(storage, id, cluster) } else { 0 }
        };
        let present = motion
            .moved_since(storage, tick, admitted)
            .filter(|&at| !self.has_history(self.tracing_at(storage, at, tick), tick))
            .map(|at| storage[at.cluster()].table());
        let is_unknown = |&table: &TableId| {
            filter.passes_table(&storage.tables, table)
                && !self.has_history(storage.tables[table].tracing, tick)
        };
        let departed = motion.departed_since(realm, tick).filter(is_unknown);
        let archetype = |table| self.schema.archetype(storage.tables[table].archetype).public;
        match present.chain(departed).map(archetype).next() {
            Some(archetype) => Err(Error::Moved { archetype: self.schema.label(archetype), tick }),
            None => Ok(()),
        }
    }

    /// The versioned component that held an entity's spatial field at a tick.
    fn tracing_at(&self, storage: &Storage, at: Location, tick: u64) -> Option<ComponentId> {
        let recasts = &self.scratch.recasts;
        let from_its_first = recasts[recasts.partition_point(|&(other, _)| other < at)..].iter();
        let first_since = from_its_first
            .take_while(|&&(other, _)| other == at)
            .map(|&(_, position)| self.histories.recasts()[position])
            .find(|recast| recast.tick.is_none_or(|later| later > tick));
        first_since
            .map_or(storage.tables[storage[at.cluster()].table()].tracing, |recast| recast.was)
    }

    fn has_history(&self, component: Option<ComponentId>, tick: u64) -> bool {
        component.and_then(|id| self.histories.of(id)).is_some_and(|history| history.reaches(tick))
    }

    /// A query's tick in each history that reaches it, and that its filter admits.
    #[inline]
    fn moments(&self, query: usize) -> impl Iterator<Item = Result<Moment<'a>>> {
        let (choice, all) = (self.choices.get(query), &self.scratch.admitted);
        let admitted = all[all.partition_point(|&(own, _)| own < choice)..].iter();
        let histories = admitted
            .take_while(move |&&(own, _)| own == choice)
            .filter_map(|&(_, id)| self.histories.of(id));
        let tick = self.then.ticks.get(query);
        let reaching = histories.filter(move |history| history.reaches(tick));
        reaching.map(move |history| history.whole_at(self.schema, tick))
    }
}

impl Asker for Past<'_> {
    fn manner(&self) -> Option<Manner> {
        None
    }

    fn alone(&self, job: &Job, query: usize, scratch: &mut Scratch) -> Fallible<f64> {
        let Scratch { answers, shortlist, distances, recall, forks, frustum, work, .. } = scratch;
        let mut search =
            search::Recalling { past: self, job, query, recall, shortlist, forks, work };
        let (level, frame) = (job.scope.space.level, &job.scope.realm.grid.frame);
        match *self.question {
            Question::Radius(ref sectors) => {
                let mut quest = Around::new(job, sectors.checked(query), distances, false);
                dispatch!(level, simd => search.run(simd, &mut quest, None))
            }
            Question::Nearest(ref points, k) => {
                let mut quest = Around::new(job, points.checked(query), distances, true);
                dispatch!(level, simd => search.run(simd, &mut quest, Some(k)))
            }
            Question::Box(ref boxes) => {
                let mut quest = Inside::new(job, boxes.checked(query));
                dispatch!(level, simd => search.run(simd, &mut quest, None))
            }
            Question::Ray(ref rays, mode) => {
                let ray = rays.checked(query);
                let mut quest = Shot::new(job, &ray, distances);
                dispatch!(level, simd => search.run(simd, &mut quest, (mode != RayMode::All).then_some(1)))
            }
            Question::Frustum(ref frusta) => {
                dispatch!(level, simd => {
                    frustum.set(simd, frame, frusta, query, true);
                    search.run(simd, &mut Cull(frustum), None)
                })
            }
        }?;
        search.recall.close(job, query, answers).map(|()| 0.0)
    }
}
