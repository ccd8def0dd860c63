//! What observers have been told and what triggers hold, in saves.

use crate::base::error::{Error, Result};
use crate::base::limits::{DEPTH, ENTITY_INDICES};
use crate::base::sorting::SmallSort;
use crate::base::sparse::BitSet;
use crate::base::wire::{Reader, Writer, sound};
use crate::interest::Interest;
use crate::interest::clients::{Clients, KnownEntity, RememberedEntity, Viewer};
use crate::interest::observers::Observer;
use crate::interest::updates::Pair;
use crate::interest::view::Visibility;
use crate::storage::{Entity, Storage};

pub(super) const IMPOSSIBLE: &str = "an observer or a trigger has seen what it cannot have";

impl Clients {
    pub(super) fn save_known(&self, out: &mut Writer) {
        out.list(self.gone.words().iter().copied());
        let in_order = (0..self.known.end() as u32).filter_map(|number| self.known.get(number));
        out.list(in_order.map(|it| (it.entity, it.user_id, it.depth)));
    }

    /// The gone entities are stored as a bit set, so a short forged save cannot name a huge number
    /// and cause a huge allocation.
    pub(super) fn load_known(&mut self, input: &mut Reader, storage: &Storage) -> Result<()> {
        let mut words = self.viewpoints.memory().buffer();
        input.extend(&mut words, Ok)?;
        let gone = BitSet::from_words(words);
        for (entity, user_id, depth) in input.list::<(Entity, u64, u8)>()? {
            let is_gone = gone.contains(entity.number());
            sound(self.known.get(entity.number()).is_none(), IMPOSSIBLE)?;
            self.load_entity(RememberedEntity { entity, user_id, depth, is_gone }, storage)?;
        }
        Ok(())
    }

    /// Adds a `KnownEntity` that no view contains yet.
    pub(super) fn load_entity(
        &mut self,
        RememberedEntity { entity, user_id, depth, is_gone }: RememberedEntity,
        storage: &Storage,
    ) -> Result<()> {
        let is_present =
            storage.records.find(entity).is_some_and(|at| storage.user_id_at(at) == user_id);
        sound(
            (is_gone || is_present)
                && entity.index() < ENTITY_INDICES
                && usize::from(depth) <= DEPTH,
            IMPOSSIBLE,
        )?;
        self.reserve(1, entity.index() + 1)?;
        let known = self.known.get_or_add(entity.number(), || KnownEntity {
            entity,
            user_id,
            viewers: 0,
            depth,
        });
        sound(known.entity == entity, IMPOSSIBLE)?;
        self.gone.set(entity.number(), is_gone);
        Ok(())
    }

    pub(super) fn save_viewer(&self, out: &mut Writer, id: u64, has_updates: bool) -> Result<()> {
        let empty = Viewer::new(out.memory);
        let Viewer { view, pairs, updated_at, events, last_sample: _, view_of: _ } =
            self.viewers.get(id).unwrap_or(&empty);
        let mut seen = out.memory.buffer();
        view.list(
            &mut seen,
            |_| true,
            |number, visibility| (number, visibility == Visibility::Partial),
        )?;
        out.list(seen.iter().copied());
        if has_updates {
            let mut listed = out.memory.buffer();
            listed.extend_from_slice(pairs)?;
            listed.sort_small_by_key(|pair| pair.number);
            for &(number, _) in seen.iter() {
                let pair = match listed.binary_search_by_key(&number, |pair| pair.number) {
                    _ if self.stamps.is_reset => Pair::entered(number),
                    Ok(position) => listed[position],
                    Err(_) => Pair::sent(number),
                };
                out.put((pair.priority, pair.unsent | self.stamps.since(number, *updated_at)));
            }
        }
        self.events.iter().zip(events.clone()).for_each(|(all, own)| all.save(out, own));
        let remembered_view = self.remembered_views.get(id).map_or(&[][..], |all| all);
        out.list(remembered_view.iter().map(|it| (it.entity, it.user_id, it.depth, it.is_gone)));
        Ok(())
    }

