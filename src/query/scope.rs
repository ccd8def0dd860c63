//! Applies a filter to the index. A `Scope` picks the trees, nodes and slots that can pass. A
//! `Shortlist` is a temporary index of the entities that pass, for filters that pass very few.

use arrayvec::ArrayVec;
use fearless_simd::{Level, dispatch, prelude::*, u32x16};

use super::Space;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::geometry::{Kind, LANES, outline};
use crate::index::{BITS, Child, Index, Item, Mobility, Place, TreeKey, TreeView};
use crate::schema::{SeenBy, SetId};
use crate::storage::{ChunkState, Entity, Filter, Storage, TableBits, TableId};

/// The most trees that a realm can have.
pub const TREES: usize = 4 * Kind::POSITIONED.len();

pub type Trees<'a> = ArrayVec<TreeView<'a>, TREES>;

/// The fog of war of a world's interests.
pub trait Fogs: Sync {
    /// For one interest, the mask of the teams that see each entity, by entity number.
    fn of(&self, interest: u32) -> &[u64];
}

/// An index, and the filter that its entities must pass.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub index: &'a Index,
    pub storage: &'a Storage,
    /// `None` if every entity passes.
    pub filter: Option<&'a Filter>,
    /// The mask of the teams that see each entity, by entity number. Empty unless the filter uses
    /// fog of war.
    pub fog: &'a [u64],
}

impl<'a> Scope<'a> {
    #[inline(always)]
    pub fn new(index: &'a Index, storage: &'a Storage, filter: &'a Filter) -> Self {
        Self {
            index,
            storage,
            filter: Some(filter).filter(|filter| !filter.passes_all()),
            fog: &[],
        }
    }

    /// Like `new`, for a filter that may use fog of war.
    #[inline(always)]
    pub fn in_fog(space: Space<'a>, fogs: &'a dyn Fogs, filter: &'a Filter) -> Self {
        let fog = filter.seen_by.map_or(&[][..], |seen_by| fogs.of(seen_by.interest));
        Self { fog, ..Self::new(space.index, space.storage, filter) }
    }

    /// A scope in which every entity passes.
    #[inline(always)]
    pub fn whole(index: &'a Index, storage: &'a Storage) -> Self {
        Self { index, storage, filter: None, fog: &[] }
    }

    #[inline(always)]
    fn is_seen_by(&self, teams: u64, number: usize) -> bool {
        self.fog.get(number).is_some_and(|seen_by| seen_by & teams != 0)
    }

    /// Appends the trees of a realm that `narrow` keeps.
    #[inline(always)]
    pub fn list_trees(&self, realm: u32, trees: &mut Trees<'a>) {
        self.index.each_tree(
            realm,
            #[inline(always)]
            |tree| trees.extend(self.narrow(tree)),
        );
    }

