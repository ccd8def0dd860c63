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

// The version of this header. It must be that of the library, which `ambit_abi_version` gives.
#define AMBIT_ABI_VERSION 3

// Success.
#define AMBIT_OK 0

// Warning: the batch was carried out, except for the entities flagged in `skipped`.
#define AMBIT_WARNING_SKIPPED 1

// Warning: the commit completed, but a shape written in place is invalid. That entity keeps its
// last good shape in the index; `ambit_entity_list_invalid` lists all such entities.
#define AMBIT_WARNING_INVALID_SHAPE 2

// Warning: the import was carried out, but it has entities that are owned by or shown to an observer that
// an interest lacks. Those settings are left out.
#define AMBIT_WARNING_NO_OBSERVER 3

// Warning: the commit completed, without some requests that can never be applied. This goes before
// `AMBIT_WARNING_INVALID_SHAPE`, which the next commit then gives.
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

// The call collided with a call on another thread, and did nothing. If both were made on the
// same pointer, the message is not updated.
#define AMBIT_ERROR_BUSY (-7)

// The call does not fit the state of the world: no grid, a duplicate name, a missing component.
#define AMBIT_ERROR_STATE (-8)

// The tick asked for is outside the history that is kept.
#define AMBIT_ERROR_HISTORY (-9)

// A fault in Ambit was caught. The world now refuses every call but `ambit_world_destroy`.
#define AMBIT_ERROR_INTERNAL (-10)

// The bytes are not a save, or are cut short or damaged.
#define AMBIT_ERROR_SAVE (-11)

// The save is from a newer version of Ambit.
#define AMBIT_ERROR_VERSION (-12)

// A component or an archetype has changed so that it cannot hold what the save has.
#define AMBIT_ERROR_SCHEMA (-13)

// Entities in a world, spawned and reserved ones included.
#define AMBIT_MAX_ENTITIES 33554432

// Elements in one batch.
#define AMBIT_MAX_BATCH 33554432

// Components in a world. The same limit holds for tags, for archetypes and for sets, and for the
// length of each list of ids, columns or filters in a descriptor.
#define AMBIT_MAX_NAMES 1024

// Derived archetypes in a world: the combinations that adding and removing components and tags has made, and
// that an entity, history or a snapshot still has. A commit drops a change that needs one more, and counts a refusal.
#define AMBIT_MAX_DERIVED 32768

// Bytes in a name, without its terminator.
#define AMBIT_MAX_NAME_BYTES 255

// Bytes in a component.
#define AMBIT_MAX_COMPONENT_BYTES 16384

// Alignment of a component.
#define AMBIT_MAX_ALIGNMENT 64

// Ticks of history of a versioned component.
#define AMBIT_MAX_HISTORY 4096

// Independent dimensions of partitions in an archetype.
#define AMBIT_MAX_DIMENSIONS 4

// Partitions in one dimension.
#define AMBIT_MAX_PARTITIONS 256

// Entities in a chunk.
#define AMBIT_MAX_CHUNK 64

// Realms alive at once, beside realm 0.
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

// Ancestors of an entity.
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

// As the stride of an input: its first value stands for the whole batch.
#define AMBIT_STRIDE_REPEAT 0xFFFFFFFFu

// An entity: a dense index in the low 32 bits, which a host may use for its own arrays, and a
// generation in the high 32. 0 is never an entity, and a handle is never reissued, unless a restore or
// a load rewinds time.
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

// An observer or a trigger: any 64-bit value that the host chooses.
typedef uint64_t ambit_observer;

// No realm: where an unpositioned entity is until it is confined to one.
#define AMBIT_REALM_NONE 0xFFFFFFFFu

// Entities that move often. The default for a spatial field.
#define AMBIT_MODE_DYNAMIC 1

// Entities that rarely move. They are packed tightly; moving one is correct, only slower.
#define AMBIT_MODE_STATIC 2

// Which entities a query, selection, interest or trigger considers, as of the last commit.
// A null filter, like one with only `struct_size` set, passes all.
typedef struct ambit_filter {
    // `sizeof(ambit_filter)`.
    uint32_t struct_size;
    // `AMBIT_MODE_DYNAMIC` or `AMBIT_MODE_STATIC` to pass only those; 0 for any.
    uint32_t mode;
    // Length of `all_of`.
    uint32_t all_of_count;
    // Length of `none_of`.
    uint32_t none_of_count;
    // Components, tags, partitions, sets and archetypes, in any mix: an entity must have or be in
    // every one.
    const ambit_id *all_of;
    // The same kinds of id: an entity must have or be in none.
    const ambit_id *none_of;
    // If not 0, the archetype's categories must share a bit with this.
    uint64_t any_category;
    // The archetype's categories must share no bit with this.
    uint64_t no_category;
    // Length of `any_of`.
    uint32_t any_of_count;
    // The same kinds of id as `all_of`: if there are any, an entity must have or be in at least one.
    const ambit_id *any_of;
    // With `sight`: at least one of these teams must have seen the entity at that interest's last resolve.
    uint64_t seen_by;
    // Optional, for spatial queries and pairs in the present: an interest that has `AMBIT_INTEREST_SIGHT`.
    ambit_interest sight;
    // Not used yet: 0.
    uint32_t reserved;
} ambit_filter;

// A caller-owned buffer for one component of each entity of a list, as long as the list's capacity. Values
// are the latest written, and count as reads for the thread rule. This struct never grows.
typedef struct ambit_hit_column {
    // Any component.
    ambit_component component;
    // Bytes from one value to the next.
    uint32_t stride;
    // Receives the values: zeros for an entity that lacks the component or is dead.
    void *values;
    // Optional. Receives 1 for such an entity, and 0 for the rest.
    uint8_t *missing;
} ambit_hit_column;

// Caller-owned buffers for a list of entities, or for one list per element of a batch. Every
// pointer is optional. With none of the first four and no column, the call only counts and `capacity` is not
// used. Elements between `total` and `capacity` may be overwritten; none past `capacity` is.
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
    // One per element of the batch: receives where its list starts. Lists lie in any order.
    uint32_t *starts;
    // One per element of the batch: receives the length of its list, even if they do not all fit.
    uint32_t *counts;
    // Receives the length of all lists together, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
    // Length of `columns`.
    uint32_t column_count;
    // Components to deliver beside each entity. They are written only if all fit.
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

// At most SSE4.2, for which the baseline serves.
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
    // An `AMBIT_SIMD_` ceiling on the vector instructions. It changes speed, never results.
    uint32_t simd;
    // Threads that share commits, query batches and interest, the calling one included. With 0
    // or 1 Ambit starts no thread. Results are the same for every count.
    uint32_t workers;
    // Bytes in `message`.
    uint32_t message_capacity;
    // Optional. Receives the terminated message if creation fails, cut to fit.
    char *message;
    // Optional. Runs the workers' tasks in place of threads of Ambit's own; `workers` must then
    // be at least 2. This and `context` are kept until the world is destroyed.
    ambit_parallel_for parallel_for;
    // Passed to `parallel_for`.
    void *context;
    // The most bytes that the world may hold, scratch memory included; 0 for no budget.
    uint64_t memory_budget;
} ambit_world_desc;

// `ambit_commit_desc.tick` is set: versioned components record their values at this commit.
#define AMBIT_COMMIT_TICK 1

