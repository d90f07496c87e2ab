//! Telegram, against a stand-in that is written from the Bot API's documentation.

use std::sync::{Arc, Mutex};

use hailer_testkit::{Endpoint, Sealed, eventually};
use serde_json::{Value, json};

use super::{ask_to_run, decision, end_turn};
use crate::human_scene::{QUICK, leave};
use crate::scene::{agents, said};

const TOKEN: &str = "123456:made-up_token";
const OWNER: i64 = 7_000_000_001;
const STRANGER: i64 = 42;

struct Telegram {
    server: Endpoint,
    updates: Arc<Mutex<(i64, Vec<Value>)>>,
}

impl Telegram {
    fn start(world: &Sealed) -> Self {
        let updates = Arc::<Mutex<(i64, Vec<Value>)>>::default();
        let kept = updates.clone();
        let server = Endpoint::start(world, move |hit| {
            let Some(method) = hit.path.strip_prefix(&format!("/bot{TOKEN}/")) else {
                return (
                    401,
                    json!({"ok": false, "error_code": 401, "description": "Unauthorized"}),
                );
            };
            let request = hit.json();
            let result = match method {
                "getMe" => json!({"id": 123_456, "is_bot": true, "username": "made_up_bot"}),
                "getUpdates" => {
                    std::thread::sleep(std::time::Duration::from_millis(30));
                    let waiting = &mut kept.lock().unwrap().1;
                    waiting.retain(|it| it["update_id"].as_i64() >= request["offset"].as_i64());
                    waiting
                        .iter()
                        .take(request["limit"].as_u64().unwrap_or(100) as usize)
                        .cloned()
                        .collect()
                }
                "sendMessage" => {
                    assert!(
                        request["text"].as_str().unwrap().encode_utf16().count() <= 4096
                            && request["parse_mode"].is_null()
                    );
                    let rows = request["reply_markup"]["inline_keyboard"].as_array().unwrap();
                    assert!(
                        rows.iter()
                            .all(|row| row[0]["callback_data"].as_str().unwrap().len() <= 64)
                    );
                    json!({"message_id": 1})
                }
                "getChat" | "answerCallbackQuery" => json!(true),
                _ => return (404, json!({"ok": false, "error_code": 404})),
            };
            (200, json!({"ok": true, "result": result}))
        });
        Self { server, updates }
    }

    fn add(&self, kind: &str, content: Value) {
        let (serial, waiting) = &mut *self.updates.lock().unwrap();
        *serial += 1;
        waiting.push(json!({"update_id": serial, kind: content}));
    }

    fn write(&self, from: i64, text: &str, replying_to: &Value) {
        let (chat, date) =
            (json!({"id": from, "type": "private"}), jiff::Timestamp::now().as_second());
        self.add("message", json!({"from": {"id": from}, "chat": chat, "date": date, "text": text, "reply_to_message": replying_to}));
    }

    fn press(&self, from: i64, push: &Value, row: usize) {
        let data = &push["reply_markup"]["inline_keyboard"][row][0]["callback_data"];
        self.add("callback_query", json!({"id": "q", "from": {"id": from}, "message": {"chat": {"id": OWNER}}, "data": data}));
    }

    fn sent(&self, text: &str) -> Value {
        self.server.wait_for(text).json()
    }
}

#[test]
fn a_bot_is_tied_to_one_user_who_answers_by_button_and_by_reply() {
    let world = crate::world();
    world.config(QUICK);
    let telegram = Telegram::start(&world);
    let setup = || {
        world.hailer(["notify", "setup", "telegram", "--allow", "--server", &telegram.server.url()])
    };
    let wrong = said(setup().stdin("123456:wrong\n"));
    assert!(wrong.contains("the token is wrong") && !wrong.contains("123456:"), "{wrong}");

    let pairing = setup().on_terminal().stdin(format!("{TOKEN}\n")).spawn();
    pairing.wait_for("t.me/made_up_bot?start=");
    let code = eventually("the whole link", || {
        let shown = pairing.stdout();
        Some(shown.split_once("?start=")?.1.get(..32)?.to_owned())
    });
    telegram.write(STRANGER, "/start guess", &Value::Null);
    telegram.write(OWNER, &format!("/start {code}"), &Value::Null);
    pairing.wait().ok();
    leave(&world);

    let [api, web] = agents(&world, ["api", "web"]);
    let hook = ask_to_run(&world, &api, "echo *bold* <b>");
    let push = telegram.sent("echo *bold* <b>");
    assert_eq!(push["chat_id"], OWNER);
    telegram.press(STRANGER, &push, 1);
    telegram.write(STRANGER, "@web a stranger's word", &Value::Null);
    telegram.press(OWNER, &push, 0);
    assert_eq!(decision(&api, hook)["behavior"], "allow");
    telegram.sent(": allowed");

    for (question, is_reply) in [("Which port?", true), ("Which host?", false)] {
        web.prompt("work");
        end_turn(&web, question);
        let push = telegram.sent(question);
        telegram.write(OWNER, "the usual", if is_reply { &push } else { &Value::Null });
        let given = web.answer_ring().text();
        assert!(given.contains("> the usual") && !given.contains("stranger"), "{given}");
    }
    telegram.write(OWNER, "/status", &Value::Null);
    telegram.sent("project/api: busy");
    assert!(
        !(world.logs() + &said(world.hailer(["doctor"])) + &said(world.hailer(["config"])))
            .contains(TOKEN)
    );
}
