// Plan and apply: shows Terraform's output, and asks for consent in a modal.

import * as vscode from "vscode";
import type {
  ExecuteCommandSignature,
  MessageActionItem,
  ShowMessageRequestParams,
} from "vscode-languageclient/node";

import type { Confirmation, Status } from "./protocol";
import { unitTitle } from "./titles";

const RUNS_TERRAFORM = ["kubetf.plan", "kubetf.apply", "kubetf.init", "kubetf.repairState"];
const PLAN_DOCUMENT = /\/plan-(\d+)\.diff$/;

export class Jobs {
  private readonly ended = new vscode.EventEmitter<void>();
  readonly onDidEnd = this.ended.event;

  constructor(private readonly output: vscode.OutputChannel) {}

  /** Applies the plan in view, or else the unit's last one. */
  async apply(unit: Status): Promise<unknown> {
    const path = vscode.window.activeTextEditor?.document.uri.path ?? "";
    const plan = PLAN_DOCUMENT.exec(path)?.[1] ?? (unit.chosen ? unit.plan?.plan : undefined);
    if (!plan) {
      const subject = unit.chosen ? unitTitle(unit) : "The file in view";
      return vscode.window.showInformationMessage(`${subject} has no plan to apply. Plan first.`);
    }
    return vscode.commands.executeCommand("kubetf.apply", { plan });
  }

  /** Every command of the server passes through here: from the palette, a lens or a quick fix. */
  async run(command: string, args: unknown[], next: ExecuteCommandSignature): Promise<unknown> {
    if (command === "kubetf.trust" && !vscode.workspace.isTrusted) {
      return vscode.commands.executeCommand("workbench.trust.manage");
    }
    const [argument] = args;
    const hasBareArgument = argument !== undefined && typeof argument !== "object";
    if (!RUNS_TERRAFORM.includes(command) || hasBareArgument) {
      return next(command, args);
    }

    this.output.show(true);
    // The server has already shown why it failed.
    const result = await Promise.resolve(next(command, [{ ...argument, wait: true }])).catch(
      () => null,
    );
    this.ended.fire();
    return result;
  }

  async confirm({ question, details, action, document }: Confirmation): Promise<boolean> {
    // Enter takes a modal's first button, so that one must be harmless.
    const harmless = document ? "Read the Plan" : "Not Now";
    const choice = await vscode.window.showWarningMessage(
      question,
      { modal: true, detail: details.join("\n") },
      harmless,
      action,
    );
    if (choice === harmless && document) {
      await vscode.window.showTextDocument(vscode.Uri.parse(document));
    }
    return choice === action;
  }

  /** Shows the server's question as a quick pick, since a toast would hide itself unanswered. */
  async choose({
    message,
    actions = [],
  }: ShowMessageRequestParams): Promise<MessageActionItem | null> {
    const titles = actions.map((action) => action.title);
    const title = await vscode.window.showQuickPick(titles, { title: message });
    return actions.find((action) => action.title === title) ?? null;
  }
}
