//! Interests: creating, resolving and reading them.

use super::arguments::*;
use super::basics::*;
use super::events::ambit_events;
use super::guard::{ambit_world, exclusive, shared};
use super::results::with_results;
use super::shapes::{AMBIT_CLEAR_FILTER, axis};
use super::updates::updates_spec;
use crate::base::error::Result;
use crate::interest::{Clears, Direction, InterestSpec, List};

/// Rule 2: the observer owns the entity, or a descendant that is not hidden.
pub const AMBIT_REASON_OWNED: u32 = 1;
/// Rule 1: the host hid the entity or an ancestor from the observer.
pub const AMBIT_REASON_HIDDEN: u32 = 2;
/// Rule 3: the host showed the observer the entity, or a descendant that is not hidden.
pub const AMBIT_REASON_SHOWN: u32 = 3;
/// Rule 4: the entity fails the filter, or has teams and shares none with the observer.
pub const AMBIT_REASON_FILTERED: u32 = 4;
/// Rule 5: the entity is seen if its parent is.
pub const AMBIT_REASON_PARENT: u32 = 5;
/// Rule 6: the entity is marked global, or is unpositioned and in no realm.
pub const AMBIT_REASON_GLOBAL: u32 = 6;
/// Rule 7: the entity is in none of the observer's realms.
pub const AMBIT_REASON_REALM: u32 = 7;
/// Rule 8: the entity is unpositioned.
pub const AMBIT_REASON_UNPOSITIONED: u32 = 8;
/// Rule 9: the observer has no viewpoint. Or it is a spectator whose target is gone.
pub const AMBIT_REASON_NO_VIEWPOINT: u32 = 9;
/// Rule 10: distance, or for a trigger, overlap.
pub const AMBIT_REASON_DISTANCE: u32 = 10;
/// The entity left because it was despawned.
pub const AMBIT_REASON_DESPAWNED: u32 = 11;
/// In an explanation only: the rules would let the entity in, but it has yet to enter, because of
/// the enter budget or because no resolve has seen it so.
pub const AMBIT_REASON_WAITING: u32 = 12;
/// Rule 4: the entity is private.
pub const AMBIT_REASON_PRIVATE: u32 = 13;
/// Rule 4: the entity has no parent, and needs one. It is attached, or is unpositioned and not global, and has had a
/// parent or a position.
pub const AMBIT_REASON_DETACHED: u32 = 14;
/// Rule 10: the observer is one of the entity's allies, so distance plays no part.
pub const AMBIT_REASON_ALLY: u32 = 15;
/// The entity left a trigger because that was forgotten, or the entity that it follows has died or has no position.
pub const AMBIT_REASON_FORGOTTEN: u32 = 16;
/// Rule 10: one of the observer's teams sees the entity.
pub const AMBIT_REASON_SIGHT: u32 = 17;

/// `ambit_interest_configure` goes back to `AMBIT_VIEWPOINTLESS_ALL`, unless it gives the other.
pub const AMBIT_CLEAR_VIEWPOINTLESS: u32 = 4096;
/// `ambit_interest_configure` removes the enter budget, unless it gives another.
pub const AMBIT_CLEAR_ENTER_BUDGET: u32 = 8192;
/// `ambit_interest_configure` keeps only those components for the owner that its `updates` name so.
pub const AMBIT_CLEAR_OWNER_ONLY: u32 = 65536;
/// The interest is part of the simulation, so a restore also rewinds what its observers have seen. Without this, they
/// stand for clients, which remember what they were told. It can be given only when the interest is created.
pub const AMBIT_INTEREST_REWINDS: u32 = 16384;
/// The interest has fog of war; see `ambit_interest_set_sight`. Its observers need no viewpoint, and rule 9 applies to
/// none. It can be given only when the interest is created.
pub const AMBIT_INTEREST_SIGHT: u32 = 32768;

/// An observer that has never had a viewpoint sees everything, or all of its realm if it has one.
pub const AMBIT_VIEWPOINTLESS_ALL: u32 = 0;
/// Such an observer sees nothing by position, like one that has lost its viewpoints.
pub const AMBIT_VIEWPOINTLESS_NONE: u32 = 1;

