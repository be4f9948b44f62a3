using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;

namespace Ekstazi;

/// <summary>What is the same for every framework: discovery, the list of cases, and the end of the run.</summary>
internal sealed class Session(string framework)
{
    private readonly Dictionary<object, Context> open = [];
    private Context? discovery;
    private int starts;

    /// <summary>The framework starts to discover a type's cases, which ends the discovery of the previous type.</summary>
    public void Discover(string typeName)
    {
        Context? earlier;
        var context = Contexts.Open(ContextKind.Type, typeName);
        lock (Contexts.Sync) (earlier, discovery) = (discovery, context);
        Contexts.Close(earlier);
        Contexts.Enter(context);
    }

    /// <summary>
    /// The framework has its list of tests. From here on, its work outside a class counts for all tests. Returns false
    /// for a second run in the process, which a test may have started and which must not be changed.
    /// </summary>
    public bool Start()
    {
        Contexts.Close(discovery);
        Contexts.Enter(Contexts.Global);
        Native.Log("started", framework);
        return Interlocked.Increment(ref starts) == 1;
    }

    /// <summary>The cases that stay, in order, as an array of <paramref name="element"/>. Null leaves them as they are.</summary>
    public static Array? Arrange(
        List<object> cases, Func<object, string> unitOf, Predicate<object> isIgnored, Predicate<object> isAskedFor, Func<object, Type> element)
    {
        Selection.KeepRequiredUnits(cases.ConvertAll(one => new Case(unitOf(one), isIgnored(one))));
        var kept = cases.FindAll(one => !Instructions.Skips(unitOf(one)) || isAskedFor(one));
        if (kept.Count == cases.Count && (kept.Count == 0 || !Instructions.IsOrdered)) return null;
        if (Instructions.IsOrdered) kept = [.. kept.OrderBy(one => Instructions.RankOf(unitOf(one)))];
        var result = Array.CreateInstance(element(cases[0]), kept.Count);
        Array.Copy(kept.ToArray(), result, kept.Count);
        return result;
    }

    /// <summary>Logs how many parts of each unit are to run. Each must be logged as done.</summary>
    public static Dictionary<string, int> Expect(IEnumerable<object> parts, Func<object, string> unitOf)
    {
        Dictionary<string, int> counts = [];
        foreach (var part in parts)
        {
            var name = unitOf(part);
            counts[name] = counts.GetValueOrDefault(name) + 1;
        }
        foreach (var (name, count) in counts) Native.Log("expect", name, Native.Text(count));
        return counts;
    }

    /// <summary>Makes the context with this key the current one, and opens it if need be.</summary>
    public Context Enter(object key, ContextKind kind, string name, object? parentKey = null)
    {
        Context? context;
        lock (Contexts.Sync)
        {
            if (!open.TryGetValue(key, out context))
            {
                open[key] = context = Contexts.Open(kind, name, parentKey == null ? null : open.GetValueOrDefault(parentKey));
            }
        }
        Contexts.Enter(context);
        return context;
    }

    public Context EnterClass(object key, string name, object? parentKey = null) =>
        Enter(key, Instructions.IsSplit(name) ? ContextKind.Class : ContextKind.Unit, name, parentKey);

    public void Close(object key)
    {
        lock (Contexts.Sync)
        {
            if (open.Remove(key, out var context)) Contexts.Close(context);
        }
    }

    public void Finish()
    {
        lock (Contexts.Sync)
        {
            foreach (var context in open.Values) Contexts.Close(context);
            open.Clear();
        }
        Contexts.FlushShared();
        HeldContexts.ReportHeld();
        Native.Log("finished", framework);
    }
}
