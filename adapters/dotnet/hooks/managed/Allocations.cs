using System;
using System.Threading;

namespace Ekstazi;

/// <summary>
/// Keeps what the recorder allocates out of the counters that tests read. Each part of a probe or a hook that may
/// allocate runs inside a <see cref="Hide"/>, and the profiler sends calls of the counters here.
/// </summary>
internal readonly unsafe ref struct Allocations(long start)
{
    private static long hiddenInAllThreads;
    private static long lastTotal;

    /// <summary>Hides what this thread allocates until the result is disposed of. Calls may be nested.</summary>
    public static Allocations Hide() => new(Visible());

    /// <summary>Replaces <see cref="GC.GetAllocatedBytesForCurrentThread"/>.</summary>
    public static long OfThread()
    {
        // The runtime allocates a thread's static fields at their first use. Use them now, so that a later probe does
        // not allocate.
        using (Hide()) Probes.UseThreadFields();
        return Visible();
    }

    /// <summary>Replaces <see cref="GC.GetTotalAllocatedBytes"/>. Like the original, it never goes down.</summary>
    public static long OfProcess(bool precise)
    {
        _ = OfThread();
        var total = GC.GetTotalAllocatedBytes(precise) - Volatile.Read(ref hiddenInAllThreads);
        if (precise) return total;
        var last = Volatile.Read(ref lastTotal);
        if (total > last) Interlocked.CompareExchange(ref lastTotal, total, last);
        return Math.Max(total, last);
    }

    public void Dispose()
    {
        var bytes = Visible() - start;
        if (bytes == 0) return;
        Native.AddHiddenBytes(bytes);
        Interlocked.Add(ref hiddenInAllThreads, bytes);
    }

    private static long Visible() => GC.GetAllocatedBytesForCurrentThread() - Native.AddHiddenBytes(0);
}
