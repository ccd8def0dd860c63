//! The five queries, and pairs.

use std::ptr::null;

use ambit::*;
use godot::prelude::*;

use crate::batch::{Batch, Lengths, first_of};
use crate::fog::query_filter;
use crate::host::{Host, Outcome, packed, small, start, tick_number};
use crate::lists::{AmbitHits, AmbitPairs, Beside, within_reach};
use crate::options::{Given, Options, none};
use crate::types::{BOXES, Type, VECTORS};
use crate::world::AmbitWorld;

/// What every query takes beside its shapes.
struct Common<'a> {
    realm: u32,
    options: &'a ambit_query_options,
    filter: &'a ambit_filter,
    ignore: *const ambit_entity,
}

/// The points that queries are asked from, or the entities that ask them.
pub fn apexes(value: &Variant) -> Outcome<Batch> {
    Batch::of("centres", value, &[Type::Vector3, Type::Vector2, Type::Int])
}

/// Reads the options that are left, and makes a query. Only one that has `apexes` can have cones.
fn query(
    host: &mut Host,
    mut options: Options,
    (count, beside, apexes): (u32, Beside, Option<&Batch>),
    more: ambit_query_options,
    ask: impl Fn(&mut Host, &Common, &mut ambit_results) -> i32,
) -> Outcome<AmbitHits> {
    let (filter, realm) = (query_filter(host, &mut options)?, options.id("realm")?);
    let ignore_count = options.id("ignore_count")?;
    if ignore_count > AMBIT_MAX_IGNORED {
        return Err(format!("ignore_count is above {AMBIT_MAX_IGNORED}"));
    }
    let ignore = options.batch("ignore", Type::Int, count.saturating_mul(ignore_count.max(1)))?;
    let ticks = options.batch("tick", Type::Int, count)?;
    let askers = apexes.filter(|apexes| apexes.kind == Type::Int);
    let (fractions, jump) = (options.lengths("fraction", count)?, options.or_zero("jump")?);
    let (directions, half_angles) = match apexes {
        Some(apexes) => {
            let kind = if askers.is_some() { Type::Vector3 } else { apexes.kind };
            (options.batch("facing", kind, count)?, options.lengths("half_angle", count)?)
        }
        None => Default::default(),
    };
    let present = if options.or_zero("present_shapes")? { AMBIT_QUERY_PRESENT_SHAPES } else { 0 };
    let any = if options.or_zero("any")? { AMBIT_QUERY_ANY } else { 0 };
    options.finish()?;
    ticks.iter().flat_map(Batch::words).try_for_each(|it| tick_number(it).map(drop))?;
    let options = ambit_query_options {
        askers: askers.map_or(null(), Batch::first),
        ignore_count,
        flags: present | any | if ticks.is_some() { AMBIT_QUERY_PAST } else { 0 },
        ticks: first_of(&ticks),
        fractions: fractions.each(),
        fraction: fractions.all,
        jump,
        directions: first_of(&directions),
        half_angles: half_angles.each(),
        half_angle: half_angles.all,
        ..more
    };
    let common =
        Common { realm, options: &options, filter: &filter.native(), ignore: first_of(&ignore) };
    AmbitHits::of(host, (count, beside), |host, out, _| ask(host, &common, out))
}

/// Null if they are entities.
fn vectors_of<T>(apexes: &Batch) -> *const T {
    if apexes.kind == Type::Int { null() } else { apexes.first() }
}

pub fn spheres(centres: &Batch, radii: &Lengths, ignored_axis: u32) -> ambit_spheres {
    let (count, format) = (centres.count(), centres.kind.format());
    desc!(ambit_spheres {
        count,
        format,
        centres: vectors_of(centres),
        radius: radii.all,
        radii: radii.each(),
        ignored_axis
    })
}

pub fn boxes(boxes: &Batch, ignored_axis: u32) -> ambit_boxes {
    let (count, format, layout) = (boxes.count(), boxes.kind.format(), AMBIT_LAYOUT_MIN_SIZE);
    desc!(ambit_boxes {
        count,
        format,
        layout,
        flags: AMBIT_BOX_ANY_ORDER,
        boxes: boxes.first(),
        ignored_axis
    })
}

pub fn points(points: &Batch, ignored_axis: u32) -> ambit_points {
    desc!(ambit_points {
        count: points.count(),
        format: points.kind.format(),
        points: vectors_of(points),
        ignored_axis
    })
}

