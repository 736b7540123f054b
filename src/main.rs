//! The `manychain` command.

fn main() -> std::process::ExitCode {
    manychain::cli::main()
}
