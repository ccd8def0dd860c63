// Ambit: an entity store, spatial index and interest manager. C99 and C++11.
// SPDX-License-Identifier: MIT OR Apache-2.0
// Generated from src/ffi by `cargo xtask bindings`. Do not edit.
//
// These conventions hold for every function, and are not repeated below.
//
// Statuses
//   A function that can fail returns an int32_t. AMBIT_OK is 0. A negative value is an error, and
//   the world is as it was. A positive value is a warning: the work was done, and there is
//   something to look at.
//
// Messages
//   After an error or a warning, `ambit_world_message` on the same pointer names the call, the
//   argument, the element of the batch and the cause. `ambit_status_text` gives a fixed text for
//   any status. All text is UTF-8 and ends with a zero byte. Ambit prints nothing.
//
// Pointers
//   Each pointer is either null, or valid for all that its description says until the call returns.
//   A null pointer where one is needed is an error; a dangling or too short one cannot be detected.
//   An output must not overlap another argument. Any alignment is accepted. No pointer is kept
//   after the call, except where its description says so.
//
// Batches
//   A batch is checked whole before any of it is carried out. A count of 0 is valid, and its arrays
//   may then be null.
//
// Strides
//   A stride is the number of bytes from one element to the next, so an array can be one field of
//   the host's own structs. 0 means tightly packed, and an array without a stride is packed too.
//   For an input, AMBIT_STRIDE_REPEAT makes the first value stand for the whole batch. Any other
//   stride smaller than the element is an error.
//
// struct_size
//   A struct that starts with `struct_size` may gain fields at its end. Zero all of it, and then
//   set `struct_size` to its sizeof, also if the call only fills it. Zero means the default unless
//   a field says otherwise. Any other size than that of the library's struct is an error, so build
//   with the header that came with the library.
//
// skipped
//   An optional array of one byte per entity of the batch. Without it, a dead or made-up handle
//   refuses the whole call with AMBIT_ERROR_ENTITY. With it, such handles are skipped and flagged
//   with 1, the others are flagged with 0, and the call returns AMBIT_WARNING_SKIPPED if it skipped
//   any. A value that goes with a skipped handle may still be checked.
//
// Shared and Exclusive
//   One thread at a time uses a world pointer; other threads use stages (`ambit_stage_create`).
//   Calls marked Shared may run at once on different pointers to a world. The host keeps a write
//   apart from other accesses to the same component of the same entity. A call marked Exclusive
//   runs alone. A call that collides with another does nothing, does not wait, and returns
//   AMBIT_ERROR_BUSY. Different worlds share nothing.
//
// The floating-point state
//   A call gives the same results under any exception mask, rounding mode and treatment of denormal
//   numbers, and leaves those and the exception flags as they were. So does a task.
//
// Memory that the world lends
//   Chunks, plans and event arrays point into the world's memory. Never free them. Each description
//   says how long its pointers are valid; a restore or a load also makes them invalid.
//
// Terms, in addition to those in docs/getting-started.md
//   host           The program that calls Ambit.
//   world units    The unit of the host's coordinates. Every distance is in it.
//   committed      An entity is committed from the first `ambit_world_commit` after its spawn.
//   request        A despawn, move, change or set operation, recorded for the next commit to apply.
//   positioned     Having a spatial field, and so a shape. Other entities are unpositioned.
//   versioned      Keeping its values at past ticks, as a component with a `history` does.
//   viewpoint      A point from which an observer, or the tiers, measure distance.
//   view           The entities that an observer sees.
//   resolve        To bring the views of an interest, or a contact list, up to the last commit.
//   hysteresis     An extra distance that an entity must go to leave, so that it does not flicker.
//   trigger        A sphere or a box that reports the entities that enter and leave it.
//
// The rules of an interest
//   The first rule that applies decides whether an observer sees an entity. The comments below
//   refer to the rules by number, and docs/interest.md has the details.
//    1  Not seen: it, or an ancestor, is hidden from the observer.
//    2  Seen: the observer owns it, or owns a descendant that is not hidden.
//    3  Seen: it, or a descendant that is not hidden, is shown to the observer.
//    4  Not seen: it fails the filter, has teams and shares none with the observer, is private, or
//       needs a parent and has none.
//    5  It has a parent: not seen unless the parent is.
//    6  Seen: it is global, or is unpositioned and in no realm.
//    7  Not seen: it is in none of the observer's realms.
//    8  Seen: it is unpositioned.
//    9  The observer has no viewpoint and there is no fog of war: see AMBIT_VIEWPOINTLESS_ALL.
//   10  Seen if the observer is its ally, one of the observer's teams sees it, or it is in range.

#ifndef AMBIT_H
#define AMBIT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// A world, which owns everything else, or a stage of one. Opaque.
typedef struct ambit_world ambit_world;

// =================================================================================================
// Statuses, ids, limits, and the filter and result descriptors that many calls share
// =================================================================================================

// The version of this header. Check at startup that it equals `ambit_abi_version`, the version of
// the library.
#define AMBIT_ABI_VERSION 3

// Success.
#define AMBIT_OK 0

// Warning: the batch was carried out, except for the entities flagged in `skipped`.
#define AMBIT_WARNING_SKIPPED 1

// Warning: the commit completed, but a shape that was written through a chunk is invalid. Queries
// keep using that entity's last valid shape. `ambit_entity_list_invalid` lists all such entities.
#define AMBIT_WARNING_INVALID_SHAPE 2

// Warning: the import completed, but some entities were owned by or shown to an observer that the
// interest does not have. Those settings were left out.
#define AMBIT_WARNING_NO_OBSERVER 3

// Warning: the commit completed, but dropped some requests that can never be applied. If
// `AMBIT_WARNING_INVALID_SHAPE` applies too, the next commit returns it.
#define AMBIT_WARNING_DROPPED 4

// A null pointer, a NaN, an unknown enumeration value or another bad argument.
#define AMBIT_ERROR_ARGUMENT (-1)

// An entity handle is dead or was never issued.
#define AMBIT_ERROR_ENTITY (-2)

// An id, a name or an observer is unknown to this world, or is of the wrong kind.
#define AMBIT_ERROR_UNKNOWN (-3)

// An output buffer is too small. `total` holds the size needed, and the call can be repeated.
#define AMBIT_ERROR_TOO_SMALL (-4)

// The system refused memory or a thread, or the world's budget would be exceeded.
#define AMBIT_ERROR_MEMORY (-5)

// The call would pass one of the `AMBIT_MAX_` limits.
#define AMBIT_ERROR_LIMIT (-6)

// The call collided with a call on another thread, and did nothing. If both calls were made on the
// same world pointer, the message is not updated.
#define AMBIT_ERROR_BUSY (-7)

// The call does not fit the state of the world: no grid, a duplicate name, a missing component.
#define AMBIT_ERROR_STATE (-8)

// The history that is kept cannot answer for the requested tick.
#define AMBIT_ERROR_HISTORY (-9)

// A fault in Ambit was caught. The world now refuses every call but `ambit_world_destroy`.
#define AMBIT_ERROR_INTERNAL (-10)

// The bytes are not a save, or are cut short or damaged.
#define AMBIT_ERROR_SAVE (-11)

// The save is from a newer version of Ambit.
#define AMBIT_ERROR_VERSION (-12)

// A component or an archetype has changed so much since the save was written that it cannot hold
// the saved data.
#define AMBIT_ERROR_SCHEMA (-13)

// Entities in a world, spawned and reserved ones included.
#define AMBIT_MAX_ENTITIES 33554432

// Elements in one batch.
#define AMBIT_MAX_BATCH 33554432

// Components in a world. The same limit holds for tags, for archetypes and for sets, and for the
// length of each list of ids, columns or filters in a descriptor.
#define AMBIT_MAX_NAMES 1024

// Derived archetypes in a world. Adding or removing components and tags gives an entity a derived
// archetype, which counts for as long as an entity, history or a snapshot uses it. A commit drops
// a change that would exceed this limit, and counts it in `ambit_world_stats.refusals`.
#define AMBIT_MAX_DERIVED 32768

// Bytes in a name, without its terminator.
#define AMBIT_MAX_NAME_BYTES 255

// Bytes in a component.
#define AMBIT_MAX_COMPONENT_BYTES 16384

// Alignment of a component.
#define AMBIT_MAX_ALIGNMENT 64

// Ticks of history of a versioned component.
#define AMBIT_MAX_HISTORY 4096

// Dimensions in an archetype. A dimension is one group of mutually exclusive partitions.
#define AMBIT_MAX_DIMENSIONS 4

// Partitions in one dimension.
#define AMBIT_MAX_PARTITIONS 256

// Entities in a chunk.
#define AMBIT_MAX_CHUNK 64

// Realms alive at once, not counting realm 0.
#define AMBIT_MAX_REALMS 65535

// Cells along one axis of a grid.
#define AMBIT_MAX_CELLS 2097152

// Planes in a frustum.
#define AMBIT_MAX_PLANES 32

// `k` in a nearest query.
#define AMBIT_MAX_NEAREST 4096

// Entities that one query ignores.
#define AMBIT_MAX_IGNORED 32

// Contact lists alive at once.
#define AMBIT_MAX_CONTACT_LISTS 65535

// Interests alive at once.
#define AMBIT_MAX_INTERESTS 256

// Observers and triggers in an interest.
#define AMBIT_MAX_OBSERVERS 1048576

// Viewpoints of an observer.
#define AMBIT_MAX_VIEWPOINTS 64

// Ancestors of an entity, and links in a chain of spectators.
#define AMBIT_MAX_DEPTH 64

// Update bands of an interest.
#define AMBIT_MAX_BANDS 8

// Components whose changes an interest keeps track of.
#define AMBIT_MAX_UPDATE_COMPONENTS 32

// Tiers of a world.
#define AMBIT_MAX_TIERS 8

// The period of a tier, in ticks, or of an update band, in resolves.
#define AMBIT_MAX_PERIOD 65535

// Schedules alive at once.
#define AMBIT_MAX_SCHEDULES 256

// Stages of a world.
#define AMBIT_MAX_STAGES 1024

// Workers of a world.
#define AMBIT_MAX_WORKERS 256

// A special stride for an input array: the first value is used for the whole batch.
#define AMBIT_STRIDE_REPEAT 0xFFFFFFFFu

// The handle of an entity. The low 32 bits are a dense index, which a host may use for its own
// arrays, and the high 32 bits are a generation. 0 is never an entity. A handle is never reissued,
// unless a restore or a load rewinds time.
typedef uint64_t ambit_entity;

// Any id that a world issues. Ids of different kinds never share a value, and only realm 0 is 0.
typedef uint32_t ambit_id;

// The id of a component.
typedef uint32_t ambit_component;

// The id of a tag. Partitions are named by tags.
typedef uint32_t ambit_tag;

// The id of an archetype.
typedef uint32_t ambit_archetype;

// The id of a set.
typedef uint32_t ambit_set;

// The id of a realm. Realm 0 always exists.
typedef uint32_t ambit_realm;

// The id of an interest.
typedef uint32_t ambit_interest;

// The id of a contact list.
typedef uint32_t ambit_contacts;

// The id of a schedule.
typedef uint32_t ambit_schedule;

// The id of a snapshot.
typedef uint32_t ambit_snapshot;

// The id of an observer or a trigger: any 64-bit value that the host chooses.
typedef uint64_t ambit_observer;

// No realm. An unpositioned entity is in no realm until it is spawned in or moved to one.
#define AMBIT_REALM_NONE 0xFFFFFFFFu

// Entities that move often. The default for a spatial field.
#define AMBIT_MODE_DYNAMIC 1

// Entities that rarely move. The index packs them tightly, so moving one is allowed but slower.
#define AMBIT_MODE_STATIC 2

// Chooses the entities that a query, selection, interest or trigger considers, as of the last
// commit. An entity must meet every condition. A null filter passes all entities, and so does a
// filter with only `struct_size` set.
typedef struct ambit_filter {
    // `sizeof(ambit_filter)`.
    uint32_t struct_size;
    // `AMBIT_MODE_DYNAMIC` or `AMBIT_MODE_STATIC` to pass only entities of that mode; 0 for any.
    uint32_t mode;
    // Length of `all_of`.
    uint32_t all_of_count;
    // Length of `none_of`.
    uint32_t none_of_count;
    // Ids of components, tags, partitions, sets and archetypes, in any mix. An entity must match
    // all of them.
    const ambit_id *all_of;
    // The same kinds of id as `all_of`. An entity must match none of them.
    const ambit_id *none_of;
    // If not 0, the archetype's categories must share a bit with this.
    uint64_t any_category;
    // The archetype's categories must share no bit with this.
    uint64_t no_category;
    // Length of `any_of`.
    uint32_t any_of_count;
    // The same kinds of id as `all_of`. Unless the list is empty, an entity must match at least
    // one.
    const ambit_id *any_of;
    // A team mask, used with `sight`. An entity passes only if at least one of these teams saw it
    // at that interest's last resolve, so a mask of 0 passes nothing. Without `sight` it must be
    // 0.
    uint64_t seen_by;
    // Optional: an interest created with `AMBIT_INTEREST_SIGHT`, whose fog of war `seen_by` tests.
    // Only the `ambit_query_` functions accept it, and not with `AMBIT_QUERY_PAST`.
    ambit_interest sight;
    // Reserved; must be 0.
    uint32_t reserved;
} ambit_filter;

// A caller-owned buffer that receives one component's value for each entity in a list of results.
// Its arrays are as long as the capacity of the results. The values are the latest written, so no
// other thread may write them during the call. This struct never grows.
typedef struct ambit_hit_column {
    // Any component.
    ambit_component component;
    // Bytes from one value to the next.
    uint32_t stride;
    // Receives the values: zeros for an entity that lacks the component or is dead.
    void *values;
    // Optional. Receives 1 for an entity that lacks the component or is dead, and 0 for the rest.
    uint8_t *missing;
} ambit_hit_column;

// Caller-owned buffers for a list of entities, or for one list per element of a batch. Every
// pointer is optional. If `entities`, `user_ids` and both distance arrays are null and there is no
// column, the call only counts and ignores `capacity`. Elements between `total` and `capacity` may
// be overwritten; nothing past `capacity` is.
typedef struct ambit_results {
    // `sizeof(ambit_results)`.
    uint32_t struct_size;
    // Length of each of `entities`, `user_ids`, `distances` and `squared_distances`.
    uint32_t capacity;
    // Receives the handles.
    ambit_entity *entities;
    // Receives the user ids.
    uint64_t *user_ids;
    // Receives distances in world units. For radius, ray and nearest queries only.
    double *distances;
    // Receives squared distances. For radius, ray and nearest queries only.
    double *squared_distances;
    // One per element of the batch: receives the index at which that element's list starts. The
    // lists may lie in any order.
    uint32_t *starts;
    // One per element of the batch: receives the length of that element's list, even if the lists
    // do not all fit.
    uint32_t *counts;
    // Receives the length of all lists together, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
    // Length of `columns`.
    uint32_t column_count;
    // Components whose values are delivered with the entities. The values are written only if all
    // results fit.
    const ambit_hit_column *columns;
} ambit_results;

// Returns the ABI version of the library. Any thread, no world.
uint32_t ambit_abi_version(void);

// Returns the release of the library, such as "1.2.3", as static text. Any thread, no world.
const char *ambit_version_text(void);

// Returns the fixed, static text of a status. Any thread, no world.
const char *ambit_status_text(int32_t status);

// =================================================================================================
// Worlds, stages and commits
// =================================================================================================

// The widest vector instructions that the processor has.
#define AMBIT_SIMD_BEST 0

