//! Queries that start at an entity, the **asker**. This module finds each asker in the index, and
//! groups the askers by leaf.

use glam::DVec3;

use super::QueryBatch;
use super::ignore::check_named;
use crate::base::error::{At, Fallible, Result};
use crate::base::host::Input;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::batch::{NearestPoints, Reals, Sectors};
use crate::geometry::{Kind, LANES};
use crate::index::{Index, Place};
use crate::storage::{Entity, NO_REALM, Records};

/// The prefetch distance, in queries.
const AHEAD: usize = 24;

/// The centre and the realm of a query's asker. An asker that is not in the index gets `NO_REALM`.
#[inline(always)]
pub fn asker_position(index: &Index, places: &[Place], query: usize) -> (DVec3, u32) {
    if let Some(&later) = places.get(query + AHEAD).filter(|&&it| it != Place::NONE) {
        index.forest_of(later).prefetch_centre(later);
    }
    let place = places[query];
    if place == Place::NONE {
        return (DVec3::ZERO, NO_REALM);
    }
    let forest = index.forest_of(place);
    (forest.shapes_at(place).centre(place.slot()), forest.realm(place))
}

/// Askers that are in one leaf.
#[derive(Clone, Copy)]
pub struct LeafAskers {
    pub first: Place,
    pub realm: u32,
    pub slots: u16,
    /// The query of each slot in `slots`.
    pub queries: [u32; LANES],
}

pub struct Askers {
    /// For each query, where its asker is, or `Place::NONE`.
    pub places: Buffer<Place>,
    pub groups: Buffer<LeafAskers>,
    /// One key for each group, with its leaf's walk order in the high 32 bits and its position in
    /// `groups` in the low. They are sorted, so that consecutive searches read the same leaves.
    pub order: Buffer<u64>,
    /// The queries whose askers are not in the index.
    pub absent: Buffer<u32>,
    /// The position of each leaf's latest group, by forest and leaf. It is never cleared, so an
    /// entry is valid only if that group names the same leaf.
    latest: [Buffer<u32>; Kind::POSITIONED.len()],
    centres: Buffer<[f64; 3]>,
    realms: Buffer<u32>,
}

impl Askers {
    pub fn new(memory: Memory) -> Self {
        Self {
            places: memory.buffer(),
            groups: memory.buffer(),
            order: memory.buffer(),
            absent: memory.buffer(),
            latest: std::array::from_fn(|_| memory.buffer()),
            centres: memory.buffer(),
            realms: memory.buffer(),
        }
    }

    /// Checks the askers of a batch, and finds them in the index.
    pub fn find(&mut self, askers: Input<Entity>, index: &Index, records: &Records) -> Result<()> {
        self.places.clear();
        self.places.reserve(askers.len())?;
        let mut places = self.places.appender();
        for (query, asker) in askers.iter().enumerate() {
            let place = match records.find(asker) {
                Some(_) => index.place(asker.index()),
                None => {
                    check_named(records, At::element("options.askers", query), asker)?;
                    None
                }
            };
            places.push_if(true, place.unwrap_or(Place::NONE));
        }
        Ok(())
    }

    /// Groups the askers by leaf. Call `find` first.
    pub fn group(&mut self, index: &Index) -> Fallible {
        self.groups.clear();
        self.absent.clear();
        for query in 0..self.places.len() {
            match self.places[query] {
                Place::NONE => self.absent.push(query as u32)?,
                place => self.add(query as u32, place)?,
            }
        }
        self.order.clear();
        self.order.extend((0..).zip(self.groups.iter_mut()).map(|(position, group)| {
            let forest = index.forest_of(group.first);
            group.realm = forest.realm(group.first);
            (u64::from(forest.order(group.first)) << 32) | position
        }))?;
        self.order.sort_unstable();
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, query: u32, place: Place) -> Fallible {
        let first = place.first_of_leaf();
        let bit = 1 << place.slot();
        let latest = &mut self.latest[place.forest()];
        if place.leaf() >= latest.len() {
            latest.cover(place.leaf() + 1, || 0)?;
        }
        let position = &mut latest[place.leaf()];
        // An entity that asks twice starts another group.
        let has_room = |group: &LeafAskers| group.first == first && group.slots & bit == 0;
        if !self.groups.get(*position as usize).is_some_and(has_room) {
            *position = self.groups.len() as u32;
            self.groups.push(LeafAskers { first, realm: NO_REALM, slots: 0, queries: [0; _] })?;
        }
        let group = &mut self.groups[*position as usize];
        group.slots |= bit;
        group.queries[place.slot()] = query;
        Ok(())
    }

    /// Returns the batch with each query at the centre of its asker. Call `find` first.
    pub fn locate<'a>(
        &'a mut self,
        batch: &QueryBatch<'a>,
        index: &Index,
    ) -> Fallible<QueryBatch<'a>> {
        let count = self.places.len();
        self.centres.cover(count, || [0.0; 3])?;
        self.realms.cover(count, || NO_REALM)?;
        let centres = &mut self.centres[..count];
        let realms = &mut self.realms[..count];
        for query in 0..count {
            let (centre, realm) = asker_position(index, &self.places, query);
            (centres[query], realms[query]) = (centre.into(), realm);
        }
        let centres = Reals::of("options.askers", centres);
        let realms = Input::of(realms);
        Ok(match *batch {
            QueryBatch::Radius(sectors) => {
                QueryBatch::Radius(Sectors { centres, realms, ..sectors })
            }
            QueryBatch::Nearest(nearest_points, k) => {
                QueryBatch::Nearest(NearestPoints { points: centres, realms, ..nearest_points }, k)
            }
            _ => unreachable!("only radius and nearest queries have askers"),
        })
    }
}
