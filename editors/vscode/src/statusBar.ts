// The status bar item: the cluster, the workspace and the finding counts of the root in view.

import * as vscode from "vscode";

import type { ClusterStatus, Status } from "./protocol";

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
    this.item.command = "kubetf.editor.status";
  }

  show(status: Status | null): void {
    if (!status?.clusters.length) {
      this.item.hide();
      return;
    }
    const clusters = new Set(status.clusters.map(describe));
    const { errors, warnings } = status.counts;
    const workspace = escapeIcons(status.environment ?? status.workspace ?? "");
    const trust = status.trusted ? "" : " $(shield)";
    const counts = `$(error) ${errors} $(warning) ${warnings}`;
    this.item.text = `${[...clusters].join(" ")} · ${workspace} · ${counts}${trust}`;
    this.item.tooltip = status.details.map(([label, text]) => `${label}: ${text}`).join("\n");

    const isDown = status.clusters.some((cluster) => cluster.connection === "unreachable");
    this.item.backgroundColor = isDown
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}

function describe({ connection, name }: ClusterStatus): string {
  const fallback = connection === "offline" ? "offline" : "no cluster";
  return `${ICONS[connection]} ${escapeIcons(name ?? fallback)}`;
}

/** Keeps a name from being read as an icon. */
function escapeIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

/** Opens the status bar item's menu: the commands, then what is in use and why. */
export async function pickFromStatus(status: Status): Promise<void> {
  const action = (label: string, name: string) => ({ label, command: `kubetf.editor.${name}` });
  const items: (vscode.QuickPickItem & { command?: string })[] = [
    action("$(checklist) Plan", "plan"),
    action("$(diff) Compare with the cluster", "diff"),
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
  const choice = await vscode.window.showQuickPick(items, { title: "kubetf" });
  if (choice?.command) {
    await vscode.commands.executeCommand(choice.command);
  }
}
