//! How the names of variables are spelt, and which clues in code and files can lead to a variable.
//!
//! Records hold hashes of clues. So a change to anything in this file needs a new mark in `clue_filter.rs`.

/// How many letters of a name an ordinary clue keeps. That bounds the number of clues, and what one reveals.
const KEPT_LETTERS: usize = 8;
/// A shorter start must end where a word does, so that `db` leads to `DB_URL` and not to `DBUS_ADDRESS`.
const SHORTEST_LOOSE_START: usize = 5;

/// The job variables: those by which shells, build tools and CI systems describe one job. They differ from run to run,
/// and their names are common words, so only a plain mention leads to one. Any other variable was set for a purpose,
/// and the faintest clue leads to it.
#[rustfmt::skip]
const JOB_VARIABLES: &[&str] = &[
    // Shells and sessions. The first is `_`.
    "", "shlvl", "pwd", "oldpwd", "path", "user", "logname", "hostname", "computername", "tmpdir", "term_session_id",
    "ssh_agent_pid", "ssh_auth_sock", "ssh_client", "ssh_connection", "ssh_tty", "xdg_session_*", "invocation_id",
    "journal_stream", "systemd_exec_pid",
    // Launchers.
    "maven_cmd_line_args", "maven_projectbasedir", "maven_build_*", "java_main_class_*", "sun_java_command",
    // The names that many systems share.
    "ci", "ci_*", "build_*", "job_*", "run_id", "run_number", "run_attempt", "pipeline_*", "commit_*", "branch_name",
    "git_author_*", "git_branch", "git_commit*", "git_local_branch", "git_previous_*", "git_sha", "git_tag",
    // GitHub and GitLab.
    "github_*", "actions_*", "runner_*", "image_version", "gitlab_ci", "gitlab_user_*",
    // Jenkins.
    "jenkins_*", "hudson_*", "change_author*", "change_branch", "change_id", "change_target", "change_title",
    "change_url", "executor_number", "node_labels", "node_name", "stage_name", "workspace", "workspace_tmp",
    "run_artifacts_display_url", "run_changes_display_url", "run_display_url", "run_tests_display_url",
    // Azure Pipelines.
    "agent_*", "system_job*", "system_phase*", "system_planid", "system_pipeline*", "system_pullrequest_*",
    "system_stage*", "system_task*", "system_timelineid",
    // Others.
    "appveyor_*", "bamboo_*", "bitbucket_*", "buildkite_*", "circle_*", "cirrus_*", "codebuild_*", "drone_*",
    "semaphore_*", "teamcity_*", "travis_*",
];

/// Something in code or in a file that may lead to a variable. It holds only lower-case letters and digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Clue {
    /// The whole name.
    Name(String),
    /// The name, or its start.
    Start(String),
    /// Any one word of the name.
    Word(String),
    /// The whole name of a job variable.
    JobName(String),
    /// The name of a job variable, or its first words.
    JobStart(String),
}

impl Clue {
    /// All the clues that lead to a variable or a property.
    pub fn leading_to(name: &str) -> Vec<Self> {
        // Maven repeats each variable as a property.
        let spelling = Spelling::of(name.strip_prefix("env.").unwrap_or(name));
        if spelling.is_job_variable() {
            let starts = (1..=spelling.0.len()).map(|count| Self::JobStart(spelling.0[..count].concat()));
            return starts.chain([Self::JobName(spelling.letters())]).collect();
        }
        let mut clues: Vec<Self> = spelling.0.iter().map(|word| Self::Word(shortened(word))).collect();
        // `%test.size` and `_TEST_SIZE` set `size` in the profile `test`.
        for first in 0..=usize::from(name.starts_with(['%', '_'])) {
            let mut start = String::new();
            for word in spelling.0.iter().skip(first) {
                for (at, letter) in word.char_indices().take(KEPT_LETTERS - start.chars().count()) {
                    start.push(letter);
                    if start.len() >= SHORTEST_LOOSE_START || at + letter.len_utf8() == word.len() {
                        clues.push(Self::Start(start.clone()));
                    }
                }
            }
            clues.push(Self::Name(start));
        }
        clues
    }

    pub fn is_for_job(&self) -> bool {
        matches!(self, Self::JobName(_) | Self::JobStart(_))
    }
}

/// The words of a name in lower case, which are the same for `DB_URL`, `db.url` and `dbUrl`.
pub(crate) struct Spelling(pub Vec<String>);

impl Spelling {
    pub fn of(name: &str) -> Self {
        let (mut words, mut previous) = (Vec::<String>::new(), ' ');
        for letter in name.chars() {
            let goes_on = previous.is_alphanumeric() && !(previous.is_lowercase() && letter.is_uppercase());
            match words.last_mut() {
                _ if !letter.is_alphanumeric() => {}
                Some(word) if goes_on => word.extend(letter.to_lowercase()),
                _ => words.push(letter.to_lowercase().collect()),
            }
            previous = letter;
        }
        Self(words)
    }

    pub fn letters(&self) -> String {
        self.0.concat()
    }

    pub fn is_job_variable(&self) -> bool {
        let name = self.0.join("_");
        JOB_VARIABLES.iter().any(|job| job.strip_suffix('*').map_or(name == *job, |start| name.starts_with(start)))
    }

    /// Whether this is the name of a job variable, or the start of one.
    pub fn may_start_job_variable(&self) -> bool {
        let letters = self.letters();
        let is_start_of = |job: &&str| {
            let mut expected = job.chars().filter(char::is_ascii_alphanumeric);
            letters.chars().all(|letter| expected.next() == Some(letter))
        };
        self.is_job_variable() || JOB_VARIABLES.iter().any(is_start_of)
    }
}

/// The part of a name's letters that an ordinary clue keeps.
pub(crate) fn shortened(letters: &str) -> String {
    letters.chars().take(KEPT_LETTERS).collect()
}
