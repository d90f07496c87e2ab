//! The commands of the tutorial and the guides, run as they are written.

use hailer_testkit::{
    Claude, Codex, Endpoint, Model, Ntfy, Outcome, PATIENCE, Reply, Request, Sealed, until,
};
use serde_json::json;

use crate::call_rig::{NO_WHISPER, Phone};
use crate::checkouts::repository;
use crate::human_scene::{QUICK, notifier, pushed};
use crate::link_rig::{bare, machine, until_link};
use crate::manual::page;
use crate::opencode::wait_for_state;
use crate::scene::agents;
use crate::spawn_scene::stage;

/// The blocks of code from that heading on.
fn blocks(name: &str, heading: &str) -> Vec<String> {
    let page = page(format!("docs/{name}.md"));
    let rest = page.split_once(&format!("# {heading}\n")).expect(heading).1;
    rest.split("```")
        .skip(1)
        .step_by(2)
        .map(|it| it.split_once('\n').unwrap().1.to_owned())
        .collect()
}

fn block(name: &str, heading: &str) -> String {
    blocks(name, heading).remove(0)
}

/// In the reader's own terminal.
fn start(world: &Sealed, lines: &str) -> hailer_testkit::Running {
    world.shell(&format!("set -e\n{lines}")).env("NO_COLOR", "1").on_terminal().spawn()
}

fn run(world: &Sealed, lines: &str) -> Outcome {
    start(world, lines).wait_within(4 * PATIENCE)
}

#[track_caller]
fn shows(world: &Sealed, lines: &str, parts: &[&str]) -> String {
    let shown = run(world, lines).ok().stdout;
    println!("$ {lines}{shown}");
    assert!(parts.iter().all(|part| shown.contains(part)), "{shown}");
    shown
}

fn id_after<'a>(text: &'a str, marker: &str) -> &'a str {
    &text.split_once(marker).unwrap_or_else(|| panic!("no {marker} in {text}")).1[..10]
}

/// Closes the task that the request brings, with the command that it is given.
fn close(request: &Request, summary: &str) -> Reply {
    let id = id_after(&request.newest, "When it is finished: hailer done ");
    Reply::shell(format!("hailer done {id} '{summary}'"))
}

/// A repository, in which hailer can spawn Claude Code.
fn for_spawning(world: &Sealed, model: &Model) -> Option<hailer_testkit::Tmux> {
    let tmux = stage(world, "task.idle = '10m'")?;
    Claude::find(world, model)?.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    world.write(world.project().join("Makefile"), "test:\n\t@true\n");
    repository(world, world.project(), &[]);
    Some(tmux)
}

#[test]
fn the_tutorial() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = Claude::find(&world, &model) else { return };
    repository(&world, world.project(), &[]);
    let step = |heading| blocks("tutorial", heading);
    model.script(|request| match () {
        () if request.has("> Which port") => Reply::shell(format!(
            "hailer send --reply-to {} 'It is 8080'",
            id_after(&request.newest, "--reply-to ")
        )),
        () if request.has("Ask api which port") => Reply::shell("hailer ask api 'Which port?'"),
        () if request.has("> Add a health page") => close(request, "It is at /health"),
        () => Reply::text("ok"),
    });
    let setup = start(&world, &step("1. Set up")[0]);
    setup.wait_for("[Y/n]");
    setup.press("\n");
    setup.wait().ok();

    let open = |name| claude.clone().name(name).tui();
    let Some((api, web)) = open("api").zip(open("web")) else { return };
    ["api", "web"].into_iter().for_each(|name| wait_for_state(&world, name, "idle"));
    shows(&world, &step("2. Start two agents")[1], &["api", "web"]);
    shows(&world, &step("3. Ask an agent")[0], &["> It is 8080"]);

    web.prompt(step("4. Let them talk")[0].trim());
    model.session(&web.session_id()).wait_for("> It is 8080");
    shows(&world, &step("4. Let them talk")[1], &["api → web"]);
    shows(&world, &step("5. Hand out a task")[0], &["It is at /health", "Receipt"]);

    wait_for_state(&world, "api", "idle");
    api.exit();
    let unheard = step("6. See a message go unheard");
    shows(&world, &unheard[0], &["gone"]);
    until("the report", || run(&world, &unheard[1]).ok().stdout.contains("api has not heard"));
    let _api = open("api");
    model.wait_for("> Are you there?");
}

#[test]
fn asking_another_agent() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    let answer = |text: &str, words: &str| {
        let id = hailer_testkit::eventually(text, || {
            let read = api.hailer(["read"]).json();
            read["messages"].as_array()?.iter().find(|it| it["text"] == text)?["id"]
                .as_str()
                .map(str::to_owned)
        });
        api.hailer(["send", "--reply-to", &id, words]).ok();
        id
    };
    let asking = start(&world, &block("asking", "Ask, or just tell"));
    let id = answer("Which port does the dev server use?", "8080");
    assert!(asking.wait().ok().stdout.contains("> 8080"));
    shows(
        &world,
        &block("asking", "See what became of it").replace("ID", &id),
        &["Tests pass on main", "answered"],
    );

    let script = start(&world, &block("asking", "From a script"));
    answer("The build is green", "Thanks");
    assert!(script.wait().ok().stdout.contains("Thanks"));
}

