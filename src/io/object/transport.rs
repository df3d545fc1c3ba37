//! Carries object_store's requests over the runtime's HTTP client, and keeps of a refusal only
//! what is safe to show: its body may quote keys and tokens.

use std::error::Error as StdError;
use std::time::Duration;

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};

use super::replies::{ObjectFacts, element, inner_failure, sift_listing, without_alarming_words};
use crate::error::{Error, ErrorCode, Result};
use crate::runtime::{is_passing, retry_after, root_cause, without_reply};

#[derive(Clone, Debug)]
pub(super) struct Transport {
    store: Url,
    client: reqwest::Client,
    /// For requests to any other host or port, which are for credentials.
    credentials_client: reqwest::Client,
}

impl Transport {
    pub(super) fn new(
        endpoint: &str,
        client: reqwest::Client,
        credentials_client: reqwest::Client,
    ) -> Result<Self> {
        let malformed = |_| Error::invalid_argument("the endpoint and bucket do not make a URL");
        Ok(Self { store: Url::parse(endpoint).map_err(malformed)?, client, credentials_client })
    }

    fn is_for_store(&self, request: &HttpRequest) -> bool {
        let uri = request.uri();
        let hosts = uri.host().zip(self.store.host_str());
        hosts.is_some_and(|(to, store)| to.eq_ignore_ascii_case(store))
            && uri.port_u16() == self.store.port()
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
        let is_store = self.is_for_store(&request);
        let mut query = request.uri().query().unwrap_or_default().split('&');
        let is_listing = query.any(|pair| matches!(pair, "list-type=2" | "comp=list"));
        let is_post = request.method() == Method::POST;
        let is_copy = header(request.headers(), "x-amz-copy-source").is_some();
        let client = if is_store { &self.client } else { &self.credentials_client };

        let (mut head, body) = client.call(request).await?.into_parts();
        let status = head.status.as_u16();
        if !head.status.is_success() {
            let body = body.bytes().await.unwrap_or_default();
            let body = String::from_utf8_lossy(&body);
            let code = header(&head.headers, "x-ms-error-code").or_else(|| element(&body, "Code"));
            let region =
                header(&head.headers, "x-amz-bucket-region").or_else(|| element(&body, "Region"));
            let refusal = Refusal {
                is_store,
                region: region.and_then(word),
                retry_after: retry_after(&head.headers),
                ..Refusal::of_store(status, code.unwrap_or_default())
            };
            return Err(refusal.into());
        }
        if !(is_store && (is_listing || is_post || is_copy)) {
            head.extensions.insert(ObjectFacts {
                is_directory: header(&head.headers, "x-ms-meta-hdi_isfolder") == Some("true"),
                copy_status: header(&head.headers, "x-ms-copy-status").and_then(word),
            });
            return Ok(HttpResponse::from_parts(head, body));
        }
        let body = body.bytes().await?;
        let body = String::from_utf8_lossy(&body);
        // S3 sends its status early and then spaces, so this is a reply that was cut.
        if body.trim().is_empty() && !is_copy {
            return Err(Refusal::of_store(status, NO_BODY).into());
        }
        let body = if is_listing {
            let (listing, unlisted) = sift_listing(&body);
            head.extensions.insert(unlisted);
            listing
        } else if let Some((status, code)) = inner_failure(&body) {
            return Err(Refusal::of_store(status, code).into());
        } else {
            without_alarming_words(&body)
        };
        Ok(HttpResponse::from_parts(head, body.into()))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub(super) fn word(text: &str) -> Option<String> {
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    (is_word && (1..64).contains(&text.len())).then(|| text.to_owned())
}

const NO_BODY: &str = "without-a-body";

#[derive(Debug, thiserror::Error)]
#[error("the {} answered {status} {code}", if *.is_store { "store" } else { "credential service" })]
struct Refusal {
    is_store: bool,
    status: u16,
    code: String,
    region: Option<String>,
    retry_after: Option<Duration>,
}

impl From<Refusal> for HttpError {
    fn from(refusal: Refusal) -> Self {
        Self::new(HttpErrorKind::Unknown, refusal)
    }
}

impl Refusal {
    fn of_store(status: u16, code: &str) -> Self {
        let code = word(code).unwrap_or_default();
        Self { is_store: true, status, code, region: None, retry_after: None }
    }

    fn class(&self) -> ErrorCode {
        match (self.status, self.code.as_str()) {
            (501, _) => ErrorCode::Unsupported,
            (status, _) if is_passing(status) => ErrorCode::Unavailable,
            (_, "RequestTimeout" | "ConditionalRequestConflict" | "OperationAborted" | NO_BODY) => {
                ErrorCode::Unavailable
            }
            _ if !self.is_store => ErrorCode::PermissionDenied,
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken" | "TokenRefreshRequired") => {
                ErrorCode::PermissionDenied
            }
            // NOT_FOUND would pass for an empty directory.
            (_, "NoSuchBucket" | "ContainerNotFound") => ErrorCode::InvalidArgument,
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
    pub(super) retry_after: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, region: None, retry_after: None }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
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
            let error = Error::new(refusal.class(), message);
            return Self { error, region, retry_after: refusal.retry_after };
        }
        Self::from(match error {
            _ if causes().any(|cause| cause.is::<HttpError>()) => without_reply(outermost),
            // For one key of a batch.
            object_store::Error::NotFound { .. } => {
                Error::not_found("the store has no such object")
            }
            _ => Error::io(root_cause(outermost)),
        })
    }
}

pub(super) type Outcome<T> = Result<T, Failure>;
