//! Views of the host's arrays of query shapes. `Batch::get` validates and converts one element, and
//! its error names the argument and the element.

use glam::{DMat3, DVec2, DVec3, DVec4, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::plane::Plane;
use super::sector::{Cone, Sector};
use super::shapes::{Aabb, Ball, BoxForm, Format, PARALLEL, Ray};
use crate::base::error::{At, Error, Result, length};
use crate::base::host::{Bytes, Input};
use crate::base::prefetch;

/// A strided array whose elements are made of floats or doubles.
#[derive(Clone, Copy)]
pub struct Reals<'a> {
    pub argument: &'static str,
    pub bytes: Bytes<'a>,
    pub format: Format,
    /// The plane of its vectors, if they are 2D.
    pub plane: Plane,
}

impl<'a> Reals<'a> {
    /// A view of vectors that the library owns.
    pub fn of(argument: &'static str, vectors: &'a [[f64; 3]]) -> Self {
        let bytes = Input::of(vectors).bytes();
        let format = Format { axes: 3, double: true };
        Self { argument, bytes, format, plane: Plane::default() }
    }
    #[inline(always)]
    pub fn real_at(&self, index: usize, offset: usize) -> f64 {
        match self.format.double {
            true => self.bytes.read(index, offset),
            false => self.bytes.read::<f32>(index, offset).into(),
        }
    }

    #[inline(always)]
    pub fn vector_at(&self, index: usize, offset: usize) -> DVec3 {
        match (self.format.axes == 3, self.format.double) {
            (true, false) => Vec3::from_array(self.bytes.read(index, offset)).as_dvec3(),
            (true, true) => DVec3::from_array(self.bytes.read(index, offset)),
            (false, false) => {
                self.plane.lift(Vec2::from_array(self.bytes.read(index, offset)).as_dvec2())
            }
            (false, true) => self.plane.lift(DVec2::from_array(self.bytes.read(index, offset))),
        }
    }

    /// The number at a position within an element.
    #[inline(always)]
    pub fn get(&self, index: usize, position: usize) -> f64 {
        self.real_at(index, position * self.format.real_size())
    }

    #[inline(always)]
    fn finite_vector(&self, index: usize, ignored: Option<usize>) -> Result<DVec3> {
        let vector = flatten(self.vector_at(index, 0), ignored);
        match vector.is_finite() {
            true => Ok(vector),
            false => Err(Error::element(self.argument, index, "has a NaN or an infinity")),
        }
    }

    /// Checks that the first `count` vectors are finite.
    pub fn check_finite(&self, count: usize, ignored: Option<usize>) -> Result<()> {
        (0..count).try_for_each(|index| self.finite_vector(index, ignored).map(drop))
    }

    /// A finite, non-zero direction, passed through `rescaled`.
    #[inline(always)]
    fn heading(&self, index: usize, ignored: Option<usize>) -> Result<DVec3> {
        let direction = self.finite_vector(index, ignored)?;
        if direction == DVec3::ZERO {
            let problem = match ignored {
                None => "is zero; give a direction",
                Some(_) => "is zero but for the ignored axis; give a direction",
            };
            return Err(Error::element(self.argument, index, problem));
        }
        Ok(rescaled(direction))
    }
}

/// A direction, scaled by a power of two so that its square neither overflows nor vanishes.
#[inline(always)]
fn rescaled(direction: DVec3) -> DVec3 {
    let exponent = (direction.abs().max_element().to_bits() >> 52).clamp(1, 2045);
    direction * f64::from_bits((2046 - exponent) << 52)
}

/// Zeroes the component along the ignored axis.
#[inline(always)]
fn flatten(vector: DVec3, ignored: Option<usize>) -> DVec3 {
    DVec3::select([0, 1, 2].map(|axis| ignored == Some(axis)).into(), DVec3::ZERO, vector)
}

#[inline(always)]
fn unit(direction: DVec3) -> DVec3 {
    let scaled = direction / direction.abs().max_element();
    scaled / scaled.length()
}

