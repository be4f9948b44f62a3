using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Text.Unicode;

namespace Ekstazi;

/// <summary>
/// Notes what went into state. A window is the time from a builder's start to its end, or that of a call into a
/// library. All that its scope ran and read meanwhile counts for the window's site.
/// </summary>
internal static unsafe class Windows
{
    /// <summary>After this many windows of one site, the last stays open until the scope closes.</summary>
    private const int MostInOneScope = 1024;

    private static readonly Dictionary<int, BitArray> logged = [];
    private static readonly List<int> found = [];
    private static readonly List<int> unlogged = [];

    /// <summary>A builder is about to write.</summary>
    public static void Wrote(int site, long start)
    {
        var scope = Scopes.Live;
        if (scope.Windows?[site] >= MostInOneScope) return;
        using var hidden = Allocations.Hide();
        lock (Scopes.Turn)
        {
            scope = Scopes.Live;
            scope.Pending[site] = Math.Min(start, scope.Pending.GetValueOrDefault(site, start));
            (scope.Windows ??= new ushort[Plan.Sites])[site]++;
        }
    }

    /// <summary>A builder that wrote returns.</summary>
    public static void Commit(int site, long start)
    {
        var scope = Scopes.Live;
        if (scope.Windows?[site] >= MostInOneScope) return;
        using var hidden = Allocations.Hide();
        lock (Scopes.Turn)
        {
            scope = Scopes.Live;
            if (scope.Pending.GetValueOrDefault(site, -1) >= start) scope.Pending.Remove(site);
            Close(scope, site, start);
        }
    }

    public static long BeforeCall() => Probes.Tick();

    /// <summary>A call returns. The site comes as its complement if the call's work may go on.</summary>
    public static void AfterCall(int site, long start)
    {
        var scope = Scopes.Live;
        if (scope.Stamps.Latest >= start || Scopes.Ambient.Stamps.Latest >= start)
        {
            Wrote(site < 0 ? ~site : site, start);
            if (site >= 0) Commit(site, start);
        }
        else if (Native.Shared->LastUse >= start)
        {
            using var hidden = Allocations.Hide();
            LogTime(scope, site < 0 ? ~site : site, start);
        }
    }

    /// <summary>The caller holds <see cref="Scopes.Turn"/>.</summary>
    public static void CloseAll(Scope scope)
    {
        foreach (var (site, start) in scope.Pending) Close(scope, site, start);
        scope.Pending.Clear();
        scope.Windows = null;
    }

    private static void Close(Scope scope, int site, long start)
    {
        found.Clear();
        scope.Stamps.Collect(start, found);
        scope.CollectLoose(start, found);
        scope.CollectCredited(start, found);
        found.AddRange(Gates.Shut);
        if (!logged.TryGetValue(site, out var known)) logged[site] = known = new(Plan.Methods);
        unlogged.Clear();
        foreach (var method in found)
        {
            if (!known[method]) unlogged.Add(method);
            known[method] = true;
        }
        Native.Log("built", site, unlogged);
        if (Native.Shared->LastUse >= start) LogTime(scope, site, start);
    }

    private static void LogTime(Scope scope, int site, long start)
    {
        Span<byte> line = stackalloc byte[80];
        Utf8.TryWrite(line, CultureInfo.InvariantCulture, $"window\t{site}\t{scope.Id}\t{start}\t{Probes.Tick() - 1}", out var length);
        Native.Write(line[..length]);
    }
}
