//! The search for one query of the past: it finds candidates in the index and among the proxies, and
//! tests the shape that history gives each.

use arrayvec::ArrayVec;
use fearless_simd::Simd;

use super::Past;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::WantedIds;
use crate::base::memory::Buffer;
use crate::geometry::{Kind, Lanes, Margin, OneShape, Widened, outline, surely_beyond};
use crate::index::{Child, Mobility, TraversalStack, TreeView, Work};
use crate::query::answers::Answers;
use crate::query::executor::Task;
use crate::query::scope::{Scope, TREES};
use crate::query::visitors::Visitor;
use crate::storage::{Entity, Entry, PastProxy, PastTick, Present, TableId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PastHit {
    /// The bits of the distance. Non-negative floats sort like their bits.
    distance: u64,
    entity: Entity,
    user_id: u64,
}

pub(super) struct PastSearch<'a, Q> {
    past: &'a Past<'a>,
    task: &'a Task<'a>,
    query: usize,
    /// The latest recorded tick at or before the requested one. `lag` is the ticks since then.
    tick: u64,
    lag: u32,
    fraction: f64,
    visitor: &'a mut Q,
    /// How many of the nearest hits are wanted.
    most: usize,
    hits: &'a mut Buffer<PastHit>,
    /// When `hits` reaches this length, the furthest are dropped.
    enough: usize,
    work: &'a mut Work,
}

/// Calls the visitor's test out of line, so that all parts of a search share its code.
#[inline(always)]
fn test<S: Simd>(simd: S, visitor: &mut impl Visitor, shapes: Lanes, slots: u64) -> u64 {
    outline(
        simd,
        #[inline(always)]
        move || visitor.test(simd, shapes.kind(), shapes, slots),
    )
}

impl<'a, Q: Visitor> PastSearch<'a, Q> {
    #[inline(always)]
    pub fn new(
        past: &'a Past,
        task: &'a Task,
        query: usize,
        visitor: &'a mut Q,
        most: usize,
        hits: &'a mut Buffer<PastHit>,
        work: &'a mut Work,
    ) -> Self {
        let past_tick = past.past_tick(query).expect("the tick was checked");
        hits.clear();
        Self {
            past,
            task,
            query,
            tick: past_tick.tick(),
            lag: past_tick.ticks_since(),
            fraction: past.when.fractions.get(query).1,
            visitor,
            most,
            hits,
            enough: most,
            work,
        }
    }

    #[inline(always)]
    pub fn run<S: Simd>(mut self, simd: S, answers: &mut Answers) -> Fallible {
        let task = self.task;
        let past_index = &self.past.histories.past_index;
        let mut trees = ArrayVec::<_, { 2 * TREES }>::new();
        // Static trees go first. They seldom need history, and their hits shorten the search, which
        // saves look-ups in history for the dynamic trees.
        for mobility in [Mobility::Static, Mobility::Dynamic] {
            trees.extend(
                task.trees
                    .iter()
                    .filter(|tree| tree.key.mobility == mobility)
                    .map(|&tree| (tree, false)),
            );
        }
        let proxies = Scope::new(past_index.proxies(), task.scope.storage, task.filter);
        proxies.index.each_tree(task.realm, |tree| {
            trees.extend(proxies.narrow_proxies(tree).map(|tree| (tree, true)))
        });

        for (tree, has_proxies) in &trees {
            let margin = match *has_proxies && PastProxy::is_swept_tree(tree.key) {
                true if self.fraction == 0.0 => continue,
                true => Margin { most: surely_beyond(self.past.when.jump) as f32, factor: 1.0 },
                false if tree.is_still() => Margin { most: 0.0, factor: 0.0 },
                false => Margin { most: f32::INFINITY, factor: past_index.steps_within(self.lag) },
            };
            let reader = tree.reader(tree.key.kind);
            let mut stack = TraversalStack::new();
            let mut search = reader.search(simd, &mut stack);
            while let Some(leaf) = search.next(simd, &Widened(self.visitor.probe(), margin)) {
                self.work.shapes += leaf.len() as u64;
                let probe = Widened(self.visitor.probe(), margin);
                let paddings = if margin.factor > 0.0 {
                    &tree.forest.details(leaf).paddings
                } else {
                    &[0.0; _]
                };
                let near = reader.shapes(leaf).rate_shapes(simd, &probe, paddings) & leaf.lanes();
                if near == 0 {
                    continue;
                }
                reader.prefetch(leaf, WantedIds { entities: true, user_ids: true });
                match has_proxies {
                    true => self.visit_proxies(simd, tree, leaf, near)?,
                    false => {
                        self.visit(simd, tree, leaf, near & task.scope.slots(simd, tree, leaf))?
                    }
                }
            }
            self.work.add(&search.work);
        }
        if !past_index.is_complete() {
            self.visit_all_entries(simd)?;
        }
        self.keep_nearest();
        answers.named.extend(self.hits.iter().map(|hit| [hit.entity.0, hit.user_id]))?;
        if task.wants_distances {
            answers.distances.extend(self.hits.iter().map(|hit| f64::from_bits(hit.distance)))?;
        }
        answers.close(self.query, self.hits.len())
    }

