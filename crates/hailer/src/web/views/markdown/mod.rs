//! A message's Markdown. Its HTML stays text, and nothing in it loads anything.

mod faithful;
#[cfg(test)]
mod tests;

use hailer_core::AgentName;
use hailer_core::name::is_name_char;
use hailer_core::text::{excerpt, prefix, visible};
use linkify::{LinkFinder, LinkKind};
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, Tag, TagEnd, TextMergeStream};

use faithful::Faithful;

/// A cut is moved back to the start of its word, unless that is further than this.
const LONGEST_WORD: usize = 40;

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub text: &'a str,
    /// The names whose mentions stand out.
    pub tagged: &'a [AgentName],
    /// Anything else is shown as it is.
    pub is_chat: bool,
}

impl Text<'_> {
    /// All of it, or else its start and its end, since that is where a question stands. `whole` is where all of it is.
    pub fn within(self, bytes: usize, whole: Option<&str>) -> Markup {
        let part = |text: &str| html! { div.text { @if self.is_chat { (render(text, self.tagged)) } @else { (verbatim(text)) } } };
        if self.text.len() <= bytes {
            return part(self.text);
        }
        let [start, before_end] = [bytes / 3, self.text.len() - bytes * 2 / 3].map(|bytes| {
            let rough = prefix(self.text, bytes);
            let gap = rough.rfind([' ', '\n']).filter(|gap| rough.len() - gap < LONGEST_WORD);
            &rough[..gap.map_or(rough.len(), |gap| gap + 1)]
        });
        let end = &self.text[before_end.len()..];
        let fences = before_end.lines().filter(|line| line.trim_start().starts_with("```")).count();
        let fence = if self.is_chat && fences % 2 == 1 { "```\n" } else { "" };
        html! {
            (part(&format!("{start}…")))
            @if let Some(whole) = whole { p { a.more href=(whole) { "Read all of it" } } }
            (part(&format!("{fence}…{end}")))
        }
    }
}

fn verbatim(text: &str) -> Markup {
    html! { pre.output tabindex="0" { (visible(text.trim_end())) } }
}

/// Its first words on one line, without the marks.
pub fn gist(text: &str, chars: usize) -> String {
    let source = Faithful::of(prefix(text, chars * 8));
    let words = source.events().into_iter().map(|event| match event {
        Event::Text(it) | Event::Code(it) => it,
        Event::DisplayMath(it) => format!("{it} ").into(),
        Event::HardBreak
        | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_) | TagEnd::TableCell) => {
            " ".into()
        }
        _ => "".into(),
    });
    excerpt(&words.map(|it| it.into_string()).collect::<String>(), chars)
}

fn is_web_address(url: &str) -> bool {
    let scheme = url.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https" | "mailto"))
}

fn link_to(url: &str) -> String {
    let escaped = html! { (url) }.into_string();
    format!(
        "<a href=\"{escaped}\" title=\"{escaped}\" target=\"_blank\" rel=\"noopener noreferrer\">"
    )
}

fn render(text: &str, tagged: &[AgentName]) -> Markup {
    let source = Faithful::of(&visible(text));
    let ours = |markup: &str| Event::InlineHtml(markup.to_owned().into());
    let (mut links, mut in_code, mut shown) = (0, false, Vec::new());
    for event in TextMergeStream::new(source.events().into_iter()) {
        let event = match event {
            Event::DisplayMath(text) => ours(&verbatim(&text).0),
            Event::Start(Tag::HtmlBlock) => ours("<p class=\"lines\">"),
            // A message's headings are none of the page's.
            Event::Start(Tag::Heading { .. }) => ours("<p class=\"heading\">"),
            Event::End(TagEnd::HtmlBlock | TagEnd::Heading(_)) => ours("</p>"),
            // An image is a link to it.
            Event::Start(Tag::Link { dest_url: url, .. } | Tag::Image { dest_url: url, .. }) => {
                links += 1;
                ours(&link_to(&url))
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                links -= 1;
                ours("</a>")
            }
            // Alignment would be an inline style, which the content security policy forbids.
            Event::Start(Tag::Table(columns)) => {
                shown.push(ours("<div class=\"scrolls\" tabindex=\"0\">"));
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            Event::End(TagEnd::Table) => {
                shown.push(event);
                ours("</div>")
            }
            Event::Start(Tag::CodeBlock(_)) => {
                in_code = true;
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::CodeBlock) => {
                in_code = false;
                event
            }
            Event::Text(text) if !in_code && links == 0 => ours(&with_links(&text, tagged).0),
            event => event,
        };
        shown.push(event);
    }
    let mut markup = String::new();
    pulldown_cmark::html::push_html(&mut markup, shown.into_iter());
    PreEscaped(markup)
}

fn with_links(text: &str, tagged: &[AgentName]) -> Markup {
    html! {
        @for span in LinkFinder::new().kinds(&[LinkKind::Url]).spans(text) {
            @if span.kind().is_some() && is_web_address(span.as_str()) {
                (PreEscaped(link_to(span.as_str()))) (span.as_str()) (PreEscaped("</a>"))
            } @else { (with_mentions(span.as_str(), tagged)) }
        }
    }
}

fn with_mentions(text: &str, tagged: &[AgentName]) -> Markup {
    let is_in_name = |c| is_name_char(c) || c == '@' || c == '/';
    html! {
        @for part in text.split_inclusive(|c| !is_in_name(c)) {
            @let word = part.trim_end_matches(|c| !is_in_name(c) || c == '.' || c == '-');
            @if word.strip_prefix('@').is_some_and(|word| tagged.iter().any(|it| [it.plain(), &it.full().to_string()].iter().any(|it| it.eq_ignore_ascii_case(word)))) {
                span.mention { (word) } (part[word.len()..])
            } @else { (part) }
        }
    }
}
