//! Observers, their viewpoints and settings, and triggers.

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive};
use super::options::ambit_query_options;
use super::shapes::*;
use crate::base::error::Result;
use crate::base::host::Input;
use crate::interest::{Interest, ObserverSetting, TriggerShapes, TriggerSpec};
use crate::query::Space;
use crate::schema::Schema;
use crate::storage::Entity;

/// An observer's own radius.
pub const AMBIT_SETTING_RADIUS: u32 = 1;
/// An observer's own hysteresis.
pub const AMBIT_SETTING_HYSTERESIS: u32 = 2;
/// An entity's own range.
pub const AMBIT_SETTING_RANGE: u32 = 4;
/// An entity's owner.
pub const AMBIT_SETTING_OWNER: u32 = 8;
/// An observer's teams.
pub const AMBIT_SETTING_TEAMS: u32 = 16;
/// An observer's viewpoints, and the record of whether it has ever had one.
pub const AMBIT_SETTING_VIEWPOINTS: u32 = 32;

/// The target that an observer spectates.
pub const AMBIT_SETTING_SPECTATING: u32 = 64;

/// Runs an exclusive call that changes one interest.
unsafe fn with_interest(
    world: *mut ambit_world,
    call: &'static str,
    interest: ambit_interest,
    change: impl Fn(&mut Interest, Space, &Schema) -> Result<()>,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, call, |world, _| {
            let (interests, space) = world.state.interests_and_space(world.runtime.level);
            change(interests.get_mut(interest)?, space, &world.schema)
        })
    }
}

/// The host's array with a value for each observer.
struct Values<T> {
    argument: &'static str,
    first: *const T,
    stride: u32,
}

/// Runs an exclusive call that gives each observer a value.
unsafe fn set_each<'a, T: Copy + 'a>(
    world: *mut ambit_world,
    call: &'static str,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    Values { argument, first, stride }: Values<T>,
    setting: fn(Input<'a, T>) -> ObserverSetting<'a>,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        with_interest(world, call, interest, |interest, space, _| {
            let observers = packed("observers", observers, count)?;
            let values = strided(argument, first, stride, observers.len())?;
            interest.observers.set(space, observers, setting(values))
        })
    }
}

/// Adds observers to an interest. They start with no viewpoint and no team, and see nothing until
/// the next resolve. Adding an existing observer changes nothing. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_add(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        with_interest(world, "ambit_observer_add", interest, |interest, _, _| {
            interest.observers.add(packed("observers", observers, count)?)
        })
    }
}

/// Removes observers or triggers. An observer is removed at once, with its view, settings and
/// ownerships, and gives no events. The entities in a trigger leave it at the next resolve, and the
/// trigger can be read until the resolve after that. `known` is optional, and receives 1 for each
/// id that existed and 0 for the rest. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_forget(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    known: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        with_interest(world, "ambit_observer_forget", interest, |interest, _, _| {
            let observers = packed("observers", observers, count)?;
            interest.forget(observers, optional_output(known, observers.len()));
            Ok(())
        })
    }
}

/// Puts one viewpoint of each observer at a fixed point. `observers` has `points.count` elements.
/// `viewpoint` is the number of the viewpoint to set, from 0 to `AMBIT_MAX_VIEWPOINTS - 1`. An
/// observer sees what is in range of any of its viewpoints. A 2D point holds the two axes that the
/// interest does not ignore, or the axes of the world's plane if it ignores none. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_set_viewpoints(
    world: *mut ambit_world,
    interest: ambit_interest,
    viewpoint: u32,
    observers: *const ambit_observer,
    points: *const ambit_points,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        with_interest(world, "ambit_observer_set_viewpoints", interest, |interest, space, _| {
            let points = descriptor("points", points)?;
            let observers = packed("observers", observers, points.count)?;
            let plane = space.plane().unless_ignoring(interest.options.ignored_axis);
            interest.observers.place(space, viewpoint, observers, &points.view(plane)?)
        })
    }
}

/// Makes one viewpoint of each observer follow the centre of a positioned entity, even from realm
/// to realm. `viewpoint` is as in `ambit_observer_set_viewpoints`.
///
/// If the entity dies or loses its position, the viewpoint stays at its last committed position.
/// While the entity awaits its first commit, the viewpoint sees nothing by distance, and counts as
/// being in an empty realm for rule 7. An observer whose entity is skipped still counts as having
/// had a viewpoint, so `AMBIT_VIEWPOINTLESS_ALL` does not show it everything. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_follow(
    world: *mut ambit_world,
    interest: ambit_interest,
    viewpoint: u32,
    observers: *const ambit_observer,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_observer_follow", |world, _| {
            let (interests, space) = world.state.interests_and_space(world.runtime.level);
            let interest = interests.get_mut(interest)?;
            let observers = packed("observers", observers, count)?;
            with_handles(entities, count, skipped, |handles| {
                interest.observers.follow(space, viewpoint, observers, handles)
            })
        })
    }
}

