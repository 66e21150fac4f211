// Runs the built command's entry point again and again in one process, once for each message: see warm.ts.
import { pathToFileURL } from "node:url";

const [node, command] = [process.execPath, process.argv[2]];
const { exit } = process;
let runs = 0;

function capture(stream) {
  const chunks = [];
  stream.write = (chunk, ...rest) => {
    chunks.push(Buffer.from(chunk));
    if (typeof rest.at(-1) === "function") setImmediate(rest.at(-1));
    return true;
  };
  return () => Buffer.concat(chunks).toString();
}

process.on("message", ({ args, env }) => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.argv = [node, command, ...args];
  process.exitCode = undefined;
  process.removeAllListeners("uncaughtException");
  const [stdout, stderr] = [capture(process.stdout), capture(process.stderr)];
  process.exit = (code) => {
    const result = { code: code ?? process.exitCode ?? 0, stdout: stdout(), stderr: stderr() };
    // Only the entry point's last line exits without a code. Any other caller must not go on.
    if (code === undefined) return process.send({ ...result, isAlive: true });
    process.send(result);
    exit(code);
  };
  import(new URL(`chunks/main.js?${++runs}`, pathToFileURL(command)));
});
