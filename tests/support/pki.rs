//! Throwaway certificate authorities.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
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

    fn issue(&self, mut params: CertificateParams, usage: ExtendedKeyUsagePurpose) -> Identity {
        params.extended_key_usages = vec![usage];
        let key = KeyPair::generate().unwrap();
        let cert = params.signed_by(&key, &self.issuer).unwrap();
        let id = fastrand::u64(..);
        Identity {
            cert_file: self.folder.write(&format!("{id}.crt"), cert.pem()),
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
