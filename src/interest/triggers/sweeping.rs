//! Swept triggers. Each remembers where the entities around it were, so that the next resolve can
//! tell which of them have passed right through.

use glam::DVec3;

use super::{Placement, Trigger, TriggerVolume};
use crate::base::error::Result;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::{Aabb, Volume, has_crossed};
use crate::interest::reason::Reason;
use crate::query::Space;
use crate::storage::{Entity, NO_REALM};

/// A swept trigger's record of the last resolve.
pub struct Surroundings {
    /// Where the trigger was.
    pub realm: u32,
    pub centre: DVec3,
    /// The entities within `sweep` of the trigger, sorted, each with its centre.
    pub entities: Buffer<(Entity, DVec3)>,
}

mirror!(Surroundings { realm, centre, entities });

impl Surroundings {
    pub fn new(memory: Memory) -> Self {
        Self { realm: NO_REALM, centre: DVec3::ZERO, entities: memory.buffer() }
    }

    pub fn save(&self, out: &mut Writer) {
        let Self { realm, centre, entities } = self;
        out.put((*realm, *centre));
        out.list(entities.iter().copied());
    }

    pub fn load(&mut self, input: &mut Reader) -> Result<()> {
        (self.realm, self.centre) = input.get()?;
        input.extend(&mut self.entities, Ok)?;
        sound(self.entities.is_sorted_by(|a, b| a.0 < b.0), "a trigger is invalid")
    }
}

impl TriggerVolume {
    pub(super) fn centre(self) -> DVec3 {
        match self {
            Self::Sphere(sector) => sector.ball.centre,
            Self::Box(bounds) => bounds.centre(),
        }
    }

    pub(super) fn grown(self, margin: f64) -> Self {
        match self {
            Self::Sphere(sector) => {
                Self::Sphere(sector.reaching((sector.ball.radius + margin).min(f64::MAX)))
            }
            Self::Box(bounds) => Self::Box(bounds.grown(margin).intersection(&Aabb::EVERYTHING)),
        }
    }
}

impl Trigger {
    /// The handles and user ids of the entities that the trigger did not hold at the last resolve,
    /// and whose paths have touched it since.
    pub(super) fn crossing_entities(
        &self,
        space: Space,
        placement: Placement,
    ) -> impl Iterator<Item = (Entity, u64)> {
        let Surroundings { realm, centre, entities } = &self.surroundings;
        let own_step = placement.volume.centre() - *centre;
        let outline = match placement.volume {
            TriggerVolume::Sphere(sector) => sector.bounding_primitive(),
            TriggerVolume::Box(bounds) => bounds.bounding_primitive(),
        };
        let is_ignored = outline.core.lo.cmpeq(DVec3::MIN) & outline.core.hi.cmpeq(DVec3::MAX);
        let candidates = if *realm == placement.realm { &entities[..] } else { &[] };
        let mut held = self.held.iter().map(|&(entity, _)| entity).peekable();
        candidates.iter().filter_map(move |&(entity, was)| {
            while held.next_if(|&other| other < entity).is_some() {}
            if held.peek() == Some(&entity) {
                return None;
            }
            let place = space.index.find(entity.0)?;
            let forest = space.index.forest_of(place);
            let shape = forest.shape(place);
            let step = DVec3::select(is_ignored, DVec3::ZERO, shape.centre() - was - own_step);
            let counts = step.length() > 0.0
                && step.length() <= self.sweep
                && has_crossed(&shape, step, &outline)
                && self.reason(space, Some(placement), entity) == Reason::Distance;
            counts.then(|| (entity, forest.user_id(place)))
        })
    }
}
