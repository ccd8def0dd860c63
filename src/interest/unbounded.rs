//! The **unbounded** entities, which can be seen from any distance because they are global, are
//! unpositioned, or have allies. No spatial search would find them, so they are listed by realm.

use super::scene::{EntityInfo, Scene};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, DenseMap, Map, Memory};
use crate::storage::NO_REALM;

/// Who may see an entity from any distance.
#[derive(Clone, Copy)]
pub struct Reach {
    /// `NO_REALM` means observers in any realm.
    pub realm: u32,
    /// `None` means all observers, whatever their teams.
    pub teams: Option<u64>,
}

impl Reach {
    pub fn of(scene: Scene, entity: &EntityInfo) -> Option<Self> {
        let is_unbounded = entity.settings.is_global || !entity.is_positioned();
        let reach = if is_unbounded && !entity.is_child() {
            Self {
                realm: if entity.settings.is_global { NO_REALM } else { entity.realm },
                teams: None,
            }
        } else if entity.settings.allies != 0 {
            Self { realm: scene.root(entity).realm, teams: Some(entity.settings.allies) }
        } else {
            return None;
        };
        scene.exclusion(entity).is_none().then_some(reach)
    }

    #[inline(always)]
    pub fn includes(&self, team_mask: u64) -> bool {
        self.teams.is_none_or(|teams| teams & team_mask != 0)
    }
}

pub struct UnboundedEntities {
    realms: DenseMap<u32, Buffer<(u32, Reach)>>,
    /// Keyed by entity number, its realm and its position in that realm's list.
    places: Map<u32, (u32, u32)>,
}

impl UnboundedEntities {
    pub fn new(memory: Memory) -> Self {
        Self { realms: DenseMap::new(memory), places: Map::new(memory) }
    }

    pub fn clear(&mut self) {
        self.realms.iter_mut().for_each(|(_, list)| list.clear());
        self.places.clear();
    }

    /// The entities listed under `realm` that an observer with `team_mask` may see. `NO_REALM`
    /// gives those that are visible from every realm.
    pub fn within(&self, realm: u32, team_mask: u64) -> impl Iterator<Item = u32> {
        let all = self.realms.get(realm).map_or(&[][..], |list| list).iter();
        all.filter(move |(_, reach)| reach.includes(team_mask)).map(|&(number, _)| number)
    }

    pub fn realms(&self) -> impl Iterator<Item = u32> {
        self.realms.iter().map(|&(realm, _)| realm)
    }

    pub fn update(&mut self, number: u32, reach: Option<Reach>) -> Fallible {
        if let Some((realm, position)) = self.places.get(number) {
            self.places.remove(number);
            let list = self.realms.get_mut(realm).expect("it is listed");
            list.swap_remove(position as usize);
            match list.get(position as usize) {
                Some(&(moved, _)) => self.places.insert(moved, (realm, position))?,
                None if list.is_empty() && realm != NO_REALM => _ = self.realms.remove(realm),
                None => {}
            }
        }
        let Some(reach) = reach else { return Ok(()) };
        let memory = self.realms.memory();
        let list = self.realms.get_or_add(reach.realm, || memory.buffer())?;
        self.places.insert(number, (reach.realm, list.len() as u32))?;
        list.push((number, reach))
    }
}
