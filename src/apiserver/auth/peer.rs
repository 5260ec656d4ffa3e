//! The other end of a connection, and what its certificate proves.

use std::{net::IpAddr, sync::Arc, time::Duration};

use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, UnixTime},
    server::WebPkiClientVerifier,
};
use x509_parser::{
    certificate::X509Certificate, parse_x509_certificate, x509::AttributeTypeAndValue,
};

use super::{User, trust::Trust};
use crate::apiserver::{document::hex, tls};

/// The subject attribute in which Kubernetes puts a user's UID.
const UID_OID: &str = "1.3.6.1.4.1.57683.2";
const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

/// A client, which has proved that it holds the key of `chain` but not yet who issued it.
pub struct Peer {
    pub address: IpAddr,
    chain: Vec<CertificateDer<'static>>,
    verification: Mutex<Option<Arc<Verification>>>,
}

/// What a chain proves. It stands until the CAs change or a certificate's validity begins or
/// ends, so most requests verify no signature.
pub struct Verification {
    pub trust: Arc<Trust>,
    until: i64,
    /// Whether the peer is a front proxy, or why not.
    pub proxy: Result<(), String>,
    /// The user that the certificate names, or why none.
    pub user: Result<Arc<User>, String>,
}

impl Peer {
    pub fn new(address: IpAddr, chain: Vec<CertificateDer<'static>>) -> Self {
        Self {
            address,
            chain,
            verification: Mutex::default(),
        }
    }

    /// None if the peer sent no certificate.
    pub(super) fn verification(&self, trust: &Arc<Trust>) -> Option<Arc<Verification>> {
        let (leaf, intermediates) = self.chain.split_first()?;
        let now = jiff::Timestamp::now().as_second();
        let mut verification = self.verification.lock();
        verification.take_if(|old| !Arc::ptr_eq(&old.trust, trust) || now >= old.until);
        let verify = || {
            let chain = Chain {
                leaf,
                intermediates,
                now,
            };
            Arc::new(Verification {
                trust: trust.clone(),
                until: chain.next_change(trust),
                proxy: chain.as_proxy(trust),
                user: chain.as_user(trust).map(Arc::new),
            })
        };
        Some(verification.get_or_insert_with(verify).clone())
    }
}

struct Chain<'a> {
    leaf: &'a CertificateDer<'static>,
    intermediates: &'a [CertificateDer<'static>],
    now: i64,
}

impl Chain<'_> {
    fn as_proxy(&self, trust: &Trust) -> Result<(), String> {
        let name = common_name(&self.verify(&trust.proxy_cas)?);
        if trust.proxy_names.is_empty() || trust.proxy_names.contains(&name) {
            return Ok(());
        }
        Err(format!("{name:?} is not in requestheader-allowed-names"))
    }

    fn as_user(&self, trust: &Trust) -> Result<User, String> {
        let leaf = self.verify(&trust.client_cas)?;
        let subject = leaf.subject();
        let uids = subject.iter_attributes();
        let uids = uids.filter(|attribute| attribute.attr_type().to_id_string() == UID_OID);
        let fingerprint = hex(digest(&SHA256, self.leaf).as_ref());
        let user = User {
            name: common_name(&leaf),
            uid: texts(uids).next().unwrap_or_default(),
            groups: texts(subject.iter_organization()).collect(),
            extra: [(
                CREDENTIAL_ID.into(),
                vec![format!("X509SHA256={fingerprint}")],
            )]
            .into(),
        };
        if user.name.is_empty() {
            return Err("it has no common name".into());
        }
        Ok(user.authenticated())
    }

    fn verify(&self, cas: &[CertificateDer<'static>]) -> Result<X509Certificate<'_>, String> {
        // rustls ignores the dates of a root, but Kubernetes does not.
        let is_current = |ca: &&CertificateDer| {
            tls::validity(ca).is_some_and(|validity| validity.contains(&self.now))
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(cas.iter().filter(is_current).cloned());
        let now = UnixTime::since_unix_epoch(Duration::from_secs(self.now.unsigned_abs()));
        WebPkiClientVerifier::builder_with_provider(roots.into(), tls::provider())
            .build()
            .map_err(|_| "the cluster publishes no current CA")?
            .verify_client_cert(self.leaf, self.intermediates, now)
            .map_err(|error| self.explain(&error))?;
        let (_, leaf) = parse_x509_certificate(self.leaf).map_err(|error| error.to_string())?;
        Ok(leaf)
    }

    /// Names the fix where kube-apiserver may accept a certificate that rustls cannot.
    fn explain(&self, error: &rustls::Error) -> String {
        use rustls::{CertificateError::*, Error::InvalidCertificate};

        let leaf = parse_x509_certificate(self.leaf).map(|(_, leaf)| leaf);
        match (error, leaf) {
            (
                InvalidCertificate(
                    UnsupportedSignatureAlgorithmContext { .. }
                    | UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
                ),
                _,
            ) => "its chain has an unsupported signature, such as ECDSA with P-521 or SHA-512; \
                  reissue it with RSA, P-256 or P-384, and SHA-256 or SHA-384"
                .into(),
            (InvalidCertificate(Other(_)), Ok(leaf)) if leaf.is_ca() => {
                "it is marked CA:TRUE; reissue it with CA:FALSE".into()
            }
            _ => error.to_string(),
        }
    }

    /// The first second at which any certificate involved starts or stops being valid.
    fn next_change(&self, trust: &Trust) -> i64 {
        let cas = trust.client_cas.iter().chain(&trust.proxy_cas);
        cas.chain(self.intermediates)
            .chain([self.leaf])
            .filter_map(tls::validity)
            .flat_map(|validity| [*validity.start(), validity.end() + 1])
            .filter(|&second| second > self.now)
            .min()
            .unwrap_or(i64::MAX)
    }
}

/// Of several, Kubernetes takes the last.
fn common_name(certificate: &X509Certificate) -> String {
    let last = certificate.subject().iter_common_name().last();
    texts(last.into_iter()).next().unwrap_or_default()
}

fn texts<'a>(
    attributes: impl Iterator<Item = &'a AttributeTypeAndValue<'a>>,
) -> impl Iterator<Item = String> {
    attributes.filter_map(|attribute| attribute.as_str().ok().map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

    use super::*;

    #[test]
    fn a_certificate_that_only_go_accepts_is_refused_with_its_fix() {
        let params = |is_ca| {
            let mut params = CertificateParams::default();
            params.is_ca = is_ca;
            params
        };
        let as_ca = || params(IsCa::Ca(BasicConstraints::Unconstrained));
        let key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap();
        let ca = CertifiedIssuer::self_signed(as_ca(), key()).unwrap();
        let issue =
            |params: CertificateParams| params.signed_by(&key(), &ca).unwrap().der().to_vec();
        let refusal = |leaf: Vec<u8>| {
            let chain = Chain {
                leaf: &leaf.into(),
                intermediates: &[],
                now: jiff::Timestamp::now().as_second(),
            };
            chain.verify(&[ca.der().clone()]).err()
        };

        let mut leaf = issue(params(IsCa::ExplicitNoCa));
        assert_eq!(refusal(leaf.clone()), None);
        assert!(refusal(issue(as_ca())).unwrap().contains("CA:FALSE"));

        // ring cannot sign with SHA-512 either, but the algorithm is refused before its signature.
        let ecdsa_with_sha384 = [0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 3];
        while let Some(at) = memchr::memmem::find(&leaf, &ecdsa_with_sha384) {
            leaf[at + 7] = 4;
        }
        assert!(refusal(leaf).unwrap().contains("SHA-256 or SHA-384"));
    }
}
