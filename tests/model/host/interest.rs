//! Calls on interests, observers and triggers.

use super::*;

fn with_options<R>(options: &InterestOptions, call: impl FnOnce(&ambit_interest_desc) -> R) -> R {
    let (distances, periods): (Vec<f64>, Vec<u32>) = options.bands.iter().copied().unzip();
    let (archetypes, costs): (Vec<u32>, Vec<u32>) =
        options.updates.iter().flat_map(|it| &it.costs).copied().unzip();
    let updates = options.updates.as_ref().map(|it| ambit_updates_desc {
        component_count: count(&it.components),
        components: first(&it.components),
        cost_count: count(&costs),
        archetypes: first(&archetypes),
        costs: first(&costs),
        default_cost: it.default_cost,
        falloff: it.falloff,
        owner_factor: it.owner_factor,
        owner_only: it.owner_only,
        ..blank()
    });
    call(&ambit_interest_desc {
        updates: first(updates.as_slice()),
        flags: options.clears
            + u32::from(options.rewinds) * AMBIT_INTEREST_REWINDS
            + u32::from(options.has_sight) * AMBIT_INTEREST_SIGHT,
        ignored_axis: options.ignored_axis,
        viewpointless: options.viewpointless,
        enter_budget: options.enter_budget,
        band_count: count(&periods),
        filter: &filter_desc(&options.filter),
        band_distances: first(&distances),
        band_periods: first(&periods),
        ..blank()
    })
}

impl Host {
    pub fn create_interest(&self, options: &InterestOptions) -> Outcome<u32> {
        with_options(options, |desc| self.issue(|id| call!(self, ambit_interest_create(desc, id))))
    }

    pub fn configure_interest(&self, interest: u32, options: &InterestOptions) -> Outcome {
        with_options(options, |desc| call!(self, ambit_interest_configure(interest, desc)))
            .map(drop)
    }

    pub fn destroy_interest(&self, interest: u32) -> Outcome {
        call!(self, ambit_interest_destroy(interest)).map(drop)
    }

    pub fn set_radius(&self, interest: u32, radius: f64, hysteresis: f64) -> Outcome {
        call!(self, ambit_interest_set_radius(interest, radius, hysteresis)).map(drop)
    }

    pub fn set_entities(&self, id: u32, entities: &[u64], setting: &EntitySetting) -> Outcome {
        let (list, n) = (first(entities), count(entities));
        self.skipping(entities, |skipped| {
            macro_rules! each {
                ($function:ident, $values:expr $(, $mode:expr)?) => {{
                    let array = self.numbers($values);
                    call!(self, $function(id, $($mode,)? list, n, array.first(), array.stride, skipped))
                }};
            }
            match setting {
                EntitySetting::Owners(owners) => each!(ambit_interest_set_owners, owners),
                EntitySetting::Overrides(mode, of) => each!(ambit_interest_set_overrides, of, *mode),
                EntitySetting::Teams(teams) => each!(ambit_interest_set_teams, teams),
                EntitySetting::Parents(parents) => each!(ambit_interest_set_parents, parents),
                EntitySetting::Global(flags) => each!(ambit_interest_set_global, flags),
                EntitySetting::Private(flags) => each!(ambit_interest_set_private, flags),
                EntitySetting::Attached(flags) => each!(ambit_interest_set_attached, flags),
                EntitySetting::Allies(teams) => each!(ambit_interest_set_allies, teams),
                EntitySetting::Weights(weights) => each!(ambit_interest_set_weights, weights),
                EntitySetting::Ranges(ranges) => each!(ambit_interest_set_ranges, ranges),
                EntitySetting::Sight(radii, teams) => {
                    let (radii, teams) = (self.numbers(radii), self.numbers(teams));
                    let (each_radius, each_mask) = (radii.first(), teams.first());
                    call!(self, ambit_interest_set_sight(id, list, n, each_radius, radii.stride, each_mask, teams.stride, skipped))
                }
                EntitySetting::Unset(bits) => {
                    call!(self, ambit_interest_unset(id, *bits, list, n, skipped))
                }
            }
        })
    }

    pub fn set_observers(&self, id: u32, observers: &[u64], setting: &ObserverSetting) -> Outcome {
        let (list, n) = (first(observers), count(observers));
        macro_rules! each {
            ($function:ident, $values:expr) => {{
                let array = self.numbers($values);
                call!(self, $function(id, list, n, array.first(), array.stride))
            }};
        }
        match setting {
            ObserverSetting::Add => call!(self, ambit_observer_add(id, list, n)),
            ObserverSetting::Trigger(batch) => self.set_triggers(id, observers, batch),
            ObserverSetting::Factors(factors) => each!(ambit_observer_set_factors, factors),
            ObserverSetting::Spectate(targets) => each!(ambit_observer_spectate, targets),
            ObserverSetting::Viewpoint(which, batch) => {
                let packed = self.pack(batch);
                call!(self, ambit_observer_set_viewpoints(id, *which, list, &packed.points()))
            }
            ObserverSetting::Follow(which, entities) => {
                return self.skipping(entities, |skipped| {
                    call!(
                        self,
                        ambit_observer_follow(id, *which, list, first(entities), n, skipped)
                    )
                });
            }
            ObserverSetting::RemoveViewpoint(which) => {
                call!(self, ambit_observer_remove_viewpoints(id, *which, list, n))
            }
            ObserverSetting::Radii(radii) => each!(ambit_observer_set_radii, radii),
            ObserverSetting::Hysteresis(widths) => each!(ambit_observer_set_hysteresis, widths),
            ObserverSetting::Teams(teams) => each!(ambit_observer_set_teams, teams),
            ObserverSetting::Realms(realms) => each!(ambit_observer_set_realms, realms),
            ObserverSetting::Unset(bits) => call!(self, ambit_observer_unset(id, *bits, list, n)),
        }
        .map(drop)
    }

