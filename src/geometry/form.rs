//! A kind of shape as a type, so that a loop over many leaves is compiled for it.

use fearless_simd::Simd;

use super::kind::Kind;
use super::lanes::{LANES, Lanes, Test};
use super::probes::Probe;

/// The methods take lanes of its kind, or boxes of its precision.
pub trait Form: Copy {
    /// The compiler leaves out the code for each kind that this cannot return.
    fn kind(self) -> Kind;

    /// As `Lanes::scan`.
    #[inline(always)]
    fn scan<S: Simd>(self, simd: S, lanes: Lanes, test: &mut impl Test) -> u64 {
        lanes.known_as(self.kind()).scan(simd, test)
    }

    /// As `Lanes::rate_boxes`.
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

/// One that is known only at run time.
impl Form for Kind {
    #[inline(always)]
    fn kind(self) -> Kind {
        self
    }
}

/// A shape in `float`.
#[derive(Clone, Copy)]
pub struct Single<const SHAPE: u8>;

impl<const SHAPE: u8> Form for Single<SHAPE> {
    #[inline(always)]
    fn kind(self) -> Kind {
        const { Kind::POSITIONED[SHAPE as usize] }
    }
}

/// A shape in `double`, which is known only at run time.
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

/// Evaluates an expression with the form of a kind. The kinds in `double` share one copy of it. Given an
/// instruction set that is rare, all kinds share one.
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
