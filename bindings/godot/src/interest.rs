//! The class of an interest: its options, resolving it, and the settings of entities.

use std::ptr::null;

use ambit::*;
use godot::prelude::*;

use crate::batch::Batch;
use crate::host::{Host, Outcome, Shared, list_ids, small};
use crate::options::{Given, Options, none};
use crate::types::Type;
use crate::world::AmbitWorld;

/// Decides what each observer is told about. An observer is any `int` that you choose, such as a peer's id.
///
/// Make one with `AmbitWorld.create_interest`. After each commit, `resolve`, and then read `get_left` and `get_entered`
/// for each observer. Settings take effect at the next resolve. Batches and errors are as for `AmbitWorld`.
#[derive(GodotClass)]
#[class(no_init)]
pub struct AmbitInterest {
    pub host: Shared,
    pub interest: u32,
}

#[godot_api(secondary)]
impl AmbitWorld {
    /// Makes an interest. The options are:
    ///
    /// - The keys of a filter. What fails it is not seen.
    /// - `radius` and `hysteresis`, which are 96 and 12 unless given, and an `ignored_axis`.
    /// - `enter_budget`: the most entities that enter a view in one resolve.
    /// - `spectators = false`: an observer without a viewpoint sees nothing by position, instead of
    ///   everything. It has no bearing on `spectate`.
    /// - `sight = true`: it has fog of war; see `AmbitInterest.set_sight`. Its observers need no viewpoint.
    /// - `rewinds = true`: it is part of the simulation, so a restore also rewinds what its observers have seen.
    /// - `updates`: components to watch, which turns on `AmbitInterest.take_updates`. With it go the `cost` of
    ///   an update in bytes, which by default is the size of its unsent components, `falloff`, `owner_factor`, and
    ///   `owner_only`: those of the components that only an entity's owner is sent.
    #[func]
    fn create_interest(&self, #[opt(default = &none())] options: Given) -> Gd<AmbitInterest> {
        let interest = self.host.run(|host| create(host, &options));
        Gd::from_object(AmbitInterest { host: self.host.clone(), interest })
    }

    /// All interests, in the order in which they were made. It finds them again after a load.
    #[func]
    fn get_interests(&self) -> Array<Gd<AmbitInterest>> {
        let ids = self.host.run(|host| list_ids(host, AMBIT_KIND_INTEREST));
        let interest =
            |&interest| Gd::from_object(AmbitInterest { host: self.host.clone(), interest });
        ids.iter().map(interest).collect()
    }
}

fn create(host: &mut Host, options: &Given) -> Outcome<u32> {
    let mut options = options.options()?;
    let (filter, components) = (
        options.filter()?,
        options.take("updates").map(|it| Batch::ints("updates", &it)?.ids()).transpose()?,
    );
    let mut updates = desc!(ambit_updates_desc {
        default_cost: options.id("cost")?,
        falloff: options.or_zero("falloff")?,
        owner_factor: options.or_zero("owner_factor")?,
        owner_only: owner_only(&mut options, components.as_deref().unwrap_or_default())?,
    });
    if let Some(components) = &components {
        (updates.components, updates.component_count) =
            (components.as_ptr(), components.len() as u32);
    }
    let (native, mut id) = (filter.native(), 0);
    let rewinds = if options.or_zero("rewinds")? { AMBIT_INTEREST_REWINDS } else { 0 };
    let sight = if options.or_zero("sight")? { AMBIT_INTEREST_SIGHT } else { 0 };
    let desc = desc!(ambit_interest_desc {
        flags: rewinds | sight,
        filter: &native,
        ignored_axis: options.ignored_axis()?,
        viewpointless: if options.get("spectators")? == Some(false) {
            AMBIT_VIEWPOINTLESS_NONE
        } else {
            AMBIT_VIEWPOINTLESS_ALL
        },
        enter_budget: options.id("enter_budget")?,
        updates: if components.is_some() { &updates } else { null() },
    });
    let (radius, hysteresis) =
        (options.get("radius")?.unwrap_or(96.0), options.get("hysteresis")?.unwrap_or(12.0));
    options.finish()?;
    call!(host, ambit_interest_create(&desc, &mut id))?;
    call!(host, ambit_interest_set_radius(id, radius, hysteresis))
        .inspect_err(|_| _ = status!(host, ambit_interest_destroy(id)))?;
    Ok(id)
}

/// The mask of the option `owner_only`, with bit `i` for `components[i]`.
fn owner_only(options: &mut Options, components: &[u32]) -> Outcome<u32> {
    let mut mask = 0;
    for id in options.ids("owner_only")? {
        let Some(index) = components.iter().position(|&it| it == id) else {
            return Err(format!("owner_only has {id}, which is not in updates"));
        };
        // Ambit refuses more components than a mask has bits.
        mask |= 1u32.unbounded_shl(index as u32);
    }
    Ok(mask)
}