/// How an interest chooses updates.
///
/// An entity **waits** for an observer while one of the components is unsent. At each of that observer's turns it then
/// gains a priority of `weight * owner_factor / min(1 + (distance / falloff)^2, 256)`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_updates_desc {
    /// `sizeof(ambit_updates_desc)`.
    pub struct_size: u32,
    /// Length of `components`: at most `AMBIT_MAX_UPDATE_COMPONENTS`.
    pub component_count: u32,
    /// Length of `archetypes` and of `costs`.
    pub cost_count: u32,
    /// The cost of an entity of any other archetype. With 0, it is the size of the unsent components that the entity
    /// has, and at least that of the smallest in `components`. If that is empty, it is the size of all that it has.
    pub default_cost: u32,
    /// A component becomes unsent when a commit finds its value changed, or adds or removes it. With none, every entity
    /// always waits.
    pub components: *const ambit_component,
    /// The archetypes that have a cost of their own.
    pub archetypes: *const ambit_archetype,
    /// For each of those, the bytes that an update takes: at least 1.
    pub costs: *const u32,
    /// The distance that halves a gain, in world units; 0 for a third of each observer's radius.
    pub falloff: f64,
    /// Multiplies the gain of what the observer owns: from 1e-9 to 1e9, or 0 for 4.
    pub owner_factor: f64,
    /// Bit `i` makes `components[i]` unsent only for an entity's owner, as it also is whenever the entity gets one.
    pub owner_only: u32,
    /// Not used yet: 0.
    pub reserved: u32,
}

/// The options of an interest. Radius and hysteresis have a setter of their own.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_interest_desc {
    /// `sizeof(ambit_interest_desc)`.
    pub struct_size: u32,
    /// An `AMBIT_AXIS_` value: the axis that distance ignores. A trigger has its own.
    pub ignored_axis: u32,
    /// An `AMBIT_VIEWPOINTLESS_` value.
    pub viewpointless: u32,
    /// The most entities that enter per observer and resolve by rules 9 and 10; 0 for no cap.
    /// Families enter until one does not fit, and the first always does. Allies go first. Within each group, roots go by
    /// rising distance over weight, then by falling weight, then by handle.
    pub enter_budget: u32,
    /// Length of `band_distances` and of `band_periods`.
    pub band_count: u32,
    /// `AMBIT_INTEREST_` and `AMBIT_CLEAR_` flags.
    pub flags: u32,
    /// Optional: entities that fail it are not seen (rule 4).
    pub filter: *const ambit_filter,
    /// Rising distances. An entity is in the first band whose distance it is within, or else in the
    /// last. Unpositioned entities, and all of an observer without a viewpoint, are in the first.
    /// A child is in the band of its root.
    pub band_distances: *const f64,
    /// For each band: an entity is due at least once in this many resolves, and exactly once if
    /// the period divides the longest one.
    pub band_periods: *const u32,
    /// Optional: turns on `ambit_interest_take_updates`, for 12 bytes per pair of an observer and an entity that it
    /// sees. What is known of each pair is kept while `components` and `owner_only` stay the same.
    pub updates: *const ambit_updates_desc,
}

/// The counters of an interest. The caller sets `struct_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_interest_stats {
    /// `sizeof(ambit_interest_stats)`.
    pub struct_size: u32,
    /// Observers and triggers.
    pub observers: u32,
    /// Entities with a spatial field, as of the last commit.
    pub positioned_entities: u64,
    /// Entities without one, as of the last commit.
    pub unpositioned_entities: u64,
    /// How often a resolve has answered for an observer that has never had a viewpoint.
    pub viewpointless_answers: u64,
}

/// Why an observer sees an entity or does not. The caller sets `struct_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_explanation {
    /// `sizeof(ambit_explanation)`.
    pub struct_size: u32,
    /// 1 if the entity is in the observer's set as of the last resolve, otherwise 0.
    pub seen: u32,
    /// An `AMBIT_REASON_` value: the rule that decides, by the present settings and the last commit.
    pub reason: u32,
    /// No flag is defined yet: 0.
    pub flags: u32,
    /// From the nearest viewpoint in the entity's realm to its surface. Infinite if there is no such
    /// viewpoint, for an unpositioned entity and for a trigger.
    pub distance: f64,
}

