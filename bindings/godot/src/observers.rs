//! Observers and triggers, and reading what they see.

use std::ptr::null;

use ambit::*;
use godot::prelude::*;

use crate::batch::{Batch, Lengths, first_of};
use crate::host::{Host, Outcome, small};
use crate::interest::AmbitInterest;
use crate::lists::{AmbitEvents, AmbitHits, Beside};
use crate::options::{Given, Options, none};
use crate::queries;
use crate::types::{BOXES, Type, VECTORS};

#[godot_api(secondary)]
impl AmbitInterest {
    /// Adds observers. One without a viewpoint sees everything, unless the interest has `sight` or
    /// `spectators = false`.
    #[func]
    fn add_observers(&self, observers: Variant) -> bool {
        self.on(&observers, |host, it| {
            call!(host, ambit_observer_add(self.interest, it.first(), it.count()))
        })
        .is_some()
    }

    /// Forgets observers or triggers. An observer goes without events. What a trigger holds leaves at the next resolve.
    #[func]
    fn forget(&self, observers: Variant) -> bool {
        self.on(&observers, |host, it| {
            call!(
                host,
                ambit_observer_forget(self.interest, it.first(), it.count(), std::ptr::null_mut())
            )
        })
        .is_some()
    }

    /// Makes one of each observer's viewpoints, from 0 to 63, follow an entity.
    #[func]
    fn follow(
        &self,
        observers: Variant,
        entities: Variant,
        #[opt(default = 0)] viewpoint: i64,
    ) -> bool {
        let follow = |host: &mut Host, it: Batch| {
            let (entities, skipped) =
                (Batch::ints("entities", &entities)?.each(it.count())?, host.skipped(it.count()));
            call!(
                host,
                ambit_observer_follow(
                    self.interest,
                    small("viewpoint", viewpoint)?,
                    it.first(),
                    entities.first(),
                    it.count(),
                    skipped
                )
            )
        };
        self.on(&observers, follow).is_some()
    }

    /// Puts one of each observer's viewpoints at a point.
    #[func]
    fn set_viewpoints(
        &self,
        observers: Variant,
        points: Variant,
        #[opt(default = 0)] viewpoint: i64,
        #[opt(default = 0)] realm: i64,
    ) -> bool {
        let set = |host: &mut Host, it: Batch| {
            let points = Batch::of("points", &points, VECTORS)?.each(it.count())?;
            let native = ambit_points {
                realm: small("realm", realm)?,
                ..queries::points(&points, AMBIT_AXIS_NONE)
            };
            call!(
                host,
                ambit_observer_set_viewpoints(
                    self.interest,
                    small("viewpoint", viewpoint)?,
                    it.first(),
                    &native
                )
            )
        };
        self.on(&observers, set).is_some()
    }

    /// Removes one of each observer's viewpoints.
    #[func]
    fn remove_viewpoints(&self, observers: Variant, #[opt(default = 0)] viewpoint: i64) -> bool {
        self.on(&observers, |host, it| {
            call!(
                host,
                ambit_observer_remove_viewpoints(
                    self.interest,
                    small("viewpoint", viewpoint)?,
                    it.first(),
                    it.count()
                )
            )
        })
        .is_some()
    }

    /// Gives each observer a radius of its own.
    #[func]
    fn set_observer_radii(&self, observers: Variant, radii: Variant) -> bool {
        let set = |host: &mut Host, it: Batch| {
            let radii = Batch::of("radii", &radii, &[Type::Float])?.each(it.count())?;
            call!(
                host,
                ambit_observer_set_radii(self.interest, it.first(), it.count(), radii.first(), 0)
            )
        };
        self.on(&observers, set).is_some()
    }

    /// Gives each observer a factor for its radius and for every entity's range: above 1 for a scope, and below 1 when it
    /// is blinded.
    #[func]
    fn set_observer_factors(&self, observers: Variant, factors: Variant) -> bool {
        let set = |host: &mut Host, it: Batch| {
            let factors = Batch::of("factors", &factors, &[Type::Float])?.each(it.count())?;
            call!(
                host,
                ambit_observer_set_factors(
                    self.interest,
                    it.first(),
                    it.count(),
                    factors.first(),
                    0
                )
            )
        };
        self.on(&observers, set).is_some()
    }

