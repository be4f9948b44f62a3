using System;
using System.Collections.Generic;
using System.Globalization;
using System.Runtime.InteropServices;
using System.Text;

namespace Ekstazi;

/// <summary>The memory that the probes read. It must have the same layout as <c>Shared</c> in the profiler.</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct Shared
{
    public long Clock;
    public long LastUse;
    public delegate*<int, void> Hit;
    public delegate*<int, void> Enter;
    public delegate*<int, void> Point;
    public delegate*<int, long, void> Wrote;
    public delegate*<int, long, void> Commit;
    public delegate*<long> BeforeCall;
    public delegate*<int, long, void> AfterCall;
    public delegate*<int, object?, object?, nint, object?> Event;
    public delegate*<long> BytesOfThread;
    public delegate*<bool, long> BytesOfProcess;
    public byte FirstSkipFlag;
}

/// <summary>What the profiler's library offers: the shared memory and the log.</summary>
internal static unsafe class Native
{
    public static Shared* Shared;

    /// <summary>Adds to the count of the bytes that the recorder has allocated on this thread, and gives it.</summary>
    public static delegate* unmanaged[SuppressGCTransition]<long, long> AddHiddenBytes;

    /// <summary>Gives the body that a rewritten method had, and its size, by the module's id and the method's token.</summary>
    public static delegate* unmanaged<Guid*, int, int*, byte*> OriginalBody;

    private static delegate* unmanaged<byte*, int, void> log;
    private static delegate* unmanaged[SuppressGCTransition]<int, void> setContext;

    public static void Load(string path)
    {
        var library = NativeLibrary.Load(path);
        Shared = ((delegate* unmanaged<Shared*>)NativeLibrary.GetExport(library, "ekstazi_shared"))();
        AddHiddenBytes = (delegate* unmanaged[SuppressGCTransition]<long, long>)NativeLibrary.GetExport(library, "ekstazi_add_hidden_bytes");
        OriginalBody = (delegate* unmanaged<Guid*, int, int*, byte*>)NativeLibrary.GetExport(library, "ekstazi_original_body");
        log = (delegate* unmanaged<byte*, int, void>)NativeLibrary.GetExport(library, "ekstazi_log");
        setContext = (delegate* unmanaged[SuppressGCTransition]<int, void>)NativeLibrary.GetExport(library, "ekstazi_set_scope");
    }

    /// <summary>Sets the context for the log lines that this thread writes.</summary>
    public static void SetContext(int context) => setContext(context);

    public static void Log(params string[] fields) => Write(Line(fields));

    public static byte[] Line(params string[] fields)
    {
        var line = new StringBuilder();
        foreach (var field in fields)
        {
            var start = line.Append(line.Length > 0 ? "\t" : "").Length;
            line.Append(field).Replace("\\", "\\\\", start, line.Length - start).Replace("\t", "\\t", start, line.Length - start);
            line.Replace("\n", "\\n", start, line.Length - start).Replace("\r", "\\r", start, line.Length - start);
        }
        return Encoding.UTF8.GetBytes(line.ToString());
    }

    /// <summary>Logs the methods that ran for a context or a state builder, if there are any.</summary>
    public static void Log(string verb, int owner, List<int> methods)
    {
        if (methods.Count == 0) return;
        var line = new StringBuilder(verb).Append('\t').Append(Text(owner));
        foreach (var method in methods) line.Append('\t').Append((uint)method);
        Write(Encoding.UTF8.GetBytes(line.ToString()));
    }

    /// <summary>Logs a use of an input. The use also counts for the builder calls that are in progress.</summary>
    public static void LogUse(params string[] fields) => LogUse(Line(fields));

    public static void LogUse(byte[] line)
    {
        Write(line);
        Shared->LastUse = Shared->Clock;
    }

    public static string Text(long number) => ((ulong)number).ToString(CultureInfo.InvariantCulture);

    public static void Write(ReadOnlySpan<byte> line)
    {
        fixed (byte* start = line) log(start, line.Length);
    }
}
