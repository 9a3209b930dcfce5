//! Checks a server's certificate as libpq does.
//!
//! rustls holds certificates to the rules of the web. Those that PostgreSQL's manual makes break
//! them: they are of version 1, or an authority's own, and name their host only in the common name.
//! So under an operator's own authority, what rustls refuses gets a second look here.

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime},
    server::ParsedCertificate,
};
use x509_cert::{
    Certificate,
    der::{
        Decode, Encode,
        oid::{
            AssociatedOid,
            db::{rfc4519::COMMON_NAME, rfc5280::ID_KP_SERVER_AUTH},
        },
    },
    ext::pkix::{
        BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
        name::GeneralName,
    },
    spki::AlgorithmIdentifierOwned,
};

#[derive(Debug)]
pub(super) struct Verifier {
    pub trust: Trust,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) enum Trust {
    /// Encrypts, and does not ask who answers.
    Anyone,
    Public(Vec<CertificateDer<'static>>),
    Private(Vec<CertificateDer<'static>>),
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let strictly = |roots: &mut dyn Iterator<Item = &CertificateDer<'static>>| {
            let (mut store, leaf) = (RootCertStore::empty(), ParsedCertificate::try_from(leaf)?);
            store.add_parsable_certificates(roots.cloned());
            let all = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&leaf, &store, intermediates, now, all)?;
            if self.checks_name { verify_server_name(&leaf, name) } else { Ok(()) }
        };
        match &self.trust {
            Trust::Anyone => {}
            Trust::Public(roots) => strictly(&mut roots.iter())?,
            Trust::Private(roots) => {
                // rustls takes any root for a valid authority, and libpq does not.
                let is_fit = |root: &&CertificateDer<'static>| {
                    parse(root).is_ok_and(|it| check_time(&it, now).is_ok() && may_sign(&it, 0))
                };
                if strictly(&mut roots.iter().filter(is_fit)).is_err() {
                    let leaf = parse(leaf)?;
                    self.check_chain(&leaf, intermediates, roots, now)?;
                    if self.checks_name {
                        check_name(&leaf, name)?;
                    }
                }
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let schemes = self.algorithms.mapping.iter().filter(|(it, _)| *it == signed.scheme);
        let algorithms = schemes.flat_map(|(_, algorithms)| algorithms.iter().copied());
        match has_signed(&parse(certificate)?, algorithms, message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The most certificates in a chain, and the most that are taken from the server.
const MAX_CHAIN: usize = 8;

impl Verifier {
    /// Follows the signatures from the leaf up to one of the roots, which the leaf may itself be.
    fn check_chain(
        &self,
        leaf: &Certificate,
        intermediates: &[CertificateDer<'_>],
        roots: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), CertificateError> {
        let roots: Vec<_> = roots.iter().flat_map(parse).collect();
        let mut sent: Vec<_> = intermediates.iter().take(MAX_CHAIN).flat_map(parse).collect();
        sent.retain(|it| it.tbs_certificate.extensions.is_some());
        let mut certificate = leaf;
        for authorities_below in 0..MAX_CHAIN {
            check_time(certificate, now)?;
            check_extensions(certificate)?;
            if roots.contains(certificate) {
                return Ok(());
            }
            let issuers = roots.iter().chain(&sent).filter(|issuer| {
                may_sign(issuer, authorities_below) && self.has_issued(issuer, certificate)
            });
            let issuer = issuers.min_by_key(|issuer| check_time(issuer, now).is_err());
            certificate = issuer.ok_or(CertificateError::UnknownIssuer)?;
        }
        Err(CertificateError::UnknownIssuer)
    }

    fn has_issued(&self, issuer: &Certificate, certificate: &Certificate) -> bool {
        let Certificate { tbs_certificate: signed, signature_algorithm, signature } = certificate;
        let algorithms = self.algorithms.all.iter().copied();
        let algorithms = algorithms.filter(|it| is(signature_algorithm, &it.signature_alg_id()));
        issuer.tbs_certificate.subject == signed.issuer
            && signed
                .to_der()
                .is_ok_and(|it| has_signed(issuer, algorithms, &it, signature.raw_bytes()))
    }
}

fn parse(certificate: &CertificateDer<'_>) -> Result<Certificate, CertificateError> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)
}

fn has_signed(
    signer: &Certificate,
    algorithms: impl Iterator<Item = &'static dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    algorithms.filter(|it| is(&key.algorithm, &it.public_key_alg_id())).any(|it| {
        it.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    })
}

/// rustls names an algorithm without the two bytes that head its sequence.
fn is(algorithm: &AlgorithmIdentifierOwned, id: &[u8]) -> bool {
    algorithm.to_der().is_ok_and(|encoded| encoded.get(2..) == Some(id))
}

fn check_time(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

fn may_sign(issuer: &Certificate, authorities_below: usize) -> bool {
    let issuer = &issuer.tbs_certificate;
    let is_authority = match issuer.get::<BasicConstraints>() {
        Ok(Some((_, BasicConstraints { ca, path_len_constraint: most }))) => {
            ca && most.is_none_or(|most| authorities_below <= most.into())
        }
        // A root of version 1 has no way to say so.
        _ => issuer.extensions.is_none() && issuer.subject == issuer.issuer,
    };
    is_authority
        && issuer.get::<KeyUsage>().is_ok_and(|it| it.is_none_or(|(_, it)| it.key_cert_sign()))
}

/// Refuses whatever restricts a certificate in a way that is not checked here.
fn check_extensions(certificate: &Certificate) -> Result<(), CertificateError> {
    let certificate = &certificate.tbs_certificate;
    let known = [BasicConstraints::OID, ExtendedKeyUsage::OID, KeyUsage::OID, SubjectAltName::OID];
    let mut extensions = certificate.extensions.iter().flatten();
    if extensions
        .any(|it| it.extn_id == NameConstraints::OID || it.critical && !known.contains(&it.extn_id))
    {
        return Err(CertificateError::UnhandledCriticalExtension);
    }
    match certificate.get::<ExtendedKeyUsage>() {
        Ok(None) => Ok(()),
        Ok(Some((_, purposes))) if purposes.0.contains(&ID_KP_SERVER_AUTH) => Ok(()),
        _ => Err(CertificateError::InvalidPurpose),
    }
}

/// The common name counts only if there is no alternative name of the host's own kind.
fn check_name(leaf: &Certificate, host: &ServerName<'_>) -> Result<(), CertificateError> {
    let leaf = &leaf.tbs_certificate;
    let alternatives = leaf.get::<SubjectAltName>().map_err(|_| CertificateError::BadEncoding)?;
    let (mut names, mut addresses) = (Vec::new(), Vec::new());
    for name in alternatives.into_iter().flat_map(|(_, names)| names.0) {
        match name {
            GeneralName::DnsName(name) => names.push(name.to_string()),
            GeneralName::IpAddress(bytes) => addresses.extend(address(bytes.as_bytes())),
            _ => {}
        }
    }
    if if matches!(host, ServerName::IpAddress(_)) { &addresses } else { &names }.is_empty() {
        let mut attributes = leaf.subject.0.iter().flat_map(|part| part.0.iter());
        let common = attributes.find(|attribute| attribute.oid == COMMON_NAME);
        names.extend(common.map(|it| String::from_utf8_lossy(it.value.value()).into_owned()));
    }
    let (text, presented) = (host.to_str(), [names, addresses].concat());
    let matches = |name: &String| match (name.strip_prefix("*."), text.split_once('.')) {
        (Some(domain), Some((_, rest))) => domain.eq_ignore_ascii_case(rest),
        _ => name.eq_ignore_ascii_case(&text),
    };
    if presented.iter().any(matches) {
        return Ok(());
    }
    Err(CertificateError::NotValidForNameContext { expected: host.to_owned(), presented })
}

fn address(bytes: &[u8]) -> Option<String> {
    let v4 = <[u8; 4]>::try_from(bytes).map(std::net::IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(Into::into)).ok().map(|it| it.to_string())
}
