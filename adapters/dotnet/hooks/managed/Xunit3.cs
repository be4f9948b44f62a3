using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Records, skips and orders the tests of xUnit 3, whose messages refer to classes and methods by id.</summary>
internal static class Xunit3
{
    private static readonly Session session = new("xunit3");

    // These are filled before the first test starts.
    private static readonly Dictionary<string, (string Name, string Collection)> classes = [];
    private static readonly Dictionary<string, string> methods = [];
    private static readonly HashSet<string> leftOut = [];

    /// <summary>The name of each running test, by its id.</summary>
    private static readonly ConcurrentDictionary<string, string?> names = [];

    public static object? Handle(Event what, object subject, object? second)
    {
        switch (what)
        {
            case Event.Xunit3Discover: session.Discover(NameOf(subject)); break;
            case Event.Xunit3Select: return Select(subject, second!);
            case Event.Xunit3Collection: session.Enter(IdOf(subject), ContextKind.Group, ""); break;
            case Event.Xunit3Class: session.EnterClass(IdOf(subject), NameOf(subject), IdOf(Get(subject, "TestCollection"))); break;
            case Event.Xunit3Method when methods.TryGetValue(IdOf(subject), out var unit):
                session.Enter(IdOf(subject), ContextKind.Unit, unit, IdOf(Get(subject, "TestClass")));
                break;
            case Event.Xunit3Message: LogResults(subject, second!); break;
            case Event.Xunit3Run when Admission.HasLimit:
                // The default value of the method's ValueTask is a finished task with an empty summary.
                return Admission.Admits([.. Items(Get(subject, "TestCases")).ConvertAll(UnitOf)]) ? null : Activator.CreateInstance(ResultOf(second!, "Run", 1));
            // The cases are already in our order and xUnit groups them as they come, so its default orderers must leave
            // them alone.
            case Event.Xunit3OrderGroups when Instructions.IsOrdered: return subject;
            case Event.Xunit3OrderCases when Instructions.IsOrdered:
                return Items(subject) is [{ } first, ..] && Instructions.IsSplit(NameOf(Get<object>(first, "TestClass"))) ? subject : null;
            default: break;
        }
        return null;
    }

    private static string IdOf(object? thing) => Get<string>(thing, "UniqueID");

    private static string NameOf(object thing) => Instructions.NameOf(Get<string>(thing, "TestClassName"));

    private static string UnitOf(object testCase) => Instructions.UnitOf(NameOf(testCase), () => Text(testCase, "TestMethod", "MethodName"));

    private static Array? Select(object all, object options)
    {
        if (!session.Start()) return null;
        var explicitOption = options.GetType().GetMethod("GetValue")!.MakeGenericMethod(typeof(string)).Invoke(options, ["xunit.execution.ExplicitOption"]) as string;
        bool IsAskedFor(object one) => explicitOption is "On" or "Only" && Get<bool>(one, "Explicit");
        var cases = Items(all);
        foreach (var one in cases)
        {
            classes[IdOf(Get(one, "TestClass"))] = (NameOf(one), IdOf(Get(one, "TestCollection")));
            if (UnitOf(one) != NameOf(one)) methods[IdOf(Get(one, "TestMethod"))] = UnitOf(one);
            if (Get<bool>(one, "Explicit") ? !IsAskedFor(one) : explicitOption == "Only") leftOut.Add(IdOf(one));
        }
        bool IsIgnored(object one) =>
            leftOut.Contains(IdOf(one)) || (Get(one, "SkipReason") != null && Get(one, "SkipUnless") == null && Get(one, "SkipWhen") == null);
        var kept = Session.Arrange(cases, UnitOf, IsIgnored, IsAskedFor, one => one.GetType().GetInterface("Xunit.v3.IXunitTestCase")!);
        Session.Expect(kept == null ? cases : Items(kept), UnitOf);
        return kept;
    }

    private static void LogResults(object message, object bus)
    {
        string Class() => classes[Get<string>(message, "TestClassUniqueID")].Name;
        string Method() => Text(message, "TestMethodUniqueID") ?? "";
        string Unit() => methods.GetValueOrDefault(Method()) ?? Class();
        Cases.LogOfXunit(message, Unit, () => names.TryRemove(Get<string>(message, "TestUniqueID"), out var name) ? name : null);
        switch (message.GetType().Name)
        {
            case "TestStarting": names[Get<string>(message, "TestUniqueID")] = Text(message, "TestDisplayName"); break;
            case "TestPassed": Native.Log(Get(message, "Warnings") is string[] { Length: > 0 } ? "undecided" : "pass", Unit()); break;
            case "TestSkipped": Native.Log("undecided", Unit()); break;
            case "TestCaseFinished": Native.Log(Xunit2.EndVerbOf(bus), Unit()); break;
            case "TestNotRun" when !leftOut.Contains(Get<string>(message, "TestCaseUniqueID")): Native.Log("cut", Unit()); break;
            case "TestFailed":
                Native.Log("fail", Unit());
                Admission.Fail();
                break;
            case "TestCleanupFailure" or "TestCaseCleanupFailure" or "TestMethodCleanupFailure": Native.Log("fail", Unit()); break;
            case "TestClassCleanupFailure": Native.Log("fail", Class()); break;
            case "TestCollectionCleanupFailure":
                foreach (var (name, collection) in classes.Values)
                {
                    if (collection == Get<string>(message, "TestCollectionUniqueID") && !Instructions.Skips(name)) Native.Log("fail", name);
                }
                break;
            case "TestAssemblyCleanupFailure" or "ErrorMessage": Native.Log("fail"); break;
            case "TestMethodFinished": session.Close(Method()); break;
            case "TestClassFinished": session.Close(Get<string>(message, "TestClassUniqueID")); break;
            case "TestCollectionFinished": session.Close(Get<string>(message, "TestCollectionUniqueID")); break;
            case "TestAssemblyFinished": session.Finish(); break;
            default: break;
        }
    }
}
