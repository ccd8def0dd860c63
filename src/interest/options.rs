//! The options of an interest, which the host sets all at once.

use arrayvec::ArrayVec;

use super::bands::Bands;
use super::updates::UpdatesSpec;
use crate::base::error::Result;
use crate::base::host::Input;
use crate::base::limits::BANDS;
use crate::base::memory::Memory;
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::schema::{FilterSpec, Schema, Translation};
use crate::storage::Filter;

pub struct InterestSpec<'a> {
    pub filter: FilterSpec<'a>,
    pub ignored_axis: Option<usize>,
    pub viewpointless_see: bool,
    pub enter_budget: usize,
    pub band_distances: Input<'a, f64>,
    pub band_periods: Input<'a, u32>,
    pub updates: Option<UpdatesSpec<'a>>,
    pub rewinds: bool,
    pub has_sight: bool,
    pub clears: Clears,
}

/// The restrictions that a change of options lifts. A restriction that is neither lifted nor
/// replaced stays.
#[derive(Clone, Copy, Default)]
pub struct Clears {
    pub filter: bool,
    pub viewpointless: bool,
    pub enter_budget: bool,
    pub owner_only: bool,
}

pub struct Options {
    pub filter: Filter,
    pub ignored_axis: Option<usize>,
    pub viewpointless_see: bool,
    /// 0 for no cap.
    pub enter_budget: usize,
    pub bands: Bands,
}

mirror!(Options { filter, ignored_axis, viewpointless_see, enter_budget, bands });

impl Options {
    pub(super) fn new(memory: Memory, schema: &Schema, spec: &InterestSpec) -> Result<Self> {
        let bands = Bands::new(memory, spec.band_distances, spec.band_periods)?;
        let mut filter = Filter::new(memory);
        filter.assign(schema, &spec.filter, std::iter::empty())?;
        let InterestSpec { ignored_axis, viewpointless_see, enter_budget, .. } = *spec;
        Ok(Self { filter, ignored_axis, viewpointless_see, enter_budget, bands })
    }

    /// Replaces the options with `new`, which was built from `spec`. Returns whether the filter or
    /// the ignored axis may have changed.
    pub(super) fn change(&mut self, new: Self, spec: &InterestSpec) -> bool {
        let old = std::mem::replace(self, new);
        let keeps_filter = (spec.filter.is_empty() && !spec.clears.filter)
            || old.filter.is_described_by(&spec.filter);
        if keeps_filter {
            self.filter = old.filter;
        }
        if spec.viewpointless_see && !spec.clears.viewpointless {
            self.viewpointless_see = old.viewpointless_see;
        }
        if spec.enter_budget == 0 && !spec.clears.enter_budget {
            self.enter_budget = old.enter_budget;
        }
        !keeps_filter || self.ignored_axis != old.ignored_axis
    }

    pub(super) fn save(&self, out: &mut Writer, rewinds: bool, has_sight: bool) {
        let Self { filter, ignored_axis, viewpointless_see, enter_budget, bands } = self;
        filter.save(out, 0);
        out.put((
            ignored_axis.map_or(0, |axis| axis as u8 + 1),
            !viewpointless_see,
            *enter_budget as u32,
        ));
        out.list(bands.list().iter().copied());
        out.put((rewinds, has_sight));
    }

    /// Reads what `save` wrote, and passes it to `create` as a spec.
    pub(super) fn load<R>(
        input: &mut Reader,
        ids: &Translation,
        memory: Memory,
        create: impl FnOnce(&InterestSpec) -> Result<R>,
    ) -> Result<R> {
        Filter::load(input, ids, memory, |filter, input| {
            let ignored_axis = input.choice(&[None, Some(0), Some(1), Some(2)])?;
            let (is_blind, budget, bands): (bool, u32, _) =
                (input.get()?, input.get()?, input.list::<(f64, u32)>()?);
            sound(bands.len() <= BANDS, "an interest has invalid bands")?;
            let (distances, periods): (ArrayVec<_, BANDS>, ArrayVec<_, BANDS>) = bands.unzip();
            let band_distances = Input::of(&distances);
            let band_periods = Input::of(&periods);
            let spec = InterestSpec {
                filter,
                ignored_axis,
                viewpointless_see: !is_blind,
                enter_budget: budget as usize,
                band_distances,
                band_periods,
                updates: None,
                rewinds: input.format > 1 && input.get()?,
                has_sight: input.format > 1 && input.get()?,
                clears: Clears::default(),
            };
            create(&spec).map_err(|error| error.in_save("an interest has invalid bands"))
        })
    }
}
