//! The settings of entities, in saves and exports.

use super::LoadedEntities;
use crate::base::bits;
use crate::base::error::{Error, Result, is_length};
use crate::base::memory::Buffer;
use crate::base::sorting::SmallSort;
use crate::base::wire::{Reader, Wire, Writer, sound};
use crate::interest::Interest;
use crate::interest::exceptions::{HIDDEN, OWNED, SHOWN};
use crate::interest::fog::Eye;
use crate::interest::observers::Observer;
use crate::interest::settings::{NO_TEAM, Settings};
use crate::interest::updates::check_factor;
use crate::storage::{Entity, Location, Storage, Subset};

const BAD_LINK: &str = "a link to a parent is impossible";
const BAD_EXCEPTION: &str = "an owner or an override is impossible";

/// An entity that has settings, with its group and slot in the saved bytes.
#[derive(Clone, Copy)]
struct Member<'a> {
    group: u32,
    slot: u32,
    entity: Entity,
    settings: &'a Settings,
}

/// Writes the members for which there is a value.
fn save_values<T: Wire>(
    out: &mut Writer,
    members: &[Member],
    value: impl Fn(&Member) -> Option<T>,
) {
    let slots = |group: &[Member]| {
        group.iter().fold(0, |slots, it| slots | (u64::from(value(it).is_some()) << it.slot))
    };
    let groups = members.chunk_by(|a, b| a.group == b.group).map(|group| (group, slots(group)));
    out.each(groups.filter(|&(_, slots)| slots != 0), |out, (group, slots)| {
        out.put((group[0].group, slots));
        group.iter().filter_map(&value).for_each(|value| out.put(value));
    });
}

fn save_flags(out: &mut Writer, members: &[Member], is_set: fn(&Settings) -> bool) {
    save_values(out, members, |member| is_set(member.settings).then_some([0u8; 0]));
}