// What every processor of the platform has: SSE2 on x86-64, NEON on arm64, scalar elsewhere.
#define AMBIT_SIMD_BASELINE 1

// At most SSE4.2. Ambit has no separate code for it, so this acts as `AMBIT_SIMD_BASELINE`.
#define AMBIT_SIMD_SSE4_2 2

// At most AVX2.
#define AMBIT_SIMD_AVX2 3

// At most AVX-512.
#define AMBIT_SIMD_AVX512 4

// A piece of Ambit's work, handed to the host's job system.
typedef void (*ambit_task)(void *data, uint32_t index);

// The hook into the host's job system. It must call `task(data, i)` once for each `i` below
// `count`, on any threads and in any order, and return when all have returned. Tasks never wait
// for each other, so running them one after another is correct. The hook itself runs under the
// floating-point state of the host's call.
typedef void (*ambit_parallel_for)(void *context, ambit_task task, void *data, uint32_t count);

// How to create a world. The defaults are one thread and no memory budget.
typedef struct ambit_world_desc {
    // `sizeof(ambit_world_desc)`.
    uint32_t struct_size;
    // An `AMBIT_SIMD_` value: the widest vector instructions to use. It changes speed, never
    // results.
    uint32_t simd;
    // Threads that share commits, query batches and interest, the calling one included. With 0
    // or 1 Ambit starts no thread. Results are the same for every count.
    uint32_t workers;
    // Bytes in `message`.
    uint32_t message_capacity;
    // Optional. Receives a zero-terminated message if creation fails, truncated to fit.
    char *message;
    // Optional. Runs Ambit's tasks on the host's job system, so that Ambit starts no thread.
    // `workers` must then be at least 2. The world keeps this and `context` until it is destroyed.
    ambit_parallel_for parallel_for;
    // Passed to `parallel_for`.
    void *context;
    // The most bytes that the world may hold, scratch memory included; 0 for no budget.
    uint64_t memory_budget;
} ambit_world_desc;

// Marks the commit as the tick `ambit_commit_desc.tick`. Versioned components record their values
// at such commits.
#define AMBIT_COMMIT_TICK 1

// Options of one commit.
typedef struct ambit_commit_desc {
    // `sizeof(ambit_commit_desc)`.
    uint32_t struct_size;
    // `AMBIT_COMMIT_` flags.
    uint32_t flags;
    // With `AMBIT_COMMIT_TICK`, the host's number for this tick, which must be greater than the
    // last tick's. Otherwise 0.
    uint64_t tick;
} ambit_commit_desc;

// What a world holds and where its time went. Times are sums since the world was created or
// `ambit_telemetry_reset` was called.
typedef struct ambit_world_stats {
    // `sizeof(ambit_world_stats)`.
    uint32_t struct_size;
    // Threads that share the work, at least 1.
    uint32_t workers;
    // The vector instructions in use, as static text: "AVX-512", "AVX2", "SSE4.2", "SSE2",
    // "NEON", "SIMD128" or "scalar".
    const char *instruction_set;
    // Entities with a spatial field, as of the last commit.
    uint64_t positioned_entities;
    // Entities without a spatial field, as of the last commit.
    uint64_t unpositioned_entities;
    // Grid cells that are being tracked for tiers and checkerboards, in all realms.
    uint64_t occupied_cells;
    // Heap bytes held, not counting `scratch_bytes`.
    uint64_t bytes;
    // Heap bytes held for reuse between calls, most of which `ambit_world_trim` gives back.
    uint64_t scratch_bytes;
    // Heap allocations made since the world was created.
    uint64_t allocations;
    // Nanoseconds in commits.
    uint64_t commit_nanoseconds;
    // Nanoseconds in queries, over all stages. Very small batches are timed by sampling.
    uint64_t query_nanoseconds;
    // Nanoseconds in resolving interests.
    uint64_t interest_nanoseconds;
    // Nanoseconds in advancing schedules.
    uint64_t dispatch_nanoseconds;
    // How often the budget or the system has refused memory since the world was created. A replay
    // is sure to give the same results only while this count does not rise.
    uint64_t refusals;
    // The last tick that a commit was marked with, if `has_tick` is 1.
    uint64_t tick;
    // 1 once a commit has been marked with a tick, otherwise 0.
    uint32_t has_tick;
    // The `AMBIT_EVENT_` kinds that commits publish.
    uint32_t event_kinds;
} ambit_world_stats;

// Creates a world and stores it in `*world`, or null on failure. `desc` may be null. Any thread.
int32_t ambit_world_create(const ambit_world_desc *desc, ambit_world **world);

// Destroys a world, its stages and everything that it created, and joins its threads. Passing null
// does nothing, and passing a stage is an error. No other thread may begin a call on the world
// from then on. Exclusive.
int32_t ambit_world_destroy(ambit_world *world);

// Returns the message of the last error or warning on this world or stage; never null. The world
// owns the text, which lasts until the next call on the same pointer. Call it from the thread
// that uses that pointer.
const char *ambit_world_message(const ambit_world *world);

// Applies the recorded spawns, despawns, moves, changes and set requests, brings the spatial index
// up to date with what was written, and publishes events. `desc` may be null. All chunk pointers
// become invalid, even on failure. After a failure the last commit is intact and the requests stay
// recorded. Exclusive.
int32_t ambit_world_commit(ambit_world *world, const ambit_commit_desc *desc);

// Sets the most bytes that the world may hold; 0 removes the budget. Memory that is already held
// is kept. Part of the budget is set aside for despawns, so despawning, and a commit that has only
// despawns, always succeed. Exclusive.
int32_t ambit_world_set_budget(ambit_world *world, uint64_t bytes);

// Frees scratch memory and the memory of despawned entities. Call it after loading or unloading a
// level. Chunks stay valid: memory that can be freed only by moving living entities is freed at
// the next commit. Trimming changes no later result. Exclusive.
int32_t ambit_world_trim(ambit_world *world);

// Fills `*stats`, whose `struct_size` the caller sets. Exclusive.
int32_t ambit_world_get_stats(ambit_world *world, ambit_world_stats *stats);

// Checks the world's internal invariants, in time proportional to its size. A broken invariant,
// which means a fault in Ambit or a stray write by the host, gives `AMBIT_ERROR_INTERNAL`.
// Exclusive.
int32_t ambit_world_check(ambit_world *world);

// Creates a stage, which is another pointer to the same world for another thread to use, and
// stores it in `*stage`. Every function but `ambit_world_destroy` accepts a stage as its world. A
// stage has its own message, scratch memory and recorded requests, and is destroyed with the
// world. Queries made on a stage do not use the workers. Exclusive.
int32_t ambit_stage_create(ambit_world *world, ambit_world **stage);

// Sets the job number of the requests that this stage records from now on. A commit applies
// requests in order of job number, and the requests of one job in the order made, so the result
// does not depend on thread timing. Run each job on one stage, and do not reuse a number between
// two commits. A commit sets every stage's job number back to 0. Shared.
int32_t ambit_stage_set_job(ambit_world *stage, uint64_t job);

// =================================================================================================
// Registering components, tags, archetypes and sets
// =================================================================================================

// A component: plain bytes, of which each entity that has it holds one value.
typedef struct ambit_component_desc {
    // `sizeof(ambit_component_desc)`.
    uint32_t struct_size;
    // Bytes in a value: at least 1, and a multiple of the alignment.
    uint32_t size;
    // A power of two; 0 for the largest that divides `size`, up to 16.
    uint32_t alignment;
    // The number of ticks for which past values are kept, which makes the component versioned; 0
    // for no history.
    uint32_t history;
    // Unique among components.
    const char *name;
    // Optional: `size` bytes that a spawn uses when it is given no value. Zeros if null.
    const void *default_value;
} ambit_component_desc;

// A point: one vector.
#define AMBIT_SHAPE_POINT 0

// A sphere: a centre, and a radius at `radius_offset` in the same precision.
#define AMBIT_SHAPE_SPHERE 1

// A sphere: a centre, and a `radius` that all entities of the archetype share.
#define AMBIT_SHAPE_FIXED_SPHERE 2

// An axis-aligned box: two vectors in a stated layout.
#define AMBIT_SHAPE_BOX 3

// The spatial field of an archetype: the bytes of a component that hold each entity's shape.
typedef struct ambit_field_desc {
    // `sizeof(ambit_field_desc)`.
    uint32_t struct_size;
    // One of the archetype's components.
    ambit_component component;
    // Byte offset of the first vector in the component.
    uint32_t offset;
    // An `AMBIT_SHAPE_` value.
    uint32_t shape;
    // An `AMBIT_FORMAT_` value.
    uint32_t format;
    // An `AMBIT_MODE_` value; 0 for dynamic.
    uint32_t mode;
    // For a box, an `AMBIT_LAYOUT_` value. There is no default.
    uint32_t layout;
    // For `AMBIT_SHAPE_SPHERE`, the byte offset of the radius in the component.
    uint32_t radius_offset;
    // For `AMBIT_SHAPE_FIXED_SPHERE`, the radius in world units.
    double radius;
    // For a box, bytes from the start of its first vector to the start of its second; 0 if they
    // are adjacent.
    uint32_t second_offset;
    // For a box, `AMBIT_BOX_ANY_ORDER` or 0.
    uint32_t flags;
} ambit_field_desc;

// An archetype: what its entities hold.
typedef struct ambit_archetype_desc {
    // `sizeof(ambit_archetype_desc)`.
    uint32_t struct_size;
    // Length of `components`.
    uint32_t component_count;
    // Length of `tags`.
    uint32_t tag_count;
    // Length of `partitions`, and of `dimensions` if that is given.
    uint32_t partition_count;
    // Unique among archetypes.
    const char *name;
    // Its components, without repeats.
    const ambit_component *components;
    // Tags that all of its entities have, without repeats.
    const ambit_tag *tags;
    // Further tags, each naming one partition. An entity is in exactly one partition of each
    // dimension, by default the first listed.
    const ambit_tag *partitions;
    // Optional: the dimension of each partition, from 0 to 3. Partitions of one dimension exclude
    // each other, and dimensions are independent. If this is null, all are in dimension 0.
    const uint32_t *dimensions;
    // Its spatial field, or null for unpositioned entities.
    const ambit_field_desc *field;
    // Bits of the host's choosing, for filters.
    uint64_t categories;
} ambit_archetype_desc;

// Registers a component and stores its id in `*component`. Exclusive.
int32_t ambit_component_register(ambit_world *world,
                                 const ambit_component_desc *desc,
                                 ambit_component *component);

// Registers a tag, whose name is unique among tags, and stores its id in `*tag`. Exclusive.
int32_t ambit_tag_register(ambit_world *world, const char *name, ambit_tag *tag);

// Registers a set, whose name is unique among sets, and stores its id in `*set`. Exclusive.
int32_t ambit_set_register(ambit_world *world, const char *name, ambit_set *set);

// Registers an archetype and stores its id in `*archetype`. The world needs a grid before an
// archetype with a spatial field can be registered. Exclusive.
int32_t ambit_archetype_register(ambit_world *world,
                                 const ambit_archetype_desc *desc,
                                 ambit_archetype *archetype);

// =================================================================================================
// Spawning, despawning, reading and writing by handle, partitions and sets
// =================================================================================================

// The values of one component for a batch of spawns or changes. This struct never grows.
typedef struct ambit_column {
    // The component.
    ambit_component component;
    // Bytes from one value to the next.
    uint32_t stride;
    // The first value.
    const void *values;
} ambit_column;

// The archetype and initial values of a batch of new entities.
typedef struct ambit_spawn_desc {
    // `sizeof(ambit_spawn_desc)`.
    uint32_t struct_size;
    // The archetype of every entity in the batch.
    ambit_archetype archetype;
    // The realm to spawn in. For unpositioned entities, 0 means no realm; use `ambit_realm_move`
    // to put them in realm 0.
    ambit_realm realm;
    // Length of `columns`.
    uint32_t column_count;
    // Length of `partitions`.
    uint32_t partition_count;
    // Bytes from one user id to the next.
    uint32_t user_id_stride;
    // Values for any of the components; the rest get their defaults.
    const ambit_column *columns;
    // The partitions to start in, at most one per dimension. In any other dimension, entities
    // start in the archetype's first partition.
    const ambit_tag *partitions;
    // Optional: a user id for each entity, which is any value that the host chooses and never
    // changes. If this is null, the user ids are 0.
    const uint64_t *user_ids;
} ambit_spawn_desc;

// Caller-owned arrays that describe a batch of entities. Each is optional, and as long as the
// batch.
typedef struct ambit_descriptions {
    // `sizeof(ambit_descriptions)`.
    uint32_t struct_size;
    // The dimension that `partitions` reports.
    uint32_t dimension;
    // Receives the user ids.
    uint64_t *user_ids;
    // Receives the archetypes.
    ambit_archetype *archetypes;
    // Receives the realms, or `AMBIT_REALM_NONE`.
    ambit_realm *realms;
    // Receives the partitions, or 0 where the archetype has none in that dimension.
    ambit_tag *partitions;
} ambit_descriptions;

// Spawns `count` entities and stores their handles in `entities`. They can be read, written,
// moved, put in sets and given interest settings at once; queries and selections see them after
// the next commit. Exclusive.
int32_t ambit_entity_spawn(ambit_world *world,
                           const ambit_spawn_desc *desc,
                           ambit_entity *entities,
                           uint32_t count);

// Reserves `count` handles of an archetype for `ambit_entity_spawn_reserved`, and stores them in
// `entities`. A reserved handle counts as dead until it is spawned, and the next commit discards
// any that are still unused. Exclusive.
int32_t ambit_entity_reserve(ambit_world *world,
                             ambit_archetype archetype,
                             ambit_entity *entities,
                             uint32_t count);

// Spawns entities into handles that `ambit_entity_reserve` reserved for the same archetype. This
// is how a parallel job spawns. The next commit applies the realm and the partitions; until then,
// `ambit_entity_describe` reports the first partitions and no realm. Shared.
int32_t ambit_entity_spawn_reserved(ambit_world *world,
                                    const ambit_spawn_desc *desc,
                                    const ambit_entity *entities,
                                    uint32_t count);

// Asks the next commit to despawn entities. A despawn overrides every other request for the
// entity. A dead handle is harmless, and a handle that was never issued is an error; `skipped`, if
// given, flags both. Shared.
int32_t ambit_entity_despawn(ambit_world *world,
                             const ambit_entity *entities,
                             uint32_t count,
                             uint8_t *skipped);

// Reports the user ids, archetypes, realms and partitions of entities, as of the last commit, or
// as spawned for entities that are newer. To test only which entities are alive, pass `skipped`
// and leave every array in `descriptions` null. Shared.
int32_t ambit_entity_describe(ambit_world *world,
                              const ambit_entity *entities,
                              uint32_t count,
                              const ambit_descriptions *descriptions,
                              uint8_t *skipped);

// Stores in `matches` 1 for each entity that passes the filter and 0 for the rest. Use it to test
// membership of a set or a partition. It accepts entities that await their first commit. Moves,
// set changes and the partitions given to `ambit_entity_spawn_reserved` count only once they are
// committed. Shared.
int32_t ambit_entity_test(ambit_world *world,
                          const ambit_filter *filter,
                          const ambit_entity *entities,
                          uint32_t count,
                          uint8_t *matches,
                          uint8_t *skipped);

// Lists the entities whose shape was invalid at the last commit, having been written through a
// chunk. Shared.
int32_t ambit_entity_list_invalid(ambit_world *world, ambit_results *results);

// Writes one component of each entity from `values`. If an entity appears twice, the later value
// wins. If any value holds an invalid shape, the call fails and writes nothing. Shared.
int32_t ambit_component_write(ambit_world *world,
                              ambit_component component,
                              const ambit_entity *entities,
                              uint32_t count,
                              const void *values,
                              uint32_t stride,
                              uint8_t *skipped);

