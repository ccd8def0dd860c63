//! Batches of shapes as the C descriptors want them, and the queries that take them.

use super::buffers::Array;
use super::*;

/// A batch laid out in host memory. The descriptors that it makes point into it.
pub(super) struct Packed {
    count: u32,
    format: u32,
    plane_count: u32,
    layout: u32,
    ignored_axis: u32,
    boxing: [u32; 2],
    /// Those of spheres, boxes or rays.
    flags: u32,
    options: *const ambit_query_options,
    /// Centres, origins, boxes or planes.
    shapes: Array,
    directions: Array,
    radii: OneOrEach<f64>,
    lengths: OneOrEach<f64>,
    realms: OneOrEach<u32>,
}

/// One value for the whole batch, with an empty array, or else an array.
struct OneOrEach<T> {
    one: T,
    each: Array,
}

impl Packed {
    pub fn points(&self) -> ambit_points {
        ambit_points {
            count: self.count,
            format: self.format,
            realm: self.realms.one,
            point_stride: self.shapes.stride,
            realm_stride: self.realms.each.stride,
            points: self.shapes.first(),
            ignored_axis: self.ignored_axis,
            options: self.options,
            realms: self.realms.each.first(),
            ..blank()
        }
    }

    pub fn spheres(&self) -> ambit_spheres {
        let ambit_points { count, format, realm, realm_stride, realms, .. } = self.points();
        ambit_spheres {
            centre_stride: self.shapes.stride,
            radius_stride: self.radii.each.stride,
            centres: self.shapes.first(),
            flags: self.flags,
            radii: self.radii.each.first(),
            radius: self.radii.one,
            ignored_axis: self.ignored_axis,
            options: self.options,
            ..ambit_spheres { count, format, realm, realm_stride, realms, ..blank() }
        }
    }

    pub fn boxes(&self) -> ambit_boxes {
        let ambit_points { count, format, realm, realm_stride, realms, .. } = self.points();
        ambit_boxes {
            layout: self.layout,
            box_stride: self.shapes.stride,
            boxes: self.shapes.first(),
            second_offset: self.boxing[0],
            flags: self.boxing[1] | self.flags,
            ignored_axis: self.ignored_axis,
            options: self.options,
            ..ambit_boxes { count, format, realm, realm_stride, realms, ..blank() }
        }
    }

    fn rays(&self) -> ambit_rays {
        let ambit_points { count, format, realm, realm_stride, realms, .. } = self.points();
        ambit_rays {
            origin_stride: self.shapes.stride,
            direction_stride: self.directions.stride,
            length_stride: self.lengths.each.stride,
            radius_stride: self.radii.each.stride,
            flags: self.flags,
            origins: self.shapes.first(),
            directions: self.directions.first(),
            lengths: self.lengths.each.first(),
            radii: self.radii.each.first(),
            length: self.lengths.one,
            radius: self.radii.one,
            ignored_axis: self.ignored_axis,
            options: self.options,
            ..ambit_rays { count, format, realm, realm_stride, realms, ..blank() }
        }
    }

    fn frusta(&self) -> ambit_frusta {
        let ambit_points { count, format, realm, realm_stride, realms, .. } = self.points();
        ambit_frusta {
            plane_count: self.plane_count,
            frustum_stride: self.shapes.stride,
            planes: self.shapes.first(),
            options: self.options,
            ..ambit_frusta { count, format, realm, realm_stride, realms, ..blank() }
        }
    }
}

impl Host {
    fn rows(&self, batch: &Batch, row: impl Fn(&Query) -> Vec<u8>) -> Array {
        self.array(&batch.queries.iter().map(row).collect::<Vec<_>>())
    }

    /// Some values of 0 are refused as forgotten ones, so 0 always goes in an array.
    fn one_or_each<T: Copy + Default + PartialEq>(
        &self,
        batch: &Batch,
        value: impl Fn(&Query) -> T,
        encode: impl Fn(T) -> Vec<u8>,
    ) -> OneOrEach<T> {
        let one = batch.queries.first().map(&value).unwrap_or_default();
        match one != T::default()
            && !self.habits.repeats
            && batch.queries.iter().all(|it| value(it) == one)
        {
            true => OneOrEach { one, each: self.array(&[]) },
            false => OneOrEach {
                one: T::default(),
                each: self.rows(batch, |query| encode(value(query))),
            },
        }
    }

