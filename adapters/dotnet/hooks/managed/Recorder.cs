using System;
using System.IO;
using System.Runtime.CompilerServices;

namespace Ekstazi;

/// <summary>The hooks of the profiler's <c>hooks.txt</c>, by the numbers that it gives them.</summary>
internal enum Event
{
    None,
    OpenFile, Variable, Variables, Resource, Resources, Types, TypeByName, References, Line, Body, Version, Load,
    Translation, Size,
    RunComplete = 19,
    Xunit2Discover = 20, Xunit2Select, Xunit2Collection, Xunit2Class, Xunit2Message,
    Xunit2Method, Xunit2Run, Xunit2OrderGroups, Xunit2OrderCases,
    Xunit3Discover = 30, Xunit3Select, Xunit3Collection, Xunit3Class, Xunit3Message,
    Xunit3Method, Xunit3Run, Xunit3OrderGroups, Xunit3OrderCases,
    NUnitDiscover = 40, NUnitInitialize, NUnitEstablish, NUnitComplete, NUnitExecute,
    MSTestDiscover = 50, MSTestSelect, MSTestRun, MSTestInstance, MSTestInvoke, MSTestResults, MSTestFinalList, MSTestRetry,
    MSTestBatch, MSTestEnd,
    Methods = 60, HiddenMethods, OneMethod, Constructors, Properties, Fields, NestedTypes,
    CopyVariables = 70, LookUpKey, SetKey, FetchKeys, ParseSettings,
    SendRequest = 80, BeginRequest, EndRequest,
}

/// <summary>The entry point of the C# hooks. The profiler creates one instance before <c>Main</c> starts.</summary>
public sealed unsafe class Recorder
{
    [ThreadStatic]
    private static bool isBusy;

    private static bool hasMetFramework;

    /// <summary>Connects the probes and the hooks.</summary>
    public Recorder()
    {
        Native.Load(Environment.GetEnvironmentVariable("CORECLR_PROFILER_PATH")!);
        Instructions.Read(Environment.GetEnvironmentVariable("EKSTAZI_DOTNET_PLAN")!);
        Probes.Start();
        Native.Log("runtime", Path.GetDirectoryName(typeof(object).Assembly.Location) ?? "");
        AppDomain.CurrentDomain.ProcessExit += (_, _) => Contexts.FlushAtExit();
        var shared = Native.Shared;
        shared->Hit = &Probes.Hit;
        shared->Enter = &Probes.Enter;
        shared->Point = &Probes.Point;
        shared->Wrote = &BuilderCalls.Wrote;
        shared->Commit = &BuilderCalls.Commit;
        shared->BeforeCall = &BuilderCalls.BeforeCall;
        shared->AfterCall = &BuilderCalls.AfterCall;
        shared->BytesOfThread = &Allocations.OfThread;
        shared->BytesOfProcess = &Allocations.OfProcess;
        // The runtime may run these static constructors while it compiles a probe, when their allocations cannot be
        // hidden.
        foreach (var type in new[] { typeof(BuilderCalls), typeof(HotMethods), typeof(Inputs), typeof(Questions), typeof(Allocations) })
        {
            RuntimeHelpers.RunClassConstructor(type.TypeHandle);
        }
        shared->Event = &Handle;
    }

    /// <summary>Gives what is to replace the hooked method's argument or its result, or null.</summary>
    private static object? Handle(int number, object? first, object? second, nint value)
    {
        using var hidden = Allocations.Hide();
        var what = (Event)(number & 0xFF);
        if (IsOfFramework(what)) return Guarded(what, first, second, value);
        if (isBusy) return null;
        isBusy = true;
        if (Instructions.IsSelfTest && Probes.MayBeInProject) Native.Log("hook", Native.Text(number >> 8));
        Guarded(what, first, second, value);
        isBusy = false;
        return null;
    }

    /// <summary>Runs our own reflection or file access with the runtime's hooks off, so that it is not logged as a test's use.</summary>
    internal static T WithoutHooks<T>(Func<T> look)
    {
        var wasBusy = isBusy;
        isBusy = true;
        try { return look(); }
        finally { isBusy = wasBusy; }
    }

    /// <summary>Runs a part of a hook that the framework calls later. An exception returns null and prevents recording.</summary>
    [System.Diagnostics.CodeAnalysis.SuppressMessage("Design", "CA1031", Justification = "No failure of ours may reach a test.")]
    internal static object? Guarded(Event what, Func<object?> part)
    {
        try { return part(); }
        catch (Exception error) { return MarkUnrecordable(what, error); }
    }

    [System.Diagnostics.CodeAnalysis.SuppressMessage("Design", "CA1031", Justification = "No failure of ours may reach a test.")]
    private static object? Guarded(Event what, object? first, object? second, nint value)
    {
        try
        {
            if (!IsOfFramework(what))
            {
                switch (what)
                {
                    case >= Event.SendRequest: Requests.Handle(what, first, second); break;
                    case >= Event.CopyVariables: Configuration.Handle(what, first, second); break;
                    case >= Event.Methods: Questions.Handle(what, first, second, (int)value); break;
                    case Event.RunComplete: HeldContexts.ReportFreed(); break;
                    default: Inputs.Handle(what, first, second, value); break;
                }
                return null;
            }
            RestoreVariables();
            return what switch
            {
                < Event.Xunit3Discover => Xunit2.Handle(what, first!, second),
                < Event.NUnitDiscover => Xunit3.Handle(what, first!, second),
                < Event.MSTestDiscover => NUnit.Handle(what, first!),
                _ => MSTest.Handle(what, first, second),
            };
        }
        catch (Exception error)
        {
            return MarkUnrecordable(what, error);
        }
    }

    private static bool IsOfFramework(Event what) => what is >= Event.Xunit2Discover and < Event.Methods;

    private static object? MarkUnrecordable(Event what, Exception error)
    {
        Native.Log("doubt", "a hook failed (" + what.ToString() + "): " + error.Message);
        return null;
    }

    /// <summary>
    /// Restores the user's variables once a test framework appears. Until then, this process may still start the real
    /// test host, which needs ours.
    /// </summary>
    private static void RestoreVariables()
    {
        if (hasMetFramework) return;
        hasMetFramework = true;
        foreach (var (name, value) in Instructions.Replaced) Environment.SetEnvironmentVariable(name, value);
    }
}
