//! The accept loop, with timeouts and eviction so that slow or idle clients cannot block others.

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

/// How long in-flight requests get to finish at shutdown.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);

/// When a connection was opened, or last had a request or a response. It is `None` for an event
/// stream, which is never evicted.
type LastUse = Rc<Cell<Option<Instant>>>;

/// Serves `app` until `stop` completes, and then finishes the in-flight requests. It must run in a
/// [`LocalSet`](tokio::task::LocalSet).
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
                let task =
                    serve_connection(tcp, client, app.clone(), timeout, last_use.clone(), stopping);
                open.push((spawn_local(task), last_use));
            }
            Err(error) if is_client_error(&error) => {}
            // The process has run out of file descriptors or memory.
            Err(_) => {
                close_stalest(&mut open).await;
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        }
    }
    drop(listener);
    stopping.send_replace(());
    _ = tokio::time::timeout(SHUTDOWN_GRACE, stopping.closed()).await;
}

fn is_client_error(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset)
}

/// Evicts the least recently used connection. Refusing new connections instead would let idle ones
/// lock everyone out.
async fn close_stalest(open: &mut Vec<(JoinHandle<()>, LastUse)>) {
    let uses = open.iter().enumerate().filter_map(|(i, (_, last_use))| Some((last_use.get()?, i)));
    if let Some((_, stalest)) = uses.min() {
        let (task, _) = open.swap_remove(stalest);
        task.abort();
        _ = task.await;
    }
}

async fn serve_connection(
    tcp: TcpStream,
    client: SocketAddr,
    app: Router,
    timeout: Duration,
    last_use: LastUse,
    mut stopping: watch::Receiver<()>,
) {
    _ = tcp.set_nodelay(true);
    // There is no read timeout here, since a client sends nothing while it waits for a response.
    let mut stream = TimeoutStream::new(tcp);
    stream.set_write_timeout(Some(timeout));
    let app = TowerToHyperService::new(app);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(client));
        last_use.set(Some(Instant::now()));
        let (response_future, last_use) = (app.call(request), last_use.clone());
        async move {
            response_future.await.inspect(|response| {
                let kind = response.headers().get(header::CONTENT_TYPE);
                last_use
                    .set(kind.is_none_or(|kind| kind != "text/event-stream").then(Instant::now));
            })
        }
    });
    // The header timeout starts when the previous response ends, so it also closes idle
    // connections.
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
