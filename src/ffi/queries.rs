//! Batched spatial queries.

use std::ffi::c_void;

use super::arguments::*;
use super::basics::*;
use super::batches::BatchLayout;
use super::guard::{ambit_world, shared};
use super::options::*;
use super::results::{Lists, with_hits};
use super::shapes::*;
use crate::base::error::{Error, Result, within};
use crate::base::host::Input;
use crate::base::limits::IGNORED;
use crate::geometry::batch::{Batch, Cones, Ranges, Reals};
use crate::geometry::{Depth, Volume, planes_from_matrix};
use crate::query::{Ignore, QueryBatch, RayMode};
use crate::storage::Entity;
use crate::world::{Filters, ListContext, QuerySpec, Stage, World};

/// The nearest hit of each ray. Ties go to the lower handle.
pub const AMBIT_RAY_FIRST: u32 = 0;
/// One hit of each ray, which need not be the nearest. That is enough for line of sight.
pub const AMBIT_RAY_ANY: u32 = 1;
/// All hits of each ray, nearest first. Ties go to the lower handle.
pub const AMBIT_RAY_ALL: u32 = 2;

/// Clip-space depth from -1 to 1, as in OpenGL and in Unity's `Camera.projectionMatrix`.
pub const AMBIT_DEPTH_MINUS_ONE_TO_ONE: u32 = 1;
/// Clip-space depth from 0 to 1, as in Direct3D, Vulkan, Metal and Unreal.
pub const AMBIT_DEPTH_ZERO_TO_ONE: u32 = 2;

/// The arguments that all queries have.
struct QueryArguments {
    filter: *const ambit_filter,
    ignore: *const ambit_entity,
    results: *mut ambit_results,
}

impl QueryArguments {
    /// Whether the call can take the fast path: one query with no options, whose results are only
    /// handles and user ids.
    #[inline(always)]
    unsafe fn is_single(&self, count: u32, options: *const ambit_query_options) -> bool {
        // SAFETY: the contract of every export.
        count == 1
            && options.is_null()
            && unsafe { descriptor("results", self.results) }.is_ok_and(|it| it.wants_only_ids())
    }

    /// The fast path. All of it is inlined, so that the query stays in registers.
    #[inline(always)]
    unsafe fn run_single(
        &self,
        world: &World,
        stage: &mut Stage,
        batch: &impl Batch<Item: Volume>,
    ) -> Result<()> {
        // SAFETY: the contract of every export.
        unsafe {
            let ignore = self.ignored(1)?;
            let filter =
                (!self.filter.is_null()).then(|| query_filter_spec(self.filter)).transpose()?;
            let results = descriptor("results", self.results)?;
            let total =
                world.query_lone(stage, batch, filter.as_ref(), ignore, &mut results.buffers(1))?;
            results.report_total(self.results, total)
        }
    }

    #[inline(always)]
    unsafe fn ignored<'a>(&self, count: usize) -> Result<Option<Input<'a, Entity>>> {
        // SAFETY: the contract of every export.
        (!self.ignore.is_null())
            .then(|| unsafe { strided("ignore", self.ignore.cast(), 0, count) })
            .transpose()
    }
}

/// What is needed to turn the host's shapes into a batch of queries, once the options are read.
#[derive(Clone, Copy)]
struct BatchContext<'a, 'options> {
    layout: BatchLayout,
    cones: Option<Cones<'a>>,
    options: Option<&'options ambit_query_options>,
}

/// The general path of all five kinds of query. The closure makes the batch from the host's shapes.
#[inline(always)]
unsafe fn run_batch<'a>(
    world: &World,
    stage: &mut Stage,
    options: *const ambit_query_options,
    layout: BatchLayout,
    arguments @ QueryArguments { filter, results, .. }: QueryArguments,
    query_batch: impl FnOnce(BatchContext<'a, '_>) -> Result<QueryBatch<'a>>,
) -> Result<()> {
    // SAFETY: the contract of every export.
    unsafe {
        let options = (!options.is_null()).then(|| descriptor("options", options)).transpose()?;
        let options = options.as_ref();
        let layout = layout.with_askers(options.is_some_and(|it| !it.askers.is_null()));
        let cones = options.map_or(Ok(None), |options| options.cones(layout))?;
        let query_batch = &query_batch(BatchContext { layout, cones, options })?;
        match options {
            None => {
                let ignore = Ignore::one_each(arguments.ignored(layout.count())?);
                let filters = Filters::One(query_filter_spec(filter)?);
                let spec = QuerySpec { query_batch, filters, ignore, wants_any: false, then: None };
                run_spec(world, stage, &spec, results)
            }
            Some(options) => {
                run_with_options(world, stage, query_batch, options, layout, arguments)
            }
        }
    }
}

