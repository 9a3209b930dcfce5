use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;

use crate::process::run;

/// A new authority, and a certificate from it that is valid for `127.0.0.1` alone.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn generate() -> Self {
        let folder = TempDir::new().expect("a temporary folder can be made");
        let extensions = "subjectAltName=IP:127.0.0.1\nextendedKeyUsage=serverAuth,clientAuth\n";
        fs::write(folder.path().join("extensions"), extensions).expect("the folder is writable");
        let certificates = Self(folder);
        certificates.replace_authority();
        certificates
    }

    /// Writes a new authority and a new certificate over the old ones.
    pub fn replace_authority(&self) {
        self.openssl(&format!(
            "{REQUEST} -x509 -days 30 -subj /CN=authority -keyout ca.key -out ca.pem"
        ));
        self.renew(2);
    }

    /// Writes a new key and certificate over the old ones. With 0 days it expires within a second.
    pub fn renew(&self, days: u32) {
        self.openssl(&format!("{REQUEST} -subj /CN=server -keyout server.key -out server.csr"));
        self.openssl(&format!(
            "x509 -req -days {days} -in server.csr -CA ca.pem -CAkey ca.key -CAcreateserial \
             -extfile extensions -out server.pem"
        ));
    }

    pub fn authority(&self) -> PathBuf {
        self.0.path().join("ca.pem")
    }

    pub fn certificate(&self) -> PathBuf {
        self.0.path().join("server.pem")
    }

    pub fn key(&self) -> PathBuf {
        self.0.path().join("server.key")
    }

    fn openssl(&self, arguments: &str) {
        run(Command::new("openssl").args(arguments.split(' ')).current_dir(&self.0), "openssl");
    }
}

const REQUEST: &str = "req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
