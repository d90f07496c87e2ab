//! Mail reaches the model of a real, working Claude Code, by the hooks that `hailer setup` installs.

use hailer_testkit::{Call, Claude, Gate, Model, Reply, Sealed};

use crate::scene::{mail, receipt, script_name, send, set_up_claude, wait_for_notice};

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
fn a_working_model_gets_mail_after_a_command_after_a_failing_one_and_at_stop() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = api(&world, &model) else { return };
    let steps = [
        ("please begin", Reply::shell("echo worked"), "first letter"),
        ("first letter", Reply::shell("echo broke; exit 3"), "second letter"),
        ("second letter", Reply::text("finished"), "third letter"),
    ];
    let gates = steps.clone().map(|(cue, reply, _)| {
        let gate = Gate::new();
        model.on(cue, reply.held(&gate));
        gate
    });

    let session = claude.allow("Bash").headless("please begin");
    let mut ids = Vec::new();
    for (gate, (.., letter)) in gates.iter().zip(&steps) {
        gate.wait_until_reached();
        ids.push(lead_sends(&world, letter));
        gate.release();
    }
    session.wait().ok();

    assert_eq!(model.wait_for("> first letter").tool_results, ["worked"]);
    assert!(model.wait_for("> second letter").tool_results[0].contains("broke"));
    assert!(model.wait_for("> third letter").has("From peer lead to you"));
    assert_eq!(model.requests().len(), 4);
    for (id, hook) in ids.iter().zip(["PostToolUse", "PostToolUseFailure", "Stop"]) {
        let receipt = receipt(&world, id);
        assert_eq!(receipt["via"], format!("{hook} hook"));
        assert!(receipt["confirmed_at"].is_string(), "{receipt}");
    }
    assert_eq!(mail(&world, "lead"), [""; 0]);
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
fn a_sender_is_told_when_the_turn_that_its_ring_started_hits_a_usage_limit() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(_api) = api(&world, &model).and_then(Claude::tui) else { return };
    model.on("> please review", Reply::error(429));

    let id = lead_sends(&world, "please review");

    let notice = wait_for_notice(&world, "lead");
    assert!(notice.contains(&id) && notice.contains("its turn failed"), "{notice}");
    assert!(notice.contains("429") || notice.contains("limit"), "{notice}");
    assert_eq!(model.turns(), 1);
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
