//! `doctor --self-test`.

use serde_json::Value;

use crate::presence::program;

fn level_of<'a>(report: &'a Value, area: &str) -> &'a Value {
    let mut checks = report["checks"].as_array().unwrap().iter();
    &checks.find(|check| check["area"] == area).unwrap_or_else(|| panic!("{report}"))["level"]
}

#[test]
fn it_tries_every_facility_and_leaves_nothing_behind() {
    let world = crate::world();
    let Some(_) = world.tmux() else { return };
    let report = world.hailer(["doctor", "--self-test"]).json();
    for area in ["process", "variables", "files", "port", "script", "tmux", "mail", "daemon"] {
        assert_eq!(level_of(&report, area), "ok", "{area} in {report}");
    }
    assert!(!world.hailer_home().exists());
    assert_eq!(std::fs::read_dir(world.root().join("tmp")).unwrap().count(), 0);
}

#[test]
fn a_broken_facility_is_a_fault_that_names_no_folder_or_secret() {
    let world = crate::world();
    program(&world, "tmux", r#"echo "broken in $HOME for $API_KEY" >&2; exit 1"#);
    let run = world.hailer(["doctor", "--self-test", "--json"]).env("API_KEY", "hunter2");
    let outcome = run.run().exits(1);
    let report = outcome.json_lines().remove(0);
    assert!(level_of(&report, "tmux") == "fault" && level_of(&report, "mail") == "ok", "{report}");
    assert!(outcome.stdout.contains("broken in TMP for"), "{report}");
    assert!(!outcome.stdout.contains("hunter2"));
    assert!(!outcome.stdout.contains(world.root().to_str().unwrap()));
}
