//! A certificate for 127.0.0.1 and the authority that signed it, as files.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

pub struct Certificates {
    pub authority: String,
    pub certificate: String,
    pub key: String,
    pub authority_pem: String,
    pub names: Vec<String>,
    folder: TempDir,
}

impl Default for Certificates {
    fn default() -> Self {
        Self::for_names(&["127.0.0.1".into()])
    }
}

impl Certificates {
    pub fn for_names(names: &[String]) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "the tests' authority");
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let (folder, key) = (tempfile::tempdir().unwrap(), KeyPair::generate().unwrap());
        let certificate = CertificateParams::new(names).unwrap();
        Self {
            authority: save(&folder, "ca.pem", &authority.pem()),
            certificate: save(
                &folder,
                "cert.pem",
                &certificate.signed_by(&key, &authority).unwrap().pem(),
            ),
            key: save(&folder, "key.pem", &key.serialize_pem()),
            names: names.to_vec(),
            authority_pem: authority.pem(),
            folder,
        }
    }
}

impl Certificates {
    pub fn authority_from_notepad(&self) -> String {
        save(
            &self.folder,
            "notepad.pem",
            &format!("\u{feff}{}", self.authority_pem.replace('\n', "\r\n")),
        )
    }
}

fn save(folder: &TempDir, name: &str, pem: &str) -> String {
    fs::write(folder.path().join(name), pem).unwrap();
    folder.path().join(name).display().to_string()
}
