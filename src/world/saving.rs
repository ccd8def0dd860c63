//! Saving a whole world, and loading one. The first four sections are those of an export too.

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
use crate::schema::{MarkId, Translation};
use crate::storage::{Groups, Loading, Subset};

impl World {
    /// Writes the sections that saves and exports have in common.
    pub(super) fn save_entities(
        &mut self,
        out: &mut Writer,
        subset: Subset,
        is_wanted: impl Fn(u32) -> bool,
        interests: &[u32],
        emigrants: &[u64],
    ) -> Result<()> {
        let Self { schema, state, .. } = self;
        out.section(|out| {
            out.put(state.grids.plane.map_or(0, |plane| plane as u8 + 1));
            schema.save(out, &is_wanted)
        });
        out.section(|out| state.storage.save_entities(out, schema, subset))?;
        out.section(|out| {
            let sets = schema
                .set_marks()
                .filter_map(|mark| Some((mark.set().filter(|&id| is_wanted(id))?, mark)));
            out.each(sets, |out, (id, mark)| {
                out.put(id);
                state.storage.save_members(out, [mark], subset, None);
            });
            state.storage.save_members(out, state.storage.unplaced, subset, None);
        });
        let state = &self.state;
        out.section(|out| {
            out.try_each(interests, |out, &id| {
                let interest = state.interests.get(id)?;
                out.put(state.interests.ids().filter(|&older| older < id).count() as u32);
                out.section(|out| {
                    interest.save_settings(out, &state.storage, subset, emigrants)?;
                    interest.save_emigrants(out, self.space(), emigrants);
                    Ok(())
                })
            })
        })
    }

    pub fn save(&mut self, bytes: Output<u8>) -> Result<u64> {
        self.check_committed()?;
        file::write(Writer::new(bytes, self.runtime.memory), Contents::World, |out| {
            let interests = arrayvec::ArrayVec::<_, { limits::INTERESTS }>::from_iter(
                self.state.interests.ids(),
            );
            self.save_entities(out, Subset::Whole, |_| true, &interests, &[])?;
            let State {
                storage,
                histories,
                index,
                grids,
                interests,
                tiers,
                schedules,
                events,
                set_members: _,
            } = &self.state;
            out.section(|out| storage.save(out));
            out.section(|out| grids.save(out, storage))?;
            out.section(|out| histories.save(out, storage))?;
            out.section(|out| {
                interests.save(out, |out, interest| interest.save(out, self.space()))
            })?;
            out.section(|out| tiers.save(out, grids));
            out.section(|out| schedules.save(out, |out, schedule| schedule.save(out, storage)))?;
            out.section(|out| events.save(out));
            out.section(|out| index.save(out))
        })
    }

    pub fn load(&mut self, bytes: &[u8]) -> Result<()> {
        let (Contents::World, mut input) = file::open(bytes)? else { return Err(Error::NotAWorld) };
        let mut definitions = input.section()?;
        let plane = read_plane(&mut definitions)?;
        let state = self.registering(|world| {
            let ids = world.schema.adopt(definitions)?;
            // Format 1 had all 2D fields in x and y.
            let plane = plane.or((input.format == 1 && ids.has_2d_field).then_some(Plane::Xy));
            world.schema.set_plane(plane.unwrap_or_default());
            let mut state = world.read_state(input, &ids)?;
            state.grids.plane = plane.or(state.grids.plane_of_first_grid());
            world.scratch.migration.cover(state.storage.clusters.len())?;
            let has_clients = world.state.interests.iter().any(|(_, it)| it.has_observers());
            if has_clients {
                world.scratch.rollback.compare(&world.schema, &world.state, &state)?;
            }
            Ok((state, has_clients))
        });
        self.schema.set_plane(self.plane());
        let (mut state, has_clients) = state?;
        if has_clients {
            self.scratch.rollback.keep_audiences(&mut self.state, &mut state);
        }
        self.swap_state(&mut state);
        Ok(())
    }

    fn read_state(&mut self, mut input: Reader, ids: &Translation) -> Result<State> {
        let (memory, level) = (self.runtime.memory, self.runtime.level);
        let groups = Groups::read(input.section()?, ids, &mut self.schema, memory)?;
        let schema = &self.schema;
        let (mut sets, mut rules, mut state) =
            (input.section()?, input.section()?, State::new(memory)?);
        state.cover(schema)?;
        let State {
            storage,
            histories,
            grids,
            interests,
            tiers,
            schedules,
            events,
            set_members: _,
            index,
        } = &mut state;
        storage.load(input.section()?, &groups, schema, level)?;
        each_set(&mut sets, ids, |set, input| {
            storage.load_members(input, &groups, |_| Ok(MarkId::of_set(set)), |_| Ok(0))
        })?;
        storage.load_unplaced(&mut sets, &groups, schema)?;
        sets.finish()?;
        grids.load(input.section()?, storage, level)?;
        input.within_section(|input| {
            histories.load(input, storage, &Loading { ids, schema, groups: &groups })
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
        input.within_section(|input| tiers.load(input, grids))?;
        input.within_section(|input| {
            schedules.load(input, limits::SCHEDULES, |input| {
                Schedule::load(input, ids, schema, storage, memory)
            })
        })?;
        input.within_section(|input| events.load(input, ids))?;
        if input.format == 1 {
            state.fill_index(memory, level)?;
        } else {
            input.within_section(|input| {
                let item = |number| storage.item(storage.records.find_by_index(number)?);
                let count = index.load(input, &item, storage.records.span(), level)?;
                sound(count == storage.positioned, "its index lacks an entity")
            })?;
        }
        state.histories.load_trails(&state.storage, &mut state.index, level)?;
        state.index.release_scratch();
        state.count_set_members(schema);
        input.finish().map(|()| state)
    }
}

/// Reads what the first section has before the schema.
pub(super) fn read_plane(input: &mut Reader) -> Result<Option<Plane>> {
    match input.format {
        1 => Ok(None),
        _ => input.choice(&[None, Some(Plane::Yz), Some(Plane::Xz), Some(Plane::Xy)]),
    }
}

/// The settings of entities in the interest at a position of the list, after how many interests of its world were
/// older. Format 1 has only the position to go by.
pub(super) fn next_settings<'a>(
    input: &mut Reader<'a>,
    position: usize,
) -> Result<(usize, Reader<'a>)> {
    let older = if input.format == 1 { position } else { input.get::<u32>()? as usize };
    Ok((older, input.section()?))
}

/// Shows the index of each set of a list, with the reader for its members.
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
