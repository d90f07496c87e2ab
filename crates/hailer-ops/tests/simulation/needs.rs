//! Every need is told or closed within its deadline, and none is shown after its cause has gone.

use hailer_core::Config;
use hailer_store::About;

use crate::audits::Books;
use crate::sim::Sim;

/// Lets the daemon make its rounds for as long as a lead may take, and one round more.
pub fn wait_out_deadline(sim: &Sim) {
    let Config { ladder_stuck, events_round, .. } = sim.config;
    sim.pass_routine(ladder_stuck + events_round * 2);
}

pub fn each_need_is_told_and_none_outlives_its_cause(books: &Books) {
    let sim = books.sim;
    let Some(views) = sim.call(&[], |hailer| hailer.who()) else { return };
    for view in views {
        let agent = sim.inspect(|tx| tx.agent_named(&view.name)).unwrap();
        let (told, name) = (sim.inspect(|tx| tx.told(agent.id)), &view.name);
        let Some(it) = view.need else {
            assert_eq!(told.open, None, "{name} is told of, and needs nothing");
            let notices = sim.inspect(|tx| tx.notices(Some(agent.id)));
            assert!(
                notices.iter().all(|it| it.about != About::Need),
                "a notice about {name} outlives its need"
            );
            continue;
        };
        sim.met("need");
        assert!(told.is_about(&it.need), "nobody is told that {name} {}: {told:?}", it.headline);
        let is_with_lead = sim.home.supervision(name).is_some()
            || told.at > Some(sim.now() - sim.config.ladder_stuck - sim.config.events_round);
        assert!(
            told.card.is_some() || is_with_lead,
            "the human is never told that {name} {}",
            it.headline
        );
    }
}
