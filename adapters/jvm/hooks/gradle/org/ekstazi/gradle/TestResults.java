package org.ekstazi.gradle;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.ekstazi.hook.Connection;
import org.gradle.api.tasks.testing.TestDescriptor;
import org.gradle.api.tasks.testing.TestListener;
import org.gradle.api.tasks.testing.TestResult;

/**
 * Collects an execution's results for the binary. Gradle's XML reports will not do: they may be off, and use display
 * names for classes.
 */
final class TestResults implements TestListener {
    private final List<Object[]> lines = new ArrayList<>();
    private final Set<String> failed = new HashSet<>();
    private final Set<String> reported = new HashSet<>();
    private long cases;
    private boolean isMuted;

    @Override
    public void beforeSuite(TestDescriptor suite) {}

    @Override
    public void beforeTest(TestDescriptor test) {}

    @Override
    public synchronized void afterTest(TestDescriptor test, TestResult result) {
        if (isMuted) {
            return;
        }
        cases++;
        String outermost = "";
        for (TestDescriptor node = test; node != null; node = node.getParent()) {
            outermost = node.getClassName() != null ? node.getClassName() : outermost;
            if (node.getClassName() != null && reported.add(node.getClassName())) {
                note("reported", node.getClassName());
            }
        }
        noteCase(test, outermost, result);
        String id = test.getClassName() + "#" + test.getName();
        if (result.getResultType() == TestResult.ResultType.FAILURE) {
            failed.add(id);
            noteFailure(id, test);
        } else if (result.getResultType() == TestResult.ResultType.SUCCESS && failed.contains(id)) {
            note("passed", id);
        }
    }

    @Override
    public synchronized void afterSuite(TestDescriptor suite, TestResult result) {
        if (!result.getExceptions().isEmpty()) {
            noteFailure(suite.getName(), suite);
        }
    }

    /** Ignores the events of cases that only stand in the reports. */
    synchronized void mute(boolean mutes) {
        isMuted = mutes;
    }

    synchronized boolean isEmpty() {
        return cases == 0 && lines.isEmpty();
    }

    synchronized void note(Object... line) {
        lines.add(line);
    }

    synchronized void send(Connection connection) throws IOException {
        connection.send("cases", cases);
        for (Object[] line : lines) {
            connection.send(line);
        }
    }

    private void noteCase(TestDescriptor test, String outermost, TestResult result) {
        Throwable thrown = result.getResultType() == TestResult.ResultType.FAILURE ? result.getException() : null;
        StringWriter details = new StringWriter();
        if (thrown != null) {
            thrown.printStackTrace(new PrintWriter(details));
        }
        note("case", outermost, test.getClassName() == null ? "" : test.getClassName(), test.getDisplayName(), test.getName(),
                result.getEndTime() - result.getStartTime(), result.getResultType(), thrown == null ? "" : thrown, details);
    }

    /** A test belongs to its own class, and to each suite around it. */
    private void noteFailure(String id, TestDescriptor test) {
        boolean hasClass = false;
        for (TestDescriptor node = test; node != null; node = node.getParent()) {
            if (node.getClassName() != null) {
                hasClass = true;
                note("failed", id, node.getClassName());
            }
        }
        if (!hasClass) {
            note("failed-outside");
        }
    }
}
