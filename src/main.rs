//! The `bitgym` command.

fn main() -> std::process::ExitCode {
    bitgym::run_command(std::env::args_os()).into()
}
