using System;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.IO.Enumeration;
using System.Net;
using System.Net.Sockets;
using System.Reflection;
using System.Resources;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

namespace Ekstazi;

/// <summary>Uses each hook in the runtime once. The adapter checks that the log shows them all.</summary>
internal static class SelfTest
{
    private static void Main(string[] arguments)
    {
        Uses.Files(arguments[0]);
        Uses.Assemblies();
        Uses.Translations();
        Uses.Members();
        Uses.Code();
        Uses.Counters();
        Uses.Outside();
        Uses.Names();
    }
}

internal static class Uses
{
    private static readonly Lazy<int> lazy = new(Built);
    private static int stored;

    public static void Files(string folder)
    {
        File.WriteAllText(Path.Combine(folder, "replaced"), lazy.Value == 1 ? "a" : "");
        _ = File.ReadAllText(Path.Combine(folder, "replaced"));
        _ = File.Exists(Path.Combine(folder, "absent"));
        foreach (var name in new[] { "copied", "moved" }) File.WriteAllText(Path.Combine(folder, name), "a");
        File.Copy(Path.Combine(folder, "copied"), Path.Combine(folder, "copy"));
        File.Move(Path.Combine(folder, "moved"), Path.Combine(folder, "elsewhere"));
        _ = Directory.GetFiles(folder);
        File.WriteAllText(Path.Combine(folder, "sized.json"), "");
        _ = new FileInfo(Path.Combine(folder, "sized.json")).Length;
        foreach (var length in new FileSystemEnumerable<long>(folder, (ref FileSystemEntry entry) => entry.Length)) _ = length;
        _ = Environment.GetEnvironmentVariable("SELF_TEST");
        _ = Environment.GetEnvironmentVariables();
    }

    public static void Assemblies()
    {
        var assembly = typeof(Uses).Assembly;
        assembly.GetManifestResourceStream("absent")?.Dispose();
        _ = assembly.GetManifestResourceInfo("absent");
        _ = assembly.GetManifestResourceNames();
        _ = assembly.GetTypes();
        _ = assembly.GetExportedTypes();
        _ = assembly.DefinedTypes;
        _ = assembly.GetReferencedAssemblies();
        _ = assembly.ManifestModule.GetTypes();
        _ = Type.GetType("Absent");
        _ = assembly.GetType("AbsentInAssembly");
        _ = assembly.ManifestModule.GetType("AbsentInModule");
        _ = assembly.GetName().Version;
        _ = new AssemblyInformationalVersionAttribute("1").InformationalVersion;
        _ = new AssemblyFileVersionAttribute("1").Version;
        _ = Assembly.Load("System.Runtime");
        _ = AssemblyLoadContext.Default.LoadFromAssemblyPath(typeof(Process).Assembly.Location);
    }

    public static void Translations()
    {
        var (manager, culture) = (new ResourceManager("Absent", typeof(Uses).Assembly), CultureInfo.InvariantCulture);
        _ = manager.GetResourceSet(culture, createIfNotExists: false, tryParents: false);
        foreach (var find in new Func<string, CultureInfo, object?>[] { manager.GetString, manager.GetObject })
        {
            try
            {
                _ = find("Any", culture);
            }
            catch (MissingManifestResourceException)
            {
                // The hook sees the look-up, whether or not there are resources.
            }
        }
    }

    public static void Members()
    {
        _ = typeof(Methods).GetMethods();
        _ = typeof(Methods).GetMethod("Any");
        _ = typeof(Methods).GetMethods(BindingFlags.NonPublic | BindingFlags.Static);
        for (var repeat = 0; repeat < 40; repeat++) _ = typeof(Methods).GetFields();
        _ = typeof(Properties).GetProperty("Any");
        _ = typeof(Fields).GetFields();
        _ = typeof(Events).GetEvents();
        _ = typeof(Nested).GetNestedTypes();
        foreach (var member in new MethodBase[] { new Action(Handles.Any).Method, typeof(Constructors).GetConstructors()[0] })
        {
            _ = member.IsDefined(typeof(ObsoleteAttribute), false);
            _ = member.GetCustomAttributes(false);
            _ = member.GetCustomAttributesData();
            _ = member.GetParameters();
        }
    }

    public static void Code()
    {
        var frame = new StackFrame();
        _ = (frame.GetFileLineNumber(), frame.GetFileColumnNumber(), frame.GetFileName(), frame.ToString());
        var body = new Action(Handles.Any).Method.GetMethodBody()!;
        _ = (body.LocalVariables, body.LocalSignatureMetadataToken, body.ExceptionHandlingClauses, body.MaxStackSize);
        Check(body.GetILAsByteArray()!.Length == 1, "reflection shows the probes");
    }

    public static void Counters()
    {
        var before = GC.GetAllocatedBytesForCurrentThread();
        Store();
        Check(GC.GetAllocatedBytesForCurrentThread() == before && stored == 1, "the probes' allocations are counted");
        Func<long> ofThread = GC.GetAllocatedBytesForCurrentThread;
        Check(ofThread() == GC.GetAllocatedBytesForCurrentThread(), "a delegate counts the probes' allocations");
        // Reflection bypasses the hook and finds the real counter. By now the hooks have allocated far more than
        // another thread can between the two calls.
        var real = typeof(GC).GetMethod(nameof(GC.GetTotalAllocatedBytes))!.CreateDelegate<Func<bool, long>>();
        Check(real(true) > GC.GetTotalAllocatedBytes(true), "the total counts the probes' allocations");
    }

    /// <summary>On Linux the socket has an abstract name, so it needs neither a network nor a short path.</summary>
    public static void Outside()
    {
        var isLinux = OperatingSystem.IsLinux();
        using var child = OperatingSystem.IsWindows() ? Process.Start(Path.Combine(Environment.SystemDirectory, "cmd.exe"), "/D /C exit") : Process.Start("/bin/sh", ["-c", ""]);
        child.WaitForExit();
        EndPoint address = !isLinux ? new IPEndPoint(IPAddress.Loopback, 0) : new UnixDomainSocketEndPoint("\0ekstazi-" + Guid.NewGuid().ToString());
        using Socket server = new(address.AddressFamily, SocketType.Stream, 0), client = new(address.AddressFamily, SocketType.Stream, 0);
        server.Bind(address);
        server.Listen();
        client.ConnectAsync(isLinux ? address : server.LocalEndPoint!).Wait();
        client.Send(new byte[1]);
    }

    public static void Names()
    {
        try
        {
            _ = Dns.GetHostAddresses("localhost");
        }
        catch (SocketException)
        {
            // The hook sees the look-up, whether or not the name resolves.
        }
    }

    private static int Built() => 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Store() => stored = Built();

    private static void Check(bool condition, string failure)
    {
        if (condition) return;
        Console.Error.WriteLine(failure);
        Environment.Exit(1);
    }
}

internal static class Methods;

internal sealed class Constructors;

internal static class Properties;

internal static class Fields;

internal static class Events;

internal static class Nested;

internal static class Handles
{
    public static void Any() { }
}
