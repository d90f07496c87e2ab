//! A message's Markdown. Its HTML stays text, and nothing in it loads anything.

use hailer_core::name::is_name_char;
use hailer_core::text::{excerpt, prefix, visible};
use hailer_core::{AgentName, Message, MessageId};
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream,
};

/// The first `bytes` of the message, with a link to the rest.
pub fn start(message: &Message, bytes: usize) -> Markup {
    part(&message.id, &message.text, &message.to, bytes)
}

pub fn part(id: &MessageId, text: &str, tagged: &[AgentName], bytes: usize) -> Markup {
    let shown = prefix(text, bytes);
    html! {
        div.text { (render(shown, tagged)) }
        @if shown.len() < text.len() {
            p { a.more href={ "messages/" (id) } { "Read all of it" } }
        }
    }
}

/// Its first words on one line, without the marks.
pub fn gist(text: &str, chars: usize) -> String {
    let text = without_definitions(prefix(text, chars * 8), Options::empty());
    let words = Parser::new(&text).map(|event| match event {
        Event::Text(it) | Event::Code(it) | Event::Html(it) | Event::InlineHtml(it) => it,
        Event::SoftBreak
        | Event::HardBreak
        | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_)) => " ".into(),
        _ => "".into(),
    });
    excerpt(&words.map(|it| it.into_string()).collect::<String>(), chars)
}

/// A line such as `[ERROR]: timeout` would define a link and not be shown, so its colon is escaped.
fn without_definitions(text: &str, options: Options) -> String {
    if !text.contains("]:") {
        return text.to_owned();
    }
    let mut shown = vec![false; text.len()];
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        if matches!(event, Event::Text(_) | Event::Code(_) | Event::Html(_) | Event::InlineHtml(_))
        {
            shown[range].fill(true);
        }
    }
    let mut escaped = String::new();
    for (place, c) in text.char_indices() {
        if c == ':' && !shown[place] && escaped.ends_with(']') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn is_web_address(url: &str) -> bool {
    let scheme = url.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https" | "mailto"))
}

/// `tagged` are the names whose mentions stand out.
fn render(text: &str, tagged: &[AgentName]) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let text = without_definitions(&visible(text), options);
    let raw = |markup: Markup| Event::InlineHtml(markup.into_string().into());
    let ours = |markup: &'static str| Event::InlineHtml(markup.into());
    let (mut closers, mut in_code) = (Vec::new(), false);
    let events = TextMergeStream::new(Parser::new_ext(&text, options)).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => ours("<p class=\"lines\">"),
        // A message's headings are none of the page's.
        Event::Start(Tag::Heading { .. }) => ours("<p class=\"heading\">"),
        Event::End(TagEnd::HtmlBlock | TagEnd::Heading(_)) => ours("</p>"),
        // An image is a link to it. A link that a browser would run, or that leads into the page, is text.
        Event::Start(Tag::Link { dest_url: url, .. } | Tag::Image { dest_url: url, .. }) => {
            let escaped = html! { (url.as_ref()) }.into_string();
            if !is_web_address(&url) {
                closers.push(if url.is_empty() { String::new() } else { format!(" ({escaped})") });
                return ours("");
            }
            closers.push("</a>".to_owned());
            let rest = "target=\"_blank\" rel=\"noopener noreferrer\"";
            raw(PreEscaped(format!("<a href=\"{escaped}\" title=\"{escaped}\" {rest}>")))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            raw(PreEscaped(closers.pop().unwrap_or_default()))
        }
        // Alignment would be an inline style, which the content security policy forbids.
        Event::Start(Tag::Table(columns)) => {
            Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
        }
        Event::Start(Tag::CodeBlock(_)) => {
            in_code = true;
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
        }
        Event::End(TagEnd::CodeBlock) => {
            in_code = false;
            event
        }
        Event::Text(text) if !in_code => raw(with_mentions(&text, tagged)),
        Event::SoftBreak => Event::HardBreak,
        event => event,
    });
    let mut markup = String::new();
    pulldown_cmark::html::push_html(&mut markup, events);
    PreEscaped(markup)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        render(text, &["api".parse().unwrap()]).into_string().replace('\n', "")
    }

    #[test]
    fn markdown_is_rendered_and_mentions_outside_code_stand_out() {
        assert_eq!(
            shown("**Done**, @api.\n@web `@api`\n```\"sh\n@api <b>\n```"),
            "<p><strong>Done</strong>, <span class=\"mention\">@api</span>.<br />@web <code>@api</code></p>\
             <pre><code>@api &lt;b&gt;</code></pre>"
        );
    }

    #[test]
    fn a_line_that_would_define_a_link_is_shown() {
        assert_eq!(
            shown("[ERROR]: timeout\n\n> [ERROR]: again\n\n`a[1]:`\n```\n[x]: y\n```"),
            "<p>[ERROR]: timeout</p><blockquote><p>[ERROR]: again</p></blockquote>\
             <p><code>a[1]:</code></p><pre><code>[x]: y</code></pre>"
        );
        assert_eq!(gist("[ERROR]: timeout", 50), "[ERROR]: timeout");
    }

    #[test]
    fn only_web_addresses_become_links() {
        assert_eq!(
            shown("[a](javascript:x) [b](/do/pause)"),
            "<p>a (javascript:x) b (/do/pause)</p>"
        );
        assert!(
            shown("![chart](https://a.test/x.png)")
                .starts_with("<p><a href=\"https://a.test/x.png\"")
        );
    }

    #[test]
    fn no_mix_of_markup_yields_a_tag_or_attribute_that_is_not_ours() {
        let pieces: Vec<_> = "<script>¦<img src=x onerror=y>¦<!--¦![¦[¦](¦)¦]: ¦https://a.test/¦javascript:¦\"¦'¦<¦>¦\
            `¦```¦\n¦\n\n¦# ¦> ¦- ¦1. ¦|a|b|\n|:-|-:|\n¦*¦~~¦&lt;¦&quot;¦\\¦@api¦ ¦x"
            .split('¦')
            .collect();
        let tags =
            "p a br hr em strong del code pre ul ol li blockquote table thead tbody tr th td span";
        let attributes = ["class=", "href=", "title=", "target=", "rel=", "start=", "/", ""];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..14).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            for tag in shown(&text).split('<').skip(1) {
                let inside = tag.split_once('>').unwrap().0.trim_start_matches('/');
                let (name, rest) = inside.split_once(' ').unwrap_or((inside, ""));
                let mut unquoted = rest.split('"').step_by(2);
                assert!(tags.split(' ').any(|ours| ours == name), "{text:?}");
                assert!(unquoted.all(|it| attributes.contains(&it.trim())), "{text:?}");
                assert!(
                    name != "a" || rest.is_empty() || rest.starts_with("href=\"https:"),
                    "{text:?}"
                );
            }
        }
    }
}
