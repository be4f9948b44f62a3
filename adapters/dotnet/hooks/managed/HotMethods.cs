using System.Collections.Generic;

namespace Ekstazi;

/// <summary>Turns off the probe of a hot method until a context opens or closes. The method then counts for every active context.</summary>
internal static unsafe class HotMethods
{
    /// <summary>After this many hits a probe is turned off, if every active context has already run its method.</summary>
    public const int Warm = 2048;

    /// <summary>After this many hits a probe is turned off in any case.</summary>
    private const int Hot = 24 * Warm;

    public static List<int> Off { get; } = [];

    public static bool TryTurnOff(int method, int heat)
    {
        using var hidden = Allocations.Hide();
        lock (Contexts.Sync)
        {
            if (heat < Hot && !Contexts.HaveAllRun(method)) return false;
            Off.Add(method);
            (&Native.Shared->FirstSkipFlag)[method] = 1;
            return true;
        }
    }

    /// <summary>Turns all probes on again. The caller holds <see cref="Contexts.Sync"/>.</summary>
    public static void TurnAllOn()
    {
        if (Off.Count == 0) return;
        foreach (var method in Off) (&Native.Shared->FirstSkipFlag)[method] = 0;
        var until = Probes.Tick() - 1;
        foreach (var context in Contexts.Active())
        {
            foreach (var method in Off) context.Credited[method] = until;
            context.LastCredit = until;
        }
        Off.Clear();
    }
}
