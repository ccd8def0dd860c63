//! Filters among more archetypes and sets than the index has bits for.

use super::telemetry::scattered;
use crate::scene::*;
use crate::terms::*;

const KINDS: usize = 70;
const EACH: usize = 40;

struct Member {
    entity: u64,
    place: Vec3,
    /// Its archetype and its set.
    ids: [u32; 2],
}

fn populate(scene: &mut Scene) -> Vec<Member> {
    let sets =
        Vec::from_iter((0..KINDS).map(|n| scene.host.register_set(&format!("Set{n}")).unwrap()));
    let mut members = Vec::new();
    for kind in 0..KINDS {
        scene.switch_to(&format!("Kind{kind}"), Scene::POINT, 0.0);
        let places = Vec::from_iter(
            scattered(EACH, 100.0, kind as u64 + 1).into_iter().map(|it| it.map(f64::round)),
        );
        for (number, (entity, place)) in scene.add(&places).into_iter().zip(places).enumerate() {
            let set = sets[(kind + 3 * number) % KINDS];
            scene.host.request(Request::Join(set), &[entity]).unwrap();
            members.push(Member { entity, place, ids: [scene.archetype, set] });
        }
    }
    scene.commit();
    members
}

fn passes(filter: &Filter, member: &Member) -> bool {
    let has = |id: &u32| member.ids.contains(id);
    filter.all_of.iter().all(has)
        && !filter.none_of.iter().any(has)
        && (filter.any_of.is_empty() || filter.any_of.iter().any(has))
}

#[test]
fn tables_and_sets_that_share_a_bit_are_told_apart() {
    let mut scene = Scene::of_points(GRID);
    let members = populate(&mut scene);
    let square = |member: &Member| member.place.iter().map(|it| it * it).sum::<f64>();
    for kind in [0, 5, 37, 69] {
        let [archetype, set] = members[kind * EACH].ids;
        for filter in [
            Filter { all_of: vec![archetype], ..Filter::default() },
            Filter { all_of: vec![set], ..Filter::default() },
            Filter { none_of: vec![archetype, set], ..Filter::default() },
            Filter { any_of: vec![archetype, set], ..Filter::default() },
        ] {
            let mut expected = Vec::from_iter(members.iter().filter(|it| passes(&filter, it)));
            expected.sort_by(|a, b| square(a).total_cmp(&square(b)).then(a.entity.cmp(&b.entity)));
            let within = expected.iter().filter(|it| square(it) <= 80.0 * 80.0);
            let within = sorted(within.map(|it| it.entity).collect());
            let nearest = Vec::from_iter(expected[..3].iter().map(|it| it.entity));
            // A large batch first lists the few that pass, and a small one does not.
            for count in [1, 200] {
                let ask = |kind| {
                    let queries = vec![Query { radius: 80.0, ..at(ORIGIN) }; count];
                    let batch = Batch { filter: filter.clone(), ..scene.batch(kind, &queries) };
                    entities(&scene.host.query(&batch).unwrap()[count - 1])
                };
                assert_eq!(sorted(ask(Kind::Radius)), within);
                assert_eq!(ask(Kind::Nearest { k: 3, range: INFINITY }), nearest);
            }
        }
    }
}
