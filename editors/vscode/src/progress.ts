// Shows each running job in the status bar, with a Cancel button beside it. VS Code's own progress
// item hides that button, and vanishes once it is pressed, though Terraform runs on.

import * as vscode from "vscode";
import type {
  ProgressToken,
  WorkDoneProgressBegin,
  WorkDoneProgressEnd,
  WorkDoneProgressReport,
} from "vscode-languageclient/node";

import { escapeIcons } from "./titles";

/** A longer line would push the other items out of the status bar. */
const MAX_MESSAGE_LENGTH = 60;

export type Progress = WorkDoneProgressBegin | WorkDoneProgressReport | WorkDoneProgressEnd;

interface JobItems {
  title: string;
  progress: vscode.StatusBarItem;
  cancel: vscode.StatusBarItem;
}

export class JobProgress implements vscode.Disposable {
  private readonly jobs = new Map<ProgressToken, JobItems>();

  update(token: ProgressToken, progress: Progress): void {
    if (progress.kind === "begin") {
      this.jobs.set(token, createItems(token, progress.title));
    }
    const items = this.jobs.get(token);
    if (!items || progress.kind === "end") {
      this.remove(token);
      return;
    }

    const message = progress.message ?? "starting";
    const shortened =
      message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message;
    items.progress.text = `$(loading~spin) ${escapeIcons(`${items.title}: ${shortened}`)}`;
    items.progress.tooltip = message;
    if (progress.cancellable === false) {
      items.cancel.hide();
    }
  }

  /** Call this too when the server stops, since it then ends no job's progress. */
  dispose(): void {
    for (const token of this.jobs.keys()) {
      this.remove(token);
    }
  }

  private remove(token: ProgressToken): void {
    const items = this.jobs.get(token);
    items?.progress.dispose();
    items?.cancel.dispose();
    this.jobs.delete(token);
  }
}

function createItems(token: ProgressToken, title: string): JobItems {
  const { Left } = vscode.StatusBarAlignment;
  const cancel = vscode.window.createStatusBarItem(`cancel.${String(token)}`, Left, -1);
  cancel.name = "kubetf: Cancel";
  cancel.text = "$(stop-circle) Cancel";
  cancel.tooltip = `Cancel the ${title}`;
  cancel.command = { title: "Cancel", command: "kubetf.editor.cancel", arguments: [token] };
  cancel.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  cancel.show();

  const progress = vscode.window.createStatusBarItem(`job.${String(token)}`, Left, -2);
  progress.name = "kubetf: Job";
  progress.command = "kubetf.editor.output";
  progress.show();
  return { title, progress, cancel };
}
