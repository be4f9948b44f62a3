using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Ekstazi;

/// <summary>
/// Receives the call at the start of each method of the project. It has no static initialiser, which every call would
/// have to check for.
/// </summary>
internal static unsafe class Probes
{
    /// <summary>A state builder's first calls turn all probes on again, so that unrelated hot methods do not count for its state.</summary>
    private const int ExactEntries = 4;

    [ThreadStatic]
    public static Context? Current;

    /// <summary>Whether a method of the project may be on this thread's stack.</summary>
    [ThreadStatic]
    public static bool MayBeInProject;

    private static Context? ambient;
    private static int* heat;
    private static byte* entries;

    public static void Start()
    {
        ambient = Contexts.Ambient;
        heat = (int*)NativeMemory.AllocZeroed((nuint)Instructions.Methods + 1, sizeof(int));
        entries = (byte*)NativeMemory.AllocZeroed((nuint)Instructions.Methods + 1);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool UseThreadFields() => MayBeInProject & Current == null;

    public static long Tick() => Interlocked.Increment(ref Native.Shared->Clock);

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static void Hit(int method)
    {
        (Current ?? ambient!).HitTimes.Set(method, Native.Shared->Clock);
        MayBeInProject = true;
        if (++heat[method] % HotMethods.Warm == 0 && HotMethods.TryTurnOff(method, heat[method])) heat[method] = 0;
    }

    /// <summary>One of coverlet's points. It is never turned off, since a point that only may have run cannot go into a report.</summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static void Point(int number) => (Current ?? ambient!).HitTimes.Set(number, Native.Shared->Clock);

    /// <summary>The probe of a state builder.</summary>
    public static void Enter(int method)
    {
        if (entries[method] < ExactEntries)
        {
            entries[method]++;
            using var hidden = Allocations.Hide();
            lock (Contexts.Sync) HotMethods.TurnAllOn();
        }
        Tick();
        Hit(method);
    }
}
