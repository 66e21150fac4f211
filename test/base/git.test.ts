import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { putFile, skillFile } from "../support/bot.ts";
import { newFolder, newHome, runMull } from "../support/mull.ts";

test("the user's git settings lead a clone to its repository, and alter none of its files", async () => {
  const [repository, user, home] = [newFolder(), newFolder(), newHome()];
  const skill = skillFile("tea", "Steep.");
  putFile(join(repository, "tea/SKILL.md"), skill);
  for (const command of ["init -q", "add .", "-c user.name=A -c user.email=a@example.com commit -qm Start"])
    execFileSync("git", command.split(" "), { cwd: repository });
  putFile(join(user, "hooks/post-checkout"), `#!/bin/sh\ntouch ${user}/hooked\n`);
  chmodSync(join(user, "hooks/post-checkout"), 0o755);
  putFile(join(user, ".config/git/attributes"), "* text eol=crlf\n");
  putFile(join(user, ".gitconfig"), `[core]\nautocrlf = true\nhooksPath = ${user}/hooks\n`);
  const env = {
    HOME: user,
    EDITOR: "vi",
    GIT_SSH_COMMAND: "ssh -i key",
    GIT_INDEX_FILE: join(user, "index"),
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `url.file://${repository}.insteadOf`,
    GIT_CONFIG_VALUE_0: "file:///teas",
  };

  const { output } = await runMull(["skills", "add", "file:///teas"], { home, env });
  expect(output).toContain("Installed tea");
  expect(readFileSync(join(home.workspace, "skills/tea/SKILL.md"), "utf8")).toBe(skill);
  expect(["hooked", "index"].filter((name) => existsSync(join(user, name)))).toEqual([]);
});
