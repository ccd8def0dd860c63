//! Statuses, ids, limits, and the filter and result descriptors that many calls share.

use std::ffi::{c_char, c_void};

/// The version of this header. Check at startup that it equals `ambit_abi_version`, the version of
/// the library.
pub const AMBIT_ABI_VERSION: u32 = 3;

/// Success.
pub const AMBIT_OK: i32 = 0;
/// Warning: the batch was carried out, except for the entities flagged in `skipped`.
pub const AMBIT_WARNING_SKIPPED: i32 = 1;
/// Warning: the commit completed, but a shape that was written through a chunk is invalid. Queries
/// keep using that entity's last valid shape. `ambit_entity_list_invalid` lists all such entities.
pub const AMBIT_WARNING_INVALID_SHAPE: i32 = 2;
/// Warning: the import completed, but some entities were owned by or shown to an observer that the
/// interest does not have. Those settings were left out.
pub const AMBIT_WARNING_NO_OBSERVER: i32 = 3;
/// Warning: the commit completed, but dropped some requests that can never be applied. If
/// `AMBIT_WARNING_INVALID_SHAPE` applies too, the next commit returns it.
pub const AMBIT_WARNING_DROPPED: i32 = 4;
/// A null pointer, a NaN, an unknown enumeration value or another bad argument.
pub const AMBIT_ERROR_ARGUMENT: i32 = -1;
/// An entity handle is dead or was never issued.
pub const AMBIT_ERROR_ENTITY: i32 = -2;
/// An id, a name or an observer is unknown to this world, or is of the wrong kind.
pub const AMBIT_ERROR_UNKNOWN: i32 = -3;
/// An output buffer is too small. `total` holds the size needed, and the call can be repeated.
pub const AMBIT_ERROR_TOO_SMALL: i32 = -4;
/// The system refused memory or a thread, or the world's budget would be exceeded.
pub const AMBIT_ERROR_MEMORY: i32 = -5;
/// The call would pass one of the `AMBIT_MAX_` limits.
pub const AMBIT_ERROR_LIMIT: i32 = -6;
/// The call collided with a call on another thread, and did nothing. If both calls were made on the
/// same world pointer, the message is not updated.
pub const AMBIT_ERROR_BUSY: i32 = -7;
/// The call does not fit the state of the world: no grid, a duplicate name, a missing component.
pub const AMBIT_ERROR_STATE: i32 = -8;
/// The history that is kept cannot answer for the requested tick.
pub const AMBIT_ERROR_HISTORY: i32 = -9;
/// A fault in Ambit was caught. The world now refuses every call but `ambit_world_destroy`.
pub const AMBIT_ERROR_INTERNAL: i32 = -10;
/// The bytes are not a save, or are cut short or damaged.
pub const AMBIT_ERROR_SAVE: i32 = -11;
/// The save is from a newer version of Ambit.
pub const AMBIT_ERROR_VERSION: i32 = -12;
/// A component or an archetype has changed so much since the save was written that it cannot hold
/// the saved data.
pub const AMBIT_ERROR_SCHEMA: i32 = -13;

