//! The pairs of one tile of a join. Its shapes go to bins, and meet each other there. Shapes of other clusters
//! visit it one at a time, unless they are so many that it is quicker for its own to look around.

use arrayvec::ArrayVec;
use fearless_simd::{Simd, dispatch};

use super::{Classes, Sorting};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::Memory;
use crate::geometry::{Aabb, Closeness, Kind, Lattice, PairList, Touching, Volume};
use crate::grid::Work;
use crate::query::order::Order;
use crate::query::tile::{Look, Place, Run, Tile};
use crate::query::{Nearby, Scope, Shortlist};
use crate::storage::{ClusterId, Location};

/// Bins are cut as for so many times the shapes, since a pair needs little more than the next bin.
const FINENESS: usize = 4;

/// Looking around costs a shape as much as so many visits.
const LOOK: usize = 6;

pub(super) struct Join<'a> {
    /// With the filter that the `others` pass.
    pub scope: Scope<'a>,
    pub sorting: Sorting<'a>,
    pub closeness: &'a Closeness,
    pub others: Classes,
    pub is_with_itself: bool,
    /// Whether the host's first filter is the second here.
    pub is_swapped: bool,
    pub owners: &'a [(ClusterId, u64)],
    pub tiles: &'a [u32],
    pub order: &'a Order,
}

impl Join<'_> {
    fn touching(&self, at: Location) -> Touching<'_> {
        let cluster = &self.sorting.storage[at.cluster()];
        Touching::new(self.closeness, cluster.solid(at.slot()), cluster.kind())
    }

    fn owners_of(&self, tile: usize) -> impl Iterator<Item = (ClusterId, u64)> + Clone {
        self.order.parts[tile].1.clone().map(|position| self.owners[self.order.get(position)])
    }
}

/// Is shown the list from time to time.
type Drain<'a> = &'a mut dyn FnMut(&mut PairList);

/// One worker's scratch memory.
#[repr(align(128))]
pub(super) struct Joiner {
    pub number: usize,
    /// The first of each pair is of the join's first classes.
    pub list: PairList,
    tile: Tile,
    others: Nearby,
    shortlist: Shortlist,
}

impl Joiner {
    pub fn new(number: usize, memory: Memory) -> Self {
        Self {
            number,
            list: PairList::new(memory),
            tile: Tile::new(memory),
            others: Nearby::new(memory),
            shortlist: Shortlist::new(memory),
        }
    }

    pub fn run(&mut self, join: &Join, tile: usize, drain: Drain) -> Fallible {
        let (storage, realm) = (join.sorting.storage, join.scope.realm);
        let bounds =
            join.owners_of(tile).fold(Aabb::EMPTY, |all, (id, _)| all.union(&storage[id].bounds));
        let (region, own) = (
            join.closeness.around(&bounds, 0.0),
            join.owners_of(tile).map(|(_, slots)| bits::count(slots)).sum::<usize>(),
        );
        let is_sparse = realm.cells_near(&realm.grid.frame.rough(&region)) > LOOK * own;
        self.shortlist.reset(own);
        if !join.is_with_itself && is_sparse {
            return self.look_around(join, tile, drain);
        }
        self.gather(join, &region, |id| {
            !join.is_with_itself || join.tiles[id.index()] as usize > tile
        })?;
        let visitors: usize =
            self.others.clusters().iter().map(|&(_, slots)| bits::count(slots)).sum();
        if !join.is_with_itself && visitors == 0 {
            return Ok(());
        } else if !join.is_with_itself && visitors > LOOK * own {
            return self.look_around(join, tile, drain);
        }
        self.fill_tile(join, tile, &bounds)?;
        if join.is_with_itself {
            self.meet_own(join, drain)?;
        }
        for position in 0..self.others.clusters().len() {
            let (id, slots) = self.others.clusters()[position];
            let mut test = region.grown(storage[id].bounds.rounding()).padded(true).test();
            let near = dispatch!(join.scope.space.level, simd => storage[id].lanes().scan(simd, &mut test));
            self.visit(join, id, slots & near, |_, _| u64::MAX)?;
            drain(&mut self.list);
        }
        Ok(())
    }

    /// Finds the others in a region, in the clusters that are `wanted`.
    fn gather(
        &mut self,
        join: &Join,
        region: &Aabb,
        wanted: impl Fn(ClusterId) -> bool,
    ) -> Fallible {
        let region = join.scope.realm.grid.frame.rough(region);
        self.others.gather(&join.scope, &region, &mut self.shortlist, &mut Work::default())?;
        self.others
            .narrow(|_, id| if wanted(id) { join.sorting.slots(join.others, id) } else { 0 });
        self.others.prefetch_shapes(join.sorting.storage);
        Ok(())
    }

