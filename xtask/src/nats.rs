//! The NATS server for the `zones` example, and the checks of how that example meets failures.

use std::env;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::c::Compiler;
use crate::shell::{self, Run};

const NO_SERVER: &str = "there is no nats-server on the path: `brew install nats-server`, or see \
                         https://nats.io/download";

/// The one on the path, or else Debian's. That is only unpacked, so that no service starts.
fn server() -> Result<PathBuf> {
    if let Some(found) = shell::which("nats-server") {
        return Ok(found);
    }
    let folder = shell::target().join("nats");
    if !folder.exists() {
        ensure!(shell::which("apt-get").is_some(), NO_SERVER);
        shell::step("Unpacking nats-server");
        let download = tempfile::tempdir_in(shell::scratch("downloads")?)?;
        let unpack = "apt-get -qq download nats-server && dpkg -x nats-server_*.deb files";
        let done = Command::new("sh").args(["-c", unpack]).current_dir(&download).read();
        done.context(NO_SERVER)?;
        // Another command may have got there first.
        std::fs::rename(download.path().join("files"), &folder)
            .or_else(|error| folder.exists().then_some(()).ok_or(error))?;
    }
    Ok(folder.join("usr/sbin/nats-server"))
}

/// Puts the server on a command's path.
pub fn expose(command: &mut Command) -> Result<()> {
    let (server, path) = (server()?, env::var_os("PATH").unwrap_or_default());
    let folders = server.parent().map(PathBuf::from).into_iter().chain(env::split_paths(&path));
    command.env("PATH", env::join_paths(folders)?);
    Ok(())
}

/// A child process that is killed if a check ends before it does.
struct Process(Child);

impl Process {
    fn start(command: &mut Command) -> Result<Self> {
        Ok(Self(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?))
    }

    /// Waits for it to end with a status, having printed some words to standard error.
    fn ends_with(mut self, code: i32, words: &str) -> Result<()> {
        let mut said = String::new();
        self.0.stderr.take().context("standard error is not piped")?.read_to_string(&mut said)?;
        let status = self.0.wait()?;
        ensure!(
            status.code() == Some(code) && said.contains(words),
            "expected status {code} and `{words}`, got {status}: {said}"
        );
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Reads up to the first line that has some words, and returns the rest of that line.
fn await_words(output: Option<impl Read>, words: &str) -> Result<String> {
    let mut lines = BufReader::new(output.context("the output is not piped")?).lines();
    let rest = lines.find_map(|line| Some(line.ok()?.split_once(words)?.1.to_owned()));
    rest.with_context(|| format!("a process ended without saying `{words}`"))
}

/// A server on a free port of 127.0.0.1.
struct Server {
    url: String,
    _process: Process,
    _store: TempDir,
}

impl Server {
    fn start(max_payload: u32) -> Result<Self> {
        let store = tempfile::tempdir()?;
        let config = store.path().join("server.conf");
        shell::write(&config, format!("max_payload: {max_payload}\n"))?;
        let mut command = Command::new(server()?);
        command.args("-a 127.0.0.1 -p -1 -js -sd".split(' ')).arg(store.path());
        let mut process = Process::start(command.arg("-c").arg(config))?;
        let address = await_words(process.0.stderr.as_mut(), "client connections on ")?;
        Ok(Self { url: format!("nats://{address}"), _process: process, _store: store })
    }
}

/// The built example, and the checksum of its small run.
struct Zones<'a> {
    built: Command,
    checksum: &'a str,
}

impl Zones<'_> {
    fn command(&self, args: &str) -> Command {
        let mut command = shell::like(&self.built, self.built.get_program());
        command.arg("--small").args(args.split_whitespace());
        command
    }

    fn start(&self, args: &str) -> Result<Process> {
        Process::start(&mut self.command(args))
    }

    fn recover_from_a_crash(&self) -> Result<()> {
        let output = self.command("--kill").read()?;
        let has_recovered =
            output.contains("starts again from its save") && output.contains(self.checksum);
        ensure!(has_recovered, "`zones --kill` did not recover:\n{output}");
        Ok(())
    }

    /// Starts each zone alone, and then the check.
    fn play(&self, args: &str) -> Result<String> {
        let zones = (1..=4).map(|zone| self.start(&format!("{args} --zone {zone}")));
        let zones = zones.collect::<Result<Vec<_>>>()?;
        let output = self.command(args).read()?;
        zones.into_iter().try_for_each(|zone| zone.ends_with(0, ""))?;
        Ok(output)
    }

    /// One player's hand-over, of about 6,000 bytes, is more than this server takes at once.
    fn share_a_server_with_small_messages(&self) -> Result<()> {
        let server = Server::start(4096)?;
        let args = format!("--url {}", server.url);
        ensure!(self.play(&args)?.contains(self.checksum), "zones that are started alone differ");
        self.start(&args)?.ends_with(1, "run 1 was started before")?;
        self.start(&format!("{args} --run 2 --seconds 1"))?.ends_with(1, "had no answer")?;
        let again = self.play(&format!("{args} --run 3 --ticks 2"))?;
        ensure!(again.contains("in all 2 ticks"), "a later run on one server failed:\n{again}");
        Ok(())
    }

    fn name_what_is_wrong_with_the_server(&self) -> Result<()> {
        Process::start(self.command("").env("PATH", "/nowhere"))?
            .ends_with(1, "cannot start nats-server")?;

        let server = Server::start(512)?;
        self.start(&format!("--url {} --zone 1", server.url))?
            .ends_with(1, "max_payload of 512 bytes")?;

        let server = Server::start(1 << 20)?;
        let args = format!("--url {} --zone 1 --seconds 3", server.url);
        let mut zone = self.start(&args)?;
        await_words(zone.0.stdout.as_mut(), "is ready")?;
        drop(server);
        zone.ends_with(1, "has gone away")?;
        self.start(&args)?.ends_with(1, "cannot be reached")
    }
}

/// The quick checks. `zones --cluster` waits for elections, so it is not among them.
pub fn check_zones(compiler: &Compiler, checksum: &str) -> Result<()> {
    shell::step("examples-c/zones.c with a crash, with small messages, twice, and with no server");
    let zones = Zones { built: compiler.program("examples-c/zones.c".as_ref())?, checksum };
    zones.recover_from_a_crash()?;
    zones.share_a_server_with_small_messages()?;
    zones.name_what_is_wrong_with_the_server()
}
