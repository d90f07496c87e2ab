//! From the last sound of a sentence to its transcript, in a real call on loopback.

use hailer_core::time::between;

use crate::call_rig::Phone;
use crate::measure::Samples;

const ROUNDS: usize = 5;
const SENTENCES: [&str; 2] = ["Okay, thanks.", "Retry the deploy and tell me when it is green."];

pub fn run() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g722") else { return };
    phone.configure("call.reply = '1ms'\ncall.forgotten = '15m'");
    world.hailer(["call", "start", "Speak."]).on_terminal().ok();
    phone.pick_up();
    phone.wait_until_said("summary");
    println!("| Sentence (whisper-tiny, {ROUNDS} times) | Median | Slowest |\n|---|---:|---:|");
    let mut seen = Vec::new();
    for sentence in SENTENCES {
        let mut delay = || {
            phone.say(sentence);
            let entry = phone.wait_for("words", |it| it["event"] == "heard" && !seen.contains(it));
            let time = |key: &str| entry[key].as_str().unwrap().parse().unwrap();
            let delay = between(time("ended"), time("at"));
            seen.push(entry);
            delay
        };
        let delays = Samples((0..ROUNDS).map(|_| delay()).collect());
        let [median, slowest] = [0.5, 1.0].map(|share| delays.quantile(share) / 1000.0);
        println!("| \"{sentence}\" | {median:.1} s | {slowest:.1} s |");
    }
    world.hailer(["call", "end"]).on_terminal().ok();
    phone.wait_for_end();
}
