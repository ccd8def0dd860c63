//! The arguments and answers of calls as plain data, so that one value can be given both to the
//! engine and to the reference model.

use std::collections::BTreeSet;

use ambit::*;

pub type Vec3 = [f64; 3];
pub const INFINITY: f64 = f64::INFINITY;
pub const LAYOUTS: [u32; 3] =
    [AMBIT_LAYOUT_MIN_MAX, AMBIT_LAYOUT_CENTRE_HALF, AMBIT_LAYOUT_MIN_SIZE];

pub const EVENT_KINDS: u32 = 9;
pub const ALL_EVENTS: u32 = (1 << EVENT_KINDS) - 1;

pub fn per_axis<T>(value: impl FnMut(usize) -> T) -> [T; 3] {
    std::array::from_fn(value)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub code: u32,
    pub axes: usize,
    pub double: bool,
}

pub const FLOAT3: Format = Format { code: AMBIT_FORMAT_FLOAT3, axes: 3, double: false };
pub const FLOAT2: Format = Format { code: AMBIT_FORMAT_FLOAT2, axes: 2, double: false };
pub const DOUBLE3: Format = Format { code: AMBIT_FORMAT_DOUBLE3, axes: 3, double: true };
pub const DOUBLE2: Format = Format { code: AMBIT_FORMAT_DOUBLE2, axes: 2, double: true };
pub const FORMATS: [Format; 4] = [FLOAT3, FLOAT2, DOUBLE3, DOUBLE2];

impl Format {
    pub fn number_size(self) -> usize {
        if self.double { 8 } else { 4 }
    }

    /// The nearest number that this format holds.
    pub fn number(self, number: f64) -> f64 {
        if self.double { number } else { f64::from(number as f32) }
    }

    /// The nearest vector that this format holds.
    pub fn vector(self, vector: Vec3) -> Vec3 {
        per_axis(|axis| if axis < self.axes { self.number(vector[axis]) } else { 0.0 })
    }

    pub fn encode(self, numbers: &[f64]) -> Vec<u8> {
        match self.double {
            true => numbers.iter().flat_map(|number| number.to_ne_bytes()).collect(),
            false => numbers.iter().flat_map(|&number| (number as f32).to_ne_bytes()).collect(),
        }
    }

    pub fn encode_vectors(self, vectors: &[Vec3]) -> Vec<u8> {
        vectors.iter().flat_map(|vector| self.encode(&vector[..self.axes])).collect()
    }

    /// The number at the start of `bytes`.
    pub fn decode(self, bytes: &[u8]) -> f64 {
        match self.double {
            true => f64::from_ne_bytes(*bytes.first_chunk().unwrap()),
            false => f32::from_ne_bytes(*bytes.first_chunk().unwrap()).into(),
        }
    }
}

