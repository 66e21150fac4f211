#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { UserError } from "../base/errors.ts";
import { packageRoot } from "../base/package.ts";

const { description, version } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8"));

const program = new Command("mull")
  .description(description)
  .version(version)
  .showHelpAfterError("Run `mull --help` for the commands.")
  .addHelpText(
    "after",
    "\nWith no command, Mull sets itself up if need be, and then starts or chats." +
      "\nSettings come from the environment, then from .env in MULL_HOME (default ~/.mull).",
  );

program
  .command("start")
  .description("serve every chat platform whose token is set")
  .action(async () => (await import("./commands/start.ts")).start());
program
  .command("chat")
  .description("chat in this terminal")
  .action(async () => (await import("./commands/chat.ts")).chat());
program
  .command("init")
  .description("choose a model and connect a chat platform")
  .action(async () => (await import("./commands/init.ts")).init());
program
  .command("pair")
  .argument("[code]", "the code that a person was given")
  .description("list the people who wait for access, or let one in")
  .action(async (code?: string) => (await import("./commands/pair.ts")).pair(code));
program
  .command("demo")
  .description("watch Mull learn and undo, with a scripted model and no key")
  .action(async () => (await import("./commands/demo.ts")).demo());

try {
  // An action on the program itself would swallow mistyped commands.
  if (process.argv.length > 2) await program.parseAsync();
  else await (await import("./commands/launch.ts")).launch();
} catch (error) {
  console.error(error instanceof UserError ? error.message : error);
  process.exitCode = 1;
}

// An SDK's idle sockets and timers must not keep a finished command alive.
process.stdout.write("", () => process.stderr.write("", () => process.exit()));
