//! The spatial search for an observer's candidates.
//!
//! An entity that has moved into range lies in a thin **inner ring** just inside the radius. One
//! that has moved out lies in an **outer ring** just beyond the hysteresis. The rings are as wide
//! as the observer and the entities can have moved. A full evaluation scans the whole radius
//! instead.

use fearless_simd::{dispatch, mask32x16, prelude::*, u32x16};
use glam::DVec3;

use super::Context;
use super::samples::Sample;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::WantedIds;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{FAR, Form, InRings, LANES, Rings, Sightline, with_form};
use crate::index::{Child, Mobility, TreeReader, TreeView, Work};
use crate::interest::params::scaled;
use crate::query::Scope;
use crate::storage::NO_REALM;

/// A flag on an entity number in `Scanner::found`: the entity is in the outer ring.
pub const OUTER: u32 = 1 << 31;

/// The same flag in a full evaluation: the entity is certainly within the observer's own radius.
pub const INSIDE: u32 = OUTER;

/// A leaf that has candidates. `slots` has those to list without the flag, and then those to list
/// with it.
#[derive(Clone, Copy)]
struct Crossed {
    leaf: Child,
    slots: [u16; 2],
}

/// One scan of one index.
#[derive(Clone, Copy)]
struct Scan<'a> {
    scope: Scope<'a>,
    realm: u32,
    /// The least and the greatest radius within which a shape enters.
    radii: [f64; 2],
    /// Whether each shape has its range as its padding.
    has_own_radii: bool,
}

/// One worker's scratch memory for scanning the indexes.
pub struct Scanner {
    list: Buffer<u32>,
    crossed: Buffer<Crossed>,
    /// The numbers of the entities in the rings. They may repeat.
    pub found: Buffer<u32>,
}

impl Scanner {
    pub fn new(memory: Memory) -> Self {
        Self { list: memory.buffer(), crossed: memory.buffer(), found: memory.buffer() }
    }

    /// Appends the entities in an observer's rings, or for a full evaluation, all that are in
    /// range.
    pub fn scan_rings(&mut self, context: Context, sample: &Sample) -> Fallible {
        let Context { scene, indexes, samples } = context;
        let space = scene.space;
        let interest = scene.interest;
        let world = Scope::new(space.index, space.storage, &interest.options.filter);
        let ranged = Scope::whole(&indexes.ranges.index, space.storage);
        for viewpoint in samples.viewpoints_of(sample).iter().filter(|it| it.realm != NO_REALM) {
            let point = viewpoint.point;
            let realm = viewpoint.realm;
            let usual = Scan {
                scope: world,
                realm,
                radii: [sample.params.radius; 2],
                has_own_radii: false,
            };
            self.scan(context, sample, point, &usual)?;
            let usual_range = scaled(interest.radius, sample.params.factor);
            if indexes.ranges.has_usual_ranges && sample.params.radius != usual_range {
                self.scan(context, sample, point, &Scan { radii: [usual_range; 2], ..usual })?;
            }
            for (realm, class) in indexes.ranges.classes(realm) {
                let radii =
                    [class.shortest, class.longest].map(|it| scaled(it, sample.params.factor));
                self.scan(
                    context,
                    sample,
                    point,
                    &Scan { scope: ranged, realm, radii, has_own_radii: true },
                )?;
            }
        }
        Ok(())
    }

    /// For a full evaluation, appends the entities that the observer may see from any distance.
    pub fn add_unbounded(&mut self, context: Context, sample: &Sample) -> Fallible {
        let Context { scene, indexes, samples } = context;
        let space = scene.space;
        let interest = scene.interest;
        let params = &sample.params;
        if params.sees_everything && params.realm == NO_REALM {
            return self.found.extend(0..space.storage.records.span() as u32);
        } else if params.sees_everything {
            let scope = Scope::new(space.index, space.storage, &interest.options.filter);
            let all =
                Scan { scope, realm: params.realm, radii: [f64::MAX; 2], has_own_radii: false };
            self.scan(context, sample, DVec3::ZERO, &all)?;
        }
        let own = samples.viewpoints_of(sample).iter().map(|it| it.realm).chain([params.realm]);
        let is_everywhere = params.is_everywhere(samples.viewpoints_of(sample));
        let own = own.chain(indexes.unbounded.realms().take_while(|_| is_everywhere));
        let realms = own.filter(|&realm| realm != NO_REALM).chain([NO_REALM]);
        let listed = realms.flat_map(|realm| indexes.unbounded.within(realm, params.team_mask()));
        let named = interest.observers[sample.observer]
            .1
            .exceptions
            .iter()
            .map(|(entity, _)| entity.number());
        // Only roots are listed, because evaluating a visible root leads to its descendants.
        self.found.extend(
            listed
                .chain(named)
                .chain(interest.fog.seen_by(params.team_mask()))
                .map(|number| scene.root_of(number)),
        )
    }

