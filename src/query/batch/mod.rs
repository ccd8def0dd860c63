//! Runs a batch: validates it, picks an executor, cuts it into jobs and spreads them over the
//! workers.

mod packets;

use fearless_simd::{Level, dispatch};

use super::answers::Answers;
use super::any::AnyHit;
use super::askers::Askers;
use super::executor::{Call, Executor, Scratch, Task};
use super::ignore::Ignore;
use super::nearest::Nearest;
use super::ordered::RayCasts;
use super::overlap::Overlapping;
use super::past::{Past, PastOptions, PastScratch};
use super::scope::{Scope, Shortlist, Trees};
use super::single::SingleQuery;
use super::tiles::{Tile, Tiles};
use super::waves::{JobOutput, Jobs, Waves};
use super::{QueryBatch, Space};
use crate::base::error::{Error, Fallible, Result, within};
use crate::base::host::{Input, Results};
use crate::base::limits;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::Volume;
use crate::geometry::batch::Batch;
use crate::geometry::split::NumberedPoint;
use crate::index::{Index, Place};
use crate::realms::Realms;
use crate::schema::Schema;
use crate::storage::{Entity, Filter, Histories};

/// The largest target size of a job, in queries. A job always has whole tiles.
const JOB: usize = 128;

/// The extra inputs of a query of the past.
type PastInputs<'a> = (&'a Schema, &'a Histories, &'a PastOptions<'a>);

/// The queries of a batch that have one filter.
struct FilterRun<'a> {
    call: &'a Call<'a>,
    executor: &'a dyn Executor,
    scope: Scope<'a>,
    filter: &'a Filter,
    out: &'a Results<'a>,
}

impl FilterRun<'_> {
    #[inline(always)]
    fn answer(
        &self,
        realm: u32,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let Results { entities, user_ids, .. } = self.out;
        let ids = if user_ids.is_wanted() { user_ids } else { entities };
        let mut task = Task {
            scope: self.scope,
            filter: self.filter,
            realm,
            trees: Trees::new(),
            level: self.call.space.level,
            ignore: self.call.ignore,
            wants_distances: self.out.wants_distances(),
            destination: (ids, answers.position_in(self.out)),
            wants_ids: self.out.wanted_ids(),
        };
        self.scope.list_trees(realm, &mut task.trees);
        scratch.count_for(realm, self.call.space.realms);
        let before = answers.total();
        self.executor.answer(&task, queries, scratch, answers)?;
        scratch.work.queries += queries.len() as u64;
        scratch.work.hits += answers.total() - before;
        Ok(())
    }
}

fn check_nearest(batch: &QueryBatch) -> Result<()> {
    match *batch {
        QueryBatch::Nearest(_, 0) => Err(Error::argument("k", "is 0; ask for at least one")),
        QueryBatch::Nearest(ref points, _)
            if points.ranges.longest.is_nan() || points.ranges.longest < 0.0 =>
        {
            Err(Error::argument("range", "is negative or NaN; use INFINITY for no limit"))
        }
        QueryBatch::Nearest(_, k) => within("k", k, limits::NEAREST),
        _ => Ok(()),
    }
}

/// The most entities that a filter may pass for a shortlist to be worth building.
#[inline(always)]
fn most_to_list(scope: &Scope, realm: u32, queries: usize, is_ordered: bool) -> usize {
    if scope.filter.is_none() {
        return 0;
    }
    let len = scope.mixed_len(realm);
    // The fewer entities pass, the more a search must reject, and the cheaper a shortlist is. The
    // two costs are about equal here.
    let most = match is_ordered && scope.is_leaky(realm) {
        true => queries.max(queries.saturating_mul(len).isqrt() / 4),
        false if queries >= 16 => queries,
        false => 0,
    };
    most.min(len / 8)
}

/// A stage's scratch memory for queries.
pub struct Queries {
    tiles: Tiles,
    /// The first tile of each job for the current filter, and then the number of tiles.
    jobs: Buffer<usize>,
    workers: Buffer<Scratch>,
    waves: Waves<Answers>,
    shortlist: Shortlist,
    past: PastScratch,
    askers: Askers,
    /// Storage for `Targeting::are_rare`.
    are_rare: Buffer<bool>,
}

