using System.Collections.Generic;
using System.Globalization;
using System.Reflection;
using System.Resources;
using System.Runtime.CompilerServices;

namespace Ekstazi;

/// <summary>A resource manager keeps what it has loaded, so each look-up is an input, and not only the first.</summary>
internal static class Translations
{
    /// <summary>The sets of the project's resources in which a look-up may find its answer. Null is the thread's culture.</summary>
    public static IEnumerable<Input> SearchedBy(ResourceManager manager, CultureInfo? culture) =>
        MainAssembly(manager) is { } assembly && Instructions.Describe(assembly) is { IsProject: true } own
            ? CulturesOf(manager, culture ?? CultureInfo.CurrentUICulture).ConvertAll(name => new Input("translation", own.Name, name + "/" + BaseName(manager)))
            : [];

    /// <summary>The neutral resources have the empty name, unless they lie in the satellite of their language.</summary>
    private static List<string> CulturesOf(ResourceManager manager, CultureInfo culture)
    {
        List<string> names = ["", NeutralCulture(manager)?.Name ?? ""];
        for (var next = culture; next.Name.Length > 0; next = next.Parent) names.Add(next.Name);
        return names;
    }

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "MainAssembly")]
    private static extern ref Assembly? MainAssembly(ResourceManager manager);

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "BaseNameField")]
    private static extern ref string? BaseName(ResourceManager manager);

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "_neutralResourcesCulture")]
    private static extern ref CultureInfo? NeutralCulture(ResourceManager manager);
}
