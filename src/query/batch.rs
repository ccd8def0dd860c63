//! Running a batch: checking it, ordering it, spreading its jobs and writing their results.

use std::ops::Range;

use fearless_simd::dispatch;

use super::answers::{Outlet, Spill, Stretch};
use super::asker::{Asker, Scratch};
use super::job::Job;
use super::nearest::Nearest;
use super::order::{Group, Item, Order};
use super::overlap::Overlapping;
use super::past::{Past, PastScratch, Then};
use super::plan::{FEW, PART, Planner};
use super::ray::Casting;
use super::shortlist::Scope;
use super::tile::Tile;
use super::{Question, Space};
use crate::base::error::{At, Fallible, Result};
use crate::base::host::{Input, Results, WantedIds};
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::geometry::batch::Batch;
use crate::grid::{Grids, Realm};
use crate::schema::Schema;
use crate::storage::{Entity, Filter, Histories, Records};

/// Jobs per worker between two meetings of the workers. It bounds the scratch memory.
const WAVE: usize = 8;

/// What the queries of one call share.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub space: Space<'a>,
    pub workers: &'a Workers,
    pub filters: &'a [Filter],
    /// The position of each query's filter.
    pub choices: Input<'a, u32>,
    /// The entity that each query leaves out.
    pub ignore: Option<Input<'a, Entity>>,
}

/// A query can ignore an entity that is dead, but not one that was never issued.
fn check_ignored(entities: Input<Entity>, records: &Records) -> Result<()> {
    match entities.iter().position(|entity| entity != Entity::NONE && !records.has_lived(entity)) {
        Some(index) => Err(records.refuse(At::element("ignore", index), entities.get(index))),
        None => Ok(()),
    }
}

/// Some parts of the order that one worker answers, where their answers are, and where they go.
#[derive(Clone, Default)]
struct Receipt {
    parts: Range<usize>,
    worker: usize,
    stretch: Stretch,
    start: u64,
}

struct Worker {
    number: usize,
    scratch: Scratch,
    tile: Tile,
    /// A part of the order, and as much room again.
    queries: Buffer<Item>,
    spill: Spill,
}

/// A stage's scratch memory for queries.
pub struct Queries {
    order: Order,
    workers: Buffer<Worker>,
    receipts: Buffer<Receipt>,
    past: PastScratch,
}

