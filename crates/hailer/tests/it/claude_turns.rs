//! What only Claude Code does as it works. The rest is in [`crate::conformance`].

use hailer_testkit::{Call, Claude, Gate, Model, Reply, Sealed};

use crate::scene::{mail, receipt, script_name, send, set_up_claude};

/// A world with the script name `lead`, and a way to start a real session named `api`.
fn api<'world>(world: &'world Sealed, model: &Model) -> Option<Claude<'world>> {
    let claude = set_up_claude(world, model)?;
    script_name(world, "lead");
    Some(claude.name("api"))
}

fn lead_sends(world: &Sealed, text: &str) -> String {
    send(world.hailer(["--as", "lead", "send", "-", "--to", "api"]).stdin(text))
}

#[test]
fn waiting_mail_and_the_briefing_come_with_the_first_prompt_and_a_long_message_says_how_to_fetch_it()
 {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = api(&world, &model) else { return };
    script_name(&world, "api");
    let long = format!("its start {} its end", "é-long ".repeat(4283));
    let id = send(world.hailer(["--as", "lead", "send", &long, "--to", "api", "--quiet"]));
    model.on("please begin", Reply::shell(format!("hailer show {id} | grep -o 'its end'")));

    claude.allow("Bash(grep *)").headless("please begin").wait().ok();

    let first = model.wait_for("please begin");
    assert!(first.has("You are agent 'api'") && first.has("hailer send --reply-to"));
    assert!(first.has("> its start") && !first.has("its end"));
    assert!(first.has(&format!("Cut short; all 29999 characters: hailer show {id}")));
    assert_eq!(model.requests()[1].tool_results, ["its end"]);
    assert_eq!(model.turns(), 1);
}

#[test]
fn a_model_that_registers_learns_its_name_and_gets_mail_from_then_on() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    script_name(&world, "lead");
    let gate = Gate::new();
    let calls = (0..5).map(|n| Call::Shell(format!("echo {n}")));
    model.on("please begin", Reply::shell("hailer register api"));
    model.on("You are agent 'api'", Reply::calls(calls).held(&gate));

    let session = claude.headless("please begin");
    gate.wait_until_reached();
    lead_sends(&world, "welcome aboard");
    gate.release();
    session.wait().ok();

    assert!(!model.wait_for("please begin").has("[hailer]"), "a nameless session is left alone");
    let last = model.requests().pop().unwrap();
    assert_eq!(last.conversation.matches("> welcome aboard").count(), 1);
}

#[test]
fn a_sub_agents_tool_call_leaves_the_parents_mail_to_the_parent() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = api(&world, &model) else { return };
    let (parent, child) = (Gate::new(), Gate::new());
    let gates = (parent.clone(), child.clone());
    model.script(move |request| match (request.from_subagent, request.tool_results.is_empty()) {
        (true, true) => Reply::shell("echo from the child").held(&gates.1),
        (false, true) if request.has("please begin") => Reply::subagent("the small task"),
        (false, false) => Reply::text("ok").held(&gates.0),
        _ => Reply::text("ok"),
    });

    let session = claude.allow("Bash").headless("please begin");
    child.wait_until_reached();
    parent.wait_until_reached();
    let id = lead_sends(&world, "for the parent");
    child.release();
    let after_tool = model.wait_for("from the child");
    assert!(after_tool.from_subagent && !after_tool.has("for the parent"));
    assert_eq!(receipt(&world, &id)["state"], "queued");
    parent.release();
    session.wait().ok();

    assert!(!model.wait_for("> for the parent").from_subagent);
    assert_eq!(model.times_given("> for the parent"), 1);
}

#[test]
fn the_usual_ways_of_sending_need_no_permission_and_setup_does() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = api(&world, &model) else { return };
    let commands = [
        "hailer send --to lead 'one: run `cargo test`; it costs $5 & more'",
        "hailer send \"two\nlines\" --to lead",
        "hailer send --to lead - <<'EOF'\nthree\n# a heading\nEOF",
        "echo four | hailer send --to lead - && hailer who",
        "hailer setup --accept-inbound",
    ];
    model.on("please begin", Reply::calls(commands.map(|command| Call::Shell(command.into()))));

    // With nobody to ask, a command that needs permission is denied.
    claude.headless("please begin").wait().ok();

    let sent =
        ["one: run `cargo test`; it costs $5 & more", "two\nlines", "three\n# a heading", "four"];
    assert_eq!(mail(&world, "lead"), sent);
    let settings = std::fs::read_to_string(world.home().join(".claude/settings.json")).unwrap();
    assert!(!settings.contains("crossSessionInbound"));
}
