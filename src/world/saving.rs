//! Saves and loads a whole world. An export has the same first four sections.

use super::file::{self, Contents};
use super::{State, World};
use crate::base::error::{Error, Result};
use crate::base::host::Output;
use crate::base::id::IdKind;
use crate::base::limits;
use crate::base::wire::{Reader, Writer, sound};
use crate::dispatch::Schedule;
use crate::geometry::Plane;
use crate::interest::Interest;
use crate::query::Contacts;
use crate::schema::{Conversion, SetId, Translation};
use crate::storage::{Loading, SavedGroups, Subset, TableList};

impl World {
    /// Writes the sections that saves and exports have in common.
    pub(super) fn save_entities(
        &self,
        out: &mut Writer,
        subset: Subset,
        is_wanted: impl Fn(u32) -> bool,
        interests: &[u32],
        observers: &[u64],
    ) -> Result<TableList> {
        let Self { schema, state, .. } = self;
        let named = matches!(subset, Subset::Whole).then(|| state.histories.tables());
        let tables =
            TableList::new(&state.storage, subset, named.into_iter().flatten(), out.memory)?;
        out.section(|out| {
            out.put(state.realms.plane.map_or(0, |plane| plane as u8 + 1));
            schema.save(out, &is_wanted)
        });
        out.section(|out| state.storage.save_entities(out, schema, subset, &tables))?;
        out.section(|out| {
            let sets = &state.storage.sets;
            out.each(sets.ids().filter(|set| is_wanted(set.public())), |out, set| {
                out.put(set.public());
                sets[set].save(out, subset);
            });
            state.storage.flags.lost_position.save(out, subset);
        });
        out.section(|out| {
            out.try_each(interests, |out, &id| {
                let interest = state.interests.get(id)?;
                out.put(state.interests.ids().filter(|&older| older < id).count() as u32);
                out.section(|out| {
                    interest.save_settings(out, &state.storage, subset, observers)?;
                    interest.save_migrating_observers(out, self.space(), observers);
                    Ok(())
                })
            })
        })?;
        Ok(tables)
    }

    pub fn save(&mut self, bytes: Output<u8>) -> Result<u64> {
        self.check_committed()?;
        file::write(Writer::new(bytes, self.runtime.memory), Contents::World, |out| {
            let interests = arrayvec::ArrayVec::<_, { limits::INTERESTS }>::from_iter(
                self.state.interests.ids(),
            );
            let tables = self.save_entities(out, Subset::Whole, |_| true, &interests, &[])?;
            let State {
                storage,
                histories,
                index,
                realms,
                interests,
                contacts,
                tiers,
                schedules,
                events,
            } = &self.state;
            out.section(|out| storage.save(out, index));
            out.section(|out| realms.save(out))?;
            out.section(|out| histories.save(out, storage, &tables))?;
            out.section(|out| {
                interests.save(out, |out, interest| interest.save(out, self.space()))
            })?;
            out.section(|out| tiers.save(out, realms))?;
            out.section(|out| schedules.save(out, |out, schedule| schedule.save(out, storage)))?;
            out.section(|out| events.save(out));
            out.section(|out| {
                contacts.save(out, |out, list| {
                    list.save(out);
                    Ok(())
                })
            })?;
            out.section(|out| index.save(out))
        })
    }

    pub fn load(&mut self, bytes: &[u8], conversions: &[Conversion]) -> Result<()> {
        let (Contents::World, mut input) = file::open(bytes)? else { return Err(Error::NotAWorld) };
        let mut definitions = input.section()?;
        let plane = read_plane(&mut definitions)?;
        let state = self.registering(|world| {
            let ids = world.schema.match_saved(definitions, conversions)?;
            // Format 1 had all 2D fields in x and y.
            let plane = plane.or((input.format == 1 && ids.has_2d_field).then_some(Plane::Xy));
            world.schema.set_plane(plane.unwrap_or_default());
            let mut state = world.read_state(input, &ids, conversions)?;
            state.realms.plane = plane.or(state.realms.plane_of_first_grid());
            let has_clients = world.state.interests.iter().any(|(_, it)| it.has_observers());
            if has_clients {
                world.scratch.rollback.compare(&world.schema, &world.state, &state)?;
            }
            Ok((state, has_clients))
        });
        self.schema.set_plane(self.plane());
        let (mut state, has_clients) = state?;
        if has_clients {
            self.scratch.rollback.keep_clients(&self.schema, &mut self.state, &mut state);
        }
        self.swap_state(&mut state);
        Ok(())
    }

