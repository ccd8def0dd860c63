//! Where a turn gets its data about an entity. `Scene` reads it from several structures. When views
//! overlap a lot, a call first gathers it into an `EntityCache`, with one compact entry for each
//! entity. Both sources must give the same results.

use glam::Vec3;

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::prefetch;
use crate::geometry::{Aabb, Gap, Kind, Primitive};
use crate::interest::observers::Viewpoint;
use crate::interest::scene::Scene;

/// The prefetch distance, in entities.
const AHEAD: u32 = 16;

/// What has happened to an entity since an observer's last turn.
#[derive(Clone, Copy, Default)]
pub struct ChangeStatus {
    /// A bit for each changed component.
    pub changed: u32,
    pub is_active: bool,
    pub is_gone: bool,
}

/// What `weigh` needs to know about an observer.
pub struct Recipient<'a> {
    pub id: u64,
    pub viewpoints: &'a [Viewpoint],
}

pub trait EntitySource: Copy {
    fn prefetch_status(&self, number: u32);

    fn status(&self, number: u32, since: u64) -> ChangeStatus;

    /// The first of two prefetch stages for `weigh`.
    #[inline(always)]
    fn prefetch_early(&self, _number: u32) {}
    #[inline(always)]
    fn prefetch_late(&self, _number: u32) {}

    /// Returns an entity's weight times its owner factor, and the squared distance from the nearest
    /// viewpoint to its root. The distance is 0 if either has no position.
    fn weigh(&self, number: u32, recipient: &Recipient) -> (f32, f32);
}

/// Compiles to one instruction, unlike `f32::min`, which must handle NaN.
#[inline(always)]
pub fn fast_min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

impl EntitySource for Scene<'_> {
    #[inline(always)]
    fn prefetch_status(&self, number: u32) {
        self.interest.clients.stamps.prefetch(number);
    }

    #[inline(always)]
    fn status(&self, number: u32, since: u64) -> ChangeStatus {
        let clients = &self.interest.clients;
        ChangeStatus {
            changed: clients.stamps.since(number, since),
            is_active: clients.stamps.is_active(number),
            is_gone: clients.gone.contains(number),
        }
    }

    #[inline(always)]
    fn prefetch_early(&self, number: u32) {
        self.prefetch_entries(number);
        self.interest.clients.known.prefetch_position(number);
    }

    #[inline(always)]
    fn prefetch_late(&self, number: u32) {
        self.prefetch_values(number);
    }

    #[inline(always)]
    fn weigh(&self, number: u32, &Recipient { id, viewpoints }: &Recipient) -> (f32, f32) {
        let settings = self.interest.settings.get(number);
        let owner_factor = self.interest.updates.owner_factor as f32;
        let factor = if settings.owner == Some(id) { owner_factor } else { 1.0 };
        let place = self.space.index.place(self.root_of(number) as usize);
        let mut least = if place.is_none() || viewpoints.is_empty() { 0.0 } else { f32::MAX };
        self.each_gap(
            place,
            viewpoints,
            #[inline(always)]
            |gap| least = fast_min(gap.square() as f32, least),
        );
        (settings.weight as f32 * factor, least)
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct CachedEntity {
    centre: Vec3,
    radius: f32,
    realm: u32,
    weight: f32,
    changed: u32,
    is_active: bool,
    is_gone: bool,
    /// The root's kind of shape, if it is an `f32` point or sphere and the entity has no owner.
    /// With `None`, `weigh` falls back to the scene.
    kind: Option<Kind>,
}

/// Indexed by entity number.
pub struct EntityCache(Buffer<CachedEntity>);

#[derive(Clone, Copy)]
pub struct CachedSource<'a> {
    scene: Scene<'a>,
    cache: &'a [CachedEntity],
    /// The cached `changed` masks cover the stamps after this time.
    since: u64,
}

impl CachedEntity {
    #[inline(always)]
    fn of(scene: Scene, number: u32, since: u64) -> Self {
        let ChangeStatus { changed, is_active, is_gone } = scene.status(number, since);
        let settings = scene.interest.settings.get(number);
        let weight = settings.weight as f32;
        let mut entry = Self { weight, changed, is_active, is_gone, ..Self::default() };
        if let Some(place) = scene.space.index.place(scene.root_of(number) as usize) {
            let forest = scene.space.index.forest_of(place);
            let kind = forest.shapes_at(place).kind();
            let shape = forest.shape(place);
            let fits = matches!(kind, Kind::Point32 | Kind::Sphere32) && settings.owner.is_none();
            entry.centre = shape.core.lo.as_vec3();
            entry.radius = shape.radius as f32;
            entry.realm = forest.realm(place);
            entry.kind = fits.then_some(kind);
        }
        entry
    }
}

impl EntityCache {
    pub fn new(memory: Memory) -> Self {
        Self(memory.buffer())
    }

    pub fn make<'a>(&'a mut self, scene: Scene<'a>, since: u64) -> Fallible<CachedSource<'a>> {
        self.0.clear();
        self.0.extend((0..scene.interest.clients.known.end() as u32).map(|number| {
            scene.prefetch_values(number + AHEAD);
            CachedEntity::of(scene, number, since)
        }))?;
        Ok(CachedSource { scene, cache: &self.0, since })
    }
}

impl CachedSource<'_> {
    #[inline(never)]
    fn weigh_in_scene(&self, number: u32, recipient: &Recipient) -> (f32, f32) {
        self.scene.weigh(number, recipient)
    }
}

impl EntitySource for CachedSource<'_> {
    #[inline(always)]
    fn prefetch_status(&self, number: u32) {
        prefetch::line(self.cache.as_ptr().wrapping_add(number as usize));
    }

    #[inline(always)]
    fn status(&self, number: u32, since: u64) -> ChangeStatus {
        let CachedEntity { mut changed, is_active, is_gone, .. } = self.cache[number as usize];
        if since != self.since {
            changed = self.scene.interest.clients.stamps.since(number, since);
        }
        ChangeStatus { changed, is_active, is_gone }
    }

    #[inline(always)]
    fn weigh(&self, number: u32, recipient: &Recipient) -> (f32, f32) {
        let CachedEntity { centre, radius, realm, weight, kind, .. } = self.cache[number as usize];
        let (Some(kind), [viewpoint]) = (kind, recipient.viewpoints) else {
            return self.weigh_in_scene(number, recipient);
        };
        let shape = Primitive { core: Aabb::at(centre.as_dvec3()), radius: radius.into() };
        let ignored = self.scene.interest.options.ignored_axis;
        let square = match kind {
            _ if viewpoint.realm != realm => f32::MAX,
            Kind::Point32 => {
                Gap::new(Kind::Point32, &shape, viewpoint.point, ignored).square() as f32
            }
            _ => Gap::new(Kind::Sphere32, &shape, viewpoint.point, ignored).square() as f32,
        };
        (weight, fast_min(square, f32::MAX))
    }
}
