//! Carries messages between a byte stream and a tower-lsp service.
//!
//! This takes the place of `tower_lsp::Server`, which stops at the first message that it cannot
//! decode, dies with any handler that panics, deadlocks when its queues fill, and outlives both
//! `exit` and the end of its input.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::panic::AssertUnwindSafe;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use futures::{FutureExt, SinkExt, StreamExt};
use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::oneshot;
use tower::Service;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::{ClientSocket, LanguageServer, LspService};

/// How long a client that has stopped reading may delay the exit.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug)]
enum Incoming {
    Request(Request),
    Response(Response),
    Invalid(Error),
}

/// Serves until `exit` or the end of the input. Returns whether the client asked for a shutdown
/// first.
pub async fn serve<S: LanguageServer>(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    mut service: LspService<S>,
    socket: ClientSocket,
) -> bool {
    let mut incoming = read_in_background(input);
    let (outbox, flushed) = write_in_background(output);
    let (mut to_client, mut replies) = socket.split();
    let mut was_shut_down = false;

    loop {
        let message = tokio::select! {
            Some(request) = to_client.next() => {
                outbox.send(&without_null_params(request));
                continue;
            }
            message = incoming.recv() => message,
        };
        match message {
            None => break,
            Some(Incoming::Request(request)) if request.method() == "exit" => break,
            Some(Incoming::Request(request)) => {
                was_shut_down |= request.method() == "shutdown";
                handle(&mut service, request, outbox.clone());
            }
            Some(Incoming::Response(response)) => {
                // tower-lsp panics on a response that nothing waits for.
                _ = AssertUnwindSafe(replies.send(response)).catch_unwind().await;
            }
            Some(Incoming::Invalid(error)) => outbox.send(&Response::from_error(Id::Null, error)),
        }
    }

    outbox.close();
    _ = tokio::time::timeout(FLUSH_TIMEOUT, flushed).await;
    was_shut_down
}

/// Runs a handler up to its first wait before the next message is looked at, which keeps edits in
/// order.
fn handle<S: LanguageServer>(service: &mut LspService<S>, request: Request, outbox: Outbox) {
    let id = request.id().cloned();
    let method = request.method().to_owned();
    let start = Instant::now();
    let call = AssertUnwindSafe(service.call(request)).catch_unwind();

    let mut task = Box::pin(async move {
        let response = match call.await {
            Ok(result) => result.ok().flatten(),
            Err(_panic) => id.map(|id| Response::from_error(id, Error::internal_error())),
        };
        if let Some(response) = response {
            let is_ok = response.is_ok();
            tracing::debug!(method, took = ?start.elapsed(), is_ok, "answered the editor");
            outbox.send(&response);
        }
    });
    if (&mut task).now_or_never().is_none() {
        tokio::spawn(task);
    }
}

fn read_in_background(input: impl Read + Send + 'static) -> UnboundedReceiver<Incoming> {
    let (sender, receiver) = unbounded_channel();
    thread::spawn(move || {
        let mut input = BufReader::with_capacity(1 << 16, input);
        while let Ok(Some(body)) = read_frame(&mut input) {
            if sender.send(decode(&String::from_utf8_lossy(&body))).is_err() {
                break;
            }
        }
    });
    receiver
}

fn read_frame(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    let mut line = Vec::new();
    loop {
        line.clear();
        if input.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let header = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = header.split_once("content-length:") {
            length = value.trim().parse::<u64>().ok();
        } else if header.trim().is_empty()
            && let Some(length) = length
        {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body)?;
            return Ok(Some(body));
        }
    }
}

fn decode(body: &str) -> Incoming {
    let parsed = serde_json::from_str(body)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(body)));
    let Ok(Value::Object(message)) = parsed else { return Incoming::Invalid(Error::parse_error()) };
    let decoded = if message.contains_key("method") {
        serde_json::from_value(message.into()).map(without_null_params).map(Incoming::Request)
    } else {
        serde_json::from_value(message.into()).map(Incoming::Response)
    };
    decoded.unwrap_or_else(|_| Incoming::Invalid(Error::invalid_request()))
}

