/// An analysis makes many small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // The buffers of a start would otherwise stay resident for seconds, and add to the peak.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    kubetf_cli::main()
}
