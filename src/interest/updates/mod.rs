//! Updates to a budget. Each pair of an observer and an entity that it sees has a priority, and a mask of the
//! components that it has yet to be sent.
//!
//! A commit **stamps** the values that it finds changed with a clock. Taking an observer's updates adds those that
//! were stamped since its last turn to its masks, so a commit costs nothing per pair.

mod carrying;
mod gains;
mod taking;

use arrayvec::ArrayVec;

pub use self::carrying::Carrier;
pub use self::taking::{Budget, Taking};
use super::Interest;
use super::events::slots_in;
use crate::base::bits;
use crate::base::error::{At, Error, Fallible, Result, length, within};
use crate::base::host::Input;
use crate::base::id::IdKind;
use crate::base::limits::UPDATE_COMPONENTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::schema::{ArchetypeId, ComponentId, MarkId, Schema, Translation};
use crate::storage::{Carries, ClusterId, Groups, Storage, Subset};

const OWNER_FACTOR: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Pair {
    /// Above 0 only while something is unsent.
    pub priority: f32,
    pub unsent: u32,
}

impl Pair {
    const ENTERED: Self = Self { priority: 0.0, unsent: u32::MAX };
    const SENT: Self = Self { priority: 0.0, unsent: 0 };
}

/// Within these bounds, no product of factors and no sum of gains leaves the range of a `float`.
pub fn check_factor(at: At, factor: f64) -> Result<()> {
    match (1e-9..=1e9).contains(&factor) {
        true => Ok(()),
        false => Err(Error::argument(at, "is not from 1e-9 to 1e9")),
    }
}

pub struct UpdatesSpec<'a> {
    pub components: Input<'a, u32>,
    pub archetypes: Input<'a, u32>,
    pub costs: Input<'a, u32>,
    /// Each of these is 0 for its default.
    pub default_cost: u32,
    pub falloff: f64,
    pub owner_factor: f64,
}

pub struct Updates {
    is_on: bool,
    pub components: ArrayVec<ComponentId, UPDATE_COMPONENTS>,
    /// For each of those, the clock at each entity's last change.
    stamps: [Option<MarkId>; UPDATE_COMPONENTS],
    /// What counts as changed at every turn: any bit if there is no component, and one that a load found unversioned.
    restless: u32,
    /// By the rising id of a registered archetype.
    pub costs: Buffer<(u32, u32)>,
    pub default_cost: u32,
    /// 0 for a third of each observer's radius.
    pub falloff: f64,
    pub owner_factor: f64,
    clock: u64,
}

mirror!(Updates {
    is_on,
    components,
    stamps,
    restless,
    costs,
    default_cost,
    falloff,
    owner_factor,
    clock
});

impl Updates {
    pub(super) fn new(memory: Memory, schema: &Schema, spec: Option<&UpdatesSpec>) -> Result<Self> {
        let updates = Self::of_any_components(memory, schema, spec)?;
        match updates.components.iter().position(|&id| schema.component(id).history == 0) {
            Some(index) => Err(Error::State {
                at: At::element("updates.components", index),
                problem: "is not versioned; register it with a history",
            }),
            None => Ok(updates),
        }
    }

