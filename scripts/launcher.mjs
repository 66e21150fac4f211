#!/usr/bin/env node
// Becomes dist/mull.js. It is built apart, so that an old Node is turned away before it meets newer syntax.
import "./require-node.mjs";

const { lstatSync, mkdirSync } = process.getBuiltinModule("node:fs");

// Whoever can write to the cache can run code as this user, and Node's default folder is shared by all users.
try {
  const folder = `${process.getBuiltinModule("node:os").tmpdir()}/mull-compiled-${process.geteuid()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === process.geteuid() && (stats.mode & 0o077) === 0)
    process.getBuiltinModule("node:module").enableCompileCache(folder);
} catch {
  // The cache only saves time.
}

import("./chunks/main.js");
