//! The result of a commit's changes for each entity: its new archetype, and the component values
//! that are assigned to it.

use super::stage::{Change, Stage};
use crate::base::error::{Error, Fallible, OutOfMemory, Result};
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::schema::{ArchetypeId, ComponentId, Partitions, Schema};
use crate::storage::{Location, Storage};

/// Where an entity will be after the commit.
#[derive(Clone, Copy)]
pub struct Destination {
    pub archetype: ArchetypeId,
    pub partitions: Partitions,
    pub realm: u32,
    /// The head of its list in `Conversions::assigned`, or `NO_VALUE`.
    pub assigned: u32,
}

impl Destination {
    /// The entity's current archetype, partitions and realm.
    #[inline(always)]
    pub fn of(storage: &Storage, at: Location) -> Self {
        let chunk = &storage[at.chunk()];
        let partitions = storage.tables[chunk.table()].partitions;
        Self { archetype: chunk.archetype(), partitions, realm: chunk.realm, assigned: NO_VALUE }
    }
}

/// The end of a linked list of `AssignedValue`.
pub const NO_VALUE: u32 = u32::MAX;

/// A component value that a change assigns. An entity's values form a linked list, newest first.
#[derive(Clone, Copy)]
pub struct AssignedValue {
    pub component: ComponentId,
    /// The stage that holds the value, and the offset in its `Requests::bytes`. `None` means the
    /// component's default.
    pub place: Option<(u16, usize)>,
    /// The `Change::number` of the change that assigned it.
    pub change: u64,
    /// The next node of the list, or `NO_VALUE`.
    pub earlier: u32,
}

/// The assigned values of a commit, and a cache for the change that is being processed.
pub struct Conversions {
    pub assigned: Buffer<AssignedValue>,
    /// For the current change: the archetype that each source archetype becomes, and a range in
    /// `gained` with the components that it gains without a value.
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

    /// An entity's assigned values, newest first.
    #[inline]
    pub fn chain(&self, destination: &Destination) -> impl Iterator<Item = &AssignedValue> {
        let at = |position: u32| self.assigned.get(position as usize);
        std::iter::successors(at(destination.assigned), move |later| at(later.earlier))
    }

    /// Unlinks the values of component `id` that came from changes numbered below `changes`.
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

    /// The value that an entity is assigned for a component, or `None` if it keeps its current
    /// value.
    #[inline]
    pub fn value<'a>(
        &self,
        schema: &'a Schema,
        stages: &'a [Stage],
        destination: &Destination,
        id: ComponentId,
    ) -> Option<&'a [u8]> {
        let place = self.chain(destination).find(|given| given.component == id)?.place;
        let component = schema.component(id);
        Some(place.map_or(&component.default, |(stage, start)| {
            &stages[usize::from(stage)].requests.bytes[start..][..component.size()]
        }))
    }

    /// Works out what a change does to the archetype `from`, and returns the position of the result
    /// in `outcomes`.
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
        let added = &ids[change.added.clone()];
        let removed = &ids[change.removed.clone()];
        let first = self.gained.len();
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
