//! The real binary, killed or given a full disk at each of its steps in turn. `hailer-faults` says what a step is.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use hailer_testkit::{PATIENCE, Run, Sealed};
use serde_json::json;

use crate::scene::{NO_DAEMON, agents, script_name};
use crate::upkeep::{count, damage};

struct Fault<'a> {
    world: &'a Sealed,
    kind: &'static str,
    step: u32,
}

struct Ended {
    code: Option<i32>,
    stdout: String,
}

impl Fault<'_> {
    fn mark(&self) -> PathBuf {
        self.world.root().join("struck")
    }

    fn has_struck(&self) -> bool {
        self.mark().exists()
    }

    /// A text that no other step has.
    fn text(&self) -> String {
        format!("{} at {}.", self.kind, self.step)
    }

    fn command(&self, run: &Run) -> Command {
        let library = std::env::current_exe().unwrap().with_file_name("libhailer_faults.so");
        let mut command = run.command();
        command.env("LD_PRELOAD", library).env(self.kind, self.step.to_string());
        command.env("FAULT_MARK", self.mark());
        command
    }

    /// A command that is not killed either succeeds or says why not.
    fn run(&self, run: &Run, stdin: Stdio) -> Ended {
        let output = self.command(run).stdin(stdin).output().unwrap();
        let (code, said) = (output.status.code(), String::from_utf8_lossy(&output.stderr));
        let explained = code == Some(1) && said.contains("error: ") && said.contains("hint: ");
        let excused = if self.kind == "FAULT_KILL" { code.is_none() } else { explained };
        assert!(code == Some(0) || excused && self.has_struck(), "{} {code:?} {said}", self.text());
        Ended { code, stdout: String::from_utf8_lossy(&output.stdout).into() }
    }
}

/// Has `check` try each step with each fault, until a run ends before its fault is due.
fn sweep(world: &Sealed, mut check: impl FnMut(&Fault)) {
    if !cfg!(all(target_os = "linux", target_env = "gnu")) {
        return eprintln!("faults are injected on Linux only");
    }
    for kind in ["FAULT_KILL", "FAULT_FULL"] {
        let mut fault = Fault { world, kind, step: 0 };
        while fault.step == 0 || fs::remove_dir(fault.mark()).is_ok() {
            fault.step += 1;
            check(&fault);
        }
        assert!(fault.step > 5, "the faults were not injected");
        println!("{kind}: {} steps", fault.step - 1);
    }
}

fn output(run: &Run, stdin: Stdio) -> String {
    let output = run.command().stdin(stdin).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn ok(run: &Run) -> String {
    output(run, Stdio::null())
}

fn assert_sound(world: &Sealed) {
    assert_eq!(count(world, "pragma_integrity_check WHERE integrity_check != 'ok'"), 0);
}

#[test]
fn a_send_is_whole_or_absent_and_what_was_stored_reaches_the_next_hook() {
    let world = crate::world();
    world.config(&format!("{NO_DAEMON}\n[budget]\nshort_limit = 999\nlong_limit = 999"));
    let [reader] = agents(&world, ["reader"]);
    let input = world.write("input", reader.hook_input("PostToolUse", json!({})).to_string());
    let hook = reader.hook_command("PostToolUse", json!({}));
    sweep(&world, |fault| {
        let text = fault.text();
        // Between turns it is rung, which takes steps of its own.
        let sent = fault.run(&world.hailer(["send", "--to", "reader", &text]), Stdio::null());
        let stored = count(&world, &format!("messages WHERE text = '{text}'"));
        assert!(stored == 1 || sent.code != Some(0), "{text} was acknowledged and is not stored");
        assert!(stored == 0 || sent.code != Some(1), "{text} was refused and is stored");
        assert!(count(&world, "timers WHERE job = 'tend'") >= stored, "{text} has no timer");
        let given = output(&hook, File::open(&input).unwrap().into());
        assert_eq!(given.matches(&text).count() as i64, stored, "{text}");
    });
    assert_sound(&world);
}

#[test]
fn a_hook_loses_no_mail_and_never_fails() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [reader] = agents(&world, ["reader"]);
    reader.prompt("work");
    let input = world.write("input", reader.hook_input("PostToolUse", json!({})).to_string());
    let (hook, input) =
        (reader.hook_command("PostToolUse", json!({})), || File::open(&input).unwrap().into());
    sweep(&world, |fault| {
        ok(&world.hailer(["send", "--to", "reader", &fault.text()]));
        let first = fault.run(&hook, input());
        assert_ne!(first.code, Some(1), "{}", fault.text());
        let given = first.stdout + &output(&hook, input());
        assert!(given.contains(&fault.text()), "{} was lost", fault.text());
    });
    assert_sound(&world);
}

