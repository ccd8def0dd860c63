//! Debug drawing of a realm. One list of figures is rendered either as line segments or as SVG.

use std::fmt;

use glam::{DVec2, DVec3};

use super::survey::{bounds_of, each_leaf};
use crate::base::id::Registry;
use crate::base::limits::TIERS;
use crate::dispatch::Tiers;
use crate::geometry::{Aabb, Ball};
use crate::interest::{Interest, TriggerVolume};
use crate::query::Space;
use crate::realms::Realm;

const CELL: u32 = 0xb8c0cc;
const CLUSTER: u32 = 0x2f7ed8;
const ENTITY: u32 = 0x30343c;
const OBSERVER: u32 = 0xd6336c;
const TRIGGER: u32 = 0x7048e8;
const TIER: [u32; TIERS] =
    [0xf76707, 0xfcc419, 0x94d82d, 0x38d9a9, 0x4dabf7, 0x9775fa, 0xf783ac, 0x868e96];

/// The cosine and sine of a 32nd of a turn.
const TURN: DVec2 = DVec2::new(0.980_785_280_403_230_4, 0.195_090_322_016_128_25);

/// The longer side of the picture, in pixels.
const PIXELS: f64 = 900.0;

#[derive(Clone, Copy)]
pub struct Layers {
    pub cells: bool,
    pub clusters: bool,
    pub tiers: bool,
    pub observers: bool,
    pub entities: bool,
}

enum Figure {
    Outline(Aabb),
    Filled(Aabb),
    Circle(Ball),
}

pub struct Picture<'a> {
    pub space: Space<'a>,
    pub cells: crate::base::memory::Buffer<(crate::realms::CellKey, usize)>,
    pub realm: (u32, &'a Realm),
    pub tiers: &'a Tiers,
    pub interests: &'a Registry<Interest>,
    pub layers: Layers,
}

impl Picture<'_> {
    /// The two axes to draw on, which leave out the axis along which the grid is thinnest.
    fn ground(&self) -> [usize; 2] {
        let size = self.realm.1.grid.bounds.size();
        let thinnest = [2, 1, 0].into_iter().min_by(|&a, &b| size[a].total_cmp(&size[b]));
        [[1, 2], [0, 2], [0, 1]][thinnest.unwrap_or(2)]
    }

    /// The outline of a box, with its infinite faces moved to the bounds of the grid.
    fn closed(&self, Aabb { lo, hi }: Aabb) -> Figure {
        let grid = self.realm.1.grid.bounds;
        let all = Aabb::EVERYTHING;
        Figure::Outline(Aabb {
            lo: DVec3::select(lo.cmpeq(all.lo), grid.lo.min(hi), lo),
            hi: DVec3::select(hi.cmpeq(all.hi), grid.hi.max(lo), hi),
        })
    }

    fn figures(&self, draw: &mut dyn FnMut(Figure, u32)) {
        let (id, realm) = self.realm;
        let layers = self.layers;
        for &(key, _) in self.cells.iter() {
            let bounds = realm.grid.cell_bounds(key).intersection(&realm.grid.bounds);
            if layers.tiers {
                draw(Figure::Filled(bounds), TIER[self.tiers.of(id, key)]);
            }
            if layers.cells {
                draw(Figure::Outline(bounds), CELL);
            }
        }
        each_leaf(self.space.index, id, |shapes, bounds| {
            if layers.clusters {
                draw(Figure::Outline(bounds), CLUSTER);
            }
            for primitive in
                (0..shapes.len()).filter(|_| layers.entities).map(|slot| shapes.primitive(slot))
            {
                let round =
                    Figure::Circle(Ball { centre: primitive.core.lo, radius: primitive.radius });
                draw(
                    if primitive.core.lo == primitive.core.hi {
                        round
                    } else {
                        Figure::Outline(primitive.core)
                    },
                    ENTITY,
                );
            }
        });
        for (_, interest) in self.interests.iter().filter(|_| layers.observers) {
            for (_, observer) in interest.observers.iter() {
                let placement = observer
                    .trigger
                    .as_ref()
                    .and_then(|it| it.placement(self.space.index, observer.realm));
                match placement.filter(|it| it.realm == id).map(|it| it.volume) {
                    Some(TriggerVolume::Sphere(sector)) => {
                        draw(Figure::Circle(sector.ball), TRIGGER)
                    }
                    Some(TriggerVolume::Box(bounds)) => draw(self.closed(bounds), TRIGGER),
                    None => {}
                }
                let radius = interest.params(observer).radius;
                let viewpoints =
                    observer.viewpoints.iter().map(|viewpoint| viewpoint.current(self.space.index));
                for viewpoint in viewpoints.filter(|viewpoint| viewpoint.realm == id) {
                    draw(Figure::Circle(Ball { centre: viewpoint.point, radius }), OBSERVER);
                }
            }
        }
    }

    /// Calls `line` with the two ends and the colour of each segment.
    pub fn lines(&self, line: &mut dyn FnMut(DVec3, DVec3, u32)) {
        let [across, along] = self.ground().map(|axis| DVec3::AXES[axis]);
        self.figures(&mut |figure, colour| match figure {
            Figure::Outline(bounds) | Figure::Filled(bounds) => {
                let thin = bounds.lo.cmpeq(bounds.hi).bitmask();
                let corner = |bits: u32| {
                    DVec3::select([1, 2, 4].map(|bit| bits & bit != 0).into(), bounds.hi, bounds.lo)
                };
                for (from, axis) in (0..8).flat_map(|from| [1, 2, 4].map(|axis| (from, axis))) {
                    if from & axis == 0 && (from | axis) & thin == 0 {
                        line(corner(from), corner(from | axis), colour);
                    }
                }
            }
            Figure::Circle(Ball { centre, radius: 0.0 }) => {
                for arm in [across, along].map(|axis| axis * (self.realm.1.grid.cell_size / 128.0))
                {
                    line(centre - arm, centre + arm, colour);
                }
            }
            Figure::Circle(Ball { centre, radius }) => {
                let at = |spoke: DVec2| centre + across * spoke.x + along * spoke.y;
                (0..32).fold(DVec2::new(radius, 0.0), |spoke, _| {
                    line(at(spoke), at(TURN.rotate(spoke)), colour);
                    TURN.rotate(spoke)
                });
            }
        });
    }
}