    /// Returns `None` if no entity of `tree` can pass. Otherwise returns the tree, with a node
    /// filter if some entities may fail.
    #[inline(always)]
    pub fn narrow(&self, tree: TreeView<'a>) -> Option<TreeView<'a>> {
        let Some(filter) = self.filter else { return Some(tree) };
        let TableBits { passing, failing } = filter.table_bits(tree.key);
        let node_filter = (failing != 0 || filter.names_sets() || filter.seen_by.is_some())
            .then(|| filter.node_filter(passing));
        (passing != 0).then_some(tree.with_node_filter(node_filter))
    }

    /// Like `narrow`, for a tree of proxies, which mixes static and dynamic entities.
    pub fn narrow_proxies(&self, tree: TreeView<'a>) -> Option<TreeView<'a>> {
        let Some(filter) = self.filter else { return Some(tree) };
        let passing = |mobility| filter.table_bits(TreeKey { mobility, ..tree.key }).passing;
        let passing = passing(Mobility::Static) | passing(Mobility::Dynamic);
        (passing != 0).then_some(tree.with_node_filter(Some(filter.node_filter(passing))))
    }

    /// The slots of a leaf that pass the filter. `tree` must come from `narrow`.
    #[inline(always)]
    pub fn slots<S: Simd>(&self, simd: S, tree: &TreeView, leaf: Child) -> u64 {
        let Some(filter) = self.filter.filter(|_| tree.node_filter.is_some()) else {
            return leaf.lanes();
        };
        let mut slots = self.slots_by_table(simd, filter, tree, leaf);
        if filter.names_sets() {
            slots = self.slots_by_sets(simd, filter, tree, leaf, slots);
        }
        match filter.seen_by {
            Some(SeenBy { teams, .. }) => self.slots_by_fog(teams, tree, leaf, slots),
            None => slots,
        }
    }

    /// If set bits alone decide which entities of `tree` pass, returns the forbidden bits. An
    /// entity then passes if it has none of them and passes the tree's node filter. `tree` must
    /// come from `narrow`.
    #[inline(always)]
    pub fn deciding_sets(&self, tree: &TreeView) -> Option<u32> {
        let Some(filter) = self.filter else { return Some(0) };
        let is_plain = filter.table_bits(tree.key).failing == 0 && filter.seen_by.is_none();
        filter.forbidden_set_bits().filter(|_| is_plain && self.storage.sets.len() <= BITS)
    }

    #[inline(always)]
    fn slots_by_table<S: Simd>(
        &self,
        simd: S,
        filter: &Filter,
        tree: &TreeView,
        leaf: Child,
    ) -> u64 {
        let TableBits { passing, failing } = filter.table_bits(tree.key);
        let tables = &tree.forest.details(leaf).tables;
        let shifts = u32x16::load_array_ref(simd, tables) & (BITS as u32 - 1);
        let have = |bits: u32| ((u32x16::splat(simd, bits) >> shifts) & 1).simd_eq(1).to_bitmask();
        let slots = leaf.lanes() & have(passing);
        if passing & failing == 0 {
            return slots;
        }
        let unsure = slots & have(failing);
        (slots & !unsure) | self.truly_passing(filter, tables, unsure)
    }

    /// Checks the tables of `slots` one by one. This is needed when a passing table shares its
    /// summary bit with a failing one.
    #[inline(never)]
    fn truly_passing(&self, filter: &Filter, tables: &[u32; LANES], slots: u64) -> u64 {
        bits::filter(slots, |slot| filter.passes_table(&self.storage.tables, TableId(tables[slot])))
    }

    #[inline(always)]
    fn slots_by_sets<S: Simd>(
        &self,
        simd: S,
        filter: &Filter,
        tree: &TreeView,
        leaf: Child,
        slots: u64,
    ) -> u64 {
        outline(
            simd,
            #[inline(always)]
            move || {
                let storage = self.storage;
                let details = tree.forest.details(leaf);
                let table = |slot: usize| &storage.tables[TableId(details.tables[slot])];
                let sets = u32x16::load_array_ref(simd, &details.sets);
                filter.narrow_slots(
                    table,
                    #[inline(always)]
                    |set: SetId| {
                        let members = !(sets & set.bit()).simd_eq(0).to_bitmask() & slots;
                        match storage.sets.len() <= BITS {
                            true => members,
                            false => self.true_members(set, tree, leaf, members),
                        }
                    },
                    slots,
                )
            },
        )
    }

    #[inline(never)]
    fn slots_by_fog(&self, teams: u64, tree: &TreeView, leaf: Child, slots: u64) -> u64 {
        let entities = &tree.forest.ids(0)[leaf.number()].0;
        bits::filter(slots, |slot| self.is_seen_by(teams, Entity(entities[slot % LANES]).index()))
    }

    /// Checks in storage which of `slots` are in `set`. This is needed when sets share summary
    /// bits.
    #[inline(never)]
    fn true_members(&self, set: SetId, tree: &TreeView, leaf: Child, slots: u64) -> u64 {
        let first = tree.forest.first_place(leaf);
        bits::filter(slots, |slot| {
            let at = self.storage.records.location(Entity(tree.forest.entity(first.at(slot))));
            self.storage.sets[set].get(at.chunk()) & at.bit() != 0
        })
    }

    /// The number of shapes in the realm's trees that the filter passes only in part.
    pub fn mixed_len(&self, realm: u32) -> usize {
        let mut len = 0;
        self.index.each_tree(realm, |tree| {
            len += if self.narrow(tree).is_some_and(|tree| tree.node_filter.is_some()) {
                tree.len
            } else {
                0
            };
        });
        len
    }

    /// Whether the node filters may let through many entities that fail the filter itself.
    pub fn is_leaky(&self, realm: u32) -> bool {
        let Some(filter) = self.filter else { return false };
        let mut is_leaky =
            filter.seen_by.is_some() || (filter.names_sets() && self.storage.sets.len() > BITS);
        self.index.each_tree(realm, |tree| {
            let TableBits { passing, failing } = filter.table_bits(tree.key);
            is_leaky |= passing & failing != 0;
        });
        is_leaky
    }
}

/// A temporary index of the few entities that pass a filter.
pub struct Shortlist {
    index: Index,
    items: Buffer<Item>,
    /// The places, in the world's index, that `list_seen` found.
    places: Buffer<Place>,
}

impl Shortlist {
    pub fn new(memory: Memory) -> Self {
        Self { index: Index::new(memory), items: memory.buffer(), places: memory.buffer() }
    }

    /// A scope over the entities that were last built into the shortlist.
    pub fn scope<'a>(&'a self, storage: &'a Storage) -> Scope<'a> {
        Scope::whole(&self.index, storage)
    }

    /// Builds the shortlist from the entities of `scope` in one realm, or in all. Returns false if
    /// there are more than `most`.
    pub fn make(
        &mut self,
        scope: Scope,
        realm: Option<u32>,
        most: usize,
        level: Level,
    ) -> Fallible<bool> {
        self.clear();
        let are_few = self.add(scope, realm, most, level)?;
        if are_few {
            self.build(level)?;
        }
        Ok(are_few)
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    /// The listed entities. `build` sorts them by number.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Like `make`, but adds to the current items, and leaves the caller to call `build`.
    pub fn add(
        &mut self,
        scope: Scope,
        realm: Option<u32>,
        most: usize,
        level: Level,
    ) -> Fallible<bool> {
        let (Some(filter), 1..) = (scope.filter, most) else { return Ok(false) };
        match filter.seen_by {
            Some(_) => self.list_seen(scope, realm, most, level),
            None => self.list_chunks(scope, filter, realm, most),
        }
    }

    pub fn build(&mut self, level: Level) -> Fallible {
        // Sort, because the order of a set's chunks is not saved state and must not affect results.
        self.items.sort_unstable_by_key(Item::number);
        self.items.dedup_by_key(|item| item.number());
        self.index.clear();
        self.index.insert_all(&self.items, level)?;
        self.index.settle(level, &Workers::Alone, &mut |_, _| ());
        Ok(())
    }

    /// Lists by scanning the index, for a filter that uses fog of war.
    fn list_seen(
        &mut self,
        scope: Scope,
        realm: Option<u32>,
        most: usize,
        level: Level,
    ) -> Fallible<bool> {
        // Listing one entity costs about as much as skipping this many unseen ones.
        const PASSED_OVER: usize = 64;
        if scope.storage.records.span() > PASSED_OVER * most {
            return Ok(false);
        }
        self.places.clear();
        self.places.reserve(most + LANES)?;
        let trees = scope.index.trees().filter(|tree| realm.is_none_or(|it| it == tree.key.realm));
        for tree in trees.filter_map(|tree| scope.narrow(tree)) {
            let reader = tree.reader(tree.key.kind);
            tree.each_block(|block| {
                dispatch!(level, simd => {
                    for lane in bits::ones(reader.filter_children(simd, block)) {
                        if self.places.len() > most {
                            break;
                        }
                        let leaf = reader.child(block, lane);
                        for slot in bits::ones(scope.slots(simd, &tree, leaf)) {
                            self.places.push_reserved(reader.first_place(leaf).at(slot));
                        }
                    }
                })
            });
        }
        if self.places.len() > most {
            return Ok(false);
        }
        self.items.extend(self.places.iter().map(|&at| scope.index.forest_of(at).item(at)))?;
        Ok(true)
    }

    fn list_chunks(
        &mut self,
        scope: Scope,
        filter: &Filter,
        realm: Option<u32>,
        most: usize,
    ) -> Fallible<bool> {
        let storage = scope.storage;
        let slots = |id| {
            let chunk = &storage[id];
            let is_there = chunk.is_positioned() && realm.is_none_or(|realm| realm == chunk.realm);
            if is_there && chunk.state() == ChunkState::Live {
                filter.mask(storage, id, chunk)
            } else {
                0
            }
        };
        let mut count = 0;
        let are_few = filter.each_of_few(storage, most, |id| {
            count += bits::count(slots(id));
            Ok(())
        })?;
        if !are_few || count > most {
            return Ok(false);
        }
        filter.each_of_few(storage, most, |id| {
            let entities = bits::ones(slots(id)).map(|slot| storage[id].entities()[slot]);
            self.items.extend(entities.filter_map(|entity| scope.index.item(entity.index())))
        })
    }
}
