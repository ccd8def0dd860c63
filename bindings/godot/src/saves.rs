//! Snapshots, checksums, saves, exports and imports.

use std::ptr::null;

use ambit::*;
use godot::prelude::*;

use crate::batch::{Batch, first_of};
use crate::conversions::Conversion;
use crate::host::{Host, Outcome, packed, small, start, zeros};
use crate::interest::AmbitInterest;
use crate::options::{Given, Options, none};
use crate::world::AmbitWorld;

#[godot_api(secondary)]
impl AmbitWorld {
    /// Makes an empty snapshot, and returns its id.
    #[func]
    fn create_snapshot(&self) -> i64 {
        let mut id = 0;
        self.host.done(|host| call!(host, ambit_snapshot_create(&mut id)));
        id.into()
    }

    /// Copies the world's state over a snapshot. Do so straight after a commit.
    #[func]
    fn take_snapshot(&self, snapshot: i64) -> bool {
        self.host.done(|host| call!(host, ambit_snapshot_take(small("snapshot", snapshot)?)))
    }

    /// Puts the world back as it was when a snapshot was taken. The same calls then give the same results.
    #[func]
    fn restore_snapshot(&self, snapshot: i64) -> bool {
        self.host.done(|host| call!(host, ambit_snapshot_restore(small("snapshot", snapshot)?)))
    }

    /// Frees a snapshot, which otherwise lasts as long as its world.
    #[func]
    fn destroy_snapshot(&self, snapshot: i64) -> bool {
        self.host.done(|host| call!(host, ambit_snapshot_destroy(small("snapshot", snapshot)?)))
    }

    /// A hash of all committed entities, which is the same on every platform.
    #[func]
    fn checksum(&self) -> i64 {
        let mut sum = 0;
        self.host.done(|host| call!(host, ambit_world_checksum(null(), &mut sum)));
        sum as i64
    }

    /// The whole world as bytes, which every later release opens. Save straight after a commit.
    #[func]
    fn save(&self) -> PackedByteArray {
        self.host.run(|host| written(host, |host, out| status!(host, ambit_world_save(out))))
    }

    /// Replaces the world's state by a save. Entities keep their numbers, and what is registered is matched by name.
    /// Any bytes at all are safe to pass.
    ///
    /// The option `conversions` maps the saved name of each component that has changed to a dictionary of:
    ///
    /// - `drop = true`: its values are left out.
    /// - `rename`: its name in this world.
    /// - `keep_bytes = true`: a value of another size keeps its leading bytes, as from a `Vector2` to a `Vector3`.
    /// - `entities` and `values`: new values, by the numbers that the entities have in the bytes.
    #[func]
    fn load(&self, bytes: PackedByteArray, #[opt(default = &none())] options: Given) -> bool {
        self.host.done(|host| {
            let mut options = options.options()?;
            let conversions = Conversion::all_in(host, &mut options)?;
            options.finish()?;
            let conversions = Vec::from_iter(conversions.iter().map(Conversion::native));
            let desc = desc!(ambit_load_desc {
                bytes: bytes.as_slice().as_ptr().cast(),
                size: bytes.len() as u64,
                conversions: conversions.as_ptr(),
                conversion_count: conversions.len() as u32
            });
            call!(host, ambit_world_load(&desc))
        })
    }

    /// Some entities as bytes, with their components, user ids, partitions and sets. The options are:
    ///
    /// - `interests`: an array of those whose settings go too. By default that is all.
    /// - `descendants = true`: children in those interests go too, and theirs.
    /// - `observers`: those of these interests that go too, with what they see.
    #[func]
    fn export_entities(
        &self,
        entities: Variant,
        #[opt(default = &none())] options: Given,
    ) -> PackedByteArray {
        self.host.run(|host| {
            let (it, mut options) = (Batch::ints("entities", &entities)?, options.options()?);
            let interests = self.interests_in(&mut options)?;
            let observers =
                options.take("observers").map(|it| Batch::ints("observers", &it)).transpose()?;
            let desc = desc!(ambit_export_desc {
                flags: if options.or_zero("descendants")? { AMBIT_EXPORT_DESCENDANTS } else { 0 },
                interests: interests.as_ptr(),
                interest_count: interests.len() as u32,
                observers: first_of(&observers),
                observer_count: observers.as_ref().map_or(0, Batch::count),
            });
            options.finish()?;
            let skipped = host.skipped(it.count());
            written(host, |host, out| {
                status!(host, ambit_entity_export(&desc, it.first(), it.count(), out, skipped))
            })
        })
    }

