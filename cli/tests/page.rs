//! The report in a real browser.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use ekstazi_core::{Dependency, Outcome, Store};
use ekstazi_toolchains::{chromium, trial, typescript};
use libtest_mimic::{Arguments, Failed};

const HOSTILE: [&str; 3] = ["<script>alert(1)</script>", "</script><img src=x onerror=alert(2)>", "<!--<script>"];

fn main() -> ExitCode {
    let trials = vec![
        trial("twenty_thousand_tests_are_searchable_and_their_names_stay_text", chromium(), |it| in_browser(&it)),
        trial("the_script_is_typed", typescript(), |prefix| {
            let mut command = Command::new(prefix.join("bin/node"));
            command.arg(prefix.join("lib/node_modules/typescript/bin/tsc")).args([
                "--noEmit",
                "--allowJs",
                "--checkJs",
                "--strict",
                "--target",
                "es2022",
            ]);
            let output = command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/commands/report/page.js")).output()?;
            if output.status.success() { Ok(()) } else { Err(format!("{output:?}").into()) }
        }),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn in_browser(browser: &Path) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let tests: Vec<String> =
        HOSTILE.map(String::from).into_iter().chain((3..20_000).map(|it| format!("Test{it}"))).collect();
    for rate in ["20", "21"] {
        fs::write(folder.path().join("rate.txt"), rate)?;
        let store = Store::open(folder.path())?;
        let selection = store.suite("sql", "<b>queries").select(&tests)?;
        for decision in selection.decisions().iter().filter(|decision| decision.runs()) {
            let used = HOSTILE.contains(&decision.test()).then(|| Dependency::file("rate.txt"));
            selection.record(decision.test(), Outcome::passed(Duration::from_millis(3), used));
        }
        selection.save()?;
    }
    let mut report = Command::new(env!("CARGO_BIN_EXE_ekstazi"));
    assert!(
        report
            .args(["report", "--html", "page.html"])
            .env_remove("EKSTAZI_STORE")
            .current_dir(&folder)
            .output()?
            .status
            .success()
    );

    let page = render(browser, folder.path(), "")?;
    assert!(page.contains("<td class=\"\">&lt;script&gt;alert(1)&lt;/script&gt;</td>"), "{page}");
    assert!(page.contains("&lt;img src=x") && page.contains("&lt;!--&lt;script") && !page.contains("<img"));
    assert!(page.contains("file rate.txt changed") && page.contains("20000 of 20000 tests"));
    assert!(page.contains("60.0 s of 2 min in the last 2 runs") && page.matches("<tr").count() < 100, "{page}");
    let found = render(browser, folder.path(), "#search=test1999+skipped")?;
    assert!(found.contains("11 of 20000 tests") && found.contains(">Test19999<"), "{found}");
    Ok(())
}

/// What people see of the page once its script has run.
fn render(browser: &Path, folder: &Path, fragment: &str) -> Result<String, Failed> {
    let mut command = Command::new(browser);
    command.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--dump-dom"]);
    command.args(["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    #[cfg(unix)]
    command.args((std::os::unix::fs::MetadataExt::uid(&folder.metadata()?) == 0).then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", folder.join("profile").display()));
    let output = command.arg(format!("file://{}{fragment}", folder.join("page.html").display())).output()?;
    let page = String::from_utf8(output.stdout)?;
    let main = page.split_once("<main>").and_then(|(_, rest)| rest.split_once("</main>"));
    Ok(main.ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?.0.to_owned())
}