    /// Makes each observer a spectator of a target, which is another observer. It then sees just what that one sees, with
    /// events and updates of its own, and nothing once the target is forgotten.
    #[func]
    fn spectate(&self, observers: Variant, targets: Variant) -> bool {
        let set = |host: &mut Host, it: Batch| {
            let targets = Batch::ints("targets", &targets)?.each(it.count())?;
            call!(
                host,
                ambit_observer_spectate(self.interest, it.first(), it.count(), targets.first(), 0)
            )
        };
        self.on(&observers, set).is_some()
    }

    /// Makes each spectator see for itself again.
    #[func]
    fn stop_spectating(&self, observers: Variant) -> bool {
        self.unset_observers(AMBIT_SETTING_SPECTATING, &observers)
    }

    /// Sets each observer's team mask. At first it has no team, and sees only entities that have none.
    #[func]
    fn set_observer_teams(&self, observers: Variant, teams: Variant) -> bool {
        let set = |host: &mut Host, it: Batch| {
            let teams = Batch::ints("teams", &teams)?.each(it.count())?;
            call!(
                host,
                ambit_observer_set_teams(self.interest, it.first(), it.count(), teams.first(), 0)
            )
        };
        self.on(&observers, set).is_some()
    }

    /// Makes each observer as it was at first, with no team.
    #[func]
    fn unset_observer_teams(&self, observers: Variant) -> bool {
        self.unset_observers(AMBIT_SETTING_TEAMS, &observers)
    }

    /// Makes each observer as if it had never had a viewpoint.
    #[func]
    fn unset_viewpoints(&self, observers: Variant) -> bool {
        self.unset_observers(AMBIT_SETTING_VIEWPOINTS, &observers)
    }

    /// Adds or moves triggers, which hold what a radius query would find. They are read and forgotten like observers. The
    /// options are the keys of a filter, `realm` and `ignored_axis`. One that is moved with no filter keeps its own,
    /// unless `clear_filter = true`.
    ///
    /// Entities can stand in for the centres: each trigger then follows its entity, and leaves that one out. With the
    /// option `sweep`, what passes right through a trigger enters it too, unless its move is longer than that. Each call
    /// replaces both.
    #[func]
    fn set_trigger_spheres(
        &self,
        triggers: Variant,
        centres: Variant,
        radius: Variant,
        #[opt(default = &none())] options: Given,
    ) -> bool {
        let set = |host: &mut Host, it: Batch| {
            let (centres, mut options) =
                (queries::apexes(&centres)?.each(it.count())?, options.options()?);
            let (radii, filter) = (Lengths::of("radius", &radius, it.count())?, options.filter()?);
            let more = desc!(ambit_query_options {
                askers: if centres.kind == Type::Int { centres.first() } else { null() },
                sweep: options.or_zero("sweep")?
            });
            let shapes = ambit_spheres {
                options: &more,
                flags: clear_flag(&mut options)?,
                realm: options.id("realm")?,
                ..queries::spheres(&centres, &radii, options.ignored_axis()?)
            };
            options.finish()?;
            call!(
                host,
                ambit_trigger_set_spheres(self.interest, it.first(), &shapes, &filter.native())
            )
        };
        self.on(&triggers, set).is_some()
    }

