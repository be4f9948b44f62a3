using System.Collections.Generic;
using System.Linq;

namespace Ekstazi;

/// <summary>A case that the user's filter has matched.</summary>
/// <param name="Unit">The unit that it belongs to.</param>
/// <param name="IsIgnored">Whether its declaration says that the framework will not execute it.</param>
internal readonly record struct Case(string Unit, bool IsIgnored);

/// <summary>Applies the plan's exceptions to its list of skipped units. They depend on the cases, which only the host knows.</summary>
internal static class Selection
{
    public static void Settle(List<Case> cases)
    {
        var removed = cases.FindAll(one => Plan.Skips(one.Unit));
        if (removed.Count == 0) return;
        var first = removed[0].Unit;
        if (Plan.RunsIfNamed(first) && cases.TrueForAll(one => one.Unit == first))
        {
            Plan.Keep(first);
            Native.Log("named", first);
            return;
        }
        if (Plan.WithoutTests == WithoutTests.Passes) return;
        var executable = removed.FindAll(one => !one.IsIgnored && !Plan.IsIdle(one.Unit));
        if (executable.Count == 0)
        {
            // The plain run may execute no test either, so the platform must see all that it would see.
            foreach (var unit in removed.Select(one => one.Unit)) Plan.Keep(unit);
        }
        else if (Plan.WithoutTests == WithoutTests.Fails && removed.Count == cases.Count)
        {
            Plan.Keep(executable[0].Unit);
        }
        else
        {
            Native.Log("spared");
        }
    }
}
