using System.ComponentModel;
using System.Runtime.InteropServices;
using System.Runtime.Versioning;
using System.Security.Cryptography;

namespace Ekstazi.Tool;

/// <summary>Replaces the launcher's process with the binary, so that signals reach it and its exit status is its own.</summary>
[UnsupportedOSPlatform("windows")]
internal static class Unix
{
    private const int PermissionDenied = 13;

    /// <summary>Returns only if it fails, with the reason.</summary>
    public static Win32Exception Become(string binary, string[] arguments)
    {
        RemoveDiagnosticFiles();
        int error = Execute(binary, arguments);
        // The file may lack its executable bit, and its folder may be read-only.
        return new Win32Exception(error == PermissionDenied ? Execute(ExecutableCopy(binary), arguments) : error);
    }

    private static int Execute(string binary, string[] arguments)
    {
        IntPtr[] words = [.. arguments.Prepend(binary).Select(Marshal.StringToCoTaskMemUTF8), IntPtr.Zero];
        _ = execv(words[0], words);
        return Marshal.GetLastPInvokeError();
    }

    /// <summary>The runtime would remove its pipes and its socket when it ends, which it now never does.</summary>
    private static void RemoveDiagnosticFiles()
    {
        try
        {
            foreach (string file in Directory.GetFiles(Path.GetTempPath(), $"*-{Environment.ProcessId}-*"))
            {
                string[] starts = [$"clr-debug-pipe-{Environment.ProcessId}-", $"dotnet-diagnostic-{Environment.ProcessId}-"];
                if (starts.Any(start => Path.GetFileName(file).StartsWith(start, StringComparison.Ordinal)))
                {
                    File.Delete(file);
                }
            }
        }
        catch (Exception failure) when (failure is IOException or UnauthorizedAccessException)
        {
            // They are empty, and do no harm.
        }
    }

    private static string ExecutableCopy(string binary)
    {
        byte[] content = File.ReadAllBytes(binary);
        string folder = Path.Combine(Cache(), "bin", Convert.ToHexString(SHA256.HashData(content), 0, 8));
        string copy = Path.Combine(folder, "ekstazi");
        if (!File.Exists(copy) || new FileInfo(copy).Length != content.Length)
        {
            string draft = Path.Combine(Directory.CreateDirectory(folder).FullName, Path.GetRandomFileName());
            File.WriteAllBytes(draft, content);
            File.SetUnixFileMode(draft, File.GetUnixFileMode(draft) | UnixFileMode.UserExecute | UnixFileMode.GroupExecute | UnixFileMode.OtherExecute);
            File.Move(draft, copy, overwrite: true);
        }
        return copy;
    }

    /// <summary>The folder in which the binary keeps its hooks too.</summary>
    private static string Cache()
    {
        string home = Environment.GetFolderPath(Environment.SpecialFolder.UserProfile);
        if (Variable("EKSTAZI_CACHE_DIR") is string chosen)
        {
            return chosen == "~" || chosen.StartsWith("~/", StringComparison.Ordinal) ? home + chosen[1..] : chosen;
        }
        string caches = OperatingSystem.IsMacOS() ? $"{home}/Library/Caches" : Variable("XDG_CACHE_HOME") ?? $"{home}/.cache";
        return Path.Combine(caches, "ekstazi");
    }

    private static string? Variable(string name) => Environment.GetEnvironmentVariable(name) is { Length: > 0 } value ? value : null;

    [DllImport("libc", SetLastError = true)]
    private static extern int execv(IntPtr path, IntPtr[] arguments);
}
