using System;
using System.Collections.Generic;
using System.IO;
using System.Runtime.CompilerServices;

namespace Ekstazi;

/// <summary>
/// Follows what Microsoft.Extensions.Configuration does with its inputs. It copies the whole environment, but a
/// variable can matter only if its key is looked up in that copy. A subclass of a provider may do anything with what
/// it reads, so only the library's own classes are followed.
/// </summary>
internal static class Configuration
{
    private const string VariablesProvider = "Microsoft.Extensions.Configuration.EnvironmentVariables.EnvironmentVariablesConfigurationProvider";
    private const string JsonProvider = "Microsoft.Extensions.Configuration.Json.JsonConfigurationProvider";

    private static readonly ConditionalWeakTable<object, Copy> copies = [];
    private static int count;
    private static bool hasMeasuredEntry;

    /// <summary>The copy for which this thread is about to read the environment.</summary>
    [ThreadStatic]
    private static Copy? loading;

    /// <summary>The copy whose dictionary this thread is about to fetch, for a purpose that is already logged.</summary>
    [ThreadStatic]
    private static Copy? announced;

    public static void Handle(Event what, object? first, object? second)
    {
        switch (what)
        {
            case Event.CopyVariables when first!.GetType().FullName == VariablesProvider:
                lock (Contexts.Sync) loading = copies.GetValue(first, _ => new(Native.Text(count++), second as string ?? ""));
                break;
            case Event.LookUpKey or Event.SetKey when copies.TryGetValue(first!, out var copy):
                if (what == Event.LookUpKey) LogLookUp(copy, second as string ?? "");
                announced = copy;
                break;
            case Event.FetchKeys when copies.TryGetValue(first!, out var copy):
                if (announced != copy) LogLookUp(copy, "");
                announced = null;
                break;
            case Event.ParseSettings when first!.GetType().FullName == JsonProvider && second?.GetType() == typeof(FileStream):
                Native.Log("parsed", ((FileStream)second).Name);
                break;
            default: break;
        }
    }

    /// <summary>The id of the copy that the current walk over the environment fills, if it fills one.</summary>
    public static string? TakeCopy()
    {
        var id = loading?.Id;
        loading = null;
        return id;
    }

    /// <summary>The C library cannot tell this from a check that a file exists. An entry of a listing cannot be passed to a hook, so it stands for any file.</summary>
    public static void Measure(FileInfo? file)
    {
        if (file == null && !hasMeasuredEntry) Native.Log("sized");
        else if (file != null) Native.Log("sized", file.FullName);
        hasMeasuredEntry |= file == null;
    }

    /// <summary>The key is that of a value or of a section. The empty key stands for all.</summary>
    private static void LogLookUp(Copy copy, string key)
    {
        lock (Contexts.Sync)
        {
            if (copy.Keys.Add(key)) Native.Log("lookup", copy.Id, copy.Prefix + key);
        }
    }

    /// <summary>One provider's copy of the variables whose names have a prefix.</summary>
    private sealed class Copy(string id, string prefix)
    {
        public string Id { get; } = id;

        public string Prefix { get; } = prefix;

        public HashSet<string> Keys { get; } = [];
    }
}
