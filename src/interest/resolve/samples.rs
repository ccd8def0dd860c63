//! A **sample** is an observer's parameters and viewpoints at one resolve. Comparing it with the
//! last sample tells whether a ring scan is enough, or the observer needs a full evaluation.

use std::ops::Range;

use glam::DVec3;

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::split::morton;
use crate::interest::Interest;
use crate::interest::clients::{PreviousView, RememberedEntity, Viewer};
use crate::interest::observers::Viewpoint;
use crate::interest::params::{ObserverParams, scaled};
use crate::interest::view::{View, Visibility};
use crate::interest::viewpoint_index::IndexedViewpoint;
use crate::query::Space;
use crate::storage::NO_REALM;

/// With a coordinate or a radius beyond this, margins might overflow, so the observer always gets a
/// full evaluation.
const HUGE: f64 = 1e15;

/// The number of resolves between spatial sorts of the observers.
const SORT_PERIOD: u64 = 32;

#[derive(Clone, Default)]
pub struct Sample {
    /// A position in `Observers`.
    pub observer: usize,
    /// A spectator has its leader's parameters and viewpoints, but is not evaluated.
    pub is_spectator: bool,
    pub params: ObserverParams,
    /// A range of `Samples::viewpoints`.
    pub viewpoints: Range<usize>,
    /// How far the edge of the view has moved since the last resolve. `None` means a full
    /// evaluation.
    pub shift: Option<f64>,
    /// A position in `Samples::remembered_views`, if the observer starts from one.
    pub remembered_view: Option<usize>,
}

/// The samples of all observers in one resolve.
pub struct Samples {
    /// Indexed by viewer position.
    pub all: Buffer<Sample>,
    pub viewpoints: Buffer<Viewpoint>,
    /// The entities of `Clients::remembered_views` that still exist, as views.
    pub remembered_views: Buffer<View>,
    /// The positions of the viewers that see everything.
    pub all_seeing: Buffer<u32>,
    pub greatest_factor: f64,
    keys: Buffer<(u32, u64, u32)>,
}

impl RememberedEntity {
    pub fn is_present(&self, space: Space) -> bool {
        !self.is_gone && space.storage.find_committed(self.entity).is_some()
    }
}

impl Samples {
    pub fn new(memory: Memory) -> Self {
        Self {
            all: memory.buffer(),
            viewpoints: memory.buffer(),
            remembered_views: memory.buffer(),
            all_seeing: memory.buffer(),
            greatest_factor: 0.0,
            keys: memory.buffer(),
        }
    }

    #[inline(always)]
    pub fn viewpoints_of(&self, sample: &Sample) -> &[Viewpoint] {
        &self.viewpoints[sample.viewpoints.clone()]
    }

    /// Whether rule 7 lets an observer see positioned entities in `realm`.
    pub fn is_in(&self, sample: &Sample, realm: u32) -> bool {
        let viewpoints = self.viewpoints_of(sample);
        sample.params.is_in(realm, viewpoints) || sample.params.is_everywhere(viewpoints)
    }

    /// An entity's range times the greatest factor of any observer, or 0 if it has no range.
    pub fn longest(&self, range: Option<f64>) -> f64 {
        scaled(range.unwrap_or(0.0), self.greatest_factor)
    }

    /// What the viewer at a position saw at the last resolve.
    #[inline(always)]
    pub fn before<'a>(&'a self, interest: &'a Interest, viewer: usize) -> PreviousView<'a> {
        match self.all[viewer].remembered_view {
            Some(position) => {
                PreviousView { view: Some(&self.remembered_views[position]), gone: None }
            }
            None => PreviousView {
                view: Some(&interest.clients.viewers[viewer].1.view),
                gone: Some(&interest.clients.gone),
            },
        }
    }

    pub fn indexed_viewpoints(&self) -> impl Iterator<Item = IndexedViewpoint> {
        (0..).zip(self.all.iter()).flat_map(|(viewer, sample)| {
            let reach =
                sample.params.radius + sample.params.hysteresis + sample.shift.unwrap_or(0.0);
            let usable = self
                .viewpoints_of(sample)
                .iter()
                .filter(move |it| it.realm != NO_REALM && !is_huge(it.point, reach));
            usable.map(move |&Viewpoint { realm, point, .. }| IndexedViewpoint {
                viewer,
                realm,
                point,
                reach,
            })
        })
    }

