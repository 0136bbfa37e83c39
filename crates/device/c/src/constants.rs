//! Sizes, and the values of fields.

use pqair_bluetooth::{ble, ble_pair, bredr};
use pqair_crypto::hybrid::{p256_ml_kem_768, x25519_ml_kem_768};
use pqair_crypto::ml_dsa::{ml_dsa_44, ml_dsa_65, ml_dsa_87};
use pqair_crypto::ml_kem::{ml_kem_512, ml_kem_768, ml_kem_1024};

/// Words of scratch for a signer that first expands its seed.
macro_rules! seed_signer_words {
    ($set:ident) => {{
        let (generating, signing) =
            ($set::SMALL_KEY_GENERATOR_SCRATCH_WORDS, $set::SMALL_SIGNER_SCRATCH_WORDS);
        ($set::SECRET_KEY_LEN + $set::PUBLIC_KEY_LEN).div_ceil(4)
            + if generating > signing { generating } else { signing }
    }};
}

constants! {
    /// Bytes of a public key.
    pub const PQAIR_ML_KEM_512_PUBLIC_KEY_LEN: usize = ml_kem_512::PUBLIC_KEY_LEN;
    /// Bytes of a secret key.
    pub const PQAIR_ML_KEM_512_SECRET_KEY_LEN: usize = ml_kem_512::SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_ML_KEM_512_CIPHERTEXT_LEN: usize = ml_kem_512::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_ML_KEM_512_SCRATCH_WORDS: usize = ml_kem_512::SMALL_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_ML_KEM_768_PUBLIC_KEY_LEN: usize = ml_kem_768::PUBLIC_KEY_LEN;
    /// Bytes of a secret key.
    pub const PQAIR_ML_KEM_768_SECRET_KEY_LEN: usize = ml_kem_768::SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_ML_KEM_768_CIPHERTEXT_LEN: usize = ml_kem_768::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_ML_KEM_768_SCRATCH_WORDS: usize = ml_kem_768::SMALL_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_ML_KEM_1024_PUBLIC_KEY_LEN: usize = ml_kem_1024::PUBLIC_KEY_LEN;
    /// Bytes of a secret key.
    pub const PQAIR_ML_KEM_1024_SECRET_KEY_LEN: usize = ml_kem_1024::SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_ML_KEM_1024_CIPHERTEXT_LEN: usize = ml_kem_1024::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_ML_KEM_1024_SCRATCH_WORDS: usize = ml_kem_1024::SMALL_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_P256_ML_KEM_768_PUBLIC_KEY_LEN: usize = p256_ml_kem_768::PUBLIC_KEY_LEN;
    /// Bytes of a secret key.
    pub const PQAIR_P256_ML_KEM_768_SECRET_KEY_LEN: usize = p256_ml_kem_768::SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_P256_ML_KEM_768_CIPHERTEXT_LEN: usize = p256_ml_kem_768::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_P256_ML_KEM_768_SCRATCH_WORDS: usize = p256_ml_kem_768::SMALL_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_X25519_ML_KEM_768_PUBLIC_KEY_LEN: usize = x25519_ml_kem_768::PUBLIC_KEY_LEN;
    /// Bytes of a secret key.
    pub const PQAIR_X25519_ML_KEM_768_SECRET_KEY_LEN: usize = x25519_ml_kem_768::SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_X25519_ML_KEM_768_CIPHERTEXT_LEN: usize = x25519_ml_kem_768::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_X25519_ML_KEM_768_SCRATCH_WORDS: usize = x25519_ml_kem_768::SMALL_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_ML_DSA_44_PUBLIC_KEY_LEN: usize = ml_dsa_44::PUBLIC_KEY_LEN;
    /// Bytes of a secret key.
    pub const PQAIR_ML_DSA_44_SECRET_KEY_LEN: usize = ml_dsa_44::SECRET_KEY_LEN;
    /// Bytes of a signature.
    pub const PQAIR_ML_DSA_44_SIGNATURE_LEN: usize = ml_dsa_44::SIGNATURE_LEN;
    /// Words of scratch for the signer.
    pub const PQAIR_ML_DSA_44_SIGNER_SCRATCH_WORDS: usize = ml_dsa_44::SMALL_SIGNER_SCRATCH_WORDS;
    /// Words of scratch for the verifier.
    pub const PQAIR_ML_DSA_44_VERIFIER_SCRATCH_WORDS: usize =
        ml_dsa_44::SMALL_VERIFIER_SCRATCH_WORDS;
    /// Words of scratch for the signer from a seed.
    pub const PQAIR_ML_DSA_44_SEED_SIGNER_SCRATCH_WORDS: usize = seed_signer_words!(ml_dsa_44);
    /// Bytes of a public key.
    pub const PQAIR_ML_DSA_65_PUBLIC_KEY_LEN: usize = ml_dsa_65::PUBLIC_KEY_LEN;
    /// Bytes of a secret key.
    pub const PQAIR_ML_DSA_65_SECRET_KEY_LEN: usize = ml_dsa_65::SECRET_KEY_LEN;
    /// Bytes of a signature.
    pub const PQAIR_ML_DSA_65_SIGNATURE_LEN: usize = ml_dsa_65::SIGNATURE_LEN;
    /// Words of scratch for the signer.
    pub const PQAIR_ML_DSA_65_SIGNER_SCRATCH_WORDS: usize = ml_dsa_65::SMALL_SIGNER_SCRATCH_WORDS;
    /// Words of scratch for the verifier.
    pub const PQAIR_ML_DSA_65_VERIFIER_SCRATCH_WORDS: usize =
        ml_dsa_65::SMALL_VERIFIER_SCRATCH_WORDS;
    /// Words of scratch for the signer from a seed.
    pub const PQAIR_ML_DSA_65_SEED_SIGNER_SCRATCH_WORDS: usize = seed_signer_words!(ml_dsa_65);
    /// Bytes of a public key.
    pub const PQAIR_ML_DSA_87_PUBLIC_KEY_LEN: usize = ml_dsa_87::PUBLIC_KEY_LEN;
    /// Bytes of a secret key.
    pub const PQAIR_ML_DSA_87_SECRET_KEY_LEN: usize = ml_dsa_87::SECRET_KEY_LEN;
    /// Bytes of a signature.
    pub const PQAIR_ML_DSA_87_SIGNATURE_LEN: usize = ml_dsa_87::SIGNATURE_LEN;
    /// Words of scratch for the signer.
    pub const PQAIR_ML_DSA_87_SIGNER_SCRATCH_WORDS: usize = ml_dsa_87::SMALL_SIGNER_SCRATCH_WORDS;
    /// Words of scratch for the verifier.
    pub const PQAIR_ML_DSA_87_VERIFIER_SCRATCH_WORDS: usize =
        ml_dsa_87::SMALL_VERIFIER_SCRATCH_WORDS;
    /// Words of scratch for the signer from a seed.
    pub const PQAIR_ML_DSA_87_SEED_SIGNER_SCRATCH_WORDS: usize = seed_signer_words!(ml_dsa_87);
    /// Each write to a `pqair_storage` begins at a multiple of this, and is a multiple of it long.
    pub const PQAIR_STORAGE_WRITE_LEN: usize = pqair_storage::WRITE_LEN;
    /// The slots that one stored record takes.
    pub const PQAIR_RECORD_SLOTS: u16 = pqair_storage::Record::SLOTS;
    /// The other end, or someone between, sent something wrong or nothing. Try again later.
    pub const PQAIR_BLAME_PEER: u8 = 1;
    /// The program or its user asked for something that cannot be done.
    pub const PQAIR_BLAME_CALLER: u8 = 2;
    /// The generator, the clock, the storage or other hardware failed.
    pub const PQAIR_BLAME_SYSTEM: u8 = 3;
    /// The most KEMs that a pairing offers.
    pub const PQAIR_MAX_KEMS: usize = 4;
    /// The most bonds that a peripheral is given.
    pub const PQAIR_MAX_BONDS: usize = 8;
    /// Bytes of a stored bond.
    pub const PQAIR_BOND_LEN: usize = ble_pair::BOND_LEN;
    /// Bytes that each slot of a `pqair_bond_table` needs.
    pub const PQAIR_BOND_TABLE_SLOT_LEN: usize = ble_pair::BondTable::SLOT_LEN;
    /// Bytes of the data that passes out of band.
    pub const PQAIR_OOB_LEN: usize = size_of::<pqair_bluetooth::OobData>();
    /// Bytes of a stored backoff.
    pub const PQAIR_BACKOFF_LEN: usize = pqair_bluetooth::BACKOFF_LEN;
    /// The least buffer of `ble-pair`.
    pub const PQAIR_BLE_MIN_BUFFER_LEN: usize = ble_pair::MIN_BUFFER_LEN;
    /// The longest message of its channel.
    pub const PQAIR_BLE_MAX_MESSAGE_LEN: usize = ble_pair::MAX_MESSAGE_LEN;
    /// Its longest frame.
    pub const PQAIR_BLE_MAX_FRAME_LEN: usize = ble::MAX_VALUE_LEN;
    /// The PSM on which its peripheral listens, if it has credit-based channels.
    pub const PQAIR_BLE_PSM: u16 = ble_pair::PSM;
    /// The peer has failed for a reason of its own.
    pub const PQAIR_BLE_REFUSED_LOCAL_FAILURE: u8 = 0;
    /// A message was malformed or out of turn.
    pub const PQAIR_BLE_REFUSED_MALFORMED: u8 = 1;
    /// The peer does not support our version.
    pub const PQAIR_BLE_REFUSED_VERSION: u8 = 2;
    /// The two ends have no KEM in common.
    pub const PQAIR_BLE_REFUSED_NO_COMMON_KEM: u8 = 3;
    /// Only Just Works is possible, and the peer's policy does not allow that.
    pub const PQAIR_BLE_REFUSED_JUST_WORKS: u8 = 4;
    /// Out-of-band data is missing.
    pub const PQAIR_BLE_REFUSED_OOB_MISSING: u8 = 5;
    /// We have failed to authenticate, as after a wrong passkey.
    pub const PQAIR_BLE_REFUSED_AUTHENTICATION: u8 = 6;
    /// The peer's user has declined, or its program has cancelled.
    pub const PQAIR_BLE_REFUSED_DECLINED: u8 = 7;
    /// Too many attempts have failed. Try again later.
    pub const PQAIR_BLE_REFUSED_BACKING_OFF: u8 = 8;
    /// The peripheral does not have our bond. Pair again.
    pub const PQAIR_BLE_REFUSED_UNKNOWN_BOND: u8 = 9;
    /// The pairing would be weaker than the bond that it is to replace.
    pub const PQAIR_BLE_REFUSED_WEAKER_THAN_BOND: u8 = 10;
    /// The peer has waited too long.
    pub const PQAIR_BLE_REFUSED_TIMEOUT: u8 = 11;
    /// The peripheral is not in pairing mode. Ask the user to put it there.
    pub const PQAIR_BLE_REFUSED_NOT_PAIRABLE: u8 = 12;
    /// The longest PDU of Classic pairing.
    pub const PQAIR_BREDR_MAX_PDU_LEN: usize = bredr::MAX_PDU_LEN;
    /// The fixed L2CAP channel on which its keys may travel. The Bluetooth SIG has not assigned it.
    pub const PQAIR_BREDR_ACL_CHANNEL: u16 = bredr::ACL_CHANNEL;
    /// The longest frame there, without L2CAP's header.
    pub const PQAIR_BREDR_MAX_FRAME_LEN: usize = bredr::MAX_FRAME_LEN;
    /// Bytes of its link key, and of its encryption key.
    pub const PQAIR_BREDR_KEY_LEN: usize = 16;
    /// The device can show a number.
    pub const PQAIR_IO_DISPLAY_ONLY: u8 = 0;
    /// It can show a number, and take a yes or a no.
    pub const PQAIR_IO_DISPLAY_YES_NO: u8 = 1;
    /// It can take a number.
    pub const PQAIR_IO_KEYBOARD_ONLY: u8 = 2;
    /// It can do neither, so it pairs by Just Works.
    pub const PQAIR_IO_NONE: u8 = 3;
    /// It can show and take a number.
    pub const PQAIR_IO_KEYBOARD_DISPLAY: u8 = 4;
    /// The most entries in any other list of a TLS client.
    pub const PQAIR_TLS_MAX_LIST: usize = 4;
    /// The most CAs or keys that it trusts.
    pub const PQAIR_TLS_MAX_TRUSTED: usize = 2;
    /// The most data that a TLS record holds.
    pub const PQAIR_TLS_FULL_RECORD_LEN: usize = pqair_tls::device::FULL_RECORD_LEN;
    /// What its buffer needs beside a record's data and what it holds.
    pub const PQAIR_TLS_BUFFER_OVERHEAD: usize = pqair_tls::device::buffer_len(0, 0);
    /// What a stored ticket has beside the server's bytes.
    pub const PQAIR_TLS_TICKET_OVERHEAD: usize = pqair_tls::device::ticket_store_len(0);
    /// The most items of authorisation data that an EDHOC end sends, and the most labels that it knows.
    pub const PQAIR_MAX_EAD: usize = 4;
    /// The most revocation lists of an end.
    pub const PQAIR_MAX_CRLS: usize = 4;
    /// The slots of the storage that an enrolment takes.
    pub const PQAIR_ENROLMENT_SLOTS: u16 = pqair_enrol::SLOTS;
    /// What a certificate request needs beside its subject, its public key and its signature.
    pub const PQAIR_REQUEST_OVERHEAD: usize = pqair_pki::request::OVERHEAD;
    /// What an answer needs beside the certificate in it.
    pub const PQAIR_ANSWER_OVERHEAD: usize = pqair_pki::certs_only::OVERHEAD;
    /// The check-in is over, and the connection is the application's.
    pub const PQAIR_NEXT_DONE: u8 = 0;
    /// Send the check-in's next request, on the same connection.
    pub const PQAIR_NEXT_REQUEST: u8 = 1;
    /// The credentials have changed. Drop the connection, with any stored context, ticket or
    /// resumption key, and send the next request on a new one.
    pub const PQAIR_NEXT_RECONNECT: u8 = 2;
    /// `x5t`: our certificate is named by its hash. The peer must hold it.
    pub const PQAIR_REFERENCE_THUMBPRINT: u8 = 0;
    /// `kid`: our credential is named by its key identifier. The peer must hold it.
    pub const PQAIR_REFERENCE_KID: u8 = 1;
    /// `x5chain` or `kccs`: our credential is sent.
    pub const PQAIR_REFERENCE_VALUE: u8 = 2;
    /// The peer does not accept our method, credential or proof, or has failed itself. A client
    /// reads which with `pqair_client_refusal`.
    pub const PQAIR_EDHOC_REFUSED_UNSPECIFIED: u8 = 1;
    /// The peer does not hold the credential that we named. If it trusts a CA, set `reference` to
    /// `PQAIR_REFERENCE_VALUE`.
    pub const PQAIR_EDHOC_REFUSED_UNKNOWN_CREDENTIAL: u8 = 3;
    /// A method of CoAP.
    pub const PQAIR_COAP_GET: u8 = 1;
    /// A method of CoAP.
    pub const PQAIR_COAP_POST: u8 = 2;
    /// A method of CoAP.
    pub const PQAIR_COAP_PUT: u8 = 3;
    /// A method of CoAP.
    pub const PQAIR_COAP_DELETE: u8 = 4;
    /// 2.04. A status is its class times 32, plus its detail.
    pub const PQAIR_COAP_CHANGED: u8 = 0x44;
    /// 2.02.
    pub const PQAIR_COAP_DELETED: u8 = 0x42;
    /// 2.05.
    pub const PQAIR_COAP_CONTENT: u8 = 0x45;
    /// 4.04.
    pub const PQAIR_COAP_NOT_FOUND: u8 = 0x84;
    /// The handshake, the request or the channel has failed.
    pub const PQAIR_EVENT_FAILED: u8 = 1;
    /// The handshake has succeeded.
    pub const PQAIR_EVENT_CONNECTED: u8 = 2;
    /// A client's request has its response.
    pub const PQAIR_EVENT_RESPONSE: u8 = 3;
    /// A request waits for the server's response.
    pub const PQAIR_EVENT_REQUEST: u8 = 4;
    /// Show the number, for the user to type on the peer.
    pub const PQAIR_EVENT_SHOW_PASSKEY: u8 = 5;
    /// Ask the user for the passkey, of as many `digits` as the event has, and call
    /// `pqair_pairing_enter_passkey`.
    pub const PQAIR_EVENT_ENTER_PASSKEY: u8 = 6;
    /// Ask whether the peer shows the number too, and call `pqair_pairing_confirm`.
    pub const PQAIR_EVENT_COMPARE: u8 = 7;
    /// Call `pqair_bond_table_store`, or store what `pqair_backoff_to_bytes` gives, before the next
    /// `pqair_pairing_compute`.
    pub const PQAIR_EVENT_STORE_BACKOFF: u8 = 8;
    /// Call `pqair_bond_table_store`. Or store what `pqair_ble_bond_to_store` gives, and then call
    /// `pqair_ble_bond_stored`.
    pub const PQAIR_EVENT_STORE_BOND: u8 = 32;
    /// Store what `pqair_tls_ticket` gives, in place of the last. It may be nothing.
    pub const PQAIR_EVENT_STORE_TICKET: u8 = 9;
    /// There is data for `pqair_tls_read`. This comes again until it has all been read.
    pub const PQAIR_EVENT_READABLE: u8 = 10;
    /// The server has said that it wrote all. A stream that ends without this was cut short.
    pub const PQAIR_EVENT_CLOSED: u8 = 11;
    /// The broker has taken the publication, or the change of a subscription, that `number` names.
    /// For a subscription, `reason` is the QoS that it grants.
    pub const PQAIR_EVENT_ACCEPTED: u8 = 12;
    /// It has refused that, for `reason`. The connection goes on.
    pub const PQAIR_EVENT_REFUSED: u8 = 13;
    /// There is a message for `pqair_mqtt_receive`.
    pub const PQAIR_EVENT_MESSAGE: u8 = 14;
    /// The gateway has sent a command unasked. `pqair_client_command` gives it.
    pub const PQAIR_EVENT_NOTIFICATION: u8 = 20;
    /// Bytes of each of the slots that `pqair_client_save` uses.
    pub const PQAIR_CLIENT_SLOT_LEN: usize = pqair_edhoc::client::SLOT_LEN;
}
