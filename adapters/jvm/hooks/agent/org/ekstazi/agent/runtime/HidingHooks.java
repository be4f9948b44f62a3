package org.ekstazi.agent.runtime;

import com.sun.management.ThreadMXBean;

/**
 * Hides the agent's own work from the means by which a test can observe the JVM: mocks, a security manager, the count
 * of allocated bytes, and the garbage collector. No record relies on these hooks.
 */
public final class HidingHooks {
    private static final long NOT_COUNTED = -1;

    private static boolean hasSecurityManager = System.getSecurityManager() != null;

    private HidingHooks() {}

    /** Whether Mockito must pass a call on to the real method or constructor, without recording it. */
    public static boolean hidesFromMocks() {
        return ThreadState.isMuted();
    }

    public static void securityManagerSet() {
        hasSecurityManager = true;
    }

    /** Whether the JDK must act as if it had no security manager. */
    public static boolean hidesFromSecurityManager() {
        return hasSecurityManager && ThreadState.isMuted();
    }

    /** A thread ends. The agent must drop its reference to the thread, which keeps its context class loader alive. */
    public static void threadEnds() {
        ThreadState.releaseBusiest();
    }

    /**
     * Corrects the JDK's count of a thread's allocated bytes. The agent's part is known only when a thread asks about
     * itself.
     */
    public static long allocatedBy(long bytes, Object counter, long threadId) {
        return threadId == Thread.currentThread().getId() ? allocated(bytes, counter) : bytes;
    }

    /**
     * The same for several threads. For a single thread the JDK calls another hooked method, which has corrected the
     * count.
     */
    public static long[] allocatedByEach(long[] bytes, Object counter, Object threadIds) {
        for (int i = 0; bytes.length > 1 && i < bytes.length; i++) {
            bytes[i] = allocatedBy(bytes[i], counter, ((long[]) threadIds)[i]);
        }
        return bytes;
    }

    /** The bytes that this thread has allocated, without those of the agent since the thread first asked. */
    public static long allocated(long bytes, Object counter) {
        if (bytes < 0 || Recorder.instructions == null) {
            return bytes;
        }
        ThreadState threadState = ThreadState.current();
        long visible = bytes - threadState.hiddenBytes;
        if (threadState.allocationCounter == null) {
            threadState.allocationCounter = counter;
            hideAllocationsSince(threadState, visible);
        }
        return visible;
    }

    /**
     * This thread's count of allocated bytes, to be passed to {@link #hideAllocationsSince}. Such pairs of calls may
     * nest.
     */
    public static long allocations(ThreadState threadState) {
        Object counter = threadState.allocationCounter;
        return counter == null ? NOT_COUNTED : ((ThreadMXBean) counter).getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    public static void hideAllocationsSince(ThreadState threadState, long before) {
        long now = before < 0 ? NOT_COUNTED : allocations(threadState);
        if (now >= 0) {
            threadState.hiddenBytes += now - before;
        }
    }
}
