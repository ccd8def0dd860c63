//! Checks the host's batches of points, spheres, boxes, rays and frusta, and turns them into the
//! views that `geometry::batch` defines. Nothing is copied.

use std::ffi::c_void;

use super::arguments::*;
use super::options::*;
use super::shapes::*;
use crate::base::error::{Error, Result, within};
use crate::base::host::{Bytes, Input};
use crate::base::limits::{COMPONENT_BYTES, PLANES};
use crate::geometry::batch::{
    Boxes, Cones, Frusta, NearestPoints, Points, Ranges, RayPaths, Rays, Reals, Scalars,
    SectorOptions, Sectors,
};
use crate::geometry::{Format, Plane};
use crate::query::PastOptions;
use crate::storage::Entity;

/// Refuses query options on shapes that are used for something other than a query.
pub(super) fn no_options(options: *const ambit_query_options) -> Result<()> {
    if options.is_null() {
        Ok(())
    } else {
        Err(Error::argument("options", "is for queries only; make it null"))
    }
}

/// One of the host's arrays of numbers.
#[derive(Clone, Copy)]
struct Array {
    first: *const c_void,
    stride: u32,
}

/// What the arrays of one batch have in common.
#[derive(Clone, Copy)]
pub(super) struct BatchLayout {
    format: Format,
    count: usize,
    /// The plane in which 2D vectors lie.
    plane: Plane,
    /// The axis that distances ignore.
    ignored: Option<usize>,
    /// Whether the queries take their points and realms from entities (`options.askers`).
    has_askers: bool,
}

impl BatchLayout {
    /// `plane` is the world's plane, which 2D vectors use unless `ignored_axis` names an axis.
    #[inline(always)]
    pub fn new(format: u32, count: u32, ignored_axis: u32, plane: Plane) -> Result<Self> {
        let format = self::format("format", format)?;
        let named = axis("ignored_axis", ignored_axis)?;
        let plane = plane.unless_ignoring(named);
        let ignored = if format.axes == 2 { Some(plane.normal()) } else { named };
        Ok(Self { format, count: batch(count)?, plane, ignored, has_askers: false })
    }

    pub fn with_askers(self, has_askers: bool) -> Self {
        Self { has_askers, ..self }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// An array with `width` numbers in each element.
    #[inline(always)]
    unsafe fn reals<'a>(
        &self,
        argument: &'static str,
        Array { first, stride }: Array,
        width: usize,
    ) -> Result<Reals<'a>> {
        let size = width * self.format.real_size();
        // SAFETY: the contract of every export.
        let bytes = unsafe { bytes(argument, first, stride, size, self.count)? };
        Ok(Reals { argument, bytes, format: self.format, plane: self.plane })
    }

    #[inline(always)]
    unsafe fn vectors<'a>(&self, argument: &'static str, array: Array) -> Result<Reals<'a>> {
        // SAFETY: the contract of every export.
        unsafe { self.reals(argument, array, self.format.axes) }
    }

    /// The centres of the queries. With askers these are zeros, which the query replaces.
    #[inline(always)]
    unsafe fn centres<'a>(&self, argument: &'static str, array: Array) -> Result<Reals<'a>> {
        if !self.has_askers {
            // SAFETY: the contract of every export.
            return unsafe { self.vectors(argument, array) };
        } else if !array.first.is_null() {
            return Err(Error::argument(argument, "is given beside options.askers; make it null"));
        }
        let bytes = Bytes::repeat(&[0; 24], self.count);
        Ok(Reals { argument, bytes, format: self.format, plane: self.plane })
    }

    /// One number per element from `array`, or `value` for all elements if the array is null. The
    /// names are those of the array and of the single value.
    #[inline(always)]
    unsafe fn scalars<'a>(
        &self,
        [argument, single]: [&'static str; 2],
        array: Array,
        value: f64,
    ) -> Result<Scalars<'a>> {
        match array.first.is_null() {
            true => Ok(Scalars::One(single, value)),
            // SAFETY: the contract of every export.
            false => unsafe { self.reals(argument, array, 1).map(Scalars::Each) },
        }
    }

    #[inline(always)]
    unsafe fn realms<'a>(
        &self,
        first: *const u32,
        stride: u32,
        realm: &'a u32,
    ) -> Result<Input<'a, u32>> {
        if self.has_askers && (!first.is_null() || *realm != 0) {
            return Err(Error::argument("realm", "is given, but options.askers ask in their own"));
        }
        // SAFETY: the contract of every export.
        unsafe { strided_or("realms", first, stride, self.count, realm) }
    }
}

