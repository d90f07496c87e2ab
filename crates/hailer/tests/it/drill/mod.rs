//! The night drill: a real lead and four real workers meet every kind of trouble, and the only human is a phone.
//! `scripts/drill` runs it by seed.

mod team;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hailer_testkit::{Claude, Codex, Model, Ntfy, Sealed, Tmux, eventually_within, kill};
use serde_json::{Value, json};
use team::Mishap::{
    self, Crash, Dialog, FailingCheck, Hang, Limit, Overload, Question, Reboot, Typo,
};
use team::{Stop, Team};

use crate::night::repository;

/// The waits of a night, shortened. A deadline is its wait and the `slack` of a machine that is running five clients.
const LIMIT: Duration = Duration::from_secs(5);
const BACKOFF: Duration = Duration::from_secs(2);
const SILENCE: Duration = Duration::from_secs(40);

fn wait_for(mishap: Mishap) -> Duration {
    match mishap {
        Limit => LIMIT,
        Overload => BACKOFF,
        Hang => SILENCE,
        _ => Duration::ZERO,
    }
}

struct Night<'world> {
    world: &'world Sealed,
    tmux: Tmux,
    ntfy: Ntfy,
    topic: String,
    team: Arc<Mutex<Team>>,
    /// The ids of the pushes that the phone has seen.
    seen: BTreeSet<String>,
    /// Those that only the human could settle, and the others.
    pushes: (usize, Vec<String>),
    down: Option<(Instant, Instant)>,
}

impl Night<'_> {
    fn team(&self) -> std::sync::MutexGuard<'_, Team> {
        self.team.lock().unwrap()
    }

    /// Allows each dialog, and passes a fault of the config on to the lead.
    fn look_at_phone(&mut self) {
        for push in self.ntfy.pushes(&self.topic) {
            let text = format!("{} {}", push["title"], push["message"]);
            if !self.seen.insert(push["id"].to_string()) {
                continue;
            } else if push["actions"][0]["label"] == "Allow" {
                self.team().end(None, &[Dialog]);
                self.ntfy.press(&push, "Allow");
            } else if text.contains("config.toml") {
                self.team().end(None, &[Typo]);
                self.ntfy.write(&self.topic, "@lead mend the config");
            } else {
                // The rest are the answers to what the phone did.
                let is_answer =
                    [": allowed", "Sent to ", "settled"].iter().any(|it| text.contains(it));
                self.pushes.1.extend((!is_answer).then_some(text));
                continue;
            }
            self.pushes.0 += 1;
        }
    }

    /// Brings about what no model can.
    fn strike(&mut self) {
        let due = {
            let mut team = self.team();
            let is_open = |it: &Stop| it.ended_at.is_none() && it.mishap == Typo;
            // The scripted lead could not tell how far a command of its own had come.
            let may_reboot =
                team.ids.len() == 5 && !team.stops.iter().any(is_open) && !self.has_typo();
            let is_due = |it: &&mut Stop| {
                !it.is_struck
                    && (matches!(it.mishap, Crash | Typo) || (it.mishap == Reboot && may_reboot))
            };
            team.stops.iter_mut().find(is_due).map(|stop| {
                (stop.is_struck, stop.at) = (true, Instant::now());
                stop.clone()
            })
        };
        let Some(Stop { mishap, worker, at, .. }) = due else { return };
        match mishap {
            Crash => {
                let plan = [
                    "respawn",
                    &format!("w{worker}"),
                    "--dry-run",
                    "--force-busy",
                    "--ignore-cooldown",
                    "--json",
                ];
                let pid = || self.world.hailer(plan).run().json()["old_pid"].as_u64();
                kill(eventually_within(4 * hailer_testkit::PATIENCE, "the worker's process", pid)
                    as u32);
            }
            Typo => {
                let file = self.world.hailer_home().join("config.toml");
                self.world
                    .write(&file, format!("oops = \n{}", std::fs::read_to_string(&file).unwrap()));
            }
            _ => {
                self.tmux = self.tmux.reboot(self.world);
                let respawn = self.world.hailer(["respawn", "--all", "--resume"]).on_terminal();
                let back = respawn.spawn().wait_within(20 * hailer_testkit::PATIENCE).ok();
                assert_eq!(back.stdout.matches("with its conversation").count(), 5, "{back}");
                self.down = Some((at, Instant::now()));
                let mut team = self.team();
                team.stops.retain(|it| it.ended_at.is_some() || it.at > at || it.mishap == Reboot);
                team.end(None, &[Reboot]);
            }
        }
    }

    fn has_typo(&self) -> bool {
        std::fs::read_to_string(self.world.hailer_home().join("config.toml"))
            .is_ok_and(|it| it.starts_with("oops"))
    }

    /// How long a stop lasted while the machine was up.
    fn length(&self, stop: &Stop) -> Duration {
        let end = stop.ended_at.unwrap_or_else(|| panic!("nobody was told of {stop:?}"));
        let down = self.down.filter(|_| stop.mishap != Reboot);
        end - stop.at
            - down.map_or(Duration::ZERO, |(from, to)| {
                to.min(end).saturating_duration_since(from.max(stop.at))
            })
    }
}