type Setter<T> = unsafe extern "C" fn(
    *mut ambit_world,
    u32,
    *const ambit_entity,
    u32,
    *const T,
    u32,
    *mut u8,
) -> i32;

#[godot_api]
impl AmbitInterest {
    /// The observer owns the entity or a descendant.
    #[constant]
    const REASON_OWNED: u32 = AMBIT_REASON_OWNED;
    /// The entity or an ancestor is hidden from the observer.
    #[constant]
    const REASON_HIDDEN: u32 = AMBIT_REASON_HIDDEN;
    /// The entity or a descendant is shown to the observer.
    #[constant]
    const REASON_SHOWN: u32 = AMBIT_REASON_SHOWN;
    /// The entity fails the filter, or has teams and shares none with the observer.
    #[constant]
    const REASON_FILTERED: u32 = AMBIT_REASON_FILTERED;
    /// The entity is private.
    #[constant]
    const REASON_PRIVATE: u32 = AMBIT_REASON_PRIVATE;
    /// The entity left a trigger because that was forgotten, or the entity that it follows has died or has no position.
    #[constant]
    const REASON_FORGOTTEN: u32 = AMBIT_REASON_FORGOTTEN;
    /// The entity has no parent, and is attached, or is unpositioned and has had a parent or a position.
    #[constant]
    const REASON_DETACHED: u32 = AMBIT_REASON_DETACHED;
    /// The entity is seen if its parent is.
    #[constant]
    const REASON_PARENT: u32 = AMBIT_REASON_PARENT;
    /// The entity is global, or is unpositioned and in no realm.
    #[constant]
    const REASON_GLOBAL: u32 = AMBIT_REASON_GLOBAL;
    /// The entity is in none of the observer's realms.
    #[constant]
    const REASON_REALM: u32 = AMBIT_REASON_REALM;
    /// The entity is unpositioned.
    #[constant]
    const REASON_UNPOSITIONED: u32 = AMBIT_REASON_UNPOSITIONED;
    /// The observer has no viewpoint, or is a spectator whose target is gone.
    #[constant]
    const REASON_NO_VIEWPOINT: u32 = AMBIT_REASON_NO_VIEWPOINT;
    /// The observer is one of the entity's allies.
    #[constant]
    const REASON_ALLY: u32 = AMBIT_REASON_ALLY;
    /// One of the observer's teams sees the entity.
    #[constant]
    const REASON_SIGHT: u32 = AMBIT_REASON_SIGHT;
    /// Distance, or for a trigger, overlap.
    #[constant]
    const REASON_DISTANCE: u32 = AMBIT_REASON_DISTANCE;
    /// The entity was despawned.
    #[constant]
    const REASON_DESPAWNED: u32 = AMBIT_REASON_DESPAWNED;
    /// The rules let the entity in, but it awaits the enter budget or a resolve.
    #[constant]
    const REASON_WAITING: u32 = AMBIT_REASON_WAITING;
    /// The pair is left to the other rules.
    #[constant]
    const OVERRIDE_NONE: u32 = AMBIT_OVERRIDE_NONE;
    /// The observer sees the entity and its ancestors, anywhere.
    #[constant]
    const OVERRIDE_SHOW: u32 = AMBIT_OVERRIDE_SHOW;
    /// The observer sees neither the entity nor its descendants.
    #[constant]
    const OVERRIDE_HIDE: u32 = AMBIT_OVERRIDE_HIDE;

    /// Works out what each observer sees as of the last commit, and the net change since the last resolve.
    #[func]
    fn resolve(&self) -> bool {
        self.host.done(|host| call!(host, ambit_interest_resolve(self.interest)))
    }

    /// An entity enters within the radius, and stays until it is beyond the radius plus the hysteresis.
    #[func]
    fn set_radius(&self, radius: f64, hysteresis: f64) -> bool {
        self.host
            .done(|host| call!(host, ambit_interest_set_radius(self.interest, radius, hysteresis)))
    }

    /// Destroys the interest, which otherwise lasts as long as its world.
    #[func]
    fn destroy(&self) -> bool {
        self.host.done(|host| call!(host, ambit_interest_destroy(self.interest)))
    }

    /// The `REASON_` constant of the rule that decides whether an observer sees an entity.
    #[func]
    fn explain(&self, observer: i64, entity: i64) -> i64 {
        let mut why = desc!(ambit_explanation {});
        self.host.done(|host| {
            call!(
                host,
                ambit_interest_explain(self.interest, observer as u64, entity as u64, &mut why)
            )
        });
        why.reason.into()
    }

    /// Gives each entity its one owner, an observer that then sees it unless it is hidden.
    #[func]
    fn set_owners(&self, entities: Variant, observers: Variant) -> bool {
        self.set(ambit_interest_set_owners, &entities, ("observers", &observers, Type::Int))
    }

