// A push from inside a shield to a real sshd. In a user namespace root's files seem to be nobody's, and ssh refuses those.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { lines, statementsOf } from "../support/local-runs.js";
import { describeIf } from "../support/needs.js";
import { freePort } from "../support/port.js";
import { describeEachUser, ordinaryUser } from "../support/shield.js";
import { Team } from "../support/team.js";
import { thorough } from "../support/thorough.js";

const SSHD = "/usr/sbin/sshd";

/** Only root's files in /etc/ssh/ssh_config.d say what the host `forge` is. One of them is a link, as systemd's is. */
function writeSshFiles(folder, { home, port, login }) {
  const inHome = (name) => join(home, name);
  for (const name of ["host-key", "own-key"])
    execFileSync("ssh-keygen", ["-qt", "ed25519", "-N", "", "-f", inHome(name)]);
  const files = {
    "etc/ssh_config": "Include /etc/ssh/ssh_config.d/*.conf",
    "etc/ssh_config.d/forge.conf": `Host forge\nHostName 127.0.0.1\nPort ${port}\nUser ${login}\nKexAlgorithms curve25519-sha256`,
    "etc/keys": `IdentityFile ${inHome("own-key")}\nUserKnownHostsFile ${inHome("hosts")}\nStrictHostKeyChecking accept-new`,
    sshd_config: `ListenAddress 127.0.0.1:${port}\nHostKey ${inHome("host-key")}\nPidFile ${inHome("sshd.pid")}
      AuthorizedKeysFile ${inHome("own-key.pub")}\nStrictModes no\nAuthenticationMethods publickey`,
    // ssh and sshd go by the password file, where the ordinary user has no shell, and root has a real home.
    passwd: ["root:*:0:0", "ann:*:65534:65534", "sshd:*:65533:65534"]
      .map((user) => `${user}::${home}:/bin/sh`)
      .join("\n"),
  };
  mkdirSync(join(folder, "etc/ssh_config.d"), { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), `${text}\n`, { mode: 0o644 });
  execFileSync("ln", ["-s", "../keys", join(folder, "etc/ssh_config.d/keys.conf")]);
}

/** The files are laid over the machine's own in a mount namespace, which ends with the command. */
const LAYING_OVER = `cp -r "$0/etc" "$0/roots"; mount --bind "$0/roots" /etc/ssh; mount --bind "$0/passwd" /etc/passwd
  mount -t tmpfs -o mode=755 none /run; mkdir /run/sshd; exec "$@"`;

const isAble = existsSync(SSHD) && process.getuid() === 0;

describeIf(isAble, "root, and OpenSSH's server", "a push over SSH", () => {
  describeEachUser("inside a shield", (user) => {
    thorough("reaches the remote with its statement, by root's files in ssh_config.d", async () => {
      const team = new Team();
      const ann = team.person("ann");
      const login = user === ordinaryUser ? "ann" : "root";
      writeSshFiles(team.folder, { home: ann.home, port: await freePort(), login });
      ann.sh(
        "runproof init; git add -A; git commit -qm Start; git push -q --no-verify origin main; git switch -qc work",
      );
      const session = ann.session().write("a.js", lines("a"));
      ann.commit("A");
      ann.sh(`git remote set-url origin forge:${team.remote}; mv ${session.log} ~/unlogged`);
      user.own(team.folder);

      const script = `${SSHD} -f ${team.folder}/sshd_config; trap 'kill $(cat ~/sshd.pid)' EXIT
        runproof run --session ${session.log} -- sh -c 'cat ~/unlogged >${session.log}; git push -q origin work'`;
      const words = ["--mount", "sh", "-ec", LAYING_OVER, team.folder, ...user.words, "sh", "-ec", script];
      const { status, stderr } = spawnSync("unshare", words, { cwd: ann.clone, env: ann.env, encoding: "utf8" });
      expect(stderr).toContain(
        "signed a statement for 1 commit, with 3 of 3 added lines by recorded agents. The gate will pass work.",
      );
      expect([status, /no shield/.test(stderr)]).toEqual([0, false]);

      execFileSync("chown", ["-R", "0:0", team.folder]);
      ann.sh(`git remote set-url origin ${team.remote}`);
      expect(ann.sh(`git -C ${team.remote} rev-parse work`)).toBe(ann.sh("git rev-parse HEAD"));
      expect(statementsOf(ann)).toMatchObject([{ sessions: [{ runs: [{ grade: "receipted" }] }] }]);
    });
  });
});