/// Removes the viewpoint with the number `viewpoint` from each observer that has it. An observer
/// whose last viewpoint is removed sees nothing by position. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_remove_viewpoints(
    world: *mut ambit_world,
    interest: ambit_interest,
    viewpoint: u32,
    observers: *const ambit_observer,
    count: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        with_interest(world, "ambit_observer_remove_viewpoints", interest, |interest, _, _| {
            interest.observers.remove_viewpoints(viewpoint, packed("observers", observers, count)?)
        })
    }
}

/// Gives each observer its own radius, in world units, in place of the interest's. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_set_radii(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    radii: *const f64,
    stride: u32,
) -> i32 {
    let call = "ambit_observer_set_radii";
    let values = Values { argument: "radii", first: radii, stride };
    // SAFETY: the contract of every export.
    unsafe { set_each(world, call, interest, observers, count, values, ObserverSetting::Radius) }
}

/// Gives each observer its own hysteresis, in world units, in place of the interest's. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_set_hysteresis(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    hysteresis: *const f64,
    stride: u32,
) -> i32 {
    let call = "ambit_observer_set_hysteresis";
    let values = Values { argument: "hysteresis", first: hysteresis, stride };
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, call, interest, observers, count, values, ObserverSetting::Hysteresis)
    }
}

/// Sets each observer's team mask, with one bit per team (rules 4 and 10). An observer starts with
/// no mask, and then sees only entities that have no team. An observer whose mask is 0 does not see
/// those either. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_set_teams(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    teams: *const u64,
    stride: u32,
) -> i32 {
    let call = "ambit_observer_set_teams";
    let values = Values { argument: "teams", first: teams, stride };
    // SAFETY: the contract of every export.
    unsafe { set_each(world, call, interest, observers, count, values, ObserverSetting::Teams) }
}

/// Gives each observer its own realm, in addition to the realms of its viewpoints (rule 7).
/// `AMBIT_REALM_NONE` removes it. If the realm is destroyed, it still counts as the observer's
/// realm, and is empty. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_set_realms(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    realms: *const ambit_realm,
    stride: u32,
) -> i32 {
    let call = "ambit_observer_set_realms";
    let values = Values { argument: "realms", first: realms, stride };
    // SAFETY: the contract of every export.
    unsafe { set_each(world, call, interest, observers, count, values, ObserverSetting::Realm) }
}

/// Gives each observer a factor that multiplies its radius and every entity's range, but not the
/// hysteresis or sight radii. Use more than 1 for a scope, and less than 1 for blindness. A factor
/// is 0 or from 1e-9 to 1e9, and the default is 1. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_set_factors(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    factors: *const f64,
    stride: u32,
) -> i32 {
    let call = "ambit_observer_set_factors";
    let values = Values { argument: "factors", first: factors, stride };
    // SAFETY: the contract of every export.
    unsafe { set_each(world, call, interest, observers, count, values, ObserverSetting::Factor) }
}

/// Makes each observer a spectator of a target observer. A spectator sees exactly what its target
/// sees, but has its own events and updates. The target may itself be a spectator. A spectator sees
/// nothing once its target is forgotten, or if the targets form a cycle or a chain longer than
/// `AMBIT_MAX_DEPTH`. To stop spectating, call `ambit_observer_unset` with
/// `AMBIT_SETTING_SPECTATING`. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_spectate(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    targets: *const ambit_observer,
    stride: u32,
) -> i32 {
    let call = "ambit_observer_spectate";
    let values = Values { argument: "targets", first: targets, stride };
    // SAFETY: the contract of every export.
    unsafe { set_each(world, call, interest, observers, count, values, ObserverSetting::Spectate) }
}

