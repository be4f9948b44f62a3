using System;
using System.Collections.Generic;
using System.Linq;

namespace Ekstazi;

/// <summary>What is the same for every framework: discovery, the list of cases, and the end of the run.</summary>
internal sealed class Session(string framework)
{
    private readonly Dictionary<object, Scope> open = [];
    private Scope? discovery;

    /// <summary>The framework starts to look for the cases of a type, which ends its look at the one before.</summary>
    public void Discover(string typeName)
    {
        Scope? earlier;
        var scope = Scopes.Open(ScopeKind.Type, typeName);
        lock (Scopes.Turn) (earlier, discovery) = (discovery, scope);
        Scopes.Close(earlier);
        Scopes.Enter(scope);
    }

    /// <summary>The framework has its list of tests. What it does from here on outside a class is for all of them.</summary>
    public void Start()
    {
        Scopes.Close(discovery);
        Scopes.Enter(Scopes.Around);
        Native.Log("started", framework);
    }

    /// <summary>The cases that stay, in order, as an array of <paramref name="element"/>. Null leaves them as they are.</summary>
    public static Array? Arrange(List<object> cases, Func<object, string> unitOf, Predicate<object> isAskedFor, Func<object, Type> element)
    {
        var kept = cases.FindAll(one => !Plan.Skips(unitOf(one)) || isAskedFor(one));
        if (kept.Count == cases.Count && (kept.Count == 0 || !Plan.IsOrdered)) return null;
        if (Plan.IsOrdered) kept = [.. kept.OrderBy(one => Plan.RankOf(unitOf(one)))];
        var result = Array.CreateInstance(element(cases[0]), kept.Count);
        Array.Copy(kept.ToArray(), result, kept.Count);
        if (kept.Count < cases.Count) AllowEmptyRun();
        return result;
    }

    /// <summary>Microsoft.Testing.Platform fails a run without tests, unless this variable says otherwise at its end.</summary>
    public static void AllowEmptyRun()
    {
        const string Ignored = "TESTINGPLATFORM_EXITCODE_IGNORE";
        var codes = Recorder.Unseen(() => Environment.GetEnvironmentVariable(Ignored));
        // The variable takes the place of the user's option.
        var words = string.Join('=', Environment.GetCommandLineArgs()).Split('=', ':');
        var option = Array.IndexOf(words, "--ignore-exit-code");
        if (string.IsNullOrEmpty(codes) && option >= 0 && option + 1 < words.Length) codes = words[option + 1];
        Environment.SetEnvironmentVariable(Ignored, string.IsNullOrEmpty(codes) ? "8" : codes + ";8");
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
