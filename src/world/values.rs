//! Returns component values beside a list of hits. The values are gathered by handle once the list
//! is complete.
#![allow(unsafe_code)]

use arrayvec::ArrayVec;

use super::World;
use super::entities::Columns;
use super::stage::{FallbackBuffers, Stage};
use crate::base::error::{At, Result};
use crate::base::host::{self, Input, Output, Results};
use crate::base::limits::COMPONENT_BYTES;
use crate::geometry::OneShape;
use crate::query::{PairOutputs, PastOptions};
use crate::storage::{Entity, History, HitColumn};

pub type HitColumns<'a> = Columns<'a, HitColumn<'a>>;

/// What the values in each list of a call depend on, besides the entities.
#[derive(Clone, Copy)]
pub enum ListContext<'a> {
    Plain,
    /// Each list is that of a query of the past. A versioned component has its value as of the
    /// query's tick.
    Past(&'a PastOptions<'a>),
    /// Each list is for an observer of an interest. An owner-only component is missing unless that
    /// observer owns the entity.
    Observers {
        interest: u32,
        observers: Input<'a, u64>,
    },
}

impl ListContext<'_> {
    /// The number of lists whose values must be treated separately.
    fn list_count(&self) -> usize {
        match self {
            Self::Plain => 0,
            Self::Past(then) => then.ticks.len(),
            Self::Observers { observers, .. } => observers.len(),
        }
    }
}

impl World {
    /// Calls `fill` with the stage's fallback buffers. If the hits fit the host's `capacity` but
    /// not a fallback, grows the fallback and calls `fill` again. `needs` says which of the two
    /// buffers for handles are in use.
    fn with_fallbacks(
        stage: &mut Stage,
        capacity: usize,
        needs: [bool; 2],
        mut fill: impl FnMut(&mut Stage, &mut FallbackBuffers) -> Result<u64>,
    ) -> Result<u64> {
        let mut own =
            std::mem::replace(&mut stage.fallbacks, FallbackBuffers::new(stage.filters.memory()));
        let mut repeat = || loop {
            let total = fill(stage, &mut own)?;
            let count = host::index(total);
            let mut short = own
                .entities
                .iter_mut()
                .zip(needs)
                .filter(|(own, needs)| *needs && own.len() < count)
                .peekable();
            if count > capacity || short.peek().is_none() {
                return Ok(total);
            }
            short.try_for_each(|(own, _)| own.cover(capacity.min(count + count / 8), || 0))?;
        };
        let total = repeat();
        stage.fallbacks = own;
        total
    }

    fn check_columns(&self, argument: &'static str, columns: &HitColumns) -> Result<()> {
        (0..columns.count).try_for_each(|column| {
            columns.get(&self.schema, At::element(argument, column), column).map(drop)
        })
    }

    /// Runs `fill`, and then gathers the values of its hits.
    ///
    /// # Safety
    /// If `fill` returns a total that fits in `entities`, it must have written that many entities,
    /// and a start and a count for each list of `context`.
    #[inline(never)]
    pub unsafe fn with_values(
        &self,
        stage: &mut Stage,
        columns: &HitColumns,
        context: ListContext,
        out: &mut Results,
        capacity: usize,
        fill: &mut dyn FnMut(&mut Stage, &mut Results) -> Result<u64>,
    ) -> Result<u64> {
        self.check_columns("results.columns", columns)?;
        let schema = &self.schema;
        let storage = &self.state.storage;
        let list_count = context.list_count();
        let history = |column| {
            self.state.histories.of(schema.component_id("", (columns.component)(column)).ok()?)
        };
        if let ListContext::Past(then) = context {
            for history in (0..columns.count).filter_map(history) {
                then.ticks
                    .iter()
                    .try_for_each(|tick| history.complete_at(schema, tick).map(drop))?;
            }
        }
        Self::with_fallbacks(stage, capacity, [!out.entities.is_wanted(), false], |stage, own| {
            own.lists.iter_mut().try_for_each(|list| list.cover(list_count, || 0))?;
            let FallbackBuffers { entities: [entities, _], lists: [starts, counts] } = own;
            // The fallback may be longer than this call's capacity.
            let room = entities.len().min(capacity);
            let mut out = Results {
                entities: out.entities.or(&mut entities[..room]),
                user_ids: out.user_ids.borrowed(),
                distances: out.distances.borrowed(),
                squared_distances: out.squared_distances.borrowed(),
                starts: out.starts.or(starts),
                counts: out.counts.or(counts),
            };
            let total = fill(stage, &mut out)?;
            // SAFETY: the caller's promise about `fill`.
            let entities = unsafe { all_hits(&out.entities, total, capacity) };
            let Some(entities) = entities else { return Ok(total) };
            // SAFETY: the hits fit, so `fill` wrote a start and a count for each list.
            let [starts, counts] =
                [&out.starts, &out.counts].map(|it| unsafe { it.as_input(list_count) });
            let hits_of = |list: usize| {
                let indices =
                    (starts.get(list) as usize..entities.len()).take(counts.get(list) as usize);
                indices.map(|index| (index, Entity(entities.get(index))))
            };
            for number in 0..columns.count {
                let (id, mut column) = columns.get(schema, "".into(), number)?;
                if let (ListContext::Past(then), Some(history)) = (context, history(number)) {
                    for query in 0..list_count {
                        self.gather_past(history, then, query, hits_of(query), &mut column)?;
                    }
                    continue;
                }
                // SAFETY: the component is from this world's schema.
                unsafe { storage.gather(schema.component(id), entities, &mut column) };
                let ListContext::Observers { interest, observers } = context else { continue };
                let interest = self.state.interests.get(interest)?;
                if interest.updates.is_owner_only(id) {
                    for (list, observer) in observers.iter().enumerate() {
                        hits_of(list)
                            .filter(|&(_, entity)| interest.withholds_from(observer, entity))
                            .for_each(|(index, _)| column.set(index, None));
                    }
                }
            }
            Ok(total)
        })
    }

