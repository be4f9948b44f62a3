using System;
using System.Diagnostics;
using System.IO;
using System.Reflection;

namespace Ekstazi;

/// <summary>Uses each hook in the runtime once. The adapter checks that the log shows them all.</summary>
internal static class SelfTest
{
    private static void Main(string[] arguments) => Uses.All(arguments[0]);
}

internal static class Uses
{
    private static readonly Lazy<int> lazy = new(Built);

    public static void All(string folder)
    {
        var assembly = typeof(Uses).Assembly;
        File.WriteAllText(Path.Combine(folder, "replaced"), lazy.Value == 1 ? "a" : "");
        _ = File.ReadAllText(Path.Combine(folder, "replaced"));
        _ = File.Exists(Path.Combine(folder, "absent"));
        _ = Directory.GetFiles(folder);
        _ = Environment.GetEnvironmentVariable("SELF_TEST");
        _ = Environment.GetEnvironmentVariables();
        assembly.GetManifestResourceStream("absent")?.Dispose();
        _ = assembly.GetManifestResourceNames();
        _ = assembly.GetTypes();
        _ = Type.GetType("Absent");
        _ = typeof(Methods).GetMethods();
        _ = typeof(Constructors).GetConstructors();
        _ = typeof(Properties).GetProperty("Any");
        _ = typeof(Fields).GetFields();
        _ = typeof(Events).GetEvents();
        _ = typeof(Nested).GetNestedTypes();
        _ = new Action(Handles.Any).Method.IsDefined(typeof(ObsoleteAttribute));
        _ = new StackFrame().GetFileLineNumber();
        _ = MethodBase.GetCurrentMethod()!.GetMethodBody()!.GetILAsByteArray();
        _ = assembly.GetName().Version;
        using var child = Process.Start("/bin/sh", ["-c", ""]);
        child.WaitForExit();
    }

    private static int Built() => 1;
}

internal static class Methods;

internal static class Constructors;

internal static class Properties;

internal static class Fields;

internal static class Events;

internal static class Nested;

internal static class Handles
{
    public static void Any() { }
}