/// A number for each element of a batch: one for all, or an array.
#[derive(Clone, Copy)]
pub enum Scalars<'a> {
    One(&'static str, f64),
    Each(Reals<'a>),
}

impl Scalars<'_> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> (At, f64) {
        match *self {
            Self::One(argument, value) => (argument.into(), value),
            Self::Each(ref reals) => (At::element(reals.argument, index), reals.get(index, 0)),
        }
    }

    #[inline(always)]
    fn radius(&self, index: usize) -> Result<f64> {
        let (at, value) = self.get(index);
        length(at, value)
    }

    /// A length that may be infinite.
    #[inline(always)]
    fn reach(&self, index: usize) -> Result<f64> {
        match self.get(index) {
            (_, value) if value >= 0.0 => Ok(value),
            (at, _) => Err(Error::argument(at, "is negative or NaN")),
        }
    }
}

/// The minimum and maximum ranges of a batch of nearest queries.
#[derive(Clone, Copy)]
pub struct Ranges<'a> {
    /// A cap on the range of every query.
    pub longest: f64,
    pub own: Scalars<'a>,
    pub least: Scalars<'a>,
}

impl Ranges<'_> {
    pub fn all(range: f64) -> Self {
        let own = Scalars::One("range", range);
        let least = Scalars::One("least_range", 0.0);
        Self { longest: range, own, least }
    }

    #[inline(always)]
    pub fn check(&self, index: usize) -> Result<()> {
        self.own.reach(index)?;
        self.least.radius(index).map(drop)
    }

    /// Whether all queries have the same ranges.
    #[inline(always)]
    pub fn are_shared(&self) -> bool {
        matches!((&self.own, &self.least), (Scalars::One(..), Scalars::One(..)))
    }

    /// Checks the ranges of the first `count` queries.
    pub fn check_first(&self, count: usize) -> Result<()> {
        (0..if self.are_shared() { count.min(1) } else { count })
            .try_for_each(|index| self.check(index))
    }

    #[inline(always)]
    pub fn most(&self, index: usize) -> f64 {
        let own = self.own.get(index).1;
        if own < self.longest { own } else { self.longest }
    }

    #[inline(always)]
    pub fn least(&self, index: usize) -> f64 {
        self.least.get(index).1
    }
}

#[derive(Clone, Copy)]

pub struct Cones<'a> {
    directions: Reals<'a>,
    half_angles: Scalars<'a>,
    /// The first half-angle and its cosine, cached because most batches have only one angle.
    known: (f64, f64),
}

impl<'a> Cones<'a> {
    pub fn new(directions: Reals<'a>, half_angles: Scalars<'a>) -> Self {
        let first = if directions.bytes.len() > 0 { half_angles.get(0).1 } else { 0.0 };
        Self { directions, half_angles, known: (first, libm::cos(first)) }
    }

    /// Returns `None` for a half-angle of pi, which excludes nothing.
    #[inline(always)]
    fn get(&self, index: usize, ignored: Option<usize>) -> Result<Option<Cone>> {
        let direction = unit(self.directions.heading(index, ignored)?);
        let (at, angle) = self.half_angles.get(index);
        if !(0.0..=std::f32::consts::PI.into()).contains(&angle) {
            return Err(Error::argument(at, "is not from 0 to pi; give it in radians"));
        }
        let cosine = if angle == self.known.0 { self.known.1 } else { libm::cos(angle) };
        Ok((angle < std::f64::consts::PI).then_some(Cone { direction, cosine }))
    }
}

/// The options that turn a batch's balls into sectors: an ignored axis, and view cones.
#[derive(Clone, Copy)]
pub struct SectorOptions<'a> {
    pub ignored: Option<usize>,
    pub cones: Option<Cones<'a>>,
}

impl SectorOptions<'_> {
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.ignored.is_none() && self.cones.is_none()
    }

    #[inline(always)]
    fn sector(&self, centres: &Reals, index: usize, radius: f64) -> Result<Sector> {
        let centre = centres.finite_vector(index, self.ignored)?;
        let ignored = self.ignored;
        let cone = match &self.cones {
            Some(cones) => cones.get(index, ignored)?,
            None => None,
        };
        Ok(Sector { ball: Ball { centre, radius }, ignored, cone })
    }
}

pub trait Batch: Sync {
    type Item;

