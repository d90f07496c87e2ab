//! What a session that takes over from another client's is told of it. No model writes it.

use crate::agent::conversation::{Entry, Role, last_turns};
use crate::team::result::{Checkout, Sample};
use crate::text::excerpt;
use crate::{Client, Message};

/// The bytes of each part, so that the whole fits into one delivery beside the session's briefing.
const TASKS: usize = 1800;
const INSTRUCTIONS: usize = 1600;
const TURNS: usize = 2000;
const LISTS: usize = 450;

/// As many of the lines as fit, in their order. The last ones are kept, and so is the first if it `leads`.
fn fitting(lines: Vec<String>, mut bytes: usize, leads: bool) -> String {
    let mut lines = lines.into_iter();
    let first = leads.then(|| lines.next()).flatten();
    bytes = bytes.saturating_sub(first.as_ref().map_or(0, String::len));
    let (all, mut kept) = (lines.len(), Vec::new());
    for line in lines.rev() {
        let Some(left) = bytes.checked_sub(line.len()) else { break };
        bytes = left;
        kept.push(line);
    }
    kept.extend((kept.len() < all).then(|| format!("({} left out)", all - kept.len())));
    first.into_iter().chain(kept.into_iter().rev()).map(|line| format!("\n- {line}")).collect()
}

/// On one line of at most about that many bytes.
fn line(text: &str, bytes: usize) -> String {
    let start = crate::text::prefix(text, bytes);
    excerpt(start, bytes) + if start.len() < text.len() { "…" } else { "" }
}

pub fn compose(
    from: Client,
    tasks: &[Message],
    entries: &[Entry],
    git: Option<&Checkout>,
) -> String {
    let share = (TASKS / tasks.len().max(1)).max(300) - 80;
    let tasks =
        tasks.iter().map(|it| format!("{} from {}: {}", it.id, it.from, line(&it.text, share)));
    let typed = entries
        .iter()
        .filter(|it| it.role == Role::User)
        .map(|it| line(&it.text, INSTRUCTIONS / 2 - 2 * "…".len()));
    let steps = last_turns(entries, 3).0.iter().filter_map(|it| match it.role {
        Role::Model => Some(format!("It said: {}", line(&it.text, 500))),
        Role::Tool => Some(format!("It ran {}: {}", it.tool.as_deref()?, line(&it.text, 160))),
        Role::Output => Some(format!("That gave: {}", line(&it.text, 160))),
        Role::Error => Some(format!("Its turn failed: {}", line(&it.text, 160))),
        Role::User | Role::Context => None,
    });
    let mut files: Vec<&str> = Vec::new();
    for file in entries.iter().rev().flat_map(|it| &it.files) {
        files.extend(Some(file.as_str()).filter(|file| !files.contains(file)));
    }
    let listed = |sample: &Sample| match sample.count {
        0 => String::new(),
        _ => format!(" {}", line(&sample.list(12, str::to_owned), LISTS)),
    };
    let parts = [
        (
            "Open tasks (`hailer show ID` has the whole text):",
            fitting(tasks.collect(), TASKS, true),
        ),
        (
            "What was typed into that session, as its record has it:",
            fitting(typed.collect(), INSTRUCTIONS, true),
        ),
        ("Its last steps:", fitting(steps.collect(), TURNS, false)),
        ("Files that it edited, the latest first:", listed(&Sample::of(files))),
        ("Git branch:", git.map(|it| format!(" {}", it.branch)).unwrap_or_default()),
        ("Commits since it began:", git.map(|it| listed(&it.commits)).unwrap_or_default()),
        ("Uncommitted:", git.map(|it| listed(&it.uncommitted)).unwrap_or_default()),
    ];
    let parts: String = parts
        .iter()
        .filter(|(_, body)| !body.is_empty())
        .map(|(title, body)| format!("\n{title}{body}"))
        .collect();
    format!(
        "You take over from a {} session in this folder. Look at the files before you trust this brief.{parts}",
        from.profile().title
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_of_any_conversation_fits_one_delivery_and_keeps_the_first_and_the_last_word() {
        let said = |role, text: String| Entry::new(None, role, text + &"é\n".repeat(3000));
        let edit = |n| Entry {
            tool: Some("Edit".into()),
            files: vec![format!("src/{n}.rs")],
            ..said(Role::Tool, String::new())
        };
        let turn = |n| {
            [
                said(Role::User, format!("wish {n} ")),
                edit(n),
                said(Role::Model, format!("reply {n} ")),
            ]
        };
        let entries: Vec<_> = (0..200).flat_map(turn).collect();
        let tasks = vec![Message::sample("lead", &"x".repeat(50_000)); 40];
        let many = Sample::of(["a-file-with-a-long-name/that-goes-on/and-on/and-on.txt"; 900]);
        let git = Checkout { branch: "fix".into(), commits: many.clone(), uncommitted: many };
        let brief = compose(Client::usual(), &tasks, &entries, Some(&git));
        assert!(brief.len() < 7500, "{}", brief.len());
        for part in
            ["wish 0 ", "wish 199 ", "reply 199 ", "src/199.rs", "Git branch: fix", "left out"]
        {
            assert!(brief.contains(part), "{part}: {brief}");
        }
    }
}
