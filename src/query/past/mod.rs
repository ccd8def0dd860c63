//! Queries as of an earlier tick, for lag compensation.
//!
//! A query searches the current index and the index of proxies (see `storage::history`), with each
//! box widened by how far its shapes may have moved since. History then gives the exact shape of
//! each candidate. Hits are always sorted, so no result depends on the paddings or the proxies,
//! which are derived data.

mod search;

use fearless_simd::dispatch;

pub use self::search::PastHit;
use self::search::PastSearch;
use super::answers::Answers;
use super::executor::{Call, Executor, Scratch, Task};
use super::visitors::{NearestVisitor, ProximityVisitor, Visitor};
use super::{QueryBatch, RayMode};
use crate::base::error::{Error, Fallible, Result};
use crate::base::host::Input;
use crate::base::memory::{Buffer, Map, Memory};
use crate::base::sorting::SmallSort;
use crate::geometry::RayCast;
use crate::geometry::batch::{Batch, Scalars};
use crate::geometry::split::NumberedPoint;
use crate::index::Work;
use crate::schema::{ComponentId, Schema};
use crate::storage::{Entity, Filter, Histories, Location, PastTick, Present, Storage, TableId};

/// The time at which each query of a batch is asked.
pub struct PastOptions<'a> {
    pub ticks: Input<'a, u64>,
    pub fractions: Scalars<'a>,
    /// Shapes that travel further than this are not interpolated.
    pub jump: f64,
    /// Whether an entity that has moved since the tick, and has no history of it, is tested at its
    /// current position. Otherwise such an entity is an error.
    pub takes_present_shapes: bool,
}

/// Tables that are computed once for each batch.
pub struct PastScratch {
    /// Pairs of a filter's position and a versioned component that holds the spatial field of a
    /// table which passes the filter. Sorted by filter.
    admitted: Buffer<(u32, ComponentId)>,
    /// Positions in `Histories::field_switches`, sorted by the location of the entity.
    field_switches: Buffer<(Location, usize)>,
    /// The combinations of filter, realm and tick that have passed `check_unmoved`.
    checked: Map<(u32, u32, u64), ()>,
}

impl PastScratch {
    pub fn new(memory: Memory) -> Self {
        Self {
            admitted: memory.buffer(),
            field_switches: memory.buffer(),
            checked: Map::new(memory),
        }
    }

    fn fill(&mut self, storage: &Storage, histories: &Histories, filters: &[Filter]) -> Fallible {
        self.admitted.clear();
        for (choice, filter) in (0..).zip(filters) {
            let first = self.admitted.len();
            let tables = &storage.tables;
            for (id, component) in
                tables.in_use().filter_map(|id| Some((id, tables[id].versioned_spatial?)))
            {
                let is_new = !self.admitted[first..].contains(&(choice, component));
                self.admitted
                    .push_if(is_new && filter.passes_table(tables, id), (choice, component))?;
            }
        }
        self.field_switches.clear();
        let field_switches = histories.field_switches().iter().enumerate();
        self.field_switches.extend(
            field_switches
                .filter_map(|(position, it)| Some((storage.records.find(it.entity)?, position))),
        )?;
        self.field_switches.sort_small();
        Ok(())
    }
}

/// The executor for a batch of queries of the past.
pub struct Past<'a> {
    batch: &'a QueryBatch<'a>,
    schema: &'a Schema,
    present: Present<'a>,
    histories: &'a Histories,
    when: &'a PastOptions<'a>,
    choices: Input<'a, u32>,
    wants_any: bool,
    scratch: &'a PastScratch,
}

