//! An observer's effective parameters: its own settings, combined with the interest's defaults.

use super::Interest;
use super::observers::{Observer, Viewpoint};
use crate::storage::NO_REALM;

/// The observer's settings that the rules read, with the interest's defaults filled in.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ObserverParams {
    pub radius: f64,
    pub hysteresis: f64,
    /// Multiplies each entity's range. `radius` already includes it.
    pub factor: f64,
    pub teams: Option<u64>,
    /// The observer's own realm, or `NO_REALM`.
    pub realm: u32,
    /// Whether rule 9 lets the observer see every positioned entity.
    pub sees_everything: bool,
    /// Whether the interest has fog of war.
    pub has_sight: bool,
}

/// A radius or a range, times an observer's factor.
#[inline(always)]
pub fn scaled(length: f64, factor: f64) -> f64 {
    let product = length * factor;
    if product < f64::MAX { product } else { f64::MAX }
}

impl ObserverParams {
    #[inline(always)]
    pub fn team_mask(&self) -> u64 {
        self.teams.unwrap_or(0)
    }

    /// Whether the observer sees through its teams in every realm, because it has no realm or
    /// viewpoint.
    #[inline(always)]
    pub fn is_everywhere(&self, viewpoints: &[Viewpoint]) -> bool {
        self.has_sight && self.realm == NO_REALM && viewpoints.is_empty()
    }

    /// Whether `realm` is the observer's own realm or that of one of its viewpoints.
    #[inline(always)]
    pub fn is_in(&self, realm: u32, viewpoints: &[Viewpoint]) -> bool {
        self.realm == realm || viewpoints.iter().any(|viewpoint| viewpoint.realm == realm)
    }
}

impl Interest {
    #[inline(always)]
    pub fn params(&self, observer: &Observer) -> ObserverParams {
        ObserverParams {
            radius: scaled(observer.radius.unwrap_or(self.radius), observer.factor),
            factor: observer.factor,
            hysteresis: observer.hysteresis.unwrap_or(self.hysteresis),
            teams: observer.teams,
            realm: observer.realm,
            sees_everything: self.options.viewpointless_see
                && !observer.had_viewpoint
                && !self.has_sight,
            has_sight: self.has_sight,
        }
    }
}
