// The server's messages and questions.

import * as vscode from "vscode";
import {
  MessageType,
  type MessageActionItem,
  type ShowMessageRequestParams,
} from "vscode-languageclient/node";

import type { Confirmation, Message } from "./protocol";

export async function showWithButton({ type, message, button }: Message): Promise<void> {
  const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
  const show =
    type === MessageType.Error
      ? showErrorMessage
      : type === MessageType.Warning
        ? showWarningMessage
        : showInformationMessage;
  if (!(await show(message, button.title))) {
    return;
  }
  if ("command" in button) {
    await vscode.commands.executeCommand(button.command, button.argument);
  } else {
    await vscode.window.showTextDocument(vscode.Uri.parse(button.document));
  }
}

export async function confirm(confirmation: Confirmation): Promise<boolean> {
  const { question, details, action, document } = confirmation;
  // Enter takes a modal's first button, so that one must do nothing that cannot be undone.
  const harmless = document ? ["Read the Plan"] : action === "Repair" ? ["Keep the State"] : [];
  const choice = await vscode.window.showWarningMessage(
    question,
    { modal: true, detail: details.join("\n") },
    ...harmless,
    action,
  );
  if (document && choice === harmless[0]) {
    await vscode.window.showTextDocument(vscode.Uri.parse(document));
  }
  return choice === action;
}

/** Shows the server's question as a quick pick, since a toast would hide itself unanswered. */
export async function choose({
  message,
  actions = [],
}: ShowMessageRequestParams): Promise<MessageActionItem | null> {
  const titles = actions.map((action) => action.title);
  const title = await vscode.window.showQuickPick(titles, { title: message });
  return actions.find((action) => action.title === title) ?? null;
}
