using System;
using System.Diagnostics;
using System.Reflection;
using System.Runtime.Loader;

namespace Ekstazi;

/// <summary>Who is on the stack above a hook in the runtime.</summary>
/// <param name="Nearest">The assembly that called the hooked interface.</param>
/// <param name="NearestOutsideRuntime">The first assembly among them other than the runtime's own library.</param>
/// <param name="HasProject">Whether the project's code is anywhere among them, apart from the program's entry.</param>
/// <param name="InLibraryInitializer">Whether a library's static constructor stands between that code and the hook.</param>
/// <param name="InStackTrace">Whether the runtime is looking up the lines of a stack trace.</param>
/// <param name="InResolution">Whether the runtime has asked a load context for an assembly.</param>
internal readonly record struct Callers(
    Assembly? Nearest, Assembly? NearestOutsideRuntime, bool HasProject, bool InLibraryInitializer, bool InStackTrace, bool InResolution)
{
    /// <summary>The starts of the names of the assemblies of the test frameworks and the test platforms.</summary>
    private static readonly string[] runners =
        ["xunit.", "nunit.", "nunit3.", "MSTest", "Microsoft.VisualStudio.TestPlatform.", "Microsoft.TestPlatform.", "Microsoft.Testing.", "testhost"];

    public static bool IsRunner(Assembly assembly) =>
        Array.Exists(runners, start => Plan.Know(assembly).Name.StartsWith(start, StringComparison.OrdinalIgnoreCase));

    public bool IsProjectNearest => Nearest != null && Plan.IsProject(Nearest);

    /// <summary>Walks the stack, unless no method of the project has run on this thread since a walk found none.</summary>
    public static Callers Look(bool evenWithoutProject = false)
    {
        var callers = default(Callers);
        if (!evenWithoutProject && !Probes.MayBeInProject && Gates.Shut.Count == 0) return callers;
        var hasEntry = false;
        foreach (var frame in new StackTrace(false).GetFrames())
        {
            if (frame.GetMethod() is not { } method || method.Module == typeof(Callers).Module) continue;
            var (assembly, type) = (method.Module.Assembly, method.DeclaringType);
            if (callers.Nearest == null && !IsHookedInterface(type)) callers = callers with { Nearest = assembly };
            if (callers.NearestOutsideRuntime == null && assembly != typeof(object).Assembly)
            {
                callers = callers with { NearestOutsideRuntime = assembly };
            }
            if (!Plan.IsProject(assembly))
            {
                if (method is ConstructorInfo { IsStatic: true }) callers = callers with { InLibraryInitializer = true };
                if (type?.Name == "StackTraceSymbols") callers = callers with { InStackTrace = true };
                if (type == typeof(AssemblyLoadContext) && method.Name == "Resolve") callers = callers with { InResolution = true };
            }
            else if (!IsEntry(type))
            {
                return callers with { HasProject = true };
            }
            else
            {
                hasEntry |= callers.Nearest == assembly;
            }
        }
        Probes.MayBeInProject = hasEntry;
        return callers;
    }

    private static bool IsHookedInterface(Type? type) =>
        type?.Assembly == typeof(object).Assembly
        && (type.Namespace is "System.Reflection" or "System.Runtime.Loader" or "System.IO" or "System.IO.Strategies" or "Microsoft.Win32.SafeHandles"
            || type == typeof(Environment) || type == typeof(Type) || type == typeof(StackFrame));

    /// <summary>A test program's <c>Main</c> stands above all that its runner does.</summary>
    private static bool IsEntry(Type? type)
    {
        while (type?.DeclaringType != null) type = type.DeclaringType;
        return type?.Name == "SelfRegisteredExtensions" || (type != null && type == Assembly.GetEntryAssembly()?.EntryPoint?.DeclaringType);
    }
}
