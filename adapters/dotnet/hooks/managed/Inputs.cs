using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Reflection;

namespace Ekstazi;

/// <summary>
/// Logs the inputs that the C library does not see. A use counts for its own scope, or for all where a library made it
/// and may remember the answer. Nothing here keeps an assembly or a type alive, as a test may wait for it to be unloaded.
/// </summary>
internal static unsafe class Inputs
{
    private static readonly HashSet<string> opened = [];

    public static void Take(Event what, object? first, object? second, nint number)
    {
        switch (what)
        {
            case Event.Members when first is Type type && Plan.IsProject(type.Assembly): Members(type); break;
            case Event.OpenFile when (FileMode)(int)number is FileMode.Create or FileMode.Truncate:
                // The C library sees an open that keeps the content, as the file is cut only after it is locked.
                Native.LogUse("file", "replace", "file", (string)first!);
                break;
            case Event.OpenFile: OpenFile((string)first!); break;
            case Event.Variable when first is string name: Tell(new("variable", name)); break;
            case Event.Variables: Tell(new("variables")); break;
            case Event.Resource when Holding(first) is { IsProject: true } own && second is string name: Tell(new("resource", own.Name, name)); break;
            case Event.Resources when Holding(first) is { IsProject: true } own: Tell(new("resource-listing", own.Name)); break;
            case Event.Types when Holding(first) is { IsDynamic: false } assembly:
                Tell(new(assembly.IsProject ? "types" : "library", assembly.Name));
                break;
            case Event.Load when ((first as AssemblyName)?.Name ?? Path.GetFileNameWithoutExtension(first as string)) is { } name:
                Tell(new("load", name));
                break;
            case Event.TypeByName when first is string name: Tell(new("type", name)); break;
            case Event.Line when MayBeOfProject((StackFrame)first!): Tell(new("type-bytes")); break;
            case Event.Body:
                Bodies.Restore((MethodBody)first!);
                Tell(new("module"));
                break;
            case Event.Version: Tell(new("stamp", "versions")); break;
            default: break;
        }
    }

    /// <summary>A library's lines change only with the library. A subclass's methods may be a test's own code.</summary>
    private static bool MayBeOfProject(StackFrame frame) =>
        frame.GetType() != typeof(StackFrame) || (frame.GetMethod() is { } method && Plan.IsProject(method.Module.Assembly));

    private static KnownAssembly? Holding(object? holder) =>
        (holder as Assembly ?? (holder as Module)?.Assembly) is { } assembly ? Plan.Know(assembly) : null;

    /// <summary>Logs a use once for each time of the clock. The stack is walked until the use counts, once a scope.</summary>
    private static void Tell(Input input)
    {
        var (scope, now) = (Scopes.Live, Native.Shared->Clock);
        (long Clock, byte[]? Line) told;
        lock (Scopes.Turn) told = scope.Told.GetValueOrDefault(input);
        if (told.Clock == now || (told.Line ?? LineOf(input)) is not { } line) return;
        lock (Scopes.Turn) scope.Told[input] = (now, line);
        Native.LogUse(line);
    }

    private static byte[]? LineOf(Input input) => UserOf(input.Kind) is { } user
        ? Native.Line("use", user, input.Kind == "load" ? "library" : input.Kind, input.Part == null ? input.Name : input.Name + "/" + input.Part)
        : null;

    /// <summary>Gives <c>own</c> or <c>all</c>, or null for a use that is no test's input.</summary>
    private static string? UserOf(string kind) => kind switch
    {
        "load" => UserOfLoad(),
        "variables" => UserOfVariables(),
        "type-bytes" => UserOfLines(),
        "stamp" => Callers.Look().IsProjectNearest ? "own" : null,
        _ => UserOf(Callers.Look(), kind),
    };

    /// <summary>What the runner does between tests, with no code of the project above it, is no test's input.</summary>
    private static string? UserOf(Callers callers, string kind) =>
        callers.IsProjectNearest ? "own"
        : callers.HasProject || Scopes.Live.IsTesting ? "all"
        // A package's attribute or fixture may read these. Only types are what a framework looks up by itself.
        : Scopes.Live.Kind != ScopeKind.Ambient && kind is "variable" or "resource" ? "all"
        : null;

    /// <summary>What the runner loads by name may act on any test. What a reference leads to is known without a hook.</summary>
    private static string? UserOfLoad()
    {
        var callers = Callers.Look(evenWithoutProject: true);
        return callers.InResolution ? null : callers.IsProjectNearest ? "own" : "all";
    }

    private static string? UserOfVariables()
    {
        var callers = Callers.Look(evenWithoutProject: Scopes.Live.IsTesting);
        // A process that a test starts makes it run always, and xUnit 3 looks only for its own names.
        var name = callers.Nearest?.GetName().Name ?? "";
        if (name == "System.Diagnostics.Process" || name.StartsWith("xunit.v3.", StringComparison.Ordinal)) return null;
        return UserOf(callers, "variables") == null ? null : callers.InLibraryInitializer ? "all" : "own";
    }

    /// <summary>Any text of a stack trace may reach a test, except the one that the runner makes for a test's result.</summary>
    private static string? UserOfLines()
    {
        var callers = Callers.Look(evenWithoutProject: true);
        return callers.HasProject || (callers.NearestOutsideRuntime is { } caller && !Callers.IsRunner(caller)) ? "own" : null;
    }

    private static void Members(Type type)
    {
        var scope = Scopes.Live;
        if (scope.Reflected?.TryGetValue(type, out _) == true) return;
        // A framework looks at every type of the test assembly to find the tests.
        if (!scope.IsTesting && Plan.IsTestAssembly(type.Assembly) && !Callers.Look().HasProject) return;
        lock (Scopes.Turn) (scope.Reflected ??= []).TryAdd(type, null);
        if (!type.HasElementType && !type.IsGenericParameter) Native.Log("reflected", Plan.NameOf(type));
    }

    /// <summary>The C library has the open itself. Only here can it be told from the loader's and from the runner's.</summary>
    private static void OpenFile(string path)
    {
        var isAssembly = path.EndsWith(".dll", StringComparison.Ordinal);
        bool isFirst;
        lock (Scopes.Turn) isFirst = opened.Add(path);
        if (!isFirst && !isAssembly) return;
        var callers = Callers.Look();
        if (callers.InStackTrace || !(callers.HasProject || callers.IsProjectNearest)) return;
        if (callers.InLibraryInitializer) Native.LogUse("use", "all", "file", path);
        else if (isAssembly || Scopes.Live.Kind == ScopeKind.Ambient) Native.LogUse("use", "own", "file", path);
    }
}

/// <summary>Something that a hook saw used. A resource has the name of its assembly, and its own as the part.</summary>
internal readonly record struct Input(string Kind, string Name = "", string? Part = null);
