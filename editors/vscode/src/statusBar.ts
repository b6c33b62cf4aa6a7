// The status bar item: the cluster, the workspace and the finding counts of the root in view.

import * as vscode from "vscode";

import type { Cluster, Status } from "./protocol";

const ICONS: Record<Cluster["connection"], string> = {
  connected: "$(cloud)",
  connecting: "$(loading~spin)",
  unreachable: "$(debug-disconnect)",
  unbound: "$(question)",
  offline: "$(circle-slash)",
};

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);

  constructor() {
    this.item.name = "kubetf";
    this.item.command = "kubetf.editor.status";
  }

  show(status: Status | null): void {
    if (!status?.clusters.length) {
      return this.item.hide();
    }
    const clusters = new Set(status.clusters.map(describe));
    const { errors, warnings } = status.counts;
    const workspace = plain(status.environment ?? status.workspace ?? "");
    const trust = status.trusted ? "" : " $(shield)";
    this.item.text = `${[...clusters].join(" ")} · ${workspace} · $(error) ${errors} $(warning) ${warnings}${trust}`;
    this.item.tooltip = status.details.map(([label, text]) => `${label}: ${text}`).join("\n");
    const isDown = status.clusters.some((cluster) => cluster.connection === "unreachable");
    this.item.backgroundColor = isDown ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}

function describe({ connection, name }: Cluster): string {
  return `${ICONS[connection]} ${plain(name ?? (connection === "offline" ? "offline" : "no cluster"))}`;
}

/** Keeps a name from being read as an icon. */
function plain(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

/** What the status bar item opens: the commands, then why this cluster and state are in use. */
export async function pickFromStatus(status: Status): Promise<void> {
  const action = (label: string, name: string) => ({ label, command: `kubetf.editor.${name}` });
  const items: (vscode.QuickPickItem & { command?: string })[] = [
    action("$(checklist) Plan", "plan"),
    action("$(diff) Compare with the cluster", "diff"),
    action("$(cloud) Select context", "context"),
    ...(status.environments.length ? [action("$(layers) Select environment", "environment")] : []),
    ...(status.trusted ? [] : [{ label: "$(shield) Trust this folder", command: "workbench.trust.manage" }]),
    action("$(refresh) Refresh", "refresh"),
    action("$(output) Show output", "output"),
    { label: "In use", kind: vscode.QuickPickItemKind.Separator },
    ...status.details.map(([label, text]) => ({ label, description: plain(text) })),
  ];
  const choice = await vscode.window.showQuickPick(items, { title: "kubetf" });
  await (choice?.command && vscode.commands.executeCommand(choice.command));
}
