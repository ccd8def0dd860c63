//! The steps that ask queries, and that ask for pairs.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use ambit::*;

use super::{Driver, assert_same, by_handle};
use crate::host::Failure;
use crate::reference::Verdict;
use crate::reference::contacts::Contacts;
use crate::reference::geometry::level;
use crate::terms::*;

impl Driver {
    pub(super) fn query(&mut self) {
        let dice = &self.dice;
        let kind = match dice.below(9) {
            0 | 1 => Kind::Radius,
            2 => Kind::Box(dice.pick(&LAYOUTS)),
            3 => Kind::Frustum,
            4..7 => Kind::Ray(dice.pick(&[AMBIT_RAY_FIRST, AMBIT_RAY_ANY, AMBIT_RAY_ALL])),
            _ => Kind::Nearest {
                k: match dice.one_in(30) {
                    true => dice.pick(&[0, AMBIT_MAX_NEAREST, AMBIT_MAX_NEAREST + 1]),
                    false => dice.pick(&[1, 1, 1, 1, 2, 3, 8, 8, 17, 70]),
                },
                range: if dice.one_in(2) { INFINITY } else { self.doubtful_range() },
            },
        };
        let count = dice.count(if dice.one_in(6) { 900 } else { 60 });
        let mut batch = Batch { filter: self.query_filter(), ..self.level_batch(kind, count) };
        self.add_options(&mut batch);
        self.add_askers_and_ranges(&mut batch);
        let mut verdict = self.world.judge_batch(&batch);
        let ticks = Vec::from_iter(
            batch.queries.iter().map(|it| it.tick).filter(|_| batch.options.past.is_some()),
        );
        for &(component, _) in &self.host.columns {
            verdict.require(
                ticks.iter().all(|&tick| self.world.can_deliver(component, tick)),
                AMBIT_ERROR_HISTORY,
            );
        }
        let outcome = self.host.query(&batch);
        if let Err(Failure { status: AMBIT_ERROR_HISTORY, .. }) = outcome {
            let batch = self.world.spelt_out(&batch);
            let may_refuse = |query| self.world.may_refuse(&batch, query);
            verdict.require(
                ticks.is_empty() || !batch.queries.iter().any(may_refuse),
                AMBIT_ERROR_HISTORY,
            );
        }
        let Some(found) = self.agree(outcome, &verdict) else { return };
        self.compare_deliveries(|list| Some((&batch.queries[list], batch.options.past?)));
        let batch = self.world.spelt_out(&batch);
        match kind {
            Kind::Ray(_) | Kind::Frustum if self.terrain.farthest >= 1e18 => {}
            Kind::Ray(_) | Kind::Frustum => self.compare_exact_answers(&batch, found),
            _ => self.compare_answers(&batch, found),
        }
    }

    /// Also far ends for rays, and the wish for any one hit.
    fn add_askers_and_ranges(&self, batch: &mut Batch) {
        let (dice, Batch { kind, format, queries, options, .. }) = (&self.dice, batch);
        let is_nearest = matches!(kind, Kind::Nearest { .. });
        options.wants_any = matches!(kind, Kind::Radius | Kind::Box(_)) && dice.one_in(6);
        options.has_askers = (is_nearest || *kind == Kind::Radius) && dice.one_in(2);
        options.has_ranges = is_nearest && dice.one_in(2);
        options.has_ends = matches!(kind, Kind::Ray(_)) && dice.one_in(4);
        let has_least_ranges = is_nearest && dice.one_in(3);
        let mut askers = self.handles(queries.len().max(1), |_| true);
        askers.splice(..0, dice.some(3, self.dead.iter().copied()));
        let is_spoilt = dice.one_in(30);
        let range = || {
            format.number(if is_spoilt { self.doubtful_range() } else { self.range() }.min(1e37))
        };
        for (query, asker) in queries.iter_mut().zip(askers.into_iter().chain([0]).cycle()) {
            query.asker = asker;
            if options.has_ranges {
                query.length = if dice.one_in(4) { INFINITY } else { range() };
            }
            if has_least_ranges {
                query.least_range = format.number(range() / 4.0);
            }
            if options.has_ends {
                let end = if dice.one_in(8) { query.vectors[0] } else { self.spot() };
                query.vectors[1] = format.vector(end.map(|number| number.clamp(-1e37, 1e37)));
            }
        }
    }

