using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Records, skips and orders the tests of NUnit, through the tree of work items that it builds after the user's filter.</summary>
internal static class NUnit
{
    private static readonly Session session = new("nunit");
    private static object? root;

    public static object? Handle(Event what, object subject)
    {
        switch (what)
        {
            case Event.NUnitDiscover: session.Discover(Instructions.NameOf(Get<Type>(subject, "Type"))); break;
            case Event.NUnitInitialize when subject != root && Get(subject, "Test", "Parent") == null: Select(root = subject); break;
            case Event.NUnitEstablish when root != null: Establish(Get(subject, "CurrentTest")); break;
            case Event.NUnitComplete: Complete(subject); break;
            case Event.NUnitExecute when Admission.HasLimit && root != null && subject != root: Admit(subject); break;
            default: break;
        }
        return null;
    }

    private static bool IsSuite(object? test) => Get<bool>(test, "IsSuite");

    private static bool IsExplicit(object? test) => test != null && (Text(test, "RunState") == "Explicit" || IsExplicit(Get(test, "Parent")));

    private static bool IsIgnored(object? test) => test != null && (Text(test, "RunState") != "Runnable" || IsIgnored(Get(test, "Parent")));

    private static object? FixtureOf(object? test) => test == null || Text(test, "TestType") == "TestFixture" ? test : FixtureOf(Get(test, "Parent"));

    private static string NameOf(object? fixture) => Instructions.NameOf(Get<Type>(fixture, "TypeInfo", "Type"));

    private static string UnitOf(object? test) => Instructions.UnitOf(NameOf(FixtureOf(test)), () => Text(test, "Method", "Name"));

    /// <summary>The units in a work item. A suite without tests counts too, as being empty may fail it.</summary>
    private static HashSet<string> UnitsIn(object item)
    {
        var test = Get(item, "Test");
        if (IsSuite(test) && Items(Get(item, "Children")) is { Count: > 0 } children) return [.. children.SelectMany(UnitsIn)];
        return FixtureOf(test) == null ? [] : [UnitOf(test)];
    }

    private static bool HasFailed(object item) => Text(item, "Result", "ResultState", "Status") == "Failed";

    private static void Establish(object? test)
    {
        if (FixtureOf(test) is not { } fixture)
        {
            Contexts.Enter(Contexts.Global);
        }
        else if (test == fixture || !Instructions.IsSplit(NameOf(fixture)))
        {
            session.EnterClass(fixture, NameOf(fixture));
        }
        else
        {
            // The cases of a method share the context of their suite.
            while (Get(test, "Parent") != fixture) test = Get(test, "Parent");
            session.Enter(test!, ContextKind.Unit, UnitOf(test), fixture);
        }
    }

    /// <summary>Removes the skipped tests and sorts the rest. The tree is changed last, so that an exception leaves it as it was.</summary>
    private static void Select(object top)
    {
        if (!session.Start()) return;
        List<Case> cases = [];
        Visit(top, leaf =>
        {
            var test = Get(leaf, "Test");
            if (FixtureOf(test) != null) cases.Add(new(UnitOf(test), IsIgnored(test)));
        });
        Selection.KeepRequiredUnits(cases);
        var filter = Get<object>(top, "Filter");
        var isNamed = filter.GetType().GetInterface("ITestFilter")!.GetMethod("IsExplicitMatch")!;
        List<(IList Children, List<object> Kept)> changes = [];
        List<object> parts = [];

        // NUnit asks the filter about the test or suite that has [Explicit]. A test inside that suite may lack the
        // suite's category.
        bool IsAskedFor(object? test) => IsExplicit(test) && ((bool)isNamed.Invoke(filter, [test])! || IsAskedFor(Get(test, "Parent")));

        // Returns the lowest rank of the tests that stay, or null if none stays. Adds their units to the set.
        int? Keep(object item, HashSet<string> units)
        {
            var test = Get<object>(item, "Test");
            var fixture = FixtureOf(test);
            var children = IsSuite(test) ? Get<IList>(item, "Children") : null;
            if (children is not { Count: > 0 })
            {
                if (fixture == null) return int.MaxValue;
                var unit = UnitOf(test);
                if (Instructions.Skips(unit) && !(children == null && IsAskedFor(test))) return null;
                if (fixture == test) parts.Add(unit);
                else units.Add(unit);
                return Instructions.RankOf(unit);
            }
            if (fixture == test) units = [];
            List<(object Item, int Rank)> kept = [];
            foreach (var child in children)
            {
                if (Keep(child, units) is { } rank) kept.Add((child, rank));
            }
            if (fixture == test) parts.AddRange(units);
            // NUnit has put the tests with [Order] first, and they stay there.
            var sorted = Instructions.IsOrdered ? [.. kept.OrderBy(child => HasOrder(child.Item) ? -1 : child.Rank)] : kept;
            changes.Add((children, sorted.ConvertAll(child => child.Item)));
            return kept.Count == 0 ? null : kept.Min(child => child.Rank);
        }
        Keep(top, []);
        Session.Expect(parts, unit => (string)unit);
        foreach (var (children, kept) in changes)
        {
            children.Clear();
            foreach (var child in kept) children.Add(child);
        }
    }

