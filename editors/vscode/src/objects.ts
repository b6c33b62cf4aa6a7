// The view of the root's objects, and an object's live and desired YAML side by side.

import * as vscode from "vscode";

import { objectYamlRequest, type KubernetesObject, type Objects } from "./protocol";
import type { Server } from "./server";

export const SCHEME = "kubetf";

const STATES: Record<KubernetesObject["state"], [icon: string, description: string]> = {
  "in-sync": ["pass", "in sync"],
  differs: ["diff-modified", "differs"],
  live: ["cloud", "live"],
  new: ["diff-added", "not applied"],
  missing: ["diff-removed", "gone from the cluster"],
  unknown: ["question", "not seen"],
};

const SEVERITY_COLOURS = {
  error: "list.errorForeground",
  warning: "list.warningForeground",
  info: null,
};

export class ObjectView
  implements vscode.TreeDataProvider<KubernetesObject>, vscode.TextDocumentContentProvider
{
  private shown: Objects | null = null;
  private readonly treeChanged = new vscode.EventEmitter<void>();
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChangeTreeData = this.treeChanged.event;
  readonly onDidChange = this.textChanged.event;

  constructor(private readonly server: Server) {}

  show(objects: Objects | null): void {
    this.shown = objects;
    this.treeChanged.fire();
    const sides = vscode.workspace.textDocuments.filter(
      (document) => document.uri.scheme === SCHEME,
    );
    for (const document of sides) {
      this.textChanged.fire(document.uri);
    }
  }

  getChildren(parent?: KubernetesObject): KubernetesObject[] {
    const objects = this.shown?.objects ?? [];
    if (!parent) {
      return objects.filter((object) => !object.inRelease);
    }
    return parent.inRelease
      ? []
      : objects.filter((object) => object.inRelease && object.address === parent.address);
  }

  getTreeItem(object: KubernetesObject): vscode.TreeItem {
    const { address, index, label, state, severity, codes, location } = object;
    const hasChildren = this.getChildren(object).length > 0;
    const [icon, description] = STATES[state];
    const colour = severity && SEVERITY_COLOURS[severity];
    const selection =
      location && this.server.running?.protocol2CodeConverter.asRange(location.range);
    return {
      // With an ID, a release stays expanded when the view is refreshed.
      id: hasChildren ? `${address} ${String(index)}` : undefined,
      label,
      collapsibleState: hasChildren ? vscode.TreeItemCollapsibleState.Collapsed : undefined,
      description: [description, ...codes].join(", "),
      tooltip: address,
      iconPath: new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined),
      command: location
        ? {
            title: "Go to Source",
            command: "vscode.open",
            arguments: [vscode.Uri.parse(location.uri), { selection }],
          }
        : undefined,
    };
  }

  async compare(given?: KubernetesObject): Promise<void> {
    const object = given ?? (await this.pickObject());
    if (!object) {
      return;
    }
    const { address, index } = object;
    const query = JSON.stringify({ uri: this.shown?.root, address, index });
    const live = vscode.Uri.from({ scheme: SCHEME, path: "/live.yaml", query });
    const desired = live.with({ path: "/desired.yaml" });
    const title = `${object.label}: live ↔ desired`;
    await vscode.commands.executeCommand("vscode.diff", live, desired, title);
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string | undefined> {
    const sides = await this.server.running?.sendRequest(objectYamlRequest, JSON.parse(uri.query));
    return uri.path === "/live.yaml" ? sides?.live : sides?.desired;
  }

  private async pickObject(): Promise<KubernetesObject | undefined> {
    const items = (this.shown?.objects ?? []).map((object) => ({
      label: object.label,
      description: object.address,
      object,
    }));
    const choice = await vscode.window.showQuickPick(items, { title: "Compare with the cluster" });
    return choice?.object;
  }
}
