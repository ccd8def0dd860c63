//! Filters, selections and queries, each as a scan of all entities.

use ambit::*;

use super::geometry::{Shape, corners, level};
use super::world::{Entity, World};
use super::{Verdict, is_extent};
use crate::terms::*;

impl Batch {
    /// A query in three dimensions, with 0 along the ignored axis.
    pub(super) fn level(&self, query: &Query) -> Query {
        let axis = self.options.ignored_axis;
        let vectors = query.vectors.map(|[a, b, c]| match (self.format.axes, axis) {
            (2, AMBIT_AXIS_X) => [0.0, a, b],
            (2, AMBIT_AXIS_Y) => [a, 0.0, b],
            _ => level([a, b, c], axis),
        });
        Query { vectors, ..query.clone() }
    }

    /// Of a level query.
    pub(super) fn corners(&self, query: &Query) -> Option<[Vec3; 2]> {
        let Kind::Box(layout) = self.kind else { return None };
        corners((layout, self.options.boxing), self.format, query.vectors)
    }

    pub fn filter_of(&self, query: &Query) -> &Filter {
        self.options.filters.get(query.choice as usize).unwrap_or(&self.filter)
    }

    /// The distance at which a level query finds a shape, if it does; 0 if it has none. `allows` has the last word on
    /// rays and frusta.
    pub fn finds(&self, query: &Query, shape: &Shape) -> Option<f64> {
        let (point, shape) = (query.vectors[0], shape.level(self.options.ignored_axis));
        let distance = || shape.distance(point, AMBIT_AXIS_NONE);
        match self.kind {
            _ if self.options.has_cones && !shape.is_in_cone(query) => None,
            Kind::Radius => shape.is_within(query.radius, point, AMBIT_AXIS_NONE).then(distance),
            Kind::Box(_) => shape.overlaps(self.corners(query)?).then_some(0.0),
            Kind::Ray(_) => shape.ray_distance(query),
            Kind::Frustum => {
                query.planes.iter().all(|&plane| shape.is_inside(plane)).then_some(0.0)
            }
            Kind::Nearest { range, .. } => {
                let range = if self.options.has_ranges { range.min(query.length) } else { range };
                Some(distance())
                    .filter(|&d| shape.round(query.least_range) <= d && d <= shape.round(range))
            }
        }
    }

    fn is_valid(&self, query: &Query) -> bool {
        let Options { has_cones, ref filters, past, .. } = self.options;
        let is_finite = |numbers: &[f64]| numbers.iter().all(|number| number.is_finite());
        let is_direction = |vector: &[f64]| vector[..3] != [0.0; 3] && is_finite(vector);
        let is_sphere = is_finite(&query.vectors[0]) && is_extent(query.radius);
        let is_cone = is_direction(&query.vectors[1])
            && (0.0..=std::f32::consts::PI.into()).contains(&query.half_angle);
        let is_time = |jump: f64| {
            (0.0..=1.0).contains(&query.fraction)
                && (jump > 0.0 || jump == 0.0 && query.fraction == 0.0)
        };
        match self.kind {
            _ if has_cones && !is_cone || past.is_some_and(|jump| !is_time(jump)) => false,
            _ if query.choice as usize >= filters.len().max(1) => false,
            Kind::Radius => is_sphere,
            Kind::Box(_) => self.corners(query).is_some(),
            Kind::Ray(_) => is_sphere && is_direction(&query.vectors[1]) && query.length >= 0.0,
            Kind::Frustum => query.planes.iter().all(|plane| is_direction(plane)),
            Kind::Nearest { .. } => {
                let has_range = !self.options.has_ranges || query.length >= 0.0;
                is_finite(&query.vectors[0]) && has_range && is_extent(query.least_range)
            }
        }
    }
}

impl World {
    /// A batch that names the axis that its 2D vectors leave out.
    pub fn in_plane(&self, batch: &Batch) -> Batch {
        let mut batch = batch.clone();
        if batch.format.axes == 2 && batch.options.ignored_axis == AMBIT_AXIS_NONE {
            batch.options.ignored_axis = self.flat_axis;
        }
        batch
    }

    /// A batch that asks the same as another, with no askers and no ends.
    pub fn spelt_out(&self, batch: &Batch) -> Batch {
        let batch = self.in_plane(batch);
        let Options { has_askers, has_ends, ignored_axis, .. } = batch.options;
        if !has_askers && !has_ends {
            return batch;
        }
        let mut queries = Vec::from_iter(batch.queries.iter().map(|query| batch.level(query)));
        for query in queries.iter_mut().filter(|_| has_askers) {
            let asker = self.committed().find(|&(handle, _)| handle == query.asker);
            let place = asker.and_then(|(_, it)| Some((it.shape?.centre(), it.place.realm)));
            (query.vectors[0], query.realm) = place.unwrap_or(([0.0; 3], AMBIT_REALM_NONE));
            query.also_ignored.push(query.asker);
        }
        for query in queries.iter_mut().filter(|_| has_ends) {
            let way = per_axis(|axis| query.vectors[1][axis] - query.vectors[0][axis]);
            let largest = way.iter().fold(0.0, |most: f64, number| most.max(number.abs()));
            let [x, y, z] = way.map(|number| number / largest);
            let length = largest * (x * x + y * y + z * z).sqrt();
            (query.vectors[1], query.length) = match way == [0.0; 3] {
                true if ignored_axis == AMBIT_AXIS_X => ([0.0, 1.0, 0.0], 0.0),
                true => ([1.0, 0.0, 0.0], 0.0),
                false => (way, if length.is_finite() { length } else { f64::NAN }),
            };
        }
        let options = Options { has_askers: false, has_ends: false, ..batch.options.clone() };
        Batch { format: DOUBLE3, queries, options, ..batch }
    }

