//! The `balls` and `buffs` workloads on hecs, where a partition is a marker component.
//!
//! `harness/systems.cpp` is the only caller. Its arrays are valid for the counts that it gives, and
//! its handles are those that `hecs_create` wrote.
#![allow(clippy::missing_safety_doc)]

use std::slice;

use hecs::{Entity, World};

struct Position([f32; 3]);
struct Velocity([f32; 3]);
struct Active;
struct Resting;
struct Buff(#[expect(dead_code, reason = "it is only stored")] f32);

fn entity(handle: u64) -> Entity {
    Entity::from_bits(handle).expect("a handle from hecs_create")
}

/// Spawns the balls, the first half as Active. Each sphere is a centre and an unused radius.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hecs_create(
    spheres: *const [f32; 4],
    velocities: *const [f32; 3],
    handles: *mut u64,
    count: usize,
    buffs: bool,
) -> Box<World> {
    let mut world = World::new();
    for i in 0..count {
        // SAFETY: all three arrays hold `count` elements.
        let ([x, y, z, _], velocity, handle) =
            unsafe { (*spheres.add(i), *velocities.add(i), &mut *handles.add(i)) };
        let (position, velocity) = (Position([x, y, z]), Velocity(velocity));
        let ball = match i < count / 2 {
            true if buffs => world.spawn((position, velocity)),
            false if buffs => world.spawn((position, velocity, Buff(1.0))),
            true => world.spawn((position, velocity, Active)),
            false => world.spawn((position, velocity, Resting)),
        };
        *handle = ball.to_bits().get();
    }
    Box::new(world)
}

#[unsafe(no_mangle)]
pub extern "C" fn hecs_destroy(_world: Box<World>) {}

#[unsafe(no_mangle)]
pub extern "C" fn hecs_integrate(world: &mut World, seconds: f32) {
    let balls = world.query_mut::<(&mut Position, &Velocity)>();
    for (position, velocity) in balls.without::<hecs::Or<&Resting, &Buff>>() {
        position.0 =
            std::array::from_fn(|axis| velocity.0[axis].mul_add(seconds, position.0[axis]));
    }
}

/// `exchange_one` moves a ball between archetypes once, where a remove and an insert would twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hecs_move(
    world: &mut World,
    to_rest: *const u64,
    to_wake: *const u64,
    count: usize,
) {
    // SAFETY: both arrays hold `count` elements.
    let [to_rest, to_wake] =
        [to_rest, to_wake].map(|at| unsafe { slice::from_raw_parts(at, count) });
    for &ball in to_rest {
        world.exchange_one::<Active, _>(entity(ball), Resting).expect("an Active ball");
    }
    for &ball in to_wake {
        world.exchange_one::<Resting, _>(entity(ball), Active).expect("a Resting ball");
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hecs_buff(
    world: &mut World,
    to_add: *const u64,
    to_remove: *const u64,
    count: usize,
) {
    // SAFETY: both arrays hold `count` elements.
    let [to_add, to_remove] =
        [to_add, to_remove].map(|at| unsafe { slice::from_raw_parts(at, count) });
    for &ball in to_add {
        world.insert_one(entity(ball), Buff(1.0)).expect("a living ball");
    }
    for &ball in to_remove {
        world.remove_one::<Buff>(entity(ball)).expect("a ball with a buff");
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hecs_position(world: &World, handle: u64, position: &mut [f32; 3]) {
    *position = world.get::<&Position>(entity(handle)).expect("a living ball").0;
}
