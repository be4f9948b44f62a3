//! `ekstazi completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::os::exit::{Exit, Failure};
use crate::output::console::print;

pub fn execute(shell: Shell) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ekstazi", &mut script);
    print(&String::from_utf8_lossy(&script)).map(|()| Exit::SUCCESS)
}
