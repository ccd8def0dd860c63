//! Reading back the settings of an interest's observers and entities.

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, shared};
use super::reflection::lend_filter;
use super::results::with_results;
use super::shapes::axis_value;
use super::*;
use crate::base::arena::Arena;
use crate::base::error::Fallible;
use crate::geometry::Sector;
use crate::index::Index;
use crate::interest::{Observer, Override, TriggerVolume};

/// Stores an interest's radius in `*radius` and its hysteresis in `*hysteresis`, in world units.
/// Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_get_radius(
    world: *mut ambit_world,
    interest: ambit_interest,
    radius: *mut f64,
    hysteresis: *mut f64,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_interest_get_radius", |world, _| {
            let mut radius = output("radius", radius, 1)?;
            let mut hysteresis = output("hysteresis", hysteresis, 1)?;
            let interest = world.state.interests.get(interest)?;
            radius.set(0, interest.radius);
            hysteresis.set(0, interest.hysteresis);
            Ok(())
        })
    }
}

/// Caller-owned arrays for the interest settings of a batch of entities, with one element per
/// entity. Every pointer is optional.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_entity_settings {
    /// `sizeof(ambit_entity_settings)`.
    pub struct_size: u32,
    /// No flag is defined yet; must be 0.
    pub flags: u32,
    /// Receives `AMBIT_SETTING_RANGE` if the entity has its own range, joined with
    /// `AMBIT_SETTING_OWNER` if it has an owner.
    pub settings: *mut u32,
    /// Receives the owners, or 0.
    pub owners: *mut ambit_observer,
    /// Receives the team masks.
    pub teams: *mut u64,
    /// Receives the parents, or 0.
    pub parents: *mut ambit_entity,
    /// Receives 1 for an entity that is marked global, otherwise 0.
    pub is_global: *mut u8,
    /// Receives the ranges, or 0.
    pub ranges: *mut f64,
    /// Receives 1 for an entity that is private, otherwise 0.
    pub is_private: *mut u8,
    /// Receives 1 for an entity that is attached, otherwise 0.
    pub is_attached: *mut u8,
    /// Receives the masks of allied teams.
    pub allies: *mut u64,
    /// Receives the weights.
    pub weights: *mut f64,
    /// Receives the sight radii, or 0.
    pub sight_radii: *mut f64,
    /// Receives the masks of the teams for which the entities reveal the fog of war, or 0.
    pub sight_teams: *mut u64,
}

/// Reads the settings that entities have in an interest. For overrides, use
/// `ambit_observer_describe`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_get_settings(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    settings: *const ambit_entity_settings,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_interest_get_settings", |world, _| {
            let interest = world.state.interests.get(interest)?;
            let storage = &world.state.storage;
            let out = descriptor("settings", settings)?;
            let len = count as usize;
            flags("settings.flags", out.flags, 0)?;
            with_handles(entities, count, skipped, |handles| {
                handles.check(&storage.records)?;
                for (index, at) in handles.alive(&storage.records) {
                    let number = storage.entity_at(at).number();
                    let it = interest.settings.get(number);
                    let parent = interest
                        .family
                        .parent(number)
                        .and_then(|parent| storage.records.find_by_index(parent as usize));
                    let settings = it.range.map_or(0, |_| AMBIT_SETTING_RANGE)
                        | it.owner.map_or(0, |_| AMBIT_SETTING_OWNER);
                    optional_output(out.settings, len).set(index, settings);
                    optional_output(out.owners, len).set(index, it.owner.unwrap_or(0));
                    optional_output(out.teams, len).set(index, it.teams);
                    optional_output(out.parents, len)
                        .set(index, parent.map_or(0, |at| storage.entity_at(at).0));
                    optional_output(out.is_global, len).set(index, it.is_global.into());
                    optional_output(out.ranges, len).set(index, it.range.unwrap_or(0.0));
                    optional_output(out.is_private, len).set(index, it.is_private.into());
                    optional_output(out.is_attached, len).set(index, it.is_attached.into());
                    optional_output(out.allies, len).set(index, it.allies);
                    optional_output(out.weights, len).set(index, it.weight);
                    let eye = interest.fog.eyes.get(number);
                    optional_output(out.sight_radii, len)
                        .set(index, eye.map_or(0.0, |eye| eye.radius));
                    optional_output(out.sight_teams, len)
                        .set(index, eye.map_or(0, |eye| eye.teams));
                }
                Ok(())
            })
        })
    }
}

/// Lists the observers and triggers of an interest. Their ids go to `results.user_ids`, and
/// `results.entities` receives 0. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_list(
    world: *mut ambit_world,
    interest: ambit_interest,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_observer_list", |world, stage| {
            let observers = &world.state.interests.get(interest)?.observers;
            with_results(world, stage, results, 1, |_, out| {
                (0..).zip(observers.iter()).for_each(|(at, &(id, _))| out.set(at, 0, id));
                out.close(0, 0, observers.len() as u64);
                Ok(observers.len() as u64)
            })
        })
    }
}

/// One viewpoint of an observer. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_viewpoint {
    /// The number of the viewpoint, below `AMBIT_MAX_VIEWPOINTS`.
    pub viewpoint: u32,
    /// Its realm as of the last commit, or `AMBIT_REALM_NONE` while it follows an entity that is
    /// not committed.
    pub realm: ambit_realm,
    /// The entity that it follows, or 0.
    pub follows: ambit_entity,
    /// Where it is, as of the last commit.
    pub point: [f64; 3],
}

