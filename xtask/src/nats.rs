//! The NATS server for the `zones` example, and the checks of how that example meets failures.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

use crate::c::Compiler;
use crate::shell::{self, Run};

/// The one on the path, or else Debian's. That is only unpacked, so that no service starts.
fn server() -> Result<PathBuf> {
    if let Some(found) = shell::which("nats-server") {
        return Ok(found);
    }
    let folder = shell::target().join("nats");
    if !folder.exists() {
        shell::step("Unpacking nats-server");
        let download = tempfile::tempdir_in(shell::scratch("downloads")?)?;
        let unpack = "apt-get -qq download nats-server && dpkg -x nats-server_*.deb files";
        let done = Command::new("sh").args(["-c", unpack]).current_dir(&download).read();
        done.context("there is no nats-server on the path; see https://nats.io/download")?;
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

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A killed zone changes nothing, and a server that is missing or goes away is an error.
pub fn check_zones(compiler: &Compiler, checksum: &str) -> Result<()> {
    shell::step("examples-c/zones.c --kill, and without its server");
    let built = compiler.program("examples-c/zones.c".as_ref())?;
    let zones = |args: &str| {
        let mut command = shell::like(&built, built.get_program());
        command.arg("--small").args(args.split_whitespace());
        command
    };
    let output = zones("--kill").read()?;
    let has_recovered = output.contains("starts again from its save") && output.contains(checksum);
    ensure!(has_recovered, "`zones --kill` did not recover:\n{output}");
    fails(zones("").env("PATH", "/nowhere").output()?, "cannot start nats-server")?;

    let store = tempfile::tempdir()?;
    let mut server = Command::new(server()?);
    server.args("-a 127.0.0.1 -p -1 -js -sd".split(' ')).arg(store.path()).stderr(Stdio::piped());
    let mut server = Server(server.spawn()?);
    let mut log = BufReader::new(server.0.stderr.take().context("the server has no log")?).lines();
    let address =
        log.find_map(|line| Some(line.ok()?.split_once("client connections on ")?.1.to_owned()));
    let url = format!("--url nats://{}", address.context("the server did not start")?);
    let mut alone = Vec::new();
    for zone in 1..=4 {
        let mut zone = zones(&format!("{url} --zone {zone} --ticks 1000000"));
        alone.push(zone.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?);
    }
    ensure!(zones(&url).read()?.contains(checksum), "zones that are started alone differ");
    drop(server);
    alone.into_iter().try_for_each(|zone| fails(zone.wait_with_output()?, "has gone away"))?;
    fails(zones(&url).output()?, "cannot be reached")
}

fn fails(output: Output, words: &str) -> Result<()> {
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.code() == Some(1) && said.contains(words),
        "expected `{words}`, got {}: {said}",
        output.status
    );
    Ok(())
}
