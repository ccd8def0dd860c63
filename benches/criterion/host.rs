//! A world of moving points behind the exported functions, and the calls that the benchmarks time.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use ambit::*;

pub const ENTITIES: usize = 100_000;
const SIDE: f32 = 2000.0;

pub type Point = [f32; 3];

/// A descriptor with its size and the named fields set, and zeros in the rest.
macro_rules! descriptor {
    ($name:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        // SAFETY: a descriptor holds only numbers and pointers, and zero is the default of each.
        let zeroed = unsafe { std::mem::zeroed() };
        $name { struct_size: size_of::<$name>() as u32, $($field: $value,)* ..zeroed }
    }};
}

/// Calls an export on a host's world, and panics with the message unless it succeeds.
macro_rules! call {
    ($host:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        // SAFETY: the world is alive, and each caller passes arrays as long as the counts it gives.
        let status = unsafe { $function($host.world, $($argument),*) };
        $host.require_success(status);
    }};
}

pub(crate) use {call, descriptor};

pub struct Host {
    pub world: *mut ambit_world,
    pub position: ambit_component,
    pub archetype: ambit_archetype,
    pub partitions: [ambit_tag; 2],
    pub entities: Vec<ambit_entity>,
    pub points: Vec<Point>,
    velocities: Vec<[f32; 2]>,
}

impl Host {
    /// Committed points, as dense and as fast as those of the `field` workload.
    pub fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let points =
            (0..ENTITIES).map(|_| [SIDE, SIDE, 10.0].map(|side| side * random.f32())).collect();
        let velocity = |_| {
            let (sin, cos) = (std::f32::consts::TAU * random.f32()).sin_cos();
            let step = 8.0 / 30.0 * random.f32();
            [cos * step, sin * step]
        };
        let mut host = Self {
            world: null_mut(),
            position: 0,
            archetype: 0,
            partitions: [0; 2],
            entities: vec![0; ENTITIES],
            points,
            velocities: (0..ENTITIES).map(velocity).collect(),
        };
        // SAFETY: a null descriptor is allowed, and the other pointer is to a live field.
        assert_eq!(unsafe { ambit_world_create(null(), &mut host.world) }, AMBIT_OK);
        host.register();
        host.spawn(ENTITIES);
        host.commit();
        host
    }

    fn register(&mut self) {
        let grid = descriptor!(ambit_grid_desc { max: [SIDE.into(), SIDE.into(), 0.0] });
        call!(self, ambit_grid_configure(&grid));
        let position = descriptor!(ambit_component_desc {
            name: c"Position".as_ptr(),
            size: size_of::<Point>() as u32
        });
        call!(self, ambit_component_register(&position, &mut self.position));
        call!(self, ambit_tag_register(c"Active".as_ptr(), &mut self.partitions[0]));
        call!(self, ambit_tag_register(c"Resting".as_ptr(), &mut self.partitions[1]));
        let field = descriptor!(ambit_field_desc { component: self.position });
        let archetype = descriptor!(ambit_archetype_desc {
            name: c"Mover".as_ptr(),
            components: &self.position,
            component_count: 1,
            partitions: self.partitions.as_ptr(),
            partition_count: 2,
            field: &field,
        });
        call!(self, ambit_archetype_register(&archetype, &mut self.archetype));
    }

    pub fn require_success(&self, status: i32) {
        // SAFETY: the world is alive, and its message is terminated text.
        assert_eq!(status, AMBIT_OK, "{:?}", unsafe {
            CStr::from_ptr(ambit_world_message(self.world))
        });
    }

    /// Spawns the first `count` points.
    pub fn spawn(&mut self, count: usize) {
        let values = self.points[..count].as_ptr().cast();
        let column = ambit_column { component: self.position, stride: 0, values };
        let spawn = descriptor!(ambit_spawn_desc {
            archetype: self.archetype,
            columns: &column,
            column_count: 1
        });
        call!(self, ambit_entity_spawn(&spawn, self.entities.as_mut_ptr(), count as u32));
    }

    /// Moves the host's own points by one tick.
    pub fn step(&mut self) {
        for (point, velocity) in self.points.iter_mut().zip(&mut self.velocities) {
            for (at, speed) in point.iter_mut().zip(velocity) {
                if !(0.0..=SIDE).contains(&(*at + *speed)) {
                    *speed = -*speed;
                }
                *at += *speed;
            }
        }
    }

    /// Writes the first `count` points.
    pub fn write(&self, count: usize) {
        let (entities, points) = (self.entities.as_ptr(), self.points[..count].as_ptr().cast());
        call!(
            self,
            ambit_component_write(self.position, entities, count as u32, points, 0, null_mut())
        );
    }

    pub fn commit(&self) {
        call!(self, ambit_world_commit(null()));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: the world is not used again.
        unsafe { ambit_world_destroy(self.world) };
    }
}
