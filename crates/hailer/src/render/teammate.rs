//! The text for `hailer teammate` and `hailer wake`.

use hailer_core::text::{count, list, visible};
use hailer_core::{Refusal, refusal};
use hailer_ops::workers::runs::{Farewell, TeammateView, Waking};

pub fn withheld(view: &TeammateView) -> Option<Refusal> {
    let text = format!("left out, as it is more than you were given: {}", list(&view.withheld));
    (!view.withheld.is_empty()).then(|| refusal!(FlagsWithheld, "{text}"))
}

pub fn text(view: &TeammateView) -> String {
    format!(
        "{} stands by ({}). Each message runs {} in {}, {} at a time.",
        view.name,
        view.profile,
        view.client.map_or("its command", |client| client.as_str()),
        visible(&view.folder),
        view.max_runs,
    )
}

pub fn exit_note(farewell: &Farewell) -> String {
    let left = format!("{} has left, and its name is free.", farewell.name);
    match farewell.runs_going.as_slice() {
        [] => left,
        runs => format!("{left} Still going: {}; `hailer runs cancel ID` ends one.", list(runs)),
    }
}

pub fn waking_text(waking: &Waking) -> String {
    let Waking { name, client, flags, waiting, .. } = waking;
    let Some(folder) = &waking.folder else {
        return format!("Mail to {name} starts no run; it is kept for its return.");
    };
    let what = match client {
        Some(client) => format!("`{}`", [&[client.to_string()], &flags[..]].concat().join(" ")),
        None => "its command".to_owned(),
    };
    let waiting = match waiting {
        0 => String::new(),
        _ => format!(" Waiting now: {}.", count(*waiting, "message")),
    };
    let text = format!(
        "While nothing holds the name {name}, mail to it runs {what} in {folder}.{waiting}"
    );
    visible(&text).into_owned()
}
