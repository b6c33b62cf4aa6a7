// Drives the packaged extension in code-server through the whole loop.
// tests/editors/vscode.rs runs this in a root module that has been applied.
//
//   node loop.mjs VSIX BROWSER NAMESPACE
//
// With SCREENSHOTS set to a folder, each step leaves a picture there.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { on } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const TIMEOUT = 90_000;
const [vsix, executablePath, namespace] = process.argv.slice(2);
const folders = [
  "--user-data-dir",
  join(homedir(), "user"),
  "--extensions-dir",
  join(homedir(), "extensions"),
];
const env = { ...process.env, EXTENSIONS_GALLERY: "{}" };

function writeSettings(more) {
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

async function story(page) {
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
  const toReplicas = async () => {
    await page
      .locator(".view-line", { hasText: /repl.?cas/ })
      .first()
      .click({ position: { x: 70, y: 5 } });
    await page.keyboard.press("Home");
  };

  await page.locator(".explorer-item", { hasText: "main.tf" }).dblclick();
  await status("admin");
  await sees(".codelens-decoration", /in.sync/);

  await toReplicas();
  await page.keyboard.press("Delete");
  await sees(".squiggly-error");
  await page.keyboard.press("Control+z");
  await page.locator(".squiggly-error").waitFor({ state: "detached" });

  execFileSync("kubectl", ["-n", namespace, "scale", "deployment/web", "--replicas", "5"]);
  await sees(".view-line", /live:.5/);
  await click(".pane-header", "Kubernetes Objects");
  await sees(".monaco-list-row", "differs, ssa-conflict");
  await palette("Problems: Focus on Problems View");
  await sees(".marker-message", "is 5 in the cluster");
  await inMenu(async () => {
    await toReplicas();
    await page.keyboard.press("Control+.");
    const force = page.locator(".action-widget .monaco-list-row", { hasText: "Force conflicts" });
    await force.waitFor();
    await picture("conflict");
    // The menu ignores the mouse until it has moved.
    const { x, y } = await force.boundingBox();
    await page.mouse.move(x + 40, y + 10, { steps: 3 });
    await force.click();
  });
  await sees(".squiggly-warning");
  await page.keyboard.press("Control+s");

  await palette("kubetf: Compare an Object Side by Side", "Deployment");
  await sees(".monaco-diff-editor .view-line", /replicas:.5/);
  await picture("side-by-side");
  await click(".monaco-list-row", "differs, drift");
  await sees(".tab.active", "main.tf");

  await palette("kubetf: Plan");
  await sees(".notification-toast", "not trusted");
  await inMenu(async () => {
    await click('[id="kubetf.kubetf.status"]');
    await sees(".quick-input-list .monaco-list-row", "Select context");
    await picture("status");
    await click(".quick-input-list .monaco-list-row", "Trust this folder");
  });
  await page
    .locator(".workspace-trust-editor")
    .getByRole("button", { name: /^Trust/ })
    .first()
    .click();
  await page.locator('[id="kubetf.kubetf.status"] .codicon-shield').waitFor({ state: "detached" });
  await page.keyboard.press("Escape");

  await palette("kubetf: Plan");
  await sees(".view-line", /@@.change.kubernetes_manifest.web/);
  await palette("kubetf: Apply the Last Plan");
  const dialog = page.locator(".monaco-dialog-box");
  assert.match(await dialog.innerText(), /1 to change.*Root: .*Cluster: https:\/\/127\.0\.0\.1/s);
  await picture("consent");
  await dialog.getByRole("button", { name: "Apply", exact: true }).click();
  await sees(".notification-toast", "apply succeeded");
  await sees(".output-view .view-line", /done:.update/);
  await sees(".monaco-list-row", "in sync");
  await picture("applied");

  await palette("Notifications: Clear All Notifications");
  writeSettings({ "kubetf.serverPath": join(homedir(), "absent") });
  await sees(".notification-toast", "Correct or clear kubetf.serverPath");
}

writeSettings({});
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
  await page.goto(`${await addressOf(server)}?folder=${encodeURIComponent(process.cwd())}`);
  await story(page);
} catch (error) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, "failure.png") });
  throw error;
} finally {
  await browser.close();
}
process.exit();
