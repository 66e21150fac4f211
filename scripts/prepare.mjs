// npm runs this after `npm ci`, before `npm pack`, and twice while it installs from a git URL.
//
// For a git URL npm first runs `npm install` in a temporary clone, to fetch the build tools. Under
// `npm install -g` that inner install inherits the global flag: it fetches nothing, and replaces the folder
// being installed into with a link to the clone, which is then deleted. Both faults are mended here.
// `bundleDependencies` in package.json must not be empty: it makes npm unpack Mull before the other
// dependencies, which the inner install would otherwise delete. With it, though, npm forgets that our
// dependencies' optional addons are optional, so `optionalDependencies` names them. Mull needs none of them.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const { npm_config_global, npm_config_location, npm_config_global_prefix, npm_execpath } = process.env;
const isGlobal = npm_config_global === "true" || npm_config_location === "global";
const clone = realpathSync(".");

function removeLinkToClone() {
  const { name } = JSON.parse(readFileSync("package.json", "utf8"));
  const folder = join(
    npm_config_global_prefix,
    process.platform === "win32" ? "" : "lib",
    "node_modules",
    name,
  );
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink() || realpathSync(folder) !== clone)
    return;
  unlinkSync(folder);
  mkdirSync(folder);
}

if (isGlobal && !existsSync("node_modules")) {
  const local = ["--global=false", "--location=project", `--prefix=${clone}`];
  execFileSync(process.execPath, [npm_execpath, "ci", "--include=dev", "--ignore-scripts", ...local], {
    stdio: "inherit",
  });
}
// `npm install -g .` in a checkout makes the same link, and means it.
if (isGlobal && basename(clone).startsWith("git-clone") && !process.env._PACOTE_NO_PREPARE_)
  removeLinkToClone();

await import("./build.mjs");
