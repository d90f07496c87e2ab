//! All the clients at once.

use hailer_host::registry::ADAPTERS;
use hailer_testkit::{Model, PATIENCE, Reply, eventually_within};

use super::{Stage, clients};
use crate::opencode::{view, wait_for_state};
use crate::spawn_scene::hears;

#[test]
fn a_message_goes_round_a_ring_of_every_client_and_each_is_idle_when_its_turn_comes() {
    let world = crate::world();
    let model = Model::start(&world);
    let drivers: Option<Vec<_>> = clients::ALL.iter().map(|find| find(&world, &model)).collect();
    let (Some(drivers), Some(_)) = (drivers, world.tmux()) else { return };
    let names: Vec<_> = drivers.iter().map(|driver| driver.facts().client.as_str()).collect();
    assert!(
        ADAPTERS.iter().all(|it| names.contains(&it.client().as_str())),
        "list each driver in `clients::ALL`"
    );

    let stage = Stage::new(&world, &model, &*drivers[0]);
    let mut windows = Vec::new();
    for (driver, name) in drivers.iter().zip(&names) {
        let stage = stage.with(&**driver);
        stage.set_up(&[]);
        let window = driver.open(Some(name), None);
        if !stage.adapter().profile().named_at_start {
            window.prompt(&format!("hello, {name}"));
            eventually_within(4 * PATIENCE, "its first request", || {
                (model.times_given(&format!("hello, {name}")) > 0).then_some(())
            });
        }
        wait_for_state(&world, name, "idle");
        windows.push(window);
    }
    for (name, next) in names.iter().zip(names[1..].iter().chain(&["lead"])) {
        assert_eq!(view(&world, name)["status"]["state"], "idle");
        let pass_on = format!("hailer send --to {next} 'the baton for {next}'");
        model.on(&format!("> the baton for {name}"), Reply::shell(pass_on));
    }

    world
        .hailer(["--as", "lead", "send", "--to", names[0], &format!("the baton for {}", names[0])])
        .ok();
    for (from, name) in ["lead"].iter().chain(&names).zip(&names) {
        let request = model.wait_for(&format!("> the baton for {name}"));
        assert!(request.has(&format!("From peer {from}")), "{name}: {}", request.newest);
        assert!(request.tool_results.is_empty(), "{name} was woken, and was in no turn");
    }
    hears(&world, "lead", "the baton for lead");
}