impl ambit_query_options {
    pub(super) unsafe fn cones<'a>(&self, layout: BatchLayout) -> Result<Option<Cones<'a>>> {
        let has_angles = !self.half_angles.is_null() || self.half_angle != 0.0;
        match (self.directions.is_null(), has_angles) {
            (true, false) => return Ok(None),
            (false, false) => {
                return Err(Error::argument("options.half_angle", "is 0; a cone needs one"));
            }
            _ => {}
        }
        let names = ["options.half_angles", "options.half_angle"];
        let angles = Array { first: self.half_angles, stride: self.half_angle_stride };
        // SAFETY: the contract of every export.
        unsafe {
            let directions = layout.vectors(
                "options.directions",
                Array { first: self.directions, stride: self.direction_stride },
            )?;
            Ok(Some(Cones::new(directions, layout.scalars(names, angles, self.half_angle)?)))
        }
    }

    pub(super) unsafe fn askers<'a>(&self, count: usize) -> Result<Option<Input<'a, Entity>>> {
        let first = self.askers.cast::<Entity>();
        // SAFETY: the contract of every export.
        (!first.is_null())
            .then(|| unsafe { strided("options.askers", first, self.asker_stride, count) })
            .transpose()
    }

    /// Refuses every option but the askers and the sweep. A NaN is refused too, being unequal to
    /// itself.
    pub(super) fn check_for_triggers(&self) -> Result<()> {
        let Self { struct_size, askers, asker_stride, sweep, .. } = *self;
        match *self == (Self { struct_size, askers, asker_stride, sweep, ..sized() }) {
            true => Ok(()),
            false => Err(Error::argument(
                "options",
                "has a NaN, or more than the askers and the sweep that triggers take",
            )),
        }
    }

    pub(super) fn has_ranges(&self) -> bool {
        !self.ranges.is_null() || !self.least_ranges.is_null() || self.least_range != 0.0
    }

    /// The distance limits of nearest queries. `longest` is the call's `range` argument.
    pub(super) unsafe fn ranges<'a>(
        &self,
        layout: BatchLayout,
        longest: f64,
    ) -> Result<Ranges<'a>> {
        let own = Array { first: self.ranges, stride: self.range_stride };
        let least = Array { first: self.least_ranges, stride: self.least_range_stride };
        let least_names = ["options.least_ranges", "options.least_range"];
        // SAFETY: the contract of every export.
        unsafe {
            Ok(Ranges {
                longest,
                own: layout.scalars(["options.ranges", "range"], own, longest)?,
                least: layout.scalars(least_names, least, self.least_range)?,
            })
        }
    }

    /// The options of a query of the past, or `None` for a query of the present.
    pub(super) unsafe fn past(&self, layout: BatchLayout) -> Result<Option<PastOptions<'_>>> {
        if self.flags & AMBIT_QUERY_PAST == 0 {
            let is_unset = self.flags & AMBIT_QUERY_PRESENT_SHAPES == 0
                && self.ticks.is_null()
                && self.fractions.is_null()
                && (self.tick, self.fraction, self.jump) == (0, 0.0, 0.0);
            let problem = "has a tick, a fraction, a jump or a flag that needs AMBIT_QUERY_PAST";
            return if is_unset { Ok(None) } else { Err(Error::argument("options", problem)) };
        }
        let names = ["options.fractions", "options.fraction"];
        let fractions = Array { first: self.fractions, stride: self.fraction_stride };
        // SAFETY: the contract of every export.
        unsafe {
            Ok(Some(PastOptions {
                ticks: strided_or(
                    "options.ticks",
                    self.ticks,
                    self.tick_stride,
                    layout.count,
                    &self.tick,
                )?,
                fractions: layout.scalars(names, fractions, self.fraction)?,
                jump: self.jump,
                takes_present_shapes: self.flags & AMBIT_QUERY_PRESENT_SHAPES != 0,
            }))
        }
    }
}

impl ambit_points {
    #[inline(always)]
    pub(super) fn batch_layout(&self, plane: Plane) -> Result<BatchLayout> {
        BatchLayout::new(self.format, self.count, self.ignored_axis, plane)
    }

    pub(super) unsafe fn view(&self, plane: Plane) -> Result<Points<'_>> {
        no_options(self.options)?;
        if self.ignored_axis != AMBIT_AXIS_NONE {
            return Err(Error::argument("ignored_axis", "is for queries only; make it 0"));
        }
        // SAFETY: the contract of every export.
        let NearestPoints { points, realms, .. } =
            unsafe { self.nearest_points(self.batch_layout(plane)?, Ranges::all(0.0), None)? };
        Ok(Points { points, realms })
    }

    pub(super) unsafe fn nearest_points<'a>(
        &'a self,
        layout: BatchLayout,
        ranges: Ranges<'a>,
        cones: Option<Cones<'a>>,
    ) -> Result<NearestPoints<'a>> {
        // SAFETY: the contract of every export.
        unsafe {
            Ok(NearestPoints {
                ranges,
                sector_options: SectorOptions { ignored: layout.ignored, cones },
                points: layout
                    .centres("points", Array { first: self.points, stride: self.point_stride })?,
                realms: layout.realms(self.realms, self.realm_stride, &self.realm)?,
            })
        }
    }
}

