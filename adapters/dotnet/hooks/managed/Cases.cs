using System;
using System.Globalization;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Logs single cases, for reports. They decide nothing, so a release of a framework that hides them costs no record.</summary>
internal static class Cases
{
    /// <summary>The result is <c>passed</c>, <c>failed</c> or <c>skipped</c>. The texts are a failure's message and its stack trace.</summary>
    public static void Log(string unit, string result, Func<(string? Name, object? Duration)> facts, Func<(string?, string?)> texts)
    {
        try
        {
            var (name, duration) = facts();
            var ms = duration is TimeSpan span ? span.TotalMilliseconds : 1000 * Convert.ToDouble(duration, CultureInfo.InvariantCulture);
            var (message, details) = result == "failed" && Instructions.ReportsFailures ? texts() : ("", "");
            Native.Log("case", unit, name ?? unit, Native.Text((long)Math.Max(ms, 0)), result, message ?? "", details ?? "");
        }
        catch (MissingMemberException)
        {
            // The unit then stands in the reports under its own name.
        }
    }

    /// <summary>Logs the case of a message of xUnit, if that is a result.</summary>
    public static void LogOfXunit(object message, Func<string> unit, Func<string?> name)
    {
        if (message.GetType().Name is not (("TestPassed" or "TestFailed" or "TestSkipped") and var kind)) return;
        string Joined(string property) => string.Join('\n', Get<string[]>(message, property));
        var result = kind switch { "TestPassed" => "passed", "TestFailed" => "failed", _ => "skipped" };
        Log(unit(), result, () => (name(), Get(message, "ExecutionTime")), () => (Joined("Messages"), Joined("StackTraces")));
    }
}
