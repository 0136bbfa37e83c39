//! P-192 behind one entry point, for a build of `pqair-crypto` without kernels.

#![no_std]
#![no_main]

use pqair_crypto::FixedBytes;
use pqair_crypto::ecdh::P192;
use pqair_crypto::kem::DiffieHellman;

/// From a scalar and a peer's key, writes the public key and then the shared secret.
#[unsafe(no_mangle)]
extern "C" fn exchange(scalar: &[u8; 24], peer: &[u8; 48], out: &mut [u8; 72]) -> bool {
    let ((public, shared), secret) = (out.split_at_mut(48), &mut [0; 24]);
    P192.generate(&mut FixedBytes(scalar), secret, public).is_ok()
        && P192.agree(secret, peer, shared).is_ok()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
