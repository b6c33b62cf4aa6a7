// Initialises a root module, cancels an apply that waits, and then removes the resource.
// tests/editors/vscode.rs runs this in a root module with a Service that never gets an address.
//
//   node cancel.mjs VSIX BROWSER

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { drive } from "./driver.mjs";

const BUTTON = ".notification-toast .monaco-button";

async function story(page, { sees, click, picture, status, palette }) {
  await page.locator(".explorer-item", { hasText: "main.tf" }).dblclick();
  await status("admin");
  await palette("kubetf: Plan");
  await click(BUTTON, "Run Init");
  await sees(".notification-toast", "init succeeded");
  await sees(".output-view .view-line", /Installed/);
  assert.doesNotMatch(await page.locator(".output-view").innerText(), /Request|-32803/);

  await palette("kubetf: Plan");
  await click(BUTTON, "Apply");
  await page.locator(".monaco-dialog-box").getByRole("button", { name: "Apply", exact: true }).click();
  await sees(".statusbar-item", /apply of .*create/);
  await click(".tab", "main.tf");
  await sees(".monaco-list-row", /Service .*live, pending-change/);
  await sees(".codelens-decoration", "no address yet");
  await picture("applying");
  await click(".statusbar-item", "Cancel");
  await sees(".notification-toast", "Terraform first finishes what it has begun");
  await sees(".statusbar-item", "stopping");
  await sees(".notification-toast", "Created but tainted");
  await page.locator(".statusbar-item", { hasText: "apply of" }).waitFor({ state: "detached" });

  writeFileSync("main.tf", "locals {}\n");
  await sees(".monaco-list-row", /Service .*to be deleted, pending-destroy/);
  await picture("to-be-deleted");
}

await drive(story, { "security.workspace.trust.enabled": false });