    /// Gathers the values of one past query's hits as of its tick. If the query interpolated a
    /// shape, the value gets the interpolated shape.
    fn gather_past(
        &self,
        history: &History,
        then: &PastOptions,
        query: usize,
        hits: impl Iterator<Item = (usize, Entity)>,
        column: &mut HitColumn,
    ) -> Result<()> {
        let storage = &self.state.storage;
        let past_tick = history.at(&self.schema, then.ticks.get(query))?;
        let (_, fraction) = then.fractions.get(query);
        let level = self.runtime.level;
        for (index, entity) in hits {
            let entry = if fraction > 0.0 {
                past_tick.shape_of(self.space().present(), entity)
            } else {
                None
            };
            let tested = entry.and_then(|entry| {
                let shape =
                    entry.shape_at(&mut OneShape::new(), level, fraction, then.jump).primitive(0);
                (shape != entry.shape()).then(|| (entry.field(), shape))
            });
            past_tick.with_value(storage, entity, |value| match value.zip(tested) {
                Some((value, (field, shape))) => {
                    let mut value =
                        ArrayVec::<u8, COMPONENT_BYTES>::from_iter(value.iter().copied());
                    field.write(&mut value, shape);
                    column.set(index, Some(&value));
                }
                None => column.set(index, value),
            });
        }
        Ok(())
    }

    /// Like `with_values`, for the first and second entities of pairs.
    ///
    /// # Safety
    /// If `fill` returns a total that fits, it must have written that many entities to each wanted
    /// side.
    pub unsafe fn with_pair_values(
        &self,
        stage: &mut Stage,
        first: &HitColumns,
        second: &HitColumns,
        out: &mut PairOutputs,
        mut fill: impl FnMut(&mut Stage, &mut PairOutputs) -> Result<u64>,
    ) -> Result<u64> {
        self.check_columns("pairs.first_columns", first)?;
        self.check_columns("pairs.second_columns", second)?;
        let needs = [0, 1]
            .map(|side| [first.count, second.count][side] > 0 && !out.entities[side].is_wanted());
        Self::with_fallbacks(stage, out.capacity, needs, |stage, own| {
            let mut out = out.borrowed();
            for ((entities, own), _) in out
                .entities
                .iter_mut()
                .zip(&mut own.entities)
                .zip(needs)
                .filter(|&(_, needs)| needs)
            {
                *entities = Output::over(own);
            }
            let total = fill(stage, &mut out)?;
            let gather = |columns: &HitColumns, side: usize| {
                // SAFETY: the caller's promise about `fill`.
                let entities = unsafe { all_hits(&out.entities[side], total, out.capacity) };
                let Some(entities) = entities else {
                    return Ok(());
                };
                (0..columns.count).try_for_each(|number| {
                    let (id, mut column) = columns.get(&self.schema, "".into(), number)?;
                    let component = self.schema.component(id);
                    // SAFETY: the component is from this world's schema.
                    unsafe { self.state.storage.gather(component, entities, &mut column) };
                    Result::<_>::Ok(())
                })
            };
            gather(first, 0).and_then(|()| gather(second, 1))?;
            Ok(total)
        })
    }
}

/// The handles of all hits, or `None` if they did not fit.
///
/// # Safety
/// If `total` handles fit, they must have been written.
unsafe fn all_hits<'a>(
    entities: &'a Output<u64>,
    total: u64,
    capacity: usize,
) -> Option<Input<'a, u64>> {
    let fits = total <= entities.len().min(capacity) as u64;
    // SAFETY: the caller's promise.
    fits.then(|| unsafe { entities.as_input(total as usize) })
}