#[test]
fn running_a_team() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(_tmux) = for_spawning(&world, &model) else { return };
    model.script(|request| match request.newest.split_once("> Port the ") {
        Some((_, page)) => close(request, &format!("Ported {}", page.split(' ').next().unwrap())),
        None => Reply::text("ok"),
    });
    shows(
        &world,
        &block("teams", "Start workers"),
        &["Ported orders", "Ported users", "Ported search"],
    );
    ["orders", "users", "search"].into_iter().for_each(|name| wait_for_state(&world, name, "idle"));
    shows(
        &world,
        &block("teams", "Replace or stop an agent"),
        &["Stopped orders", "Removed its worktree"],
    );
    shows(&world, &block("teams", "Permissions"), &["acceptEdits"]);
}

#[test]
fn a_hand_off_between_two_clients() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = Codex::find(&world, &model) else { return };
    world.hailer(["setup-codex"]).ok();
    codex.trust_hooks();
    codex.for_spawning();
    let Some(_tmux) = for_spawning(&world, &model) else { return };
    model.script(|request| match () {
        () if request.has("Fix the typo") => {
            Reply::shell("hailer send --task --to reviewer 'Check my fix'")
        }
        () if request.has("> Check my fix") => close(request, "It reads well"),
        () => Reply::text("ok"),
    });
    run(&world, &block("teams", "Mix clients")).ok();
    assert!(model.wait_for("> It reads well").conversation.contains("Fix the typo"));
}

#[test]
fn leaving_a_team_overnight() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(_tmux) = for_spawning(&world, &model) else { return };
    model.script(|request| match request.has("When it is finished") {
        true => close(request, "It works"),
        false => Reply::text("ok"),
    });
    let evening = block("overnight", "In the evening");
    let (first, second) = evening.split_once('\n').unwrap();
    let spawned = shows(&world, first, &[]);
    shows(&world, &second.replace("ID", id_after(&spawned, "task ")), &[]);
    until("both tasks", || {
        world.hailer(["tasks", "--closed", "--all"]).json()["tasks"].as_array().unwrap().len() == 2
    });
    shows(
        &world,
        &block("overnight", "In the morning"),
        &["check \"make test\" passed", "tokens", "hailer done"],
    );
}

#[test]
fn answering_from_the_phone() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start(&world, "") else { return };
    world.config(QUICK);
    let own_server = format!("notify setup --server {}", ntfy.url());
    let setup = start(&world, &block("phone", "Set it up").replace("notify setup", &own_server));
    setup.wait_for("[y/N]");
    setup.press("\n");
    let told = setup.wait().ok().stdout;
    let topic = told
        .split_whitespace()
        .find(|word| word.starts_with("http"))
        .unwrap()
        .rsplit('/')
        .next()
        .unwrap();
    ntfy.wait_for(topic, "This is a test");

    let asking = start(&world, &block("phone", "Try it"));
    ntfy.press(&ntfy.wait_for(topic, "Ship it?"), "Not yet");
    assert!(asking.wait().ok().stdout.contains("> Not yet"));
}

#[test]
fn linking_machines() {
    let (laptop, other) = (machine(""), machine(""));
    let Some(_) = hailer_testkit::nats_server(&laptop) else { return };
    let steps = blocks("linking", "Over a network");
    let told = shows(&laptop, &steps[0].replace("serve", "serve --listen 127.0.0.1:0"), &[]);
    let code = told.split_whitespace().max_by_key(|word| word.len()).unwrap();
    shows(&other, &steps[1].replace("CODE", code), &["laptop"]);
    until_link(bare(&laptop), "box", "up", true);
}

#[test]
fn waiting_for_something_to_happen() {
    let world = crate::world();
    world.config("approve.subscribe = true");
    let [lead, _api, _web] = agents(&world, ["lead", "api", "web"]);
    let subscribed = lead.program("sh").args(["-ec", &block("watching", "Subscribe")]).ok().stdout;
    assert!(subscribed.contains("api, web"), "{subscribed}");
    shows(&world, &block("watching", "Watchdog"), &["Armed w1", "the deploy"]);
    shows(&world, &block("watching", "Roster"), &["wakeable"]);
    shows(&world, &block("watching", "Schedule"), &["Post the stand-up", "Check the deploy"]);
}

#[test]
fn starting_work_by_mail() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(_tmux) = for_spawning(&world, &model) else { return };
    model.script(|_| Reply::text("It is safe"));
    shows(&world, &block("teammates", "Teammates"), &["> It is safe", "reviewer-1"]);
    until("the task's run", || model.times_given("Review the open branch") == 1);
}

#[test]
fn an_overnight_job_that_phones_you() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g722") else { return };
    let endpoint = Endpoint::start(&world, |_| (200, json!({})));
    phone.configure(&format!("{QUICK}{NO_WHISPER}{}", notifier("webhook", &endpoint.url())));
    world.write("project/nightly.sh", "#!/bin/sh\nexit 7\n");
    world.shell("chmod +x nightly.sh").ok();
    run(&world, &block("calls", "A job that phones you")).exits(7);
    phone.pick_up();
    assert!(pushed(&endpoint).concat().contains("nightly.sh"));
    phone.wait_until_said("summary");
    phone.say("Okay, thanks.");
    until("the watchdog to be resolved", || {
        world.hailer(["watchdog", "list"]).json()["watchdogs"] == json!([])
    });
}