// Reads the latest written value of one component of each entity into `values`. Shared.
int32_t ambit_component_read(ambit_world *world,
                             ambit_component component,
                             const ambit_entity *entities,
                             uint32_t count,
                             void *values,
                             uint32_t stride,
                             uint8_t *skipped);

// Reads a versioned component as it was at the latest tick that is not after `tick`. The entities
// may have died since. A tick before the oldest that is kept, or after the newest, gives
// `AMBIT_ERROR_HISTORY`. So does an entity that did not exist yet, unless `skipped` is given.
// Shared.
int32_t ambit_history_read(ambit_world *world,
                           ambit_component component,
                           uint64_t tick,
                           const ambit_entity *entities,
                           uint32_t count,
                           void *values,
                           uint32_t stride,
                           uint8_t *skipped);

// Lists, once each, the living entities that gained a versioned component, or whose value of it
// changed, at a tick after `tick`. The history must reach back to `tick`. Shared.
int32_t ambit_history_list_changed(ambit_world *world,
                                   ambit_component component,
                                   uint64_t tick,
                                   ambit_results *results);

// Asks the next commit to move entities to a partition, which their archetypes must declare. Their
// partitions in other dimensions do not change. It can be called while iterating over chunks.
// Shared.
int32_t ambit_partition_move(ambit_world *world,
                             ambit_tag partition,
                             const ambit_entity *entities,
                             uint32_t count,
                             uint8_t *skipped);

// Asks the next commit to add entities to a set. Adding a member is harmless. Shared.
int32_t ambit_set_add(ambit_world *world,
                      ambit_set set,
                      const ambit_entity *entities,
                      uint32_t count,
                      uint8_t *skipped);

// Asks the next commit to remove entities from a set. Non-members and dead handles are harmless,
// and a handle that was never issued is an error. `skipped`, if given, flags the handles that are
// dead or were never issued. Shared.
int32_t ambit_set_remove(ambit_world *world,
                         ambit_set set,
                         const ambit_entity *entities,
                         uint32_t count,
                         uint8_t *skipped);

// Asks the next commit to empty a set. Entities that are added after this call stay in the set.
// Shared.
int32_t ambit_set_clear(ambit_world *world, ambit_set set);

// =================================================================================================
// Adding and removing components and tags, and converting between archetypes
// =================================================================================================

// A change to a batch of entities. The archetype is converted first, then `remove` applies, and
// then `add` and `columns`. The same id cannot be both removed and added.
typedef struct ambit_change_desc {
    // `sizeof(ambit_change_desc)`.
    uint32_t struct_size;
    // The archetype to convert to, or 0 for no conversion. A converted entity has exactly this
    // archetype's components, tags and spatial field. It keeps the values and partitions that the
    // old and new archetypes have in common.
    ambit_archetype archetype;
    // Length of `remove`.
    uint32_t remove_count;
    // Length of `add`.
    uint32_t add_count;
    // Length of `columns`.
    uint32_t column_count;
    // Length of `partitions`.
    uint32_t partition_count;
    // Components and tags to remove. Removing what an entity lacks is harmless. An entity that
    // loses the component with its spatial field is unpositioned until that component is added
    // again.
    const ambit_id *remove;
    // Components and tags to add. A new component gets its default value, and a component that the
    // entity already has keeps its value.
    const ambit_id *add;
    // Further components to add, with a value for each entity. If an entity already has the
    // component, its value is replaced.
    const ambit_column *columns;
    // Partitions to move to, at most one per dimension.
    const ambit_tag *partitions;
} ambit_change_desc;

// Asks the next commit to add or remove components and tags, or to convert entities to another
// archetype. Entities keep their handles, user ids, realms, sets, history and interest settings.
// An entity in no realm that gains a position goes to realm 0.
//
// Several changes to one entity apply in order. If they would leave it with an invalid shape, the
// commit drops those changes and the entity's partition moves, and returns
// `AMBIT_WARNING_DROPPED`.
//
// A later write of a component overrides the value from `desc.columns`. If the entity already has
// the component, a call on the world pointer writes the value at once, like
// `ambit_component_write`. A call on a stage holds the value until the commit, so several jobs may
// change the same entity. It can be called while iterating over chunks. Shared.
int32_t ambit_entity_change(ambit_world *world,
                            const ambit_change_desc *desc,
                            const ambit_entity *entities,
                            uint32_t count,
                            uint8_t *skipped);

// =================================================================================================
// The events of a commit
// =================================================================================================

// An entity was committed for the first time. `to` is its archetype.
#define AMBIT_EVENT_SPAWNED 1

// A committed entity was despawned. `from` is its archetype.
#define AMBIT_EVENT_DESPAWNED 2

// A committed entity moved from the partition `from` to the partition `to`. There is one event for
// each dimension that changed.
#define AMBIT_EVENT_PARTITION_MOVED 4

// A committed entity moved from the realm `from` to the realm `to`.
#define AMBIT_EVENT_REALM_MOVED 8

// An entity entered the set `to`, perhaps in the commit that spawned it.
#define AMBIT_EVENT_SET_ENTERED 16

// An entity left the set `from`, perhaps by being despawned.
#define AMBIT_EVENT_SET_LEFT 32

// A committed entity was converted from the archetype `from` to the archetype `to`. A conversion
// gives no partition events.
#define AMBIT_EVENT_CONVERTED 64

// A committed entity gained the component or tag `to`, perhaps by being converted.
#define AMBIT_EVENT_ADDED 128

// A committed entity lost the component or tag `from`, perhaps by being converted. A despawn does
// not give this event.
#define AMBIT_EVENT_REMOVED 256

// Events, as parallel arrays that the world owns. The caller sets `struct_size`.
typedef struct ambit_events {
    // `sizeof(ambit_events)`.
    uint32_t struct_size;
    // Length of each array. If it is 0, do not read through the pointers.
    uint32_t count;
    // The handles, which are dead for entities that were despawned.
    const ambit_entity *entities;
    // The user ids.
    const uint64_t *user_ids;
    // For an interest, an `AMBIT_REASON_` value each. Null for a commit.
    const uint8_t *reasons;
    // For a commit, the id that each entity left, as the `AMBIT_EVENT_` kind describes, or 0. Null
    // for an interest.
    const ambit_id *from;
    // For a commit, the id that each entity came to, as the `AMBIT_EVENT_` kind describes, or 0.
    // Null for an interest.
    const ambit_id *to;
} ambit_events;

// Chooses which kinds of event later commits publish: `AMBIT_EVENT_` values joined with `|`. A new
// world publishes none. Exclusive.
int32_t ambit_events_configure(ambit_world *world, uint32_t kinds);

// Fills `*events` with the last commit's events of one `AMBIT_EVENT_` kind, which must be enabled.
// The events are the net change that the commit made. The arrays are valid until the next commit.
// Shared.
int32_t ambit_events_get(ambit_world *world, uint32_t kind, ambit_events *events);

// =================================================================================================
// Selections, and the chunks through which systems work on Ambit's memory
// =================================================================================================

// The host only reads the column.
#define AMBIT_ACCESS_READ 1

// The host may write the column's selected slots. The next commit treats them as written.
#define AMBIT_ACCESS_WRITE 2

// One column of a selection. This struct never grows.
typedef struct ambit_access {
    // Only entities that have this component are selected.
    ambit_component component;
    // An `AMBIT_ACCESS_` value. There is no default.
    uint32_t access;
} ambit_access;

// Selects only the entities in `ambit_selection.realm`.
#define AMBIT_SELECT_IN_REALM 1

// Chooses entities as of the last commit, and the component arrays (columns) that their chunks are
// to provide.
typedef struct ambit_selection {
    // `sizeof(ambit_selection)`.
    uint32_t struct_size;
    // `AMBIT_SELECT_` flags.
    uint32_t flags;
    // With `AMBIT_SELECT_IN_REALM`, a realm or `AMBIT_REALM_NONE`. Otherwise 0, for all realms.
    ambit_realm realm;
    // Length of `columns`.
    uint32_t column_count;
    // The columns, in the order in which chunks give them.
    const ambit_access *columns;
    // Optional: only entities that pass this filter are selected.
    const ambit_filter *filter;
} ambit_selection;

// Up to 64 entities of one archetype and partition, as pointers into the world's own memory. Each
// entity has one slot, which is its index in every array. The pointers are valid until the next
// commit. This struct never grows.
typedef struct ambit_chunk {
    // Bit `i` is set if slot `i` is selected. Never 0; all `count` slots are selected unless a set
    // or a schedule narrows the chunk.
    uint64_t mask;
    // Slots in each array.
    uint32_t count;
    // The registered archetype of the entities. They may have had components or tags added or
    // removed since.
    ambit_archetype archetype;
    // The handles.
    const ambit_entity *entities;
    // The user ids.
    const uint64_t *user_ids;
    // In a chunk from a schedule, the time since each selected entity last ran, in the unit of the
    // schedule's step. It is valid until the schedule next advances. In other chunks it is null.
    const double *elapsed;
} ambit_chunk;

