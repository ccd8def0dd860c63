//! What the rules need to know of a cluster, whoever the observer is. A worker finds that out when it
//! first needs it in a resolve, so clusters that nobody is near cost nothing.

use super::judge::Judge;

use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::schema::MarkId;
use crate::storage::{ClusterId, Marked};

#[derive(Clone, Copy)]
pub struct Facts {
    /// The slots that pass the interest's filter.
    pub passing: u64,
    pub children: u64,
    pub global: u64,
    pub private: u64,
    /// Those that are attached, or whose parents stayed behind in another world.
    pub attached: u64,
    /// Those without a position that have had one, or a parent.
    pub stranded: u64,
    pub teams: Marked,
    pub allies: Marked,
    pub ranges: Marked,
    /// Parents and children, with their nodes.
    pub kin: Marked,
    pub realm: u32,
    pub is_positioned: bool,
}

impl Facts {
    /// For slots that rules 1 to 3 decide on, whatever the facts are.
    pub const NONE: Self = Self {
        passing: 0,
        children: 0,
        global: 0,
        private: 0,
        attached: 0,
        stranded: 0,
        teams: Marked::NONE,
        allies: Marked::NONE,
        ranges: Marked::NONE,
        kin: Marked::NONE,
        realm: 0,
        is_positioned: false,
    };
}

impl Judge<'_> {
    /// The facts, if no entity has a setting.
    #[inline(always)]
    pub fn plain_facts(&self, id: ClusterId) -> Facts {
        let storage = self.space.storage;
        let cluster = &storage[id];
        let (passing, realm, is_positioned) = (
            self.options.filter.mask(storage, id, cluster),
            cluster.realm,
            cluster.is_positioned(),
        );
        Facts { passing, realm, is_positioned, ..Facts::NONE }
    }

    pub fn facts(&self, id: ClusterId) -> Facts {
        let (marks, rules) = (&self.space.storage.marks, self.rules);
        let marked = |mark: Option<MarkId>| mark.map_or(Marked::NONE, |mark| marks[mark].find(id));
        let stranded = match self.space.storage[id].is_positioned() {
            true => 0,
            false => marked(rules.family.adopted).slots | marked(self.space.storage.unplaced).slots,
        };
        Facts {
            stranded,
            children: marked(rules.family.children).slots,
            global: marked(rules.global).slots,
            private: marked(rules.private).slots,
            attached: marked(rules.attached).slots | marked(rules.family.orphaned).slots,
            teams: marked(rules.teams),
            allies: marked(rules.allies),
            ranges: marked(rules.ranges.values),
            kin: marked(rules.family.kin),
            ..self.plain_facts(id)
        }
    }
}

const UNKNOWN: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    id: ClusterId,
    /// A position in `Known::turns`.
    turns: u32,
    facts: Facts,
}

/// The facts that one worker has found in this resolve.
pub struct Known {
    /// By cluster, a position in `entries`. It counts only if the entry there is that cluster's.
    positions: Buffer<u32>,
    entries: Buffer<Entry>,
    turns: Buffer<[u8; SLOTS]>,
}

impl Known {
    pub fn new(memory: Memory) -> Self {
        Self { positions: memory.buffer(), entries: memory.buffer(), turns: memory.buffer() }
    }

    pub fn forget(&mut self) {
        self.entries.clear();
        self.turns.clear();
    }

    #[inline(always)]
    fn position(&mut self, judge: &Judge, id: ClusterId) -> Fallible<usize> {
        let position =
            self.positions.get(id.index()).map_or(usize::MAX, |&position| position as usize);
        match self.entries.get(position) {
            Some(entry) if entry.id == id => Ok(position),
            _ => self.add(judge, id),
        }
    }

    #[inline(never)]
    fn add(&mut self, judge: &Judge, id: ClusterId) -> Fallible<usize> {
        self.positions.cover(judge.space.storage.clusters.len(), || UNKNOWN)?;
        self.entries.push(Entry { id, facts: judge.facts(id), turns: UNKNOWN })?;
        self.positions[id.index()] = self.entries.len() as u32 - 1;
        Ok(self.entries.len() - 1)
    }

    #[inline(always)]
    pub fn facts(&mut self, judge: &Judge, id: ClusterId) -> Fallible<&Facts> {
        let position = self.position(judge, id)?;
        Ok(&self.entries[position].facts)
    }

    /// Finds the facts of some clusters, and asks for the values that go with those that are new.
    #[inline(never)]
    pub fn learn(&mut self, judge: &Judge, clusters: &[(ClusterId, u64)]) -> Fallible {
        let (first, marks, rules) = (self.entries.len(), &judge.space.storage.marks, judge.rules);
        clusters.iter().try_for_each(|&(id, _)| self.position(judge, id).map(drop))?;
        for Entry { facts, .. } in &self.entries[first..] {
            for (mark, marked) in [(rules.teams, facts.teams), (rules.ranges.values, facts.ranges)]
            {
                if let Some(mark) = mark.filter(|_| marked.slots != 0) {
                    marks[mark].prefetch(marked);
                }
            }
        }
        Ok(())
    }

    /// By slot, a bit for each band in which it is due in this resolve.
    #[inline(always)]
    pub fn turns(&mut self, judge: &Judge, id: ClusterId) -> Fallible<&[u8; SLOTS]> {
        let position = self.position(judge, id)?;
        let entry = &mut self.entries[position];
        if entry.turns == UNKNOWN {
            self.turns.push(judge.options.bands.all_turns(judge.space.storage[id].entities()))?;
            entry.turns = self.turns.len() as u32 - 1;
        }
        Ok(&self.turns[entry.turns as usize])
    }
}
