import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where each part of an installation lives. */
export interface Home {
  root: string;
  envFile: string;
  configFile: string;
  database: string;
  history: string;
  locks: string;
  logs: string;
  cache: string;
  /** Files on their way into a space, on its file system so that a rename is atomic. */
  staging: string;
  workspace: string;
  spaces: string;
}

export function homeAt(root: string): Home {
  return {
    root,
    envFile: join(root, ".env"),
    configFile: join(root, "mull.yaml"),
    database: join(root, "mull.db"),
    history: join(root, "history"),
    locks: join(root, "locks"),
    logs: join(root, "logs"),
    cache: join(root, "cache"),
    staging: join(root, "workspace", ".staging"),
    workspace: join(root, "workspace"),
    spaces: join(root, "workspace", "spaces"),
  };
}

export function historyOf(home: Home, space: string): string {
  return join(home.history, `${space}.git`);
}

export function findHome(env: NodeJS.ProcessEnv = process.env): Home {
  return homeAt(resolve((env.MULL_HOME || "~/.mull").replace(/^~(?=$|\/)/, homedir())));
}
