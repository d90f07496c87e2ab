//! Two clients in one checkout.

use hailer_testkit::{Gate, Model, Reply, until};

use super::{Stage, clients};
use crate::checkouts::{repository, way_back};
use crate::opencode::wait_for_state;

#[test]
fn work_that_one_client_discards_comes_back_with_the_command_that_the_other_is_sent() {
    let world = crate::world();
    let model = Model::start(&world);
    let found =
        (clients::claude::find(&world, &model), clients::pi::find(&world, &model), world.tmux());
    let (Some(claude), Some(pi), Some(_)) = found else { return };
    let file = repository(&world, world.project(), &["work"]).join("work");
    let holds = |text: &str| std::fs::read_to_string(&file).is_ok_and(|it| it.trim() == text);
    let stage = Stage::new(&world, &model, &*claude);
    let [api, web] = [(&claude, "api"), (&pi, "web")].map(|(driver, name)| {
        stage.with(&**driver).set_up(&[]);
        let window = driver.open(Some(name), None);
        wait_for_state(&world, name, "idle");
        window
    });
    model.on("do the work", pi.write(&file));
    web.prompt("do the work");
    until("the edit", || holds("written"));
    wait_for_state(&world, "web", "idle");

    let (reset, is_gone) = (Reply::shell("git reset --hard"), Gate::new());
    model.on("start afresh", reset.clone());
    model.on("web's in work", reset);
    let gate = is_gone.clone();
    model.script(move |request| match request.has("brings them back") {
        true => Reply::shell(way_back(&request.newest)).held(&gate),
        false => Reply::text("ok"),
    });
    api.prompt("start afresh");
    model.wait_for("HEAD is now at");
    assert!(holds("old") && model.times_given("[hailer] Not run") == 1);
    is_gone.release();
    until("the work to come back", || holds("written"));
}