    fn read_state(
        &mut self,
        mut input: Reader,
        ids: &Translation,
        conversions: &[Conversion],
    ) -> Result<State> {
        let memory = self.runtime.memory;
        let level = self.runtime.level;
        let schema = &mut self.schema;
        let mut groups = SavedGroups::read(input.section()?, ids, conversions, schema, memory)?;
        let mut sets = input.section()?;
        let mut rules = input.section()?;
        let mut state = State::new(memory)?;
        state.cover(schema)?;
        let State {
            storage,
            histories,
            realms,
            interests,
            contacts,
            tiers,
            schedules,
            events,
            index,
        } = &mut state;
        let kept = storage.load(input.section()?, &groups, schema)?;
        each_set(&mut sets, ids, |set, input| {
            groups.each_member(input, |id, slots, _| {
                storage.prepare_set(SetId::at(set))?;
                storage.set_members(
                    SetId::at(set),
                    id,
                    storage.sets[SetId::at(set)].get(id) | slots,
                );
                Ok(())
            })
        })?;
        storage.load_lost_position(&mut sets, &groups, schema)?;
        sets.finish()?;
        let mut old_cells = memory.scratch().buffer();
        realms.load(input.section()?, storage, &mut old_cells)?;
        input.within_section(|input| {
            histories.load(input, storage, &mut Loading { ids, schema, groups: &mut groups })
        })?;
        let count = rules.count(8)?;
        input.within_section(|input| {
            interests.load(input, limits::INTERESTS, |input| {
                let (_, settings) = next_settings(&mut rules, 0)?;
                Interest::load(input, settings, ids, schema, storage, &groups, memory)
            })
        })?;
        sound(count == interests.len(), "it miscounts its interests")?;
        rules.finish()?;
        input.within_section(|input| tiers.load(input, realms, &old_cells))?;
        input.within_section(|input| {
            schedules.load(input, limits::SCHEDULES, |input| {
                Schedule::load(input, ids, schema, storage, memory)
            })
        })?;
        input.within_section(|input| events.load(input, ids))?;
        if input.format == 1 {
            storage.close_gaps()?;
            state.fill_index(&kept, memory, level)?;
        } else {
            input.within_section(|input| {
                contacts.load(input, limits::CONTACT_LISTS, |input| {
                    Contacts::load(input, ids, schema, memory)
                })
            })?;
            input.within_section(|input| {
                let item = |number| {
                    storage.item(storage.records.find_by_index(number)?, || kept.get(number as u32))
                };
                let count = index.load(input, &item, storage.records.span(), level)?;
                sound(count == storage.positioned, "its index lacks an entity")
            })?;
        }
        state.histories.load_past_index(&state.storage, &mut state.index, level)?;
        state.index.release_scratch();
        input.finish().map(|()| state)
    }
}

/// Reads the plane, which precedes the schema in the first section.
pub(super) fn read_plane(input: &mut Reader) -> Result<Option<Plane>> {
    match input.format {
        1 => Ok(None),
        _ => input.choice(&[None, Some(Plane::Yz), Some(Plane::Xz), Some(Plane::Xy)]),
    }
}

/// Reads one interest's section of entity settings. Also returns the interest's rank in order of
/// creation. Format 1 does not store the rank, so `position` is used.
pub(super) fn next_settings<'a>(
    input: &mut Reader<'a>,
    position: usize,
) -> Result<(usize, Reader<'a>)> {
    let older = if input.format == 1 { position } else { input.get::<u32>()? as usize };
    Ok((older, input.section()?))
}

/// Reads a list of sets. `visit` gets each set's index, and must read its members.
pub(super) fn each_set(
    input: &mut Reader,
    ids: &Translation,
    mut visit: impl FnMut(usize, &mut Reader) -> Result<()>,
) -> Result<()> {
    for _ in 0..input.count(8)? {
        visit(ids.index(IdKind::Set, input.get()?)?, input)?;
    }
    Ok(())
}
