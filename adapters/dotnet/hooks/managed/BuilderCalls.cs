using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Text.Unicode;

namespace Ekstazi;

/// <summary>
/// Logs what went into shared state. A builder call lasts from the start of a state builder to its end, or for one call
/// into a library. All that its context runs and reads in that time counts for the state builder.
/// </summary>
internal static unsafe class BuilderCalls
{
    /// <summary>After this many calls of one state builder, the last call stays open until the context closes.</summary>
    private const int MostInOneContext = 16_384;

    private static readonly Dictionary<(string Verb, int Builder), BitArray> logged = [];
    private static readonly List<int> found = [];
    private static readonly List<int> unlogged = [];

    /// <summary>A state builder is about to write.</summary>
    public static void Wrote(int builder, long start)
    {
        var context = Contexts.Live;
        if (context.CallCounts?[builder] >= MostInOneContext) return;
        using var hidden = Allocations.Hide();
        lock (Contexts.Sync)
        {
            context = Contexts.Live;
            context.Pending[builder] = Math.Min(start, context.Pending.GetValueOrDefault(builder, start));
            (context.CallCounts ??= new ushort[Instructions.StateBuilders.Count])[builder]++;
        }
    }

    /// <summary>A state builder that wrote is returning.</summary>
    public static void Commit(int builder, long start)
    {
        var context = Contexts.Live;
        if (context.CallCounts?[builder] >= MostInOneContext) return;
        using var hidden = Allocations.Hide();
        lock (Contexts.Sync)
        {
            context = Contexts.Live;
            if (context.Pending.GetValueOrDefault(builder, -1) >= start) context.Pending.Remove(builder);
            // Only its probe advances the clock, so without that the start is some time before the call.
            var method = Instructions.StateBuilders[builder];
            Close(context, builder, start, (&Native.Shared->FirstSkipFlag)[method] != 0 || context.Credited.GetValueOrDefault(method) > start);
        }
    }

    public static long BeforeCall() => Probes.Tick();

    /// <summary>
    /// A call into a library has returned. The builder's number is bitwise complemented if the call's work may
    /// continue, as a task's does.
    /// </summary>
    public static void AfterCall(int builder, long start)
    {
        var context = Contexts.Live;
        if (context.HitTimes.Latest >= start || Contexts.Ambient.HitTimes.Latest >= start)
        {
            Wrote(builder < 0 ? ~builder : builder, start);
            if (builder >= 0) Commit(builder, start);
        }
        else if (Native.Shared->LastUse >= start)
        {
            using var hidden = Allocations.Hide();
            LogTime(context, builder < 0 ? ~builder : builder, start);
        }
    }

    /// <summary>The caller holds <see cref="Contexts.Sync"/>.</summary>
    public static void CloseAll(Context context)
    {
        foreach (var (builder, start) in context.Pending) Close(context, builder, start, context.CallCounts?[builder] >= MostInOneContext);
        context.Pending.Clear();
        context.CallCounts = null;
    }

    /// <summary>With gaps, the time holds other work besides the builder's.</summary>
    private static void Close(Context context, int builder, long start, bool hasGaps)
    {
        context.HitTimes.Collect(start, found);
        context.CollectAmbient(start, found);
        if (!hasGaps) LogFound("built", builder);
        context.CollectCredited(start, found);
        found.AddRange(HotMethods.Off);
        LogFound("maybe-built", builder);
        if (Native.Shared->LastUse >= start) LogTime(context, builder, start);
    }

    private static void LogFound(string verb, int builder)
    {
        if (!logged.TryGetValue((verb, builder), out var known)) logged[(verb, builder)] = known = new(Instructions.MethodsAndPoints);
        unlogged.Clear();
        foreach (var method in found)
        {
            if (!known[method]) unlogged.Add(method);
            known[method] = true;
        }
        found.Clear();
        Native.Log(verb, builder, unlogged);
    }

    private static void LogTime(Context context, int builder, long start)
    {
        Span<byte> line = stackalloc byte[80];
        Utf8.TryWrite(line, CultureInfo.InvariantCulture, $"window\t{builder}\t{context.Id}\t{start}\t{Probes.Tick() - 1}", out var length);
        Native.Write(line[..length]);
    }
}
