//! A certificate for 127.0.0.1 and the authority that signed it, as files.

use std::{fs, process::Command};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use super::assert_succeeds;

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

    /// A certificate for the same key that has no extensions, as old guides to MySQL's TLS make them.
    pub fn of_version_1(&self) -> String {
        // OpenSSL 3.2 and later make version 3 unless they get this option, which earlier ones lack.
        let script = r#"openssl req -new -x509v1 -key "$0" -subj /CN=old -out "$1" ||
            openssl req -new -key "$0" -subj /CN=old | openssl x509 -req -signkey "$0" -out "$1""#;
        let file = save(&self.folder, "version-1.pem", "");
        assert_succeeds(Command::new("/bin/sh").args(["-c", script, &self.key, &file]));
        file
    }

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
