//! One observer's turn. Each pair that has something unsent gains priority by the formula in
//! `docs/exactness.md`, and the highest are taken until the budget is spent.

use super::Pair;
use super::source::{CachedSource, EntitySource, Recipient, fast_min};
use crate::base::memory::{Buffer, Memory};
use crate::base::sorting::SmallSort;
use crate::interest::clients::Viewer;
use crate::interest::observers::Observer;
use crate::interest::scene::Scene;
use crate::schema::Schema;

/// Distance never divides a gain by more than this, so that far entities do not starve.
const MAX_ATTENUATION: f32 = 256.0;

/// The prefetch distance, in pairs.
const AHEAD: usize = 48;

#[derive(Clone, Copy, Default)]
pub struct Update {
    pub entity: u64,
    pub user_id: u64,
    pub unsent: u32,
}

/// The read-only inputs of one turn.
pub struct TurnInputs<'a> {
    pub scene: Scene<'a>,
    pub cached: Option<CachedSource<'a>>,
    pub schema: &'a Schema,
    /// The recipient's id.
    pub id: u64,
    /// The observer whose viewpoints to use. For a spectator, this is its leader.
    pub observer: &'a Observer,
}

/// One worker's scratch memory.
#[repr(align(128))]
pub struct Prioritiser {
    /// A sort key for each waiting pair: the complement of its priority's bits in the high half,
    /// and its position in the low half. The caller reserves room for every pair.
    pub keys: Buffer<u64>,
}

fn position_of(key: u64) -> usize {
    key as u32 as usize
}

impl Prioritiser {
    pub fn new(memory: Memory) -> Self {
        Self { keys: memory.buffer() }
    }

    /// Writes updates to `room` until it is full or the bytes are spent, and returns their count.
    pub fn take_turn(
        &mut self,
        inputs: TurnInputs,
        viewer: &mut Viewer,
        bytes: Option<u32>,
        room: &mut [Update],
    ) -> usize {
        let TurnInputs { scene, cached, schema, id, observer } = inputs;
        match cached {
            Some(source) => self.prioritise(scene, source, id, observer, viewer),
            None => self.prioritise(scene, scene, id, observer, viewer),
        }
        let mut packet = PacketBudget { bytes, spent: 0, taken: 0 };
        // `room` allows for the cheapest updates, but most have the usual cost. So rank only that
        // many first, and rank the rest if bytes are left.
        let usual = bytes.map_or(usize::MAX, |bytes| {
            1 + (bytes / scene.interest.updates.usual_cost(schema)) as usize
        });
        for wanted in [usual.min(room.len()), room.len()] {
            let keys = &mut self.keys[packet.taken..];
            let count = rank(scene, &viewer.pairs, keys, wanted - packet.taken);
            if !packet.choose(scene, schema, &keys[..count], &mut viewer.pairs, room) {
                break;
            }
        }
        packet.taken
    }

    #[inline(never)]
    fn prioritise(
        &mut self,
        scene: Scene,
        source: impl EntitySource,
        id: u64,
        observer: &Observer,
        viewer: &mut Viewer,
    ) {
        self.list_waiting(scene, source, id, viewer);
        self.add_gains(scene, source, id, observer, &mut viewer.pairs);
    }

    /// Adds the changes since the last turn to the pairs' masks, makes a key for each waiting pair,
    /// and unlists the idle pairs.
    fn list_waiting(
        &mut self,
        scene: Scene,
        source: impl EntitySource,
        id: u64,
        viewer: &mut Viewer,
    ) {
        let Viewer { view, pairs, updated_at, .. } = viewer;
        let updates = &scene.interest.updates;
        // With no component, all pairs always wait.
        let always_unsent = u32::from(updates.components.is_empty());
        let owner_only = updates.owner_only;
        self.keys.clear();
        let all = &mut **pairs;
        all.iter().take(AHEAD).for_each(|pair| source.prefetch_status(pair.number));
        let since = std::mem::replace(updated_at, scene.interest.clients.stamps.clock);
        let mut keys = self.keys.appender();
        let mut kept = 0;
        for position in 0..all.len() {
            all.get(position + AHEAD).inspect(|later| source.prefetch_status(later.number));
            let mut pair = all[position];
            let status = source.status(pair.number, since);
            pair.unsent |= status.changed | always_unsent;
            if pair.unsent & owner_only != 0
                && scene.interest.settings.get(pair.number).owner != Some(id)
            {
                pair.unsent &= updates.named() & !owner_only;
                pair.priority = if pair.unsent == 0 { 0.0 } else { pair.priority };
            }
            if (pair.unsent == 0) & !status.is_active {
                view.set_listed(pair.number, false);
                continue;
            }
            keys.push_if((pair.unsent != 0) & !status.is_gone, kept as u64);
            source.prefetch_early(pair.number);
            all[kept] = pair;
            kept += 1;
        }
        pairs.truncate(kept);
    }

