//! Interests: creating, resolving and reading them.

use super::arguments::*;
use super::basics::*;
use super::events::ambit_events;
use super::guard::{ambit_world, exclusive, shared};
use super::results::{Lists, with_hits, with_results};
use super::shapes::{AMBIT_CLEAR_FILTER, axis};
use super::updates::updates_spec;
use crate::base::error::Result;
use crate::interest::{Clears, Direction, InterestSpec, List};

/// Rule 2: the observer owns the entity, or a descendant that is not hidden.
pub const AMBIT_REASON_OWNED: u32 = 1;
/// Rule 1: the host hid the entity or an ancestor from the observer.
pub const AMBIT_REASON_HIDDEN: u32 = 2;
/// Rule 3: the host has shown the entity to the observer, or has shown a descendant that is not
/// hidden.
pub const AMBIT_REASON_SHOWN: u32 = 3;
/// Rule 4: the entity fails the interest's filter, or has teams and shares none with the observer.
pub const AMBIT_REASON_FILTERED: u32 = 4;
/// Rule 5: the entity has a parent, and is seen only if its parent is.
pub const AMBIT_REASON_PARENT: u32 = 5;
/// Rule 6: the entity is marked global, or is unpositioned and in no realm.
pub const AMBIT_REASON_GLOBAL: u32 = 6;
/// Rule 7: the entity is in none of the observer's realms.
pub const AMBIT_REASON_REALM: u32 = 7;
/// Rule 8: the entity is unpositioned, so distance does not apply and it is seen.
pub const AMBIT_REASON_UNPOSITIONED: u32 = 8;
/// Rule 9: the observer has no viewpoint. This is also the reason for a spectator whose target is
/// gone.
pub const AMBIT_REASON_NO_VIEWPOINT: u32 = 9;
/// Rule 10: the entity is in or out of range. For a trigger, it does or does not overlap.
pub const AMBIT_REASON_DISTANCE: u32 = 10;
/// The entity left because it was despawned.
pub const AMBIT_REASON_DESPAWNED: u32 = 11;
/// In an explanation only: the rules say that the observer should see the entity, but it has not
/// entered yet. Either the enter budget has delayed it, or the interest has not been resolved since
/// the rules began to say so.
pub const AMBIT_REASON_WAITING: u32 = 12;
/// Rule 4: the entity is private.
pub const AMBIT_REASON_PRIVATE: u32 = 13;
/// Rule 4: the entity needs a parent and has none. An entity needs a parent if it is marked as
/// attached. So does an unpositioned entity that is not global and once had a parent or a position.
pub const AMBIT_REASON_DETACHED: u32 = 14;
/// Rule 10: the observer is one of the entity's allies, so distance plays no part.
pub const AMBIT_REASON_ALLY: u32 = 15;
/// The entity left a trigger because the trigger was forgotten, or because the entity that the
/// trigger follows has died or has no position.
pub const AMBIT_REASON_FORGOTTEN: u32 = 16;
/// Rule 10: one of the observer's teams sees the entity through the fog of war.
pub const AMBIT_REASON_SIGHT: u32 = 17;

/// Lets `ambit_interest_configure` change `AMBIT_VIEWPOINTLESS_NONE` back to
/// `AMBIT_VIEWPOINTLESS_ALL`. Without this flag, a `viewpointless` of 0 keeps the old value.
pub const AMBIT_CLEAR_VIEWPOINTLESS: u32 = 4096;
/// Lets `ambit_interest_configure` remove the enter budget. Without this flag, an `enter_budget` of
/// 0 keeps the old budget.
pub const AMBIT_CLEAR_ENTER_BUDGET: u32 = 8192;
/// Makes `ambit_interest_configure` take `ambit_updates_desc.owner_only` exactly as given. Without
/// this flag, a component that was owner-only stays so, and leaving it out of `updates` is an error.
pub const AMBIT_CLEAR_OWNER_ONLY: u32 = 65536;
/// Makes a restore or a load also rewind what the interest's observers have seen. Use it when the
/// interest steers the simulation, as with the senses of monsters. Without it, observers stand for
/// network clients, which still know what they were told. It can be given only when the interest is
/// created.
pub const AMBIT_INTEREST_REWINDS: u32 = 16384;
/// Gives the interest fog of war; see `ambit_interest_set_sight`. Its observers need no viewpoint,
/// and rule 9 never applies. It can be given only when the interest is created.
pub const AMBIT_INTEREST_SIGHT: u32 = 32768;

