//! The calls for spatial queries and for pairs.

use super::stage::Stage;
use super::{State, World, timed};
use crate::base::error::{Error, Result};
use crate::base::host::{Input, Results};
use crate::base::workers::Workers;
use crate::geometry::Volume;
use crate::geometry::batch::Batch;
use crate::query::{Call, Ignore, PairOutputs, PairSpec, Question, Scope, Then};
use crate::schema::FilterSpec;
use crate::storage::{Entity, Filter};

/// Reading the clock costs as much as a query, so one small batch in this many is timed.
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
    pub question: &'a Question<'a>,
    pub filters: Filters<'a>,
    pub ignore: Ignore<'a>,
    /// Whether one hit is enough for a radius or box query.
    pub wants_any: bool,
    pub then: Option<Then<'a>>,
}

impl Stage {
    /// How many times the time of a batch counts, which is 0 if it is not to be timed.
    #[inline(always)]
    fn weigh(&mut self, queries: usize) -> u64 {
        if queries as u64 >= SAMPLE {
            return 1;
        }
        self.small_batches += 1;
        if self.small_batches % SAMPLE == 1 { self.small_batches.min(SAMPLE) } else { 0 }
    }
}

impl World {
    /// Stages run on the host's own threads, which may be the very ones that the hook would use.
    #[inline(always)]
    fn workers_of(&self, stage: &Stage) -> &Workers {
        if stage.is_root { &self.runtime.workers } else { &Workers::Alone }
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
        let &QuerySpec { question, ignore, wants_any, ref then, .. } = spec;
        let workers = self.workers_of(stage);
        let weight = stage.weigh(question.len());
        let (filters, choices) = match spec.filters {
            Filters::One(ref filter) => {
                let filter =
                    stage.recent_filters.get(&self.schema, &self.state.storage.tables, filter)?;
                (std::slice::from_ref(filter), Input::repeat(&0, question.len()))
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
        let call = Call { space: self.space(), workers, filters, choices, ignore, wants_any };
        let past = then.as_ref().map(|then| (&self.schema, &self.state.histories, then));
        let (total, time) = timed(weight, || stage.queries.run(&call, question, past, out));
        stage.query_time += time;
        total
    }

    /// As `query`, for one radius or box query with no options, whose results are only ids.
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
        let weight = stage.weigh(1);
        let scope = match filter {
            Some(spec) => Scope::new(
                index,
                storage,
                stage.recent_filters.get(&self.schema, &storage.tables, spec)?,
            ),
            None => Scope { index, storage, filter: None },
        };
        let (total, time) = timed(
            weight,
            #[inline(always)]
            || stage.queries.run_lone((self.space(), scope), batch, ignore, out),
        );
        stage.query_time += time;
        total
    }

    /// With no second filter, the first holds for both entities of a pair.
    pub fn pairs(
        &self,
        stage: &mut Stage,
        spec: &PairSpec,
        filters: &[FilterSpec],
        out: &mut PairOutputs,
    ) -> Result<u64> {
        self.assign_filters(stage, filters.len(), &|index| Ok(filters[index]))?;
        let only_static = filters.iter().all(|filter| self.schema.admits_only_static(filter));
        let spec = &PairSpec { with_static: spec.with_static || only_static, ..*spec };
        let (workers, filters) = (self.workers_of(stage), &stage.filters[..filters.len()]);
        let (total, time) = timed(1, || stage.pairs.run(self.space(), workers, spec, filters, out));
        stage.query_time += time;
        total
    }
}
