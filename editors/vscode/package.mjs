// Builds kubetf.vsix with the server inside.
//
//   npm run package -- [--server BINARY] [--target VSCODE_TARGET] [--out FILE]

import { execFileSync, execSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { createVSIX } from "@vscode/vsce";

const here = import.meta.dirname;
const text = { type: "string" };
const { server, target, out } = parseArgs({
  options: { server: text, target: text, out: text },
}).values;

/** @returns {string} the path of a fresh release build */
function buildServer() {
  const options = ["build", "--release", "--locked", "--message-format", "json-render-diagnostics"];
  const log = execFileSync("cargo", options, {
    cwd: join(here, "../.."),
    encoding: "utf8",
    maxBuffer: 1 << 26,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const messages = log
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return messages.findLast((message) => message.executable).executable;
}

const binary = server ? resolve(server) : buildServer();
rmSync(join(here, "server"), { recursive: true, force: true });
mkdirSync(join(here, "server"));
copyFileSync(
  binary,
  join(here, "server", basename(binary).endsWith(".exe") ? "kubetf.exe" : "kubetf"),
);
copyFileSync(join(here, "../../LICENSE"), join(here, "LICENSE"));
execSync("npm run --silent build", { cwd: here, stdio: "inherit" });
await createVSIX({
  cwd: here,
  packagePath: resolve(out ?? join(here, "kubetf.vsix")),
  target: target ?? `${process.platform}-${process.arch}`,
  dependencies: false,
  allowMissingRepository: true,
});
