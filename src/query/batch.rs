//! Running a batch: checking it, ordering it, spreading its jobs and writing their results.

use std::ops::Range;

use fearless_simd::dispatch;

use super::answers::{Outlet, Spill, Stretch};
use super::job::{Asker, Job, Scratch};
use super::nearest::Nearest;
use super::order::{Item, Order};
use super::overlap::Overlapping;
use super::plan::{FEW, PART, Planner};
use super::ray::Casting;
use super::shortlist::Scope;
use super::tile::Tile;
use super::{Question, Space};
use crate::error::{At, Fallible, Result};
use crate::geometry::batch::Batch;
use crate::host::{Input, Results};
use crate::index::{Index, Realm};
use crate::memory::{Buffer, Memory};
use crate::storage::{Entity, Filter};
use crate::workers::Workers;

/// Jobs per worker between two meetings of the workers. It bounds the scratch memory.
const WAVE: usize = 8;

/// What the queries of one call share.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub space: Space<'a>,
    pub workers: &'a Workers,
    pub filter: &'a Filter,
    pub ignore: Option<Input<'a, Entity>>,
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
}

impl Queries {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self { order: Order::new(memory), workers: memory.buffer(), receipts: memory.buffer() }
    }

    pub fn flush_counts(&mut self, index: &Index) {
        self.workers.iter_mut().for_each(|worker| worker.scratch.flush_counts(index));
    }

    /// Answers a batch, and returns the number of hits.
    #[inline]
    pub fn run(&mut self, call: &Call, question: &Question, out: &mut Results) -> Result<u64> {
        match *question {
            Question::Radius(ref spheres) => self.ask(call, spheres, &Overlapping(spheres), out),
            Question::Box(ref boxes) => self.ask(call, boxes, &Overlapping(boxes), out),
            Question::Ray(ref rays, mode) => self.ask(call, rays, &Casting { rays, mode }, out),
            Question::Frustum(ref frusta) => self.ask(call, frusta, frusta, out),
            Question::Nearest { ref points, k, range } => {
                self.ask(call, points, &Nearest::new(points, k, range)?, out)
            }
        }
    }

    fn ask<B: Batch>(
        &mut self,
        call: &Call,
        batch: &B,
        asker: &impl Asker,
        out: &mut Results,
    ) -> Result<u64> {
        let (realms, count) = (batch.realms(), batch.realms().len());
        call.space.index.check_spaces(realms)?;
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
        for (index, entity) in call.ignore.into_iter().flat_map(Input::iter).enumerate() {
            if entity != Entity::NONE {
                call.space.storage.records.get(At::element("ignore", index), entity)?;
            }
        }
        while self.workers.len() < call.workers.count() {
            self.add_worker()?;
        }
        let (wants_distances, wants_ids) =
            (out.wants_distances(), (out.entities.is_wanted(), out.user_ids.is_wanted()));
        let job = |realm_id| {
            let realm = call.space.index.realm_of(realm_id);
            let scope = Scope { space: call.space, realm_id, realm, filter: call.filter };
            let rounded = batch.is_double() && realm.has_singles();
            Job { scope, ignore: call.ignore, wants_distances, wants_ids, rounded }
        };
        if count == 1 {
            let (job, scratch) = (job(realms.get(0)), &mut self.workers[0].scratch);
            let mut outlet = Outlet::to_host(out);
            scratch.enter(&job.scope, 1);
            asker.alone(&job, 0, scratch)?;
            outlet.take(&call.space, scratch, &[])?;
            Ok(outlet.total)
        } else if call.workers.count() == 1 || self.order.parts.len() == 1 {
            let worker = &mut self.workers[0];
            let mut outlet = Outlet::to_host(out);
            worker.answer(&self.order, 0..self.order.parts.len(), (asker, &job), &mut outlet)?;
            Ok(outlet.total)
        } else {
            Ok(self.answer_in_waves(call, asker, (&job, size), out)?)
        }
    }

    /// Checks the queries, and orders them.
    #[inline(never)]
    fn sort<B: Batch>(&mut self, call: &Call, batch: &B, size: usize) -> Result<()> {
        let realms = batch.realms();
        dispatch!(call.space.level, _ => self.order.sort(
            call.space.index,
            (realms.len(), size),
            (|query| realms.get(query), realms.is_uniform()),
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
        (job, size): (JobIn<'_, 'a>, usize),
        out: &mut Results,
    ) -> Fallible<u64> {
        let Self { order, workers, receipts } = self;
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
                worker.answer(order, receipt.parts.clone(), (asker, job), &mut outlet)?;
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

/// Gives the job for a realm.
type JobIn<'f, 'a> = &'f (dyn Fn(u32) -> Job<'a> + Sync);

impl Worker {
    fn answer(
        &mut self,
        order: &Order,
        parts: Range<usize>,
        (asker, job): (&dyn Asker, JobIn),
        outlet: &mut Outlet,
    ) -> Fallible {
        for (realm, part) in &order.parts[parts] {
            self.queries.cover(2 * part.len(), Item::default)?;
            let (queries, spare) = self.queries[..2 * part.len()].split_at_mut(part.len());
            queries.copy_from_slice(&order.items[part.clone()]);
            let (job, scratch) = (&job(*realm), &mut self.scratch);
            Planner { asker, job, scratch, tile: &mut self.tile, outlet }.answer(queries, spare)?;
            outlet.take(&job.scope.space, scratch, &[])?;
        }
        Ok(())
    }
}
