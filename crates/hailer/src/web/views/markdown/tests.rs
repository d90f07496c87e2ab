//! What becomes of a message's marks.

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
        "<p>[a](javascript:x) [b](/do/pause)</p>"
    );
    assert!(
        shown("![chart](https://a.test/x.png)").starts_with("<p><a href=\"https://a.test/x.png\"")
    );
}

#[test]
fn no_mix_of_markup_yields_a_tag_or_attribute_that_is_not_ours() {
    let pieces: Vec<_> =
        "<script>¦<img src=x onerror=y>¦<!--¦![¦[¦](¦)¦]: ¦https://a.test/¦javascript:¦\"¦'¦<¦>¦\
            `¦```¦\n¦\n\n¦# ¦> ¦- ¦1. ¦|a|b|\n|:-|-:|\n¦*¦~~¦&lt;¦&quot;¦\\¦@api¦ ¦x"
            .split('¦')
            .collect();
    let tags =
        "p a br hr em strong del code pre ul ol li blockquote div table thead tbody tr th td span";
    let attributes =
        ["class=", "href=", "title=", "target=", "rel=", "start=", "value=", "tabindex=", "/", ""];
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

#[test]
fn paths_sums_and_escapes_lose_no_character() {
    for text in [
        "src/__init__.py",
        "__init__.py and _private_ names",
        "handlers[*name*](args) in app/[id]/page.tsx",
        "2*3*4 and 2 * 3 * 4",
        "src/**/*.rs or lib/**/*.js",
        "**/*.rs, **/x",
        "f(*args, **kwargs) or g(*a*b)",
        "~/a and ~b~ and a~~b~~c",
        r"C:\Users\_me\.config\*",
        r"grep 'a\.b\[' \\server",
    ] {
        assert_eq!(shown(text), format!("<p>{text}</p>"));
        assert_eq!(gist(text, 99), text);
    }
    assert_eq!(shown("a?b=1&amp;c&copy;"), "<p>a?b=1&amp;amp;c&amp;copy;</p>");
    assert_eq!(shown("make \\\nall"), "<p>make \\<br />all</p>");
    assert_eq!(
        shown("(*so*) ~~no~~: ***yes***."),
        "<p>(<em>so</em>) <del>no</del>: <em><strong>yes</strong></em>.</p>"
    );
}

#[test]
fn numbers_diffs_and_columns_stay_as_they_are() {
    assert_eq!(
        shown("3. a\n7. b"),
        "<ol start=\"3\"><li value=\"3\">a</li><li value=\"7\">b</li></ol>"
    );
    for text in
        ["@@ -1 +1 @@\n- a\n+ b\n # c", "- old\n+ new", "NAME   AGE\napi    3\n", "a\t1\nb\t2"]
    {
        let markup = render(text, &[]).into_string();
        assert_eq!(
            markup.trim_end(),
            format!("<pre class=\"output\" tabindex=\"0\">{}</pre>", text.trim_end())
        );
    }
    assert!(
        shown("See:\n```diff\n@@ -1 +1 @@\n- a\n+ b\n```").starts_with("<p>See:</p><pre><code>@@")
    );
}

#[test]
fn a_bare_address_is_a_link() {
    let markup = shown("See https://a.test/x_y_z?a=1&b=2. Not ftp://a.test");
    assert!(markup.starts_with("<p>See <a href=\"https://a.test/x_y_z?a=1&amp;b=2\""), "{markup}");
    assert!(markup.ends_with("</a>. Not ftp://a.test</p>"), "{markup}");
    assert_eq!(shown("[https://a.test](https://b.test)").matches("<a ").count(), 1);
}

#[test]
fn a_long_text_keeps_its_start_and_its_end() {
    let text = format!("Start.\n```\n{}```\nMay I?", "line\n".repeat(400));
    let markup = Text { text: &text, tagged: &[], is_chat: true }.within(600, None).into_string();
    assert!(
        markup.len() < 1000 && markup.contains("<p>Start.</p>") && markup.contains("<p>May I?</p>"),
        "{markup}"
    );
}
