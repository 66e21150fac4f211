import { copyFileSync, cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../base/home.ts";
import { readEnvFile } from "../../base/settings.ts";
import { updateEnvFile } from "../env-file.ts";
import type { Manifest } from "./contents.ts";

export interface MissingSecrets {
  /** To be set in `.env`. */
  variables: string[];
  files: string[];
}

/**
 * Gives an unpacked backup the settings and secrets of the home that it replaces. Those of a home that went on
 * from the backup stay whole, since an owner or an address that was removed since must not come back.
 */
export function keepSettings(
  home: Home,
  unpacked: Home,
  { secrets }: Manifest,
  wentOn: boolean,
): MissingSecrets {
  const own = readEnvFile(home);
  const keepsEnv = wentOn && existsSync(home.envFile);
  const keepsConfig = existsSync(home.configFile);
  if (keepsConfig) copyFileSync(home.configFile, unpacked.configFile);
  if (keepsEnv) copyFileSync(home.envFile, unpacked.envFile);
  // The database that an archive names may be in use, and holds later rows than the archive's files.
  else if (existsSync(home.envFile) || existsSync(unpacked.envFile))
    updateEnvFile(unpacked.envFile, { MULL_DATABASE_URL: undefined, ...own });

  for (const path of secrets.files.filter((one) => existsSync(join(home.root, one))))
    cpSync(join(home.root, path), join(unpacked.root, path), { recursive: true, verbatimSymlinks: true });
  const wanted = [...(keepsEnv ? [] : secrets.settings), ...(keepsConfig ? [] : secrets.standIns)];
  return {
    variables: wanted.filter((name) => name !== "MULL_DATABASE_URL" && !own[name] && !process.env[name]),
    files: secrets.files.filter((path) => !existsSync(join(unpacked.root, path))),
  };
}
