//! Interests in saves and exports. An export holds only the settings of entities, and the observers
//! that migrate with them.
//!
//! Saved bytes are not trusted: a load checks what it reads, and refuses a state that is
//! impossible.

mod format_1;
mod migration;
mod observers;
mod settings;
mod views;

pub use self::migration::MigratingObservers;
use super::Interest;
use super::observers::Observer;
use super::options::Options;
use super::updates::Updates;
use crate::base::error::{Result, is_length};
use crate::base::limits::OBSERVERS;
use crate::base::memory::{Map, Memory};
use crate::base::wire::{Reader, Writer, sound};
use crate::query::Space;
use crate::schema::{Schema, Translation};
use crate::storage::{Entity, SavedGroups, Storage};

/// The entities whose settings are being read.
pub struct LoadedEntities<'a> {
    pub groups: &'a SavedGroups<'a>,
    /// In an import, the new handle for each old one.
    pub renamed: Option<&'a Map<Entity, Entity>>,
}

impl LoadedEntities<'_> {
    /// The living entity that a stored handle stands for.
    fn find(&self, storage: &Storage, stored: Entity) -> Option<Entity> {
        let entity = self.renamed.map_or(Some(stored), |renamed| renamed.get(stored));
        entity.filter(|&entity| storage.records.find(entity).is_some())
    }
}

impl Interest {
    /// Writes everything except the settings of entities, which `save_settings` writes.
    pub fn save(&self, out: &mut Writer, space: Space) -> Result<()> {
        let Self {
            options,
            updates,
            radius,
            hysteresis,
            rewinds,
            has_sight,
            fog,
            observers,
            clients,
            trigger_events,
            viewpointless_answers,
            settings: _,
            overriders: _,
            family: _,
            memory: _,
            held: _,
            tracking: _,
            must_shrink: _,
            headroom: _,
        } = self;
        options.save(out, *rewinds, *has_sight);
        out.put((*radius, *hysteresis, clients.resolves, *viewpointless_answers));
        updates.save(out);
        fog.save(out);
        clients.save_known(out);
        out.try_each(observers.iter(), |out, (id, observer)| {
            out.put(*id);
            observer.save(out, |viewpoint| viewpoint.current(space.index));
            match &observer.trigger {
                Some(trigger) => {
                    trigger.surroundings.save(out);
                    out.list(trigger.held.iter().copied());
                    trigger_events
                        .iter()
                        .zip(trigger.events.clone())
                        .for_each(|(all, own)| all.save(out, own));
                    Ok(())
                }
                None => clients.save_viewer(out, *id, updates.is_on()),
            }
        })
    }

    /// Reads the output of `save` from `input`, and the output of `save_settings` from `settings`.
    pub fn load(
        input: &mut Reader,
        mut settings: Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &Storage,
        groups: &SavedGroups,
        memory: Memory,
    ) -> Result<Self> {
        let mut interest =
            Options::load(input, ids, memory, |spec| Self::new(memory, schema, spec))?;
        let (radius, hysteresis, resolves, answers): (f64, f64, u64, u64) = input.get()?;
        sound(
            is_length(radius) && is_length(hysteresis) && resolves.max(answers) < 1 << 62,
            "an interest is invalid",
        )?;
        interest.radius = radius;
        interest.hysteresis = hysteresis;
        interest.clients.resolves = resolves;
        interest.viewpointless_answers = answers;
        interest.updates = Updates::load(input, ids, schema, memory)?;
        interest.clients.stamps.start(interest.updates.components.len());

        if input.format > 1 {
            interest.fog.load(input, storage)?;
            sound(interest.has_sight || interest.fog.masks().is_empty(), "an interest is invalid")?;
        }
        let mut old_views = match input.format {
            1 => Some(format_1::Views::read(input, &interest, storage, groups)?),
            _ => interest.clients.load_known(input, storage).map(|()| None)?,
        };
        for _ in 0..input.count(40)? {
            let id = input.get()?;
            let observer = Observer::load(input, ids, schema, storage, memory)?;
            let position = interest.observers.all.position_or_add(id, || observer)?;
            let is_new = position + 1 == interest.observers.len()
                && interest.clients.viewers.position(id).is_none();
            sound(
                is_new && position < OBSERVERS,
                "an observer is there twice, or there are too many",
            )?;
            if let Some(target) = interest.observers[position].1.spectates {
                interest.observers.spectators.reserve(1)?;
                interest.observers.spectators.set(id, Some(target));
            }
            match &mut old_views {
                Some(views) => views.load(input, &mut interest, id, storage)?,
                None => interest.load_view(input, id, storage)?,
            }
        }
        interest.clients.finish_loading();

        let unknown_observer = interest.load_settings(
            &mut settings,
            storage,
            &LoadedEntities { groups, renamed: None },
        )?;
        sound(unknown_observer.is_none(), "a setting is for an unknown observer")?;
        sound(settings.count(56)? == 0, "a save has an exported observer")?;
        settings.finish()?;
        if input.format == 1 {
            format_1::load_depths(input, &mut interest)?;
        }
        // Setting the owners has stamped nothing, since there was no room for stamps yet.
        interest.clients.cover_changes(&interest.updates, storage.records.span())?;
        interest.start_copies(schema, storage);
        Ok(interest)
    }
}
