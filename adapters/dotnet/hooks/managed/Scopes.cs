using System;
using System.Collections.Generic;
using System.Threading;

namespace Ekstazi;

/// <summary>Opens and closes scopes, and carries the current one across <c>await</c> and the thread pool.</summary>
internal static class Scopes
{
    /// <summary>Guards all the recorder's state but the stamps. No code of the project runs under it.</summary>
    public static readonly object Turn = new();

    private static readonly List<Scope> open = [];
    private static readonly AsyncLocal<Ticket?> flow = new(change =>
    {
        using var hidden = Allocations.Hide();
        Probes.Current = change.CurrentValue?.Scope;
        Native.SetScope(change.CurrentValue?.Scope.Id ?? 0);
    });

    private static int count;
    private static long idleSince;

    public static Scope Ambient { get; } = new(count++, ScopeKind.Ambient, null);

    public static Scope Around { get; } = new(count++, ScopeKind.Around, null);

    public static bool UnitsOverlapped { get; private set; }

    /// <summary>The scope that this thread's work counts for.</summary>
    public static Scope Live => Probes.Current is { IsClosed: false } scope ? scope : Ambient;

    /// <summary>The scopes that may be at work. A group is not while one of its classes is.</summary>
    public static List<Scope> Working() => open.Count == 0 ? [Around, Ambient] : open.FindAll(scope => scope.OpenChildren == 0);

    /// <summary>Whether each scope that may be at work has run a method. Hot code asks this, so it allocates nothing.</summary>
    public static bool HaveAllRun(int method)
    {
        foreach (var scope in open)
        {
            if (scope.OpenChildren == 0 && !scope.Stamps.Has(method)) return false;
        }
        return open.Count > 0 || (Around.Stamps.Has(method) && Ambient.Stamps.Has(method));
    }

    public static Scope Open(ScopeKind kind, string name, Scope? parent = null)
    {
        lock (Turn)
        {
            Gates.Reopen();
            if (open.Count == 0) FlushIdleWork();
            var scope = new Scope(count++, kind, parent);
            UnitsOverlapped = UnitsOverlapped || (scope.IsOfTests && open.Exists(other => other.IsOfTests && other != parent));
            open.Add(scope);
            if (parent != null) parent.OpenChildren++;
            var word = kind switch { ScopeKind.Unit => "unit", ScopeKind.Class => "class", ScopeKind.Group => "group", _ => "type" };
            Native.Log("open", Native.Text(scope.Id), Native.Text(Environment.TickCount64), word, Native.Text(parent?.Id ?? 0), name);
            return scope;
        }
    }

    /// <summary>Makes a scope the current one for this flow of control.</summary>
    public static void Enter(Scope scope)
    {
        if (Probes.Current == scope) return;
        var ticket = new Ticket(scope);
        lock (Turn)
        {
            if (scope.IsOfTests) Workers.Watch(ticket);
            if (scope.Kind != ScopeKind.Unit) Gates.Reopen();
        }
        flow.Value = ticket;
    }

    public static void Close(Scope? scope)
    {
        lock (Turn)
        {
            if (scope is not { IsClosed: false }) return;
            Gates.Reopen();
            Flush(scope);
            var stamps = scope.Stamps;
            (scope.Stamps, scope.IsClosed) = (Ambient.Stamps, true);
            stamps.Release();
            scope.Credited.Clear();
            scope.Told.Clear();
            scope.Reflected = null;
            open.Remove(scope);
            if (scope.Parent != null) scope.Parent.OpenChildren--;
            if (open.Count == 0) idleSince = Probes.Tick();
            Native.Log("close", Native.Text(scope.Id), Native.Text(Environment.TickCount64));
        }
    }

    /// <summary>Writes out all that is known. A host may be killed as soon as its framework has finished.</summary>
    public static void FlushShared()
    {
        lock (Turn)
        {
            Gates.Reopen();
            if (open.Count == 0) FlushIdleWork();
            Windows.CloseAll(Ambient);
            Windows.CloseAll(Around);
            List<int> methods = [.. Around.Credited.Keys];
            Around.Stamps.Collect(0, methods);
            Native.Log("code", Around.Id, methods);
        }
    }

    /// <summary>A process that only lists the cases leaves the discovery of its last type open.</summary>
    public static void FlushAtExit()
    {
        lock (Turn) open.FindAll(scope => scope.Kind == ScopeKind.Type).ForEach(Close);
        FlushShared();
        Workers.ReportFreed();
    }

    /// <summary>The framework has finished. This takes its thread out of the last scope, and gives the rest of its context.</summary>
    public static ExecutionContext? Leave()
    {
        flow.Value = null;
        return ExecutionContext.Capture();
    }

    private static void Flush(Scope scope)
    {
        Windows.CloseAll(scope);
        List<int> methods = [];
        scope.Stamps.Collect(0, methods);
        Native.Log("code", scope.Id, methods);
        methods.Clear();
        scope.CollectLoose(0, methods);
        Native.Log("loose", scope.Id, methods);
        Native.Log("maybe", scope.Id, [.. scope.Credited.Keys]);
    }

    private static void FlushIdleWork()
    {
        List<int> methods = [];
        Ambient.Stamps.Collect(idleSince, methods);
        Native.Log("code", Around.Id, methods);
        idleSince = Probes.Tick();
    }
}