impl<'a> Past<'a> {
    pub fn new(
        call: &Call<'a>,
        batch: &'a QueryBatch<'a>,
        schema: &'a Schema,
        histories: &'a Histories,
        when: &'a PastOptions<'a>,
        scratch: &'a mut PastScratch,
    ) -> Result<Self> {
        scratch.fill(call.space.storage, histories, call.filters)?;
        let fresh = Map::new(scratch.field_switches.memory());
        let mut checked = std::mem::replace(&mut scratch.checked, fresh);
        checked.clear();
        let choices = call.choices;
        let present = call.space.present();
        let wants_any = call.wants_any;
        let past = Past { batch, schema, present, histories, when, choices, wants_any, scratch };
        let outcome = (0..batch.len()).try_for_each(|query| {
            let tick = past.check(query)?;
            let key @ (choice, realm, _) = (choices.get(query), batch.realms().get(query), tick);
            if !when.takes_present_shapes && checked.get(key).is_none() {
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
        outcome.map(|()| Self {
            batch,
            schema,
            present,
            histories,
            when,
            choices,
            wants_any,
            scratch,
        })
    }

    /// Validates a query's time, and returns the recorded tick that it maps to.
    fn check(&self, query: usize) -> Result<u64> {
        let (at, fraction) = self.when.fractions.get(query);
        if !(0.0..=1.0).contains(&fraction) {
            return Err(Error::argument(at, "is not from 0 to 1"));
        } else if self.when.jump.is_nan()
            || self.when.jump < 0.0
            || self.when.jump == 0.0 && fraction > 0.0
        {
            let problem =
                "is not above 0; give the furthest that an entity moves in a tick, or INFINITY";
            return Err(Error::argument("options.jump", problem));
        }
        // History does not know the tables of the entries that it lost, so no filter can exclude
        // them.
        let tick = self.when.ticks.get(query);
        for history in self.histories.iter().filter(|it| it.has_lost_any() && it.reaches(tick)) {
            history.complete_at(self.schema, tick)?;
        }
        Ok(self.past_tick(query)?.tick())
    }

    /// The latest recorded tick at or before the one that a query asks for.
    fn past_tick(&self, query: usize) -> Result<PastTick<'a>> {
        let longest = self.histories.longest().ok_or(Error::NothingVersioned)?;
        longest.at(self.schema, self.when.ticks.get(query))
    }

    /// Fails if the filter admits an entity whose shape at `tick` is unknown.
    fn check_unmoved(
        &self,
        storage: &Storage,
        filter: &Filter,
        realm: u32,
        tick: u64,
    ) -> Result<()> {
        let motion = &self.histories.motion;
        let admitted = |id| {
            let chunk = &storage[id];
            let is_there = chunk.realm == realm && chunk.is_positioned();
            let is_known = self.scratch.field_switches.is_empty()
                && self.has_history(storage.tables[chunk.table()].versioned_spatial, tick);
            if is_there && !is_known { filter.mask(storage, id, chunk) } else { 0 }
        };
        let present = motion
            .moved_since(storage, tick, admitted)
            .filter(|&at| !self.has_history(self.tracing_at(storage, at, tick), tick))
            .map(|at| storage[at.chunk()].table());
        let is_unknown = |&table: &TableId| {
            filter.passes_table(&storage.tables, table)
                && !self.has_history(storage.tables[table].versioned_spatial, tick)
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
        let field_switches = &self.scratch.field_switches;
        let from_its_first =
            field_switches[field_switches.partition_point(|&(other, _)| other < at)..].iter();
        let first_since = from_its_first
            .take_while(|&&(other, _)| other == at)
            .map(|&(_, position)| self.histories.field_switches()[position])
            .find(|switch| switch.tick.is_none_or(|later| later > tick));
        first_since
            .map_or(storage.tables[storage[at.chunk()].table()].versioned_spatial, |switch| {
                switch.was
            })
    }

    /// Whether a query should test an entity's current shape. `past_tick` is the query's tick in the
    /// history of the entity's spatial field.
    fn is_as_now(
        &self,
        storage: &Storage,
        entity: Entity,
        past_tick: Option<PastTick>,
        tick: u64,
    ) -> bool {
        let at = storage.records.location(entity);
        match self.has_history(self.tracing_at(storage, at, tick), tick) {
            true => past_tick.is_some_and(|past_tick| past_tick.is_unchanged(storage, at)),
            false => !self.histories.motion.was_born_since(storage, at, tick),
        }
    }

    fn has_history(&self, component: Option<ComponentId>, tick: u64) -> bool {
        component.and_then(|id| self.histories.of(id)).is_some_and(|history| history.reaches(tick))
    }

    /// A query's tick in each history that its filter admits and that reaches back far enough.
    #[inline]
    fn past_ticks(&self, query: usize) -> impl Iterator<Item = Result<PastTick<'a>>> {
        let choice = self.choices.get(query);
        let all = &self.scratch.admitted;
        let admitted = all[all.partition_point(|&(own, _)| own < choice)..].iter();
        let histories = admitted
            .take_while(move |&&(own, _)| own == choice)
            .filter_map(|&(_, id)| self.histories.of(id));
        let tick = self.when.ticks.get(query);
        let reaching = histories.filter(move |history| history.reaches(tick));
        reaching.map(move |history| history.at(self.schema, tick))
    }
}

impl Past<'_> {
    /// Finds the `most` nearest hits of a query.
    #[inline(never)]
    fn search(
        &self,
        task: &Task,
        query: usize,
        visitor: &mut impl Visitor,
        most: usize,
        (hits, work, answers): (&mut Buffer<PastHit>, &mut Work, &mut Answers),
    ) -> Fallible {
        let search = PastSearch::new(self, task, query, visitor, most, hits, work);
        dispatch!(task.level, simd => search.run(simd, answers))
    }
}

impl Executor for Past<'_> {
    fn answer(
        &self,
        task: &Task,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        const ALL: usize = usize::MAX;
        let most_overlaps = if self.wants_any { 1 } else { ALL };
        let Scratch { past_hits, distances, frustum, work, .. } = scratch;
        for query in queries.iter().map(|query| query.number as usize) {
            match *self.batch {
                QueryBatch::Radius(ref sectors) => self.search(
                    task,
                    query,
                    &mut ProximityVisitor::radius(&sectors.checked(query), distances),
                    most_overlaps,
                    (past_hits, work, answers),
                ),
                QueryBatch::Nearest(ref points, k) => self.search(
                    task,
                    query,
                    &mut ProximityVisitor::Nearest(
                        NearestVisitor::new(&points.checked(query), distances)
                            .beyond(points.ranges.least(query)),
                    ),
                    k,
                    (past_hits, work, answers),
                ),
                QueryBatch::Box(ref boxes) => self.search(
                    task,
                    query,
                    &mut ProximityVisitor::in_box(&boxes.checked(query)),
                    most_overlaps,
                    (past_hits, work, answers),
                ),
                QueryBatch::Ray(ref rays, mode) => {
                    let most = if mode == RayMode::All { ALL } else { 1 };
                    self.search(
                        task,
                        query,
                        &mut RayCast::new(&rays.checked(query), distances),
                        most,
                        (past_hits, work, answers),
                    )
                }
                QueryBatch::Frustum(ref frusta) => {
                    frustum.set(frusta, query);
                    self.search(task, query, frustum, ALL, (past_hits, work, answers))
                }
            }?;
        }
        Ok(())
    }

    fn is_ordered(&self) -> bool {
        true
    }
}
