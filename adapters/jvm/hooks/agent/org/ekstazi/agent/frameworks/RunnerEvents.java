package org.ekstazi.agent.frameworks;

import java.util.ArrayList;
import java.util.List;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;

/** What the hooks of all test frameworks share: each thread's stack of open units, and the reporting of failures. */
public final class RunnerEvents {
    /**
     * On a thread's unit stack, marks a run that a test started itself. Its outcomes are ignored, since that test
     * checks them.
     */
    static final String NESTED_RUN = " ";

    /**
     * Whether the JUnit Platform reports the outcomes. The hooks of the frameworks below it then only mark boundaries.
     */
    static volatile boolean onPlatform;

    /** For each hooked method that a thread is in, the unit that the method opened, {@link #NESTED_RUN} or null. */
    private static final ThreadLocal<List<String>> UNIT_STACKS = new ThreadLocal<>();

    private RunnerEvents() {}

    /** The innermost hooked method of this thread exits, which closes the unit that it opened. */
    public static void leave() {
        List<String> unitStack = unitStack();
        String unit = unitStack.isEmpty() ? null : unitStack.remove(unitStack.size() - 1);
        if (unit != null && !unit.equals(NESTED_RUN) && !TestMethods.leave(unit)) {
            Recorder.end(unit);
        }
    }

    public static void reset() {
        onPlatform = false;
        TestMethods.reset();
        JupiterMethods.reset();
    }

    /** Whether this class is deferred. Null stands for a class that is not a unit, which always starts. */
    static boolean defers(String unit) {
        Instructions instructions = Recorder.instructions;
        return unit != null && instructions != null && instructions.admission.defers(unit, unit);
    }

    /** Reports a failure in this class or, for null, outside any class. */
    static void fail(String unit) {
        Recorder.writeNow(unit == null ? new String[] {"fail"} : new String[] {"fail", TestMethods.failingUnit(unit)});
        Instructions instructions = Recorder.instructions;
        if (instructions != null && unit != null) {
            instructions.admission.admitRetry(unit);
        }
    }

    /** Tells the admission check of a failure that the build is sure to count. */
    static void stop() {
        Instructions instructions = Recorder.instructions;
        if (instructions != null) {
            instructions.admission.stop();
        }
    }

    /** A hooked method starts. It opens the unit, unless the unit is null or the thread is already inside a unit. */
    static void enter(String verb, String unit) {
        open(verb, ownUnit() == null ? unit : null);
    }

    /** A hooked method starts. It opens the unit, unless the unit is null. */
    static void open(String verb, String unit) {
        boolean opens = unit != null && Recorder.instructions != null;
        unitStack().add(opens ? unit : null);
        if (opens) {
            Recorder.begin(verb, unit);
        }
    }

    static List<String> unitStack() {
        if (UNIT_STACKS.get() == null) {
            UNIT_STACKS.set(new ArrayList<String>());
        }
        return UNIT_STACKS.get();
    }

    /** The unit that this thread has opened, or null. */
    static String ownUnit() {
        for (String unit : unitStack()) {
            if (unit != null) {
                return unit;
            }
        }
        return null;
    }

    /** The unit of a class or a class name, or null. */
    static String unitOf(Object type) {
        Instructions instructions = Recorder.instructions;
        return instructions == null || type == null ? null : instructions.unit(type instanceof Class ? ((Class<?>) type).getName() : type.toString());
    }
}