    /// A batch of viewpoints in three dimensions. 2D ones leave out an ignored axis, if there is one.
    pub fn points(&self, batch: &Batch, ignored_axis: u32) -> Vec<Query> {
        let mut batch = batch.clone();
        if batch.format.axes == 2 {
            batch.options.ignored_axis = ignored_axis;
        }
        let batch = self.in_plane(&batch);
        batch.queries.iter().map(|query| batch.level(query)).collect()
    }

    pub fn judge_filter(&self, filter: &Filter) -> Verdict {
        let is_known = |id: &u32| {
            let is_label = self.tags.contains(id) || self.sets.contains(id);
            is_label || self.components.contains_key(id) || self.archetypes.contains_key(id)
        };
        let mut ids = filter.all_of.iter().chain(&filter.none_of).chain(&filter.any_of);
        let mut verdict = Verdict::requiring(ids.all(is_known), AMBIT_ERROR_UNKNOWN);
        verdict.faults.extend(filter.fog.iter().filter_map(|fog| fog.seen.as_ref().err()));
        verdict
    }

    pub fn passes(&self, filter: &Filter, entity: &Entity) -> bool {
        let archetype = &self.archetypes[&entity.archetype];
        let has = |id: &u32| {
            *id == entity.archetype
                || entity.values.contains_key(id)
                || entity.tags.contains(id)
                || entity.place.partitions.contains(id)
                || entity.place.sets.contains(id)
        };
        filter.all_of.iter().all(has)
            && !filter.none_of.iter().any(has)
            && (filter.any_of.is_empty() || filter.any_of.iter().any(has))
            && (filter.any_category == 0 || filter.any_category & archetype.categories != 0)
            && filter.no_category & archetype.categories == 0
            && (filter.mode == 0
                || self.field_of(entity).is_some_and(|field| field.mode == filter.mode))
    }

    pub fn judge_selection(&self, selection: &Selection) -> Verdict {
        let mut verdict = self.judge_filter(&selection.filter);
        let is_known = selection.realm.is_none_or(|realm| self.is_realm_or_none(realm));
        verdict.require(is_known, AMBIT_ERROR_UNKNOWN);
        verdict
    }

    pub fn select(&self, selection: &Selection) -> Vec<Hit> {
        let is_selected = |(_, entity): &(u64, &Entity)| {
            selection.realm.is_none_or(|realm| realm == entity.place.realm)
                && selection.columns.iter().all(|(id, _)| entity.values.contains_key(id))
                && self.passes(&selection.filter, entity)
        };
        self.committed().filter(is_selected).map(|(handle, _)| self.hit(handle)).collect()
    }

    pub fn judge_batch(&self, batch: &Batch) -> Verdict {
        let (has_askers, batch) = (batch.options.has_askers, &self.spelt_out(batch));
        let (mut verdict, options) = (self.judge_filter(&batch.filter), &batch.options);
        verdict.faults.extend(options.filters.iter().flat_map(|it| self.judge_filter(it).faults));
        let has_fog = options.filters.iter().chain([&batch.filter]).any(|it| it.fog.is_some());
        verdict.require(!has_fog || options.past.is_none(), AMBIT_ERROR_ARGUMENT);
        if let Kind::Nearest { k, range } = batch.kind {
            verdict.require(k > 0 && range >= 0.0, AMBIT_ERROR_ARGUMENT);
            verdict.require(k <= AMBIT_MAX_NEAREST, AMBIT_ERROR_LIMIT);
        }
        for query in &batch.queries {
            let mut ignored = query.also_ignored.iter().chain([&query.ignore]);
            let can_ignore = ignored.all(|it| *it == 0 || self.handles.contains(it));
            verdict.require(can_ignore, AMBIT_ERROR_ENTITY);
            verdict.require(batch.is_valid(&batch.level(query)), AMBIT_ERROR_ARGUMENT);
            verdict
                .require(has_askers || self.realms.contains_key(&query.realm), AMBIT_ERROR_UNKNOWN);
            if options.past.is_some() {
                self.judge_tick(batch, query, &mut verdict);
            }
        }
        verdict
    }

    /// All that `finds` gives for a query, each hit with its shape: by distance and handle where an order
    /// is promised, and otherwise by handle. For `AMBIT_RAY_ANY` it is every hit that the engine may choose from.
    pub fn query(&self, batch: &Batch, query: &Query) -> Vec<(Hit, Shape)> {
        let candidates = match batch.options.past {
            Some(jump) => self.as_of(query, jump),
            None => {
                self.committed().filter_map(|(handle, it)| Some((handle, it, it.shape?))).collect()
            }
        };
        let level = batch.level(query);
        let mut hits =
            Vec::from_iter(candidates.into_iter().filter_map(|(handle, entity, shape)| {
                let is_ignored = handle == query.ignore || query.also_ignored.contains(&handle);
                let is_there = entity.place.realm == query.realm
                    && !is_ignored
                    && batch.filter_of(query).lets_be_seen(handle);
                let distance = batch
                    .finds(&level, &shape)
                    .filter(|_| is_there && self.passes(batch.filter_of(query), entity))?;
                Some((Hit { entity: handle, user_id: entity.user_id, distance }, shape))
            }));
        hits.sort_by_key(|(hit, _)| hit.entity);
        let most = match batch.kind {
            Kind::Nearest { k, .. } => k as usize,
            Kind::Ray(AMBIT_RAY_FIRST) => 1,
            Kind::Ray(_) => usize::MAX,
            _ => return hits,
        };
        hits.sort_by(|a, b| a.0.distance.total_cmp(&b.0.distance));
        hits.truncate(most);
        hits
    }
}
