using System;
using System.Collections.Generic;
using System.IO;
using System.Threading;

namespace Ekstazi;

/// <summary>What the execution context carries. Nothing else keeps it alive.</summary>
internal sealed class Ticket(Scope scope)
{
    public Scope Scope { get; } = scope;
}

/// <summary>Finds the contexts that outlive their class. Each belongs to a worker, which may have served the classes beside it.</summary>
internal static class Workers
{
    private const int PatienceMs = 1000;

    /// <summary>One look at the threads is not atomic, so it takes this many in a row.</summary>
    private const int QuietLooks = 3;

    private static readonly List<(Scope Scope, WeakReference<Ticket> Ticket)> tickets = [];
    private static readonly HashSet<Scope> held = [];

    /// <summary>Keeps the fixtures of the framework's last context alive, and so the workers that only they lead to.</summary>
    private static readonly List<ExecutionContext?> kept = [];

    /// <summary>The caller holds <see cref="Scopes.Turn"/>.</summary>
    public static void Watch(Ticket ticket) => tickets.Add((ticket.Scope, new(ticket)));

    /// <summary>
    /// The framework has finished, and the host may be killed from now on. This names too many: continuations run
    /// inline, so the stack of this very thread holds the last class's context, and others may still be returning.
    /// </summary>
    public static void ReportHeld()
    {
        if (!Scopes.UnitsOverlapped) return;
        var context = Scopes.Leave();
        var found = Alive();
        lock (Scopes.Turn)
        {
            kept.Add(context);
            foreach (var scope in found)
            {
                if (held.Add(scope)) Native.Log("held", Native.Text(scope.Id));
            }
        }
    }

    /// <summary>The test platform is done too, and calls from a stack that no class was on.</summary>
    public static void ReportFreed()
    {
        List<Scope> suspects;
        lock (Scopes.Turn)
        {
            suspects = [.. held];
            held.Clear();
        }
        if (suspects.Count == 0) return;
        var found = Alive();
        if (suspects.Exists(found.Contains))
        {
            AwaitRest();
            found = Alive();
        }
        foreach (var scope in suspects)
        {
            if (!found.Contains(scope)) Native.Log("freed", Native.Text(scope.Id));
        }
    }

    private static HashSet<Scope> Alive()
    {
        GC.Collect();
        HashSet<Scope> found = [];
        lock (Scopes.Turn)
        {
            foreach (var (scope, ticket) in tickets)
            {
                if (ticket.TryGetTarget(out _)) found.Add(scope);
            }
        }
        return found;
    }

    /// <summary>A thread that waits for a core counts as running, so a loaded machine gets the time that it needs.</summary>
    private static void AwaitRest()
    {
        var end = Environment.TickCount64 + PatienceMs;
        for (var quiet = 0; quiet < QuietLooks && Environment.TickCount64 < end; Thread.Sleep(2))
        {
            quiet = Recorder.Unseen(RunningThreads) > 1 ? 0 : quiet + 1;
        }
    }

    /// <summary>This thread is one of them.</summary>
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
