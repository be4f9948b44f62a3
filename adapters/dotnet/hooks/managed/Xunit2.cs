using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Follows and steers xUnit 2.</summary>
internal static class Xunit2
{
    private static readonly Session session = new("xunit2");

    public static object? Take(Event what, object subject)
    {
        switch (what)
        {
            case Event.Xunit2Discover: session.Discover(NameOf(subject)); break;
            case Event.Xunit2Select: return Select(subject);
            case Event.Xunit2Collection: session.Enter(Get<System.Guid>(subject, "UniqueID"), ScopeKind.Group, ""); break;
            case Event.Xunit2Class: session.Enter(NameOf(subject), ScopeKind.Unit, NameOf(subject), Get(subject, "TestCollection", "UniqueID")); break;
            default: Hear(subject); break;
        }
        return null;
    }

    private static string NameOf(object? testClass) => Plan.NameOf(Get<string>(testClass, "Class", "Name"));

    private static string ClassOf(object testCase) => NameOf(Get(testCase, "TestMethod", "TestClass"));

    private static System.Array? Select(object all)
    {
        session.Start();
        var cases = Items(all);
        var kept = Session.Without(cases, one => Plan.Skips(ClassOf(one)), one => one.GetType().GetInterface("Xunit.Abstractions.ITestCase")!);
        Session.Expect(kept == null ? cases : Items(kept), ClassOf);
        return kept;
    }

    private static void Hear(object message)
    {
        string Class() => NameOf(Get(message, "TestClass"));
        switch (message.GetType().Name)
        {
            case "TestPassed": Native.Log("pass", Class()); break;
            case "TestSkipped": Native.Log("undecided", Class()); break;
            case "TestCaseFinished": Native.Log("done", Class()); break;
            case "TestFailed" or "TestCleanupFailure" or "TestCaseCleanupFailure" or "TestMethodCleanupFailure" or "TestClassCleanupFailure":
                Native.Log("fail", Class());
                break;
            case "TestCollectionCleanupFailure":
                foreach (var one in Items(Get(message, "TestCases"))) Native.Log("fail", ClassOf(one));
                break;
            case "TestAssemblyCleanupFailure" or "ErrorMessage": Native.Log("fail"); break;
            case "TestClassFinished": session.Close(Class()); break;
            case "TestCollectionFinished": session.Close(Get<System.Guid>(message, "TestCollection", "UniqueID")); break;
            case "TestAssemblyFinished": session.Finish(); break;
            default: break;
        }
    }
}
