//! Pair queries: all pairs of entities within a distance of each other.
//!
//! Every two trees of the realm, and every tree with itself, make a **join**, in which the blocks
//! of the smaller tree search the other. If a filter passes few entities, a shortlist of them does
//! the searching.

mod contacts;
mod delivery;
mod join;

pub use self::contacts::{ContactEvents, ContactScratch, Contacts};
pub use self::delivery::{Offsets, PairOutputs};
use self::join::{Join, Joiner, PairList, Roles};
use super::Space;
use super::scope::{Scope, Shortlist, Trees};
use super::waves::{Jobs, Waves};
use crate::base::error::{Fallible, Result, length};
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::geometry::PairTest;
use crate::index::{Child, Index, Mobility, TreeView};

/// The blocks in a job.
const JOB: usize = 4;

/// A filter gets a shortlist if it passes at most one entity in this many.
const RARE: usize = 16;

#[derive(Clone, Copy)]
pub struct PairSpec {
    pub realm: u32,
    pub distance: f64,
    pub ignored: Option<usize>,
    pub with_static: bool,
}

/// A stage's scratch memory for pairs.
pub struct Pairs {
    shortlist: Shortlist,
    joins: Joins,
}

struct Joins {
    blocks: Buffer<Child>,
    joiners: Buffer<Joiner>,
    waves: Waves<PairList>,
}

/// The trees of a realm that may hold an entity which passes either filter.
fn trees_of<'a>(index: &'a Index, scopes: &[Scope<'a>; 2], realm: u32) -> Trees<'a> {
    let mut trees = Trees::new();
    index.each_tree(realm, |tree| {
        if scopes.iter().any(|scope| scope.narrow(tree).is_some()) {
            trees.push(tree);
        }
    });
    trees
}

impl Pairs {
    pub fn new(memory: Memory) -> Self {
        let joins =
            Joins { blocks: memory.buffer(), joiners: memory.buffer(), waves: Waves::new(memory) };
        Self { shortlist: Shortlist::new(memory), joins }
    }

    /// Returns the number of pairs. Without a second scope, the first applies to both entities.
    pub fn run(
        &mut self,
        space: Space,
        workers: &Workers,
        spec: &PairSpec,
        scopes: (Scope, Option<Scope>),
        out: &mut PairOutputs,
    ) -> Result<u64> {
        let (first, second) = scopes;
        space.realms.space("desc.realm", spec.realm)?;
        let pair_test = &PairTest::new(length("desc.distance", spec.distance)?, spec.ignored);
        let mut scopes = [first, second.unwrap_or(first)];
        let mut roles = if second.is_none() { Roles::OneFilter } else { Roles::Either };

        let mut listed = None;
        for (side, scope) in [first].into_iter().chain(second).enumerate() {
            if self.shortlist.make(
                scope,
                Some(spec.realm),
                scope.mixed_len(spec.realm) / RARE,
                space.level,
            )? {
                listed = Some(side);
                break;
            }
        }
        let mut looking = space.index;
        if let Some(side) = listed {
            let few = self.shortlist.scope(space.storage);
            looking = few.index;
            match roles {
                Roles::OneFilter => scopes = [few; 2],
                _ => roles = Roles::Listed { side },
            }
        }

        let own_trees = trees_of(looking, &scopes, spec.realm);
        let other_trees = trees_of(scopes[0].index, &scopes, spec.realm);
        let mut total = 0;
        for (position, &own) in own_trees.iter().enumerate() {
            let is_one_index = !matches!(roles, Roles::Listed { .. });
            for &other in &other_trees[if is_one_index { position } else { 0 }..] {
                let are_static =
                    own.key.mobility == Mobility::Static && other.key.mobility == Mobility::Static;
                let trees: [TreeView; 2] =
                    if is_one_index && other.len < own.len { [other, own] } else { [own, other] };
                let join = Join::new([looking, scopes[0].index], trees, scopes, roles, pair_test);
                if let Some(join) = join.filter(|_| spec.with_static || !are_static) {
                    total = self.joins.run(&join, space, workers, out, total)?;
                }
            }
        }
        Ok(total)
    }
}

impl Joins {
    /// Writes the pairs of one join from `start` on, and returns where they end.
    fn run(
        &mut self,
        join: &Join,
        space: Space,
        workers: &Workers,
        out: &PairOutputs,
        start: u64,
    ) -> Fallible<u64> {
        let Self { blocks, joiners, waves } = self;
        let memory = blocks.memory();
        joiners.cover(workers.count(), || Joiner::new(memory))?;
        blocks.clear();
        let mut outcome = Ok(());
        join.trees[0].each_block(|block| outcome = outcome.and_then(|()| blocks.push(block)));
        outcome?;
        let blocks = &**blocks;
        waves.run(
            workers,
            joiners,
            Jobs { count: blocks.len().div_ceil(JOB), start, capacity: out.capacity },
            &|joiner, job, list| {
                let blocks = &blocks[job * JOB..blocks.len().min((job + 1) * JOB)];
                joiner.join_blocks(space.level, join, blocks, list)
            },
            &|list, start| {
                #[allow(unsafe_code)]
                // SAFETY: each job has its own range of the outputs.
                let mut part = unsafe { out.part() };
                part.write(join, list, start);
            },
        )
    }
}
