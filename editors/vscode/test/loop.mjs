// Goes from a typo to an apply. tests/editors/vscode.rs runs this in an applied root module.
//
//   node loop.mjs VSIX BROWSER NAMESPACE

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";

import { drive, writeSettings } from "./driver.mjs";

const APPLY_BUTTON = '.editor-actions [aria-label^="Apply the Last Plan"]';
const namespace = process.argv[4];

async function story(page, { sees, click, picture, status, inMenu, palette }) {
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
  await sees(".notification-toast", "not trusted, and Terraform would run its code");
  assert.equal(await page.locator(".notification-toast", { hasText: "kubetf.trust" }).count(), 0);
  await inMenu(async () => {
    await click('[id="kubetf.kubetf.status"]');
    await sees(".quick-input-list .monaco-list-row", "Trust this folder");
    await picture("status");
    await page.keyboard.press("Escape");
  });
  await palette("Notifications: Clear All Notifications");
  await palette("kubetf: Plan");
  await click(".notification-toast .monaco-button", "Trust the Folder");
  await page
    .locator(".workspace-trust-editor")
    .getByRole("button", { name: /^Trust/ })
    .first()
    .click();
  await page.locator('[id="kubetf.kubetf.status"] .codicon-shield').waitFor({ state: "detached" });
  await page.keyboard.press("Escape");

  await palette("kubetf: Plan");
  await sees(".view-line", /@@.change.kubernetes_manifest.web/);
  await sees(APPLY_BUTTON);
  await click(".notification-toast .monaco-button", "Apply");
  const dialog = page.locator(".monaco-dialog-box");
  assert.match(await dialog.innerText(), /1 to change.*Root: .*Cluster: https:\/\/127\.0\.0\.1/s);
  await picture("consent");
  await dialog.getByRole("button", { name: "Apply", exact: true }).click();
  await sees(".notification-toast", "apply succeeded");
  await sees(".output-view .view-line", /done:.update/);
  await sees(".monaco-list-row", "in sync");
  await picture("applied");

  await palette("kubetf: Plan");
  await sees(".view-line", /no.changes/i);
  assert.equal(await page.locator(APPLY_BUTTON).count(), 0);

  await palette("Notifications: Clear All Notifications");
  writeSettings({ "kubetf.serverPath": join(homedir(), "absent") });
  await sees(".notification-toast", "Correct or clear kubetf.serverPath");
}

await drive(story);
