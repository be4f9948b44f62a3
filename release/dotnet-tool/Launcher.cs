using System.ComponentModel;
using System.Diagnostics;
using System.Runtime.InteropServices;

namespace Ekstazi.Tool;

/// <summary>Starts the package's binary for this machine.</summary>
internal static class Launcher
{
    private static int Main(string[] arguments)
    {
        string system = OperatingSystem.IsWindows() ? "win" : OperatingSystem.IsMacOS() ? "osx" : "linux";
        string runtime = $"{system}-{RuntimeInformation.ProcessArchitecture.ToString().ToLowerInvariant()}";
        string binary = Path.Combine(AppContext.BaseDirectory, "binaries", runtime, OperatingSystem.IsWindows() ? "ekstazi.exe" : "ekstazi");
        if (!File.Exists(binary))
        {
            return Fail($"this package has no binary for {runtime}; build ekstazi from its source");
        }
        try
        {
            if (OperatingSystem.IsWindows())
            {
                return RunAsChild(binary, arguments);
            }
            throw Unix.Become(binary, arguments);
        }
        catch (Exception failure) when (failure is Win32Exception or IOException or UnauthorizedAccessException)
        {
            return Fail($"cannot start {binary}: {failure.Message}");
        }
    }

    private static int RunAsChild(string binary, string[] arguments)
    {
        // The console sends Ctrl-C to the child too, which decides when to end.
        Console.CancelKeyPress += (_, press) => press.Cancel = true;
        using Process child = Process.Start(binary, arguments);
        child.WaitForExit();
        return child.ExitCode;
    }

    private static int Fail(string message)
    {
        Console.Error.WriteLine($"error: {message}");
        return 1;
    }
}
