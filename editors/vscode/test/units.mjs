// Works on two roots that share a module, and then on a Terragrunt unit.
// tests/editors/vscode.rs runs this in the repository that tests/editors/units.rs describes.
//
//   node units.mjs VSIX BROWSER

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";

import { drive } from "./driver.mjs";

const ROW = ".quick-input-list .monaco-list-row";

function setEnvironment(name) {
  mkdirSync(".vscode", { recursive: true });
  writeFileSync(".vscode/settings.json", JSON.stringify({ "kubetf.environment": name }));
}

async function story(page, { sees, click, picture, status, inMenu, palette }) {
  const gone = (selector, hasText) =>
    page.locator(selector, { hasText }).first().waitFor({ state: "detached" });
  const open = (path) =>
    inMenu(async () => {
      const name = path.split("/").at(-1);
      await page.keyboard.press("F1");
      await page.locator(".quick-input-box input").fill(path);
      await page.locator(ROW, { hasText: name }).first().waitFor();
      await page.keyboard.press("Enter");
      await sees(".tab.active", name);
    });

  await sees(".explorer-item", "shop");
  await open("modules/app/app.tf");
  await status("Choose one of 2 units");
  await picture("unchosen");
  await inMenu(async () => {
    await click('[id="kubetf.kubetf.status"]');
    await click(ROW, "shop");
  });
  await sees(".codelens-decoration", /shop.*one.of.2.units/);

  await open("shop/shop.tf");
  await status(/shop · .*admin · blue.tfvars/);
  setEnvironment("green.tfvars");
  await status("green.tfvars");
  setEnvironment(undefined);
  await status(/shop · .*admin · default/);
  await palette("kubetf: Select Environment", "blue.tfvars");
  await status("blue.tfvars");

  await open("blog/blog.tf");
  await status(/blog · .*prod/);
  await palette("kubetf: Plan");
  await sees(".notification-toast", "blog: plan");
  // The plan may open after the message, and takes the focus when it does.
  await sees(".tab.active", /plan-\d+\.diff/);
  await click(".tab", "shop.tf");
  await status("shop · ");
  await palette("kubetf: Apply the Last Plan");
  await sees(".notification-toast", "shop (blue.tfvars) has no plan");
  await palette("kubetf: Plan");
  await sees(".view-line", /name:."blue"/);
  await sees('.editor-actions [aria-label^="Apply the Last Plan"]');
  await status("shop · ");

  await sees(".pane-header", "shop (blue.tfvars) on admin");
  await click(".monaco-list-row", "not applied");
  await sees(".tab.active", "app.tf");
  await sees(".codelens-decoration", /shop.\(blue.tfvars\),.one.of.2.units.*plan:.add/);
  await status("shop · ");
  await picture("shared-module");

  await palette("kubetf: Apply the Last Plan");
  const dialog = page.locator(".monaco-dialog-box");
  assert.match(await dialog.innerText(), /1 to add.* to admin.*, for shop\?/s);
  await dialog.getByRole("button", { name: "Apply", exact: true }).click();
  await sees(".notification-toast", "shop (blue.tfvars): apply succeeded");
  await sees(".monaco-list-row", "in sync");

  await palette("kubetf: Compare an Object Side by Side", "ConfigMap");
  await sees(".tab.active", "in shop (blue.tfvars) on admin");
  await inMenu(async () => {
    await palette("kubetf: Select Environment");
    await sees(ROW, /blue.tfvars\s*current/);
    await picture("picker");
    await click(ROW, "green.tfvars");
  });
  await gone(".tab", "on admin");
  await sees(".monaco-list-row", /green\s*not applied/);

  await palette("Notifications: Clear All Notifications");
  await open("live/web/terragrunt.hcl");
  await status("live/web · ");
  await sees(".squiggly-error");
  await picture("terragrunt");
  await inMenu(async () => {
    await click(".view-line", "workingDirr");
    await page.keyboard.press("Home");
    await page.keyboard.press("Control+.");
    await sees(".action-widget .monaco-list-row", "workingDir");
    await page.keyboard.press("Enter");
  });
  await gone(".squiggly-error");
  await page.keyboard.press("End");
  await page.keyboard.type("\nimagePull");
  await sees(".suggest-widget .monaco-list-row", "imagePullPolicy");
}

setEnvironment("blue.tfvars");
await drive(story, { "security.workspace.trust.enabled": false });
