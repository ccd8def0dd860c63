//! The limits of a world. The header repeats them, and `ffi` asserts that the two agree.

pub const ENTITIES: usize = 1 << 25;
/// An index that has used up its generations is retired, so there can be more indices than
/// entities.
pub const ENTITY_INDICES: usize = 1 << 29;
pub const BATCH: usize = 1 << 25;
pub const NAMES: usize = 1024;
pub const DERIVED: usize = 1 << 15;
pub const NAME_BYTES: usize = 255;
pub const COMPONENT_BYTES: usize = 16384;
pub const ALIGNMENT: usize = 64;
pub const HISTORY: usize = 4096;
pub const DIMENSIONS: usize = 4;
pub const PARTITIONS: usize = 256;
pub const SLOTS: usize = 64;
pub const REALMS: usize = 65535;
pub const CELLS: usize = 1 << 21;
pub const PLANES: usize = 32;
pub const NEAREST: usize = 4096;
pub const IGNORED: usize = 32;
pub const CONTACT_LISTS: usize = 65535;
pub const INTERESTS: usize = 256;
pub const OBSERVERS: usize = 1 << 20;
pub const VIEWPOINTS: usize = 64;
pub const DEPTH: usize = 64;
pub const BANDS: usize = 8;
pub const UPDATE_COMPONENTS: usize = 32;
pub const TIERS: usize = 8;
pub const PERIOD: usize = 65535;
pub const SCHEDULES: usize = 256;
pub const STAGES: usize = 1024;
pub const WORKERS: usize = 256;
