using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Ekstazi;

internal enum ContextKind
{
    /// <summary>Work on a thread that has no context. It counts for all open contexts, or for every test if none is open.</summary>
    Ambient,

    /// <summary>Work for every class of the process.</summary>
    Global,

    /// <summary>The run of a test class, or of a test method that is a unit.</summary>
    Unit,

    /// <summary>The run of a class whose methods are units. Its own work is for all of them.</summary>
    Class,

    /// <summary>Work for the classes that are opened inside it, such as the fixture of a collection.</summary>
    Group,

    /// <summary>Work for a type and all that derive from it, such as the discovery of its cases.</summary>
    Type,
}

/// <summary>The test, class, collection or type for which code is running. It flows with .NET's execution context.</summary>
internal sealed class Context(int id, ContextKind kind, Context? parent)
{
    /// <summary>Where its probe hits are stored. After it is closed, they go to the ambient context.</summary>
    public HitTimes HitTimes = HitTimes.Take();

    public int Id { get; } = id;

    public ContextKind Kind { get; } = kind;

    public Context? Parent { get; } = parent;

    public long OpenedAt { get; } = Probes.Tick();

    public bool IsClosed { get; set; }

    public bool IsOfTests => Kind is ContextKind.Unit or ContextKind.Class;

    /// <summary>Whether the framework keeps scanning the test assembly in this context until the class's first code runs.</summary>
    public bool StartsWithScan { get; set; }

    /// <summary>Whether a test causes what happens in this context, even with no code of the project on the stack.</summary>
    public bool IsTesting => IsOfTests && !(StartsWithScan && HitTimes.Latest == 0);

    public int OpenChildren { get; set; }

    /// <summary>
    /// The hot methods that may have run here while their probes were off, each with the time at which its probe came
    /// back on.
    /// </summary>
    public Dictionary<int, long> Credited { get; } = [];

    public long LastCredit { get; set; }

    /// <summary>For each state builder with a call in progress, the time at which that call started.</summary>
    public Dictionary<int, long> Pending { get; } = [];

    /// <summary>How many calls each state builder has had in this context.</summary>
    public ushort[]? CallCounts { get; set; }

    /// <summary>How often reflection has asked each question about each type in this context.</summary>
    public ConditionalWeakTable<System.Type, Dictionary<Question, int>>? Questions { get; set; }

    /// <summary>The inputs logged for this context, each with the time and the line of its last use.</summary>
    public Dictionary<Input, (long Clock, byte[] Line)> LoggedInputs { get; } = [];

    /// <summary>Adds the methods that have run with no context since a time, while this context was open.</summary>
    public void CollectAmbient(long since, List<int> found) => Contexts.Ambient.HitTimes.Collect(since > OpenedAt ? since : OpenedAt, found);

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