/// An observer that has never had a viewpoint sees everything, or everything in its realm if
/// `ambit_observer_set_realms` gave it one.
pub const AMBIT_VIEWPOINTLESS_ALL: u32 = 0;
/// An observer that has never had a viewpoint sees nothing by position, like an observer whose
/// viewpoints were removed.
pub const AMBIT_VIEWPOINTLESS_NONE: u32 = 1;

/// How `ambit_interest_take_updates` chooses the entities to send to each observer.
///
/// For each observer, the interest tracks which of `components` are unsent: changed since they were
/// last taken for that observer. An entity with an unsent component is waiting. Each time that
/// updates are taken for the observer, the priority of a waiting entity rises by
/// `weight * owner_factor / min(1 + (distance / falloff)^2, 256)`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_updates_desc {
    /// `sizeof(ambit_updates_desc)`.
    pub struct_size: u32,
    /// Length of `components`: at most `AMBIT_MAX_UPDATE_COMPONENTS`.
    pub component_count: u32,
    /// Length of `archetypes` and of `costs`.
    pub cost_count: u32,
    /// The bytes that an update costs if the entity's archetype is not in `archetypes`. With 0, the
    /// cost is the total size of the entity's unsent components, but at least the size of the
    /// smallest component in `components`. If `components` is empty as well, the cost is the size
    /// of all the entity's components.
    pub default_cost: u32,
    /// The components to track. A component becomes unsent when a commit finds its value changed,
    /// or adds or removes it. If the list is empty, every entity is always waiting.
    pub components: *const ambit_component,
    /// The archetypes that have a cost of their own.
    pub archetypes: *const ambit_archetype,
    /// For each of `archetypes`, the bytes that an update costs: at least 1.
    pub costs: *const u32,
    /// The distance at which priority rises half as fast, in world units; 0 for a third of each
    /// observer's radius.
    pub falloff: f64,
    /// How many times faster priority rises for an entity that the observer owns: from 1e-9 to 1e9,
    /// or 0 for the default of 4.
    pub owner_factor: f64,
    /// Bit `i` makes `components[i]` owner-only: it is sent only to the observer that owns the
    /// entity. When an entity gets an owner, its owner-only components become unsent for that
    /// owner. Its value is also missing in the other observers' visible and due lists.
    pub owner_only: u32,
    /// Reserved; must be 0.
    pub reserved: u32,
}

/// The options of an interest. `ambit_interest_set_radius` sets the radius and the hysteresis.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_interest_desc {
    /// `sizeof(ambit_interest_desc)`.
    pub struct_size: u32,
    /// An `AMBIT_AXIS_` value: the axis that distances from observers ignore. It does not apply to
    /// triggers, which have their own.
    pub ignored_axis: u32,
    /// An `AMBIT_VIEWPOINTLESS_` value: what an observer sees before it has had any viewpoint.
    pub viewpointless: u32,
    /// The most entities that may enter one observer's view in one resolve by rules 9 and 10; 0 for
    /// no limit. The rest wait for later resolves.
    ///
    /// An entity enters together with its descendants. Such families enter in order until one does
    /// not fit, and the first always fits. Entities for which the observer is an ally come first.
    /// Within the allies, and within the rest, families are ordered by their root: lowest distance
    /// divided by weight, then highest weight, then lowest handle.
    pub enter_budget: u32,
    /// Length of `band_distances` and of `band_periods`.
    pub band_count: u32,
    /// `AMBIT_INTEREST_` and `AMBIT_CLEAR_` flags.
    pub flags: u32,
    /// Optional: entities that fail it are not seen (rule 4).
    pub filter: *const ambit_filter,
    /// The outer distance of each update band, in world units and in rising order. Bands make far
    /// entities appear less often in `ambit_interest_list_due`. An entity is in the first band
    /// whose distance it is within, or else in the last band. A child is in the band of its root
    /// ancestor. The first band also holds unpositioned entities, and everything seen by an
    /// observer without a viewpoint.
    pub band_distances: *const f64,
    /// The period of each band, in resolves. An entity is due at least once per period, and exactly
    /// once if the period divides the longest period.
    pub band_periods: *const u32,
    /// Optional: turns on `ambit_interest_take_updates`, at a cost of 12 bytes for each entity in
    /// each observer's view. Reconfiguring keeps track of what is unsent as long as `components`
    /// and `owner_only` stay the same. Reconfiguring with null turns updates off.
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
    /// Entities without a spatial field, as of the last commit.
    pub unpositioned_entities: u64,
    /// How many times a resolve has handled an observer that has never had a viewpoint.
    pub viewpointless_answers: u64,
}

