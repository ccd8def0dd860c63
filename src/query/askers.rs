//! Queries that entities ask: where each asker is, and which of them share a leaf.

use super::Question;
use super::ignore::check_named;
use crate::base::error::{At, Fallible, Result};
use crate::base::host::Input;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::batch::{Lookouts, Reals, Sectors};
use crate::geometry::{Kind, LANES};
use crate::index::{Index, Place};
use crate::storage::{Entity, NO_REALM, Records};

/// Checks the asker of a query, and finds it in the index.
#[inline(always)]
pub fn place_of(
    asker: Entity,
    query: usize,
    (index, records): (&Index, &Records),
) -> Result<Option<Place>> {
    match records.find(asker) {
        Some(_) => Ok(index.place(asker.index())),
        None => check_named(records, At::element("options.askers", query), asker).map(|()| None),
    }
}

/// Askers that are in one leaf.
#[derive(Clone, Copy)]
pub struct Neighbours {
    pub first: Place,
    pub realm: u32,
    pub slots: u16,
    /// The query of each of those slots.
    pub queries: [u32; LANES],
}

pub struct Askers {
    pub groups: Buffer<Neighbours>,
    /// For each group, the order of its leaf in the high half and its position in the low. They rise, so that one search
    /// after another reads the same leaves.
    pub order: Buffer<u64>,
    /// The queries whose askers have no place.
    pub absent: Buffer<u32>,
    /// By forest and leaf, where its latest group may be. An entry is stale unless that group is of this leaf.
    latest: [Buffer<u32>; Kind::POSITIONED.len()],
    centres: Buffer<[f64; 3]>,
    realms: Buffer<u32>,
}

impl Askers {
    pub fn new(memory: Memory) -> Self {
        Self {
            groups: memory.buffer(),
            order: memory.buffer(),
            absent: memory.buffer(),
            latest: std::array::from_fn(|_| memory.buffer()),
            centres: memory.buffer(),
            realms: memory.buffer(),
        }
    }

    /// Checks the askers of a batch, and groups them by leaf.
    pub fn group(&mut self, askers: Input<Entity>, index: &Index, records: &Records) -> Result<()> {
        self.groups.clear();
        self.absent.clear();
        for (query, asker) in askers.iter().enumerate() {
            match place_of(asker, query, (index, records))? {
                Some(place) => self.add(query as u32, place)?,
                None => self.absent.push(query as u32)?,
            }
        }
        self.order.clear();
        self.order.extend((0..).zip(self.groups.iter_mut()).map(|(position, group)| {
            let forest = index.forest_of(group.first);
            group.realm = forest.realm(group.first);
            u64::from(forest.order(group.first)) << 32 | position
        }))?;
        self.order.sort_unstable();
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, query: u32, place: Place) -> Fallible {
        let (first, bit) = (place.first_of_leaf(), 1 << place.slot());
        let latest = &mut self.latest[place.forest()];
        if place.leaf() >= latest.len() {
            latest.cover(place.leaf() + 1, || 0)?;
        }
        let position = &mut latest[place.leaf()];
        // An entity that asks twice starts another group.
        let has_room = |group: &Neighbours| group.first == first && group.slots & bit == 0;
        if !self.groups.get(*position as usize).is_some_and(has_room) {
            *position = self.groups.len() as u32;
            self.groups.push(Neighbours { first, realm: NO_REALM, slots: 0, queries: [0; _] })?;
        }
        let group = &mut self.groups[*position as usize];
        group.slots |= bit;
        group.queries[place.slot()] = query;
        Ok(())
    }

    /// Checks the askers of a batch, and gives the same question from their centres. One that has no place asks in no realm.
    pub fn locate<'a>(
        &'a mut self,
        question: &Question<'a>,
        askers: Input<Entity>,
        (index, records): (&Index, &Records),
    ) -> Result<Question<'a>> {
        self.centres.cover(askers.len(), || [0.0; 3])?;
        self.realms.cover(askers.len(), || NO_REALM)?;
        let centres = &mut self.centres[..askers.len()];
        let realms = &mut self.realms[..askers.len()];
        for (query, asker) in askers.iter().enumerate() {
            (centres[query], realms[query]) = match place_of(asker, query, (index, records))? {
                Some(place) => {
                    let forest = index.forest_of(place);
                    (forest.shapes_at(place).centre(place.slot()).into(), forest.realm(place))
                }
                None => ([0.0; 3], NO_REALM),
            };
        }
        let (centres, realms) = (Reals::of("options.askers", centres), Input::of(realms));
        Ok(match *question {
            Question::Radius(sectors) => Question::Radius(Sectors { centres, realms, ..sectors }),
            Question::Nearest(lookouts, k) => {
                Question::Nearest(Lookouts { points: centres, realms, ..lookouts }, k)
            }
            _ => unreachable!("only radius and nearest queries have askers"),
        })
    }
}
