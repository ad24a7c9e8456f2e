//! `bitgym list`

use anyhow::Result;
use bitgym::{Task, TaskBuilder};
use serde_json::json;

use crate::cli::ListArgs;
use crate::output::{Exit, Output, count, merged};

pub(super) fn run(args: ListArgs, out: &Output) -> Result<Exit> {
    let registry = bitgym::registry();
    let ids = args.env.as_deref().map_or(registry.specs().map(|s| s.id).collect(), |id| vec![id]);
    for id in ids {
        let game = registry.task(id)?.options(args.options.pairs.iter().cloned());
        game.refuse_unused_pool_options()?;
        let task = game.clone().build()?;
        let more = json!({
            "values": task.options(),
            "spaces": task.spaces(),
            "planes_shape": task.spaces().planes_shape(),
            "features_len": task.spaces().features_len(),
            "num_levels": task.pool().map(|_| task.num_levels()),
            "builtin_levels": builtin_names(&game),
        });
        out.result(&merged(json!(task.spec()), more), describe(&game, &task))?;
    }
    Ok(Exit::Yes)
}

fn builtin_names(game: &TaskBuilder) -> Vec<&'static str> {
    game.definition().builtin_levels().iter().map(|level| level.name).collect()
}

fn describe(game: &TaskBuilder, task: &Task) -> String {
    let (spec, spaces) = (task.spec(), task.spaces());
    let named = spec.action_names.iter().enumerate().map(|(i, name)| format!("{i} {name}"));
    let actions = match spec.action_names {
        [] => format!("0 to {}", spaces.actions - 1),
        _ => named.collect::<Vec<_>>().join(", "),
    };
    let planes: Vec<_> = spaces.layout.planes.iter().map(|plane| plane.name).collect();
    let features: Vec<_> = spaces.layout.features.iter().map(|feature| feature.name).collect();
    let shape = format!("u8 {:?} and f32 [{}]", spaces.planes_shape(), spaces.features_len());
    let pool = task.pool().map(|(generator, _)| {
        format!(
            "{} ({}, {})",
            count(task.num_levels() as u64, "level"),
            generator.name(),
            task.split()
        )
    });
    let facts = [
        ("actions", actions),
        ("observation", shape),
        ("planes", planes.join(", ")),
        ("features", features.join(", ")),
        ("pool", pool.unwrap_or_default()),
        ("built-in levels", builtin_names(game).join(", ")),
    ];

    let mut lines = vec![format!("{}: {}", spec.id, spec.about)];
    let facts = facts.iter().filter(|(_, value)| !value.is_empty());
    lines.extend(facts.map(|(name, value)| format!("  {name:<17}{value}")));
    lines.push("  options (-o KEY=VALUE)".into());
    lines.extend(spec.options.iter().map(|option| {
        let value = task.options().get(option.name).map(|value| format!("={value}"));
        let setting = format!("{}{}", option.name, value.unwrap_or_default());
        format!("    {setting:<18} {} ({})", option.about, option.kind)
    }));
    lines.join("\n") + "\n"
}
