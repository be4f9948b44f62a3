package org.ekstazi.maven;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.maven.execution.MojoExecutionEvent;
import org.ekstazi.hook.Connection;
import org.ekstazi.hook.Reflection;

/**
 * One execution of tests: it sends the request and applies the commands before the mojo starts, and sends the results
 * afterwards.
 */
final class Execution {
    private final MojoExecutionEvent event;
    private final Surefire surefire;
    private final ResultChecks resultChecks;
    private final Map<String, List<String>> commands = new HashMap<>();

    private Process process;
    private Connection connection;
    private MojoLog log;
    private String checksum;
    private Set<String> scanned;
    private TestSearch search;
    private boolean agentStarted;
    private boolean mustSearch;

    Execution(MojoExecutionEvent event, ResultChecks resultChecks) {
        this.event = event;
        this.surefire = new Surefire(event.getMojo());
        this.resultChecks = resultChecks;
    }

    void begin(HookLauncher launcher, CoverageGates gates) throws IOException, ReflectiveOperationException {
        if (surefire.isSkipped()) {
            return;
        }
        process = launcher.start(event);
        connection = new Connection(process, "maven");
        try {
            sendRequest(gates);
            for (String[] command : connection.ask("select", "go")) {
                commands.computeIfAbsent(command[0], kind -> new ArrayList<>()).add(command[command.length - 1]);
            }
        } catch (IOException failure) {
            Connection broken = connection;
            connection = null;
            broken.close();
            throw failure;
        }
        applyCommands();
    }

    void end(Throwable thrown) throws IOException {
        if (connection == null) {
            return;
        }
        try (Connection closing = connection) {
            if (agentStarted) {
                stopAgent();
            }
            if (thrown != null) {
                closing.send("thrown", thrown.getMessage() == null ? thrown : thrown.getMessage());
            } else if (log != null && log.lastError != null) {
                closing.send("logged", log.lastError);
            }
            mustSearch = closing.ask("finish", "done").stream().anyMatch(command -> command[0].equals("look-for-tests"));
        }
        // Under a plain command the process now prints its summary, which must come before the build's next lines.
        try {
            process.waitFor();
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
        }
    }

    /**
     * Whether the build requires a test in this execution, and no shard has one. For Failsafe, `verify` checks that
     * later.
     */
    boolean lacksTests() throws IOException, ReflectiveOperationException {
        if (mustSearch && surefire.isFailsafe()) {
            resultChecks.searches.computeIfAbsent(Names.module(event.getProject()), module -> new ArrayList<>()).add(search);
            return false;
        }
        return mustSearch && search.mayRequireTests() && !search.findsTests();
    }

    private void sendRequest(CoverageGates gates) throws IOException {
        Request request = new Request(connection, event, surefire);
        request.sendIdentity();
        try {
            for (Object[] gate : gates.lines(event.getSession())) {
                connection.send(gate);
            }
            log = MojoLog.install(surefire.mojo);
            log.muted = true;
            try {
                // Choosing a toolchain sets a variable, and only through that variable does the toolchain enter the
                // checksum.
                surefire.chooseJvm();
                checksum = "ekstazi:" + surefire.configurationChecksum();
                if (surefire.context().containsKey(checksum)) {
                    connection.send("repeated");
                }
                scanned = request.sendDetails();
                search = new TestSearch(surefire, log, event.getProject());
            } finally {
                log.muted = false;
                surefire.forgetForkCount();
            }
        } catch (Exception | LinkageError failure) {
            connection.send("unreadable", Reflection.describe(failure));
        }
    }

    private void applyCommands() throws IOException, ReflectiveOperationException {
        String module = Names.module(event.getProject());
        boolean failsafe = surefire.isFailsafe();
        if (commands.containsKey("skip-execution")) {
            Reflection.set(surefire.mojo, "skip", true);
        }
        if (failsafe && commands.containsKey("skip-verification")) {
            resultChecks.skippedVerifications.add(module);
        }
        if (commands.containsKey("remember")) {
            surefire.context().put(checksum, checksum);
        }
        for (String arguments : commands("arguments")) {
            surefire.prependArguments(arguments);
        }
        boolean skips = commands.containsKey("skip") || commands.containsKey("skip-methods");
        if (!skips || hideSkippedClasses(module, failsafe)) {
            resultChecks.skippedGates.addAll(commands("skip-gate"));
        }
        if (commands.containsKey("next")) {
            orderClasses();
        }
        for (String instructionsFile : commands("start-agent")) {
            startAgent(instructionsFile);
        }
    }

    private boolean hideSkippedClasses(String module, boolean failsafe) throws IOException {
        log.muted = true;
        try {
            surefire.allowNoTests();
            if (failsafe) {
                surefire.removeStaleSummary(event.getSession().getRequest().getStartTime().getTime());
                resultChecks.partialExecutions.merge(module, 1, Integer::sum);
                resultChecks.optionalSummaries.add(ResultChecks.normalised(surefire.summary()));
            }
            surefire.hide(new HashSet<>(commands("skip")), scanned);
            return true;
        } catch (Exception | LinkageError failure) {
            connection.send("not-skipped", Reflection.describe(failure));
            return false;
        } finally {
            log.muted = false;
        }
    }

    private void orderClasses() throws IOException {
        log.muted = true;
        try {
            surefire.order(commands("next"));
        } catch (Exception | LinkageError failure) {
            connection.send("not-ordered", Reflection.describe(failure));
        } finally {
            log.muted = false;
        }
    }

    private void startAgent(String instructionsFile) throws IOException {
        try {
            agentStarted = DormantAgent.start(instructionsFile);
            if (!agentStarted) {
                connection.send("not-recorded", "another module's tests were running in Maven's own JVM");
            }
        } catch (ReflectiveOperationException | LinkageError failure) {
            connection.send("not-recorded", "the agent did not start: " + Reflection.describe(failure));
        }
    }

    private void stopAgent() throws IOException {
        try {
            DormantAgent.stop();
        } catch (ReflectiveOperationException | LinkageError failure) {
            connection.send("not-recorded", "the agent did not stop: " + Reflection.describe(failure));
        }
    }

    List<String> commands(String kind) {
        return commands.getOrDefault(kind, new ArrayList<>());
    }
}