    /// As `set_trigger_spheres`, with an `AABB` or a `Rect2` each. With the option `follow`, each trigger follows an
    /// entity, and its area is measured from that one's centre.
    #[func]
    fn set_trigger_boxes(
        &self,
        triggers: Variant,
        areas: Variant,
        #[opt(default = &none())] options: Given,
    ) -> bool {
        let set = |host: &mut Host, it: Batch| {
            let (areas, mut options) =
                (Batch::of("areas", &areas, BOXES)?.each(it.count())?, options.options()?);
            let filter = options.filter()?;
            let areas = queries::boxes(&areas, options.ignored_axis()?);
            let flags = areas.flags | clear_flag(&mut options)?;
            let followed = options.batch("follow", Type::Int, it.count())?;
            let more = desc!(ambit_query_options {
                askers: first_of(&followed),
                sweep: options.or_zero("sweep")?
            });
            let shapes =
                ambit_boxes { options: &more, realm: options.id("realm")?, flags, ..areas };
            options.finish()?;
            call!(
                host,
                ambit_trigger_set_boxes(self.interest, it.first(), &shapes, &filter.native())
            )
        };
        self.on(&triggers, set).is_some()
    }

    /// What entered an observer's view or a trigger at the last resolve, parents before their children.
    #[func]
    fn get_entered(&self, observer: i64) -> Gd<AmbitEvents> {
        Gd::from_object(self.host.run(|host| {
            AmbitEvents::of(|out| {
                call!(host, ambit_interest_get_entered(self.interest, observer as u64, out))
            })
        }))
    }

    /// What left an observer's view or a trigger at the last resolve, children before their parents.
    #[func]
    fn get_left(&self, observer: i64) -> Gd<AmbitEvents> {
        Gd::from_object(self.host.run(|host| {
            AmbitEvents::of(|out| {
                call!(host, ambit_interest_get_left(self.interest, observer as u64, out))
            })
        }))
    }

    /// All that each observer saw, or each trigger held, at the last resolve.
    #[func]
    fn list_visible(&self, observers: Variant) -> Gd<AmbitHits> {
        let list = |host: &mut Host, it: Batch| {
            AmbitHits::of(host, (it.count(), Beside::Nothing), |host, out, _| {
                status!(
                    host,
                    ambit_interest_list_visible(self.interest, it.first(), it.count(), out)
                )
            })
        };
        Gd::from_object(self.on(&observers, list).unwrap_or_default())
    }

    /// Lists what to send each observer now, by falling priority: of what it sees, what has changed since it was last
    /// sent. The `budget` has the most entities as `count` and the most `bytes`, for all or for each.
    #[func]
    fn take_updates(
        &self,
        observers: Variant,
        #[opt(default = &none())] budget: Given,
    ) -> Gd<AmbitHits> {
        let take = |host: &mut Host, it: Batch| {
            let mut options = budget.options()?;
            let mut limits = |key| {
                options.batch(key, Type::Int, it.count())?.map(|limits| limits.ids()).transpose()
            };
            let limits = [limits("count")?, limits("bytes")?];
            options.finish()?;
            let [counts, sizes] =
                limits.each_ref().map(|it| it.as_ref().map_or(null(), |it| it.as_ptr()));
            let flags = u32::from(!counts.is_null()) * AMBIT_BUDGET_COUNT
                + u32::from(!sizes.is_null()) * AMBIT_BUDGET_SIZE;
            let budget = desc!(ambit_budget { flags, counts, sizes });
            AmbitHits::of(host, (it.count(), Beside::Unsent), |host, out, masks| {
                status!(
                    host,
                    ambit_interest_take_updates(
                        self.interest,
                        it.first(),
                        it.count(),
                        &budget,
                        out,
                        masks
                    )
                )
            })
        };
        Gd::from_object(self.on(&observers, take).unwrap_or_default())
    }
}

fn clear_flag(options: &mut Options) -> Outcome<u32> {
    Ok(if options.or_zero("clear_filter")? { AMBIT_CLEAR_FILTER } else { 0 })
}

impl AmbitInterest {
    fn unset_observers(&self, settings: u32, observers: &Variant) -> bool {
        let unset = |host: &mut Host, it: Batch| {
            call!(host, ambit_observer_unset(self.interest, settings, it.first(), it.count()))
        };
        self.on(observers, unset).is_some()
    }

    fn on<T>(
        &self,
        observers: &Variant,
        work: impl FnOnce(&mut Host, Batch) -> Outcome<T>,
    ) -> Option<T> {
        self.host.run(|host| work(host, Batch::ints("observers", observers)?).map(Some))
    }
}
