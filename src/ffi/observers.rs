//! Observers, their viewpoints and settings, and triggers.

use super::arguments::*;
use super::basics::*;
use super::batches::no_options;
use super::guard::{ambit_world, exclusive};
use super::shapes::*;
use crate::base::error::Result;
use crate::base::host::Input;
use crate::interest::{Interest, ObserverSetting, TriggerShapes};
use crate::query::Space;
use crate::schema::Schema;

/// An observer's own radius.
pub const AMBIT_SETTING_RADIUS: u32 = 1;
/// An observer's own hysteresis.
pub const AMBIT_SETTING_HYSTERESIS: u32 = 2;
/// An entity's own range.
pub const AMBIT_SETTING_RANGE: u32 = 4;
/// An entity's owner.
pub const AMBIT_SETTING_OWNER: u32 = 8;

/// Runs an exclusive call on a batch of observers.
unsafe fn on_observers(
    world: *mut ambit_world,
    call: &'static str,
    interest: ambit_interest,
    change: impl FnOnce(&mut Interest, Space, &Schema) -> Result<()>,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, call, |world, _| {
            let space = Space {
                storage: &world.state.storage,
                index: &world.state.index,
                level: world.runtime.level,
            };
            change(world.state.interests.get_mut(interest)?, space, &world.schema)
        })
    }
}

/// Runs an exclusive call that gives each observer a value.
/// The host's array with a value for each observer.
struct Values<T> {
    argument: &'static str,
    first: *const T,
    stride: u32,
}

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

/// Adds observers, which start with no viewpoint and see nothing until the next resolve. Adding one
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

/// Forgets observers or triggers, with their sets, settings and ownerships, and without events.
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
/// Exclusive.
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
            interest.observers.place(space, viewpoint, observers, &points.view()?)
        })
    }
}

/// Makes one viewpoint of each observer follow the centre of a positioned entity, also across
/// realms. If the entity dies or loses its position, the viewpoint stays where it was at the commit before. While the
/// entity awaits its first commit, the viewpoint is nowhere: it sees nothing by distance, and
/// for rule 7 it counts as a realm that holds nothing. Exclusive.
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
            let space = Space {
                storage: &world.state.storage,
                index: &world.state.index,
                level: world.runtime.level,
            };
            let interest = world.state.interests.get_mut(interest)?;
            let observers = packed("observers", observers, count)?;
            with_handles(entities, count, skipped, |handles| {
                interest.observers.follow(space, viewpoint, observers, handles)
            })
        })
    }
}

/// Removes one viewpoint of each observer. One that it does not have is harmless. Exclusive.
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

/// Sets each observer's team mask, which is all ones at first (rule 4). Exclusive.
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

/// Returns observers to the interest's radius, hysteresis or both: `AMBIT_SETTING_RADIUS` and
/// `AMBIT_SETTING_HYSTERESIS`, joined with `|`. Exclusive.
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
            flags("settings", settings, AMBIT_SETTING_RADIUS | AMBIT_SETTING_HYSTERESIS)?;
            let unset = ObserverSetting::Unset {
                radius: settings & AMBIT_SETTING_RADIUS != 0,
                hysteresis: settings & AMBIT_SETTING_HYSTERESIS != 0,
            };
            interest.observers.set(space, packed("observers", observers, count)?, unset)
        })
    }
}

/// Adds or moves triggers; `triggers` is as long as `spheres`. A trigger holds what a radius query
/// with the optional `filter` finds, with no rule and no hysteresis. It is read and forgotten like
/// an observer, and cannot share an id with one. Each call replaces the filter too. Exclusive.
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
            let spheres = descriptor("spheres", spheres)?;
            let triggers = packed("triggers", triggers, spheres.count)?;
            no_options(spheres.options)?;
            let shapes = TriggerShapes::Spheres(spheres.view(None)?);
            interest.observers.set_triggers(space, schema, triggers, &shapes, &filter_spec(filter)?)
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
            let boxes = descriptor("boxes", boxes)?;
            let triggers = packed("triggers", triggers, boxes.count)?;
            no_options(boxes.options)?;
            let shapes = TriggerShapes::Boxes(boxes.view()?);
            interest.observers.set_triggers(space, schema, triggers, &shapes, &filter_spec(filter)?)
        })
    }
}
