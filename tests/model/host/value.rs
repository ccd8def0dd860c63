//! Snapshots, checksums, saves, exports, and reading back.

use std::collections::BTreeMap;

use super::*;

impl Host {
    pub fn create_snapshot(&self) -> u32 {
        let mut id = 0;
        call!(self, ambit_snapshot_create(&mut id)).unwrap();
        id
    }

    pub fn destroy_snapshot(&self, snapshot: u32) {
        call!(self, ambit_snapshot_destroy(snapshot)).unwrap();
    }

    pub fn take(&self, snapshot: u32) -> Outcome {
        call!(self, ambit_snapshot_take(snapshot)).map(drop)
    }

    pub fn restore(&self, snapshot: u32) -> Outcome {
        call!(self, ambit_snapshot_restore(snapshot))?;
        call!(self, ambit_world_check()).map(drop)
    }

    pub fn checksum(&self, filter: &Filter, components: Option<&[u32]>) -> Outcome<u64> {
        let (flags, components) =
            components.map_or((0, &[][..]), |chosen| (AMBIT_CHECKSUM_COMPONENTS, chosen));
        let (filter, mut checksum) = (&filter_desc(filter), 0);
        let desc = ambit_checksum_desc {
            flags,
            component_count: count(components),
            components: first(components),
            filter,
            ..blank()
        };
        call!(self, ambit_world_checksum(&desc, &mut checksum)).map(|_| checksum)
    }

    /// Runs a call that writes bytes, a second time if the buffer was too small.
    fn bytes(&self, call: impl Fn(*mut ambit_bytes) -> Outcome) -> Outcome<Vec<u8>> {
        let mut capacity = self.habits.capacity;
        loop {
            let mut bytes = vec![0xA5; capacity + 8];
            let mut out = ambit_bytes {
                bytes: bytes.as_mut_ptr().cast(),
                capacity: capacity as u64,
                ..blank()
            };
            let (outcome, total) = (call(&mut out), out.total as usize);
            assert_eq!(bytes[capacity..], [0xA5; 8], "a call wrote past the capacity");
            match outcome {
                Err(Failure { status: AMBIT_ERROR_TOO_SMALL, .. }) if total > capacity => {
                    capacity = total
                }
                outcome => return outcome.map(|()| bytes[..total].to_vec()),
            }
        }
    }

    pub fn save(&self) -> Outcome<Vec<u8>> {
        self.bytes(|out| call!(self, ambit_world_save(out)).map(drop))
    }

    pub fn load(&self, bytes: &[u8]) -> Outcome {
        self.load_with(bytes, &[])
    }

    pub fn load_with(&self, bytes: &[u8], conversions: &[ambit_conversion]) -> Outcome {
        let desc = ambit_load_desc {
            bytes: first(bytes).cast(),
            size: bytes.len() as u64,
            conversions: first(conversions),
            conversion_count: count(conversions),
            ..blank()
        };
        call!(self, ambit_world_load(&desc))?;
        call!(self, ambit_world_check()).map(drop)
    }

    pub fn export_with(&self, entities: &[u64], how: &Exporting) -> Outcome<Vec<u8>> {
        let Exporting { interests, observers, with_descendants } = how;
        let desc = ambit_export_desc {
            flags: u32::from(*with_descendants) * AMBIT_EXPORT_DESCENDANTS,
            observer_count: count(observers),
            observers: first(observers),
            interest_count: count(interests),
            interests: first(interests),
            ..blank()
        };
        self.bytes(|out| {
            self.skipping(entities, |skipped| {
                call!(
                    self,
                    ambit_entity_export(&desc, first(entities), count(entities), out, skipped)
                )
            })
        })
    }

