//! The fog's narrow phase, and the update that runs both phases.
//!
//! The 16 entities of a leaf go in the lanes of a vector. Each team's eyes are tested against the
//! leaf until the team sees all of it or has no eyes left nearby.

use arrayvec::ArrayVec;
use fearless_simd::{Simd, dispatch};

use super::FogChange;
use super::broad_phase::BroadPhase;
use super::eyes::{EyeLeaf, Eyes, TeamLanes};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::sparse::BitSet;
use crate::base::workers::Workers;
use crate::geometry::{Aabb, Form, InSight, LANES, Lanes, Near, Primitive, with_form};
use crate::index::{Child, Place, TreeReader};
use crate::interest::Interest;
use crate::interest::scene::Scene;
use crate::query::{Scope, Space};

/// Blocks in a job.
const JOB: usize = 8;

#[repr(align(128))]
struct Worker {
    changes: Buffer<FogChange>,
    /// How many of the entities that this worker has tested were seen at the last resolve.
    seen_before: usize,
}

pub struct FogScratch {
    /// The changes of the current resolve, in no order.
    pub changes: Buffer<FogChange>,
    eyes: Eyes,
    broad_phase: BroadPhase,
    workers: Buffer<Worker>,
    list: Buffer<u32>,
    tested: BitSet,
}

impl Interest {
    /// Brings the fog up to the last commit, and lists the changes in `scratch`. A failure leaves
    /// the fog as it was.
    pub(in crate::interest) fn update_fog(
        &mut self,
        space: Space,
        workers: &Workers,
        scratch: &mut FogScratch,
    ) -> Fallible {
        if !self.has_sight || !self.tracking.changes.may_move_fog() {
            return Ok(());
        }
        self.fog.cover(space.storage.records.span())?;
        let scene = Scene { space, interest: self };
        scratch.find_changes(scene, workers).inspect_err(|_| scratch.changes.clear())?;
        self.fog.toggle(&scratch.changes);
        Ok(())
    }
}

impl FogScratch {
    pub fn new(memory: Memory) -> Self {
        Self {
            changes: memory.buffer(),
            eyes: Eyes::new(memory),
            broad_phase: BroadPhase::new(memory),
            workers: memory.buffer(),
            list: memory.buffer(),
            tested: BitSet::new(memory),
        }
    }

    fn find_changes(&mut self, scene: Scene, workers: &Workers) -> Fallible {
        let Scene { space, interest } = scene;
        let scope = Scope::new(space.index, space.storage, &interest.options.filter);
        dispatch!(space.level, simd => {
            self.eyes.sort(&interest.fog.eyes, space.index, interest.hysteresis)?;
            let ignored_axis = interest.options.ignored_axis;
            self.broad_phase.list(simd, &self.eyes, scope, ignored_axis, &mut self.list)
        })?;

        let memory = self.workers.memory();
        self.workers
            .cover(workers.count(), || Worker { changes: memory.buffer(), seen_before: 0 })?;
        for worker in self.workers.iter_mut() {
            worker.changes.clear();
            worker.seen_before = 0;
        }
        let narrow_phase = NarrowPhase { scene, scope, eyes: &self.eyes };
        let BroadPhase { targets, eyes, .. } = &mut self.broad_phase;
        workers.spread(&mut self.workers, targets, JOB, |worker, _, blocks| {
            dispatch!(space.level, simd => {
                for block in blocks {
                    narrow_phase.test_block(simd, block.first, block.eyes(eyes), worker)?;
                }
                Ok(())
            })
        })?;

        self.workers.iter().try_for_each(|it| self.changes.extend_from_slice(&it.changes))?;
        if self.workers.iter().map(|it| it.seen_before).sum::<usize>() < interest.fog.seen_count {
            self.clear_untested(scene, scope)?;
        }
        Ok(())
    }

