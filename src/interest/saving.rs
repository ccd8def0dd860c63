//! Interests in saves and exports. An export holds only the rules.

use glam::DVec3;

use super::Interest;
use super::observers::{Life, Observer, Trigger, TriggerVolume, Viewpoint};
use super::options::Options;
use super::updates::Updates;
use crate::base::error::{Error, Result, is_length};
use crate::base::limits::{OBSERVERS, VIEWPOINTS};
use crate::base::memory::{Map, Memory};
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::{Aabb, Ball, Sector};
use crate::schema::{Schema, Translation};
use crate::storage::{Entity, Filter, Groups, Storage};

/// The entities that settings are read for.
pub struct Arrivals<'a> {
    pub groups: &'a Groups<'a>,
    /// In an import, the new handle for each old one.
    pub renamed: Option<&'a Map<Entity, Entity>>,
}

impl Arrivals<'_> {
    /// The living entity that a stored handle stands for.
    pub(super) fn find(&self, storage: &Storage, stored: Entity) -> Option<Entity> {
        let entity = self.renamed.map_or(Some(stored), |renamed| renamed.get(stored));
        entity.filter(|&entity| storage.records.find(entity).is_some())
    }
}

impl Observer {
    /// Writes its settings, with each viewpoint as `shown`.
    pub(super) fn save(&self, out: &mut Writer, shown: impl Fn(&Viewpoint) -> Viewpoint) {
        let Self {
            viewpoints,
            had_viewpoint,
            hidden_ids,
            radius,
            hysteresis,
            teams,
            realm,
            trigger,
            outcome: _,
            exceptions: _,
            inherited: _,
            updated_at: _,
        } = self;
        out.put((*realm, *teams, *radius, *hysteresis));
        out.put(*had_viewpoint);
        out.list(hidden_ids.iter().copied());
        let Some(Trigger { volume, filter, life }) = trigger.as_deref() else {
            out.put(0u8);
            return out.list(viewpoints.iter().map(shown).map(
                |Viewpoint { number, realm, point, follows }| (number, realm, point, follows),
            ));
        };
        match *volume {
            TriggerVolume::Sphere(Sector { ball, ignored, cone: _ }) => {
                out.put((1u8, ball.centre, ball.radius, ignored.map_or(0, |axis| axis as u8 + 1)))
            }
            TriggerVolume::Box(bounds) => out.put((2u8, bounds)),
        }
        filter.save(out, 0);
        out.put(*life as u8);
    }

    pub(super) fn load(
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &Storage,
        memory: Memory,
    ) -> Result<Self> {
        const INVALID: &str = "an observer or a trigger is invalid";
        let realm = input.get()?;
        let teams = if input.format == 1 { Some(input.get()?) } else { input.get()? };
        let (radius, hysteresis): (Option<f64>, Option<f64>) = input.get()?;
        sound(radius.into_iter().chain(hysteresis).all(is_length), INVALID)?;
        let mut observer = Self { realm, teams, radius, hysteresis, ..Self::new(memory) };
        if input.format > 1 {
            observer.had_viewpoint = input.get()?;
            input.extend(&mut observer.hidden_ids, Ok)?;
        }
        let volume = match input.choice(&[0, 1, 2])? {
            0 => return observer.load_viewpoints(input, storage).map(|()| observer),
            1 => {
                let (centre, radius): (DVec3, f64) = input.get()?;
                let ignored = input.choice(&[None, Some(0), Some(1), Some(2)])?;
                let sector = Sector { ball: Ball { centre, radius }, ignored, cone: None };
                (centre.is_finite() && is_length(radius)).then_some(TriggerVolume::Sphere(sector))
            }
            _ => Some(input.get()?).filter(Aabb::is_valid).map(TriggerVolume::Box),
        };
        let mut trigger = Trigger::new(memory, volume.ok_or(Error::Damaged(INVALID))?);
        Filter::load(input, ids, memory, |spec, _| {
            trigger.filter.assign(schema, &spec, std::iter::empty())
        })?;
        if input.format > 1 {
            trigger.life = input.choice(&[Life::Active, Life::Forgotten, Life::Emptied])?;
        }
        Ok(Self { trigger: Some(memory.boxed(trigger)?), ..observer })
    }

