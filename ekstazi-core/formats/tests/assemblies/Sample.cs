using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Shop;

public enum Zone : byte { Home, Away }

public class MarkAttribute(Zone zone, params Type[] types) : Attribute { public object Note { get; set; } }

public interface IRate<T> { T On(T price); }

file class Hidden : IRate<int> { int IRate<int>.On(int price) => price; }

[Mark(Zone.Away, typeof(Dictionary<Uri, Version[]>), Note = DayOfWeek.Monday)]
public class Tax : List<Guid>, IRate<int>
{
    public const string Title = "tax";
    public static Func<int>[] Rules;
    public event Action Changed;

    «public Func<int> Later(int price) => () => price; public object Pair() => new { Net = 1 };¦»
    public int On(int price) { try { return new[] { 1, 2, 3, 4 }[price]; } catch (FormatException) { return 0; } }
    public async Task<string> Where() { await Task.Yield(); return Caller() + new Hidden(); }
    public Func<string, int> Parser(TimeSpan wait) => wait.Days > 0 ? int.Parse : text => new { Text = text }.Text.Length;
    «¦// These two have moved.
    public object Pair() => new { Net = 1 };
    public Func<int> Later(int price) => () => price;»
    static string Caller([CallerFilePath] string path = "") => path;

    public class Line<T> { public static explicit operator int(Line<T> line) => 1; public static explicit operator long(Line<T> line) => 2; }
}