    fn fill_tile(&mut self, join: &Join, tile: usize, bounds: &Aabb) -> Fallible {
        let (storage, frame) = (join.sorting.storage, &join.scope.realm.grid.frame);
        self.tile.nearby.clear();
        for (id, slots) in join.owners_of(tile) {
            self.tile.nearby.push(id, slots, &frame.rough(&storage[id].bounds))?;
        }
        self.tile.reset(storage, frame.rough(bounds));
        let lattices = self.tile.contents(storage).filter_map(|contents| {
            let mut bounds = frame.host_box(&contents.bounds);
            join.closeness
                .ignored
                .into_iter()
                .for_each(|axis| (bounds.lo[axis], bounds.hi[axis]) = (0.0, 0.0));
            Lattice::new(contents.kind, &bounds, FINENESS * contents.inside as usize)
        });
        let lattices: ArrayVec<_, { Kind::POSITIONED.len() }> = lattices.collect();
        self.tile.bin(&join.scope, &lattices, [false; 2])?;
        join.closeness.ignored.into_iter().for_each(|axis| self.tile.flatten_bins(axis));
        Ok(())
    }

    /// The pairs among the tile's own shapes: within the bins of a kind, between kinds, and of those that are in no bin.
    fn meet_own(&mut self, join: &Join, drain: Drain) -> Fallible {
        for which in 0..self.tile.bins().len() {
            let bins = &self.tile.bins()[which];
            dispatch!(join.scope.space.level, simd => bins.pairs(simd, join.closeness, &mut self.list, drain))?;
            let is_earlier = |run: &Run| matches!(run.place, Place::Bins(other, _) if usize::from(other) < which);
            for position in 0..if which > 0 { bins.names().len() } else { 0 } {
                let at = Location(self.tile.bins()[which].name(position));
                self.visit(join, at.cluster(), at.bit(), |_, run| {
                    if is_earlier(run) { u64::MAX } else { 0 }
                })?;
                drain(&mut self.list);
            }
        }
        for position in 0..self.tile.nearby.clusters().len() {
            let (id, slots) = self.tile.nearby.clusters()[position];
            self.visit(join, id, slots, |at, run| match run.place {
                Place::Cluster(id) if id > at.cluster() => 0,
                Place::Cluster(id) if id == at.cluster() => at.bit() - 1,
                _ => u64::MAX,
            })?;
            drain(&mut self.list);
        }
        Ok(())
    }

    /// Pairs some entities with those slots of the tile's runs that are `open` to each.
    fn visit(
        &mut self,
        join: &Join,
        id: ClusterId,
        slots: u64,
        open: impl Fn(Location, &Run) -> u64,
    ) -> Fallible {
        bits::ones(slots).try_for_each(|slot| {
            let open = |run: &Run| open(id.slot(slot), run);
            dispatch!(join.scope.space.level, simd => self.visit_one(simd, join, id.slot(slot), &open))
        })
    }

    #[inline(never)]
    fn visit_one<S: Simd>(
        &mut self,
        simd: S,
        join: &Join,
        at: Location,
        open: &dyn Fn(&Run) -> u64,
    ) -> Fallible {
        let (Self { tile, list, .. }, mut test, look) =
            (self, join.touching(at), &mut Look::default());
        simd.vectorize(
            #[inline(always)]
            || {
                let region = join.scope.realm.grid.frame.rough(&test.region());
                tile.look(simd, &region, || region, look);
                tile.each_run(
                    join.sorting.storage,
                    look,
                    &mut Work::default(),
                    #[inline(always)]
                    |run| match run.slots & open(&run) {
                        0 => Ok(()),
                        slots => list.add(test.among(simd, run.lanes, slots), |slot| {
                            [run.location(slot, tile.bins()).0, at.0]
                        }),
                    },
                )
            },
        )
    }

    /// Each of the tile's entities finds the others by itself.
    fn look_around(&mut self, join: &Join, tile: usize, drain: Drain) -> Fallible {
        for at in join
            .owners_of(tile)
            .flat_map(|(id, slots)| bits::ones(slots).map(move |slot| id.slot(slot)))
        {
            let mut test = join.touching(at);
            self.gather(join, &test.region(), |_| true)?;
            for &(id, slots) in self.others.clusters() {
                let close = dispatch!(join.scope.space.level, simd => test.among(simd, join.sorting.storage[id].lanes(), slots));
                self.list.add(close, |slot| [at.0, id.slot(slot).0])?;
            }
            drain(&mut self.list);
        }
        Ok(())
    }
}