/// Renders the picture as SVG.
impl fmt::Display for Picture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let realm = self.realm.1;
        let [across, along] = self.ground();
        let occupied = bounds_of(self.space.index, self.realm.0)
            .grown(realm.grid.cell_size)
            .intersection(&realm.grid.bounds);
        let frame = if occupied.lo.cmple(occupied.hi).all() { occupied } else { realm.grid.bounds };
        let flat = |point: DVec3| DVec2::new(point[across], -point[along]);
        let size = flat(frame.size()).abs().max(DVec2::splat(realm.grid.cell_size));
        let scale = PIXELS / size.max_element();
        let origin = flat(frame.centre()) - size / 2.0;
        let pixel =
            |point| ((flat(point) - origin) * scale).clamp(DVec2::splat(-1e6), DVec2::splat(1e6));
        let DVec2 { x: width, y: height } = (size * scale).ceil();
        write!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" "#)?;
        writeln!(f, r#"viewBox="0 0 {width} {height}" fill="none" stroke-width="0.7">"#)?;
        writeln!(f, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        let mut outcome = Ok(());
        self.figures(&mut |figure, colour| {
            let filled =
                matches!(figure, Figure::Filled(_) | Figure::Circle(Ball { radius: 0.0, .. }));
            let shape = match figure {
                Figure::Outline(Aabb { lo, hi }) | Figure::Filled(Aabb { lo, hi }) => {
                    let DVec2 { x, y } = pixel(lo).min(pixel(hi));
                    let size = (pixel(hi) - pixel(lo)).abs().max(DVec2::splat(0.1));
                    write!(
                        f,
                        r#"<rect x="{x:.1}" y="{y:.1}" width="{:.1}" height="{:.1}""#,
                        size.x, size.y
                    )
                }
                Figure::Circle(Ball { centre, radius }) => {
                    let DVec2 { x, y } = pixel(centre);
                    let radius = (radius * scale).clamp(0.8, 1e6);
                    write!(f, r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.1}""#)
                }
            };
            let paint = if filled { r#"opacity="0.6" fill"# } else { "stroke" };
            outcome = outcome.and(shape).and(writeln!(f, r##" {paint}="#{colour:06x}"/>"##));
        });
        outcome.and(writeln!(f, "</svg>"))
    }
}
