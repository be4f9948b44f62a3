using System;
using System.Collections.Generic;
using System.IO;

namespace Ekstazi;

/// <summary>
/// The admission check: it defers units once the budget is spent or a test has failed. It follows the rules of the
/// core's <c>Admission</c>.
/// </summary>
internal static class Admission
{
    /// <summary>The decision for each unit that has been checked. A unit that has started runs to its end.</summary>
    private static readonly Dictionary<string, bool> answers = [];

    private static DateTime? start;
    private static bool hasDeferred;

    public static bool HasLimit => Instructions.Clock != null || Instructions.Stop != null;

    public static bool Admits(string unit) => Admits([unit]);

    /// <summary>Whether work for these units may start. If there are several, each is checked again when its own turn comes.</summary>
    public static bool Admits(HashSet<string> units)
    {
        lock (answers)
        {
            // A skipped unit is here only because the user named its explicit test.
            foreach (var unit in units)
            {
                if (answers.GetValueOrDefault(unit) || Instructions.Skips(unit)) return true;
            }
            var isOpen = units.Count == 0 || (!hasDeferred && Recorder.WithoutHooks(() => IsOpen(startsUnit: units.Count == 1)));
            // A failure in another project may have stopped the run. Admit the first unit anyway, or this host would
            // fail for having run no test.
            isOpen |= Instructions.WithoutTests == WithoutTests.Fails && answers.Count == 0;
            if (isOpen && units.Count != 1) return true;
            foreach (var unit in units)
            {
                if (answers.TryAdd(unit, isOpen) && !isOpen) Native.Log("left", unit);
            }
            hasDeferred |= !isOpen;
            return isOpen;
        }
    }

    /// <summary>Reports a failure that the framework will not retry.</summary>
    public static void Fail()
    {
        if (Instructions.Stop is not { } stop) return;
        lock (answers) Recorder.WithoutHooks(() => TryCreate(stop));
    }

    private static bool IsOpen(bool startsUnit)
    {
        if (File.Exists(Instructions.Stop)) return false;
        if (Instructions.Clock is not { } clock) return true;
        if (start == null && ((startsUnit && TryCreate(clock)) || !File.Exists(clock))) return true;
        start ??= File.GetLastWriteTimeUtc(clock);
        return (DateTime.UtcNow - start.Value).TotalMilliseconds < Instructions.BudgetMs;
    }

    private static bool TryCreate(string path)
    {
        try
        {
            if (File.Exists(path)) return false;
            File.OpenHandle(path, FileMode.CreateNew, FileAccess.Write).Dispose();
            return true;
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            return false;
        }
    }
}