    /// Fills `order` with the viewers' positions in Morton order, so that neighbours scan the same
    /// leaves one after another. The old order is kept between periodic sorts.
    pub fn sort(&mut self, order: &mut Buffer<u32>, resolves: u64) -> Fallible {
        if order.len() == self.all.len() && !resolves.is_multiple_of(SORT_PERIOD) {
            return Ok(());
        }
        let cell = self.all.first().map_or(1.0, |sample| sample.params.radius.max(1e-9));
        self.keys.clear();
        for (viewer, sample) in (0..).zip(self.all.iter()) {
            let first = self.viewpoints[sample.viewpoints.clone()].first();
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

/// Returns how far the edge of a view has moved, or `None` if anything else has changed.
#[inline]
fn shift(
    old: &ObserverParams,
    old_viewpoints: &[Viewpoint],
    new: &ObserverParams,
    viewpoints: &[Viewpoint],
) -> Option<f64> {
    if (ObserverParams { radius: new.radius, hysteresis: new.hysteresis, ..*old }) != *new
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
    /// Gives each observer a viewer and a sample.
    pub(super) fn take_samples(&mut self, space: Space, samples: &mut Samples) -> Fallible {
        while self.assign_viewers(samples)? < self.clients.viewers.len() {
            self.set_aside_the_absent()?;
        }
        let has_much_changed = self.has_much_changed();
        samples.viewpoints.clear();
        samples.all_seeing.clear();
        samples.greatest_factor = 0.0;
        for (position, (sample, (id, viewer))) in
            (0..).zip(samples.all.iter_mut().zip(self.clients.viewers.iter()))
        {
            let observer = self.observers.leader_or_self(sample.observer);
            let start = samples.viewpoints.len();
            sample.is_spectator = self.observers[sample.observer].1.spectates.is_some();
            samples.viewpoints.extend(
                observer.viewpoints.iter().map(|viewpoint| viewpoint.current(space.index)),
            )?;
            sample.viewpoints = start..samples.viewpoints.len();
            sample.params = self.params(observer);
            samples.greatest_factor = samples.greatest_factor.max(sample.params.factor);
            samples.all_seeing.push_if(sample.params.sees_everything, position)?;

            let is_short = |shift: &f64| {
                observer.viewpoints.is_empty()
                    || shift + self.tracking.changes.travel
                        <= sample.params.radius + sample.params.hysteresis
            };
            sample.shift = viewer.last_sample.as_ref().filter(|_| !has_much_changed).and_then(
                |(params, viewpoints)| {
                    shift(
                        params,
                        &self.clients.viewpoints[viewpoints.clone()],
                        &sample.params,
                        &samples.viewpoints[start..],
                    )
                    .filter(is_short)
                },
            );
            sample.remembered_view = None;
            if !self.clients.remembered_views.is_empty()
                && let Some(remembered_view) = self.clients.remembered_views.get(*id)
            {
                sample.remembered_view = Some(samples.remembered_views.len());
                samples.remembered_views.push(self.view_of(remembered_view, space)?)?;
            }
        }
        Ok(())
    }

    /// Creates the missing viewers and sets `Sample::observer`. Returns the number of observers,
    /// not counting triggers.
    fn assign_viewers(&mut self, samples: &mut Samples) -> Fallible<usize> {
        let viewers = &mut self.clients.viewers;
        let mut count = 0;
        let present = self
            .observers
            .iter()
            .enumerate()
            .filter(|(_, (_, observer))| observer.trigger.is_none());
        for (observer, &(id, _)) in present {
            // Observers and viewers are usually in the same order.
            let position = match viewers.get_key_at(count) {
                Some(same) if same == id => count,
                _ => viewers.position_or_add(id, || Viewer::new(self.memory))?,
            };
            samples.all.cover(position + 1, Sample::default)?;
            samples.all[position].observer = observer;
            count += 1;
        }
        samples.all.truncate(viewers.len());
        Ok(count)
    }

    fn set_aside_the_absent(&mut self) -> Fallible {
        for position in (0..self.clients.viewers.len()).rev() {
            let id = self.clients.viewers[position].0;
            if self.observers.all.get(id).is_none_or(|observer| observer.trigger.is_some()) {
                self.clients.set_aside(id)?;
            }
        }
        Ok(())
    }

    fn view_of(&self, remembered_view: &[RememberedEntity], space: Space) -> Fallible<View> {
        let mut view = View::new(self.memory);
        view.reserve(remembered_view.len())?;
        for remembered in remembered_view.iter().filter(|it| it.is_present(space)) {
            if !view.contains(remembered.entity.number()) {
                view.insert(remembered.entity.number(), Visibility::Full);
            }
        }
        Ok(view)
    }
}
