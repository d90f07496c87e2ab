//! The text for `hailer watchdog`.

use hailer_core::Timestamp;
use hailer_core::human::watchdog::Stage;
use hailer_core::text::{excerpt, visible};
use hailer_core::time::ago;
use hailer_ops::human::RungView;
use hailer_ops::human::watchdog::{Armed, WatchdogView};

use crate::render::{BOLD, DIM, GOOD, WARN};

pub fn stage_text(dog: &WatchdogView) -> String {
    let standing =
        if dog.standing && dog.stage == Stage::Watching { ", until it is disarmed" } else { "" };
    format!("{} is {}{standing}.{}", dog.id, dog.stage, latch_text(dog))
}

fn latch_text(dog: &WatchdogView) -> &'static str {
    match dog.stage {
        Stage::Watching if dog.latched => " It fires again only after its condition has ended.",
        _ => "",
    }
}

pub fn armed_text(armed: &Armed) -> String {
    let dog = &armed.watchdog;
    let rung = |RungView { rung, works, how }: &RungView| {
        let (style, word) = if *works { (GOOD, "works") } else { (WARN, "DOES NOT WORK") };
        format!("  {rung}: {style}{word}{style:#}: {}\n", visible(how))
    };
    let presence = match &armed.ladder.presence {
        Some(presence) => format!("The human is {presence}."),
        None => "Presence and the notifiers cannot be checked from a sandbox.".to_owned(),
    };
    let state = match dog.stage {
        Stage::Firing => " It has fired, and waits for the human.",
        _ => latch_text(dog),
    };
    let result = match (&dog.fault, &dog.result) {
        (Some(why), _) => format!("Checked: {WARN}FAILS{WARN:#}: {}\n", visible(why)),
        (_, Some(result)) => format!("Checked: {}\n", visible(result)),
        _ => String::new(),
    };
    format!(
        "Armed {BOLD}{}{BOLD:#} ({}): {}\nIt fires when {}; checked every {}.{state}\n{result}{}{presence}",
        dog.id,
        dog.priority,
        dog.task,
        visible(&dog.condition),
        dog.every,
        armed.ladder.rungs.iter().map(rung).collect::<String>(),
    )
}

pub fn listing(dogs: &[WatchdogView], now: Timestamp) -> String {
    let entry = |dog: &WatchdogView| {
        let style = if dog.stage == Stage::Firing { WARN } else { anstyle::Style::new() };
        let owner = dog.owner.as_ref().map(|name| format!(", {name}'s")).unwrap_or_default();
        let checked = dog.checked_at.map_or("not yet".to_owned(), |at| ago(at, now));
        let news = match (&dog.fault, &dog.detail) {
            (Some(why), _) => format!("  {WARN}cannot be checked:{WARN:#} {}\n", excerpt(why, 200)),
            (_, Some(detail)) => format!("  fired: {}\n", excerpt(detail, 200)),
            _ => String::new(),
        };
        let result = dog.result.iter().map(|it| format!("  {DIM}{}{DIM:#}\n", excerpt(it, 200)));
        let news = news + &result.collect::<String>();
        format!(
            "{BOLD}{}{BOLD:#} {style}{}{style:#} ({}{owner}): {}\n  {DIM}fires when {}; every {}, checked {checked}{DIM:#}\n{news}",
            dog.id,
            dog.stage,
            dog.priority,
            visible(&dog.task),
            visible(&dog.condition),
            dog.every,
        )
    };
    match dogs {
        [] => "No watchdog is armed.".to_owned(),
        dogs => dogs.iter().map(entry).collect(),
    }
}
