// An object's live and desired YAML, side by side.

import * as vscode from "vscode";

import { objectYamlRequest, type KubernetesObject, type StatusSummary } from "./protocol";
import type { Server } from "./server";
import { unitOnClusters } from "./titles";

export const SCHEME = "kubetf";

/** This is kept in the query of each side's URI. */
interface Subject {
  /** The unit's folder. */
  uri: string;
  address: string;
  index: number;
  /** The unit and its clusters, as the tab's title names them. */
  place: string;
}

export class Comparisons implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  constructor(private readonly server: Server) {}

  async open(unit: StatusSummary, { address, index, label }: KubernetesObject): Promise<void> {
    const subject: Subject = { uri: unit.root, address, index, place: unitOnClusters(unit) };
    const query = JSON.stringify(subject);
    const live = vscode.Uri.from({ scheme: SCHEME, path: "/live.yaml", query });
    const desired = live.with({ path: "/desired.yaml" });
    const title = `${label}: live ↔ desired, in ${subject.place}`;
    await vscode.commands.executeCommand("vscode.diff", live, desired, title);
  }

  /** A tab cannot be renamed, so one is closed when its unit goes to another place. */
  async update(units: StatusSummary[]): Promise<void> {
    const outdated = vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter(({ input }) => {
        const subject = input instanceof vscode.TabInputTextDiff && subjectOf(input.modified);
        if (!subject) {
          return false;
        }
        const unit = units.find(({ root }) => root === subject.uri);
        return unit !== undefined && unitOnClusters(unit) !== subject.place;
      });
    await vscode.window.tabGroups.close(outdated);

    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === SCHEME) {
        this.changed.fire(uri);
      }
    }
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string | undefined> {
    const sides = await this.server.running?.sendRequest(objectYamlRequest, JSON.parse(uri.query));
    return uri.path === "/live.yaml" ? sides?.live : sides?.desired;
  }
}

export function subjectOf(side: vscode.Uri): Subject | undefined {
  return side.scheme === SCHEME ? JSON.parse(side.query) : undefined;
}
