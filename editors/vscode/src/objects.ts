// The view of the current unit's objects.

import * as vscode from "vscode";

import type { KubernetesObject, ListedObject, Status } from "./protocol";
import type { Server } from "./server";
import { unitOnClusters } from "./titles";

type Row = KubernetesObject | (ListedObject & { state: "deleted"; inRelease: false });

const WAS_EXPANDED = "objectViewWasExpanded";

const STATES: Record<Row["state"], [icon: string, description: string]> = {
  deleted: ["trash", "to be deleted"],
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

export class ObjectView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  unit: Status | null = null;
  private objects: KubernetesObject[] = [];
  /** What is about to be deleted comes first. */
  private topRows: Row[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("kubetf.objects", {
    treeDataProvider: this,
  });

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
  ) {}

  show(unit: Status | null, objects: KubernetesObject[], deleted: ListedObject[]): void {
    this.unit = unit;
    this.objects = objects;
    this.topRows = [
      ...deleted.map((object) => ({ ...object, state: "deleted", inRelease: false }) as const),
      ...objects.filter((object) => !object.inRelease),
    ];
    this.view.description = unit ? unitOnClusters(unit) : undefined;
    this.changed.fire();
  }

  /** The Explorer collapses every extension's view. After the first time, the user decides. */
  async expandOnce(): Promise<void> {
    const [first] = this.topRows;
    if (first && !this.memory.get(WAS_EXPANDED)) {
      await this.view.reveal(first, { select: false, focus: false });
      await this.memory.update(WAS_EXPANDED, true);
    }
  }

  dispose(): void {
    this.view.dispose();
  }

  getParent(row: Row): Row | undefined {
    return row.inRelease ? this.topRows.findLast(({ address }) => address === row.address) : undefined;
  }

  getChildren(parent?: Row): Row[] {
    if (!parent) {
      return this.topRows;
    }
    return parent.inRelease || parent.state === "deleted"
      ? []
      : this.objects.filter((object) => object.inRelease && object.address === parent.address);
  }

  getTreeItem(object: Row): vscode.TreeItem {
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
      contextValue: state,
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