unsafe fn interest_spec<'a>(desc: *const ambit_interest_desc) -> Result<InterestSpec<'a>> {
    // SAFETY: the contract of every export.
    unsafe {
        let desc = optional_descriptor("desc", desc)?;
        let known = AMBIT_CLEAR_FILTER
            | AMBIT_CLEAR_VIEWPOINTLESS
            | AMBIT_CLEAR_ENTER_BUDGET
            | AMBIT_CLEAR_OWNER_ONLY;
        let flags =
            flags("desc.flags", desc.flags, known | AMBIT_INTEREST_REWINDS | AMBIT_INTEREST_SIGHT)?;
        Ok(InterestSpec {
            has_sight: flags & AMBIT_INTEREST_SIGHT != 0,
            rewinds: flags & AMBIT_INTEREST_REWINDS != 0,
            clears: Clears {
                filter: flags & AMBIT_CLEAR_FILTER != 0,
                viewpointless: flags & AMBIT_CLEAR_VIEWPOINTLESS != 0,
                enter_budget: flags & AMBIT_CLEAR_ENTER_BUDGET != 0,
                owner_only: flags & AMBIT_CLEAR_OWNER_ONLY != 0,
            },
            filter: filter_spec(desc.filter)?,
            ignored_axis: axis("desc.ignored_axis", desc.ignored_axis)?,
            viewpointless_see: choice("desc.viewpointless", desc.viewpointless, &[true, false])?,
            enter_budget: desc.enter_budget as usize,
            band_distances: packed("desc.band_distances", desc.band_distances, desc.band_count)?,
            band_periods: packed("desc.band_periods", desc.band_periods, desc.band_count)?,
            updates: updates_spec(desc.updates)?,
        })
    }
}

/// Creates an interest with a radius of 96 and a hysteresis of 12, and stores its id in
/// `*interest`. `desc` may be null. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_create(
    world: *mut ambit_world,
    desc: *const ambit_interest_desc,
    interest: *mut ambit_interest,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_interest_create", |world, _| {
            issue("interest", interest, || world.create_interest(&interest_spec(desc)?))
        })
    }
}

/// Destroys an interest with its observers and settings. One that is already gone is harmless.
/// Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_destroy(
    world: *mut ambit_world,
    interest: ambit_interest,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_interest_destroy", |world, _| world.destroy_interest(interest))
    }
}

/// Replaces the options of an interest. What restricts a view stays if it is left out: the filter, `viewpointless`,
/// the enter budget and the owner-only components. An `AMBIT_CLEAR_` flag lifts each. Like every interest setting,
/// they take effect at the next resolve, without a commit. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_configure(
    world: *mut ambit_world,
    interest: ambit_interest,
    desc: *const ambit_interest_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_interest_configure", |world, _| {
            world.configure_interest(interest, &interest_spec(desc)?)
        })
    }
}

/// An entity enters within `radius` and stays until it is beyond `radius + hysteresis`. Both are in
/// world units, and may be 0. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_set_radius(
    world: *mut ambit_world,
    interest: ambit_interest,
    radius: f64,
    hysteresis: f64,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_interest_set_radius", |world, _| {
            world.state.interests.get_mut(interest)?.set_radius(radius, hysteresis)
        })
    }
}

/// Works out what each observer sees as of the last commit, and the net change since the last
/// resolve. On failure the last resolve stands. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_resolve(
    world: *mut ambit_world,
    interest: ambit_interest,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { exclusive(world, "ambit_interest_resolve", |world, _| world.resolve(interest)) }
}

unsafe fn changes(
    world: *mut ambit_world,
    call: &'static str,
    interest: ambit_interest,
    observer: ambit_observer,
    direction: Direction,
    events: *mut ambit_events,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, call, |world, _| {
            let list = world.state.interests.get(interest)?.events(observer, direction)?;
            report("events", events, |events| {
                events.count = list.entities.len() as u32;
                events.entities = list.entities.as_ptr().cast();
                events.user_ids = list.user_ids.as_ptr();
                events.reasons = list.reasons.as_ptr().cast();
                Ok(())
            })
        })
    }
}

/// Points `*events` at what entered an observer's view or a trigger at the last resolve, parents
/// before their children, and those in the order in which they were given that parent. The arrays last until that interest's next resolve. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_get_entered(
    world: *mut ambit_world,
    interest: ambit_interest,
    observer: ambit_observer,
    events: *mut ambit_events,
) -> i32 {
    let call = "ambit_interest_get_entered";
    // SAFETY: the contract of every export.
    unsafe { changes(world, call, interest, observer, Direction::Entered, events) }
}

