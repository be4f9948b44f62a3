using System;
using System.Diagnostics;

namespace Ekstazi;

/// <summary>MSBuild starts this in place of <c>vstest.console.dll</c>, and it hands the arguments to the binary.</summary>
internal static class Shim
{
    private static int Main(string[] arguments)
    {
        var start = new ProcessStartInfo(Environment.GetEnvironmentVariable("EKSTAZI_DOTNET_VSTEST")!, [Environment.ProcessPath!, .. arguments]);
        using var child = Process.Start(start)!;
        child.WaitForExit();
        return child.ExitCode;
    }
}
