//! Carries object_store's requests over the runtime's HTTP client, and keeps of a refusal only
//! what is safe to show: its body may quote keys and tokens.

use std::error::Error as StdError;

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};

use crate::error::{Error, ErrorCode, Result};
use crate::runtime::root_cause;

#[derive(Clone, Debug)]
pub(super) struct Transport {
    client: reqwest::Client,
    /// Requests to any other host are for credentials.
    store_host: String,
}

impl Transport {
    pub(super) fn new(client: reqwest::Client, endpoint: &str) -> Result<Self> {
        let host =
            reqwest::Url::parse(endpoint).ok().and_then(|url| url.host_str().map(Into::into));
        let malformed = || Error::invalid_argument("the endpoint and bucket do not make a URL");
        Ok(Self { client, store_host: host.ok_or_else(malformed)? })
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_store =
            request.uri().host().is_some_and(|to| to.eq_ignore_ascii_case(&self.store_host));
        let response = self.client.call(request).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let header = |name| response.headers().get(name)?.to_str().ok().and_then(word);
        let (region, code) = (header("x-amz-bucket-region"), header("x-ms-error-code"));
        let status = response.status().as_u16();
        let body = response.into_body().bytes().await.unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        let element = |tag| word(body.split_once(tag)?.1.split_once('<')?.0);
        let code = code.or_else(|| element("<Code>")).unwrap_or_default();
        let region = region.or_else(|| element("<Region>"));
        Err(HttpError::new(HttpErrorKind::Unknown, Refusal { is_store, status, code, region }))
    }
}

fn word(text: &str) -> Option<String> {
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    (is_word && (1..64).contains(&text.len())).then(|| text.to_owned())
}

#[derive(Debug, thiserror::Error)]
#[error("the {} answered {status} {code}", if *.is_store { "store" } else { "credential service" })]
struct Refusal {
    is_store: bool,
    status: u16,
    code: String,
    region: Option<String>,
}

impl Refusal {
    fn class(&self) -> ErrorCode {
        match (self.status, self.code.as_str()) {
            (501, _) => ErrorCode::Unsupported,
            (408 | 429 | 500.., _)
            | (_, "RequestTimeout" | "ConditionalRequestConflict" | "OperationAborted") => {
                ErrorCode::Unavailable
            }
            _ if !self.is_store => ErrorCode::PermissionDenied,
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken" | "TokenRefreshRequired") => {
                ErrorCode::PermissionDenied
            }
            (404, _) => ErrorCode::NotFound,
            (304 | 412, _) | (409, "" | "FileAlreadyExists" | "BlobAlreadyExists") => {
                ErrorCode::AlreadyExists
            }
            (416, _) => ErrorCode::Corrupt,
            (300..=400, _) => ErrorCode::InvalidArgument,
            _ => ErrorCode::Io,
        }
    }
}

/// A failed request. UNAVAILABLE means that it is worth repeating, and may have taken effect.
pub(super) struct Failure {
    pub(super) error: Error,
    /// Where the store says that the bucket is.
    pub(super) region: Option<String>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, region: None }
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let outermost: &(dyn StdError + 'static) = &error;
        let causes = || std::iter::successors(Some(outermost), |cause| (*cause).source());
        if let Some(refusal) = causes().find_map(|cause| cause.downcast_ref::<Refusal>()) {
            let region = refusal.region.clone().filter(|_| (300..=400).contains(&refusal.status));
            let hint = region.as_ref().map(|region| format!("; the bucket is in region {region}"));
            let message = [refusal.to_string().trim_end(), &hint.unwrap_or_default()].concat();
            return Self { error: Error::new(refusal.class(), message), region };
        }
        let cause = root_cause(outermost);
        let mentions = |words: &[&str]| words.iter().any(|word| cause.contains(word));
        Self::from(match error {
            _ if mentions(&["certificate"]) => Error::io(cause),
            _ if causes().any(|cause| cause.is::<HttpError>()) => Error::unavailable(cause),
            // The rest come inside a successful reply, as for one key of a batch.
            object_store::Error::NotFound { .. } => {
                Error::not_found("the store has no such object")
            }
            _ if mentions(&["InternalError", "SlowDown", "ServerBusy"]) => {
                Error::unavailable("the store reported a passing failure")
            }
            _ if mentions(&["AccessDenied", "Authorization"]) => {
                Error::permission_denied("the store denied access")
            }
            _ => Error::io(cause),
        })
    }
}
