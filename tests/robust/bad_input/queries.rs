//! The batches of shapes, the options of queries, and pairs, with the faults of every field.

use super::descriptors::{BAD_POINTS, NAN, PLACE};
use super::probe::{Each, Name, Probe, invalid};
use super::scene::BATCH;
use crate::host::*;

type Options = *const ambit_query_options;

const NOWHERE: [Point; 3] = [BAD_POINTS[0], BAD_POINTS[1], [0.0; 3]];

impl Probe<'_> {
    fn radii(&self, name: Name) -> Each<'_, f32> {
        self.each(name, [40.0; BATCH]).invalid(&[NAN, -1.0, f32::INFINITY]).optional()
    }

    /// For shapes that are not those of a query.
    pub fn no_options(&self) -> Options {
        if self.offer("options", "set", invalid("options")) { std::ptr::dangling() } else { null() }
    }

    fn past(&self) -> ambit_query_options {
        desc!(ambit_query_options {
            flags: self.flags("flags", AMBIT_QUERY_PAST),
            ticks: self.each("ticks", [1u64; BATCH]).optional().strided(),
            tick_stride: self.stride(),
            fractions: self
                .each("fractions", [0.5; BATCH])
                .invalid(&[NAN, -0.1, 1.1])
                .optional()
                .strided(),
            fraction_stride: self.stride(),
            jump: self.value("jump", 9.0, &[0.0, -1.0, f64::NAN], AMBIT_ERROR_ARGUMENT),
        })
    }

    pub fn options(&self, has_cones: bool) -> Options {
        let mut options = self.past();
        if has_cones {
            options.directions =
                self.each("directions", [PLACE; BATCH]).invalid(&NOWHERE).strided();
            options.direction_stride = self.stride();
            options.half_angles = self
                .each("half_angles", [3.0; BATCH])
                .invalid(&[NAN, -1.0, 90.0])
                .optional()
                .strided();
            (options.half_angle_stride, options.half_angle) = (self.stride(), 1.0);
        }
        self.optional("options", options)
    }

    pub fn options_with_filters(&self) -> Options {
        let options = desc!(ambit_query_options {
            filter_count: self.limited("filters", 2),
            filters: self.list("filters", &[null(), self.filter_in_fog()], &[], 0),
            filter_indices: self.each("filter_indices", [1u32; BATCH]).invalid(&[2]).strided(),
            filter_index_stride: self.stride(),
        });
        self.optional("options", options)
    }

    pub fn points(&self, options: Options) -> *const ambit_points {
        let points = desc!(ambit_points {
            options,
            ignored_axis: self.choice("ignored_axis", AMBIT_AXIS_NONE),
            count: self.count(),
            format: self.choice("format", AMBIT_FORMAT_FLOAT3),
            points: self.each("points", [PLACE; BATCH]).invalid(&BAD_POINTS).strided(),
            point_stride: self.stride(),
            realms: self.realms(0).optional().strided(),
            realm_stride: self.stride(),
        });
        self.descriptor("points", points)
    }

    pub fn spheres(&self, options: Options) -> *const ambit_spheres {
        let spheres = desc!(ambit_spheres {
            options,
            ignored_axis: self.choice("ignored_axis", AMBIT_AXIS_NONE),
            count: self.count(),
            format: self.choice("format", AMBIT_FORMAT_FLOAT3),
            flags: self.flags("flags", 0),
            realm: self.realm(0),
            centres: self.each("centres", [PLACE; BATCH]).invalid(&BAD_POINTS).strided(),
            centre_stride: self.stride(),
            radii: self.radii("radii").strided(),
            radius_stride: self.stride(),
        });
        self.descriptor("spheres", spheres)
    }

    pub fn boxes(&self, options: Options) -> *const ambit_boxes {
        let good = [[-300.0; 3], [300.0; 3]];
        let bad = [[good[1], good[0]], [BAD_POINTS[0], good[1]], [BAD_POINTS[1]; 2]];
        let boxes = desc!(ambit_boxes {
            options,
            ignored_axis: self.choice("ignored_axis", AMBIT_AXIS_NONE),
            count: self.count(),
            format: self.choice("format", AMBIT_FORMAT_FLOAT3),
            flags: self.flags("flags", 0),
            layout: self.value("layout", AMBIT_LAYOUT_MIN_MAX, &[0, 99], AMBIT_ERROR_ARGUMENT),
            boxes: self.each("boxes", [good; BATCH]).invalid(&bad).strided(),
            box_stride: self.stride(),
            second_offset: self.value("second_offset", 0, &[8, u32::MAX], AMBIT_ERROR_ARGUMENT),
            realms: self.realms(0).optional().strided(),
            realm_stride: self.stride(),
        });
        self.descriptor("boxes", boxes)
    }

    pub fn rays(&self) -> *const ambit_rays {
        let rays = desc!(ambit_rays {
            options: self.options(false),
            ignored_axis: self.choice("ignored_axis", AMBIT_AXIS_NONE),
            count: self.count(),
            format: self.choice("format", AMBIT_FORMAT_FLOAT3),
            flags: self.flags("flags", 0),
            origins: self.each("origins", [PLACE; BATCH]).invalid(&BAD_POINTS).strided(),
            origin_stride: self.stride(),
            directions: self.each("directions", [PLACE; BATCH]).invalid(&NOWHERE).strided(),
            direction_stride: self.stride(),
            lengths: self.each("lengths", [99.0; BATCH]).invalid(&[NAN, -1.0]).optional().strided(),
            length_stride: self.stride(),
            radii: self.radii("radii").strided(),
            radius_stride: self.stride(),
            realms: self.realms(0).optional().strided(),
            realm_stride: self.stride(),
            length: 1.0,
        });
        self.descriptor("rays", rays)
    }

    pub fn frusta(&self) -> *const ambit_frusta {
        let good = [1.0, 0.0, 0.0, 5.0];
        let bad = [[0.0, 0.0, 0.0, 1.0], [NAN, 1.0, 0.0, 0.0], [1.0, 0.0, 0.0, f32::INFINITY]];
        let planes = self.each("planes", [[good; 2]; BATCH]).invalid(&bad.map(|bad| [good, bad]));
        let plane_count = self.value("plane_count", 2, &[0], AMBIT_ERROR_ARGUMENT);
        let frusta = desc!(ambit_frusta {
            options: self.options(false),
            count: self.count(),
            format: self.value("format", 0, &[AMBIT_FORMAT_FLOAT2, 99], AMBIT_ERROR_ARGUMENT),
            flags: self.flags("flags", 0),
            plane_count: self.limited("plane_count", plane_count),
            planes: planes.strided(),
            frustum_stride: self.stride(),
            realms: self.realms(0).optional().strided(),
            realm_stride: self.stride(),
        });
        self.descriptor("frusta", frusta)
    }

    pub fn matrix(&self) -> *const std::ffi::c_void {
        let identity: [f32; 16] = std::array::from_fn(|at| f32::from(at % 5 == 0));
        self.list("matrix", &[identity], &[[NAN; 16], [0.0; 16]], AMBIT_ERROR_ARGUMENT).cast()
    }

    pub fn pairs_desc(&self, filter: fn(&Self) -> *const ambit_filter) -> *const ambit_pairs_desc {
        let desc = desc!(ambit_pairs_desc {
            flags: self.flags("flags", AMBIT_PAIRS_STATIC),
            realm: self.realm(0),
            ignored_axis: self.choice("ignored_axis", AMBIT_AXIS_Y),
            first: filter(self),
            second: filter(self),
            distance: self.distance("distance", 3.0),
        });
        self.descriptor("desc", desc)
    }

    pub fn pairs(&self) -> *mut ambit_pairs {
        let capacity = self.capacity("pairs", 512);
        let pairs = desc!(ambit_pairs {
            capacity: capacity as u32,
            offset_format: self.choice("offset_format", AMBIT_FORMAT_FLOAT3),
            first_column_count: self.limited("first_columns", 1),
            second_column_count: self.limited("second_columns", 1),
            flags: self.flags("flags", 0),
            first_entities: self.outs("first_entities", capacity),
            second_user_ids: self.outs("second_user_ids", capacity),
            distances: self.outs("distances", capacity),
            offsets: self.outs::<Point>("offsets", capacity).cast(),
            first_columns: self.hit_columns("first_columns", capacity),
            second_columns: self.hit_columns("second_columns", capacity),
        });
        self.descriptor("pairs", pairs)
    }
}
