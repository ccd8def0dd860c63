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
        (0..2).all(|side| {
            filters[side].lets_be_seen(entities[side])
                && self.passes(filters[side], &self.entities[&entities[side]])
        })
    }

    /// Whether an entity that is just as its archetype was registered can pass a filter, given the right
    /// partitions and sets.
    fn can_pass(&self, filter: &Filter, mode: u32) -> bool {
        self.archetypes.iter().any(|(id, archetype)| {
            let always = [&archetype.components[..], &archetype.tags, &[*id]].concat();
            let partitions = Vec::from_iter(archetype.partitions.iter().map(|&(tag, _)| tag));
            let at_best = [&always[..], &partitions, &self.sets].concat();
            archetype.field.is_some_and(|field| field.mode == mode)
                && filter.all_of.iter().all(|id| at_best.contains(id))
                && filter.none_of.iter().all(|id| !always.contains(id))
                && (filter.any_of.is_empty() || filter.any_of.iter().any(|id| at_best.contains(id)))
                && (filter.any_category == 0 || filter.any_category & archetype.categories != 0)
                && filter.no_category & archetype.categories == 0
        })
    }

    fn admits_only_static(&self, filter: &Filter) -> bool {
        filter.mode == AMBIT_MODE_STATIC
            || *filter != Filter::default()
                && filter.mode == 0
                && self.can_pass(filter, AMBIT_MODE_STATIC)
                && !self.can_pass(filter, AMBIT_MODE_DYNAMIC)
    }

    pub(super) fn wants_static_pairs(&self, pairing: &Pairing) -> bool {
        let mut filters = pairing.second.iter().chain([&pairing.first]);
        pairing.with_static || filters.all(|it| self.admits_only_static(it))
    }

    /// In the order of handles, within each pair too.
    pub fn pairs(&self, pairing: &Pairing) -> Vec<Pair> {
        self.pairs_of(pairing, self.wants_static_pairs(pairing))
    }

    pub(super) fn pairs_of(&self, pairing: &Pairing, with_static: bool) -> Vec<Pair> {
        let here = self.committed().filter(|(_, entity)| entity.place.realm == pairing.realm);
        let all = Vec::from_iter(here.filter_map(|(handle, entity)| {
            let moves = with_static || self.field_of(entity)?.mode != AMBIT_MODE_STATIC;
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
