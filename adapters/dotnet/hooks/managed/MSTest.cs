using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Follows and steers MSTest, which runs a test under contexts that it captured for other classes.</summary>
internal static class MSTest
{
    private static readonly Session session = new("mstest");
    private static readonly List<Type> initialized = [];

    /// <summary>The tests at work whose method is a unit. Each holds the instance of its class.</summary>
    private static readonly List<(object Info, string Unit)> working = [];

    /// <summary>How many tests each unit and each class has yet to finish.</summary>
    private static Dictionary<string, int>? waiting;

    /// <summary>The types that discovery has looked at, by their names.</summary>
    private static readonly Dictionary<string, Type> discovered = [];

    private static bool isCleaningUp;
    private static bool hasLeft;
    private static bool isEndingEarly;
    private static Assembly? adapter;

    public static object? Take(Event what, object? first, object? second)
    {
        switch (what)
        {
            case Event.MSTestDiscover: Discover(first as Type ?? (Type)second!); break;
            case Event.MSTestSelect when session.Start():
                return Session.Arrange(Items(first), one => NamesOfCase(one).Unit, IsIgnored, _ => false, one => one.GetType());
            case Event.MSTestFinalList when waiting == null: Expect(Items(first)); break;
            case Event.MSTestRun: Enter(NamesOf(first!.GetType().Name == "TestMethod" ? first : Get(first, "TestMethod"))); break;
            case Event.MSTestInstance: Construct(first!); break;
            case Event.MSTestInvoke when second != null: Invoke(second); break;
            case Event.MSTestInvoke: InvokeStatic((MethodInfo)first!); break;
            case Event.MSTestResults: Hear(NamesOfCase(first!), Items(second)); break;
            case Event.MSTestRetry: Native.Log("retried"); break;
            case Event.MSTestBatch when Limits.CanClose && Items(first) is [var one, ..]:
                adapter = second!.GetType().Assembly;
                var admitted = typeof(MSTest).GetMethod(nameof(Admitted), BindingFlags.Static | BindingFlags.NonPublic)!;
                return admitted.MakeGenericMethod(one.GetType()).Invoke(null, [first]);
            case Event.MSTestEnd when isEndingEarly:
                isEndingEarly = false;
                session.Finish();
                break;
            default: break;
        }
        return null;
    }

    private static (string Class, string Unit) NamesOf(object? testMethod)
    {
        var name = Plan.NameOf(Get<string>(testMethod, "FullClassName"));
        return (name, Plan.UnitOf(name, () => Text(testMethod, "Name")));
    }

    private static void Discover(Type type)
    {
        lock (Scopes.Turn) discovered[Plan.NameOf(type)] = type;
        session.Discover(Plan.NameOf(type));
    }

    private static bool IsIgnored(object testCase)
    {
        if (Plan.WithoutTests == WithoutTests.Passes) return false;
        var (className, method) = DeclarationOf(testCase);
        static bool IsMarked(MemberInfo member) => member.GetCustomAttributesData().Any(it => it.AttributeType.Name == "IgnoreAttribute");
        return discovered.TryGetValue(Plan.NameOf(className), out var type)
            && Recorder.Unseen(() => IsMarked(type) || Array.Exists(type.GetMember(method), IsMarked));
    }

    private static (string Class, string Unit) NamesOfCase(object testCase)
    {
        var (className, method) = DeclarationOf(testCase);
        var name = Plan.NameOf(className);
        return (name, Plan.UnitOf(name, () => method));
    }

    /// <summary>From MSTest 4.4 on, a case is an element of MSTest's own, and no longer a <c>TestCase</c> of VSTest.</summary>
    private static (string Class, string Method) DeclarationOf(object testCase)
    {
        if (testCase.GetType().Name == "UnitTestElement")
        {
            return (Get<string>(testCase, "TestMethod", "FullClassName"), Get<string>(testCase, "TestMethod", "Name"));
        }
        foreach (var pair in (IEnumerable)testCase.GetType().GetMethod("GetProperties")!.Invoke(testCase, null)!)
        {
            if (Text(pair, "Key", "Id") != "MSTestDiscoverer.TestClassName") continue;
            var fullName = Get<string>(pair, "Value");
            return (fullName, Get<string>(testCase, "FullyQualifiedName")[(fullName.Length + 1)..]);
        }
        throw new MissingMemberException(testCase.GetType().Name, "TestClassName");
    }

    private static void Expect(List<object> elements)
    {
        waiting = Session.Expect(elements, one => NamesOf(Get(one, "TestMethod")).Unit);
        foreach (var one in elements)
        {
            var (name, unit) = NamesOf(Get(one, "TestMethod"));
            if (name != unit) waiting[name] = waiting.GetValueOrDefault(name) + 1;
        }
        if (waiting.Count == 0) session.Finish();
    }

    private static void Enter((string Class, string Unit) names)
    {
        var scope = session.EnterClass(names.Class, names.Class);
        if (names.Unit != names.Class) scope = session.Enter(names.Unit, ScopeKind.Unit, names.Unit, names.Class);
        scope.StartsWithScan = true;
    }