    fn present(&self) -> Present<'a> {
        self.past.present
    }

    /// The query's tick in the history of a table's spatial field, if that history reaches back far
    /// enough.
    #[inline]
    fn past_tick_of(&self, table: TableId) -> Option<PastTick<'a>> {
        let history =
            self.past.histories.of(self.task.scope.storage.tables[table].versioned_spatial?)?;
        history.reaches(self.tick).then(|| history.at(self.past.schema, self.tick).ok())?
    }

    /// Tests `slots` of a leaf of the current index. An entity is tested with its shape from
    /// history, or with its current shape if that has not changed since.
    #[inline(never)]
    fn visit<S: Simd>(&mut self, simd: S, tree: &TreeView, leaf: Child, slots: u64) -> Fallible {
        let storage = self.task.scope.storage;
        let forest = tree.forest;
        let first = tree.forest.first_place(leaf);
        let mut unchanged = 0;
        for slot in bits::ones(slots) {
            let table = TableId(forest.details(leaf).tables[slot]);
            if storage.tables[table].versioned_spatial.is_none()
                && self.past.histories.field_switches().is_empty()
            {
                unchanged |= 1 << slot;
                continue;
            }
            let entity = Entity(forest.entity(first.at(slot)));
            if self.task.ignore.has(self.query, entity) {
                continue;
            }
            let past_tick = self.past_tick_of(table);
            match past_tick.and_then(|past_tick| past_tick.shape_of(self.present(), entity)) {
                Some(entry) => self.visit_entry(simd, &entry)?,
                None => {
                    unchanged |=
                        u64::from(self.past.is_as_now(storage, entity, past_tick, self.tick))
                            << slot
                }
            }
        }
        let found = if unchanged == 0 {
            0
        } else {
            test(simd, self.visitor, forest.shapes(leaf), unchanged)
        };
        for slot in bits::ones(found) {
            let [entity, user_id] = [0, 1].map(|column| forest.ids(column)[first.leaf()].0[slot]);
            self.add(tree.key.kind, slot, Entity(entity), user_id)?;
        }
        self.narrow();
        Ok(())
    }

    #[inline(never)]
    fn visit_proxies<S: Simd>(
        &mut self,
        simd: S,
        tree: &TreeView,
        leaf: Child,
        slots: u64,
    ) -> Fallible {
        let storage = self.task.scope.storage;
        for slot in bits::ones(slots) {
            let proxy = PastProxy::at(tree, leaf, slot);
            if self.past.histories.past_index.concerns(&proxy, self.lag)
                && self.task.filter.passes_table(&storage.tables, proxy.table)
                && let Some(entry) = self
                    .past_tick_of(proxy.table)
                    .and_then(|it| it.shape_of(self.present(), proxy.entity))
            {
                self.visit_entry(simd, &entry)?;
            }
        }
        self.narrow();
        Ok(())
    }

    /// The fallback while the past index is incomplete for lack of memory: tests every entry.
    #[cold]
    fn visit_all_entries<S: Simd>(&mut self, simd: S) -> Fallible {
        for past_tick in self.past.past_ticks(self.query).flatten() {
            past_tick
                .shapes(self.present())
                .try_for_each(|entry| self.visit_entry(simd, &entry))?;
        }
        Ok(())
    }

    fn visit_entry<S: Simd>(&mut self, simd: S, entry: &Entry) -> Fallible {
        let task = self.task;
        if entry.realm() != task.realm || !entry.passes(task.filter) {
            return Ok(());
        }
        let mut blend = OneShape::new();
        let shape = entry.shape_at(&mut blend, task.level, self.fraction, self.past.when.jump);
        if test(simd, self.visitor, shape, 1) == 0 {
            return Ok(());
        }
        let user_id = if task.wants_ids.user_ids { entry.user_id() } else { 0 };
        self.add(shape.kind(), 0, entry.entity(), user_id)
    }

    /// Adds a hit for a slot that passed the last test.
    fn add(&mut self, kind: Kind, slot: usize, entity: Entity, user_id: u64) -> Fallible {
        let distance = self.visitor.distances().map_or(0.0, |distances| distances.get(kind, slot));
        self.hits.push_if(
            !self.task.ignore.has(self.query, entity),
            PastHit { distance: distance.to_bits(), entity, user_id },
        )
    }

    /// Sorts the hits, removes duplicates and keeps the nearest. One entity can be found in the
    /// current index and as several proxies.
    fn keep_nearest(&mut self) {
        self.hits.sort_unstable();
        let mut last = Entity::NONE;
        self.hits.retain(|hit| std::mem::replace(&mut last, hit.entity) != hit.entity);
        self.hits.truncate(self.most);
    }

    /// Once there are enough hits, limits the search to the distance of the last one wanted.
    #[inline]
    fn narrow(&mut self) {
        if self.hits.len() >= self.enough {
            self.keep_nearest();
            if let Some(last) = self.hits.get(self.most - 1) {
                self.visitor.end_at(f64::from_bits(last.distance));
                self.enough = self.most + 1 + self.most / 8;
            }
        }
    }
}