    fn add_options(&self, batch: &mut Batch) {
        let (dice, Batch { kind, format, queries, filter, options }) = (&self.dice, batch);
        let count = queries.len();
        if dice.one_in(4) {
            let mut handles = self.handles(count.max(1), |_| true);
            handles.splice(..0, dice.some(3, self.dead.iter().copied()));
            queries.iter_mut().zip(handles).for_each(|(query, handle)| query.ignore = handle);
            let more = dice.pick(&[0, 0, 1, 3, AMBIT_MAX_IGNORED as usize - 1]);
            let living =
                Vec::from_iter(self.world.committed().map(|(handle, _)| handle).chain([0]));
            for query in queries.iter_mut() {
                query.also_ignored = (0..more).map(|_| dice.pick(&living)).collect();
            }
        }
        if dice.one_in(5) {
            options.filters = vec![std::mem::take(filter), self.filter(), self.query_filter()];
            let choices = dice.column(count, || {
                if dice.one_in(40 * count.max(1)) { 3 } else { dice.below(3) as u32 }
            });
            queries.iter_mut().zip(choices).for_each(|(query, choice)| query.choice = choice);
        }
        options.has_cones = matches!(kind, Kind::Radius | Kind::Nearest { .. }) && dice.one_in(3);
        let angle = || {
            if dice.one_in(40 * count.max(1)) {
                3.2
            } else {
                dice.pick(&[0.0, 0.01, 0.5, PI / 4.0, PI / 2.0, 2.0, 3.1, PI])
            }
        };
        for (query, angle) in
            queries.iter_mut().zip(dice.column(count, angle)).filter(|_| options.has_cones)
        {
            query.half_angle = format.number(angle);
            query.vectors[1] = format.vector(self.direction(query.vectors[0]));
        }
        if options.has_cones || matches!(kind, Kind::Ray(_)) {
            // Few batches would be valid if a direction could be along the ignored axis.
            let is_lost = |query: &&mut Query| {
                format.axes == 3 && level(query.vectors[1], options.ignored_axis) == [0.0; 3]
            };
            queries
                .iter_mut()
                .filter(is_lost)
                .filter(|_| !dice.one_in(30))
                .for_each(|query| query.vectors[1] = [1.0; 3]);
        }
        let shortest =
            self.world.components.values().map(|it| it.history).filter(|&it| it > 0).min();
        if dice.one_in(if shortest.is_some() { 2 } else { 30 }) {
            let (newest, depth) =
                (self.world.tick.unwrap_or(0), dice.pick(&[shortest.unwrap_or(1), 3, 8]));
            let ticks =
                dice.column(count, || newest.saturating_sub(dice.below(depth as usize) as u64));
            let fractions = dice
                .column(count, || format.number(dice.pick(&[0.0, 0.0, 1e-9, 0.25, 0.3, 0.5, 1.0])));
            for ((query, tick), fraction) in queries.iter_mut().zip(ticks).zip(fractions) {
                (query.tick, query.fraction) = (tick, fraction);
            }
            options.takes_present_shapes = dice.one_in(2);
            options.past =
                Some(dice.pick(&[INFINITY, self.doubtful_range(), 2.0 * self.terrain.unit]));
        }
    }

    fn context(
        &self,
        Batch { kind, format, filter, options, .. }: &Batch,
        query: &Query,
        hit: &Hit,
    ) -> String {
        format!(
            "{}\n  {kind:?} {format:?} {query:?} {filter:?} {options:?}",
            self.about(hit.entity)
        )
    }

    fn compare_answers(&self, batch: &Batch, found: Vec<Vec<Hit>>) {
        for (query, found) in batch.queries.iter().zip(found) {
            let expected = self.world.query(batch, query).into_iter().map(|(hit, _)| hit);
            self.compare_list(batch, query, found, expected.collect());
        }
    }

    fn compare_list(
        &self,
        batch: &Batch,
        query: &Query,
        mut found: Vec<Hit>,
        mut expected: Vec<Hit>,
    ) {
        match batch.kind {
            kind if kind == Kind::Ray(AMBIT_RAY_ANY) || batch.options.wants_any => {
                let chosen = expected.iter().find(|hit| found.contains(hit));
                expected = chosen.or(expected.first()).copied().into_iter().collect();
            }
            Kind::Ray(_) | Kind::Nearest { .. } => {}
            _ => found = by_handle(found),
        }
        assert_same(&found, &expected, |hit| self.context(batch, query, hit));
    }

