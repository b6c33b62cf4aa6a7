//! Carries messages between a byte stream and a tower-lsp service.
//!
//! This stands in for `tower_lsp::Server`, which stops at the first message that it cannot decode,
//! dies with any handler that panics, deadlocks when its queues fill, and outlives both `exit` and
//! the end of its input.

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
use tower::Service;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::{ClientSocket, LanguageServer, LspService};

/// How long a client that has stopped reading may delay the exit.
const FLUSH_DEADLINE: Duration = Duration::from_secs(1);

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
        tokio::select! {
            Some(request) = to_client.next() => outbox.send(&without_null_params(request)),
            message = incoming.recv() => match message {
                None => break,
                Some(Incoming::Request(request)) if request.method() == "exit" => break,
                Some(Incoming::Request(request)) => {
                    was_shut_down |= request.method() == "shutdown";
                    handle(&mut service, request, &outbox);
                }
                Some(Incoming::Response(response)) => _ = AssertUnwindSafe(replies.send(response)).catch_unwind().await,
                Some(Incoming::Invalid(error)) => outbox.send(&Response::from_error(Id::Null, error)),
            },
        }
    }
    _ = outbox.0.send(None);
    _ = tokio::time::timeout(FLUSH_DEADLINE, flushed).await;
    was_shut_down
}

/// Runs a handler up to its first wait before the next message is looked at, which keeps edits in
/// order.
fn handle<S: LanguageServer>(service: &mut LspService<S>, request: Request, outbox: &Outbox) {
    let (id, outbox) = (request.id().cloned(), outbox.clone());
    let (method, start) = (request.method().to_owned(), Instant::now());
    let call = AssertUnwindSafe(service.call(request)).catch_unwind();
    let mut task = Box::pin(async move {
        let failure = || id.map(|id| Response::from_error(id, Error::internal_error()));
        if let Some(response) =
            call.await.map_or_else(|_| failure(), |response| response.ok().flatten())
        {
            tracing::debug!(method, took = ?start.elapsed(), is_ok = response.is_ok(), "answered the editor");
            outbox.send(&response);
        }
    });
    if (&mut task).now_or_never().is_none() {
        tokio::spawn(task);
    }
}

fn read_in_background(
    input: impl Read + Send + 'static,
) -> tokio::sync::mpsc::UnboundedReceiver<Incoming> {
    let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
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
    let (mut length, mut line) = (None, Vec::new());
    loop {
        line.clear();
        if input.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let header = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = header.split_once("content-length:") {
            length = value.trim().parse::<u64>().ok();
        } else if let (true, Some(length)) = (header.trim().is_empty(), length) {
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
    let decoded = match message.contains_key("method") {
        true => {
            serde_json::from_value(message.into()).map(without_null_params).map(Incoming::Request)
        }
        false => serde_json::from_value(message.into()).map(Incoming::Response),
    };
    decoded.unwrap_or_else(|_| Incoming::Invalid(Error::invalid_request()))
}

/// For a method that takes none, tower-lsp refuses `"params": null` from the client, and sends it
/// against JSON-RPC's rules.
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

/// Never blocks, however slowly the client reads. `None` ends the writer.
#[derive(Clone)]
struct Outbox(mpsc::Sender<Option<String>>);

impl Outbox {
    fn send(&self, message: &impl Serialize) {
        if let Ok(body) = serde_json::to_string(message) {
            _ = self.0.send(Some(format!("Content-Length: {}\r\n\r\n{body}", body.len())));
        }
    }
}

fn write_in_background(
    mut output: impl Write + Send + 'static,
) -> (Outbox, tokio::sync::oneshot::Receiver<()>) {
    let (sender, frames) = mpsc::channel::<Option<String>>();
    let (done, flushed) = tokio::sync::oneshot::channel();
    thread::spawn(move || {
        let mut frames = frames.into_iter().map_while(|frame| frame);
        _ = frames
            .try_for_each(|frame| output.write_all(frame.as_bytes()).and_then(|()| output.flush()));
        _ = done.send(());
    });
    (Outbox(sender), flushed)
}

#[cfg(test)]
mod tests {
    use tower_lsp::jsonrpc::Result;
    use tower_lsp::lsp_types::{InitializeParams, InitializeResult};

    use super::*;

    struct Brittle;

    #[tower_lsp::async_trait]
    impl LanguageServer for Brittle {
        async fn initialize(&self, _: InitializeParams) -> Result<InitializeResult> {
            Ok(InitializeResult::default())
        }

        async fn shutdown(&self) -> Result<()> {
            Ok(())
        }
    }

    impl Brittle {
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
        let (service, socket) =
            LspService::build(|_| Brittle).custom_method("fail", Brittle::fail).finish();
        assert!(serve(io::Cursor::new(input), output, service, socket).await);
        let mut replies = BufReader::new(replies);
        let replies = std::iter::from_fn(|| read_frame(&mut replies).unwrap());
        let errors = replies
            .map(|body| serde_json::from_slice::<Value>(&body).unwrap()["error"]["code"].as_i64());
        assert_eq!(errors.collect::<Vec<_>>(), [None, Some(-32603), None]);
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let mended = without_lone_surrogates(r#""\ud83d \uD83D\uDE00 \\ud83d \ude00""#);
        assert_eq!(
            serde_json::from_str::<String>(&mended).unwrap(),
            "\u{fffd} 😀 \\ud83d \u{fffd}"
        );
    }
}
