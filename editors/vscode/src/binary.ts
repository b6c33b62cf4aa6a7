// Finds the kubetf program, and says what to do where it is missing or too old.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import * as vscode from "vscode";

export async function findBinary(context: vscode.ExtensionContext): Promise<string> {
  const chosen = vscode.workspace.getConfiguration("kubetf").get<string>("serverPath");
  const name = process.platform === "win32" ? "kubetf.exe" : "kubetf";
  const bundled = context.asAbsolutePath(`server/${name}`);
  const path = chosen || (existsSync(bundled) ? bundled : "kubetf");
  const advice = chosen
    ? "Correct or clear kubetf.serverPath."
    : "Install kubetf, or name it in kubetf.serverPath.";

  const run = promisify(execFile)(path, ["--version"], { timeout: 30_000 });
  const printed = await run.catch((error: NodeJS.ErrnoException) => {
    throw new Error(`cannot run ${path} (${error.code ?? error.message}). ${advice}`);
  });

  const version = /^kubetf (\S+)/.exec(printed.stdout)?.[1];
  const needed: string = context.extension.packageJSON.version;
  if (!version) {
    throw new Error(`${path} is not kubetf. ${advice}`);
  }
  if (version.localeCompare(needed, "en", { numeric: true }) < 0) {
    throw new Error(
      `${path} is version ${version}, and this extension needs ${needed}. ` +
        "Update it, or clear kubetf.serverPath.",
    );
  }
  return path;
}
