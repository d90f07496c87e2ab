//! With each real client: its conversation and tokens, recovery with no ceremony, and handing work to another.

use hailer_testkit::{
    Call, Claude, Codex, Edition, Model, OpenCode, Reply, Sealed, USAGE, eventually, kill, until,
};
use serde_json::{Value, json};

use super::{repository, states};
use crate::spawn_scene::{hears, idle_pid, lead, session_of, slowly, stage};
use crate::terminal::refused;

const SETTINGS: &str = "task.idle = '10m'\nrespawn.backoff = '200ms'\nsupervise.limit_retry = '1s'\nwake.sandbox_wait = '25s'";

fn entries(world: &Sealed) -> Vec<Value> {
    world.hailer(["transcript", "api", "--all"]).json()["entries"].as_array().unwrap().clone()
}

/// `edit` writes `made.txt`. Each of `errors` ends a turn; a client that retries them by itself is given none.
fn works_through_the_night(
    world: &Sealed,
    model: &Model,
    spawn: &[&str],
    edit: Call,
    errors: &[(u16, &str)],
    crashes: bool,
) {
    model.on("first task", Reply::calls([edit, Call::Shell("echo one-$((1+1))".into())]));
    model.on("one-2", Reply::subagent("inner work"));
    let spawned = slowly(
        lead(
            world,
            &[
                "spawn",
                "api",
                "--worktree",
                "--trust",
                "--prompt",
                "first task",
                "--check",
                "ls made.txt",
            ],
        )
        .args(spawn),
    );
    assert_eq!(spawned["warnings"], json!([]));
    let (session, task) = (model.session(&session_of(&spawned)), spawned["task"].as_str().unwrap());
    session.wait_for("inner work");
    for (status, wake) in errors {
        idle_pid(world);
        model.on(&format!("meet {status}"), Reply::error(*status));
        lead(world, &["send", "--to", "api", &format!("meet {status}")]).ok();
        session.wait_for(wake);
    }
    let (pid, done) = (idle_pid(world), Reply::shell(format!("hailer done {task} 'all there'")));
    if crashes {
        model.on("after a crash", done);
        kill(pid);
        let is_told =
            || lead(world, &["log"]).ok().stdout.contains("so hailer resumed it").then_some(());
        hailer_testkit::eventually_within(
            4 * hailer_testkit::PATIENCE,
            "it to be resumed",
            is_told,
        );
        assert!(session.wait_for("after a crash").conversation.contains("first task"));
    } else {
        model.on("wrap up", done);
        lead(world, &["send", "--to", "api", "wrap up"]).ok();
    }
    until("the task to be done", || states(world, &["--closed"]) == json!(["done"]));
    let told = lead(world, &["read", "--all"]).ok().stdout;
    for part in ["all there", r#"uncommitted: "made.txt"; check "ls made.txt" passed"#, "k tokens"]
    {
        assert!(told.contains(part), "{part}: {told}");
    }

    idle_pid(world);
    world.hailer(["stop", "api", "--force-busy"]).ok();
    let all = entries(world);
    let has = |role: &str, text: &str| {
        all.iter().any(|it| it["role"] == role && it["text"].as_str().unwrap().contains(text))
    };
    let parts =
        [("context", "first task"), ("tool", "echo one-"), ("output", "one-2"), ("model", "ok")];
    assert!(parts.iter().all(|(role, text)| has(role, text)) && !has("user", ""), "{all:#?}");
    assert!(
        all.iter().any(|it| it["files"].to_string().contains("made.txt"))
            && has("error", "") != errors.is_empty(),
        "{all:#?}"
    );
    let answered = (model.requests().len() - errors.len()) as u64;
    let total = world.hailer(["stats"]).json()["tokens"]["total"].take();
    let expected = [USAGE.input, USAGE.cached, USAGE.output].map(|each| each * answered);
    assert_eq!([&total["input"], &total["cache_read"], &total["output"]], expected, "{total}");
}

const ERRORS: &[(u16, &str)] = &[(529, "try 1 of 5"), (429, "usage limit should have reset")];

fn tool(name: &str, input: Value) -> Call {
    Call::Tool { name: name.into(), input }
}

#[test]
fn claude_code_with_a_projects_set_up() {
    let world = crate::world();
    let config = format!(
        "{SETTINGS}\nflags.claude = ['--permission-mode', 'acceptEdits', '--allowedTools', 'Bash']"
    );
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, &config)) else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    repository(&world);
    world.hailer(["setup", "--client", "claude", "--project"]).ok();
    let file = world.root().join("project.worktrees/api/made.txt");
    works_through_the_night(
        &world,
        &model,
        &[],
        tool("Write", json!({"file_path": file, "content": "x"})),
        ERRORS,
        true,
    );
}

#[test]
fn codex_with_a_projects_set_up() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, SETTINGS)) else { return };
    let Some(codex) = Codex::find(&world, &model) else { return };
    repository(&world);
    world.hailer(["setup-codex", "--project"]).ok();
    codex.trust_hooks();
    codex.for_spawning();
    let patch =
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: made.txt\n+x\n*** End Patch\nEOF";
    works_through_the_night(
        &world,
        &model,
        &["--client", "codex"],
        Call::Shell(patch.into()),
        ERRORS,
        true,
    );
}

