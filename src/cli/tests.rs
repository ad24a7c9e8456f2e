//! Every example in the help parses, and the promised flags still exist.

#[path = "../../tests/promises/pinned.rs"]
mod pinned;

use clap::{Arg, Command, CommandFactory, Parser};

use super::Cli;

/// Every command without subcommands, with its full name.
fn commands() -> Vec<(String, Command)> {
    let (mut open, mut all) = (vec![("bitgym".to_owned(), Cli::command())], Vec::new());
    open[0].1.build();
    while let Some((name, command)) = open.pop() {
        let child = command.get_subcommands().filter(|child| child.get_name() != "help");
        open.extend(child.map(|child| (format!("{name} {}", child.get_name()), child.clone())));
        all.extend((!command.has_subcommands()).then_some((name, command)));
    }
    all
}

#[test]
fn every_command_has_examples_that_parse() {
    for (name, command) in commands().into_iter().chain([("bitgym".into(), Cli::command())]) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = Vec::from_iter(help.lines().map(str::trim).filter(|l| l.starts_with(&name)));
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let words = example.split(' ').take_while(|&word| word != ">");
            assert!(Cli::try_parse_from(words).is_ok(), "{example}");
        }
    }
}

fn facts(arg: &Arg) -> Vec<String> {
    let positional = || format!("argument {}", arg.get_index().unwrap());
    let name = arg.get_long().map_or_else(positional, |long| format!("--{long}"));
    let kind = format!("{:?}", arg.get_action()).to_lowercase();
    let mut facts = vec![format!("{name} is {kind}")];
    facts.extend((!arg.is_required_set()).then(|| format!("{name} is optional")));
    let aliases = arg.get_all_aliases().into_iter().flatten().map(|alias| format!("--{alias}"));
    let others = aliases.chain(arg.get_short().map(|short| format!("-{short}")));
    facts.extend(others.map(|other| format!("{name} is also {other}")));
    if arg.get_action().takes_values() {
        let defaults = arg.get_default_values().iter();
        facts.extend(defaults.map(|value| format!("{name} defaults to {value:?}")));
        for value in arg.get_possible_values() {
            facts.extend(value.get_name_and_aliases().map(|word| format!("{name} takes {word}")));
        }
    }
    facts
}

#[test]
fn commands_and_flags_stay() {
    let mut found = Vec::new();
    for (name, command) in commands() {
        let own = command
            .get_arguments()
            .filter(|arg| !["help", "piped"].contains(&arg.get_id().as_str()));
        found.extend(own.flat_map(facts).map(|fact| format!("{name}: {fact}")));
    }
    pinned::keeps("commands", found);
}