    fn load_viewpoints(&mut self, input: &mut Reader, storage: &Storage) -> Result<()> {
        for (number, realm, point, follows) in input.list::<(u32, u32, DVec3, Entity)>()? {
            let is_new =
                (number as usize) < VIEWPOINTS && self.viewpoint_position(number).is_none();
            let can_follow = storage
                .records
                .find(follows)
                .is_some_and(|at| storage[at.cluster()].is_positioned());
            sound(
                is_new && point.is_finite() && (can_follow || follows == Entity::NONE),
                "a viewpoint is invalid",
            )?;
            self.viewpoints.push(Viewpoint { number, realm, point, follows })?;
            self.had_viewpoint = true;
        }
        Ok(())
    }
}

impl Interest {
    /// Writes all but what `Rules::save` does.
    pub fn save(&self, out: &mut Writer, storage: &Storage) -> Result<()> {
        let Self {
            journal,
            options,
            radius,
            hysteresis,
            observers,
            rules,
            updates,
            published,
            resolves,
            viewpointless_answers,
            memory: _,
            spare: _,
            must_shrink: _,
            pledge: _,
        } = self;
        options.save(out);
        out.put((*radius, *hysteresis, *resolves, *viewpointless_answers));
        updates.save(out, storage);
        storage.journal(*journal).save(out)?;
        out.each(observers.iter(), |out, (id, observer)| {
            out.put(*id);
            observer.save(out, Viewpoint::clone);
            published.save(out, &observer.outcome);
            out.put(observer.updated_at);
            out.list(observer.inherited.iter().copied());
        });
        rules.save_progress(out, storage)
    }

    /// Reads what `save` wrote, and from `rules` what `Rules::save` did.
    pub fn load(
        input: &mut Reader,
        mut rules: Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &mut Storage,
        groups: &Groups,
        memory: Memory,
    ) -> Result<Self> {
        let mut interest =
            Options::load(input, ids, memory, |spec| Self::new(memory, schema, storage, spec))?;
        let (radius, hysteresis, resolves, answers): (f64, f64, u64, u64) = input.get()?;
        sound(
            is_length(radius) && is_length(hysteresis) && resolves.max(answers) < 1 << 62,
            "an interest is invalid",
        )?;
        interest =
            Self { radius, hysteresis, resolves, viewpointless_answers: answers, ..interest };
        interest.updates = Updates::load(input, ids, schema, storage, groups, memory)?;
        storage.load_journal(interest.journal, input)?;
        for position in 0..input.count(56)? {
            let (id, mut observer) =
                (input.get()?, Observer::load(input, ids, schema, storage, memory)?);
            observer.outcome = interest.published.load(
                input,
                storage.journal(interest.journal),
                interest.updates.is_on() && observer.trigger.is_none(),
            )?;
            observer.updated_at = input.get()?;
            input.extend(&mut observer.inherited, |(entity, user_id)| {
                sound(
                    entity == Entity::NONE || storage.records.has_lived(entity),
                    "an observer saw what never was",
                )
                .map(|()| (entity, user_id))
            })?;
            let is_new = interest.observers.all.position_or_add(id, || observer)? == position;
            sound(
                is_new && position < OBSERVERS,
                "an observer is there twice, or there are too many",
            )?;
        }
        let stranger = interest.rules.load(
            &mut rules,
            storage,
            &mut interest.observers,
            &Arrivals { groups, renamed: None },
        )?;
        sound(stranger.is_none(), "a setting is for an unknown observer")?;
        sound(rules.count(56)? == 0, "a save has an exported observer")
            .and_then(|()| rules.finish())?;
        interest.rules.load_progress(input, storage).map(|()| interest)
    }
}