/// Entities in a world, spawned and reserved ones included.
pub const AMBIT_MAX_ENTITIES: u32 = 33554432;
/// Elements in one batch.
pub const AMBIT_MAX_BATCH: u32 = 33554432;
/// Components in a world. The same limit holds for tags, for archetypes and for sets, and for the
/// length of each list of ids, columns or filters in a descriptor.
pub const AMBIT_MAX_NAMES: u32 = 1024;
/// Derived archetypes in a world. Adding or removing components and tags gives an entity a derived
/// archetype, which counts for as long as an entity, history or a snapshot uses it. A commit drops
/// a change that would exceed this limit, and counts it in `ambit_world_stats.refusals`.
pub const AMBIT_MAX_DERIVED: u32 = 32768;
/// Bytes in a name, without its terminator.
pub const AMBIT_MAX_NAME_BYTES: u32 = 255;
/// Bytes in a component.
pub const AMBIT_MAX_COMPONENT_BYTES: u32 = 16384;
/// Alignment of a component.
pub const AMBIT_MAX_ALIGNMENT: u32 = 64;
/// Ticks of history of a versioned component.
pub const AMBIT_MAX_HISTORY: u32 = 4096;
/// Dimensions in an archetype. A dimension is one group of mutually exclusive partitions.
pub const AMBIT_MAX_DIMENSIONS: u32 = 4;
/// Partitions in one dimension.
pub const AMBIT_MAX_PARTITIONS: u32 = 256;
/// Entities in a chunk.
pub const AMBIT_MAX_CHUNK: u32 = 64;
/// Realms alive at once, not counting realm 0.
pub const AMBIT_MAX_REALMS: u32 = 65535;
/// Cells along one axis of a grid.
pub const AMBIT_MAX_CELLS: u32 = 2097152;
/// Planes in a frustum.
pub const AMBIT_MAX_PLANES: u32 = 32;
/// `k` in a nearest query.
pub const AMBIT_MAX_NEAREST: u32 = 4096;
/// Entities that one query ignores.
pub const AMBIT_MAX_IGNORED: u32 = 32;
/// Contact lists alive at once.
pub const AMBIT_MAX_CONTACT_LISTS: u32 = 65535;
/// Interests alive at once.
pub const AMBIT_MAX_INTERESTS: u32 = 256;
/// Observers and triggers in an interest.
pub const AMBIT_MAX_OBSERVERS: u32 = 1048576;
/// Viewpoints of an observer.
pub const AMBIT_MAX_VIEWPOINTS: u32 = 64;
/// Ancestors of an entity, and links in a chain of spectators.
pub const AMBIT_MAX_DEPTH: u32 = 64;
/// Update bands of an interest.
pub const AMBIT_MAX_BANDS: u32 = 8;
/// Components whose changes an interest keeps track of.
pub const AMBIT_MAX_UPDATE_COMPONENTS: u32 = 32;
/// Tiers of a world.
pub const AMBIT_MAX_TIERS: u32 = 8;
/// The period of a tier, in ticks, or of an update band, in resolves.
pub const AMBIT_MAX_PERIOD: u32 = 65535;
/// Schedules alive at once.
pub const AMBIT_MAX_SCHEDULES: u32 = 256;
/// Stages of a world.
pub const AMBIT_MAX_STAGES: u32 = 1024;
/// Workers of a world.
pub const AMBIT_MAX_WORKERS: u32 = 256;

/// A special stride for an input array: the first value is used for the whole batch.
pub const AMBIT_STRIDE_REPEAT: u32 = 0xFFFFFFFF;

/// The handle of an entity. The low 32 bits are a dense index, which a host may use for its own
/// arrays, and the high 32 bits are a generation. 0 is never an entity. A handle is never reissued,
/// unless a restore or a load rewinds time.
pub type ambit_entity = u64;
/// Any id that a world issues. Ids of different kinds never share a value, and only realm 0 is 0.
pub type ambit_id = u32;
/// The id of a component.
pub type ambit_component = u32;
/// The id of a tag. Partitions are named by tags.
pub type ambit_tag = u32;
/// The id of an archetype.
pub type ambit_archetype = u32;
/// The id of a set.
pub type ambit_set = u32;
/// The id of a realm. Realm 0 always exists.
pub type ambit_realm = u32;
/// The id of an interest.
pub type ambit_interest = u32;
/// The id of a contact list.
pub type ambit_contacts = u32;
/// The id of a schedule.
pub type ambit_schedule = u32;
/// The id of a snapshot.
pub type ambit_snapshot = u32;
/// The id of an observer or a trigger: any 64-bit value that the host chooses.
pub type ambit_observer = u64;

/// No realm. An unpositioned entity is in no realm until it is spawned in or moved to one.
pub const AMBIT_REALM_NONE: u32 = 0xFFFFFFFF;

/// Entities that move often. The default for a spatial field.
pub const AMBIT_MODE_DYNAMIC: u32 = 1;
/// Entities that rarely move. The index packs them tightly, so moving one is allowed but slower.
pub const AMBIT_MODE_STATIC: u32 = 2;

/// Chooses the entities that a query, selection, interest or trigger considers, as of the last
/// commit. An entity must meet every condition. A null filter passes all entities, and so does a
/// filter with only `struct_size` set.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_filter {
    /// `sizeof(ambit_filter)`.
    pub struct_size: u32,
    /// `AMBIT_MODE_DYNAMIC` or `AMBIT_MODE_STATIC` to pass only entities of that mode; 0 for any.
    pub mode: u32,
    /// Length of `all_of`.
    pub all_of_count: u32,
    /// Length of `none_of`.
    pub none_of_count: u32,
    /// Ids of components, tags, partitions, sets and archetypes, in any mix. An entity must match
    /// all of them.
    pub all_of: *const ambit_id,
    /// The same kinds of id as `all_of`. An entity must match none of them.
    pub none_of: *const ambit_id,
    /// If not 0, the archetype's categories must share a bit with this.
    pub any_category: u64,
    /// The archetype's categories must share no bit with this.
    pub no_category: u64,
    /// Length of `any_of`.
    pub any_of_count: u32,
    /// The same kinds of id as `all_of`. Unless the list is empty, an entity must match at least
    /// one.
    pub any_of: *const ambit_id,
    /// A team mask, used with `sight`. An entity passes only if at least one of these teams saw it
    /// at that interest's last resolve, so a mask of 0 passes nothing. Without `sight` it must be
    /// 0.
    pub seen_by: u64,
    /// Optional: an interest created with `AMBIT_INTEREST_SIGHT`, whose fog of war `seen_by` tests.
    /// Only the `ambit_query_` functions accept it, and not with `AMBIT_QUERY_PAST`.
    pub sight: ambit_interest,
    /// Reserved; must be 0.
    pub reserved: u32,
}

