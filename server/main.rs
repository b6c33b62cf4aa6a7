fn main() -> std::process::ExitCode {
    kubetf_app::main()
}
