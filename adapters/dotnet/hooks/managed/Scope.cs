using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Ekstazi;

internal enum ScopeKind
{
    /// <summary>Work that carries no context. It counts for all the scopes that are open, or else for every class.</summary>
    Ambient,

    /// <summary>Work for every class of the process.</summary>
    Around,

    /// <summary>The run of a test class, or of a test method that is a unit.</summary>
    Unit,

    /// <summary>The run of a class whose methods are units. Its own work is for all of them.</summary>
    Class,

    /// <summary>Work for the classes that are opened inside it, such as the fixture of a collection.</summary>
    Group,

    /// <summary>Work for a type and all that derive from it, such as the discovery of its cases.</summary>
    Type,
}

/// <summary>Those on whose behalf work is done.</summary>
internal sealed class Scope(int id, ScopeKind kind, Scope? parent)
{
    /// <summary>Where its hits go. Once it is closed, that is to the ambient scope.</summary>
    public Stamps Stamps = Stamps.Take();

    public int Id { get; } = id;

    public ScopeKind Kind { get; } = kind;

    public Scope? Parent { get; } = parent;

    public long OpenedAt { get; } = Probes.Tick();

    public bool IsClosed { get; set; }

    public bool IsOfTests => Kind is ScopeKind.Unit or ScopeKind.Class;

    /// <summary>Whether its framework goes on to look through the test assembly until the class's first code runs.</summary>
    public bool StartsWithScan { get; set; }

    /// <summary>Whether what happens in it is a test's doing, even with no code of the project on the stack.</summary>
    public bool IsTesting => IsOfTests && !(StartsWithScan && Stamps.Latest == 0);

    public int OpenChildren { get; set; }

    /// <summary>The methods that may have run for it while their probes were off, each with the end of that time.</summary>
    public Dictionary<int, long> Credited { get; } = [];

    public long LastCredit { get; set; }

    /// <summary>The start of each site's window that is still open.</summary>
    public Dictionary<int, long> Pending { get; } = [];

    /// <summary>How many windows each site has had here.</summary>
    public ushort[]? Windows { get; set; }

    /// <summary>The types that were reflected on for it.</summary>
    public ConditionalWeakTable<System.Type, object?>? Reflected { get; set; }

    /// <summary>What has been logged for it, with the clock and the line of the last time.</summary>
    public Dictionary<Input, (long Clock, byte[] Line)> Told { get; } = [];

    /// <summary>Adds the methods that have run with no context since a time, while this scope was open.</summary>
    public void CollectLoose(long since, List<int> found) => Scopes.Ambient.Stamps.Collect(since > OpenedAt ? since : OpenedAt, found);

    /// <summary>Adds the methods whose probes have been off since a time.</summary>
    public void CollectCredited(long since, List<int> found)
    {
        if (LastCredit < since) return;
        foreach (var (method, until) in Credited)
        {
            if (until >= since) found.Add(method);
        }
    }
}
