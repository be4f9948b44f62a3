using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>
/// Records, skips and orders the tests of MSTest. MSTest runs a test under execution contexts that it captured for
/// other classes, so the context is set again at each step.
/// </summary>
internal static class MSTest
{
    private static readonly Session session = new("mstest");
    private static readonly List<Type> initialized = [];

    /// <summary>The running tests whose method is a unit. MSTest's info object refers to the instance of the test class.</summary>
    private static readonly List<(object Info, string Unit)> running = [];

    /// <summary>How many tests each unit and each class has yet to finish.</summary>
    private static Dictionary<string, int>? waiting;

    /// <summary>The types that discovery has looked at, by their names.</summary>
    private static readonly Dictionary<string, Type> discovered = [];

    private static bool isCleaningUp;
    private static bool hasDeferred;
    private static bool isEndingEarly;
    private static Assembly? adapter;

    public static object? Handle(Event what, object? first, object? second)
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
            case Event.MSTestResults: LogResults(first!, Items(second)); break;
            case Event.MSTestRetry: Native.Log("retried"); break;
            case Event.MSTestBatch when Admission.HasLimit && Items(first) is [var one, ..]:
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
        var name = Instructions.NameOf(Get<string>(testMethod, "FullClassName"));
        return (name, Instructions.UnitOf(name, () => Text(testMethod, "Name")));
    }

    private static void Discover(Type type)
    {
        lock (Contexts.Sync) discovered[Instructions.NameOf(type)] = type;
        session.Discover(Instructions.NameOf(type));
    }

    private static bool IsIgnored(object testCase)
    {
        if (Instructions.WithoutTests == WithoutTests.Passes) return false;
        var (className, method) = DeclarationOf(testCase);
        static bool IsMarked(MemberInfo member) => member.GetCustomAttributesData().Any(it => it.AttributeType.Name == "IgnoreAttribute");
        return discovered.TryGetValue(Instructions.NameOf(className), out var type)
            && Recorder.WithoutHooks(() => IsMarked(type) || Array.Exists(type.GetMember(method), IsMarked));
    }

    private static (string Class, string Unit) NamesOfCase(object testCase)
    {
        var (className, method) = DeclarationOf(testCase);
        var name = Instructions.NameOf(className);
        return (name, Instructions.UnitOf(name, () => method));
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
        var context = session.EnterClass(names.Class, names.Class);
        if (names.Unit != names.Class) context = session.Enter(names.Unit, ContextKind.Unit, names.Unit, names.Class);
        context.StartsWithScan = true;
    }

    private static void Construct(object info)
    {
        var name = Instructions.NameOf(Get<Type>(info, "Parent", "ClassType"));
        var unit = Instructions.UnitOf(name, () => Text(info, "MethodInfo", "Name"));
        lock (Contexts.Sync)
        {
            if (unit != name && !running.Contains((info, unit))) running.Add((info, unit));
        }
        Enter((name, unit));
    }

    /// <summary>Work on an instance that belongs to no known test counts for the whole class.</summary>
    private static void Invoke(object instance)
    {
        var name = Instructions.NameOf(instance.GetType());
        string? unit;
        lock (Contexts.Sync) unit = running.FindLast(test => Field(test.Info, "_classInstance") == instance).Unit;
        Enter((name, unit ?? name));
    }

    /// <summary>
    /// A class's set-up and clean-up count for their declaring type, which may be a shared base class. Any other static
    /// method that MSTest calls counts for all tests.
    /// </summary>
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
            Contexts.Enter(Contexts.Global);
            return;
        }
        lock (Contexts.Sync) initialized.Add(type);
        session.Enter(type, ContextKind.Type, Instructions.NameOf(type));
    }

    /// <summary>Yields the admitted tests. MSTest enumerates lazily, so each test is checked just before it starts.</summary>
    private static IEnumerable<T> Admitted<T>(IEnumerable<T> cases) where T : notnull
    {
        foreach (var one in cases)
        {
            if (Recorder.Guarded(Event.MSTestBatch, () => Defer(NamesOfCase(one))) == null) yield return one;
        }
    }

    /// <summary>Returns the unit if it is deferred, and null if it may start.</summary>
    private static string? Defer((string Class, string Unit) names)
    {
        if (Admission.Admits(names.Unit)) return null;
        hasDeferred = true;
        FinishTest(names);
        return names.Unit;
    }

    private static void LogResults(object testCase, List<object> results)
    {
        var names = NamesOfCase(testCase);
        foreach (var result in results)
        {
            // MSTest 4.4 also reports the attempts that a retry has replaced.
            if (Field(result, "<IsSupersededRetryAttempt>k__BackingField") is true)
            {
                Native.Log("retried", names.Unit);
                continue;
            }
            var outcome = Text(result, "Outcome");
            Cases.Log(
                names.Unit,
                outcome switch { "Passed" => "passed", "Ignored" or "Inconclusive" => "skipped", _ => "failed" },
                () => (Text(result, "DisplayName") ?? DeclarationOf(testCase).Method, Get(result, "Duration")),
                () => FailureOf(result));
            if (outcome == "Inconclusive") Native.Log("undecided", names.Unit);
            if (outcome == "Ignored") Native.Log("ignored", names.Unit);
            if (outcome is "Ignored" or "Inconclusive") continue;
            // A failed clean-up, of the assembly or of a class, is reported as an error of whichever test came last.
            if (outcome != "Passed" && isCleaningUp) Native.Log("fail");
            // From MSTest 4.2 on, a failed class clean-up is an extra result of that last test.
            var isOfClass = outcome == "Failed" && Text(result, "DisplayName")?.EndsWith(" ClassCleanup]", StringComparison.Ordinal) == true;
            if (outcome == "Error" || isOfClass) Native.Log("fail", names.Class);
            if (outcome is "Failed" or "Error" or "Timeout") Admission.Fail();
            Native.Log(outcome == "Passed" ? "pass" : "fail", names.Unit);
        }
        Native.Log("done", names.Unit);
        FinishTest(names);
    }

    /// <summary>A result of MSTest 4 keeps its exception's texts, since it may have to leave an application domain.</summary>
    private static (string?, string?) FailureOf(object result) => Field(result, "<ExceptionMessage>k__BackingField") is string message
        ? (message, Text(result, "ExceptionStackTrace"))
        : (Text(result, "TestFailureException", "Message"), Text(result, "TestFailureException"));

    /// <summary>Closes the contexts that end when this test has finished or is deferred.</summary>
    private static void FinishTest((string Class, string Unit) names)
    {
        lock (Contexts.Sync)
        {
            foreach (var name in names.Unit == names.Class ? [names.Class] : new[] { names.Unit, names.Class })
            {
                if (--waiting![name] > 0) continue;
                waiting.Remove(name);
                session.Close(name);
                running.RemoveAll(test => test.Unit == name);
            }
            // If no class is running, no class's set-up is running either.
            if (!Contexts.Active().Exists(context => context.IsOfTests))
            {
                initialized.ForEach(session.Close);
                initialized.Clear();
            }
            if (waiting!.Count > 0) return;
        }
        if (hasDeferred) EndEarly();
        else session.Finish();
    }

    /// <summary>
    /// MSTest runs the clean-up with the last test, which was deferred. Requesting a graceful stop makes it run the
    /// clean-up anyway.
    /// </summary>
    private static void EndEarly()
    {
        isEndingEarly = true;
        Contexts.Enter(Contexts.Global);
        var type = Recorder.WithoutHooks(() => adapter!.GetType("Microsoft.VisualStudio.TestPlatform.MSTest.TestAdapter.PlatformServiceProvider"))!;
        var provider = type.GetProperty("Instance", BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic)!.GetValue(null);
        type.GetProperty("IsGracefulStopRequested")!.SetValue(provider, true);
    }
}
