using System;
using System.Diagnostics;
using System.Reflection;
using System.Runtime.Loader;

namespace Ekstazi;

/// <summary>The callers of a hooked method in the runtime.</summary>
/// <param name="Nearest">The assembly that called the hooked API.</param>
/// <param name="NearestOutsideRuntime">The nearest calling assembly other than the runtime's own library.</param>
/// <param name="HasProject">Whether the project's code is among the callers, apart from the program's entry point.</param>
/// <param name="InLibraryInitializer">Whether a library's static constructor is between the project's code and the hook.</param>
/// <param name="InStackTrace">Whether the runtime is looking up the lines of a stack trace.</param>
/// <param name="InResolution">Whether the runtime has asked a load context for an assembly.</param>
/// <param name="InResources">Whether a resource manager is searching.</param>
internal readonly record struct Callers(
    Assembly? Nearest, Assembly? NearestOutsideRuntime, bool HasProject, bool InLibraryInitializer, bool InStackTrace,
    bool InResolution, bool InResources)
{
    /// <summary>The name prefixes of the assemblies of the test frameworks and the test platforms.</summary>
    private static readonly string[] runners =
        ["xunit.", "nunit.", "nunit3.", "MSTest", "Microsoft.VisualStudio.TestPlatform.", "Microsoft.TestPlatform.", "Microsoft.Testing.", "testhost"];

    public static bool IsRunner(Assembly assembly) =>
        Array.Exists(runners, start => Instructions.Describe(assembly).Name.StartsWith(start, StringComparison.OrdinalIgnoreCase));

    public bool IsProjectNearest => Nearest != null && Instructions.IsProject(Nearest);

    /// <summary>
    /// Walks the stack. The walk is skipped if the last one found no project code and no probe has fired on this thread
    /// since.
    /// </summary>
    public static Callers Look(bool evenWithoutProject = false)
    {
        var callers = default(Callers);
        if (!evenWithoutProject && !Probes.MayBeInProject && HotMethods.Off.Count == 0) return callers;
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
            if (!Instructions.IsProject(assembly))
            {
                if (method is ConstructorInfo { IsStatic: true }) callers = callers with { InLibraryInitializer = true };
                if (type?.Name == "StackTraceSymbols") callers = callers with { InStackTrace = true };
                if (type?.Namespace == "System.Resources") callers = callers with { InResources = true };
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

    /// <summary>Whether a type only passes a call on. LINQ and the collections do so when they enumerate a lazy answer.</summary>
    private static bool IsHookedInterface(Type? type) =>
        type?.Assembly == typeof(System.Linq.Enumerable).Assembly
        || (type?.Assembly == typeof(object).Assembly
            && (type.Namespace is "System.Reflection" or "System.Resources" or "System.Runtime.Loader" or "System.Collections.Generic"
                    or "System.IO" or "System.IO.Strategies" or "Microsoft.Win32.SafeHandles"
                || (type.DeclaringType ?? type).Name is "Environment" or "Type" or "RuntimeType" or "Attribute" or "StackFrame"));

    /// <summary>
    /// Whether this is the test program's entry point. It is on the stack during all the runner's work, so it does not
    /// count as project code.
    /// </summary>
    private static bool IsEntry(Type? type)
    {
        while (type?.DeclaringType != null) type = type.DeclaringType;
        return type?.Name == "SelfRegisteredExtensions" || (type != null && type == Assembly.GetEntryAssembly()?.EntryPoint?.DeclaringType);
    }
}
