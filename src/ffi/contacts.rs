//! Contact lists: which pairs of entities have come to be close, and which have ceased to.

use arrayvec::ArrayVec;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive, shared};
use super::pairs::ambit_pairs_desc;
use crate::base::error::Result;
use crate::query::{ContactEvents, Contacts};

/// Pairs that began or ended, as parallel arrays that the world owns, in no stated order. They last until that
/// list's next resolve. The caller sets `struct_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_contact_events {
    /// `sizeof(ambit_contact_events)`.
    pub struct_size: u32,
    /// Length of each array.
    pub count: u32,
    /// The entities that passed the first filter. Of two that passed either way round when they met, it is the one with
    /// the lower handle.
    pub first_entities: *const ambit_entity,
    /// The other entities.
    pub second_entities: *const ambit_entity,
    /// The user ids of the first entities, even of those that are dead.
    pub first_user_ids: *const u64,
    /// The user ids of the second entities.
    pub second_user_ids: *const u64,
}

/// Creates a contact list, which is a query for pairs that the world keeps, and stores its id in `*contacts`. It holds no
/// pair until it is resolved. Its filters cannot have `sight`. Exclusive.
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
            issue("contacts", contacts, || world.create_contacts(&desc.spec()?, &filters))
        })
    }
}

/// Destroys a contact list. One that is already gone is harmless. Exclusive.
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

/// Finds the pairs as of the last commit, and the net change since the last resolve. A pair ends when its entities part,
/// or one is despawned, leaves the realm or ceases to pass its filter. On failure the last resolve stands. Exclusive.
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

unsafe fn lend(
    world: *mut ambit_world,
    call: &'static str,
    contacts: ambit_contacts,
    pick: fn(&Contacts) -> &ContactEvents,
    events: *mut ambit_contact_events,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, call, |world, _| {
            let own = pick(world.state.contacts.get(contacts)?);
            report("events", events, |events| {
                events.count = own.len() as u32;
                events.first_entities = own.first_entities.as_ptr();
                events.second_entities = own.second_entities.as_ptr();
                events.first_user_ids = own.first_user_ids.as_ptr();
                events.second_user_ids = own.second_user_ids.as_ptr();
                Ok(())
            })
        })
    }
}

/// Points `*events` at the pairs that began at the last resolve. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_contacts_get_began(
    world: *mut ambit_world,
    contacts: ambit_contacts,
    events: *mut ambit_contact_events,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { lend(world, "ambit_contacts_get_began", contacts, |it| &it.began, events) }
}

/// Points `*events` at the pairs that ended at the last resolve, each the same way round as it began. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_contacts_get_ended(
    world: *mut ambit_world,
    contacts: ambit_contacts,
    events: *mut ambit_contact_events,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { lend(world, "ambit_contacts_get_ended", contacts, |it| &it.ended, events) }
}