    /// Lists a change for each entity that was seen but that the narrow phase has not tested, since
    /// no team can see it now.
    fn clear_untested(&mut self, Scene { space, interest }: Scene, scope: Scope) -> Fallible {
        self.tested.clear();
        self.tested.cover(space.storage.records.span())?;
        for target in self.broad_phase.targets.iter() {
            let (tree, block) = block_at(scope, target.first);
            for leaf in (0..block.len()).map(|lane| tree.child(block, lane)) {
                let slots = dispatch!(fearless_simd::Level::baseline(), simd => scope.slots(simd, &tree.tree, leaf));
                let entities = &tree.tree.forest.ids(0)[leaf.number()].0;
                bits::ones(slots).for_each(|slot| self.tested.set(entities[slot] as u32, true));
            }
        }
        let lost = interest.fog.seen.iter().filter(|&number| !self.tested.contains(number));
        self.changes.extend(
            lost.map(|number| FogChange { number, teams: interest.fog.teams_that_see(number) }),
        )
    }
}

/// Returns the tree and the block that contain a place. The broad phase must have listed the block.
#[inline(always)]
fn block_at<'a>(scope: Scope<'a>, place: Place) -> (TreeReader<'a>, Child) {
    let forest = scope.index.forest_of(place);
    let tree = scope.narrow(forest.tree_at(place)).expect("its tree was listed");
    (tree.reader(tree.key.kind), forest.block_at(place).0)
}

/// The read-only inputs that all workers share.
struct NarrowPhase<'a> {
    scene: Scene<'a>,
    scope: Scope<'a>,
    eyes: &'a Eyes,
}

/// A leaf of entities that is being tested, with the results so far.
struct Target<'a> {
    shapes: Lanes<'a>,
    slots: u64,
    /// Measures squared distances from the leaf's box.
    probe: Near,
    seen_before: TeamLanes,
    seen: TeamLanes,
    /// The teams that do not yet see every entity in the leaf.
    open_teams: u64,
}

/// Leaves of eyes that completed a team's sight of the previous target leaf. They are likely to see
/// the next leaf too, so they are tried early.
type RecentEyes<'a> = ArrayVec<&'a EyeLeaf, 4>;

