//! The functions of Kotlin's `pqair.Native`. Its `Session` holds a lock around each call, and passes
//! only a handle that it got here and has not freed.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::ptr;

use jni_sys::{JNIEnv, jboolean, jbyteArray, jclass, jint, jlong, jsize};
use pqair_central::{Abilities, Duration, Options, Session};
use zeroize::Zeroizing;

/// The JVM's own pointer, for the length of one call.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Env(*mut JNIEnv);

impl Env {
    fn read(self, array: jbyteArray) -> Option<Zeroizing<Vec<u8>>> {
        if array.is_null() {
            return None;
        }
        // SAFETY: the JVM passed both to this call, and the region is the whole of both arrays.
        unsafe {
            let len = ((**self.0).v1_1.GetArrayLength)(self.0, array);
            let mut bytes = Zeroizing::new(vec![0; len as usize]);
            ((**self.0).v1_1.GetByteArrayRegion)(self.0, array, 0, len, bytes.as_mut_ptr().cast());
            Some(bytes)
        }
    }

    /// Null leaves an `OutOfMemoryError` for the JVM to throw.
    fn array(self, bytes: &[u8]) -> jbyteArray {
        let len = bytes.len() as jsize;
        // SAFETY: as in `read`.
        unsafe {
            let array = ((**self.0).v1_1.NewByteArray)(self.0, len);
            if !array.is_null() {
                ((**self.0).v1_1.SetByteArrayRegion)(self.0, array, 0, len, bytes.as_ptr().cast());
            }
            array
        }
    }
}

#[repr(transparent)]
struct Handle(jlong);

impl Handle {
    fn new(session: Session) -> Self {
        Self(Box::into_raw(Box::new(session)).expose_provenance() as jlong)
    }

    fn pointer(&self) -> *mut Session {
        ptr::with_exposed_provenance_mut(self.0 as usize)
    }

    fn session<'a>(self) -> &'a mut Session {
        // SAFETY: it came from `new`, is not freed, and no other call is using it.
        unsafe { &mut *self.pointer() }
    }
}

fn millis(count: jlong) -> Duration {
    Duration::from_millis(count.try_into().unwrap_or(0))
}

fn slice(bytes: &Option<Zeroizing<Vec<u8>>>) -> Option<&[u8]> {
    bytes.as_ref().map(|bytes| &bytes[..])
}

macro_rules! natives {
    ($(fn $name:literal($env:tt $(, $argument:ident: $type:ty)*) $(-> $result:ty)? $body:block)*) => {
        $(const _: () = {
            #[unsafe(export_name = concat!("Java_pqair_Native_", $name))]
            extern "system" fn native($env: Env, _: jclass, $($argument: $type),*) $(-> $result)? $body
        };)*
    };
}

natives! {
    fn "pair"(
        env, abilities: jint, code: jbyteArray, kems: jbyteArray, bond: jbyteArray,
        backoff: jbyteArray, unix_time: jlong
    ) -> Handle {
        let [code, kems, bond, backoff] = [code, kems, bond, backoff].map(|it| env.read(it));
        Handle::new(Session::pair(&Options {
            abilities: Abilities(abilities as u32),
            code: slice(&code),
            kems: slice(&kems).unwrap_or_default(),
            bond: slice(&bond),
            backoff: slice(&backoff).unwrap_or_default(),
            unix_time: millis(unix_time),
        }))
    }

    fn "reconnect"(env, bond: jbyteArray) -> Handle {
        Handle::new(Session::reconnect(slice(&env.read(bond))))
    }

    // The kind, the number in four bytes, and then the bytes.
    fn "poll"(env, handle: Handle, elapsed: jlong, has_room: jboolean) -> jbyteArray {
        let step = handle.session().poll(millis(elapsed), has_room);
        let pieces = [&[step.kind as u8][..], &step.number.to_be_bytes(), &step.bytes];
        env.array(&Zeroizing::new(pieces.concat()))
    }

    fn "start"(_, handle: Handle, is_l2cap: jboolean, mtu: jint) {
        handle.session().start(is_l2cap, mtu.clamp(0, 0xffff) as u16);
    }

    fn "receive"(env, handle: Handle, bytes: jbyteArray, elapsed: jlong) {
        handle.session().receive(&env.read(bytes).unwrap_or_default(), millis(elapsed));
    }

    fn "linkLost"(_, handle: Handle) {
        handle.session().link_lost();
    }

    fn "cancel"(_, handle: Handle) {
        handle.session().cancel();
    }

    fn "confirm"(_, handle: Handle, numbers_match: jboolean) {
        handle.session().confirm(numbers_match);
    }

    fn "enterPasskey"(env, handle: Handle, typed: jbyteArray) {
        handle.session().enter_passkey(slice(&env.read(typed)));
    }

    fn "send"(env, handle: Handle, message: jbyteArray) -> jboolean {
        handle.session().send(&env.read(message).unwrap_or_default())
    }

    fn "exportKey"(env, handle: Handle, label: jbyteArray, len: jint) -> jbyteArray {
        let mut key = Zeroizing::new(vec![0; len.clamp(0, 0xffff) as usize]);
        let is_filled = handle.session().export_key(&env.read(label).unwrap_or_default(), &mut key);
        if is_filled { env.array(&key) } else { ptr::null_mut() }
    }

    fn "free"(_, handle: Handle) {
        // SAFETY: as in `session`, and the handle is not used again.
        drop(unsafe { Box::from_raw(handle.pointer()) });
    }
}
