//! Contact lists. A contact list is a stored pair query that remembers its last result, so that
//! each resolve can report the pairs that began and ended.

use super::delivery::PairOutputs;
use super::{PairSpec, Pairs};
use crate::base::error::{Fallible, Result, is_length};
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::base::workers::Workers;
use crate::query::{Scope, Space};
use crate::schema::{FilterSpec, Schema, Translation};
use crate::storage::{Entity, Filter, Storage};

/// The two handles of a pair, and the two user ids.
type Contact = ([u64; 2], [u64; 2]);

/// The pairs that began or ended, in flat arrays that the host reads.
pub struct ContactEvents {
    pub first_entities: Buffer<u64>,
    pub second_entities: Buffer<u64>,
    pub first_user_ids: Buffer<u64>,
    pub second_user_ids: Buffer<u64>,
}

mirror!(ContactEvents {
    first_entities as lent,
    second_entities as lent,
    first_user_ids as lent,
    second_user_ids as lent,
});

impl ContactEvents {
    fn new(memory: Memory) -> Self {
        let [first_entities, second_entities, first_user_ids, second_user_ids] =
            [(); 4].map(|()| memory.buffer());
        Self { first_entities, second_entities, first_user_ids, second_user_ids }
    }

    pub fn len(&self) -> usize {
        self.first_entities.len()
    }

    fn arrays(&mut self) -> [&mut Buffer<u64>; 4] {
        [
            &mut self.first_entities,
            &mut self.second_entities,
            &mut self.first_user_ids,
            &mut self.second_user_ids,
        ]
    }

    fn iter(&self) -> impl Iterator<Item = Contact> {
        (0..self.len()).map(|at| {
            (
                [self.first_entities[at], self.second_entities[at]],
                [self.first_user_ids[at], self.second_user_ids[at]],
            )
        })
    }

    /// Reserves room for `total` pairs.
    fn reserve(&mut self, total: usize) -> Fallible {
        self.arrays().into_iter().try_for_each(|array| array.reserve_total(total))
    }

    /// Replaces the contents. Room must have been reserved.
    fn replace(&mut self, contacts: impl Iterator<Item = Contact>) {
        let mut arrays = self.arrays();
        arrays.iter_mut().for_each(|array| array.clear());
        for (entities, user_ids) in contacts {
            arrays
                .iter_mut()
                .zip(entities.into_iter().chain(user_ids))
                .for_each(|(to, id)| to.push_reserved(id));
        }
    }
}

pub struct Contacts {
    pub spec: PairSpec,
    /// One filter for both entities of a pair, or one for each.
    pub filters: Buffer<Filter>,
    /// The pairs of the last resolve, as a map from handles to user ids. If a pair passed the
    /// filters in both orders when it began, the lower handle is first.
    held: DenseMap<[u64; 2], [u64; 2]>,
    pub began: ContactEvents,
    pub ended: ContactEvents,
    /// For each position in `held`, the position of the pair that came next at the last resolve.
    /// Pairs mostly recur in the same order, so this guess saves most hash look-ups.
    successors: Buffer<u32>,
}

mirror!(Contacts { spec, filters, held, began, ended, successors as scratch });

/// The scratch memory that all contact lists of a world share.
pub struct ContactScratch {
    /// The handles that the query found: the first entity of each pair, and the second.
    found: [Buffer<u64>; 2],
    /// Whether each pair in `Contacts::held` was found again.
    persists: Buffer<bool>,
    began: Buffer<[u64; 2]>,
}

impl ContactScratch {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            found: [memory.buffer(), memory.buffer()],
            persists: memory.buffer(),
            began: memory.buffer(),
        }
    }
}

impl Contacts {
    pub fn new(memory: Memory, spec: PairSpec) -> Self {
        Self {
            spec,
            filters: memory.buffer(),
            held: DenseMap::new(memory),
            began: ContactEvents::new(memory),
            ended: ContactEvents::new(memory),
            successors: memory.scratch().buffer(),
        }
    }

    pub fn add_filter(&mut self, schema: &Schema, spec: &FilterSpec) -> Result<()> {
        let mut filter = Filter::new(self.filters.memory());
        filter.assign(schema, spec, std::iter::empty())?;
        Ok(self.filters.push(filter)?)
    }

