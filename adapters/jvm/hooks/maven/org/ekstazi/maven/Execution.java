package org.ekstazi.maven;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.maven.execution.MojoExecutionEvent;
import org.ekstazi.hook.Hook;

/** The conversation about one execution of tests, from before its mojo starts until it has ended. */
final class Execution {
    private final MojoExecutionEvent event;
    private final Surefire surefire;
    private final LaterChecks laterChecks;
    private final Map<String, List<String>> replies = new HashMap<>();

    private Process process;
    private Hook hook;
    private MojoLog log;
    private String checksum;
    private Set<String> scanned;
    private TestSearch search;
    private boolean agentStarted;
    private boolean mustSearch;

    Execution(MojoExecutionEvent event, LaterChecks laterChecks) {
        this.event = event;
        this.surefire = new Surefire(event.getMojo());
        this.laterChecks = laterChecks;
    }

    void begin(Launcher launcher, CoverageGates gates) throws IOException, ReflectiveOperationException {
        if (surefire.isSkipped()) {
            return;
        }
        process = launcher.start(event);
        hook = new Hook(process, "maven");
        try {
            sendFacts(gates);
            for (String[] reply : hook.ask("select", "go")) {
                replies.computeIfAbsent(reply[0], kind -> new ArrayList<>()).add(reply[reply.length - 1]);
            }
        } catch (IOException failure) {
            Hook broken = hook;
            hook = null;
            broken.close();
            throw failure;
        }
        obey();
    }

    void end(Throwable thrown) throws IOException {
        if (hook == null) {
            return;
        }
        try (Hook closing = hook) {
            if (agentStarted) {
                stopAgent();
            }
            if (thrown != null) {
                closing.send("thrown", thrown.getMessage() == null ? thrown : thrown.getMessage());
            } else if (log != null && log.lastError != null) {
                closing.send("logged", log.lastError);
            }
            mustSearch = closing.ask("finish", "done").stream().anyMatch(reply -> reply[0].equals("look-for-tests"));
        }
        // Under a plain command its summary follows, which belongs before the build's next lines.
        try {
            process.waitFor();
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
        }
    }

    /** Whether the build demands a test of this execution, and no shard has one. Failsafe leaves that to `verify`. */
    boolean lacksTests() throws IOException, ReflectiveOperationException {
        if (mustSearch && surefire.isFailsafe()) {
            laterChecks.searches.computeIfAbsent(Names.module(event.getProject()), module -> new ArrayList<>()).add(search);
            return false;
        }
        return mustSearch && search.mayDemandTests() && !search.findsTests();
    }

    private void sendFacts(CoverageGates gates) throws IOException {
        Facts facts = new Facts(hook, event, surefire);
        facts.sendIdentity();
        try {
            for (Object[] gate : gates.facts(event.getSession())) {
                hook.send(gate);
            }
            log = MojoLog.install(surefire.mojo);
            log.muted = true;
            try {
                // A toolchain enters the checksum only through the variable that choosing it sets.
                surefire.chooseJvm();
                checksum = "ekstazi:" + surefire.configurationChecksum();
                if (surefire.context().containsKey(checksum)) {
                    hook.send("repeated");
                }
                scanned = facts.sendDetails();
                search = new TestSearch(surefire, log, event.getProject());
            } finally {
                log.muted = false;
                surefire.forgetForkCount();
            }
        } catch (Exception | LinkageError failure) {
            hook.send("unreadable", Members.describe(failure));
        }
    }

    private void obey() throws IOException, ReflectiveOperationException {
        String module = Names.module(event.getProject());
        boolean failsafe = surefire.isFailsafe();
        if (replies.containsKey("skip-execution")) {
            Members.set(surefire.mojo, "skip", true);
        }
        if (failsafe && replies.containsKey("skip-verification")) {
            laterChecks.skippedVerifications.add(module);
        }
        if (replies.containsKey("remember")) {
            surefire.context().put(checksum, checksum);
        }
        for (String arguments : replies("arguments")) {
            surefire.prependArguments(arguments);
        }
        boolean skips = replies.containsKey("skip") || replies.containsKey("skip-methods");
        if (!skips || hideSkippedClasses(module, failsafe)) {
            laterChecks.skippedGates.addAll(replies("skip-gate"));
        }
        if (replies.containsKey("next")) {
            orderClasses();
        }
        for (String planFile : replies("start-agent")) {
            startAgent(planFile);
        }
    }

    private boolean hideSkippedClasses(String module, boolean failsafe) throws IOException {
        log.muted = true;
        try {
            surefire.allowNoTests();
            if (failsafe) {
                surefire.removeStaleSummary(event.getSession().getRequest().getStartTime().getTime());
                laterChecks.partialExecutions.merge(module, 1, Integer::sum);
                laterChecks.optionalSummaries.add(LaterChecks.plain(surefire.summary()));
            }
            surefire.hide(new HashSet<>(replies("skip")), scanned);
            return true;
        } catch (Exception | LinkageError failure) {
            hook.send("not-skipped", Members.describe(failure));
            return false;
        } finally {
            log.muted = false;
        }
    }

    private void orderClasses() throws IOException {
        log.muted = true;
        try {
            surefire.order(replies("next"));
        } catch (Exception | LinkageError failure) {
            hook.send("not-ordered", Members.describe(failure));
        } finally {
            log.muted = false;
        }
    }

    private void startAgent(String planFile) throws IOException {
        try {
            agentStarted = DormantAgent.start(planFile);
            if (!agentStarted) {
                hook.send("not-recorded", "another module's tests were running in Maven's own JVM");
            }
        } catch (ReflectiveOperationException | LinkageError failure) {
            hook.send("not-recorded", "the agent did not start: " + Members.describe(failure));
        }
    }

    private void stopAgent() throws IOException {
        try {
            DormantAgent.stop();
        } catch (ReflectiveOperationException | LinkageError failure) {
            hook.send("not-recorded", "the agent did not stop: " + Members.describe(failure));
        }
    }

    List<String> replies(String kind) {
        return replies.getOrDefault(kind, new ArrayList<>());
    }
}