    /// Puts a known entity in a viewer's view. With updates, `pair` has its priority and its unsent
    /// components.
    pub(super) fn load_pair(
        &mut self,
        viewer: &mut Viewer,
        number: u32,
        visibility: Visibility,
        pair: Option<(f32, u32)>,
    ) -> Result<()> {
        let known = self.known.get_mut(number).filter(|_| !viewer.view.contains(number));
        known.ok_or(Error::Damaged(IMPOSSIBLE))?.viewers += 1;
        viewer.view.reserve(1)?;
        viewer.view.insert(number, visibility);
        self.pairs += 1;
        let Some((priority, unsent)) = pair else { return Ok(()) };
        let is_valid = priority.to_bits() <= f32::MAX.to_bits() && (unsent != 0 || priority == 0.0);
        sound(is_valid, "a priority is invalid")?;
        Ok(viewer.pairs.push(Pair { number, priority, unsent })?)
    }

    /// Reads a viewer's events, and adds it.
    pub(super) fn load_viewer(
        &mut self,
        input: &mut Reader,
        id: u64,
        mut viewer: Viewer,
    ) -> Result<()> {
        for (all, own) in self.events.iter_mut().zip(&mut viewer.events) {
            *own = all.load(input)?;
        }
        self.viewers.position_or_add(id, || viewer)?;
        Ok(())
    }

    pub(super) fn load_remembered_view(
        &mut self,
        id: u64,
        remembered_view: impl Iterator<Item = RememberedEntity>,
    ) -> Result<()> {
        let mut all = self.viewpoints.memory().buffer();
        all.extend(remembered_view)?;
        if !all.is_empty() {
            self.remembered_views.position_or_add(id, || all)?;
        }
        Ok(())
    }

    /// Drops the known entities that no loaded view contains. Only observers that a restore had
    /// removed knew them.
    pub(super) fn finish_loading(&mut self) {
        for number in 0..self.known.end() as u32 {
            if self.known.get(number).is_some_and(|known| known.viewers == 0) {
                self.known.remove(number);
                self.gone.set(number, false);
            }
        }
    }
}

impl Interest {
    /// Reads what follows the settings of an observer or a trigger.
    pub(super) fn load_view(
        &mut self,
        input: &mut Reader,
        id: u64,
        storage: &Storage,
    ) -> Result<()> {
        if let Some(Observer { trigger: Some(trigger), .. }) = self.observers.all.get_mut(id) {
            trigger.surroundings.load(input)?;
            let held = input.list()?;
            return self.load_trigger(input, id, held, storage);
        }
        let seen = input.list::<(u32, bool)>()?;
        let mut viewer = Viewer::new(self.memory);
        viewer.view.reserve(seen.len())?;
        for (number, is_partial) in seen {
            let pair = self.updates.is_on().then(|| input.get()).transpose()?;
            self.clients.load_pair(
                &mut viewer,
                number,
                if is_partial { Visibility::Partial } else { Visibility::Full },
                pair,
            )?;
        }
        self.clients.load_viewer(input, id, viewer)?;
        let remembered_view = input.list()?.map(|(entity, user_id, depth, is_gone)| {
            RememberedEntity { entity, user_id, depth, is_gone }
        });
        self.clients.load_remembered_view(id, remembered_view)
    }

    /// Gives a trigger what it held, and reads its events.
    pub(super) fn load_trigger(
        &mut self,
        input: &mut Reader,
        id: u64,
        held: impl Iterator<Item = (Entity, u64)>,
        storage: &Storage,
    ) -> Result<()> {
        let trigger = self
            .observers
            .all
            .get_mut(id)
            .and_then(|it| it.trigger.as_deref_mut())
            .expect("it is a trigger");
        trigger.held.extend(held)?;
        trigger.held.sort_small();
        let is_possible = |&(entity, user_id): &(Entity, u64)| match storage.records.find(entity) {
            Some(at) => storage.user_id_at(at) == user_id,
            None => storage.records.has_lived(entity),
        };
        sound(
            trigger.held.iter().all(is_possible) && trigger.held.is_sorted_by(|a, b| a.0 < b.0),
            IMPOSSIBLE,
        )?;
        self.held += trigger.held.len();
        for (all, own) in self.trigger_events.iter_mut().zip(&mut trigger.events) {
            *own = all.load(input)?;
        }
        Ok(())
    }
}
