using System;
using System.Collections.Generic;
using System.Threading;

namespace Ekstazi;

/// <summary>Opens and closes contexts, and carries the current one across <c>await</c> and the thread pool.</summary>
internal static class Contexts
{
    /// <summary>The lock for all the recorder's state except the hit times. No code of the project runs under it.</summary>
    public static readonly object Sync = new();

    private static readonly List<Context> open = [];
    private static readonly AsyncLocal<Ticket?> flow = new(change =>
    {
        using var hidden = Allocations.Hide();
        Probes.Current = change.CurrentValue?.Context;
        Native.SetContext(change.CurrentValue?.Context.Id ?? 0);
    });

    private static int count;
    private static long idleSince;

    public static Context Ambient { get; } = new(count++, ContextKind.Ambient, null);

    public static Context Global { get; } = new(count++, ContextKind.Global, null);

    public static bool UnitsOverlapped { get; private set; }

    /// <summary>The context that this thread's work counts for.</summary>
    public static Context Live => Probes.Current is { IsClosed: false } context ? context : Ambient;

    /// <summary>The contexts that may be running code. A context with an open child is not among them.</summary>
    public static List<Context> Active() => open.Count == 0 ? [Global, Ambient] : open.FindAll(context => context.OpenChildren == 0);

    /// <summary>Whether each active context has run a method. Hot code calls this, so it must not allocate.</summary>
    public static bool HaveAllRun(int method)
    {
        foreach (var context in open)
        {
            if (context.OpenChildren == 0 && !context.HitTimes.Has(method)) return false;
        }
        return open.Count > 0 || (Global.HitTimes.Has(method) && Ambient.HitTimes.Has(method));
    }

    public static Context Open(ContextKind kind, string name, Context? parent = null)
    {
        lock (Sync)
        {
            HotMethods.TurnAllOn();
            if (open.Count == 0) FlushIdleWork();
            var context = new Context(count++, kind, parent);
            UnitsOverlapped = UnitsOverlapped || (context.IsOfTests && open.Exists(other => other.IsOfTests && other != parent));
            open.Add(context);
            if (parent != null) parent.OpenChildren++;
            var word = kind switch { ContextKind.Unit => "unit", ContextKind.Class => "class", ContextKind.Group => "group", _ => "type" };
            Native.Log("open", Native.Text(context.Id), Native.Text(Environment.TickCount64), word, Native.Text(parent?.Id ?? 0), name);
            return context;
        }
    }

    /// <summary>Makes a context the current one for this flow of control.</summary>
    public static void Enter(Context context)
    {
        if (Probes.Current == context) return;
        var ticket = new Ticket(context);
        lock (Sync)
        {
            if (context.IsOfTests) HeldContexts.Watch(ticket);
            if (context.Kind != ContextKind.Unit) HotMethods.TurnAllOn();
        }
        flow.Value = ticket;
    }

    public static void Close(Context? context)
    {
        lock (Sync)
        {
            if (context is not { IsClosed: false }) return;
            HotMethods.TurnAllOn();
            Flush(context);
            var times = context.HitTimes;
            (context.HitTimes, context.IsClosed) = (Ambient.HitTimes, true);
            times.Release();
            context.Credited.Clear();
            context.LoggedInputs.Clear();
            context.Questions = null;
            open.Remove(context);
            if (context.Parent != null) context.Parent.OpenChildren--;
            if (open.Count == 0) idleSince = Probes.Tick();
            Native.Log("close", Native.Text(context.Id), Native.Text(Environment.TickCount64));
        }
    }

    /// <summary>Writes out all that is known. A host may be killed as soon as its framework has finished.</summary>
    public static void FlushShared()
    {
        lock (Sync)
        {
            HotMethods.TurnAllOn();
            if (open.Count == 0) FlushIdleWork();
            BuilderCalls.CloseAll(Ambient);
            BuilderCalls.CloseAll(Global);
            List<int> methods = [.. Global.Credited.Keys];
            Global.HitTimes.Collect(0, methods);
            Native.Log("code", Global.Id, methods);
        }
    }

    /// <summary>A process that only lists the cases leaves the discovery of its last type open.</summary>
    public static void FlushAtExit()
    {
        lock (Sync) open.FindAll(context => context.Kind == ContextKind.Type).ForEach(Close);
        FlushShared();
        HeldContexts.ReportFreed();
    }

    /// <summary>
    /// Takes this thread out of its context, as after the framework has finished, and returns the remaining execution
    /// context.
    /// </summary>
    public static ExecutionContext? Leave()
    {
        flow.Value = null;
        return ExecutionContext.Capture();
    }

    private static void Flush(Context context)
    {
        BuilderCalls.CloseAll(context);
        List<int> methods = [];
        context.HitTimes.Collect(0, methods);
        Native.Log("code", context.Id, methods);
        methods.Clear();
        context.CollectAmbient(0, methods);
        Native.Log("loose", context.Id, methods);
        Native.Log("maybe", context.Id, [.. context.Credited.Keys]);
    }

    private static void FlushIdleWork()
    {
        List<int> methods = [];
        Ambient.HitTimes.Collect(idleSince, methods);
        Native.Log("code", Global.Id, methods);
        idleSince = Probes.Tick();
    }
}
