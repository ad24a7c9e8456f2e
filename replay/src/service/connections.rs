//! Accepting connections, so that a client that is slow or has gone quiet holds up nobody.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::{Request, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, spawn_local};
use tokio_io_timeout::TimeoutStream;

use super::limits;

/// How long requests that are under way get to finish after a stop.
const GRACE: Duration = Duration::from_secs(20);

/// When a connection was opened, or last got a request or an answer. An event stream has `None`,
/// since it is meant to last.
type LastUse = Rc<Cell<Option<Instant>>>;

/// Answers with `app` until `stop` is done, and then finishes the requests that are under way. It
/// runs in a [`LocalSet`](tokio::task::LocalSet).
pub(super) async fn serve(
    listener: TcpListener,
    app: Router,
    timeout: Duration,
    stop: impl Future<Output = ()>,
) {
    let (stopping, mut stop) = (watch::Sender::new(()), pin!(stop));
    let mut open: Vec<(JoinHandle<()>, LastUse)> = Vec::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        open.retain(|(task, _)| !task.is_finished());
        match accepted {
            Ok((tcp, client)) => {
                if open.len() >= limits::CONNECTIONS {
                    close_stalest(&mut open).await;
                }
                let last_use = Rc::new(Cell::new(Some(Instant::now())));
                let stopping = stopping.subscribe();
                let task = converse(tcp, client, app.clone(), timeout, last_use.clone(), stopping);
                open.push((spawn_local(task), last_use));
            }
            Err(error) if is_the_clients(&error) => {}
            // The process has run out of file descriptors or memory.
            Err(_) => {
                close_stalest(&mut open).await;
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        }
    }
    drop(listener);
    stopping.send_replace(());
    _ = tokio::time::timeout(GRACE, stopping.closed()).await;
}

fn is_the_clients(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset)
}

/// Makes room for a new connection. Refusing that instead would let quiet ones shut everyone out.
async fn close_stalest(open: &mut Vec<(JoinHandle<()>, LastUse)>) {
    let uses = open.iter().enumerate().filter_map(|(i, (_, last_use))| Some((last_use.get()?, i)));
    if let Some((_, stalest)) = uses.min() {
        let (task, _) = open.swap_remove(stalest);
        task.abort();
        _ = task.await;
    }
}

async fn converse(
    tcp: TcpStream,
    client: SocketAddr,
    app: Router,
    timeout: Duration,
    last_use: LastUse,
    mut stopping: watch::Receiver<()>,
) {
    _ = tcp.set_nodelay(true);
    // Reads get no timeout here, since a client is rightly quiet while it waits for an answer.
    let mut stream = TimeoutStream::new(tcp);
    stream.set_write_timeout(Some(timeout));
    let app = TowerToHyperService::new(app);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(client));
        last_use.set(Some(Instant::now()));
        let (answer, last_use) = (app.call(request), last_use.clone());
        async move {
            answer.await.inspect(|response| {
                let kind = response.headers().get(header::CONTENT_TYPE);
                last_use
                    .set(kind.is_none_or(|kind| kind != "text/event-stream").then(Instant::now));
            })
        }
    });
    // The wait for headers starts when the last answer ends, so it ends an idle connection too.
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .max_buf_size(limits::HEADERS)
        .serve_connection(TokioIo::new(Box::pin(stream)), service);
    let mut connection = pin!(connection);
    tokio::select! {
        _ = &mut connection => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}
