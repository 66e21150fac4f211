import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Home } from "../../base/home.ts";
import { isInside } from "../paths.ts";
import type { Mount } from "./mounts.ts";

export const NODE_FOLDER = "/run/mull/bin";
const PROGRAMS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/** Only what programs need in order to start: the rest of /etc is the host's own business. */
const IN_ETC = /^(alternatives|ld\.so\.cache|localtime|fonts|mime\.types|java-.*|ImageMagick-.*)$/;
const CERTIFICATES = ["ssl/certs", "ssl/cert.pem", "pki/tls/certs", "pki/tls/cert.pem"]
  .concat("pki/ca-trust/extracted", "ca-certificates/extracted")
  .map((name) => `/etc/${name}`);
/** Where systems and container images keep settings, applications and people's homes below /usr. */
const PRIVATE = ["/usr/local/etc", "/usr/etc", "/usr/src", "/usr/app", "/usr/home"];

/** The arguments that give bubblewrap's jail the system's programs, without a home that lies among them. */
export function systemArguments(home: Home, network: boolean): string[] {
  const programs = PROGRAMS.filter((path) => existsSync(path));
  const etc = readdirSync("/etc").flatMap((name) => (IN_ETC.test(name) ? `/etc/${name}` : []));
  const hidden = [...PRIVATE, ...Object.values(home)]
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path))
    .filter((path) => programs.some((folder) => isInside(path, folder)));
  const outermost = [...new Set(hidden)].filter((path) => !hidden.some((it) => path.startsWith(`${it}/`)));
  return [
    ...programs.map((path) =>
      lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path],
    ),
    ...[...etc, ...(network ? CERTIFICATES : [])].map((path) => ["--ro-bind-try", path, path]),
    ...outermost.map((path) =>
      statSync(path).isDirectory()
        ? ["--tmpfs", path, "--remount-ro", path]
        : ["--ro-bind", "/dev/null", path],
    ),
  ].flat();
}

/** Node, and those of its libraries that it looks for beside itself, as conda's does. The rest of their folder stays out. */
export function nodeMounts(program: string, libraries: string[]): Mount[] {
  const folder = resolve(program, "../../lib");
  const beside = libraries
    .map((path) => resolve(path))
    .filter((path) => dirname(path) === folder && !/^(\/usr)?\/lib$/.test(folder));
  return [
    { from: program, at: `${NODE_FOLDER}/node` },
    ...beside.map((from) => ({ from, at: resolve(NODE_FOLDER, "../lib", basename(from)) })),
  ];
}

export function loadedLibraries(): string[] {
  // Otherwise the report looks up the name of every open connection.
  Object.assign(process.report, { excludeNetwork: true });
  return (process.report.getReport() as { sharedObjects: string[] }).sharedObjects;
}
