//! A captured environment is in no backup or output, and goes once it is not needed.

use std::fs;
use std::path::Path;

use hailer_testkit::{Sealed, until};

use crate::human_scene::{notifier, wait_for_page};
use crate::scene::said;

const KEY: &str = "made-up-cloud-key";

fn files_with_key(world: &Sealed, folder: &Path) -> String {
    world.program("grep").args(["-rl", "-D", "skip", KEY]).arg(folder).run().stdout
}

#[test]
fn a_backup_holds_no_environment_and_says_what_it_holds_and_lacks() {
    let world = crate::world();
    world.config(&format!(
        "watchdog.every = '200ms'\n{}",
        notifier("webhook", "http://127.0.0.1:9/x")
    ));
    let exported = |args: &[&str]| world.hailer(args).env("CLOUD_KEY", KEY).ok();
    for check in ["test -e go", r#"test -z "$CLOUD_KEY""#] {
        exported(&["watchdog", "arm", "job", "--priority", "low", "--check", check]);
    }
    exported(&["wake", "bot", "--cmd", r#"echo "key: ${CLOUD_KEY}""#]);
    // As the first release wrote them, with a launch and a write that were cut short.
    for folder in ["checks", "workers"] {
        for file in fs::read_dir(world.hailer_home().join(folder)).unwrap().flatten() {
            let text = fs::read_to_string(file.path()).unwrap();
            fs::write(file.path(), text.replace(r#","lost":null"#, "")).unwrap();
        }
    }
    world.write("hailer/launches/api.ticket", KEY);
    world.write("hailer/launches/.tmpAb12Cd", KEY);

    let folder = world.root().join("backup");
    let told = said(world.hailer(["backup"]).arg(&folder));
    assert_eq!(files_with_key(&world, &folder), "");
    for line in ["notifier 1 (webhook): its url", "watchdog retarget w2", "hailer wake bot"] {
        assert!(told.contains(line), "{told}");
    }
    for command in ["export", "doctor", "config", "watchdog", "who", "runs"] {
        assert!(!said(world.hailer([command, "--json"])).contains(KEY), "{command}");
    }
    assert!(!world.logs().contains(KEY));

    world.hailer(["daemon", "stop"]).ok();
    fs::remove_dir_all(world.hailer_home()).unwrap();
    fs::rename(folder, world.hailer_home()).unwrap();
    assert!(said(world.hailer(["doctor"])).contains("the way to wake bot came from a backup"));
    world.write("project/go", "");
    world.hailer(["who"]).ok();
    wait_for_page(&world, "w1 (job) has fired");
    wait_for_page(&world, "w2 (job) cannot be checked: it uses $CLOUD_KEY");
    world.hailer(["wake", "bot"]).env("CLOUD_KEY", "new").ok();
    crate::scene::script_name(&world, "lead");
    assert!(said(world.hailer(["--as", "lead", "ask", "bot", "which?"])).contains("key: new"));
    assert!(!said(world.hailer(["doctor"])).contains("wake bot"));
}

#[test]
fn the_environment_of_a_watchdog_that_a_sandbox_ends_is_removed() {
    let world = crate::world();
    let arm = ["watchdog", "arm", "job", "--priority", "low", "--check", "false"];
    world.hailer(arm).env("CLOUD_KEY", KEY).ok();
    // A sandbox cannot remove the file, so this copy stands for it.
    let checks = world.hailer_home().join("checks");
    let file = fs::read_dir(&checks).unwrap().next().unwrap().unwrap();
    fs::copy(file.path(), checks.join("left.json")).unwrap();
    world.hailer(["watchdog", "disarm", "w1"]).env("SANDBOX_RUNTIME", "1").ok();
    until("the key to go", || files_with_key(&world, &checks).is_empty());
}

#[test]
fn the_backup_of_a_released_home_holds_none_of_its_environments() {
    let world = crate::released_homes::restore("hub");
    let holders = |folder: &Path| {
        world.program("grep").args(["-rl", "-D", "skip", r#""TMPDIR""#]).arg(folder).run().stdout
    };
    assert!(holders(&world.hailer_home()).contains("checks/"));
    let folder = world.root().join("backup");
    let told = said(world.hailer(["backup"]).arg(&folder));
    assert!(told.contains("link keys") && told.contains("hailer wake echo"), "{told}");
    assert_eq!(holders(&folder), "");
}
