//! The arguments of checksums, saves, exports and reflection, with the faults of every field.

use std::ffi::{c_char, c_void};

use super::probe::Probe;
use super::scene::{OBSERVERS, STRANGERS};
use crate::host::*;

impl Probe<'_> {
    pub fn checksum_desc(&self) -> *const ambit_checksum_desc {
        let desc = desc!(ambit_checksum_desc {
            flags: self.flags("flags", AMBIT_CHECKSUM_COMPONENTS),
            reserved: self.flags("reserved", 0),
            component_count: self.limited("components", 1),
            components: self.ids("components", &[self.scene.ids.health]),
            filter: self.filter(),
        });
        self.optional("desc", desc)
    }

    pub fn bytes(&self) -> *mut ambit_bytes {
        const AMPLE: usize = 1 << 15;
        let capacity = self.capacity("capacity", AMPLE);
        let bytes = desc!(ambit_bytes {
            flags: self.flags("flags", 0),
            bytes: self.required("bytes", self.outs::<u8>("bytes", capacity)).cast(),
            capacity: self.value("capacity", capacity as u64, &[u64::MAX], AMBIT_ERROR_ARGUMENT),
        });
        self.descriptor("bytes", bytes)
    }

    fn save(&self) -> *const c_void {
        self.list("bytes", &self.scene.save, &[], 0).cast()
    }

    fn save_size(&self) -> u64 {
        let size = self.scene.save.len() as u64;
        let size = self.value("cut short", size, &[0, 1, size - 1], AMBIT_ERROR_SAVE);
        self.value("size", size, &[u64::MAX], AMBIT_ERROR_ARGUMENT)
    }

    /// Two of them. The save has the entity that is dead now.
    fn conversions(&self) -> *const ambit_conversion {
        let invalid = AMBIT_ERROR_ARGUMENT;
        let how = self.value("AMBIT_CONVERT_DROP", 0, &[AMBIT_CONVERT_DROP], invalid);
        let new_name = self.value("new_name", c"Health", &[c"", c"\xFF"], invalid);
        let health = ambit_conversion {
            name: self.value("earlier", c"Health", &[c"Fresh"], invalid).as_ptr(),
            new_name: self.value("Wealth", new_name, &[c"Wealth"], AMBIT_ERROR_UNKNOWN).as_ptr(),
            entities: self.list("entities", &[self.scene.dead], &[], 0),
            values: self.list("values", &[77u32], &[], 0).cast(),
            how: self.choice("how", how),
            count: self.limited("count", 1),
            value_stride: self.value("values", 0, &[3], invalid),
            reserved: self.flags("reserved", 0),
        };
        let unused = ambit_conversion { name: self.name("name"), ..zeroed() };
        self.list("conversions", &[unused, health], &[], 0)
    }

    pub fn load_desc(&self) -> *const ambit_load_desc {
        let desc = desc!(ambit_load_desc {
            flags: self.flags("flags", 0),
            bytes: self.save(),
            size: self.save_size(),
            conversions: self.conversions(),
            conversion_count: self.limited("conversions", 2),
        });
        self.descriptor("desc", desc)
    }

    pub fn export_desc(&self) -> *const ambit_export_desc {
        let desc = desc!(ambit_export_desc {
            interest_count: self.limited("interests", 1),
            interests: self.ids("interests", &[self.scene.ids.plain]),
            flags: self.flags("flags", AMBIT_EXPORT_DESCENDANTS),
            observer_count: self.limited("observers", 1),
            observers: self.list(
                "observers",
                &OBSERVERS[..1],
                &STRANGERS[..1],
                AMBIT_ERROR_UNKNOWN
            ),
        });
        self.optional("desc", desc)
    }

    pub fn import_desc(&self) -> *const ambit_import_desc {
        let (ids, stale) = (self.scene.ids, self.scene.stale);
        let desc = desc!(ambit_import_desc {
            flags: self.flags("flags", 0),
            realm_count: 4,
            from_realms: self.list("from_realms", &[0, 1, 2, 3], &[], AMBIT_ERROR_STATE),
            to_realms: self.list(
                "to_realms",
                &[ids.dungeon; 4],
                &[stale.dungeon, ids.unit],
                AMBIT_ERROR_UNKNOWN
            ),
            filter: self.filter(),
            interest_count: self.limited("interests", 1),
            interests: self.list(
                "interests",
                &[ids.plain],
                &[stale.plain, ids.unit],
                AMBIT_ERROR_UNKNOWN
            ),
            bytes: self.save(),
            size: self.save_size(),
            conversions: self.conversions(),
            conversion_count: self.limited("conversions", 2),
        });
        self.descriptor("desc", desc)
    }

    pub fn imported(&self) -> *mut ambit_imported {
        let capacity = self.capacity("capacity", 64);
        let (old_entities, new_entities) =
            (self.outs("old_entities", capacity), self.outs("new_entities", capacity));
        self.optional(
            "imported",
            desc!(ambit_imported { capacity: capacity as u32, old_entities, new_entities }),
        )
    }

    pub fn id_list(&self) -> *mut ambit_ids {
        let capacity = self.capacity("capacity", 8);
        let ids = self.required("ids", self.outs("ids", capacity));
        self.descriptor("ids", desc!(ambit_ids { capacity: capacity as u32, ids }))
    }

    pub fn known_name(&self) -> *const c_char {
        let name = self.value("Burning", c"Solid", &[c"Burning"], AMBIT_ERROR_UNKNOWN);
        self.required("name", name.as_ptr().cast_mut())
    }

    pub fn entity_settings(&self) -> *const ambit_entity_settings {
        let settings = desc!(ambit_entity_settings {
            flags: self.flags("flags", 0),
            settings: self.room::<u32>("settings").optional().packed(),
            owners: self.room::<u64>("owners").optional().packed(),
            teams: self.room::<u64>("teams").optional().packed(),
            parents: self.room::<u64>("parents").optional().packed(),
            is_global: self.room::<u8>("is_global").optional().packed(),
            ranges: self.room::<f64>("ranges").optional().packed(),
            is_private: self.room::<u8>("is_private").optional().packed(),
            is_attached: self.room::<u8>("is_attached").optional().packed(),
            allies: self.room::<u64>("allies").optional().packed(),
            weights: self.room::<f64>("weights").optional().packed(),
            sight_radii: self.room::<f64>("sight_radii").optional().packed(),
            sight_teams: self.room::<u64>("sight_teams").optional().packed(),
        });
        self.descriptor("settings", settings)
    }
}
