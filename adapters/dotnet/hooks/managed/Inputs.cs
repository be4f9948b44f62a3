using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Reflection;
using System.Resources;

namespace Ekstazi;

/// <summary>
/// Logs the inputs that the hooks in the C library cannot see. A use counts for the current context, or for all tests
/// if a library made it, since the library may cache the answer. Nothing here keeps an assembly or a type alive, as a
/// test may wait for it to be unloaded.
/// </summary>
internal static unsafe class Inputs
{
    private static readonly HashSet<string> opened = [];

    public static void Handle(Event what, object? first, object? second, nint number)
    {
        switch (what)
        {
            case Event.OpenFile when (FileMode)(int)number is FileMode.Create or FileMode.Truncate:
                // .NET truncates the file only after locking it, so the C library's hook sees an open that keeps the
                // content.
                Native.LogUse("file", "replace", "file", (string)first!);
                break;
            case Event.OpenFile: OpenFile((string)first!); break;
            case Event.Variable when first is string name: LogUse(new("variable", name)); break;
            case Event.Variables: LogUse(Configuration.TakeCopy() is { } copy ? new("copy", copy) : new("variables")); break;
            case Event.Resource when AssemblyOf(first) is { IsProject: true } own && second is string name: LogUse(new("resource", own.Name, name)); break;
            case Event.Resources when AssemblyOf(first) is { IsProject: true } own: LogUse(new("resource-listing", own.Name)); break;
            case Event.Types or Event.References when AssemblyOf(first) is { IsDynamic: false } assembly:
                LogUse(new(assembly.IsProject ? "types" : "library", assembly.Name));
                if (what == Event.References) LogUse(new("version", assembly.Name));
                break;
            case Event.Load when ((first as AssemblyName)?.Name ?? Path.GetFileNameWithoutExtension(first as string)) is { } name:
                LogUse(new("load", name, name.EndsWith(".resources", StringComparison.Ordinal) ? CultureOfSatellite(first) : null));
                break;
            case Event.TypeByName when first is string name: LogUse(new("type", name)); break;
            case Event.Line when MayBeOfProject((StackFrame)first!): LogUse(new("type-bytes", "the project")); break;
            case Event.Body:
                Bodies.Restore((MethodBody)first!);
                LogUse(new("module"));
                break;
            case Event.Version when VersionIn(first) is { } version: LogUse(version); break;
            case Event.Translation:
                foreach (var set in Translations.SearchedBy((ResourceManager)first!, second as CultureInfo)) LogUse(set);
                break;
            case Event.Size: Configuration.Measure(first as FileInfo); break;
            default: break;
        }
    }

    /// <summary>
    /// Whether a frame may be project code. A library's lines change only with the library. A subclass of StackFrame is
    /// not asked, since that could run a test's own code.
    /// </summary>
    private static bool MayBeOfProject(StackFrame frame) =>
        frame.GetType() != typeof(StackFrame) || (frame.GetMethod() is { } method && Instructions.IsProject(method.Module.Assembly));

    /// <summary>An attribute does not know its assembly, so the adapter finds that by the text.</summary>
    private static Input? VersionIn(object? holder) => holder switch
    {
        AssemblyName { Name: { } name } => new("version", name),
        AssemblyInformationalVersionAttribute { InformationalVersion: { } text } => new("informational-version", text),
        AssemblyFileVersionAttribute { Version: { } text } => new("file-version", text),
        _ => null,
    };

    private static string? CultureOfSatellite(object? nameOrPath) =>
        nameOrPath is AssemblyName name ? name.CultureName : Path.GetFileName(Path.GetDirectoryName(nameOrPath as string));

    private static KnownAssembly? AssemblyOf(object? source) =>
        (source as Assembly ?? (source as Module)?.Assembly) is { } assembly ? Instructions.Describe(assembly) : null;

    /// <summary>
    /// Logs a use at most once for each tick of the clock. Once a use has counted for a context, the stack is not
    /// walked for it again.
    /// </summary>
    private static void LogUse(Input input)
    {
        var (context, now) = (Contexts.Live, Native.Shared->Clock);
        (long Clock, byte[]? Line) logged;
        lock (Contexts.Sync) logged = context.LoggedInputs.GetValueOrDefault(input);
        if (logged.Clock == now || (logged.Line ?? LineOf(input)) is not { } line) return;
        lock (Contexts.Sync) context.LoggedInputs[input] = (now, line);
        Native.LogUse(line);
    }

    private static byte[]? LineOf(Input input) => UserOf(input.Kind) is { } user
        ? Native.Line("use", user, input.Kind == "load" ? "library" : input.Kind, input.Part == null ? input.Name : input.Name + "/" + input.Part)
        : null;

    /// <summary>Gives <c>own</c> or <c>all</c>, or null for a use that is no test's input.</summary>
    private static string? UserOf(string kind) => kind switch
    {
        "load" => UserOfLoad(),
        "variables" or "copy" => UserOfVariables(),
        "type-bytes" => UserOfLines(),
        // A resource manager asks only to find the satellites, which are built with the same version.
        "version" => Callers.Look() is { IsProjectNearest: true, InResources: false } ? "own" : null,
        "informational-version" or "file-version" => Callers.Look() is { HasProject: true } or { IsProjectNearest: true } ? "own" : null,
        "translation" => Callers.Look().IsProjectNearest ? "own" : "all",
        // What a resource manager reads is a part of its translations, which count for each of its users.
        "resource" => Callers.Look() is { InResources: false } callers ? UserOf(callers, kind) : null,
        _ => UserOf(Callers.Look(), kind),
    };

    /// <summary>What the runner does between tests, with no code of the project above it, is no test's input.</summary>
    private static string? UserOf(Callers callers, string kind) =>
        callers.IsProjectNearest ? "own"
        : callers.HasProject || Contexts.Live.IsTesting ? "all"
        // A package's attribute or fixture may read variables and resources. The framework itself looks up only types.
        : Contexts.Live.Kind != ContextKind.Ambient && kind is "variable" or "resource" ? "all"
        : null;

    /// <summary>
    /// An assembly that the runner loads by name may affect any test. A load that resolves a reference is ignored,
    /// since references are read from the metadata.
    /// </summary>
    private static string? UserOfLoad()
    {
        var callers = Callers.Look(evenWithoutProject: true);
        return callers.InResolution ? null : callers.IsProjectNearest ? "own" : "all";
    }

    private static string? UserOfVariables()
    {
        var callers = Callers.Look(evenWithoutProject: Contexts.Live.IsTesting);
        // Starting a process reads all variables, but such a test always runs anyway. xUnit 3 reads them all to find
        // only its own.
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

    /// <summary>
    /// The C library's hook logs every open. Only this hook can tell whether the project's code caused it, and not the
    /// loader or the runner.
    /// </summary>
    private static void OpenFile(string path)
    {
        var isAssembly = path.EndsWith(".dll", StringComparison.Ordinal);
        bool isFirst;
        lock (Contexts.Sync) isFirst = opened.Add(path);
        if (!isFirst && !isAssembly) return;
        var callers = Callers.Look();
        if (callers.InStackTrace || !(callers.HasProject || callers.IsProjectNearest)) return;
        if (callers.InLibraryInitializer) Native.LogUse("use", "all", "file", path);
        else if (isAssembly || Contexts.Live.Kind == ContextKind.Ambient) Native.LogUse("use", "own", "file", path);
    }
}

/// <summary>An input that a hook saw. For a resource or a translation, the name is its assembly's and the part is its own name.</summary>
internal readonly record struct Input(string Kind, string Name = "", string? Part = null);
