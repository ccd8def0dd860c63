//! The events of a commit.

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive, shared};
use crate::base::error::Error;
use crate::world::EventKind;

/// An entity was committed for the first time. `to` is its archetype.
pub const AMBIT_EVENT_SPAWNED: u32 = 1;
/// A committed entity was despawned. `from` is its archetype.
pub const AMBIT_EVENT_DESPAWNED: u32 = 2;
/// A committed entity moved from the partition `from` to the partition `to`. There is one event for
/// each dimension that changed.
pub const AMBIT_EVENT_PARTITION_MOVED: u32 = 4;
/// A committed entity moved from the realm `from` to the realm `to`.
pub const AMBIT_EVENT_REALM_MOVED: u32 = 8;
/// An entity entered the set `to`, perhaps in the commit that spawned it.
pub const AMBIT_EVENT_SET_ENTERED: u32 = 16;
/// An entity left the set `from`, perhaps by being despawned.
pub const AMBIT_EVENT_SET_LEFT: u32 = 32;
/// A committed entity was converted from the archetype `from` to the archetype `to`. A conversion
/// gives no partition events.
pub const AMBIT_EVENT_CONVERTED: u32 = 64;
/// A committed entity gained the component or tag `to`, perhaps by being converted.
pub const AMBIT_EVENT_ADDED: u32 = 128;
/// A committed entity lost the component or tag `from`, perhaps by being converted. A despawn does
/// not give this event.
pub const AMBIT_EVENT_REMOVED: u32 = 256;

/// Events, as parallel arrays that the world owns. The caller sets `struct_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_events {
    /// `sizeof(ambit_events)`.
    pub struct_size: u32,
    /// Length of each array. If it is 0, do not read through the pointers.
    pub count: u32,
    /// The handles, which are dead for entities that were despawned.
    pub entities: *const ambit_entity,
    /// The user ids.
    pub user_ids: *const u64,
    /// For an interest, an `AMBIT_REASON_` value each. Null for a commit.
    pub reasons: *const u8,
    /// For a commit, the id that each entity left, as the `AMBIT_EVENT_` kind describes, or 0. Null
    /// for an interest.
    pub from: *const ambit_id,
    /// For a commit, the id that each entity came to, as the `AMBIT_EVENT_` kind describes, or 0.
    /// Null for an interest.
    pub to: *const ambit_id,
}

/// Chooses which kinds of event later commits publish: `AMBIT_EVENT_` values joined with `|`. A new
/// world publishes none. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_events_configure(world: *mut ambit_world, kinds: u32) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_events_configure", |world, _| {
            let all_kinds = (1 << EventKind::ALL.len()) - 1;
            world.enable_events(flags("kinds", kinds, all_kinds)?);
            Ok(())
        })
    }
}

/// Fills `*events` with the last commit's events of one `AMBIT_EVENT_` kind, which must be enabled.
/// The events are the net change that the commit made. The arrays are valid until the next commit.
/// Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_events_get(
    world: *mut ambit_world,
    kind: u32,
    events: *mut ambit_events,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_events_get", |world, _| {
            let unknown = match kind.count_ones() {
                0 | 1 => Error::Enumeration { at: "kind".into(), value: kind },
                _ => Error::argument("kind", "has several bits; ask for one kind at a time"),
            };
            let kind = EventKind::ALL.into_iter().find(|known| known.bit() == kind);
            let list = world.state.events.published(kind.ok_or(unknown)?)?;
            report("events", events, |events| {
                events.count = list.entities.len() as u32;
                events.entities = list.entities.as_ptr().cast();
                events.user_ids = list.user_ids.as_ptr();
                events.from = list.from.as_ptr();
                events.to = list.to.as_ptr();
                Ok(())
            })
        })
    }
}
