//! Updates: choosing which changes fit in each observer's packet.

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive};
use super::interest::ambit_updates_desc;
use super::results::{Lists, with_hits};
use crate::base::arena::Arena;
use crate::base::error::{Error, Fallible, Result, within};
use crate::base::limits::UPDATE_COMPONENTS;
use crate::interest::{Budget, Updates, UpdatesSpec};

/// Limits the number of entities by `ambit_budget.count` or `counts`.
pub const AMBIT_BUDGET_COUNT: u32 = 1;
/// Limits the number of bytes by `ambit_budget.size` or `sizes`.
pub const AMBIT_BUDGET_SIZE: u32 = 2;

/// Limits the updates that each observer gets from one `ambit_interest_take_updates`. A limit
/// applies only if its flag is set, so 0 is a real limit and does not mean unlimited.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_budget {
    /// `sizeof(ambit_budget)`.
    pub struct_size: u32,
    /// `AMBIT_BUDGET_` flags.
    pub flags: u32,
    /// The most entities per observer, if `counts` is null.
    pub count: u32,
    /// The most bytes per observer, if `sizes` is null. An observer's first entity always fits.
    pub size: u32,
    /// Bytes from one count to the next.
    pub count_stride: u32,
    /// Bytes from one size to the next.
    pub size_stride: u32,
    /// Optional: the most entities for each observer of the batch.
    pub counts: *const u32,
    /// Optional: the most bytes for each observer of the batch.
    pub sizes: *const u32,
}

impl ambit_budget {
    unsafe fn limits(&self, observers: usize) -> Result<Budget<'_>> {
        let flags = flags("budget.flags", self.flags, AMBIT_BUDGET_COUNT | AMBIT_BUDGET_SIZE)?;
        let limit = |flag: u32, argument, each: *const u32, stride, for_all| match flags & flag {
            0 if each.is_null() && u32::eq(for_all, &0) => Ok(None),
            0 => Err(Error::argument(
                "budget.flags",
                "lacks AMBIT_BUDGET_COUNT or AMBIT_BUDGET_SIZE for a limit that is given",
            )),
            // SAFETY: the contract of every export.
            _ => unsafe { strided_or(argument, each, stride, observers, for_all).map(Some) },
        };
        let Self { count, counts, count_stride, size, sizes, size_stride, .. } = self;
        Ok(Budget {
            counts: limit(AMBIT_BUDGET_COUNT, "budget.counts", *counts, *count_stride, count)?,
            bytes: limit(AMBIT_BUDGET_SIZE, "budget.sizes", *sizes, *size_stride, size)?,
        })
    }
}

pub(super) unsafe fn updates_spec<'a>(
    desc: *const ambit_updates_desc,
) -> Result<Option<UpdatesSpec<'a>>> {
    if desc.is_null() {
        return Ok(None);
    }
    // SAFETY: the contract of every export.
    unsafe {
        let desc = descriptor("updates", desc)?;
        within("updates.component_count", desc.component_count as usize, UPDATE_COMPONENTS)?;
        flags("updates.reserved", desc.reserved, 0)?;
        Ok(Some(UpdatesSpec {
            owner_only: desc.owner_only,
            components: ids("updates.components", desc.components, desc.component_count)?,
            archetypes: ids("updates.archetypes", desc.archetypes, desc.cost_count)?,
            costs: packed("updates.costs", desc.costs, desc.cost_count)?,
            default_cost: desc.default_cost,
            falloff: desc.falloff,
            owner_factor: desc.owner_factor,
        }))
    }
}

pub(super) fn lend_updates(
    arena: &mut Arena,
    updates: &Updates,
) -> Fallible<*const ambit_updates_desc> {
    if !updates.is_on() {
        return Ok(std::ptr::null());
    }
    let (components, component_count) =
        arena.lend(updates.components.iter().map(|id| id.public()))?;
    let (archetypes, cost_count) = arena.lend(updates.costs.iter().map(|&(id, _)| id))?;
    let (costs, _) = arena.lend(updates.costs.iter().map(|&(_, cost)| cost))?;
    let &Updates { default_cost, falloff, owner_factor, owner_only, .. } = updates;
    arena.lend_one(ambit_updates_desc {
        component_count,
        cost_count,
        default_cost,
        components,
        archetypes,
        costs,
        falloff,
        owner_factor,
        owner_only,
        ..sized()
    })
}

/// Lists the entities to send to each observer now. The interest needs
/// `ambit_interest_desc.updates`. The candidates are the living entities that the observer saw at
/// the last resolve and that are waiting, as `ambit_updates_desc` describes. They are taken by
/// highest priority, with ties by handle, until one does not fit the budget. Taken entities count
/// as sent, and their priority returns to 0. A null `budget` means no limit.
///
/// `masks` is optional, and has `results.capacity` elements. It receives each entity's unsent
/// components, with bit `i` for `ambit_updates_desc.components[i]`. For an entity that has just
/// entered, those are all the components that the observer may be sent. In `results.columns`, an
/// owner-only component is missing for every observer but the entity's owner.
///
/// An observer may appear only once in `observers`. `results` needs at least one array or column,
/// and room for the most entities that the budget allows. If there is too little room, nothing is
/// taken, and `results.total` receives the capacity needed. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_take_updates(
    world: *mut ambit_world,
    interest: ambit_interest,
    observers: *const ambit_observer,
    count: u32,
    budget: *const ambit_budget,
    results: *mut ambit_results,
    masks: *mut u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_interest_take_updates", |world, stage| {
            let observers = packed("observers", observers, count)?;
            let host = optional_descriptor("budget", budget)?;
            let budget = host.limits(observers.len())?;
            let capacity = descriptor("results", results)?.capacity as usize;
            let mut masks = optional_output(masks, capacity);
            world.take_updates(interest, stage, observers, &budget, |world, stage, take| {
                let lists = Lists::for_observers(interest, observers);
                with_hits(world, stage, results, lists, |_, out| take(out, &mut masks))
            })
        })
    }
}

/// Marks all components of each entity as unsent again for the corresponding observer, as after a
/// lost packet. An entity is ignored if it is dead, or if the observer did not see it at the last
/// resolve. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_return_updates(
    world: *mut ambit_world,
    interest: ambit_interest,
    entities: *const ambit_entity,
    count: u32,
    observers: *const ambit_observer,
    stride: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_interest_return_updates", |world, _| {
            with_handles(entities, count, std::ptr::null_mut(), |handles| {
                world.return_updates(
                    interest,
                    handles,
                    strided("observers", observers, stride, handles.len())?,
                )
            })
        })
    }
}