    private static bool HasOrder(object item) => Get<ICollection<string>>(item, "Test", "Properties", "Keys").Contains("Order");

    /// <summary>
    /// Defers a suite by removing its tests. A single test is marked as skipped instead, and so is a theory, which
    /// would fail if it were empty.
    /// </summary>
    private static void Admit(object item)
    {
        var test = Get<object>(item, "Test");
        if (Text(test, "RunState") is not ("Runnable" or "Explicit") || Admission.Admits(UnitsIn(item))) return;
        if (IsSuite(test) && Text(test, "TestType") != "Theory")
        {
            Get<IList>(item, "Children").Clear();
            return;
        }
        var state = test.GetType().GetProperty("RunState")!;
        state.SetValue(test, Enum.Parse(state.PropertyType, "Skipped"));
        var properties = Get<object>(test, "Properties");
        properties.GetType().GetMethod("Set")!.Invoke(properties, ["_SKIPREASON", "ekstazi deferred this test to the next run"]);
    }

    private static void Complete(object item)
    {
        var test = Get<object>(item, "Test");
        var fixture = FixtureOf(test);
        if (!IsSuite(test))
        {
            if (HasFailed(item)) Admission.Fail();
        }
        else if (fixture == test)
        {
            CompleteFixture(item, NameOf(test));
        }
        else if (HasFailed(item) && Text(item, "Result", "ResultState", "Site") != "Child")
        {
            foreach (var unit in UnitsIn(item)) Native.Log("fail", unit);
        }
        if (fixture != null && (fixture == test || (Get(test, "Parent") == fixture && Instructions.IsSplit(NameOf(fixture)))))
        {
            session.Close(test);
            // Otherwise NUnit's worker thread would keep the closed context alive.
            Contexts.Enter(Contexts.Global);
        }
        if (item == root) session.Finish();
    }

    private static void CompleteFixture(object item, string name)
    {
        var hasFailedTest = false;
        Visit(item, leaf =>
        {
            var (status, unit) = (Text(leaf, "Result", "ResultState", "Status"), UnitOf(Get(leaf, "Test")));
            Cases.Log(
                unit,
                status switch { "Passed" => "passed", "Failed" => "failed", _ => "skipped" },
                () => (Text(leaf, "Test", "Name"), Get(leaf, "Result", "Duration")),
                () => (Text(leaf, "Result", "Message"), Text(leaf, "Result", "StackTrace")));
            if (status != "Skipped") Native.Log(status switch { "Passed" => "pass", "Failed" => "fail", _ => "undecided" }, unit);
            else if (Text(leaf, "Test", "RunState") == "Runnable") Native.Log("ignored", unit);
            if (Get(leaf, "Context", "CurrentRepeatCount") is > 0) Native.Log("repeated", unit);
            hasFailedTest |= status == "Failed";
        });
        if (hasFailedTest) Admission.Fail();
        if (HasFailed(item) && (!hasFailedTest || Text(item, "Result", "ResultState", "Site") != "Child")) Native.Log("fail", name);
        foreach (var unit in UnitsIn(item)) Native.Log(Text(item, "Context", "ExecutionStatus") == "Running" ? "done" : "cut", unit);
    }

    private static void Visit(object item, Action<object> each)
    {
        if (!IsSuite(Get(item, "Test"))) each(item);
        else foreach (var child in Items(Get(item, "Children"))) Visit(child, each);
    }
}
