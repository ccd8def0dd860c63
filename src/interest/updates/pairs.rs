//! The **listed** pairs, which are the only ones that a turn visits. A pair is listed while it has
//! something unsent or its entity is active.
//!
//! With updates on, `Viewer::pairs` has one entry for each entity that the view flags as listed.

use super::UpdateScratch;
use crate::base::error::{Fallible, Result};
use crate::base::host::Input;
use crate::interest::Interest;
use crate::interest::clients::Viewer;
use crate::interest::scene::Scene;
use crate::query::Space;
use crate::schema::Schema;
use crate::storage::Entity;

#[derive(Clone, Copy)]
pub struct Pair {
    /// The entity's number.
    pub number: u32,
    /// Above 0 only while something is unsent.
    pub priority: f32,
    /// A bit for each unsent component, as of the observer's last turn.
    pub unsent: u32,
}

impl Pair {
    pub fn entered(number: u32) -> Self {
        Self { number, priority: 0.0, unsent: u32::MAX }
    }

    pub fn sent(number: u32) -> Self {
        Self { number, priority: 0.0, unsent: 0 }
    }
}

impl Interest {
    /// Begins the stamps of a commit.
    pub fn begin_stamps(&mut self) {
        self.clients.stamps.advance();
    }

    /// Records a change to an entity's component. `position` is an index into
    /// `Updates::components`.
    #[inline(always)]
    pub fn stamp(&mut self, entity: Entity, position: usize) {
        self.clients.stamps.stamp(entity.number(), position);
    }

    /// Stamps an entity's owner-only components, which its new owner has not been sent.
    pub(in crate::interest) fn note_new_owner(&mut self, number: u32) {
        // If the number is marked as gone, the views have an earlier entity under it.
        if self.updates.owner_only != 0 && !self.clients.gone.contains(number) {
            self.begin_stamps();
            self.clients.stamps.stamp_each(number, self.updates.owner_only);
        }
    }

    /// Makes room for stamps and copies. If the components have been replaced, it also resets every
    /// pair as if the entity had just entered.
    pub(in crate::interest) fn prepare_updates(
        &mut self,
        space: Space,
        schema: &Schema,
    ) -> Fallible {
        let clients = &mut self.clients;
        let span = space.storage.records.span();
        if clients.stamps.is_reset {
            clients.copies.cover(
                clients.known.end().min(span).saturating_mul(self.updates.copy_bytes),
                || 0,
            )?;
            for (_, Viewer { view, pairs, .. }) in clients.viewers.iter_mut() {
                pairs.release();
                if self.updates.is_on() {
                    pairs.extend(view.numbers().map(Pair::entered))?;
                    view.list_all(drop);
                }
            }
            clients.stamps.start(self.updates.components.len());
            self.start_copies(schema, space.storage);
        }
        self.clients.cover_changes(&self.updates, span)
    }

    /// Lists the pairs of the entities that have been woken.
    pub(super) fn list_woken(&mut self, space: Space, scratch: &mut UpdateScratch) -> Fallible {
        // Finding an entity's observers takes about as long as visiting this many pairs.
        const SEARCH_COST: usize = 64;
        let stamps = &self.clients.stamps;
        if stamps.wakes_all
            || stamps.woken.len().saturating_sub(16) * SEARCH_COST > self.clients.pairs
        {
            for (_, Viewer { view, pairs, .. }) in self.clients.viewers.iter_mut() {
                pairs.reserve_total(view.len())?;
                view.list_all(|number| pairs.push_reserved(Pair::sent(number)));
            }
            self.clients.stamps.woken.clear();
            self.clients.stamps.wakes_all = false;
        }
        while let Some(&number) = self.clients.stamps.woken.last() {
            self.find_viewers(space, number, scratch)?;
            for &position in scratch.found.iter() {
                let Viewer { view, pairs, .. } = self.clients.viewers.at_mut(position as usize);
                if view.has_unlisted(number) {
                    pairs.push(Pair::sent(number))?;
                    view.set_listed(number, true);
                }
            }
            self.clients.stamps.woken.pop();
        }
        Ok(())
    }

    fn find_viewers(
        &self,
        space: Space,
        number: u32,
        UpdateScratch { found, .. }: &mut UpdateScratch,
    ) -> Fallible {
        found.clear();
        if self.clients.known.get(number).is_none() {
            return Ok(());
        }
        let settings = self.settings.get(number);
        let root = Scene { space, interest: self }.root_of(number);
        if let Some((indexes, at)) = self.tracking.indexes.as_ref().zip(space.realm_shape(root)) {
            indexes.viewpoint_index.near(
                &at,
                self.settings.get(root).range.unwrap_or(0.0),
                space.level,
                found,
            )?;
        }
        found.extend(
            settings
                .owner
                .and_then(|id| self.clients.viewers.position(id))
                .map(|position| position as u32),
        )?;
        self.clients.find_viewers(number, found)
    }

    /// Marks all components of `entities[i]` as unsent for observer `ids[i]`, if that observer sees
    /// it.
    pub fn return_updates(
        &mut self,
        space: Space,
        schema: &Schema,
        scratch: &mut UpdateScratch,
        entities: Input<Entity>,
        ids: Input<u64>,
    ) -> Result<()> {
        self.check_updates()?;
        self.observers.check(ids)?;
        self.prepare_updates(space, schema)?;
        let clients = &mut self.clients;
        let returned = &mut scratch.found;
        returned.clear();
        returned.reserve(ids.len())?;
        let is_last = |index: usize| index + 1 == ids.len() || ids.get(index + 1) != ids.get(index);
        for index in (0..ids.len()).filter(|&index| is_last(index)) {
            if let Some(Viewer { view, pairs, .. }) = clients.viewers.get_mut(ids.get(index)) {
                pairs.reserve_total(view.len())?;
            }
        }
        for (index, entity) in entities.iter().enumerate() {
            if clients.known.get(entity.number()).is_some_and(|known| known.entity == entity) {
                returned.push_reserved(entity.number());
            }
            if is_last(index) {
                clients
                    .viewers
                    .get_mut(ids.get(index))
                    .into_iter()
                    .for_each(|viewer| viewer.take_back(returned));
                returned.clear();
            }
        }
        Ok(())
    }
}

impl Viewer {
    /// Marks all components of some entities as unsent. There must be room to list every pair.
    fn take_back(&mut self, numbers: &mut [u32]) {
        for &number in numbers.iter() {
            if self.view.has_unlisted(number) {
                self.view.set_listed(number, true);
                self.pairs.push_reserved(Pair::sent(number));
            }
        }
        numbers.sort_unstable();
        for pair in self.pairs.iter_mut().filter(|pair| numbers.binary_search(&pair.number).is_ok())
        {
            pair.unsent = u32::MAX;
        }
    }
}
