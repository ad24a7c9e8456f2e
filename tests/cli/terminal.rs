//! The binary in a real terminal.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::common::{BINARY, Ran, Sandbox, eventually};

/// Gives each tmux server its own socket, since one that is shutting down may still hold the last.
static STARTED: AtomicUsize = AtomicUsize::new(0);

/// A tmux server of its own, with the game in an 80×24 window.
pub(crate) struct Terminal<'a>(&'a Sandbox, String);

impl<'a> Terminal<'a> {
    /// Outside CI, a machine without tmux skips these tests.
    pub(crate) fn start(sandbox: &'a Sandbox, arguments: &str) -> Option<Self> {
        if Command::new("tmux").arg("-V").output().is_err() {
            assert!(std::env::var_os("CI").is_none(), "tmux is missing");
            return None;
        }
        let script = format!(
            "export XDG_DATA_HOME=\"$PWD/home\" LC_ALL=C.UTF-8; before=$(stty -g); sh -c 'echo $$ >pid; exec \"$0\" {arguments}' '{BINARY}'; code=$?; \
             [ $before = $(stty -g) ] && echo \"restored, exit $code\"; sleep 120"
        );
        let terminal = Self(sandbox, format!("tmux-{}", STARTED.fetch_add(1, Ordering::Relaxed)));
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", &script]);
        Some(terminal)
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("tmux");
        command
            .args(["-f", "/dev/null", "-S"])
            .arg(self.0.path(&self.1))
            .current_dir(self.0.path(""));
        Ran::of(command.args(arguments)).stdout
    }

    /// Drags the mouse between two cells of the window, counted from 1.
    pub(crate) fn drag(&self, [a, b]: [u16; 2], [x, y]: [u16; 2]) {
        self.tmux(&[
            "send-keys",
            "-l",
            &format!("\x1b[<0;{a};{b}M\x1b[<32;{x};{y}M\x1b[<0;{x};{y}m"),
        ]);
    }

    /// Sends `keys`, in tmux's names, and waits until the screen shows `then`.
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
