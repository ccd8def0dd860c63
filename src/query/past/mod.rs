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
use crate::base::memory::{Buffer, Memory};
use crate::geometry::batch::{Batch, Scalars};
use crate::schema::{ComponentId, Schema};
use crate::storage::{Filter, Histories, Location, Moment, Storage};

/// When the queries of a batch are asked.
pub struct Then<'a> {
    pub ticks: Input<'a, u64>,
    pub fractions: Scalars<'a>,
    /// Shapes that travel further than this are not interpolated.
    pub jump: f64,
}

/// What a batch works out once.
pub struct PastScratch {
    /// The position of each filter, with each versioned component that holds the field of a table that passes it.
    admitted: Buffer<(u32, ComponentId)>,
    /// `Histories::recasts` by where their entities are, each with its position there.
    recasts: Buffer<(Location, usize)>,
    /// By cluster: a tick since which all its entities have changed. Only a large batch works these out.
    left: Buffer<Option<u64>>,
}

impl PastScratch {
    pub fn new(memory: Memory) -> Self {
        Self { admitted: memory.buffer(), recasts: memory.buffer(), left: memory.buffer() }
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
        let past = Self { question, schema, histories, then, choices: call.choices, scratch };
        (0..question.len()).try_for_each(|query| past.check(query)).map(|()| past)
    }

    fn check(&self, query: usize) -> Result<()> {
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
        if self.moments(query).try_fold(0, |count, moment| moment.map(|_| count + 1))? == 0 {
            let longest = self
                .histories
                .iter()
                .min_by_key(|history| history.oldest_tick().unwrap_or(u64::MAX));
            longest.ok_or(Error::NothingVersioned)?.at(self.schema, self.then.ticks.get(query))?;
        }
        Ok(())
    }

    /// A query's tick in each history that its filter admits.
    #[inline]
    fn moments(&self, query: usize) -> impl Iterator<Item = Result<Moment<'a>>> {
        let (choice, all) = (self.choices.get(query), &self.scratch.admitted);
        let admitted = all[all.partition_point(|&(own, _)| own < choice)..].iter();
        let histories = admitted
            .take_while(move |&&(own, _)| own == choice)
            .filter_map(|&(_, id)| self.histories.of(id));
        histories.map(move |history| history.whole_at(self.schema, self.then.ticks.get(query)))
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
                frustum.is_strict = frusta.is_exact;
                dispatch!(level, simd => {
                    frustum.set(simd, frame, frusta, query, true);
                    search.run(simd, &mut Cull(frustum), None)
                })
            }
        }?;
        search.recall.close(job, query, answers).map(|()| 0.0)
    }
}