#[test]
fn a_wait_loses_no_mail() {
    let world = crate::world();
    world.config(NO_DAEMON);
    script_name(&world, "reader");
    sweep(&world, |fault| {
        ok(&world.hailer(["send", "--to", "reader", &fault.text()]));
        let first = fault.run(&world.hailer(["wait", "--as", "reader"]), Stdio::null());
        let given = first.stdout + &ok(&world.hailer(["read", "--as", "reader"]));
        assert!(given.contains(&fault.text()), "{} was lost", fault.text());
    });
    assert_sound(&world);
}

#[test]
fn unheard_mail_is_reported_once_wherever_the_daemon_stops() {
    let world = crate::world();
    world.config("daemon.autostart = false\nmail.deadline = '1ms'");
    script_name(&world, "gone");
    let daemon = world.hailer(["daemon", "run"]);
    let notices = |fault: &Fault| {
        count(&world, &format!("messages WHERE kind = 'notice' AND text LIKE '%{}%'", fault.text()))
    };
    let run_until = |mut command: Command, done: &dyn Fn() -> bool| {
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let start = std::time::Instant::now();
        while !done() && start.elapsed() < PATIENCE {
            std::thread::sleep(std::time::Duration::from_millis(3));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
    };
    sweep(&world, |fault| {
        ok(&world.hailer(["send", "--to", "gone", &fault.text()]));
        // The sender's head start would only make this slow.
        crate::upkeep::store(&world)
            .execute("UPDATE timers SET due_at = 0 WHERE job = 'tend'", [])
            .unwrap();
        run_until(fault.command(&daemon), &|| fault.has_struck() || notices(fault) > 0);
        run_until(daemon.command(), &|| notices(fault) > 0);
        assert_eq!(notices(fault), 1, "{}", fault.text());
    });
    assert_eq!(
        count(&world, "messages WHERE kind = 'notice'"),
        count(&world, "messages WHERE kind = 'chat'")
    );
    assert_sound(&world);
}

#[test]
fn a_store_whose_migration_was_cut_off_is_made_by_the_next_command() {
    let world = crate::world();
    sweep(&world, |fault| {
        fs::remove_dir_all(world.hailer_home()).ok();
        fault.run(&world.hailer(["rooms"]), Stdio::null());
        assert!(ok(&world.hailer(["rooms"])).contains("general"), "{}", fault.text());
        assert_sound(&world);
    });
}

#[test]
fn settings_are_as_before_or_as_after_wherever_setup_stops() {
    const BEFORE: &str = "{\n  \"description\": \"mine\"\n}\n";
    let world = crate::world();
    let setup = world.hailer(["setup", "--client", "codex"]);
    let reset = || {
        fs::remove_dir_all(world.home()).unwrap();
        world.write("home/.codex/hooks.json", BEFORE)
    };
    let settings = reset();
    let settings = || fs::read_to_string(&settings).unwrap();
    ok(&setup);
    let after = settings();
    sweep(&world, |fault| {
        reset();
        fault.run(&setup, Stdio::null());
        assert!([BEFORE, &after].contains(&settings().as_str()), "{}", fault.text());
        ok(&setup);
        assert_eq!(settings(), after, "{}", fault.text());
    });
}

#[test]
#[ignore = "takes a minute; scripts/simulate runs it"]
fn a_repair_that_was_cut_off_is_finished_by_the_next() {
    let world = crate::world();
    sweep(&world, |fault| {
        fs::remove_dir_all(world.hailer_home()).ok();
        world.config(NO_DAEMON);
        ok(&world.hailer(["register", "reader"]));
        ok(&world.hailer(["send", "--to", "reader", "still here"]));
        damage(&world, "wakes");
        fault.run(&world.hailer(["repair"]), Stdio::null());
        ok(&world.hailer(["repair"]));
        assert!(
            ok(&world.hailer(["read", "--as", "reader"])).contains("still here"),
            "{}",
            fault.text()
        );
        assert_eq!(count(&world, "messages WHERE text LIKE 'Repaired:%'"), 1, "{}", fault.text());
    });
}
