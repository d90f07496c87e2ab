//! rmcp's transport, watched: it tells each call whether it was cancelled, and whether its reply got out.

use std::collections::HashMap;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::fs::File;

/// A call's side of the wire.
pub struct Line {
    /// Hangs up once the client has cancelled the call, or has left.
    pub cancelled: PipeReader,
    /// Gets a value once the reply is written and flushed, and is disconnected if it never will be.
    pub written: mpsc::Receiver<()>,
}

/// The wire's side of a call. Dropping either part is the signal.
#[derive(Default)]
struct Ends {
    wanted: Option<PipeWriter>,
    written: Option<mpsc::Sender<()>>,
}

#[derive(Default)]
struct Table {
    open: HashMap<RequestId, Ends>,
    client_left: bool,
}

/// The tool calls that have been received, and neither answered nor cancelled.
#[derive(Clone, Default)]
pub struct Calls(Arc<Mutex<Table>>);

impl Calls {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the call has been cancelled already.
    pub fn connect(&self, id: &RequestId) -> io::Result<Option<Line>> {
        let ((cancelled, wanted), (wrote, written)) = (io::pipe()?, mpsc::channel());
        let mut table = self.table();
        let wanted = (!table.client_left).then_some(wanted);
        Ok(table.open.get_mut(id).map(|ends| {
            *ends = Ends { wanted, written: Some(wrote) };
            Line { cancelled, written }
        }))
    }

    /// Tells every open call that its reply will not be written.
    pub fn abandon(&self) {
        self.table().open.clear();
    }

    /// Looks at each message before rmcp does, so a cancellation cannot overtake its call.
    fn receive(&self, message: Option<&ClientJsonRpcMessage>) {
        let mut table = self.table();
        match message {
            Some(JsonRpcMessage::Request(call)) => {
                if matches!(call.request, ClientRequest::CallToolRequest(_)) {
                    table.open.insert(call.id.clone(), Ends::default());
                }
            }
            Some(JsonRpcMessage::Notification(told)) => {
                if let ClientNotification::CancelledNotification(cancel) = &told.notification
                    && let Some(id) = &cancel.params.request_id
                {
                    table.open.remove(id);
                }
            }
            Some(_) => {}
            // Replies that are on their way are still written, so they keep their way to say so.
            None => {
                table.client_left = true;
                table.open.values_mut().for_each(|ends| ends.wanted = None);
            }
        }
    }
}

pub struct Wire {
    inner: AsyncRwTransport<RoleServer, File, File>,
    calls: Calls,
}

impl Wire {
    /// As files, because Rust's own stdout takes a write to a closed descriptor for a success.
    pub fn over_stdio(calls: Calls) -> io::Result<Self> {
        let input = std::fs::File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let output = std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?);
        Ok(Self { inner: AsyncRwTransport::new(input.into(), output.into()), calls })
    }
}

impl Transport<RoleServer> for Wire {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let close = |id: &RequestId| self.calls.table().open.remove(id);
        let answered = match &message {
            JsonRpcMessage::Response(response) => close(&response.id),
            // An error takes the place of whatever the call replied.
            JsonRpcMessage::Error(error) => error.id.as_ref().and_then(close).and(None),
            _ => None,
        };
        let sending = self.inner.send(message);
        async move {
            sending.await?;
            if let Some(written) = answered.and_then(|ends| ends.written) {
                // Only a reply with mail is waited for.
                written.send(()).ok();
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.inner.receive().await;
        self.calls.receive(message.as_ref());
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}
