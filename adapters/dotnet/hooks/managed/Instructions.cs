using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Ekstazi;

/// <summary>How the test platform treats a run that executes no test.</summary>
internal enum WithoutTests
{
    Passes,

    /// <summary>It fails the run. The launcher turns that into a success if the log shows that ekstazi skipped tests.</summary>
    Excused,

    Fails,
}

/// <summary>What the hooks know of an assembly. The place is its index among the project's assemblies, or -1.</summary>
internal sealed record KnownAssembly(string Name, int Place, bool IsDynamic)
{
    public bool IsProject => Place >= 0;
}

/// <summary>The launcher's instructions, from <c>choice.txt</c>. <c>docs/design/dotnet.md</c> has the format.</summary>
internal static class Instructions
{
    private static readonly HashSet<string> skipped = [];
    private static readonly HashSet<string> runIfNamed = [];
    private static readonly HashSet<string> idle = [];
    private static readonly HashSet<string> split = [];
    private static readonly Dictionary<string, int> ranks = [];
    private static readonly List<Guid> modules = [];
    private static readonly ConditionalWeakTable<Assembly, KnownAssembly> assemblies = [];

    public static int Methods { get; private set; }

    /// <summary>The numbers of coverlet's points follow those of the methods.</summary>
    public static int MethodsAndPoints { get; private set; }

    /// <summary>Whether the texts of failures are logged.</summary>
    public static bool ReportsFailures { get; private set; }

    /// <summary>The method of each state builder.</summary>
    public static List<int> StateBuilders { get; } = [];

    /// <summary>The file that the first unit creates, from which <see cref="BudgetMs"/> counts.</summary>
    public static string? Clock { get; private set; }

    public static double BudgetMs { get; private set; }

    /// <summary>The file that a failure creates.</summary>
    public static string? Stop { get; private set; }

    public static bool IsOrdered => ranks.Count > 0;

    public static WithoutTests WithoutTests { get; private set; }

    /// <summary>Whether this is the self-test, in which each hook logs that it was reached.</summary>
    public static bool IsSelfTest { get; private set; }

    /// <summary>The user's own values of the variables that we replaced. Null stands for one that was not set.</summary>
    public static List<(string Name, string? Value)> Replaced { get; } = [];

    public static void Read(string folder)
    {
        foreach (var line in File.ReadAllLines(Path.Combine(folder, "choice.txt")))
        {
            var fields = line.Split('\t', 2);
            switch (fields[0])
            {
                case "methods": MethodsAndPoints = Methods = int.Parse(fields[1], CultureInfo.InvariantCulture); break;
                case "coverage": MethodsAndPoints += int.Parse(File.ReadAllLines(Path.Combine(folder, "points.txt"))[0], CultureInfo.InvariantCulture); break;
                case "failures": ReportsFailures = true; break;
                case "site": StateBuilders.Add(int.Parse(fields[1], CultureInfo.InvariantCulture)); break;
                case "module": modules.Add(new Guid(Convert.FromHexString(fields[1]))); break;
                case "skip": skipped.Add(fields[1]); break;
                case "if-named": runIfNamed.Add(fields[1]); break;
                case "idle": idle.Add(fields[1]); break;
                case "without-tests": WithoutTests = Enum.Parse<WithoutTests>(fields[1], ignoreCase: true); break;
                case "self-test": IsSelfTest = true; break;
                case "split": split.Add(fields[1]); break;
                case "next": ranks[fields[1]] = ranks.Count; break;
                case "clock": Clock = fields[1]; break;
                case "budget": BudgetMs = double.Parse(fields[1], CultureInfo.InvariantCulture); break;
                case "stop": Stop = fields[1]; break;
                case "restore":
                    var parts = fields[1].Split('=', 2);
                    Replaced.Add((parts[0], parts.Length > 1 ? parts[1] : null));
                    break;
                default: throw new InvalidDataException("choice.txt has an unknown line");
            }
        }
    }

    public static bool Skips(string unit) => skipped.Contains(unit);

    /// <summary>Runs a skipped unit after all. Call it only before the first test starts.</summary>
    public static void Keep(string unit) => skipped.Remove(unit);

    /// <summary>Whether a skipped unit runs where the filter matches no other.</summary>
    public static bool RunsIfNamed(string unit) => runIfNamed.Contains(unit);

    /// <summary>Whether a skipped unit executed no test when it was recorded.</summary>
    public static bool IsIdle(string unit) => idle.Contains(unit);

    /// <summary>Whether each test method of a class is a unit.</summary>
    public static bool IsSplit(string testClass) => split.Contains(testClass);

    public static string UnitOf(string testClass, Func<string?> method) =>
        IsSplit(testClass) && method() is { } name ? testClass + "#" + name : testClass;

    public static int RankOf(string unit) => ranks.GetValueOrDefault(unit, int.MaxValue);

    public static bool IsProject(Assembly assembly) => Describe(assembly).IsProject;

    public static bool IsTestAssembly(Assembly assembly) => Describe(assembly).Place == 0;

    /// <summary>A type's name as the metadata has it, and with no type arguments.</summary>
    public static string NameOf(Type type) =>
        NameOf((type.IsConstructedGenericType ? type.GetGenericTypeDefinition() : type).FullName ?? type.Name);

    /// <summary>The same, from a name that reflection gave.</summary>
    public static string NameOf(string name)
    {
        if (name.AsSpan().IndexOfAny('\\', '[') < 0) return name;
        var plain = new System.Text.StringBuilder();
        for (var at = 0; at < name.Length && name[at] != '['; at++)
        {
            plain.Append(name[name[at] == '\\' && at + 1 < name.Length ? ++at : at]);
        }
        return plain.ToString();
    }

    public static KnownAssembly Describe(Assembly assembly) => assemblies.GetValue(assembly, static it =>
        new(it.GetName().Name ?? "", it.IsDynamic ? -1 : modules.IndexOf(it.ManifestModule.ModuleVersionId), it.IsDynamic));
}
