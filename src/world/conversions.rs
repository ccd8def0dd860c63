//! What the requests of one commit make of an entity: its archetype, and the values that it is given.

use super::stage::{Change, Stage};
use crate::base::error::{Error, Fallible, OutOfMemory, Result};
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::schema::{ArchetypeId, ComponentId, Partitions, Schema};
use crate::storage::{Location, Storage};

/// Where an entity is asked to be.
#[derive(Clone, Copy)]
pub struct Destination {
    pub archetype: ArchetypeId,
    pub partitions: Partitions,
    pub realm: u32,
    /// The last value that it is given.
    pub assigned: u32,
}

impl Destination {
    /// Where it is.
    #[inline(always)]
    pub fn of(storage: &Storage, at: Location) -> Self {
        let chunk = &storage[at.chunk()];
        let partitions = storage.tables[chunk.table()].partitions;
        Self { archetype: chunk.archetype(), partitions, realm: chunk.realm, assigned: NO_VALUE }
    }
}

/// The end of a chain of `AssignedValue`.
pub const NO_VALUE: u32 = u32::MAX;

/// A value that an entity is to get.
#[derive(Clone, Copy)]
pub struct AssignedValue {
    pub component: ComponentId,
    /// A stage, and a position in its bytes. `None` for the default.
    pub place: Option<(u16, usize)>,
    /// The number of the change that gave it.
    pub change: u64,
    /// The one that the entity was given before.
    pub earlier: u32,
}

/// What the net effect needs for changes.
pub struct Conversions {
    pub assigned: Buffer<AssignedValue>,
    /// For the request at hand: what each archetype becomes, and where the components that it gains without a
    /// value are in `gained`.
    pub outcomes: DenseMap<ArchetypeId, (Result<ArchetypeId, &'static str>, [usize; 2])>,
    pub gained: Buffer<ComponentId>,
    ids: Buffer<u32>,
}

impl Conversions {
    pub fn new(memory: Memory) -> Self {
        Self {
            assigned: memory.buffer(),
            outcomes: DenseMap::new(memory),
            gained: memory.buffer(),
            ids: memory.buffer(),
        }
    }

    pub fn clear(&mut self) {
        self.assigned.clear();
    }

    /// All that an entity has been given, the latest first.
    #[inline]
    pub fn chain(&self, destination: &Destination) -> impl Iterator<Item = &AssignedValue> {
        let at = |position: u32| self.assigned.get(position as usize);
        std::iter::successors(at(destination.assigned), move |later| at(later.earlier))
    }

    /// Takes back the values of a component that the first so many changes gave an entity.
    pub fn take_back(&mut self, destination: &mut Destination, id: ComponentId, changes: u64) {
        let mut later = NO_VALUE;
        let mut position = destination.assigned;
        while let Some(&given) = self.assigned.get(position as usize) {
            if given.component != id || given.change >= changes {
                later = position;
            } else if later == NO_VALUE {
                destination.assigned = given.earlier;
            } else {
                self.assigned[later as usize].earlier = given.earlier;
            }
            position = given.earlier;
        }
    }

    /// The value that an entity is to get for a component, if it does not keep its own.
    #[inline]
    pub fn value<'a>(
        &self,
        schema: &'a Schema,
        stages: &'a [Stage],
        destination: &Destination,
        id: ComponentId,
    ) -> Option<&'a [u8]> {
        let (place, component) = (
            self.chain(destination).find(|given| given.component == id)?.place,
            schema.component(id),
        );
        Some(place.map_or(&component.default, |(stage, start)| {
            &stages[usize::from(stage)].requests.bytes[start..][..component.size()]
        }))
    }

    /// The position in `outcomes` of what a request makes of an archetype.
    #[inline]
    pub fn outcome(
        &mut self,
        schema: &mut Schema,
        from: ArchetypeId,
        change: &Change,
        ids: &[u32],
    ) -> Fallible<usize> {
        if let Some(position) = self.outcomes.position(from) {
            return Ok(position);
        }
        let (added, removed, first) =
            (&ids[change.added.clone()], &ids[change.removed.clone()], self.gained.len());
        let is_declared = |to, tag: &u32| schema.archetype(to).dimension(*tag).is_some();
        let start = change.archetype.unwrap_or(from);
        let to = match ids[change.partitions.clone()].iter().all(|tag| is_declared(start, tag)) {
            false => Err(UNDECLARED),
            true => match schema.derive(start, added, removed, &mut self.ids) {
                Ok(to) => Ok(to),
                Err(Error::OutOfMemory) => return Err(OutOfMemory),
                Err(Error::Limit { .. }) => {
                    Err("would need more derived archetypes than AMBIT_MAX_DERIVED")
                }
                Err(_) => Err(
                    "was converted to an archetype that has as a partition a tag that was to be added or removed",
                ),
            },
        };
        let gained = to.iter().flat_map(|&to| schema.archetype(to).beyond(schema.archetype(from)));
        let gained = gained.filter(|id| !added[..change.columns].contains(id));
        self.gained.extend(gained.filter_map(|id| schema.component_id("", id).ok()))?;
        self.outcomes.position_or_add(from, || (to, [first, self.gained.len()]))
    }
}

pub const UNDECLARED: &str =
    "was converted to an archetype without the partition that it was then to move to";
