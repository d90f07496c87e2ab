//! `hailer top`, in tmux.

use hailer_testkit::{Pane, Status, Tmux, until};
use serde_json::json;

use crate::scene::{agents, said, send};
use crate::spawn_scene::{idle_pid, puppets, slowly};
use crate::web::crowd;

fn resize(tmux: &Tmux, pane: &Pane, width: u16, height: u16) {
    tmux.command([
        "resize-window",
        "-t",
        pane.id(),
        "-x",
        &width.to_string(),
        "-y",
        &height.to_string(),
    ]);
}

fn keys(pane: &Pane, keys: &[&str]) {
    keys.iter().for_each(|key| pane.press(key));
}

#[test]
fn needs_are_settled_and_agents_written_to_in_a_small_window_on_a_large_team() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    let [api] = agents(&world, ["api"]);
    crowd::names(&world, 299);
    let top = tmux.open(world.hailer(["top"]));
    resize(&tmux, &top, 80, 24);
    top.wait_for("#project 300 agents");
    top.press("End");
    top.wait_for("> agent-298");

    // A dialog shows by itself, and can be allowed only once all of it has been on the screen.
    api.prompt("clean up");
    let lines: String = (0..30).map(|n| format!("echo {n}\n")).collect();
    let command = format!("\u{1b}]2;owned\u{7}\u{1b}[2J{lines}rm -r build");
    let input = json!({"tool_name": "Bash", "tool_input": {"command": command}});
    let hook = api.hook_command("PermissionRequest", input).spawn();
    api.set_status(Status::Waiting);
    crate::human_scene::wait_for_page(&world, "rm -r build");
    assert!(top.wait_for("1 need").contains("> agent-298"), "the selection stays");
    until("the dialog's buttons", || {
        keys(&top, &["Escape", "Home", "Home", "Enter"]);
        top.wait_for("esc back").contains("Allow")
    });
    assert!(top.wait_for("more line").contains(r"\u{1b}]2;owned\u{7}"));
    assert_ne!(tmux.command(["display", "-p", "-t", top.id(), "#{pane_title}"]).trim(), "owned");
    top.press("1");
    top.wait_for("Read it to its end first");
    top.press("Space");
    top.wait_for("rm -r build");
    top.press("1");
    assert_eq!(hook.wait().ok().json()["hookSpecificOutput"]["decision"]["behavior"], "allow");
    api.set_status(Status::Busy);
    api.stop();

    // A paste is text, and never keys.
    send(api.hailer(["send", "--to", "human", "Which port?"]));
    top.type_line("/api");
    top.wait_for("Message");
    keys(&top, &["Home", "Enter"]);
    top.wait_for("Your answer");
    tmux.command(["set-buffer", "80\nq"]);
    tmux.command(["paste-buffer", "-p", "-t", top.id()]);
    top.press("w");
    tmux.command(["paste-buffer", "-p", "-t", top.id()]);
    top.wait_for("› 80↵q");
    top.press("Enter");
    let given = api.answer_ring().text();
    assert!(given.contains("your user") && given.contains("> 80\n> q"), "{given}");
    top.wait_for("nothing needs you");
    top.wait_for("user    clean up");

    resize(&tmux, &top, 3, 5);
    until("a small frame", || top.capture().starts_with("hai"));
    resize(&tmux, &top, 130, 30);
    top.wait_for("claude");
    top.press("q");
    top.wait_until_dead();
}

#[test]
fn an_agent_is_visited_and_after_a_confirmation_respawned_and_stopped() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "typing.keyboard_quiet = '1ms'") else { return };
    slowly(world.hailer(["spawn", "api", "--tmux"]));
    let first = idle_pid(&world);
    // Outside tmux, as it were, so that it has to lend its own terminal.
    let top = tmux.open(world.hailer(["top", "api"]).env("TMUX", ""));
    top.wait_for("> api");
    top.press("Tab");
    top.wait_for("ready as");
    top.press("a");
    until("the visit", || !top.capture().contains("q quit") && top.capture().contains("ready as"));
    keys(&top, &["C-b", "d"]);
    top.wait_for("q quit");

    keys(&top, &["s", "n", "r"]);
    top.wait_for("Start api again");
    assert_eq!(idle_pid(&world), first);
    top.press("y");
    top.wait_for("Respawned api");
    assert_ne!(idle_pid(&world), first);
    top.press("s");
    top.wait_for("Stop api?");
    top.press("y");
    top.wait_for("Stopped api");
    assert!(!puppets.run(1).is_alive());
}

#[test]
fn the_terminal_is_left_as_it_was_and_an_agent_can_only_look() {
    let world = crate::world();
    assert!(said(world.hailer(["top"])).contains("needs a terminal"));
    let Some(tmux) = world.tmux() else { return };
    let shell = tmux.shell();
    let has_colour = || {
        let screen = tmux.command(["capture-pane", "-p", "-e", "-t", shell.id()]);
        screen.contains("[32m") || screen.contains("[38;")
    };
    let run = |before: &str, mark: &str| {
        let same = "[ \"$was\" = \"$(stty -g)\" ]";
        shell.type_line(&format!("was=$(stty -g); sh -c 'echo $$ >pid; {before} exec hailer top'; {same} && echo {mark} is $?"));
    };
    run("", "first");
    shell.wait_for("No agent has joined yet");
    assert!(has_colour());
    world.shell("kill $(cat pid)").ok();
    shell.wait_for("first is 0");
    let modes = tmux.command(["display", "-p", "-t", shell.id(), "#{alternate_on} #{cursor_flag}"]);
    assert_eq!(modes.trim(), "0 1");

    let [lead, api] = agents(&world, ["lead", "api"]);
    api.prompt("the secret plan");
    run(&format!("NO_COLOR=1 CLAUDE_CODE_SESSION_ID={}", lead.session_id()), "second");
    let screen = shell.wait_for("your user must let you watch it");
    assert!(
        screen.contains("read-only") && !screen.contains("secret plan") && !has_colour(),
        "{screen}"
    );
    shell.press("s");
    shell.wait_for("This is read-only");
    shell.press("C-c");
    shell.wait_for("second is 0");
}
