//! Reads a stock file in a child process. A panic aborts the process, and the workbook reader is a
//! third party's, so an upload could otherwise crash a server in mid-sale or leave it using much
//! memory.
//!
//! The parent starts this same binary with [`SUBCOMMAND`]. It writes the settings as one line of
//! JSON to the child's standard input, and then the file. The child limits its own memory, and
//! prints the result as JSON. If the child crashes or times out, the file is reported as damaged.

use std::{
    env,
    io::{self, BufRead, Read, Write},
    process::Stdio,
    time::Duration,
};

use rlimit::Resource;
use tokio::{io::AsyncWriteExt, process::Command, sync::Semaphore, time::timeout};

use super::{BadFile, Settings, StockFile};

/// The binary's subcommand that calls [`run_child`].
pub const SUBCOMMAND: &str = "read-stock-file";
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// About half of this is address space that the allocator only reserves.
const MAX_MEMORY: u64 = 2304 << 20;
/// Only one file is read at a time, because selling needs the other cores.
static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);

pub async fn read(bytes: &[u8], settings: &Settings) -> io::Result<Result<StockFile, BadFile>> {
    let _permit = ONE_AT_A_TIME.acquire().await;
    // `/proc/self/exe` still works after an upgrade has replaced the binary.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let mut command = Command::new(program);
    command.arg(SUBCOMMAND).env_clear().kill_on_drop(true);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut input = child.stdin.take().expect("it is piped");
    let talk = async {
        input.write_all(format!("{}\n", serde_json::to_string(settings)?).as_bytes()).await?;
        input.write_all(bytes).await?;
        drop(input);
        child.wait_with_output().await
    };
    let answer = timeout(READ_TIMEOUT, talk).await.ok().transpose()?;
    let answer = answer.and_then(|output| serde_json::from_slice(&output.stdout).ok());
    Ok(answer.unwrap_or_else(|| {
        Err(BadFile::new(
            "the file is damaged, or too much to read; save its stock alone as xlsx or CSV",
        ))
    }))
}

pub fn run_child() -> io::Result<()> {
    let _is_lower_already = Resource::DATA.set(MAX_MEMORY, MAX_MEMORY);
    Resource::CORE.set(0, 0)?;
    let (mut input, mut settings, mut bytes) = (io::stdin().lock(), String::new(), Vec::new());
    input.read_line(&mut settings)?;
    input.read_to_end(&mut bytes)?;
    let answer = super::read(&bytes, &serde_json::from_str(&settings)?);
    io::stdout().write_all(&serde_json::to_vec(&answer)?)
}