    /// Spawns the entities of an export or a save, and returns the new entity for each old one. The options are:
    ///
    /// - `realm`: where the entities go, if they were all in one. Those of several keep the ids of their realms.
    /// - `realms`: in place of that, a dictionary from every realm of the bytes to the one that it goes to.
    /// - `interests`: an array of those that take the settings in the bytes, in their order. By default they match in
    ///   the order of their creation. Settings that none takes are an error, unless `drop_unmatched = true`.
    /// - `merge = true`: an entity that already has the user id becomes like the imported one, and keeps its number.
    ///   The keys of a filter narrow the search for it.
    /// - `conversions`: as for `load`.
    #[func]
    fn import_entities(
        &self,
        bytes: PackedByteArray,
        #[opt(default = &none())] options: Given,
    ) -> VarDictionary {
        self.host.run(|host| {
            let mut options = options.options()?;
            let (interests, filter) = (self.interests_in(&mut options)?, options.filter()?);
            let filter = filter.native();
            let merge = if options.or_zero("merge")? { AMBIT_IMPORT_MERGE } else { 0 };
            let drop =
                if options.or_zero("drop_unmatched")? { AMBIT_IMPORT_DROP_UNMATCHED } else { 0 };
            let (from_realms, to_realms) = realms_in(&mut options)?;
            let conversions = Conversion::all_in(host, &mut options)?;
            let conversions = Vec::from_iter(conversions.iter().map(Conversion::native));
            let desc = desc!(ambit_import_desc {
                conversions: conversions.as_ptr(),
                conversion_count: conversions.len() as u32,
                flags: merge | drop,
                realm_count: to_realms.len() as u32,
                from_realms: from_realms.as_ptr(),
                to_realms: to_realms.as_ptr(),
                realm: options.id("realm")?,
                interests: interests.as_ptr(),
                interest_count: interests.len() as u32,
                filter: &filter,
                bytes: bytes.as_slice().as_ptr().cast(),
                size: bytes.len() as u64
            });
            options.finish()?;
            // The bytes hold a handle and a user id of each entity.
            let most = bytes.len() / (2 * size_of::<u64>());
            let (mut old, mut new) = (zeros::<i64>(most)?, zeros::<i64>(most)?);
            let mut out = desc!(ambit_imported {
                capacity: most as u32,
                old_entities: old.as_mut_ptr().cast(),
                new_entities: new.as_mut_ptr().cast()
            });
            call!(host, ambit_entity_import(&desc, &mut out))?;
            Ok(old
                .iter()
                .zip(&new)
                .take(out.total as usize)
                .map(|(old, new)| (old.to_variant(), new.to_variant()))
                .collect())
        })
    }
}

impl AmbitWorld {
    fn interests_in(&self, options: &mut Options) -> Outcome<Vec<u32>> {
        let id = |item: Variant| {
            let interest =
                item.try_to::<Gd<AmbitInterest>>().ok().filter(|it| it.bind().host == self.host);
            interest
                .map(|it| it.bind().interest)
                .ok_or("interests must hold interests of this world".into())
        };
        options
            .get::<AnyArray>("interests")?
            .map_or(Ok(Vec::new()), |all| all.iter_shared().map(id).collect())
    }
}

/// The keys and the values of the option `realms`.
fn realms_in(options: &mut Options) -> Outcome<(Vec<u32>, Vec<u32>)> {
    let id = |it: Variant| it.try_to::<u32>().map_err(|_| "realms must map realms to realms");
    let map = options.get::<AnyDictionary>("realms")?;
    let entries = map.iter().flat_map(|map| map.iter_shared());
    entries.map(|(from, to)| Ok((id(from)?, id(to)?))).collect()
}

fn written(
    host: &mut Host,
    write: impl Fn(&mut Host, &mut ambit_bytes) -> i32,
) -> Outcome<PackedByteArray> {
    let mut bytes = PackedByteArray::new();
    loop {
        let mut out = desc!(ambit_bytes { capacity: bytes.len() as u64, bytes: start(&mut bytes) });
        let status = write(host, &mut out);
        if host.fits(status)? {
            return Ok(bytes);
        }
        bytes = packed(out.total as usize)?;
    }
}
