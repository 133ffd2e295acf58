//! What each `sslmode` asks of the server's certificate.

use std::error::Error as StdError;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode, oid::db::rfc4519::COMMON_NAME};
use x509_cert::ext::pkix::SubjectAltName;

/// The `sslrootcert` that stands for the machine's own authorities.
const SYSTEM: &str = "system";

loopgate_core::words! {
    pub(crate) enum Mode {
        Disable = "disable",
        Allow = "allow",
        Prefer = "prefer",
        Require = "require",
        VerifyCa = "verify-ca",
        VerifyFull = "verify-full",
    }
}

#[derive(Clone)]
pub(crate) struct Tls {
    mode: Mode,
    roots: Option<PathBuf>,
    /// Our own certificate and its key.
    identity: Option<(PathBuf, PathBuf)>,
}

type Failure = Box<dyn StdError + Send + Sync>;

fn unreadable<E: StdError>(file: &Path) -> impl Fn(E) -> Failure {
    move |cause| format!("cannot use {}: {cause}", file.display()).into()
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Failure> {
    CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(unreadable(file))
}

impl Tls {
    pub(crate) fn new(
        mode: Option<Mode>,
        roots: Option<PathBuf>,
        identity: Option<(PathBuf, PathBuf)>,
    ) -> Result<Self, &'static str> {
        let trusts_system = roots.as_deref() == Some(SYSTEM.as_ref());
        match mode.unwrap_or(if trusts_system { Mode::VerifyFull } else { Mode::Prefer }) {
            mode if trusts_system && mode != Mode::VerifyFull => Err(
                "anyone can get a certificate from a public authority, so sslrootcert=system needs sslmode=verify-full",
            ),
            Mode::VerifyCa | Mode::VerifyFull if roots.is_none() => Err(
                "there is nothing to verify the server by; add sslrootcert=FILE or sslrootcert=system",
            ),
            mode => Ok(Self { mode, roots, identity }),
        }
    }

    /// The ways to connect, in the order in which they are tried.
    pub(crate) fn attempts(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        }
    }

    pub(crate) fn connector(&self) -> Result<MakeRustlsConnect, Failure> {
        let is_used = self.mode != Mode::Disable;
        let trusted = self.roots.as_deref().filter(|_| is_used).map(|file| match file.to_str() {
            Some(SYSTEM) => Ok(rustls_native_certs::load_native_certs().certs),
            _ => certificates(file),
        });
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, whose provider is a long build"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier {
            trusted: trusted.transpose()?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(MakeRustlsConnect::new(match self.identity.as_ref().filter(|_| is_used) {
            Some((chain, key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(unreadable(key))?;
                config.with_client_auth_cert(certificates(chain)?, key)?
            }
            None => config.with_no_client_auth(),
        }))
    }
}

/// The web's rules, with the two that libpq adds: a server's own certificate may be the root,
/// and one with no other name goes by its common name.
#[derive(Debug)]
struct Verifier {
    /// With none, any server will do.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

fn malformed(_: x509_cert::der::Error) -> Error {
    CertificateError::BadEncoding.into()
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(leaf)?;
        let fields = Certificate::from_der(leaf).map_err(malformed)?.tbs_certificate;
        if fields.issuer == fields.subject && trusted.contains(leaf) {
            let [from, to] = [fields.validity.not_before, fields.validity.not_after]
                .map(|time| time.to_unix_duration().as_secs());
            if !(from..=to).contains(&now.as_secs()) {
                return Err(CertificateError::Expired.into());
            }
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        let mut subject = fields.subject.0.iter().flat_map(|name| name.0.iter());
        let is_common_name = fields.get::<SubjectAltName>().map_err(malformed)?.is_none()
            && (subject.find(|part| part.oid == COMMON_NAME)).is_some_and(|name| {
                name.value.value().eq_ignore_ascii_case(host.to_str().as_bytes())
            });
        if self.checks_name && !is_common_name {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, leaf, signed, &self.algorithms)
    }

    /// By the key alone, so that a certificate that is not verified may be of any version.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let fields = Certificate::from_der(leaf).map_err(malformed)?.tbs_certificate;
        let key = fields.subject_public_key_info.to_der().map_err(malformed)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
