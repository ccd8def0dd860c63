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
    pub fn want_all(&self, merger: &mut Merger) -> Fallible {
        self.0.iter().try_for_each(|Emigrant { observer, follows, exceptions, .. }| {
            let seen = observer.inherited.iter().map(|&(_, user_id)| user_id);
            seen.chain(follows.iter().map(|it| it.1))
                .chain(exceptions.iter().map(|it| it.0))
                .try_for_each(|user_id| merger.want(user_id))
        })
    }

    pub fn exceptions(&self) -> usize {
        self.0.iter().map(|emigrant| emigrant.exceptions.len()).sum()
    }
}

impl Interest {
    /// Writes those of some observers that it has.
    pub fn save_emigrants(&self, out: &mut Writer, storage: &Storage, ids: &[u64]) {
        let user_id = |entity| storage.records.find(entity).map(|at| storage.user_id_at(at));
        let journal = storage.journal(self.journal);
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
            out.list(
                observer
                    .exceptions
                    .iter()
                    .filter(|it| it.1 != 0)
                    .filter_map(|&(entity, bits)| Some((user_id(entity)?, bits))),
            );
            let seen = self.masks(&observer.outcome.seen).iter().flat_map(|&(id, slots)| {
                let stayed = bits::ones(slots & !journal.departed(id))
                    .map(move |slot| storage[id].user_id(slot));
                stayed.chain(journal.of(id, slots).map(|departure| departure.user_id))
            });
            out.list(seen.chain(observer.inherited.iter().map(|it| it.1)));
        });
    }

    /// Reads what `save_emigrants` wrote, and makes room for them. All their realms become one.
    pub fn read_emigrants(
        &mut self,
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &Storage,
        realm: u32,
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
            realms.filter(|own| **own != NO_REALM).for_each(|own| *own = realm);
            let (mut follows, mut exceptions) = (scratch.buffer(), scratch.buffer());
            input.extend(&mut follows, Ok)?;
            input.extend(&mut exceptions, |(user_id, bits): (u64, u8)| {
                sound(bits < exception::HIDDEN | exception::SHOWN, INVALID)
                    .map(|()| (user_id, bits))
            })?;
            input.extend(&mut observer.inherited, |user_id| Ok((Entity::NONE, user_id)))?;
            observer.exceptions.reserve(exceptions.len())?;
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

    /// Adds them. `Rules::prepare_merge` has made room for what they own.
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
            let position =
                self.observers.all.position_or_add(id, || observer).expect("room was reserved");
            for &(user_id, bits) in
                exceptions.iter().filter(|it| merger.named(it.0) != Entity::NONE)
            {
                self.rules.add_exception(
                    &mut self.observers,
                    position,
                    merger.named(user_id),
                    bits,
                );
            }
        }
    }
}
