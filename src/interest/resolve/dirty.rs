//! Dirty pairs. An entity that has spawned, died, jumped or changed its settings cannot be found by
//! a ring scan, so it is marked as a candidate for each observer that it may affect.
//!
//! Marking too many pairs only costs time. Missing one gives a wrong view.

use super::Context;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::interest::changes::Change;
use crate::interest::fog::FogChange;
use crate::interest::scene::{EntityInfo, RealmShape};
use crate::interest::unbounded::Reach;
use crate::storage::NO_REALM;

pub struct DirtyPairs {
    /// The marked pairs, each as a viewer's position and an entity's number.
    pairs: Buffer<(u32, u32)>,
    /// After `sort`, the entity numbers grouped by viewer. `ends` has the end of each group.
    numbers: Buffer<u32>,
    ends: Buffer<usize>,
    /// The viewers found so far for the current entity.
    viewers: Buffer<u32>,
}

impl DirtyPairs {
    pub fn new(memory: Memory) -> Self {
        Self {
            pairs: memory.buffer(),
            numbers: memory.buffer(),
            ends: memory.buffer(),
            viewers: memory.buffer(),
        }
    }

    pub fn clear(&mut self) {
        self.pairs.clear();
        self.viewers.clear();
    }

    /// Marks the pairs for every entity in the interest's `Changes`.
    pub fn mark_changed(&mut self, context: Context) -> Fallible {
        for (number, change) in context.scene.interest.tracking.changes.entities.iter() {
            let entity = context.scene.find(*number);
            if change.is_altered {
                self.find_viewers(context, *number)?;
                self.mark(*number)?;
                entity.map_or(Ok(()), |entity| self.mark_new_viewers(context, &entity))?;
            } else if let Some(entity) =
                entity.filter(|it| !it.is_child() || it.settings.range.is_some())
            {
                self.find_near_either_end(context, *number)?;
                self.mark(entity.number)?;
            }
        }
        Ok(())
    }

    /// Marks each entity in `changes` for the viewers whose teams have gained or lost sight of it.
    pub fn mark_fog_changes(&mut self, context: Context, changes: &[FogChange]) -> Fallible {
        let Context { scene, samples, .. } = context;
        for change in changes {
            let realm = scene.space.realm_shape(change.number).map(|it| it.realm);
            for (viewer, sample) in (0..).zip(samples.all.iter()) {
                let is_present = |realm| samples.is_in(sample, realm);
                // An entity that has left the viewer's realms was marked for that change already.
                let is_concerned =
                    sample.params.team_mask() & change.teams != 0 && realm.is_some_and(is_present);
                self.pairs.push_if(is_concerned, (viewer, change.number))?;
            }
        }
        Ok(())
    }

    /// Marks an entity for each viewer in `self.viewers`, and empties that list.
    fn mark(&mut self, number: u32) -> Fallible {
        self.pairs.extend(self.viewers.iter().map(|&viewer| (viewer, number)))?;
        self.viewers.clear();
        Ok(())
    }

    fn find_near(&mut self, context: Context, at: Option<RealmShape>, distance: f64) -> Fallible {
        let Some(at) = at else { return Ok(()) };
        context.indexes.viewpoint_index.near(
            &at,
            distance,
            context.scene.space.level,
            &mut self.viewers,
        )
    }

    /// Finds the viewers in range of an entity's root, both where it is and where it was before it
    /// jumped.
    fn find_near_either_end(&mut self, context: Context, number: u32) -> Fallible {
        let scene = context.scene;
        let changes = &context.scene.interest.tracking.changes;
        let root = scene.root_of(number);
        let distance =
            context.samples.longest(scene.interest.settings.get(number).range) + changes.travel;
        let was = changes.entities.get(root).and_then(|change: &Change| change.was);
        self.find_near(context, was, distance)?;
        self.find_near(context, scene.space.realm_shape(root), distance)
    }

    /// Finds exactly the viewers whose views contain an entity.
    fn find_viewers(&mut self, context: Context, number: u32) -> Fallible {
        let interest = context.scene.interest;
        if interest.clients.known.get(number).is_none() {
            return Ok(());
        }
        self.find_near_either_end(context, number)?;
        let owner = interest
            .settings
            .get(number)
            .owner
            .and_then(|id| interest.clients.viewers.position(id));
        self.viewers.extend(owner.map(|position| position as u32))?;
        self.viewers.extend_from_slice(&context.samples.all_seeing)?;
        interest.clients.find_viewers(number, &mut self.viewers)
    }

    /// Marks an entity for the viewers that may have begun to see it.
    fn mark_new_viewers(&mut self, context: Context, entity: &EntityInfo) -> Fallible {
        let Context { scene, samples, .. } = context;
        // Exceptions and allies can also reveal the entity's ancestors, so those are marked too.
        if entity.settings.owner.is_some() || entity.settings.has_overrides {
            let exceptions_for = scene.interest.exceptions_for(scene.handle(entity));
            self.viewers.extend(
                exceptions_for
                    .filter_map(|(id, _)| scene.interest.clients.viewers.position(id))
                    .map(|position| position as u32),
            )?;
        }
        if let Some(reach) = Reach::of(scene, entity) {
            let within = (0..).zip(samples.all.iter()).filter(|(_, sample)| {
                let is_present = reach.realm == NO_REALM || samples.is_in(sample, reach.realm);
                reach.includes(sample.params.team_mask()) && is_present
            });
            self.viewers.extend(within.map(|(viewer, _)| viewer))?;
        }
        for number in scene.ancestry(entity.number) {
            self.pairs.extend(self.viewers.iter().map(|&viewer| (viewer, number)))?;
        }
        self.viewers.clear();

        if scene.exclusion(entity).is_some() {
            return Ok(());
        } else if let Some(parent) = scene.ancestry(entity.number).nth(1) {
            // A viewer that begins to see the parent evaluates its children anyway.
            self.find_viewers(context, parent)?;
        } else {
            self.find_near(
                context,
                scene.space.realm_shape(entity.number),
                samples.longest(entity.settings.range),
            )?;
            let teams = scene.interest.fog.teams_that_see(entity.number);
            let all = (0..).zip(samples.all.iter()).take_while(|_| teams != 0);
            self.viewers.extend(
                all.filter(|(_, sample)| sample.params.team_mask() & teams != 0).map(|it| it.0),
            )?;
            let is_watching = |&viewer: &u32| {
                [NO_REALM, entity.realm].contains(&samples.all[viewer as usize].params.realm)
            };
            self.viewers.extend(samples.all_seeing.iter().copied().filter(is_watching))?;
        }
        self.mark(entity.number)
    }

    /// Groups the pairs by viewer with a counting sort, ready for `of`.
    pub fn sort(&mut self, viewers: usize) -> Fallible {
        self.ends.clear();
        self.ends.cover(viewers, || 0)?;
        self.numbers.cover(self.pairs.len(), || 0)?;
        self.pairs.iter().for_each(|&(viewer, _)| self.ends[viewer as usize] += 1);
        self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &(viewer, number) in self.pairs.iter() {
            let end = &mut self.ends[viewer as usize];
            self.numbers[*end] = number;
            *end += 1;
        }
        Ok(())
    }

    /// The entities that are marked for a viewer. They may repeat.
    #[inline(always)]
    pub fn of(&self, viewer: usize) -> &[u32] {
        &self.numbers
            [viewer.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[viewer]]
    }
}
