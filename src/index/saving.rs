//! Saves and loads the index. Only the structure is written, because the order of hits depends on
//! it. Shapes come from storage on load.

use fearless_simd::Level;

use super::forest::{Forest, Place, Stale};
use super::insertion::Editor;
use super::tree::{Link, Mobility, SplitPlane, Tree, TreeKey};
use super::{Index, Item};
use crate::base::error::{Error, Result};
use crate::base::sorting::SmallSort;
use crate::base::wire::{Reader, Writer, sound};
use crate::base::workers::Workers;
use crate::geometry::{Kind, LANES};

/// A limit on the depth of planes, which no settled tree reaches.
const DEEPEST: usize = 64;

/// Marks a block, where a plane would have its axis.
const BLOCK: u8 = 3;

const IMPOSSIBLE: &str = "its index is impossible";

/// Maps an entity number to its item, or to `None` if it does not belong in the index.
type Items<'a> = &'a dyn Fn(usize) -> Option<Item>;

impl Index {
    pub fn save(&self, out: &mut Writer) -> Result<()> {
        let Self { forests, places: _, scratch: _ } = self;
        let mut trees = out.memory.buffer();
        for forest in forests {
            let own = forest.trees.iter().flat_map(|(_, trees)| trees.iter().flatten());
            trees.extend(own.map(|tree| (forest, tree)))?;
        }
        trees.sort_small_by_key(|(_, tree)| tree.key.rank());
        out.each(trees.iter(), |out, (forest, Tree { key, root, narrowest, .. })| {
            out.put((key.kind as u8, key.realm, key.mobility as u8, key.is_wide));
            out.put(*narrowest);
            forest.save_link(out, *root);
        });
        Ok(())
    }

    /// Loads into an empty index, and returns the number of shapes. Entity numbers must be below
    /// `end`.
    pub fn load(
        &mut self,
        input: &mut Reader,
        items: Items,
        end: usize,
        level: Level,
    ) -> Result<usize> {
        let mut total = 0;
        for _ in 0..input.count(24)? {
            self.places.cover(end, || Place::NONE)?;
            let kind = input.choice(&Kind::POSITIONED)?;
            let key = TreeKey {
                kind,
                realm: input.get()?,
                mobility: input.choice(&[Mobility::Static, Mobility::Dynamic])?,
                is_wide: input.get()?,
            };
            total += self.editor(kind, level).load_tree(input, key, items)?;
        }
        for kind in Kind::POSITIONED {
            let mut editor = self.editor(kind, level);
            editor.forest.refit(level, &Workers::Alone);
            editor.finish_trees();
        }
        Ok(total)
    }
}

impl Forest {
    fn save_link(&self, out: &mut Writer, link: Link) {
        match link {
            Link::Plane(plane) => {
                let SplitPlane { axis, at, sides } = self.planes[plane as usize];
                out.put((axis, at));
                sides.into_iter().for_each(|side| self.save_link(out, side));
            }
            Link::Block(block) => {
                let node = &self.nodes[block as usize];
                out.put((BLOCK, node.best_perimeter, node.leaf_perimeter));
                out.each(node.children(), |out, leaf| {
                    out.list(
                        self.ids[0][leaf.number()].0[..leaf.len()]
                            .iter()
                            .map(|&entity| entity as u32),
                    );
                });
            }
        }
    }
}

impl Editor<'_> {
    fn load_tree(&mut self, input: &mut Reader, key: TreeKey, items: Items) -> Result<usize> {
        sound(self.forest.find_tree(key).is_none(), IMPOSSIBLE)?;
        self.forest.reserve(1, 0, 0)?;
        self.forest.add_tree(Tree { narrowest: input.get()?, ..Tree::new(key, Link::Block(0)) });
        let root = self.load_link(input, key, items, 0)?;
        let tree = self.forest.tree_mut(key);
        tree.root = root;
        let Tree { len, blocks, .. } = *tree;
        self.scratch.reserve(0, 0, blocks)?;
        Ok(len)
    }

    fn load_link(
        &mut self,
        input: &mut Reader,
        key: TreeKey,
        items: Items,
        depth: usize,
    ) -> Result<Link> {
        let axis = input.choice(&[0, 1, 2, BLOCK])?;
        if axis == BLOCK {
            return self.load_block(input, key, items).map(Link::Block);
        }
        let at: f64 = input.get()?;
        sound(at.is_finite() && depth < DEEPEST, IMPOSSIBLE)?;
        let lower = self.load_link(input, key, items, depth + 1)?;
        let upper = self.load_link(input, key, items, depth + 1)?;
        Ok(self.forest.add_plane(SplitPlane { axis, at, sides: [lower, upper] }))
    }

    fn load_block(&mut self, input: &mut Reader, key: TreeKey, items: Items) -> Result<u32> {
        let (best_perimeter, leaf_perimeter): (f32, f32) = input.get()?;
        let leaves = input.count(8)?;
        let is_perimeter = |perimeter: f32| perimeter.is_finite() && perimeter >= 0.0;
        sound(
            is_perimeter(best_perimeter) && is_perimeter(leaf_perimeter) && leaves <= LANES,
            IMPOSSIBLE,
        )?;
        self.forest.reserve(0, 1, leaves)?;
        let block = self.forest.add_block(key);
        self.forest.nodes[block as usize].best_perimeter = best_perimeter;
        self.forest.set_leaf_perimeter(block, leaf_perimeter);
        self.forest.mark_stale(block, Stale::ALL);
        for _ in 0..leaves {
            let numbers = input.list::<u32>()?;
            sound((1..=LANES).contains(&numbers.len()), IMPOSSIBLE)?;
            self.forest.tree_mut(key).len += numbers.len();
            let lane = self.forest.add_leaf(block);
            for number in numbers.map(|number| number as usize) {
                let is_new = self.places.get(number) == Some(&Place::NONE);
                let item = items(number).filter(|item| is_new && item.key.is_like(key));
                self.forest.push(
                    block,
                    lane,
                    &item.ok_or(Error::Damaged(IMPOSSIBLE))?,
                    self.places,
                );
            }
        }
        Ok(block)
    }
}