    /// Runs the query, and updates `began` and `ended`. A failure leaves the last result in place.
    pub fn resolve(
        &mut self,
        space: Space,
        workers: &Workers,
        pairs: &mut Pairs,
        scratch: &mut ContactScratch,
    ) -> Result<()> {
        self.filters.iter_mut().try_for_each(|filter| filter.learn(&space.storage.tables))?;
        let count = self.find(space, workers, pairs, &mut scratch.found)?;
        let lasting = self.compare(space.storage, count, scratch)?;
        self.began.reserve(scratch.began.len())?;
        self.ended.reserve(self.held.len() - lasting)?;
        self.held.reserve(scratch.began.len())?;

        let all = self.held.iter().zip(scratch.persists.iter());
        self.ended.replace(all.filter(|&(_, &persists)| !persists).map(|(&contact, _)| contact));
        let user_id =
            |entity| space.storage.user_id_at(space.storage.records.location(Entity(entity)));
        self.began.replace(scratch.began.iter().map(|&entities| (entities, entities.map(user_id))));
        for (entities, _) in self.ended.iter() {
            self.held.remove(entities);
        }
        for (entities, user_ids) in self.began.iter() {
            self.held.position_or_add(entities, || user_ids).expect("room was reserved");
        }
        Ok(())
    }

    /// Runs the query, and returns the number of pairs. A realm that has been destroyed has none.
    fn find(
        &self,
        space: Space,
        workers: &Workers,
        pairs: &mut Pairs,
        found: &mut [Buffer<u64>; 2],
    ) -> Result<usize> {
        if !space.realms.is_space(self.spec.realm) {
            return Ok(0);
        }
        let scope = |filter| Scope::new(space.index, space.storage, filter);
        let scopes = (scope(&self.filters[0]), self.filters.get(1).map(scope));
        let mut room = found[0].len().max(self.held.len() + 64);
        loop {
            found.iter_mut().try_for_each(|side| side.cover(room, || 0))?;
            let mut out = PairOutputs::of_entities(found.each_mut().map(|side| &mut side[..room]));
            let total = pairs.run(space, workers, &self.spec, scopes, &mut out)? as usize;
            if total <= room {
                return Ok(total);
            }
            room = total + total / 4;
        }
    }

    /// Classifies the `count` pairs found as persisting or new. Returns how many persist.
    fn compare(
        &mut self,
        storage: &Storage,
        count: usize,
        scratch: &mut ContactScratch,
    ) -> Fallible<usize> {
        let ContactScratch { found: [firsts, seconds], persists, began } = scratch;
        persists.clear();
        persists.cover(self.held.len(), || false)?;
        began.clear();
        self.successors.cover(self.held.len() + 1, || 0)?;
        let held = &self.held;
        let successors = &mut *self.successors;
        let mut last = self.held.len();
        let mut position_of = |entities: [u64; 2]| {
            if held.get_key_at(successors[last] as usize) != Some(entities) {
                successors[last] = held.position(entities)? as u32;
            }
            last = successors[last] as usize;
            Some(last)
        };
        let has_one_filter = self.filters.len() == 1;
        let passes = |entities: [u64; 2]| {
            let mut sides = self.filters.iter().zip(entities);
            sides.all(|(filter, entity)| {
                filter.passes(storage, storage.records.location(Entity(entity)))
            })
        };
        for (&a, &b) in firsts[..count].iter().zip(&seconds[..count]) {
            let lower_first = [a.min(b), a.max(b)];
            let found = if has_one_filter { lower_first } else { [a, b] };
            if let Some(position) = position_of(found) {
                persists[position] = true;
            } else if has_one_filter || !passes([b, a]) {
                began.push(found)?;
            } else if let Some(position) = position_of([b, a]) {
                persists[position] = true;
            } else {
                began.push(lower_first)?;
            }
        }
        Ok(count - began.len())
    }

    pub fn save(&self, out: &mut Writer) {
        let Self {
            spec: PairSpec { realm, distance, ignored, with_static },
            filters,
            held,
            began,
            ended,
            successors: _,
        } = self;
        out.put((*realm, *distance, *with_static, ignored.map_or(0, |axis| axis as u8 + 1)));
        out.each(filters.iter(), |out, filter| filter.save(out, 0));
        out.list(held.iter().copied());
        [began, ended].into_iter().for_each(|events| out.list(events.iter()));
    }

    pub fn load(
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        memory: Memory,
    ) -> Result<Self> {
        const INVALID: &str = "a contact list is invalid";
        let (realm, distance, with_static) = input.get()?;
        let ignored = input.choice(&[None, Some(0), Some(1), Some(2)])?;
        let mut it = Self::new(memory, PairSpec { realm, distance, ignored, with_static });
        let filters = input.count(1)?;
        sound(is_length(distance) && (1..=2).contains(&filters), INVALID)?;
        for _ in 0..filters {
            Filter::load(input, ids, memory, |spec, _| it.add_filter(schema, &spec))?;
        }
        for (entities, user_ids) in input.list::<Contact>()? {
            sound(it.held.position(entities).is_none(), INVALID)?;
            it.held.position_or_add(entities, || user_ids)?;
        }
        for events in [&mut it.began, &mut it.ended] {
            let all = input.list::<Contact>()?;
            events.reserve(all.len())?;
            events.replace(all);
        }
        Ok(it)
    }
}
