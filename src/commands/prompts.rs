//! `bitgym prompts`

use anyhow::Result;
use bitgym::agents::Evaluation;
use bitgym::text::{Message, TextView};
use serde_json::json;

use crate::cli::PromptsArgs;
use crate::output::{Exit, Output, count, note};

pub(super) fn run(args: PromptsArgs, out: &Output) -> Result<Exit> {
    let task = args.levels.apply(args.env.game()?)?.build()?;
    let view = TextView::new(&task, args.text.options())?;
    let (mut env, mut unsolved) = (view.env(0), 0);
    for number in 0..args.episodes {
        let start = task.listed_episode(args.seed, number).0;
        let chats = match args.solutions {
            true => view.demonstrations(start, &Evaluation::solver_budget())?,
            false => env.reset(start).map(|()| vec![env.messages()])?,
        };
        unsolved += u64::from(chats.is_empty());
        for messages in chats {
            let line = json!({"episode": number, "messages": messages});
            out.item(&line, String::from_iter(messages.iter().map(for_people)))?;
        }
    }
    if unsolved > 0 {
        note(format_args!("Left out {} that the solver did not win.", count(unsolved, "episode")));
    }
    Ok(if unsolved == args.episodes { Exit::Unknown } else { Exit::Yes })
}

fn for_people(message: &Message) -> String {
    format!("--- {:?}\n{}\n", message.role, message.content)
}
