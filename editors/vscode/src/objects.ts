// The view of the current unit's objects.

import * as vscode from "vscode";

import type { KubernetesObject, Status } from "./protocol";
import type { Server } from "./server";
import { unitOnClusters } from "./titles";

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

export class ObjectView implements vscode.TreeDataProvider<KubernetesObject>, vscode.Disposable {
  unit: Status | null = null;
  private objects: KubernetesObject[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("kubetf.objects", {
    treeDataProvider: this,
  });

  constructor(private readonly server: Server) {}

  show(unit: Status | null, objects: KubernetesObject[]): void {
    this.unit = unit;
    this.objects = objects;
    this.view.description = unit ? unitOnClusters(unit) : undefined;
    this.changed.fire();
  }

  dispose(): void {
    this.view.dispose();
  }

  getChildren(parent?: KubernetesObject): KubernetesObject[] {
    const objects = this.objects;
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

  async pick(): Promise<KubernetesObject | undefined> {
    const items = this.objects.map((object) => ({
      label: object.label,
      description: object.address,
      object,
    }));
    const title = `Compare an object of ${this.view.description ?? "this unit"}`;
    return (await vscode.window.showQuickPick(items, { title }))?.object;
  }
}
