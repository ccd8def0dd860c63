//! Maps each realm in an import to a realm of the world. Two realms are never mixed into one unless
//! the host lists them so.

use crate::base::error::{At, Error, Result};
use crate::base::host::Input;
use crate::base::memory::{Map, Memory};
use crate::realms::Realms;

/// The host's options for mapping realms.
#[derive(Clone, Copy)]
pub struct RealmMap<'a> {
    /// The target realm, for an import that has only one realm.
    pub only: u32,
    /// Whether such an import keeps its realm's id, if `only` is 0 and the world has that realm.
    pub stays: bool,
    pub from: Input<'a, u32>,
    pub to: Input<'a, u32>,
}

/// The rule for a realm that is not in `RealmMapping::decided`.
enum Rest {
    To(u32),
    SameId,
    Refused(&'static str),
}

pub struct RealmMapping {
    decided: Map<u32, u32>,
    rest: Rest,
}

const MIXED: &str = "would be mixed with another";

impl RealmMapping {
    /// `stored` yields the realms of the imported entities.
    pub fn new(
        map: RealmMap,
        mut stored: impl Iterator<Item = u32>,
        realms: &Realms,
        memory: Memory,
    ) -> Result<Self> {
        realms.check_realm_or_none("desc.realm", map.only)?;
        let mut decided = Map::new(memory);
        for (position, (from, to)) in map.from.iter().zip(map.to.iter()).enumerate() {
            realms.check_realm_or_none(At::element("desc.to_realms", position), to)?;
            if decided.get(from).is_some() {
                return Err(Error::element("desc.from_realms", position, "is listed twice"));
            }
            decided.insert(from, to)?;
        }
        let first = stored.next();
        let has_several = stored.any(|realm| Some(realm) != first);
        let is_here = |realm| realms.all.find(realm).is_some();
        let stays = first.is_none_or(|realm| map.stays && is_here(realm));
        let rest = match (decided.len() > 0, map.only) {
            (true, 0) => Rest::Refused("is not listed"),
            (true, _) => {
                return Err(Error::argument(
                    "desc.realm",
                    "is given beside desc.to_realms; make it 0",
                ));
            }
            (false, 0) if has_several || stays => Rest::SameId,
            (false, only) if !has_several => Rest::To(only),
            (false, _) => Rest::Refused(MIXED),
        };
        Ok(Self { decided, rest })
    }

    /// Maps a realm of the import to a realm of the world, and remembers the result.
    pub fn decide(&mut self, realms: &Realms, realm: u32) -> Result<u32> {
        if let Some(to) = self.decided.get(realm) {
            return Ok(to);
        }
        let to = match self.rest {
            Rest::To(only) => {
                self.rest = Rest::Refused(MIXED);
                only
            }
            Rest::SameId if realms.all.find(realm).is_some() => realm,
            Rest::SameId => {
                return Err(Error::UnmappedRealm { realm, problem: "this world lacks" });
            }
            Rest::Refused(problem) => return Err(Error::UnmappedRealm { realm, problem }),
        };
        self.decided.insert(realm, to)?;
        Ok(to)
    }

    /// Looks up a realm that `decide` has mapped.
    pub fn get(&self, realm: u32) -> u32 {
        self.decided.get(realm).expect("every realm of the entities was decided on")
    }
}
