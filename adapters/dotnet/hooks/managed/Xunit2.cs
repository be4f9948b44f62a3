using System;
using System.Threading.Tasks;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Records, skips and orders the tests of xUnit 2.</summary>
internal static class Xunit2
{
    private static readonly Session session = new("xunit2");

    public static object? Handle(Event what, object subject, object? second)
    {
        switch (what)
        {
            case Event.Xunit2Discover: session.Discover(NameOf(subject)); break;
            case Event.Xunit2Select: return Select(subject);
            case Event.Xunit2Collection: session.Enter(Get<Guid>(subject, "UniqueID"), ContextKind.Group, ""); break;
            case Event.Xunit2Class: session.EnterClass(NameOf(subject), NameOf(subject), Get(subject, "TestCollection", "UniqueID")); break;
            case Event.Xunit2Method when Instructions.IsSplit(ClassOf(subject)):
                session.Enter(UnitOf(subject), ContextKind.Unit, UnitOf(subject), ClassOf(subject));
                break;
            case Event.Xunit2Message: LogResults(subject, second!); break;
            case Event.Xunit2Run when Admission.HasLimit:
                return Admission.Admits([.. Items(Get(subject, "TestCases")).ConvertAll(UnitOfCase)]) ? null : NothingRan(subject);
            // The cases are already in our order and xUnit groups them as they come, so its default orderers must leave
            // them alone.
            case Event.Xunit2OrderGroups when Instructions.IsOrdered: return subject;
            case Event.Xunit2OrderCases when Instructions.IsOrdered:
                return Items(subject) is [var first, ..] && Instructions.IsSplit(ClassOf(Get(first, "TestMethod"))) ? subject : null;
            default: break;
        }
        return null;
    }

    /// <summary>
    /// The log's verb for a finished case. Once <c>stopOnFail</c> has stopped the message bus, xUnit drops the results
    /// of running tests.
    /// </summary>
    public static string EndVerbOf(object bus) => Field(bus, "continueRunning") switch
    {
        bool goesOn => goesOn ? "done" : "cut",
        // This bus lacks the field only in releases of xUnit 2 that have no `stopOnFail`.
        _ when bus.GetType().FullName == "Xunit.Sdk.SynchronousMessageBus" => "done",
        _ => throw new MissingFieldException(bus.GetType().Name, "continueRunning"),
    };

    private static string NameOf(object? testClass) => Instructions.NameOf(Get<string>(testClass, "Class", "Name"));

    private static string ClassOf(object? testMethod) => NameOf(Get(testMethod, "TestClass"));

    private static string UnitOf(object? testMethod) => Instructions.UnitOf(ClassOf(testMethod), () => Text(testMethod, "Method", "Name"));

    /// <summary>This also works on a message about a case, which has the same property.</summary>
    private static string UnitOfCase(object testCase) => UnitOf(Get(testCase, "TestMethod"));

    private static Array? Select(object all)
    {
        if (!session.Start()) return null;
        var cases = Items(all);
        static bool IsIgnored(object one) => !string.IsNullOrEmpty(Text(one, "SkipReason"));
        var kept = Session.Arrange(cases, UnitOfCase, IsIgnored, _ => false, one => one.GetType().GetInterface("Xunit.Abstractions.ITestCase")!);
        Session.Expect(kept == null ? cases : Items(kept), UnitOfCase);
        return kept;
    }

    /// <summary>A finished task with an empty summary.</summary>
    private static object? NothingRan(object runner)
    {
        var summary = ResultOf(runner, "RunAsync", 0).GenericTypeArguments[0];
        return typeof(Task).GetMethod(nameof(Task.FromResult))!.MakeGenericMethod(summary).Invoke(null, [Activator.CreateInstance(summary)]);
    }

    private static void LogResults(object message, object bus)
    {
        string Class() => NameOf(Get(message, "TestClass"));
        string Unit() => UnitOfCase(message);
        Cases.LogOfXunit(message, Unit, () => Text(message, "Test", "DisplayName"));
        switch (message.GetType().Name)
        {
            case "TestPassed": Native.Log("pass", Unit()); break;
            case "TestSkipped": Native.Log("undecided", Unit()); break;
            case "TestCaseFinished": Native.Log(EndVerbOf(bus), Unit()); break;
            case "TestFailed":
                Native.Log("fail", Unit());
                Admission.Fail();
                break;
            case "TestCleanupFailure" or "TestCaseCleanupFailure" or "TestMethodCleanupFailure": Native.Log("fail", Unit()); break;
            case "TestClassCleanupFailure": Native.Log("fail", Class()); break;
            case "TestCollectionCleanupFailure":
                foreach (var one in Items(Get(message, "TestCases"))) Native.Log("fail", ClassOf(Get(one, "TestMethod")));
                break;
            case "TestAssemblyCleanupFailure" or "ErrorMessage": Native.Log("fail"); break;
            case "TestMethodFinished" when Instructions.IsSplit(Class()): session.Close(Unit()); break;
            case "TestClassFinished": session.Close(Class()); break;
            case "TestCollectionFinished": session.Close(Get<Guid>(message, "TestCollection", "UniqueID")); break;
            case "TestAssemblyFinished": session.Finish(); break;
            default: break;
        }
    }
}
