// The view of the root's objects, and an object's live and desired YAML side by side.

import * as vscode from "vscode";

import { objectYamlRequest, type KubernetesObject, type Objects } from "./protocol";
import type { Server } from "./server";

export const SCHEME = "kubetf";

const STATES: Record<KubernetesObject["state"], [icon: string, words: string]> = {
  "in-sync": ["pass", "in sync"],
  differs: ["diff-modified", "differs"],
  live: ["cloud", "live"],
  new: ["diff-added", "not applied"],
  missing: ["diff-removed", "gone from the cluster"],
  unknown: ["question", "not seen"],
};

export class ObjectView implements vscode.TreeDataProvider<KubernetesObject>, vscode.TextDocumentContentProvider {
  private shown: Objects | null = null;
  private readonly treeChanged = new vscode.EventEmitter<void>();
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChangeTreeData = this.treeChanged.event;
  readonly onDidChange = this.textChanged.event;

  constructor(private readonly server: Server) {}

  show(objects: Objects | null): void {
    this.shown = objects;
    this.treeChanged.fire();
    const sides = vscode.workspace.textDocuments.filter((document) => document.uri.scheme === SCHEME);
    sides.forEach((document) => this.textChanged.fire(document.uri));
  }

  getChildren(parent?: KubernetesObject): KubernetesObject[] {
    return parent ? [] : (this.shown?.objects ?? []);
  }

  getTreeItem({ address, label, state, severity, codes, location }: KubernetesObject): vscode.TreeItem {
    const [icon, words] = STATES[state];
    const colour = severity && { error: "list.errorForeground", warning: "list.warningForeground", info: null }[severity];
    const selection = location && this.server.running?.protocol2CodeConverter.asRange(location.range);
    return {
      label,
      description: [words, ...codes].join(", "),
      tooltip: address,
      iconPath: new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined),
      command: location ? { title: "Go to Source", command: "vscode.open", arguments: [vscode.Uri.parse(location.uri), { selection }] } : undefined,
    };
  }

  async compare(given?: KubernetesObject): Promise<void> {
    const choices = this.getChildren().map((object) => ({ label: object.label, description: object.address, object }));
    const object = given ?? (await vscode.window.showQuickPick(choices, { title: "Compare with the cluster" }))?.object;
    if (!object) {
      return;
    }
    const query = JSON.stringify({ uri: this.shown?.root, address: object.address });
    const side = (name: string) => vscode.Uri.from({ scheme: SCHEME, path: `/${name}.yaml`, query });
    await vscode.commands.executeCommand("vscode.diff", side("live"), side("desired"), `${object.label}: live ↔ desired`);
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string | undefined> {
    const sides = await this.server.running?.sendRequest(objectYamlRequest, JSON.parse(uri.query));
    return uri.path === "/live.yaml" ? sides?.live : sides?.desired;
  }
}
