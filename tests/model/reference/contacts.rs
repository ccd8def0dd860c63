//! A contact list, as the difference between two queries for pairs.

use std::collections::BTreeMap;

use super::world::World;
use crate::terms::*;

#[derive(Clone)]
pub struct Contacts {
    pub pairing: Pairing,
    held: BTreeMap<[u64; 2], [u64; 2]>,
    /// Those that began, and those that ended.
    pub events: [Vec<Contact>; 2],
}

impl Contacts {
    pub fn new(world: &World, pairing: Pairing) -> Self {
        let pairing = Pairing { with_static: world.wants_static_pairs(&pairing), ..pairing };
        Self { pairing, held: BTreeMap::new(), events: Default::default() }
    }

    pub fn resolve(&mut self, world: &World) {
        let oriented = |pair: Pair| {
            let ([a, b], [user_a, user_b]) = (pair.entities, pair.user_ids);
            let ways = [([a, b], [user_a, user_b]), ([b, a], [user_b, user_a])];
            let mut valid = ways.into_iter().filter(|way| world.can_pair(&self.pairing, way.0));
            valid.clone().find(|way| self.held.contains_key(&way.0)).or(valid.next()).unwrap()
        };
        let pairs = world.pairs_of(&self.pairing, self.pairing.with_static);
        let now = BTreeMap::from_iter(pairs.into_iter().map(oriented));
        let only = |these: &BTreeMap<_, _>, those: &BTreeMap<_, _>| {
            these
                .iter()
                .filter(|(pair, _)| !those.contains_key(*pair))
                .map(|(&a, &b)| (a, b))
                .collect()
        };
        self.events = [only(&now, &self.held), only(&self.held, &now)];
        self.held = now;
    }
}
