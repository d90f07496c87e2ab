//! Setting notifiers up, trying them, and saying which rungs really work.

use hailer_core::config::NotifierConfig;
use hailer_core::human::escalation::{Matter, Rung};
use hailer_core::human::presence::{Presence, State};
use hailer_core::human::push::Push;
use hailer_core::text::list;
use hailer_core::time::ago;
use hailer_core::{ErrorCode, Priority, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_host::probe::{Probe, Subject};
use hailer_host::setup::Diagnosis;
use hailer_reach::telegram::Bot;
use hailer_reach::{Entry, Failure, Notifier, Slot};
use serde::{Deserialize, Serialize};

use super::calls::rung::{call_rung, check_calls};
use super::phone::{Phone, change_phone, open_chats};
use super::push::{NO_NOTIFIER, notifiers_to_try, wait_for_budget};
use crate::agents::identity::refuse_agents;
use crate::base::fault::MEND_NOTIFIER;
use crate::{Hailer, Result};

const PAIRING: std::time::Duration = std::time::Duration::from_secs(600);
const ASSUME: &str = "use `hailer away`, work in tmux, or set presence.assume = \"absent\"";

#[derive(Debug, Serialize, Deserialize)]
pub struct NotifierView {
    /// Its place in the order in which they are tried, from 1.
    pub number: usize,
    pub label: String,
    pub fault: Option<String>,
}

/// The rungs up to some priority's highest.
#[derive(Debug, Serialize)]
pub struct Ladder {
    /// Absent in a sandbox, from which neither it nor a notifier can be checked.
    pub presence: Option<Presence>,
    pub rungs: Vec<RungView>,
}

#[derive(Debug, Serialize)]
pub struct RungView {
    pub rung: Rung,
    pub works: bool,
    /// How, or why not.
    pub how: String,
}

type Trial<'a> = &'a mut dyn FnMut(&Slot, &dyn Notifier) -> std::result::Result<(), Failure>;

impl Hailer {
    pub fn notifiers(&self) -> Vec<Slot> {
        notifiers_to_try(&*self.reach, &self.home, &self.config)
    }

    /// Each with what is wrong with its table, its credentials or its latest push. It sends nothing.
    pub fn check_notifiers(&self) -> Vec<NotifierView> {
        let (faults, in_sandbox, now) =
            (Phone::of(&self.home).faults, self.world.in_sandbox(), self.now());
        try_each(self, &mut |slot, notifier| {
            if !in_sandbox {
                notifier.check()?;
            }
            let failed = |(at, why): &(_, String)| {
                format!("its latest push failed {}: {why}", ago(*at, now))
            };
            faults.get(&slot.key).map(failed).map_or(Ok(()), |why| Err(Failure::lasting(why)))
        })
    }

    /// Sends a push by each notifier.
    pub fn test_notifiers(&mut self) -> Result<Vec<NotifierView>> {
        if self.config.notifiers.is_empty() {
            return Err(
                Refusal::new(ErrorCode::NoNotifier, NO_NOTIFIER).hint("run `hailer notify setup`")
            );
        }
        let push = Push::plain("hailer can reach you", "This is a test.", Priority::Medium);
        let mut outcomes = Vec::new();
        let views = try_each(self, &mut |slot, notifier| {
            let pushed = notifier.push(&push).map(drop);
            outcomes.push((slot.key.clone(), pushed.clone().err()));
            pushed
        });
        if !self.world.in_sandbox() {
            self.write(|work| {
                change_phone(work, |phone| {
                    outcomes
                        .iter()
                        .for_each(|(key, it)| phone.note_outcome(key, it.as_ref(), work.now));
                })
            })?;
        }
        Ok(views)
    }

    /// Adds it after the others. An agent may not: a notifier is where the human's answers come from.
    pub fn add_notifier(&mut self, caller: &Caller, table: NotifierConfig) -> Result<NotifierView> {
        refuse_agents(caller, "set up a notifier")?;
        let slot =
            hailer_reach::open(&Entry { home: &self.home, config: &self.config, table: &table });
        let notifier = slot.notifier.map_err(|why| {
            refusal!(BadNotifier, "{why}")
                .so("nothing was changed")
                .hint("`hailer notify setup --help` has the forms")
        })?;
        self.home.add_notifier(&table)?;
        self.reload_config();
        open_chats(self)?;
        self.keep_daemon_if_needed();
        let fault = notifier.check().err().map(|failure| failure.why);
        Ok(NotifierView { number: self.config.notifiers.len(), label: slot.label, fault })
    }

    /// Has the human open a link to the table's bot, and returns the table tied to their chat.
    pub fn pair_telegram(
        &self,
        caller: &Caller,
        table: NotifierConfig,
        show: impl FnOnce(&str),
    ) -> Result<NotifierConfig> {
        refuse_agents(caller, "set up a notifier")?;
        let failed = |why: String| {
            refusal!(BadNotifier, "{why}")
                .so("nothing was changed")
                .hint("check the token with @BotFather, and run this again")
        };
        let bot = Bot::of(&Entry { home: &self.home, config: &self.config, table: &table })
            .map_err(|it| failed(it.message))?;
        let code = hailer_reach::secret()?;
        let paired =
            bot.link(&code).map(|link| show(&link)).and_then(|()| bot.pair(table, &code, PAIRING));
        paired.map_err(|failure| failed(failure.why))
    }

    pub fn remove_notifier(&mut self, caller: &Caller, number: usize) -> Result<NotifierView> {
        refuse_agents(caller, "remove a notifier")?;
        let view =
            try_each(self, &mut |_, _| Ok(())).into_iter().find(|view| view.number == number);
        let view = view.ok_or_else(|| {
            refusal!(UnknownNotifier, "there is no notifier {number}")
                .hint("`hailer notify list` has the numbers")
        })?;
        self.home.remove_notifier(number - 1)?;
        self.home.forget_good_config()?;
        self.reload_config();
        Ok(view)
    }

    /// Tries each rung that a watchdog of this priority may take, as far as that disturbs nobody.
    pub fn ladder(&self, priority: Priority) -> Ladder {
        let presence = (!self.world.in_sandbox()).then(|| self.presence());
        let is_unknown = presence.as_ref().is_some_and(|presence| presence.state == State::Unknown);
        let check = |rung| match rung {
            Rung::Chat => {
                let screens = self.config.ladder_show.then(|| self.reach.screens(&self.home));
                Ok(list(["inbox"].into_iter().chain(screens.unwrap_or_default())))
            }
            Rung::Warning if is_unknown => Err(format!(
                "presence cannot be read, which counts as present, so nothing is pushed; {ASSUME}"
            )),
            Rung::Warning => Ok("once the human is away".to_owned()),
            Rung::Push => {
                let (good, bad): (Vec<_>, Vec<_>) =
                    self.check_notifiers().into_iter().partition(|it| it.fault.is_none());
                let faults: Vec<_> = bad
                    .into_iter()
                    .map(|it| format!("{}: {}", it.label, it.fault.unwrap_or_default()))
                    .collect();
                match (good.is_empty(), faults.is_empty()) {
                    (false, _) => Ok(list(good.iter().map(|it| &it.label))),
                    (true, true) => Err(format!("{NO_NOTIFIER}; run `hailer notify setup`")),
                    (true, false) => Err(faults.join("; ")),
                }
            }
            Rung::Call => call_rung(self),
        };
        let view = |&rung: &Rung| {
            let checked = check(rung);
            let works = checked.is_ok() && (rung == Rung::Chat || !is_unknown);
            let how = match checked {
                Ok(how) if !works => format!("{how}, but only once presence can be read"),
                Ok(how) | Err(how) => how,
            };
            RungView { rung, works, how }
        };
        let rungs = Rung::ALL.iter().filter(|&&rung| rung <= Matter::Watchdog.ceiling(priority));
        Ladder { rungs: rungs.map(view).collect(), presence }
    }
}

/// `None` unless the latest push by each notifier that can be used has failed.
pub(crate) fn why_no_push_gets_through(hailer: &Hailer) -> Option<String> {
    let (faults, slots) = (Phone::of(&hailer.home).faults, hailer.notifiers());
    let why = |slot: &Slot| Some(format!("{}: {}", slot.label, faults.get(&slot.key)?.1));
    let usable = slots.iter().filter(|slot| slot.notifier.is_ok());
    let whys: Vec<_> = usable.map(why).collect::<Option<_>>()?;
    (!whys.is_empty()).then(|| format!("no push gets through ({})", whys.join("; ")))
}

fn try_each(hailer: &Hailer, trial: Trial) -> Vec<NotifierView> {
    let view = |(slot, number): (Slot, usize)| {
        let fault = match &slot.notifier {
            Ok(notifier) => trial(&slot, &**notifier).err().map(|failure| failure.why),
            Err(why) => Some(why.message.clone()),
        };
        NotifierView { number, label: slot.label, fault }
    };
    hailer.reach.notifiers(&hailer.home, &hailer.config).into_iter().zip(1..).map(view).collect()
}

/// It is the daemon that pushes, and a network may be closed to it alone.
fn as_daemon_finds(hailer: &Hailer) -> Option<Vec<NotifierView>> {
    let count = u32::try_from(hailer.config.notifiers.len()).ok().filter(|&count| count > 0)?;
    let can_ask = !hailer.world.in_sandbox() && hailer_host::daemon::is_running(&hailer.home);
    let limit = hailer.config.push_timeout.saturating_mul(count + 1);
    can_ask.then(|| Probe::ask(&hailer.home, Subject::Notifiers, limit))?
}

/// For `doctor`.
pub(crate) fn check_human(hailer: &mut Hailer) -> Result<Vec<Diagnosis>> {
    let presence = hailer.presence();
    let mut findings = vec![match presence.state {
        _ if hailer.world.in_sandbox() => Diagnosis::ok("presence cannot be read from a sandbox"),
        State::Unknown => {
            Diagnosis::warn(format!("presence is {presence}, so nothing is ever pushed"), ASSUME)
        }
        _ => Diagnosis::ok(format!("presence is {presence}")),
    }];
    let wrong = hailer_host::presence::forced().err();
    findings.extend(wrong.map(|why| Diagnosis::warn(why.message, "correct it, or unset it")));
    let notifiers = as_daemon_finds(hailer).unwrap_or_else(|| hailer.check_notifiers());
    if notifiers.is_empty() {
        let what = format!("{NO_NOTIFIER}, so nothing reaches you while you are away");
        findings.push(Diagnosis::warn(what, "hailer notify setup"));
    }
    findings.extend(notifiers.into_iter().map(|NotifierView { label, fault, .. }| match fault {
        Some(why) => Diagnosis::fault(format!("{label}: {why}"), MEND_NOTIFIER),
        None => Diagnosis::ok(format!("pushes go by {label}")),
    }));
    if !hailer.config.notifiers.is_empty() && wait_for_budget(hailer, Priority::Medium).is_some() {
        findings.push(Diagnosis::warn(
            "the daily budget of pushes is spent, but for any critical ones",
            "raise push.daily",
        ));
    }
    findings.extend(check_calls(hailer));

    for view in hailer.watchdogs(false)? {
        let warn = |why| {
            Diagnosis::warn(
                format!("watchdog {} cannot be checked: {why}", view.id),
                format!("hailer watchdog retarget {}", view.id),
            )
        };
        findings.extend(view.fault.as_ref().map(warn));
    }
    Ok(findings)
}
