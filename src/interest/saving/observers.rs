//! The settings of an observer or a trigger, in saves and exports.

use glam::DVec3;

use crate::base::error::{Error, Result, is_length};
use crate::base::limits::VIEWPOINTS;
use crate::base::memory::Memory;
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::{Aabb, Ball, Sector};
use crate::interest::observers::{Observer, Viewpoint, is_factor};
use crate::interest::triggers::{Trigger, TriggerState, TriggerVolume};
use crate::schema::{Schema, Translation};
use crate::storage::{Entity, Filter, Storage};

impl Observer {
    /// Writes the observer's settings, passing each viewpoint through `shown`.
    pub(super) fn save(&self, out: &mut Writer, shown: impl Fn(&Viewpoint) -> Viewpoint) {
        let Self {
            viewpoints,
            had_viewpoint,
            hidden_ids,
            radius,
            hysteresis,
            teams,
            realm,
            factor,
            spectates,
            trigger,
            exceptions: _,
            expected: _,
        } = self;
        out.put((*realm, *teams, *radius, *hysteresis));
        out.put((*had_viewpoint, *factor, *spectates));
        out.list(hidden_ids.iter().copied());
        let Some(Trigger { volume, filter, state, follows, sweep, .. }) = trigger.as_deref() else {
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
        out.put((*state as u8, *follows, *sweep));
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
            (observer.had_viewpoint, observer.factor, observer.spectates) = input.get()?;
            sound(is_factor(observer.factor), INVALID)?;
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
        sound(observer.spectates.is_none(), INVALID)?;
        let mut trigger = Trigger::new(memory, volume.ok_or(Error::Damaged(INVALID))?);
        Filter::load(input, ids, memory, |spec, _| {
            trigger.filter.assign(schema, &spec, std::iter::empty())
        })?;
        if input.format > 1 {
            trigger.state = input.choice(&[
                TriggerState::Active,
                TriggerState::Forgotten,
                TriggerState::Emptied,
            ])?;
            (trigger.follows, trigger.sweep) = input.get()?;
            sound(is_length(trigger.sweep), INVALID)?;
        }
        Ok(Self { trigger: Some(memory.boxed(trigger)?), ..observer })
    }

    fn load_viewpoints(&mut self, input: &mut Reader, storage: &Storage) -> Result<()> {
        for (number, realm, point, follows) in input.list::<(u32, u32, DVec3, Entity)>()? {
            let is_new =
                (number as usize) < VIEWPOINTS && self.viewpoint_position(number).is_none();
            let can_follow =
                storage.records.find(follows).is_some_and(|at| storage[at.chunk()].is_positioned());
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
