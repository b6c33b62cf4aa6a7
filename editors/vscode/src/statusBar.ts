// The status bar item: the current unit, with its cluster, its workspace and its finding counts.

import * as vscode from "vscode";

import type { ClusterStatus, Status } from "./protocol";
import { escapeIcons, unitTitle } from "./titles";

const ICONS: Record<ClusterStatus["connection"], string> = {
  connected: "$(cloud)",
  connecting: "$(loading~spin)",
  unreachable: "$(debug-disconnect)",
  unbound: "$(question)",
  offline: "$(circle-slash)",
};

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    "status",
    vscode.StatusBarAlignment.Left,
  );

  constructor() {
    this.item.name = "kubetf";
  }

  show(status: Status | null): void {
    if (!status?.clusters.length) {
      this.item.hide();
      return;
    }
    this.item.show();
    if (!status.chosen) {
      this.item.text = `$(list-selection) Choose one of ${status.units.length} units`;
      this.item.tooltip = status.units.join("\n");
      this.item.command = "kubetf.editor.unit";
      this.item.backgroundColor = undefined;
      return;
    }

    const clusters = new Set(status.clusters.map(describe));
    const { errors, warnings } = status.counts;
    const workspace = escapeIcons(status.environment ?? status.workspace ?? "");
    const trust = status.trusted ? "" : " $(shield)";
    const counts = `$(error) ${errors} $(warning) ${warnings}`;
    const parts = [escapeIcons(status.name), [...clusters].join(" "), workspace, counts + trust];
    this.item.text = parts.join(" · ");
    this.item.command = "kubetf.editor.status";
    this.item.tooltip = status.details.map(([label, text]) => `${label}: ${text}`).join("\n");

    const isDown = status.clusters.some((cluster) => cluster.connection === "unreachable");
    this.item.backgroundColor = isDown
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
  }

  dispose(): void {
    this.item.dispose();
  }
}

function describe({ connection, name }: ClusterStatus): string {
  const fallback = connection === "offline" ? "offline" : "no cluster";
  return `${ICONS[connection]} ${escapeIcons(name ?? fallback)}`;
}

/** Opens the status bar item's menu: the commands, then what is in use and why. */
export async function pickFromStatus(status: Status): Promise<void> {
  const action = (label: string, name: string) => ({ label, command: `kubetf.editor.${name}` });
  const items: (vscode.QuickPickItem & { command?: string })[] = [
    action("$(checklist) Plan", "plan"),
    action("$(diff) Compare with the cluster", "diff"),
    ...(status.units.length > 1 ? [action("$(list-selection) Select unit", "unit")] : []),
    action("$(cloud) Select context", "context"),
    ...(status.environments.length ? [action("$(layers) Select environment", "environment")] : []),
    ...(status.trusted
      ? []
      : [{ label: "$(shield) Trust this folder", command: "workbench.trust.manage" }]),
    action("$(refresh) Refresh", "refresh"),
    action("$(output) Show output", "output"),
    { label: "In use", kind: vscode.QuickPickItemKind.Separator },
    ...status.details.map(([label, text]) => ({ label, description: escapeIcons(text) })),
  ];
  const choice = await vscode.window.showQuickPick(items, { title: `kubetf: ${unitTitle(status)}` });
  if (choice?.command) {
    await vscode.commands.executeCommand(choice.command);
  }
}
