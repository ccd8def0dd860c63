//! The loop of `AmbitTracker` over its nodes, which is slower in GDScript.

use std::collections::HashMap;

use ambit::*;
use godot::prelude::*;

use crate::host::small;
use crate::node_calls::{Calls, Source};
use crate::world::AmbitWorld;

/// A node falls asleep after one to two times this many frames at rest, and is then read once in this many.
const PERIOD: usize = 30;

struct Member {
    id: i64,
    entity: u64,
    source: Source,
    place: Vector3,
    frames_at_rest: usize,
}

/// What reading some members has found.
struct Findings {
    entities: Vec<u64>,
    places: Vec<Vector3>,
    amiss: Vec<i64>,
}

impl Findings {
    fn with_capacity(count: usize) -> Self {
        Self {
            entities: Vec::with_capacity(count),
            places: Vec::with_capacity(count),
            amiss: Vec::new(),
        }
    }
}

impl Member {
    fn read(&mut self, calls: &Calls, group: &StringName, findings: &mut Findings) {
        let place = calls.place_in(&self.source, group);
        let Some(place) = place.filter(|place| place.is_finite()) else {
            self.frames_at_rest = 0;
            findings.amiss.push(self.id);
            return;
        };
        if place != self.place && self.entity != 0 {
            self.frames_at_rest = 0;
            self.place = place;
            findings.entities.push(self.entity);
            findings.places.push(place);
        }
    }

    /// Nodes that stop together fall asleep in different frames.
    fn is_sleepy(&self) -> bool {
        self.frames_at_rest >= PERIOD + self.id as usize % PERIOD
    }
}

/// Members in no order, with removal in constant time.
#[derive(Default)]
struct List {
    members: Vec<Member>,
    index_by_id: HashMap<i64, usize>,
}

impl List {
    fn add(&mut self, member: Member) {
        self.index_by_id.insert(member.id, self.members.len());
        self.members.push(member);
    }

    fn remove(&mut self, id: i64) -> Option<Member> {
        let index = self.index_by_id.remove(&id)?;
        let member = self.members.swap_remove(index);
        if let Some(moved) = self.members.get(index) {
            self.index_by_id.insert(moved.id, index);
        }
        Some(member)
    }
}

/// A part of `AmbitTracker`, which copies the positions of nodes to a world. A game has no use for it.
#[derive(GodotClass)]
#[class(init, base = RefCounted)]
struct AmbitNodeReader {
    awake: List,
    asleep: List,
    frame: usize,
    calls: Calls,
}

#[godot_api]
impl AmbitNodeReader {
    /// Adds a node, or wakes it. With the entity 0, it stays asleep and is not written. Remove it before it leaves the tree.
    #[func]
    fn add(&mut self, node: Gd<Node>, entity: i64) {
        let id = node.instance_id().to_i64();
        self.remove(id);
        let source = Source::new(node);
        let list = if entity == 0 { &mut self.asleep } else { &mut self.awake };
        let place = Vector3::INF;
        list.add(Member { id, entity: entity as u64, source, place, frames_at_rest: 0 });
    }

    /// Removes a node by its instance id, if it is there.
    #[func]
    fn remove(&mut self, id: i64) {
        self.awake.remove(id);
        self.asleep.remove(id);
    }

    /// Writes the positions that have changed, of the nodes that are awake and of some or all of those asleep.
    /// It returns the instance ids of the nodes that it found outside the group, or not finite.
    #[func]
    fn read(
        &mut self,
        world: Gd<AmbitWorld>,
        component: i64,
        group: StringName,
        all: bool,
    ) -> PackedInt64Array {
        let mut findings = Findings::with_capacity(self.awake.members.len());
        let (first, step) = if all { (0, 1) } else { (self.frame % PERIOD, PERIOD) };
        let sleepers = self.asleep.members.iter_mut().skip(first).step_by(step);
        for member in self.awake.members.iter_mut().chain(sleepers) {
            member.read(&self.calls, &group, &mut findings);
        }
        let Findings { entities, places, amiss } = findings;
        if !entities.is_empty() {
            world.bind().host.done(|host| {
                let (component, count) = (small("component", component)?, entities.len() as u32);
                let (entities, places) = (entities.as_ptr(), places.as_ptr().cast());
                let skipped = host.skipped(count);
                call!(host, ambit_component_write(component, entities, count, places, 0, skipped))
            });
        }
        amiss.into()
    }

    /// Counts a frame, and returns the instance ids of the nodes that fall asleep in it.
    #[func]
    fn end_frame(&mut self) -> PackedInt64Array {
        self.frame = (self.frame + 1) % PERIOD;
        let mut sleepy = Vec::new();
        for member in &mut self.awake.members {
            member.frames_at_rest += 1;
            if member.is_sleepy() {
                sleepy.push(member.id);
            }
        }
        for member in sleepy.iter().filter_map(|&id| self.awake.remove(id)) {
            self.asleep.add(member);
        }
        sleepy.into()
    }
}