/// A caller-owned buffer that receives one component's value for each entity in a list of results.
/// Its arrays are as long as the capacity of the results. The values are the latest written, so no
/// other thread may write them during the call. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_hit_column {
    /// Any component.
    pub component: ambit_component,
    /// Bytes from one value to the next.
    pub stride: u32,
    /// Receives the values: zeros for an entity that lacks the component or is dead.
    pub values: *mut c_void,
    /// Optional. Receives 1 for an entity that lacks the component or is dead, and 0 for the rest.
    pub missing: *mut u8,
}

/// Caller-owned buffers for a list of entities, or for one list per element of a batch. Every
/// pointer is optional. If `entities`, `user_ids` and both distance arrays are null and there is no
/// column, the call only counts and ignores `capacity`. Elements between `total` and `capacity` may
/// be overwritten; nothing past `capacity` is.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_results {
    /// `sizeof(ambit_results)`.
    pub struct_size: u32,
    /// Length of each of `entities`, `user_ids`, `distances` and `squared_distances`.
    pub capacity: u32,
    /// Receives the handles.
    pub entities: *mut ambit_entity,
    /// Receives the user ids.
    pub user_ids: *mut u64,
    /// Receives distances in world units. For radius, ray and nearest queries only.
    pub distances: *mut f64,
    /// Receives squared distances. For radius, ray and nearest queries only.
    pub squared_distances: *mut f64,
    /// One per element of the batch: receives the index at which that element's list starts. The
    /// lists may lie in any order.
    pub starts: *mut u32,
    /// One per element of the batch: receives the length of that element's list, even if the lists
    /// do not all fit.
    pub counts: *mut u32,
    /// Receives the length of all lists together, on success and on `AMBIT_ERROR_TOO_SMALL`.
    pub total: u64,
    /// Length of `columns`.
    pub column_count: u32,
    /// Components whose values are delivered with the entities. The values are written only if all
    /// results fit.
    pub columns: *const ambit_hit_column,
}

/// Returns the ABI version of the library. Any thread, no world.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub extern "C" fn ambit_abi_version() -> u32 {
    AMBIT_ABI_VERSION
}

/// Returns the release of the library, such as "1.2.3", as static text. Any thread, no world.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub extern "C" fn ambit_version_text() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Returns the fixed, static text of a status. Any thread, no world.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub extern "C" fn ambit_status_text(status: i32) -> *const c_char {
    match status {
        AMBIT_OK => c"success",
        AMBIT_WARNING_SKIPPED => c"some entities were skipped",
        AMBIT_WARNING_INVALID_SHAPE => c"a shape written in place is invalid",
        AMBIT_WARNING_NO_OBSERVER => c"settings were left out for an unknown observer",
        AMBIT_WARNING_DROPPED => c"requests that can never be applied were dropped",
        AMBIT_ERROR_ARGUMENT => c"an argument is invalid",
        AMBIT_ERROR_ENTITY => c"an entity handle is dead or was never issued",
        AMBIT_ERROR_UNKNOWN => c"an id is unknown to this world",
        AMBIT_ERROR_TOO_SMALL => c"an output buffer is too small",
        AMBIT_ERROR_MEMORY => c"out of memory",
        AMBIT_ERROR_LIMIT => c"a limit would be passed",
        AMBIT_ERROR_BUSY => c"the call collided with a call on another thread",
        AMBIT_ERROR_STATE => c"the call does not fit the state of the world",
        AMBIT_ERROR_HISTORY => c"the tick is outside the history",
        AMBIT_ERROR_INTERNAL => c"internal error; the world can only be destroyed",
        AMBIT_ERROR_SAVE => c"the bytes are not a whole save",
        AMBIT_ERROR_VERSION => c"the save is from a newer version",
        AMBIT_ERROR_SCHEMA => c"the save does not fit what is registered",
        _ => c"unknown status",
    }
    .as_ptr()
}
