//! What a setting becomes when its line cannot be read: never more open than the line may have meant.

use std::time::Duration;

use super::Config;
use crate::time::parse_duration;

impl Config {
    /// Moves the key toward whatever `written` may mean, if that shows, allows, spends or deletes less.
    /// Any other key stays as it is.
    pub(super) fn narrow(&mut self, key: &str, written: &str) {
        let word = written.split('#').next().unwrap_or_default();
        let word = word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let number = word.replace(['_', ','], "").split('.').next().and_then(|it| it.parse().ok());
        let off = |switch: &mut bool| *switch &= word == "true";
        let lower = |limit: &mut u32| *limit = number.unwrap_or(*limit).clamp(1, *limit);
        let raise = |kept: &mut u32| *kept = number.unwrap_or(0).max(*kept);
        let shorten = |time: &mut Duration| {
            *time =
                parse_duration(&word).ok().filter(|it| !it.is_zero()).unwrap_or(*time).min(*time)
        };
        // What is deleted cannot be brought back once the line is mended.
        let lengthen = |kept: &mut Duration| {
            *kept = parse_duration(&word).unwrap_or(Duration::from_secs(3650 * 86_400)).max(*kept)
        };
        match key {
            "push.text" => off(&mut self.push_text),
            "ladder.show" => off(&mut self.ladder_show),
            "link.one_human" => off(&mut self.link_one_human),
            "delivery.passive_at_stop" => off(&mut self.delivery_passive_at_stop),
            "runs.wake_on_message" => off(&mut self.runs_wake_on_message),
            "approve.subscribe" => off(&mut self.approve_subscribe),
            "approve.subscribe_all" => off(&mut self.approve_subscribe_all),
            "approve.respawn" => off(&mut self.approve_respawn),
            "approve.take_over" => off(&mut self.approve_take_over),
            "store.sync" => self.store_sync |= word != "false",
            "sip.transport" if word != self.sip_transport => self.sip_transport = "tls".into(),
            "sip.srtp" if word != self.sip_srtp => self.sip_srtp = "require".into(),
            "budget.short_limit" => lower(&mut self.budget_short_limit),
            "budget.long_limit" => lower(&mut self.budget_long_limit),
            "budget.holds" => lower(&mut self.budget_holds),
            "spawn.depth" => lower(&mut self.spawn_depth),
            "respawn.loop_limit" => lower(&mut self.respawn_loop_limit),
            "supervise.max_restarts" => lower(&mut self.supervise_max_restarts),
            "runs.concurrent" => lower(&mut self.runs_concurrent),
            "runs.hourly" => lower(&mut self.runs_hourly),
            "runs.depth" => lower(&mut self.runs_depth),
            "pacing.cap" => lower(&mut self.pacing_cap),
            "push.daily" => lower(&mut self.push_daily),
            "call.per_hour" => lower(&mut self.call_per_hour),
            "link.invite" => shorten(&mut self.link_invite),
            "push.answer_within" => shorten(&mut self.push_answer_within),
            "supervise.lasts" => shorten(&mut self.supervise_lasts),
            "call.longest" => shorten(&mut self.call_longest),
            "events.keep" => raise(&mut self.events_keep),
            "runs.keep" => raise(&mut self.runs_keep),
            "call.keep" => raise(&mut self.call_keep),
            "timeline.keep" => lengthen(&mut self.timeline_keep),
            "ladder.keep" => lengthen(&mut self.ladder_keep),
            "typing.keyboard_quiet" => {
                let meant = parse_duration(&word).unwrap_or_default();
                self.typing_keyboard_quiet = self.typing_keyboard_quiet.max(meant);
            }
            _ => {}
        }
    }

    /// True if going back to the defaults would drop a notifier or a client's flags, or open something up.
    pub fn guards_anything(&self) -> bool {
        let (usual, mut narrowed) = (Self::default(), Self::default());
        let entries = self.entries().into_iter().zip(usual.entries());
        for (entry, _) in entries.filter(|(entry, usual)| entry.value != usual.value) {
            if is_flags(&entry.key) {
                return true;
            }
            narrowed.narrow(&entry.key, &entry.value);
        }
        !self.notifiers.is_empty() || narrowed != usual
    }
}

/// A client's flags may hold its permissions, and no value of them is the safe one.
pub(super) fn is_flags(key: &str) -> bool {
    key.starts_with("flags.")
}

#[cfg(test)]
mod tests {
    use super::super::{parse, parse_over};
    use super::*;

    #[test]
    fn every_slip_in_turning_the_text_off_turns_it_off() {
        for text in [
            "push.text = \"false\"",
            "push.text = False",
            "push.text = no # mine",
            "push.text = 0",
            "push.text = “false”",
            "push.text: false",
            "push.txt = false",
            "text = false",
            "[psuh]\ntext = false",
            "[push\ntext = false",
            "[[push]]\ntext = false",
            "[push]\ntext = false\ntext = true",
            "[push]\ndaily = five\ntext = false",
            "[[notify]]\nkind = 'command'\npush.text = false",
            "[[notify]]\nkind = command\npush.text = false",
        ] {
            assert!(!parse(text, "config.toml").config.push_text, "{text}");
        }
    }

    #[test]
    fn a_bad_value_narrows_and_never_widens() {
        let good = parse("approve.respawn = true\nruns.hourly = 9", "").config;
        let text = "approve.respawn = 'false'\napprove.subscribe = 'true'\nruns.hourly = '99'\n\
            call.per_hour = 0\nstore.sync = 'yes'\ntimeline.keep = 30d";
        let config = parse_over(good, text, "").config;
        assert!(!config.approve_respawn && !config.approve_subscribe && config.store_sync);
        assert_eq!((config.runs_hourly, config.call_per_hour), (9, 1));
        assert_eq!(config.timeline_keep, Duration::from_secs(30 * 86_400));
    }

    #[test]
    fn only_settings_that_guard_something_must_outlast_their_file() {
        let guards = |text| parse(text, "").config.guards_anything();
        assert!(guards("push.text = false") && guards("[[notify]]") && guards("runs.hourly = 1"));
        assert!(!guards("") && !guards("mail.deadline = '1s'\napprove.respawn = true"));
    }
}
