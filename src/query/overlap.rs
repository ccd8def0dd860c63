//! Radius and box queries.

use arrayvec::ArrayVec;
use fearless_simd::{Simd, dispatch};

use super::answers::Answers;
use super::asker::{Asker, GROUP, Manner, Scratch};
use super::job::Job;
use super::order::Item;
use super::tile::{Look, Run, Tile};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::geometry::batch::Batch;
use crate::geometry::{Bins, Distances, Kind, Measure, RoughProbe, Volume};
use crate::grid::Work;
use crate::storage::{Location, Storage};

pub struct Overlapping<'a, B>(pub &'a B);

/// One query at work.
#[derive(Clone, Copy)]
struct Overlap<V: Volume> {
    volume: V,
    test: V::Test,
    ignored: Option<Location>,
    hits: usize,
}

impl<V: Volume> Overlap<V> {
    #[inline(always)]
    fn meet<S: Simd>(
        &mut self,
        simd: S,
        run: Run,
        bins: &[Bins],
        answers: &mut Answers,
        distances: Option<&mut Distances>,
    ) -> Fallible {
        let hits =
            run.without(run.lanes.scan(simd, &mut self.test) & run.slots, self.ignored, bins);
        self.hits += bits::count(hits);
        if let Some(distances) = distances.filter(|_| hits != 0) {
            let (from, ignored) = self.volume.origin();
            run.lanes.scan(simd, &mut Measure::new(from, 0.0, ignored, distances));
            answers
                .distances
                .extend(bits::ones(hits).map(|slot| distances.get(run.lanes.kind(), slot)))?;
        }
        answers.masks.push_if(hits != 0, (run.place, hits))
    }
}

impl<B: Batch<Item: Volume>> Overlapping<'_, B> {
    #[inline(always)]
    fn answer_alone<S: Simd>(
        &self,
        simd: S,
        job: &Job,
        query: usize,
        scratch: &mut Scratch,
    ) -> Fallible {
        let Scratch { answers, shortlist, distances, found, touched, work, .. } = scratch;
        let (volume, storage) = (self.0.checked(query), job.scope.space.storage);
        let probe = volume.padded(job.rounded).probe(&job.scope.realm.grid.frame);
        found.clear();
        shortlist.each_shelf(&job.scope, &probe.bounds(), work, |shelf| {
            simd.vectorize(
                #[inline(always)]
                || {
                    for (first, members) in (0..).step_by(SLOTS).zip(shelf.members.chunks(SLOTS)) {
                        for member in bits::ones(shelf.page(first).scan(simd, &probe))
                            .map(|lane| members[lane])
                        {
                            storage[member.id].prefetch_head();
                            found.push(member)?;
                        }
                    }
                    Ok(())
                },
            )
        })?;
        touched.clear();
        for &member in found.iter() {
            if let Some(run) = job.run(member) {
                run.lanes.prefetch();
                storage[member.id].prefetch_ids(job.wants_ids);
                touched.push((member.id, run.slots, 0))?;
            }
        }
        let mut overlap =
            Overlap { volume, test: volume.test(), ignored: job.ignored(query), hits: 0 };
        for &(id, slots, _) in touched.iter() {
            work.count_run(storage[id].len());
            overlap.meet(
                simd,
                Run::of(storage, id, slots),
                &[],
                answers,
                job.wants_distances.then_some(distances),
            )?;
        }
        answers.close(query, overlap.hits)
    }

    #[inline(always)]
    fn answer_group<S: Simd>(
        &self,
        simd: S,
        job: &Job,
        queries: &[Item],
        tile: &Tile,
        scratch: &mut Scratch,
    ) -> Fallible {
        let Scratch { answers, distances, looks, work, .. } = scratch;
        let (frame, mut overlaps) =
            (&job.scope.realm.grid.frame, ArrayVec::<Overlap<B::Item>, GROUP>::new());
        for (query, look) in queries.iter().zip(&mut *looks) {
            let (volume, bounds) = (self.0.checked(query.index()), query.bounds());
            let test =
                overlaps.last().map_or_else(|| volume.test(), |last| volume.test_after(&last.test));
            overlaps.push(Overlap { volume, test, ignored: job.ignored(query.index()), hits: 0 });
            tile.look(simd, &bounds, || B::Item::probe_in(frame, &bounds), look);
        }
        let (storage, bins) = (job.scope.space.storage, tile.bins());
        let group = queries.iter().zip(&overlaps).zip(&*looks);
        if job.ignore.is_some() || job.wants_distances {
            for ((query, &(mut overlap)), look) in group {
                tile.each_run(
                    storage,
                    look,
                    work,
                    #[inline(always)]
                    |run| {
                        overlap.meet(
                            simd,
                            run,
                            bins,
                            answers,
                            job.wants_distances.then_some(distances),
                        )
                    },
                )?;
                answers.close(query.index(), overlap.hits)?;
            }
            return Ok(());
        }
        // A loop that knows its kind of shape keeps a query in registers.
        match tile.kind {
            Some(Kind::Point32) => {
                list(simd, Some(Kind::Point32), storage, tile, group, answers, work)
            }
            _ => list(simd, None, storage, tile, group, answers, work),
        }
    }
}

/// Answers queries that want only ids, and leave nothing out.
#[inline(always)]
fn list<'a, S: Simd, V: Volume + 'a>(
    simd: S,
    kind: Option<Kind>,
    storage: &Storage,
    tile: &Tile,
    group: impl Iterator<Item = ((&'a Item, &'a Overlap<V>), &'a Look)>,
    answers: &mut Answers,
    work: &mut Work,
) -> Fallible {
    for ((query, &(mut overlap)), look) in group {
        let mut masks = answers.masks.appender();
        tile.each_run(
            storage,
            look,
            work,
            #[inline(always)]
            |run| {
                assert!(kind.is_none_or(|kind| kind == run.lanes.kind()));
                let hits = run.lanes.scan(simd, &mut overlap.test) & run.slots;
                overlap.hits += bits::count(hits);
                masks.grow_and_push_if(hits != 0, (run.place, hits))
            },
        )?;
        drop(masks);
        answers.close(query.index(), overlap.hits)?;
    }
    Ok(())
}

impl<B: Batch<Item: Volume>> Asker for Overlapping<'_, B> {
    fn manner(&self) -> Option<Manner> {
        Some(Manner::Overlap)
    }

    fn alone(&self, job: &Job, query: usize, scratch: &mut Scratch) -> Fallible<f64> {
        dispatch!(job.scope.space.level, simd => self.answer_alone(simd, job, query, scratch))
            .map(|()| 0.0)
    }

    fn together(
        &self,
        job: &Job,
        queries: &[Item],
        tile: &Tile,
        _: f64,
        scratch: &mut Scratch,
    ) -> Fallible {
        dispatch!(job.scope.space.level, simd => self.answer_group(simd, job, queries, tile, scratch))
    }

    fn prefetch(&self, queries: &[Item]) {
        queries.iter().for_each(|query| self.0.prefetch(query.index()));
    }
}
