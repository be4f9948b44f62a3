using System;
using System.Collections.Generic;
using System.IO;
using System.Threading;

namespace Ekstazi;

/// <summary>
/// The object that the execution context carries. Nothing else refers to it, so it is alive only while a thread or task
/// has its context.
/// </summary>
internal sealed class Ticket(Context context)
{
    public Context Context { get; } = context;
}

/// <summary>
/// Finds the contexts that outlive their class. If a test class starts a thread that runs until the end, the classes
/// that ran at the same time get its dependencies too, since the thread may have worked for them.
/// </summary>
internal static class HeldContexts
{
    private const int PatienceMs = 1000;

    /// <summary>Reading the threads' states is not atomic, so this many readings in a row must find them idle.</summary>
    private const int IdleReadings = 3;

    private static readonly List<(Context Context, WeakReference<Ticket> Ticket)> tickets = [];
    private static readonly HashSet<Context> held = [];

    /// <summary>
    /// Keeps the fixtures in the framework's last execution context alive, and with them any background work that only
    /// they refer to.
    /// </summary>
    private static readonly List<ExecutionContext?> kept = [];

    /// <summary>The caller holds <see cref="Contexts.Sync"/>.</summary>
    public static void Watch(Ticket ticket) => tickets.Add((ticket.Context, new(ticket)));

    /// <summary>
    /// Logs the contexts that are still alive when the framework finishes, since the host may be killed from then on.
    /// This finds too many: continuations run inline, so this thread's own stack holds the last class's context, and
    /// other threads may still be returning.
    /// </summary>
    public static void ReportHeld()
    {
        if (!Contexts.UnitsOverlapped) return;
        var executionContext = Contexts.Leave();
        var found = Alive();
        lock (Contexts.Sync)
        {
            kept.Add(executionContext);
            foreach (var context in found)
            {
                if (held.Add(context)) Native.Log("held", Native.Text(context.Id));
            }
        }
    }

    /// <summary>
    /// Logs the held contexts that are gone once the test platform has finished too. It is called from a stack that no
    /// test class was on.
    /// </summary>
    public static void ReportFreed()
    {
        List<Context> suspects;
        lock (Contexts.Sync)
        {
            suspects = [.. held];
            held.Clear();
        }
        if (suspects.Count == 0) return;
        var found = Alive();
        if (suspects.Exists(found.Contains))
        {
            AwaitIdleThreads();
            found = Alive();
        }
        foreach (var context in suspects)
        {
            if (!found.Contains(context)) Native.Log("freed", Native.Text(context.Id));
        }
    }

    private static HashSet<Context> Alive()
    {
        GC.Collect();
        HashSet<Context> found = [];
        lock (Contexts.Sync)
        {
            foreach (var (context, ticket) in tickets)
            {
                if (ticket.TryGetTarget(out _)) found.Add(context);
            }
        }
        return found;
    }

    /// <summary>
    /// Waits until the other threads are idle. A thread that waits for a core counts as running, so a loaded machine
    /// gets more time.
    /// </summary>
    private static void AwaitIdleThreads()
    {
        var end = Environment.TickCount64 + PatienceMs;
        for (var quiet = 0; quiet < IdleReadings && Environment.TickCount64 < end; Thread.Sleep(2))
        {
            quiet = Recorder.WithoutHooks(RunningThreads) > 1 ? 0 : quiet + 1;
        }
    }

    /// <summary>The number of running threads, including this one.</summary>
    private static int RunningThreads()
    {
        var count = 0;
        try
        {
            foreach (var thread in Directory.GetDirectories("/proc/self/task"))
            {
                var status = File.ReadAllText(thread + "/stat");
                if (status.AsSpan(status.LastIndexOf(')') + 1) is [' ', 'R' or 'D', ..]) count++;
            }
            return count;
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            // A thread has just ended.
            return int.MaxValue;
        }
    }
}
