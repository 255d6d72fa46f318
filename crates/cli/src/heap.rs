//! Shortens the start of a command that compresses one text and exits.

use germane::Tokenizer;

/// Loads a vocabulary into huge pages. A third of the time is otherwise spent on page faults.
pub fn load_quickly(tokenizer: Tokenizer) {
    prefer_huge_pages();
    tokenizer.count("a");
}

/// Grows the main heap by about what loading takes, and marks that part before anything touches it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "glibc has no other way to set this once a process runs")]
fn prefer_huge_pages() {
    const BLOCK: usize = 20 << 20;
    const HUGE_PAGE: usize = 2 << 20;
    // SAFETY: mallopt takes no pointers. The advice covers only memory that the blocks own, and
    // changes no content.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (BLOCK + HUGE_PAGE) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 3 * BLOCK as i32);
        for block in &mut [Vec::<u8>::with_capacity(BLOCK), Vec::with_capacity(BLOCK)] {
            let start =
                block.as_mut_ptr().add(block.as_ptr().align_offset(HUGE_PAGE).min(HUGE_PAGE));
            libc::madvise(start.cast(), BLOCK - HUGE_PAGE, libc::MADV_HUGEPAGE);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn prefer_huge_pages() {}
