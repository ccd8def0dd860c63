//! A change counter for each element of an array, so that any number of readers can find the
//! elements that changed since they last looked.

use super::error::Fallible;
use super::memory::{Buffer, Memory};
use super::mirror::mirror;

const GROUP: usize = 64;

pub struct Stamps {
    each: Buffer<u64>,
    /// The latest stamp in each group of 64 elements, so that `since` can skip whole groups.
    groups: Buffer<u64>,
    latest: u64,
}

mirror!(Stamps { each, groups, latest });

impl Stamps {
    pub fn new(memory: Memory) -> Self {
        Self { each: memory.buffer(), groups: memory.buffer(), latest: 0 }
    }

    /// Makes room for `count` elements.
    #[inline]
    pub fn cover(&mut self, count: usize) -> Fallible {
        self.groups.cover(count.div_ceil(GROUP), || 0)?;
        self.each.cover(count, || 0)
    }

    pub fn truncate(&mut self, count: usize) {
        self.groups.truncate(count.div_ceil(GROUP));
        self.each.truncate(count);
    }

    /// The latest stamp. A reader keeps it, and later passes it to `since`.
    pub fn now(&self) -> u64 {
        self.latest
    }

    #[inline(always)]
    pub fn touch(&mut self, thing: usize) {
        self.latest += 1;
        self.each[thing] = self.latest;
        self.groups[thing / GROUP] = self.latest;
    }

    /// The indices of the elements that changed after the stamp `then`, in rising order.
    pub fn since(&self, then: u64) -> impl Iterator<Item = usize> {
        let groups = if then < self.latest { &self.groups[..] } else { &[] };
        let groups = (0..).step_by(GROUP).zip(groups.iter().zip(self.each.chunks(GROUP)));
        groups.filter(move |(_, (latest, _))| **latest > then).flat_map(
            move |(first, (_, each))| {
                let changed =
                    each.iter().rev().fold(0, |mask, &at| (mask << 1) | u64::from(at > then));
                super::bits::ones(changed).map(move |thing| first + thing)
            },
        )
    }
}

#[test]
fn each_reader_finds_what_changed_since_it_looked() {
    let mut stamps = Stamps::new(Memory::for_tests());
    stamps.cover(200).unwrap();
    [199, 3].into_iter().for_each(|thing| stamps.touch(thing));
    let then = stamps.now();
    [64, 3].into_iter().for_each(|thing| stamps.touch(thing));
    let since = |then| Vec::from_iter(stamps.since(then));
    assert_eq!([since(0), since(then), since(stamps.now())], [&[3, 64, 199][..], &[3, 64], &[]]);
}
