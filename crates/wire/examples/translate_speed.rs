//! Times the translation of a long agent conversation in each direction.
//!
//!     cargo run --profile profiling -p germane-wire --example translate_speed

use std::hint::black_box;
use std::time::{Duration, Instant};

use germane_wire::Surface;
use germane_wire::translate::{self, Error, Target};
use serde_json::{Value, json};

const REQUEST_BYTES: usize = 480_000;
const RUNS: usize = 1000;
const SURFACES: [Surface; 3] = [Surface::Chat, Surface::Responses, Surface::Messages];

/// Where the bulk of a conversation lies. Arguments cost the most, as only they must be respelled.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Bulk {
    Results,
    Arguments,
}

fn main() -> Result<(), Error> {
    println!("| Conversation | Client | Upstream | KB | Median, ms | p99, ms |");
    println!("|---|---|---|---|---|---|");
    for (turns, bulk) in [(20, Bulk::Results), (20, Bulk::Arguments), (500, Bulk::Results)] {
        let chat = conversation(turns, bulk).to_string().into_bytes();
        for client in SURFACES {
            let (body, _) = translate::request(&chat, Surface::Chat, client, &target(client))?;
            for upstream in SURFACES.into_iter().filter(|&upstream| upstream != client) {
                let times = sorted_times(&body, client, upstream)?;
                let [median, p99] =
                    [50, 99].map(|share| times[RUNS * share / 100].as_secs_f64() * 1e3);
                let size = body.len() / 1000;
                println!(
                    "| {turns} turns, mostly {bulk:?} | {client:?} | {upstream:?} | {size} | {median:.2} | {p99:.2} |"
                );
            }
        }
    }
    Ok(())
}

fn target(upstream: Surface) -> Target<'static> {
    Target::new(if upstream == Surface::Messages { "claude-sonnet-5" } else { "gpt-5.6" })
}

fn sorted_times(body: &[u8], client: Surface, upstream: Surface) -> Result<Vec<Duration>, Error> {
    let mut times = Vec::with_capacity(RUNS);
    for _ in 0..RUNS {
        let start = Instant::now();
        black_box(translate::request(black_box(body), client, upstream, &target(upstream))?);
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times)
}

/// A Chat request whose long texts are JSON records, so that they are dense with escapes.
fn conversation(turns: usize, bulk: Bulk) -> Value {
    let mut messages = vec![json!({"role": "system", "content": "You look after the orders."})];
    for turn in 0..turns {
        let exchange = |records: &str| {
            let (argument, result) =
                if bulk == Bulk::Results { ("late", records) } else { (records, "done") };
            let id = format!("call_{turn}");
            let function =
                json!({"name": "orders", "arguments": json!({"text": argument}).to_string()});
            [
                json!({"role": "user", "content": format!("Which orders of week {turn} are late?")}),
                json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}),
                json!({"role": "tool", "tool_call_id": id, "content": result}),
            ]
        };
        let mut records = String::new();
        while json!(exchange(&records)).to_string().len() < REQUEST_BYTES / turns {
            let id = records.len();
            records += &format!(
                "{}\n",
                json!({"id": id, "city": "Zürich", "note": "left at the side door"})
            );
        }
        messages.extend(exchange(&records));
    }
    let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
    let tool = json!({"type": "function", "function": {"name": "orders", "parameters": schema}});
    json!({"model": "agent", "messages": messages, "tools": [tool]})
}
