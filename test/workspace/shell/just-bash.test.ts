import { expect, onTestFinished, test, vi } from "vitest";
import { newFolder } from "../../support/mull.ts";
import { jailSuite, openShell } from "./suite.ts";

jailSuite("just-bash");

test("serves where bubblewrap is missing, unless the operator insists on that", async () => {
  const [auto, strict] = [openShell("auto"), openShell("bubblewrap")];
  vi.stubEnv("PATH", newFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await auto.shell.engine()).toBe("just-bash");
  await expect(strict.run("true")).rejects.toThrow("does not work here");
});
