//! `hailer config set`, and the flags that listings share.

use insta::assert_snapshot;

use crate::scene::{agents, said, texts};

#[test]
fn a_setting_is_checked_and_written_and_the_files_comments_stay() {
    let world = crate::world();
    world.config("# mine\nwake.rings = 3\n\n[mail]\n# patient\ndeadline = '5m' # for now\n");
    let set = |key, value| said(world.hailer(["config", "set", key, value]));
    let changes = [
        ("mail.deadline", "10m"),
        ("wake.confirm", "'30s'"),
        ("checkouts.guard", "false"),
        ("sip.ring", "123"),
        ("flags.claude", "--model 'big one'"),
        ("mail.deadline", "soon"),
        ("mail.dedline", "1m"),
        ("wake.rings", "0"),
    ];
    assert_snapshot!(changes.map(|(key, value)| set(key, value)).concat(), @r#"
    mail.deadline = "10m"
    wake.confirm = "30s"
    checkouts.guard = false
    sip.ring = "123"
    flags.claude = ["--model", "big one"]
    error: 'soon' will not do for mail.deadline; nothing was changed
    hint: it must be a duration above zero, in quotes: "500ms", "90s", "5m" or "2h"
    [exit 1]
    error: there is no setting 'mail.dedline'; nothing was changed
    hint: did you mean 'mail.deadline'? `hailer config` lists them
    [exit 1]
    error: '0' will not do for wake.rings; nothing was changed
    hint: it must be a whole number from 1 to 1000000000, with no quotes
    [exit 1]
    "#);
    assert_snapshot!(said(world.hailer(["config", "unset", "checkouts.guard"])), @"checkouts.guard = true");
    assert_snapshot!(std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap(), @r#"
    # mine
    wake.rings = 3
    wake.confirm = '30s'

    [mail]
    # patient
    deadline = "10m" # for now

    [checkouts]

    [sip]
    ring = "123"

    [flags]
    claude = ["--model", "big one"]
    "#);
    let [api] = agents(&world, ["api"]);
    assert!(
        said(api.hailer(["config", "set", "approve.subscribe", "true"])).contains("only the human")
    );
}

#[test]
fn the_only_setting_can_be_unset_and_a_bad_value_mended() {
    let world = crate::world();
    world.config("push.text = 'no'\n");
    world.hailer(["config", "set", "push.text", "false"]).ok();
    world.hailer(["who"]).ok();
    assert_eq!(said(world.hailer(["config", "unset", "push.text"])), "push.text = true\n");
    assert_eq!(world.hailer(["who"]).ok().stderr, "");
}

#[test]
fn listings_take_a_count_and_an_age() {
    let world = crate::world();
    let old =
        world.write("old.jsonl", r#"{"ts":"2020-01-01T00:00:00Z","from":"a","msg":"note zero"}"#);
    world.hailer(["send", "note one"]).ok();
    world.hailer(["import", "--room", "project"]).arg(old).ok();
    world.hailer(["send", "note two"]).ok();
    for command in [&["log"][..], &["peek", "project"], &["search", "note"]] {
        let count = |options: &[&str]| texts(&world.hailer(command).args(options).json()).len();
        assert_eq!(
            [count(&[]), count(&["-n", "1"]), count(&["--since", "1h"])],
            [3, 1, 2],
            "{command:?}"
        );
    }
    for command in ["events", "runs", "tasks"] {
        world.hailer([command, "-n", "1", "--since", "1h"]).ok();
        assert!(said(world.hailer([command, "--since", "whenever"])).contains("whenever"));
    }
}
