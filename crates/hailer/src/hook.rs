//! `hailer hook EVENT`. It never harms its host: on any fault it logs, exits 0 and leaves the mail unread.

use hailer_core::checkout::ToolUse;
use hailer_ops::sessions::guard;
use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use hailer_core::agent::hook::{HookEvent, Moment, Reply};
use hailer_core::refusal;
use hailer_host::adapter::Adapter;
use hailer_host::home::Home;
use hailer_host::identity::given_name;
use hailer_host::os::patience::Patience;
use hailer_host::registry::adapter;
use hailer_host::setup::AUTO_REGISTER;
use hailer_host::world::{Machine, World};
use hailer_ops::sessions::hook::{Glance, HookCall, PATIENCE, glance, unchecked};
use hailer_ops::{Hailer, Result};
use tracing::warn;

use crate::stdio;

#[derive(Debug, Default)]
pub struct Arguments {
    pub event: String,
    pub client: Option<String>,
    pub home: Option<PathBuf>,
    pub auto_register: bool,
    pub of_plugin: bool,
}

impl Arguments {
    /// `None` unless the command line runs a hook. Options from a newer version are passed over.
    pub fn of(arguments: &[OsString]) -> Option<Self> {
        let [_, command, rest @ ..] = arguments else {
            return None;
        };
        if command != "hook" || rest.iter().any(|word| word == "--help" || word == "-h") {
            return None;
        }
        let (mut parsed, mut words) = (Self::default(), rest.iter());
        while let Some(word) = words.next() {
            match word.to_string_lossy().as_ref() {
                "--home" => parsed.home = words.next().map(PathBuf::from),
                AUTO_REGISTER => parsed.auto_register = true,
                hailer_host::plugin::OPTION => parsed.of_plugin = true,
                "--client" => {
                    parsed.client = words.next().map(|word| word.to_string_lossy().into_owned())
                }
                word if parsed.event.is_empty() && !word.starts_with('-') => {
                    parsed.event = word.to_owned()
                }
                _ => {}
            }
        }
        Some(parsed)
    }
}

pub fn run(arguments: &Arguments) {
    let Ok(home) = Home::find(arguments.home.as_deref()) else {
        return;
    };
    let done = std::panic::catch_unwind(|| serve(&home, arguments));
    if let Err(fault) = done.unwrap_or_else(|_| Err(refusal!(Panic, "hailer panicked"))) {
        // If the home cannot be made, the line goes to stderr.
        home.create().ok();
        home.keep_log();
        tracing::error!(target: "hook", about = %hailer_core::text::excerpt(&arguments.event, 40), "{fault}");
    }
}

fn serve(home: &Home, arguments: &Arguments) -> Result<()> {
    let bad = |why: String| refusal!(BadHook, "{why}");
    let client =
        arguments.client.as_deref().map_or(Ok(hailer_core::Client::usual()), str::parse)?;
    let adapter = adapter(client);
    let input =
        stdio::read(PATIENCE).map_err(|error| bad(format!("cannot read stdin: {error}")))?;
    if arguments.of_plugin && hailer_host::plugin::gives_way(adapter, &arguments.event) {
        return Ok(());
    }
    // A run's runner hands over its mail and tells of its end.
    if arguments.event != adapter.profile().tools.hook && hailer_host::headless::is_inside_run() {
        return Ok(());
    }
    let event = adapter.parse_hook(&arguments.event, &input)?;
    let event = event.ok_or_else(|| bad("hailer has no use for this event".to_owned()))?;
    if let Moment::ToolStarting(call) = &event.moment {
        return guard(home, adapter, &event, call);
    }
    // The dialog is on record before the daemon is told to look for it.
    let is_ours = event.moment == Moment::Dialog && home.marker(&event.key)?.is_some();
    let held = is_ours.then(|| adapter.dialogs().hold(home, &event, &input)).flatten();
    let served = answer(home, adapter, &event, arguments);
    match held.and_then(|held| held()) {
        Some(output) => stdio::write(&output, Some(PATIENCE))
            .map_err(|error| bad(format!("cannot answer: {error}")))
            .and(served),
        None => served,
    }
}

