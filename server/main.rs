fn main() -> std::process::ExitCode {
    kubetf_cli::main()
}
