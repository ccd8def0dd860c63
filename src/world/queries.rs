//! The calls for spatial queries and for pairs.

use super::stage::Stage;
use super::{State, World, timed};
use crate::base::error::{Error, Result, length, within};
use crate::base::host::{Input, Results};
use crate::base::id::IdKind;
use crate::base::limits::CONTACT_LISTS;
use crate::base::workers::Workers;
use crate::geometry::Volume;
use crate::geometry::batch::Batch;
use crate::query::{
    Call, Contacts, Ignore, PairOutputs, PairSpec, PastOptions, QueryBatch, Scope, Space,
};
use crate::schema::{FilterSpec, SeenBy};
use crate::storage::{Entity, Filter};

/// Reading the clock costs as much as a query. So only one in this many small batches is timed,
/// where a small batch has fewer queries than this.
const SAMPLE: u64 = 32;

pub enum Filters<'a> {
    One(FilterSpec<'a>),
    Several {
        count: usize,
        get: &'a dyn Fn(usize) -> Result<FilterSpec<'a>>,
        choices: Input<'a, u32>,
    },
}

pub struct QuerySpec<'a> {
    pub query_batch: &'a QueryBatch<'a>,
    pub filters: Filters<'a>,
    pub ignore: Ignore<'a>,
    /// Whether one hit is enough for a radius or box query.
    pub wants_any: bool,
    pub then: Option<PastOptions<'a>>,
}

impl Stage {
    /// The factor by which to multiply a batch's measured time, or 0 if the batch is not timed.
    #[inline(always)]
    fn timing_weight(&mut self, queries: usize) -> u64 {
        if queries as u64 >= SAMPLE {
            return 1;
        }
        self.small_batches += 1;
        if self.small_batches % SAMPLE == 1 { self.small_batches.min(SAMPLE) } else { 0 }
    }
}

impl World {
    /// Only the world pointer uses workers. A stage runs on one of the host's threads, which may be
    /// a thread that the job hook needs.
    #[inline(always)]
    fn workers_of(&self, stage: &Stage) -> &Workers {
        if stage.is_root { &self.runtime.workers } else { &Workers::Alone }
    }

    /// Refuses a filter whose `sight` names an interest that does not exist or has no fog of war.
    #[inline(always)]
    fn check_fog(&self, filter: &Filter) -> Result<()> {
        let Some(SeenBy { interest, .. }) = filter.seen_by else { return Ok(()) };
        let unknown = IdKind::Interest.unknown("filter.sight", interest);
        self.state.interests.find(interest).ok_or(unknown)?.check_sight("filter.sight")
    }

    #[inline(always)]
    fn scope<'a>(&'a self, filter: &'a Filter) -> Scope<'a> {
        Scope::in_fog(self.space(), &self.state.interests, filter)
    }

