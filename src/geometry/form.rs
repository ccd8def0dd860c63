//! A **form** is a `Kind` lifted to a type, so that a loop over many leaves can be specialised for
//! one kind of shape.

use fearless_simd::Simd;

use super::kind::Kind;
use super::lanes::{LANES, Lanes, Test};
use super::probes::Probe;

/// A kind of shape that the compiler may know. `scan` needs lanes of that kind, and `rate` needs
/// boxes of its precision.
pub trait Form: Copy {
    /// The compiler leaves out the code for each kind that this cannot return.
    fn kind(self) -> Kind;

    /// A specialised `Lanes::scan`.
    #[inline(always)]
    fn scan<S: Simd>(self, simd: S, lanes: Lanes, test: &mut impl Test) -> u64 {
        lanes.known_as(self.kind()).scan(simd, test)
    }

    /// A specialised `Lanes::rate_boxes`.
    #[inline(always)]
    fn rate<S: Simd>(
        self,
        simd: S,
        boxes: Lanes,
        probe: &impl Probe,
        paddings: &[f32; LANES],
        keys: &mut [f32; LANES],
    ) -> u64 {
        boxes.known_as(self.kind().boxes()).rate_boxes(simd, probe, paddings, keys)
    }
}

/// The unspecialised form, whose kind is known only at run time.
impl Form for Kind {
    #[inline(always)]
    fn kind(self) -> Kind {
        self
    }
}

/// The form of one shape in `float`.
#[derive(Clone, Copy)]
pub struct Single<const SHAPE: u8>;

impl<const SHAPE: u8> Form for Single<SHAPE> {
    #[inline(always)]
    fn kind(self) -> Kind {
        const { Kind::POSITIONED[SHAPE as usize] }
    }
}

/// The form of all three shapes in `double`. The shape is known only at run time.
#[derive(Clone, Copy)]
pub struct Double(pub Kind);

impl Form for Double {
    #[inline(always)]
    fn kind(self) -> Kind {
        match self.0 {
            Kind::Point64 => Kind::Point64,
            Kind::Sphere64 => Kind::Sphere64,
            _ => Kind::Box64,
        }
    }
}

/// Evaluates an expression with the form of a kind. The expression is compiled once for each
/// `float` kind and once for all `double` kinds. With an `S:` prefix, it is compiled just once if
/// `is_legacy_simd::<S>()`.
macro_rules! with_form {
    ($simd:ident: $kind:expr, |$form:ident| $body:expr) => {
        if const { $crate::geometry::is_legacy_simd::<$simd>() } {
            with_form!(@ $form, $kind, $body)
        } else {
            with_form!($kind, |$form| $body)
        }
    };
    ($kind:expr, |$form:ident| $body:expr) => {{
        use $crate::geometry::{BOX, Double, Kind, POINT, SPHERE, Single};
        match $kind {
            Kind::Point32 => with_form!(@ $form, Single::<POINT>, $body),
            Kind::Sphere32 => with_form!(@ $form, Single::<SPHERE>, $body),
            Kind::Box32 => with_form!(@ $form, Single::<BOX>, $body),
            kind => with_form!(@ $form, Double(kind), $body),
        }
    }};
    (@ $form:ident, $value:expr, $body:expr) => {{
        let $form = $value;
        $body
    }};
}
pub(crate) use with_form;