    /// Returns the new handle for each old one, and whether an observer was lacking.
    pub fn import_with(
        &self,
        bytes: &[u8],
        Importing { realm, realms, interests, merges, drops_unmatched, filter }: &Importing,
    ) -> Outcome<(BTreeMap<u64, u64>, bool)> {
        let (size, bytes) = (bytes.len() as u64, first(bytes).cast());
        let filter = &filter_desc(filter);
        let (from, to): (Vec<u32>, Vec<u32>) = realms.iter().copied().unzip();
        let desc = ambit_import_desc {
            flags: u32::from(*merges) * AMBIT_IMPORT_MERGE
                + u32::from(*drops_unmatched) * AMBIT_IMPORT_DROP_UNMATCHED,
            realm_count: count(realms),
            from_realms: first(&from),
            to_realms: first(&to),
            filter,
            realm: *realm,
            interest_count: count(interests),
            interests: first(interests),
            bytes,
            size,
            ..blank()
        };
        let mut capacity = self.habits.capacity;
        loop {
            let [mut old, mut new] = [(); 2].map(|()| vec![0; capacity]);
            let mut out = ambit_imported {
                capacity: count(&old),
                old_entities: old.as_mut_ptr(),
                new_entities: new.as_mut_ptr(),
                ..blank()
            };
            match (call!(self, ambit_entity_import(&desc, &mut out)), out.total as usize) {
                (Err(Failure { status: AMBIT_ERROR_TOO_SMALL, .. }), total) if total > capacity => {
                    capacity = total
                }
                (status, total) => {
                    let is_lacking = status? == AMBIT_WARNING_NO_OBSERVER;
                    self.note(old[..total].iter().chain(&new[..total]).copied());
                    return Ok((old.into_iter().zip(new).take(total).collect(), is_lacking));
                }
            }
        }
    }

    pub fn ids(&self, kind: u32) -> Vec<u32> {
        let mut out: ambit_ids = blank();
        let _ = call!(self, ambit_world_list_ids(kind, &mut out));
        let mut ids = vec![0; out.total as usize];
        (out.capacity, out.ids) = (count(&ids), ids.as_mut_ptr());
        call!(self, ambit_world_list_ids(kind, &mut out)).unwrap();
        ids
    }

    /// Asks for every description, and for each name and back. Gives each interest's radius and hysteresis.
    pub fn describe_all(&self) -> Vec<[f64; 2]> {
        for kind in [AMBIT_KIND_COMPONENT, AMBIT_KIND_TAG, AMBIT_KIND_ARCHETYPE, AMBIT_KIND_SET] {
            for id in self.ids(kind) {
                let (mut name, mut found) = (std::ptr::null(), 0);
                call!(self, ambit_name_get(id, &mut name)).unwrap();
                call!(self, ambit_name_find(kind, name, &mut found)).unwrap();
                assert_eq!(found, id);
            }
        }
        for id in self.ids(AMBIT_KIND_COMPONENT) {
            call!(self, ambit_component_describe(id, &mut blank())).unwrap();
        }
        for id in self.ids(AMBIT_KIND_ARCHETYPE) {
            call!(self, ambit_archetype_describe(id, &mut blank())).unwrap();
        }
        for id in self.ids(AMBIT_KIND_REALM) {
            // Realm 0 may have no grid.
            assert!(call!(self, ambit_realm_describe(id, &mut blank())).is_ok() || id == 0);
            call!(self, ambit_realm_get_sleep(id, &mut 0)).unwrap();
        }
        call!(self, ambit_tiers_describe(&mut blank())).unwrap();
        call!(self, ambit_tiers_describe_viewpoints(&mut blank())).unwrap();
        call!(self, ambit_tiers_describe_paint(&mut blank(), &mut std::ptr::null())).unwrap();
        let radii = |id| {
            let [mut radius, mut hysteresis] = [0.0; 2];
            call!(self, ambit_interest_describe(id, &mut blank())).unwrap();
            call!(self, ambit_interest_get_radius(id, &mut radius, &mut hysteresis)).unwrap();
            [radius, hysteresis]
        };
        std::collections::BTreeSet::from_iter(self.ids(AMBIT_KIND_INTEREST))
            .into_iter()
            .map(radii)
            .collect()
    }

