//! Tokens and keys that are derived from an attempt's authentication secret, so only the job's Secret reveals them.
use aes_gcm::Aes256Gcm;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use sha2::{Digest, Sha256};

use crate::spec::LaunchSpec;

const NONCE_BYTES: usize = 12;

fn derive_bytes(purpose: &str, auth_secret: &str) -> [u8; 32] {
    Sha256::digest(format!("{purpose}:{auth_secret}")).into()
}

/// Compares digests, so that the duration does not reveal a matching prefix.
fn are_tokens_equal(expected: &str, presented: &str) -> bool {
    Sha256::digest(expected) == Sha256::digest(presented)
}

/// Authenticates a driver pod's report that its JVM has exited. The pod sends it only after that exit, so a replay
/// reports nothing false.
#[derive(Clone)]
pub struct StopToken(String);

impl StopToken {
    pub fn derive(auth_secret: &str) -> Self {
        Self(hex::encode(derive_bytes("stopped", auth_secret)))
    }

    pub fn matches(&self, presented: &str) -> bool {
        are_tokens_equal(&self.0, presented)
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}

/// Authenticates a request for a [`LaunchSpec`], and encrypts the response.
///
/// Both travel over plain HTTP. A replayed token yields only ciphertext, and a response that was forged, or that was
/// meant for another pod, fails to decrypt.
#[derive(Clone)]
pub struct LaunchKey {
    token: [u8; 32],
    key: [u8; 32],
}

#[derive(Debug, thiserror::Error)]
pub enum DecryptError {
    #[error("the launch specification was not encrypted for this pod")]
    Authentication,
    /// The parser's message is omitted, because it can quote a secret.
    #[error("the launch specification has an unsupported version")]
    Version,
}

impl LaunchKey {
    pub fn derive(auth_secret: &str) -> Self {
        Self { token: derive_bytes("launch-token", auth_secret), key: derive_bytes("launch-key", auth_secret) }
    }

    /// The value of the request's `token` parameter.
    pub fn format_token(&self) -> String {
        hex::encode(self.token)
    }

    pub fn matches_token(&self, presented: &str) -> bool {
        are_tokens_equal(&self.format_token(), presented)
    }

    /// Returns a random nonce, followed by the AES-GCM ciphertext of the JSON of `spec`.
    pub fn encrypt(&self, pod_uid: &str, spec: &LaunchSpec) -> Vec<u8> {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).expect("the kernel provides random bytes");
        let json = serde_json::to_vec(spec).expect("a launch specification has only string keys");
        let payload = Payload { msg: &json, aad: pod_uid.as_bytes() };
        let ciphertext = self.create_cipher().encrypt(&nonce.into(), payload).expect("GCM accepts up to 64 GiB");
        [&nonce[..], &ciphertext].concat()
    }

    pub fn decrypt(&self, pod_uid: &str, body: &[u8]) -> Result<LaunchSpec, DecryptError> {
        let (nonce, ciphertext) = body.split_first_chunk::<NONCE_BYTES>().ok_or(DecryptError::Authentication)?;
        let payload = Payload { msg: ciphertext, aad: pod_uid.as_bytes() };
        let json = self.create_cipher().decrypt(&(*nonce).into(), payload).map_err(|_| DecryptError::Authentication)?;
        serde_json::from_slice(&json).map_err(|_| DecryptError::Version)
    }

    fn create_cipher(&self) -> Aes256Gcm {
        Aes256Gcm::new(&self.key.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::ExecutorSpec;

    #[test]
    fn only_the_stop_token_of_the_same_secret_matches() {
        let token = StopToken::derive("secret");
        assert!(token.matches(&StopToken::derive("secret").0));
        for presented in ["", "secret", &token.0[..63], &StopToken::derive("").0, &StopToken::derive("other").0] {
            assert!(!token.matches(presented), "{presented}");
        }
    }

    #[test]
    fn only_the_launch_token_of_the_same_secret_matches() {
        let key = LaunchKey::derive("secret");
        assert!(key.matches_token(&LaunchKey::derive("secret").format_token()));
        for presented in ["", "secret", &StopToken::derive("secret").0, &LaunchKey::derive("other").format_token()] {
            assert!(!key.matches_token(presented), "{presented}");
        }
    }

    #[test]
    fn a_spec_decrypts_only_with_the_same_secret_and_pod_uid() {
        let spec = LaunchSpec::Executor(ExecutorSpec { environment: vec!["A=hunter2".into()], ..Default::default() });
        let key = LaunchKey::derive("secret");
        let body = key.encrypt("pod", &spec);
        assert!(!String::from_utf8_lossy(&body).contains("hunter2"));
        assert_eq!(key.decrypt("pod", &body).unwrap(), spec);
        for result in [
            key.decrypt("other-pod", &body),
            key.decrypt("pod", &body[..body.len() - 1]),
            key.decrypt("pod", b""),
            LaunchKey::derive("other").decrypt("pod", &body),
        ] {
            assert!(matches!(result, Err(DecryptError::Authentication)));
        }
    }
}