impl<'a> NarrowPhase<'a> {
    /// `nearby` has the positions in `Eyes::blocks` that the broad phase paired with this block.
    #[inline(always)]
    fn test_block<S: Simd>(
        &self,
        simd: S,
        first: Place,
        nearby: &[u32],
        worker: &mut Worker,
    ) -> Fallible {
        let interest = self.scene.interest;
        let (tree, block) = block_at(self.scope, first);
        let eye_blocks = nearby.iter().map(|&eyes| &self.eyes.blocks[eyes as usize]);
        let teams = eye_blocks.fold(0, |teams, eyes| teams | eyes.sight.all_teams);
        // Reading these for the whole block first lets the cache misses overlap.
        let mut seen_before = [TeamLanes::default(); LANES];
        for (lane, seen_before) in seen_before.iter_mut().enumerate().take(block.len()) {
            let leaf = tree.child(block, lane);
            self.eyes.prefetch(tree.first_place(leaf));
            let entities = &tree.tree.forest.ids(0)[leaf.number()].0;
            *seen_before = TeamLanes::of(entities.map(|it| interest.fog.teams_that_see(it as u32)));
        }
        let mut recent_eyes = RecentEyes::new();
        for (lane, &seen_before) in seen_before.iter().enumerate().take(block.len()) {
            let leaf = tree.child(block, lane);
            let entities = &tree.tree.forest.ids(0)[leaf.number()].0;
            let bounds: Aabb = tree.boxes(block).primitive(lane).core;
            let core = bounds.with_rounding().ignoring(interest.options.ignored_axis);
            let mut target = Target {
                shapes: tree.shapes(leaf),
                slots: self.scope.slots(simd, &tree.tree, leaf),
                probe: Near::new(&Primitive { core, radius: 0.0 }),
                seen_before,
                seen: TeamLanes::default(),
                open_teams: teams,
            };
            if target.slots == 0 {
                continue;
            }
            self.test_leaf(simd, tree.first_place(leaf), nearby, &mut recent_eyes, &mut target);
            self.list_changes(simd, entities, &mut target, worker)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn test_leaf<S: Simd>(
        &self,
        simd: S,
        first: Place,
        nearby: &[u32],
        recent_eyes: &mut RecentEyes<'a>,
        target: &mut Target,
    ) {
        let index = self.scope.index;
        // The leaf's own eyes see themselves, and are the likeliest to see the rest.
        let own = self.eyes.leaf_at(first);
        if let Some(own) = own {
            target.seen = own.sight.teams;
            for team in bits::ones(own.sight.all_teams) {
                let sees_all = target.slots & !target.seen.with(simd, team) == 0;
                target.open_teams &= !(u64::from(sees_all) << team);
            }
        }
        for leaf in own.into_iter().chain(recent_eyes.take()) {
            if self.test_eye_leaf(simd, leaf, target) && leaf.first != first {
                recent_eyes.push(leaf);
            }
        }
        for &eyes in nearby {
            let block = &self.eyes.blocks[eyes as usize];
            if target.open_teams == 0 {
                return;
            } else if block.sight.all_teams & target.open_teams == 0 {
                continue;
            }
            let forest = index.forest_of(block.place);
            let mut lanes = 0;
            for team in bits::ones(block.sight.all_teams & target.open_teams) {
                lanes |= block.sight.teams.with(simd, team);
            }
            lanes &=
                block.sight.reaching(simd, forest.boxes(block.block).box_keys(simd, &target.probe));
            for lane in bits::ones(lanes) {
                let leaf = &self.eyes.leaves[block.leaves[lane % LANES] as usize];
                if leaf.first != first && self.test_eye_leaf(simd, leaf, target) {
                    _ = recent_eyes.try_push(leaf);
                }
            }
        }
    }

    /// Tests the eyes of `leaf` that can reach the target. Returns whether that has closed any of
    /// the target's open teams.
    #[inline(always)]
    fn test_eye_leaf<S: Simd>(&self, simd: S, leaf: &EyeLeaf, target: &mut Target) -> bool {
        let open_teams = target.open_teams;
        if leaf.sight.all_teams & open_teams != 0 {
            let eyes = self.scope.index.forest_of(leaf.first).shapes_at(leaf.first);
            let squares = eyes.shape_keys(simd, &target.probe);
            let slots = leaf.sight.reaching(simd, squares);
            if slots != 0 {
                with_form!(S: target.shapes.kind(), |form| self.test_eyes(simd, form, leaf, slots, target));
            }
        }
        target.open_teams != open_teams
    }

    /// Tests the eyes in `slots` of `leaf` against the target.
    #[inline(always)]
    fn test_eyes<S: Simd>(
        &self,
        simd: S,
        form: impl Form,
        leaf: &EyeLeaf,
        slots: u64,
        target: &mut Target,
    ) {
        let interest = self.scene.interest;
        let eyes = self.scope.index.forest_of(leaf.first).shapes_at(leaf.first);
        for team in bits::ones(leaf.sight.all_teams & target.open_teams) {
            let mut unseen = target.slots & !target.seen.with(simd, team);
            for slot in bits::ones(slots & leaf.sight.teams.with(simd, team)) {
                let radius = leaf.radii[slot % LANES];
                let mut test = InSight::new(
                    eyes.centre(slot),
                    [radius, radius + interest.hysteresis],
                    interest.options.ignored_axis,
                );
                unseen &= !form.scan(simd, target.shapes, &mut test);
                unseen &= !(test.kept & target.seen_before.with(simd, team));
                if unseen == 0 {
                    target.open_teams &= !(1 << team);
                    break;
                }
            }
            target.seen.add(simd, team, target.slots & !unseen);
        }
    }

    /// Applies rule 4 to a tested leaf, and lists the entities whose masks have changed.
    #[inline(always)]
    fn list_changes<S: Simd>(
        &self,
        simd: S,
        entities: &[u64; LANES],
        Target { slots, seen, seen_before, .. }: &mut Target,
        worker: &mut Worker,
    ) -> Fallible {
        let Interest { settings, family, .. } = self.scene.interest;
        let are_all_plain = settings.own.is_empty() && family.is_empty();
        for slot in bits::ones(if are_all_plain { 0 } else { *slots }) {
            let allowed = self.scene.teams_that_may_see(entities[slot % LANES] as u32);
            seen.set(slot, seen.get(slot) & allowed);
        }
        worker.seen_before +=
            bits::count(seen_before.differing(simd, &TeamLanes::default()) & *slots);
        for slot in bits::ones(seen.differing(simd, seen_before) & *slots) {
            let teams = seen.get(slot) ^ seen_before.get(slot);
            worker.changes.push(FogChange { number: entities[slot % LANES] as u32, teams })?;
        }
        Ok(())
    }
}
