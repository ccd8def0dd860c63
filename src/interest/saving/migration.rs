//! Observers that migrate to another world in an export. They refer to entities by user id, because
//! most of those entities are not exported with them.
//!
//! An import reads the observers and reserves memory first. It adds them in `finish_migration`,
//! which cannot fail.

use crate::base::error::{Error, Fallible, Result, within};
use crate::base::limits::OBSERVERS;
use crate::base::memory::{Buffer, Memory};
use crate::base::wire::{Reader, Writer, sound};
use crate::interest::Interest;
use crate::interest::clients::RememberedEntity;
use crate::interest::exceptions::{HIDDEN, OWNED, SHOWN};
use crate::interest::observers::{Observer, Viewpoint};
use crate::query::Space;
use crate::schema::{Schema, Translation};
use crate::storage::{Entity, Merger, NO_REALM, Storage};

/// An observer that has been read, but whose user ids have not been matched to entities yet.
struct MigratingObserver {
    id: u64,
    observer: Observer,
    /// A viewpoint's number, and the user id of the entity that it follows.
    follows: Buffer<(u32, u64)>,
    exceptions: Buffer<(u64, u8)>,
    seen: Buffer<RememberedEntity>,
}

/// The migrating observers for one interest.
pub struct MigratingObservers(Buffer<MigratingObserver>);

impl MigratingObservers {
    /// An upper bound on the exceptions that adding these observers can create.
    pub fn exceptions(&self) -> usize {
        self.0.iter().map(|it| 2 * it.exceptions.len() + it.observer.hidden_ids.len()).sum()
    }
}

