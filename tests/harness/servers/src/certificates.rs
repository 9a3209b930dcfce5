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
        let request = "req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
        for arguments in [
            format!("{request} -x509 -days 2 -subj /CN=authority -keyout ca.key -out ca.pem"),
            format!("{request} -subj /CN=server -keyout server.key -out server.csr"),
            "x509 -req -days 2 -in server.csr -CA ca.pem -CAkey ca.key -CAcreateserial \
             -extfile extensions -out server.pem"
                .to_owned(),
        ] {
            run(Command::new("openssl").args(arguments.split(' ')).current_dir(&folder), "openssl");
        }
        Self(folder)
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
}
