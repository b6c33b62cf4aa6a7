// Wires the server to VS Code's commands, status bar and views.

import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { Jobs } from "./jobs";
import { ObjectView, SCHEME } from "./objects";
import { objectsRequest, statusRequest, type KubernetesObject, type Status } from "./protocol";
import { Server } from "./server";
import { StatusBar, pickFromStatus } from "./statusBar";

let started: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("kubetf", { log: true });
  const jobs = new Jobs(output);
  const server = (started = new Server(context, output, jobs));
  const [statusBar, objects] = [new StatusBar(), new ObjectView(server)];

  const update = throttled(async () => {
    const status = (await server.running?.sendRequest(statusRequest, server.place)) ?? null;
    statusBar.show(status);
    objects.show((await server.running?.sendRequest(objectsRequest, server.place)) ?? null);
    await vscode.commands.executeCommand("setContext", "kubetf.hasRoot", Boolean(status?.clusters.length));
  });
  const commands: Record<string, (object?: KubernetesObject) => unknown> = {
    ...serverCommands(server, jobs),
    compare: (object) => objects.compare(object),
    output: () => output.show(),
    restart: () => server.restart(),
  };
  context.subscriptions.push(
    output,
    statusBar,
    vscode.window.registerTreeDataProvider("kubetf.objects", objects),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, objects),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`kubetf.editor.${name}`, run)),
    server.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.languages.onDidChangeDiagnostics(update),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.configure()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("kubetf")) {
        void (change.affectsConfiguration("kubetf.serverPath") ? server.restart() : server.configure());
      }
    }),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await started?.stop();
}

function serverCommands(server: Server, jobs: Jobs): Record<string, () => Promise<unknown>> {
  const withClient = (run: (client: LanguageClient) => Thenable<unknown>) => async () =>
    server.running ? run(server.running) : vscode.window.showErrorMessage('kubetf is not running: try "kubetf: Restart the Server".');
  const withStatus = (run: (status: Status) => Thenable<unknown>) =>
    withClient(async (client) => {
      const status = await client.sendRequest(statusRequest, server.place);
      return status ? run(status) : vscode.window.showInformationMessage("Open a Terraform file first.");
    });
  const send = (name: string, argument: object = {}) => vscode.commands.executeCommand(name, { ...server.place, ...argument });
  const select = async (command: string, key: string, names: string[]) => {
    const items = [...names.map((name) => ({ label: name, name })), { label: "$(discard) Forget my choice", name: "" }];
    const choice = await vscode.window.showQuickPick(items, { title: `Select ${key}` });
    return choice && send(command, { [key]: choice.name });
  };
  const forwarded = ["plan", "cancel", "init", "diff", "refresh"].map((name) => [name, withClient(() => send(`kubetf.${name}`))]);
  return {
    ...Object.fromEntries(forwarded),
    apply: withClient(() => send("kubetf.apply", { plan: jobs.planToApply?.plan })),
    context: withStatus((status) => select("kubetf.selectContext", "context", status.contexts)),
    environment: withStatus((status) => select("kubetf.selectEnvironment", "environment", status.environments)),
    status: withStatus(pickFromStatus),
  };
}

/** Runs `work` once for a burst of calls. It fails only while the server is stopping, and runs again after that. */
function throttled(work: () => Promise<void>): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      work().catch(() => undefined);
    }, 250);
  };
}