    fn get(&self, index: usize) -> Result<Self::Item>;

    /// A representative position of an item, used to cut the batch into tiles.
    fn place(&self, index: usize, item: &Self::Item) -> DVec3;

    fn realms(&self) -> Input<'_, u32>;

    fn prefetch(&self, index: usize);

    /// Like `get`, for a batch that has already been validated.
    #[inline(always)]
    fn checked(&self, index: usize) -> Self::Item {
        self.get(index).unwrap_or_else(|_| panic!("the host changed an input during the call"))
    }
}

/// Implements the methods of `Batch` that differ only in the name of the main array.
macro_rules! common {
    ($array:ident) => {
        #[inline(always)]
        fn realms(&self) -> Input<'_, u32> {
            self.realms
        }

        #[inline(always)]
        fn prefetch(&self, index: usize) {
            prefetch::line(self.$array.bytes.element(index));
        }
    };
}

pub struct Points<'a> {
    pub points: Reals<'a>,
    pub realms: Input<'a, u32>,
}

impl Batch for Points<'_> {
    type Item = DVec3;
    common!(points);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<DVec3> {
        self.points.finite_vector(index, None)
    }

    #[inline(always)]
    fn place(&self, _: usize, point: &DVec3) -> DVec3 {
        *point
    }
}

/// The points of nearest queries.
#[derive(Clone, Copy)]
pub struct NearestPoints<'a> {
    pub points: Reals<'a>,
    pub realms: Input<'a, u32>,
    pub ranges: Ranges<'a>,
    pub sector_options: SectorOptions<'a>,
}

impl Batch for NearestPoints<'_> {
    type Item = Sector;
    common!(points);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<Sector> {
        self.ranges.check(index)?;
        self.sector_options.sector(&self.points, index, self.ranges.most(index))
    }

    #[inline(always)]
    fn place(&self, _: usize, sector: &Sector) -> DVec3 {
        sector.ball.centre
    }
}

#[derive(Clone, Copy)]
pub struct Sectors<'a> {
    pub centres: Reals<'a>,
    pub radii: Scalars<'a>,
    pub realms: Input<'a, u32>,
    pub sector_options: SectorOptions<'a>,
}

impl<'a> Sectors<'a> {
    /// The same batch as plain spheres, which have a faster test.
    #[inline(always)]
    pub fn spheres(&self) -> Spheres<'a> {
        Spheres { centres: self.centres, radii: self.radii, realms: self.realms }
    }
}

impl Batch for Sectors<'_> {
    type Item = Sector;
    common!(centres);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<Sector> {
        let sector = self.sector_options.sector(&self.centres, index, 0.0)?;
        Ok(sector.reaching(self.radii.radius(index)?))
    }

    #[inline(always)]
    fn place(&self, _: usize, sector: &Sector) -> DVec3 {
        sector.ball.centre
    }
}

pub struct Spheres<'a> {
    pub centres: Reals<'a>,
    pub radii: Scalars<'a>,
    pub realms: Input<'a, u32>,
}

impl Batch for Spheres<'_> {
    type Item = Ball;
    common!(centres);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<Ball> {
        Ok(Ball {
            centre: self.centres.finite_vector(index, None)?,
            radius: self.radii.radius(index)?,
        })
    }

    #[inline(always)]
    fn place(&self, _: usize, ball: &Ball) -> DVec3 {
        ball.centre
    }

    #[inline(always)]
    fn checked(&self, index: usize) -> Ball {
        Ball { centre: self.centres.vector_at(index, 0), radius: self.radii.get(index).1 }
    }
}

pub struct Boxes<'a> {
    pub boxes: Reals<'a>,
    pub form: BoxForm,
    pub ignored: Option<usize>,
    pub realms: Input<'a, u32>,
}

impl Batch for Boxes<'_> {
    type Item = Aabb;
    common!(boxes);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<Aabb> {
        let Reals { argument, format, .. } = self.boxes;
        let vector = |offset| flatten(self.boxes.vector_at(index, offset), self.ignored);
        match self.form.open_corners(vector(0), vector(self.form.second), format.double) {
            Ok(bounds) => Ok(bounds.ignoring(self.ignored)),
            Err(problem) => Err(Error::element(argument, index, problem)),
        }
    }

    #[inline(always)]
    fn place(&self, _: usize, bounds: &Aabb) -> DVec3 {
        bounds.centre()
    }
}

