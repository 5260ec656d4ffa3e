//! Throwaway certificate authorities.

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, SigningKey,
};

use super::process::Scratch;

/// The name under which the aggregator knows every local server.
pub const SERVICE_HOST: &str = "loopback.default.svc";

/// A control plane's certificates.
pub struct Pki {
    /// Signs serving certificates and users' client certificates.
    pub ca: Ca,
    /// Signs only the aggregator's client certificate.
    pub front_proxy_ca: Ca,
    /// Good for `localhost`, 127.0.0.1 and the Service that APIServices point at.
    pub serving: Identity,
    /// What the aggregator presents to aggregated servers.
    pub front_proxy: Identity,
}

impl Pki {
    pub fn new() -> Self {
        let ca = Ca::new("cluster-ca");
        let front_proxy_ca = Ca::new("front-proxy-ca");
        Self {
            serving: ca.server(&["localhost", "127.0.0.1", SERVICE_HOST]),
            front_proxy: front_proxy_ca.client("front-proxy-client", None),
            ca,
            front_proxy_ca,
        }
    }
}

pub struct Ca {
    pub pem: String,
    pub file: String,
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: Scratch,
}

/// A certificate and its key, as PEM files that last as long as their CA.
#[derive(Clone)]
pub struct Identity {
    pub cert_file: String,
    pub key_file: String,
}

impl Ca {
    pub fn new(name: &str) -> Self {
        let mut params = named(name, &[]);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let folder = Scratch::new();
        Self {
            pem: issuer.pem(),
            file: folder.write("ca.crt", issuer.pem()),
            issuer,
            folder,
        }
    }

    pub fn server(&self, hosts: &[&str]) -> Identity {
        self.issue(named(hosts[0], hosts), ExtendedKeyUsagePurpose::ServerAuth)
    }

    pub fn client(&self, user: &str, group: Option<&str>) -> Identity {
        let mut params = named(user, &[]);
        if let Some(group) = group {
            let subject = &mut params.distinguished_name;
            subject.push(DnType::OrganizationName, group);
        }
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    /// In X.509 version 1, as MicroK8s issues them.
    pub fn client_v1(&self, user: &str) -> Identity {
        const VERSION_3: [u8; 5] = [0xa0, 3, 2, 1, 2];
        const SEQUENCE: u8 = 0x30;
        const BIT_STRING: u8 = 3;
        const OBJECT_IDENTIFIER: u8 = 6;

        // Version 1 is a certificate that has no extensions and states no version.
        let key = KeyPair::generate().unwrap();
        let modern = named(user, &[]).signed_by(&key, &self.issuer).unwrap();
        let (_, modern) = x509_parser::parse_x509_certificate(modern.der()).unwrap();
        assert!(modern.extensions().is_empty());
        let fields = modern.tbs_certificate.as_ref();
        let version = memchr::memmem::find(fields, &VERSION_3).unwrap();
        let body = der(SEQUENCE, &fields[version + VERSION_3.len()..]);
        let signature = [vec![0], self.issuer.key().sign(&body).unwrap()].concat();
        let algorithm = modern.signature_algorithm.algorithm.as_bytes();
        let algorithm = der(SEQUENCE, &der(OBJECT_IDENTIFIER, algorithm));
        let cert = [body, algorithm, der(BIT_STRING, &signature)].concat();
        let cert = BASE64_STANDARD.encode(der(SEQUENCE, &cert));
        let pem = format!("-----BEGIN CERTIFICATE-----\n{cert}\n-----END CERTIFICATE-----\n");
        self.save(&pem, &key)
    }

    fn issue(&self, mut params: CertificateParams, usage: ExtendedKeyUsagePurpose) -> Identity {
        params.extended_key_usages = vec![usage];
        let key = KeyPair::generate().unwrap();
        let cert = params.signed_by(&key, &self.issuer).unwrap();
        self.save(&cert.pem(), &key)
    }

    fn save(&self, cert_pem: &str, key: &KeyPair) -> Identity {
        let id = fastrand::u64(..);
        Identity {
            cert_file: self.folder.write(&format!("{id}.crt"), cert_pem),
            key_file: self.folder.write(&format!("{id}.key"), key.serialize_pem()),
        }
    }
}

fn named(common_name: &str, hosts: &[&str]) -> CertificateParams {
    let hosts: Vec<_> = hosts.iter().map(|host| host.to_string()).collect();
    let mut params = CertificateParams::new(hosts).unwrap();
    let subject = &mut params.distinguished_name;
    subject.push(DnType::CommonName, common_name);
    params
}

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    let header = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, length @ ..0x80] => vec![tag, length],
        [0, length] => vec![tag, 0x81, length],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [&header, content].concat()
}
