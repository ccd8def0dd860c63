//! Spectators in a resolve. A spectator is not evaluated. If its view matched its leader's, it
//! shares the leader's transitions. Otherwise the two views are compared.

use super::Context;
use super::evaluation::{ByTransition, Outcome, Transition, Worker};
use crate::base::error::Fallible;
use crate::interest::clients::PreviousView;
use crate::interest::reason::Reason;
use crate::interest::rules::Verdict;
use crate::interest::view::{View, Visibility};

/// Fills in the spectators' outcomes, after all other observers have been evaluated. `positions`
/// maps a viewer to its outcome.
pub fn follow_leaders(
    context: Context,
    workers: &mut [Worker],
    outcomes: &mut [Outcome],
    positions: &[u32],
) -> Fallible {
    let Context { scene, samples, .. } = context;
    let observers = &scene.interest.observers;
    let viewers = &scene.interest.clients.viewers;
    for (viewer, sample) in samples.all.iter().enumerate().filter(|(_, sample)| sample.is_spectator)
    {
        let leader =
            observers.leader(sample.observer).and_then(|it| viewers.position(observers[it].0));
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

fn have_seen_the_same(Context { scene, samples, .. }: Context, a: usize, b: usize) -> bool {
    if [a, b].iter().any(|&viewer| samples.all[viewer].remembered_view.is_some()) {
        return false;
    }
    let [a, b] = [a, b].map(|viewer| &scene.interest.clients.viewers[viewer].1);
    (a.view_of.is_some() && a.view_of == b.view_of) || a.view.iter().eq(b.view.iter())
}

/// Fills an empty view with the result of applying `transitions` to `before`.
fn predict_view(
    view: &mut View,
    before: PreviousView,
    transitions: ByTransition<&[Transition]>,
) -> Fallible {
    let old = before.view.expect("it has a viewer");
    view.reserve(old.len() + transitions.entering.len())?;
    old.iter().for_each(|(number, visibility)| view.insert(number, visibility));
    transitions.leaving.iter().for_each(|it| _ = view.remove(it.number));
    transitions.staying.iter().for_each(|it| view.set_visibility(it.number, it.verdict.visibility));
    transitions.entering.iter().for_each(|it| view.insert(it.number, it.verdict.visibility));
    Ok(())
}

/// Computes the transitions of a spectator whose view differs from its leader's, or that has no
/// leader.
fn catch_up(
    context: Context,
    workers: &mut [Worker],
    leader: Option<&Outcome>,
    outcome: &mut Outcome,
) -> Fallible {
    let Context { scene, samples, .. } = context;
    let mut next = View::new(workers[0].transitions.entering.memory());
    if let Some(leader) = leader {
        predict_view(
            &mut next,
            samples.before(scene.interest, leader.viewer),
            leader.transitions(workers),
        )?;
    }
    let evaluator = leader.map(|leader| context.evaluator(leader.viewer));
    let transition = |number: u32, visibility: Visibility| {
        let verdict = evaluator
            .as_ref()
            .zip(scene.find(number))
            .map(|(evaluator, it)| evaluator.evaluate(&it));
        let reason = verdict.map_or(Reason::NoViewpoint, |verdict| verdict.reason);
        Transition { number, verdict: Verdict { visibility, reason } }
    };

    let before = samples.before(scene.interest, outcome.viewer);
    let worker = &mut workers[0];
    let starts = worker.ends();
    let transitions = &mut worker.transitions;
    for number in before.view.expect("it has a viewer").numbers() {
        if before.is_gone(number) {
            let verdict = Verdict { visibility: Visibility::Unseen, reason: Reason::Despawned };
            transitions.leaving.push(Transition { number, verdict })?;
        } else if !next.contains(number) {
            transitions.leaving.push(transition(number, Visibility::Unseen))?;
        }
    }
    for (number, visibility) in next.iter() {
        match before.visibility(number) {
            Visibility::Unseen => transitions.entering.push(transition(number, visibility))?,
            old if old != visibility => transitions.staying.push(transition(number, visibility))?,
            _ => {}
        }
    }
    outcome.worker = 0;
    worker.conclude(context, starts, outcome)
}
