//! Notices. Each makes an entity that has changed a candidate for one observer.

use super::Context;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::interest::changes::Change;
use crate::interest::fog::FogChange;
use crate::interest::roster::Reach;
use crate::interest::scene::{Subject, Whereabouts};
use crate::storage::NO_REALM;

pub struct Notices {
    /// The position of a viewer, and the number of an entity.
    given: Buffer<(u32, u32)>,
    /// Those numbers viewer by viewer, and where each viewer's end.
    numbers: Buffer<u32>,
    ends: Buffer<usize>,
    /// The viewers that the entity at hand concerns.
    viewers: Buffer<u32>,
}

impl Notices {
    pub fn new(memory: Memory) -> Self {
        Self {
            given: memory.buffer(),
            numbers: memory.buffer(),
            ends: memory.buffer(),
            viewers: memory.buffer(),
        }
    }

    pub fn clear(&mut self) {
        self.given.clear();
        self.viewers.clear();
    }

    pub fn give(&mut self, context: Context) -> Fallible {
        for (number, change) in context.scene.interest.tracking.changes.entities.iter() {
            let entity = context.scene.find(*number);
            if change.is_altered {
                self.find_viewers(context, *number)?;
                self.notify(*number)?;
                entity.map_or(Ok(()), |entity| self.notify_newcomers(context, &entity))?;
            } else if let Some(entity) =
                entity.filter(|it| !it.is_child() || it.settings.range.is_some())
            {
                self.find_near_either_end(context, *number)?;
                self.notify(entity.number)?;
            }
        }
        Ok(())
    }

    /// Tells each viewer of what its teams have come to see, or have ceased to.
    pub fn give_for_fog(&mut self, context: Context, changes: &[FogChange]) -> Fallible {
        let Context { scene, looks, .. } = context;
        for change in changes {
            let realm = scene.space.whereabouts(change.number).map(|it| it.realm);
            for (viewer, look) in (0..).zip(looks.all.iter()) {
                let is_there = |realm| looks.is_in(look, realm);
                // One that has left the viewer's realms has given notice for that.
                let is_concerned =
                    look.stance.team_mask() & change.teams != 0 && realm.is_some_and(is_there);
                self.given.push_if(is_concerned, (viewer, change.number))?;
            }
        }
        Ok(())
    }

    /// Gives a notice to each viewer that has been found.
    fn notify(&mut self, number: u32) -> Fallible {
        self.given.extend(self.viewers.iter().map(|&viewer| (viewer, number)))?;
        self.viewers.clear();
        Ok(())
    }

    fn find_near(&mut self, context: Context, at: Option<Whereabouts>, distance: f64) -> Fallible {
        let Some(at) = at else { return Ok(()) };
        context.indexes.vantages.near(&at, distance, context.scene.space.level, &mut self.viewers)
    }

    /// Finds the viewers that are in range of where an entity's root is, or of where it was before it jumped.
    fn find_near_either_end(&mut self, context: Context, number: u32) -> Fallible {
        let (scene, changes) = (context.scene, &context.scene.interest.tracking.changes);
        let root = scene.root_of(number);
        let distance =
            context.looks.longest(scene.interest.settings.get(number).range) + changes.travel;
        let was = changes.entities.get(root).and_then(|change: &Change| change.was);
        self.find_near(context, was, distance)?;
        self.find_near(context, scene.space.whereabouts(root), distance)
    }

    /// Finds just the viewers whose views have a number.
    fn find_viewers(&mut self, context: Context, number: u32) -> Fallible {
        let interest = context.scene.interest;
        if interest.audience.known.get(number).is_none() {
            return Ok(());
        }
        self.find_near_either_end(context, number)?;
        let owner = interest
            .settings
            .get(number)
            .owner
            .and_then(|id| interest.audience.viewers.position(id));
        self.viewers.extend(owner.map(|position| position as u32))?;
        self.viewers.extend_from_slice(&context.looks.all_seeing)?;
        interest.audience.find_viewers(number, &mut self.viewers)
    }

    /// Gives notices to the viewers that may see an entity, though they did not.
    fn notify_newcomers(&mut self, context: Context, entity: &Subject) -> Fallible {
        let Context { scene, looks, .. } = context;
        // Its ancestors may be seen for its sake.
        if entity.settings.owner.is_some() || entity.settings.has_overrides {
            let naming = scene.interest.naming(scene.handle(entity));
            self.viewers.extend(
                naming
                    .filter_map(|(id, _)| scene.interest.audience.viewers.position(id))
                    .map(|position| position as u32),
            )?;
        }
        if let Some(reach) = Reach::of(scene, entity) {
            let within = (0..).zip(looks.all.iter()).filter(|(_, look)| {
                let is_there = reach.realm == NO_REALM || looks.is_in(look, reach.realm);
                reach.includes(look.stance.team_mask()) && is_there
            });
            self.viewers.extend(within.map(|(viewer, _)| viewer))?;
        }
        for number in scene.ancestry(entity.number) {
            self.given.extend(self.viewers.iter().map(|&viewer| (viewer, number)))?;
        }
        self.viewers.clear();

        if scene.exclusion(entity).is_some() {
            return Ok(());
        } else if let Some(parent) = scene.ancestry(entity.number).nth(1) {
            // One that newly sees the parent judges its children anyway.
            self.find_viewers(context, parent)?;
        } else {
            self.find_near(
                context,
                scene.space.whereabouts(entity.number),
                looks.longest(entity.settings.range),
            )?;
            let teams = scene.interest.fog.teams_that_see(entity.number);
            let all = (0..).zip(looks.all.iter()).take_while(|_| teams != 0);
            self.viewers.extend(
                all.filter(|(_, look)| look.stance.team_mask() & teams != 0).map(|it| it.0),
            )?;
            let is_watching = |&viewer: &u32| {
                [NO_REALM, entity.realm].contains(&looks.all[viewer as usize].stance.realm)
            };
            self.viewers.extend(looks.all_seeing.iter().copied().filter(is_watching))?;
        }
        self.notify(entity.number)
    }

    /// Makes them ready for `of`.
    pub fn sort(&mut self, viewers: usize) -> Fallible {
        self.ends.clear();
        self.ends.cover(viewers, || 0)?;
        self.numbers.cover(self.given.len(), || 0)?;
        self.given.iter().for_each(|&(viewer, _)| self.ends[viewer as usize] += 1);
        self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &(viewer, number) in self.given.iter() {
            let end = &mut self.ends[viewer as usize];
            self.numbers[*end] = number;
            *end += 1;
        }
        Ok(())
    }

    /// The entities that a viewer has notice of. They may repeat.
    #[inline(always)]
    pub fn of(&self, viewer: usize) -> &[u32] {
        &self.numbers
            [viewer.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[viewer]]
    }
}
