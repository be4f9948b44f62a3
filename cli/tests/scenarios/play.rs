//! Carries out a scenario's steps in a scratch folder.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::environment::Environment;
use crate::expectations::{self, Fault, FaultKind, Names};
use crate::script::{Run, Step};
use crate::{interruption, process, s3};

/// Long enough for a first build that downloads its plugins and libraries.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// How much of the start and of the end of a long output a failure shows.
const SHOWN_LINES: usize = 40;

/// Commits all but the builds' output. That stays untracked, as in a project that does not ignore it.
const COMMIT: &str = "git init -q && git add -A -- . ':!*'{target,build,bin,obj,.gradle}'/*'
    git -c user.name=test -c user.email=test@example.org commit -q --no-gpg-sign -m step";

/// One scenario in progress.
pub struct Player<'a> {
    /// The words before `-- COMMAND`. Without them the plain command runs.
    selector: Option<&'a [&'a str]>,
    /// Whether the scenario itself has asked for the plain command.
    is_plain: bool,
    /// Whether all tests are in one program, which can only run or be skipped as a whole.
    pub is_one_unit: bool,
    /// Whether that program may have changed since the last run.
    may_be_rebuilt: bool,
    environment: Environment,
    /// Declared before `scratch`, so that the server stops before its folder is removed.
    s3: Option<s3::Server>,
    scratch: TempDir,
    project: PathBuf,
    command: Vec<String>,
    options: Vec<String>,
    template: Option<(String, String)>,
    tests: Names,
    moves: usize,
    runs: usize,
    last_output: String,
    last_time: Duration,
}