    /// Sets each entity's team mask, which an observer must share a bit with. All ones, as at first, means no team.
    #[func]
    fn set_teams(&self, entities: Variant, teams: Variant) -> bool {
        self.set(ambit_interest_set_teams, &entities, ("teams", &teams, Type::Int))
    }

    /// Sets each entity's mask of allies. An observer whose teams share a bit with it sees the entity at any distance.
    #[func]
    fn set_allies(&self, entities: Variant, allies: Variant) -> bool {
        self.set(ambit_interest_set_allies, &entities, ("allies", &allies, Type::Int))
    }

    /// Gives each entity a parent, or none with 0. A child is seen if its parent is.
    #[func]
    fn set_parents(&self, entities: Variant, parents: Variant) -> bool {
        self.set(ambit_interest_set_parents, &entities, ("parents", &parents, Type::Int))
    }

    /// Gives each entity a range, which replaces every observer's radius for it.
    #[func]
    fn set_ranges(&self, entities: Variant, ranges: Variant) -> bool {
        self.set(ambit_interest_set_ranges, &entities, ("ranges", &ranges, Type::Float))
    }

    /// Sets each entity's weight, which multiplies the priority of its updates, and divides its distance for the enter
    /// budget.
    #[func]
    fn set_weights(&self, entities: Variant, weights: Variant) -> bool {
        self.set(ambit_interest_set_weights, &entities, ("weights", &weights, Type::Float))
    }

    /// Says whether each entity is seen in every realm, at any distance.
    #[func]
    fn set_global(&self, entities: Variant, is_global: Variant) -> bool {
        self.set(ambit_interest_set_global, &entities, ("is_global", &is_global, Type::Int))
    }

    /// Says whether each entity is seen only by its owner, and by those it is shown to.
    #[func]
    fn set_private(&self, entities: Variant, is_private: Variant) -> bool {
        self.set(ambit_interest_set_private, &entities, ("is_private", &is_private, Type::Int))
    }

    /// Says whether each entity is unseen while it has no parent.
    #[func]
    fn set_attached(&self, entities: Variant, is_attached: Variant) -> bool {
        self.set(ambit_interest_set_attached, &entities, ("is_attached", &is_attached, Type::Int))
    }

    /// Shows each entity to an observer, hides it, or ends either. `mode` is an `OVERRIDE_` constant.
    #[func]
    fn set_overrides(&self, entities: Variant, observers: Variant, mode: i64) -> bool {
        self.with(&entities, ("observers", &observers, Type::Int), |host, it, values, skipped| {
            call!(
                host,
                ambit_interest_set_overrides(
                    self.interest,
                    small("mode", mode)?,
                    it.first(),
                    it.count(),
                    values.first(),
                    0,
                    skipped
                )
            )
        })
    }

    /// Takes away each entity's owner.
    #[func]
    fn clear_owners(&self, entities: Variant) -> bool {
        self.unset(AMBIT_SETTING_OWNER, &entities)
    }

    /// Takes away each entity's own range.
    #[func]
    fn clear_ranges(&self, entities: Variant) -> bool {
        self.unset(AMBIT_SETTING_RANGE, &entities)
    }

    /// Hands entities back, each for an observer, as when a packet is lost. All their components are unsent again.
    #[func]
    fn return_updates(&self, entities: Variant, observers: Variant) -> bool {
        self.with(&entities, ("observers", &observers, Type::Int), |host, it, values, _| {
            call!(
                host,
                ambit_interest_return_updates(
                    self.interest,
                    it.first(),
                    it.count(),
                    values.first(),
                    0
                )
            )
        })
    }
}

/// The name of an argument, its value and its type.
pub type Values<'a> = (&'static str, &'a Variant, Type);

impl AmbitInterest {
    fn with(
        &self,
        entities: &Variant,
        (name, values, kind): Values,
        work: impl FnOnce(&mut Host, Batch, Batch, *mut u8) -> Outcome,
    ) -> bool {
        self.host.done(|host| {
            let (entities, values) =
                (Batch::ints("entities", entities)?, Batch::of(name, values, &[kind])?);
            let count = entities.count_with(&values);
            let skipped = host.skipped(count);
            work(host, entities.each(count)?, values.each(count)?, skipped)
        })
    }

    fn set<T>(&self, export: Setter<T>, entities: &Variant, values: Values) -> bool {
        self.with(entities, values, |host, it, values, skipped| {
            let flags = (size_of::<T>() == 1)
                .then(|| Vec::from_iter(values.words().map(|word| u8::from(word != 0))));
            let first = flags.as_ref().map_or(values.first(), |flags| flags.as_ptr().cast());
            call!(host, export(self.interest, it.first(), it.count(), first, 0, skipped))
        })
    }

    fn unset(&self, setting: u32, entities: &Variant) -> bool {
        self.with(entities, ("", &0.to_variant(), Type::Int), |host, it, _, skipped| {
            call!(
                host,
                ambit_interest_unset(self.interest, setting, it.first(), it.count(), skipped)
            )
        })
    }
}
