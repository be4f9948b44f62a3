using System;
using System.Collections.Generic;
using System.IO;

namespace Ekstazi;

/// <summary>Keeps units from starting once the time is up or a test has failed, by the rules of the core's <c>gate.rs</c>.</summary>
internal static class Limits
{
    /// <summary>Whether each unit that was asked about may run. One that has started runs to its end.</summary>
    private static readonly Dictionary<string, bool> answers = [];

    private static DateTime? start;
    private static bool hasLeft;

    public static bool CanClose => Plan.Clock != null || Plan.Stop != null;

    public static bool Admits(string unit) => Admits([unit]);

    /// <summary>Whether work for these units may start. Where it is for several, each is asked about again at its turn.</summary>
    public static bool Admits(HashSet<string> units)
    {
        lock (answers)
        {
            // A skipped unit is here only because the user named its explicit test.
            foreach (var unit in units)
            {
                if (answers.GetValueOrDefault(unit) || Plan.Skips(unit)) return true;
            }
            var isOpen = units.Count == 0 || (!hasLeft && Recorder.Unseen(() => IsOpen(startsUnit: units.Count == 1)));
            // Another project may have closed the gate, and this host would then fail for having run no test.
            isOpen |= Plan.WithoutTests == WithoutTests.Fails && answers.Count == 0;
            if (isOpen && units.Count != 1) return true;
            foreach (var unit in units)
            {
                if (answers.TryAdd(unit, isOpen) && !isOpen) Native.Log("left", unit);
            }
            hasLeft |= !isOpen;
            return isOpen;
        }
    }

    /// <summary>A test has failed, and its framework will not try it again.</summary>
    public static void Fail()
    {
        if (Plan.Stop is not { } stop) return;
        lock (answers) Recorder.Unseen(() => TryCreate(stop));
    }

    private static bool IsOpen(bool startsUnit)
    {
        if (File.Exists(Plan.Stop)) return false;
        if (Plan.Clock is not { } clock) return true;
        if (start == null && ((startsUnit && TryCreate(clock)) || !File.Exists(clock))) return true;
        start ??= File.GetLastWriteTimeUtc(clock);
        return (DateTime.UtcNow - start.Value).TotalMilliseconds < Plan.BudgetMs;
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