/// Points `*events` at what left an observer's view or a trigger at the last resolve. Children come
/// before the parents that they had at the resolve before. The arrays last until that interest's
/// next resolve. A host that reuses user ids applies these before the enters. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_get_left(
    world: *mut ambit_world,
    interest: ambit_interest,
    observer: ambit_observer,
    events: *mut ambit_events,
) -> i32 {
    let call = "ambit_interest_get_left";
    // SAFETY: the contract of every export.
    unsafe { changes(world, call, interest, observer, Direction::Left, events) }
}

unsafe fn lists(
    world: *mut ambit_world,
    call: &'static str,
    interest: ambit_interest,
    list: List,
    observers: *const ambit_observer,
    count: u32,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, call, |world, stage| {
            let observers = packed("observers", observers, count)?;
            with_results(world, stage, results, observers.len(), |_, out| {
                world.state.interests.get(interest)?.list(world.space(), observers, list, out)
            })
        })
    }
}

/// Lists the full set of each observer, or the occupants of each trigger, as of the last resolve,
/// whatever has been committed since. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_list_visible(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    results: *mut ambit_results,
) -> i32 {
    let call = "ambit_interest_list_visible";
    // SAFETY: the contract of every export.
    unsafe { lists(world, call, interest, List::Visible, observers, count, results) }
}

/// Lists the part of each observer's full set that the update bands make due, by the distances of the last commit.
/// Without bands, and for a trigger, that is all of it. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_list_due(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    results: *mut ambit_results,
) -> i32 {
    let call = "ambit_interest_list_due";
    // SAFETY: the contract of every export.
    unsafe { lists(world, call, interest, List::Due, observers, count, results) }
}

/// Lists, for each entity, the observers and triggers that saw it at the last resolve. Their ids go
/// to `results.user_ids`, and `results.entities` receives the entity that was asked about. One call
/// passes over all observers once, so ask in batches. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_list_observers(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    results: *mut ambit_results,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_interest_list_observers", |world, stage| {
            let interest = world.state.interests.get(interest)?;
            with_handles(entities, count, skipped, |handles| {
                with_results(world, stage, results, handles.len(), |stage, out| {
                    interest.list_observers(world.space(), &mut stage.sighting, handles, out)
                })
            })
        })
    }
}

/// Fills `teams`, which has `count` elements, with the mask of the teams that saw each entity at the last resolve of an
/// interest that has sight. It is 0 for an entity that is skipped, or was spawned since. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_read_fog(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    teams: *mut u64,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_interest_read_fog", |world, _| {
            let interest = world.state.interests.get(interest)?;
            with_handles(entities, count, skipped, |handles| {
                let teams = output("teams", teams, handles.len())?;
                interest.read_fog(&world.state.storage.records, handles, teams)
            })
        })
    }
}

/// Says why an observer sees a committed entity or does not. Straight after a resolve, this is that
/// resolve's own reasoning. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_explain(
    world: *mut ambit_world,
    interest: ambit_interest,
    observer: ambit_observer,
    entity: ambit_entity,
    explanation: *mut ambit_explanation,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_interest_explain", |world, _| {
            report("explanation", explanation, |out| {
                let entity = crate::storage::Entity(entity);
                let found = world.state.interests.get(interest)?.explain(
                    world.space(),
                    observer,
                    entity,
                )?;
                out.seen = found.seen.into();
                out.reason = found.reason as u32;
                out.distance = found.distance;
                Ok(())
            })
        })
    }
}

/// Fills `*stats`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_get_stats(
    world: *mut ambit_world,
    interest: ambit_interest,
    stats: *mut ambit_interest_stats,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_interest_get_stats", |world, _| {
            let interest = world.state.interests.get(interest)?;
            report("stats", stats, |stats| {
                stats.observers = interest.observers.len() as u32;
                stats.positioned_entities = world.state.storage.positioned as u64;
                stats.unpositioned_entities = world.state.storage.unpositioned as u64;
                stats.viewpointless_answers = interest.viewpointless_answers;
                Ok(())
            })
        })
    }
}