/// The two vectors that stand for a box in a layout.
pub fn box_in_layout(layout: u32, centre: Vec3, half: Vec3) -> [Vec3; 2] {
    let min = per_axis(|axis| centre[axis] - half[axis]);
    match layout {
        AMBIT_LAYOUT_MIN_MAX => [min, per_axis(|axis| centre[axis] + half[axis])],
        AMBIT_LAYOUT_CENTRE_HALF => [centre, half],
        _ => [min, half.map(|half| 2.0 * half)],
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Point,
    /// Its radius follows its centre, after a gap of one number.
    Sphere,
    FixedSphere(f64),
    Box(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub component: u32,
    pub offset: usize,
    pub form: Form,
    pub format: Format,
    pub mode: u32,
    pub boxing: Boxing,
}

/// What a box has besides its layout.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Boxing {
    /// Bytes between its two vectors.
    pub gap: usize,
    pub any_order: bool,
}

impl Boxing {
    pub const PLAIN: Self = Self { gap: 0, any_order: false };

    pub fn encode(self, format: Format, [a, b]: [Vec3; 2]) -> Vec<u8> {
        [format.encode_vectors(&[a]), vec![0xFF; self.gap], format.encode_vectors(&[b])].concat()
    }

    pub fn second_offset(self, format: Format) -> usize {
        format.axes * format.number_size() + self.gap
    }
}

impl Field {
    pub fn radius_offset(&self) -> usize {
        self.offset + (self.format.axes + 1) * self.format.number_size()
    }

    /// The offset of the first byte after the field.
    pub fn end(&self) -> usize {
        self.offset + self.encode([0.0; 3], [0.0; 3]).len()
    }

    /// The field's bytes for a shape. A sphere takes `half[0]` as its radius.
    pub fn encode(&self, centre: Vec3, half: Vec3) -> Vec<u8> {
        let format = self.format;
        match self.form {
            Form::Point | Form::FixedSphere(_) => format.encode_vectors(&[centre]),
            Form::Sphere => format.encode(&[&centre[..format.axes], &[-1.0, half[0]]].concat()),
            Form::Box(layout) => self.boxing.encode(format, box_in_layout(layout, centre, half)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Component {
    pub default: Vec<u8>,
    pub alignment: u32,
    pub history: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Archetype {
    pub components: Vec<u32>,
    pub tags: Vec<u32>,
    /// Each partition's tag and dimension.
    pub partitions: Vec<(u32, u32)>,
    pub field: Option<Field>,
    pub categories: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub min: Vec3,
    pub max: Vec3,
    pub cell_size: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub mode: u32,
    pub all_of: Vec<u32>,
    pub none_of: Vec<u32>,
    pub any_of: Vec<u32>,
    pub any_category: u64,
    pub no_category: u64,
    pub fog: Option<Fog>,
}

/// Limits a query to what some teams see in an interest.
#[derive(Clone, Debug, PartialEq)]
pub struct Fog {
    pub interest: u32,
    pub teams: u64,
    /// What the model has them see, or the status of a query if there is no such fog.
    pub seen: Result<BTreeSet<u64>, i32>,
}

#[derive(Clone, Debug, Default)]
pub struct Spawn {
    pub archetype: u32,
    pub realm: u32,
    pub partitions: Vec<u32>,
    /// One per entity, so this also gives their number.
    pub user_ids: Vec<u64>,
    pub columns: Vec<(u32, Vec<Vec<u8>>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Change {
    /// 0 for none.
    pub archetype: u32,
    pub remove: Vec<u32>,
    pub add: Vec<u32>,
    pub columns: Vec<(u32, Vec<Vec<u8>>)>,
    pub partitions: Vec<u32>,
}

/// What can be asked of an entity for the next commit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Despawn,
    Partition(u32),
    Realm(u32),
    Join(u32),
    Leave(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub realm: Option<u32>,
    /// Each column's component and `AMBIT_ACCESS_` value.
    pub columns: Vec<(u32, u32)>,
    pub filter: Filter,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Radius,
    /// With its layout.
    Box(u32),
    /// With its mode.
    Ray(u32),
    Frustum,
    Nearest {
        k: u32,
        range: f64,
    },
}

/// One element of a batch. Its kind says which of the numbers count.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// A centre or an origin, and a direction; or the two vectors of a box.
    pub vectors: [Vec3; 2],
    pub radius: f64,
    pub length: f64,
    pub planes: Vec<[f64; 4]>,
    pub realm: u32,
    pub ignore: u64,
    /// All queries of a batch have as many.
    pub also_ignored: Vec<u64>,
    pub asker: u64,
    pub least_range: f64,
    pub half_angle: f64,
    /// The position of its filter, where a batch has several.
    pub choice: u32,
    pub tick: u64,
    pub fraction: f64,
}

/// Queries, or the shapes of viewpoints, triggers or painted boxes.
#[derive(Clone, Debug)]
pub struct Batch {
    pub kind: Kind,
    pub format: Format,
    pub queries: Vec<Query>,
    pub filter: Filter,
    pub options: Options,
}

impl Batch {
    pub fn new(kind: Kind, format: Format, queries: Vec<Query>) -> Self {
        Self { kind, format, queries, filter: Filter::default(), options: Options::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// An `AMBIT_AXIS_` value.
    pub ignored_axis: u32,
    pub boxing: Boxing,
    pub has_cones: bool,
    pub has_askers: bool,
    /// The `length` of each nearest query is a range of its own.
    pub has_ranges: bool,
    /// The second vector of each ray is its far end.
    pub has_ends: bool,
    pub wants_any: bool,
    pub takes_present_shapes: bool,
    /// For triggers.
    pub clears_filter: bool,
    pub sweep: f64,
    /// In place of the batch's own.
    pub filters: Vec<Filter>,
    /// For queries of the past, the jump.
    pub past: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Pairing {
    pub realm: u32,
    pub distance: f64,
    pub ignored_axis: u32,
    pub with_static: bool,
    pub first: Filter,
    pub second: Option<Filter>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub entities: [u64; 2],
    pub user_ids: [u64; 2],
    pub distance: f64,
    pub offset: Vec3,
}

/// The handles of a pair of a contact list, and its user ids.
pub type Contact = ([u64; 2], [u64; 2]);

/// A value that came beside a hit.
#[derive(Debug)]
pub struct Delivery {
    pub list: usize,
    pub entity: u64,
    pub component: u32,
    pub value: Option<Vec<u8>>,
}

/// An element of a list of results. Its distance is 0 where the call has none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hit {
    pub entity: u64,
    pub user_id: u64,
    pub distance: f64,
}

/// An event of a commit, with `from` and `to`, or of an interest, with `reason`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub entity: u64,
    pub user_id: u64,
    pub from: u32,
    pub to: u32,
    pub reason: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Description {
    pub user_id: u64,
    pub archetype: u32,
    pub realm: u32,
    pub partition: u32,
}

#[derive(Clone, Debug, Default)]
pub struct InterestOptions {
    /// `AMBIT_CLEAR_` flags.
    pub clears: u32,
    pub rewinds: bool,
    pub has_sight: bool,
    pub ignored_axis: u32,
    pub viewpointless: u32,
    pub enter_budget: u32,
    pub filter: Filter,
    /// Each band's distance and period.
    pub bands: Vec<(f64, u32)>,
    pub updates: Option<Updates>,
}

#[derive(Clone, Debug, Default)]
pub struct Updates {
    pub components: Vec<u32>,
    /// Archetypes, each with its cost.
    pub costs: Vec<(u32, u32)>,
    pub default_cost: u32,
    pub falloff: f64,
    pub owner_factor: f64,
    pub owner_only: u32,
}

/// For each observer, the most entities and the most bytes.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    pub counts: Option<Vec<u32>>,
    pub sizes: Option<Vec<u32>>,
}

/// What an export takes beside its entities.
#[derive(Clone, Debug, Default)]
pub struct Exporting {
    pub interests: Vec<u32>,
    pub observers: Vec<u64>,
    pub with_descendants: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Importing {
    pub realm: u32,
    pub interests: Vec<u32>,
    pub merges: bool,
    pub drops_unmatched: bool,
    /// Each realm of the bytes, with the one that it goes to.
    pub realms: Vec<(u32, u32)>,
    pub filter: Filter,
}

/// A setting of an interest for a batch of entities.
#[derive(Clone, Debug)]
pub enum EntitySetting {
    Owners(Vec<u64>),
    Overrides(u32, Vec<u64>),
    Teams(Vec<u64>),
    Parents(Vec<u64>),
    Global(Vec<u8>),
    Private(Vec<u8>),
    Attached(Vec<u8>),
    Allies(Vec<u64>),
    Weights(Vec<f64>),
    Ranges(Vec<f64>),
    Sight(Vec<f64>, Vec<u64>),
    Unset(u32),
}

/// A setting of an interest for a batch of observers.
#[derive(Clone, Debug)]
pub enum ObserverSetting {
    Add,
    Trigger(Batch),
    Viewpoint(u32, Batch),
    Follow(u32, Vec<u64>),
    RemoveViewpoint(u32),
    Radii(Vec<f64>),
    Hysteresis(Vec<f64>),
    Teams(Vec<u64>),
    Realms(Vec<u32>),
    Factors(Vec<f64>),
    Spectate(Vec<u64>),
    Unset(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Explanation {
    pub seen: bool,
    pub reason: u32,
    pub distance: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Tiers {
    pub periods: Vec<u32>,
    pub distances: Option<Vec<f64>>,
    pub default_tier: u32,
    pub hysteresis: f64,
}

/// The entities of one job of a schedule, each with its elapsed time.
pub type Job = Vec<(u64, f64)>;

/// What an interest has set for one entity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub owner: Option<u64>,
    pub teams: u64,
    pub parent: u64,
    pub global: u8,
    pub private: u8,
    pub attached: u8,
    pub allies: u64,
    pub weight: f64,
    pub range: Option<f64>,
    /// A radius, and teams.
    pub sight: (f64, u64),
}

/// What is set for an observer, with its lists in rising order.
#[derive(Debug, PartialEq)]
pub struct ObserverSettings {
    pub radius: Option<f64>,
    pub hysteresis: Option<f64>,
    pub teams: Option<u64>,
    pub had_viewpoint: bool,
    pub factor: f64,
    pub target: Option<u64>,
    /// For a trigger, the entity that it follows and its sweep.
    pub motion: (u64, f64),
    pub realm: u32,
    /// Each number, with the entity that it follows and its realm.
    pub viewpoints: Vec<(u32, u64, u32)>,
    pub overrides: Vec<(u64, u32)>,
}
