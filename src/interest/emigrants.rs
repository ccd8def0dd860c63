//! Observers in exports. They name entities by user id, since most of those are not exported with them.

use super::Interest;
use super::observers::{Observer, Viewpoint};
use super::rules::exception;
use crate::base::bits;
use crate::base::error::{Error, Fallible, Result, within};
use crate::base::limits::OBSERVERS;
use crate::base::memory::{Buffer, Memory};
use crate::base::wire::{Reader, Writer, sound};
use crate::schema::{Schema, Translation};
use crate::storage::{Entity, Merger, NO_REALM, Storage};

/// An observer that has been read, but whose entities have yet to be found.
struct Emigrant {
    id: u64,
    observer: Observer,
    /// The number of a viewpoint, and what it follows.
    follows: Buffer<(u32, u64)>,
    exceptions: Buffer<(u64, u8)>,
}

/// Those that are bound for one interest.
pub struct Emigrants(Buffer<Emigrant>);

impl Emigrants {
    pub fn exceptions(&self) -> usize {
        self.0.iter().map(|emigrant| emigrant.exceptions.len()).sum()
    }
}

impl Interest {
    /// The user ids of what an observer saw at the last resolve.
    fn seen_ids(&self, storage: &Storage, observer: &Observer) -> impl Iterator<Item = u64> {
        let journal = storage.journal(self.journal);
        let seen = self.masks(&observer.outcome.seen).iter().flat_map(move |&(id, slots)| {
            let stayed = bits::ones(slots & !journal.departed(id))
                .map(move |slot| storage[id].user_id(slot));
            stayed.chain(journal.of(id, slots).map(|departure| departure.user_id))
        });
        seen.chain(observer.inherited.iter().map(|it| it.1))
    }

    /// Whether an observer follows, sees or has an exception for an entity whose user id is 0.
    pub fn names_user_id_0(&self, storage: &Storage, id: u64) -> bool {
        let Some(observer) = self.observers.all.get(id).filter(|it| it.trigger.is_none()) else {
            return false;
        };
        let followed = observer.viewpoints.iter().map(|it| it.follows);
        let excepted = observer.exceptions.iter().filter(|it| it.1 != 0).map(|it| it.0);
        let named = followed.chain(excepted).filter_map(|entity| storage.records.find(entity));
        named
            .map(|at| storage.user_id_at(at))
            .chain(self.seen_ids(storage, observer))
            .any(|id| id == 0)
    }

    /// Writes those of some observers that it has.
    pub fn save_emigrants(&self, out: &mut Writer, storage: &Storage, ids: &[u64]) {
        let user_id = |entity| storage.records.find(entity).map(|at| storage.user_id_at(at));
        let known = ids.iter().filter_map(|&id| {
            Some((id, self.observers.all.get(id).filter(|it| it.trigger.is_none())?))
        });
        out.each(known, |out, (id, observer)| {
            out.put(id);
            observer.save(out, |viewpoint| Viewpoint {
                follows: Entity::NONE,
                ..viewpoint.current(storage)
            });
            out.list(
                observer.viewpoints.iter().filter_map(|it| Some((it.number, user_id(it.follows)?))),
            );
            let exceptions = observer.exceptions.iter().filter(|it| it.1 != 0);
            out.list(exceptions.filter_map(|&(entity, bits)| Some((user_id(entity)?, bits))));
            out.list(self.seen_ids(storage, observer));
        });
    }

