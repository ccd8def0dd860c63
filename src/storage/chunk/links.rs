//! Vectorised loops over the history links of up to 64 entities.
//!
//! A link is the position of an entry in a history's log; see `history`. It is stored as bytes,
//! because its column is not aligned.

use fearless_simd::{prelude::*, u64x8};

use crate::base::bits;
use crate::base::limits::SLOTS;

pub(in crate::storage) type Link = [u8; 8];

/// The link of an entity that gained the component after the last tick, and so has no history yet.
pub(in crate::storage) const UNBORN: u64 = u64::MAX;

/// The starts of eight vectors of eight links that cover `len` links, or `None` if `len` is below
/// eight. The last vector is repeated as needed, which costs less than a mispredicted loop exit.
#[inline(always)]
fn groups(len: usize) -> Option<impl Iterator<Item = usize>> {
    let last = len.checked_sub(8)?;
    Some((0..SLOTS / 8).map(move |group| (8 * group).min(last)))
}

/// Eight consecutive links, starting at `first`.
#[inline(always)]
fn rising<S: Simd>(simd: S, first: u64) -> u64x8<S> {
    u64x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]) + first
}

/// The first link, if all the links are consecutive.
#[inline(always)]
pub(in crate::storage) fn run_start<S: Simd>(simd: S, links: &[Link]) -> Option<u64> {
    let first = Some(u64::from_le_bytes(*links.first()?)).filter(|&first| first != UNBORN)?;
    let Some(groups) = groups(links.len()) else {
        let mut rest = links.iter().zip(first..);
        return rest.all(|(&link, next)| u64::from_le_bytes(link) == next).then_some(first);
    };
    let mut errors = u64x8::splat(simd, 0);
    for at in groups {
        let group =
            u64x8::load_array(simd, bytemuck::pod_read_unaligned(links[at..at + 8].as_flattened()));
        errors |= group ^ rising(simd, first + at as u64);
    }
    errors.simd_eq(0).all_true().then_some(first)
}

/// The mask of the slots whose links are less than `cut`.
#[inline(always)]
pub(in crate::storage) fn before(links: &[Link], cut: u64) -> u64 {
    let links = links.iter().map(|&link| u64::from_le_bytes(link));
    // Usually every link is below `cut`. The sign bit of the difference shows that without a 64-bit
    // comparison, which some instruction sets lack.
    let all_below = links.clone().fold(u64::MAX, |all, link| all & link.wrapping_sub(cut) & !link);
    match all_below >> 63 {
        1 => bits::first(links.len()),
        _ => links.rev().fold(0, |mask, link| 2 * mask + u64::from(link < cut)),
    }
}

/// Gives `slots` consecutive links starting at `first`, and returns the next unused link.
#[inline(always)]
pub(in crate::storage) fn link_from<S: Simd>(
    simd: S,
    links: &mut [Link],
    slots: u64,
    first: u64,
) -> u64 {
    if let Some(groups) = groups(links.len()).filter(|_| slots == bits::first(links.len())) {
        for at in groups {
            let group = rising(simd, first + at as u64);
            links[at..at + 8].copy_from_slice(bytemuck::cast_slice(group.as_slice()));
        }
    } else {
        bits::ones(slots).zip(first..).for_each(|(slot, link)| links[slot] = link.to_le_bytes());
    }
    first + u64::from(slots.count_ones())
}

#[test]
fn each_link_counts_at_every_length() {
    fearless_simd::dispatch!(fearless_simd::Level::new(), simd => for len in 1..=SLOTS {
            let mut links = vec![[0; 8]; len];
    let all = bits::first(len);
            assert_eq!(link_from(simd, &mut links, all, 640), 640 + len as u64);
            assert!(links.iter().zip(640..).all(|(&link, number)| u64::from_le_bytes(link) == number));
            assert_eq!((run_start(simd, &links), before(&links, 704)), (Some(640), all));
            for (slot, odd) in (1..len).flat_map(|slot| [(slot, 704), (slot, UNBORN)]) {
                let mut links = links.clone();
                links[slot] = odd.to_le_bytes();
                assert_eq!((run_start(simd, &links), before(&links, 704)), (None, all & !(1 << slot)));
            }
        })
}
