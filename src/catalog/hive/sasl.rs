//! Kerberos on a connection: Thrift's SASL transport, with the mechanism of RFC 4752.

use super::socket::{Patience, Socket};
use super::thrift::Fill;
use crate::error::{Error, Result, ResultExt};
use crate::io::{Login, SecurityContext, try_zeroed};
use crate::options::RawOptions;
use crate::runtime::{Env, Reservation};

const START: u8 = 1;
pub(super) const OK: u8 = 2;
const COMPLETE: u8 = 5;
const LONGEST_GREETING: u32 = 1 << 20;
pub(super) const LONGEST_FRAME: u32 = 256 << 20;

const AUTHENTICATION: u8 = 1;
const INTEGRITY: u8 = 2;
const PRIVACY: u8 = 4;
/// The strongest comes first.
const PROTECTIONS: [(&str, u8); 3] =
    [("privacy", PRIVACY), ("integrity", INTEGRITY), ("authentication", AUTHENTICATION)];

pub(super) struct Kerberos {
    login: Login,
    /// `_HOST` in it stands for the host that is connected to.
    server_principal: String,
    /// The bits of those that may be agreed on.
    protections: u8,
}

impl Kerberos {
    /// `None` if the metastore is not said to ask for it. `settings` include the site files'.
    pub(super) fn parse(settings: &RawOptions, given: &RawOptions) -> Result<Option<Self>> {
        let switch = settings.first_set("hive.metastore.sasl.enabled", &["metastore.sasl.enabled"]);
        if !settings.value_or(switch, false)? {
            return Ok(None);
        }
        let key = settings
            .first_set("hive.metastore.kerberos.principal", &["metastore.kerberos.principal"]);
        let principal = settings.filled(key);
        let principal =
            principal.ok_or_else(|| settings.refuse(key, "such as hive/_HOST@REALM"))?;
        let mut protections = 0;
        for name in settings.list("hadoop.rpc.protection") {
            let named = PROTECTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name));
            let expected = "authentication, integrity or privacy";
            protections |=
                named.ok_or_else(|| settings.refuse("hadoop.rpc.protection", expected))?.1;
        }
        Ok(Some(Self {
            login: given.kerberos_login()?,
            server_principal: principal.into(),
            protections: if protections == 0 { u8::MAX } else { protections },
        }))
    }

    /// The first part of our principal.
    pub(super) fn user(&self) -> Result<String> {
        let principal = self.login.present_principal()?;
        Ok(principal.split(['/', '@']).next().unwrap_or_default().into())
    }

    /// Both sides prove who they are, and agree on the strongest protection that both allow.
    pub(super) fn negotiate(
        &self,
        socket: &mut Socket,
        host: &str,
        patience: &Patience<'_>,
    ) -> Result<Frames> {
        let server = self.server_principal.replace("_HOST", &host.to_ascii_lowercase());
        let about = || format!("authenticating to {server}");
        let context = SecurityContext::new(&self.login, &server).context(about)?;
        self.greet(socket, context, patience).context(about)
    }

    fn greet(
        &self,
        socket: &mut Socket,
        mut context: SecurityContext,
        patience: &Patience<'_>,
    ) -> Result<Frames> {
        let mut token = context.step(&[])?;
        send(socket, &[START], b"GSSAPI", patience)?;
        let offer = loop {
            send(socket, &[OK], &token, patience)?;
            let challenge = receive(socket, OK, patience)?;
            if context.is_established() {
                break context.unwrap(&challenge, false)?;
            }
            token = context.step(&challenge)?;
        };
        let shared = offer.first().map_or(0, |offered| offered & self.protections);
        let Some(&(_, protection)) = PROTECTIONS.iter().find(|(_, bit)| shared & bit != 0) else {
            return Err(Error::permission_denied(
                "the metastore offers no protection that 'hadoop.rpc.protection' allows",
            ));
        };
        // Then come three bytes for the longest message that we take.
        let size = if protection == AUTHENTICATION { 0 } else { u8::MAX };
        send(
            socket,
            &[COMPLETE],
            &context.wrap(&[protection, size, size, size], false)?,
            patience,
        )?;
        receive(socket, COMPLETE, patience)?;
        Ok(Frames { context, protection })
    }
}

fn send(socket: &mut Socket, head: &[u8], payload: &[u8], patience: &Patience<'_>) -> Result<()> {
    let length = u32::try_from(payload.len()).map_err(Error::invalid_argument)?;
    socket.send(&[head, &length.to_be_bytes(), payload].concat(), patience)
}

fn receive(socket: &mut Socket, expected: u8, patience: &Patience<'_>) -> Result<Vec<u8>> {
    decode_greeting(patience.env, expected, &mut |buffer| socket.receive(buffer, patience))
}

/// The payload of a message that has the expected status.
pub(super) fn decode_greeting(env: &Env, expected: u8, fill: Fill<'_>) -> Result<Vec<u8>> {
    let mut status = [0];
    fill(&mut status).context(|| "the metastore may not use Kerberos")?;
    if !(START..=COMPLETE).contains(&status[0]) {
        return Err(Error::permission_denied("the metastore does not use Kerberos"));
    }
    let (payload, _memory) = decode_frame(env, LONGEST_GREETING, fill)?;
    if status != [expected] {
        let reason = String::from_utf8_lossy(&payload);
        return Err(Error::permission_denied(format_args!("the metastore refused: {reason}")));
    }
    Ok(payload)
}

pub(super) fn decode_frame(
    env: &Env,
    longest: u32,
    fill: Fill<'_>,
) -> Result<(Vec<u8>, Reservation)> {
    let mut length = [0; 4];
    fill(&mut length)?;
    let length = u32::from_be_bytes(length);
    if length > longest {
        return Err(Error::corrupt(format_args!("a frame has a length of {length}")));
    }
    // Unwrapping copies it twice.
    let memory = env.reserve(3 * length as usize)?;
    let mut payload = try_zeroed(length.into())?;
    fill(&mut payload)?;
    Ok((payload, memory))
}

/// How calls and replies travel once a connection is authenticated.
pub(super) struct Frames {
    context: SecurityContext,
    protection: u8,
}

impl Frames {
    pub(super) fn send(
        &mut self,
        socket: &mut Socket,
        message: &[u8],
        patience: &Patience<'_>,
    ) -> Result<()> {
        if self.protection == AUTHENTICATION {
            return send(socket, &[], message, patience);
        }
        send(socket, &[], &self.context.wrap(message, self.protection == PRIVACY)?, patience)
    }

    pub(super) fn receive(
        &mut self,
        socket: &mut Socket,
        patience: &Patience<'_>,
    ) -> Result<(Vec<u8>, Reservation)> {
        let fill = &mut |buffer: &mut [u8]| socket.receive(buffer, patience);
        let (payload, memory) = decode_frame(patience.env, LONGEST_FRAME, fill)?;
        if self.protection == AUTHENTICATION {
            return Ok((payload, memory));
        }
        Ok((self.context.unwrap(&payload, self.protection == PRIVACY)?, memory))
    }
}