impl Queries {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            tiles: Tiles::new(memory),
            jobs: memory.buffer(),
            workers: memory.buffer(),
            waves: Waves::new(memory),
            shortlist: Shortlist::new(memory),
            past: PastScratch::new(memory),
            askers: Askers::new(memory),
            are_rare: memory.buffer(),
        }
    }

    pub fn flush_counts(&mut self, realms: &Realms) {
        self.workers.iter_mut().for_each(|worker| worker.flush_counts(realms));
    }

    /// Answers a batch, and returns the number of hits.
    #[inline]
    pub fn run(
        &mut self,
        call: &Call,
        batch: &QueryBatch,
        past: Option<PastInputs>,
        out: &mut Results,
    ) -> Result<u64> {
        check_nearest(batch)?;
        match (call.ignore.askers, batch) {
            (None, QueryBatch::Nearest(_, 1)) | (Some(_), _) if batch.len() > 0 => {
                self.run_packets(call, batch, past, out)
            }
            _ => self.run_from_points(call, batch, past, out),
        }
    }

    #[inline(always)]
    fn run_from_points(
        &mut self,
        call: &Call,
        batch: &QueryBatch,
        past: Option<PastInputs>,
        out: &mut Results,
    ) -> Result<u64> {
        if let Some(past) = past {
            return self.run_in_past(call, batch, past, out);
        }
        match *batch {
            QueryBatch::Radius(ref sectors) if call.wants_any => {
                self.ask(call, sectors, &AnyHit(batch), out)
            }
            QueryBatch::Box(ref boxes) if call.wants_any => {
                self.ask(call, boxes, &AnyHit(batch), out)
            }
            QueryBatch::Radius(ref sectors) if sectors.sector_options.is_plain() => {
                let spheres = &sectors.spheres();
                self.ask(call, spheres, &Overlapping(spheres), out)
            }
            QueryBatch::Radius(ref sectors) => self.ask(call, sectors, &Overlapping(sectors), out),
            QueryBatch::Box(ref boxes) => self.ask(call, boxes, &Overlapping(boxes), out),
            QueryBatch::Ray(ref rays, mode) => self.ask(call, rays, &RayCasts { rays, mode }, out),
            QueryBatch::Frustum(ref frusta) => self.ask(call, frusta, frusta, out),
            QueryBatch::Nearest(ref points, k) => {
                self.ask(call, points, &Nearest { points, k }, out)
            }
        }
    }

    /// Like `run`, for a batch of one query that wants only ids.
    #[inline(always)]
    pub fn run_single(
        &mut self,
        space: Space,
        scope: Scope,
        batch: &impl Batch<Item: Volume>,
        ignore: Option<Input<Entity>>,
        out: &mut Results,
    ) -> Result<u64> {
        let realm = batch.realms().get(0);
        if !space.realms.is_space(realm) {
            space.realms.check_spaces(batch.realms())?;
        }
        let volume = batch.get(0)?;
        let mut ignored = Place::NONE;
        if let Some(ignore) = ignore {
            Ignore::one_each(Some(ignore)).check_listed(&space.storage.records)?;
            ignored = scope.index.find(ignore.get(0).0).unwrap_or(Place::NONE);
        }
        let memory = self.workers.memory();
        self.workers.cover(1, || Scratch::new(memory))?;
        let scratch = &mut self.workers[0];
        scratch.count_for(realm, space.realms);
        Ok(SingleQuery { scope, realm, volume, ignored }.answer(
            space.level,
            &mut scratch.list,
            &mut scratch.work,
            out,
        )?)
    }

    /// Like `run`, for queries of the past.
    #[inline(never)]
    fn run_in_past(
        &mut self,
        call: &Call,
        batch: &QueryBatch,
        (schema, histories, when): PastInputs,
        out: &mut Results,
    ) -> Result<u64> {
        let mut scratch =
            std::mem::replace(&mut self.past, PastScratch::new(self.workers.memory()));
        let total =
            Past::new(call, batch, schema, histories, when, &mut scratch).and_then(|past| {
                match batch {
                    QueryBatch::Radius(sectors) => self.ask(call, sectors, &past, out),
                    QueryBatch::Box(boxes) => self.ask(call, boxes, &past, out),
                    QueryBatch::Ray(rays, _) => self.ask(call, rays, &past, out),
                    QueryBatch::Frustum(frusta) => self.ask(call, frusta, &past, out),
                    QueryBatch::Nearest(points, _) => self.ask(call, points, &past, out),
                }
            });
        self.past = scratch;
        total
    }

    fn ask(
        &mut self,
        call: &Call,
        batch: &impl Batch,
        executor: &dyn Executor,
        out: &mut Results,
    ) -> Result<u64> {
        let realms = batch.realms();
        if call.ignore.askers.is_none() {
            call.space.realms.check_spaces(realms)?;
        }
        match realms.len() {
            1 => batch.get(0).map(drop)?,
            _ => dispatch!(call.space.level, _ => self.tiles.cut(batch, call.choices))?,
        }
        call.ignore.check_listed(&call.space.storage.records)?;
        let memory = self.workers.memory();
        self.workers.cover(call.workers.count(), || Scratch::new(memory))?;
        Ok(match realms.len() {
            1 => self.answer_one(call, executor, realms.get(0), out)?,
            _ => self.answer_tiles(call, executor, out)?,
        })
    }

    #[inline(never)]
    fn answer_one(
        &mut self,
        call: &Call,
        executor: &dyn Executor,
        realm: u32,
        out: &mut Results,
    ) -> Fallible<u64> {
        let filter = &call.filters[call.choices.get(0) as usize];
        let level = call.space.level;
        let mut scope = call.scope(filter);
        let most = most_to_list(&scope, realm, 1, executor.is_ordered());
        if most > 0 && self.shortlist.make(scope, Some(realm), most, level)? {
            scope = self.shortlist.scope(scope.storage);
        }
        let answers = self.waves.single()?;
        answers.reset(out.capacity() as u64);
        let run = FilterRun { call, executor, scope, filter, out };
        run.answer(realm, &[NumberedPoint::default()], &mut self.workers[0], answers)?;
        answers.deliver(scope.index, level, out, 0);
        Ok(answers.total())
    }

    #[inline(never)]
    fn answer_tiles(
        &mut self,
        call: &Call,
        executor: &dyn Executor,
        out: &Results,
    ) -> Fallible<u64> {
        let Self { tiles: Tiles { all, queries, .. }, jobs, workers, waves, shortlist, .. } = self;
        let level = call.space.level;
        let mut total = 0;
        for tiles in all.chunk_by(|a, b| a.filter == b.filter) {
            let (first, last) = (&tiles[0], &tiles[tiles.len() - 1]);
            let count = last.range.end - first.range.start;
            let filter = &call.filters[first.filter as usize];
            let mut scope = call.scope(filter);
            let most = most_to_list(&scope, first.realm, count, executor.is_ordered());
            let realm = Some(first.realm).filter(|&realm| realm == last.realm);
            if shortlist.make(scope, realm, most, level)? {
                scope = shortlist.scope(scope.storage);
            }
            cut_into_jobs(tiles, JOB.min(count / 64), jobs)?;
            let run = FilterRun { call, executor, scope, filter, out };
            let jobs = &**jobs;
            let queries = &**queries;
            #[allow(unsafe_code)]
            // SAFETY: each query is in one job, and `Waves::run` gives jobs disjoint ranges.
            let deliver = unsafe { delivery(scope.index, level, out) };
            total = waves.run(
                call.workers,
                workers,
                Jobs { count: jobs.len() - 1, start: total, capacity: out.capacity() },
                &|scratch, job, answers| {
                    let mut own = tiles[jobs[job]..jobs[job + 1]].iter();
                    own.try_for_each(|tile| {
                        run.answer(tile.realm, &queries[tile.range.clone()], scratch, answers)
                    })
                },
                &deliver,
            )?;
        }
        Ok(total)
    }
}

/// Returns a function that writes one job's answers to its own range of `out`.
///
/// # Safety
/// Calls that run at the same time must have different queries and disjoint ranges of hits.
#[allow(unsafe_code)]
unsafe fn delivery<'a>(
    index: &'a Index,
    level: Level,
    out: &'a Results,
) -> impl Fn(&Answers, u64) + Sync {
    move |answers, start| {
        // SAFETY: the caller's promise.
        let mut part = unsafe { out.part(start + answers.total()) };
        answers.deliver(index, level, &mut part, start);
    }
}

/// Groups tiles into jobs of about `size` queries. `jobs` gets the first tile of each, and then the
/// number of tiles.
fn cut_into_jobs(tiles: &[Tile], size: usize, jobs: &mut Buffer<usize>) -> Fallible {
    jobs.clear();
    let mut end = 0;
    for (position, tile) in tiles.iter().enumerate() {
        if tile.range.start >= end {
            jobs.push(position)?;
            end = tile.range.start + size;
        }
    }
    jobs.push(tiles.len())
}
