//! A socket whose waits end at a timeout, and soon after the scope stops.

use std::io;
use std::io::{BufReader, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::runtime::Env;

const WAIT_STEP: Duration = Duration::from_millis(10);
/// TCP itself starts a handshake again after this long.
const CONNECT_STEP: Duration = Duration::from_secs(1);

pub(super) struct Socket(BufReader<TcpStream>);

/// How long one call waits for the server.
pub(super) struct Patience<'a> {
    pub(super) env: &'a Env,
    pub(super) timeout: Duration,
    /// How long the call may take even though the scope has stopped.
    pub(super) grace: Duration,
    pub(super) started: Duration,
}

impl Patience<'_> {
    fn check(&self) -> Result<()> {
        let waited = self.env.uptime().saturating_sub(self.started);
        if waited >= self.grace {
            self.env.check()?;
        }
        if waited > self.timeout {
            return Err(Error::unavailable(format_args!("no answer within {:?}", self.timeout)));
        }
        Ok(())
    }

    /// Repeats a read or write until it has moved some bytes.
    fn transfer(&self, mut step: impl FnMut() -> io::Result<usize>) -> Result<usize> {
        loop {
            match step() {
                Ok(0) => return Err(Error::unavailable("the server closed the connection")),
                Ok(count) => return Ok(count),
                Err(error) if is_waiting(&error) => self.check()?,
                Err(error) => return Err(Error::unavailable(error)),
            }
        }
    }
}

fn is_waiting(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

impl Socket {
    pub(super) fn open(address: &str, patience: &Patience<'_>) -> Result<Self> {
        let candidates: Vec<_> = address.to_socket_addrs().map_err(Error::unavailable)?.collect();
        loop {
            let mut failures = Vec::new();
            for candidate in &candidates {
                patience.check()?;
                match TcpStream::connect_timeout(candidate, CONNECT_STEP) {
                    Ok(stream) => return Self::on(stream).map_err(Error::unavailable),
                    Err(error) => failures.push(error),
                }
            }
            if !failures.iter().any(is_waiting) {
                let cause = failures.pop().map_or("no address".into(), |error| error.to_string());
                return Err(Error::unavailable(cause));
            }
        }
    }

    fn on(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(WAIT_STEP))?;
        stream.set_write_timeout(Some(WAIT_STEP))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// False if the server has closed it, or has sent something that nobody asked for.
    pub(super) fn is_idle(&self) -> bool {
        let stream = self.0.get_ref();
        self.0.buffer().is_empty()
            && stream.set_nonblocking(true).is_ok()
            && stream.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
            && stream.set_nonblocking(false).is_ok()
    }

    pub(super) fn send(&mut self, bytes: &[u8], patience: &Patience<'_>) -> Result<()> {
        let mut sent = 0;
        while sent < bytes.len() {
            sent += patience.transfer(|| self.0.get_mut().write(&bytes[sent..]))?;
        }
        Ok(())
    }

    pub(super) fn receive(&mut self, buffer: &mut [u8], patience: &Patience<'_>) -> Result<()> {
        let mut filled = 0;
        while filled < buffer.len() {
            if self.0.buffer().is_empty() {
                patience.check()?;
            }
            filled += patience.transfer(|| self.0.read(&mut buffer[filled..]))?;
        }
        Ok(())
    }
}
