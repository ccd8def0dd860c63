//! Contact lists: events for pairs of entities that come close and move apart.

use arrayvec::ArrayVec;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive, shared};
use super::pairs::ambit_pairs_desc;
use crate::base::error::Result;
use crate::query::{ContactEvents, Contacts};

/// The pairs that began or ended, as parallel arrays in no particular order. The world owns the
/// arrays, which are valid until the contact list's next resolve. The caller sets `struct_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_contact_events {
    /// `sizeof(ambit_contact_events)`.
    pub struct_size: u32,
    /// Length of each array. If it is 0, do not read through the pointers.
    pub count: u32,
    /// The entity of each pair that passed the first filter. If both entities passed both filters
    /// when the pair began, this is the lower handle.
    pub first_entities: *const ambit_entity,
    /// The other entity of each pair.
    pub second_entities: *const ambit_entity,
    /// The user ids of the first entities, including those that are now dead.
    pub first_user_ids: *const u64,
    /// The user ids of the second entities.
    pub second_user_ids: *const u64,
}

/// Creates a contact list and stores its id in `*contacts`. A contact list is a pair query that the
/// world keeps, so that it can report which pairs begin and end. It is empty until its first
/// `ambit_contacts_resolve`. Its filters cannot use `sight`. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_contacts_create(
    world: *mut ambit_world,
    desc: *const ambit_pairs_desc,
    contacts: *mut ambit_contacts,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_contacts_create", |world, _| {
            let desc = descriptor("desc", desc)?;
            let filters: ArrayVec<_, 2> =
                desc.filters().map(|it| filter_spec(it)).collect::<Result<_>>()?;
            store_id("contacts", contacts, || world.create_contacts(&desc.spec()?, &filters))
        })
    }
}

/// Destroys a contact list. Destroying it twice is harmless. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_contacts_destroy(
    world: *mut ambit_world,
    contacts: ambit_contacts,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_contacts_destroy", |world, _| world.destroy_contacts(contacts))
    }
}

/// Finds the contact list's pairs as of the last commit, and works out which have begun and ended
/// since its last resolve. A pair ends when its entities move apart, or when either is despawned,
/// leaves the realm or stops passing its filter. On failure, the results of the last resolve are
/// kept. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_contacts_resolve(
    world: *mut ambit_world,
    contacts: ambit_contacts,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_contacts_resolve", |world, _| world.resolve_contacts(contacts))
    }
}

unsafe fn get_events(
    world: *mut ambit_world,
    call: &'static str,
    contacts: ambit_contacts,
    pick: fn(&Contacts) -> &ContactEvents,
    events: *mut ambit_contact_events,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, call, |world, _| {
            let list = pick(world.state.contacts.get(contacts)?);
            report("events", events, |events| {
                events.count = list.len() as u32;
                events.first_entities = list.first_entities.as_ptr();
                events.second_entities = list.second_entities.as_ptr();
                events.first_user_ids = list.first_user_ids.as_ptr();
                events.second_user_ids = list.second_user_ids.as_ptr();
                Ok(())
            })
        })
    }
}

/// Fills `*events` with the pairs that began at the last resolve. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_contacts_get_began(
    world: *mut ambit_world,
    contacts: ambit_contacts,
    events: *mut ambit_contact_events,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { get_events(world, "ambit_contacts_get_began", contacts, |it| &it.began, events) }
}

/// Fills `*events` with the pairs that ended at the last resolve. A pair has the same first and
/// second entity as when it began. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_contacts_get_ended(
    world: *mut ambit_world,
    contacts: ambit_contacts,
    events: *mut ambit_contact_events,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { get_events(world, "ambit_contacts_get_ended", contacts, |it| &it.ended, events) }
}
