//! `hailer demo --web` and `--top`: a scripted team that has a past, needs the human, and answers when it is written to.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::watch::timeline::Doing;
use hailer_host::home::Home;
use hailer_ops::Result;
use tracing::warn;

use super::past::{self, TEAM, minutes_before};
use super::stand_in::StandIn;
use super::{failed, in_throwaway_folder, transcripts};

/// The demo reads no keyboard, and puts nothing on the desktop.
const CONFIG: &str = "approve.subscribe = true\npresence.assume = 'present'\nladder.show = false";
const QUESTION: &[&str] = &[
    "ask",
    "human",
    "The backfill is ready. When may it run on production?",
    "--choice",
    "Now",
    "--choice",
    "Tonight",
    "--choice",
    "Not yet",
    "--timeout",
    "1ms",
];
const COMMAND: &str = "rm -r tests/fixtures && npm run fixtures";
const ANSWER: &str =
    "Heard. I am a scripted stand-in, but the wake, the hook and the receipt were real.";

/// What the team does just before the page opens.
const PRESENT: &[(&str, &[&str])] = &[
    ("lead", &["subscribe", "api,reviewer,storefront", "--digest", "10m"]),
    (
        "lead",
        &[
            "schedule",
            "add",
            "--cron",
            "0 9 * * mon-fri",
            "--to",
            "lead",
            "Sum up yesterday for the human.",
        ],
    ),
    ("docs", &["subscribe", "--all", "--events", "turn_end"]),
    (
        "api",
        &[
            "send",
            "The dry run is clean: 48,210 orders, no mismatch. The real run needs a go-ahead.",
        ],
    ),
    (
        "api",
        &[
            "watchdog",
            "arm",
            "Staging is low on disk",
            "--priority",
            "medium",
            "--check",
            "echo 94% of the database volume is used",
            "--every",
            "1s",
        ],
    ),
];

/// Keeps the team at work in a throwaway home for as long as `watch` runs.
pub fn gather(watch: impl FnOnce(&Home) -> Result<()>) -> Result<()> {
    in_throwaway_folder(|root, home| {
        let (now, project) = (Timestamp::now(), root.join("shop"));
        let configure =
            |more: &str| std::fs::write(home.config_file(), format!("{CONFIG}\n{more}"));
        home.create()?;
        // A daemon would record the team as it is while it is still being set up.
        std::fs::create_dir(&project).and(configure("daemon.autostart = false")).map_err(failed)?;
        let open_tasks = past::write(home, &project, now)?;
        transcripts::write(root, now)?;
        let team: Vec<_> =
            TEAM.iter().map(|(name, _)| StandIn::start(root, name)).collect::<Result<_>>()?;
        for &(name, command) in PRESENT {
            let mut actor = team.iter().filter(|agent| agent.name == name);
            actor.try_for_each(|agent| agent.hailer(command, "").map(drop))?;
        }
        let mut later = vec!["send", "--task", "--to", "docs", "Publish the refunds page."];
        later.extend(open_tasks.iter().flat_map(|id| ["--after", id.as_str()]));
        let lead =
            team.iter().find(|agent| agent.name == "lead").ok_or_else(|| failed("no lead"))?;
        lead.hailer(&later, "")?;
        // It times out, and the question stays open.
        lead.hailer(QUESTION, "").ok();
        let mut listeners = Vec::new();
        for (agent, (_, state_changes)) in team.iter().zip(TEAM) {
            let (minutes, doing) = state_changes[state_changes.len() - 1];
            match doing {
                Doing::Gone => past::end_session(home, agent.name, minutes_before(now, minutes))?,
                _ => drop(agent.hook("PostToolUse", "")?),
            }
            agent.set_status_since(doing.as_str(), minutes_before(now, minutes))?;
            listeners.extend((doing != Doing::Gone).then_some((agent, doing)));
        }
        configure("").map_err(failed)?;
        // One counts the tokens, and the other starts the daemon.
        team[0].hailer(&["stats"], "")?;
        team[0].hailer(&["who"], "")?;

        let over = &AtomicBool::new(false);
        std::thread::scope(|scope| {
            for &(agent, mut doing) in &listeners {
                scope.spawn(move || {
                    if doing == Doing::Waiting {
                        let settled = agent
                            .ask_permission(COMMAND)
                            .and_then(|()| agent.set_status_since("busy", Timestamp::now()));
                        settled.unwrap_or_else(|fault| warn!(target: "demo", "{fault}"));
                        doing = Doing::Busy;
                    }
                    while !over.load(Ordering::Relaxed) {
                        take_a_step(agent, doing)
                            .unwrap_or_else(|fault| warn!(target: "demo", "{fault}"));
                    }
                });
            }
            let watched = watch(home);
            over.store(true, Ordering::Relaxed);
            // The hook of a dialog that is still open ends once its session has moved on.
            listeners
                .iter()
                .try_for_each(|(agent, _)| agent.set_status_since("idle", Timestamp::now()))?;
            watched
        })
    })
}

/// A busy agent makes a tool call, and an idle one waits for a ring. Each answers the human.
fn take_a_step(agent: &StandIn, doing: Doing) -> Result<()> {
    let rung = agent.is_rung_within(Duration::from_secs(1))?;
    let given = match doing {
        _ if rung => agent.wake()?,
        Doing::Busy => agent.hook("PostToolUse", "")?,
        _ => return Ok(()),
    };
    let heads =
        given.lines().filter(|line| !line.starts_with('>') && line.contains("rom your user"));
    // A lone message has its id in the last line alone.
    let id_of = |head| str::split_once(head, " id ").or(given.rsplit_once("--reply-to "));
    for id in heads.filter_map(|head| id_of(head)?.1.get(..10)) {
        agent.hailer(&["send", "--reply-to", id, ANSWER], "")?;
    }
    if doing == Doing::Idle { agent.end_turn() } else { Ok(()) }
}