    pub fn observers(&self, interest: u32) -> Vec<u64> {
        self.list(|out| call!(self, ambit_observer_list(interest, out)))
            .unwrap()
            .iter()
            .map(|hit| hit.user_id)
            .collect()
    }

    /// Without its filter.
    pub fn selection_of(&self, schedule: u32) -> Selection {
        let mut desc: ambit_schedule_desc = blank();
        call!(self, ambit_schedule_describe(schedule, &mut desc)).unwrap();
        let ambit_selection { flags, realm, columns, column_count, .. } =
            unsafe { *desc.selection };
        let columns =
            borrowed(columns, column_count).iter().map(|column| (column.component, column.access));
        Selection {
            realm: (flags != 0).then_some(realm),
            columns: columns.collect(),
            ..Selection::default()
        }
    }

    pub fn settings(&self, interest: u32, entities: &[u64]) -> Outcome<Vec<Settings>> {
        let [mut owners, mut teams, mut parents, mut allies] =
            [(); 4].map(|()| vec![7; entities.len()]);
        let [mut global, mut private, mut attached] = [(); 3].map(|()| vec![7; entities.len()]);
        let ([mut ranges, mut weights], mut has) =
            ([(); 2].map(|()| vec![7.0; entities.len()]), vec![0; entities.len()]);
        let (mut sight_radii, mut sight_teams) =
            (vec![7.0; entities.len()], vec![7; entities.len()]);
        let out = ambit_entity_settings {
            sight_radii: sight_radii.as_mut_ptr(),
            sight_teams: sight_teams.as_mut_ptr(),
            settings: has.as_mut_ptr(),
            owners: owners.as_mut_ptr(),
            teams: teams.as_mut_ptr(),
            parents: parents.as_mut_ptr(),
            is_global: global.as_mut_ptr(),
            ranges: ranges.as_mut_ptr(),
            is_private: private.as_mut_ptr(),
            is_attached: attached.as_mut_ptr(),
            allies: allies.as_mut_ptr(),
            weights: weights.as_mut_ptr(),
            ..blank()
        };
        self.skipping(entities, |skipped| {
            call!(
                self,
                ambit_interest_get_settings(
                    interest,
                    first(entities),
                    count(entities),
                    &out,
                    skipped
                )
            )
        })?;
        Ok(self.unskipped((0..entities.len()).map(|at| Settings {
            owner: (has[at] & AMBIT_SETTING_OWNER != 0).then_some(owners[at]),
            teams: teams[at],
            parent: parents[at],
            global: global[at],
            private: private[at],
            attached: attached[at],
            allies: allies[at],
            weight: weights[at],
            sight: (sight_radii[at], sight_teams[at]),
            range: (has[at] & AMBIT_SETTING_RANGE != 0).then_some(ranges[at]),
        })))
    }

    pub fn observer_settings(&self, interest: u32, observer: u64) -> ObserverSettings {
        let mut out: ambit_observer_settings = blank();
        call!(self, ambit_observer_describe(interest, observer, &mut out)).unwrap();
        let viewpoints = borrowed(out.viewpoints, out.viewpoint_count)
            .iter()
            .map(|it| (it.viewpoint, it.follows, it.realm));
        let modes = borrowed(out.modes, out.override_count).iter().copied();
        let mut settings = ObserverSettings {
            radius: (out.settings & AMBIT_SETTING_RADIUS != 0).then_some(out.radius),
            hysteresis: (out.settings & AMBIT_SETTING_HYSTERESIS != 0).then_some(out.hysteresis),
            teams: (out.has_teams == 1).then_some(out.teams),
            had_viewpoint: out.had_viewpoint == 1,
            factor: out.factor,
            target: (out.settings & AMBIT_SETTING_SPECTATING != 0).then_some(out.target),
            motion: (out.follows, out.sweep),
            realm: out.realm,
            viewpoints: viewpoints.collect(),
            overrides: borrowed(out.overridden, out.override_count)
                .iter()
                .copied()
                .zip(modes)
                .collect(),
        };
        settings.viewpoints.sort();
        settings.overrides.sort();
        settings
    }
}
