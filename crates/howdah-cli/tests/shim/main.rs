//! Hadoop's commands from the outside, as scripts, clients and Hadoop itself meet them.

mod clients;
mod commands;
mod fs;
mod paths;
mod real_hadoop;
#[path = "../streaming/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;

use sandbox::Sandbox;

impl Sandbox {
    /// Runs each line that starts with `$ `, and checks that the lines up to the next are all that
    /// it prints on stdout and stderr. A status other than 0 follows as `[N]`.
    ///
    /// The times of `-ls` read `DATE TIME`.
    #[track_caller]
    fn assert_transcript(&self, transcript: &str) {
        let expected: Vec<&str> = transcript.trim().lines().map(str::trim_start).collect();
        let mut script = String::from("umask 022; exec 2>&1\n");
        for (index, command) in
            expected.iter().filter_map(|line| line.strip_prefix("$ ")).enumerate()
        {
            self.write(format!("../commands/{index}"), format!("$ {command}\n"));
            script += &format!("cat ../commands/{index}; {command} || echo \"[$?]\"\n");
        }
        let clock = "s/[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}/DATE TIME/";
        let run = self.shim(&format!("{{\n{script}}} | sed -E '{clock}'")).succeeded();
        let printed: Vec<&str> = run.stdout.lines().map(str::trim_start).collect();
        assert!(printed == expected, "{}", run.stdout);
    }
}
