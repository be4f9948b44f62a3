using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Ekstazi;

/// <summary>What reflection wants to know of a type's members. Only a question about one method has a name.</summary>
internal readonly record struct Question(string About, string Name = "");

/// <summary>
/// Logs the questions that reflection asks about the project's types. The project's own question counts for its
/// context. A library may remember the answer, and give it to any test that uses the type.
/// </summary>
internal static class Questions
{
    /// <summary>Each repeat needs a walk of the stack. After this many in one context, a question counts as a library's.</summary>
    private const int MostRepeats = 32;

    /// <summary>The runtime's <c>MemberListType.All</c>, with which a name is only a prefix.</summary>
    private const int WholeList = 0;

    private static readonly ConditionalWeakTable<Type, HashSet<Question>> remembered = [];

    public static void Handle(Event what, object? first, object? second, int number)
    {
        if (first is not Type type || !Instructions.IsProject(type.Assembly) || type.HasElementType || type.IsGenericParameter) return;
        Question? question = what switch
        {
            Event.Methods => second is string name && number != WholeList ? new("method", name) : new("public methods"),
            Event.HiddenMethods when ((BindingFlags)number & BindingFlags.NonPublic) != 0 && second is not (string and not [.., '*']) => new("methods"),
            Event.OneMethod => new("method", ((MethodBase)second!).Name),
            Event.Constructors => new("constructors"),
            Event.Properties => new("properties"),
            Event.Fields => new("fields"),
            Event.NestedTypes => new("nested types"),
            _ => null,
        };
        if (question != null) Log(type, question.Value);
    }

    private static void Log(Type type, Question question)
    {
        var context = Contexts.Live;
        int repeats;
        bool isRemembered;
        lock (Contexts.Sync)
        {
            repeats = context.Questions?.TryGetValue(type, out var asked) == true ? asked.GetValueOrDefault(question) : 0;
            if (repeats > MostRepeats) return;
            isRemembered = repeats == MostRepeats || (remembered.TryGetValue(type, out var known) && known.Contains(question));
        }
        // A framework looks at every type of the test assembly to find the tests.
        if (!context.IsTesting && Instructions.IsTestAssembly(type.Assembly) && !Callers.Look().HasProject) return;
        isRemembered = isRemembered || !Callers.Look().IsProjectNearest;
        lock (Contexts.Sync)
        {
            (context.Questions ??= []).GetOrCreateValue(type)[question] = isRemembered ? int.MaxValue : repeats + 1;
            if (isRemembered) remembered.GetOrCreateValue(type).Add(question);
        }
        Native.LogUse(isRemembered ? "reflected" : "asked", Instructions.NameOf(type), question.Name == "" ? question.About : question.About + " " + question.Name);
    }
}
