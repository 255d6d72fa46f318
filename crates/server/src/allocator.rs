//! Makes the process give back the memory that a large text needed.

/// Left to itself, glibc raises these thresholds to fit the largest blocks that it has seen, and
/// every thread then keeps tens of megabytes for good.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "glibc has no other way to set this once a process runs")]
pub fn return_large_blocks() {
    // SAFETY: mallopt takes no pointers, and changes its settings under the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_large_blocks() {}
