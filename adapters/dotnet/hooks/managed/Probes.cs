using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Ekstazi;

/// <summary>Takes the call at the start of each method of the project. It has no static initialiser to check for.</summary>
internal static unsafe class Probes
{
    /// <summary>How often a builder finds all probes on as it starts, so that its window takes in no hot stranger.</summary>
    private const int ExactEntries = 4;

    [ThreadStatic]
    public static Scope? Current;

    /// <summary>Whether a method of the project may be on this thread's stack.</summary>
    [ThreadStatic]
    public static bool MayBeInProject;

    private static Scope? ambient;
    private static int* heat;
    private static byte* entries;

    public static void Start()
    {
        ambient = Scopes.Ambient;
        heat = (int*)NativeMemory.AllocZeroed((nuint)Plan.Methods + 1, sizeof(int));
        entries = (byte*)NativeMemory.AllocZeroed((nuint)Plan.Methods + 1);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool UseThreadFields() => MayBeInProject & Current == null;

    public static long Tick() => Interlocked.Increment(ref Native.Shared->Clock);

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static void Hit(int method)
    {
        (Current ?? ambient!).Stamps.Set(method, Native.Shared->Clock);
        MayBeInProject = true;
        if (++heat[method] % Gates.Warm == 0 && Gates.TryShut(method, heat[method])) heat[method] = 0;
    }

    /// <summary>The probe of a method that may build state.</summary>
    public static void Enter(int method)
    {
        if (entries[method] < ExactEntries)
        {
            entries[method]++;
            using var hidden = Allocations.Hide();
            lock (Scopes.Turn) Gates.Reopen();
        }
        Tick();
        Hit(method);
    }
}
