//! The requests that `object_store` has no call for: on keys that end in `/`, and on open uploads.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use http::{Method, Request, StatusCode};
use object_store::ClientOptions;
use object_store::aws::{AmazonS3, AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpConnector, HttpRequestBody, ReqwestConnector};
use object_store::path::Path as Key;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{prefix, settings, to_io};
use crate::store::registry::Settings;

/// What a signature needs escaped in a path, and in a query.
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

const TRIES: u32 = 8;

pub(super) struct Raw {
    /// That of the bucket.
    url: String,
    region: String,
    credentials: Option<AwsCredentialProvider>,
    options: ClientOptions,
    /// Most tasks never need it.
    http: OnceLock<HttpClient>,
}

impl Raw {
    pub(super) fn new(
        client: &AmazonS3,
        bucket: &str,
        settings: &Settings,
        options: ClientOptions,
    ) -> Self {
        Self {
            url: format!("{}/{bucket}", settings[settings::ENDPOINT]),
            region: settings[settings::REGION].clone(),
            credentials: (settings[settings::IS_ANONYMOUS] != "true")
                .then(|| client.credentials().clone()),
            options,
            http: OnceLock::new(),
        }
    }

    pub(super) async fn has_marker(&self, directory: &Key) -> io::Result<bool> {
        Ok(self.on_marker(Method::HEAD, directory).await?.is_some())
    }

    pub(super) async fn put_marker(&self, directory: &Key) -> io::Result<()> {
        self.on_marker(Method::PUT, directory)
            .await?
            .map(drop)
            .ok_or(io::ErrorKind::NotFound.into())
    }

    pub(super) async fn remove_marker(&self, directory: &Key) -> io::Result<()> {
        self.on_marker(Method::DELETE, directory).await.map(drop)
    }

    /// The key and the id of each open upload inside `directory`.
    pub(super) async fn open_uploads(&self, directory: &Key) -> io::Result<Vec<(Key, String)>> {
        let query =
            |name: &str, value: &str| format!("&{name}={}", utf8_percent_encode(value, IN_QUERY));
        let (mut uploads, mut next_page) = (Vec::new(), String::new());
        loop {
            let url =
                format!("{}?uploads={}{next_page}", self.url, query("prefix", &prefix(directory)));
            let page = self.send(Method::GET, &url).await?.ok_or(io::ErrorKind::NotFound)?;
            let page = roxmltree::Document::parse(&page).map_err(io::Error::other)?;
            let root = page.root_element();
            for upload in root.children().filter(|node| node.has_tag_name("Upload")) {
                let key = Key::parse(field(upload, "Key")).map_err(io::Error::other)?;
                uploads.push((key, field(upload, "UploadId").to_owned()));
            }
            if field(root, "IsTruncated") != "true" {
                // Not every server minds the prefix.
                uploads.retain(|(key, _)| key.prefix_matches(directory));
                return Ok(uploads);
            }
            next_page = query("key-marker", field(root, "NextKeyMarker"))
                + &query("upload-id-marker", field(root, "NextUploadIdMarker"));
        }
    }

    async fn on_marker(&self, method: Method, directory: &Key) -> io::Result<Option<String>> {
        let url = format!("{}/{}", self.url, utf8_percent_encode(&prefix(directory), IN_PATH));
        self.send(method, &url).await
    }

    /// Makes a request that may be repeated, and returns the answer unless that is "not found".
    async fn send(&self, method: Method, url: &str) -> io::Result<Option<String>> {
        let mut tries = 0;
        loop {
            tries += 1;
            match self.send_once(method.clone(), url).await {
                Ok((status, body)) if status.is_success() => return Ok(Some(body)),
                Ok((StatusCode::NOT_FOUND, _)) => return Ok(None),
                Ok((status, body)) if !status.is_server_error() || tries == TRIES => {
                    return Err(io::Error::other(format!("{method} {url}: {status} {body}")));
                }
                Err(error) if tries == TRIES => return Err(error),
                _ => tokio::time::sleep(Duration::from_millis(50 << tries)).await,
            }
        }
    }

    async fn send_once(&self, method: Method, url: &str) -> io::Result<(StatusCode, String)> {
        let request = Request::builder().method(method).uri(url).header("content-length", 0);
        let mut request = request.body(HttpRequestBody::empty()).map_err(io::Error::other)?;
        if let Some(provider) = &self.credentials {
            let credential = provider.get_credential().await.map_err(to_io)?;
            let authorizer = AwsAuthorizer::new(&credential, "s3", &self.region);
            authorizer.try_authorize(&mut request, None).map_err(to_io)?;
        }
        if self.http.get().is_none() {
            let _ =
                self.http.set(ReqwestConnector::default().connect(&self.options).map_err(to_io)?);
        }
        let (head, body) =
            self.http.wait().execute(request).await.map_err(io::Error::other)?.into_parts();
        let body = body.bytes().await.map_err(io::Error::other)?;
        Ok((head.status, String::from_utf8_lossy(&body).into_owned()))
    }
}

fn field<'a>(parent: roxmltree::Node<'a, '_>, name: &str) -> &'a str {
    let child = parent.children().find(|node| node.has_tag_name(name));
    child.and_then(|node| node.text()).unwrap_or_default()
}
