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
/// An observer's viewpoints, and the memory that it had any.
pub const AMBIT_SETTING_VIEWPOINTS: u32 = 32;

/// That an observer spectates another.
pub const AMBIT_SETTING_SPECTATING: u32 = 64;

/// Runs an exclusive call on a batch of observers.
unsafe fn on_observers(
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
        on_observers(world, call, interest, |interest, space, _| {
            let observers = packed("observers", observers, count)?;
            let values = strided(argument, first, stride, observers.len())?;
            interest.observers.set(space, observers, setting(values))
        })
    }
}

/// Adds observers, which start with no viewpoint and no team, and see nothing until the next resolve. Adding one
/// that is known changes nothing. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_observer_add(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        on_observers(world, "ambit_observer_add", interest, |interest, _, _| {
            interest.observers.add(packed("observers", observers, count)?)
        })
    }
}

/// Forgets observers or triggers. An observer goes at once, with its set, settings and ownerships, and without events.
/// All that a trigger holds leaves at the next resolve, and it can be read until the resolve after that.
/// `known` is optional, and receives 1 for each that was known and 0 for the rest. Exclusive.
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
        on_observers(world, "ambit_observer_forget", interest, |interest, _, _| {
            let observers = packed("observers", observers, count)?;
            interest.forget(observers, optional_output(known, observers.len()));
            Ok(())
        })
    }
}

/// Puts one viewpoint of each observer at a point; `observers` is as long as `points`. `viewpoint`
/// says which, from 0 to `AMBIT_MAX_VIEWPOINTS - 1`. An observer sees the union of its viewpoints.
/// A 2D point gives the axes that the interest does not ignore, or else those of the world's plane. Exclusive.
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
        on_observers(world, "ambit_observer_set_viewpoints", interest, |interest, space, _| {
            let points = descriptor("points", points)?;
            let observers = packed("observers", observers, points.count)?;
            let plane = space.plane().unless_ignoring(interest.options.ignored_axis);
            interest.observers.place(space, viewpoint, observers, &points.view(plane)?)
        })
    }
}

/// Makes one viewpoint of each observer follow the centre of a positioned entity, also across
/// realms. If the entity dies or loses its position, the viewpoint stays where it was at the commit before. While the
/// entity awaits its first commit, the viewpoint is nowhere: it sees nothing by distance, and
/// for rule 7 it counts as a realm that holds nothing. An observer whose entity is skipped counts as having had a
/// viewpoint. Exclusive.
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

/// Removes one viewpoint of each observer. One that it does not have is harmless. An observer that is left with none
/// sees nothing by position. Exclusive.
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
        on_observers(world, "ambit_observer_remove_viewpoints", interest, |interest, _, _| {
            interest.observers.remove_viewpoints(viewpoint, packed("observers", observers, count)?)
        })
    }
}

/// Gives each observer a radius of its own, in place of the interest's. Exclusive.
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

/// Gives each observer a hysteresis of its own, in place of the interest's. Exclusive.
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

/// Sets each observer's team mask, for rules 4 and 10. At first it has no team, and sees only entities that have none.
/// With a mask of 0 it sees not even those. Exclusive.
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

/// Gives each observer a realm of its own, beside those of its viewpoints (rule 7), or takes it
/// away with `AMBIT_REALM_NONE`. A realm that is destroyed still counts, and holds nothing.
/// Exclusive.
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

/// Gives each observer a factor for its radius and for every entity's range: above 1 for a scope, and below 1 when it is
/// blinded. It is 0 or from 1e-9 to 1e9, and 1 at first. Exclusive.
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

/// Makes each observer a spectator of a target, which may be a spectator too. It then sees just what that one sees,
/// with events and updates of its own. It sees nothing once its target is forgotten, or if the targets make a cycle or
/// a chain longer than `AMBIT_MAX_DEPTH`. `AMBIT_SETTING_SPECTATING` ends this. Exclusive.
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

/// Makes some settings of observers as they were at first: `AMBIT_SETTING_RADIUS`, `AMBIT_SETTING_HYSTERESIS`,
/// `AMBIT_SETTING_TEAMS`, `AMBIT_SETTING_SPECTATING` and `AMBIT_SETTING_VIEWPOINTS`, joined with `|`. After the last,
/// an observer sees everything, unless the interest has `AMBIT_VIEWPOINTLESS_NONE` or sight. Exclusive.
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
        on_observers(world, "ambit_observer_unset", interest, |interest, space, _| {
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

/// Takes a flag out of some, and returns whether it was there.
fn take_flag(flags: &mut u32, flag: u32) -> bool {
    let is_set = *flags & flag != 0;
    *flags &= !flag;
    is_set
}

/// The entities that so many triggers follow, and their sweep.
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

/// Adds or moves triggers; `triggers` is as long as `spheres`. A trigger holds what a radius query
/// with the optional `filter` finds, with no rule and no hysteresis. It is read and forgotten like
/// an observer, and cannot share an id with one. One that is moved with no filter, or an empty one, keeps its
/// own, unless `spheres` has `AMBIT_CLEAR_FILTER`.
///
/// By `spheres.options`, triggers follow entities or are swept, until they are set without that. One whose entity dies
/// or loses its position holds nothing. Exclusive.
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
        on_observers(world, "ambit_trigger_set_spheres", interest, |interest, space, schema| {
            let mut spheres = descriptor("spheres", spheres)?;
            let clears_filter = take_flag(&mut spheres.flags, AMBIT_CLEAR_FILTER);
            let triggers = packed("triggers", triggers, spheres.count)?;
            let (follows, sweep) = trigger_options(spheres.options, triggers.len())?;
            let spheres =
                spheres.view(spheres.shape(space.plane())?.with_askers(follows.is_some()), None)?;
            let (shapes, filter) = (TriggerShapes::Spheres(&spheres), filter_spec(filter)?);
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
        on_observers(world, "ambit_trigger_set_boxes", interest, |interest, space, schema| {
            let mut boxes = descriptor("boxes", boxes)?;
            let clears_filter = take_flag(&mut boxes.flags, AMBIT_CLEAR_FILTER);
            let triggers = packed("triggers", triggers, boxes.count)?;
            let (follows, sweep) = trigger_options(boxes.options, triggers.len())?;
            let boxes = boxes.view(boxes.shape(space.plane())?.with_askers(follows.is_some()))?;
            let (shapes, filter) = (TriggerShapes::Boxes(&boxes), filter_spec(filter)?);
            let spec = TriggerSpec { shapes, follows, sweep, filter, clears_filter };
            interest.observers.set_triggers(space, schema, triggers, &spec)
        })
    }
}