// Caller-owned buffers for chunks. With a capacity of 0 the pointers may be null.
typedef struct ambit_chunks {
    // `sizeof(ambit_chunks)`.
    uint32_t struct_size;
    // Length of `chunks`.
    uint32_t capacity;
    // Receives the chunks.
    ambit_chunk *chunks;
    // Has room for `capacity` times the selection's `column_count` pointers. Element
    // `c * column_count + k` receives column `k` of chunk `c`: a packed, aligned array of the
    // component's values.
    void **columns;
    // Receives the number of chunks, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_chunks;

// Yields all chunks of a selection, in no particular order. Shared.
int32_t ambit_selection_get_chunks(ambit_world *world,
                                   const ambit_selection *selection,
                                   ambit_chunks *chunks);

// Lists or counts the entities of a selection, such as the members of a set. Shared.
int32_t ambit_selection_list(ambit_world *world,
                             const ambit_selection *selection,
                             ambit_results *results);

// =================================================================================================
// Grids and realms
// =================================================================================================

// A 2D vector holds y and z.
#define AMBIT_PLANE_YZ 1

// A 2D vector holds x and z.
#define AMBIT_PLANE_XZ 2

// A 2D vector holds x and y.
#define AMBIT_PLANE_XY 4

// The grid of a realm, in world units. Its cells are used by tiers and checkerboards, not by
// queries. An entity outside the bounds belongs to the nearest edge cell. An axis is flat if the
// bounds are no thicker than one cell along it.
typedef struct ambit_grid_desc {
    // `sizeof(ambit_grid_desc)`.
    uint32_t struct_size;
    // One `AMBIT_PLANE_` flag, or 0. The world's first grid fixes the world's plane, in which all
    // 2D vectors lie. With 0 that is the plane of the grid's two longest sides, or x and y on a
    // tie. A later grid cannot name a different plane.
    uint32_t flags;
    // The minimum corner of the bounds.
    double min[3];
    // The maximum corner of the bounds.
    double max[3];
    // The side of a cell. With 0, Ambit chooses a size that suits the tiers and checkerboards.
    double cell_size;
} ambit_grid_desc;

// Gives realm 0 its grid. It can be called only once; `ambit_realm_regrid` changes a grid.
// Exclusive.
int32_t ambit_grid_configure(ambit_world *world, const ambit_grid_desc *grid);

// Gives a realm new bounds and a new cell size, which take effect when a schedule next advances.
// The realm keeps its id and its entities, and the observers, triggers, tiers and schedules that
// refer to it keep working. Exclusive.
int32_t ambit_realm_regrid(ambit_world *world,
                           ambit_realm realm,
                           const ambit_grid_desc *grid);

// Creates a realm, which is usable at once, and stores its id in `*realm`. Ids are never reissued,
// unless a restore or a load rewinds time. Exclusive.
int32_t ambit_realm_create(ambit_world *world,
                           const ambit_grid_desc *grid,
                           ambit_realm *realm);

// Asks the next commit to destroy a realm, and to despawn the entities that are in it once that
// commit's moves are applied. Destroying a realm twice is harmless. Realm 0 cannot be destroyed.
// Exclusive.
int32_t ambit_realm_destroy(ambit_world *world, ambit_realm realm);

// Asks the next commit to move entities to a realm. They keep their handles and coordinates.
// Unpositioned entities can be moved too, and `AMBIT_REALM_NONE` takes them out of every realm.
// Shared.
int32_t ambit_realm_move(ambit_world *world,
                         ambit_realm realm,
                         const ambit_entity *entities,
                         uint32_t count,
                         uint8_t *skipped);

// =================================================================================================
// Query options: per-query filters and ranges, cones, queries from entities, and past ticks
// =================================================================================================

// Queries the world as it was at `ambit_query_options.tick` or `ticks`, as for lag compensation. A
// number between two ticks means the earlier tick. The history of at least one component must
// reach back that far.
// 
// If an entity's spatial field has history for the tick, the entity is found where it was, with
// the archetype, partitions, sets and realm that it had then, even if it is dead now. An entity
// with a versioned spatial field that was spawned after the tick is not found.
// 
// Any other entity is found as it is now, provided that it has not moved since the tick. If it has
// moved, and the query's realm and filter admit it, the call fails with `AMBIT_ERROR_HISTORY`.
// 
// In `ambit_results.columns`, a versioned component has its value at the tick, and the spatial
// field holds the shape that was tested. `AMBIT_RAY_ANY` acts as `AMBIT_RAY_FIRST`.
#define AMBIT_QUERY_PAST 2

// With `AMBIT_QUERY_PAST`: an entity that has moved since the tick and has no history for it is
// found where it is now, and the call does not fail.
#define AMBIT_QUERY_PRESENT_SHAPES 4

// Each radius or box query stops after one hit, which need not be the nearest.
#define AMBIT_QUERY_ANY 8

// Further options for a batch of queries. Each array has one element per query, unless its field
// says otherwise. A `void` array holds floats or doubles, as the batch's `format` says. A batch of
// triggers accepts only `askers`, `asker_stride` and `sweep`.
typedef struct ambit_query_options {
    // `sizeof(ambit_query_options)`.
    uint32_t struct_size;
    // `AMBIT_QUERY_` flags.
    uint32_t flags;
    // Length of `filters`. If it is not 0, the call's `filter` argument must be null.
    uint32_t filter_count;
    // Bytes from one filter index to the next.
    uint32_t filter_index_stride;
    // Bytes from one direction to the next.
    uint32_t direction_stride;
    // Bytes from one half-angle to the next.
    uint32_t half_angle_stride;
    // Bytes from one tick to the next.
    uint32_t tick_stride;
    // Bytes from one fraction to the next.
    uint32_t fraction_stride;
    // `filter_count` filters for the queries to choose from. A null element passes all entities.
    const ambit_filter *const *filters;
    // Required with `filters`: for each query, the index of its filter.
    const uint32_t *filter_indices;
    // Optional, for radius and nearest queries: narrows each query to a cone that points in this
    // direction. The vectors may have any length but 0. A shape is in a cone if its centre is.
    const void *directions;
    // Optional: a half-angle for each cone, in radians from 0 to pi.
    const void *half_angles;
    // Optional, with `AMBIT_QUERY_PAST`: a tick for each query.
    const uint64_t *ticks;
    // Optional, with `AMBIT_QUERY_PAST`: a fraction for each query; see `fraction`.
    const void *fractions;
    // The half-angle of every cone, if `half_angles` is null: in radians, and above 0.
    double half_angle;
    // With `AMBIT_QUERY_PAST`, the tick of every query, if `ticks` is null.
    uint64_t tick;
    // With `AMBIT_QUERY_PAST`, the fraction of every query, if `fractions` is null. Shapes are
    // interpolated this far, from 0 to 1, between the tick and the next.
    double fraction;
    // Required with a fraction: the longest move between two ticks that is interpolated, in world
    // units, or `INFINITY` for no limit. A shape that moves further has teleported, and is tested
    // where it was at the earlier tick. Queries near such a shape search this much wider.
    double jump;
    // Optional, for radius and nearest queries: the entity that makes each query, called its
    // asker. The batch must then give no points and no realms. Each query runs from its asker's
    // centre and realm as of the last commit, and leaves the asker out of its results. A query
    // finds nothing if its asker is 0, or was dead or unpositioned at that commit.
    //
    // For triggers: the living entity that each trigger follows and leaves out. The coordinates of
    // a box are then relative to that entity's centre.
    const ambit_entity *askers;
    // Optional, for nearest queries: a maximum distance for each query, in world units. The call's
    // `range` argument still applies.
    const void *ranges;
    // Optional, for nearest queries: a minimum distance for each query; see `least_range`.
    const void *least_ranges;
    // Bytes from one asker to the next.
    uint32_t asker_stride;
    // Bytes from one range to the next.
    uint32_t range_stride;
    // Bytes from one element of `least_ranges` to the next.
    uint32_t least_range_stride;
    // The number of entities per query in the call's `ignore` array, up to `AMBIT_MAX_IGNORED`. 0
    // means 1.
    uint32_t ignore_count;
    // The minimum distance of every nearest query, in world units, if `least_ranges` is null.
    // Shapes that are nearer than this are left out.
    double least_range;
    // For triggers: the longest move to sweep, in world units, or 0 for no sweeping. With a sweep,
    // an entity that passes right through a trigger between two resolves enters at the second, and
    // leaves at the resolve after that. The move is taken to be a straight line, relative to the
    // trigger's own move. A longer move counts as a teleport, and is not swept.
    double sweep;
} ambit_query_options;

// =================================================================================================
// Batches of points, spheres, boxes, rays and frusta in the host's own arrays
// =================================================================================================

// Three floats: x, y, z.
#define AMBIT_FORMAT_FLOAT3 0

// Two floats, along the axes of the world's plane (see `ambit_grid_desc.flags`). A query in this
// format ignores the third axis.
#define AMBIT_FORMAT_FLOAT2 1

// Three doubles: x, y, z.
#define AMBIT_FORMAT_DOUBLE3 2

// Two doubles, along the axes of the world's plane (see `ambit_grid_desc.flags`). A query in this
// format ignores the third axis.
#define AMBIT_FORMAT_DOUBLE2 3

// A box as its minimum corner, then its maximum corner.
#define AMBIT_LAYOUT_MIN_MAX 1

// A box as its centre, then its half-extents, like Unity's `Bounds`.
#define AMBIT_LAYOUT_CENTRE_HALF 2

// A box as its minimum corner, then its size, like Godot's `Aabb`.
#define AMBIT_LAYOUT_MIN_SIZE 3

// Distance takes all axes into account.
#define AMBIT_AXIS_NONE 0

// Distance ignores x.
#define AMBIT_AXIS_X 1

// Distance ignores y.
#define AMBIT_AXIS_Y 2

// Distance ignores z.
#define AMBIT_AXIS_Z 3

// A box may have negative sizes or swapped corners, as from a drag selection or a mirrored sprite.
#define AMBIT_BOX_ANY_ORDER 256

// `ambit_rays.directions` holds the end point of each ray, and no length may be given. A ray that
// ends at its origin tests for overlap there.
#define AMBIT_RAYS_TO_ENDS 512

// Removes the filter of an interest or a trigger that is being changed, unless the call gives a
// new filter. Without this flag, a null or empty filter keeps the old one.
#define AMBIT_CLEAR_FILTER 2048

// A batch of points.
typedef struct ambit_points {
    // `sizeof(ambit_points)`.
    uint32_t struct_size;
    // Points in the batch.
    uint32_t count;
    // An `AMBIT_FORMAT_` value.
    uint32_t format;
    // The realm of every point, if `realms` is null.
    ambit_realm realm;
    // Bytes from one point to the next.
    uint32_t point_stride;
    // Bytes from one realm to the next.
    uint32_t realm_stride;
    // The first point; null if `options` has askers.
    const void *points;
    // Optional: a realm for each point.
    const ambit_realm *realms;
    // An `AMBIT_AXIS_` value: the axis that a nearest query ignores. A 2D vector then holds the
    // other two axes. It must be 0 in other calls.
    uint32_t ignored_axis;
    // Optional for a query. It must be null in other calls.
    const ambit_query_options *options;
} ambit_points;

// A batch of spheres.
typedef struct ambit_spheres {
    // `sizeof(ambit_spheres)`.
    uint32_t struct_size;
    // Spheres in the batch.
    uint32_t count;
    // An `AMBIT_FORMAT_` value, which is also the precision of `radii`.
    uint32_t format;
    // The realm of every sphere, if `realms` is null.
    ambit_realm realm;
    // Bytes from one centre to the next.
    uint32_t centre_stride;
    // Bytes from one radius to the next.
    uint32_t radius_stride;
    // Bytes from one realm to the next.
    uint32_t realm_stride;
    // For triggers, `AMBIT_CLEAR_FILTER` or 0. Otherwise 0.
    uint32_t flags;
    // The first centre; null if `options` has askers.
    const void *centres;
    // Optional: a radius for each sphere, in world units.
    const void *radii;
    // Optional: a realm for each sphere.
    const ambit_realm *realms;
    // The radius of every sphere, in world units, if `radii` is null.
    double radius;
    // An `AMBIT_AXIS_` value: the axis that distances ignore. A 2D vector then holds the other two
    // axes.
    uint32_t ignored_axis;
    // Optional: further options for queries or triggers.
    const ambit_query_options *options;
} ambit_spheres;

// A batch of axis-aligned boxes, each made of two vectors. An infinite coordinate leaves a box
// unbounded on that side.
typedef struct ambit_boxes {
    // `sizeof(ambit_boxes)`.
    uint32_t struct_size;
    // Boxes in the batch.
    uint32_t count;
    // An `AMBIT_FORMAT_` value.
    uint32_t format;
    // The realm of every box, if `realms` is null.
    ambit_realm realm;
    // An `AMBIT_LAYOUT_` value. There is no default.
    uint32_t layout;
    // Bytes from one box to the next; 0 for twice the offset of the second vector.
    uint32_t box_stride;
    // Bytes from one realm to the next.
    uint32_t realm_stride;
    // Any of `AMBIT_BOX_ANY_ORDER` and, for triggers only, `AMBIT_CLEAR_FILTER`.
    uint32_t flags;
    // The first box.
    const void *boxes;
    // Optional: a realm for each box.
    const ambit_realm *realms;
    // Bytes from the start of a box's first vector to the start of its second; 0 if they are
    // adjacent.
    uint32_t second_offset;
    // An `AMBIT_AXIS_` value: the axis along which the boxes are unbounded. A 2D vector then holds
    // the other two axes.
    uint32_t ignored_axis;
    // Optional for queries and triggers. It must be null in other calls.
    const ambit_query_options *options;
} ambit_boxes;

// A batch of rays.
typedef struct ambit_rays {
    // `sizeof(ambit_rays)`.
    uint32_t struct_size;
    // Rays in the batch.
    uint32_t count;
    // An `AMBIT_FORMAT_` value, which is also the precision of `lengths` and `radii`.
    uint32_t format;
    // The realm of every ray, if `realms` is null.
    ambit_realm realm;
    // Bytes from one origin to the next.
    uint32_t origin_stride;
    // Bytes from one direction to the next.
    uint32_t direction_stride;
    // Bytes from one length to the next.
    uint32_t length_stride;
    // Bytes from one radius to the next.
    uint32_t radius_stride;
    // Bytes from one realm to the next.
    uint32_t realm_stride;
    // `AMBIT_RAYS_TO_ENDS` or 0.
    uint32_t flags;
    // The first origin.
    const void *origins;
    // The first direction, a vector of any length but 0. With `AMBIT_RAYS_TO_ENDS`, the first end
    // point.
    const void *directions;
    // Optional: a length for each ray, in world units, from 0 to infinity.
    const void *lengths;
    // Optional: a radius for each ray; see `radius`.
    const void *radii;
    // Optional: a realm for each ray.
    const ambit_realm *realms;
    // The length of every ray, in world units, if `lengths` is null. It must be above 0;
    // `INFINITY` means no limit. With `AMBIT_RAYS_TO_ENDS` it must be 0.
    double length;
    // The radius of every ray, in world units, if `radii` is null. A ray with a radius is a sphere
    // cast, which is the way to hit entities that are points.
    double radius;
    // An `AMBIT_AXIS_` value: the axis that rays and distances ignore. A 2D vector then holds the
    // other two axes.
    uint32_t ignored_axis;
    // Optional: further options for the queries.
    const ambit_query_options *options;
} ambit_rays;

// A batch of frusta, each a packed array of planes. A plane is four numbers: an inward normal n of
// any length but 0, then d. A point p is inside the plane if dot(n, p) + d >= 0.
typedef struct ambit_frusta {
    // `sizeof(ambit_frusta)`.
    uint32_t struct_size;
    // Frusta in the batch.
    uint32_t count;
    // `AMBIT_FORMAT_FLOAT3` or `AMBIT_FORMAT_DOUBLE3`.
    uint32_t format;
    // The realm of every frustum, if `realms` is null.
    ambit_realm realm;
    // Planes in each frustum, from 1 to `AMBIT_MAX_PLANES`.
    uint32_t plane_count;
    // Bytes from one frustum to the next.
    uint32_t frustum_stride;
    // Bytes from one realm to the next.
    uint32_t realm_stride;
    // No flag is defined yet; must be 0.
    uint32_t flags;
    // The first plane of the first frustum.
    const void *planes;
    // Optional: a realm for each frustum.
    const ambit_realm *realms;
    // Optional: further options for the queries.
    const ambit_query_options *options;
} ambit_frusta;

// =================================================================================================
// Batched spatial queries
// =================================================================================================

// The nearest hit of each ray. Ties go to the lower handle.
#define AMBIT_RAY_FIRST 0

// One hit of each ray, which need not be the nearest. That is enough for line of sight.
#define AMBIT_RAY_ANY 1

// All hits of each ray, nearest first. Ties go to the lower handle.
#define AMBIT_RAY_ALL 2

// Clip-space depth from -1 to 1, as in OpenGL and in Unity's `Camera.projectionMatrix`.
#define AMBIT_DEPTH_MINUS_ONE_TO_ONE 1

// Clip-space depth from 0 to 1, as in Direct3D, Vulkan, Metal and Unreal.
#define AMBIT_DEPTH_ZERO_TO_ONE 2

// Finds, for each sphere, the entities whose shapes overlap it, in no particular order.
//
// Every query sees the world as of the last commit, and counts a shape that only touches as a hit.
// `filter` is optional. `ignore` is optional too, and has one handle per query, of an entity to
// leave out; a dead handle or 0 is allowed. `ambit_query_options.ignore_count` allows several
// handles per query. Shared.
int32_t ambit_query_radius(ambit_world *world,
                           const ambit_spheres *spheres,
                           const ambit_filter *filter,
                           const ambit_entity *ignore,
                           ambit_results *results);

// Finds, for each box, the shapes that overlap it, in no particular order. The other arguments are
// as for `ambit_query_radius`. Shared.
int32_t ambit_query_box(ambit_world *world,
                        const ambit_boxes *boxes,
                        const ambit_filter *filter,
                        const ambit_entity *ignore,
                        ambit_results *results);

// Casts rays. `mode` is an `AMBIT_RAY_` value. A ray that starts inside a shape hits it at
// distance 0. The other arguments are as for `ambit_query_radius`. Shared.
int32_t ambit_query_ray(ambit_world *world,
                        const ambit_rays *rays,
                        uint32_t mode,
                        const ambit_filter *filter,
                        const ambit_entity *ignore,
                        ambit_results *results);

// Finds, for each frustum, the shapes that overlap the volume inside all of its planes, in no
// particular order. The other arguments are as for `ambit_query_radius`. Shared.
int32_t ambit_query_frustum(ambit_world *world,
                            const ambit_frusta *frusta,
                            const ambit_filter *filter,
                            const ambit_entity *ignore,
                            ambit_results *results);

// Finds, for each point, the `k` nearest shapes within `range` (`INFINITY` for no limit), nearest
// first. `k` is at least 1. Distance is to the surface, and 0 inside; ties go to the lower handle.
// The other arguments are as for `ambit_query_radius`. Shared.
int32_t ambit_query_nearest(ambit_world *world,
                            const ambit_points *points,
                            uint32_t k,
                            double range,
                            const ambit_filter *filter,
                            const ambit_entity *ignore,
                            ambit_results *results);

// Makes the six planes of a view-projection matrix, for `ambit_frusta`.
//
// `matrix` is 16 numbers with the translation in elements 12 to 14, which is how Unity, Godot,
// Unreal, GLM and System.Numerics all store theirs. `planes` receives 24 numbers. `format` is
// `AMBIT_FORMAT_FLOAT3` or `AMBIT_FORMAT_DOUBLE3`, for both. `depth` is an `AMBIT_DEPTH_` value,
// with no default. Reversed depth needs no option. A far plane at infinity, or one that is lost in
// the matrix's rounding, is replaced by a copy of the near plane. Shared.
int32_t ambit_frustum_from_matrix(ambit_world *world,
                                  const void *matrix,
                                  uint32_t format,
                                  uint32_t depth,
                                  void *planes);

// =================================================================================================
// All pairs of entities that are close
// =================================================================================================

// Also finds pairs in which both entities are static. Without this flag such pairs are left out,
// unless the filters admit only static entities, either by `ambit_filter.mode` or because the
// archetypes that they admit were all registered as static.
#define AMBIT_PAIRS_STATIC 1

// Which pairs to find.
typedef struct ambit_pairs_desc {
    // `sizeof(ambit_pairs_desc)`.
    uint32_t struct_size;
    // `AMBIT_PAIRS_` flags.
    uint32_t flags;
    // The realm to look in.
    ambit_realm realm;
    // An `AMBIT_AXIS_` value: the axis that distances and offsets ignore.
    uint32_t ignored_axis;
    // Optional: the filter that the first entity of a pair must pass.
    const ambit_filter *first;
    // The filter that the second entity must pass. If this is null, `first` is used for both; give
    // an empty filter to pass any entity.
    const ambit_filter *second;
    // The greatest distance between the two surfaces, in world units; 0 for shapes that touch or
    // overlap.
    double distance;
} ambit_pairs_desc;

// Caller-owned arrays with one element per pair. Every pointer is optional. If there is no array
// and no column, the call only counts and ignores `capacity`.
typedef struct ambit_pairs {
    // `sizeof(ambit_pairs)`.
    uint32_t struct_size;
    // Length of each array.
    uint32_t capacity;
    // An `AMBIT_FORMAT_` value, for `offsets`. A 2D offset holds the two axes that are not
    // ignored, or the axes of the world's plane if none is ignored.
    uint32_t offset_format;
    // Length of `first_columns`.
    uint32_t first_column_count;
    // Length of `second_columns`.
    uint32_t second_column_count;
    // No flag is defined yet; must be 0.
    uint32_t flags;
    // Receives the handles of the first entities.
    ambit_entity *first_entities;
    // Receives the handles of the second entities.
    ambit_entity *second_entities;
    // Receives the user ids of the first entities.
    uint64_t *first_user_ids;
    // Receives the user ids of the second entities.
    uint64_t *second_user_ids;
    // Receives the distances between the surfaces, in world units; 0 for shapes that overlap.
    double *distances;
    // Receives packed vectors from the first entity's centre to the second's.
    void *offsets;
    // Components whose values are delivered for the first entities.
    const ambit_hit_column *first_columns;
    // Components whose values are delivered for the second entities.
    const ambit_hit_column *second_columns;
    // Receives the number of pairs, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_pairs;

// Finds all pairs of entities in a realm whose surfaces are within a distance, as of the last
// commit and in no particular order. Each pair is reported once, even if both of its entities pass
// both filters. Shared.
int32_t ambit_query_pairs(ambit_world *world,
                          const ambit_pairs_desc *desc,
                          ambit_pairs *pairs);

// =================================================================================================
// Contact lists: events for pairs of entities that come close and move apart
// =================================================================================================

// The pairs that began or ended, as parallel arrays in no particular order. The world owns the
// arrays, which are valid until the contact list's next resolve. The caller sets `struct_size`.
typedef struct ambit_contact_events {
    // `sizeof(ambit_contact_events)`.
    uint32_t struct_size;
    // Length of each array. If it is 0, do not read through the pointers.
    uint32_t count;
    // The entity of each pair that passed the first filter. If both entities passed both filters
    // when the pair began, this is the lower handle.
    const ambit_entity *first_entities;
    // The other entity of each pair.
    const ambit_entity *second_entities;
    // The user ids of the first entities, including those that are now dead.
    const uint64_t *first_user_ids;
    // The user ids of the second entities.
    const uint64_t *second_user_ids;
} ambit_contact_events;

// Creates a contact list and stores its id in `*contacts`. A contact list is a pair query that the
// world keeps, so that it can report which pairs begin and end. It is empty until its first
// `ambit_contacts_resolve`. Its filters cannot use `sight`. Exclusive.
int32_t ambit_contacts_create(ambit_world *world,
                              const ambit_pairs_desc *desc,
                              ambit_contacts *contacts);

// Destroys a contact list. Destroying it twice is harmless. Exclusive.
int32_t ambit_contacts_destroy(ambit_world *world, ambit_contacts contacts);

// Finds the contact list's pairs as of the last commit, and works out which have begun and ended
// since its last resolve. A pair ends when its entities move apart, or when either is despawned,
// leaves the realm or stops passing its filter. On failure, the results of the last resolve are
// kept. Exclusive.
int32_t ambit_contacts_resolve(ambit_world *world, ambit_contacts contacts);

// Fills `*events` with the pairs that began at the last resolve. Shared.
int32_t ambit_contacts_get_began(ambit_world *world,
                                 ambit_contacts contacts,
                                 ambit_contact_events *events);

// Fills `*events` with the pairs that ended at the last resolve. A pair has the same first and
// second entity as when it began. Shared.
int32_t ambit_contacts_get_ended(ambit_world *world,
                                 ambit_contacts contacts,
                                 ambit_contact_events *events);

// =================================================================================================
// Interests: creating, resolving and reading them
// =================================================================================================

// Rule 2: the observer owns the entity, or a descendant that is not hidden.
#define AMBIT_REASON_OWNED 1

// Rule 1: the host hid the entity or an ancestor from the observer.
#define AMBIT_REASON_HIDDEN 2

// Rule 3: the host has shown the entity to the observer, or has shown a descendant that is not
// hidden.
#define AMBIT_REASON_SHOWN 3

// Rule 4: the entity fails the interest's filter, or has teams and shares none with the observer.
#define AMBIT_REASON_FILTERED 4

// Rule 5: the entity has a parent, and is seen only if its parent is.
#define AMBIT_REASON_PARENT 5

// Rule 6: the entity is marked global, or is unpositioned and in no realm.
#define AMBIT_REASON_GLOBAL 6

// Rule 7: the entity is in none of the observer's realms.
#define AMBIT_REASON_REALM 7

// Rule 8: the entity is unpositioned, so distance does not apply and it is seen.
#define AMBIT_REASON_UNPOSITIONED 8

// Rule 9: the observer has no viewpoint. This is also the reason for a spectator whose target is
// gone.
#define AMBIT_REASON_NO_VIEWPOINT 9

// Rule 10: the entity is in or out of range. For a trigger, it does or does not overlap.
#define AMBIT_REASON_DISTANCE 10

// The entity left because it was despawned.
#define AMBIT_REASON_DESPAWNED 11

// In an explanation only: the rules say that the observer should see the entity, but it has not
// entered yet. Either the enter budget has delayed it, or the interest has not been resolved since
// the rules began to say so.
#define AMBIT_REASON_WAITING 12

// Rule 4: the entity is private.
#define AMBIT_REASON_PRIVATE 13

// Rule 4: the entity needs a parent and has none. An entity needs a parent if it is marked as
// attached. So does an unpositioned entity that is not global and once had a parent or a position.
#define AMBIT_REASON_DETACHED 14

// Rule 10: the observer is one of the entity's allies, so distance plays no part.
#define AMBIT_REASON_ALLY 15

// The entity left a trigger because the trigger was forgotten, or because the entity that the
// trigger follows has died or has no position.
#define AMBIT_REASON_FORGOTTEN 16

// Rule 10: one of the observer's teams sees the entity through the fog of war.
#define AMBIT_REASON_SIGHT 17

// Lets `ambit_interest_configure` change `AMBIT_VIEWPOINTLESS_NONE` back to
// `AMBIT_VIEWPOINTLESS_ALL`. Without this flag, a `viewpointless` of 0 keeps the old value.
#define AMBIT_CLEAR_VIEWPOINTLESS 4096

// Lets `ambit_interest_configure` remove the enter budget. Without this flag, an `enter_budget` of
// 0 keeps the old budget.
#define AMBIT_CLEAR_ENTER_BUDGET 8192

// Makes `ambit_interest_configure` take `ambit_updates_desc.owner_only` exactly as given. Without
// this flag, a component that was owner-only stays so, and leaving it out of `updates` is an error.
#define AMBIT_CLEAR_OWNER_ONLY 65536

// Makes a restore or a load also rewind what the interest's observers have seen. Use it when the
// interest steers the simulation, as with the senses of monsters. Without it, observers stand for
// network clients, which still know what they were told. It can be given only when the interest is
// created.
#define AMBIT_INTEREST_REWINDS 16384

// Gives the interest fog of war; see `ambit_interest_set_sight`. Its observers need no viewpoint,
// and rule 9 never applies. It can be given only when the interest is created.
#define AMBIT_INTEREST_SIGHT 32768

// An observer that has never had a viewpoint sees everything, or everything in its realm if
// `ambit_observer_set_realms` gave it one.
#define AMBIT_VIEWPOINTLESS_ALL 0

// An observer that has never had a viewpoint sees nothing by position, like an observer whose
// viewpoints were removed.
#define AMBIT_VIEWPOINTLESS_NONE 1

// How `ambit_interest_take_updates` chooses the entities to send to each observer.
//
// For each observer, the interest tracks which of `components` are unsent: changed since they were
// last taken for that observer. An entity with an unsent component is waiting. Each time that
// updates are taken for the observer, the priority of a waiting entity rises by
// `weight * owner_factor / min(1 + (distance / falloff)^2, 256)`.
typedef struct ambit_updates_desc {
    // `sizeof(ambit_updates_desc)`.
    uint32_t struct_size;
    // Length of `components`: at most `AMBIT_MAX_UPDATE_COMPONENTS`.
    uint32_t component_count;
    // Length of `archetypes` and of `costs`.
    uint32_t cost_count;
    // The bytes that an update costs if the entity's archetype is not in `archetypes`. With 0, the
    // cost is the total size of the entity's unsent components, but at least the size of the
    // smallest component in `components`. If `components` is empty as well, the cost is the size
    // of all the entity's components.
    uint32_t default_cost;
    // The components to track. A component becomes unsent when a commit finds its value changed,
    // or adds or removes it. If the list is empty, every entity is always waiting.
    const ambit_component *components;
    // The archetypes that have a cost of their own.
    const ambit_archetype *archetypes;
    // For each of `archetypes`, the bytes that an update costs: at least 1.
    const uint32_t *costs;
    // The distance at which priority rises half as fast, in world units; 0 for a third of each
    // observer's radius.
    double falloff;
    // How many times faster priority rises for an entity that the observer owns: from 1e-9 to 1e9,
    // or 0 for the default of 4.
    double owner_factor;
    // Bit `i` makes `components[i]` owner-only: it is sent only to the observer that owns the
    // entity. When an entity gets an owner, its owner-only components become unsent for that
    // owner. Its value is also missing in the other observers' visible and due lists.
    uint32_t owner_only;
    // Reserved; must be 0.
    uint32_t reserved;
} ambit_updates_desc;

// The options of an interest. `ambit_interest_set_radius` sets the radius and the hysteresis.
typedef struct ambit_interest_desc {
    // `sizeof(ambit_interest_desc)`.
    uint32_t struct_size;
    // An `AMBIT_AXIS_` value: the axis that distances from observers ignore. It does not apply to
    // triggers, which have their own.
    uint32_t ignored_axis;
    // An `AMBIT_VIEWPOINTLESS_` value: what an observer sees before it has had any viewpoint.
    uint32_t viewpointless;
    // The most entities that may enter one observer's view in one resolve by rules 9 and 10; 0 for
    // no limit. The rest wait for later resolves.
    //
    // An entity enters together with its descendants. Such families enter in order until one does
    // not fit, and the first always fits. Entities for which the observer is an ally come first.
    // Within the allies, and within the rest, families are ordered by their root: lowest distance
    // divided by weight, then highest weight, then lowest handle.
    uint32_t enter_budget;
    // Length of `band_distances` and of `band_periods`.
    uint32_t band_count;
    // `AMBIT_INTEREST_` and `AMBIT_CLEAR_` flags.
    uint32_t flags;
    // Optional: entities that fail it are not seen (rule 4).
    const ambit_filter *filter;
    // The outer distance of each update band, in world units and in rising order. Bands make far
    // entities appear less often in `ambit_interest_list_due`. An entity is in the first band
    // whose distance it is within, or else in the last band. A child is in the band of its root
    // ancestor. The first band also holds unpositioned entities, and everything seen by an
    // observer without a viewpoint.
    const double *band_distances;
    // The period of each band, in resolves. An entity is due at least once per period, and exactly
    // once if the period divides the longest period.
    const uint32_t *band_periods;
    // Optional: turns on `ambit_interest_take_updates`, at a cost of 12 bytes for each entity in
    // each observer's view. Reconfiguring keeps track of what is unsent as long as `components`
    // and `owner_only` stay the same. Reconfiguring with null turns updates off.
    const ambit_updates_desc *updates;
} ambit_interest_desc;

// The counters of an interest. The caller sets `struct_size`.
typedef struct ambit_interest_stats {
    // `sizeof(ambit_interest_stats)`.
    uint32_t struct_size;
    // Observers and triggers.
    uint32_t observers;
    // Entities with a spatial field, as of the last commit.
    uint64_t positioned_entities;
    // Entities without a spatial field, as of the last commit.
    uint64_t unpositioned_entities;
    // How many times a resolve has handled an observer that has never had a viewpoint.
    uint64_t viewpointless_answers;
} ambit_interest_stats;

// Why an observer sees an entity or does not. The caller sets `struct_size`.
typedef struct ambit_explanation {
    // `sizeof(ambit_explanation)`.
    uint32_t struct_size;
    // 1 if the entity was in the observer's view at the last resolve, otherwise 0.
    uint32_t seen;
    // An `AMBIT_REASON_` value: the rule that decides, by the present settings and the last
    // commit.
    uint32_t reason;
    // No flag is defined yet. Receives 0.
    uint32_t flags;
    // The distance in world units from the observer's nearest viewpoint in the entity's realm to
    // the entity's surface. It is infinite if there is no such viewpoint, for an unpositioned
    // entity and for a trigger.
    double distance;
} ambit_explanation;

// Creates an interest and stores its id in `*interest`. It starts with a radius of 96 and a
// hysteresis of 12 world units. `desc` may be null. Exclusive.
int32_t ambit_interest_create(ambit_world *world,
                              const ambit_interest_desc *desc,
                              ambit_interest *interest);

// Destroys an interest with its observers and settings. Destroying it twice is harmless.
// Exclusive.
int32_t ambit_interest_destroy(ambit_world *world, ambit_interest interest);

// Replaces the options of an interest. Four options restrict what observers are told, and keep
// their old values if `desc` leaves them zero: the filter, `viewpointless`, the enter budget and
// the owner-only components. Each has an `AMBIT_CLEAR_` flag that lifts it. Like every interest
// setting, the options take effect at the next resolve, without a commit. Exclusive.
int32_t ambit_interest_configure(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_interest_desc *desc);

// Sets how far observers see. An entity enters a view within `radius`, and stays until it is
// beyond `radius + hysteresis`. Both are in world units, and may be 0. Exclusive.
int32_t ambit_interest_set_radius(ambit_world *world,
                                  ambit_interest interest,
                                  double radius,
                                  double hysteresis);

// Works out what each observer sees as of the last commit, and which entities have entered and
// left since the last resolve. On failure, the results of the last resolve are kept. Exclusive.
int32_t ambit_interest_resolve(ambit_world *world, ambit_interest interest);

// Fills `*events` with the entities that entered an observer's view or a trigger at the last
// resolve. Parents come before their children, and siblings come in the order in which they were
// given their parent. The arrays are valid until the interest's next resolve. Shared.
int32_t ambit_interest_get_entered(ambit_world *world,
                                   ambit_interest interest,
                                   ambit_observer observer,
                                   ambit_events *events);

// Fills `*events` with the entities that left an observer's view or a trigger at the last resolve.
// Children come before the parents that they had at the previous resolve. The arrays are valid
// until the interest's next resolve. If you reuse user ids, handle these events before the
// entities that entered. Shared.
int32_t ambit_interest_get_left(ambit_world *world,
                                ambit_interest interest,
                                ambit_observer observer,
                                ambit_events *events);

// Lists all entities in each observer's view, or in each trigger, as of the last resolve. Later
// commits do not change the lists. Shared.
int32_t ambit_interest_list_visible(ambit_world *world,
                                    ambit_interest interest,
                                    const ambit_observer *observers,
                                    uint32_t count,
                                    ambit_results *results);

// Lists the entities in each observer's view that are due for an update, according to
// `ambit_interest_desc.band_distances` and `band_periods`. Distances are measured as of the last
// commit. Without bands, and for a trigger, every entity in the view is due. Shared.
int32_t ambit_interest_list_due(ambit_world *world,
                                ambit_interest interest,
                                const ambit_observer *observers,
                                uint32_t count,
                                ambit_results *results);

// Lists, for each entity, the observers and triggers that saw it at the last resolve.
// `results.user_ids` receives their ids, and `results.entities` receives the entity that was asked
// about. Each call visits every observer, so ask about many entities at once. Shared.
int32_t ambit_interest_list_observers(ambit_world *world,
                                      ambit_interest interest,
                                      const ambit_entity *entities,
                                      uint32_t count,
                                      ambit_results *results,
                                      uint8_t *skipped);

// Stores in `teams`, for each of `count` entities, the mask of the teams that saw it at the last
// resolve. The mask is 0 for an entity that is skipped or was spawned since. The interest needs
// `AMBIT_INTEREST_SIGHT`. Shared.
int32_t ambit_interest_read_fog(ambit_world *world,
                                ambit_interest interest,
                                const ambit_entity *entities,
                                uint32_t count,
                                uint64_t *teams,
                                uint8_t *skipped);

// Reports why an observer does or does not see a committed entity. Straight after a resolve, the
// reason is the one that the resolve used. Shared.
int32_t ambit_interest_explain(ambit_world *world,
                               ambit_interest interest,
                               ambit_observer observer,
                               ambit_entity entity,
                               ambit_explanation *explanation);

// Fills `*stats` with the counters of an interest. Shared.
int32_t ambit_interest_get_stats(ambit_world *world,
                                 ambit_interest interest,
                                 ambit_interest_stats *stats);

// =================================================================================================
// Observers, their viewpoints and settings, and triggers
// =================================================================================================

// An observer's own radius.
#define AMBIT_SETTING_RADIUS 1

// An observer's own hysteresis.
#define AMBIT_SETTING_HYSTERESIS 2

// An entity's own range.
#define AMBIT_SETTING_RANGE 4

// An entity's owner.
#define AMBIT_SETTING_OWNER 8

// An observer's teams.
#define AMBIT_SETTING_TEAMS 16

// An observer's viewpoints, and the record of whether it has ever had one.
#define AMBIT_SETTING_VIEWPOINTS 32

// The target that an observer spectates.
#define AMBIT_SETTING_SPECTATING 64

// Adds observers to an interest. They start with no viewpoint and no team, and see nothing until
// the next resolve. Adding an existing observer changes nothing. Exclusive.
int32_t ambit_observer_add(ambit_world *world,
                           ambit_interest interest,
                           const ambit_observer *observers,
                           uint32_t count);

// Removes observers or triggers. An observer is removed at once, with its view, settings and
// ownerships, and gives no events. The entities in a trigger leave it at the next resolve, and the
// trigger can be read until the resolve after that. `known` is optional, and receives 1 for each
// id that existed and 0 for the rest. Exclusive.
int32_t ambit_observer_forget(ambit_world *world,
                              ambit_interest interest,
                              const ambit_observer *observers,
                              uint32_t count,
                              uint8_t *known);

// Puts one viewpoint of each observer at a fixed point. `observers` has `points.count` elements.
// `viewpoint` is the number of the viewpoint to set, from 0 to `AMBIT_MAX_VIEWPOINTS - 1`. An
// observer sees what is in range of any of its viewpoints. A 2D point holds the two axes that the
// interest does not ignore, or the axes of the world's plane if it ignores none. Exclusive.
int32_t ambit_observer_set_viewpoints(ambit_world *world,
                                      ambit_interest interest,
                                      uint32_t viewpoint,
                                      const ambit_observer *observers,
                                      const ambit_points *points);

// Makes one viewpoint of each observer follow the centre of a positioned entity, even from realm
// to realm. `viewpoint` is as in `ambit_observer_set_viewpoints`.
//
// If the entity dies or loses its position, the viewpoint stays at its last committed position.
// While the entity awaits its first commit, the viewpoint sees nothing by distance, and counts as
// being in an empty realm for rule 7. An observer whose entity is skipped still counts as having
// had a viewpoint, so `AMBIT_VIEWPOINTLESS_ALL` does not show it everything. Exclusive.
int32_t ambit_observer_follow(ambit_world *world,
                              ambit_interest interest,
                              uint32_t viewpoint,
                              const ambit_observer *observers,
                              const ambit_entity *entities,
                              uint32_t count,
                              uint8_t *skipped);

// Removes the viewpoint with the number `viewpoint` from each observer that has it. An observer
// whose last viewpoint is removed sees nothing by position. Exclusive.
int32_t ambit_observer_remove_viewpoints(ambit_world *world,
                                         ambit_interest interest,
                                         uint32_t viewpoint,
                                         const ambit_observer *observers,
                                         uint32_t count);

// Gives each observer its own radius, in world units, in place of the interest's. Exclusive.
int32_t ambit_observer_set_radii(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_observer *observers,
                                 uint32_t count,
                                 const double *radii,
                                 uint32_t stride);

// Gives each observer its own hysteresis, in world units, in place of the interest's. Exclusive.
int32_t ambit_observer_set_hysteresis(ambit_world *world,
                                      ambit_interest interest,
                                      const ambit_observer *observers,
                                      uint32_t count,
                                      const double *hysteresis,
                                      uint32_t stride);

// Sets each observer's team mask, with one bit per team (rules 4 and 10). An observer starts with
// no mask, and then sees only entities that have no team. An observer whose mask is 0 does not see
// those either. Exclusive.
int32_t ambit_observer_set_teams(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_observer *observers,
                                 uint32_t count,
                                 const uint64_t *teams,
                                 uint32_t stride);

// Gives each observer its own realm, in addition to the realms of its viewpoints (rule 7).
// `AMBIT_REALM_NONE` removes it. If the realm is destroyed, it still counts as the observer's
// realm, and is empty. Exclusive.
int32_t ambit_observer_set_realms(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_observer *observers,
                                  uint32_t count,
                                  const ambit_realm *realms,
                                  uint32_t stride);

// Gives each observer a factor that multiplies its radius and every entity's range, but not the
// hysteresis or sight radii. Use more than 1 for a scope, and less than 1 for blindness. A factor
// is 0 or from 1e-9 to 1e9, and the default is 1. Exclusive.
int32_t ambit_observer_set_factors(ambit_world *world,
                                   ambit_interest interest,
                                   const ambit_observer *observers,
                                   uint32_t count,
                                   const double *factors,
                                   uint32_t stride);

// Makes each observer a spectator of a target observer. A spectator sees exactly what its target
// sees, but has its own events and updates. The target may itself be a spectator. A spectator sees
// nothing once its target is forgotten, or if the targets form a cycle or a chain longer than
// `AMBIT_MAX_DEPTH`. To stop spectating, call `ambit_observer_unset` with
// `AMBIT_SETTING_SPECTATING`. Exclusive.
int32_t ambit_observer_spectate(ambit_world *world,
                                ambit_interest interest,
                                const ambit_observer *observers,
                                uint32_t count,
                                const ambit_observer *targets,
                                uint32_t stride);

// Resets settings of observers to their defaults. `settings` is any of `AMBIT_SETTING_RADIUS`,
// `AMBIT_SETTING_HYSTERESIS`, `AMBIT_SETTING_TEAMS`, `AMBIT_SETTING_SPECTATING` and
// `AMBIT_SETTING_VIEWPOINTS`, joined with `|`.
//
// After `AMBIT_SETTING_VIEWPOINTS`, an observer counts as never having had a viewpoint. It then
// sees everything, unless the interest has `AMBIT_VIEWPOINTLESS_NONE` or `AMBIT_INTEREST_SIGHT`.
// Exclusive.
int32_t ambit_observer_unset(ambit_world *world,
                             ambit_interest interest,
                             uint32_t settings,
                             const ambit_observer *observers,
                             uint32_t count);

// Adds or moves spherical triggers. `triggers` has `spheres.count` ids. A trigger holds the
// entities that a radius query with the optional `filter` would find; the interest's rules and
// hysteresis do not apply. Triggers are read and forgotten with the same calls as observers, so a
// trigger and an observer cannot share an id.
//
// An existing trigger keeps its filter if `filter` is null or empty, unless `spheres.flags` has
// `AMBIT_CLEAR_FILTER`.
//
// `askers` and `sweep` in `spheres.options` make triggers follow entities and catch entities that
// pass through. Each call replaces both options. A trigger is empty while the entity that it
// follows is dead or unpositioned. Exclusive.
int32_t ambit_trigger_set_spheres(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_observer *triggers,
                                  const ambit_spheres *spheres,
                                  const ambit_filter *filter);

// As `ambit_trigger_set_spheres`, for boxes. Exclusive.
int32_t ambit_trigger_set_boxes(ambit_world *world,
                                ambit_interest interest,
                                const ambit_observer *triggers,
                                const ambit_boxes *boxes,
                                const ambit_filter *filter);

// =================================================================================================
// The settings that an interest keeps per entity
// =================================================================================================

// No override: the other rules decide whether the observer sees the entity.
#define AMBIT_OVERRIDE_NONE 0

// The observer sees the entity and its ancestors, anywhere (rule 3).
#define AMBIT_OVERRIDE_SHOW 1

// The observer sees neither the entity nor its descendants, even if it owns them (rule 1).
#define AMBIT_OVERRIDE_HIDE 2

// Makes each observer the owner of the corresponding entity, replacing any earlier owner. An owner
// sees its entity anywhere, unless the entity is hidden from it (rule 2). Exclusive.
int32_t ambit_interest_set_owners(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_entity *entities,
                                  uint32_t count,
                                  const ambit_observer *observers,
                                  uint32_t stride,
                                  uint8_t *skipped);

// Shows each entity to the corresponding observer, hides it, or removes such an override. `mode`
// is an `AMBIT_OVERRIDE_` value, and replaces any earlier override for that entity and observer.
// Exclusive.
int32_t ambit_interest_set_overrides(ambit_world *world,
                                     ambit_interest interest,
                                     uint32_t mode,
                                     const ambit_entity *entities,
                                     uint32_t count,
                                     const ambit_observer *observers,
                                     uint32_t stride,
                                     uint8_t *skipped);

// Sets each entity's team mask, so that only observers in one of those teams see it (rule 4). The
// default mask has all bits set, which means that the entity has no team. Exclusive.
int32_t ambit_interest_set_teams(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_entity *entities,
                                 uint32_t count,
                                 const uint64_t *teams,
                                 uint32_t stride,
                                 uint8_t *skipped);

// Gives each entity a living parent, or no parent with 0. A child is seen only if its parent is
// (rule 5). The link takes effect once both entities are committed, and ends when either is
// despawned. An unpositioned entity that has had a parent is not seen without one, unless it is
// global (rule 4).
//
// The batch applies in order. The whole call fails if any step would make a cycle or exceed
// `AMBIT_MAX_DEPTH`. With `skipped`, an element whose parent is dead is skipped too. Exclusive.
int32_t ambit_interest_set_parents(ambit_world *world,
                                   ambit_interest interest,
                                   const ambit_entity *entities,
                                   uint32_t count,
                                   const ambit_entity *parents,
                                   uint32_t stride,
                                   uint8_t *skipped);

// Sets whether each entity is global: 1 or 0. A global entity is seen from every realm and at any
// distance (rule 6). Exclusive.
int32_t ambit_interest_set_global(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_entity *entities,
                                  uint32_t count,
                                  const uint8_t *global,
                                  uint32_t stride,
                                  uint8_t *skipped);

// Gives each entity its own range, in world units. Observers see the entity within this range in
// place of their radius (rule 10). The observer's hysteresis still applies. Exclusive.
int32_t ambit_interest_set_ranges(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_entity *entities,
                                  uint32_t count,
                                  const double *ranges,
                                  uint32_t stride,
                                  uint8_t *skipped);

// Sets whether each entity is private: 1 or 0. A private entity is seen only by observers that own
// it or are shown it, as rules 2 and 3 describe (rule 4). Exclusive.
int32_t ambit_interest_set_private(ambit_world *world,
                                   ambit_interest interest,
                                   const ambit_entity *entities,
                                   uint32_t count,
                                   const uint8_t *is_private,
                                   uint32_t stride,
                                   uint8_t *skipped);

// Sets whether each entity is attached: 1 or 0. An attached entity is not seen while it has no
// parent (rule 4). Exclusive.
int32_t ambit_interest_set_attached(ambit_world *world,
                                    ambit_interest interest,
                                    const ambit_entity *entities,
                                    uint32_t count,
                                    const uint8_t *attached,
                                    uint32_t stride,
                                    uint8_t *skipped);

// Sets each entity's mask of allied teams, which is 0 by default. An observer whose team mask
// shares a bit with it sees the entity at any distance within the realm. Other observers see the
// entity only in range (rule 10). Exclusive.
int32_t ambit_interest_set_allies(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_entity *entities,
                                  uint32_t count,
                                  const uint64_t *allies,
                                  uint32_t stride,
                                  uint8_t *skipped);

// Makes each entity reveal the fog of war within a radius, in world units, for a mask of teams. A
// mask of 0 takes the entity's sight away. The interest needs `AMBIT_INTEREST_SIGHT`.
//
// The teams see what a radius query from the entity's centre would find, and keep seeing it within
// the interest's hysteresis. A team does not see an entity that fails the interest's filter, is
// private, or belongs only to other teams, nor the descendants of such an entity. An observer sees
// what any of its teams sees (rule 10). Exclusive.
int32_t ambit_interest_set_sight(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_entity *entities,
                                 uint32_t count,
                                 const double *radii,
                                 uint32_t radius_stride,
                                 const uint64_t *teams,
                                 uint32_t team_stride,
                                 uint8_t *skipped);

// Sets each entity's weight, from 1e-9 to 1e9; the default is 1. The weight multiplies the
// priority of the entity's updates, and divides its distance when the enter budget orders
// entities. Exclusive.
int32_t ambit_interest_set_weights(ambit_world *world,
                                   ambit_interest interest,
                                   const ambit_entity *entities,
                                   uint32_t count,
                                   const double *weights,
                                   uint32_t stride,
                                   uint8_t *skipped);

// Removes each entity's own range, its owner, or both. `settings` is any of `AMBIT_SETTING_RANGE`
// and `AMBIT_SETTING_OWNER`, joined with `|`. Exclusive.
int32_t ambit_interest_unset(ambit_world *world,
                             ambit_interest interest,
                             uint32_t settings,
                             const ambit_entity *entities,
                             uint32_t count,
                             uint8_t *skipped);

// =================================================================================================
// Updates: choosing which changes fit in each observer's packet
// =================================================================================================

// Limits the number of entities by `ambit_budget.count` or `counts`.
#define AMBIT_BUDGET_COUNT 1

// Limits the number of bytes by `ambit_budget.size` or `sizes`.
#define AMBIT_BUDGET_SIZE 2

// Limits the updates that each observer gets from one `ambit_interest_take_updates`. A limit
// applies only if its flag is set, so 0 is a real limit and does not mean unlimited.
typedef struct ambit_budget {
    // `sizeof(ambit_budget)`.
    uint32_t struct_size;
    // `AMBIT_BUDGET_` flags.
    uint32_t flags;
    // The most entities per observer, if `counts` is null.
    uint32_t count;
    // The most bytes per observer, if `sizes` is null. An observer's first entity always fits.
    uint32_t size;
    // Bytes from one count to the next.
    uint32_t count_stride;
    // Bytes from one size to the next.
    uint32_t size_stride;
    // Optional: the most entities for each observer of the batch.
    const uint32_t *counts;
    // Optional: the most bytes for each observer of the batch.
    const uint32_t *sizes;
} ambit_budget;

// Lists the entities to send to each observer now. The interest needs
// `ambit_interest_desc.updates`. The candidates are the living entities that the observer saw at
// the last resolve and that are waiting, as `ambit_updates_desc` describes. They are taken by
// highest priority, with ties by handle, until one does not fit the budget. Taken entities count
// as sent, and their priority returns to 0. A null `budget` means no limit.
//
// `masks` is optional, and has `results.capacity` elements. It receives each entity's unsent
// components, with bit `i` for `ambit_updates_desc.components[i]`. For an entity that has just
// entered, those are all the components that the observer may be sent. In `results.columns`, an
// owner-only component is missing for every observer but the entity's owner.
//
// An observer may appear only once in `observers`. `results` needs at least one array or column,
// and room for the most entities that the budget allows. If there is too little room, nothing is
// taken, and `results.total` receives the capacity needed. Exclusive.
int32_t ambit_interest_take_updates(ambit_world *world,
                                    ambit_interest interest,
                                    const ambit_observer *observers,
                                    uint32_t count,
                                    const ambit_budget *budget,
                                    ambit_results *results,
                                    uint32_t *masks);

// Marks all components of each entity as unsent again for the corresponding observer, as after a
// lost packet. An entity is ignored if it is dead, or if the observer did not see it at the last
// resolve. Exclusive.
int32_t ambit_interest_return_updates(ambit_world *world,
                                      ambit_interest interest,
                                      const ambit_entity *entities,
                                      uint32_t count,
                                      const ambit_observer *observers,
                                      uint32_t stride);

// =================================================================================================
// Tiers and schedules
// =================================================================================================

// A special period for a tier: its entities never run, and no time accumulates for them.
#define AMBIT_PERIOD_NEVER 0xFFFFFFFFu

// The tiers of a world. A tier is a rate at which schedules run entities, and each grid cell has
// one tier. Tiers claim cells by distance from the points of `ambit_tiers_set_viewpoints`, or by
// the boxes of `ambit_tiers_paint`. A cell takes the most frequent tier that claims it, or else
// the default tier. Unpositioned entities run in the most frequent tier. A new world has one tier,
// with a period of 1.
typedef struct ambit_tiers_desc {
    // `sizeof(ambit_tiers_desc)`.
    uint32_t struct_size;
    // Length of `periods`, and of `distances` if that is given; at least 1.
    uint32_t count;
    // The index of the tier for cells that no tier claims.
    uint32_t default_tier;
    // No flag is defined yet; must be 0.
    uint32_t flags;
    // For each tier, the ticks from one run to the next, at least 1, or `AMBIT_PERIOD_NEVER`.
    const uint32_t *periods;
    // Optional. Each tier claims the cells that come within its distance of a viewpoint, in world
    // units along the axes that are not flat.
    const double *distances;
    // In world units. An occupied cell that a tier has claimed by distance stays claimed until it
    // is this much beyond the tier's distance.
    double hysteresis;
} ambit_tiers_desc;

// The realm never sleeps. The default.
#define AMBIT_SLEEP_NEVER 0

// The realm sleeps while none of the points of `ambit_tiers_set_viewpoints` is in it.
#define AMBIT_SLEEP_UNWATCHED 1

// The realm sleeps.
#define AMBIT_SLEEP_ALWAYS 2

// Divides each plan into phases, so that jobs that run at the same time are far apart in space;
// see `ambit_schedule_desc.reach`.
#define AMBIT_SCHEDULE_CHECKERBOARD 1

// A schedule: a selection whose entities run as often as their tiers say.
typedef struct ambit_schedule_desc {
    // `sizeof(ambit_schedule_desc)`.
    uint32_t struct_size;
    // `AMBIT_SCHEDULE_` flags.
    uint32_t flags;
    // The entities to run, and their columns. The selection is copied. If its realm is later
    // destroyed, nothing runs.
    const ambit_selection *selection;
    // With `AMBIT_SCHEDULE_CHECKERBOARD`, how far a job may reach from its entities to touch
    // others, in world units; otherwise 0. As of the last commit, no entity is within this
    // distance of the entities of two jobs in the same phase. The guarantee excludes unpositioned
    // entities and entities wider than a cell, which run in a last phase of one job.
    double reach;
} ambit_schedule_desc;

// The work of one tick of a schedule. Run the phases in order, and the jobs of a phase in any
// order or at once. Without a checkerboard there is at most one phase. The caller sets
// `struct_size`.
typedef struct ambit_plan {
    // `sizeof(ambit_plan)`.
    uint32_t struct_size;
    // Phases, none of them empty.
    uint32_t phase_count;
    // Jobs in all phases, numbered from 0.
    uint32_t job_count;
    // Chunks in all jobs.
    uint32_t chunk_count;
    // `phase_count + 1` job numbers: phase `p` has the jobs from element `p` up to element
    // `p + 1`. The world owns them, until the schedule next advances.
    const uint32_t *phase_starts;
    // Entities that are due.
    uint64_t entity_count;
} ambit_plan;

// Replaces the tiers. It fails while a box from `ambit_tiers_paint` names a tier that would no
// longer exist. Like every tier setting, it takes effect when a schedule next advances. Exclusive.
int32_t ambit_tiers_configure(ambit_world *world, const ambit_tiers_desc *desc);

// Replaces all the viewpoints that tiers measure distance from. Exclusive.
int32_t ambit_tiers_set_viewpoints(ambit_world *world, const ambit_points *points);

// Assigns tiers to regions, replacing all boxes from earlier calls. Each box claims the cells that
// it touches for one tier. `tiers` has the index of that tier for each box. Exclusive.
int32_t ambit_tiers_paint(ambit_world *world,
                          const ambit_boxes *boxes,
                          const uint32_t *tiers,
                          uint32_t stride);

// Sets when a realm sleeps: an `AMBIT_SLEEP_` value. Schedules run none of the entities in a
// sleeping realm, and no time accumulates for them. Queries and interests are not affected.
// Exclusive.
int32_t ambit_realm_set_sleep(ambit_world *world, ambit_realm realm, uint32_t sleep);

// Creates a schedule and stores its id in `*schedule`. Exclusive.
int32_t ambit_schedule_create(ambit_world *world,
                              const ambit_schedule_desc *desc,
                              ambit_schedule *schedule);

// Destroys a schedule. Destroying it twice is harmless. Exclusive.
int32_t ambit_schedule_destroy(ambit_world *world, ambit_schedule schedule);

// Advances a schedule by one tick of length `step`, in the host's unit of time, and fills `*plan`
// with the work that is due. The step is added to the elapsed time of every committed entity that
// matches the selection and is in a tier that runs. Entities in the plan count as having run,
// whether or not the host fetches their chunks. The previous plan becomes invalid even if memory
// runs out, in which case no time is added. Exclusive.
int32_t ambit_schedule_advance(ambit_world *world,
                               ambit_schedule schedule,
                               double step,
                               ambit_plan *plan);

// Yields the chunks of `job_count` jobs of the current plan, starting at `first_job`. Each chunk
// has the elapsed time of its entities. A commit makes the plan invalid. Shared.
int32_t ambit_schedule_get_chunks(ambit_world *world,
                                  ambit_schedule schedule,
                                  uint32_t first_job,
                                  uint32_t job_count,
                                  ambit_chunks *chunks);

// =================================================================================================
// Snapshots and checksums
// =================================================================================================

// Creates an empty snapshot and stores its id in `*snapshot`. A snapshot is a copy of the world's
// state that is kept inside the world, as for rollback. Snapshots count towards the memory budget,
// and no restore or load changes them. Exclusive.
int32_t ambit_snapshot_create(ambit_world *world, ambit_snapshot *snapshot);

// Destroys a snapshot. Destroying it twice is harmless. Exclusive.
int32_t ambit_snapshot_destroy(ambit_world *world, ambit_snapshot snapshot);

// Replaces a snapshot's contents with the world's state, copying only what differs. Call it
// straight after a commit: it fails while a write, a chunk fetched for writing, a request, a spawn
// or a reserved handle awaits a commit. If memory runs out, the snapshot is left empty. Exclusive.
int32_t ambit_snapshot_take(ambit_world *world, ambit_snapshot snapshot);

// Puts the world back as it was when a snapshot was taken. The same calls then give the same
// results, bit for bit, and issue the same handles and ids. The exception is what observers have
// been told, which is rewound only in an interest with `AMBIT_INTEREST_REWINDS`.
//
// Components, tags, archetypes and sets that were registered after the snapshot stay registered,
// and are empty. Everything that awaits a commit is dropped, and all chunks, plans and event
// arrays become invalid. Exclusive.
int32_t ambit_snapshot_restore(ambit_world *world, ambit_snapshot snapshot);

// Hashes only the values of `ambit_checksum_desc.components`. If that list is empty, no values are
// hashed.
#define AMBIT_CHECKSUM_COMPONENTS 1

// Limits a checksum to some entities or components, to help find where two worlds differ.
typedef struct ambit_checksum_desc {
    // `sizeof(ambit_checksum_desc)`.
    uint32_t struct_size;
    // `AMBIT_CHECKSUM_` flags.
    uint32_t flags;
    // Length of `components`.
    uint32_t component_count;
    // Reserved; must be 0.
    uint32_t reserved;
    // With `AMBIT_CHECKSUM_COMPONENTS`, the components whose values count.
    const ambit_component *components;
    // Optional: only the entities that pass it count.
    const ambit_filter *filter;
} ambit_checksum_desc;

// Stores in `*checksum` a hash of the committed entities: their handles, user ids, archetypes,
// partitions, sets, realms and the component bytes last written. It hashes what was registered by
// name, so it does not depend on the order of registration, nor on the platform or the grid.
// `desc` may be null. Exclusive.
int32_t ambit_world_checksum(ambit_world *world,
                             const ambit_checksum_desc *desc,
                             uint64_t *checksum);

// =================================================================================================
// Saves, exports and imports
// =================================================================================================

// A caller-owned buffer for a save or an export. With a capacity of 0, `bytes` may be null.
typedef struct ambit_bytes {
    // `sizeof(ambit_bytes)`.
    uint32_t struct_size;
    // No flag is defined yet; must be 0.
    uint32_t flags;
    // Receives the bytes. They are valid only if all of them fit.
    void *bytes;
    // Bytes in `bytes`.
    uint64_t capacity;
    // Receives the bytes needed, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_bytes;

// Writes the world's state and everything that is registered, as bytes that are the same on every
// platform. Like `ambit_snapshot_take`, it fails while anything awaits a commit. Exclusive.
int32_t ambit_world_save(ambit_world *world, ambit_bytes *bytes);

// Discards the component's saved values. Its name stays registered, so that a filter or a schedule
// that refers to it still loads. If another component is renamed to that name, the dropped
// component is registered with ` (dropped)` appended.
#define AMBIT_CONVERT_DROP 1

// If the component's size has changed, each value keeps its leading bytes and takes any further
// bytes from the component's default.
#define AMBIT_CONVERT_KEEP_BYTES 2

// Tells a load or an import how a component has changed since the save was written. A conversion
// for a component that the save lacks is checked, but has no effect. A component that is resized
// or given new values loses its history. This struct never grows.
typedef struct ambit_conversion {
    // The component's name in the save.
    const char *name;
    // Optional: the component's name in this world, if it has been renamed.
    const char *new_name;
    // Optional: the entities that get new values, by their handles in the save. If the component's
    // size has changed, list every entity that has it, unless `how` is `AMBIT_CONVERT_KEEP_BYTES`.
    const ambit_entity *entities;
    // A value for each of `entities`. The world must already have the component registered, and
    // the values have its registered size. A spatial field in a value must hold a valid shape,
    // which replaces the saved shape even if that was invalid.
    const void *values;
    // An `AMBIT_CONVERT_` value, or 0.
    uint32_t how;
    // Length of `entities` and of `values`.
    uint32_t count;
    // Bytes from one value to the next.
    uint32_t value_stride;
    // Reserved; must be 0.
    uint32_t reserved;
} ambit_conversion;

// What to load.
typedef struct ambit_load_desc {
    // `sizeof(ambit_load_desc)`.
    uint32_t struct_size;
    // No flag is defined yet; must be 0.
    uint32_t flags;
    // A save of a whole world.
    const void *bytes;
    // Bytes in `bytes`.
    uint64_t size;
    // Length of `conversions`.
    uint32_t conversion_count;
    // Optional: the components that have been dropped, renamed or resized.
    const ambit_conversion *conversions;
} ambit_load_desc;

// Replaces the world's state with a save, as `ambit_snapshot_restore` does with a snapshot. Entity
// handles stay as saved, and so do the ids of realms, interests, contact lists and schedules.
// Components, tags, archetypes and sets are matched by name, and any that the world lacks are
// registered. Any bytes at all are safe to pass; set a memory budget to limit what untrusted bytes
// can allocate. Exclusive.
int32_t ambit_world_load(ambit_world *world, const ambit_load_desc *desc);

// Also exports each entity's descendants, according to the parents set in the exported interests.
#define AMBIT_EXPORT_DESCENDANTS 1

// What to export in addition to the entities' components, user ids, partitions and sets.
typedef struct ambit_export_desc {
    // `sizeof(ambit_export_desc)`.
    uint32_t struct_size;
    // `AMBIT_EXPORT_` flags.
    uint32_t flags;
    // Length of `interests`. With 0, all interests are exported, in the order of their creation.
    uint32_t interest_count;
    // Length of `observers`.
    uint32_t observer_count;
    // The interests whose settings for the entities are exported. A child that is exported without
    // its parent is not seen after the import until it is given a parent.
    const ambit_interest *interests;
    // Observers of those interests to export too. Each takes along its settings, its view as of
    // the last resolve, and the entities that it follows, owns, is shown or has hidden from it.
    // The export refers to those entities by user id, so each needs a user id other than 0. The
    // observers stay in this world until the host forgets them.
    const ambit_observer *observers;
} ambit_export_desc;

// Writes committed entities, each once, in the format of a save. The export has the latest values
// of their components, and their partitions and sets as of the last commit. The call fails if any
// entity's shape is invalid. `desc` may be null. Exclusive.
int32_t ambit_entity_export(ambit_world *world,
                            const ambit_export_desc *desc,
                            const ambit_entity *entities,
                            uint32_t count,
                            ambit_bytes *bytes,
                            uint8_t *skipped);

// If an entity in the world has the same user id as an imported entity, updates the existing
// entity and spawns nothing. The existing entity keeps its handle and stays in every view.
// 
// It takes the imported interest settings, and the values of components that it already has, at
// once. It takes the imported archetype, other values, partitions, sets and realm at the next
// commit. It keeps an owner or an override that the import does not mention. If the imported
// entity's parent was left out of the export, the existing entity keeps its own parent, provided
// that the two parents have the same user id.
// 
// The imported user ids must all differ, and none may be 0, which is the user id of every entity
// that was spawned without one.
#define AMBIT_IMPORT_MERGE 1

// Discards saved interest settings that match no interest of this world, which may make private
// entities public. Without this flag, such settings are an error.
#define AMBIT_IMPORT_DROP_UNMATCHED 2

// What to import, and where to.
typedef struct ambit_import_desc {
    // `sizeof(ambit_import_desc)`.
    uint32_t struct_size;
    // `AMBIT_IMPORT_` flags.
    uint32_t flags;
    // If the saved entities are all in one realm, the realm to put them in. With 0 and
    // `AMBIT_IMPORT_MERGE`, they keep their saved realm id if this world has that realm.
    //
    // If the entities are in several realms, this must be 0, and they keep their saved realm ids,
    // which must exist. With 0, observers that are imported without any entity also keep their
    // realm ids. `from_realms` and `to_realms` give full control.
    ambit_realm realm;
    // Length of `interests`: at most the number of interests in the export or the save.
    uint32_t interest_count;
    // Optional: for each saved interest, in the saved order, the interest of this world that takes
    // its settings, or 0 to discard them. Without this list, interests are matched in the order of
    // their creation.
    const ambit_interest *interests;
    // Optional: limits the entities among which user ids are looked up, for a merge and for
    // imported observers. Such an import visits every entity that passes. If several have the same
    // user id, the lowest handle is used.
    const ambit_filter *filter;
    // An export, or a save of a whole world.
    const void *bytes;
    // Bytes in `bytes`.
    uint64_t size;
    // Length of `from_realms` and of `to_realms`.
    uint32_t realm_count;
    // Reserved; must be 0.
    uint32_t reserved;
    // Optional, in place of `realm`: saved realm ids, including every realm that holds a saved
    // entity or observer.
    const ambit_realm *from_realms;
    // For each of `from_realms`, the realm of this world that it maps to. Several may map to the
    // same realm.
    const ambit_realm *to_realms;
    // Length of `conversions`.
    uint32_t conversion_count;
    // Optional: the components that have been dropped, renamed or resized.
    const ambit_conversion *conversions;
} ambit_import_desc;

// Caller-owned parallel arrays that map saved handles to new handles. If both are null, `capacity`
// is ignored.
typedef struct ambit_imported {
    // `sizeof(ambit_imported)`.
    uint32_t struct_size;
    // Length of each array.
    uint32_t capacity;
    // Optional. Receives the handle that each entity had when it was saved.
    ambit_entity *old_entities;
    // Optional. Receives the handle that each entity has in this world.
    ambit_entity *new_entities;
    // Receives the number of entities, on success and on `AMBIT_ERROR_TOO_SMALL`, in which case
    // nothing is imported.
    uint64_t total;
} ambit_imported;

// Spawns the entities of an export or a save, with new handles. Registered names are matched as in
// `ambit_world_load`. The entities appear in queries, and enter their sets, at the next commit.
// The host must rewrite any handles that are stored inside components, using `imported`, which may
// be null.
//
// Nothing is imported if any entity has an invalid shape, or has a sight radius for an interest
// that lacks `AMBIT_INTEREST_SIGHT`.
//
// Exported observers are added, and must not exist already. Their next resolve reports only how
// their views differ from the exported views. An entity that they saw and that this world lacks
// leaves with `AMBIT_REASON_DESPAWNED` and a handle of 0. An entity that was hidden from an
// observer stays hidden, whichever of the two is imported first. Exclusive.
int32_t ambit_entity_import(ambit_world *world,
                            const ambit_import_desc *desc,
                            ambit_imported *imported);

// =================================================================================================
// Finding ids and names, and reading back what was registered or created
// =================================================================================================

// The ids of realms.
#define AMBIT_KIND_REALM 1

// The ids of components.
#define AMBIT_KIND_COMPONENT 2

// The ids of tags.
#define AMBIT_KIND_TAG 3

// The ids of archetypes.
#define AMBIT_KIND_ARCHETYPE 4

// The ids of sets.
#define AMBIT_KIND_SET 5

// The ids of interests.
#define AMBIT_KIND_INTEREST 6

// The ids of schedules.
#define AMBIT_KIND_SCHEDULE 7

// The ids of snapshots.
#define AMBIT_KIND_SNAPSHOT 8

// The ids of contact lists.
#define AMBIT_KIND_CONTACTS 9

// A caller-owned buffer for ids. With a capacity of 0, `ids` may be null.
typedef struct ambit_ids {
    // `sizeof(ambit_ids)`.
    uint32_t struct_size;
    // Length of `ids`.
    uint32_t capacity;
    // Receives the ids.
    ambit_id *ids;
    // Receives the number of ids, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_ids;

// Lists the world's ids of one kind, which is an `AMBIT_KIND_` value. Interests come in the same
// order as in a save. Shared.
int32_t ambit_world_list_ids(ambit_world *world, uint32_t kind, ambit_ids *ids);

// Looks up a component, tag, archetype or set by name, and stores its id in `*id`. `kind` is an
// `AMBIT_KIND_` value. A name that is not registered gives `AMBIT_ERROR_UNKNOWN`. Shared.
int32_t ambit_name_find(ambit_world *world, uint32_t kind, const char *name, ambit_id *id);

// Stores in `*name` a pointer to the name of a component, tag, archetype or set. The world owns
// the text, which is valid until the world is destroyed. Shared.
int32_t ambit_name_get(ambit_world *world, ambit_id id, const char **name);

// Fills `*desc` with the descriptor that would register the component again. The caller sets
// `struct_size`.
//
// The following also holds for the other describe functions below. The world owns the memory that
// the filled descriptor points to. That memory is valid until the next `ambit_world_trim`, or the
// next such call on the same world pointer or stage. Describing a component or a realm does not
// invalidate earlier descriptors. Shared.
int32_t ambit_component_describe(ambit_world *world,
                                 ambit_component component,
                                 ambit_component_desc *desc);

// As `ambit_component_describe`, for an archetype. Shared.
int32_t ambit_archetype_describe(ambit_world *world,
                                 ambit_archetype archetype,
                                 ambit_archetype_desc *desc);

// As `ambit_component_describe`, for the grid of a realm. `flags` receives the world's plane, and
// `cell_size` receives 0 if Ambit chooses the size. Shared.
int32_t ambit_realm_describe(ambit_world *world, ambit_realm realm, ambit_grid_desc *grid);

// As `ambit_component_describe`, for the options of an interest. Shared.
int32_t ambit_interest_describe(ambit_world *world,
                                ambit_interest interest,
                                ambit_interest_desc *desc);

// As `ambit_component_describe`, for a contact list. Shared.
int32_t ambit_contacts_describe(ambit_world *world,
                                ambit_contacts contacts,
                                ambit_pairs_desc *desc);

// As `ambit_component_describe`, for a schedule. Shared.
int32_t ambit_schedule_describe(ambit_world *world,
                                ambit_schedule schedule,
                                ambit_schedule_desc *desc);

// As `ambit_component_describe`, for the tiers. Shared.
int32_t ambit_tiers_describe(ambit_world *world, ambit_tiers_desc *desc);

// As `ambit_component_describe`, for the points of `ambit_tiers_set_viewpoints`. They are packed,
// in `AMBIT_FORMAT_DOUBLE3`, and `realms` has the realm of each. Shared.
int32_t ambit_tiers_describe_viewpoints(ambit_world *world, ambit_points *points);

// As `ambit_component_describe`, for the boxes of `ambit_tiers_paint`. They are packed, in
// `AMBIT_FORMAT_DOUBLE3` and `AMBIT_LAYOUT_MIN_MAX`, and `realms` has the realm of each. `*tiers`
// receives a pointer to the tier index of each. Shared.
int32_t ambit_tiers_describe_paint(ambit_world *world,
                                   ambit_boxes *boxes,
                                   const uint32_t **tiers);

// Stores in `*sleep` the `AMBIT_SLEEP_` value of a realm. Shared.
int32_t ambit_realm_get_sleep(ambit_world *world, ambit_realm realm, uint32_t *sleep);

// =================================================================================================
// Reading back the settings of an interest's observers and entities
// =================================================================================================

// Stores an interest's radius in `*radius` and its hysteresis in `*hysteresis`, in world units.
// Shared.
int32_t ambit_interest_get_radius(ambit_world *world,
                                  ambit_interest interest,
                                  double *radius,
                                  double *hysteresis);

// Caller-owned arrays for the interest settings of a batch of entities, with one element per
// entity. Every pointer is optional.
typedef struct ambit_entity_settings {
    // `sizeof(ambit_entity_settings)`.
    uint32_t struct_size;
    // No flag is defined yet; must be 0.
    uint32_t flags;
    // Receives `AMBIT_SETTING_RANGE` if the entity has its own range, joined with
    // `AMBIT_SETTING_OWNER` if it has an owner.
    uint32_t *settings;
    // Receives the owners, or 0.
    ambit_observer *owners;
    // Receives the team masks.
    uint64_t *teams;
    // Receives the parents, or 0.
    ambit_entity *parents;
    // Receives 1 for an entity that is marked global, otherwise 0.
    uint8_t *is_global;
    // Receives the ranges, or 0.
    double *ranges;
    // Receives 1 for an entity that is private, otherwise 0.
    uint8_t *is_private;
    // Receives 1 for an entity that is attached, otherwise 0.
    uint8_t *is_attached;
    // Receives the masks of allied teams.
    uint64_t *allies;
    // Receives the weights.
    double *weights;
    // Receives the sight radii, or 0.
    double *sight_radii;
    // Receives the masks of the teams for which the entities reveal the fog of war, or 0.
    uint64_t *sight_teams;
} ambit_entity_settings;

// Reads the settings that entities have in an interest. For overrides, use
// `ambit_observer_describe`. Shared.
int32_t ambit_interest_get_settings(ambit_world *world,
                                    ambit_interest interest,
                                    const ambit_entity *entities,
                                    uint32_t count,
                                    const ambit_entity_settings *settings,
                                    uint8_t *skipped);

// Lists the observers and triggers of an interest. Their ids go to `results.user_ids`, and
// `results.entities` receives 0. Shared.
int32_t ambit_observer_list(ambit_world *world,
                            ambit_interest interest,
                            ambit_results *results);

// One viewpoint of an observer. This struct never grows.
typedef struct ambit_viewpoint {
    // The number of the viewpoint, below `AMBIT_MAX_VIEWPOINTS`.
    uint32_t viewpoint;
    // Its realm as of the last commit, or `AMBIT_REALM_NONE` while it follows an entity that is
    // not committed.
    ambit_realm realm;
    // The entity that it follows, or 0.
    ambit_entity follows;
    // Where it is, as of the last commit.
    double point[3];
} ambit_viewpoint;

// An observer, not a trigger.
#define AMBIT_TRIGGER_NONE 0

// A trigger that is a sphere.
#define AMBIT_TRIGGER_SPHERE 1

// A trigger that is a box.
#define AMBIT_TRIGGER_BOX 2

// The settings of an observer or a trigger. The caller sets `struct_size`.
typedef struct ambit_observer_settings {
    // `sizeof(ambit_observer_settings)`.
    uint32_t struct_size;
    // An `AMBIT_TRIGGER_` value.
    uint32_t trigger;
    // Which of `AMBIT_SETTING_RADIUS`, `AMBIT_SETTING_HYSTERESIS` and `AMBIT_SETTING_SPECTATING`
    // it has.
    uint32_t settings;
    // Its own realm, or `AMBIT_REALM_NONE`.
    ambit_realm realm;
    // Length of `viewpoints`.
    uint32_t viewpoint_count;
    // Length of `overridden` and of `modes`.
    uint32_t override_count;
    // For a spherical trigger, an `AMBIT_AXIS_` value. For a box trigger it is 0: `min` and `max`
    // hold the lowest and the highest `double` along an ignored axis, and on an unbounded side.
    uint32_t ignored_axis;
    // Its viewpoints.
    const ambit_viewpoint *viewpoints;
    // The living entities that are shown to the observer or hidden from it.
    const ambit_entity *overridden;
    // An `AMBIT_OVERRIDE_` value for each of `overridden`.
    const uint32_t *modes;
    // The filter of a trigger, otherwise null.
    const ambit_filter *filter;
    // Its team mask, or 0 if it has none.
    uint64_t teams;
    // An observer's own radius, or the radius of a spherical trigger; otherwise 0.
    double radius;
    // Its own hysteresis, or 0.
    double hysteresis;
    // The minimum corner of a box trigger, or the centre of a spherical trigger.
    double min[3];
    // The maximum corner of a box trigger, or the centre of a spherical trigger.
    double max[3];
    // 1 if it has been given a team mask, otherwise 0.
    uint32_t has_teams;
    // 1 if it has ever had a viewpoint, otherwise 0.
    uint32_t had_viewpoint;
    // The factor from `ambit_observer_set_factors`.
    double factor;
    // With `AMBIT_SETTING_SPECTATING`, the observer that it spectates. Once that target has been
    // forgotten, this is the spectator's own id.
    ambit_observer target;
    // The entity that a trigger follows, or 0. If there is one, `min` and `max` are relative to
    // that entity's centre.
    ambit_entity follows;
    // A trigger's `ambit_query_options.sweep`, in world units.
    double sweep;
} ambit_observer_settings;

// As `ambit_component_describe`, for an observer or a trigger. Shared.
int32_t ambit_observer_describe(ambit_world *world,
                                ambit_interest interest,
                                ambit_observer observer,
                                ambit_observer_settings *settings);

// =================================================================================================
// Telemetry, advice and debug geometry
// =================================================================================================

// Statistics of one realm's grid and spatial index. The caller sets `struct_size`. The fields from
// `migrations` on are totals since the realm was created or `ambit_telemetry_reset` was called.
// Timings are in `ambit_world_stats`.
typedef struct ambit_telemetry {
    // `sizeof(ambit_telemetry)`.
    uint32_t struct_size;
    // Entities in the most crowded cell.
    uint32_t most_crowded_cell;
    // Positioned entities.
    uint64_t entities;
    // Cells that hold an entity.
    uint64_t occupied_cells;
    // Clusters: the leaves of the index, each with up to 16 neighbouring shapes.
    uint64_t clusters;
    // The mean share of a cluster's 16 slots that is in use, from 0 to 1.
    double fill;
    // Entities whose centre is outside the bounds, along an axis that is not flat.
    uint64_t clamped_entities;
    // Entities that are too wide for a cell, and so belong to a coarser level of the grid.
    uint64_t oversized_entities;
    // Heap bytes in the realm's positioned entities and its part of the index.
    uint64_t bytes;
    // Times that an entity was reinserted in the index.
    uint64_t migrations;
    // Times that a block, which is a group of up to 16 clusters, was rebuilt.
    uint64_t repairs;
    // Queries answered.
    uint64_t queries;
    // Results that queries gave.
    uint64_t hits;
    // Blocks of clusters that queries visited; despite the name, these are not grid cells.
    // Neighbouring queries of a batch share one visit.
    uint64_t cells_examined;
    // Clusters whose bounding box queries tested.
    uint64_t clusters_examined;
    // Entities whose shape queries tested.
    uint64_t entities_examined;
} ambit_telemetry;

// A caller-owned buffer for UTF-8 text. With a capacity of 0, `text` may be null.
typedef struct ambit_text {
    // `sizeof(ambit_text)`.
    uint32_t struct_size;
    // Bytes in `text`.
    uint32_t capacity;
    // Receives the terminated text.
    char *text;
    // Receives the bytes needed, terminator included, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_text;

// The occupied cells.
#define AMBIT_LAYER_CELLS 1

// The bounding box of each cluster, which is a leaf of the spatial index.
#define AMBIT_LAYER_CLUSTERS 2

// The occupied cells, coloured by the tier that they had when a schedule last advanced.
#define AMBIT_LAYER_TIERS 4

// The radius around each viewpoint, and each trigger, of every interest.
#define AMBIT_LAYER_OBSERVERS 8

// The shape of each entity.
#define AMBIT_LAYER_ENTITIES 16

// Caller-owned buffers for line segments. With a capacity of 0 the pointers may be null.
typedef struct ambit_lines {
    // `sizeof(ambit_lines)`.
    uint32_t struct_size;
    // Segments that the buffers hold.
    uint32_t capacity;
    // Receives six numbers per segment: x, y and z of one end, then of the other.
    double *ends;
    // Optional. Receives a colour per segment, as 0xRRGGBB.
    uint32_t *colours;
    // Receives the number of segments, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_lines;

// Fills `*telemetry`, at a cost in proportion to the realm's clusters. Exclusive.
int32_t ambit_telemetry_get(ambit_world *world,
                            ambit_realm realm,
                            ambit_telemetry *telemetry);

// Sets the totals in every realm's `ambit_telemetry`, and the times in `ambit_world_stats`, back
// to 0. Exclusive.
int32_t ambit_telemetry_reset(ambit_world *world);

// Gives tuning advice for a realm. `*cell_size` receives the suggested cell size in world units,
// which is the current size if that is good. `text` is optional, and receives a few sentences.
// Exclusive.
int32_t ambit_telemetry_advise(ambit_world *world,
                               ambit_realm realm,
                               double *cell_size,
                               ambit_text *text);

// Yields a realm as line segments for an engine's debug drawer. `layers` is `AMBIT_LAYER_` values
// joined with `|`. Exclusive.
int32_t ambit_debug_get_lines(ambit_world *world,
                              ambit_realm realm,
                              uint32_t layers,
                              ambit_lines *lines);

// Draws the same layers as `ambit_debug_get_lines`, as an SVG picture that looks along the grid's
// thinnest axis. Exclusive.
int32_t ambit_debug_get_svg(ambit_world *world,
                            ambit_realm realm,
                            uint32_t layers,
                            ambit_text *text);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // AMBIT_H