/// Refuses the options that a kind of query has no use for.
fn check_options(query_batch: &QueryBatch, options: &ambit_query_options) -> Result<()> {
    let known = AMBIT_QUERY_PAST | AMBIT_QUERY_PRESENT_SHAPES | AMBIT_QUERY_ANY;
    flags("options.flags", options.flags, known)?;
    within("options.ignore_count", options.ignore_count as usize, IGNORED)?;
    let is_nearest = matches!(query_batch, QueryBatch::Nearest(..));
    let has_centres = is_nearest || matches!(query_batch, QueryBatch::Radius(_));
    let is_overlap = matches!(query_batch, QueryBatch::Radius(_) | QueryBatch::Box(_));
    if options.sweep != 0.0 {
        Err(Error::argument("options.sweep", "is for triggers only"))
    } else if !options.directions.is_null() && !has_centres {
        Err(Error::argument("options.directions", "is for radius and nearest queries only"))
    } else if !options.askers.is_null() && !has_centres {
        Err(Error::argument("options.askers", "is for radius and nearest queries only"))
    } else if options.has_ranges() && !is_nearest {
        Err(Error::argument("options", "has a range, which is for nearest queries only"))
    } else if options.flags & AMBIT_QUERY_ANY != 0 && !is_overlap {
        Err(Error::argument(
            "options.flags",
            "has AMBIT_QUERY_ANY, which is for radius and box queries only",
        ))
    } else {
        Ok(())
    }
}

unsafe fn run_with_options(
    world: &World,
    stage: &mut Stage,
    query_batch: &QueryBatch,
    options: &ambit_query_options,
    layout: BatchLayout,
    arguments @ QueryArguments { filter, results, .. }: QueryArguments,
) -> Result<()> {
    check_options(query_batch, options)?;
    if options.filter_count > 0 && !filter.is_null() {
        return Err(Error::argument("filter", "is given beside options.filters; make it null"));
    }
    let count = query_batch.len();
    let each = options.ignore_count.max(1) as usize;
    // SAFETY: the contract of every export.
    unsafe {
        let listed = arguments.ignored(count * each)?;
        let ignore = Ignore { listed, each, askers: options.askers(count)? };
        let all = ids("options.filters", options.filters, options.filter_count)?;
        let get = &|index| query_filter_spec(all.get(index));
        let filters = match all.len() {
            0 if options.filter_indices.is_null() => Filters::One(query_filter_spec(filter)?),
            _ => {
                let choices = strided(
                    "options.filter_indices",
                    options.filter_indices,
                    options.filter_index_stride,
                    count,
                )?;
                Filters::Several { count: all.len(), get, choices }
            }
        };
        let wants_any = (options.flags & AMBIT_QUERY_ANY) != 0;
        let then = options.past(layout)?;
        run_spec(
            world,
            stage,
            &QuerySpec { query_batch, filters, ignore, wants_any, then },
            results,
        )
    }
}

unsafe fn run_spec(
    world: &World,
    stage: &mut Stage,
    spec: &QuerySpec,
    results: *mut ambit_results,
) -> Result<()> {
    let query_batch = spec.query_batch;
    let then = spec.then.as_ref();
    let lists = Lists {
        count: query_batch.len(),
        has_distances: query_batch.has_distances(),
        context: then.map_or(ListContext::Plain, ListContext::Past),
    };
    // SAFETY: the contract of every export.
    unsafe { with_hits(world, stage, results, lists, |stage, out| world.query(stage, spec, out)) }
}

/// Finds, for each sphere, the entities whose shapes overlap it, in no particular order.
///
/// Every query sees the world as of the last commit, and counts a shape that only touches as a hit.
/// `filter` is optional. `ignore` is optional too, and has one handle per query, of an entity to
/// leave out; a dead handle or 0 is allowed. `ambit_query_options.ignore_count` allows several
/// handles per query. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_query_radius(
    world: *mut ambit_world,
    spheres: *const ambit_spheres,
    filter: *const ambit_filter,
    ignore: *const ambit_entity,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_query_radius", |world, stage| {
            let arguments = QueryArguments { filter, ignore, results };
            let spheres = descriptor("spheres", spheres)?;
            let layout = spheres.batch_layout(world.plane())?;
            if arguments.is_single(spheres.count, spheres.options) {
                let sectors = spheres.view(layout, None)?;
                return match sectors.sector_options.is_plain() {
                    true => arguments.run_single(world, stage, &sectors.spheres()),
                    false => arguments.run_single(world, stage, &sectors),
                };
            }
            run_batch(world, stage, spheres.options, layout, arguments, |context| {
                spheres.view(context.layout, context.cones).map(QueryBatch::Radius)
            })
        })
    }
}

/// Finds, for each box, the shapes that overlap it, in no particular order. The other arguments are
/// as for `ambit_query_radius`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_query_box(
    world: *mut ambit_world,
    boxes: *const ambit_boxes,
    filter: *const ambit_filter,
    ignore: *const ambit_entity,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_query_box", |world, stage| {
            let boxes = descriptor("boxes", boxes)?;
            let layout = boxes.batch_layout(world.plane())?;
            let arguments = QueryArguments { filter, ignore, results };
            if arguments.is_single(boxes.count, boxes.options) {
                return arguments.run_single(world, stage, &boxes.view(layout)?);
            }
            run_batch(world, stage, boxes.options, layout, arguments, |_| {
                boxes.view(layout).map(QueryBatch::Box)
            })
        })
    }
}