    fn assign_filters<'a>(
        &self,
        stage: &mut Stage,
        count: usize,
        get: &dyn Fn(usize) -> Result<FilterSpec<'a>>,
    ) -> Result<()> {
        let memory = stage.filters.memory();
        stage.filters.cover(count, || Filter::new(memory))?;
        (0..count).try_for_each(|index| self.assign_filter(&mut stage.filters[index], &get(index)?))
    }

    #[inline]
    pub fn query(&self, stage: &mut Stage, spec: &QuerySpec, out: &mut Results) -> Result<u64> {
        let &QuerySpec { query_batch, ignore, wants_any, ref then, .. } = spec;
        let workers = self.workers_of(stage);
        let weight = stage.timing_weight(query_batch.len());
        let (filters, choices) = match spec.filters {
            Filters::One(ref filter) => {
                let filter =
                    stage.recent_filters.get(&self.schema, &self.state.storage.tables, filter)?;
                (std::slice::from_ref(filter), Input::repeat(&0, query_batch.len()))
            }
            Filters::Several { count, get, choices } => {
                self.assign_filters(stage, count, get)?;
                if let Some(index) = choices.iter().position(|choice| choice as usize >= count) {
                    return Err(Error::element(
                        "options.filter_indices",
                        index,
                        "is not below options.filter_count",
                    ));
                }
                (&stage.filters[..count], choices)
            }
        };
        filters.iter().try_for_each(|filter| self.check_fog(filter))?;
        if then.is_some() && filters.iter().any(|filter| filter.seen_by.is_some()) {
            return Err(Error::argument(
                "filter.sight",
                "is given beside AMBIT_QUERY_PAST; fog of war has no past",
            ));
        }
        let fogs = &self.state.interests;
        let call = Call { space: self.space(), workers, filters, fogs, choices, ignore, wants_any };
        let past = then.as_ref().map(|then| (&self.schema, &self.state.histories, then));
        let (total, time) = timed(weight, || stage.queries.run(&call, query_batch, past, out));
        stage.query_time += time;
        total
    }

    /// A fast path of `query`, for a single radius or box query that has no options and returns
    /// only ids.
    #[inline(always)]
    pub fn query_lone(
        &self,
        stage: &mut Stage,
        batch: &impl Batch<Item: Volume>,
        filter: Option<&FilterSpec>,
        ignore: Option<Input<Entity>>,
        out: &mut Results,
    ) -> Result<u64> {
        let State { index, storage, .. } = &self.state;
        let weight = stage.timing_weight(1);
        let scope = match filter {
            Some(spec) => {
                let filter = stage.recent_filters.get(&self.schema, &storage.tables, spec)?;
                self.check_fog(filter).map(|()| self.scope(filter))?
            }
            None => Scope::whole(index, storage),
        };
        let (total, time) = timed(
            weight,
            #[inline(always)]
            || stage.queries.run_single(self.space(), scope, batch, ignore, out),
        );
        stage.query_time += time;
        total
    }

    /// Finds pairs. With only one filter, both entities of a pair must pass it.
    pub fn pairs(
        &self,
        stage: &mut Stage,
        spec: &PairSpec,
        filters: &[FilterSpec],
        out: &mut PairOutputs,
    ) -> Result<u64> {
        self.assign_filters(stage, filters.len(), &|index| Ok(filters[index]))?;
        let spec = &self.with_static_if_needed(spec, filters);
        let workers = self.workers_of(stage);
        let filters = &stage.filters[..filters.len()];
        filters.iter().try_for_each(|filter| self.check_fog(filter))?;
        let scopes = (self.scope(&filters[0]), filters.get(1).map(|second| self.scope(second)));
        let (total, time) = timed(1, || stage.pairs.run(self.space(), workers, spec, scopes, out));
        stage.query_time += time;
        total
    }

    /// Turns on pairs of static entities if the filters admit nothing else.
    fn with_static_if_needed(&self, spec: &PairSpec, filters: &[FilterSpec]) -> PairSpec {
        let only_static = filters.iter().all(|filter| self.schema.admits_only_static(filter));
        PairSpec { with_static: spec.with_static || only_static, ..*spec }
    }

    pub fn create_contacts(&mut self, spec: &PairSpec, filters: &[FilterSpec]) -> Result<u32> {
        within("the number of contact lists", self.state.contacts.len() + 1, CONTACT_LISTS)?;
        self.state.realms.space("desc.realm", spec.realm)?;
        length("desc.distance", spec.distance)?;
        let mut contacts = Contacts::new(self.runtime.memory, *spec);
        filters.iter().try_for_each(|filter| contacts.add_filter(&self.schema, filter))?;
        contacts.spec = self.with_static_if_needed(spec, filters);
        self.state.contacts.add(contacts)
    }

    pub fn destroy_contacts(&mut self, id: u32) -> Result<()> {
        self.state.contacts.check_issued(id)?;
        self.state.contacts.remove(id);
        Ok(())
    }

    pub fn resolve_contacts(&mut self, id: u32) -> Result<()> {
        let Self {
            state: State { storage, index, realms, contacts, .. }, scratch, runtime, ..
        } = self;
        let contacts = contacts.get_mut(id)?;
        let stage = &mut runtime.stages.all()[0];
        let space = Space { storage, index, realms, level: runtime.level };
        let (outcome, time) = timed(1, || {
            contacts.resolve(space, &runtime.workers, &mut stage.pairs, &mut scratch.contacts)
        });
        stage.query_time += time;
        outcome
    }
}
