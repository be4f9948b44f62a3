using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;

namespace Ekstazi;

/// <summary>What is the same for every framework: discovery, the list of cases, and the end of the run.</summary>
internal sealed class Session(string framework)
{
    private readonly Dictionary<object, Scope> open = [];
    private Scope? discovery;
    private int starts;

    /// <summary>The framework starts to look for the cases of a type, which ends its look at the one before.</summary>
    public void Discover(string typeName)
    {
        Scope? earlier;
        var scope = Scopes.Open(ScopeKind.Type, typeName);
        lock (Scopes.Turn) (earlier, discovery) = (discovery, scope);
        Scopes.Close(earlier);
        Scopes.Enter(scope);
    }

    /// <summary>
    /// The framework has its list of tests. What it does from here on outside a class is for all of them. This gives
    /// false for a later run in the process, which a test may have started, and which must be left as it is.
    /// </summary>
    public bool Start()
    {
        Scopes.Close(discovery);
        Scopes.Enter(Scopes.Around);
        Native.Log("started", framework);
        return Interlocked.Increment(ref starts) == 1;
    }

    /// <summary>The cases that stay, in order, as an array of <paramref name="element"/>. Null leaves them as they are.</summary>
    public static Array? Arrange(
        List<object> cases, Func<object, string> unitOf, Predicate<object> isIgnored, Predicate<object> isAskedFor, Func<object, Type> element)
    {
        Selection.Settle(cases.ConvertAll(one => new Case(unitOf(one), isIgnored(one))));
        var kept = cases.FindAll(one => !Plan.Skips(unitOf(one)) || isAskedFor(one));
        if (kept.Count == cases.Count && (kept.Count == 0 || !Plan.IsOrdered)) return null;
        if (Plan.IsOrdered) kept = [.. kept.OrderBy(one => Plan.RankOf(unitOf(one)))];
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

    /// <summary>Makes the scope of this key the current one, and opens it if need be.</summary>
    public Scope Enter(object key, ScopeKind kind, string name, object? parentKey = null)
    {
        Scope? scope;
        lock (Scopes.Turn)
        {
            if (!open.TryGetValue(key, out scope))
            {
                open[key] = scope = Scopes.Open(kind, name, parentKey == null ? null : open.GetValueOrDefault(parentKey));
            }
        }
        Scopes.Enter(scope);
        return scope;
    }

    public Scope EnterClass(object key, string name, object? parentKey = null) =>
        Enter(key, Plan.IsSplit(name) ? ScopeKind.Class : ScopeKind.Unit, name, parentKey);

    public void Close(object key)
    {
        lock (Scopes.Turn)
        {
            if (open.Remove(key, out var scope)) Scopes.Close(scope);
        }
    }

    public void Finish()
    {
        lock (Scopes.Turn)
        {
            foreach (var scope in open.Values) Scopes.Close(scope);
            open.Clear();
        }
        Scopes.FlushShared();
        Workers.ReportHeld();
        Native.Log("finished", framework);
    }
}