    fn reals(&self, batch: &Batch, value: impl Fn(&Query) -> f64) -> OneOrEach<f64> {
        self.one_or_each(batch, value, |number| batch.format.encode(&[number]))
    }

    pub(super) fn pack(&self, batch: &Batch) -> Packed {
        let Batch { kind, format, queries, options, .. } = batch;
        let mut shapes = self.rows(batch, |query| match kind {
            Kind::Frustum => format.encode(query.planes.as_flattened()),
            Kind::Box(_) => options.boxing.encode(*format, query.vectors),
            _ => format.encode_vectors(&query.vectors[..1]),
        });
        if shapes.stride == 0 && options.boxing.gap > 0 {
            shapes.stride = options.boxing.encode(*format, [[0.0; 3]; 2]).len() as u32;
        }
        Packed {
            count: count(queries),
            format: format.code,
            plane_count: queries.first().map_or(0, |query| count(&query.planes)),
            layout: if let Kind::Box(layout) = kind { *layout } else { 0 },
            ignored_axis: options.ignored_axis,
            boxing: boxing(options.boxing, *format),
            flags: u32::from(options.clears_filter) * AMBIT_CLEAR_FILTER,
            options: null(),
            shapes,
            directions: self.rows(batch, |query| format.encode_vectors(&query.vectors[1..])),
            radii: self.reals(batch, |query| query.radius),
            lengths: self.reals(batch, |query| query.length),
            realms: self.one_or_each(
                batch,
                |query| query.realm,
                |realm| realm.to_ne_bytes().into(),
            ),
        }
    }

    pub(super) fn set_triggers(
        &self,
        interest: u32,
        triggers: &[u64],
        batch: &Batch,
    ) -> Outcome<i32> {
        let (mut packed, filter) = (self.pack(batch), &filter_desc(&batch.filter));
        let followed = self.rows(batch, |query| query.asker.to_ne_bytes().into());
        let mut options = ambit_query_options { sweep: batch.options.sweep, ..blank() };
        if batch.options.has_askers {
            (options.askers, options.asker_stride) = (followed.first(), followed.stride);
            packed.realms = OneOrEach { one: 0, each: self.array(&[]) };
            if batch.kind == Kind::Radius {
                packed.shapes = self.array(&[]);
            }
        }
        if batch.options.has_askers || options.sweep != 0.0 {
            packed.options = &options;
        }
        match batch.kind {
            Kind::Radius => call!(
                self,
                ambit_trigger_set_spheres(interest, first(triggers), &packed.spheres(), filter)
            ),
            _ => call!(
                self,
                ambit_trigger_set_boxes(interest, first(triggers), &packed.boxes(), filter)
            ),
        }
    }