impl<'a> Player<'a> {
    pub fn new(selector: Option<&'a [&'a str]>, mut environment: Environment) -> io::Result<Self> {
        // Outside the checkout, since build tools look for their settings in every folder above a project.
        let scratch = TempDir::with_prefix("scenario-")?;
        let project = scratch.path().join("project");
        fs::create_dir(&project)?;
        environment.set("SCENARIO_LOG", scratch.path().join("ran.log"));
        environment.register_daemons_in(&scratch.path().join("daemons"));
        Ok(Self {
            selector,
            is_plain: false,
            is_one_unit: false,
            may_be_rebuilt: false,
            environment,
            s3: None,
            scratch,
            project,
            command: Vec::new(),
            options: Vec::new(),
            template: None,
            tests: Names::new(),
            moves: 0,
            runs: 0,
            last_output: String::new(),
            last_time: Duration::ZERO,
        })
    }

    /// Leaves the scratch folder behind, with the project and the output of each run.
    pub fn keep(&mut self) -> &Path {
        self.scratch.disable_cleanup(true);
        self.scratch.path()
    }

    /// Performs the steps and reports the worst fault. A needless rerun does not stop the scenario, since a miss may
    /// follow.
    pub fn perform(&mut self, steps: &[Step]) -> Result<(), Fault> {
        let mut reruns = Vec::new();
        for step in steps {
            match self.take(step) {
                Ok(()) => {}
                Err(Fault { kind: FaultKind::Reran, .. }) if self.selector.is_none() => {}
                Err(Fault { kind: FaultKind::Reran, detail }) => reruns.push(self.with_output(&detail)),
                Err(Fault { kind, detail }) => return Err(Fault { kind, detail: self.with_output(&detail) }),
            }
        }
        if reruns.is_empty() { Ok(()) } else { Err(Fault { kind: FaultKind::Reran, detail: reruns.join("\n") }) }
    }

    fn take(&mut self, step: &Step) -> Result<(), Fault> {
        self.may_be_rebuilt |= step.may_change_code();
        match step {
            Step::File { path, text } => fs::write(self.place_for(path)?, text)?,
            Step::Append { path, text } => self.append(path, text)?,
            Step::Edit { path, old, new } => self.edit(path, old, new)?,
            Step::Template { path, text } => self.template = Some((path.clone(), text.clone())),
            Step::Test { name, body } => self.add_test(name, body)?,
            Step::Marks(names) => self.tests.extend(names.iter().cloned()),
            Step::Forget(names) => self.tests.retain(|name| !names.contains(name)),
            Step::Command(words) => self.command.clone_from(words),
            Step::Options(words) => self.options.clone_from(words),
            Step::Env(pairs) => {
                for (name, value) in pairs {
                    self.environment.set(name, value);
                }
            }
            Step::Serve(replies) => self.serve(replies.clone())?,
            Step::Move(name) => self.move_project(name.as_deref())?,
            Step::Plain(is_plain) => self.is_plain = *is_plain,
            Step::Uninstall => self.environment.uninstall(&self.scratch.path().join("empty cache")),
            Step::OwnCache => self.environment.set("EKSTAZI_CACHE_DIR", self.scratch.path().join("cache")),
            Step::Commit => self.shell(COMMIT)?,
            Step::Clone => self.clone_project()?,
            Step::S3 => self.s3 = Some(s3::Server::start(&self.scratch.path().join("s3"), &mut self.environment)?),
            Step::Run(run) => self.run(run, None)?,
            Step::Shards(count, run) => self.run(run, Some(*count).filter(|_| self.selector.is_some()))?,
            Step::Inspect(_) | Step::Interrupt | Step::Order(_) | Step::Says(_) | Step::NeverSays(_)
                if self.selector.is_none() => {}
            // These name single tests.
            Step::Inspect(_) | Step::Says(_) if self.is_one_unit => {}
            Step::Shell(script) | Step::Inspect(script) => self.shell(script)?,
            Step::Interrupt => self.interrupt()?,
            Step::Order(names) => expectations::check_order(names, &fs::read_to_string(self.log())?)?,
            Step::Says(text) => self.check_output(text, true)?,
            Step::NeverSays(text) => self.check_output(text, false)?,
        }
        Ok(())
    }

    /// Where tests write their names as they execute.
    fn log(&self) -> PathBuf {
        self.scratch.path().join("ran.log")
    }

    fn place_for(&self, path: &str) -> io::Result<PathBuf> {
        let place = self.project.join(path);
        fs::create_dir_all(place.parent().unwrap_or(&self.project))?;
        Ok(place)
    }

    fn append(&self, path: &str, text: &str) -> io::Result<()> {
        OpenOptions::new().create(true).append(true).open(self.place_for(path)?)?.write_all(text.as_bytes())
    }

    fn edit(&self, path: &str, old: &str, new: &str) -> Result<(), Fault> {
        let place = self.project.join(path);
        let text = fs::read_to_string(&place).map_err(|error| Fault::broke(format!("cannot edit {path}: {error}")))?;
        match text.matches(old).count() {
            1 => Ok(fs::write(place, text.replace(old, new))?),
            count => Err(Fault::broke(format!("the scenario is wrong: {old:?} occurs {count} times in {path}"))),
        }
    }

    fn add_test(&mut self, name: &str, body: &str) -> Result<(), Fault> {
        let (path, text) = self.template.as_ref().ok_or_else(|| Fault::broke("`test` needs a `template` before it"))?;
        self.append(&path.replace("$NAME", name), &text.replace("$NAME", name).replace("$BODY", body))?;
        self.tests.insert(name.into());
        Ok(())
    }

    fn serve(&mut self, replies: Vec<String>) -> io::Result<()> {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        self.environment.set("SCENARIO_PORT", server.local_addr()?.port().to_string());
        thread::spawn(move || replies.iter().try_for_each(|reply| server.accept()?.0.write_all(reply.as_bytes())));
        Ok(())
    }

    fn move_project(&mut self, name: Option<&str>) -> io::Result<()> {
        self.moves += 1;
        let moved = self.scratch.path().join(name.map_or_else(|| format!("moved {}", self.moves), String::from));
        fs::rename(&self.project, &moved)?;
        self.project = moved;
        Ok(())
    }

    fn clone_project(&mut self) -> Result<(), Fault> {
        self.moves += 1;
        self.shell(&format!("git clone -q . '../clone {}'", self.moves))?;
        fs::remove_dir_all(&self.project)?;
        self.project = self.scratch.path().join(format!("clone {}", self.moves));
        Ok(())
    }

    /// Runs the command once, or once for each shard.
    fn run(&mut self, run: &Run, shards: Option<usize>) -> Result<(), Fault> {
        self.runs += 1;
        let run = &self.on_this_platform(run.clone());
        fs::write(self.log(), "")?;
        let mut play = || {
            let mut succeeded = true;
            for number in 1..=shards.unwrap_or(1) {
                let command = self.build(shards.map(|count| format!("--shard={number}/{count}")), &run.arguments)?;
                succeeded &= self.execute(command, &format!("run-{}.out", self.runs))?;
            }
            let log = fs::read_to_string(self.log())?;
            let ran: Names = log.split_whitespace().map(String::from).collect();
            if shards.is_some() && log.split_whitespace().count() > ran.len() {
                return Err(Fault::broke(format!("a test ran in two shards:\n{log}")));
            }
            expectations::check_run(run, &self.tests, succeeded, &ran)
        };
        play().map_err(|fault| Fault { detail: format!("run {}: {}", self.runs, fault.detail), ..fault })
    }

    /// What a run must do, given what the platform can tell apart.
    fn on_this_platform(&mut self, mut run: Run) -> Run {
        if !self.environment.has_witness() {
            run.runs.append(&mut run.unfollowed);
        }
        if self.environment.is_windows() {
            run.runs.append(&mut run.on_windows);
        }
        let has_cause = std::mem::take(&mut self.may_be_rebuilt)
            || [&run.runs, &run.may, &run.arguments].iter().any(|it| !it.is_empty());
        if self.is_one_unit && has_cause {
            run.may = vec!["*".into()];
        }
        run
    }

    fn interrupt(&mut self) -> Result<(), Fault> {
        let output = self.scratch.path().join("interrupted.out");
        let played = interruption::play(|| self.build(None, &[]), self.last_time, &self.log(), &output);
        self.last_output = process::output(&output)?;
        played
    }

    /// The build command, under the selector if there is one.
    fn build(&self, option: Option<String>, arguments: &[String]) -> Result<Command, Fault> {
        let mut words = Vec::new();
        if let Some(selector) = self.selector.filter(|_| !self.is_plain) {
            let options = self.options.iter().chain(&option).map(String::as_str);
            words.extend(selector.iter().copied().chain(options).chain(["--"]));
        }
        words.extend(self.command.iter().chain(arguments).map(String::as_str));
        self.prepare(&words)
    }

    fn shell(&mut self, script: &str) -> Result<(), Fault> {
        let mut command = self.prepare(&["bash", "-euc", script])?;
        command.env("SCENARIO_COMMAND", self.command.join(" "));
        if self.execute(command, "sh.out")? { Ok(()) } else { Err(Fault::broke(format!("this failed:\n{script}"))) }
    }

    fn check_output(&self, text: &str, wanted: bool) -> Result<(), Fault> {
        if self.last_output.contains(text) == wanted {
            return Ok(());
        }
        let complaint = if wanted { "lacks" } else { "has" };
        Err(Fault::broke(format!("after run {}, the output {complaint} {text:?}", self.runs)))
    }

    fn prepare(&self, words: &[&str]) -> Result<Command, Fault> {
        let (program, arguments) = words.split_first().ok_or_else(|| Fault::broke("`run` needs a `command`"))?;
        let program = ekstazi_base::os::program(program.as_ref(), &self.project);
        let mut programs = self.environment.launcher.iter().map(|it| it.as_os_str()).chain([&*program]);
        let mut command = Command::new(programs.next().unwrap_or_default());
        command.args(programs).args(arguments).current_dir(&self.project);
        self.environment.apply_to(&mut command);
        Ok(command)
    }

    fn execute(&mut self, command: Command, log_name: &str) -> Result<bool, Fault> {
        let log = self.scratch.path().join(log_name);
        let start = Instant::now();
        let succeeded = process::succeeds(command, &log, TIME_LIMIT);
        (self.last_output, self.last_time) = (process::output(&log)?, start.elapsed());
        Ok(succeeded?)
    }

    fn with_output(&self, detail: &str) -> String {
        let mut lines: Vec<&str> = self.last_output.lines().collect();
        if lines.len() > 2 * SHOWN_LINES {
            lines.splice(SHOWN_LINES..lines.len() - SHOWN_LINES, ["(EKSTAZI_TEST_KEEP=1 keeps the whole output)"]);
        }
        lines.iter().fold(detail.into(), |text, line| text + "\n  | " + line)
    }
}

impl Drop for Player<'_> {
    fn drop(&mut self) {
        // A daemon that does not answer ends by itself once its folder is gone.
        if let Some(Ok(command)) = self.environment.daemon_stopper().map(|words| self.prepare(&words)) {
            _ = self.execute(command, "stop.out");
        }
    }
}
