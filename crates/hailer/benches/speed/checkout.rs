//! The hook before a tool call, alone and with company, in a repository of 100,000 files.

use hailer_testkit::StandIn;
use serde_json::{Value, json};

use crate::measure;
use crate::processes::Case;

pub fn run() {
    let (files, rounds) = if cfg!(debug_assertions) { (100, 5) } else { (100_000, 500) };
    let world = crate::world();
    let [own, shared] = ["own", "shared"].map(|name| world.folder(name));
    for n in 0..files {
        world.write(shared.join(format!("src/{}/{n}.rs", n / 100)), "old");
    }
    world.write(own.join("src/0/0.rs"), "old");
    let commit = "git init -q && git add . && git -c gc.auto=0 -c user.name=a -c user.email=a@localhost commit -qm first";
    for folder in [&own, &shared] {
        world.shell(commit).cwd(folder).ok();
    }
    let start = |name, folder| StandIn::builder(&world).name(name).cwd(folder).start();
    let (alone, api, web) = (start("alone", &own), start("api", &shared), start("web", &shared));
    let edit = |n: usize| json!({"tool_name": "Edit", "tool_input": {"file_path": format!("src/0/{n}.rs")}});
    let command = |line: &str| json!({"tool_name": "Bash", "tool_input": {"command": line}});
    for n in 1..=50 {
        web.hook("PreToolUse", edit(n));
        world.write(shared.join(format!("src/0/{n}.rs")), "web's");
    }
    let case = |agent: &StandIn, call: Value| {
        let input = agent.hook_input("PreToolUse", call.clone()).to_string();
        Case::new(&agent.hook_command("PreToolUse", call), &input, "")
    };
    let input = alone.hook_input("PreToolUse", edit(0)).to_string();
    let mut cases = [
        ("floor", Case::new(&alone.program(measure::floor_program()), &input, "")),
        ("alone: an edit", case(&alone, edit(0))),
        ("alone: a command", case(&alone, command("cargo test"))),
        ("with company: an edit", case(&api, edit(0))),
        ("with company: a command", case(&api, command("git status && cargo test"))),
        (
            "with company: `git checkout -b`, which must be parsed",
            case(&api, command("git checkout -b fix")),
        ),
    ];
    for _ in 0..rounds {
        cases.iter_mut().for_each(|(_, case)| case.take_turn());
    }
    println!("| The hook before a tool call | Median ms | × floor |\n|---|---|---|");
    for (title, case) in &cases {
        println!("| {title} | {:.2} | {:.2} |", case.median(), case.median() / cases[0].1.median());
    }
    let refused = measure::run(
        &mut api.hook_command("PreToolUse", json!({})).command(),
        &api.hook_input("PreToolUse", command("git reset --hard")).to_string(),
    );
    assert!(refused.stdout.contains("deny"));
    println!("\nRefusing a `git reset --hard` there took {:.0?}.", refused.time);
}