impl ambit_spheres {
    #[inline(always)]
    pub(super) fn batch_layout(&self, plane: Plane) -> Result<BatchLayout> {
        BatchLayout::new(self.format, self.count, self.ignored_axis, plane)
    }

    #[inline(always)]
    pub(super) unsafe fn view<'a>(
        &'a self,
        layout: BatchLayout,
        cones: Option<Cones<'a>>,
    ) -> Result<Sectors<'a>> {
        flags("flags", self.flags, 0)?;
        let radii = Array { first: self.radii, stride: self.radius_stride };
        // SAFETY: the contract of every export.
        unsafe {
            Ok(Sectors {
                sector_options: SectorOptions { ignored: layout.ignored, cones },
                centres: layout.centres(
                    "centres",
                    Array { first: self.centres, stride: self.centre_stride },
                )?,
                radii: layout.scalars(["radii", "radius"], radii, self.radius)?,
                realms: layout.realms(self.realms, self.realm_stride, &self.realm)?,
            })
        }
    }
}

impl ambit_boxes {
    #[inline(always)]
    pub(super) fn batch_layout(&self, plane: Plane) -> Result<BatchLayout> {
        BatchLayout::new(self.format, self.count, self.ignored_axis, plane)
    }

    #[inline(always)]
    pub(super) unsafe fn view(&self, layout: BatchLayout) -> Result<Boxes<'_>> {
        flags("flags", self.flags, AMBIT_BOX_ANY_ORDER)?;
        let BatchLayout { format, count, plane, .. } = layout;
        let form = box_form("layout", format, self.layout, self.second_offset, self.flags)?;
        if !(format.vector_size()..=COMPONENT_BYTES).contains(&form.second) {
            return Err(Error::argument(
                "second_offset",
                "makes the two vectors overlap, or is past AMBIT_MAX_COMPONENT_BYTES",
            ));
        }
        let stride = if self.box_stride == 0 { 2 * form.second as u32 } else { self.box_stride };
        // SAFETY: the contract of every export.
        unsafe {
            Ok(Boxes {
                form,
                ignored: layout.ignored,
                boxes: Reals {
                    argument: "boxes",
                    bytes: bytes(
                        "boxes",
                        self.boxes,
                        stride,
                        form.second + format.vector_size(),
                        count,
                    )?,
                    format,
                    plane,
                },
                realms: layout.realms(self.realms, self.realm_stride, &self.realm)?,
            })
        }
    }
}

impl ambit_rays {
    pub(super) unsafe fn view(&self, layout: BatchLayout) -> Result<Rays<'_>> {
        flags("flags", self.flags, AMBIT_RAYS_TO_ENDS)?;
        let has_ends = self.flags == AMBIT_RAYS_TO_ENDS;
        let has_lengths = !self.lengths.is_null() || self.length != 0.0;
        if has_ends && has_lengths {
            return Err(Error::argument(
                "length",
                "is given beside AMBIT_RAYS_TO_ENDS; leave it out",
            ));
        } else if self.count > 0 && !has_ends && !has_lengths {
            return Err(Error::argument("length", "is 0; give a length, or INFINITY for no limit"));
        }
        let lengths = Array { first: self.lengths, stride: self.length_stride };
        let radii = Array { first: self.radii, stride: self.radius_stride };
        // SAFETY: the contract of every export.
        unsafe {
            let origins = layout
                .vectors("origins", Array { first: self.origins, stride: self.origin_stride })?;
            let directions = Array { first: self.directions, stride: self.direction_stride };
            let directions = layout.vectors("directions", directions)?;
            let lengths = layout.scalars(["lengths", "length"], lengths, self.length)?;
            Ok(Rays {
                ignored: layout.ignored,
                origins,
                paths: if has_ends {
                    RayPaths::Ends(directions)
                } else {
                    RayPaths::Along { directions, lengths }
                },
                radii: layout.scalars(["radii", "radius"], radii, self.radius)?,
                realms: layout.realms(self.realms, self.realm_stride, &self.realm)?,
            })
        }
    }
}

impl ambit_frusta {
    pub(super) unsafe fn view(&self, layout: BatchLayout) -> Result<Frusta<'_>> {
        flags("flags", self.flags, 0)?;
        let plane_count = self.plane_count as usize;
        within("planes in each query (plane_count)", plane_count, PLANES)?;
        if plane_count == 0 && self.count > 0 {
            return Err(Error::argument("plane_count", "is 0; a frustum needs a plane"));
        }
        if layout.format.axes != 3 {
            return Err(Error::argument("format", "is 2D; give 3D planes with a z of 0"));
        }
        // SAFETY: the contract of every export.
        unsafe {
            Ok(Frusta {
                plane_count,
                planes: layout.reals(
                    "planes",
                    Array { first: self.planes, stride: self.frustum_stride },
                    4 * plane_count,
                )?,
                realms: layout.realms(self.realms, self.realm_stride, &self.realm)?,
            })
        }
    }
}