#[godot_api(secondary)]
impl AmbitWorld {
    /// Finds, for each centre, the shapes within a radius of it, in no stated order. Every query takes these options:
    ///
    /// - The keys of a filter, and a `realm`.
    /// - `seen_by`, a mask of teams, with `seen_in`, an interest that has sight: only what one of them saw at its last resolve.
    /// - `ignore`: an entity to leave out, for all or for each. With an `ignore_count`, so many for one query after another.
    /// - `ignored_axis`, such as `Vector3.AXIS_Y`. A `Vector2` gives the other two, which by default are those of the
    ///   world's plane. A frustum has none.
    /// - `tick`: asks as of that earlier tick. With a `fraction` towards the next, also give the `jump`: how far a shape
    ///   can go in a tick before that counts as a teleport. What has moved since, and has no history of that, is an error,
    ///   unless `present_shapes = true` takes it as it is now.
    ///
    /// This one also takes `distances = true`, and `facing` with a `half_angle` in radians, which make cones. With
    /// `any = true`, it and `query_box` stop at one hit. Entities can stand in for the centres: each then asks in its own
    /// realm, and leaves itself out.
    #[func]
    fn query_radius(
        &self,
        centres: Variant,
        radius: Variant,
        #[opt(default = &none())] options: Given,
    ) -> Gd<AmbitHits> {
        self.hits(&options, |host, mut options| {
            let centres = apexes(&centres)?;
            let (radii, axis) =
                (Lengths::of("radius", &radius, centres.count())?, options.ignored_axis()?);
            let beside =
                if options.or_zero("distances")? { Beside::Distances } else { Beside::Nothing };
            query(
                host,
                options,
                (centres.count(), beside, Some(&centres)),
                desc!(ambit_query_options {}),
                |host, it, out| {
                    let shapes = ambit_spheres {
                        realm: it.realm,
                        options: it.options,
                        ..spheres(&centres, &radii, axis)
                    };
                    status!(host, ambit_query_radius(&shapes, it.filter, it.ignore, out))
                },
            )
        })
    }

    /// Finds, for each `AABB` or `Rect2`, the shapes that overlap it. The options are those of `query_radius`.
    #[func]
    fn query_box(&self, areas: Variant, #[opt(default = &none())] options: Given) -> Gd<AmbitHits> {
        self.hits(&options, |host, mut options| {
            let (areas, axis) = (Batch::of("areas", &areas, BOXES)?, options.ignored_axis()?);
            query(
                host,
                options,
                (areas.count(), Beside::Nothing, None),
                desc!(ambit_query_options {}),
                |host, it, out| {
                    let shapes =
                        ambit_boxes { realm: it.realm, options: it.options, ..boxes(&areas, axis) };
                    status!(host, ambit_query_box(&shapes, it.filter, it.ignore, out))
                },
            )
        })
    }

    /// Casts rays. Beside the options of `query_radius` there are a `mode`, which is `RAY_FIRST` unless given; and a
    /// `radius`, which a ray needs to hit points.
    #[func]
    fn query_ray(
        &self,
        origins: Variant,
        directions: Variant,
        length: Variant,
        #[opt(default = &none())] options: Given,
    ) -> Gd<AmbitHits> {
        self.hits(&options, |host, options| {
            cast(host, options, [&origins, &directions], Some(&length))
        })
    }

    /// As `query_ray`, for rays between two ends. Equal ends test for overlap.
    #[func]
    fn query_segment(
        &self,
        origins: Variant,
        ends: Variant,
        #[opt(default = &none())] options: Given,
    ) -> Gd<AmbitHits> {
        self.hits(&options, |host, options| cast(host, options, [&origins, &ends], None))
    }

    /// Finds the shapes in one frustum, whose planes face outwards as those of `Camera3D.get_frustum` do. The
    /// options are those of `query_radius`.
    #[func]
    fn query_frustum(
        &self,
        planes: Variant,
        #[opt(default = &none())] options: Given,
    ) -> Gd<AmbitHits> {
        self.hits(&options, |host, options| {
            let outward = Batch::of("planes", &planes, &[Type::Plane])?.floats();
            let planes =
                Vec::from_iter(outward.as_chunks().0.iter().map(|&[x, y, z, d]| [-x, -y, -z, d]));
            let frusta = desc!(ambit_frusta {
                count: 1,
                planes: planes.as_ptr().cast(),
                plane_count: planes.len() as u32
            });
            query(
                host,
                options,
                (1, Beside::Nothing, None),
                desc!(ambit_query_options {}),
                |host, it, out| {
                    let shapes = ambit_frusta { realm: it.realm, options: it.options, ..frusta };
                    status!(host, ambit_query_frustum(&shapes, it.filter, it.ignore, out))
                },
            )
        })
    }

    /// Finds, for each centre, the `count` nearest shapes, nearest first. Beside the options of `query_radius` and its
    /// cones, `within` and `beyond` limit the distance, for all or for each.
    #[func]
    fn query_nearest(
        &self,
        centres: Variant,
        count: i64,
        #[opt(default = &none())] options: Given,
    ) -> Gd<AmbitHits> {
        self.hits(&options, |host, mut options| {
            let (centres, k) = (apexes(&centres)?, small("count", count)?);
            let within = options.take("within").unwrap_or(f64::INFINITY.to_variant());
            let within = Lengths::of("within", &within, centres.count())?;
            let (beyond, axis) =
                (options.lengths("beyond", centres.count())?, options.ignored_axis()?);
            let ranges = desc!(ambit_query_options {
                ranges: within.each(),
                least_ranges: beyond.each(),
                least_range: beyond.all
            });
            let range = if ranges.ranges.is_null() { within.all } else { f64::INFINITY };
            query(
                host,
                options,
                (centres.count(), Beside::Distances, Some(&centres)),
                ranges,
                |host, it, out| {
                    let shapes = ambit_points {
                        realm: it.realm,
                        options: it.options,
                        ..points(&centres, axis)
                    };
                    status!(host, ambit_query_nearest(&shapes, k, range, it.filter, it.ignore, out))
                },
            )
        })
    }