/// Where the rays of a batch go: along directions, or to end points.
pub enum RayPaths<'a> {
    Along { directions: Reals<'a>, lengths: Scalars<'a> },
    Ends(Reals<'a>),
}

impl RayPaths<'_> {
    /// A ray's heading and length.
    #[inline(always)]
    fn get(&self, index: usize, origin: DVec3, ignored: Option<usize>) -> Result<(DVec3, f64)> {
        let ends = match self {
            Self::Along { directions, lengths } => {
                return Ok((directions.heading(index, ignored)?, lengths.reach(index)?));
            }
            Self::Ends(ends) => ends,
        };
        let way = ends.finite_vector(index, ignored)? - origin;
        if way == DVec3::ZERO {
            return Ok((if ignored == Some(0) { DVec3::Y } else { DVec3::X }, 0.0));
        }
        let largest = way.abs().max_element();
        match largest * (way / largest).length() {
            length if length.is_finite() => Ok((rescaled(way), length)),
            _ => Err(Error::element(ends.argument, index, "is too far from its origin to measure")),
        }
    }
}

pub struct Rays<'a> {
    pub origins: Reals<'a>,
    pub paths: RayPaths<'a>,
    pub ignored: Option<usize>,
    pub radii: Scalars<'a>,
    pub realms: Input<'a, u32>,
}

impl Batch for Rays<'_> {
    type Item = Ray;
    common!(origins);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<Ray> {
        let ignored = self.ignored;
        let origin = self.origins.finite_vector(index, ignored)?;
        let (heading, length) = self.paths.get(index, origin, ignored)?;
        let direction = unit(heading);
        let is_parallel = direction.abs().cmplt(DVec3::splat(PARALLEL));
        let heading = DVec3::select(is_parallel, DVec3::ZERO, heading);
        Ok(Ray { origin, direction, heading, length, radius: self.radii.radius(index)?, ignored })
    }

    #[inline(always)]
    fn place(&self, _: usize, ray: &Ray) -> DVec3 {
        ray.origin
    }
}

pub struct Frusta<'a> {
    pub planes: Reals<'a>,
    pub plane_count: usize,
    pub realms: Input<'a, u32>,
}

impl Frusta<'_> {
    #[inline(always)]
    pub fn plane(&self, index: usize, plane: usize) -> DVec4 {
        match self.planes.format.double {
            true => DVec4::from_array(self.planes.bytes.read(index, 32 * plane)),
            false => Vec4::from_array(self.planes.bytes.read(index, 16 * plane)).as_dvec4(),
        }
    }

    #[inline(always)]
    fn planes(&self, index: usize) -> impl Iterator<Item = DVec4> {
        (0..self.plane_count).map(
            #[inline(always)]
            move |plane| self.plane(index, plane),
        )
    }
}

impl Batch for Frusta<'_> {
    type Item = ();
    common!(planes);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<()> {
        let bad = |problem| Err(Error::element(self.planes.argument, index, problem));
        self.planes(index).try_for_each(|plane| match plane.is_finite() {
            false => bad("has a plane with a NaN or an infinity"),
            true if plane.xyz() == DVec3::ZERO => bad("has a plane whose normal is zero"),
            true => Ok(()),
        })
    }

    /// The point that is nearest to all its planes, by least squares.
    #[inline(always)]
    fn place(&self, index: usize, (): &()) -> DVec3 {
        let mut squares = DMat3::ZERO;
        let mut sum = DVec3::ZERO;
        for (normal, offset) in self.planes(index).map(|plane| (plane.xyz(), plane.w)) {
            squares += DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z);
            sum -= normal * offset;
        }
        let DMat3 { x_axis: x, y_axis: y, z_axis: z } = squares;
        let point = DVec3::new(y.cross(z).dot(sum), z.cross(x).dot(sum), x.cross(y).dot(sum))
            / y.cross(z).dot(x);
        if point.is_finite() { point } else { DVec3::ZERO }
    }
}
