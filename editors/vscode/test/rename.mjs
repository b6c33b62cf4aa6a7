// Renames a resource, and then its Secret.
// tests/editors/vscode.rs runs this in the root module that tests/editors/rename.rs describes.
//
//   node rename.mjs VSIX BROWSER

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { drive } from "./driver.mjs";

async function story(page, { sees, picture, inMenu, until }) {
  const rename = (old, name) =>
    inMenu(async () => {
      const line = page.locator(".view-line span span", { hasText: `"${old}"` }).first();
      const { width } = await line.boundingBox();
      await line.click({ position: { x: width - (old === "login" ? 35 : 20), y: 8 } });
      await page.keyboard.press("F2");
      const input = page.locator(".rename-box input");
      await input.waitFor();
      assert.equal(await input.inputValue(), old);
      await input.fill(name);
      await page.keyboard.press("Enter");
    });
  // VS Code saves the files of a rename by itself, and shows no sign of when it is done.
  const saved = (name) =>
    until(`both files to be saved with "${name}"`, () =>
      ["main.tf", "account.tf"].every((file) => readFileSync(file, "utf8").includes(name)),
    );

  await page.locator(".explorer-item", { hasText: "main.tf" }).dblclick();
  await sees(".codelens-decoration");
  await rename("login", "account");
  await sees(".view-line", "moved");
  await saved("kubernetes_secret_v1.account");

  await rename("credentials", "passwords");
  const dialog = page.locator(".monaco-dialog-box");
  assert.match(await dialog.innerText(), /Apply deletes Secret shop\/credentials/);
  await picture("rename");
  await dialog.getByRole("button", { name: "Rename", exact: true }).click();
  await sees(".view-line", "passwords");
  await saved("passwords");
}

await drive(story, { "security.workspace.trust.enabled": false });
