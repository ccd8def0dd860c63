//! The class of a contact list: a pair query that the world keeps.

use ambit::*;
use godot::prelude::*;

use crate::host::{Shared, list_ids};
use crate::lists::{AmbitPairs, copy};
use crate::options::{Given, none};
use crate::queries::with_pairs_desc;
use crate::world::AmbitWorld;

/// Says which pairs of entities have come to be close, and which have ceased to.
///
/// Make one with `AmbitWorld.create_contacts`. After each commit, `resolve`, and then read `get_ended` and `get_began`.
/// It rolls back with its world. Errors are as for `AmbitWorld`.
#[derive(GodotClass)]
#[class(no_init)]
pub struct AmbitContacts {
    host: Shared,
    contacts: u32,
}

#[godot_api(secondary)]
impl AmbitWorld {
    /// Makes a contact list, which keeps the pairs that `query_pairs` would find. It takes the same options, but for
    /// `seen_by` and `seen_in`.
    #[func]
    fn create_contacts(
        &self,
        distance: f64,
        #[opt(default = &none())] options: Given,
    ) -> Gd<AmbitContacts> {
        let contacts = self.host.run(|host| {
            with_pairs_desc(host, distance, &options, |host, desc| {
                let mut id = 0;
                call!(host, ambit_contacts_create(desc, &mut id)).map(|()| id)
            })
        });
        Gd::from_object(AmbitContacts { host: self.host.clone(), contacts })
    }

    /// All contact lists, in the order in which they were made. It finds them again after a load.
    #[func]
    fn get_contacts(&self) -> Array<Gd<AmbitContacts>> {
        let ids = self.host.run(|host| list_ids(host, AMBIT_KIND_CONTACTS));
        let list = |contacts| Gd::from_object(AmbitContacts { host: self.host.clone(), contacts });
        ids.into_iter().map(list).collect()
    }
}

#[godot_api]
impl AmbitContacts {
    /// Finds the pairs as of the last commit, and the net change since the last resolve.
    #[func]
    fn resolve(&self) -> bool {
        self.host.done(|host| call!(host, ambit_contacts_resolve(self.contacts)))
    }

    /// The pairs that began at the last resolve. They have no distances or offsets.
    #[func]
    fn get_began(&self) -> Gd<AmbitPairs> {
        self.events(ambit_contacts_get_began)
    }

    /// The pairs that ended at the last resolve, each the same way round as it began. A pair ends when its entities part,
    /// or one is despawned, leaves the realm or ceases to pass its filter.
    #[func]
    fn get_ended(&self) -> Gd<AmbitPairs> {
        self.events(ambit_contacts_get_ended)
    }

    /// Destroys the list, which otherwise lasts as long as its world.
    #[func]
    fn destroy(&self) -> bool {
        self.host.done(|host| call!(host, ambit_contacts_destroy(self.contacts)))
    }
}

type Getter = unsafe extern "C" fn(*mut ambit_world, u32, *mut ambit_contact_events) -> i32;

impl AmbitContacts {
    fn events(&self, export: Getter) -> Gd<AmbitPairs> {
        Gd::from_object(self.host.run(|host| {
            let mut it = desc!(ambit_contact_events {});
            call!(host, export(self.contacts, &mut it))?;
            // SAFETY: each array has `count` elements, and the lock keeps them from changing.
            Ok(unsafe {
                AmbitPairs {
                    first: copy(it.first_entities.cast(), it.count),
                    second: copy(it.second_entities.cast(), it.count),
                    first_user_ids: copy(it.first_user_ids.cast(), it.count),
                    second_user_ids: copy(it.second_user_ids.cast(), it.count),
                    ..AmbitPairs::default()
                }
            })
        }))
    }
}
