//! The entities that have allies, listed so that an observer meets only those of its own teams and realms.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::schema::MarkId;
use crate::storage::{ClusterId, Storage};

/// Some slots of a cluster in a realm, which are the allies of each of some teams.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    realm: u32,
    teams: u64,
    id: ClusterId,
    slots: u64,
}

pub struct Allies {
    /// In rising order.
    entries: Buffer<Entry>,
    /// Each realm and teams that some entries have, with their positions.
    groups: Buffer<(u32, u64, Range<usize>)>,
}

impl Allies {
    pub fn new(memory: Memory) -> Self {
        Self { entries: memory.buffer(), groups: memory.buffer() }
    }

    /// Lists the members of a mark in the slots that `roots` gives for a cluster.
    pub fn update(
        &mut self,
        storage: &Storage,
        mark: Option<MarkId>,
        roots: impl Fn(ClusterId) -> u64,
    ) -> Fallible {
        self.entries.clear();
        self.groups.clear();
        let Some(mark) = mark.map(|mark| &storage.marks[mark]) else { return Ok(()) };
        for (id, _) in mark
            .iter()
            .filter(|&(id, _)| storage.is_committed(id.slot(0)) && storage[id].is_positioned())
        {
            let (marked, roots, mut entries) =
                (mark.find(id), roots(id), ArrayVec::<Entry, 64>::new());
            for team in bits::ones(mark.bits()).map(|bit| 1 << bit) {
                let slots = mark.having(marked, team) & roots;
                match entries.iter_mut().find(|entry| entry.slots == slots) {
                    Some(entry) => entry.teams |= team,
                    None => entries.extend((slots != 0).then(|| Entry {
                        realm: storage[id].realm,
                        teams: team,
                        id,
                        slots,
                    })),
                }
            }
            self.entries.extend_from_slice(&entries)?;
        }
        self.entries.sort_unstable();
        let mut start = 0;
        for alike in self.entries.chunk_by(|a, b| (a.realm, a.teams) == (b.realm, b.teams)) {
            self.groups.push((alike[0].realm, alike[0].teams, start..start + alike.len()))?;
            start += alike.len();
        }
        Ok(())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Shows the allies of some teams in a realm.
    pub fn each(&self, realm: u32, teams: u64, mut visit: impl FnMut(ClusterId, u64)) {
        let from_the_first = &self.groups[self.groups.partition_point(|group| group.0 < realm)..];
        for (_, own, positions) in from_the_first.iter().take_while(|group| group.0 == realm) {
            if own & teams != 0 {
                self.entries[positions.clone()].iter().for_each(|it| visit(it.id, it.slots));
            }
        }
    }
}