    pub fn query(&self, batch: &Batch) -> Outcome<Vec<Vec<Hit>>> {
        let (mut packed, wanted) = (self.pack(batch), &batch.options);
        let filters = Vec::from_iter(wanted.filters.iter().map(filter_desc));
        let pointers = Vec::from_iter(filters.iter().map(std::ptr::from_ref));
        let choices = self.rows(batch, |query| query.choice.to_ne_bytes().into());
        let ticks = self.one_or_each(batch, |query| query.tick, |tick| tick.to_ne_bytes().into());
        let (angles, fractions) =
            (self.reals(batch, |it| it.half_angle), self.reals(batch, |it| it.fraction));
        let askers = self.rows(batch, |query| query.asker.to_ne_bytes().into());
        let ranges = self.rows(batch, |query| batch.format.encode(&[query.length]));
        let least_ranges = self.reals(batch, |query| query.least_range);
        let mut options: ambit_query_options = blank();
        options.flags = (u32::from(wanted.takes_present_shapes) * AMBIT_QUERY_PRESENT_SHAPES)
            | (u32::from(wanted.wants_any) * AMBIT_QUERY_ANY);
        options.ignore_count = batch.queries.first().map_or(0, |it| count(&it.also_ignored) + 1);
        if wanted.has_askers {
            (options.askers, options.asker_stride) = (askers.first(), askers.stride);
            packed.shapes = self.array(&[]);
            packed.realms = OneOrEach { one: 0, each: self.array(&[]) };
        }
        if wanted.has_ranges {
            (options.ranges, options.range_stride) = (ranges.first(), ranges.stride);
        }
        let has_least_ranges = batch.queries.iter().any(|query| query.least_range != 0.0);
        if has_least_ranges {
            (options.least_range, options.least_ranges) =
                (least_ranges.one, least_ranges.each.first());
            options.least_range_stride = least_ranges.each.stride;
        }
        if wanted.has_ends {
            packed.flags = AMBIT_RAYS_TO_ENDS;
            packed.lengths = OneOrEach { one: 0.0, each: self.array(&[]) };
        }
        if !filters.is_empty() {
            (options.filter_count, options.filters) = (count(&pointers), pointers.as_ptr());
            (options.filter_indices, options.filter_index_stride) =
                (choices.first(), choices.stride);
        }
        if wanted.has_cones {
            (options.directions, options.direction_stride) =
                (packed.directions.first(), packed.directions.stride);
            (options.half_angle, options.half_angles) = (angles.one, angles.each.first());
            options.half_angle_stride = angles.each.stride;
        }
        if let Some(jump) = wanted.past {
            (options.flags, options.jump) = (options.flags | AMBIT_QUERY_PAST, jump);
            (options.tick, options.ticks, options.tick_stride) =
                (ticks.one, ticks.each.first(), ticks.each.stride);
            (options.fraction, options.fractions) = (fractions.one, fractions.each.first());
            options.fraction_stride = fractions.each.stride;
        }
        let has_options = options.flags != 0
            || options.ignore_count > 1
            || !filters.is_empty()
            || [wanted.has_cones, wanted.has_askers, wanted.has_ranges, has_least_ranges]
                .contains(&true);
        let packed = Packed { options: if has_options { &options } else { null() }, ..packed };
        let own = filter_desc(&batch.filter);
        let filter = if filters.is_empty() { &own } else { null() };
        let ignored_by = |query: &Query| [&[query.ignore], &query.also_ignored[..]].concat();
        let ignored = Vec::from_iter(batch.queries.iter().flat_map(ignored_by));
        let ignore =
            if ignored.iter().all(|&entity| entity == 0) { null() } else { first(&ignored) };
        let has_distances = !matches!(batch.kind, Kind::Box(_) | Kind::Frustum);
        self.lists(batch.queries.len(), has_distances, |out| {
            match batch.kind {
                Kind::Radius => {
                    call!(self, ambit_query_radius(&packed.spheres(), filter, ignore, out))
                }
                Kind::Box(_) => call!(self, ambit_query_box(&packed.boxes(), filter, ignore, out)),
                Kind::Ray(mode) => {
                    call!(self, ambit_query_ray(&packed.rays(), mode, filter, ignore, out))
                }
                Kind::Frustum => {
                    call!(self, ambit_query_frustum(&packed.frusta(), filter, ignore, out))
                }
                Kind::Nearest { k, range } => {
                    call!(
                        self,
                        ambit_query_nearest(&packed.points(), k, range, filter, ignore, out)
                    )
                }
            }
            .map(drop)
        })
    }

    pub fn planes_of(
        &self,
        matrix: [f64; 16],
        format: Format,
        depth: u32,
    ) -> Outcome<Vec<[f64; 4]>> {
        let (matrix, mut planes) = (format.encode(&matrix), format.encode(&[f64::NAN; 24]));
        let (matrix, out) = (matrix.as_ptr().cast(), planes.as_mut_ptr().cast());
        call!(self, ambit_frustum_from_matrix(matrix, format.code, depth, out))?;
        let numbers: Vec<f64> =
            planes.chunks(format.number_size()).map(|bytes| format.decode(bytes)).collect();
        Ok(numbers.as_chunks().0.to_vec())
    }
}
