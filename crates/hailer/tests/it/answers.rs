//! An answer or a click does what the human meant, once.

use hailer_testkit::{Ntfy, Sealed, eventually};

use crate::human_scene::wait_for_page;
use crate::scene::{mail, said, script_name};
use crate::web_client::Served;

fn ask(world: &Sealed, text: &str, choices: &str) -> String {
    let choices = choices.split('|').flat_map(|choice| ["--choice", choice]);
    let ask = world.hailer(["--as", "api", "ask", "human", text, "--timeout", "1ms"]);
    ask.args(choices).run().exits(3);
    wait_for_page(world, text)
}

#[test]
fn the_box_for_ones_own_words_sends_them_as_typed() {
    let world = crate::world();
    script_name(&world, "api");
    let page = Served::start(world.hailer(["web", "0"]));
    for (choices, words) in
        [("4|8|16", "2"), ("C|C++|C#", "c++"), ("Yes|No", "2"), ("Up|Down", "up")]
    {
        let id = ask(&world, &format!("{choices}?"), choices);
        page.post("answer", &format!("subject={id}&text={}", words.replace('+', "%2B")));
        assert_eq!(mail(&world, "api"), [words]);
    }
    ask(&world, "How many?", "2|1");
    page.press("/", "1");
    assert_eq!(mail(&world, "api"), ["1"]);
}

#[test]
fn in_a_terminal_a_number_picks_only_a_choice_that_is_listed_with_it() {
    let world = crate::world();
    script_name(&world, "api");
    for (choices, listed, words, gets) in [
        ("4|8|16", "  - 8\n", "2", "2"),
        ("2 days|1 day", "  - 1 day\n", "1", "1"),
        ("C|C++|C#", "  2. C++\n", "c++", "c++"),
        ("No|Yes", "  2. Yes\n", "+1", "+1"),
        ("Left|Right", "  2. Right\n", "2", "Right"),
    ] {
        let id = ask(&world, &format!("{choices}?"), choices);
        let list = said(world.hailer(["answer"]));
        world.hailer(["answer", &id, words]).on_terminal().ok();
        assert_eq!(mail(&world, "api"), [gets]);
        assert!(list.contains(listed), "{list}");
    }
}

#[test]
fn from_the_phone_a_number_picks_only_if_the_push_showed_it() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start(&world, "") else { return };
    let topic = crate::phone::set_up(&world, &ntfy, None);
    script_name(&world, "api");
    let answer_two = |question, choices| {
        let id = ask(&world, question, choices);
        ntfy.wait_for(&topic, &format!("send: {}", &id[..4]));
        ntfy.write(&topic, &format!("{} 2", &id[..4]));
        eventually("the answer", || mail(&world, "api").pop())
    };
    assert_eq!(answer_two("Which?", "Left|Right"), "Right");
    assert_eq!(answer_two("How many?", "4|8|16"), "2");
    let config = std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();
    world.config(&format!("push.text = false\n{config}"));
    assert_eq!(answer_two("Unseen?", "Left|Right"), "2");
}
