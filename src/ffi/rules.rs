//! The settings that an interest keeps per entity.

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive};
use super::observers::{AMBIT_SETTING_OWNER, AMBIT_SETTING_RANGE};
use crate::base::error::Result;
use crate::interest::{EntitySetting, Flag, Override};

/// No override: the other rules decide whether the observer sees the entity.
pub const AMBIT_OVERRIDE_NONE: u32 = 0;
/// The observer sees the entity and its ancestors, anywhere (rule 3).
pub const AMBIT_OVERRIDE_SHOW: u32 = 1;
/// The observer sees neither the entity nor its descendants, even if it owns them (rule 1).
pub const AMBIT_OVERRIDE_HIDE: u32 = 2;

/// Runs an exclusive call that changes one setting of each entity. `setting` is given the length of
/// the batch, and reads the host's values.
unsafe fn set_each<'a>(
    world: *mut ambit_world,
    call: &'static str,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
    setting: impl Fn(usize) -> Result<EntitySetting<'a>>,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, call, |world, _| {
            let (interests, space) = world.state.interests_and_space(world.runtime.level);
            let interest = interests.get_mut(interest)?;
            with_handles(entities, count, skipped, |handles| {
                interest.set(space, handles, setting(handles.len())?)
            })
        })
    }
}

/// Makes each observer the owner of the corresponding entity, replacing any earlier owner. An owner
/// sees its entity anywhere, unless the entity is hidden from it (rule 2). Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_owners(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    observers: *const ambit_observer,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_owners", interest, entities, count, skipped, |count| {
            strided("observers", observers, stride, count).map(EntitySetting::Owner)
        })
    }
}

/// Shows each entity to the corresponding observer, hides it, or removes such an override. `mode`
/// is an `AMBIT_OVERRIDE_` value, and replaces any earlier override for that entity and observer.
/// Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_overrides(
    world: *mut ambit_world,
    interest: ambit_interest,
    mode: u32,
    entities: *const ambit_entity,
    count: u32,
    observers: *const ambit_observer,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(
            world,
            "ambit_interest_set_overrides",
            interest,
            entities,
            count,
            skipped,
            |count| {
                let mode = choice("mode", mode, &[Override::None, Override::Show, Override::Hide])?;
                Ok(EntitySetting::Override(strided("observers", observers, stride, count)?, mode))
            },
        )
    }
}

/// Sets each entity's team mask, so that only observers in one of those teams see it (rule 4). The
/// default mask has all bits set, which means that the entity has no team. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_teams(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    teams: *const u64,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_teams", interest, entities, count, skipped, |count| {
            strided("teams", teams, stride, count).map(EntitySetting::Teams)
        })
    }
}

/// Gives each entity a living parent, or no parent with 0. A child is seen only if its parent is
/// (rule 5). The link takes effect once both entities are committed, and ends when either is
/// despawned. An unpositioned entity that has had a parent is not seen without one, unless it is
/// global (rule 4).
///
/// The batch applies in order. The whole call fails if any step would make a cycle or exceed
/// `AMBIT_MAX_DEPTH`. With `skipped`, an element whose parent is dead is skipped too. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_parents(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    parents: *const ambit_entity,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_parents", interest, entities, count, skipped, |count| {
            strided("parents", parents.cast(), stride, count).map(EntitySetting::Parent)
        })
    }
}

/// Sets whether each entity is global: 1 or 0. A global entity is seen from every realm and at any
/// distance (rule 6). Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_global(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    global: *const u8,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_global", interest, entities, count, skipped, |count| {
            Ok(EntitySetting::Flag(Flag::Global, strided("global", global, stride, count)?))
        })
    }
}

/// Gives each entity its own range, in world units. Observers see the entity within this range in
/// place of their radius (rule 10). The observer's hysteresis still applies. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_ranges(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    ranges: *const f64,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_ranges", interest, entities, count, skipped, |count| {
            strided("ranges", ranges, stride, count).map(EntitySetting::Range)
        })
    }
}

/// Sets whether each entity is private: 1 or 0. A private entity is seen only by observers that own
/// it or are shown it, as rules 2 and 3 describe (rule 4). Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_private(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    is_private: *const u8,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_private", interest, entities, count, skipped, |count| {
            Ok(EntitySetting::Flag(
                Flag::Private,
                strided("is_private", is_private, stride, count)?,
            ))
        })
    }
}

/// Sets whether each entity is attached: 1 or 0. An attached entity is not seen while it has no
/// parent (rule 4). Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_attached(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    attached: *const u8,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(
            world,
            "ambit_interest_set_attached",
            interest,
            entities,
            count,
            skipped,
            |count| {
                Ok(EntitySetting::Flag(
                    Flag::Attached,
                    strided("attached", attached, stride, count)?,
                ))
            },
        )
    }
}

/// Sets each entity's mask of allied teams, which is 0 by default. An observer whose team mask
/// shares a bit with it sees the entity at any distance within the realm. Other observers see the
/// entity only in range (rule 10). Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_allies(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    allies: *const u64,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_allies", interest, entities, count, skipped, |count| {
            strided("allies", allies, stride, count).map(EntitySetting::Allies)
        })
    }
}

/// Makes each entity reveal the fog of war within a radius, in world units, for a mask of teams. A
/// mask of 0 takes the entity's sight away. The interest needs `AMBIT_INTEREST_SIGHT`.
///
/// The teams see what a radius query from the entity's centre would find, and keep seeing it within
/// the interest's hysteresis. A team does not see an entity that fails the interest's filter, is
/// private, or belongs only to other teams, nor the descendants of such an entity. An observer sees
/// what any of its teams sees (rule 10). Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_sight(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    radii: *const f64,
    radius_stride: u32,
    teams: *const u64,
    team_stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_sight", interest, entities, count, skipped, |count| {
            Ok(EntitySetting::Sight {
                radii: strided("radii", radii, radius_stride, count)?,
                teams: strided("teams", teams, team_stride, count)?,
            })
        })
    }
}

/// Sets each entity's weight, from 1e-9 to 1e9; the default is 1. The weight multiplies the
/// priority of the entity's updates, and divides its distance when the enter budget orders
/// entities. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_weights(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    weights: *const f64,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_set_weights", interest, entities, count, skipped, |count| {
            strided("weights", weights, stride, count).map(EntitySetting::Weight)
        })
    }
}

/// Removes each entity's own range, its owner, or both. `settings` is any of `AMBIT_SETTING_RANGE`
/// and `AMBIT_SETTING_OWNER`, joined with `|`. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_unset(
    world: *mut ambit_world,
    interest: ambit_interest,
    settings: u32,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        set_each(world, "ambit_interest_unset", interest, entities, count, skipped, |_| {
            flags("settings", settings, AMBIT_SETTING_RANGE | AMBIT_SETTING_OWNER)?;
            Ok(EntitySetting::Unset {
                range: settings & AMBIT_SETTING_RANGE != 0,
                owner: settings & AMBIT_SETTING_OWNER != 0,
            })
        })
    }
}
