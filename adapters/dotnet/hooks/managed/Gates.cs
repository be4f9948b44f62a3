using System.Collections.Generic;

namespace Ekstazi;

/// <summary>Turns off the probe of a hot method until a scope opens or closes, and credits it to all that are at work.</summary>
internal static unsafe class Gates
{
    /// <summary>After this many hits a probe goes off if no scope gains a dependency by it.</summary>
    public const int Warm = 2048;

    /// <summary>After this many it goes off in any case.</summary>
    private const int Hot = 24 * Warm;

    public static List<int> Shut { get; } = [];

    public static bool TryShut(int method, int heat)
    {
        using var hidden = Allocations.Hide();
        lock (Scopes.Turn)
        {
            if (heat < Hot && !Scopes.HaveAllRun(method)) return false;
            Shut.Add(method);
            (&Native.Shared->FirstGate)[method] = 1;
            return true;
        }
    }

    /// <summary>The caller holds <see cref="Scopes.Turn"/>.</summary>
    public static void Reopen()
    {
        if (Shut.Count == 0) return;
        foreach (var method in Shut) (&Native.Shared->FirstGate)[method] = 0;
        var until = Probes.Tick() - 1;
        foreach (var scope in Scopes.Working())
        {
            foreach (var method in Shut) scope.Credited[method] = until;
            scope.LastCredit = until;
        }
        Shut.Clear();
    }
}
