//! The binary in a real terminal.

use std::process::Command;

use crate::common::{BINARY, Ran, Sandbox, eventually};

/// A tmux server of its own, with the game in an 80×24 window.
pub(crate) struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    /// Outside CI, a machine without tmux skips these tests.
    pub(crate) fn start(sandbox: &'a Sandbox, arguments: &str) -> Option<Self> {
        if Command::new("tmux").arg("-V").output().is_err() {
            assert!(std::env::var_os("CI").is_none(), "tmux is missing");
            return None;
        }
        let script = format!(
            "before=$(stty -g); sh -c 'echo $$ >pid; exec \"$0\" {arguments}' '{BINARY}'; code=$?; \
             [ $before = $(stty -g) ] && echo \"restored, exit $code\"; sleep 120"
        );
        let terminal = Self(sandbox);
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", &script]);
        Some(terminal)
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("tmux");
        command
            .args(["-f", "/dev/null", "-S"])
            .arg(self.0.path("tmux"))
            .current_dir(self.0.path(""));
        Ran::of(command.args(arguments)).stdout
    }

    #[track_caller]
    pub(crate) fn press(&self, keys: &str, then: &str) {
        keys.split_whitespace().for_each(|key| _ = self.tmux(&["send-keys", key]));
        let screen = || self.tmux(&["capture-pane", "-p"]);
        assert!(eventually(|| screen().contains(then)), "no `{then}` in:\n{}", screen());
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
