//! Updates to a budget. Each pair of an observer and a visible entity has a priority, and a mask of
//! the components that have yet to be sent.
//!
//! A commit **stamps** each changed value with a clock; see `stamps`. A **turn** fills one
//! observer's packet; see `turn`. It first adds the components stamped since the observer's last
//! turn to the masks. It visits only the pairs that have something unsent or whose entity has
//! changed lately; see `pairs`.

mod batch;
mod copies;
mod pairs;
mod source;
mod stamps;
mod turn;

use arrayvec::ArrayVec;

pub use self::batch::{Budget, UpdateScratch};
use self::copies::Copied;
pub use self::pairs::Pair;
pub use self::stamps::Stamps;
use super::Interest;
use crate::base::bits;
use crate::base::error::{At, Error, Result, length, within};
use crate::base::host::Input;
use crate::base::id::IdKind;
use crate::base::limits::UPDATE_COMPONENTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::sorting::SmallSort;
use crate::base::wire::{Reader, Writer};
use crate::schema::{ArchetypeId, ComponentId, Schema, Translation};
use crate::storage::Entity;

const OWNER_FACTOR: f64 = 4.0;

/// Within these bounds, no product of factors and no sum of gains leaves the range of a `float`.
pub fn check_factor(at: At, factor: f64) -> Result<()> {
    match (1e-9..=1e9).contains(&factor) {
        true => Ok(()),
        false => Err(Error::argument(at, "is not from 1e-9 to 1e9")),
    }
}

pub struct UpdatesSpec<'a> {
    pub components: Input<'a, u32>,
    pub owner_only: u32,
    pub archetypes: Input<'a, u32>,
    pub costs: Input<'a, u32>,
    /// For this field and the next two, 0 means the default.
    pub default_cost: u32,
    pub falloff: f64,
    pub owner_factor: f64,
}

/// An interest's settings for updates. The state of each pair is in `Clients`.
pub struct Updates {
    is_on: bool,
    pub components: ArrayVec<ComponentId, UPDATE_COMPONENTS>,
    /// A bit for each of `components` that is sent only to an entity's owner.
    pub owner_only: u32,
    /// The components that have no history. `copy_bytes` is the size of one entity's copies.
    pub copied: ArrayVec<Copied, UPDATE_COMPONENTS>,
    pub copy_bytes: usize,
    /// Pairs of a registered archetype's id and its cost, sorted by id.
    pub costs: Buffer<(u32, u32)>,
    pub default_cost: u32,
    /// 0 for a third of each observer's radius.
    pub falloff: f64,
    pub owner_factor: f64,
}

mirror!(Updates {
    is_on,
    components,
    owner_only,
    copied,
    copy_bytes,
    costs,
    default_cost,
    falloff,
    owner_factor
});