fn drill(seed: u64, mut mishaps: Vec<Mishap>, slack: Duration) {
    let world = crate::world();
    let model = Model::start(&world);
    let (Some(tmux), Some(ntfy)) = (world.tmux(), Ntfy::start(&world, "")) else { return };
    let (Some(claude), Some(codex)) = (Claude::find(&world, &model), Codex::find(&world, &model))
    else {
        return;
    };
    tmux.make_usual(&world);
    claude.for_spawning();
    repository(&world);
    let silence = if mishaps.contains(&Hang) { SILENCE } else { Duration::from_secs(900) };
    world.config(&format!(
        "supervise.limit_retry = '{LIMIT:?}'\nrespawn.backoff = '{BACKOFF:?}'\nevents.stalled_after = '{silence:?}'\n\
         events.round = '5s'\nladder.confirm = '1s'\nspawn.timeout = '170s'\nflags.claude = ['--permission-mode', 'manual', '--allowedTools', 'Bash']\n"
    ));
    world.hailer(["setup"]).ok();
    codex.trust_hooks();
    codex.for_spawning();
    world.hailer(["notify", "setup", "--server", &ntfy.url()]).on_terminal().stdin("y\n").ok();
    let config = std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();
    let topic =
        config.split(['"', '/']).find(|part| part.starts_with("hailer-")).unwrap().to_owned();
    let seen = ntfy.pushes(&topic).iter().map(|it| it["id"].to_string()).collect();

    let (mut random, mut team) = (fastrand::Rng::with_seed(seed), Team::default());
    (team.home, team.worktrees) = (world.hailer_home(), world.root().join("project.worktrees"));
    team.clients = [
        "claude",
        "codex",
        ["claude", "codex"][random.usize(..2)],
        ["claude", "codex"][random.usize(..2)],
    ];
    random.shuffle(&mut team.clients);
    random.shuffle(&mut mishaps);
    mishaps.iter().for_each(|&mishap| team.mishaps[random.usize(..5)].push_back(mishap));
    eprintln!("seed {seed}: workers {:?}, parts {:?}", team.clients, team.mishaps);
    let team = Arc::new(Mutex::new(team));
    let scripted = team.clone();
    model.script(move |request| scripted.lock().unwrap().answer(request));

    let start = Instant::now();
    world.hailer(["away"]).ok();
    let spawn = world.hailer(["spawn", "lead", "--prompt", "Have the five parts built"]);
    spawn.on_terminal().spawn().wait_within(4 * hailer_testkit::PATIENCE).ok();
    let mut night =
        Night { world: &world, tmux, ntfy, topic, team, seen, pushes: (0, Vec::new()), down: None };
    let (mut looked, mut left) = (Instant::now(), Value::Null);
    eventually_within(12 * slack, "the morning", || {
        night.look_at_phone();
        night.strike();
        std::thread::sleep(Duration::from_millis(200));
        // The last task may be done before its typo is.
        let has_typo =
            night.team().stops.iter().any(|it| it.mishap == Typo && it.ended_at.is_none());
        if has_typo || night.team().results.len() < 5 || looked.elapsed() < Duration::from_secs(1) {
            return None;
        }
        // All that may be left is the lead's report, which is mail.
        let needs = world.hailer([""; 0]).json()["needs_human"].take();
        if needs != left {
            eprintln!("left: {needs}");
        }
        (looked, left) = (Instant::now(), needs);
        let is_clear = left.as_array().unwrap().iter().all(|it| it["matter"] == "mail");
        (is_clear && world.hailer(["tasks"]).json()["tasks"] == json!([])).then_some(())
    });
    night.look_at_phone();

    let exported = world.hailer(["export"]).ok().json_lines();
    let closings = exported.iter().filter(|it| it["kind"] == "done" || it["kind"] == "failed");
    let mut closings: Vec<_> = closings.map(|it| it["text"].as_str().unwrap()).collect();
    closings.sort_unstable();
    assert_eq!(closings[0], "All five are built");
    assert_eq!(
        closings[1..],
        (0..5).map(|part| format!("Part {part} is built")).collect::<Vec<_>>()
    );
    assert_eq!(night.pushes.1, [""; 0], "these needed no human");
    let (stops, informed) = {
        let team = night.team();
        assert!(team.mishaps.iter().all(|it| it.is_empty()));
        (team.stops.clone(), team.informed.len())
    };
    assert_eq!(informed, 5, "a task came without the results before it");
    let mut figures = json!({"seed": seed, "seconds": start.elapsed().as_secs(), "pushes": night.pushes.0, "model_calls": model.requests().len()});
    for stop in &stops {
        let length = night.length(stop);
        assert!(
            stop.mishap == Reboot || length <= wait_for(stop.mishap) + slack,
            "{stop:?} went untold for {length:?}"
        );
        figures[format!("{:?}", stop.mishap)] = json!((length.as_secs_f64() * 10.0).round() / 10.0);
    }
    println!("drill {figures}");
}

/// It leaves out the hang, which is mostly waiting, and allows for other tests that run beside it.
#[test]
fn a_short_night() {
    drill(
        1,
        vec![Dialog, Question, Limit, Overload, Crash, FailingCheck, Typo, Reboot],
        Duration::from_secs(90),
    );
}

#[test]
#[ignore = "scripts/drill runs it"]
fn a_whole_night() {
    let seed = std::env::var("HAILER_DRILL_SEED").map_or(1, |seed| seed.parse().expect("a number"));
    drill(
        seed,
        vec![Dialog, Question, Limit, Overload, Crash, Hang, FailingCheck, Typo, Reboot],
        Duration::from_secs(30),
    );
}