    /// Returns whether each was known.
    pub fn forget(&self, interest: u32, observers: &[u64]) -> Outcome<Vec<bool>> {
        let mut known = vec![2; observers.len()];
        let (list, n) = (first(observers), count(observers));
        call!(self, ambit_observer_forget(interest, list, n, known.as_mut_ptr()))?;
        Ok(known.into_iter().map(|flag| [false, true][flag as usize]).collect())
    }

    pub fn resolve(&self, interest: u32) -> Outcome {
        call!(self, ambit_interest_resolve(interest)).map(drop)
    }

    pub fn entered(&self, interest: u32, observer: u64) -> Outcome<Vec<Event>> {
        self.events_of(|out| call!(self, ambit_interest_get_entered(interest, observer, out)))
    }

    pub fn left(&self, interest: u32, observer: u64) -> Outcome<Vec<Event>> {
        self.events_of(|out| call!(self, ambit_interest_get_left(interest, observer, out)))
    }

    pub fn visible(&self, interest: u32, observers: &[u64]) -> Outcome<Vec<Vec<Hit>>> {
        let (list, n) = (first(observers), count(observers));
        self.lists(observers.len(), false, |out| {
            call!(self, ambit_interest_list_visible(interest, list, n, out)).map(drop)
        })
    }

    pub fn due(&self, interest: u32, observers: &[u64]) -> Outcome<Vec<Vec<Hit>>> {
        let (list, n) = (first(observers), count(observers));
        self.lists(observers.len(), false, |out| {
            call!(self, ambit_interest_list_due(interest, list, n, out)).map(drop)
        })
    }

    /// Each observer's entities, with their masks.
    pub fn take_updates(
        &self,
        interest: u32,
        observers: &[u64],
        budget: &Budget,
    ) -> Outcome<Vec<Vec<(Hit, u32)>>> {
        let arrays = [&budget.counts, &budget.sizes].map(|limits| {
            let shared = limits
                .as_ref()
                .and_then(|all| all.first().filter(|&&one| all.iter().all(|&it| it == one)));
            (
                shared.copied().unwrap_or(0),
                self.numbers(limits.as_deref().filter(|_| shared.is_none()).unwrap_or(&[])),
            )
        });
        let [(most, counts), (size, sizes)] = &arrays;
        let budget = ambit_budget {
            flags: u32::from(budget.counts.is_some()) * AMBIT_BUDGET_COUNT
                + u32::from(budget.sizes.is_some()) * AMBIT_BUDGET_SIZE,
            count: *most,
            size: *size,
            counts: counts.first(),
            count_stride: counts.stride,
            sizes: sizes.first(),
            size_stride: sizes.stride,
            ..blank()
        };
        self.lists_with_masks(observers.len(), |out, masks| {
            call!(
                self,
                ambit_interest_take_updates(
                    interest,
                    first(observers),
                    count(observers),
                    &budget,
                    out,
                    masks
                )
            )
            .map(drop)
        })
    }

    pub fn return_updates(&self, interest: u32, entities: &[u64], observers: &[u64]) -> Outcome {
        let array = self.numbers(observers);
        call!(
            self,
            ambit_interest_return_updates(
                interest,
                first(entities),
                count(entities),
                array.first(),
                array.stride
            )
        )
        .map(drop)
    }

    pub fn who_sees(&self, interest: u32, entities: &[u64]) -> Outcome<Vec<Vec<Hit>>> {
        let (list, n) = (first(entities), count(entities));
        self.lists(entities.len(), false, |out| {
            self.skipping(entities, |skipped| {
                call!(self, ambit_interest_list_observers(interest, list, n, out, skipped))
            })
        })
    }

    /// The teams that see each entity.
    pub fn read_fog(&self, interest: u32, entities: &[u64]) -> Outcome<Vec<u64>> {
        let mut teams = vec![7; entities.len()];
        let (list, out) = (first(entities), teams.as_mut_ptr());
        self.skipping(entities, |skipped| {
            call!(self, ambit_interest_read_fog(interest, list, count(entities), out, skipped))
        })?;
        self.note(teams.iter().copied());
        Ok(teams)
    }

    pub fn explain(&self, interest: u32, observer: u64, entity: u64) -> Outcome<Explanation> {
        let mut out: ambit_explanation = blank();
        call!(self, ambit_interest_explain(interest, observer, entity, &mut out))?;
        Ok(Explanation { seen: out.seen == 1, reason: out.reason, distance: out.distance })
    }

    pub fn interest_stats(&self, interest: u32) -> ambit_interest_stats {
        let mut stats = blank();
        call!(self, ambit_interest_get_stats(interest, &mut stats)).unwrap();
        stats
    }
}
