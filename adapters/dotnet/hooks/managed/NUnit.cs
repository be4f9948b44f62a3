using System;
using System.Collections;
using System.Collections.Generic;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>Follows and steers NUnit by its tree of work items, which it builds after the user's filter.</summary>
internal static class NUnit
{
    private static readonly Session session = new("nunit");
    private static object? root;

    public static object? Take(Event what, object subject)
    {
        switch (what)
        {
            case Event.NUnitDiscover: session.Discover(Plan.NameOf(Get<Type>(subject, "Type"))); break;
            case Event.NUnitInitialize when subject != root && Get(subject, "Test", "Parent") == null: Select(root = subject); break;
            case Event.NUnitEstablish when root != null: Establish(FixtureOf(Get(subject, "CurrentTest"))); break;
            case Event.NUnitComplete: Complete(subject); break;
            default: break;
        }
        return null;
    }

    private static bool IsSuite(object? test) => Get<bool>(test, "IsSuite");

    private static bool IsExplicit(object? test) => test != null && (Text(test, "RunState") == "Explicit" || IsExplicit(Get(test, "Parent")));

    private static object? FixtureOf(object? test) => test == null || Text(test, "TestType") == "TestFixture" ? test : FixtureOf(Get(test, "Parent"));

    private static string NameOf(object? fixture) => Plan.NameOf(Get<Type>(fixture, "TypeInfo", "Type"));

    private static void Establish(object? fixture)
    {
        if (fixture == null) Scopes.Enter(Scopes.Around);
        else session.Enter(fixture, ScopeKind.Unit, NameOf(fixture));
    }

    /// <summary>Reads all first and changes last, so that a failure leaves the tree as it was.</summary>
    private static void Select(object top)
    {
        session.Start();
        var filter = Get<object>(top, "Filter");
        var isNamed = filter.GetType().GetInterface("ITestFilter")!.GetMethod("IsExplicitMatch")!;
        List<(IList Children, object Child)> dropped = [];
        List<object> fixtures = [];
        bool Stays(object item, bool isSkipped)
        {
            var test = Get<object>(item, "Test");
            if (!IsSuite(test)) return !isSkipped || (IsExplicit(test) && (bool)isNamed.Invoke(filter, [test])!);
            var isFixture = FixtureOf(test) == test;
            isSkipped |= isFixture && Plan.Skips(NameOf(test));
            var children = Get<IList>(item, "Children");
            var stays = children.Count == 0 && !isSkipped;
            foreach (var child in children)
            {
                if (Stays(child, isSkipped)) stays = true;
                else dropped.Add((children, child));
            }
            if (stays && isFixture) fixtures.Add(test);
            return stays;
        }
        Stays(top, false);
        Session.Expect(fixtures, NameOf);
        if (dropped.Count > 0) Session.AllowEmptyRun();
        dropped.Reverse();
        foreach (var (children, child) in dropped) children.Remove(child);
    }

    private static void Complete(object item)
    {
        var test = Get<object>(item, "Test");
        if (!IsSuite(test)) return;
        var hasFailed = Text(item, "Result", "ResultState", "Status") == "Failed";
        if (FixtureOf(test) == test)
        {
            var name = NameOf(test);
            Visit(item, leaf =>
            {
                var status = Text(leaf, "Result", "ResultState", "Status");
                if (status != "Skipped") Native.Log(status switch { "Passed" => "pass", "Failed" => "fail", _ => "undecided" }, name);
                if (Get(leaf, "Context", "CurrentRepeatCount") is > 0) Native.Log("repeated", name);
            });
            if (hasFailed) Native.Log("fail", name);
            Native.Log(Text(item, "Context", "ExecutionStatus") == "Running" ? "done" : "cut", name);
            session.Close(test);
            // The worker's thread would keep the context alive.
            Scopes.Enter(Scopes.Around);
        }
        else if (hasFailed && Text(item, "Result", "ResultState", "Site") != "Child")
        {
            Visit(item, leaf => Native.Log("fail", NameOf(FixtureOf(Get(leaf, "Test")))));
        }
        if (item == root) session.Finish();
    }

    private static void Visit(object item, Action<object> each)
    {
        if (!IsSuite(Get(item, "Test"))) each(item);
        else foreach (var child in Items(Get(item, "Children"))) Visit(child, each);
    }
}
