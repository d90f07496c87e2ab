//! How a dialog is answered from elsewhere.

use hailer_testkit::{Ntfy, Reply, until};
use serde_json::{Value, json};
use std::time::Duration;

use crate::conformance::driver::Window;
use crate::conformance::stage::Stage;
use crate::human_scene::{QUICK, leave, pages, wait_for_page};
use crate::scene::said;

/// Allowed from the phone, denied from a terminal, and then agreed to at the keyboard.
pub fn permission(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    let Some(ntfy) = Ntfy::start(world, "") else { return };
    let (window, _) = stage.start();
    let config = std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();
    world.config(&format!("{QUICK}{config}"));
    let added = world.hailer(["notify", "setup", "--server", &ntfy.url(), "--allow"]).json();
    let topic = added["subscribe"].as_str().unwrap().rsplit('/').next().unwrap();
    leave(world);
    let open = |file: &str| {
        model.on(&format!("make the file {file}"), stage.driver.touch(file));
        window.prompt(&format!("make the file {file}"));
        window.pane().wait_for(facts.dialog.0);
        stage.calls()
    };
    let goes_on = |calls: usize| {
        until("the model's next request", || stage.calls() > calls);
        stage.wait_until("idle");
    };

    let calls = open("allowed");
    let push = ntfy.wait_for(topic, "touch allowed");
    assert_eq!(push["title"], "project/api is waiting for permission", "{push}");
    ntfy.press(&push, "Allow");
    goes_on(calls);
    assert!(world.project().join("allowed").exists());
    assert_eq!(model.requests()[calls].tool_results.len(), 1);
    ntfy.wait_for(topic, ": allowed");
    world.hailer(["back"]).ok();

    let calls = open("denied");
    let id = wait_for_page(world, "touch denied");
    ntfy.press(&push, "Allow");
    ntfy.wait_for(topic, "is settled already");
    world.hailer(["answer", &id, "deny", "use", "the", "other", "folder"]).on_terminal().ok();
    model.wait_for("use the other folder");
    goes_on(calls);
    assert!(!world.project().join("denied").exists());

    let calls = open("agreed");
    let id = wait_for_page(world, "touch agreed");
    // A dialog that has only just opened takes no key.
    window
        .pane()
        .press_until("Enter", Duration::from_secs(2), || world.project().join("agreed").exists());
    goes_on(calls);
    let late = said(world.hailer(["answer", &id, "deny"]).on_terminal());
    assert!(late.contains("settled") && world.project().join("agreed").exists(), "{late}");
    until("no need and no hook to be left", || {
        let left = std::fs::read_dir(world.hailer_home().join("dialogs")).unwrap().count();
        pages(world).is_empty() && left == 0
    });
}

pub fn which_database() -> Value {
    let options = json!([{"label": "Postgres", "description": "A server"}, {"label": "SQLite", "description": "A file"}]);
    json!({"question": "Which database?", "header": "Database", "options": options})
}

pub fn question(stage: &Stage) {
    let Stage { world, model, .. } = stage;
    let (window, _) = stage.start();
    let asking = stage.driver.ask(&*window, which_database());
    for (prompt, answer, heard) in
        [("ask me", "2", "SQLite"), ("ask again", "Redis, please", "Redis, please")]
    {
        model.on(prompt, asking.clone());
        window.prompt(prompt);
        let id = wait_for_page(world, "Which database?\n- Postgres: A server");
        world.hailer(["answer", &id, answer]).on_terminal().ok();
        model.wait_for_request(heard, |it| it.tool_results.concat().contains(heard));
        stage.wait_until("idle");
    }
}

/// The need shows what is asked, and says where to go.
pub fn no_way_in(stage: &Stage, asked: &str) {
    let id = wait_for_page(stage.world, asked);
    wait_for_page(stage.world, "Go there: hailer attach project/api");
    let refused = said(stage.world.hailer(["answer", &id, "allow"]).on_terminal());
    assert!(
        refused.contains("hailer attach project/api") && refused.contains("[exit 1]"),
        "{refused}"
    );
}

pub fn permission_is_only_shown(stage: &Stage) {
    only_shown(stage, |_| stage.driver.touch("shown"), "touch shown");
}

pub fn question_is_only_shown(stage: &Stage) {
    only_shown(stage, |window| stage.driver.ask(window, which_database()), "Which database?");
}

/// The need closes when the dialog does.
fn only_shown(stage: &Stage, step: impl Fn(&dyn Window) -> Reply, asked: &str) {
    let (window, _) = stage.start();
    stage.model.on("open a dialog", step(&*window));
    window.prompt("open a dialog");
    no_way_in(stage, asked);
    window.pane().wait_for(asked);
    stage.wait_until("waiting");
    window.dismiss();
    until("the need to close", || pages(stage.world).is_empty());
    stage.wait_until("idle");
}
