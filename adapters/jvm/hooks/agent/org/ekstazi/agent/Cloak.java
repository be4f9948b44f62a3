package org.ekstazi.agent;

import com.sun.management.ThreadMXBean;

/**
 * Hides the agent's own work from what a test can watch the JVM with: mocks, a security manager, the count of allocated
 * bytes, and the garbage collector. No record relies on these hooks.
 */
public final class Cloak {
    private static final long NOT_COUNTED = -1;

    private static boolean hasSecurityManager = System.getSecurityManager() != null;

    private Cloak() {}

    /** Whether Mockito must let a call through to the real method or constructor, and not note it. */
    public static boolean hidesFromMocks() {
        return Strand.isMuted();
    }

    public static void securityManagerSet() {
        hasSecurityManager = true;
    }

    /** Whether the JDK must act as if it had no security manager. */
    public static boolean hidesFromSecurityManager() {
        return hasSecurityManager && Strand.isMuted();
    }

    /** A thread ends. It holds its context class loader, so the agent must let go of it. */
    public static void threadEnds() {
        Strand.releaseBusiest();
    }

    /** The bytes that a thread has allocated. The agent's share is known only where the thread asks for itself. */
    public static long allocatedBy(long bytes, Object counter, long threadId) {
        return threadId == Thread.currentThread().getId() ? allocated(bytes, counter) : bytes;
    }

    /** The same for several threads. For a single one, the JDK lets one of the two methods call the other. */
    public static long[] allocatedByEach(long[] bytes, Object counter, Object threadIds) {
        for (int i = 0; bytes.length > 1 && i < bytes.length; i++) {
            bytes[i] = allocatedBy(bytes[i], counter, ((long[]) threadIds)[i]);
        }
        return bytes;
    }

    /** The bytes that this thread has allocated, without those of the agent since the thread first asked. */
    public static long allocated(long bytes, Object counter) {
        if (bytes < 0 || Recorder.plan == null) {
            return bytes;
        }
        Strand strand = Strand.current();
        long visible = bytes - strand.hiddenBytes;
        if (strand.allocationCounter == null) {
            strand.allocationCounter = counter;
            hideAllocationsSince(strand, visible);
        }
        return visible;
    }

    /** The count to which {@link #hideAllocationsSince} goes back. Such pairs may nest. */
    static long allocations(Strand strand) {
        Object counter = strand.allocationCounter;
        return counter == null ? NOT_COUNTED : ((ThreadMXBean) counter).getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static void hideAllocationsSince(Strand strand, long before) {
        long now = before < 0 ? NOT_COUNTED : allocations(strand);
        if (now >= 0) {
            strand.hiddenBytes += now - before;
        }
    }
}
