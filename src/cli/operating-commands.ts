import { type Command, Option } from "commander";

/** The commands that an operator runs beside the bot. Each takes `--json`, and is loaded when it is used. */
export function addOperatingCommands(program: Command): void {
  const add = (parent: Command, usage: string, description: string, isDefault = false): Command =>
    parent.command(usage, { isDefault }).description(description).option("--json", "print JSON");
  const inSpace = (usage: string, description: string): Command =>
    add(program, usage, description).option("--space <id>", "such as telegram-1001");

  add(program, "doctor", "check the installation, and name the fix for each fault")
    .option("--repair", "rebuild each damaged history, and keep the files")
    .action(async (options) => (await import("./commands/doctor.ts")).doctor(options));

  const config = program.command("config").description("show and change settings");
  add(config, "get [name]", "show one setting or all, but never a secret", true).action(
    async (name, options) => (await import("./commands/config.ts")).get(name, options),
  );
  add(config, "set <name> [value]", "save a setting; without a value, read it from standard input").action(
    async (name, value, options) => (await import("./commands/config.ts")).set(name, value, options),
  );
  add(config, "unset <name>", "return a setting to its default").action(async (name, options) =>
    (await import("./commands/config.ts")).unset(name, options),
  );

  add(program, "pair [code]", "list the people who wait for access, or let one in").action(
    async (code, options) => (await import("./commands/pair.ts")).pair(code, options),
  );
  add(program, "revoke [account]", "list who has access, or shut one out").action(async (account, options) =>
    (await import("./commands/pair.ts")).revoke(account, options),
  );
  add(program, "console", "print a link that logs you in to the web console once").action(async (options) =>
    (await import("./commands/console.ts")).openConsole(options),
  );
  const keys = program.command("keys").description("list, create and revoke API keys");
  add(keys, "list", "list the keys", true).action(async (options) =>
    (await import("./commands/keys.ts")).list(options),
  );
  add(keys, "create <name>", "make a key, and show it once")
    .option("--space <id>", "open only this space, rather than everything")
    .action(async (name, options) => (await import("./commands/keys.ts")).create(name, options));
  add(keys, "revoke <id>", "end a key at once").action(async (id, options) =>
    (await import("./commands/keys.ts")).revoke(id, options),
  );

  inSpace("history", "list what Mull has learned and saved")
    .option("--limit <n>", "the most changes", "20")
    .action(async (options) => (await import("./commands/changes.ts")).history(options));
  inSpace("diff [number]", "show what a change did").action(async (number, options) =>
    (await import("./commands/changes.ts")).diff(number, options),
  );
  for (const [kind, description] of [
    ["undo", "take back a change, and tell the space's chat"],
    ["redo", "restore a change that was undone"],
  ] as const) {
    inSpace(`${kind} [number]`, description)
      .option("--force", "overrule later edits of the same lines")
      .action(async (number, options) =>
        (await import("./commands/changes.ts")).reverse(kind, number, options),
      );
  }

  inSpace("usage", "add up the tokens used")
    .option("--days <n>", "how far back", "30")
    .addOption(
      new Option("--by <what>", "a row for each").choices(["purpose", "space", "model"]).default("purpose"),
    )
    .action(async (options) => (await import("./commands/usage.ts")).usage(options));
  add(program, "logs", "show the end of the log")
    .option("-n, --lines <n>", "the most lines", "50")
    .option("-f, --follow", "keep printing new lines")
    .addOption(
      new Option("--level <level>", "this level and worse").choices(["debug", "info", "warn", "error"]),
    )
    .option("--run <id>", "one run's lines")
    .action(async (options) => (await import("./commands/logs.ts")).logs(options));

  add(program, "backup [file]", "save the home as one archive, in this file or folder").action(
    async (file, options) => (await import("./commands/backup.ts")).backup(file, options),
  );
  add(program, "restore <file>", "verify a backup, and unpack it into the home")
    .option("--force", "set aside what the home holds now")
    .action(async (file, options) => (await import("./commands/backup.ts")).restore(file, options));
  add(program, "migrate", "copy the home's SQLite database into PostgreSQL, and verify it")
    .requiredOption("--to <url>", "an empty database, such as postgres://mull@db.example.com/mull")
    .action(async (options) => (await import("./commands/migrate.ts")).migrate(options));
}
