using System.Collections.Generic;
using System.Linq;

namespace Ekstazi;

/// <summary>A case that the user's filter has matched.</summary>
/// <param name="Unit">The unit that it belongs to.</param>
/// <param name="IsIgnored">Whether its declaration says that the framework will not execute it.</param>
internal readonly record struct Case(string Unit, bool IsIgnored);

/// <summary>Decides which skipped units must run after all. That depends on the cases, which only the test host knows.</summary>
internal static class Selection
{
    public static void KeepRequiredUnits(List<Case> cases)
    {
        var removed = cases.FindAll(one => Instructions.Skips(one.Unit));
        if (removed.Count == 0) return;
        var first = removed[0].Unit;
        if (Instructions.RunsIfNamed(first) && cases.TrueForAll(one => one.Unit == first))
        {
            Instructions.Keep(first);
            Native.Log("named", first);
            return;
        }
        if (Instructions.WithoutTests == WithoutTests.Passes) return;
        var executable = removed.FindAll(one => !one.IsIgnored && !Instructions.IsIdle(one.Unit));
        if (executable.Count == 0)
        {
            // The run may execute no test even without ekstazi. Skip nothing, so that the platform gives its usual
            // result.
            foreach (var unit in removed.Select(one => one.Unit)) Instructions.Keep(unit);
        }
        else if (Instructions.WithoutTests == WithoutTests.Fails && removed.Count == cases.Count)
        {
            Instructions.Keep(executable[0].Unit);
        }
        else
        {
            Native.Log("spared");
        }
    }
}