    /// Finds each pair of entities whose surfaces are within a distance, once. The options are the keys of a filter for
    /// the first of a pair; `second`, a filter for the other if that differs; `realm`; `ignored_axis`; and
    /// `static_pairs`, to find pairs of two static entities too. Either filter can have `seen_by` and `seen_in`.
    #[func]
    fn query_pairs(
        &self,
        distance: f64,
        #[opt(default = &none())] options: Given,
    ) -> Gd<AmbitPairs> {
        Gd::from_object(self.host.run(|host| with_pairs_desc(host, distance, &options, pairs)))
    }
}

impl AmbitWorld {
    fn hits(
        &self,
        options: &Given,
        work: impl FnOnce(&mut Host, Options) -> Outcome<AmbitHits>,
    ) -> Gd<AmbitHits> {
        Gd::from_object(self.host.run(|host| work(host, options.options()?)))
    }
}

/// With no length, the second vectors are the rays' far ends.
fn cast(
    host: &mut Host,
    mut options: Options,
    [origins, directions]: [&Variant; 2],
    length: Option<&Variant>,
) -> Outcome<AmbitHits> {
    let origins = Batch::of("origins", origins, VECTORS)?;
    let name = if length.is_some() { "directions" } else { "ends" };
    let directions = Batch::of(name, directions, &[origins.kind])?;
    let count = origins.count_with(&directions);
    let (origins, directions) = (origins.each(count)?, directions.each(count)?);
    let lengths = length.map_or(Ok(Lengths::default()), |it| Lengths::of("length", it, count))?;
    let radii = options.lengths("radius", count)?;
    let rays = desc!(ambit_rays {
        count,
        format: origins.kind.format(),
        flags: if length.is_some() { 0 } else { AMBIT_RAYS_TO_ENDS },
        origins: origins.first(),
        directions: directions.first(),
        lengths: lengths.each(),
        length: lengths.all,
        radii: radii.each(),
        radius: radii.all,
        ignored_axis: options.ignored_axis()?,
    });
    let mode = options.id("mode")?;
    query(
        host,
        options,
        (count, Beside::Distances, None),
        desc!(ambit_query_options {}),
        |host, it, out| {
            let shapes = ambit_rays { realm: it.realm, options: it.options, ..rays };
            status!(host, ambit_query_ray(&shapes, mode, it.filter, it.ignore, out))
        },
    )
}

/// Reads the options of a pair query, and lends `work` its descriptor.
pub fn with_pairs_desc<T>(
    host: &mut Host,
    distance: f64,
    options: &Given,
    work: impl FnOnce(&mut Host, &ambit_pairs_desc) -> Outcome<T>,
) -> Outcome<T> {
    let mut options = options.options()?;
    let first = query_filter(host, &mut options)?;
    let read_second = |given: Given| {
        let mut options = given.options()?;
        let filter = query_filter(host, &mut options)?;
        options.finish().map(|()| filter)
    };
    let second = options.get("second")?.map(read_second).transpose()?;
    let (first_filter, second_filter) = (first.native(), second.as_ref().map(|it| it.native()));
    let desc = desc!(ambit_pairs_desc {
        flags: if options.or_zero("static_pairs")? { AMBIT_PAIRS_STATIC } else { 0 },
        realm: options.id("realm")?,
        ignored_axis: options.ignored_axis()?,
        first: &first_filter,
        second: second_filter.as_ref().map_or(null(), |it| it),
        distance,
    });
    options.finish()?;
    work(host, &desc)
}

fn pairs(host: &mut Host, desc: &ambit_pairs_desc) -> Outcome<AmbitPairs> {
    let mut counted = desc!(ambit_pairs {});
    call!(host, ambit_query_pairs(desc, &mut counted))?;
    let count = within_reach(counted.total as usize)?;
    let mut it = AmbitPairs {
        first: packed(count)?,
        second: packed(count)?,
        first_user_ids: packed(count)?,
        second_user_ids: packed(count)?,
        distances: packed(count)?,
        offsets: packed(count)?,
    };
    let mut out = desc!(ambit_pairs {
        capacity: count as u32,
        first_entities: start(&mut it.first),
        second_entities: start(&mut it.second),
        first_user_ids: start(&mut it.first_user_ids),
        second_user_ids: start(&mut it.second_user_ids),
        distances: start(&mut it.distances),
        offsets: start(&mut it.offsets),
    });
    call!(host, ambit_query_pairs(desc, &mut out)).map(|()| it)
}
