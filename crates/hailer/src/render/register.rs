//! The text for `hailer register` and `hailer unregister`.

use hailer_ops::sessions::register::Registered;

/// `advice` says how to use a name that has no session.
pub fn text(registered: &Registered, advice: &str) -> String {
    let Registered { name, project, .. } = registered;
    let mut text = match registered.session {
        Some(_) => registered.briefing.clone(),
        None => format!("Registered '{name}' in #{project}, with no session to wake. {advice}"),
    };
    if registered.took_over {
        text += "\nThe session that held the name is told.";
    }
    if let Some(former) = &registered.former_name {
        let mail = if registered.renamed {
            "its mail and history follow"
        } else {
            "that name keeps its mail"
        };
        text += &format!("\nThis session is no longer '{former}'; {mail}.");
    }
    text
}
