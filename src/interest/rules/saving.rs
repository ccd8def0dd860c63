//! The settings of entities, in saves and exports.

use super::{Rules, exception};
use crate::base::error::{Error, Result};
use crate::base::wire::{Reader, Writer, sound};
use crate::interest::observers::{Observer, Observers};
use crate::interest::saving::Arrivals;
use crate::interest::updates::check_factor;
use crate::storage::{Carries, Entity, Storage, Subset};

impl Rules {
    /// Leaves out the exceptions of the `emigrants`, which are sorted.
    pub fn save(
        &self,
        out: &mut Writer,
        storage: &Storage,
        observers: &Observers,
        subset: Subset,
        emigrants: &[u64],
    ) -> Result<()> {
        let Self {
            family,
            ranges,
            global,
            private,
            attached,
            teams,
            allies,
            weights,
            owners: _,
            pruned_at: _,
        } = self;
        [*global, *private, *attached]
            .into_iter()
            .for_each(|mark| storage.save_members(out, mark, subset, None));
        [*teams, *allies, *weights]
            .into_iter()
            .for_each(|mark| storage.save_members(out, mark, subset, mark));
        ranges.save(out, storage, subset);
        family.save_links(out, storage, subset)?;
        // Exceptions that have ended still take part in the order of the others.
        let is_wanted = |&(entity, bits): &(Entity, u8)| match subset {
            Subset::Whole => true,
            Subset::Part(_) => {
                bits != 0 && storage.records.find(entity).is_some_and(|at| subset.contains(at))
            }
        };
        let mut absent = out.memory.buffer();
        absent.extend(observers.absent.iter())?;
        absent.sort_unstable_by_key(|(id, _)| *id);
        let concerned = observers.iter().chain(absent.iter().copied()).filter(|(id, observer)| {
            emigrants.binary_search(id).is_err() && observer.exceptions.iter().any(is_wanted)
        });
        out.each(concerned, |out, (id, observer)| {
            out.put(*id);
            out.list(observer.exceptions.iter().copied().filter(is_wanted));
        });
        Ok(())
    }

    /// Returns the first observer whose settings were left out because the interest lacks it.
    pub fn load(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        observers: &mut Observers,
        arrivals: &Arrivals,
    ) -> Result<Option<u64>> {
        let (groups, mut stranger) = (arrivals.groups, None);
        for mark in [&mut self.global, &mut self.private, &mut self.attached] {
            storage.load_members(
                input,
                groups,
                |storage| storage.marks.ready(mark, Carries::Nothing),
                |_| Ok(0),
            )?;
        }
        for mark in [&mut self.teams, &mut self.allies] {
            storage.load_members(
                input,
                groups,
                |storage| storage.marks.ready(mark, Carries::Bits),
                |input| input.get(),
            )?;
        }
        storage.load_members(
            input,
            groups,
            |storage| storage.marks.ready(&mut self.weights, Carries::Values),
            |input| {
                let weight: f64 = input.get()?;
                sound(check_factor("".into(), weight).is_ok(), "a weight is invalid")
                    .map(|()| weight.to_bits())
            },
        )?;
        self.ranges.load(input, storage, groups)?;
        self.family.load_links(input, storage, arrivals)?;
        let memory = observers.all.memory();
        for _ in 0..input.count(12)? {
            let id = input.get()?;
            let mut exceptions = input.list::<(Entity, u8)>()?;
            if let Some(observer) = observers.all.get_mut(id).filter(|it| it.trigger.is_none()) {
                exceptions
                    .try_for_each(|it| self.load_exception(id, observer, it, storage, arrivals))?;
                continue;
            }
            for (entity, bits) in exceptions {
                let is_gone =
                    arrivals.renamed.is_some() && arrivals.find(storage, entity).is_none();
                if bits & !exception::HIDDEN != 0 && !is_gone {
                    stranger = stranger.or(Some(id));
                }
                if bits & exception::HIDDEN != 0 && !is_gone {
                    let absent = observers.absent.get_or_add(id, || Observer::new(memory))?;
                    self.load_exception(
                        id,
                        absent,
                        (entity, exception::HIDDEN),
                        storage,
                        arrivals,
                    )?;
                }
            }
        }
        Ok(stranger)
    }

    fn load_exception(
        &mut self,
        id: u64,
        observer: &mut Observer,
        (stored, bits): (Entity, u8),
        storage: &Storage,
        arrivals: &Arrivals,
    ) -> Result<()> {
        const IMPOSSIBLE: &str = "an owner or an override is impossible";
        let entity = match arrivals.find(storage, stored) {
            Some(entity) => entity,
            None if arrivals.renamed.is_some() => return Ok(()),
            None if storage.records.has_lived(stored) => stored,
            None => return Err(Error::Damaged(IMPOSSIBLE)),
        };
        let is_owned = bits & exception::OWNED != 0;
        let is_new = observer.exceptions.position(entity).is_none()
            && !(is_owned && self.owners.get(entity).is_some());
        sound(is_new && bits < exception::HIDDEN | exception::SHOWN, IMPOSSIBLE)?;
        self.pruned_at = None;
        observer.exceptions.get_or_add(entity, || bits)?;
        if is_owned {
            self.owners.insert(entity, id)?;
        }
        Ok(())
    }

    /// Drops what an import that failed has set, once storage has taken back its handles.
    pub fn withdraw(&mut self, storage: &mut Storage, observers: &mut Observers, progress: usize) {
        self.family.withdraw(storage, progress);
        for observer in observers.present_and_absent() {
            while let Some(&(entity, _)) =
                observer.exceptions.last().filter(|(entity, _)| !storage.records.has_lived(*entity))
            {
                observer.exceptions.remove(entity);
                self.owners.remove(entity);
            }
        }
    }

    /// Writes what earlier settings and resolves have left that later results go by.
    pub fn save_progress(&self, out: &mut Writer, storage: &Storage) -> Result<()> {
        out.list(self.ranges.bounds(storage));
        self.family.save_changes(out, storage)
    }

    pub fn load_progress(&mut self, input: &mut Reader, storage: &mut Storage) -> Result<()> {
        self.ranges.load_bounds(input, storage)?;
        self.family.load_changes(input, storage)
    }
}
