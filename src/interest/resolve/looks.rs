//! How each observer looks at the world in this resolve, and how that differs from the last.

use std::ops::Range;

use glam::DVec3;

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::split::morton;
use crate::interest::Interest;
use crate::interest::audience::{Before, Heirloom, Viewer};
use crate::interest::observers::{Stance, Viewpoint, scaled};
use crate::interest::vantages::Vantage;
use crate::interest::view::{Sight, View};
use crate::query::Space;
use crate::storage::NO_REALM;

/// With a coordinate or a radius beyond this, margins might overflow, so an observer is always judged afresh.
const HUGE: f64 = 1e15;

/// Observers are put in spatial order once in so many resolves.
const SORT_PERIOD: u64 = 32;

#[derive(Clone, Default)]
pub struct Look {
    /// Its position among the observers.
    pub observer: usize,
    /// A spectator has the stance and the viewpoints of its leader, but is not judged.
    pub is_spectator: bool,
    pub stance: Stance,
    /// Its part of `Looks::viewpoints`.
    pub viewpoints: Range<usize>,
    /// How far the edges of its view have moved since the last resolve. With `None`, it is judged afresh.
    pub shift: Option<f64>,
    /// A position in `Looks::earlier_views`, if it starts from one.
    pub earlier_view: Option<usize>,
}

pub struct Looks {
    /// By the position of a viewer.
    pub all: Buffer<Look>,
    pub viewpoints: Buffer<Viewpoint>,
    /// What is still there of `Audience::earlier_views`.
    pub earlier_views: Buffer<View>,
    /// The positions of the viewers that see everything.
    pub all_seeing: Buffer<u32>,
    pub greatest_factor: f64,
    keys: Buffer<(u32, u64, u32)>,
}

impl Heirloom {
    pub fn is_there(&self, space: Space) -> bool {
        !self.is_gone && space.storage.find_committed(self.entity).is_some()
    }
}

impl Looks {
    pub fn new(memory: Memory) -> Self {
        Self {
            all: memory.buffer(),
            viewpoints: memory.buffer(),
            earlier_views: memory.buffer(),
            all_seeing: memory.buffer(),
            greatest_factor: 0.0,
            keys: memory.buffer(),
        }
    }

    #[inline(always)]
    pub fn viewpoints_of(&self, look: &Look) -> &[Viewpoint] {
        &self.viewpoints[look.viewpoints.clone()]
    }

    /// Whether rule 7 lets a look see what has a position in a realm.
    pub fn is_in(&self, look: &Look, realm: u32) -> bool {
        let viewpoints = self.viewpoints_of(look);
        look.stance.is_in(realm, viewpoints) || look.stance.is_everywhere(viewpoints)
    }

    /// The most that any observer's factor makes of an entity's range, or 0 if that has none.
    pub fn longest(&self, range: Option<f64>) -> f64 {
        scaled(range.unwrap_or(0.0), self.greatest_factor)
    }

    /// What the viewer at a position saw at the last resolve.
    #[inline(always)]
    pub fn before<'a>(&'a self, interest: &'a Interest, viewer: usize) -> Before<'a> {
        match self.all[viewer].earlier_view {
            Some(position) => Before { view: Some(&self.earlier_views[position]), gone: None },
            None => Before {
                view: Some(&interest.audience.viewers[viewer].1.view),
                gone: Some(&interest.audience.gone),
            },
        }
    }

    pub fn vantages(&self) -> impl Iterator<Item = Vantage> {
        (0..).zip(self.all.iter()).flat_map(|(viewer, look)| {
            let reach = look.stance.radius + look.stance.hysteresis + look.shift.unwrap_or(0.0);
            let usable = self
                .viewpoints_of(look)
                .iter()
                .filter(move |it| it.realm != NO_REALM && !is_huge(it.point, reach));
            usable.map(move |&Viewpoint { realm, point, .. }| Vantage {
                viewer,
                realm,
                point,
                reach,
            })
        })
    }

    /// Makes `order` a list of the viewers. Now and then, it puts those that scan the same leaves side by side.
    pub fn sort(&mut self, order: &mut Buffer<u32>, resolves: u64) -> Fallible {
        if order.len() == self.all.len() && !resolves.is_multiple_of(SORT_PERIOD) {
            return Ok(());
        }
        let cell = self.all.first().map_or(1.0, |look| look.stance.radius.max(1e-9));
        self.keys.clear();
        for (viewer, look) in (0..).zip(self.all.iter()) {
            let first = self.viewpoints[look.viewpoints.clone()].first();
            let (realm, point) = first.map_or((NO_REALM, DVec3::ZERO), |it| (it.realm, it.point));
            let cell = (point / cell).floor().to_array().map(|it| it as i32 as u32 & 0x1f_ffff);
            self.keys.push((realm, morton(cell.into()), viewer))?;
        }
        self.keys.sort_unstable();
        order.clear();
        order.extend(self.keys.iter().map(|&(.., viewer)| viewer)).inspect_err(|_| order.clear())
    }
}

