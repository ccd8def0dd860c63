//! The fast path for one radius or box query that wants only ids, as scripts often make. It needs
//! no tile and no job, and writes its hits straight to the host's arrays.

use fearless_simd::{Level, Simd, dispatch};

use super::scope::Scope;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::{Output, Results};
use crate::base::memory::Buffer;
use crate::geometry::{Form, LANES, Volume, compress_leaf, with_form};
use crate::index::{Child, Place, TreeReader, TreeView, Work};

pub struct SingleQuery<'a, V> {
    pub scope: Scope<'a>,
    pub realm: u32,
    pub volume: V,
    pub ignored: Place,
}

impl<V: Volume> SingleQuery<'_, V> {
    /// Returns the number of hits.
    #[inline(never)]
    pub fn answer(
        &self,
        level: Level,
        list: &mut Buffer<u32>,
        work: &mut Work,
        out: &mut Results,
    ) -> Fallible<u64> {
        let mut total = Ok(0);
        self.scope.index.each_tree(
            self.realm,
            #[inline(always)]
            |tree| {
                if let (Some(tree), Ok(start)) = (self.scope.narrow(tree), &total) {
                    let start = *start;
                    total =
                        dispatch!(level, simd => self.find(simd, &tree, list, work, out, start));
                }
            },
        );
        let total = total? as u64;
        out.close(0, 0, total);
        work.queries += 1;
        work.hits += total;
        Ok(total)
    }

    /// Writes the hits in one tree from `at` on, and returns where they end.
    #[inline(always)]
    fn find<S: Simd>(
        &self,
        simd: S,
        tree: &TreeView,
        list: &mut Buffer<u32>,
        work: &mut Work,
        out: &mut Results,
        at: usize,
    ) -> Fallible<usize> {
        with_form!(S: tree.key.kind, |form| {
            self.find_in(simd, &tree.reader(form), list, work, out, at)
        })
    }

    #[inline(always)]
    fn find_in<S: Simd>(
        &self,
        simd: S,
        tree: &TreeReader<impl Form>,
        list: &mut Buffer<u32>,
        work: &mut Work,
        out: &mut Results,
        mut at: usize,
    ) -> Fallible<usize> {
        let leaves = tree.leaves(simd, &self.volume.probe(), usize::MAX, list, work)?;
        let leaves = leaves.unwrap_or_default().iter().copied().map(Child);
        leaves.clone().take(LANES).for_each(|leaf| tree.prefetch(leaf, out.wanted_ids()));
        let mut test = self.volume.test();
        let mut entities = out.entities.borrowed();
        let mut user_ids = out.user_ids.borrowed();
        let mut examined = 0;
        for leaf in leaves {
            let slots = self.scope.slots(simd, &tree.tree, leaf)
                & !self.ignored.bit_in(tree.first_place(leaf));
            let hits = tree.form.scan(simd, tree.shapes(leaf), &mut test) & slots;
            write(simd, tree, 0, leaf, hits, &mut entities, at);
            write(simd, tree, 1, leaf, hits, &mut user_ids, at);
            at += bits::count(hits);
            examined += leaf.len();
        }
        work.shapes += examined as u64;
        Ok(at)
    }
}

#[inline(always)]
fn write<S: Simd>(
    simd: S,
    tree: &TreeReader<impl Form>,
    column: usize,
    leaf: Child,
    slots: u64,
    out: &mut Output<u64>,
    at: usize,
) {
    if at < out.len() {
        compress_leaf(simd, &tree.tree.forest.ids(column)[leaf.number()].0, slots as u16, out, at);
    }
}
