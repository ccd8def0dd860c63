//! Spectators. Each is not judged, but is brought to the view that its leader is to have.

use super::Context;
use super::judging::{ByChange, Outcome, Revision, Worker};
use crate::base::error::Fallible;
use crate::interest::audience::Before;
use crate::interest::reason::Reason;
use crate::interest::rules::Verdict;
use crate::interest::view::{Sight, View};

/// Gives the spectators their outcomes, once all others have theirs. `positions` has that of each viewer's.
pub fn follow_leaders(
    context: Context,
    workers: &mut [Worker],
    outcomes: &mut [Outcome],
    positions: &[u32],
) -> Fallible {
    let Context { scene, looks, .. } = context;
    let (observers, viewers) = (&scene.interest.observers, &scene.interest.audience.viewers);
    for (viewer, look) in looks.all.iter().enumerate().filter(|(_, look)| look.is_spectator) {
        let leader =
            observers.leader(look.observer).and_then(|it| viewers.position(observers[it].0));
        let leader = leader.map(|leader| outcomes[positions[leader] as usize].clone());
        let outcome = &mut outcomes[positions[viewer] as usize];
        match leader {
            Some(leader) if have_seen_the_same(context, viewer, leader.viewer) => {
                *outcome = Outcome { viewer, ..leader };
            }
            _ => catch_up(context, workers, leader.as_ref(), outcome)?,
        }
    }
    Ok(())
}

fn have_seen_the_same(Context { scene, looks, .. }: Context, a: usize, b: usize) -> bool {
    if [a, b].iter().any(|&viewer| looks.all[viewer].earlier_view.is_some()) {
        return false;
    }
    let [a, b] = [a, b].map(|viewer| &scene.interest.audience.viewers[viewer].1);
    (a.view_of.is_some() && a.view_of == b.view_of) || a.view.iter().eq(b.view.iter())
}

/// Fills an empty view with what a viewer is to see, given what it saw and its revisions.
fn foresee(view: &mut View, before: Before, revisions: ByChange<&[Revision]>) -> Fallible {
    let old = before.view.expect("it has a viewer");
    view.reserve(old.len() + revisions.entering.len())?;
    old.iter().for_each(|(number, sight)| view.insert(number, sight));
    revisions.leaving.iter().for_each(|it| _ = view.remove(it.number));
    revisions.staying.iter().for_each(|it| view.set_sight(it.number, it.verdict.sight));
    revisions.entering.iter().for_each(|it| view.insert(it.number, it.verdict.sight));
    Ok(())
}

/// For a spectator whose view is not that of its leader, or which has none.
fn catch_up(
    context: Context,
    workers: &mut [Worker],
    leader: Option<&Outcome>,
    outcome: &mut Outcome,
) -> Fallible {
    let Context { scene, looks, .. } = context;
    let mut next = View::new(workers[0].revisions.entering.memory());
    if let Some(leader) = leader {
        foresee(&mut next, looks.before(scene.interest, leader.viewer), leader.revisions(workers))?;
    }
    let judge = leader.map(|leader| context.judge(leader.viewer));
    let revision = |number: u32, sight: Sight| {
        let verdict = judge.as_ref().zip(scene.find(number)).map(|(judge, it)| judge.judge(&it));
        let reason = verdict.map_or(Reason::NoViewpoint, |verdict| verdict.reason);
        Revision { number, verdict: Verdict { sight, reason } }
    };

    let (before, worker) = (looks.before(scene.interest, outcome.viewer), &mut workers[0]);
    let (starts, revisions) = (worker.ends(), &mut worker.revisions);
    for number in before.view.expect("it has a viewer").numbers() {
        if before.is_gone(number) {
            let verdict = Verdict { sight: Sight::Unseen, reason: Reason::Despawned };
            revisions.leaving.push(Revision { number, verdict })?;
        } else if !next.contains(number) {
            revisions.leaving.push(revision(number, Sight::Unseen))?;
        }
    }
    for (number, sight) in next.iter() {
        match before.sight(number) {
            Sight::Unseen => revisions.entering.push(revision(number, sight))?,
            old if old != sight => revisions.staying.push(revision(number, sight))?,
            _ => {}
        }
    }
    outcome.worker = 0;
    worker.conclude(context, starts, outcome)
}
