//! A read-only view of the last commit and an interest's settings. It answers the rules' questions
//! that are the same for every observer, by entity number.

use super::Interest;
use super::observers::Viewpoint;
use super::reason::Reason;
use super::settings::Settings;
use crate::geometry::{Gap, Primitive};
use crate::index::Place;
use crate::query::Space;
use crate::storage::{Entity, Filter, Location, TableId};

/// What the rules need to know about one committed entity.
#[derive(Clone, Copy)]
pub struct EntityInfo<'a> {
    pub number: u32,
    pub realm: u32,
    /// The entity's place in the index, if it has a position.
    pub place: Option<Place>,
    pub settings: &'a Settings,
    parent: Option<u32>,
    is_parent: bool,
}

impl EntityInfo<'_> {
    #[inline(always)]
    pub fn is_positioned(&self) -> bool {
        self.place.is_some()
    }

    #[inline(always)]
    pub fn is_child(&self) -> bool {
        self.parent.is_some()
    }

    /// True even if all the children await their first commit.
    #[inline(always)]
    pub fn is_parent(&self) -> bool {
        self.is_parent
    }
}

/// A shape in a realm.
#[derive(Clone, Copy)]
pub struct RealmShape {
    pub realm: u32,
    pub shape: Primitive,
}

impl Space<'_> {
    /// The row of the committed entity that has this number, if there is one.
    #[inline(always)]
    pub(super) fn location(&self, number: u32) -> Option<Location> {
        let at = self.storage.records.find_by_index(number as usize)?;
        self.storage.is_committed(at).then_some(at)
    }

    /// The handle and the user id of a committed entity.
    #[inline(always)]
    pub(super) fn ids(&self, number: u32) -> (Entity, u64) {
        if let Some(place) = self.index.place(number as usize) {
            let forest = self.index.forest_of(place);
            return (Entity(forest.entity(place)), forest.user_id(place));
        }
        let at = self.location(number).expect("it is committed");
        (self.storage.entity_at(at), self.storage.user_id_at(at))
    }

    /// The table of a committed entity.
    #[inline(always)]
    pub(super) fn table(&self, number: u32) -> TableId {
        match self.index.place(number as usize) {
            Some(place) => TableId(self.index.forest_of(place).table(place)),
            None => self.storage[self.location(number).expect("it is committed").chunk()].table(),
        }
    }

    #[inline(always)]
    pub(super) fn passes(&self, filter: &Filter, number: u32) -> bool {
        if filter.passes_all() {
            true
        } else if filter.names_sets() {
            self.location(number).is_some_and(|at| filter.passes(self.storage, at))
        } else {
            filter.passes_table(&self.storage.tables, self.table(number))
        }
    }

    pub(super) fn realm_shape(&self, number: u32) -> Option<RealmShape> {
        let place = self.index.place(number as usize)?;
        let forest = self.index.forest_of(place);
        Some(RealmShape { realm: forest.realm(place), shape: forest.shape(place) })
    }
}

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub space: Space<'a>,
    pub interest: &'a Interest,
}

impl<'a> Scene<'a> {
    /// The first prefetch stage: the lookup tables that `find` reads.
    #[inline(always)]
    pub fn prefetch_entries(&self, number: u32) {
        self.space.index.prefetch_place(number as usize);
        self.interest.settings.own.prefetch_position(number);
        self.interest.family.prefetch(number);
    }

    /// The second prefetch stage: the entity's settings and shape. This reads the tables of the
    /// first stage.
    #[inline(always)]
    pub fn prefetch_values(&self, number: u32) {
        self.interest.settings.own.prefetch_value(number);
        self.space.index.prefetch_shape(number as usize);
    }