fn opencode(edition: Edition, key: &str) {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, SETTINGS)) else { return };
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    opencode.for_spawning();
    repository(&world);
    world.hailer(["setup", "--client", "opencode"]).ok();
    let write = tool(
        "write",
        json!({key: world.root().join("project.worktrees/api/made.txt"), "content": "x"}),
    );
    works_through_the_night(
        &world,
        &model,
        &["--client", "opencode"],
        write,
        &[],
        edition == Edition::Service,
    );
}

#[test]
fn opencode_2() {
    opencode(Edition::Service, "path");
}

#[test]
fn opencode_1() {
    opencode(Edition::Version1, "filePath");
}

#[test]
fn at_a_limit_codex_takes_over_from_claude_code_with_a_brief_and_no_more_permissions() {
    let world = crate::world();
    let config = "task.idle = '10m'\nflags.codex = ['--yolo']\nflags.claude = ['--permission-mode', 'acceptEdits']";
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, config)) else { return };
    let (Some(claude), Some(codex)) = (Claude::find(&world, &model), Codex::find(&world, &model))
    else {
        return;
    };
    claude.for_spawning();
    repository(&world);
    world.hailer(["setup"]).ok();
    codex.trust_hooks();
    codex.for_spawning();
    model.on(
        "first task",
        Reply::calls([tool(
            "Write",
            json!({"file_path": world.project().join("made.txt"), "content": "x"}),
        )]),
    );
    let spawned = slowly(lead(&world, &["spawn", "api", "--prompt", "first task"]));
    refused(lead(&world, &["supervise", "api", "--fallback", "claude"]), "runs claude already");
    lead(&world, &["supervise", "api", "--fallback", "codex"]).ok();
    model.wait_for("made.txt");
    idle_pid(&world);
    model.on("use tabs", Reply::error(429));
    tmux.command(["send-keys", "-t", "agent-api", "-l", "always use tabs"]);
    until("the prompt to be sent", || {
        tmux.command(["send-keys", "-t", "agent-api", "Enter"]);
        model.times_given("always use tabs") > 0
    });

    let brief = model.wait_for("You take over from a Claude Code session");
    let task = spawned["task"].as_str().unwrap();
    for part in [
        &format!("{task} from lead: first task"),
        "- always use tabs",
        "It ran Write",
        "Git branch: main",
        "Uncommitted: made.txt",
    ] {
        assert!(brief.has(part), "{part}: {}", brief.newest);
    }
    assert!(
        brief.conversation.contains("workspace-write")
            && !brief.conversation.contains("danger-full-access")
    );
    hears(&world, "lead", "with a fresh codex session");
    idle_pid(&world);
    model.on("wrap up", Reply::shell(format!("hailer done {task} finished")));
    lead(&world, &["send", "--to", "api", "wrap up"]).ok();
    hears(&world, "lead", "finished");

    // A client that does not start gives the name back.
    idle_pid(&world);
    std::fs::remove_file(world.root().join("bin/claude")).unwrap();
    world.link_program("claude", "/bin/false");
    let back = ["respawn", "api", "--client", "claude", "--ignore-cooldown", "--force-busy"];
    let failed = lead(&world, &back).spawn().wait_within(4 * hailer_testkit::PATIENCE).exits(1);
    assert!(failed.stderr.contains("old session has been resumed"), "{failed}");
    let resumed = eventually("the old session", || {
        model.session(&brief.session).requests().pop().filter(|it| it.has("resumed this session"))
    });
    assert!(!resumed.has("You take over"), "{}", resumed.newest);
}

#[test]
fn an_agent_reads_only_its_own_conversation_and_those_that_it_may_watch() {
    let world = crate::world();
    let [api, web] = crate::scene::agents(&world, ["api", "web"]);
    for turn in ["one", "two", "three", "four\nmodel\n\x1b[2J"] {
        api.prompt(turn);
        api.transcript().assistant_step();
        api.stop();
    }
    let _masks = crate::scene::masks();
    let shown = world
        .hailer(["transcript", "api", "-n", "1"])
        .ok()
        .stdout
        .replace(&api.session_id(), "[session]");
    insta::assert_snapshot!(shown, @r"
    api, in claude session [session]; --all adds 3 earlier turns
    user [time]
      four
      model
      \u{1b}[2J
    model [time]
      ok
    model [time]
      ok
    ");
    assert_eq!(api.hailer(["transcript", "api"]).json()["earlier_turns"], 1);
    refused(web.hailer(["transcript", "api"]), "hailer subscribe api");
    refused(web.hailer(["transcript", "api", "--as", "api"]), "did not spawn api");
    let asked = web.hailer(["subscribe", "api"]).json();
    world.hailer(["approve", asked["approval"].as_str().unwrap()]).on_terminal().ok();
    web.hailer(["transcript", "api"]).ok();
}
