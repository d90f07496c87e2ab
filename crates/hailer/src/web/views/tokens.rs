//! Tokens by agent, task and day.

use std::time::Duration;

use hailer_core::agent::usage::{Used, short};
use hailer_core::time::{between, exact};
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::parts::name;
use super::{Main, markdown};

const TASKS_SHOWN: usize = 50;

pub fn page(hailer: &mut Hailer, window: Option<Duration>) -> Result<Main> {
    let it = hailer.token_use(window)?;
    let (shown, has_cost) = (between(it.from, it.to), it.total.cost().is_some());
    let agents = it.agents.iter().map(|it| (name(&it.name), it.used));
    let tasks = it.tasks.iter().take(TASKS_SHOWN).map(|it| {
        (html! { (name(&it.to)) " " a.plain href={ "messages/" (it.id) } { (markdown::gist(&it.text, 50)) } }, it.used)
    });
    let days = it.days.iter().rev().map(|it| (html! { (it.day) }, it.used));
    let content = html! {
        div.head {
            h1 { "Tokens" } span.soft { (it.total) }
            nav.segments aria-label="How far back" {
                @for choice in [1, 7, 30].map(|days| Duration::from_secs(days * 86_400)) {
                    a href={ "tokens?last=" (exact(choice)) } aria-current=[(choice == shown).then_some("true")] { (exact(choice)) }
                }
            }
        }
        @if it.total.calls == 0 {
            div.empty #unused {
                h2 { "No tokens have been counted" }
                p { "hailer reads them from each client's own record, about once a minute." }
            }
        }
        (table("Agent", agents.collect(), has_cost))
        (table("Task", tasks.collect(), has_cost))
        @if it.tasks.len() > TASKS_SHOWN { p.soft { "And " (it.tasks.len() - TASKS_SHOWN) " smaller tasks." } }
        (table("Day", days.collect(), has_cost))
    };
    Ok(Main::new("Tokens", content))
}

fn table(title: &str, rows: Vec<(Markup, Used)>, has_cost: bool) -> Markup {
    let largest = rows.iter().map(|(_, used)| used.total).max();
    html! {
        @if let Some(largest) = largest {
            div.panel.scrolls id={ "by-" (title.to_lowercase()) } tabindex="0" role="region" aria-label={ "By " (title.to_lowercase()) } {
                table.numbers.tokens {
                    thead { tr {
                        @for heading in [title, "Tokens", "Input", "Cache read", "Cache write", "Output"] { th scope="col" { (heading) } }
                        @if has_cost { th scope="col" { "Cost" } }
                    } }
                    tbody { @for (label, used) in &rows { tr {
                        th scope="row" { (label) }
                        td { progress max=(largest.max(1)) value=(used.total) aria-hidden="true" {} b { (short(used.total)) } }
                        @for count in [used.tokens.input, used.tokens.cache_read, used.tokens.cache_write, used.tokens.output] { td { (short(count)) } }
                        @if has_cost { td { (used.cost().unwrap_or_default()) } }
                    } } }
                }
            }
        }
    }
}