    /// `None` unless a committed entity has the number.
    #[inline(always)]
    pub fn find(&self, number: u32) -> Option<EntityInfo<'a>> {
        let Space { storage, index, .. } = self.space;
        let place = index.place(number as usize);
        let realm = match place {
            Some(place) => index.forest_of(place).realm(place),
            None => storage[self.space.location(number)?.chunk()].realm,
        };
        let family = &self.interest.family;
        Some(EntityInfo {
            number,
            realm,
            place,
            settings: self.interest.settings.get(number),
            parent: self.parent_of(number),
            is_parent: family.is_parent(number),
        })
    }

    #[inline(always)]
    fn parent_of(&self, number: u32) -> Option<u32> {
        self.interest.family.committed_parent(self.space, number)
    }

    #[inline(always)]
    pub fn parent(&self, entity: &EntityInfo) -> Option<EntityInfo<'a>> {
        entity.parent.and_then(|parent| self.find_relative(parent))
    }

    #[inline(never)]
    fn find_relative(&self, number: u32) -> Option<EntityInfo<'a>> {
        self.find(number)
    }

    /// An entity, then its parent, and so on.
    #[inline(always)]
    pub fn lineage(&self, entity: &EntityInfo<'a>) -> impl Iterator<Item = EntityInfo<'a>> {
        std::iter::successors(
            Some(*entity),
            #[inline(always)]
            |child| self.parent(child),
        )
    }

    /// Like `lineage`, but gives only numbers.
    #[inline(always)]
    pub fn ancestry(&self, number: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(number), |&child| self.parent_of(child))
    }

    #[inline(always)]
    pub fn root_of(&self, mut number: u32) -> u32 {
        while let Some(parent) = self.parent_of(number) {
            number = parent;
        }
        number
    }

    #[inline]
    pub fn root(&self, entity: &EntityInfo<'a>) -> EntityInfo<'a> {
        entity.parent.and_then(|parent| self.find_relative(self.root_of(parent))).unwrap_or(*entity)
    }

    /// How many ancestors an entity has.
    #[inline]
    pub fn depth(&self, number: u32) -> u8 {
        self.interest.family.depth(self.space, number)
    }

    pub fn children(&self, entity: &EntityInfo) -> impl Iterator<Item = EntityInfo<'a>> {
        self.interest.family.children(entity.number).filter_map(|child| self.find_relative(child))
    }

    pub fn handle(&self, entity: &EntityInfo) -> Entity {
        self.space.ids(entity.number).0
    }

    /// The part of rule 4 that is the same for every observer: Filtered, Private and Detached.
    #[inline(always)]
    pub fn exclusion(&self, entity: &EntityInfo) -> Option<Reason> {
        if !self.space.passes(&self.interest.options.filter, entity.number) {
            Some(Reason::Filtered)
        } else if entity.settings.is_private {
            Some(Reason::Private)
        } else if !entity.is_child() && self.needs_a_parent(entity) {
            Some(Reason::Detached)
        } else {
            None
        }
    }

    /// The teams for which rule 4 excludes neither a committed entity nor any of its ancestors.
    #[inline(always)]
    pub fn teams_that_may_see(&self, number: u32) -> u64 {
        let lineage = std::iter::successors(self.find(number), |child| self.parent(child));
        lineage.fold(u64::MAX, |teams, entity| {
            if self.exclusion(&entity).is_some() { 0 } else { teams & entity.settings.teams }
        })
    }

    /// The test for Detached: whether the entity may be seen only as a child.
    #[inline(always)]
    fn needs_a_parent(&self, entity: &EntityInfo) -> bool {
        let &Settings { is_attached, is_orphan, is_global, has_had_parent, .. } = entity.settings;
        let has_had_position = || {
            self.space
                .location(entity.number)
                .is_some_and(|at| self.space.storage.flags.lost_position.contains(at))
        };
        is_attached
            || is_orphan
            || (!entity.is_positioned() && !is_global && (has_had_parent || has_had_position()))
    }

    /// Visits the gap between the shape at `place` and each viewpoint in its realm.
    #[inline(always)]
    pub fn each_gap(
        &self,
        place: Option<Place>,
        viewpoints: &[Viewpoint],
        mut visit: impl FnMut(Gap),
    ) {
        let Some(place) = place else { return };
        let forest = self.space.index.forest_of(place);
        let realm = forest.realm(place);
        for viewpoint in viewpoints {
            if viewpoint.realm == realm {
                visit(forest.shapes_at(place).gap(
                    place.slot(),
                    viewpoint.point,
                    self.interest.options.ignored_axis,
                ));
            }
        }
    }
}