/// For a method with no parameters, tower-lsp rejects `"params": null` from the client. It also
/// sends that itself, which JSON-RPC forbids.
fn without_null_params(request: Request) -> Request {
    if !request.params().is_some_and(Value::is_null) {
        return request;
    }
    match request.into_parts() {
        (method, Some(id), _) => Request::build(method).id(id).finish(),
        (method, None, _) => Request::build(method).finish(),
    }
}

/// An editor's buffer may hold half of a surrogate pair. Its replacement is as long, so positions
/// stay right.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let escapes = Regex::new(r"(?i-u)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")
        .expect("the pattern is valid");
    escapes.replace_all(json, |escape: &Captures<'_>| {
        escape.get(1).map_or(&escape[0], |_| r"\ufffd").to_owned()
    })
}

/// The queue of frames to write. It never blocks, however slowly the client reads.
#[derive(Clone)]
struct Outbox(mpsc::Sender<Option<String>>);

impl Outbox {
    fn send(&self, message: &impl Serialize) {
        if let Ok(body) = serde_json::to_string(message) {
            _ = self.0.send(Some(format!("Content-Length: {}\r\n\r\n{body}", body.len())));
        }
    }

    /// Ends the writer once it has written what is queued.
    fn close(&self) {
        _ = self.0.send(None);
    }
}

/// The receiver is told when the writer has ended.
fn write_in_background(mut output: impl Write + Send + 'static) -> (Outbox, oneshot::Receiver<()>) {
    let (sender, frames) = mpsc::channel::<Option<String>>();
    let (done, flushed) = oneshot::channel();
    thread::spawn(move || {
        while let Ok(Some(frame)) = frames.recv() {
            if output.write_all(frame.as_bytes()).and_then(|()| output.flush()).is_err() {
                break;
            }
        }
        _ = done.send(());
    });
    (Outbox(sender), flushed)
}

#[cfg(test)]
mod tests {
    use tower_lsp::jsonrpc::Result;
    use tower_lsp::lsp_types::{InitializeParams, InitializeResult};

    use super::*;

    struct PanickingServer;

    #[tower_lsp::async_trait]
    impl LanguageServer for PanickingServer {
        async fn initialize(&self, _: InitializeParams) -> Result<InitializeResult> {
            Ok(InitializeResult::default())
        }

        async fn shutdown(&self) -> Result<()> {
            Ok(())
        }
    }

    impl PanickingServer {
        async fn fail(&self) -> Result<()> {
            panic!("a handler's bug")
        }
    }

    #[tokio::test]
    async fn a_handler_that_panics_fails_its_own_request_only() {
        let requests = [
            r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}"#,
            r#"{"jsonrpc":"2.0","id":2,"method":"fail"}"#,
            r#"{"jsonrpc":"2.0","id":3,"method":"shutdown","params":null}"#,
        ];
        let input =
            requests.map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len())).concat();
        let (replies, output) = io::pipe().unwrap();
        let (service, socket) = LspService::build(|_| PanickingServer)
            .custom_method("fail", PanickingServer::fail)
            .finish();
        assert!(serve(io::Cursor::new(input), output, service, socket).await);
        let mut replies = BufReader::new(replies);
        let replies = std::iter::from_fn(|| read_frame(&mut replies).unwrap());
        let errors = replies
            .map(|body| serde_json::from_slice::<Value>(&body).unwrap()["error"]["code"].as_i64());
        assert_eq!(errors.collect::<Vec<_>>(), [None, Some(-32603), None]);
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let repaired = without_lone_surrogates(r#""\ud83d \uD83D\uDE00 \\ud83d \ude00""#);
        assert_eq!(
            serde_json::from_str::<String>(&repaired).unwrap(),
            "\u{fffd} 😀 \\ud83d \u{fffd}"
        );
    }
}
