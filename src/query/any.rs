//! Radius and box queries that stop at one hit.

use fearless_simd::{Simd, dispatch};

use super::Question;
use super::answers::Answers;
use super::batch::{Answerer, Scratch, Task};
use super::ignore::Ignored;
use super::seekers::{Seeker, Vicinity};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::geometry::batch::Batch;
use crate::geometry::split::Spot;
use crate::index::{Forks, Place, Work};

pub struct AnyHit<'a>(pub &'a Question<'a>);

/// The first hit that a search meets, with its distance if the seeker measures.
#[inline(always)]
fn find<S: Simd>(
    simd: S,
    (task, ignored): (&Task, &Ignored),
    seeker: &mut Vicinity,
    work: &mut Work,
) -> Option<(Place, f64)> {
    for tree in &task.trees {
        let (reader, mut forks) = (tree.reader(tree.key.kind), Forks::new());
        let (mut search, mut hit) = (reader.search(simd, &mut forks), None);
        while hit.is_none()
            && let Some(leaf) = search.next(simd, seeker.probe())
        {
            let first = reader.first_place(leaf);
            let slots = task.scope.slots(simd, tree, leaf) & !ignored.slots_in(first);
            let hits = seeker.test(simd, reader.form, reader.shapes(leaf), slots);
            hit = bits::ones(hits).next().map(|slot| first.at(slot));
            work.shapes += leaf.len() as u64;
        }
        work.add(&search.work);
        if let Some(at) = hit {
            return Some((at, seeker.distances().map_or(0.0, |it| it.get(reader.form, at.slot()))));
        }
    }
    None
}

impl Answerer for AnyHit<'_> {
    fn answer(
        &self,
        task: &Task,
        queries: &[Spot],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let Scratch { distances, ignored, work, .. } = scratch;
        for query in queries.iter().map(|query| query.number as usize) {
            let sector;
            let mut seeker = match self.0 {
                Question::Radius(sectors) => {
                    sector = sectors.checked(query);
                    Vicinity::radius(&sector, distances)
                }
                Question::Box(boxes) => Vicinity::in_box(&boxes.checked(query)),
                _ => unreachable!("only radius and box queries can stop at any hit"),
            };
            ignored.find(&task.ignore, query, task.scope.index);
            let hit = dispatch!(task.level, simd => find(simd, (task, ignored), &mut seeker, work));
            let (at, distance) = hit.unwrap_or((Place::NONE, 0.0));
            answers
                .close_picks([(query as u32, at, distance)].into_iter(), task.wants_distances)?;
        }
        Ok(())
    }
}
