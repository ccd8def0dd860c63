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

@TOPICS@

#ifdef __cplusplus
} // extern "C"
#endif

#endif // AMBIT_H