impl Interest {
    /// Lists the entities of `subset` that have settings or sight, in their saved order.
    fn members(
        &self,
        out: &Writer,
        storage: &Storage,
        subset: Subset,
    ) -> Result<Buffer<Member<'_>>> {
        let mut members = out.memory.buffer();
        let mut add = |group, slot, at: Location| {
            let entity = storage.entity_at(at);
            let settings = self.settings.get(entity.number());
            let has_any =
                *settings != Settings::DEFAULT || self.fog.eyes.get(entity.number()).is_some();
            members.push_if(has_any, Member { group, slot, entity, settings })
        };
        match subset {
            Subset::Whole => {
                let eyes = self.fog.eyes.iter().map(|(number, _)| number);
                let others = eyes.filter(|&number| self.settings.own.get(number).is_none());
                let numbers = self.settings.iter().map(|(number, _)| number).chain(others);
                let all =
                    numbers.filter_map(|number| storage.records.find_by_index(number as usize));
                all.into_iter().try_for_each(|at| add(at.chunk().0, at.slot() as u32, at))?;
            }
            Subset::Part(groups) => {
                for (group, &(id, slots)) in (0..).zip(groups) {
                    (0..)
                        .zip(bits::ones(slots))
                        .try_for_each(|(slot, own)| add(group, slot, id.slot(own)))?;
                }
            }
        }
        members.sort_small_by_key(|member| (member.group, member.slot));
        Ok(members)
    }

    /// Writes the settings of the entities in `subset`. It omits the exceptions of the `migrating`
    /// observers, whose ids must be sorted.
    pub fn save_settings(
        &self,
        out: &mut Writer,
        storage: &Storage,
        subset: Subset,
        migrating: &[u64],
    ) -> Result<()> {
        let members = &*self.members(out, storage, subset)?;
        save_flags(out, members, |it| it.is_global);
        save_flags(out, members, |it| it.is_private);
        save_flags(out, members, |it| it.is_attached);
        save_values(out, members, |it| Some(it.settings.teams).filter(|&teams| teams != NO_TEAM));
        save_values(out, members, |it| Some(it.settings.allies).filter(|&allies| allies != 0));
        save_values(out, members, |it| Some(it.settings.weight).filter(|&weight| weight != 1.0));
        save_values(out, members, |it| it.settings.range);

        // Every child has settings, since it has had a parent.
        let parent = |member: &Member| {
            storage.records.find_by_index(self.family.parent(member.entity.number())? as usize)
        };
        let children = members.iter().filter_map(|member| Some((member.entity, parent(member)?)));
        let links = children.clone().filter(|&(_, parent)| subset.contains(parent));
        out.sorted(
            links.map(|(child, parent)| (child, storage.entity_at(parent))),
            |(child, _)| self.family.sibling_order(child.number()),
        )?;
        save_flags(out, members, |it| it.has_had_parent);
        save_values(out, members, |it| {
            self.settings.lost_parents.get(it.entity.number()).filter(|_| it.settings.is_orphan)
        });
        let orphans = children.filter(|&(_, parent)| !subset.contains(parent));
        out.list(orphans.map(|(child, parent)| (child, storage.user_id_at(parent))));

        save_values(out, members, |it| self.fog.eyes.get(it.entity.number()).copied());

        let mut exceptions = out.memory.buffer();
        match subset {
            Subset::Whole => {
                let all = self.observers.iter().chain(self.observers.absent.iter());
                exceptions.extend(all.flat_map(|(id, it)| {
                    it.exceptions.iter().enumerate().map(|(position, &own)| (*id, position, own))
                }))?;
            }
            Subset::Part(_) => {
                for (position, &Member { entity, .. }) in members.iter().enumerate() {
                    exceptions.extend(
                        self.exceptions_for(entity)
                            .map(|(id, bits)| (id, position, (entity, bits))),
                    )?;
                }
            }
        }
        exceptions.retain(|(id, ..)| migrating.binary_search(id).is_err());
        exceptions.sort_small_by_key(|&(id, position, _)| (id, position));
        out.each(exceptions.chunk_by(|a, b| a.0 == b.0), |out, own| {
            out.put(own[0].0);
            out.list(own.iter().map(|&(.., exception)| exception));
        });
        Ok(())
    }

    /// Reads a value for each of some entities. `set` stores the value, and returns whether it is
    /// valid.
    fn load_values<T: Wire>(
        &mut self,
        input: &mut Reader,
        storage: &Storage,
        loaded: &LoadedEntities,
        set: impl Fn(&mut Settings, T) -> bool,
    ) -> Result<()> {
        loaded.groups.each_member(input, |id, slots, input| {
            for number in bits::ones(slots).map(|slot| storage.entity_at(id.slot(slot)).number()) {
                let mut settings = *self.settings.get(number);
                sound(set(&mut settings, input.get()?), "a weight or a range is invalid")?;
                self.load_edit(number, |own| *own = settings)?;
            }
            Ok(())
        })
    }

    fn load_flags(
        &mut self,
        input: &mut Reader,
        storage: &Storage,
        loaded: &LoadedEntities,
        flag: fn(&mut Settings) -> &mut bool,
    ) -> Result<()> {
        self.load_values(input, storage, loaded, |settings, _: [u8; 0]| {
            *flag(settings) = true;
            true
        })
    }

    fn load_edit(&mut self, number: u32, edit: impl FnOnce(&mut Settings)) -> Result<()> {
        self.settings.reserve_for(std::iter::once(number))?;
        self.edit(number, edit);
        Ok(())
    }

    /// Reads what `save_settings` wrote. Returns the first unknown observer whose exceptions had to
    /// be dropped.
    pub fn load_settings(
        &mut self,
        input: &mut Reader,
        storage: &Storage,
        loaded: &LoadedEntities,
    ) -> Result<Option<u64>> {
        self.load_flags(input, storage, loaded, |it| &mut it.is_global)?;
        self.load_flags(input, storage, loaded, |it| &mut it.is_private)?;
        self.load_flags(input, storage, loaded, |it| &mut it.is_attached)?;
        self.load_values(input, storage, loaded, |it, teams| {
            it.teams = teams;
            true
        })?;
        self.load_values(input, storage, loaded, |it, allies| {
            it.allies = allies;
            true
        })?;
        self.load_values(input, storage, loaded, |it, weight| {
            it.weight = weight;
            check_factor("".into(), weight).is_ok()
        })?;
        self.load_values(input, storage, loaded, |it, range| {
            it.range.replace(range).is_none() && is_length(range)
        })?;
        self.load_links(input, storage, loaded)?;
        if input.format > 1 {
            self.load_flags(input, storage, loaded, |it| &mut it.has_had_parent)?;
            self.load_orphans(input, storage, loaded)?;
            self.load_eyes(input, storage, loaded)?;
        }
        let mut unknown_observer = None;
        for _ in 0..input.count(12)? {
            let id = input.get()?;
            for (entity, bits) in input.list::<(Entity, u8)>()? {
                sound(bits < (HIDDEN | SHOWN), BAD_EXCEPTION)?;
                // Format 1 also stores exceptions for dead entities, and exceptions with no bits.
                let Some(entity) = loaded.find(storage, entity).filter(|_| bits != 0) else {
                    continue;
                };
                if !self.load_exception(id, entity, bits)? {
                    unknown_observer = unknown_observer.or(Some(id));
                }
            }
        }
        Ok(unknown_observer)
    }

    fn load_eyes(
        &mut self,
        input: &mut Reader,
        storage: &Storage,
        loaded: &LoadedEntities,
    ) -> Result<()> {
        loaded.groups.each_member(input, |id, slots, input| {
            if !self.has_sight {
                sound(loaded.renamed.is_some(), "an interest is invalid")?;
                let problem = "has sight settings, and the interest that takes them has no sight; create it with AMBIT_INTEREST_SIGHT";
                return Err(Error::State { at: "desc.bytes".into(), problem });
            }
            self.fog.eyes.reserve(bits::count(slots), storage.records.span())?;
            for slot in bits::ones(slots) {
                let eye: Eye = input.get()?;
                sound(is_length(eye.radius) && eye.teams != 0, "a sight is invalid")?;
                self.put_eye(storage.entity_at(id.slot(slot)).number(), Some(eye));
            }
            Ok(())
        })
    }

    fn load_links(
        &mut self,
        input: &mut Reader,
        storage: &Storage,
        loaded: &LoadedEntities,
    ) -> Result<()> {
        for (child, parent) in input.list::<(Entity, Entity)>()? {
            let link = loaded.find(storage, child).zip(loaded.find(storage, parent));
            let (child, parent) = link
                .map(|(child, parent)| (child.number(), parent.number()))
                .ok_or(Error::Damaged(BAD_LINK))?;
            sound(
                self.family.parent(child).is_none()
                    && self.family.check_link("".into(), child, parent).is_ok(),
                BAD_LINK,
            )?;
            self.load_edit(child, |settings| settings.has_had_parent = true)?;
            self.family.reserve(2, &storage.records)?;
            self.move_under(child, Some(parent));
        }
        Ok(())
    }

    /// Reads the entities that were orphans already, and then the children whose parents the export
    /// left behind.
    fn load_orphans(
        &mut self,
        input: &mut Reader,
        storage: &Storage,
        loaded: &LoadedEntities,
    ) -> Result<()> {
        let mut add = |child: Entity, user_id: u64| -> Result<()> {
            self.settings.lost_parents.reserve(1)?;
            self.load_edit(child.number(), |settings| settings.is_orphan = true)?;
            Ok(self.settings.lost_parents.insert(child.number(), user_id)?)
        };
        loaded.groups.each_member(input, |id, slots, input| {
            bits::ones(slots)
                .try_for_each(|slot| add(storage.entity_at(id.slot(slot)), input.get()?))
        })?;
        for (child, user_id) in input.list::<(Entity, u64)>()? {
            add(loaded.find(storage, child).ok_or(Error::Damaged(BAD_LINK))?, user_id)?;
        }
        Ok(())
    }

    /// Adds a saved exception. An unknown observer keeps only `HIDDEN`, as an absent observer.
    /// Returns whether all bits were kept.
    fn load_exception(&mut self, id: u64, entity: Entity, bits: u8) -> Result<bool> {
        let is_present =
            self.observers.all.get(id).is_some_and(|observer| observer.trigger.is_none());
        let kept = if is_present { bits } else { bits & HIDDEN };
        if kept != 0 {
            self.settings.reserve_for(std::iter::once(entity.number()))?;
            self.overriders.reserve(1)?;
            if !is_present && self.observers.absent.get(id).is_none() {
                let mut absent = Observer::new(self.memory);
                absent.exceptions.reserve(1)?;
                self.observers.absent.position_or_add(id, || absent)?;
            }
            let exceptions =
                &mut self.observers.present_or_absent_mut(id).expect("it exists").exceptions;
            let has_other_owner =
                kept & OWNED != 0 && self.settings.get(entity.number()).owner.is_some();
            sound(exceptions.get(entity).is_none() && !has_other_owner, BAD_EXCEPTION)?;
            exceptions.reserve(1)?;
            self.put_exception(id, entity, kept);
        }
        Ok(kept == bits)
    }
}