// Options of one commit.
typedef struct ambit_commit_desc {
    // `sizeof(ambit_commit_desc)`.
    uint32_t struct_size;
    // `AMBIT_COMMIT_` flags.
    uint32_t flags;
    // The host's number for this tick, greater than that of the last one.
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
    // Entities without one, as of the last commit.
    uint64_t unpositioned_entities;
    // Cells that tiers and checkerboards keep track of, in all realms.
    uint64_t occupied_cells;
    // Heap bytes held, without scratch memory.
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
    // How often the budget or the system has refused memory since the world was created. A replay gives
    // the same results as long as this does not rise.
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

// Destroys a world with its stages and all else that it created, and joins its threads. Null is
// harmless; a stage is refused. Exclusive, and no other thread may begin a call from then on.
int32_t ambit_world_destroy(ambit_world *world);

// Returns the message of the last error or warning on this world or stage; never null. The world
// owns the text, which lasts until the next call on the same pointer. Call it from the thread
// that uses that pointer.
const char *ambit_world_message(const ambit_world *world);

// Applies the recorded spawns, despawns, moves and set changes, brings the index up to date with
// what was written, and publishes events. `desc` may be null. Chunks end here, even on failure;
// after a failure the last commit is intact and the requests stay recorded. Exclusive.
int32_t ambit_world_commit(ambit_world *world, const ambit_commit_desc *desc);

// Sets the most bytes that the world may hold; 0 for no budget. Memory already held is kept. The
// budget sets aside the room that despawns need, so those and a commit of only those always succeed.
// Exclusive.
int32_t ambit_world_set_budget(ambit_world *world,
                               uint64_t bytes);

// Gives back scratch memory and that of despawned entities, as is worth doing after a level has come
// or gone. What needs living entities to move goes back at the next commit, so chunks stay valid. It
// changes no later result. Exclusive.
int32_t ambit_world_trim(ambit_world *world);

// Fills `*stats`, whose `struct_size` the caller sets. Exclusive.
int32_t ambit_world_get_stats(ambit_world *world, ambit_world_stats *stats);

// Checks the invariants of storage and index, in time proportional to the world. A broken one, which
// means a fault in Ambit or a stray write by the host, gives `AMBIT_ERROR_INTERNAL`. Exclusive.
int32_t ambit_world_check(ambit_world *world);

// Stores in `*stage` a further pointer to the same world, for another thread. Every function
// accepts it. It has its own message, scratch memory and requests, and dies with the world.
// Queries made on a stage do not use the workers. Exclusive.
int32_t ambit_stage_create(ambit_world *world, ambit_world **stage);

// Says which job this stage is running. A commit applies requests by rising job number, and those
// of one job in the order made. Run each job on one stage, and number the jobs between two
// commits without repeats. A commit sets every stage's job back to 0. Shared.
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
    // 0 for a plain component; otherwise the number of ticks whose values are kept.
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

// A sphere: a centre, and the one `radius` of the archetype.
#define AMBIT_SHAPE_FIXED_SPHERE 2

// An axis-aligned box: two vectors in a stated layout.
#define AMBIT_SHAPE_BOX 3

// The spatial field of an archetype: where in a component its shape lies.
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
    // For a box, bytes from its first vector to its second; 0 if that follows at once.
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
    // Further tags, which name its partitions. An entity is in exactly one partition of each
    // dimension, at first the one listed first.
    const ambit_tag *partitions;
    // Optional: the dimension of each partition, from 0 to 3. All are in dimension 0 if null.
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

// Registers an archetype and stores its id in `*archetype`. One with a spatial field needs a grid
// first. Exclusive.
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

// What a batch of spawns starts with.
typedef struct ambit_spawn_desc {
    // `sizeof(ambit_spawn_desc)`.
    uint32_t struct_size;
    // The archetype of every entity in the batch.
    ambit_archetype archetype;
    // Their realm. Unpositioned entities are confined to it, except that 0 leaves them in no
    // realm; `ambit_realm_move` confines them to realm 0.
    ambit_realm realm;
    // Length of `columns`.
    uint32_t column_count;
    // Length of `partitions`.
    uint32_t partition_count;
    // Bytes from one user id to the next.
    uint32_t user_id_stride;
    // Values for any of the components; the rest get their defaults.
    const ambit_column *columns;
    // The partitions to start in, at most one per dimension; the rest are the first declared.
    const ambit_tag *partitions;
    // Optional: a value of the host's choosing per entity, fixed for its life. 0 if null.
    const uint64_t *user_ids;
} ambit_spawn_desc;

// Caller-owned arrays that describe a batch of entities. Each is optional, and as long as the batch.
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

// Spawns `count` entities and stores their handles in `entities`. They can be read, written, moved,
// put in sets and given interest settings at once; queries and selections see them after the next
// commit. Exclusive.
int32_t ambit_entity_spawn(ambit_world *world,
                           const ambit_spawn_desc *desc,
                           ambit_entity *entities,
                           uint32_t count);

// Reserves `count` handles of an archetype for `ambit_entity_spawn_reserved`, and stores them in
// `entities`. Until then they count as dead; the next commit discards those not spawned.
// Exclusive.
int32_t ambit_entity_reserve(ambit_world *world,
                             ambit_archetype archetype,
                             ambit_entity *entities,
                             uint32_t count);

// Spawns into handles reserved for the same archetype, as a parallel job can. The realm and the
// partitions are requests, which the next commit applies; until then the entities are described
// as in their first partitions and in no realm. Shared.
int32_t ambit_entity_spawn_reserved(ambit_world *world,
                                    const ambit_spawn_desc *desc,
                                    const ambit_entity *entities,
                                    uint32_t count);

// Asks the next commit to despawn entities, which beats all else asked of them. A dead handle is
// harmless and one that was never issued is an error; `skipped`, if given, flags both. Shared.
int32_t ambit_entity_despawn(ambit_world *world,
                             const ambit_entity *entities,
                             uint32_t count,
                             uint8_t *skipped);

// Reports user ids, archetypes, realms and partitions, as of the last commit or of the spawn.
// With no array in `descriptions`, it only tells the living from the dead. Shared.
int32_t ambit_entity_describe(ambit_world *world,
                              const ambit_entity *entities,
                              uint32_t count,
                              const ambit_descriptions *descriptions,
                              uint8_t *skipped);

// Stores in `matches` 1 for each entity that passes the filter and 0 for the rest: the test for
// membership of a set or a partition. An entity may await its first commit. Moves, set changes and
// the partitions of a spawn into reserved handles count only from their commit. Shared.
int32_t ambit_entity_test(ambit_world *world,
                          const ambit_filter *filter,
                          const ambit_entity *entities,
                          uint32_t count,
                          uint8_t *matches,
                          uint8_t *skipped);

// Lists the entities whose shape, written in place, was invalid at the last commit. Shared.
int32_t ambit_entity_list_invalid(ambit_world *world, ambit_results *results);

// Writes one component of each entity from `values`. If an entity appears twice, the later value
// stands. An invalid shape refuses the whole call. Shared.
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

// Reads a versioned component as it was at the latest tick that is not after `tick`, also of an
// entity that has died since. A tick before the oldest kept, or after the newest, gives
// `AMBIT_ERROR_HISTORY`. So does an entity that did not exist yet, unless `skipped` is given. Shared.
int32_t ambit_history_read(ambit_world *world,
                           ambit_component component,
                           uint64_t tick,
                           const ambit_entity *entities,
                           uint32_t count,
                           void *values,
                           uint32_t stride,
                           uint8_t *skipped);

// Lists, once each, the living entities whose versioned component first appeared or changed its
// bytes at a tick after `tick`, which must be within the history. Shared.
int32_t ambit_history_list_changed(ambit_world *world,
                                   ambit_component component,
                                   uint64_t tick,
                                   ambit_results *results);

// Asks the next commit to move entities to a partition that their archetypes declare. Other
// dimensions stay as they are. Shared, so it can be called while iterating.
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

// Asks the next commit to remove entities from a set. Non-members and dead handles are harmless;
// a handle that was never issued is an error. `skipped`, if given, flags both kinds of handle.
// Shared.
int32_t ambit_set_remove(ambit_world *world,
                         ambit_set set,
                         const ambit_entity *entities,
                         uint32_t count,
                         uint8_t *skipped);

// Asks the next commit to empty a set. Entities added after this call stay. Shared.
int32_t ambit_set_clear(ambit_world *world, ambit_set set);

// =================================================================================================
// Adding and removing components and tags, and converting between archetypes
// =================================================================================================

// What to change in a batch of entities: first the archetype, then what is removed, then what is added. No id may
// be both.
typedef struct ambit_change_desc {
    // `sizeof(ambit_change_desc)`.
    uint32_t struct_size;
    // The archetype to convert to, or 0. They then have just its components, tags and spatial field, and keep
    // the values and partitions that they had of those.
    ambit_archetype archetype;
    // Length of `remove`.
    uint32_t remove_count;
    // Length of `add`.
    uint32_t add_count;
    // Length of `columns`.
    uint32_t column_count;
    // Length of `partitions`.
    uint32_t partition_count;
    // Components and tags. One that an entity lacks is harmless. The component that holds the spatial field
    // takes the field along, and brings it back when it is added again.
    const ambit_id *remove;
    // Components and tags. A new component gets its default, and one that an entity has keeps its value.
    const ambit_id *add;
    // Further components to add, with values. These also replace the values of an entity that has them.
    const ambit_column *columns;
    // Partitions to move to, at most one per dimension.
    const ambit_tag *partitions;
} ambit_change_desc;

// Asks the next commit to change what entities have. They keep their handles, user ids, realms, sets, history
// and interest settings; one in no realm that gains a position goes to realm 0. The changes asked of one entity
// apply in order. If those would leave it without a valid shape, they and its partition moves are dropped, and the
// commit returns `AMBIT_WARNING_DROPPED`.
//
// A later write of a component wins over the value that a change gives it. On the world pointer, a value for a
// component that the entity has already is a write, and is read back at once. On a stage it waits for the commit,
// so several jobs may give one. Shared, so it can be called while iterating.
int32_t ambit_entity_change(ambit_world *world,
                            const ambit_change_desc *desc,
                            const ambit_entity *entities,
                            uint32_t count,
                            uint8_t *skipped);

// =================================================================================================
// The events of a commit
// =================================================================================================

// An entity became visible. `to` is its archetype.
#define AMBIT_EVENT_SPAWNED 1

// A visible entity was despawned. `from` is its archetype.
#define AMBIT_EVENT_DESPAWNED 2

// A visible entity went `from` one partition `to` another: one event per dimension that changed.
#define AMBIT_EVENT_PARTITION_MOVED 4

// A visible entity went `from` one realm `to` another.
#define AMBIT_EVENT_REALM_MOVED 8

// An entity entered the set `to`, perhaps in the commit that spawned it.
#define AMBIT_EVENT_SET_ENTERED 16

// An entity left the set `from`, perhaps by being despawned.
#define AMBIT_EVENT_SET_LEFT 32

// A visible entity went `from` one archetype `to` another. It gives no event for its partitions.
#define AMBIT_EVENT_CONVERTED 64

// A visible entity gained the component or tag `to`, perhaps by being converted.
#define AMBIT_EVENT_ADDED 128

// A visible entity lost the component or tag `from`, perhaps by being converted, but not by being despawned.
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
    // For a commit, the id that each entity left, or 0. Null for an interest.
    const ambit_id *from;
    // For a commit, the id that each entity came to, or 0. Null for an interest.
    const ambit_id *to;
} ambit_events;

// Chooses which kinds of event later commits publish: `AMBIT_EVENT_` values joined with `|`. At
// first none is. Exclusive.
int32_t ambit_events_configure(ambit_world *world, uint32_t kinds);

// Points `*events` at the last commit's events of one enabled kind. They are the net change, and
// last until the next commit. Shared.
int32_t ambit_events_get(ambit_world *world, uint32_t kind, ambit_events *events);

// =================================================================================================
// Selections, and the chunks through which systems work on Ambit's memory
// =================================================================================================

// The host only reads the column.
#define AMBIT_ACCESS_READ 1

// The host may write the column's selected slots, and the next commit looks at them.
#define AMBIT_ACCESS_WRITE 2

// One column of a selection. This struct never grows.
typedef struct ambit_access {
    // Only entities that have this component are selected.
    ambit_component component;
    // An `AMBIT_ACCESS_` value. There is no default.
    uint32_t access;
} ambit_access;

// `ambit_selection.realm` is set: only entities in that realm are selected.
#define AMBIT_SELECT_IN_REALM 1

// Names entities as of the last commit, and the columns wanted of them.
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
    // Optional: tags, partitions, sets and the rest.
    const ambit_filter *filter;
} ambit_selection;

