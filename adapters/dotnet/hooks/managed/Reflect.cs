using System;
using System.Collections;
using System.Collections.Generic;
using System.Reflection;

namespace Ekstazi;

/// <summary>Reads the frameworks' objects by name, so that the hooks refer to no package.</summary>
internal static class Reflect
{
    private const BindingFlags Own = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;
    private static readonly Dictionary<(Type, string), MethodInfo> getters = [];

    /// <summary>Follows a chain of properties. It returns null if any of them is null.</summary>
    public static object? Get(object? from, params string[] properties)
    {
        foreach (var name in properties)
        {
            if (from == null) return null;
            MethodInfo? getter;
            lock (getters) getters.TryGetValue((from.GetType(), name), out getter);
            if (getter == null)
            {
                var type = from.GetType();
                getter = Recorder.WithoutHooks(() => Find(type, name));
                lock (getters) getters[(type, name)] = getter;
            }
            from = getter.Invoke(from, null);
        }
        return from;
    }

    public static T Get<T>(object? from, params string[] properties) =>
        Get(from, properties) is T value ? value : throw new MissingMemberException(from?.GetType().Name, string.Join('.', properties));

    /// <summary>A property's value as text, such as the name of an enum's member.</summary>
    public static string? Text(object? from, params string[] properties) => Get(from, properties)?.ToString();

    public static List<object> Items(object? all)
    {
        List<object> items = [];
        foreach (var item in (IEnumerable)all!) items.Add(item);
        return items;
    }

    public static object? Field(object from, string name) => Recorder.WithoutHooks(() => from.GetType().GetField(name, Own))?.GetValue(from);

    /// <summary>The type that an object's method returns.</summary>
    public static Type ResultOf(object owner, string method, int parameters) => Recorder.WithoutHooks(() =>
    {
        var methods = owner.GetType().GetMethods(Own & ~BindingFlags.DeclaredOnly);
        return Array.Find(methods, it => it.Name == method && it.GetParameters().Length == parameters)!.ReturnType;
    });

    private static MethodInfo Find(Type start, string name)
    {
        for (var type = start; type != null; type = type.BaseType)
        {
            if (type.GetProperty(name, Own)?.GetMethod is { } getter) return getter;
        }
        foreach (var face in start.GetInterfaces())
        {
            if (face.GetProperty(name)?.GetMethod is { } getter) return getter;
        }
        throw new MissingMemberException(start.Name, name);
    }
}
