// Starts code-server with the packaged extension, and runs a story in a browser.
// A story's script takes the arguments VSIX and BROWSER first.
//
// With SCREENSHOTS set to a folder, each step leaves a picture there.

import { execFileSync, spawn } from "node:child_process";
import { on } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

const TIMEOUT = 90_000;
const STARTED_MARK = "code/didCreateWorkbenchContributions/3";
const [vsix, executablePath] = process.argv.slice(2);
const folders = [
  "--user-data-dir",
  join(homedir(), "user"),
  "--extensions-dir",
  join(homedir(), "extensions"),
];
const env = { ...process.env, EXTENSIONS_GALLERY: "{}" };

export function writeSettings(more) {
  const quiet = {
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Dark Modern",
    "chat.disableAIFeatures": true,
    "remote.autoForwardPorts": false,
    "editor.minimap.enabled": false,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "security.workspace.trust.startupPrompt": "never",
    "security.workspace.trust.banner": "never",
    // VS Code takes its PATH from a login shell, which may find another Terraform.
    "kubetf.terraform": execFileSync("which", ["terraform"], { encoding: "utf8" }).trim(),
  };
  // In the browser, settings of a machine's scope are read from a file of their own.
  for (const scope of ["User", "Machine"]) {
    mkdirSync(join(homedir(), "user", scope), { recursive: true });
    writeFileSync(
      join(homedir(), "user", scope, "settings.json"),
      JSON.stringify({ ...quiet, ...more }),
    );
  }
}

async function addressOf(server) {
  for await (const [line] of on(createInterface({ input: server.stdout }), "line", {
    close: ["close"],
  })) {
    const address = /listening on (http:\S+)/.exec(line)?.[1];
    if (address) return address;
  }
  throw new Error("code-server did not start");
}

// VS Code shows its window before it watches files or can open an extension's log. It starts those
// parts when the browser is idle, which is late on a busy machine, unless the browser cannot tell.
async function openWorkbench(page, address) {
  await page.addInitScript("delete window.requestIdleCallback");
  await page.goto(`${address}?folder=${encodeURIComponent(process.cwd())}`);
  await page.waitForFunction(
    (mark) => globalThis.performance.getEntriesByName(mark).length > 0,
    STARTED_MARK,
  );
}

async function until(what, holds) {
  const deadline = Date.now() + TIMEOUT;
  while (!holds()) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await setTimeout(50);
  }
}

function actions(page) {
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const click = (selector, hasText) => page.locator(selector, { hasText }).first().click();
  const picture = (name) =>
    process.env.SCREENSHOTS &&
    page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  const status = (text) => sees('[id="kubetf.kubetf.status"]', text);
  // A menu closes when an editor or a panel takes the focus late, so it is opened again,
  // as a user would.
  const inMenu = async (choose) => {
    page.setDefaultTimeout(TIMEOUT / 10);
    for (let attempt = 1; ; attempt++) {
      try {
        await choose();
        break;
      } catch (error) {
        if (attempt === 10) throw error;
        await page.keyboard.press("Escape");
      }
    }
    page.setDefaultTimeout(TIMEOUT);
  };
  const palette = (title, choice) =>
    inMenu(async () => {
      await page.keyboard.press("F1");
      await page.locator(".quick-input-box input").fill(`>${title}`);
      await click(".quick-input-list .monaco-list-row", title);
      if (choice) await click(".quick-input-list .monaco-list-row", choice);
    });
  return { sees, click, picture, status, inMenu, palette, until };
}

export async function drive(story, settings = {}) {
  writeSettings(settings);
  execFileSync("code-server", [...folders, "--install-extension", vsix], { env });
  const serving = [
    "--bind-addr",
    "127.0.0.1:0",
    "--auth",
    "none",
    "--disable-telemetry",
    "--disable-update-check",
  ];
  // The launcher does not exec, so its whole process group is ended.
  const server = spawn("code-server", [...folders, ...serving], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => process.kill(-server.pid, "SIGKILL"));
  const offline = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  const browser = await chromium.launch({ executablePath, args: offline });
  const page = await browser.newPage({ viewport: { width: 1360, height: 720 } });
  try {
    page.setDefaultTimeout(TIMEOUT);
    await openWorkbench(page, await addressOf(server));
    await story(page, actions(page));
  } catch (error) {
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, "failure.png") });
    throw error;
  } finally {
    await browser.close();
  }
  process.exit();
}
