//! The host's batches of shapes. `get` checks and converts one element, and names it if it is bad.

use glam::{DMat3, DVec2, DVec3, DVec4, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::ray::Ray;
use super::shapes::{Aabb, Ball, BoxLayout, Format, Volume};
use crate::base::prefetch;
use crate::error::{At, Error, Result, length};
use crate::host::{Bytes, Input};

/// An array whose elements are floats or doubles, or runs of them.
#[derive(Clone, Copy)]
pub struct Reals<'a> {
    pub argument: &'static str,
    pub bytes: Bytes<'a>,
    pub format: Format,
}

impl Reals<'_> {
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
                Vec2::from_array(self.bytes.read(index, offset)).as_dvec2().extend(0.0)
            }
            (false, true) => DVec2::from_array(self.bytes.read(index, offset)).extend(0.0),
        }
    }

    /// The number at a position within an element.
    #[inline(always)]
    pub fn get(&self, index: usize, position: usize) -> f64 {
        self.real_at(index, position * self.format.real_size())
    }

    #[inline(always)]
    fn finite_vector(&self, index: usize) -> Result<DVec3> {
        let vector = self.vector_at(index, 0);
        match vector.is_finite() {
            true => Ok(vector),
            false => Err(Error::element(self.argument, index, "has a NaN or an infinity")),
        }
    }
}

/// A number for each element of a batch.
pub enum Scalars<'a> {
    One(&'static str, f64),
    Each(Reals<'a>),
}

impl Scalars<'_> {
    #[inline(always)]
    fn get(&self, index: usize) -> (At, f64) {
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
}

pub trait Batch: Sync {
    type Item;

    fn get(&self, index: usize) -> Result<Self::Item>;

    /// Where an item is. For a volume, this holds all that it can hit. `rounded` says whether a
    /// `float` field might round its numbers.
    fn place(&self, index: usize, item: &Self::Item, rounded: bool) -> Aabb;

    fn realms(&self) -> Input<'_, u32>;

    /// Whether the batch has numbers that a `float` field would round.
    fn is_double(&self) -> bool;

    fn prefetch(&self, index: usize);

    /// An item of a batch that has been checked.
    #[inline(always)]
    fn checked(&self, index: usize) -> Self::Item {
        self.get(index).unwrap_or_else(|_| panic!("the host changed an input during the call"))
    }
}

/// The parts of `Batch` that differ only in the array that has the format.
macro_rules! common {
    ($array:ident) => {
        #[inline(always)]
        fn realms(&self) -> Input<'_, u32> {
            self.realms
        }

        #[inline(always)]
        fn is_double(&self) -> bool {
            self.$array.format.double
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
        self.points.finite_vector(index)
    }

    #[inline(always)]
    fn place(&self, _: usize, point: &DVec3, _: bool) -> Aabb {
        Aabb::at(*point)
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
        Ok(Ball { centre: self.centres.finite_vector(index)?, radius: self.radii.radius(index)? })
    }

    #[inline(always)]
    fn place(&self, _: usize, ball: &Ball, rounded: bool) -> Aabb {
        ball.padded(rounded).bounds()
    }

    #[inline(always)]
    fn checked(&self, index: usize) -> Ball {
        Ball { centre: self.centres.vector_at(index, 0), radius: self.radii.get(index).1 }
    }
}

pub struct Boxes<'a> {
    pub boxes: Reals<'a>,
    pub layout: BoxLayout,
    pub realms: Input<'a, u32>,
}

impl Batch for Boxes<'_> {
    type Item = Aabb;
    common!(boxes);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<Aabb> {
        let Reals { argument, format, .. } = self.boxes;
        let first = self.boxes.vector_at(index, 0);
        let second = self.boxes.vector_at(index, format.vector_size());
        let corners = self.layout.corners(first, second, format.double);
        corners.map_err(|problem| Error::element(argument, index, problem))
    }

    #[inline(always)]
    fn place(&self, _: usize, bounds: &Aabb, rounded: bool) -> Aabb {
        bounds.padded(rounded)
    }
}

pub struct Rays<'a> {
    pub origins: Reals<'a>,
    pub directions: Reals<'a>,
    pub lengths: Scalars<'a>,
    pub radii: Scalars<'a>,
    pub realms: Input<'a, u32>,
}

impl Batch for Rays<'_> {
    type Item = Ray;
    common!(origins);

    #[inline(always)]
    fn get(&self, index: usize) -> Result<Ray> {
        let origin = self.origins.finite_vector(index)?;
        let direction = self.directions.finite_vector(index)?;
        let largest = direction.abs().max_element();
        if largest == 0.0 {
            return Err(Error::element(
                self.directions.argument,
                index,
                "is zero; a ray needs a direction",
            ));
        }
        let (at, length) = self.lengths.get(index);
        if length.is_nan() || length < 0.0 {
            return Err(Error::argument(at, "is negative or NaN"));
        }
        let scaled = direction / largest;
        Ok(Ray {
            origin,
            direction: scaled / scaled.length(),
            length,
            radius: self.radii.radius(index)?,
        })
    }

    #[inline(always)]
    fn place(&self, _: usize, ray: &Ray, _: bool) -> Aabb {
        Aabb::at(ray.origin)
    }
}

pub struct Frusta<'a> {
    pub planes: Reals<'a>,
    pub plane_count: usize,
    pub realms: Input<'a, u32>,
}

impl Frusta<'_> {
    #[inline(always)]
    pub fn planes(&self, index: usize) -> impl Iterator<Item = DVec4> {
        (0..self.plane_count).map(
            #[inline(always)]
            move |plane| match self.planes.format.double {
                true => DVec4::from_array(self.planes.bytes.read(index, 32 * plane)),
                false => Vec4::from_array(self.planes.bytes.read(index, 16 * plane)).as_dvec4(),
            },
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
    fn place(&self, index: usize, (): &(), _: bool) -> Aabb {
        let (mut squares, mut sum) = (DMat3::ZERO, DVec3::ZERO);
        for (normal, offset) in self.planes(index).map(|plane| (plane.xyz(), plane.w)) {
            squares += DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z);
            sum -= normal * offset;
        }
        let DMat3 { x_axis: x, y_axis: y, z_axis: z } = squares;
        let point = DVec3::new(y.cross(z).dot(sum), z.cross(x).dot(sum), x.cross(y).dot(sum))
            / y.cross(z).dot(x);
        Aabb::at(if point.is_finite() { point } else { DVec3::ZERO })
    }
}
