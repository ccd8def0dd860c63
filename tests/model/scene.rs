//! A small world for the named tests, in any kind of spatial field.

use ambit::*;

use crate::host::{Host, Machine, Outcome};
use crate::terms::*;

pub const ORIGIN: Vec3 = [0.0; 3];
pub const GRID: Grid = Grid { min: [-1024.0; 3], max: [1024.0; 3], cell_size: 32.0 };
pub const ALL: Kind = Kind::Nearest { k: AMBIT_MAX_NEAREST, range: INFINITY };

/// One archetype with a spatial field, four bytes of health, and the partitions Active and Resting.
pub struct Scene {
    pub host: Host,
    pub field: Field,
    /// The radius or the half-extent of what is spawned.
    pub half: f64,
    /// Of the next archetype's field.
    pub history: u32,
    pub archetype: u32,
    pub health: u32,
    pub active: u32,
    pub resting: u32,
    pub set: u32,
}

pub fn x(x: f64) -> Vec3 {
    [x, 0.0, 0.0]
}

pub fn at(point: Vec3) -> Query {
    Query { vectors: [point, ORIGIN], ..Query::default() }
}

pub fn ray(origin: Vec3, direction: Vec3) -> Query {
    Query { vectors: [origin, direction], length: INFINITY, ..Query::default() }
}

pub fn entities(hits: &[Hit]) -> Vec<u64> {
    hits.iter().map(|hit| hit.entity).collect()
}

pub fn sorted(mut entities: Vec<u64>) -> Vec<u64> {
    entities.sort();
    entities
}

/// Asserts that a call failed with a status, and with a message that holds all of some words.
#[track_caller]
pub fn assert_fails<T>(outcome: Outcome<T>, status: i32, words: &[&str]) {
    let failure = outcome.err().expect("the call should have failed");
    assert_eq!(failure.status, status, "{failure:?}");
    assert!(words.iter().all(|word| failure.message.contains(word)), "{failure:?} lacks {words:?}");
}

/// Runs a test in every shape, layout, format and mode, with shapes of a radius or half-extent.
/// Points take part only if that is 0.
pub fn in_every_field(half: f64, test: impl Fn(&mut Scene)) {
    in_every_field_of(GRID, half, test);
}

pub fn in_every_field_of(grid: Grid, half: f64, test: impl Fn(&mut Scene)) {
    let solids = [Form::Sphere, Form::FixedSphere(half)].into_iter().chain(LAYOUTS.map(Form::Box));
    for form in solids.chain((half == 0.0).then_some(Form::Point)) {
        for format in FORMATS {
            for mode in [AMBIT_MODE_DYNAMIC, AMBIT_MODE_STATIC] {
                let field = Field { form, format, mode, ..Scene::POINT };
                test(&mut Scene::new(Machine::default(), grid, field, half));
            }
        }
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed in {:?}", self.field);
        }
    }
}

impl Scene {
    pub const POINT: Field = Field {
        component: 0,
        offset: 0,
        form: Form::Point,
        format: FLOAT3,
        mode: AMBIT_MODE_DYNAMIC,
        boxing: Boxing::PLAIN,
    };

    pub fn of_points(grid: Grid) -> Self {
        Self::new(Machine::default(), grid, Self::POINT, 0.0)
    }

    pub fn new(machine: Machine, grid: Grid, field: Field, half: f64) -> Self {
        let host = Host::new(machine);
        host.configure_grid(grid).unwrap();
        host.enable_events(ALL_EVENTS);
        let health = Component { default: vec![100; 4], history: 4, ..Component::default() };
        let health = host.register_component("Health", &health).unwrap();
        let [active, resting] = ["Active", "Resting"].map(|name| host.register_tag(name).unwrap());
        let set = host.register_set("Burning").unwrap();
        let mut scene =
            Self { host, field, half, history: 0, archetype: 0, health, active, resting, set };
        scene.switch_to("Unit", field, half);
        scene
    }

    /// Only dispatch has a use for cells.
    pub fn use_cells(&self) {
        self.host.create_schedule(&Selection::default(), Some(1.0)).unwrap();
    }

    /// Registers a further archetype, which the scene's calls use from now on.
    pub fn switch_to(&mut self, name: &str, field: Field, half: f64) {
        let shape = Component {
            default: vec![0; field.end()],
            history: self.history,
            ..Component::default()
        };
        let component = self.host.register_component(name, &shape).unwrap();
        (self.field, self.half) = (Field { component, ..field }, half);
        let archetype = Archetype {
            components: vec![component, self.health],
            partitions: vec![(self.active, 0), (self.resting, 0)],
            field: Some(self.field),
            ..Archetype::default()
        };
        self.archetype = self.host.register_archetype(name, &archetype).unwrap();
    }

