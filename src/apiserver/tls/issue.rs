//! Self-issued certificates.

use std::{ops::RangeInclusive, time::Duration};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::{
    pki_types::{CertificateDer, pem::PemObject},
    sign::CertifiedKey,
};
use time::OffsetDateTime;
use x509_parser::parse_x509_certificate;

use super::TlsError;

/// Certificates are backdated, for clients whose clocks are behind.
const CLOCK_SKEW: Duration = Duration::from_hours(1);

/// The Service through which kube-apiserver reaches us.
#[derive(Clone)]
pub struct ServiceName {
    pub name: String,
    pub namespace: String,
}

/// A certificate with its key and its CA, all in PEM. The CA's own key is thrown away as soon as
/// it has signed, so it can never vouch for anything else.
#[derive(Clone, PartialEq)]
pub struct Issued {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

impl ServiceName {
    /// The name that kube-apiserver verifies.
    fn host(&self) -> String {
        format!("{}.{}.svc", self.name, self.namespace)
    }
}

impl Issued {
    pub fn new(service: &ServiceName, lifetime: Duration) -> Result<Self, TlsError> {
        let now = OffsetDateTime::now_utc();
        let host = service.host();
        let parameters = |names: Vec<String>, common_name: String| {
            let mut parameters = CertificateParams::new(names)?;
            parameters
                .distinguished_name
                .push(DnType::CommonName, common_name);
            parameters.not_before = now - CLOCK_SKEW;
            parameters.not_after = now + lifetime;
            Ok::<_, rcgen::Error>(parameters)
        };

        // A bundle holds several CAs, which need different names.
        let mut ca = parameters(Vec::new(), format!("serving-ca-{:016x}", fastrand::u64(..)))?;
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

        // `localhost` lets `kubectl port-forward` be verified too.
        let mut leaf = parameters(vec![host, "localhost".into()], service.name.clone())?;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok(Self {
            certificate: leaf.signed_by(&key, &ca)?.pem(),
            key: key.serialize_pem(),
            ca: ca.pem(),
        })
    }

    /// A certificate that lasts as long as any process will.
    pub fn temporary(service: &ServiceName) -> Result<Self, TlsError> {
        Self::new(service, Duration::from_hours(10 * 365 * 24))
    }

    pub fn certified_key(&self) -> Result<CertifiedKey, TlsError> {
        super::certified_key(self.certificate.as_bytes(), self.key.as_bytes())
    }

    /// From issue to expiry in Unix seconds, if this is a usable certificate for `service`.
    pub fn life(&self, service: &ServiceName) -> Option<RangeInclusive<i64>> {
        self.certified_key().ok()?;
        let der = CertificateDer::from_pem_slice(self.certificate.as_bytes()).ok()?;
        let (_, certificate) = parse_x509_certificate(&der).ok()?;
        let names = certificate.subject_alternative_name().ok()??.value;
        let host = service.host();
        let wanted = x509_parser::extensions::GeneralName::DNSName(&host);
        let (start, end) = super::validity(&der)?.into_inner();
        let issued = start + CLOCK_SKEW.as_secs() as i64;
        names
            .general_names
            .contains(&wanted)
            .then_some(issued..=end)
    }
}