/// Resets settings of observers to their defaults. `settings` is any of `AMBIT_SETTING_RADIUS`,
/// `AMBIT_SETTING_HYSTERESIS`, `AMBIT_SETTING_TEAMS`, `AMBIT_SETTING_SPECTATING` and
/// `AMBIT_SETTING_VIEWPOINTS`, joined with `|`.
///
/// After `AMBIT_SETTING_VIEWPOINTS`, an observer counts as never having had a viewpoint. It then
/// sees everything, unless the interest has `AMBIT_VIEWPOINTLESS_NONE` or `AMBIT_INTEREST_SIGHT`.
/// Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_unset(
    world: *mut ambit_world,
    interest: ambit_interest,
    settings: u32,
    observers: *const ambit_observer,
    count: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        with_interest(world, "ambit_observer_unset", interest, |interest, space, _| {
            let known = AMBIT_SETTING_RADIUS
                | AMBIT_SETTING_HYSTERESIS
                | AMBIT_SETTING_TEAMS
                | AMBIT_SETTING_SPECTATING
                | AMBIT_SETTING_VIEWPOINTS;
            flags("settings", settings, known)?;
            let unset = ObserverSetting::Unset {
                teams: settings & AMBIT_SETTING_TEAMS != 0,
                spectating: settings & AMBIT_SETTING_SPECTATING != 0,
                viewpoints: settings & AMBIT_SETTING_VIEWPOINTS != 0,
                radius: settings & AMBIT_SETTING_RADIUS != 0,
                hysteresis: settings & AMBIT_SETTING_HYSTERESIS != 0,
            };
            interest.observers.set(space, packed("observers", observers, count)?, unset)
        })
    }
}

/// Clears `flag` in `flags`, and returns whether it was set.
fn take_flag(flags: &mut u32, flag: u32) -> bool {
    let is_set = *flags & flag != 0;
    *flags &= !flag;
    is_set
}

/// Reads the options of `count` triggers: the entities that they follow, and their sweep.
unsafe fn trigger_options<'a>(
    options: *const ambit_query_options,
    count: usize,
) -> Result<(Option<Input<'a, Entity>>, f64)> {
    // SAFETY: the contract of every export.
    unsafe {
        let options = optional_descriptor("options", options)?;
        options.check_for_triggers()?;
        Ok((options.askers(count)?, options.sweep))
    }
}

/// Adds or moves spherical triggers. `triggers` has `spheres.count` ids. A trigger holds the
/// entities that a radius query with the optional `filter` would find; the interest's rules and
/// hysteresis do not apply. Triggers are read and forgotten with the same calls as observers, so a
/// trigger and an observer cannot share an id.
///
/// An existing trigger keeps its filter if `filter` is null or empty, unless `spheres.flags` has
/// `AMBIT_CLEAR_FILTER`.
///
/// `askers` and `sweep` in `spheres.options` make triggers follow entities and catch entities that
/// pass through. Each call replaces both options. A trigger is empty while the entity that it
/// follows is dead or unpositioned. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_trigger_set_spheres(
    world: *mut ambit_world,
    interest: ambit_interest,
    triggers: *const ambit_observer,
    spheres: *const ambit_spheres,
    filter: *const ambit_filter,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        with_interest(world, "ambit_trigger_set_spheres", interest, |interest, space, schema| {
            let mut spheres = descriptor("spheres", spheres)?;
            let clears_filter = take_flag(&mut spheres.flags, AMBIT_CLEAR_FILTER);
            let triggers = packed("triggers", triggers, spheres.count)?;
            let (follows, sweep) = trigger_options(spheres.options, triggers.len())?;
            let spheres = spheres
                .view(spheres.batch_layout(space.plane())?.with_askers(follows.is_some()), None)?;
            let shapes = TriggerShapes::Spheres(&spheres);
            let filter = filter_spec(filter)?;
            let spec = TriggerSpec { shapes, follows, sweep, filter, clears_filter };
            interest.observers.set_triggers(space, schema, triggers, &spec)
        })
    }
}

/// As `ambit_trigger_set_spheres`, for boxes. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_trigger_set_boxes(
    world: *mut ambit_world,
    interest: ambit_interest,
    triggers: *const ambit_observer,
    boxes: *const ambit_boxes,
    filter: *const ambit_filter,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        with_interest(world, "ambit_trigger_set_boxes", interest, |interest, space, schema| {
            let mut boxes = descriptor("boxes", boxes)?;
            let clears_filter = take_flag(&mut boxes.flags, AMBIT_CLEAR_FILTER);
            let triggers = packed("triggers", triggers, boxes.count)?;
            let (follows, sweep) = trigger_options(boxes.options, triggers.len())?;
            let boxes =
                boxes.view(boxes.batch_layout(space.plane())?.with_askers(follows.is_some()))?;
            let shapes = TriggerShapes::Boxes(&boxes);
            let filter = filter_spec(filter)?;
            let spec = TriggerSpec { shapes, follows, sweep, filter, clears_filter };
            interest.observers.set_triggers(space, schema, triggers, &spec)
        })
    }
}
