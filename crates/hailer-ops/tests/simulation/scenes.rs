//! Short runs with no chance faults, for orders of events that few seeds meet.

use std::rc::Rc;

use hailer_core::Message;
use hailer_core::agent::hook::Prompt;
use hailer_host::clients::claude;

use crate::client::{Activity, Client};
use crate::mail::script;
use crate::sim::{Sim, secs};
use crate::{actions, runs, supervision, upkeep};

fn one_agent() -> (Rc<Sim>, Rc<Client>) {
    let (sim, kind) = (Sim::new(0, true), claude::CLIENT);
    actions::daemon_up(&sim);
    let client = sim.launch_as(kind, &"ann".parse().unwrap(), sim.new_session_id());
    actions::give_name(&sim, &client);
    (sim, client)
}

#[test]
fn a_daemon_killed_at_any_step_still_wakes_an_agent_after_its_usage_limit() {
    for step in 0.. {
        let (sim, client) = one_agent();
        supervision::supervise(&sim);
        supervision::hit_limit(&sim);
        sim.run_daemon();
        sim.clock.elapsed.update(|elapsed| elapsed + sim.config.supervise_limit_retry);
        sim.fuse.set(Some(step));
        sim.run_daemon();
        let survived = sim.fuse.take().is_some();
        sim.settle();
        let is_heard = |it: &Message| sim.ledger.borrow().was_heard(&client.name, &it.id);
        let mut mail = sim.books().into_iter().map(|(message, _)| message);
        assert!(
            mail.any(|it| it.text.starts_with("Your usage limit") && is_heard(&it)),
            "at {step}"
        );
        if survived {
            break;
        }
    }
}

#[test]
fn posts_lost_to_escape_come_again_ahead_of_later_ones() {
    let (sim, client) = one_agent();
    let name = client.name.clone();
    let lost = sim.send(&script(), |_| {}).unwrap();
    sim.start_turn(&client, Prompt::Other);
    actions::interrupt(&sim);
    assert!(client.is(Activity::Idle) && sim.ledger.borrow().was_handed(&name, &lost));

    let later = sim.send(&script(), |_| {}).unwrap();
    sim.start_turn(&client, Prompt::Other);
    sim.settle();
    sim.drain(&name);
    let ledger = sim.ledger.borrow();
    let heard: Vec<_> = ledger.handovers.iter().filter(|it| it.heard).map(|it| &it.id).collect();
    assert_eq!(heard, [&lost, &later]);
}

#[test]
fn pruning_spares_the_mail_that_a_run_is_working_on() {
    let (sim, client) = one_agent();
    sim.enter(&client, Activity::Gone);
    let mail =
        [(); 3].map(|()| sim.send(&script(), |it| it.to = vec![client.name.clone()]).unwrap());
    sim.clock.elapsed.update(|elapsed| elapsed + secs(15));
    while runs::wake_on(&sim).is_none() {}
    sim.run_daemon();
    sim.advance_worker();
    assert_eq!(sim.inspect(|tx| tx.open_runs(None))[0].mail.len(), mail.len());

    upkeep::prune(&sim);
    sim.settle();
    let answered = sim.books().into_iter().filter_map(|(message, _)| message.reply_to);
    assert_eq!(answered.collect::<Vec<_>>(), mail);
}
