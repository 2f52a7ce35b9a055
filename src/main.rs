//! The `cider` command.

fn main() -> std::process::ExitCode {
    cider::cli::main()
}
