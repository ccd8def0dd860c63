//! The six ways in which shapes are stored.

use super::real::Real;
use super::shapes::Aabb;

pub const POINT: u8 = 0;
pub const SPHERE: u8 = 1;
pub const BOX: u8 = 2;

/// Calls a method that is generic over the instruction set `S`, the precision and the shape, with
/// the type arguments that match a `Kind`. The method's first argument is an `S`. Only the common
/// cases are inlined.
macro_rules! by_kind {
    ($kind:expr, $this:ident.$method:ident($simd:ident $(, $argument:expr)*)) => {{
        let kind = $kind;
        let legacy = $crate::geometry::is_legacy_simd::<S>();
        match kind {
            Kind::Point32 if !legacy => $this.$method::<S, f32, POINT>($simd $(, $argument)*),
            Kind::Sphere32 if !legacy => $this.$method::<S, f32, SPHERE>($simd $(, $argument)*),
            Kind::Box32 if !legacy => $this.$method::<S, f32, BOX>($simd $(, $argument)*),
            _ => $crate::geometry::outline($simd, #[inline(always)] move || {
                let legacy = $crate::geometry::is_legacy_simd::<S>();
                match kind {
                    Kind::Point32 if legacy => $this.$method::<S, f32, POINT>($simd $(, $argument)*),
                    Kind::Sphere32 if legacy => $this.$method::<S, f32, SPHERE>($simd $(, $argument)*),
                    Kind::Box32 if legacy => $this.$method::<S, f32, BOX>($simd $(, $argument)*),
                    Kind::Point64 => $this.$method::<S, f64, POINT>($simd $(, $argument)*),
                    Kind::Sphere64 => $this.$method::<S, f64, SPHERE>($simd $(, $argument)*),
                    Kind::Box64 => $this.$method::<S, f64, BOX>($simd $(, $argument)*),
                    _ => unreachable!("unpositioned entities have no shape"),
                }
            }),
        }
    }};
}
pub(super) use by_kind;

/// A shape and its precision.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Kind {
    Point32,
    Sphere32,
    Box32,
    Point64,
    Sphere64,
    Box64,
    #[default]
    Unpositioned,
}

impl Kind {
    pub const POSITIONED: [Self; 6] =
        [Self::Point32, Self::Sphere32, Self::Box32, Self::Point64, Self::Sphere64, Self::Box64];

    #[inline(always)]
    pub fn is_double(self) -> bool {
        matches!(self, Self::Point64 | Self::Sphere64 | Self::Box64)
    }

    #[inline(always)]
    pub fn is_point(self) -> bool {
        matches!(self, Self::Point32 | Self::Point64)
    }

    #[inline(always)]
    pub fn is_box(self) -> bool {
        matches!(self, Self::Box32 | Self::Box64)
    }

    /// The kind of a box in the same precision.
    #[inline(always)]
    pub fn boxes(self) -> Self {
        if self.is_double() { Self::Box64 } else { Self::Box32 }
    }

    /// A box as a shape of this precision would hold it.
    pub fn round_box(self, bounds: &Aabb) -> Aabb {
        Aabb { lo: bounds.lo.map(|at| self.round(at)), hi: bounds.hi.map(|at| self.round(at)) }
    }

    /// The bytes of one number.
    #[inline(always)]
    pub fn real_size(self) -> usize {
        if self.is_double() { 8 } else { 4 }
    }

    /// A number as a shape of this kind would hold it.
    #[inline(always)]
    pub fn round(self, number: f64) -> f64 {
        if self.is_double() { number } else { f32::narrow(number).into() }
    }

    /// The numbers in one shape: x, y and z, then a radius or the greatest corner.
    #[inline(always)]
    pub fn arrays(self) -> usize {
        match self {
            Self::Point32 | Self::Point64 => 3,
            Self::Sphere32 | Self::Sphere64 => 4,
            Self::Box32 | Self::Box64 => 6,
            Self::Unpositioned => 0,
        }
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.arrays() * self.real_size()
    }
}
