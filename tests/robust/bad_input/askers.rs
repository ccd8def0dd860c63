//! Queries that entities ask, rays between two ends, and the options of triggers, with the faults of every field.

use super::descriptors::{BAD_POINTS, NAN, PLACE};
use super::probe::{Probe, invalid};
use super::scene::BATCH;
use crate::host::*;

const INVALID: i32 = AMBIT_ERROR_ARGUMENT;

impl Probe<'_> {
    /// Null, unless it is given where it must not be.
    fn absent<T>(&self, name: &'static str) -> *const T {
        static ZEROS: [u64; 64] = [0; _];
        if self.offer(name, "set", invalid(name)) { ZEROS.as_ptr().cast() } else { null() }
    }

    fn askers(&self, bad: &[ambit_entity]) -> ambit_query_options {
        desc!(ambit_query_options {
            askers: self
                .each("askers", self.scene.units)
                .bad(bad, AMBIT_ERROR_ENTITY)
                .optional()
                .strided(),
            asker_stride: self.stride(),
        })
    }

    /// With two to ignore for each query.
    fn query_askers(&self) -> ambit_query_options {
        ambit_query_options {
            ignore_count: self.limited("ignore_count", 2),
            sweep: self.value("sweep", 0.0, &[1.0, f64::NAN], INVALID),
            ..self.askers(&self.made_up()[1..])
        }
    }

    pub fn ignore_two(&self) -> *const ambit_entity {
        let (good, bad) = ([self.scene.dead; 2 * BATCH], [self.made_up()[1]]);
        if self.is_empty_batch() {
            return null();
        }
        self.optional_list("ignore", &good, &bad, AMBIT_ERROR_ENTITY)
    }

    fn spheres_around(&self, options: ambit_query_options) -> *const ambit_spheres {
        let mut spheres = desc!(ambit_spheres { count: self.count(), radius: 40.0 });
        spheres.options = self.optional("options", options);
        spheres.centres = self.absent("centres");
        spheres.realms = self.absent("realm");
        spheres.realm = self.value("realm", 0, &[self.scene.ids.dungeon], INVALID);
        self.descriptor("spheres", spheres)
    }

    pub fn asked_spheres(&self) -> *const ambit_spheres {
        self.spheres_around(ambit_query_options {
            flags: self.flags("flags", AMBIT_QUERY_ANY),
            ranges: self.absent("range"),
            least_range: self.value("range", 0.0, &[1.0], INVALID),
            ..self.query_askers()
        })
    }

    pub fn asked_points(&self) -> *const ambit_points {
        let ranges = |name, good: f32| self.each(name, [good; BATCH]).invalid(&[NAN, -1.0]);
        let options = ambit_query_options {
            flags: self.value("AMBIT_QUERY_ANY", 0, &[AMBIT_QUERY_ANY], INVALID),
            ranges: ranges("ranges", 30.0).optional().strided(),
            range_stride: self.stride(),
            least_ranges: ranges("least_ranges", 1.5).optional().strided(),
            least_range_stride: self.stride(),
            ..self.query_askers()
        };
        let points = desc!(ambit_points {
            count: self.count(),
            options: self.optional("options", options),
            points: self.absent("points"),
        });
        self.descriptor("points", points)
    }

    pub fn segments(&self) -> *const ambit_rays {
        let options = desc!(ambit_query_options { askers: self.absent("askers") });
        let rays = desc!(ambit_rays {
            options: if options.askers.is_null() {
                null()
            } else {
                self.optional("options", options)
            },
            count: self.count(),
            flags: self.flags("flags", AMBIT_RAYS_TO_ENDS),
            origins: self.each("origins", [PLACE; BATCH]).packed(),
            directions: self.each("directions", [PLACE; BATCH]).invalid(&BAD_POINTS).strided(),
            direction_stride: self.stride(),
            length: self.value("length", 0.0, &[1.0], INVALID),
            lengths: self.absent("length"),
            radius: 300.0,
        });
        self.descriptor("rays", rays)
    }

    fn sweeping(&self, options: ambit_query_options) -> ambit_query_options {
        let sweep = self.value("sweep", 9.0, &[-1.0, f64::INFINITY], INVALID);
        ambit_query_options {
            sweep: self.value("NaN", sweep, &[f64::NAN], INVALID),
            flags: self.value("options", 0, &[AMBIT_QUERY_ANY, AMBIT_QUERY_PAST], INVALID),
            ignore_count: self.value("options", 0, &[1], INVALID),
            directions: self.absent("options"),
            ..options
        }
    }

    pub fn sweep(&self) -> *const ambit_query_options {
        self.optional("options", self.sweeping(desc!(ambit_query_options {})))
    }

    pub fn auras(&self) -> *const ambit_spheres {
        let bad = [&[self.scene.dead, self.scene.reserved[0]], &self.made_up()[..]].concat();
        self.spheres_around(self.sweeping(self.askers(&bad)))
    }
}
