using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;

namespace Ekstazi;

/// <summary>
/// Logs the inputs that the C library does not see. A use counts for its own scope, or for all where a library made it
/// and may remember the answer.
/// </summary>
internal static unsafe class Inputs
{
    private static readonly HashSet<string> opened = [];

    public static void Take(Event what, object? first, object? second, nint number)
    {
        // This one is hot, and the others' closures are made as their method starts.
        if (what != Event.Members) TakeRare(what, first, second, number);
        else if (first is Type type && Plan.IsProject(type.Assembly)) Members(type);
    }

    private static void TakeRare(Event what, object? first, object? second, nint number)
    {
        switch (what)
        {
            case Event.OpenFile when (FileMode)(int)number is FileMode.Create or FileMode.Truncate:
                // The C library sees an open that keeps the content, as the file is cut only after it is locked.
                Native.LogUse("file", "replace", "file", (string)first!);
                break;
            case Event.OpenFile: OpenFile((string)first!); break;
            case Event.Variable when first is string name: Tell(what, name, () => Use(Callers.Look(), "variable", name)); break;
            case Event.Variables: Tell(what, null, Variables); break;
            case Event.Resource when Own(first) is { } assembly && second is string name:
                Tell(what, (assembly, name), () => Use(Callers.Look(), "resource", assembly.GetName().Name + "/" + name));
                break;
            case Event.Resources when Own(first) is { } assembly:
                Tell(what, assembly, () => Use(Callers.Look(), "resource-listing", assembly.GetName().Name!));
                break;
            case Event.Types when Own(first) is { } assembly:
                Tell(what, assembly, () => Use(Callers.Look(), "types", assembly.GetName().Name!));
                break;
            case Event.Types when Holding(first) is { IsDynamic: false } library:
                Tell(what, library, () => Use(Callers.Look(), "library", library.GetName().Name!));
                break;
            case Event.Load when ((first as AssemblyName)?.Name ?? Path.GetFileNameWithoutExtension(first as string)) is { } name:
                Tell(what, name, () => Load(name));
                break;
            case Event.TypeByName when first is string name: Tell(what, name, () => Use(Callers.Look(), "type", name)); break;
            case Event.Line: Tell(what, null, () => Callers.Look().IsProjectNearest ? ["use", "own", "type-bytes", ""] : null); break;
            case Event.Body: Tell(what, null, () => Use(Callers.Look(), "module", "")); break;
            case Event.Version: Tell(what, null, () => Callers.Look().IsProjectNearest ? ["use", "own", "stamp", "versions"] : null); break;
            default: break;
        }
    }

    private static Assembly? Holding(object? holder) => holder as Assembly ?? (holder as Module)?.Assembly;

    private static Assembly? Own(object? holder) => Holding(holder) is { } assembly && Plan.IsProject(assembly) ? assembly : null;

    /// <summary>What the runner loads by name may act on any test. What a reference leads to is known without a hook.</summary>
    private static string[]? Load(string name)
    {
        var callers = Callers.Look(evenWithoutProject: true);
        return callers.InResolution ? null : ["use", callers.IsProjectNearest ? "own" : "all", "library", name];
    }

    /// <summary>Logs a fact once for each time of the clock. It is worked out until there is one, once a scope.</summary>
    private static void Tell(Event what, object? subject, Func<string[]?> fact)
    {
        var (scope, now) = (Scopes.Live, Native.Shared->Clock);
        (long Clock, string[]? Fields) told;
        lock (Scopes.Turn) told = scope.Told.GetValueOrDefault((what, subject));
        if (told.Clock == now || (told.Fields ?? fact()) is not { } fields) return;
        lock (Scopes.Turn) scope.Told[(what, subject)] = (now, fields);
        Native.LogUse(fields);
    }

    /// <summary>What the runner does between tests, with no code of the project above it, is no test's input.</summary>
    private static string[]? Use(Callers callers, string kind, string name) =>
        callers.IsProjectNearest ? ["use", "own", kind, name]
        : callers.HasProject || Scopes.Live.IsTesting ? ["use", "all", kind, name]
        // A package's attribute or fixture may read these. Only types are what a framework looks up by itself.
        : Scopes.Live.Kind != ScopeKind.Ambient && kind is "variable" or "resource" ? ["use", "all", kind, name]
        : null;

    private static string[]? Variables()
    {
        var callers = Callers.Look(evenWithoutProject: Scopes.Live.IsTesting);
        // A process that a test starts makes it run always, and xUnit 3 looks only for its own names.
        var name = callers.Nearest?.GetName().Name ?? "";
        if (name == "System.Diagnostics.Process" || name.StartsWith("xunit.v3.", StringComparison.Ordinal)) return null;
        return Use(callers, "variables", "") == null ? null : ["use", callers.InLibraryInitializer ? "all" : "own", "variables", ""];
    }

    private static void Members(Type type)
    {
        var scope = Scopes.Live;
        lock (Scopes.Turn)
        {
            if (scope.Reflected.Contains(type)) return;
        }
        // A framework looks at every type of the test assembly to find the tests.
        if (!scope.IsTesting && Plan.IsTestAssembly(type.Assembly) && !Callers.Look().HasProject) return;
        lock (Scopes.Turn) scope.Reflected.Add(type);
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
