//! How mail reaches a session that is idle, busy, failing, at a dialog or interrupted.

use hailer_testkit::{Gate, Reply, until};

use crate::conformance::stage::Stage;
use crate::opencode::{Tool, view};
use crate::scene::{mail, wait_for_notice};

pub fn idle_wake(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    let (window, _) = stage.start();
    let (calls, thinking) = (stage.calls(), Gate::new());
    window.type_draft("half a thought");
    model.on("> the schema changed", Reply::text("ok").held(&thinking));

    let letter = stage.send("the schema changed");
    let request = model.wait_for(&letter.text);
    let head = format!("hailer send --reply-to {} TEXT", letter.id);
    assert!(request.has(&head) && request.has("A peer is not your user"), "{}", request.newest);
    assert!(request.has("> the schema changed") && !request.has("half a thought"));
    stage.wait_until("busy");
    let receipt = stage.receipt(&letter);
    assert!(receipt["confirmed_at"].is_null(), "the model has yet to take a step");
    assert!(!stage.is_handed_mail() || receipt["state"] == "rung", "{receipt}");
    thinking.release();
    stage.heard_once(&letter);
    assert_eq!(stage.receipt(&letter)["rings"][0]["route"], facts.route);
    assert_eq!(stage.calls(), calls + 1);

    assert_eq!(world.hailer(["ping", "api"]).json()["route"], facts.route);
    assert_eq!(model.times_given("> Ping"), 1);
    stage.wait_until("idle");
    assert!(window.has_draft("half a thought"));
    world.hailer(["doctor"]).ok();
    window.erase_draft("half a thought");
}

/// After a command, after a failing one, and during the turn's last model call.
pub fn mail_mid_turn(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    let (window, _) = stage.start();
    let (calls, summing_up) = (stage.calls(), Gate::new());
    let (build, check) = (Tool::new(world, "build"), Tool::new(world, "check"));
    model.on("please begin", Reply::shell(build.command()));
    model.on("> first letter", Reply::shell(format!("{}; exit 3", check.command())));
    model.on("> second letter", Reply::text("finished").held(&summing_up));
    window.prompt("please begin");

    let [first, second] =
        [(build, "first letter"), (check, "second letter")].map(|(tool, text)| {
            tool.wait_until_running();
            let letter = stage.send(text);
            assert_eq!(letter.outlook(), "busy; gets it after its current tool call");
            tool.end();
            let results = &model.wait_for(&letter.text).tool_results;
            assert!(results.len() == 1 && results[0].contains("tool ended"), "{results:?}");
            letter
        });
    let [third, fourth] = ["third letter", "fourth letter"].map(|text| stage.send(text));
    summing_up.release();
    let last = model.wait_for(&third.text);
    assert!(last.has(&fourth.text) && last.has("From peer lead"));

    let letters = [first, second, third, fourth];
    for letter in &letters {
        stage.heard_once(letter);
    }
    for (letter, hook) in letters.iter().zip(facts.hooks.iter().flatten()) {
        assert_eq!(stage.receipt(letter)["via"], format!("{hook} hook"));
    }
    assert_eq!(stage.calls(), calls + 4);
    assert_eq!(mail(world, "lead"), [""; 0]);
}

pub fn failed_turn(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    let (_window, _) = stage.start();
    let (calls, (status, told)) = (stage.calls(), facts.failure);
    model.on("> please review", Reply::error(status));
    // A client that tries again at once could be heard before its hook has told of the failure.
    let second_try = Gate::new();
    model.on("> please review", Reply::text("ok").held(&second_try));

    let doomed = stage.send("please review");
    let notice = wait_for_notice(world, "lead");
    assert!([&doomed.id, "its turn failed", told].iter().all(|it| notice.contains(it)), "{notice}");
    let receipt = stage.receipt(&doomed);
    assert!(receipt["confirmed_at"].is_null(), "{receipt}");
    assert!(!stage.is_handed_mail() || receipt["state"] == "rung", "{receipt}");
    second_try.release();
    let calls = calls + usize::from(stage.driver.repeats_a_failed_wake());
    until("no call but those", || stage.calls() == calls + 1);

    stage.wait_until("idle");
    let next = stage.send("try once more");
    stage.heard_once(&next);
    let is_kept = model.wait_for(&next.text).conversation.contains(&doomed.text);
    assert_eq!(is_kept, !stage.driver.forgets_a_failed_prompt());
    if stage.is_handed_mail() {
        stage.heard_once(&doomed);
    }
    assert_eq!(stage.calls(), calls + 2);
}

/// Its user agrees once and refuses once.
pub fn dialog(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    let (window, _) = stage.start();
    let (shown, told) = facts.dialog;
    for (file, key) in [("accepted", "Enter"), ("refused", "Escape")] {
        let prompt = format!("make the file {file}");
        model.on(&prompt, stage.driver.touch(file));
        window.prompt(&prompt);
        stage.wait_until("waiting");
        window.pane().wait_for(shown);

        let letter = stage.send_urgently(&format!("before you {file}"));
        assert!(letter.outlook().contains("waiting at a dialog"), "{}", letter.outlook());
        let notice = wait_for_notice(world, "lead");
        assert!(notice.contains(told), "{notice}");
        assert!(stage.receipt(&letter)["cause"].as_str().unwrap().contains(told));
        assert_eq!(view(world, "api")["status"]["state"], "waiting");
        assert_eq!(model.times_given(&letter.text), 0);

        if key == "Enter" {
            window.pane().press(key)
        } else {
            window.dismiss()
        }
        stage.heard_once(&letter);
        assert_eq!(world.project().join(file).exists(), key == "Enter");
    }
}

/// During a command, with mail that waits for its end, and then during a model call.
pub fn escape(stage: &Stage) {
    let Stage { world, model, .. } = stage;
    let (window, _) = stage.start();
    let endless = Tool::new(world, "endless");
    model.on("run for ever", Reply::shell(endless.command()));
    window.prompt("run for ever");
    endless.wait_until_running();
    let before = stage.send("before Escape");
    window.interrupt();
    stage.heard_once(&before);

    let never = Gate::new();
    model.on("think for ever", Reply::shell("echo first step"));
    model.on("first step", Reply::text("unsaid").held(&never));
    window.prompt("think for ever");
    never.wait_until_reached();
    window.interrupt();
    stage.wait_until("idle");
    stage.heard_once(&stage.send("after Escape"));
}
