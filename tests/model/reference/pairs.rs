//! Pairs, by trying every two entities.

use ambit::*;

use super::world::World;
use super::{Verdict, is_extent};
use crate::terms::*;

impl World {
    pub fn judge_pairing(&self, pairing: &Pairing) -> Verdict {
        let mut verdict = self.judge_filter(&pairing.first);
        verdict.faults.extend(pairing.second.iter().flat_map(|it| self.judge_filter(it).faults));
        verdict.require(is_extent(pairing.distance), AMBIT_ERROR_ARGUMENT);
        verdict.require(self.realms.contains_key(&pairing.realm), AMBIT_ERROR_UNKNOWN);
        verdict
    }

    /// Whether two entities pass the filters in this order.
    pub fn can_pair(&self, pairing: &Pairing, entities: [u64; 2]) -> bool {
        let filters = [&pairing.first, pairing.second.as_ref().unwrap_or(&pairing.first)];
        (0..2).all(|side| self.passes(filters[side], &self.entities[&entities[side]]))
    }

    /// In the order of handles, within each pair too.
    pub fn pairs(&self, pairing: &Pairing) -> Vec<Pair> {
        let here = self.committed().filter(|(_, entity)| entity.place.realm == pairing.realm);
        let all = Vec::from_iter(here.filter_map(|(handle, entity)| {
            let moves = pairing.with_static || self.field_of(entity)?.mode != AMBIT_MODE_STATIC;
            Some((handle, entity.user_id, entity.shape?.level(pairing.ignored_axis), moves))
        }));
        let mut pairs = Vec::new();
        for (at, &(a, user_a, shape, moves)) in all.iter().enumerate() {
            for &(b, user_b, other, _) in all[at + 1..].iter().filter(|other| moves || other.3) {
                let distance = shape.distance_to(&other);
                if distance <= if shape.double { shape } else { other }.round(pairing.distance)
                    && (self.can_pair(pairing, [a, b]) || self.can_pair(pairing, [b, a]))
                {
                    let offset = per_axis(|axis| other.centre()[axis] - shape.centre()[axis]);
                    pairs.push(Pair {
                        entities: [a, b],
                        user_ids: [user_a, user_b],
                        distance,
                        offset,
                    });
                }
            }
        }
        pairs
    }
}
