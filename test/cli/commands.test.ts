import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { startFakeModel } from "../support/fakes/model.ts";
import { startFakeTelegram } from "../support/fakes/telegram.ts";
import { leftIn, newFolder, newHome, runMull, spawnMull, startMull } from "../support/mull.ts";

async function withFakes() {
  const [model, telegram] = await Promise.all([startFakeModel(() => "Hello there."), startFakeTelegram()]);
  onTestFinished(async () => void (await Promise.all([model.close(), telegram.close()])));
  const env = {
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: "sk-a-secret-key",
    MULL_MODEL: "fake-model",
    TELEGRAM_BOT_TOKEN: telegram.token,
    TELEGRAM_API_ROOT: telegram.url,
    MULL_OWNERS: "telegram:1",
  };
  return { model, telegram, env, home: newHome() };
}

describe("mull", () => {
  test("prints its version", async () => {
    expect(await runMull(["--version"])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^\d+\.\d+/),
    });
  });

  test("suggests the command that a mistyped one meant", async () => {
    expect(await runMull(["strat"])).toMatchObject({ code: 1, stderr: expect.stringContaining("start?") });
  });

  test("with no terminal, names every missing setting and writes nothing", async () => {
    const home = newHome();
    const { code, stderr } = await runMull([], { home });
    expect(code).toBe(1);
    for (const name of ["OPENAI_API_KEY", "OPENAI_BASE_URL", "MULL_MODEL", home.envFile]) {
      expect(stderr).toContain(name);
    }
    expect(readdirSync(home.root)).toEqual([]);
  });

  test("explains a wrong setting in one line", async () => {
    const { code, stderr } = await runMull(["start"], { env: { MULL_IDLE_SECONDS: "soon" } });
    expect(code).toBe(1);
    expect(stderr).toMatch(/^MULL_IDLE_SECONDS must be a whole number.*\n$/);
  });

  test("starts when a platform's token is in .env", async () => {
    const { env, home, telegram } = await withFakes();
    writeFileSync(
      home.envFile,
      Object.entries(env)
        .map(([name, value]) => `${name}=${value}\n`)
        .join(""),
    );
    spawnMull([], { home });
    telegram.say(1, "hi");
    expect((await telegram.next(1)).text).toBe("Hello there.");
  });
});

describe("mull start", () => {
  test.each(["SIGTERM", "SIGINT"])("stops cleanly on %s", async (signal) => {
    const mull = await startMull(await withFakes());
    process.kill(mull.pid, signal);
    expect(await mull.exited).toEqual({ code: 0, signal: null });
  });

  test("logs JSON to a file and to stderr, with no secret or message text", async () => {
    const { env, home, telegram, model } = await withFakes();
    model.key = "another-key";
    const mull = await startMull({ env, home });
    telegram.say(1, "my private words");
    await telegram.next(1);
    await mull.stop();
    const log = readFileSync(join(home.logs, "mull.log"), "utf8");
    expect(mull.stderr).toBe(log);
    for (const line of log.trim().split("\n")) expect(JSON.parse(line)).toHaveProperty("level");
    for (const secret of [env.OPENAI_API_KEY, telegram.token, "private words"])
      expect(log).not.toContain(secret);
  });

  test("is refused a second time on one home, where a chat is not", async () => {
    const options = await withFakes();
    await startMull(options);
    expect(await runMull(["start"], options)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/already/),
    });
    expect((await runMull(["chat"], { ...options, input: "hi\n" })).stdout).toContain("Hello there.");
  });

  test("explains a wrong token without a stack", async () => {
    const { env } = await withFakes();
    const { code, stderr } = await runMull(["start"], {
      env: { ...env, TELEGRAM_BOT_TOKEN: "1:wrong-token" },
    });
    expect(code).toBe(1);
    expect(stderr).toContain("TELEGRAM_BOT_TOKEN");
    expect(stderr).not.toMatch(/^\s+at |wrong-token/m);
  });

  test("explains a home that cannot be made", async () => {
    const { env, home } = await withFakes();
    writeFileSync(join(home.root, "file"), "");
    const { code, stderr } = await runMull(["start"], {
      env: { ...env, MULL_HOME: join(home.root, "file") },
    });
    expect(code).toBe(1);
    expect(stderr).toMatch(/^Cannot write to .*MULL_HOME.*\n$/);
  });
});

test("mull chat answers piped input, and touches neither a platform nor stderr", async () => {
  const { env, telegram } = await withFakes();
  const result = await runMull(["chat"], { env, input: "hi\n" });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("Hello there."), stderr: "" });
  expect(telegram.calls).toEqual([]);
});

test("mull pair lists a stranger and lets them in while the bot runs", async () => {
  const options = await withFakes();
  const { telegram } = options;
  await startMull(options);
  expect((await runMull(["pair"], options)).stdout).toContain("Nobody");
  telegram.say(2, "hi", { name: "Kim\u001b[2J" });
  const invitation = await telegram.next(2);

  const { stdout } = await runMull(["pair"], options);
  const [code] = stdout.split(" ");
  expect(stdout).toContain("telegram:2 (Kim");
  expect(stdout).not.toContain("\u001b");
  expect(invitation.text).toContain(code);
  expect(await runMull(["pair", "WRONG"], options)).toMatchObject({ code: 1 });
  expect(await runMull(["pair", code], options)).toMatchObject({ code: 0 });
  telegram.say(2, "hi again");
  await telegram.next(2, "Hello there.");
});

test("mull init without a terminal says where the settings go", async () => {
  const home = newHome();
  expect(await runMull(["init"], { home })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(home.envFile),
  });
  expect(existsSync(home.envFile)).toBe(false);
});

test("mull demo learns, shows it and undoes it, leaving nothing behind", async () => {
  const [home, TMPDIR] = [newHome(), newFolder()];
  const { code, stdout } = await runMull(["demo"], { home, env: { TMPDIR, MULL_EVOLUTION: "off" } });
  expect(stdout).toMatch(
    /scripted.*Done.*Blockers.*#1.*\+- Weekly reports start with the blockers.*\/new.*Blockers.*Done.*\/undo.*byte for byte/s,
  );
  expect(code).toBe(0);
  expect([...readdirSync(home.root), ...leftIn(TMPDIR)]).toEqual([]);
});
