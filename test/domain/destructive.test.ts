import { describe, expect, onTestFinished, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { destructionIn, dialectOf } from "../../domain/shell-syntax/destructive.js";

const LABEL = '"Run destructive commands"';
const OLDER = { shell: "on", roots: "/home/owner" };
const OFF = { ...OLDER, destructive: "off" };
const ON = { ...OLDER, destructive: "on" };
const lines = (text) => text.trim().split(/\n\s*/);

describe("recognising", () => {
  test.each([
    ...lines(String.raw`
      rm notes.txt
      /bin/rm build -fr
      \rm -r x
      'r'm -r x
      cd x && make || rm -rf out; ls
      echo "$(rm -rf x)"
      x=$(rm -rf y) ls
      diff <(rm a) b
      for f in *; do if true; then rm "$f"; fi; done
      sudo -u root -E env A=1 nice -n 5 timeout -s KILL 5 rm -rf /srv
      ls | xargs -n 1 rm
      ls | xargs -I {} sh -c 'rm {}'
      bash -o pipefail -lc "sh -c 'rm -rf x'"
      eval rm -rf x
      find . -name '*.o' -delete
      find . -exec ls {} \; -exec rm {} +
      echo 'rm -rf x' | sudo bash
      printf 'ls\nrm -rf x\n' | sh -s
      bash <<< 'rm -rf x'
      ssh -p 22 box 'rm -rf x'
      docker exec -u root web rm -rf /data
      git -C repo reset HEAD~1 --hard
      git clean -xdf
      git checkout -- .
      git restore src
      git push --force
      git push origin +main
      git push origin :old
      git push origin --delete old
      git switch --discard-changes main
      git branch -D wip
      git worktree remove --force ../x
      git reflog expire --expire=now --all
      pnpm exec rimraf dist
      docker-compose --env-file .env --project-name x down -v
      kubectl --kubeconfig k delete ns prod
      helm uninstall app
      terraform destroy
      dropdb app
      sudo pacman -Rns x
      dpkg --purge x
      brew uninstall node
      dd if=/dev/zero of=/dev/sda
      cat image > /dev/nvme0n1
      mkfs.ext4 /dev/sdb1
      truncate -s 0 log
      rsync -a --delete a/ b/
      chmod -R 777 /
      sudo reboot
      docker --context x rm -f web
      docker system prune -af
      docker compose -f a.yml down -v
      ic sandbox remove -a
      pwsh -Command 'Remove-Item x'`),
    "bash <<EOF\nls\nrm -rf x\nEOF",
    "cat <<'EOF' | sh\nrm -rf x\nEOF",
    "cat > f <<EOF\n$(rm -rf x)\nEOF",
    "rm -rf x\necho 'open",
  ])("%j is destructive", async (command) => expect(await destructionIn(command, "posix")).toBeDefined());

  test.each([
    ...lines(String.raw`
      echo "rm -rf /"
      echo rm -rf / > notes
      grep rm file | xargs echo rm
      git status
      git commit -m "rm -rf build; git reset --hard"
      git log --grep clean -f
      git clean -fn
      git checkout -b rm
      git restore --staged x
      git rm --cached -rf x
      git stash push -m drop
      git push --force-with-lease
      git push -u origin HEAD:main
      git checkout --theirs -- package-lock.json
      git branch -d merged
      git worktree add -f ../x
      pacman -Syu
      rpm -qR x
      terraform plan -destroy
      command -v rm
      man rm
      rm --help
      rmdir empty
      ls # rm -rf x
      docker run --rm debian ls
      docker compose run web rm
      docker logs rm
      npm rm left-pad
      find . -name rm
      dd if=x of=/dev/null
      ls 2>/dev/null >/dev/stderr
      chmod -R u+w build
      fdisk -l /dev/sda
      bash script.sh rm x
      python3 -c 'del x'
      echo 'rm -rf x' | grep rm
      del x
      rm = 5
      rm(path)
      shutdown()`),
    "cat > clean.sh <<'EOF'\nrm -rf $(pwd)/x\nEOF",
    "git commit -m \"$(cat <<'EOF'\nTidy\n\nrm -rf isn't needed\nEOF\n)\"",
  ])("%j is not", async (command) => expect(await destructionIn(command, "posix")).toBeUndefined());

  test.each([
    ...lines(String.raw`
      REMOVE-ITEM C:\work\ -Force -Recurse
      gci *.log | ri
      gci | % { del $_ }
      if (Test-Path x) { rm x }
      $null = Remove-Item (Join-Path a b)
      "$(rd x)"
      cmd /c "cd x && rd /S /Q y"
      C:\Windows\System32\cmd.exe /c if exist x del x
      powershell -NoProfile -ExecutionPolicy Bypass -Command "Clear-Content x"
      & "C:\Program Files\Git\bin\git.exe" reset --hard
      'Remove-Item x' | iex
      wsl -d Debian rm -rf x
      cmd /c rd/s/q x
      format D: /q
      reg delete HKCU\Software\X /f`).map((command) => [command, true]),
    ...lines(String.raw`
      Write-Output "Remove-Item x; del y"
      'del x'
      Remove-Item x -WhatIf
      Get-Help Remove-Item
      gci | Format-Table # del x
      @{ del = 1 }
      reg query HKCU\Software`).map((command) => [command, false]),
    ["@'\ndel it's\n'@ | Set-Content clean.cmd", false],
  ])("on Windows, %j: %s", async (command, is) => {
    expect((await destructionIn(command, "windows")) !== undefined).toBe(is);
  });

  test("a script past the parser's bounds is read as far as they go, and never refused for its size", async () => {
    const long = "echo $(date) rm\n".repeat(20_000);
    expect(await destructionIn(`cat > f <<'EOF'\n${"rm -rf x\n".repeat(50_000)}EOF`, "posix")).toBeUndefined();
    expect(await destructionIn(long, "posix")).toBeUndefined();
    expect(await destructionIn(`${"$(".repeat(20_000)} grep rm`, "posix")).toBeUndefined();
    expect(await destructionIn(`${"echo $(date)\n".repeat(500)}rm -rf x\n${long}`, "posix")).toBeDefined();
  });
});

function hostWith(scopes, options = {}) {
  const host = createHarness({ scopes, ...options });
  onTestFinished(() => host.close());
  const typed = [];
  const serve = async (process) => {
    process.print("ready\n");
    for (let text; (text = await process.read()) !== undefined;) {
      typed.push(text);
      process.print("ready\n");
    }
  };
  return {
    ...host,
    typed,
    run(command) {
      host.memory.shell.define(command, () => 0);
      return host.call("run_command", { command });
    },
    start(command, more = {}) {
      host.memory.shell.define(command, serve);
      return host.call("start_job", { name: "j", command, waitFor: "ready", ...more });
    },
    write: (text) => host.call("write_job", { name: "j", text, waitFor: "ready" }),
    state: async () => (await host.call("list_jobs")).text,
  };
}

const refusal = { isError: true, text: expect.stringContaining(LABEL) };

describe("the switch", () => {
  test("refuses while it is off, with a next step and on record, and holds only where it is sent", async () => {
    const { run, start, grant, audit, call } = hostWith(OFF);
    expect((await run("rm -rf x")).text).toMatch(/"Run destructive commands" is switched off.*`rm`.*trash_file/);
    expect(audit.at(-1).outcome).toBe("refused");
    expect(await start("rm -rf x")).toMatchObject(refusal);
    expect((await run("ls")).isError).toBeUndefined();
    expect((await call("describe")).text).toContain("Run destructive commands (destructive): off");
    for (const scopes of [ON, OLDER]) {
      grant(scopes);
      expect((await run("rm -rf x")).isError).toBeUndefined();
    }
    expect((await call("describe")).text).not.toContain("destructive");
  });

  test("reads PowerShell on Windows", async () => {
    const { run } = hostWith({ shell: "on", destructive: "off" }, { platform: "win32" });
    expect(await run("del C:\\work\\x")).toMatchObject(refusal);
  });

  test("reads PowerShell where that is the login shell", () => {
    expect(["/usr/bin/pwsh", "/bin/bash"].map((shell) => dialectOf("linux", shell))).toEqual(["windows", "posix"]);
  });

  test.each([
    [["ls\nrm -rf x\n"]],
    [["r", "m -r", "f ", "x\n"]],
    [["git reset \\\n", "--hard\n"]],
    [["bash <<EOF\n", "rm -rf x\n"]],
    [["cat > f <<EOF\n", "rm -rf x\n", "EOF\n", "rm -rf x\n"]],
    [["echo it's\n", "rm -rf x\n"]],
    [["ls\u0015r", "x\u007fm x\r"], true],
    [["echo \u0003", "rm x\r"], true],
  ])("refuses only the last piece of %j", async (pieces, terminal = false) => {
    const { start, write, typed } = hostWith(OFF);
    await start("bash -i", { terminal });
    for (const piece of pieces.slice(0, -1)) expect((await write(piece)).isError).toBeUndefined();
    const before = [...typed];
    expect(await write(pieces.at(-1))).toMatchObject(refusal);
    expect(typed).toEqual(before);
  });

  test.each([
    ["python3", false],
    ["cat > notes", false],
    ["bash script.sh", false],
    ["sudo -i", true],
    ["ssh box", true],
    ["docker run -it debian bash", true],
  ])("text sent to %j is a command: %s", async (command, is) => {
    const { start, write } = hostWith(OFF);
    await start(command);
    expect((await write("rm -rf x\n")).text.includes(LABEL)).toBe(is);
  });

  test.each([
    [ON, "rm -rf dist", undefined, true],
    [OLDER, "rm -rf dist", undefined, true],
    [ON, "bash", "rm -rf dist\n", true],
    [ON, "bash", "ls\n", false],
  ])("turned off after %j, a job %j that was sent %j ends: %s", async (scopes, command, text, ends) => {
    const { start, write, grant, state, setLimits } = hostWith(scopes);
    await start(command);
    if (text) await write(text);
    grant(OFF);
    await setLimits({});
    expect(await state()).toContain(ends ? `was ended: ${LABEL}` : "is running");
  });

  test("no rule lets one through, and the owner is not asked about one", async () => {
    const { run, start, write, setLimits, approvals } = hostWith(OFF);
    await setLimits({ all: { ask: ["shell"], allowCommands: ["rm", "bash"] } });
    await start("bash");
    expect([await run("rm x"), await run("shred x"), await write("rm x\n")]).toMatchObject([refusal, refusal, refusal]);
    expect(approvals().waiting).toEqual([]);
  });

  test.each([[ON], [OLDER]])("under --ask grant, %j waits for the owner", async (wider) => {
    const { run, grant, setLimits, approvals, answer } = hostWith(OFF);
    await setLimits({ all: { ask: ["grant"] } });
    grant(wider);
    expect(await run("rm x")).toMatchObject(refusal);
    const [request] = approvals().waiting;
    expect(JSON.stringify(request)).toContain("Run destructive commands (destructive)");
    answer({ id: request.id, allow: true });
    expect((await run("rm x")).isError).toBeUndefined();
  });
});
