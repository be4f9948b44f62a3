using System;
using System.Diagnostics;
using System.Text;

namespace Ekstazi;

/// <summary>MSBuild starts this in place of <c>vstest.console.dll</c>, and it hands the arguments to the binary.</summary>
internal static class Shim
{
    /// <summary>
    /// The prefix of the made-up adapter path from <c>launch/answer.rs</c>. The binary's path and the request follow in
    /// Base64.
    /// </summary>
    private const string Ours = "--testAdapterPath:ekstazi,";

    private static int Main(string[] arguments)
    {
        var place = Array.FindIndex(arguments, word => word.StartsWith(Ours, StringComparison.Ordinal));
        var parts = arguments[place][Ours.Length..].Split(',');
        var binary = Encoding.UTF8.GetString(Convert.FromBase64String(parts[0]));
        string[] words = ["hook", "vstest", parts[1], Environment.ProcessPath!, .. arguments[..place], .. arguments[(place + 1)..]];
        using var child = Process.Start(new ProcessStartInfo(binary, words))!;
        child.WaitForExit();
        return child.ExitCode;
    }
}
