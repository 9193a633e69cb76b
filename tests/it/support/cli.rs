//! The real binary's other commands.

use std::{
    fs::File,
    io::Write,
    path::Path,
    process::{Command, Output, Stdio},
};

use rustix::pty::{self, OpenptFlags};
use serde_json::Value;

use super::{
    server::{ADMIN_KEY, BINARY, Server},
    signal,
};

pub struct Cli(pub Command);

#[derive(Debug)]
pub struct CommandOutput {
    pub has_succeeded: bool,
    pub out: String,
    pub err: String,
}

impl Cli {
    /// A command with no server and no environment variables.
    pub fn in_folder(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(BINARY);
        command.args(arguments).current_dir(folder).env_clear();
        Self(command)
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn run(self) -> CommandOutput {
        self.run_with(b"")
    }

    /// Sends SIGINT when `meanwhile` returns. The command must report the interruption, and nothing
    /// else.
    pub fn interrupt_after(mut self, meanwhile: impl FnOnce()) {
        let process = self.0.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        meanwhile();
        signal(process.id(), "INT");
        assert_eq!(process.wait_with_output().unwrap().stderr, b"stockgate: interrupted\n");
    }

    pub fn run_with(mut self, input: &[u8]) -> CommandOutput {
        let piped = self.0.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = piped.spawn().unwrap();
        let _may_not_read_it = process.stdin.take().unwrap().write_all(input);
        process.wait_with_output().unwrap().into()
    }

    /// Runs with a terminal for standard input, at which `typed` is entered.
    pub fn run_at_terminal(mut self, typed: &str) -> CommandOutput {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let mut keyboard = File::from(pty::openpt(flags).unwrap());
        pty::unlockpt(&keyboard).unwrap();
        let terminal = pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap();
        keyboard.write_all(typed.as_bytes()).unwrap();
        self.0.stdin(terminal).output().unwrap().into()
    }
}

impl From<Output> for CommandOutput {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { has_succeeded: status.success(), out, err }
    }
}

impl Server {
    pub fn url(&self) -> String {
        format!("http://{}", self.api.address)
    }

    /// A command for this server, in its folder. A `~` stands for a space within a word.
    pub fn cli(&self, words: &str) -> Cli {
        let mut cli = Cli::in_folder(self.folder.path(), &[]);
        cli.0.args(words.split_whitespace().map(|word| word.replace('~', " ")));
        cli.env("STOCKGATE_URL", &self.url()).env("STOCKGATE_ADMIN_KEY", ADMIN_KEY)
    }

    pub fn sale_cli(&self, words: &str) -> Cli {
        self.cli(&format!("sale {words}"))
    }

    pub fn sale_command(&self, words: &str) -> CommandOutput {
        self.sale_cli(words).run()
    }
}

impl CommandOutput {
    #[track_caller]
    pub fn text(&self) -> &str {
        assert!(self.has_succeeded, "{}", self.err);
        &self.out
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.text()).unwrap()
    }

    #[track_caller]
    pub fn refused(&self, cause: &str) {
        assert!(!self.has_succeeded && self.err.contains(cause), "no `{cause}` in {self:?}");
    }
}
