//! The dialogs that only one real client has. The conformance suite has those that all share.

use hailer_testkit::{Call, Codex, CodexTui, Gate, Model, Reply, Sealed, until};
use serde_json::json;

use super::need;
use crate::human_scene::wait_for_page;
use crate::opencode::wait_for_state;
use crate::scene::set_up_claude;

#[test]
fn claude_code_has_its_plan_approved_and_shows_a_sub_agents_dialog() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(api) = claude.name("api").plan_mode().tui() else { return };
    let propose = Reply::calls([Call::Tool {
        name: "ExitPlanMode".into(),
        input: json!({"plan": "See the file."}),
    }]);
    let writing = Gate::new();
    model.on("make a plan", propose.clone());
    model.on("there is no file at", propose.held(&writing));
    api.prompt("make a plan");
    let told = model.wait_for("there is no file at").tool_results.concat();
    let file = told.split_whitespace().find(|word| word.contains("/plans/")).unwrap();
    world.write(file.trim_end_matches('.'), "Port the orders page first.");
    writing.release();
    let id = wait_for_page(&world, "Port the orders page");
    assert_eq!(need(&world, "api")["kind"], "plan");
    world.hailer(["answer", &id, "allow"]).on_terminal().ok();
    model.wait_for_request("the approval", |it| it.tool_results.concat().contains("approved"));
    wait_for_state(&world, "api", "idle");

    model.on("get help", Reply::subagent("make the file"));
    model.on("make the file", Reply::shell("touch helped"));
    api.prompt("get help");
    api.pane.wait_for("Do you want to proceed?");
    wait_for_page(&world, "touch helped");
}

fn codex(world: &Sealed, model: &Model) -> Option<CodexTui> {
    let codex = Codex::find(world, model)?;
    world.hailer(["setup", "--client", "codex"]).ok();
    codex.trust_hooks();
    codex.name("api").tui()
}

#[test]
fn codex_shows_the_patch_that_it_asks_to_apply_and_says_where_a_plan_waits() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(api) = codex(&world, &model) else { return };
    let file = world.project().join(".codex/patched");
    let patch =
        format!("*** Begin Patch\n*** Add File: {}\n+a new line\n*** End Patch", file.display());
    model.on("patch it", Reply::shell(format!("apply_patch <<'EOF'\n{patch}\nEOF")));
    api.prompt("patch it");
    world.hailer(["answer", &wait_for_page(&world, "+a new line"), "allow"]).on_terminal().ok();
    until("the file", || file.exists());
    wait_for_state(&world, "api", "idle");

    api.pane.press("BTab");
    api.pane.wait_for("Plan");
    model.on(
        "make a plan",
        Reply::text("<proposed_plan>\nPort the orders page first.\n</proposed_plan>"),
    );
    api.prompt("make a plan");
    wait_for_page(&world, "Port the orders page");
    let need = need(&world, "api");
    assert_eq!((&need["kind"], &need["next"]), (&json!("plan"), &json!("hailer attach api")));
}