// Up to 64 entities of one archetype and partition, in place. Its pointers last until the next
// commit. This struct never grows.
typedef struct ambit_chunk {
    // Bit `i` is set if slot `i` is selected. Never 0; all `count` slots are selected unless a set
    // or a schedule narrows the chunk.
    uint64_t mask;
    // Slots in each array.
    uint32_t count;
    // The archetype of the entities: for a derived one, its base.
    ambit_archetype archetype;
    // The handles.
    const ambit_entity *entities;
    // The user ids.
    const uint64_t *user_ids;
    // From a schedule, the time since each selected entity last ran, valid until the schedule next
    // advances. Otherwise null.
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
    // `capacity` times the selection's `column_count` pointers. Column `k` of chunk `c` is stored
    // at `c * column_count + k`: a packed, aligned array of the component's values.
    void **columns;
    // Receives the number of chunks, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_chunks;

// Yields all chunks of a selection, in no stated order. Shared.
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

// 2D vectors give y and z.
#define AMBIT_PLANE_YZ 1

// 2D vectors give x and z.
#define AMBIT_PLANE_XZ 2

// 2D vectors give x and y.
#define AMBIT_PLANE_XY 4

// The grid of a realm, in world units. Only tiers and checkerboards use its cells. What lies outside the
// bounds is in the nearest edge cell. Bounds no thicker than a cell make that axis flat.
typedef struct ambit_grid_desc {
    // `sizeof(ambit_grid_desc)`.
    uint32_t struct_size;
    // One `AMBIT_PLANE_` flag, or 0. The world's first grid sets the plane that all its 2D vectors lie in: this
    // one, or else that of the grid's two longest sides, or x and y on a tie. A later grid cannot name another.
    uint32_t flags;
    // The least corner of the bounds.
    double min[3];
    // The greatest corner of the bounds.
    double max[3];
    // The side of a cell. With 0, Ambit chooses one that suits the tiers and checkerboards.
    double cell_size;
} ambit_grid_desc;

// Gives realm 0 its grid, once. Exclusive.
int32_t ambit_grid_configure(ambit_world *world, const ambit_grid_desc *grid);

// Gives a realm new bounds and a new cell size. All else stays: its id, its entities, and the observers,
// triggers, tiers and schedules that name it. It takes effect at the next advance of a schedule. Exclusive.
int32_t ambit_realm_regrid(ambit_world *world,
                           ambit_realm realm,
                           const ambit_grid_desc *grid);

// Creates an isolated space, usable at once, and stores its id in `*realm`. Ids are never
// reissued, unless a restore or a load rewinds time. Exclusive.
int32_t ambit_realm_create(ambit_world *world,
                           const ambit_grid_desc *grid,
                           ambit_realm *realm);

// Asks the next commit to destroy a realm and to despawn what is in it after that commit's moves.
// One that is already gone is harmless; realm 0 is refused. Exclusive.
int32_t ambit_realm_destroy(ambit_world *world, ambit_realm realm);

// Asks the next commit to move entities to a realm, with their handles and coordinates. This
// confines an unpositioned entity to the realm, and `AMBIT_REALM_NONE` releases it. Shared.
int32_t ambit_realm_move(ambit_world *world,
                         ambit_realm realm,
                         const ambit_entity *entities,
                         uint32_t count,
                         uint8_t *skipped);

// =================================================================================================
// What any batch of queries can add: entities that ask, filters and ranges of their own, cones, and earlier ticks
// =================================================================================================

// The queries are as of `tick`, or of `ticks`, which resolves as in `ambit_history_read`. Some history must reach it.
// 
// An entity whose spatial field has a history of that tick is found where it was, with the archetype, partitions,
// sets and realm that it had, even if it is dead now. Any other is found as it is now, if it has not moved since.
// If it has, and the query's realm and filter admit it, the call fails with `AMBIT_ERROR_HISTORY`. What was spawned
// since with a versioned field is not found. Values with the hits are of that tick if their component is versioned, and hold the shape
// that was tested. `AMBIT_RAY_ANY` gives the first hit.
#define AMBIT_QUERY_PAST 2

// With `AMBIT_QUERY_PAST`: an entity that has moved since the tick, and has no history of it, is found where it is now.
#define AMBIT_QUERY_PRESENT_SHAPES 4

// Each radius or box query stops at one hit, whichever is found soonest.
#define AMBIT_QUERY_ANY 8

// Further options for a batch of queries. Each array has one element per query, and its numbers are in the
// batch's format. A batch of triggers takes only `askers` and `sweep`.
typedef struct ambit_query_options {
    // `sizeof(ambit_query_options)`.
    uint32_t struct_size;
    // `AMBIT_QUERY_` flags.
    uint32_t flags;
    // Length of `filters`. Unless it is 0, the call's own filter must be null.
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
    // The filters to choose from. A null one passes all.
    const ambit_filter *const *filters;
    // With `filters`, the position there of each query's.
    const uint32_t *filter_indices;
    // Optional, for radius and nearest queries: the direction of each one's cone, of any length but 0. A shape
    // is in a cone if its centre is.
    const void *directions;
    // Optional: a half-angle for each cone, in radians from 0 to pi.
    const void *half_angles;
    // Optional, with `AMBIT_QUERY_PAST`: a tick each.
    const uint64_t *ticks;
    // Optional, with `AMBIT_QUERY_PAST`: a fraction each.
    const void *fractions;
    // The half-angle of all cones, if `half_angles` is null: above 0.
    double half_angle;
    // The tick of all, if `ticks` is null.
    uint64_t tick;
    // The fraction of all, if `fractions` is null: from 0 to 1, how far shapes have come towards the next tick.
    double fraction;
    // Needed with a fraction: a shape that goes further than this until the next tick has jumped, and stays
    // where it was. Queries near one that goes further look this much wider. `INFINITY` for no limit.
    double jump;
    // Optional, for radius and nearest queries: the entities that ask, in place of the batch's points and realms.
    // Each asks from its centre at the last commit, in its realm, and leaves itself out. One that was dead or had no
    // position then finds nothing, and so does 0.
    //
    // For triggers: the living entity that each follows and leaves out. A box is then measured from that one's centre.
    const ambit_entity *askers;
    // Optional, for nearest queries: a range each. The call's own range still holds.
    const void *ranges;
    // Optional, for nearest queries: a least range each.
    const void *least_ranges;
    // Bytes from one asker to the next.
    uint32_t asker_stride;
    // Bytes from one range to the next.
    uint32_t range_stride;
    // Bytes from one least range to the next.
    uint32_t least_range_stride;
    // How many entities the call's `ignore` has for each query, up to `AMBIT_MAX_IGNORED`; 0 for one.
    uint32_t ignore_count;
    // The least range of all, if `least_ranges` is null. A nearest query passes over shapes that are nearer.
    double least_range;
    // For triggers: the longest move that is swept, or 0 for none. An entity that has passed right through a trigger
    // since the last resolve enters at this one, and leaves at the next. Its move is taken to be straight, and is
    // measured against the trigger's own. A longer one is a teleport.
    double sweep;
} ambit_query_options;

// =================================================================================================
// Batches of points, spheres, boxes, rays and frusta in the host's own arrays
// =================================================================================================

// Three floats: x, y, z.
#define AMBIT_FORMAT_FLOAT3 0

// Two floats: the axes of the world's plane, which `ambit_grid_desc` describes. A query ignores the third.
#define AMBIT_FORMAT_FLOAT2 1

// Three doubles: x, y, z.
#define AMBIT_FORMAT_DOUBLE3 2

// Two doubles: the axes of the world's plane, which `ambit_grid_desc` describes. A query ignores the third.
#define AMBIT_FORMAT_DOUBLE2 3

// A box as its least corner, then its greatest.
#define AMBIT_LAYOUT_MIN_MAX 1

// A box as its centre, then its half-extents, like Unity's `Bounds`.
#define AMBIT_LAYOUT_CENTRE_HALF 2

// A box as its least corner, then its size, like Godot's `Aabb`.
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

// A batch of rays has their far ends in place of directions and lengths. Equal ends test for overlap.
#define AMBIT_RAYS_TO_ENDS 512

// A call that changes an interest or a trigger removes its filter, unless it gives another.
#define AMBIT_CLEAR_FILTER 2048

// A batch of points.
typedef struct ambit_points {
    // `sizeof(ambit_points)`.
    uint32_t struct_size;
    // Points in the batch.
    uint32_t count;
    // An `AMBIT_FORMAT_` value.
    uint32_t format;
    // The realm of all, if `realms` is null.
    ambit_realm realm;
    // Bytes from one point to the next.
    uint32_t point_stride;
    // Bytes from one realm to the next.
    uint32_t realm_stride;
    // The first point; null if `options` has askers.
    const void *points;
    // Optional: a realm each.
    const ambit_realm *realms;
    // An `AMBIT_AXIS_` value: the axis that a nearest query ignores. A 2D vector then gives the other two.
    uint32_t ignored_axis;
    // For a query, optional. Otherwise null.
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
    // The realm of all, if `realms` is null.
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
    // Optional: a radius each.
    const void *radii;
    // Optional: a realm each.
    const ambit_realm *realms;
    // The radius of all, if `radii` is null.
    double radius;
    // An `AMBIT_AXIS_` value: the axis that distances ignore. A 2D vector then gives the other two.
    uint32_t ignored_axis;
    // For queries and triggers, optional. Otherwise null.
    const ambit_query_options *options;
} ambit_spheres;

// A batch of axis-aligned boxes, each two vectors. An infinite number makes a face that nothing lies beyond.
typedef struct ambit_boxes {
    // `sizeof(ambit_boxes)`.
    uint32_t struct_size;
    // Boxes in the batch.
    uint32_t count;
    // An `AMBIT_FORMAT_` value.
    uint32_t format;
    // The realm of all, if `realms` is null.
    ambit_realm realm;
    // An `AMBIT_LAYOUT_` value. There is no default.
    uint32_t layout;
    // Bytes from one box to the next; 0 for twice as far as the second vector is from the first.
    uint32_t box_stride;
    // Bytes from one realm to the next.
    uint32_t realm_stride;
    // `AMBIT_BOX_ANY_ORDER`, and for triggers `AMBIT_CLEAR_FILTER`.
    uint32_t flags;
    // The first box.
    const void *boxes;
    // Optional: a realm each.
    const ambit_realm *realms;
    // Bytes from a box's first vector to its second; 0 if that follows at once.
    uint32_t second_offset;
    // An `AMBIT_AXIS_` value: the axis that boxes have no end along. A 2D vector then gives the other two.
    uint32_t ignored_axis;
    // For queries and triggers, optional. Otherwise null.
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
    // The realm of all, if `realms` is null.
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
    // The first direction. Any length but 0 will do. With `AMBIT_RAYS_TO_ENDS`, the first far end.
    const void *directions;
    // Optional: a length each, in world units, from 0 to infinity.
    const void *lengths;
    // Optional: a radius each.
    const void *radii;
    // Optional: a realm each.
    const ambit_realm *realms;
    // The length of all, if `lengths` is null: above 0, and `INFINITY` for no limit.
    double length;
    // The radius of all, if `radii` is null. A ray with a radius hits what a ball that flew along
    // it would, which is how it hits points.
    double radius;
    // An `AMBIT_AXIS_` value: the axis that rays and distances ignore. A 2D vector then gives the other two.
    uint32_t ignored_axis;
    // For a query, optional. Otherwise null.
    const ambit_query_options *options;
} ambit_rays;

// A batch of frusta, each a packed run of planes. A plane is four numbers: a normal of any length
// but 0, then d. A point p is inside it if n . p + d >= 0.
typedef struct ambit_frusta {
    // `sizeof(ambit_frusta)`.
    uint32_t struct_size;
    // Frusta in the batch.
    uint32_t count;
    // `AMBIT_FORMAT_FLOAT3` or `AMBIT_FORMAT_DOUBLE3`.
    uint32_t format;
    // The realm of all, if `realms` is null.
    ambit_realm realm;
    // Planes in each frustum, from 1 to `AMBIT_MAX_PLANES`.
    uint32_t plane_count;
    // Bytes from one frustum to the next.
    uint32_t frustum_stride;
    // Bytes from one realm to the next.
    uint32_t realm_stride;
    // No flag is defined yet: 0.
    uint32_t flags;
    // The first plane of the first frustum.
    const void *planes;
    // Optional: a realm each.
    const ambit_realm *realms;
    // Optional.
    const ambit_query_options *options;
} ambit_frusta;

// =================================================================================================
// Batched spatial queries
// =================================================================================================

// The nearest hit of each ray. Ties go to the lower handle.
#define AMBIT_RAY_FIRST 0

// One hit of each ray, whichever is found soonest: enough for line of sight.
#define AMBIT_RAY_ANY 1

// All hits of each ray, nearest first. Ties go to the lower handle.
#define AMBIT_RAY_ALL 2

// Clip-space depth from -1 to 1, as in OpenGL and in Unity's `Camera.projectionMatrix`.
#define AMBIT_DEPTH_MINUS_ONE_TO_ONE 1

// Clip-space depth from 0 to 1, as in Direct3D, Vulkan, Metal and Unreal.
#define AMBIT_DEPTH_ZERO_TO_ONE 2

// Finds, for each sphere, the shapes within its radius of its centre, in no stated order.
//
// Every query sees the last commit, and counts a shape that only touches as a hit. `filter` is
// optional. So is `ignore`: one entity per query to leave out, which may be dead, or 0. The options can allow
// several. Shared.
int32_t ambit_query_radius(ambit_world *world,
                           const ambit_spheres *spheres,
                           const ambit_filter *filter,
                           const ambit_entity *ignore,
                           ambit_results *results);

// Finds, for each box, the shapes that overlap it, in no stated order. The other arguments are as
// for `ambit_query_radius`. Shared.
int32_t ambit_query_box(ambit_world *world,
                        const ambit_boxes *boxes,
                        const ambit_filter *filter,
                        const ambit_entity *ignore,
                        ambit_results *results);

// Casts rays. `mode` is an `AMBIT_RAY_` value. A ray that starts inside a shape hits it at 0. The
// other arguments are as for `ambit_query_radius`. Shared.
int32_t ambit_query_ray(ambit_world *world,
                        const ambit_rays *rays,
                        uint32_t mode,
                        const ambit_filter *filter,
                        const ambit_entity *ignore,
                        ambit_results *results);

// Finds, for each frustum, the shapes that reach the space inside all of its planes, in no
// stated order. The other arguments are as for `ambit_query_radius`. Shared.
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

// Pairs of two static entities are wanted too. They are without this, if the filters admit only static ones: by
// their mode, or by what the archetypes were registered with.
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
    // Optional: what the first entity of a pair passes.
    const ambit_filter *first;
    // What the second passes. If null, that is `first` too; an empty filter passes anything.
    const ambit_filter *second;
    // The most that two surfaces are apart, in world units; 0 for those that touch or overlap.
    double distance;
} ambit_pairs_desc;