    #[inline(never)]
    fn scan(&mut self, context: Context, sample: &Sample, point: DVec3, scan: &Scan) -> Fallible {
        let interest = context.scene.interest;
        let is_own_radius = !scan.has_own_radii
            && scan.radii[1] == sample.params.radius
            && !sample.params.sees_everything;
        let mut outcome = Ok(());
        scan.scope.index.each_tree(
            scan.realm,
            #[inline(always)]
            |tree: TreeView| {
                let travel = if tree.key.mobility == Mobility::Dynamic {
                    interest.tracking.changes.travel
                } else {
                    0.0
                };
                let width = sample.shift.map(|shift| shift + travel);
                let Some(tree) =
                    scan.scope.narrow(tree).filter(|_| width != Some(0.0) && outcome.is_ok())
                else {
                    return;
                };
                let sightline = Sightline {
                    point,
                    ignored: interest.options.ignored_axis,
                    hysteresis: sample.params.hysteresis,
                    width,
                };
                let factor = sample.params.factor;
                outcome = dispatch!(context.scene.space.level, simd => {
                    self.scan_tree(simd, &tree, sightline, scan, is_own_radius, factor)
                });
            },
        );
        outcome
    }

    #[inline(always)]
    fn scan_tree<S: Simd>(
        &mut self,
        simd: S,
        tree: &TreeView,
        sightline: Sightline,
        scan: &Scan,
        is_own_radius: bool,
        factor: f64,
    ) -> Fallible {
        with_form!(S: tree.key.kind, |form| {
            self.scan_leaves(simd, &tree.reader(form), sightline, scan, is_own_radius, factor)
        })
    }

    #[inline(always)]
    fn scan_leaves<S: Simd>(
        &mut self,
        simd: S,
        tree: &TreeReader<impl Form>,
        sightline: Sightline,
        scan: &Scan,
        is_own_radius: bool,
        factor: f64,
    ) -> Fallible {
        let [shortest, longest] = scan.radii;
        let rings = &Rings::new(sightline, shortest, longest, tree.form.kind().is_double());
        let leaves = tree.leaves(simd, rings, usize::MAX, &mut self.list, &mut Work::default())?;
        let leaves = leaves.unwrap_or_default().iter().copied().map(Child);
        // The rings of a dynamic tree are wide enough for most of these leaves to have a candidate.
        let wanted =
            WantedIds { entities: tree.tree.key.mobility == Mobility::Dynamic, user_ids: false };
        leaves.clone().take(8 * LANES).for_each(|leaf| tree.prefetch(leaf, wanted));

        let endless_if_far = |radius: f32| if radius < FAR as f32 { radius } else { f32::INFINITY };
        let forest = tree.tree.forest;
        let mut radii = [endless_if_far(longest as f32); LANES];
        self.crossed.clear();
        self.crossed.reserve(leaves.len())?;
        let mut crossed = self.crossed.appender();
        for leaf in leaves {
            if scan.has_own_radii {
                for (radius, range) in radii.iter_mut().zip(&forest.details(leaf).paddings) {
                    *radius = endless_if_far(range * factor as f32);
                }
            }
            let mut test = InRings { rings, radii: &radii, outer: 0 };
            let inner = tree.form.scan(simd, tree.shapes(leaf), &mut test);
            let inside = if is_own_radius { inner & !test.outer } else { 0 };
            let slots = if sightline.width.is_some() {
                [inner, test.outer]
            } else {
                [inner & !inside, inside]
            };
            let slots = slots.map(
                #[inline(always)]
                |slots| (slots & leaf.lanes()) as u16,
            );
            crossed.push_if(slots != [0; 2], Crossed { leaf, slots });
        }
        drop(crossed);

        self.found.reserve((2 * self.crossed.len() + 1) * LANES)?;
        let mut found = self.found.appender();
        for &Crossed { leaf, slots } in self.crossed.iter() {
            let passing = scan.scope.slots(simd, &tree.tree, leaf);
            let numbers = u32x16::from_slice(
                simd,
                &forest.ids(0)[leaf.number()].0.map(|entity| entity as u32),
            );
            for (slots, numbers) in slots.into_iter().zip([numbers, numbers | OUTER]) {
                let slots = u64::from(slots) & passing;
                let chosen = numbers.compress(mask32x16::from_bitmask(simd, slots));
                found.push_first(chosen.to_array(), bits::count(slots));
            }
        }
        Ok(())
    }
}