fn answer(
    home: &Home,
    adapter: &dyn Adapter,
    event: &HookEvent,
    arguments: &Arguments,
) -> Result<()> {
    match glance(home, event, Machine.now())? {
        Glance::NotOurs => Ok(()),
        Glance::NothingNew => {
            // `send` and `doctor` tell of a daemon that will not start; here it would fill the log.
            let config = || {
                home.keep_log();
                home.load_config().config
            };
            hailer_ops::base::daemon::keep(home, config, &Machine).ok();
            Ok(())
        }
        Glance::Look => look(home, adapter, event, arguments.auto_register).inspect_err(|fault| {
            // A second reply after one that was begun would spoil both.
            if let Some(text) = unchecked(home, event, fault).filter(|_| !stdio::has_written()) {
                stdio::write(
                    &adapter.hook_output(&event.name, Reply::Notice(&text)),
                    Some(PATIENCE),
                )
                .ok();
            }
        }),
    }
}

fn guard(home: &Home, adapter: &dyn Adapter, event: &HookEvent, call: &ToolUse) -> Result<()> {
    let Some(concerns) = guard::glance(home, &event.key, call, Machine.now())? else {
        return Ok(());
    };
    home.keep_log();
    let (_patience, mut config) = (Patience::of(Duration::from_secs(5)), home.load_config().config);
    if !config.checkouts_guard {
        return Ok(());
    }
    config.store_lock_wait = config.store_lock_wait.min(PATIENCE);
    let mut hailer = Hailer::reopen(home.clone(), config, Rc::new(Machine))?;
    let Some(reason) = hailer.guard(&event.key, call, &concerns)? else {
        hailer.keep_daemon_if_needed();
        return Ok(());
    };
    stdio::write(&adapter.hook_output(&event.name, Reply::Deny(&reason)), Some(PATIENCE))
        .map_err(|error| refusal!(BadHook, "cannot answer: {error}"))
}

#[inline(never)]
fn look(home: &Home, adapter: &dyn Adapter, event: &HookEvent, makes_up_name: bool) -> Result<()> {
    home.keep_log();
    let _patience = Patience::of(Duration::from_secs(5));
    let cwd = event.cwd.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
    let located = LazyCell::new(|| adapter.locate(event.key.clone(), &cwd));
    let starts = matches!(event.moment, Moment::Start(_));
    let given_name = starts.then(|| given_name(event.key.client, || located.clone())).flatten();
    if given_name.is_none() && !makes_up_name && !home.store_file().exists() {
        return Ok(());
    }
    let loaded = home.load_config();
    loaded.faults.iter().for_each(|fault| warn!(target: "config", "{fault}"));
    let mut config = loaded.config;
    config.store_lock_wait = config.store_lock_wait.min(PATIENCE);
    let mut hailer = Hailer::open(home.clone(), config, Rc::new(Machine))?;
    let locate = || {
        home.vouch_for(&located.client_dir)
            .unwrap_or_else(|fault| warn!(target: "hook", "{fault}"));
        located.clone()
    };
    let is_one_shot = || {
        let process =
            located.process.as_ref().and_then(|id| hailer_host::os::process::Process::find(id.pid));
        process.is_some_and(|process| adapter.is_one_shot(&process))
    };
    let served = hailer.hook(&mut HookCall {
        event,
        locate: &locate,
        given_name: given_name.as_deref(),
        makes_up_name: &|| makes_up_name && !is_one_shot(),
        reply: &mut |reply| stdio::write(&adapter.hook_output(&event.name, reply), Some(PATIENCE)),
    });
    hailer.keep_daemon_if_needed();
    hailer.leave_to_exit();
    served
}
