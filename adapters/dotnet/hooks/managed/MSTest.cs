using System;
using System.Collections;
using System.Collections.Generic;
using System.Reflection;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Follows and steers MSTest, which runs a test under contexts that it captured for other classes.</summary>
internal static class MSTest
{
    private static readonly Session session = new("mstest");
    private static readonly List<Type> initialized = [];
    private static Dictionary<string, int>? left;
    private static bool isCleaningUp;

    public static object? Take(Event what, object? first, object? second)
    {
        switch (what)
        {
            case Event.MSTestDiscover: session.Discover(Plan.NameOf((Type)first!)); break;
            case Event.MSTestSelect:
                session.Start();
                return Session.Without(Items(first), one => Plan.Skips(ClassOf(one)), one => one.GetType());
            case Event.MSTestFinalList when left == null:
                left = Session.Expect(Items(first), one => Plan.NameOf(Get<string>(one, "TestMethod", "FullClassName")));
                if (left.Count == 0) session.Finish();
                break;
            case Event.MSTestRun: Enter(Plan.NameOf(Get<string>(first!.GetType().Name == "TestMethod" ? first : Get(first, "TestMethod"), "FullClassName"))); break;
            case Event.MSTestInstance: Enter(Plan.NameOf(Get<Type>(first, "Parent", "ClassType"))); break;
            case Event.MSTestInvoke when second != null: Enter(Plan.NameOf(second.GetType())); break;
            case Event.MSTestInvoke: InvokeStatic((MethodInfo)first!); break;
            case Event.MSTestResults: Hear(ClassOf(first!), Items(second)); break;
            case Event.MSTestRetry: Native.Log("retried"); break;
            default: break;
        }
        return null;
    }

    private static void Enter(string testClass) => session.Enter(testClass, ScopeKind.Unit, testClass).StartsWithScan = true;

    private static string ClassOf(object testCase)
    {
        foreach (var pair in (IEnumerable)testCase.GetType().GetMethod("GetProperties")!.Invoke(testCase, null)!)
        {
            if (Text(pair, "Key", "Id") == "MSTestDiscoverer.TestClassName") return Plan.NameOf(Get<string>(pair, "Value"));
        }
        throw new MissingMemberException(testCase.GetType().Name, "TestClassName");
    }

    /// <summary>A class's own set-up may be a base class's, which others share. Any other static hook is for all.</summary>
    private static void InvokeStatic(MethodInfo method)
    {
        var isOfClass = false;
        foreach (var attribute in method.GetCustomAttributesData())
        {
            isOfClass |= attribute.AttributeType.Name is "ClassInitializeAttribute" or "ClassCleanupAttribute";
            isCleaningUp |= attribute.AttributeType.Name == "AssemblyCleanupAttribute";
        }
        if (!isOfClass || method.DeclaringType is not { } type)
        {
            Scopes.Enter(Scopes.Around);
            return;
        }
        lock (Scopes.Turn) initialized.Add(type);
        session.Enter(type, ScopeKind.Type, Plan.NameOf(type));
    }

    private static void Hear(string testClass, List<object> results)
    {
        foreach (var result in results)
        {
            var outcome = Text(result, "Outcome");
            if (outcome == "Inconclusive") Native.Log("undecided", testClass);
            if (outcome is "Ignored" or "Inconclusive") continue;
            // A failed clean-up of the assembly is reported with whichever test came last.
            if (outcome != "Passed" && isCleaningUp) Native.Log("fail");
            Native.Log(outcome == "Passed" ? "pass" : "fail", testClass);
        }
        Native.Log("done", testClass);
        lock (Scopes.Turn)
        {
            if (--left![testClass] > 0) return;
            left.Remove(testClass);
            session.Close(testClass);
            // With no class at work, no set-up is either.
            if (!Scopes.Working().Exists(scope => scope.Kind == ScopeKind.Unit))
            {
                initialized.ForEach(session.Close);
                initialized.Clear();
            }
            if (left.Count > 0) return;
        }
        session.Finish();
    }
}