impl Queries {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            order: Order::new(memory),
            workers: memory.buffer(),
            receipts: memory.buffer(),
            past: PastScratch::new(memory),
        }
    }

    pub fn flush_counts(&mut self, grids: &Grids) {
        self.workers.iter_mut().for_each(|worker| worker.scratch.flush_counts(grids));
    }

    /// Answers a batch, and returns the number of hits.
    #[inline]
    pub fn run(&mut self, call: &Call, question: &Question, out: &mut Results) -> Result<u64> {
        match *question {
            Question::Radius(ref sectors) if sectors.outlook.is_plain() => {
                let spheres = &sectors.spheres();
                self.ask(call, spheres, &Overlapping(spheres), out)
            }
            Question::Radius(ref sectors) => self.ask(call, sectors, &Overlapping(sectors), out),
            Question::Box(ref boxes) => self.ask(call, boxes, &Overlapping(boxes), out),
            Question::Ray(ref rays, mode) => self.ask(call, rays, &Casting { rays, mode }, out),
            Question::Frustum(ref frusta) => self.ask(call, frusta, frusta, out),
            Question::Nearest(ref points, k) => {
                self.ask(call, points, &Nearest::new(points, k)?, out)
            }
        }
    }

    /// As `run`, as of earlier ticks.
    #[inline(never)]
    pub fn run_then(
        &mut self,
        call: &Call,
        question: &Question,
        schema: &Schema,
        histories: &Histories,
        then: &Then,
        out: &mut Results,
    ) -> Result<u64> {
        let mut scratch =
            std::mem::replace(&mut self.past, PastScratch::new(self.workers.memory()));
        let total =
            Past::new(call, question, schema, histories, then, &mut scratch).and_then(|past| {
                match question {
                    Question::Radius(sectors) => self.ask(call, sectors, &past, out),
                    Question::Box(boxes) => self.ask(call, boxes, &past, out),
                    Question::Ray(rays, _) => self.ask(call, rays, &past, out),
                    Question::Frustum(frusta) => self.ask(call, frusta, &past, out),
                    Question::Nearest(points, k) => {
                        Nearest::new(points, *k).and_then(|_| self.ask(call, points, &past, out))
                    }
                }
            });
        self.past = scratch;
        total
    }

    fn ask<B: Batch>(
        &mut self,
        call: &Call,
        batch: &B,
        asker: &impl Asker,
        out: &mut Results,
    ) -> Result<u64> {
        let (realms, count) = (batch.realms(), batch.realms().len());
        call.space.grids.check_spaces(realms)?;
        // Larger parts share more, and smaller ones keep more workers busy.
        let size = match asker.manner() {
            Some(_) => (count / 8).clamp(16 * FEW, PART),
            None => count.div_ceil(64).clamp(1, 16),
        };
        match count {
            1 => batch.get(0).map(drop)?,
            // The order meets the queries realm by realm, but it is the first bad one that is named.
            _ => self.sort(call, batch, size).or_else(|error| {
                (0..count).try_for_each(|query| batch.get(query).map(drop)).and(Err(error))
            })?,
        }
        if let Some(ignore) = call.ignore {
            check_ignored(ignore, &call.space.storage.records)?;
        }
        while self.workers.len() < call.workers.count() {
            self.add_worker()?;
        }
        let wants_distances = out.wants_distances();
        let wants_ids =
            WantedIds { entities: out.entities.is_wanted(), user_ids: out.user_ids.is_wanted() };
        let ignore = call.ignore;
        let job = |Group { realm: realm_id, filter }| {
            let (realm, filter) =
                (call.space.grids.realm_of(realm_id), &call.filters[filter as usize]);
            let scope = Scope { space: call.space, realm_id, realm, filter };
            let rounded = batch.is_double() && realm.has_singles();
            Job { scope, ignore, wants_distances, wants_ids, rounded }
        };
        if count == 1 {
            let (job, scratch) = (
                job(Group { realm: realms.get(0), filter: call.choices.get(0) }),
                &mut self.workers[0].scratch,
            );
            let mut outlet = Outlet::to_host(out);
            scratch.enter(&job.scope, 1);
            asker.alone(&job, 0, scratch)?;
            scratch.work.hits += outlet.take(&call.space, &mut scratch.answers, &[])?;
            Ok(outlet.total)
        } else if call.workers.count() == 1 || self.order.parts.len() == 1 {
            let worker = &mut self.workers[0];
            let mut outlet = Outlet::to_host(out);
            worker.answer(&self.order, 0..self.order.parts.len(), asker, &job, &mut outlet)?;
            Ok(outlet.total)
        } else {
            Ok(self.answer_in_waves(call, asker, &job, size, out)?)
        }
    }

    /// Checks the queries, and orders them.
    #[inline(never)]
    fn sort<B: Batch>(&mut self, call: &Call, batch: &B, size: usize) -> Result<()> {
        let (realms, choices) = (batch.realms(), call.choices);
        let group = |query| Group { realm: realms.get(query), filter: choices.get(query) };
        dispatch!(call.space.level, _ => self.order.sort(
            call.space.grids, realms.len(), size, group, realms.is_uniform() && choices.is_uniform(),
            #[inline(always)]
            |query, realm: &Realm| {
                let rounded = batch.is_double() && realm.has_singles();
                Ok(realm.grid.frame.rough(&batch.place(query, &batch.get(query)?, rounded)))
            },
        ))
    }

    #[cold]
    fn add_worker(&mut self) -> Fallible {
        let (number, memory) = (self.workers.len(), self.workers.memory());
        let (scratch, tile) = (Scratch::new(memory), Tile::new(memory));
        self.workers.push(Worker {
            number,
            scratch,
            tile,
            queries: memory.buffer(),
            spill: Spill::new(memory),
        })
    }

    /// Where a job's results go is known only once those before it are done, so workers first answer
    /// a wave of jobs and then deliver it.
    fn answer_in_waves<'a>(
        &mut self,
        call: &Call,
        asker: &dyn Asker,
        job: JobIn<'_, 'a>,
        size: usize,
        out: &mut Results,
    ) -> Fallible<u64> {
        let Self { order, workers, receipts, .. } = self;
        let (mut next, mut total) = (0, 0);
        while next < order.parts.len() {
            receipts.clear();
            while next < order.parts.len() && receipts.len() < WAVE * workers.len() {
                let enough = order.parts[next].1.start + size.div_ceil(2);
                let last =
                    (next..order.parts.len()).find(|&part| order.parts[part].1.end >= enough);
                let end = last.map_or(order.parts.len(), |last| last + 1);
                receipts.push(Receipt {
                    parts: std::mem::replace(&mut next, end)..end,
                    ..Receipt::default()
                })?;
            }
            workers.iter_mut().for_each(|worker| worker.spill.clear());
            call.workers.spread(workers, receipts, 1, |worker, _, receipt| {
                let (receipt, before) = (&mut receipt[0], worker.spill.since(&Stretch::default()));
                let mut spill =
                    std::mem::replace(&mut worker.spill, Spill::new(worker.queries.memory()));
                let mut outlet = Outlet::to_spill(&mut spill, out, total);
                worker.answer(order, receipt.parts.clone(), asker, job, &mut outlet)?;
                (receipt.worker, receipt.stretch) = (worker.number, spill.since(&before));
                worker.spill = spill;
                Ok(())
            })?;
            for receipt in receipts.iter_mut() {
                receipt.start = total;
                total += receipt.stretch.len();
            }
            let (workers, out) = (&**workers, &*out);
            call.workers.for_each(receipts, 1, |_, receipt| {
                let Receipt { worker, ref stretch, start, .. } = receipt[0];
                #[allow(unsafe_code)]
                // SAFETY: each job has its own queries and its own range of the results.
                let mut part = unsafe { out.part(start + stretch.len()) };
                workers[worker].spill.deliver(stretch, &mut part, start);
            });
        }
        Ok(total)
    }
}

/// Gives the job for a group.
type JobIn<'f, 'a> = &'f (dyn Fn(Group) -> Job<'a> + Sync);

impl Worker {
    fn answer(
        &mut self,
        order: &Order,
        parts: Range<usize>,
        asker: &dyn Asker,
        job: JobIn,
        outlet: &mut Outlet,
    ) -> Fallible {
        for (group, part) in &order.parts[parts] {
            self.queries.cover(2 * part.len(), Item::default)?;
            let (queries, spare) = self.queries[..2 * part.len()].split_at_mut(part.len());
            queries.copy_from_slice(&order.items[part.clone()]);
            let (job, scratch) = (&job(*group), &mut self.scratch);
            Planner { asker, job, scratch, tile: &mut self.tile, outlet }.answer(queries, spare)?;
            scratch.work.hits += outlet.take(&job.scope.space, &mut scratch.answers, &[])?;
        }
        Ok(())
    }
}
