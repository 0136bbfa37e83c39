//! What the standard library would provide.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr;

struct Malloc;

// SAFETY: `posix_memalign` gives that size and alignment or fails, and `free` takes what it gave.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (mut block, align) = (ptr::null_mut(), layout.align().max(size_of::<usize>()));
        // SAFETY: the alignment is a power of two, and a multiple of a pointer's size.
        let status = unsafe { libc::posix_memalign(&mut block, align, layout.size()) };
        if status == 0 { block.cast() } else { ptr::null_mut() }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller got it from `alloc`.
        unsafe { libc::free(block.cast()) }
    }
}

#[global_allocator]
static HEAP: Malloc = Malloc;

/// No input leads here; only a bug or a full heap does.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: it takes nothing and does not return.
    unsafe { libc::abort() }
}
