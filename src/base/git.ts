import { type SimpleGit, type SimpleGitOptions, simpleGit } from "simple-git";

/** As set for a git hook, these would send a clone's files into another repository. */
const OTHER_REPOSITORY =
  /^GIT_(\w*DIR|WORK_TREE|INDEX_FILE|\w*OBJECT_DIRECTOR\w+|NAMESPACE|CONFIG_PARAMETERS)$/;
/** Overrides each setting that would alter the files of a clone, or run something on them. */
const PLAIN_CHECKOUT = [
  "core.autocrlf=false",
  "core.eol=lf",
  "core.symlinks=true",
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "core.attributesFile=/dev/null",
];

/** Every setting and variable is Mull's or the operator's own, so simple-git's guards let them all through. */
function git(env: NodeJS.ProcessEnv, options: Partial<SimpleGitOptions>): SimpleGit {
  const environment = { ...env, GIT_TEMPLATE_DIR: "" };
  return simpleGit({
    allowConfig: ["*"],
    allowEnvironment: Object.keys(environment),
    // The default overlooks a git that was killed before it could complain.
    errors: (error, { exitCode }) =>
      error ?? (exitCode === 0 ? undefined : Buffer.from("git was interrupted")),
    ...options,
  }).env(environment);
}

/**
 * Git in a bare repository, with no user configuration in play.
 * simple-git waits 50 ms after a command that prints nothing, which matters where a person is waiting.
 */
export function gitIn(folder: string, input?: string | Buffer, env: NodeJS.ProcessEnv = {}): SimpleGit {
  return git(
    { ...env, PATH: process.env.PATH, GIT_DIR: folder, GIT_CONFIG_NOSYSTEM: "1" },
    {
      config: ["core.fsync=committed,reference", "core.ignoreCase=false"],
      // The default stops reading 50 ms after git exits, which on a busy machine cuts the output short.
      completion: { onClose: true, onExit: false },
      input: () => input,
    },
  );
}

/** Checks out the latest commit. The user's git settings count for credentials and proxies alone. */
export async function shallowClone(
  url: string,
  branch: string | undefined,
  folder: string,
  abort: AbortSignal,
): Promise<void> {
  const own = Object.entries(process.env).filter(([name]) => !OTHER_REPOSITORY.test(name));
  const env = {
    ...Object.fromEntries(own),
    GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ATTR_NOSYSTEM: "1",
  };
  const options = [
    "--quiet",
    "--depth=1",
    "--no-recurse-submodules",
    ...(branch ? [`--branch=${branch}`] : []),
  ];
  await git(env, { config: PLAIN_CHECKOUT, abort }).raw(["clone", ...options, "--", url, folder]);
}