/// Casts rays. `mode` is an `AMBIT_RAY_` value. A ray that starts inside a shape hits it at
/// distance 0. The other arguments are as for `ambit_query_radius`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_query_ray(
    world: *mut ambit_world,
    rays: *const ambit_rays,
    mode: u32,
    filter: *const ambit_filter,
    ignore: *const ambit_entity,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_query_ray", |world, stage| {
            let rays = descriptor("rays", rays)?;
            let mode = choice("mode", mode, &[RayMode::First, RayMode::Any, RayMode::All])?;
            let layout =
                BatchLayout::new(rays.format, rays.count, rays.ignored_axis, world.plane())?;
            run_batch(
                world,
                stage,
                rays.options,
                layout,
                QueryArguments { filter, ignore, results },
                |_| Ok(QueryBatch::Ray(rays.view(layout)?, mode)),
            )
        })
    }
}

/// Finds, for each frustum, the shapes that overlap the volume inside all of its planes, in no
/// particular order. The other arguments are as for `ambit_query_radius`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_query_frustum(
    world: *mut ambit_world,
    frusta: *const ambit_frusta,
    filter: *const ambit_filter,
    ignore: *const ambit_entity,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_query_frustum", |world, stage| {
            let frusta = descriptor("frusta", frusta)?;
            let layout =
                BatchLayout::new(frusta.format, frusta.count, AMBIT_AXIS_NONE, world.plane())?;
            run_batch(
                world,
                stage,
                frusta.options,
                layout,
                QueryArguments { filter, ignore, results },
                |_| frusta.view(layout).map(QueryBatch::Frustum),
            )
        })
    }
}

/// Finds, for each point, the `k` nearest shapes within `range` (`INFINITY` for no limit), nearest
/// first. `k` is at least 1. Distance is to the surface, and 0 inside; ties go to the lower handle.
/// The other arguments are as for `ambit_query_radius`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_query_nearest(
    world: *mut ambit_world,
    points: *const ambit_points,
    k: u32,
    range: f64,
    filter: *const ambit_filter,
    ignore: *const ambit_entity,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_query_nearest", |world, stage| {
            let points = descriptor("points", points)?;
            let layout = points.batch_layout(world.plane())?;
            run_batch(
                world,
                stage,
                points.options,
                layout,
                QueryArguments { filter, ignore, results },
                |context| {
                    let ranges = match context.options {
                        Some(options) => options.ranges(layout, range)?,
                        None => Ranges::all(range),
                    };
                    Ok(QueryBatch::Nearest(
                        points.nearest_points(context.layout, ranges, context.cones)?,
                        k as usize,
                    ))
                },
            )
        })
    }
}

/// Makes the six planes of a view-projection matrix, for `ambit_frusta`.
///
/// `matrix` is 16 numbers with the translation in elements 12 to 14, which is how Unity, Godot,
/// Unreal, GLM and System.Numerics all store theirs. `planes` receives 24 numbers. `format` is
/// `AMBIT_FORMAT_FLOAT3` or `AMBIT_FORMAT_DOUBLE3`, for both. `depth` is an `AMBIT_DEPTH_` value,
/// with no default. Reversed depth needs no option. A far plane at infinity, or one that is lost in
/// the matrix's rounding, is replaced by a copy of the near plane. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_frustum_from_matrix(
    world: *mut ambit_world,
    matrix: *const c_void,
    format: u32,
    depth: u32,
    planes: *mut c_void,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_frustum_from_matrix", |_, _| {
            let format = super::shapes::format("format", format)?;
            if format.axes != 3 {
                return Err(Error::argument("format", "is 2D; give a 3D format"));
            }
            let depths = [None, Some(Depth::MinusOneToOne), Some(Depth::ZeroToOne)];
            let depth = choice("depth", depth, &depths)?
                .ok_or(Error::argument("depth", "has no default; give an AMBIT_DEPTH_ value"))?;
            let bytes = bytes("matrix", matrix, 0, 16 * format.real_size(), 1)?;
            let matrix = Reals { argument: "matrix", bytes, format, plane: Default::default() };
            let epsilon = if format.double { f64::EPSILON } else { f32::EPSILON.into() };
            let found =
                planes_from_matrix(std::array::from_fn(|at| matrix.get(0, at)), depth, epsilon)?;
            if format.double {
                output("planes", planes.cast(), 1)?.set(0, found);
            } else {
                output("planes", planes.cast(), 1)?.set(0, found.map(|p| p.map(|n| n as f32)));
            }
            Ok(())
        })
    }
}