    fn of_any_components(
        memory: Memory,
        schema: &Schema,
        spec: Option<&UpdatesSpec>,
    ) -> Result<Self> {
        let mut it = Self {
            is_on: spec.is_some(),
            components: ArrayVec::new(),
            stamps: [None; _],
            restless: 0,
            costs: memory.buffer(),
            default_cost: 0,
            falloff: 0.0,
            owner_factor: OWNER_FACTOR,
            clock: 0,
        };
        let Some(spec) = spec else { return Ok(it) };
        within("updates.component_count", spec.components.len(), UPDATE_COMPONENTS)?;
        for (index, id) in spec.components.iter().enumerate() {
            let id = schema.component_id(At::element("updates.components", index), id)?;
            if it.components.contains(&id) {
                return Err(Error::element("updates.components", index, "is listed twice"));
            }
            it.components.push(id);
            it.restless |= u32::from(schema.component(id).history == 0) << index;
        }
        it.restless |= u32::from(it.components.is_empty());
        for (index, (id, cost)) in spec.archetypes.iter().zip(spec.costs.iter()).enumerate() {
            schema.archetype_id(At::element("updates.archetypes", index), id)?;
            if it.costs.iter().any(|&(earlier, _)| earlier == id) {
                return Err(Error::element("updates.archetypes", index, "is listed twice"));
            } else if cost == 0 {
                return Err(Error::element(
                    "updates.costs",
                    index,
                    "is 0; an update costs at least 1",
                ));
            }
            it.costs.push((id, cost))?;
        }
        it.costs.sort_unstable();
        let owner_factor = if spec.owner_factor == 0.0 { OWNER_FACTOR } else { spec.owner_factor };
        check_factor("updates.owner_factor".into(), owner_factor)?;
        Ok(Self {
            default_cost: spec.default_cost,
            falloff: length("updates.falloff", spec.falloff)?,
            owner_factor,
            ..it
        })
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    pub(super) fn destroy(self, storage: &mut Storage) {
        self.stamps.into_iter().flatten().for_each(|mark| storage.destroy_mark(mark));
    }

    /// The bytes of an update of an entity, of which some of the components are unsent.
    #[inline]
    fn cost(&self, schema: &Schema, archetype: ArchetypeId, unsent: u32) -> u64 {
        let own = schema.archetype(archetype);
        if let Ok(at) = self.costs.binary_search_by_key(&own.public, |&(id, _)| id) {
            return self.costs[at].1.into();
        } else if self.default_cost > 0 {
            return self.default_cost.into();
        }
        let size: u32 = if self.components.is_empty() {
            own.columns.iter().map(|(_, column)| column.size).sum()
        } else {
            let unsent = bits::ones(unsent.into()).filter_map(|bit| self.components.get(bit));
            unsent.filter_map(|&id| schema.component(id).column(archetype)).map(|it| it.size).sum()
        };
        u64::from(size).max(self.least_size(schema).into())
    }

    /// That of the smallest component. An update that only tells of a removal costs this too.
    fn least_size(&self, schema: &Schema) -> u32 {
        self.components.iter().map(|&id| schema.component(id).size() as u32).min().unwrap_or(1)
    }

    fn least_cost(&self, schema: &Schema) -> u32 {
        let usual = if self.default_cost > 0 { self.default_cost } else { self.least_size(schema) };
        self.costs.iter().fold(usual, |least, &(_, cost)| least.min(cost))
    }

    /// Begins the stamps of a commit.
    pub fn advance(&mut self) {
        self.clock += 1;
    }

    /// Notes that some slots have changed in the component at a position.
    #[inline]
    pub fn stamp(
        &mut self,
        storage: &mut Storage,
        position: usize,
        id: ClusterId,
        slots: u64,
    ) -> Fallible {
        let mark = storage.marks.ready(&mut self.stamps[position], Carries::Values)?;
        storage.mark_all(mark, id, slots, self.clock)
    }

    pub(super) fn save(&self, out: &mut Writer, storage: &Storage) {
        let Self {
            is_on,
            components,
            stamps,
            costs,
            default_cost,
            falloff,
            owner_factor,
            clock,
            restless: _,
        } = self;
        out.put((*is_on, *clock));
        if *is_on {
            out.list(components.iter().map(|id| id.public()));
            out.list(costs.iter().copied());
            out.put((*default_cost, *falloff, *owner_factor));
            stamps[..components.len()]
                .iter()
                .for_each(|&mark| storage.save_members(out, mark, Subset::Whole, mark));
        }
    }

    pub(super) fn load(
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &mut Storage,
        groups: &Groups,
        memory: Memory,
    ) -> Result<Self> {
        const INVALID: &str = "an interest has invalid updates";
        let (is_on, clock): (bool, u64) = input.get()?;
        sound(clock < 1 << 62, INVALID)?;
        if !is_on {
            return Ok(Self { clock, ..Self::new(memory, schema, None)? });
        }
        let [mut components, mut archetypes, mut costs] =
            [(); 3].map(|()| memory.scratch().buffer());
        input.extend(&mut components, |id| Ok(ids.component(id)?.public()))?;
        for (id, cost) in input.list()? {
            archetypes.push(IdKind::Archetype.id(ids.index(IdKind::Archetype, id)?))?;
            costs.push(cost)?;
        }
        let (mut default_cost, falloff, owner_factor) = input.get()?;
        // Format 1 stored a cost of 1 where none was given.
        if input.format == 1 && default_cost == 1 {
            default_cost = 0;
        }
        let [components, archetypes, costs] =
            [&components, &archetypes, &costs].map(|list| Input::of(list));
        let spec =
            UpdatesSpec { components, archetypes, costs, default_cost, falloff, owner_factor };
        let mut it = Self::of_any_components(memory, schema, Some(&spec))
            .map_err(|error| error.in_save(INVALID))?;
        for mark in &mut it.stamps[..it.components.len()] {
            storage.load_members(
                input,
                groups,
                |storage| storage.marks.ready(mark, Carries::Values),
                |input| input.get(),
            )?;
        }
        Ok(Self { clock, ..it })
    }
}

impl Interest {
    /// Keeps what is known of each pair if the components are the same. Otherwise all start as if they had just entered.
    pub(super) fn replace_updates(&mut self, storage: &mut Storage, mut new: Updates) -> Fallible {
        new.clock = self.updates.clock;
        if (new.is_on, &new.components) == (self.updates.is_on, &self.updates.components) {
            std::mem::swap(&mut new.stamps, &mut self.updates.stamps);
        } else {
            let (masks, mut pairs) = (&self.published.masks, self.memory.buffer());
            let count = |observer: &super::Observer| {
                if new.is_on && observer.trigger.is_none() {
                    slots_in(&masks[observer.outcome.seen.clone()])
                } else {
                    0
                }
            };
            pairs
                .cover(self.observers.iter().map(|(_, observer)| count(observer)).sum(), || {
                    Pair::ENTERED
                })?;
            self.observers.all.iter_mut().fold(0, |start, (_, observer)| {
                observer.outcome.pairs = start..start + count(observer);
                observer.outcome.pairs.end
            });
            self.published.pairs = pairs;
            self.spare.pairs.release();
        }
        std::mem::replace(&mut self.updates, new).destroy(storage);
        Ok(())
    }

    fn check_updates(&self) -> Result<()> {
        match self.updates.is_on {
            true => Ok(()),
            false => Err(Error::State {
                at: "interest".into(),
                problem: "keeps no updates; configure it with desc.updates",
            }),
        }
    }
}
