//! Several machines on one: each a world in a network namespace of its own, with a cable that can be cut.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::programs::{installed_in, on_path, say_skipped, skip};
use crate::{Run, Running, Sealed, until};

/// The address, in the test's own namespace, that every [`Host`] can reach.
pub const HUB: &str = "10.77.0.1";

/// Puts the server on the world's `PATH`. When it is not installed, a loud skip.
pub fn nats_server(world: &Sealed) -> Option<PathBuf> {
    Some(world.link_program("nats-server", server("nats-server")?))
}

fn server(name: &str) -> Option<PathBuf> {
    installed_in(&format!("servers/usr/sbin/{name}"), "scripts/install-servers")
}

/// A world whose commands, and so its daemon, run behind a veth pair.
pub struct Host {
    pub world: Sealed,
    /// Keeps the namespace in being.
    holder: Running,
    ip: PathBuf,
    number: u8,
}

impl Host {
    /// Without root on Linux, a loud skip. Only the namespaces of this test are ever changed.
    pub fn new(world: Sealed) -> Option<Self> {
        static NUMBER: AtomicU8 = AtomicU8::new(1);
        if !world.network_is_isolated() {
            if cfg!(target_os = "linux") && rustix::process::geteuid().is_root() {
                skip("root cannot make a network namespace here");
            } else {
                say_skipped("network namespaces take root on Linux");
            }
            return None;
        }
        let (ip, number) = (on_path("ip")?, NUMBER.fetch_add(1, Ordering::Relaxed));
        let holder = world.program("unshare").args(["--net", "sleep", "3600"]).spawn();
        let namespace = |pid: &str| std::fs::read_link(format!("/proc/{pid}/ns/net")).ok();
        until("a namespace", || namespace(&holder.pid().to_string()) != namespace("thread-self"));
        let host = Self { world, holder, ip, number };
        let (ip, pid, net) = (host.ip.display(), host.holder.pid(), format!("10.77.{number}"));
        let outside = format!(
            "{ip} address replace {HUB}/32 dev lo && {ip} link add to{number} type veth peer name out netns {pid} &&
             {ip} address add {net}.1/24 dev to{number} && {ip} link set to{number} up"
        );
        let inside = format!(
            "{ip} link set lo up && {ip} address add {net}.2/24 dev out && {ip} link set out up &&
             {ip} route add default via {net}.1"
        );
        host.world.shell(&outside).ok();
        host.inside(host.world.shell(&inside)).ok();
        Some(host)
    }

    /// Has the command run on this host.
    pub fn inside(&self, run: Run) -> Run {
        run.under(["nsenter", "--net", "--target", &self.holder.pid().to_string()])
    }

    pub fn hailer(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.inside(self.world.hailer(args))
    }

    /// Pulls the cable at its far end, or plugs it in again. Packets then vanish with no error.
    pub fn connect(&self, connected: bool) {
        let state = if connected { "up" } else { "down" };
        self.world
            .program(&self.ip)
            .args(["link", "set", &format!("to{}", self.number), state])
            .ok();
    }
}

/// A real sshd for a host, which `ssh` reaches through a pipe and no port. It sees the world's home as root's.
pub struct Sshd {
    /// For `ssh -F`. It names the host `box`.
    pub config: PathBuf,
}

impl Sshd {
    pub fn on(host: &Host) -> Option<Self> {
        let (sshd, world) = (server("sshd")?, &host.world);
        let (root, unpacked) =
            (world.root().display(), sshd.ancestors().nth(3)?.display().to_string());
        let keygen = on_path("ssh-keygen")?;
        for key in ["host_key", "user_key"] {
            world
                .program(&keygen)
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(world.root().join(key))
                .ok();
        }
        world.write(
            "passwd",
            format!("root:*:0:0::{root}/home:/bin/sh\nsshd:*:65534:65534::/run/sshd:/bin/false\n"),
        );
        // Since version 9.8 it is several programs.
        let parts = [("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth")];
        let parts = parts.map(|(key, name)| (key, format!("{unpacked}/usr/lib/openssh/{name}")));
        let parts = parts.iter().filter(|(_, path)| std::path::Path::new(path).exists());
        let parts: String = parts.map(|(key, path)| format!("{key} {path}\n")).collect();
        world.write(
            "sshd_config",
            format!(
                "{parts}HostKey {root}/host_key\nAuthorizedKeysFile {root}/user_key.pub\nStrictModes no\n\
                 PasswordAuthentication no\nPermitUserRC no\n\
                 SetEnv HAILER_HOME={root}/hailer XDG_RUNTIME_DIR={root}/run PATH={root}/bin:/usr/bin:/bin\n"
            ),
        );
        let start = world.write(
            "sshd.sh",
            format!(
                "set -e\nmount -t tmpfs none /run\nmkdir /run/sshd\nmount --bind {root}/passwd /etc/passwd\n\
                 LD_LIBRARY_PATH=$(echo {unpacked}/usr/lib/*-linux-*) exec {} -i -f {root}/sshd_config -E {root}/sshd.log\n",
                sshd.display()
            ),
        );
        let config = format!(
            "Host box\nUser root\nIdentityFile {root}/user_key\nIdentitiesOnly yes\nIdentityAgent none\n\
             UserKnownHostsFile {root}/known_hosts\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n\
             ProxyCommand nsenter --net --target {} unshare --mount /bin/sh {}\n",
            host.holder.pid(),
            start.display()
        );
        Some(Self { config: world.write("ssh_config", config) })
    }
}
