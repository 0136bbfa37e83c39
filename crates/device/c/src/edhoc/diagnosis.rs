//! What the checks ask of EDHOC's settings. It is apart from the code that reads them, so that only
//! a program that checks links it.

use core::ptr;

use pqair_edhoc::edhoc::{Config, Method, max_message_len, room_len};

use super::{
    End, MAX_RETRANSMIT, MethodCode, Role, pqair_edhoc_config, pqair_method, pqair_trust_pinned,
};
use crate::check::name;
use crate::constants::{PQAIR_REFERENCE_KID, PQAIR_REFERENCE_VALUE};
use crate::error::{
    Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_BUFFER, PQAIR_ERROR_CLOCK, PQAIR_ERROR_CONFIG,
    PQAIR_ERROR_CREDENTIAL, PQAIR_ERROR_CRL, PQAIR_ERROR_KEY, PQAIR_ERROR_NULL,
};
use crate::memory::{Text, pqair_bytes};
use crate::secure_element::pqair_secure_element;

/// The name of the first field whose condition holds, or else the last name.
macro_rules! first {
    ($($field:ident if $condition:expr,)* _ => $otherwise:ident) => {
        $(if $condition { name!($field) } else)* { name!($otherwise) }
    };
}

impl pqair_edhoc_config {
    fn is_by(&self, method: Method) -> bool {
        self.method.is_some_and(|it| Config::new(&[], &[it.0]).has_method(method))
    }

    /// The field for which [`End::new`] has failed with `code`.
    pub(crate) fn field_at_fault(&'static self, role: Role, code: i32) -> Text {
        let (by_kem, signs) = (self.is_by(Method::Kem), self.is_by(Method::Signatures));
        let (is_client, element) = (role == Role::Client, self.secure_element);
        let trust = self.method.and(self.trust);
        let in_trust = trust.is_some_and(|it| it.0.check(End(self, role)) == Err(code));
        let is_null = |bytes: pqair_bytes| bytes.get().is_err();
        let has_no_address = self.peer_address.is_empty();
        let is_unfit = |method: Option<&pqair_method>, by_psk| {
            method
                .is_some_and(|it| it.1 != role || matches!(it.2, MethodCode::Renewal(_)) != by_psk)
        };
        let kems = self.decapsulator.zip(self.encapsulator);
        let opens = is_client || by_kem && element.is_none();
        let lacks_callback =
            |it: &pqair_secure_element| signs && !it.can_sign() || by_kem && !it.can_decapsulate();
        let in_lists = self.method.is_none() && End(self, role).check_crls() == Err(code);
        let keeps_in_vain = self.next_key.is_some() && self.psk_method.is_none();
        let lacks_kid = self.read(self.credential, self.kid).is_ok_and(|it| it.kid().is_none());
        let has_two_kems = kems.is_some_and(|(own, peer)| own.0.info().id != peer.0.info().id);
        match code {
            PQAIR_ERROR_NULL => first! {
                suite if self.suite.is_none(),
                decapsulator if self.decapsulator.is_none() && opens,
                encapsulator if self.encapsulator.is_none() && (!is_client || by_kem),
                method if self.method.or(self.psk_method).is_none(),
                trust if self.method.is_some() && self.trust.is_none(),
                credential if is_null(self.credential),
                kid if is_null(self.kid),
                secret_key if is_null(self.secret_key),
                trusted if is_null(self.trusted),
                trusted_kid if is_null(self.trusted_kid),
                peer_address if is_null(self.peer_address),
                verifier if self.verifier.is_none() && (signs || in_trust),
                peer_name if in_trust && is_client && self.peer_name.0.is_null() && has_no_address,
                crls if in_trust || in_lists,
                secure_element if element.is_some_and(lacks_callback),
                signer if signs && element.is_none() && self.signer.is_none(),
                _ => shared_key
            },
            PQAIR_ERROR_ARGUMENT => first! {
                max_retransmit if self.max_retransmit > MAX_RETRANSMIT,
                peer_name if in_trust && has_no_address,
                peer_address if in_trust,
                reference if self.method.is_some() && self.reference > PQAIR_REFERENCE_VALUE,
                _ => block_size
            },
            PQAIR_ERROR_CONFIG => first! {
                method if is_unfit(self.method, false),
                psk_method if is_unfit(self.psk_method, true) || keeps_in_vain,
                crls if in_trust || in_lists,
                kid if self.reference == PQAIR_REFERENCE_KID && lacks_kid,
                encapsulator if by_kem && has_two_kems,
                _ => credential
            },
            PQAIR_ERROR_CREDENTIAL => first! { trusted if in_trust, _ => credential },
            PQAIR_ERROR_KEY | PQAIR_ERROR_BUFFER => {
                first! { secret_key if self.has_unfit_key(role), _ => shared_key }
            }
            PQAIR_ERROR_CLOCK => name!(unix_time),
            PQAIR_ERROR_CRL => name!(crls),
            _ => name!(shared_key),
        }
    }

    fn has_unfit_key(&'static self, role: Role) -> bool {
        let Some(pqair_method(.., MethodCode::Identity(code))) = self.method else { return false };
        End(self, role).identity(code, &mut None).is_err()
    }
}

impl End {
    pub(crate) fn has_secure_element(self) -> bool {
        self.0.secure_element.is_some()
    }

    /// The longest message, and the room for credentials, as far as the settings tell. They do not
    /// tell what the peer will send.
    pub(crate) fn message_and_room_len(self) -> Outcome<(usize, usize)> {
        let given = self.0;
        let len = |bytes: pqair_bytes| bytes.get().map_or(0, <[u8]>::len);
        let is_sent = given.method.is_some() && given.reference == PQAIR_REFERENCE_VALUE;
        let sent = if is_sent { len(given.credential) } else { 0 };
        let own = given.signer.map(|it| it.0.info()).or(given.verifier.map(|it| it.0.info()));
        let own = own.filter(|_| given.is_by(Method::Signatures));
        let signature_len = own.map_or(0, |it| it.signature_len);
        let message_len = max_message_len(self.exchange()?.info(), signature_len, sent);

        let is_pinned = given.trust.is_some_and(|it| ptr::eq(it, &pqair_trust_pinned));
        let pinned = if is_pinned { len(given.trusted) } else { 0 };
        let by_kem = given.is_by(Method::Kem).then_some(sent + pinned);
        let shared_key = given.psk_method.and(given.shared_key);
        let by_psk = shared_key.map(|it| len(it.client_credential) + len(it.server_credential));
        Ok((message_len, by_kem.max(by_psk).map_or(0, room_len)))
    }
}