/// Why an observer sees an entity or does not. The caller sets `struct_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_explanation {
    /// `sizeof(ambit_explanation)`.
    pub struct_size: u32,
    /// 1 if the entity was in the observer's view at the last resolve, otherwise 0.
    pub seen: u32,
    /// An `AMBIT_REASON_` value: the rule that decides, by the present settings and the last
    /// commit.
    pub reason: u32,
    /// No flag is defined yet. Receives 0.
    pub flags: u32,
    /// The distance in world units from the observer's nearest viewpoint in the entity's realm to
    /// the entity's surface. It is infinite if there is no such viewpoint, for an unpositioned
    /// entity and for a trigger.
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

/// Creates an interest and stores its id in `*interest`. It starts with a radius of 96 and a
/// hysteresis of 12 world units. `desc` may be null. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_create(
    world: *mut ambit_world,
    desc: *const ambit_interest_desc,
    interest: *mut ambit_interest,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_interest_create", |world, _| {
            store_id("interest", interest, || world.create_interest(&interest_spec(desc)?))
        })
    }
}

/// Destroys an interest with its observers and settings. Destroying it twice is harmless.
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

/// Replaces the options of an interest. Four options restrict what observers are told, and keep
/// their old values if `desc` leaves them zero: the filter, `viewpointless`, the enter budget and
/// the owner-only components. Each has an `AMBIT_CLEAR_` flag that lifts it. Like every interest
/// setting, the options take effect at the next resolve, without a commit. Exclusive.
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

/// Sets how far observers see. An entity enters a view within `radius`, and stays until it is
/// beyond `radius + hysteresis`. Both are in world units, and may be 0. Exclusive.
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

/// Works out what each observer sees as of the last commit, and which entities have entered and
/// left since the last resolve. On failure, the results of the last resolve are kept. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_resolve(
    world: *mut ambit_world,
    interest: ambit_interest,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { exclusive(world, "ambit_interest_resolve", |world, _| world.resolve(interest)) }
}

unsafe fn get_events(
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

/// Fills `*events` with the entities that entered an observer's view or a trigger at the last
/// resolve. Parents come before their children, and siblings come in the order in which they were
/// given their parent. The arrays are valid until the interest's next resolve. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_get_entered(
    world: *mut ambit_world,
    interest: ambit_interest,
    observer: ambit_observer,
    events: *mut ambit_events,
) -> i32 {
    let call = "ambit_interest_get_entered";
    // SAFETY: the contract of every export.
    unsafe { get_events(world, call, interest, observer, Direction::Entered, events) }
}

/// Fills `*events` with the entities that left an observer's view or a trigger at the last resolve.
/// Children come before the parents that they had at the previous resolve. The arrays are valid
/// until the interest's next resolve. If you reuse user ids, handle these events before the
/// entities that entered. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_get_left(
    world: *mut ambit_world,
    interest: ambit_interest,
    observer: ambit_observer,
    events: *mut ambit_events,
) -> i32 {
    let call = "ambit_interest_get_left";
    // SAFETY: the contract of every export.
    unsafe { get_events(world, call, interest, observer, Direction::Left, events) }
}

unsafe fn list_entities(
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
            with_hits(world, stage, results, Lists::for_observers(interest, observers), |_, out| {
                world.state.interests.get(interest)?.list(world.space(), observers, list, out)
            })
        })
    }
}

/// Lists all entities in each observer's view, or in each trigger, as of the last resolve. Later
/// commits do not change the lists. Shared.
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
    unsafe { list_entities(world, call, interest, List::Visible, observers, count, results) }
}

/// Lists the entities in each observer's view that are due for an update, according to
/// `ambit_interest_desc.band_distances` and `band_periods`. Distances are measured as of the last
/// commit. Without bands, and for a trigger, every entity in the view is due. Shared.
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
    unsafe { list_entities(world, call, interest, List::Due, observers, count, results) }
}

/// Lists, for each entity, the observers and triggers that saw it at the last resolve.
/// `results.user_ids` receives their ids, and `results.entities` receives the entity that was asked
/// about. Each call visits every observer, so ask about many entities at once. Shared.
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

/// Stores in `teams`, for each of `count` entities, the mask of the teams that saw it at the last
/// resolve. The mask is 0 for an entity that is skipped or was spawned since. The interest needs
/// `AMBIT_INTEREST_SIGHT`. Shared.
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

/// Reports why an observer does or does not see a committed entity. Straight after a resolve, the
/// reason is the one that the resolve used. Shared.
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

/// Fills `*stats` with the counters of an interest. Shared.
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
