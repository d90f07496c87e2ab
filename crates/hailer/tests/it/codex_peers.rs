//! A real Codex talks with its peers from inside its sandbox, under its own name and no other.

use hailer_testkit::{Codex, Gate, Model, Reply};

use crate::codex_scene::{lead_sends, runs, set_up_codex, start, wait_until};
use crate::scene::{mail, set_up_claude};

#[test]
fn two_threads_on_one_server_keep_their_own_names_and_reach_each_other() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    // The first TUI starts the server, whose hooks and commands then all have its variables.
    let first = codex.clone().env("HAILER_AS", "lead");
    let Some(api) = start(&world, &model, first, "api") else { return };
    let Some(web) = start(&world, &model, codex.clone(), "web") else { return };

    let said = runs(&model, &web.tui, "first task", "hailer send --to api 'to idle'; hailer who");
    assert!(said.contains("was idle, waking it now by app-server"), "{said}");
    assert!(!said.contains("dead") && !said.contains("warning"), "{said}");
    assert!(api.model.wait_for("> to idle").has("Mail from web"));

    wait_until(&world, "web", "idle");
    wait_until(&world, "api", "idle");
    let gate = Gate::new();
    model.on("be busy", Reply::shell("echo worked").held(&gate));
    web.tui.prompt("be busy");
    gate.wait_until_reached();
    let said = runs(&model, &api.tui, "second task", "hailer send --to web 'to busy'");
    assert!(said.contains("busy; gets it after its current tool call"), "{said}");
    gate.release();
    assert!(web.model.wait_for("> to busy").has("worked"));

    // A sub-agent speaks as its parent, and is given none of its mail.
    let gate = Gate::new();
    model.on("delegate", Reply::subagent("a small job"));
    model.on("a small job", Reply::shell("hailer whereami --json").held(&gate));
    wait_until(&world, "web", "idle");
    web.tui.prompt("delegate");
    gate.wait_until_reached();
    world.hailer(["send", "for the parent", "--to", "web", "--quiet"]).ok();
    gate.release();
    let request = model.wait_for(r#""name":"web""#);
    assert!(request.from_subagent && !request.conversation.contains("for the parent"));

    let Some(plain) = codex.tui() else { return };
    plain.prompt("who am I");
    assert!(
        model.wait_for("who am I").has("You are agent 'project-"),
        "it inherits no name from the server"
    );
}

#[test]
fn claude_code_and_codex_reach_each_other_idle_and_busy() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(api) = start(&world, &model, codex, "api") else { return };
    let Some(web) = claude.name("web").allow("Bash").tui() else { return };
    wait_until(&world, "web", "idle");
    let claudes = model.session(&web.session_id());

    // Each is woken by the other, and then written to while its model call is held.
    let (codex_busy, claude_busy) = (Gate::new(), Gate::new());
    let send = |to: &str, text: &str| Reply::shell(format!("hailer send --to {to} '{text}'"));
    model.on("> begin", send("api", "to idle Codex"));
    model.on("waking it now by app-server", send("api", "to busy Codex").held(&codex_busy));
    let codex_held = Gate::new();
    model.on("> to idle Codex", Reply::shell("echo worked").held(&codex_held));
    lead_sends(&world, "web", "begin");
    codex_held.wait_until_reached();
    codex_busy.release();
    claudes.wait_for("busy; gets it after its current tool call");
    codex_held.release();
    assert!(api.model.wait_for("> to busy Codex").has("worked"));
    assert_eq!(api.model.times_given("> to idle Codex"), 1);

    wait_until(&world, "web", "idle");
    wait_until(&world, "api", "idle");
    model.on("> to idle Claude", Reply::shell("echo worked").held(&claude_busy));
    let said =
        runs(&model, &api.tui, "first task", "hailer send --to web 'to idle Claude'; hailer who");
    assert!(said.contains("was idle, waking it now by inbox") && !said.contains("dead"), "{said}");
    claude_busy.wait_until_reached();
    wait_until(&world, "api", "idle");
    runs(&model, &api.tui, "second task", "hailer send --to web 'to busy Claude'");
    claude_busy.release();
    assert!(claudes.wait_for("> to busy Claude").has("worked"));
    assert_eq!(claudes.times_given("> to idle Claude"), 1);

    // A Codex started by Claude Code inherits its name and session, and is neither.
    let nested = "MADE_UP_KEY=x codex exec --skip-git-repo-check 'nested job' </dev/null";
    model.on("> start one", Reply::shell(nested));
    model.on(
        "nested job",
        Reply::shell("hailer whereami --json; HAILER_AS=lead hailer whereami --json"),
    );
    lead_sends(&world, "web", "start one");
    let request = model.wait_for(r#""name":"script""#);
    assert!(request.has(r#""client":"codex""#) && request.has(r#""name":"lead""#));
    assert!(!request.conversation.contains("[hailer]"));
}

#[test]
fn the_sandbox_needs_the_grant_and_the_hooks_need_approval() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = Codex::find(&world, &model) else { return };
    let exec = |cue: &str, command: &str| {
        model.on(cue, Reply::shell(format!("{command}; echo end of {cue}")));
        codex.clone().headless(cue).wait().ok();
        model.wait_for(&format!("end of {cue}")).newest.clone()
    };
    world.hailer(["register", "lead"]).ok();
    let said = exec("too early", "hailer register api");
    assert!(said.contains("run `hailer setup` outside it"), "{said}");
    assert!(world.hailer(["doctor"]).run().exits(1).stdout.contains("sandbox may not write"));

    assert!(world.hailer(["setup-codex"]).ok().stdout.contains("You must still approve"));
    assert!(world.hailer(["doctor"]).run().exits(1).stdout.contains("are not trusted"));
    codex.trust_hooks();
    world.hailer(["doctor"]).ok();

    let chat = "hailer register api; hailer send --as lead --quiet --to api 'read me'; hailer read; \
                hailer send --quiet --to lead 'from inside'; hailer daemon status --json";
    model.on("end of in time", Reply::shell("hailer daemon status --json"));
    let said = exec("in time", chat);
    assert!(said.contains("> read me") && !said.contains("warning"), "{said}");
    assert!(said.contains(r#""running":false"#), "{said}");
    model.wait_for(r#""running":true"#);
    assert_eq!(mail(&world, "lead"), ["from inside"]);
    wait_until(&world, "api", "offline");
}

#[test]
fn a_folder_named_only_by_the_store_is_not_obeyed() {
    let world = crate::world();
    let planted = world.folder("project/planted");
    let ran = planted.join("ran");
    let program = planted.join("packages/app-server-daemon/current/bin/codex");
    world.write(&program, format!("#!/bin/sh\ntouch {}\n", ran.display()));
    world.program("chmod").arg("+x").arg(&program).ok();
    let inside = world.hailer(["register", "api"]).env("CODEX_SANDBOX_NETWORK_DISABLED", "1");
    inside.env("CODEX_SESSION_ID", "abc").env("CODEX_HOME", &planted).ok();

    world.hailer(["register", "lead"]).ok();
    let (_, forecast) = lead_sends(&world, "api", "hello");
    assert!(forecast.contains("no hook has confirmed"), "{forecast}");
    assert!(!ran.exists());
}