    /// Reads what `save_emigrants` wrote, and makes room for them.
    pub fn read_emigrants(
        &mut self,
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &Storage,
        mut new_realm: impl FnMut(u32) -> Result<u32>,
        scratch: Memory,
    ) -> Result<Emigrants> {
        const INVALID: &str = "an exported observer is invalid";
        let mut all = scratch.buffer::<Emigrant>();
        for _ in 0..input.count(size_of::<u64>())? {
            let (id, mut observer): (u64, _) =
                (input.get()?, Observer::load(input, ids, schema, storage, self.memory)?);
            sound(
                observer.trigger.is_none() && all.last().is_none_or(|last| last.id < id),
                INVALID,
            )?;
            if self.observers.all.get(id).is_some() {
                return Err(Error::KnownObserver { id });
            }
            let realms =
                observer.viewpoints.iter_mut().map(|it| &mut it.realm).chain([&mut observer.realm]);
            for realm in realms.filter(|realm| **realm != NO_REALM) {
                *realm = new_realm(*realm)?;
            }
            let (mut follows, mut exceptions) = (scratch.buffer(), scratch.buffer());
            input.extend(&mut follows, Ok)?;
            input.extend(&mut exceptions, |(user_id, bits): (u64, u8)| {
                sound(bits < exception::HIDDEN | exception::SHOWN, INVALID)
                    .map(|()| (user_id, bits))
            })?;
            input.extend(&mut observer.inherited, |user_id| Ok((Entity::NONE, user_id)))?;
            // A merge can double what is hidden from it here.
            let waiting = self.observers.absent.get(id).map_or(0, |it| 2 * it.exceptions.len());
            observer.exceptions.reserve(exceptions.len() + observer.hidden_ids.len() + waiting)?;
            observer.hidden_ids.reserve(exceptions.len())?;
            all.push(Emigrant { id, observer, follows, exceptions })?;
        }
        within(
            "the number of observers and triggers",
            self.observers.len() + all.len(),
            OBSERVERS,
        )?;
        self.observers.all.reserve(all.len())?;
        Ok(Emigrants(all))
    }

    /// Asks for the user ids that the emigrants name, and those that are to be hidden from observers that came earlier.
    pub fn want_user_ids(&self, Emigrants(all): &Emigrants, merger: &mut Merger) -> Fallible {
        for Emigrant { observer, follows, exceptions, .. } in all.iter() {
            let seen = observer.inherited.iter().map(|&(_, user_id)| user_id);
            seen.chain(follows.iter().map(|it| it.1))
                .chain(exceptions.iter().map(|it| it.0))
                .try_for_each(|user_id| merger.want(user_id))?;
        }
        let earlier = self.observers.iter().map(|(_, observer)| observer);
        let observers = earlier.chain(all.iter().map(|emigrant| &emigrant.observer));
        observers.flat_map(|it| it.hidden_ids.iter()).try_for_each(|&user_id| merger.want(user_id))
    }

    /// Adds them, and hides what has arrived. `Rules::prepare_merge` has made room.
    pub fn settle(&mut self, Emigrants(mut all): Emigrants, storage: &Storage, merger: &Merger) {
        all.reverse();
        while let Some(Emigrant { id, mut observer, follows, exceptions }) = all.pop() {
            observer
                .inherited
                .iter_mut()
                .for_each(|(entity, user_id)| *entity = merger.named(*user_id));
            for &(number, user_id) in follows.iter() {
                let target = storage
                    .records
                    .find(merger.named(user_id))
                    .filter(|at| storage[at.cluster()].is_positioned());
                if let Some((position, at)) = observer.viewpoint_position(number).zip(target) {
                    let viewpoint = &mut observer.viewpoints[position];
                    (viewpoint.follows, viewpoint.realm) = (storage.entity_at(at), NO_REALM);
                }
            }
            for &(user_id, bits) in exceptions.iter() {
                if bits & exception::HIDDEN != 0 && !observer.hidden_ids.contains(&user_id) {
                    observer.hidden_ids.push_reserved(user_id);
                }
            }
            let position =
                self.observers.all.position_or_add(id, || observer).expect("room was reserved");
            let absent = self.observers.absent.remove(id);
            let own = exceptions.iter().map(|&(user_id, bits)| (merger.named(user_id), bits));
            let waiting = absent.iter().flat_map(|absent| absent.exceptions.iter().copied());
            for (entity, bits) in own.chain(waiting).filter(|&(entity, _)| entity != Entity::NONE) {
                self.rules.add_exception(&mut self.observers, position, entity, bits);
            }
        }
        for position in 0..self.observers.len() {
            self.hide_arrivals(position, merger);
        }
    }

    fn hide_arrivals(&mut self, position: usize, merger: &Merger) {
        for at in 0..self.observers[position].1.hidden_ids.len() {
            let entity = merger.named(self.observers[position].1.hidden_ids[at]);
            if entity != Entity::NONE {
                self.rules.add_exception(&mut self.observers, position, entity, exception::HIDDEN);
            }
        }
    }
}