impl Interest {
    /// The user ids of the entities that an observer's client knows about.
    fn seen_ids<'a>(&'a self, id: u64, observer: &'a Observer) -> impl Iterator<Item = u64> {
        let earlier = self.clients.remembered_views.get(id).into_iter().flat_map(|all| all.iter());
        self.seen_by(id, observer).map(|(_, user_id)| user_id).chain(earlier.map(|it| it.user_id))
    }

    /// Whether an observer follows, sees or has an exception for an entity whose user id is 0.
    pub fn names_user_id_0(&self, storage: &Storage, id: u64) -> bool {
        let Some(observer) = self.observers.all.get(id).filter(|it| it.trigger.is_none()) else {
            return false;
        };
        let followed = observer.viewpoints.iter().map(|it| it.follows);
        let named = followed.chain(observer.exceptions.iter().map(|it| it.0));
        let named = named
            .filter_map(|entity| storage.records.find(entity))
            .map(|at| storage.user_id_at(at));
        named.chain(self.seen_ids(id, observer)).any(|id| id == 0)
    }

    /// Writes the observers in `ids`, skipping triggers and unknown ids.
    pub fn save_migrating_observers(
        &self,
        out: &mut Writer,
        Space { storage, index, .. }: Space,
        ids: &[u64],
    ) {
        let user_id = |entity| storage.records.find(entity).map(|at| storage.user_id_at(at));
        let known = ids.iter().filter_map(|&id| {
            Some((id, self.observers.all.get(id).filter(|it| it.trigger.is_none())?))
        });
        out.each(known, |out, (id, observer)| {
            out.put(id);
            observer.save(out, |viewpoint| Viewpoint {
                follows: Entity::NONE,
                ..viewpoint.current(index)
            });
            out.list(
                observer.viewpoints.iter().filter_map(|it| Some((it.number, user_id(it.follows)?))),
            );
            out.list(
                observer
                    .exceptions
                    .iter()
                    .filter_map(|&(entity, bits)| Some((user_id(entity)?, bits))),
            );
            out.list(self.seen_ids(id, observer));
        });
    }

    /// Reads what `save_migrating_observers` wrote, and makes room for them.
    pub fn read_migrating_observers(
        &mut self,
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &Storage,
        mut new_realm: impl FnMut(u32) -> Result<u32>,
        scratch: Memory,
    ) -> Result<MigratingObservers> {
        const INVALID: &str = "an exported observer is invalid";
        let mut all = scratch.buffer::<MigratingObserver>();
        for _ in 0..input.count(size_of::<u64>())? {
            let id: u64 = input.get()?;
            let mut observer = Observer::load(input, ids, schema, storage, self.memory)?;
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
            let mut follows = scratch.buffer();
            let mut exceptions = scratch.buffer();
            let mut seen = self.memory.buffer();
            input.extend(&mut follows, Ok)?;
            input.extend(&mut exceptions, |(user_id, bits): (u64, u8)| {
                sound(bits < (HIDDEN | SHOWN), INVALID).map(|()| (user_id, bits))
            })?;
            input.extend(&mut seen, |user_id| {
                Ok(RememberedEntity { entity: Entity::NONE, user_id, depth: 0, is_gone: false })
            })?;
            let waiting = self.observers.absent.get(id).map_or(0, |it| it.exceptions.len());
            observer.exceptions.reserve(exceptions.len() + observer.hidden_ids.len() + waiting)?;
            observer.hidden_ids.reserve(exceptions.len())?;
            all.push(MigratingObserver { id, observer, follows, exceptions, seen })?;
        }
        within(
            "the number of observers and triggers",
            self.observers.len() + all.len(),
            OBSERVERS,
        )?;
        self.observers.all.reserve(all.len())?;
        let spectators = all.iter().filter(|it| it.observer.spectates.is_some());
        self.observers.spectators.reserve(spectators.count())?;
        self.clients.remembered_views.reserve(all.len())?;
        Ok(MigratingObservers(all))
    }

    /// Asks the merger to look up the user ids that the migrating observers refer to, and every
    /// observer's `hidden_ids`.
    pub fn want_user_ids(
        &self,
        MigratingObservers(all): &MigratingObservers,
        merger: &mut Merger,
    ) -> Fallible {
        for MigratingObserver { follows, exceptions, seen, .. } in all.iter() {
            let named = follows.iter().map(|it| it.1).chain(exceptions.iter().map(|it| it.0));
            named
                .chain(seen.iter().map(|it| it.user_id))
                .try_for_each(|user_id| merger.want(user_id))?;
        }
        let earlier = self.observers.iter().map(|(_, observer)| observer);
        let observers = earlier.chain(all.iter().map(|migrating| &migrating.observer));
        observers.flat_map(|it| it.hidden_ids.iter()).try_for_each(|&user_id| merger.want(user_id))
    }

    /// Adds the migrating observers, and applies every observer's `hidden_ids`. `prepare_merge`
    /// must have reserved the room.
    pub fn finish_migration(
        &mut self,
        MigratingObservers(mut all): MigratingObservers,
        storage: &Storage,
        merger: &Merger,
    ) {
        all.reverse();
        while let Some(migrating) = all.pop() {
            self.add_migrating_observer(migrating, storage, merger);
        }
        for position in 0..self.observers.len() {
            for at in 0..self.observers[position].1.hidden_ids.len() {
                let (id, observer) = &self.observers[position];
                let entity = merger.named(observer.hidden_ids[at]);
                if entity != Entity::NONE {
                    self.add_exception(*id, entity, HIDDEN);
                }
            }
        }
    }

    fn add_migrating_observer(
        &mut self,
        MigratingObserver { id, mut observer, follows, exceptions, mut seen }: MigratingObserver,
        storage: &Storage,
        merger: &Merger,
    ) {
        const ROOM: &str = "room was reserved";
        for &(number, user_id) in follows.iter() {
            let target = storage
                .records
                .find(merger.named(user_id))
                .filter(|at| storage[at.chunk()].is_positioned());
            if let Some((position, at)) = observer.viewpoint_position(number).zip(target) {
                let viewpoint = &mut observer.viewpoints[position];
                viewpoint.follows = storage.entity_at(at);
                viewpoint.realm = NO_REALM;
            }
        }
        for &(user_id, bits) in exceptions.iter() {
            if bits & HIDDEN != 0 && !observer.hidden_ids.contains(&user_id) {
                observer.hidden_ids.push_reserved(user_id);
            }
        }
        let absent = self.observers.absent.remove(id);
        for &(entity, bits) in absent.iter().flat_map(|absent| absent.exceptions.iter()) {
            observer.exceptions.position_or_add(entity, || bits).expect(ROOM);
        }
        self.observers.spectators.set(id, observer.spectates);
        self.observers.all.position_or_add(id, || observer).expect(ROOM);
        for &(user_id, bits) in exceptions.iter() {
            let entity = merger.named(user_id);
            // An entity that this world already hid from the absent observer stays hidden.
            let stays_hidden =
                absent.as_ref().is_some_and(|absent| absent.exceptions.get(entity).is_some());
            if entity != Entity::NONE {
                self.add_exception(id, entity, if stays_hidden { bits & OWNED } else { bits });
            }
        }

        for remembered in seen.iter_mut() {
            remembered.entity = merger.named(remembered.user_id);
            if remembered.entity != Entity::NONE {
                remembered.depth = self.family.ancestors(remembered.entity.number()).count() as u8;
            }
        }
        self.clients.forget(id);
        if !seen.is_empty() {
            self.clients.remembered_views.position_or_add(id, || seen).expect(ROOM);
        }
    }
}