    private static void Construct(object info)
    {
        var name = Plan.NameOf(Get<Type>(info, "Parent", "ClassType"));
        var unit = Plan.UnitOf(name, () => Text(info, "MethodInfo", "Name"));
        lock (Scopes.Turn)
        {
            if (unit != name && !working.Contains((info, unit))) working.Add((info, unit));
        }
        Enter((name, unit));
    }

    /// <summary>Work on an instance that no test is known to hold counts for the whole class.</summary>
    private static void Invoke(object instance)
    {
        var name = Plan.NameOf(instance.GetType());
        string? unit;
        lock (Scopes.Turn) unit = working.FindLast(test => Field(test.Info, "_classInstance") == instance).Unit;
        Enter((name, unit ?? name));
    }

    /// <summary>A class's own set-up may be a base class's, which others share. Any other static hook is for all.</summary>
    private static void InvokeStatic(MethodInfo method)
    {
        if (isEndingEarly) Native.Log("unreported");
        var isOfClass = false;
        foreach (var attribute in method.GetCustomAttributesData())
        {
            var name = attribute.AttributeType.Name;
            isOfClass |= name is "ClassInitializeAttribute" or "ClassCleanupAttribute";
            // MSTest 3, which alone has this property, may put off a class's clean-up until the assembly's last test.
            var mayBeLate = name == "ClassCleanupAttribute" && attribute.AttributeType.GetProperty("CleanupBehavior") != null;
            isCleaningUp |= mayBeLate || name == "AssemblyCleanupAttribute";
        }
        if (!isOfClass || method.DeclaringType is not { } type)
        {
            Scopes.Enter(Scopes.Around);
            return;
        }
        lock (Scopes.Turn) initialized.Add(type);
        session.Enter(type, ScopeKind.Type, Plan.NameOf(type));
    }

    /// <summary>MSTest takes each test from this as its turn comes.</summary>
    private static IEnumerable<T> Admitted<T>(IEnumerable<T> cases) where T : notnull
    {
        foreach (var one in cases)
        {
            if (Recorder.Guarded(Event.MSTestBatch, () => Leave(NamesOfCase(one))) == null) yield return one;
        }
    }

    /// <summary>Gives the unit if it may not start.</summary>
    private static string? Leave((string Class, string Unit) names)
    {
        if (Limits.Admits(names.Unit)) return null;
        hasLeft = true;
        Settle(names);
        return names.Unit;
    }

    private static void Hear((string Class, string Unit) names, List<object> results)
    {
        foreach (var result in results)
        {
            // MSTest 4.4 also reports the attempts that a retry has replaced.
            if (Field(result, "<IsSupersededRetryAttempt>k__BackingField") is true)
            {
                Native.Log("retried", names.Unit);
                continue;
            }
            var outcome = Text(result, "Outcome");
            if (outcome == "Inconclusive") Native.Log("undecided", names.Unit);
            if (outcome == "Ignored") Native.Log("ignored", names.Unit);
            if (outcome is "Ignored" or "Inconclusive") continue;
            // A failed clean-up, of the assembly or of a class, is reported as an error of whichever test came last.
            if (outcome != "Passed" && isCleaningUp) Native.Log("fail");
            // From MSTest 4.2 on, that of a class is a further result of that test.
            var isOfClass = outcome == "Failed" && Text(result, "DisplayName")?.EndsWith(" ClassCleanup]", StringComparison.Ordinal) == true;
            if (outcome == "Error" || isOfClass) Native.Log("fail", names.Class);
            if (outcome is "Failed" or "Error" or "Timeout") Limits.Fail();
            Native.Log(outcome == "Passed" ? "pass" : "fail", names.Unit);
        }
        Native.Log("done", names.Unit);
        Settle(names);
    }

    /// <summary>A test has finished or was left.</summary>
    private static void Settle((string Class, string Unit) names)
    {
        lock (Scopes.Turn)
        {
            foreach (var name in names.Unit == names.Class ? [names.Class] : new[] { names.Unit, names.Class })
            {
                if (--waiting![name] > 0) continue;
                waiting.Remove(name);
                session.Close(name);
                working.RemoveAll(test => test.Unit == name);
            }
            // With no class at work, no set-up is either.
            if (!Scopes.Working().Exists(scope => scope.IsOfTests))
            {
                initialized.ForEach(session.Close);
                initialized.Clear();
            }
            if (waiting!.Count > 0) return;
        }
        if (hasLeft) EndEarly();
        else session.Finish();
    }

    /// <summary>The clean-up comes with the last test, which was left. After a graceful stop MSTest makes up for it.</summary>
    private static void EndEarly()
    {
        isEndingEarly = true;
        Scopes.Enter(Scopes.Around);
        var type = Recorder.Unseen(() => adapter!.GetType("Microsoft.VisualStudio.TestPlatform.MSTest.TestAdapter.PlatformServiceProvider"))!;
        var provider = type.GetProperty("Instance", BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic)!.GetValue(null);
        type.GetProperty("IsGracefulStopRequested")!.SetValue(provider, true);
    }
}
