//! What a resolve works out once, for all observers.

use super::Interest;
use super::allies::Allies;
use super::beacons::Beacons;
use super::moves::Moves;
use super::order::Order;
use super::ranges::Class;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::Aabb;
use crate::query::Space;
use crate::storage::{ClusterId, NO_REALM};

pub struct Prepared {
    pub moves: Moves,
    /// The entities that rule 6 may decide on, and by realm those that rule 8 may.
    pub everywhere: Buffer<(ClusterId, u64)>,
    pub confined: Buffer<(u32, ClusterId, u64)>,
    pub allies: Allies,
    pub beacons: Beacons,
    /// The shortest and the longest range of any entity but a beacon, if any has one.
    pub ranges: Option<(f64, f64)>,
    pub has_rules: bool,
}

impl Prepared {
    pub fn new(memory: Memory) -> Self {
        Self {
            moves: Moves::new(memory),
            everywhere: memory.buffer(),
            confined: memory.buffer(),
            allies: Allies::new(memory),
            beacons: Beacons::new(memory),
            ranges: None,
            has_rules: false,
        }
    }

    pub fn update(&mut self, interest: &Interest, space: Space, order: &mut Order) -> Fallible {
        let (storage, rules, filter) = (space.storage, &interest.rules, &interest.options.filter);
        self.moves.update(storage, storage.journal(interest.journal))?;
        self.has_rules = rules.are_in_use(storage);
        let marks = [rules.family.children, rules.private, rules.attached, rules.family.orphaned];
        let dependent = |id| {
            marks.into_iter().flatten().fold(0, |slots, mark| slots | storage.marks[mark].get(id))
        };
        let roots = |id| filter.mask(storage, id, &storage[id]) & !dependent(id);
        self.allies.update(storage, rules.allies, roots)?;

        self.everywhere.clear();
        self.confined.clear();
        for (id, slots) in rules.global.iter().flat_map(|&mark| storage.marks[mark].iter()) {
            let slots = if storage.is_committed(id.slot(0)) { slots & roots(id) } else { 0 };
            self.everywhere.push_if(slots != 0, (id, slots))?;
        }
        filter.each_cluster(
            storage,
            |table| !table.is_positioned(),
            |id, slots| match (storage[id].realm, slots & !dependent(id)) {
                (_, 0) => Ok(()),
                (NO_REALM, slots) => self.everywhere.push((id, slots)),
                (realm, slots) => self.confined.push((realm, id, slots)),
            },
        )?;
        self.confined.sort_unstable();

        self.beacons.clear();
        self.ranges = None;
        let Some(values) = rules.ranges.values.map(|mark| &storage.marks[mark]) else {
            return Ok(());
        };
        for class in rules.ranges.classes(storage).rev() {
            let longest =
                self.ranges.map_or(interest.radius, |(_, longest)| longest.max(interest.radius));
            if class.longest > 1.25 * longest && are_few(interest, space, class) {
                self.beacons.add(
                    interest,
                    space,
                    class,
                    |id| (roots(id), values.values(values.find(id))),
                    order,
                )?;
            } else {
                self.ranges = Some((
                    class.shortest,
                    self.ranges.map_or(class.longest, |(_, longest)| longest),
                ));
            }
        }
        Ok(())
    }

    pub fn confined_to(&self, realm: u32) -> impl Iterator<Item = &(u32, ClusterId, u64)> {
        let from_the_first =
            &self.confined[self.confined.partition_point(|&(other, ..)| other < realm)..];
        from_the_first.iter().take_while(move |&&(other, ..)| other == realm)
    }
}

/// Whether listing the members of a class is quicker than searching as far as they reach.
fn are_few(interest: &Interest, space: Space, class: Class) -> bool {
    const SAMPLE: usize = 8;
    let (members, observers) = (space.storage.marks[class.mark].members(), &interest.observers);
    let sample = observers.iter().step_by(observers.len().div_ceil(SAMPLE).max(1));
    let searched =
        sample.flat_map(|(_, observer)| observer.viewpoints.first()).filter_map(|viewpoint| {
            let realm = space.grids.realms.find(viewpoint.realm)?;
            let region = realm.grid.frame.rough(&Aabb::at(viewpoint.point).grown(class.longest));
            Some(
                realm.cells_near(&region) as u64 * realm.clusters() as u64
                    / realm.cells().max(1) as u64,
            )
        });
    members <= 8 + space.storage.positioned / 16
        && members as u64 <= searched.sum::<u64>() * observers.len().div_ceil(SAMPLE) as u64
}
