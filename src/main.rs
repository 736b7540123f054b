//! The `manychain` command.

/// A fit makes and frees many large arrays, and the system's allocator would fetch new pages for each.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Mesa's Vulkan layer for choosing a display's GPU prints an error wherever there is no desktop session.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    manychain::cli::main()
}