/// An observer, not a trigger.
pub const AMBIT_TRIGGER_NONE: u32 = 0;
/// A trigger that is a sphere.
pub const AMBIT_TRIGGER_SPHERE: u32 = 1;
/// A trigger that is a box.
pub const AMBIT_TRIGGER_BOX: u32 = 2;

/// The settings of an observer or a trigger. The caller sets `struct_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_observer_settings {
    /// `sizeof(ambit_observer_settings)`.
    pub struct_size: u32,
    /// An `AMBIT_TRIGGER_` value.
    pub trigger: u32,
    /// Which of `AMBIT_SETTING_RADIUS`, `AMBIT_SETTING_HYSTERESIS` and `AMBIT_SETTING_SPECTATING`
    /// it has.
    pub settings: u32,
    /// Its own realm, or `AMBIT_REALM_NONE`.
    pub realm: ambit_realm,
    /// Length of `viewpoints`.
    pub viewpoint_count: u32,
    /// Length of `overridden` and of `modes`.
    pub override_count: u32,
    /// For a spherical trigger, an `AMBIT_AXIS_` value. For a box trigger it is 0: `min` and `max`
    /// hold the lowest and the highest `double` along an ignored axis, and on an unbounded side.
    pub ignored_axis: u32,
    /// Its viewpoints.
    pub viewpoints: *const ambit_viewpoint,
    /// The living entities that are shown to the observer or hidden from it.
    pub overridden: *const ambit_entity,
    /// An `AMBIT_OVERRIDE_` value for each of `overridden`.
    pub modes: *const u32,
    /// The filter of a trigger, otherwise null.
    pub filter: *const ambit_filter,
    /// Its team mask, or 0 if it has none.
    pub teams: u64,
    /// An observer's own radius, or the radius of a spherical trigger; otherwise 0.
    pub radius: f64,
    /// Its own hysteresis, or 0.
    pub hysteresis: f64,
    /// The minimum corner of a box trigger, or the centre of a spherical trigger.
    pub min: [f64; 3],
    /// The maximum corner of a box trigger, or the centre of a spherical trigger.
    pub max: [f64; 3],
    /// 1 if it has been given a team mask, otherwise 0.
    pub has_teams: u32,
    /// 1 if it has ever had a viewpoint, otherwise 0.
    pub had_viewpoint: u32,
    /// The factor from `ambit_observer_set_factors`.
    pub factor: f64,
    /// With `AMBIT_SETTING_SPECTATING`, the observer that it spectates. Once that target has been
    /// forgotten, this is the spectator's own id.
    pub target: ambit_observer,
    /// The entity that a trigger follows, or 0. If there is one, `min` and `max` are relative to
    /// that entity's centre.
    pub follows: ambit_entity,
    /// A trigger's `ambit_query_options.sweep`, in world units.
    pub sweep: f64,
}

fn describe(
    observer: &Observer,
    index: &Index,
    arena: &mut Arena,
    out: &mut ambit_observer_settings,
) -> Fallible {
    let Observer { radius, hysteresis, teams, realm, .. } = *observer;
    out.settings = radius.map_or(0, |_| AMBIT_SETTING_RADIUS)
        | hysteresis.map_or(0, |_| AMBIT_SETTING_HYSTERESIS)
        | observer.spectates.map_or(0, |_| AMBIT_SETTING_SPECTATING);
    out.factor = observer.factor;
    out.target = observer.spectates.unwrap_or(0);
    out.realm = realm;
    out.teams = observer.team_mask();
    out.radius = radius.unwrap_or(0.0);
    out.hysteresis = hysteresis.unwrap_or(0.0);
    out.has_teams = teams.is_some().into();
    out.had_viewpoint = observer.had_viewpoint.into();
    let viewpoints = observer.viewpoints.iter().map(|viewpoint| viewpoint.current(index));
    (out.viewpoints, out.viewpoint_count) = arena.lend(viewpoints.map(|it| ambit_viewpoint {
        viewpoint: it.number,
        realm: it.realm,
        follows: it.follows.0,
        point: it.point.into(),
    }))?;
    (out.overridden, out.override_count) =
        arena.lend(observer.overrides().map(|(entity, _)| entity.0))?;
    let mode = |(_, mode)| {
        if matches!(mode, Override::Show) { AMBIT_OVERRIDE_SHOW } else { AMBIT_OVERRIDE_HIDE }
    };
    out.modes = arena.lend(observer.overrides().map(mode))?.0;
    if let Some(trigger) = &observer.trigger {
        out.follows = trigger.follows.0;
        out.sweep = trigger.sweep;
        out.filter = lend_filter(arena, &trigger.filter, 0)?;
        (out.trigger, out.min, out.max, out.radius) = match trigger.volume {
            TriggerVolume::Sphere(Sector { ball, ignored, .. }) => {
                out.ignored_axis = axis_value(ignored);
                (AMBIT_TRIGGER_SPHERE, ball.centre.into(), ball.centre.into(), ball.radius)
            }
            TriggerVolume::Box(bounds) => {
                (AMBIT_TRIGGER_BOX, bounds.lo.into(), bounds.hi.into(), 0.0)
            }
        };
    }
    Ok(())
}

/// As `ambit_component_describe`, for an observer or a trigger. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_describe(
    world: *mut ambit_world,
    interest: ambit_interest,
    observer: ambit_observer,
    settings: *mut ambit_observer_settings,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_observer_describe", |world, stage| {
            report("settings", settings, |out| {
                let observer = world
                    .state
                    .interests
                    .get(interest)?
                    .observers
                    .known("observer".into(), observer)?;
                Ok(describe(observer, &world.state.index, stage.arena.reset(), out)?)
            })
        })
    }
}