    pub fn is_box(&self) -> bool {
        matches!(self.field.form, Form::Box(_))
    }

    pub fn shapes(&self, centres: &[Vec3]) -> Vec<Vec<u8>> {
        centres.iter().map(|&centre| self.field.encode(centre, [self.half; 3])).collect()
    }

    /// A spawn whose user ids count up from 1000.
    pub fn spawn_of(&self, centres: &[Vec3]) -> Spawn {
        Spawn {
            archetype: self.archetype,
            user_ids: (1000..).take(centres.len()).collect(),
            columns: vec![(self.field.component, self.shapes(centres))],
            ..Spawn::default()
        }
    }

    /// Spawns and commits.
    pub fn add(&self, centres: &[Vec3]) -> Vec<u64> {
        let entities = self.host.spawn(&self.spawn_of(centres)).unwrap();
        self.commit();
        entities
    }

    pub fn add_one(&self, centre: Vec3) -> u64 {
        self.add(&[centre])[0]
    }

    pub fn write(&self, entity: u64, centre: Vec3) {
        self.host.write(self.field.component, &[entity], &self.shapes(&[centre])).unwrap();
    }

    /// Writes and commits.
    pub fn put(&self, entity: u64, centre: Vec3) {
        self.write(entity, centre);
        self.commit();
    }

    pub fn request(&self, request: Request, entity: u64) {
        self.host.request(request, &[entity]).unwrap();
    }

    pub fn commit(&self) {
        assert_eq!(self.host.commit(None).unwrap(), None);
    }

    /// The kind of each event of the last commit.
    pub fn event_kinds(&self) -> Vec<u32> {
        let kinds = (0..EVENT_KINDS).map(|bit| 1 << bit);
        kinds.flat_map(|kind| vec![kind; self.host.events(kind).unwrap().len()]).collect()
    }

    pub fn telemetry(&self) -> ambit_telemetry {
        self.host.telemetry(0).unwrap()
    }

    /// A batch in the precision of the field.
    pub fn batch(&self, kind: Kind, queries: &[Query]) -> Batch {
        let format = if self.field.format.double { DOUBLE3 } else { FLOAT3 };
        Batch::new(kind, format, queries.to_vec())
    }

    pub fn ask(&self, kind: Kind, query: Query) -> Vec<Hit> {
        self.ask_with(kind, query, Options::default())
    }

    pub fn ask_with(&self, kind: Kind, query: Query, options: Options) -> Vec<Hit> {
        self.host.query(&Batch { options, ..self.batch(kind, &[query]) }).unwrap().remove(0)
    }

    pub fn within(&self, radius: f64, centre: Vec3) -> Vec<u64> {
        sorted(entities(&self.ask(Kind::Radius, Query { radius, ..at(centre) })))
    }

    /// What a box holds, which every layout must agree on.
    pub fn in_box(&self, lo: Vec3, hi: Vec3) -> Vec<u64> {
        let (centre, half) =
            (per_axis(|k| (lo[k] + hi[k]) / 2.0), per_axis(|k| (hi[k] - lo[k]) / 2.0));
        let [first, rest @ ..] = LAYOUTS.map(|layout| {
            let vectors = box_in_layout(layout, centre, half);
            sorted(entities(&self.ask(Kind::Box(layout), Query { vectors, ..Query::default() })))
        });
        assert!(rest.iter().all(|other| *other == first), "{first:?} and {rest:?}");
        first
    }

    /// One query of each kind that covers a point and nothing else.
    pub fn probes(point: Vec3) -> [(Kind, Query); 5] {
        let plane = |n: usize| {
            let (axis, sign) = (n / 2, [1.0, -1.0][n % 2]);
            let mut plane = [0.0, 0.0, 0.0, -sign * point[axis]];
            plane[axis] = sign;
            plane
        };
        [
            (Kind::Radius, at(point)),
            (Kind::Box(AMBIT_LAYOUT_CENTRE_HALF), at(point)),
            (Kind::Ray(AMBIT_RAY_ALL), Query { length: 0.0, ..ray(point, x(1.0)) }),
            (Kind::Frustum, Query { planes: (0..6).map(plane).collect(), ..Query::default() }),
            (Kind::Nearest { k: AMBIT_MAX_NEAREST, range: 0.0 }, at(point)),
        ]
    }

    /// The entities that touch a point, which every kind of query must agree on.
    pub fn touching(&self, point: Vec3) -> Vec<u64> {
        let [first, rest @ ..] =
            Self::probes(point).map(|(kind, query)| sorted(entities(&self.ask(kind, query))));
        assert!(rest.iter().all(|other| *other == first), "{first:?} and {rest:?}");
        first
    }
}
