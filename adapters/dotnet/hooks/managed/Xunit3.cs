using System;
using System.Collections.Generic;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Follows and steers xUnit 3, whose messages name things by their ids.</summary>
internal static class Xunit3
{
    private static readonly Session session = new("xunit3");

    // These are filled before the first test starts.
    private static readonly Dictionary<string, (string Name, string Collection)> classes = [];
    private static readonly HashSet<string> leftOut = [];

    public static object? Take(Event what, object subject, object? options)
    {
        switch (what)
        {
            case Event.Xunit3Discover: session.Discover(NameOf(subject)); break;
            case Event.Xunit3Select: return Select(subject, options!);
            case Event.Xunit3Collection: session.Enter(IdOf(subject), ScopeKind.Group, ""); break;
            case Event.Xunit3Class: session.Enter(IdOf(subject), ScopeKind.Unit, NameOf(subject), IdOf(Get(subject, "TestCollection"))); break;
            default: Hear(subject); break;
        }
        return null;
    }

    private static string IdOf(object? thing) => Get<string>(thing, "UniqueID");

    private static string NameOf(object thing) => Plan.NameOf(Get<string>(thing, "TestClassName"));

    private static Array? Select(object all, object options)
    {
        session.Start();
        var explicitOption = options.GetType().GetMethod("GetValue")!.MakeGenericMethod(typeof(string)).Invoke(options, ["xunit.execution.ExplicitOption"]) as string;
        bool IsAskedFor(object one) => explicitOption is "On" or "Only" && Get<bool>(one, "Explicit");
        var cases = Items(all);
        foreach (var one in cases)
        {
            classes[IdOf(Get(one, "TestClass"))] = (NameOf(one), IdOf(Get(one, "TestCollection")));
            if (Get<bool>(one, "Explicit") ? !IsAskedFor(one) : explicitOption == "Only") leftOut.Add(IdOf(one));
        }
        var kept = Session.Without(cases, one => Plan.Skips(NameOf(one)) && !IsAskedFor(one), one => one.GetType().GetInterface("Xunit.v3.IXunitTestCase")!);
        Session.Expect(kept == null ? cases : Items(kept), NameOf);
        return kept;
    }

    private static void Hear(object message)
    {
        string Class() => classes[Get<string>(message, "TestClassUniqueID")].Name;
        switch (message.GetType().Name)
        {
            case "TestPassed": Native.Log(Get(message, "Warnings") is string[] { Length: > 0 } ? "undecided" : "pass", Class()); break;
            case "TestSkipped": Native.Log("undecided", Class()); break;
            case "TestCaseFinished": Native.Log("done", Class()); break;
            case "TestNotRun" when !leftOut.Contains(Get<string>(message, "TestCaseUniqueID")): Native.Log("cut", Class()); break;
            case "TestFailed" or "TestCleanupFailure" or "TestCaseCleanupFailure" or "TestMethodCleanupFailure" or "TestClassCleanupFailure":
                Native.Log("fail", Class());
                break;
            case "TestCollectionCleanupFailure":
                foreach (var (name, collection) in classes.Values)
                {
                    if (collection == Get<string>(message, "TestCollectionUniqueID") && !Plan.Skips(name)) Native.Log("fail", name);
                }
                break;
            case "TestAssemblyCleanupFailure" or "ErrorMessage": Native.Log("fail"); break;
            case "TestClassFinished": session.Close(Get<string>(message, "TestClassUniqueID")); break;
            case "TestCollectionFinished": session.Close(Get<string>(message, "TestCollectionUniqueID")); break;
            case "TestAssemblyFinished": session.Finish(); break;
            default: break;
        }
    }
}