    /// Raises the priority of each waiting pair, and completes its key.
    fn add_gains(
        &mut self,
        scene: Scene,
        source: impl EntitySource,
        id: u64,
        observer: &Observer,
        pairs: &mut [Pair],
    ) {
        let interest = scene.interest;
        let updates = &scene.interest.updates;
        let viewpoints = observer.current_viewpoints(scene.space.index);
        let recipient = Recipient { id, viewpoints: &viewpoints };
        let falloff = if updates.falloff > 0.0 {
            updates.falloff
        } else {
            interest.params(observer).radius / 3.0
        };
        let scale = (1.0 / (falloff * falloff)).min(f32::MAX.into()) as f32;
        self.keys.iter().for_each(|&key| source.prefetch_late(pairs[position_of(key)].number));
        for key in self.keys.iter_mut() {
            let pair = &mut pairs[position_of(*key)];
            let (weight, square) = source.weigh(pair.number, &recipient);
            pair.priority += weight / fast_min(1.0 + square * scale, MAX_ATTENUATION);
            *key |= u64::from(!pair.priority.to_bits()) << 32;
        }
    }
}

/// Sorts the `wanted` highest priorities to the front of `keys`, and returns how many there are.
/// Ties are broken by handle.
fn rank(scene: Scene, pairs: &[Pair], keys: &mut [u64], wanted: usize) -> usize {
    let wanted = wanted.min(keys.len());
    let mut end = keys.len();
    if wanted == 0 {
        return 0;
    } else if wanted < keys.len() {
        let least = *keys.select_nth_unstable(wanted - 1).1 >> 32;
        end = wanted;
        for position in wanted..keys.len() {
            if keys[position] >> 32 == least {
                keys.swap(position, end);
                end += 1;
            }
        }
    }
    let keys = &mut keys[..end];
    let clients = &scene.interest.clients;
    for number in keys.iter().map(|&key| pairs[position_of(key)].number) {
        clients.known.prefetch_value(number);
        if !scene.interest.updates.is_cost_even() {
            scene.space.index.prefetch_table(number as usize);
        }
    }
    keys.sort_unstable();
    for ties in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|ties| ties.len() > 1) {
        ties.sort_small_by_key(|&key| clients.known(pairs[position_of(key)].number).entity);
    }
    wanted
}

/// What a turn may spend, and what it has taken.
struct PacketBudget {
    bytes: Option<u32>,
    spent: u64,
    taken: usize,
}

impl PacketBudget {
    /// Takes ranked pairs until one does not fit, and returns whether all fitted. The first update
    /// of a turn always fits.
    fn choose(
        &mut self,
        scene: Scene,
        schema: &Schema,
        keys: &[u64],
        pairs: &mut [Pair],
        room: &mut [Update],
    ) -> bool {
        for &key in keys {
            let pair = &mut pairs[position_of(key)];
            if let Some(bytes) = self.bytes {
                let archetype =
                    || scene.space.storage.tables[scene.space.table(pair.number)].archetype;
                self.spent += scene.interest.updates.cost(schema, archetype, pair.unsent);
                if self.spent > bytes.into() && self.taken > 0 {
                    return false;
                }
            }
            let known = scene.interest.clients.known(pair.number);
            room[self.taken] =
                Update { entity: known.entity.0, user_id: known.user_id, unsent: pair.unsent };
            *pair = Pair::sent(pair.number);
            self.taken += 1;
        }
        true
    }
}
