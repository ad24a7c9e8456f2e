//! The `bitgym` command.

fn main() {}
