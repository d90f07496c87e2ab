//! One function for each ability, under its name. The proof of a delivery is what the model received.

mod checkouts;
mod dialogs;
mod sessions;
mod turns;
mod workers;

pub use dialogs::{no_way_in, permission_is_only_shown, question_is_only_shown};
use hailer_core::client::ability::Ability;

use super::Stage;

pub fn of(ability: Ability) -> fn(&Stage) {
    match ability {
        Ability::Naming => sessions::naming,
        Ability::MailMidTurn => turns::mail_mid_turn,
        Ability::IdleWake => turns::idle_wake,
        Ability::FailedTurn => turns::failed_turn,
        Ability::Dialog => turns::dialog,
        Ability::Permission => dialogs::permission,
        Ability::Question => dialogs::question,
        Ability::Escape => turns::escape,
        Ability::Guard => checkouts::guard,
        Ability::NewConversation => sessions::new_conversation,
        Ability::Resume => sessions::resume,
        Ability::SetUp => sessions::set_up,
        Ability::Spawn => workers::spawn,
        Ability::HeadlessRun => workers::headless_run,
    }
}
