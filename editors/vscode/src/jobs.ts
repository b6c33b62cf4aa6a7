// Runs the server's commands, and shows Terraform's output.

import * as vscode from "vscode";
import {
  ExecuteCommandRequest,
  ResponseError,
  type LanguageClient,
} from "vscode-languageclient/node";

import type { Status } from "./protocol";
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
      const wantsPlan = await vscode.window.showInformationMessage(
        `${subject} has no plan to apply.`,
        "Plan",
      );
      return wantsPlan && vscode.commands.executeCommand("kubetf.plan", {});
    }
    return vscode.commands.executeCommand("kubetf.apply", { plan });
  }

  /** Every command of the server passes through here: from the palette, a lens or a quick fix. */
  async run(client: LanguageClient, command: string, args: unknown[]): Promise<unknown> {
    if (command === "kubetf.trust" && !vscode.workspace.isTrusted) {
      return vscode.commands.executeCommand("workbench.trust.manage");
    }
    const [argument] = args;
    const hasBareArgument = argument !== undefined && typeof argument !== "object";
    if (!RUNS_TERRAFORM.includes(command) || hasBareArgument) {
      return execute(client, command, args);
    }

    this.output.show(true);
    const result = await execute(client, command, [{ ...argument, wait: true }]);
    this.ended.fire();
    return result;
  }
}

/** Gives `null` if the server refuses, since it has then shown why in words of its own. */
async function execute(client: LanguageClient, command: string, args: unknown[]): Promise<unknown> {
  try {
    return await client.sendRequest(ExecuteCommandRequest.type, { command, arguments: args });
  } catch (error) {
    if (error instanceof ResponseError) {
      return null;
    }
    throw error;
  }
}