    /// Checks each of all the hits that the engine gives, and then holds it to those.
    fn compare_exact_answers(&self, batch: &Batch, found: Vec<Vec<Hit>>) {
        let kind =
            if batch.kind == Kind::Frustum { Kind::Frustum } else { Kind::Ray(AMBIT_RAY_ALL) };
        let whole = Batch { kind, ..batch.clone() };
        for ((query, found), all) in
            batch.queries.iter().zip(found).zip(self.host.query(&whole).unwrap())
        {
            let distances = BTreeMap::from_iter(all.iter().map(|hit| (hit.entity, hit.distance)));
            let mut expected = Vec::new();
            for (hit, shape) in self.world.query(&whole, query) {
                let exact = distances.get(&hit.entity).copied();
                assert!(
                    batch.allows(query, &shape, hit.distance, exact),
                    "{exact:?} for {hit:?} {shape:?} {}",
                    self.context(batch, query, &hit)
                );
                expected.extend(exact.map(|distance| Hit { distance, ..hit }));
            }
            expected
                .sort_by(|a, b| a.distance.total_cmp(&b.distance).then(a.entity.cmp(&b.entity)));
            self.compare_list(&whole, query, all, expected.clone());
            expected.truncate(if batch.kind == Kind::Ray(AMBIT_RAY_FIRST) {
                1
            } else {
                usize::MAX
            });
            self.compare_list(batch, query, found, expected);
        }
        self.host.deliveries.take();
    }

    fn pairing(&self, filter: fn(&Self) -> Filter) -> Pairing {
        let dice = &self.dice;
        let touching = self.shape().zip(self.shape()).map(|(a, b)| a.distance_to(&b));
        Pairing {
            realm: self.realm(),
            distance: dice.pick(&[
                0.0,
                self.size(2),
                self.size(2),
                self.doubtful_range(),
                touching.unwrap_or(0.0),
            ]),
            ignored_axis: self.ignored_axis(),
            with_static: dice.one_in(2),
            first: filter(self),
            second: dice.one_in(2).then(|| filter(self)),
        }
    }

    /// Creates, destroys or resolves a contact list, or only reads one.
    pub(super) fn contacts(&mut self) {
        if self.contacts.is_empty() || (self.contacts.len() < 3 && self.dice.one_in(6)) {
            let pairing = Pairing { distance: self.size(2), ..self.pairing(Self::filter) };
            let verdict = self.world.judge_pairing(&pairing);
            let Some(id) = self.agree(self.host.create_contacts(&pairing), &verdict) else {
                return;
            };
            self.contacts.insert(self.world.new_id(id), Contacts::new(&self.world, pairing));
        }
        let id = *self.dice.any(self.contacts.keys()).unwrap();
        match self.dice.below(12) {
            0 => {
                (0..2).for_each(|_| self.host.destroy_contacts(id));
                self.contacts.remove(&id);
                self.agree(
                    self.host.resolve_contacts(id),
                    &Verdict::requiring(false, AMBIT_ERROR_UNKNOWN),
                );
                return;
            }
            1..3 => {}
            _ => {
                self.host.resolve_contacts(id).unwrap();
                self.contacts.get_mut(&id).unwrap().resolve(&self.world);
            }
        }
        let Contacts { pairing, events, .. } = &self.contacts[&id];
        assert_eq!(self.host.describe_contacts(id), (pairing.realm, pairing.distance));
        for (found, expected) in self.host.contacts(id).iter().zip(events) {
            assert_same(found, expected, |(pair, _)| {
                format!("{:?} {pairing:?}", pair.map(|it| self.about(it)))
            });
        }
    }

    pub(super) fn pairs(&mut self) {
        let (pairing, format) = (self.pairing(Self::query_filter), self.dice.pick(&FORMATS));
        let verdict = self.world.judge_pairing(&pairing);
        let Some(total) = self.agree(self.host.count_pairs(&pairing), &verdict) else { return };
        let mut expected = self.world.pairs(&pairing);
        if total > 20_000 {
            return assert_eq!(total, expected.len() as u64, "{pairing:?}");
        }
        let mut found = self.host.pairs(&pairing, format).unwrap();
        assert!(found.iter().all(|pair| self.world.can_pair(&pairing, pair.entities)));
        for pair in found.iter_mut().filter(|pair| pair.entities[0] > pair.entities[1]) {
            pair.entities.reverse();
            pair.user_ids.reverse();
            pair.offset = pair.offset.map(|number| -number);
        }
        found.sort_by_key(|pair| pair.entities);
        for Pair { offset, .. } in &mut expected {
            let [x, y, z] = *offset;
            let flat_axis = match pairing.ignored_axis {
                AMBIT_AXIS_NONE => self.world.flat_axis,
                axis => axis,
            };
            *offset = format.vector(match (format.axes, flat_axis) {
                (2, AMBIT_AXIS_X) => [y, z, 0.0],
                (2, AMBIT_AXIS_Y) => [x, z, 0.0],
                _ => [x, y, z],
            });
        }
        assert_same(&found, &expected, |pair| {
            format!("{:?} {pairing:?}", pair.entities.map(|it| self.about(it)))
        });
        self.compare_deliveries(|_| None);
    }
}
