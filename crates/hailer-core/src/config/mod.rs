//! Every threshold, with its key in `config.toml` and its default.

mod caution;
mod edit;
mod notifier;
mod parse;
mod salvage;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

pub use edit::Change;
pub use notifier::NotifierConfig;
pub use parse::{Loaded, parse, parse_over};
use parse::{Setting, Wanted};

use crate::human::presence::Forced;
use crate::{Client, Priority};

const fn secs(n: u64) -> Duration {
    Duration::from_secs(n)
}

const fn mins(n: u64) -> Duration {
    Duration::from_secs(n * 60)
}

/// One key, for listing.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Entry {
    pub key: String,
    /// As it would be written in the file.
    pub value: String,
    pub meaning: String,
}

macro_rules! settings {
    ($(#[doc = $doc:literal] $key:literal => $field:ident: $type:ty = $default:expr,)+) => {
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub struct Config {
            $(#[doc = $doc] pub $field: $type,)+
            /// The `flags.*` keys, by the name of their client.
            pub flags: BTreeMap<&'static str, Vec<String>>,
            /// The `[[notify]]` tables, in order. They hold secrets, so they are never listed.
            pub notifiers: Vec<NotifierConfig>,
            /// Those of the last good file, for when none of the others can be used.
            pub earlier_notifiers: Vec<NotifierConfig>,
        }

        impl Default for Config {
            fn default() -> Self {
                let (flags, notifiers, earlier_notifiers) = Default::default();
                Self { $($field: $default,)+ flags, notifiers, earlier_notifiers }
            }
        }

        impl Config {
            pub fn entries(&self) -> Vec<Entry> {
                let entry = |key: &str, value, meaning: &str| Entry { key: key.into(), value, meaning: meaning.trim().into() };
                let mut all = vec![$(entry($key, self.$field.write(), $doc)),+];
                let place = all.iter().rposition(|it| it.key.starts_with("spawn.")).map_or(0, |last| last + 1);
                all.splice(place..place, Client::all().map(|client| self.flags_entry(client)));
                all
            }

            /// `None` if the key is not known.
            fn set(&mut self, key: &str, value: &toml_edit::Value) -> Option<Result<(), Wanted>> {
                match key {
                    $($key => Some(Setting::read(value).map(|value| self.$field = value)),)+
                    _ => self.set_flags(key, value),
                }
            }
        }
    };
}

impl Config {
    fn keys() -> impl Iterator<Item = &'static str> {
        static ALL: LazyLock<Vec<Entry>> = LazyLock::new(|| Config::default().entries());
        ALL.iter().map(|entry| entry.key.as_str())
    }

    fn flags_entry(&self, client: Client) -> Entry {
        let title = client.profile().title;
        Entry {
            key: format!("flags.{client}"),
            value: self.flags.get(client.as_str()).cloned().unwrap_or_default().write(),
            meaning: format!(
                "The flags of each {title} that hailer starts, as a list of words. Inherited flags override them."
            ),
        }
    }

    fn set_flags(&mut self, key: &str, value: &toml_edit::Value) -> Option<Result<(), Wanted>> {
        let client = Client::all().find(|it| key.strip_prefix("flags.") == Some(it.as_str()))?;
        Some(Setting::read(value).map(|words| {
            self.flags.insert(client.as_str(), words);
            self.flags.retain(|_, words| !words.is_empty());
        }))
    }
}

settings! {
    /// How long directed mail may go undelivered before its sender is told.
    "mail.deadline" => mail_deadline: Duration = mins(2),
    /// How much longer a recipient that is visibly working gets, up to four times the deadline.
    "mail.busy_grace" => mail_busy_grace: Duration = mins(8),
    /// How long a delivery is followed to see whether the model took a step after it.
    "mail.follow" => mail_follow: Duration = mins(60),
    /// The most bytes in one delivery by a hook. Clients cut hook output at 10,000 characters.
    "delivery.hook_bytes" => delivery_hook_bytes: u32 = 9500,
    /// The most bytes of mail that `read` or `wait` gives inside a client or over MCP, as clients cut longer output.
    "delivery.read_bytes" => delivery_read_bytes: u32 = 24_000,
    /// With more unread posts than this, hooks give their count and leave them to `read`.
    "delivery.backlog" => delivery_backlog: u32 = 100,
    /// Whether posts and quiet mail keep a turn from ending, once, while half the wake budget is left and its session has used hailer.
    "delivery.passive_at_stop" => delivery_passive_at_stop: bool = true,
    /// How long an attempt to wake an agent may go unanswered before the next one.
    "wake.confirm" => wake_confirm: Duration = secs(20),
    /// How many attempts to wake an agent are made by one route before the next route is tried.
    "wake.rings" => wake_rings: u32 = 2,
    /// The longest pause between looks at a busy or waiting agent that has mail.
    "wake.recheck" => wake_recheck: Duration = secs(2),
    /// How long a client may take to go idle after its turn has ended.
    "wake.turn_end" => wake_turn_end: Duration = secs(3),
    /// How long a `send` inside a sandbox waits to hear what the daemon did.
    "wake.sandbox_wait" => wake_sandbox_wait: Duration = secs(3),
    /// How long after a person's last key in a pane nothing is typed there.
    "typing.keyboard_quiet" => typing_keyboard_quiet: Duration = secs(20),
    /// How long a screen must stay the same before a line is typed.
    "typing.still" => typing_still: Duration = Duration::from_millis(1500),
    /// The pause between a line and its Enter, which a client would otherwise take as part of the paste.
    "typing.enter_pause" => typing_enter_pause: Duration = secs(1),
    /// How long a client may take to show a typed line, or to take it after Enter.
    "typing.verify" => typing_verify: Duration = secs(3),
    /// The pause before typing is tried again after a guard has objected.
    "typing.retry" => typing_retry: Duration = secs(5),
    /// The least time between two lines typed at one agent.
    "typing.gap" => typing_gap: Duration = secs(30),
    /// How long after an agent's newest mail typing is still tried.
    "typing.give_up" => typing_give_up: Duration = mins(30),
    /// How long the daemon waits for a safe moment to erase a line that it typed and could not submit.
    "typing.tidy" => typing_tidy: Duration = mins(10),
    /// How long `nudge` waits for a person to stop typing and the screen to be still.
    "typing.nudge_wait" => typing_nudge_wait: Duration = secs(30),
    /// The longest that `send`, `status` or the daemon's timers wait for a look at a terminal.
    "typing.glance" => typing_glance: Duration = Duration::from_millis(500),
    /// Wakes allowed for one agent in the short window.
    "budget.short_limit" => budget_short_limit: u32 = 20,
    /// The short window.
    "budget.short_window" => budget_short_window: Duration = mins(10),
    /// Wakes allowed for one agent in the long window.
    "budget.long_limit" => budget_long_limit: u32 = 60,
    /// The long window.
    "budget.long_window" => budget_long_window: Duration = mins(60),
    /// This many holds with no prompt from a person between, and the last stays until the human lifts it.
    "budget.holds" => budget_holds: u32 = 3,
    /// After this many messages back and forth between agents, with no human input and no task closed, you are told. At twice as many, their mail is held.
    "budget.exchange" => budget_exchange: u32 = 50,
    /// How long an agent counts as busy or waiting after its last hook, if its client reports no status.
    "status.stamp_life" => status_stamp_life: Duration = secs(180),
    /// How many of the newest events the log keeps.
    "events.keep" => events_keep: u32 = 20_000,
    /// How long a turn or background task may show no life before it counts as stalled.
    "events.stalled_after" => events_stalled_after: Duration = mins(15),
    /// How long an agent may be idle before `idle` is logged.
    "events.idle_after" => events_idle_after: Duration = mins(30),
    /// How often the daemon reads the status and record of an agent that nobody watches.
    "events.round" => events_round: Duration = secs(60),
    /// How often it does so for an agent that is watched.
    "events.poll" => events_poll: Duration = secs(2),
    /// How often it looks at the screen of an idle agent, while a watch or subscription wants that.
    "events.screens" => events_screens: Duration = secs(60),
    /// How long a name that hailer made up stays in use after its session has gone.
    "names.keep" => names_keep: Duration = mins(60),
    /// How far back the timeline and `stats` look by default.
    "timeline.window" => timeline_window: Duration = mins(180),
    /// How long the record of when each agent was busy, idle, waiting or gone is kept.
    "timeline.keep" => timeline_keep: Duration = mins(7 * 24 * 60),
    /// How many messages the live page shows at a time.
    "web.messages" => web_messages: u32 = 50,
    /// How many messages an open room shows before it drops the oldest from view.
    "web.live_messages" => web_live_messages: u32 = 300,
    /// The least time between two updates of the live page.
    "web.gap" => web_gap: Duration = Duration::from_millis(150),
    /// How often the live page reads the screen of an agent that works.
    "web.screen" => web_screen: Duration = secs(1),
    /// The client that `spawn` starts for a caller who is in none and names none.
    "spawn.client" => spawn_client: Client = Client::usual(),
    /// The longest chain of agents that spawn one another.
    "spawn.depth" => spawn_depth: u32 = 3,
    /// How long a client that was started may take to get its name.
    "spawn.timeout" => spawn_timeout: Duration = secs(90),

    /// How long after one respawn of a name the next by hand is refused.
    "respawn.cooldown" => respawn_cooldown: Duration = mins(5),
    /// How long a client gets between SIGTERM and SIGKILL.
    "respawn.kill_after" => respawn_kill_after: Duration = secs(5),
    /// How long an agent that respawns or stops itself gets to end its turn.
    "respawn.grace" => respawn_grace: Duration = secs(30),
    /// The pause between the first automatic restart and the second. It doubles each time.
    "respawn.backoff" => respawn_backoff: Duration = secs(10),
    /// After this many automatic restarts within the window, hailer gives up and says so.
    "respawn.loop_limit" => respawn_loop_limit: u32 = 3,
    /// The window of a crash loop.
    "respawn.loop_window" => respawn_loop_window: Duration = mins(15),
    /// How long `supervise` lasts without `--until`.
    "supervise.lasts" => supervise_lasts: Duration = mins(12 * 60),
    /// The most restarts of one supervision without `--max-restarts`.
    "supervise.max_restarts" => supervise_max_restarts: u32 = 10,
    /// How long after a usage limit resets a supervised agent is woken.
    "supervise.margin" => supervise_margin: Duration = secs(60),
    /// How long after a usage limit that names no time a supervised agent is woken.
    "supervise.limit_retry" => supervise_limit_retry: Duration = mins(30),
    /// Whether hailer keeps agents that share a checkout from discarding each other's uncommitted edits.
    "checkouts.guard" => checkouts_guard: bool = true,
    /// How long `ask` waits for its answer. A client may end a command after two minutes.
    "ask.timeout" => ask_timeout: Duration = secs(100),
    /// The longest that the MCP tools `wait` and `ask` block. Clients drop an answer that takes over a minute.
    "mcp.wait" => mcp_wait: Duration = secs(50),
    /// How long the MCP tool `await_my_turn` blocks by default.
    "mcp.turn" => mcp_turn: Duration = secs(20),
    /// The longest that `await_my_turn` blocks.
    "mcp.turn_limit" => mcp_turn_limit: Duration = secs(25),
    /// How long an agent may be idle with an open task before it is reminded, and again before the sender is told.
    "task.idle" => task_idle: Duration = secs(5),
    /// The same, while a background command of the agent's is running.
    "task.background" => task_background: Duration = mins(10),
    /// Whether directed mail to a name whose session has ended starts a run. `hailer wake` decides for one name.
    "runs.wake_on_message" => runs_wake_on_message: bool = false,
    /// The most runs at once, of all agents together.
    "runs.concurrent" => runs_concurrent: u32 = 8,
    /// The most runs in an hour, of all agents together.
    "runs.hourly" => runs_hourly: u32 = 120,
    /// How long a run may last.
    "runs.time" => runs_time: Duration = mins(30),
    /// The longest chain of runs that start one another by their mail and results.
    "runs.depth" => runs_depth: u32 = 5,
    /// How often a run that dies at its start is tried before its sender is told.
    "runs.tries" => runs_tries: u32 = 3,
    /// The pause before the second try. It doubles each time.
    "runs.back_off" => runs_back_off: Duration = secs(2),
    /// How long after mail to an ended session more is gathered for the same run.
    "runs.gather" => runs_gather: Duration = secs(1),
    /// How long a run that is cancelled or out of time gets between SIGTERM and SIGKILL.
    "runs.grace" => runs_grace: Duration = secs(5),
    /// How many of the newest runs are kept with their logs. Those of the last hour are always kept.
    "runs.keep" => runs_keep: u32 = 500,
    /// The most bytes in one run's log.
    "runs.log_bytes" => runs_log_bytes: u32 = 1 << 20,
    /// How many runs a teammate has going at once, without `--max-runs`.
    "teammate.max_runs" => teammate_max_runs: u32 = 1,
    /// How often a teammate gives a sign of life.
    "teammate.heartbeat" => teammate_heartbeat: Duration = secs(30),
    /// How long after its last sign of life a teammate is stale, and its name is free.
    "teammate.stale" => teammate_stale: Duration = secs(60),
    /// How long a heartbeat counts, and how long an agent on a roster may be out of reach before that is reported.
    "roster.absent" => roster_absent: Duration = secs(300),
    /// How long after the coordinator the human is told of an absence that goes on.
    "roster.escalate" => roster_escalate: Duration = mins(2),
    /// The most subscriptions of one watcher.
    "subscribe.limit" => subscribe_limit: u32 = 20,
    /// The most names in one subscription.
    "subscribe.names" => subscribe_names: u32 = 50,
    /// How long after an event others are gathered into the same mail.
    "pacing.bundle" => pacing_bundle: Duration = secs(30),
    /// After this many wakes by events within the window, a watcher gets only digests and urgent events.
    "pacing.cap" => pacing_cap: u32 = 20,
    /// The window of the cap.
    "pacing.window" => pacing_window: Duration = mins(60),
    /// The time between digests past the cap.
    "pacing.digest" => pacing_digest: Duration = mins(10),
    /// After this many wakes in a row that were each caused by the previous wake, events wake nobody.
    "pacing.chain" => pacing_chain: u32 = 4,
    /// How long after an answer that `ask` returned the end of its turn is not told again.
    "pacing.echo" => pacing_echo: Duration = mins(10),
    /// The human counts as active for this long after their last input.
    "presence.active" => presence_active: Duration = secs(120),
    /// After this long with no input they count as away.
    "presence.away" => presence_away: Duration = secs(300),
    /// "present" or "absent" takes the place of the measurement, as on a machine with no keyboard.
    "presence.assume" => presence_assume: Option<Forced> = None,
    /// A linked desktop that is silent for this long counts as left.
    "presence.link_silence" => presence_link_silence: Duration = secs(60),
    /// How long the human must stay away after the warning before the push.
    "ladder.confirm" => ladder_confirm: Duration = secs(60),
    /// How long they must stay away after the push before the call.
    "ladder.call" => ladder_call: Duration = secs(60),
    /// Input counts as having seen a notification only this long after it was shown.
    "ladder.notice" => ladder_notice: Duration = secs(5),
    /// How often presence is read while an escalation is under way.
    "ladder.look" => ladder_look: Duration = secs(5),
    /// An escalation this old goes no further.
    "ladder.expire" => ladder_expire: Duration = mins(24 * 60),
    /// How long escalations and ended watchdogs are kept.
    "ladder.keep" => ladder_keep: Duration = mins(7 * 24 * 60),
    /// Whether an escalation shows a desktop notification and a tmux message before it pushes.
    "ladder.show" => ladder_show: bool = true,
    /// The priority of a question to the human that is given none, and of a need that is no dialog.
    "ladder.question" => ladder_question: Priority = Priority::Medium,
    /// The priority of a request for approval.
    "ladder.approval" => ladder_approval: Priority = Priority::Medium,
    /// The priority of an absence from a roster.
    "ladder.absent" => ladder_absent: Priority = Priority::Medium,
    /// The priority of an agent that is stuck at a dialog.
    "ladder.dialog" => ladder_dialog: Priority = Priority::Medium,
    /// How long a lead has to settle a need before you are told, and a need waits before your screen shows it while you are present.
    "ladder.stuck" => ladder_stuck: Duration = mins(2),
    /// Whether a push holds the message's text and choices, or only says whom it is from.
    "push.text" => push_text: bool = true,
    /// How long a push waits for others that are about to fall due, to go out with them as one.
    "push.gather" => push_gather: Duration = secs(10),
    /// The most pushes in 24 hours.
    "push.daily" => push_daily: u32 = 50,
    /// How many of those are kept for critical messages.
    "push.reserve" => push_reserve: u32 = 10,
    /// How long a notifier may take.
    "push.timeout" => push_timeout: Duration = secs(10),
    /// The pause after a push has failed for a passing cause. It doubles each time.
    "push.retry" => push_retry: Duration = secs(5),
    /// The longest such pause.
    "push.retry_limit" => push_retry_limit: Duration = mins(5),
    /// How long a push can be answered from the phone.
    "push.answer_within" => push_answer_within: Duration = mins(12 * 60),
    /// How often Pushover repeats a critical push until it is acknowledged; at least 30s.
    "push.repeat" => push_repeat: Duration = mins(2),
    /// How often a watchdog is checked, unless it is armed with `--every`.
    "watchdog.every" => watchdog_every: Duration = secs(180),
    /// How long a check may run before it is ended and reported.
    "watchdog.timeout" => watchdog_timeout: Duration = secs(60),
    /// How long an agent may take to judge a `--prompt` before that is reported.
    "watchdog.judge" => watchdog_judge: Duration = mins(10),
    /// The least time between two reports that one watchdog cannot be checked.
    "watchdog.fault_gap" => watchdog_fault_gap: Duration = mins(60),
    /// The most watchdogs that are armed at once.
    "watchdog.limit" => watchdog_limit: u32 = 100,
    /// How long the phone rings before the call counts as unanswered.
    "call.ring" => call_ring: Duration = secs(45),
    /// How long hailer waits for a key or an answer before it says the summary again, and then hangs up.
    "call.listen" => call_listen: Duration = secs(8),
    /// How long hailer waits for more after it has read an answer back.
    "call.more" => call_more: Duration = secs(4),
    /// How long `call start`, `say` and `end` and their MCP tools wait; never over 23s.
    "call.reply" => call_reply: Duration = secs(20),
    /// How long an agent may leave its call alone before hailer hangs up.
    "call.forgotten" => call_forgotten: Duration = mins(2),
    /// How long no sound may arrive before the call counts as dropped.
    "call.dropped" => call_dropped: Duration = secs(30),
    /// The longest call.
    "call.longest" => call_longest: Duration = mins(15),
    /// The most calls in an hour by agents, and as many again by escalations.
    "call.per_hour" => call_per_hour: u32 = 4,
    /// How many transcripts are kept, beyond those of the last hour.
    "call.keep" => call_keep: u32 = 100,
    /// The SIP account that hailer calls from, as USER@HOST. `notify setup sip` sets it and its password.
    "sip.account" => sip_account: String = String::new(),
    /// Whom hailer rings: USER@HOST, or a number at the account's host.
    "sip.ring" => sip_ring: String = String::new(),
    /// The name to log in with, if it is not the account's.
    "sip.login" => sip_login: String = String::new(),
    /// The outbound proxy, as HOST or HOST:PORT, if it is not the account's host.
    "sip.proxy" => sip_proxy: String = String::new(),
    /// Whether the account is registered before a call or message.
    "sip.register" => sip_register: bool = true,
    /// How SIP is carried: "tls", "tcp" or "udp".
    "sip.transport" => sip_transport: String = "tls".into(),
    /// Whether the sound is encrypted with SRTP: "offer", "require", "dtls" or "off".
    "sip.srtp" => sip_srtp: String = "offer".into(),
    /// A STUN server, as HOST or HOST:PORT, for ICE behind a NAT. None is asked unless this is set.
    "sip.stun" => sip_stun: String = String::new(),
    /// The network interface or local address to call from, if not that of the default route.
    "sip.interface" => sip_interface: String = String::new(),
    /// The certificates to trust, if not the system's.
    "sip.certificates" => sip_certificates: String = String::new(),
    /// The baresip program.
    "sip.program" => sip_program: String = "baresip".into(),
    /// The folder of baresip's modules, if it is not in a `lib` beside the program.
    "sip.modules" => sip_modules: String = String::new(),
    /// How long the server may take to answer a registration or a message.
    "sip.timeout" => sip_timeout: Duration = secs(15),
    /// The voice: a name for `say` or espeak-ng, or the path of a piper voice (.onnx).
    "speech.voice" => speech_voice: String = String::new(),
    /// A shell command that speaks instead: it reads text on stdin and writes the WAV file "$1".
    "speech.speak" => speech_speak: String = String::new(),
    /// The Whisper model: a name on Hugging Face, a folder with its safetensors, or a ggml file.
    "speech.model" => speech_model: String = "openai/whisper-base".into(),
    /// The whisper.cpp program.
    "speech.whisper" => speech_whisper: String = "whisper-cli".into(),
    /// The language that you answer in, as Whisper's code for it, or "auto".
    "speech.language" => speech_language: String = "en".into(),
    /// Words that Whisper should expect, in that language. It may hear them in noise, so write no instruction.
    "speech.hint" => speech_hint: String = "Retry, deploy, build, merge, restart, rollback.".into(),
    /// The least stretch of sound that Whisper works on. Its time grows with this; "30s" is the most exact.
    "speech.window" => speech_window: Duration = secs(8),
    /// A shell command that listens instead: it reads the WAV file "$1" and prints the words.
    "speech.listen" => speech_listen: String = String::new(),
    /// The silence that ends a turn.
    "speech.silence" => speech_silence: Duration = secs(1),
    /// The level, of 32767, below which sound is never speech.
    "speech.level" => speech_level: u32 = 200,
    /// How long speaking or transcribing one turn may take.
    "speech.timeout" => speech_timeout: Duration = secs(60),
    /// Let agents subscribe to named agents without asking.
    "approve.subscribe" => approve_subscribe: bool = false,
    /// Let agents subscribe to all agents, or to named ones, without asking.
    "approve.subscribe_all" => approve_subscribe_all: bool = false,
    /// Let `watch --respawn` replace agents that the watcher did not spawn.
    "approve.respawn" => approve_respawn: bool = false,
    /// Let agents take over another's subscriptions without asking.
    "approve.take_over" => approve_take_over: bool = false,
    /// How often linked machines tell each other that they are there. After three silent beats a link is down.
    "link.beat" => link_beat: Duration = secs(5),
    /// How long a machine may be silent before its watchers are told that the link is lost.
    "link.lost_after" => link_lost_after: Duration = secs(60),
    /// The most events kept for one subscription of a machine that is cut off.
    "link.events" => link_events: u32 = 500,
    /// How long the subscriptions of a machine that is cut off last, and the broker keeps a frame.
    "link.keep" => link_keep: Duration = mins(7 * 24 * 60),
    /// Whether linked machines have the same human: they then share presence, and show each other's escalations.
    "link.one_human" => link_one_human: bool = true,
    /// How long the code of `link invite` works.
    "link.invite" => link_invite: Duration = mins(10),
    /// How long a command waits for another machine's answer.
    "link.call" => link_call: Duration = secs(15),
    /// How long `who` and `status` wait for it, before they show what it last said.
    "link.glance" => link_glance: Duration = secs(2),
    /// Flush each commit to disk, so that a power cut loses nothing. Each write takes longer.
    "store.sync" => store_sync: bool = false,
    /// How long a command waits for a store that another process has locked.
    "store.lock_wait" => store_lock_wait: Duration = secs(10),
    /// Whether commands and hooks start the daemon when it is missing.
    "daemon.autostart" => daemon_autostart: bool = true,
    /// A gap this long in the daemon's rounds is taken for sleep, which counts against nobody.
    "daemon.sleep" => daemon_sleep: Duration = secs(45),
    /// How often the daemon and waiters look for work that they were not told of.
    "daemon.safety_net" => daemon_safety_net: Duration = secs(10),
}
