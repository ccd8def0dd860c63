//! The last step of a view: from the roots down, each entity gets its band, and children follow their
//! parents.

use fearless_simd::{Simd, dispatch, prelude::*, u8x64};

use super::judge::Judge;
use super::resolver::{Parents, Resolver};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::BANDS;
use crate::geometry::Rings;
use crate::storage::{ClusterId, Location};

impl Judge<'_> {
    #[inline(never)]
    pub fn descend(&self, resolver: &mut Resolver) -> Fallible {
        dispatch!(self.space.level, simd => {
            self.list_parents(simd, resolver)?;
            self.add_children(resolver)
        })
    }

    /// Gives what is in the view its bands.
    #[inline(always)]
    fn list_parents<S: Simd>(&self, simd: S, resolver: &mut Resolver) -> Fallible {
        let Resolver { view, known, parents, .. } = resolver;
        let bands = &self.options.bands;
        let mut rings = Rings::new(bands.limits(), self.options.ignored_axis);
        parents.clear();
        for position in 0..view.clusters.len() {
            let id = view.clusters[position];
            let slots = view.get(id).now & !view.get(id).settled;
            if slots == 0 {
                continue;
            }
            let facts = known.facts(self, id)?;
            let (kin, children, is_positioned) =
                (facts.kin.slots, slots & facts.children, facts.is_positioned);
            if bands.is_empty() {
                parents.push_if(slots & kin != 0, Parents { id, band: 0, slots: slots & kin })?;
                continue;
            }
            let (turns, mut due) =
                (u8x64::load_array_ref(simd, known.turns(self, id)?), [0; BANDS]);
            for (band, due) in due[..=bands.limits().len()].iter_mut().enumerate() {
                *due = !(turns & (1u8 << band)).simd_eq(0).to_bitmask();
            }
            let mut put = |band: u8, slots: u64| {
                view.at(id).due |= slots & due[usize::from(band)];
                parents.push_if(slots & kin != 0, Parents { id, band, slots: slots & kin })
            };
            let (mut rest, mut band) = (slots & !children, 0);
            if is_positioned && !self.viewpoints.is_empty() && rest != 0 {
                for within in &self.within(simd, id, rest, &mut rings)[..bands.limits().len()] {
                    put(band, rest & within)?;
                    (rest, band) = (rest & !within, band + 1);
                }
            }
            put(band, rest)?;
            for slot in bits::ones(children) {
                put(self.band_of_root(id.slot(slot), &mut rings), 1 << slot)?;
            }
        }
        Ok(())
    }

    /// By limit, at least those of some slots that are within it of a viewpoint.
    #[inline(always)]
    fn within<'r, S: Simd>(
        &self,
        simd: S,
        id: ClusterId,
        slots: u64,
        rings: &'r mut Rings,
    ) -> &'r [u64; BANDS] {
        let cluster = &self.space.storage[id];
        rings.within = [0; _];
        for point in self.points_in(cluster.realm) {
            cluster.lanes().visit(simd, slots, rings.around(point));
        }
        &rings.within
    }

    /// For a child that is seen by rule 1 or 3.
    #[inline(never)]
    fn band_of_root(&self, child: Location, rings: &mut Rings) -> u8 {
        let storage = self.space.storage;
        let root = self
            .rules
            .family
            .ancestors(storage, storage.entity_at(child))
            .last()
            .map_or(child, |(_, at)| at);
        if !storage[root.cluster()].is_positioned() || self.viewpoints.is_empty() {
            return 0;
        }
        let within = dispatch!(self.space.level, simd => self.within(simd, root.cluster(), root.bit(), rings));
        let within = &within[..self.options.bands.limits().len()];
        within.iter().filter(|&within| within & root.bit() == 0).count() as u8
    }

    #[inline(always)]
    fn add_children(&self, Resolver { view, broods, parents, .. }: &mut Resolver) -> Fallible {
        let (mut pen, mut next) = (view.pen(), 0);
        while let Some(&Parents { id, band, slots }) = parents.get(next) {
            next += 1;
            broods.each(
                self.interest,
                self.space.storage,
                id,
                slots,
                #[inline(always)]
                |child| {
                    let id = child.at.cluster();
                    let slots = u64::from(self.is_open(child, pen.forced(id))) << child.at.slot();
                    let masks = pen.touch(id);
                    masks.now |= slots;
                    masks.due |= slots & u64::from(child.turns >> band & 1).wrapping_neg();
                    if child.is_parent && slots != 0 {
                        parents.push(Parents { id, band, slots })
                    } else {
                        Ok(())
                    }
                },
            )?;
        }
        Ok(())
    }
}