impl Updates {
    pub(super) fn new(memory: Memory, schema: &Schema, spec: Option<&UpdatesSpec>) -> Result<Self> {
        let mut it = Self {
            is_on: spec.is_some(),
            components: ArrayVec::new(),
            owner_only: 0,
            copied: ArrayVec::new(),
            copy_bytes: 0,
            costs: memory.buffer(),
            default_cost: 0,
            falloff: 0.0,
            owner_factor: OWNER_FACTOR,
        };
        let Some(spec) = spec else { return Ok(it) };
        within("updates.component_count", spec.components.len(), UPDATE_COMPONENTS)?;
        for (index, id) in spec.components.iter().enumerate() {
            let id = schema.component_id(At::element("updates.components", index), id)?;
            if it.components.contains(&id) {
                return Err(Error::element("updates.components", index, "is listed twice"));
            }
            it.components.push(id);
            if schema.component(id).history == 0 {
                it.copied.push(Copied { component: id, position: index, offset: it.copy_bytes });
                it.copy_bytes += 1 + schema.component(id).size();
            }
        }
        if spec.owner_only & !it.named() != 0 {
            return Err(Error::argument(
                "updates.owner_only",
                "has a bit beyond updates.components",
            ));
        }
        it.owner_only = spec.owner_only;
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
        it.costs.sort_small();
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

    /// A mask with a bit for each of `components`.
    #[inline(always)]
    fn named(&self) -> u32 {
        bits::first(self.components.len()) as u32
    }

    pub fn is_owner_only(&self, component: ComponentId) -> bool {
        bits::ones(self.owner_only.into()).any(|bit| self.components[bit] == component)
    }

    /// Marks as owner-only the components that were owner-only in `old`. Fails if one of them is
    /// not listed, since it would then be public when it is next listed.
    pub(super) fn keep_owner_only(&mut self, old: &Self) -> Result<()> {
        for old_bit in bits::ones(old.owner_only.into()) {
            let Some(bit) = self.components.iter().position(|&it| it == old.components[old_bit])
            else {
                let problem =
                    "leaves out an owner-only component; list it, or set AMBIT_CLEAR_OWNER_ONLY";
                return Err(Error::State { at: "desc.updates".into(), problem });
            };
            self.owner_only |= 1 << bit;
        }
        Ok(())
    }

    /// Whether the masks mean the same in both, so that each pair's state can be kept.
    pub(super) fn has_same_components(&self, other: &Self) -> bool {
        (self.is_on, &self.components, self.owner_only)
            == (other.is_on, &other.components, other.owner_only)
    }

    /// Whether all updates cost the same.
    #[inline(always)]
    fn is_cost_even(&self) -> bool {
        self.costs.is_empty() && self.default_cost > 0
    }

    /// The cost in bytes of an update that sends the components in `unsent`.
    #[inline(always)]
    fn cost(&self, schema: &Schema, archetype: impl FnOnce() -> ArchetypeId, unsent: u32) -> u64 {
        if self.is_cost_even() {
            return self.default_cost.into();
        }
        let archetype = archetype();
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

    /// The size of the smallest component. An update that only reports a removal costs this too.
    fn least_size(&self, schema: &Schema) -> u32 {
        self.components.iter().map(|&id| schema.component(id).size() as u32).min().unwrap_or(1)
    }

    /// The lowest cost for an archetype that has no cost of its own.
    fn usual_cost(&self, schema: &Schema) -> u32 {
        if self.default_cost > 0 { self.default_cost } else { self.least_size(schema) }
    }

    fn least_cost(&self, schema: &Schema) -> u32 {
        self.costs.iter().fold(self.usual_cost(schema), |least, &(_, cost)| least.min(cost))
    }

    pub(super) fn save(&self, out: &mut Writer) {
        let Self {
            is_on,
            components,
            costs,
            default_cost,
            falloff,
            owner_factor,
            owner_only,
            copied: _,
            copy_bytes: _,
        } = self;
        out.put(*is_on);
        if *is_on {
            out.list(components.iter().map(|id| id.public()));
            out.list(costs.iter().copied());
            out.put((*default_cost, *falloff, *owner_factor, *owner_only));
        }
    }

    pub(super) fn load(
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        memory: Memory,
    ) -> Result<Self> {
        let is_on: bool = input.get()?;
        if input.format == 1 {
            let _clock: u64 = input.get()?;
        }
        if !is_on {
            return Self::new(memory, schema, None);
        }
        let [mut components, mut archetypes, mut costs] =
            [(); 3].map(|()| memory.scratch().buffer());
        input.extend(&mut components, |id| Ok(ids.component(id)?.public()))?;
        for (id, cost) in input.list()? {
            archetypes.push(IdKind::Archetype.id(ids.index(IdKind::Archetype, id)?))?;
            costs.push(cost)?;
        }
        let (mut default_cost, falloff, owner_factor) = input.get()?;
        let owner_only = if input.format > 1 { input.get()? } else { 0 };
        // Format 1 stored a cost of 1 where none was given.
        if input.format == 1 && default_cost == 1 {
            default_cost = 0;
        }
        let [components, archetypes, costs] =
            [&components, &archetypes, &costs].map(|list| Input::of(list));
        let spec = UpdatesSpec {
            components,
            owner_only,
            archetypes,
            costs,
            default_cost,
            falloff,
            owner_factor,
        };
        Self::new(memory, schema, Some(&spec))
            .map_err(|error| error.in_save("an interest has invalid updates"))
    }
}

impl Interest {
    /// Whether the owner-only components of an entity are kept from an observer. A trigger stands
    /// for no client, so nothing is kept from it.
    pub fn withholds_from(&self, observer: u64, entity: Entity) -> bool {
        self.settings.get(entity.number()).owner != Some(observer)
            && self.observers.all.get(observer).is_none_or(|it| it.trigger.is_none())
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
