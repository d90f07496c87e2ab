//! A client in a checkout that it shares.

use hailer_testkit::{Reply, StandIn};
use serde_json::json;

use crate::checkouts::{edit, edited, repository};
use crate::conformance::Stage;
use crate::scene::mail;

pub fn guard(stage: &Stage) {
    let (world, model, (window, _)) = (stage.world, stage.model, stage.start());
    let shared =
        repository(world, world.folder(world.project().join("shared")), &["theirs", "ours"]);
    let other = StandIn::builder(world).name("other").cwd(&shared).start();
    edit(world, &other, shared.join("theirs"), "unsaved");
    edit(world, &other, shared.join("ours"), "unsaved");
    // Some clients refuse to overwrite a file that they have not read.
    std::fs::remove_file(shared.join("ours")).unwrap();

    model.on("write a file", stage.driver.write(&shared.join("ours")));
    window.prompt("write a file");
    model.wait_for("other has uncommitted edits in ours");
    stage.wait_until("idle");
    assert_eq!(edited(world, "api"), json!(["shared/ours"]));

    let reset = Reply::shell("git -C shared reset --hard");
    model.on("start afresh", reset.clone());
    model.on("other's in ours, theirs", reset);
    window.prompt("start afresh");
    model.wait_for("HEAD is now at");
    assert_eq!(model.times_given("[hailer] Not run"), 1);
    assert!(mail(world, "other").iter().any(|it| it.contains("brings them back")));
    other.hailer(["unregister"]).ok();
    other.exit();
}
