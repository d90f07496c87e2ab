//! What a command prints inside a session is delivered only if that session's record shows it.

use hailer_testkit::{Sealed, Sink, StandIn, until};

use crate::scene::{NO_DAEMON, agents, receipt, script_name, send};

const LETTER: &str = "first line\nsecond line\nlast line";

/// `api` at work, with a letter that no hook has brought yet.
fn working(world: &Sealed) -> (StandIn, String) {
    let [api] = agents(world, ["api"]);
    api.prompt("work");
    let id = send(world.hailer(["send", LETTER, "--to", "api"]));
    (api, id)
}

fn run(agent: &StandIn, script: &str) -> String {
    agent.program("sh").args(["-c", script]).ok().stdout
}

#[test]
fn output_that_the_model_got_is_delivered_once() {
    for command in ["hailer read", "hailer read --json", "hailer wait", "hailer read | cat -n"] {
        let world = crate::world();
        world.config(NO_DAEMON);
        let (api, id) = working(&world);
        world.hailer(["send", "a post"]).ok();
        let given = run(&api, command) + &api.tool_call().text() + &api.stop().text();
        assert_eq!(given.matches("last line").count(), 1, "{command}: {given}");
        assert_eq!(given.matches("a post").count(), 1, "{command}: {given}");
        assert!(receipt(&world, &id)["confirmed_at"].is_string(), "{command}");
    }
}

#[test]
fn output_that_was_cut_or_thrown_away_comes_again_and_is_not_called_delivered() {
    for command in [
        "hailer read | head -4",
        "hailer read | grep -v second",
        "hailer read --json >/dev/null",
        "hailer wait | head -3",
    ] {
        let world = crate::world();
        world.config(NO_DAEMON);
        let (api, id) = working(&world);
        run(&api, command);
        assert_ne!(receipt(&world, &id)["state"], "delivered", "{command}");
        let given = api.stop().text();
        assert!(given.contains("> first line\n> second line\n> last line"), "{command}: {given}");
        assert!(api.stop().is_empty());
        assert_eq!(receipt(&world, &id)["via"], "Stop hook");
    }
}

#[test]
fn of_a_page_that_was_cut_only_the_rest_comes_again() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let (api, _) = working(&world);
    for post in ["post one", "post two", "post three"] {
        world.hailer(["send", post]).ok();
    }
    run(&api, "hailer read | sed '/post two/,$d'");
    let given = api.tool_call().text();
    assert!(given.contains("> post two") && given.contains("> post three"), "{given}");
    assert!(!given.contains("post one") && !given.contains("last line"), "{given}");
}

#[test]
fn a_model_that_reads_again_gets_what_it_cut_off_and_an_ack_does_not_hide_it() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let (api, id) = working(&world);
    run(&api, &format!("hailer read | head -2; hailer ack {id}"));
    assert!(receipt(&world, &id)["confirmed_at"].is_null());
    api.transcript().assistant_step();
    assert!(run(&api, "hailer read").contains("> last line"));
}

#[test]
fn an_answer_that_ask_printed_to_nobody_comes_again() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    api.prompt("work");
    let asking = api.hailer(["ask", "web", "which port?"]).stdout(Sink::Path("/dev/null".into()));
    let asking = asking.spawn();
    web.answer_ring();
    web.hailer(["send", "8080", "--to", "api"]).ok();
    asking.wait().ok();
    assert!(api.stop().text().contains("> 8080"));
}

#[test]
fn a_loop_of_waits_that_nobody_reads_gives_way_to_a_ring() {
    let world = crate::world();
    world.config("wake.confirm = '300ms'\nwake.turn_end = '300ms'\nmail.deadline = '1h'");
    let [api] = agents(&world, ["api"]);
    api.prompt("work");
    api.stop();
    let _waits = api.program("sh").args(["-c", "while hailer wait >/dev/null; do :; done"]).spawn();
    let id = send(world.hailer(["send", "hello", "--to", "api"]));
    until("a hook to bring it", || {
        api.answer_ring().text().contains("> hello") || {
            api.set_status(hailer_testkit::Status::Idle);
            false
        }
    });
    assert_eq!(receipt(&world, &id)["via"], "UserPromptSubmit hook");
}

#[test]
fn another_session_or_a_person_who_reads_an_agents_mail_leaves_it_unread() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [web] = agents(&world, ["web"]);
    let (api, id) = working(&world);
    world.hailer(["send", "a post"]).ok();
    for read in [web.hailer(["read"]), world.hailer(["read", "--skip-posts"]).on_terminal()] {
        assert!(read.args(["--as", "api"]).ok().stdout.contains("last line"));
    }
    assert_eq!(receipt(&world, &id)["state"], "queued");
    let given = api.tool_call().text();
    assert!(given.contains("> last line") && given.contains("> a post"), "{given}");
}

#[test]
fn a_person_who_waits_or_a_run_that_reads_as_an_agent_does_not_take_its_mail() {
    let world = crate::world();
    let (api, id) = working(&world);
    let shown = world.hailer(["wait", "--as", "api"]).on_terminal().ok().stdout;
    assert!(shown.contains("last line"), "{shown}");
    assert_ne!(receipt(&world, &id)["state"], "delivered");
    assert!(api.stop().text().contains("> last line"));

    send(world.hailer(["send", "another letter", "--to", "api"]));
    let _nosy = crate::teammates::stand_by(&world, "nosy", "hailer read --as api", &[]);
    script_name(&world, "lead");
    let answer = world.hailer(["--as", "lead", "ask", "nosy", "what has api got?"]).ok().stdout;
    assert!(answer.contains("another letter"), "{answer}");
    assert!(api.stop().text().contains("> another letter"));
}
