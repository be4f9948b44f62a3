package org.ekstazi.gradle;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.ekstazi.hook.Hook;
import org.gradle.api.tasks.testing.TestDescriptor;
import org.gradle.api.tasks.testing.TestListener;
import org.gradle.api.tasks.testing.TestResult;

/** The facts on how an execution went. Gradle's XML reports may be off, and give display names for classes. */
final class Results implements TestListener {
    private final List<Object[]> facts = new ArrayList<>();
    private final Set<String> failed = new HashSet<>();
    private final Set<String> reported = new HashSet<>();
    private long cases;

    @Override
    public void beforeSuite(TestDescriptor suite) {}

    @Override
    public void beforeTest(TestDescriptor test) {}

    @Override
    public synchronized void afterTest(TestDescriptor test, TestResult result) {
        cases++;
        for (TestDescriptor node = test; node != null; node = node.getParent()) {
            if (node.getClassName() != null && reported.add(node.getClassName())) {
                note("reported", node.getClassName());
            }
        }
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

    synchronized boolean isEmpty() {
        return cases == 0 && facts.isEmpty();
    }

    synchronized void note(Object... fact) {
        facts.add(fact);
    }

    synchronized void send(Hook hook) throws IOException {
        hook.send("cases", cases);
        for (Object[] fact : facts) {
            hook.send(fact);
        }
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