fn is_huge(point: DVec3, reach: f64) -> bool {
    point.abs().max_element().max(reach) >= HUGE
}

/// How far the edges of a view have moved, if that is all that has changed.
#[inline]
fn shift(
    old: &Stance,
    old_viewpoints: &[Viewpoint],
    new: &Stance,
    viewpoints: &[Viewpoint],
) -> Option<f64> {
    if (Stance { radius: new.radius, hysteresis: new.hysteresis, ..*old }) != *new
        || old_viewpoints.len() != viewpoints.len()
    {
        return None;
    }
    let mut furthest: f64 = 0.0;
    for (old, viewpoint) in old_viewpoints.iter().zip(viewpoints) {
        if old.realm != viewpoint.realm
            || is_huge(viewpoint.point, 2.0 * (new.radius + new.hysteresis))
        {
            return None;
        } else if old.point != viewpoint.point {
            furthest = furthest.max(old.point.distance(viewpoint.point)).max(f64::MIN_POSITIVE);
        }
    }
    Some(furthest + (new.radius - old.radius).abs() + (new.hysteresis - old.hysteresis).abs())
}

impl Interest {
    /// Gives each observer a viewer and a look.
    pub(super) fn take_looks(&mut self, space: Space, looks: &mut Looks) -> Fallible {
        while self.seat_observers(looks)? < self.audience.viewers.len() {
            self.set_aside_the_absent()?;
        }
        let has_much_changed = self.has_much_changed();
        looks.viewpoints.clear();
        looks.all_seeing.clear();
        looks.greatest_factor = 0.0;
        for (position, (look, (id, viewer))) in
            (0..).zip(looks.all.iter_mut().zip(self.audience.viewers.iter()))
        {
            let (observer, start) =
                (self.observers.leader_or_self(look.observer), looks.viewpoints.len());
            look.is_spectator = self.observers[look.observer].1.spectates.is_some();
            looks.viewpoints.extend(
                observer.viewpoints.iter().map(|viewpoint| viewpoint.current(space.index)),
            )?;
            look.viewpoints = start..looks.viewpoints.len();
            look.stance = self.stance(observer);
            looks.greatest_factor = looks.greatest_factor.max(look.stance.factor);
            looks.all_seeing.push_if(look.stance.sees_everything, position)?;

            let is_short = |shift: &f64| {
                observer.viewpoints.is_empty()
                    || shift + self.tracking.changes.travel
                        <= look.stance.radius + look.stance.hysteresis
            };
            look.shift = viewer.last_look.as_ref().filter(|_| !has_much_changed).and_then(
                |(stance, viewpoints)| {
                    shift(
                        stance,
                        &self.audience.viewpoints[viewpoints.clone()],
                        &look.stance,
                        &looks.viewpoints[start..],
                    )
                    .filter(is_short)
                },
            );
            look.earlier_view = None;
            if !self.audience.earlier_views.is_empty()
                && let Some(heirlooms) = self.audience.earlier_views.get(*id)
            {
                look.earlier_view = Some(looks.earlier_views.len());
                looks.earlier_views.push(self.view_of(heirlooms, space)?)?;
            }
        }
        Ok(())
    }

    /// Tells the look of each viewer its observer. Returns how many have one.
    fn seat_observers(&mut self, looks: &mut Looks) -> Fallible<usize> {
        let (viewers, mut count) = (&mut self.audience.viewers, 0);
        let present = self
            .observers
            .iter()
            .enumerate()
            .filter(|(_, (_, observer))| observer.trigger.is_none());
        for (observer, &(id, _)) in present {
            // Most often they are in the same order.
            let position = match viewers.get_key_at(count) {
                Some(same) if same == id => count,
                _ => viewers.position_or_add(id, || Viewer::new(self.memory))?,
            };
            looks.all.cover(position + 1, Look::default)?;
            looks.all[position].observer = observer;
            count += 1;
        }
        looks.all.truncate(viewers.len());
        Ok(count)
    }

    fn set_aside_the_absent(&mut self) -> Fallible {
        for position in (0..self.audience.viewers.len()).rev() {
            let id = self.audience.viewers[position].0;
            if self.observers.all.get(id).is_none_or(|observer| observer.trigger.is_some()) {
                self.audience.set_aside(id)?;
            }
        }
        Ok(())
    }

    fn view_of(&self, heirlooms: &[Heirloom], space: Space) -> Fallible<View> {
        let mut view = View::new(self.memory);
        view.reserve(heirlooms.len())?;
        for heirloom in heirlooms.iter().filter(|it| it.is_there(space)) {
            if !view.contains(heirloom.entity.number()) {
                view.insert(heirloom.entity.number(), Sight::Full);
            }
        }
        Ok(view)
    }
}