// Caller-owned buffers for pairs, with an element for each. Every pointer is optional. With none, the call only
// counts and `capacity` is not used.
typedef struct ambit_pairs {
    // `sizeof(ambit_pairs)`.
    uint32_t struct_size;
    // Length of each array.
    uint32_t capacity;
    // An `AMBIT_FORMAT_` value, for `offsets`. A 2D one has the axes that are not ignored, or else those of the
    // world's plane.
    uint32_t offset_format;
    // Length of `first_columns`.
    uint32_t first_column_count;
    // Length of `second_columns`.
    uint32_t second_column_count;
    // No flag is defined yet: 0.
    uint32_t flags;
    // Receives the handles of the first entities.
    ambit_entity *first_entities;
    // Receives the handles of the second entities.
    ambit_entity *second_entities;
    // Receives the user ids of the first entities.
    uint64_t *first_user_ids;
    // Receives the user ids of the second entities.
    uint64_t *second_user_ids;
    // Receives the distances between the surfaces, which are 0 where those overlap.
    double *distances;
    // Receives packed vectors from the first entity's centre to the second's.
    void *offsets;
    // Components to deliver of the first entities.
    const ambit_hit_column *first_columns;
    // Components to deliver of the second entities.
    const ambit_hit_column *second_columns;
    // Receives the number of pairs, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_pairs;

// Finds all pairs of entities in a realm whose surfaces are within a distance, as of the last commit and in no
// stated order. Each pair comes once, also if it could come either way round. Shared.
int32_t ambit_query_pairs(ambit_world *world,
                          const ambit_pairs_desc *desc,
                          ambit_pairs *pairs);

// =================================================================================================
// Contact lists: which pairs of entities have come to be close, and which have ceased to
// =================================================================================================

// Pairs that began or ended, as parallel arrays that the world owns, in no stated order. They last until that
// list's next resolve. The caller sets `struct_size`.
typedef struct ambit_contact_events {
    // `sizeof(ambit_contact_events)`.
    uint32_t struct_size;
    // Length of each array.
    uint32_t count;
    // The entities that passed the first filter. Of two that passed either way round when they met, it is the one with
    // the lower handle.
    const ambit_entity *first_entities;
    // The other entities.
    const ambit_entity *second_entities;
    // The user ids of the first entities, even of those that are dead.
    const uint64_t *first_user_ids;
    // The user ids of the second entities.
    const uint64_t *second_user_ids;
} ambit_contact_events;

// Creates a contact list, which is a query for pairs that the world keeps, and stores its id in `*contacts`. It holds no
// pair until it is resolved. Its filters cannot have `sight`. Exclusive.
int32_t ambit_contacts_create(ambit_world *world,
                              const ambit_pairs_desc *desc,
                              ambit_contacts *contacts);

// Destroys a contact list. One that is already gone is harmless. Exclusive.
int32_t ambit_contacts_destroy(ambit_world *world, ambit_contacts contacts);

// Finds the pairs as of the last commit, and the net change since the last resolve. A pair ends when its entities part,
// or one is despawned, leaves the realm or ceases to pass its filter. On failure the last resolve stands. Exclusive.
int32_t ambit_contacts_resolve(ambit_world *world,
                               ambit_contacts contacts);

// Points `*events` at the pairs that began at the last resolve. Shared.
int32_t ambit_contacts_get_began(ambit_world *world,
                                 ambit_contacts contacts,
                                 ambit_contact_events *events);

// Points `*events` at the pairs that ended at the last resolve, each the same way round as it began. Shared.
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

// Rule 3: the host showed the observer the entity, or a descendant that is not hidden.
#define AMBIT_REASON_SHOWN 3

// Rule 4: the entity fails the filter, or has teams and shares none with the observer.
#define AMBIT_REASON_FILTERED 4

// Rule 5: the entity is seen if its parent is.
#define AMBIT_REASON_PARENT 5

// Rule 6: the entity is marked global, or is unpositioned and in no realm.
#define AMBIT_REASON_GLOBAL 6

// Rule 7: the entity is in none of the observer's realms.
#define AMBIT_REASON_REALM 7

// Rule 8: the entity is unpositioned.
#define AMBIT_REASON_UNPOSITIONED 8

// Rule 9: the observer has no viewpoint. Or it is a spectator whose target is gone.
#define AMBIT_REASON_NO_VIEWPOINT 9

// Rule 10: distance, or for a trigger, overlap.
#define AMBIT_REASON_DISTANCE 10

// The entity left because it was despawned.
#define AMBIT_REASON_DESPAWNED 11

// In an explanation only: the rules would let the entity in, but it has yet to enter, because of
// the enter budget or because no resolve has seen it so.
#define AMBIT_REASON_WAITING 12

// Rule 4: the entity is private.
#define AMBIT_REASON_PRIVATE 13

// Rule 4: the entity has no parent, and needs one. It is attached, or is unpositioned and not global, and has had a
// parent or a position.
#define AMBIT_REASON_DETACHED 14

// Rule 10: the observer is one of the entity's allies, so distance plays no part.
#define AMBIT_REASON_ALLY 15

// The entity left a trigger because that was forgotten, or the entity that it follows has died or has no position.
#define AMBIT_REASON_FORGOTTEN 16

// Rule 10: one of the observer's teams sees the entity.
#define AMBIT_REASON_SIGHT 17

// `ambit_interest_configure` goes back to `AMBIT_VIEWPOINTLESS_ALL`, unless it gives the other.
#define AMBIT_CLEAR_VIEWPOINTLESS 4096

// `ambit_interest_configure` removes the enter budget, unless it gives another.
#define AMBIT_CLEAR_ENTER_BUDGET 8192

// `ambit_interest_configure` keeps only those components for the owner that its `updates` name so.
#define AMBIT_CLEAR_OWNER_ONLY 65536

// The interest is part of the simulation, so a restore also rewinds what its observers have seen. Without this, they
// stand for clients, which remember what they were told. It can be given only when the interest is created.
#define AMBIT_INTEREST_REWINDS 16384

// The interest has fog of war; see `ambit_interest_set_sight`. Its observers need no viewpoint, and rule 9 applies to
// none. It can be given only when the interest is created.
#define AMBIT_INTEREST_SIGHT 32768

// An observer that has never had a viewpoint sees everything, or all of its realm if it has one.
#define AMBIT_VIEWPOINTLESS_ALL 0

// Such an observer sees nothing by position, like one that has lost its viewpoints.
#define AMBIT_VIEWPOINTLESS_NONE 1

// How an interest chooses updates.
//
// An entity **waits** for an observer while one of the components is unsent. At each of that observer's turns it then
// gains a priority of `weight * owner_factor / min(1 + (distance / falloff)^2, 256)`.
typedef struct ambit_updates_desc {
    // `sizeof(ambit_updates_desc)`.
    uint32_t struct_size;
    // Length of `components`: at most `AMBIT_MAX_UPDATE_COMPONENTS`.
    uint32_t component_count;
    // Length of `archetypes` and of `costs`.
    uint32_t cost_count;
    // The cost of an entity of any other archetype. With 0, it is the size of the unsent components that the entity
    // has, and at least that of the smallest in `components`. If that is empty, it is the size of all that it has.
    uint32_t default_cost;
    // A component becomes unsent when a commit finds its value changed, or adds or removes it. With none, every entity
    // always waits.
    const ambit_component *components;
    // The archetypes that have a cost of their own.
    const ambit_archetype *archetypes;
    // For each of those, the bytes that an update takes: at least 1.
    const uint32_t *costs;
    // The distance that halves a gain, in world units; 0 for a third of each observer's radius.
    double falloff;
    // Multiplies the gain of what the observer owns: from 1e-9 to 1e9, or 0 for 4.
    double owner_factor;
    // Bit `i` makes `components[i]` unsent only for an entity's owner, as it also is whenever the entity gets one.
    uint32_t owner_only;
    // Not used yet: 0.
    uint32_t reserved;
} ambit_updates_desc;

// The options of an interest. Radius and hysteresis have a setter of their own.
typedef struct ambit_interest_desc {
    // `sizeof(ambit_interest_desc)`.
    uint32_t struct_size;
    // An `AMBIT_AXIS_` value: the axis that distance ignores. A trigger has its own.
    uint32_t ignored_axis;
    // An `AMBIT_VIEWPOINTLESS_` value.
    uint32_t viewpointless;
    // The most entities that enter per observer and resolve by rules 9 and 10; 0 for no cap.
    // Families enter until one does not fit, and the first always does. Allies go first. Within each group, roots go by
    // rising distance over weight, then by falling weight, then by handle.
    uint32_t enter_budget;
    // Length of `band_distances` and of `band_periods`.
    uint32_t band_count;
    // `AMBIT_INTEREST_` and `AMBIT_CLEAR_` flags.
    uint32_t flags;
    // Optional: entities that fail it are not seen (rule 4).
    const ambit_filter *filter;
    // Rising distances. An entity is in the first band whose distance it is within, or else in the
    // last. Unpositioned entities, and all of an observer without a viewpoint, are in the first.
    // A child is in the band of its root.
    const double *band_distances;
    // For each band: an entity is due at least once in this many resolves, and exactly once if
    // the period divides the longest one.
    const uint32_t *band_periods;
    // Optional: turns on `ambit_interest_take_updates`, for 12 bytes per pair of an observer and an entity that it
    // sees. What is known of each pair is kept while `components` and `owner_only` stay the same.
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
    // Entities without one, as of the last commit.
    uint64_t unpositioned_entities;
    // How often a resolve has answered for an observer that has never had a viewpoint.
    uint64_t viewpointless_answers;
} ambit_interest_stats;

// Why an observer sees an entity or does not. The caller sets `struct_size`.
typedef struct ambit_explanation {
    // `sizeof(ambit_explanation)`.
    uint32_t struct_size;
    // 1 if the entity is in the observer's set as of the last resolve, otherwise 0.
    uint32_t seen;
    // An `AMBIT_REASON_` value: the rule that decides, by the present settings and the last commit.
    uint32_t reason;
    // No flag is defined yet: 0.
    uint32_t flags;
    // From the nearest viewpoint in the entity's realm to its surface. Infinite if there is no such
    // viewpoint, for an unpositioned entity and for a trigger.
    double distance;
} ambit_explanation;

// Creates an interest with a radius of 96 and a hysteresis of 12, and stores its id in
// `*interest`. `desc` may be null. Exclusive.
int32_t ambit_interest_create(ambit_world *world,
                              const ambit_interest_desc *desc,
                              ambit_interest *interest);

// Destroys an interest with its observers and settings. One that is already gone is harmless.
// Exclusive.
int32_t ambit_interest_destroy(ambit_world *world, ambit_interest interest);

// Replaces the options of an interest. What restricts a view stays if it is left out: the filter, `viewpointless`,
// the enter budget and the owner-only components. An `AMBIT_CLEAR_` flag lifts each. Like every interest setting,
// they take effect at the next resolve, without a commit. Exclusive.
int32_t ambit_interest_configure(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_interest_desc *desc);

// An entity enters within `radius` and stays until it is beyond `radius + hysteresis`. Both are in
// world units, and may be 0. Exclusive.
int32_t ambit_interest_set_radius(ambit_world *world,
                                  ambit_interest interest,
                                  double radius,
                                  double hysteresis);

// Works out what each observer sees as of the last commit, and the net change since the last
// resolve. On failure the last resolve stands. Exclusive.
int32_t ambit_interest_resolve(ambit_world *world, ambit_interest interest);

// Points `*events` at what entered an observer's view or a trigger at the last resolve, parents
// before their children, and those in the order in which they were given that parent. The arrays last until that interest's next resolve. Shared.
int32_t ambit_interest_get_entered(ambit_world *world,
                                   ambit_interest interest,
                                   ambit_observer observer,
                                   ambit_events *events);

// Points `*events` at what left an observer's view or a trigger at the last resolve. Children come
// before the parents that they had at the resolve before. The arrays last until that interest's
// next resolve. A host that reuses user ids applies these before the enters. Shared.
int32_t ambit_interest_get_left(ambit_world *world,
                                ambit_interest interest,
                                ambit_observer observer,
                                ambit_events *events);

// Lists the full set of each observer, or the occupants of each trigger, as of the last resolve,
// whatever has been committed since. Shared.
int32_t ambit_interest_list_visible(ambit_world *world,
                                    ambit_interest interest,
                                    const ambit_observer *observers,
                                    uint32_t count,
                                    ambit_results *results);

// Lists the part of each observer's full set that the update bands make due, by the distances of the last commit.
// Without bands, and for a trigger, that is all of it. Shared.
int32_t ambit_interest_list_due(ambit_world *world,
                                ambit_interest interest,
                                const ambit_observer *observers,
                                uint32_t count,
                                ambit_results *results);

// Lists, for each entity, the observers and triggers that saw it at the last resolve. Their ids go
// to `results.user_ids`, and `results.entities` receives the entity that was asked about. One call
// passes over all observers once, so ask in batches. Shared.
int32_t ambit_interest_list_observers(ambit_world *world,
                                      ambit_interest interest,
                                      const ambit_entity *entities,
                                      uint32_t count,
                                      ambit_results *results,
                                      uint8_t *skipped);

// Fills `teams`, which has `count` elements, with the mask of the teams that saw each entity at the last resolve of an
// interest that has sight. It is 0 for an entity that is skipped, or was spawned since. Shared.
int32_t ambit_interest_read_fog(ambit_world *world,
                                ambit_interest interest,
                                const ambit_entity *entities,
                                uint32_t count,
                                uint64_t *teams,
                                uint8_t *skipped);

// Says why an observer sees a committed entity or does not. Straight after a resolve, this is that
// resolve's own reasoning. Shared.
int32_t ambit_interest_explain(ambit_world *world,
                               ambit_interest interest,
                               ambit_observer observer,
                               ambit_entity entity,
                               ambit_explanation *explanation);

// Fills `*stats`. Shared.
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

// An observer's viewpoints, and the memory that it had any.
#define AMBIT_SETTING_VIEWPOINTS 32

// That an observer spectates another.
#define AMBIT_SETTING_SPECTATING 64

// Adds observers, which start with no viewpoint and no team, and see nothing until the next resolve. Adding one
// that is known changes nothing. Exclusive.
int32_t ambit_observer_add(ambit_world *world,
                           ambit_interest interest,
                           const ambit_observer *observers,
                           uint32_t count);

// Forgets observers or triggers. An observer goes at once, with its set, settings and ownerships, and without events.
// All that a trigger holds leaves at the next resolve, and it can be read until the resolve after that.
// `known` is optional, and receives 1 for each that was known and 0 for the rest. Exclusive.
int32_t ambit_observer_forget(ambit_world *world,
                              ambit_interest interest,
                              const ambit_observer *observers,
                              uint32_t count,
                              uint8_t *known);

// Puts one viewpoint of each observer at a point; `observers` is as long as `points`. `viewpoint`
// says which, from 0 to `AMBIT_MAX_VIEWPOINTS - 1`. An observer sees the union of its viewpoints.
// A 2D point gives the axes that the interest does not ignore, or else those of the world's plane. Exclusive.
int32_t ambit_observer_set_viewpoints(ambit_world *world,
                                      ambit_interest interest,
                                      uint32_t viewpoint,
                                      const ambit_observer *observers,
                                      const ambit_points *points);

// Makes one viewpoint of each observer follow the centre of a positioned entity, also across
// realms. If the entity dies or loses its position, the viewpoint stays where it was at the commit before. While the
// entity awaits its first commit, the viewpoint is nowhere: it sees nothing by distance, and
// for rule 7 it counts as a realm that holds nothing. An observer whose entity is skipped counts as having had a
// viewpoint. Exclusive.
int32_t ambit_observer_follow(ambit_world *world,
                              ambit_interest interest,
                              uint32_t viewpoint,
                              const ambit_observer *observers,
                              const ambit_entity *entities,
                              uint32_t count,
                              uint8_t *skipped);

// Removes one viewpoint of each observer. One that it does not have is harmless. An observer that is left with none
// sees nothing by position. Exclusive.
int32_t ambit_observer_remove_viewpoints(ambit_world *world,
                                         ambit_interest interest,
                                         uint32_t viewpoint,
                                         const ambit_observer *observers,
                                         uint32_t count);

// Gives each observer a radius of its own, in place of the interest's. Exclusive.
int32_t ambit_observer_set_radii(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_observer *observers,
                                 uint32_t count,
                                 const double *radii,
                                 uint32_t stride);

// Gives each observer a hysteresis of its own, in place of the interest's. Exclusive.
int32_t ambit_observer_set_hysteresis(ambit_world *world,
                                      ambit_interest interest,
                                      const ambit_observer *observers,
                                      uint32_t count,
                                      const double *hysteresis,
                                      uint32_t stride);

// Sets each observer's team mask, for rules 4 and 10. At first it has no team, and sees only entities that have none.
// With a mask of 0 it sees not even those. Exclusive.
int32_t ambit_observer_set_teams(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_observer *observers,
                                 uint32_t count,
                                 const uint64_t *teams,
                                 uint32_t stride);

// Gives each observer a realm of its own, beside those of its viewpoints (rule 7), or takes it
// away with `AMBIT_REALM_NONE`. A realm that is destroyed still counts, and holds nothing.
// Exclusive.
int32_t ambit_observer_set_realms(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_observer *observers,
                                  uint32_t count,
                                  const ambit_realm *realms,
                                  uint32_t stride);

// Gives each observer a factor for its radius and for every entity's range: above 1 for a scope, and below 1 when it is
// blinded. It is 0 or from 1e-9 to 1e9, and 1 at first. Exclusive.
int32_t ambit_observer_set_factors(ambit_world *world,
                                   ambit_interest interest,
                                   const ambit_observer *observers,
                                   uint32_t count,
                                   const double *factors,
                                   uint32_t stride);

// Makes each observer a spectator of a target, which may be a spectator too. It then sees just what that one sees,
// with events and updates of its own. It sees nothing once its target is forgotten, or if the targets make a cycle or
// a chain longer than `AMBIT_MAX_DEPTH`. `AMBIT_SETTING_SPECTATING` ends this. Exclusive.
int32_t ambit_observer_spectate(ambit_world *world,
                                ambit_interest interest,
                                const ambit_observer *observers,
                                uint32_t count,
                                const ambit_observer *targets,
                                uint32_t stride);

// Makes some settings of observers as they were at first: `AMBIT_SETTING_RADIUS`, `AMBIT_SETTING_HYSTERESIS`,
// `AMBIT_SETTING_TEAMS`, `AMBIT_SETTING_SPECTATING` and `AMBIT_SETTING_VIEWPOINTS`, joined with `|`. After the last,
// an observer sees everything, unless the interest has `AMBIT_VIEWPOINTLESS_NONE` or sight. Exclusive.
int32_t ambit_observer_unset(ambit_world *world,
                             ambit_interest interest,
                             uint32_t settings,
                             const ambit_observer *observers,
                             uint32_t count);

// Adds or moves triggers; `triggers` is as long as `spheres`. A trigger holds what a radius query
// with the optional `filter` finds, with no rule and no hysteresis. It is read and forgotten like
// an observer, and cannot share an id with one. One that is moved with no filter, or an empty one, keeps its
// own, unless `spheres` has `AMBIT_CLEAR_FILTER`.
//
// By `spheres.options`, triggers follow entities or are swept, until they are set without that. One whose entity dies
// or loses its position holds nothing. Exclusive.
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

// The pair is left to the other rules.
#define AMBIT_OVERRIDE_NONE 0

// The observer sees the entity and its ancestors, anywhere (rule 3).
#define AMBIT_OVERRIDE_SHOW 1

// The observer sees neither the entity nor its descendants, even if it owns them (rule 1).
#define AMBIT_OVERRIDE_HIDE 2

// Gives each entity its one owner, an observer that then sees it unless it is hidden (rule 2). Exclusive.
int32_t ambit_interest_set_owners(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_entity *entities,
                                  uint32_t count,
                                  const ambit_observer *observers,
                                  uint32_t stride,
                                  uint8_t *skipped);

// Shows each entity to an observer, hides it, or ends either. `mode` is an `AMBIT_OVERRIDE_`
// value, and replaces the pair's last one. Exclusive.
int32_t ambit_interest_set_overrides(ambit_world *world,
                                     ambit_interest interest,
                                     uint32_t mode,
                                     const ambit_entity *entities,
                                     uint32_t count,
                                     const ambit_observer *observers,
                                     uint32_t stride,
                                     uint8_t *skipped);

// Sets each entity's team mask, so that only observers of those teams see it (rule 4). All ones, as at
// first, means no team. Exclusive.
int32_t ambit_interest_set_teams(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_entity *entities,
                                 uint32_t count,
                                 const uint64_t *teams,
                                 uint32_t stride,
                                 uint8_t *skipped);

// Gives each entity a living parent, or none with 0 (rule 5). The batch applies in order, and is
// refused whole if a step would make a cycle or pass `AMBIT_MAX_DEPTH`. A link counts once both
// entities are committed, and ends when either is despawned. An unpositioned entity that has been given a parent is
// not seen without one, unless it is global (rule 4). With `skipped`, an element whose parent is dead is skipped too. Exclusive.
int32_t ambit_interest_set_parents(ambit_world *world,
                                   ambit_interest interest,
                                   const ambit_entity *entities,
                                   uint32_t count,
                                   const ambit_entity *parents,
                                   uint32_t stride,
                                   uint8_t *skipped);

// Marks each entity as global with 1, so that it is seen in every realm at any distance, or as
// not with 0 (rule 6). Exclusive.
int32_t ambit_interest_set_global(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_entity *entities,
                                  uint32_t count,
                                  const uint8_t *global,
                                  uint32_t stride,
                                  uint8_t *skipped);

// Gives each entity a range of its own, in world units, which replaces every observer's radius for
// it (rule 10). The observer's hysteresis still applies. Exclusive.
int32_t ambit_interest_set_ranges(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_entity *entities,
                                  uint32_t count,
                                  const double *ranges,
                                  uint32_t stride,
                                  uint8_t *skipped);

// Marks each entity as private with 1, so that only rules 2 and 3 let it be seen, or as not with 0 (rule 4).
// Exclusive.
int32_t ambit_interest_set_private(ambit_world *world,
                                   ambit_interest interest,
                                   const ambit_entity *entities,
                                   uint32_t count,
                                   const uint8_t *is_private,
                                   uint32_t stride,
                                   uint8_t *skipped);

// Marks each entity as attached with 1, so that it is not seen while it has no parent, or as not with 0 (rule 4).
// Exclusive.
int32_t ambit_interest_set_attached(ambit_world *world,
                                    ambit_interest interest,
                                    const ambit_entity *entities,
                                    uint32_t count,
                                    const uint8_t *attached,
                                    uint32_t stride,
                                    uint8_t *skipped);

// Sets each entity's mask of allies, which is 0 at first. An observer whose team mask shares a bit with it sees the
// entity at any distance, and the rest go by its range (rule 10). Exclusive.
int32_t ambit_interest_set_allies(ambit_world *world,
                                  ambit_interest interest,
                                  const ambit_entity *entities,
                                  uint32_t count,
                                  const uint64_t *allies,
                                  uint32_t stride,
                                  uint8_t *skipped);

// Gives each entity a sight radius and the mask of the teams that it sees for, or takes its sight away with a mask of 0.
// The interest needs `AMBIT_INTEREST_SIGHT`.
//
// Those teams see what a radius query from the entity's centre finds, and go on seeing it within the interest's
// hysteresis. They do not see what fails the interest's filter, is private, or has teams that they are not among,
// nor the descendants of such an entity.
// Observers see what their teams do (rule 10). Exclusive.
int32_t ambit_interest_set_sight(ambit_world *world,
                                 ambit_interest interest,
                                 const ambit_entity *entities,
                                 uint32_t count,
                                 const double *radii,
                                 uint32_t radius_stride,
                                 const uint64_t *teams,
                                 uint32_t team_stride,
                                 uint8_t *skipped);

// Sets each entity's weight: from 1e-9 to 1e9, and 1 at first. It multiplies the priority of the entity's updates, and
// divides its distance for the enter budget. Exclusive.
int32_t ambit_interest_set_weights(ambit_world *world,
                                   ambit_interest interest,
                                   const ambit_entity *entities,
                                   uint32_t count,
                                   const double *weights,
                                   uint32_t stride,
                                   uint8_t *skipped);

// Takes away each entity's own range, its owner or both: `AMBIT_SETTING_RANGE` and
// `AMBIT_SETTING_OWNER`, joined with `|`. Exclusive.
int32_t ambit_interest_unset(ambit_world *world,
                             ambit_interest interest,
                             uint32_t settings,
                             const ambit_entity *entities,
                             uint32_t count,
                             uint8_t *skipped);

// =================================================================================================
// Choosing what fits in each observer's packet
// =================================================================================================

// `count`, or `counts`, limits the entities.
#define AMBIT_BUDGET_COUNT 1

// `size`, or `sizes`, limits the bytes.
#define AMBIT_BUDGET_SIZE 2

// The most that each observer of a batch gets. A limit needs its flag, so 0 is a limit like any other.
typedef struct ambit_budget {
    // `sizeof(ambit_budget)`.
    uint32_t struct_size;
    // `AMBIT_BUDGET_` flags.
    uint32_t flags;
    // The most entities for all, if `counts` is null.
    uint32_t count;
    // The most bytes for all, if `sizes` is null. An observer's first entity always fits.
    uint32_t size;
    // Bytes from one count to the next.
    uint32_t count_stride;
    // Bytes from one size to the next.
    uint32_t size_stride;
    // Optional: the most entities for each.
    const uint32_t *counts;
    // Optional: the most bytes for each.
    const uint32_t *sizes;
} ambit_budget;

// Gives each observer a turn, and lists what to send it now: of the living entities that it saw at the last resolve
// and that wait, those of the highest priority, with ties by handle, until one does not fit. They then count as
// sent, and their priority is 0 again. `budget` may be null.
//
// `masks` is optional and as long as the results. It receives the components that were unsent, with bit `i` for
// `components[i]`. An entity that has just entered has all that the observer may be sent. In the results' columns, an
// owner-only component is missing for all but the entity's owner.
//
// Each observer is listed once. The results need an array or a column, and room for the most that the budget allows.
// If they lack it, nothing is taken, and `total` gives it. Exclusive.
int32_t ambit_interest_take_updates(ambit_world *world,
                                    ambit_interest interest,
                                    const ambit_observer *observers,
                                    uint32_t count,
                                    const ambit_budget *budget,
                                    ambit_results *results,
                                    uint32_t *masks);

// Hands entities back, each for an observer, as when a packet is lost: all their components are unsent again. One
// that is dead, or that the observer did not see at the last resolve, is harmless. Exclusive.
int32_t ambit_interest_return_updates(ambit_world *world,
                                      ambit_interest interest,
                                      const ambit_entity *entities,
                                      uint32_t count,
                                      const ambit_observer *observers,
                                      uint32_t stride);

// =================================================================================================
// Tiers and schedules
// =================================================================================================

// As the period of a tier: it never runs, and no time accrues in it.
#define AMBIT_PERIOD_NEVER 0xFFFFFFFFu

// The tiers of a world. A cell takes the most frequent tier that claims it, or else the default.
// Unpositioned entities run in the most frequent tier. Until this is set there is one tier, with
// a period of 1.
typedef struct ambit_tiers_desc {
    // `sizeof(ambit_tiers_desc)`.
    uint32_t struct_size;
    // Length of `periods`, and of `distances` if that is given; at least 1.
    uint32_t count;
    // The index of the tier of cells that nothing claims.
    uint32_t default_tier;
    // No flag is defined yet: 0.
    uint32_t flags;
    // For each tier, the ticks from one run to the next, at least 1, or `AMBIT_PERIOD_NEVER`.
    const uint32_t *periods;
    // Optional. Each tier claims the cells that come within its distance of a viewpoint, in world
    // units along the axes that are not flat.
    const double *distances;
    // An occupied cell keeps a viewpoint's claim until it is this much further away.
    double hysteresis;
} ambit_tiers_desc;

// The realm runs by its tiers. The default.
#define AMBIT_SLEEP_NEVER 0

// The realm sleeps while it has no tier viewpoint.
#define AMBIT_SLEEP_UNWATCHED 1

// The realm sleeps.
#define AMBIT_SLEEP_ALWAYS 2

// `ambit_schedule_desc.reach` is set: jobs come in checkerboard phases.
#define AMBIT_SCHEDULE_CHECKERBOARD 1

// A schedule: a selection whose entities run as often as their tiers say.
typedef struct ambit_schedule_desc {
    // `sizeof(ambit_schedule_desc)`.
    uint32_t struct_size;
    // `AMBIT_SCHEDULE_` flags.
    uint32_t flags;
    // What runs. It is copied. If it names a realm that is later destroyed, nothing runs.
    const ambit_selection *selection;
    // In world units. As of the last commit, no entity is within this distance of the entities of
    // two jobs of one phase. Unpositioned entities and those wider than a cell are outside that
    // guarantee, and make up a last phase of one job.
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

// Replaces the tiers. It is refused while a painted box names a tier that would no longer exist.
// Like every tier setting, it takes effect when a schedule next advances. Exclusive.
int32_t ambit_tiers_configure(ambit_world *world, const ambit_tiers_desc *desc);

// Replaces all the viewpoints that tiers measure distance from. Exclusive.
int32_t ambit_tiers_set_viewpoints(ambit_world *world, const ambit_points *points);

// Replaces all painted boxes. Each claims the cells that it touches for the tier whose index
// `tiers` gives. Exclusive.
int32_t ambit_tiers_paint(ambit_world *world,
                          const ambit_boxes *boxes,
                          const uint32_t *tiers,
                          uint32_t stride);

// Says when a realm sleeps: an `AMBIT_SLEEP_` value. In a sleeping realm nothing is due and no time
// accrues; queries and interest work as ever. Exclusive.
int32_t ambit_realm_set_sleep(ambit_world *world, ambit_realm realm, uint32_t sleep);

// Creates a schedule and stores its id in `*schedule`. Exclusive.
int32_t ambit_schedule_create(ambit_world *world,
                              const ambit_schedule_desc *desc,
                              ambit_schedule *schedule);

// Destroys a schedule. One that is already gone is harmless. Exclusive.
int32_t ambit_schedule_destroy(ambit_world *world, ambit_schedule schedule);

// Advances a schedule by one tick of length `step`, in the host's unit of time, and fills `*plan`.
// Every committed entity that matches the selection, in a tier that runs, accrues the step. Those
// that are due count as having run from here on. The last plan ends here, even if memory runs out;
// no time accrues then. Exclusive.
int32_t ambit_schedule_advance(ambit_world *world,
                               ambit_schedule schedule,
                               double step,
                               ambit_plan *plan);

// Yields the chunks of `job_count` jobs of the present plan, from `first_job` on, each with the
// time that has elapsed for its entities. A commit ends the plan. Shared.
int32_t ambit_schedule_get_chunks(ambit_world *world,
                                  ambit_schedule schedule,
                                  uint32_t first_job,
                                  uint32_t job_count,
                                  ambit_chunks *chunks);

// =================================================================================================
// Snapshots and checksums
// =================================================================================================

// Creates an empty snapshot and stores its id in `*snapshot`. Snapshots count towards the budget, and no
// restore or load changes them. Exclusive.
int32_t ambit_snapshot_create(ambit_world *world,
                              ambit_snapshot *snapshot);

// Destroys a snapshot. One that is already gone is harmless. Exclusive.
int32_t ambit_snapshot_destroy(ambit_world *world, ambit_snapshot snapshot);

// Copies the world's state over a snapshot's contents, except for what is the same already. It is refused
// while a write, a chunk fetched for writing, a request, a regrid, a spawn or a reserved handle awaits a commit. If
// memory runs out, the snapshot is left empty. Exclusive.
int32_t ambit_snapshot_take(ambit_world *world,
                            ambit_snapshot snapshot);

// Puts the world back as it was when a snapshot was taken. The same calls then give the same results, bit
// for bit, and issue the same handles and ids. Components, tags, archetypes and sets that were registered
// since stay, and are empty. What awaits a commit is dropped, and all chunks, plans and arrays of events
// end. Exclusive.
int32_t ambit_snapshot_restore(ambit_world *world,
                               ambit_snapshot snapshot);

// Only the values of `ambit_checksum_desc.components` count; if that is empty, no values do.
#define AMBIT_CHECKSUM_COMPONENTS 1

// Narrows a checksum.
typedef struct ambit_checksum_desc {
    // `sizeof(ambit_checksum_desc)`.
    uint32_t struct_size;
    // `AMBIT_CHECKSUM_` flags.
    uint32_t flags;
    // Length of `components`.
    uint32_t component_count;
    // Not used yet: 0.
    uint32_t reserved;
    // With `AMBIT_CHECKSUM_COMPONENTS`, the components whose values count.
    const ambit_component *components;
    // Optional: only the entities that pass it count.
    const ambit_filter *filter;
} ambit_checksum_desc;

// Stores in `*checksum` a hash of the committed entities: their handles, user ids, archetypes, partitions,
// sets, realms and the component bytes last written. It goes by names, and is the same on every platform, for every grid and
// in every order of registration. `desc` may be null. Exclusive.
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
    // No flag is defined yet: 0.
    uint32_t flags;
    // Receives the bytes. They mean nothing unless all fit.
    void *bytes;
    // Bytes in `bytes`.
    uint64_t capacity;
    // Receives the bytes needed, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_bytes;

// Writes all that a snapshot holds, and what is registered, as bytes that are the same on every platform.
// Like a snapshot, it is refused while anything awaits a commit. Exclusive.
int32_t ambit_world_save(ambit_world *world,
                         ambit_bytes *bytes);

// The component's values are left out. Its name stays registered, so a filter or a schedule that names it still loads.
// If another is renamed to that name, it is registered with ` (dropped)` after it.
#define AMBIT_CONVERT_DROP 1

// A value of another size keeps its leading bytes, and takes the rest from the component's default.
#define AMBIT_CONVERT_KEEP_BYTES 2

// What has become of a component since some bytes were written. One that they lack is checked, and has no
// effect. The history of a component that is resized or given values starts anew. This struct never grows.
typedef struct ambit_conversion {
    // Its name in the bytes.
    const char *name;
    // Optional: its name in the world, if that is another.
    const char *new_name;
    // Optional: the handles that the bytes have for the entities that get new values. If the size has changed, all
    // that have the component are needed, unless the others keep their bytes.
    const ambit_entity *entities;
    // A value for each of those, of the size that the world has registered, so it must have the component. A spatial
    // field in it must hold a valid shape, which also mends one that was saved invalid.
    const void *values;
    // An `AMBIT_CONVERT_` value, or 0.
    uint32_t how;
    // Length of `entities` and of `values`.
    uint32_t count;
    // Bytes from one value to the next.
    uint32_t value_stride;
    // Not used yet: 0.
    uint32_t reserved;
} ambit_conversion;

// What to load.
typedef struct ambit_load_desc {
    // `sizeof(ambit_load_desc)`.
    uint32_t struct_size;
    // No flag is defined yet: 0.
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

// Replaces the world's state by a save, as a restore would. Handles survive, and so do the ids of realms,
// interests and schedules. Components, tags, archetypes and sets are matched by name, and those that the
// world lacks are registered. Any bytes at all are safe to pass, and a budget bounds what they take.
// Exclusive.
int32_t ambit_world_load(ambit_world *world,
                         const ambit_load_desc *desc);

// The descendants of each entity in the exported interests go too.
#define AMBIT_EXPORT_DESCENDANTS 1

// What to export beside the entities' components, user ids, partitions and sets.
typedef struct ambit_export_desc {
    // `sizeof(ambit_export_desc)`.
    uint32_t struct_size;
    // `AMBIT_EXPORT_` flags.
    uint32_t flags;
    // Length of `interests`; 0 for all, in the order of their creation.
    uint32_t interest_count;
    // Length of `observers`.
    uint32_t observer_count;
    // The interests whose settings of the entities go too. A child that goes without its parent arrives
    // unseen, until it is given one.
    const ambit_interest *interests;
    // Observers of those interests that go too: their settings, what they follow, own, are shown and have hidden,
    // and what they saw at the last resolve. They name entities by user id, so those need one. Forgetting them here
    // is up to the host.
    const ambit_observer *observers;
} ambit_export_desc;

// Writes committed entities, each once, in the format of a save. They have their components' present
// values, and the partitions and sets of the last commit. An entity whose shape is invalid refuses the
// batch. `desc` may be null. Exclusive.
int32_t ambit_entity_export(ambit_world *world,
                            const ambit_export_desc *desc,
                            const ambit_entity *entities,
                            uint32_t count,
                            ambit_bytes *bytes,
                            uint8_t *skipped);

// An entity whose user id one in the world already has is not spawned. That one keeps its handle and stays in every
// view, and at the next commit takes the other's archetype, values, partitions, sets and realm. It takes its settings,
// and the values of components that it has already, at once. It keeps the owner and the overrides that the bytes say
// nothing of, and its parent if one with that user id stayed behind. The user ids in the bytes must all differ, and
// none may be 0, which is that of every entity that was given none.
#define AMBIT_IMPORT_MERGE 1

// Settings that no interest takes are left out, so what was private may be public. Without this, they are an error.
#define AMBIT_IMPORT_DROP_UNMATCHED 2

// What to import, and where to.
typedef struct ambit_import_desc {
    // `sizeof(ambit_import_desc)`.
    uint32_t struct_size;
    // `AMBIT_IMPORT_` flags.
    uint32_t flags;
    // Where the entities go, if they were all in one realm. With 0, a merge keeps that realm's id if the world has
    // it. Entities of several realms keep their ids, which must exist; this must then be 0. With 0, so do observers
    // that come alone.
    ambit_realm realm;
    // Length of `interests`: at most that of the export, or the number of interests in the save.
    uint32_t interest_count;
    // Optional: for each interest that the bytes have settings of, in their order, the interest that takes them, or
    // 0 to leave them out. Otherwise the first that a world created matches the first of the other, and so on.
    const ambit_interest *interests;
    // Optional: the entities among which user ids are looked up, for a merge and for observers. Such an import looks
    // at each of those once. Of several with one user id, the lowest handle counts.
    const ambit_filter *filter;
    // An export, or a save of a whole world.
    const void *bytes;
    // Bytes in `bytes`.
    uint64_t size;
    // Length of `from_realms` and of `to_realms`.
    uint32_t realm_count;
    // Not used yet: 0.
    uint32_t reserved;
    // Optional, in place of `realm`: every realm that the bytes have an entity or an observer in.
    const ambit_realm *from_realms;
    // For each of those, the realm that it goes to. Several may go to one.
    const ambit_realm *to_realms;
    // Length of `conversions`.
    uint32_t conversion_count;
    // Optional: as in a load.
    const ambit_conversion *conversions;
} ambit_import_desc;

// Caller-owned buffers for the handles of an import, side by side. With neither, `capacity` is not used.
typedef struct ambit_imported {
    // `sizeof(ambit_imported)`.
    uint32_t struct_size;
    // Length of each array.
    uint32_t capacity;
    // Optional. Receives the handle that each entity had when it was written.
    ambit_entity *old_entities;
    // Optional. Receives the handle that it has now.
    ambit_entity *new_entities;
    // Receives the number of entities, on success and on `AMBIT_ERROR_TOO_SMALL`, which imports none.
    uint64_t total;
} ambit_imported;

// Spawns the entities of an export or a save, with new handles. The schema is matched as in a load. Like
// all spawns they are visible from the next commit on, when they also enter their sets. Handles within
// components are the host's to rewrite. An entity whose shape is invalid refuses them all, and so does one with a sight
// radius, if the interest that takes its settings lacks `AMBIT_INTEREST_SIGHT`. Exported observers are
// added, and must be new. Their next resolve reports only how their views differ from those that they had; what
// this world lacks leaves as despawned, with a handle of 0. An entity stays hidden from an observer whichever of the
// two arrives first. `imported` may be null. Exclusive.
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
    // Receives their number, on success and on `AMBIT_ERROR_TOO_SMALL`.
    uint64_t total;
} ambit_ids;

// Lists the ids that exist of an `AMBIT_KIND_`. Interests come in the order that a save has them in.
// Shared.
int32_t ambit_world_list_ids(ambit_world *world,
                             uint32_t kind,
                             ambit_ids *ids);

// Stores in `*id` the component, tag, archetype or set that has a name. `kind` is an `AMBIT_KIND_` value. A
// name that is not registered gives `AMBIT_ERROR_UNKNOWN`. Shared.
int32_t ambit_name_find(ambit_world *world,
                        uint32_t kind,
                        const char *name,
                        ambit_id *id);

// Points `*name` at the name of a component, tag, archetype or set. It lasts as long as the world. Shared.
int32_t ambit_name_get(ambit_world *world,
                       ambit_id id,
                       const char **name);

// Fills `*desc` as it would be to register the component. The caller sets `struct_size`. What a `describe`
// call points to belongs to the world, and lasts until the next trim, or the next such call on the same world or
// stage that is not for a component or a realm. Shared.
int32_t ambit_component_describe(ambit_world *world,
                                 ambit_component component,
                                 ambit_component_desc *desc);

// As `ambit_component_describe`, for an archetype. Shared.
int32_t ambit_archetype_describe(ambit_world *world,
                                 ambit_archetype archetype,
                                 ambit_archetype_desc *desc);

// As `ambit_component_describe`, for the grid of a realm. Shared.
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

// As `ambit_component_describe`, for the viewpoints of the tiers: packed, in `AMBIT_FORMAT_DOUBLE3`, with a
// realm each. Shared.
int32_t ambit_tiers_describe_viewpoints(ambit_world *world,
                                        ambit_points *points);

// As `ambit_component_describe`, for the painted boxes: packed, in `AMBIT_FORMAT_DOUBLE3` and
// `AMBIT_LAYOUT_MIN_MAX`, with a realm each. It points `*tiers` at their tiers. Shared.
int32_t ambit_tiers_describe_paint(ambit_world *world,
                                   ambit_boxes *boxes,
                                   const uint32_t **tiers);

// Stores in `*sleep` the `AMBIT_SLEEP_` value of a realm. Shared.
int32_t ambit_realm_get_sleep(ambit_world *world, ambit_realm realm, uint32_t *sleep);

// =================================================================================================
// Reading back the settings of an interest's observers and entities
// =================================================================================================

// Stores the radius and the hysteresis of an interest. Shared.
int32_t ambit_interest_get_radius(ambit_world *world,
                                  ambit_interest interest,
                                  double *radius,
                                  double *hysteresis);

// Caller-owned arrays for the settings of entities, one element each. Every pointer is optional.
typedef struct ambit_entity_settings {
    // `sizeof(ambit_entity_settings)`.
    uint32_t struct_size;
    // No flag is defined yet: 0.
    uint32_t flags;
    // Receives which of `AMBIT_SETTING_RANGE` and `AMBIT_SETTING_OWNER` each has.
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
    // Receives the masks of allies.
    uint64_t *allies;
    // Receives the weights.
    double *weights;
    // Receives the sight radii, or 0.
    double *sight_radii;
    // Receives the masks of the teams that they see for.
    uint64_t *sight_teams;
} ambit_entity_settings;

// Reads the settings that entities have in an interest. Their overrides are kept with the observers. Shared.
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
    // Its number.
    uint32_t viewpoint;
    // Its realm as of the last commit, or `AMBIT_REALM_NONE` while it follows an entity that is not committed.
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

// All that is set for an observer or a trigger. The caller sets `struct_size`.
typedef struct ambit_observer_settings {
    // `sizeof(ambit_observer_settings)`.
    uint32_t struct_size;
    // An `AMBIT_TRIGGER_` value.
    uint32_t trigger;
    // Which of `AMBIT_SETTING_RADIUS`, `AMBIT_SETTING_HYSTERESIS` and `AMBIT_SETTING_SPECTATING` it has.
    uint32_t settings;
    // Its own realm, or `AMBIT_REALM_NONE`.
    ambit_realm realm;
    // Length of `viewpoints`.
    uint32_t viewpoint_count;
    // Length of `overridden` and of `modes`.
    uint32_t override_count;
    // For a sphere, an `AMBIT_AXIS_` value. A box has the least and the greatest `double` along an axis that
    // it ignores, and for an infinite face.
    uint32_t ignored_axis;
    // Its viewpoints.
    const ambit_viewpoint *viewpoints;
    // The living entities that it is shown or has hidden.
    const ambit_entity *overridden;
    // An `AMBIT_OVERRIDE_` value for each of those.
    const uint32_t *modes;
    // The filter of a trigger, otherwise null.
    const ambit_filter *filter;
    // Its team mask, or 0 if it has none.
    uint64_t teams;
    // An observer's own radius, or that of a sphere; otherwise 0.
    double radius;
    // Its own hysteresis, or 0.
    double hysteresis;
    // The least corner of a box, or the centre of a sphere.
    double min[3];
    // The greatest corner of a box, or the centre of a sphere.
    double max[3];
    // 1 if it has been given a team mask, otherwise 0.
    uint32_t has_teams;
    // 1 if it has ever had a viewpoint, otherwise 0.
    uint32_t had_viewpoint;
    // Its factor.
    double factor;
    // With `AMBIT_SETTING_SPECTATING`, its target. That is its own id once the target has been forgotten.
    ambit_observer target;
    // The entity that a trigger follows, or 0. If there is one, `min` and `max` are measured from its centre.
    ambit_entity follows;
    // The sweep of a trigger.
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

// How one realm's index is doing. The caller sets `struct_size`. From `migrations` on, the figures
// are sums since the realm was created or `ambit_telemetry_reset` was called. Times per phase are
// in `ambit_world_stats`.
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
    // Entities too wide for a cell, which are filed on a coarser level of the grid.
    uint64_t oversized_entities;
    // Heap bytes in the realm's positioned entities and its part of the index.
    uint64_t bytes;
    // Times that an entity was filed anew in the index.
    uint64_t migrations;
    // Times that a block of up to 16 clusters was sorted anew.
    uint64_t repairs;
    // Queries answered.
    uint64_t queries;
    // Results that they gave.
    uint64_t hits;
    // Blocks of clusters that they looked into. Neighbouring queries of a batch share one look.
    uint64_t cells_examined;
    // Clusters whose box they tested.
    uint64_t clusters_examined;
    // Entities whose shape they tested.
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

// The box of each cluster.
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

// Sets every realm's sums, and the times in `ambit_world_stats`, back to 0. Exclusive.
int32_t ambit_telemetry_reset(ambit_world *world);

// Turns a realm's telemetry into advice. `*cell_size` receives the suggested cell size, which is
// the present one if that is good. `text` is optional, and receives a few sentences. Exclusive.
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

// Draws the same layers as an SVG picture, looking along the grid's thinnest axis. Exclusive.
int32_t ambit_debug_get_svg(ambit_world *world,
                            ambit_realm realm,
                            uint32_t layers,
                            ambit_text *text);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // AMBIT_H
